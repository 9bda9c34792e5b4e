"""Patterns as features for scikit-learn, which is the optional extra `sklearn`."""

from collections.abc import Sized
from dataclasses import replace
from inspect import Parameter, Signature
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.validation import check_is_fitted, validate_data

from farpam.api import read
from farpam.query.selection import SelectOptions, select_patterns
from farpam.questions.features import CellOptions, matrix_of, names_of
from farpam_core.data.arrays import Int64s
from farpam_core.data.events import Events
from farpam_core.data.records import cut
from farpam_core.errors import InputError
from farpam_core.mining.mine import mine
from farpam_core.options.declare import split_options
from farpam_core.options.mining import MiningOptions, ScopeOptions
from farpam_storage.formats.cells import canonical, spell

_GROUPS = MiningOptions, SelectOptions, CellOptions
#: A sample is one record, so nothing may cut it or leave it out.
_CUTTING = ("period", "origin", "session_gap", "horizon", "min_events", "timezone")
_NOT_TAKEN = (*ScopeOptions.specs(), *_CUTTING, "unfold", "offset")
_OPTIONS = [name for group in _GROUPS for name in group.specs() if name not in _NOT_TAKEN]
_SIGNATURE = Signature(
    [Parameter("self", Parameter.POSITIONAL_OR_KEYWORD)]
    + [Parameter(name, Parameter.KEYWORD_ONLY, default=None) for name in ("events", *_OPTIONS)]
)


class PatternFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Mines patterns in `fit`, and in `transform` gives a sparse matrix with a column for each.

    A sample is a sequence of labels. For events with times, pass what `farpam.read` gave as `events`; a
    sample is then the name of an entity, and only those given to `fit` are mined.

    The other parameters are the options of `farpam.mine`, its filters, and `values`. The patterns that were
    found are the result `patterns_`.
    """

    events: Events | None

    def __init__(self, **parameters: Any) -> None:
        _SIGNATURE.bind(self, **parameters)
        for name in ("events", *_OPTIONS):
            setattr(self, name, parameters.get(name))

    __init__.__signature__ = _SIGNATURE  # type: ignore[attr-defined]  # where scikit-learn finds the parameters

    def fit(self, X: Any, y: Any = None) -> Self:
        mining, filters, cells = split_options({name: getattr(self, name) for name in _OPTIONS}, *_GROUPS)
        options = MiningOptions.parse(mining)
        shown = SelectOptions.parse(filters)
        self._cells = CellOptions.parse(cells)
        self._check_width(X, reset=True)
        events, _ = self._events_of(X)
        if not len(events):
            raise InputError("there are no events in the samples to mine")
        self.patterns_ = select_patterns(mine(events, options), shown).page
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        self._check_width(X, reset=False)
        events, codes = self._events_of(X)
        records = cut(events, self.patterns_.options)
        matrix = matrix_of(records, self.patterns_, self._cells.values)
        # One more row, of zeros, is for the samples that have no events. Their code, -1, is the last.
        matrix.resize((len(records) + 1, len(self.patterns_)))
        row_of_code = np.full(len(events.entity.names) + 1, len(records))
        row_of_code[records.entity.codes] = np.arange(len(records))
        rows = matrix[row_of_code[codes]]
        wants_frame = _get_output_config("transform", self)["dense"] != "default"
        return rows.toarray() if wants_frame else rows

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        check_is_fitted(self)
        return np.array(names_of(self.patterns_), object)

    def _check_width(self, X: Any, reset: bool) -> None:
        """Lists may have any lengths. Tables keep their columns, as everywhere in scikit-learn."""
        if getattr(X, "ndim", 1) == 2:
            validate_data(self, X, reset=reset, skip_check_array=True)
        elif reset:
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)

    def _events_of(self, X: Any) -> tuple[Events, Int64s]:
        """The events of the samples, and each sample's entity code, or -1."""
        samples = _samples(X)
        if self.events is None:
            samples = [[] if _is_missing(each) else each for each in samples]
            events = read(samples) if any(map(len, samples)) else Events.empty()
            names = [str(number) for number in range(1, len(samples) + 1)]  # as `read` names sequences
            return events, _codes(events, names)
        events = read(self.events)
        names = list(map(_entity_name, samples))
        codes = _codes(events, names)
        if (codes < 0).any():
            raise InputError("`events` has no entity {name!r}", name=names[codes.argmin()])
        return events.take(np.isin(events.entity.codes, codes)), codes

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = replace(tags.input_tags, string=True, categorical=True)
        tags.transformer_tags.preserves_dtype = []
        tags.no_validation = True
        return tags


def _samples(X: Any) -> list[Any]:
    """The rows of X. In a table whose one column holds lists, each list is a sample and not one step."""
    if sparse.issparse(X) or isinstance(X, str):
        raise TypeError("X must be a list of samples: a sparse matrix or one text is not supported")
    if not hasattr(X, "__array__"):
        return list(X)
    table = np.asarray(X)
    if table.ndim == 2 and table.shape[1] == 1:
        cells: list[Any] = table[:, 0].tolist()
        if all(isinstance(cell, list | tuple | np.ndarray) or _is_missing(cell) for cell in cells):
            return cells
    return list(table.tolist())


def _entity_name(sample: Any) -> str:
    """As reading would spell it. A row of one cell stands for that cell."""
    if isinstance(sample, list | tuple) and len(sample) == 1:
        sample = sample[0]
    return canonical(spell(sample))


def _is_missing(value: Any) -> bool:
    """Whether this is None, NaN or pandas' NA."""
    return not isinstance(value, Sized) and not spell(value)


def _codes(events: Events, names: list[str]) -> Int64s:
    numbers = {name: code for code, name in enumerate(events.entity.names)}
    return np.array([numbers.get(name, -1) for name in names], np.int64)
