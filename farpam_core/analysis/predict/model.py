"""What is likely within the window, from an entity's latest events.

Several rules may speak for a label at once, and the best-founded one is heard. A weak rule is thus heard only
when the strong ones are silent, where it is right less often than its confidence says. So a probability is
not a confidence: it is how often the label came, of the times when that very rule was heard at that age.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from farpam_core.analysis.onsets.spans import uncut
from farpam_core.analysis.predict._forecasts import MOST_OPEN, N_AGES, judge
from farpam_core.analysis.predict.conditions import Completions, completions
from farpam_core.analysis.predict.moments import Moments, window_of
from farpam_core.analysis.rules.counting import (
    check_then,
    count_rules,
    least_followed,
    longest_rule,
    lower_bound,
)
from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s
from farpam_core.data.events import Events
from farpam_core.data.present import CLOCK_ERROR, clock
from farpam_core.data.records import Records, cut
from farpam_core.options.mining import RecordOptions
from farpam_core.options.prediction import PredictOptions
from farpam_core.runtime.limits import Limits

DEFAULT_PROBABILITY = 0.1
#: A rule with less lift says little more than how common its label is, which the next event says afresh.
_LASTING_LIFT = 1.2
#: So many moments fit a core's own cache. With more rules than this, finding each one's place costs more.
_MOMENTS_AT_ONCE = 1 << 14


@dataclass(frozen=True, eq=False)
class Model:
    """Rules in the order of their labels. A *cell* is a rule at one of `N_AGES` ages."""

    labels: Sequence[str]
    condition: Int32s  #: a row of labels for each rule, filled out with -1
    then: Int32s
    lead: Int64s
    scores: Floats  #: of each cell: the highest is heard, and a negative one never
    tallies: Int64s  #: of each cell: the times that it was heard, and the times that the label then came

    @property
    def probabilities(self) -> Floats:
        """Of each cell."""
        shares: Floats = self.tallies[:, 1] / self.tallies[:, 0].clip(1)
        return shares


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Each is of one label at one moment."""

    model: Model
    moments: Moments
    moment: Int32s
    cell: Int32s
    came: Int32s  #: the moment at which the label came within the window, or -1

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

    def take(self, rows: Bools | Int64s | slice) -> "Forecasts":
        return replace(self, moment=self.moment[rows], cell=self.cell[rows], came=self.came[rows])


class Hearing:
    """Some rules, and the moments at which some records complete their conditions."""

    def __init__(self, records: Records, model: Model, limits: Limits) -> None:
        self.moments = Moments.of(records, model.labels)
        self._limits, self._window = limits, window_of(records)
        self._rule_start = model.then.searchsorted(np.arange(len(model.labels) + 1))
        conditions, rule_condition = np.unique(model.condition, axis=0, return_inverse=True)
        self._rule_condition = rule_condition.ravel().astype(np.int32)
        self._completions = completions(records, self.moments, model.labels, conditions, limits)

    def tally(self, is_asked: Bools, scores: Floats, hears_all: bool = False) -> Int64s:
        """What `Model.tallies` is for these scores. With `hears_all`, a cell need not be the best."""
        return self._judge(self._completions, is_asked, scores, hears_all, np.zeros(len(scores), np.bool_))[0]

    def forecasts(self, model: Model, is_asked: Bools, min_probability: float) -> Forecasts:
        n_asked = np.cumsum(np.append(is_asked, np.zeros(MOST_OPEN, np.bool_)), dtype=np.int32)
        opened = self._completions.among(is_asked | (n_asked[MOST_OPEN:] > n_asked[:-MOST_OPEN]))
        _, listed = self._judge(opened, is_asked, model.scores, False, model.probabilities >= min_probability)
        return Forecasts(model, self.moments, *listed.T)

    def _judge(
        self, opened: Completions, is_asked: Bools, scores: Floats, hears_all: bool, is_listed: Bools
    ) -> tuple[Int64s, Int32s]:
        rules = opened.starts, opened.moments, self._rule_start, self._rule_condition
        asked, listed = is_asked.view(np.uint8), is_listed.view(np.uint8)
        block_size = max(_MOMENTS_AT_ONCE, len(self._rule_condition))
        return self._limits.run(
            lambda control: judge(
                control, self.moments, asked, self._window, *rules, scores, hears_all, listed, block_size
            )
        )


def timelines(events: Events, options: RecordOptions) -> Records:
    """The records to predict in. Each event counts at its midpoint, so that none is known before its time.

    A window looks past midnight, so with one an entity is one record. Events in the future are left out.
    """
    future = clock(events.dated) + CLOCK_ERROR
    if len(events) and events.midpoints.max() > future:
        events = events.take(events.midpoints <= future)
    if options.window is not None and options.clock == "time":
        options = replace(uncut(options), horizon=options.horizon, min_events=1)
    records = cut(events, replace(options, uncertainty=()))
    if options.clock == "position":
        return records
    return replace(records, earliest=records.events.midpoints, latest=records.events.midpoints)


def is_settled(records: Records, moments: Moments) -> Bools:
    """The moments whose windows end within the data. If most do not, the data is all that there is."""
    if len(moments) and records.options.clock == "time":
        is_settled: Bools = moments.time <= int(moments.time.max()) - window_of(records)
        if 2 * np.count_nonzero(is_settled) > len(moments):
            return is_settled
    return np.ones(len(moments), np.bool_)


def learn(records: Records, options: PredictOptions, limits: Limits) -> Model:
    """Takes what `timelines` gives. A condition of several events is kept only if it is telling."""
    least = least_followed(options, records)
    rules = count_rules(
        records,
        limits,
        max_length=longest_rule(options, records),
        min_followed=least,
        min_confidence=min(float(options.min_probability or 1), DEFAULT_PROBABILITY),
        is_then=check_then(records, options),
    )
    is_single = (rules.condition[:, 1:] < 0).all(axis=1)
    rules = rules.take((rules.n_ends >= least) & (is_single | rules.is_telling)).best_first()
    rules = rules.take(rules.then.argsort(kind="stable"))
    model = untried(rules.labels, rules.condition, rules.then, rules.lead, rules.lift >= _LASTING_LIFT)

    hearing = Hearing(records, model, limits)
    is_asked = is_settled(records, hearing.moments)
    tried, came = hearing.tally(is_asked, model.scores, hears_all=True).T
    scores = np.where(tried >= least, lower_bound(came / tried.clip(1), tried), -1)
    tallies = hearing.tally(is_asked, scores)
    heard, label = tallies[:, 0], model.then.repeat(N_AGES)
    scores[heard < least] = -1  # too seldom heard to have a probability; the others can only gain by it
    has_changed = np.isin(label, label[(heard > 0) & (heard < least)])
    tallies[has_changed] = hearing.tally(is_asked, np.where(has_changed, scores, -1))[has_changed]
    return replace(model, scores=scores, tallies=tallies)


def untried(labels: Sequence[str], condition: Int32s, then: Int32s, lead: Int64s, is_lasting: Bools) -> Model:
    """A rule that is not lasting speaks only at the moment at which its condition is completed."""
    scores = np.where(is_lasting[:, None] | (np.arange(N_AGES) == 0), 0.0, -1.0).ravel()
    return Model(labels, condition, then, lead, scores, np.zeros((len(scores), 2), np.int64))


def latest_events(records: Records, entity: str | None) -> Events:
    """The events that can bear on what comes next for one entity, or for each."""
    events, codes = records.events, records.events.entity.codes
    last_rows = np.flatnonzero(np.diff(codes, append=-1))
    sizes = np.diff(last_rows, prepend=-1)
    record_start = records.offsets[records.offsets.searchsorted(last_rows, side="right") - 1]
    is_kept = np.arange(len(codes)) >= np.repeat(record_start, sizes)
    if records.rules.window is not None and records.options.clock == "time":
        is_kept &= (
            np.repeat(records.earliest[last_rows], sizes) - records.earliest
        ) // 2 <= records.rules.window
    if entity is not None:
        is_kept &= codes == (events.entity.names.index(entity) if entity in events.entity.names else -1)
    return events.take(is_kept)


def predict(records: Records, model: Model, min_probability: float, limits: Limits) -> Forecasts:
    """At the last moment of each record; the most probable first."""
    hearing = Hearing(records, model, limits)
    is_last = hearing.moments.record_stop == np.arange(1, len(hearing.moments) + 1)
    found = hearing.forecasts(model, is_last, min_probability)
    return found.take(np.lexsort((found.label, found.moment, -found.probability)))


def first_warnings(records: Records, model: Model, min_probability: float, limits: Limits) -> Forecasts:
    """At any moment: the forecasts that do not just repeat one whose label has yet to come."""
    hearing = Hearing(records, model, limits)
    moments = hearing.moments
    found = hearing.forecasts(model, np.ones(len(moments), np.bool_), min_probability)
    found = found.take(np.lexsort((found.moment, found.label)))
    this, last = found.take(slice(1, None)), found.take(slice(None, -1))
    repeats = (
        (this.label == last.label)
        & (this.moment < np.where(last.came < 0, moments.record_stop[last.moment], last.came))
        & (moments.time[this.moment] - moments.time[last.moment] <= window_of(records))
    )
    return found.take(np.append(True, ~repeats)[: len(found)])
