"""A prediction model as arrays, and the forecasts that it makes in some records."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from farpam_core.analysis.predict._forecasts import DID_NOT_COME, LONGEST_OPEN, N_AGES, judge_moments
from farpam_core.analysis.predict.conditions import Completions, completions
from farpam_core.analysis.predict.moments import Moments, window_of
from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s
from farpam_core.data.records import Records
from farpam_core.runtime.limits import Limits

#: The score of a cell that is never chosen. All others are at least 0.
UNUSED = -1.0
#: The kernel takes the moments in blocks, and so many fit a core's own cache. Each block costs a search for
#: each rule, so blocks are longer if there are more rules than this.
_MOMENTS_AT_ONCE = 1 << 14


@dataclass(frozen=True, eq=False)
class Model:
    """Rules, in the order of the labels that they forecast. It holds no events."""

    labels: Sequence[str]
    condition: Int32s  #: a row of labels for each rule, filled out with NO_LABEL
    then: Int32s  #: the label that each rule forecasts
    lead: Int64s  #: of each rule: the median ticks from its condition to the label
    scores: Floats  #: of each cell, or UNUSED; cell `rule * N_AGES + age` is that rule at that age
    tallies: Int64s  #: a row for each cell: the times that it was chosen, and that the label then came

    @classmethod
    def untried(
        cls, labels: Sequence[str], condition: Int32s, then: Int32s, lead: Int64s, is_lasting: Bools
    ) -> "Model":
        """With equal scores and no tallies. A rule that is not lasting has only the cell of its first age."""
        scores = np.zeros((len(then), N_AGES))
        scores[~is_lasting, 1:] = UNUSED
        return cls(labels, condition, then, lead, scores.ravel(), np.zeros((scores.size, 2), np.int64))

    @property
    def probabilities(self) -> Floats:
        """Of each cell."""
        n_chosen, n_true = self.tallies.T
        shares: Floats = n_true / n_chosen.clip(1)
        return shares


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Forecasts as columns. Each is of one label at one moment."""

    model: Model
    moments: Moments
    moment: Int32s
    cell: Int32s
    came: Int32s  #: the moment at which the label came within the window, or DID_NOT_COME

    def __len__(self) -> int:
        return len(self.cell)

    @property
    def rule(self) -> Int32s:
        return self.cell // N_AGES

    @property
    def label(self) -> Int32s:
        return self.model.then[self.rule]

    @property
    def probability(self) -> Floats:
        return self.model.probabilities[self.cell]

    @property
    def came_true(self) -> Bools:
        is_true: Bools = self.came != DID_NOT_COME
        return is_true

    def take(self, rows: Bools | Int64s | slice) -> "Forecasts":
        return replace(self, moment=self.moment[rows], cell=self.cell[rows], came=self.came[rows])


@dataclass(frozen=True, eq=False)
class JudgeRequest:
    """What the kernel needs, besides the moments."""

    window: int
    completions: Completions
    rule_start: Int64s  #: per label, and one more: where its rules are
    rule_condition: Int32s  #: per rule: an index into `completions`
    is_asked: Bools  #: per moment: whether forecasts are made at it
    scores: Floats  #: per cell
    counts_all: bool  #: every open cell is tallied, and not just the chosen one
    is_listed: Bools  #: per cell: whether its forecasts are wanted one by one
    block_size: int  #: how many moments are judged together


class Forecaster:
    """Runs the rules of a model over some records. It finds once where their conditions are completed."""

    def __init__(self, records: Records, model: Model, limits: Limits) -> None:
        self.moments = Moments.of(records, model.labels)
        self._limits = limits
        conditions, rule_condition = np.unique(model.condition, axis=0, return_inverse=True)
        self._request = JudgeRequest(
            window=window_of(records),
            completions=completions(records, self.moments, model.labels, conditions, limits),
            rule_start=model.then.searchsorted(np.arange(len(model.labels) + 1)),
            rule_condition=rule_condition.ravel().astype(np.int32),
            is_asked=np.zeros(len(self.moments), np.bool_),
            scores=model.scores,
            counts_all=False,
            is_listed=np.zeros(len(model.scores), np.bool_),
            block_size=max(_MOMENTS_AT_ONCE, len(model.then)),
        )
        self._model = model

    def tally(self, is_asked: Bools, scores: Floats, *, counts_all: bool = False) -> Int64s:
        """What `Model.tallies` is at the asked moments, under these scores in place of the model's."""
        request = replace(self._request, is_asked=is_asked, scores=scores, counts_all=counts_all)
        tallies, _ = self._judge(request)
        return tallies

    def forecasts(self, is_asked: Bools, min_probability: float) -> Forecasts:
        """Those at the asked moments that are probable enough, in no set order."""
        # A completion matters only if a moment is asked while its rule can still be open.
        padded = np.append(is_asked, np.zeros(LONGEST_OPEN, np.bool_))
        n_asked_so_far = np.cumsum(padded, dtype=np.int32)
        is_asked_soon = is_asked | (n_asked_so_far[LONGEST_OPEN:] > n_asked_so_far[:-LONGEST_OPEN])
        request = replace(
            self._request,
            completions=self._request.completions.among(is_asked_soon),
            is_asked=is_asked,
            is_listed=self._model.probabilities >= min_probability,
        )
        _, listed = self._judge(request)
        moment, cell, came = listed.T
        return Forecasts(self._model, self.moments, moment, cell, came)

    def _judge(self, request: JudgeRequest) -> tuple[Int64s, Int32s]:
        return self._limits.run(lambda control: judge_moments(control, self.moments, request))
