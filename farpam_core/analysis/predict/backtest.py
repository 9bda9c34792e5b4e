"""Learns on earlier events and scores on later ones, beside two simple ways to guess."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from farpam_core.analysis.onsets.scoring import MISSED, Scorer
from farpam_core.analysis.predict.features import Evidence
from farpam_core.analysis.predict.forecasts import probabilities
from farpam_core.analysis.predict.model import Forecaster, Model
from farpam_core.analysis.predict.moments import NO_LIMIT, Moments
from farpam_core.analysis.predict.targets import Target, target_names
from farpam_core.data.arrays import Bools, Floats, Int64s
from farpam_core.errors import InputError
from farpam_core.options.prediction import WARNING_PROBABILITY, PredictOptions
from farpam_core.runtime.limits import Limits
from farpam_core.runtime.threads import in_threads
from farpam_core.times import TICK_LIMIT

METHODS = ("forecast", "first-order Markov", "base rate")

#: `Calibration` sorts probabilities into so many equal bands.
_N_BANDS = 10
#: The test ends early rather than make more forecasts than this.
_MOST_TESTED = 3_000_000
#: The Markov chain is counted on about so many events.
_EVENTS_FOR_MARKOV = 200_000


@dataclass(frozen=True, eq=False)
class Calibration:
    """How often forecasts came true, by band of probability, from 0-10% to 90-100%."""

    n_forecasts: Floats = field(default_factory=lambda: np.zeros(_N_BANDS))
    n_expected: Floats = field(default_factory=lambda: np.zeros(_N_BANDS))  #: the sum of their probabilities
    n_true: Floats = field(default_factory=lambda: np.zeros(_N_BANDS))

    @classmethod
    def of(cls, probability: Floats, came_true: Bools) -> "Calibration":
        band = (probability * _N_BANDS).astype(np.int64).clip(max=_N_BANDS - 1)
        sums = [np.bincount(band, weights, _N_BANDS) for weights in (None, probability, came_true)]
        return cls(*np.array(sums, np.float64))

    def __add__(self, other: "Calibration") -> "Calibration":
        return Calibration(
            self.n_forecasts + other.n_forecasts,
            self.n_expected + other.n_expected,
            self.n_true + other.n_true,
        )

    @property
    def error(self) -> float | None:
        """How far a band's probability is from the share that came true, on average over the forecasts."""
        total = self.n_forecasts.sum()
        return float(np.abs(self.n_expected - self.n_true).sum() / total) if total else None


@dataclass(frozen=True, eq=False)
class Score:
    """How well one method warned."""

    outcomes: list[str]  #: of each warning
    leads: list[int]  #: the ticks from the first warning to each incident that was caught
    of_all: Calibration
    of_probable: Calibration  #: of the forecasts that are probable enough for a warning

    @classmethod
    def total(cls, scores: list["Score"]) -> "Score":
        return cls(
            list(chain.from_iterable(each.outcomes for each in scores)),
            list(chain.from_iterable(each.leads for each in scores)),
            sum((each.of_all for each in scores), Calibration()),
            sum((each.of_probable for each in scores), Calibration()),
        )


@dataclass(frozen=True, eq=False)
class Backtest:
    """The scores of the model and of the baselines, on the same later events."""

    tested_until: int
    is_cut_short: bool  #: there are events after that
    n_moments: int  #: at which forecasts were scored
    n_incidents: int
    min_probability: float
    scores: dict[str, Score]  #: by method


def backtest(model: Model, moments: Moments, split: int, options: PredictOptions, limits: Limits) -> Backtest:
    """The model has learned from the events up to the split. A label that it has not seen is missed."""
    later_times = moments.when[moments.when > split]
    n_tested = min(len(later_times), _MOST_TESTED // max(len(model.forecasters), 1))
    tested_until = int(np.partition(later_times, n_tested - 1)[n_tested - 1])
    is_tested = (moments.when > split) & (moments.when <= tested_until)
    min_probability = WARNING_PROBABILITY if options.min_probability is None else options.min_probability
    names = {*target_names(moments, options), *(each.target for each in model.forecasters)}
    targets = {name: Target.of(name, moments, options) for name in names}
    test = _Test(model.evidence(moments, limits), targets, split, is_tested, float(min_probability))

    by_target = in_threads(test.scores, model.forecasters, limits.n_threads)
    return Backtest(
        tested_until=tested_until,
        is_cut_short=tested_until < later_times.max(),
        n_moments=int(is_tested.sum()),
        n_incidents=sum(int(is_tested[each.incidents].sum()) for each in targets.values()),
        min_probability=float(min_probability),
        scores={method: Score.total([each[method] for each in by_target]) for method in METHODS},
    )


def split_time(moments: Moments, options: PredictOptions, until: int | None) -> int:
    """The time up to which a backtest learns: `until`, or else that of `learn_share` of the events."""
    times = moments.records.events.midpoints
    if not len(times):
        raise InputError("a backtest needs events, and there are none, or only ones in the future")
    split = until
    if split is None:
        split = int(np.quantile(times, float(options.learn_share), method="lower"))
    if not (times > split).any():
        remedy = "lower `learn_share`" if until is None else "give an earlier `learn_until`"
        raise InputError("a backtest needs events later than those that it learns on", remedy)
    return split


class _Test:
    """What the targets share."""

    def __init__(
        self,
        evidence: Evidence,
        targets: Mapping[str, Target],
        split: int,
        is_tested: Bools,
        min_probability: float,
    ) -> None:
        moments = evidence.moments
        self._evidence = evidence
        self._moments = moments
        self._targets = targets
        self._min_probability = min_probability
        self._is_tested = is_tested
        self._tested = np.flatnonzero(is_tested)
        settled_until = moments.settled_until
        self._is_settled = moments.time[self._tested] <= settled_until
        self._end = settled_until + moments.window if settled_until < TICK_LIMIT else TICK_LIMIT + NO_LIMIT

        is_learned = moments.when <= split
        if moments.is_timed and (moments.when <= split - moments.window).any():
            is_learned = moments.when <= split - moments.window
        learned_rows = np.flatnonzero(is_learned[moments.of_row])
        self._learned_rows = learned_rows[:: len(learned_rows) // _EVENTS_FOR_MARKOV + 1]
        self._tested_rows = np.flatnonzero(is_tested[moments.of_row])
        self._first_tested_rows = self._tested_rows.searchsorted(moments.first_row[self._tested])

    def scores(self, forecaster: Forecaster) -> dict[str, Score]:
        target = self._targets[forecaster.target]
        is_followed = target.follows()
        came_true = is_followed[self._tested]
        scorer = self._scorer(target)
        guesses = zip(METHODS, self._probabilities(forecaster, is_followed), strict=True)
        return {method: self._score(target, scorer, each, came_true) for method, each in guesses}

    def _probabilities(self, forecaster: Forecaster, is_followed: Bools) -> Iterator[Floats]:
        """At the tested moments, by each of the METHODS."""
        yield probabilities(forecaster, self._evidence, self._tested)

        # How often the target followed each label. Of the labels at one moment, the likeliest speaks.
        of_row = self._moments.of_row
        label = self._moments.records.label
        n_labels = len(self._moments.records.labels)
        learned = label[self._learned_rows]
        n_followed = np.bincount(learned, is_followed[of_row[self._learned_rows]], n_labels)
        share = n_followed / np.bincount(learned, minlength=n_labels).clip(1)
        yield np.maximum.reduceat(share[label[self._tested_rows]], self._first_tested_rows)

        yield np.full(len(self._tested), forecaster.base_rate)

    def _score(self, target: Target, scorer: Scorer, probability: Floats, came_true: Bools) -> Score:
        moments = self._moments
        is_probable = probability >= self._min_probability
        warnings = _without_repeats(target, self._tested[is_probable])
        incidents = target.incidents
        outcomes = scorer.outcomes(moments.times_of(warnings))
        catchers = scorer.catchers(moments.times_of(warnings))
        is_caught = (catchers != MISSED) & self._is_tested[incidents]
        is_counted = is_probable & self._is_settled
        return Score(
            outcomes=outcomes.tolist(),
            leads=(moments.when[incidents[is_caught]] - moments.when[warnings[catchers[is_caught]]]).tolist(),
            of_all=Calibration.of(probability[self._is_settled], came_true[self._is_settled]),
            of_probable=Calibration.of(probability[is_counted], came_true[is_counted]),
        )

    def _scorer(self, target: Target) -> Scorer:
        """Where every event of a label is an incident, none is under way, and no warning is late."""
        moments = self._moments
        onsets = target.onsets
        ongoing = moments.of_row[onsets.is_target].astype(np.int64) if onsets else target.incidents[:0]
        quiet = onsets.quiet if onsets else 0
        return Scorer(
            moments.times_of(target.incidents),
            moments.times_of(ongoing),
            target.near,
            moments.window,
            quiet,
            self._end,
        )


def _without_repeats(target: Target, probable: Int64s) -> Int64s:
    """The warnings among these moments. One is a repeat if the last still stands and has not come true."""
    moments = target.moments
    is_repeat = np.zeros(len(probable), np.bool_)
    is_repeat[1:] = (
        (np.diff(moments.record[probable]) == 0)
        & (np.diff(moments.time[probable]) < moments.window)
        & (np.diff(target.incidents.searchsorted(probable, side="right")) == 0)
    )
    return probable[~is_repeat]
