"""Learns a forecaster for each target."""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.analysis.predict.boosting import Trees, grow_trees
from farpam_core.analysis.predict.examples import examples_of
from farpam_core.analysis.predict.features import Evidence, Features, Reach, Steps
from farpam_core.analysis.predict.moments import Moments, memory_for
from farpam_core.analysis.predict.sampling import FEWEST_ROWS, Strata
from farpam_core.analysis.predict.selection import telling_labels, telling_patterns
from farpam_core.analysis.predict.targets import Target, check_targets, target_names
from farpam_core.data.arrays import Bools, first_of_each
from farpam_core.options.prediction import ModelOptions
from farpam_core.runtime.limits import Limits
from farpam_core.runtime.threads import in_threads

#: With fewer incidents to learn from, a target is given its base rate.
FEWEST_INCIDENTS = 5

#: The most moments that one target learns from, and that all do together, unless that leaves each too few.
_MOST_ROWS = 60_000
_ROWS_OF_ALL = 600_000
#: Trees learn how features act together, so more features need more rows. This bounds them under a window of
#: time. The next position is a race between labels, in which small errors decide, and gets all that it may.
_ROWS_PER_PAIR_OF_FEATURES = 4


@dataclass(frozen=True, eq=False)
class Forecaster:
    """What was learned of one target."""

    target: str
    n_incidents: int  #: that followed a moment
    base_rate: float  #: the share of the moments that it followed
    lead: int | None  #: the median ticks from such a moment to it
    features: Features
    trees: Trees | None = None  #: None if the base rate is all that is known


@dataclass(frozen=True, eq=False)
class Model:
    reach: Reach
    forecasters: list[Forecaster]  #: in order of their targets
    n_events: int  #: that it learned from

    def evidence(self, moments: Moments, limits: Limits) -> Evidence:
        patterns = [pattern for each in self.forecasters for pattern in each.features.patterns]
        return Evidence(moments, self.reach, patterns, limits)


def learn(moments: Moments, options: ModelOptions, limits: Limits, until: int | None = None) -> Model:
    """Learns from the events up to a time, or from all. A label that is not among them is not forecast."""
    check_targets(moments, options)
    if until is not None:
        events = moments.records.events
        moments = Moments.of(events.take(events.midpoints <= until), replace(options, horizon=None))
    reach = Reach(moments.window, memory_for(options, moments), moments.is_timed)
    names = target_names(moments, options)
    if not names:
        return Model(reach, [], len(moments.records.events))
    patterns = telling_patterns(moments, reach, names, options, limits)
    learner = _Learner(
        evidence=Evidence(moments, reach, [each for name in names for each in patterns[name]], limits),
        reach=reach,
        options=options,
        patterns=patterns,
        is_settled=moments.time <= moments.settled_until,
        most_rows=min(_MOST_ROWS, max(FEWEST_ROWS, _ROWS_OF_ALL // len(names))),
        n_threads=max(1, limits.n_threads // len(names)),
    )
    return Model(reach, in_threads(learner.learn, names, limits.n_threads), len(moments.records.events))


@dataclass(frozen=True, eq=False)
class _Learner:
    """What the targets share."""

    evidence: Evidence
    reach: Reach
    options: ModelOptions
    patterns: dict[str, list[Steps]]  #: by target
    is_settled: Bools  #: per moment
    most_rows: int  #: for each target, like the next
    n_threads: int

    def learn(self, name: str) -> Forecaster:
        moments = self.evidence.moments
        target = Target.of(name, moments, self.options)
        is_followed = target.follows()
        followed = np.flatnonzero(is_followed & self.is_settled)
        n_settled = int(np.count_nonzero(self.is_settled))
        incidents = target.first_after(followed)
        leads = moments.time[incidents] - moments.time[followed]
        plain = Forecaster(
            target=name,
            n_incidents=len(first_of_each(incidents)),
            base_rate=len(followed) / n_settled,
            lead=int(np.median(leads)) if len(leads) else None,
            features=Features(self.reach, (), ()),
        )
        if min(plain.n_incidents, n_settled - len(followed)) < FEWEST_INCIDENTS:
            return plain

        strata = Strata(moments, is_followed, self.is_settled)
        labels = telling_labels(moments, self.reach, is_followed, self.is_settled, plain.n_incidents)
        features = Features(
            self.reach, tuple(dict.fromkeys(labels + strata.signs)), tuple(self.patterns[name])
        )
        if not labels and not features.patterns:
            return plain
        n_rows = self.most_rows
        if self.reach.is_timed:
            n_rows = min(n_rows, max(FEWEST_ROWS, _ROWS_PER_PAIR_OF_FEATURES * len(features.columns) ** 2))
        examples = examples_of(strata.sample(n_rows), features, self.evidence, target, strata.signs)
        trees = grow_trees(features, examples, plain.n_incidents, plain.base_rate, self.n_threads)
        return replace(plain, features=features, trees=trees)
