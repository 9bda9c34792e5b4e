"""`features`: a sparse matrix of records by patterns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from farpam.api import inputs_of
from farpam.questions.forecast import options_for
from farpam.questions.inputs import Inputs
from farpam.questions.jobs import job_options
from farpam.questions.query import QueryOptions, query
from farpam.table.listing import Listing, Row, plain_times
from farpam.table.text import csv_cell
from farpam_core.analysis.features import check_size, tabulate
from farpam_core.analysis.onsets.spans import records_of
from farpam_core.data.records import Records
from farpam_core.data.result import Pattern, Result
from farpam_core.errors import OptionError
from farpam_core.matching.patterns import spell_out
from farpam_core.messages import counted
from farpam_core.mining.mine import limits_of, mine_records
from farpam_core.options.analysis import FeatureOptions
from farpam_core.options.mining import MiningOptions, RecordOptions
from farpam_core.options.onsets import MatchOptions
from farpam_core.options.resolve import overlay
from farpam_core.pattern_text import WrittenPattern, pattern_text
from farpam_core.runtime.limits import Limits

Patterns = Result | Sequence[WrittenPattern]

_CELLS_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False, repr=False)
class Features(Listing):
    """`matrix` is a SciPy CSR array. Its rows are `entities` and `starts`, and its columns `names`."""

    key = "rows"
    matrix: Any
    patterns: Patterns
    records: Records
    values: str

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def names(self) -> list[str]:
        return names_of(self.patterns)

    @cached_property
    def entities(self) -> list[str]:
        return self.records.entity.tolist()

    @cached_property
    def starts(self) -> list[Any]:
        """When each record begins."""
        return plain_times(self.records.start, self.records.events.dated)

    def about(self) -> Row:
        return {"values": self.values, "options": self.records.options.non_default(), "patterns": self.names}

    def notes(self) -> list[str]:
        shape = f"{counted(len(self), 'record')} by {counted(len(self.patterns), 'pattern')}"
        notes = [f"{shape}, of {self.values}: {counted(self.matrix.nnz, 'cell')} above 0."]
        if n_absent := len(self.patterns) - int(np.count_nonzero(np.bincount(self.matrix.indices))):
            notes.append(f"In no record: {counted(n_absent, 'pattern')}.")
        cutback = self.patterns.cutback if isinstance(self.patterns, Result) else None
        return [*notes, cutback] if cutback else notes

    def columns(self, rows: slice) -> Mapping[str, Sequence[Any]]:
        part = self.matrix[rows]
        names, values = np.array(self.names, object)[part.indices].tolist(), part.data.tolist()
        cells = [dict(zip(names[a:b], values[a:b], strict=True)) for a, b in pairwise(part.indptr.tolist())]
        return {"entity": self.entities[rows], "record": self.starts[rows], "features": cells}

    def to_pandas(self) -> Any:
        """A data frame of sparse columns, indexed by entity and the record's start."""
        import pandas as pd

        index = pd.MultiIndex.from_arrays([self.entities, self.starts], names=["entity", "record"])
        return pd.DataFrame.sparse.from_spmatrix(self.matrix, index, self.names)

    def save(self, path: str | Path) -> None:
        """A file for `scipy.sparse.load_npz`. `numpy.load` also finds entity, record and pattern in it."""
        matrix = self.matrix
        arrays = {
            "data": matrix.data,
            "indices": matrix.indices,
            "indptr": matrix.indptr,
            "shape": matrix.shape,
        }
        names: Row = {"entity": self.entities, "record": self.starts, "pattern": self.names}
        with Path(path).open("wb") as file:
            np.savez(file, format=b"csr", _is_array=True, **arrays, **names)

    def csv_chunks(self) -> Iterator[bytes]:
        """The matrix in full, with a column for each pattern."""
        yield (",".join(["entity", "record", *map(csv_cell, self.names)]) + "\n").encode(
            errors="backslashreplace"
        )
        texts = np.array([f",{value}".encode() for value in range(self.matrix.data.max(initial=0) + 1)])
        step = max(1, _CELLS_AT_ONCE // max(len(self.patterns), 1))
        for start in range(0, len(self), step):
            part = slice(start, start + step)
            cells = zip(
                self.entities[part], self.starts[part], texts[self.matrix[part].toarray()], strict=True
            )
            yield b"".join(
                f"{csv_cell(entity)},{time}".encode(errors="backslashreplace")
                + row.tobytes().replace(b"\0", b"")
                + b"\n"
                for entity, time, row in cells
            )


def features(data: Any = None, patterns: Any = None, **options: Any) -> Features:
    """Which patterns each record contains, or with `values="occurrences"`, how many times.

    `patterns` is a result, whose options then hold unless others are given, or a list of patterns. It may
    come from other data. Without it, they are mined from this data, under the options and filters given.
    """
    inputs, parts = inputs_of(data, options, MiningOptions, QueryOptions, FeatureOptions)
    given, filters, cells = parts
    if patterns is not None and not isinstance(patterns, Result):
        listed = [patterns] if isinstance(patterns, str) else patterns
        patterns = [
            WrittenPattern.parse(each.events if isinstance(each, Pattern) else each) for each in listed
        ]
    return features_of(inputs, patterns, given, filters, FeatureOptions.parse(cells))


def features_of(
    inputs: Inputs,
    patterns: Patterns | None,
    given: Mapping[str, Any],
    filters: Mapping[str, Any],
    cells: FeatureOptions,
) -> Features:
    if patterns is None:
        options = job_options(inputs, given)
        records = records_of(inputs.events_for(options), options)
        patterns = query(mine_records(records, options, limits_of(options)), QueryOptions.parse(filters)).page
        check_size(int(patterns.counts.sum(dtype=np.int64)), Limits.of(options))
    else:
        if unused := [name for name in (*given, *filters) if name not in RecordOptions.specs()]:
            raise OptionError(f"`{unused[0]}` chooses patterns, but they are given")
        rules = _rules_for(patterns, inputs, given)
        records = records_of(inputs.events_for(rules), rules)
    return Features(matrix_of(records, patterns, cells), patterns, records, cells.values)


def matrix_of(records: Records, patterns: Patterns, cells: FeatureOptions) -> Any:
    if isinstance(patterns, Result):
        spelled = patterns.tree.labels, *patterns.tree.spell(patterns.nodes)
    else:
        spelled = spell_out([each.steps for each in patterns], records.options.ties)
    found = tabulate(records, *spelled, occurrences=cells.values == "occurrences")
    offsets = found.offsets.astype(np.int32) if len(found.values) < 2**31 else found.offsets
    return sparse.csc_array((found.values, found.records, offsets), (len(records), len(patterns))).tocsr()


def names_of(patterns: Patterns) -> list[str]:
    if isinstance(patterns, Result):
        return [pattern_text(each.events) for each in patterns]
    return list(map(str, patterns))


def _rules_for(patterns: Patterns, inputs: Inputs, given: Mapping[str, Any]) -> RecordOptions:
    if not isinstance(patterns, Result):
        if denied := next((each for each in patterns if each.absent is not None), None):
            raise OptionError(f"a feature cannot ask for an absence, as {str(denied)!r} does")
        return options_for(inputs, MatchOptions, given)
    mined_with = {
        name: each for name, each in patterns.options.stored().items() if name in RecordOptions.specs()
    }
    rules = RecordOptions.parse(overlay(mined_with, given))
    if patterns.options.ties == "together" and rules.ties != "together":
        raise OptionError("these patterns have steps of several labels, so they need ties=together")
    return rules
