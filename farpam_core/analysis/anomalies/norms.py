"""How many events a series usually has in a bin of time, and how unusual another count is.

A series' count in a bin is taken to be negative binomial. Its mean follows the rhythm, and its *dispersion*,
the variance over the mean, is learned, so a series that comes in bursts needs a larger one to stand out.
"""

from typing import Any, NamedTuple

import numpy as np

from farpam_core.analysis.anomalies.event_series import (
    ALL,
    N_SORTS,
    EventSeries,
    entity_of,
    label_of,
    places,
)
from farpam_core.analysis.anomalies.findings import Trial, student_score
from farpam_core.data.arrays import Bools, Floats, Int64s, first_of_each

#: A count is far from its norm only if one is this many times the other, and the larger is at least so many.
_LEAST_RATIO = 2
_LEAST_COUNT = 5
#: A rhythm does not tell well how busy one hour should be, so a drop that brief must be by this many times.
_LEAST_BRIEF_DROP = 5
#: A rate is known once it has been learned for so many periods, besides its busiest.
_LEAST_PERIODS = 1.5
_LEAST_DISPERSION = 1.05


class Counts(NamedTuple):
    """The arrays have an item for each of some bins."""

    series: Int64s
    start: Int64s
    n_events: Int64s
    expected: Floats
    dispersion: Floats
    n_learned: Floats  #: the bins that the dispersion rests on
    n_tests: Floats  #: how many such counts a record has

    def take(self, index: Bools | Int64s | list[int]) -> "Counts":
        arrays: list[Any] = [array[index] for array in self]
        return Counts(*arrays)

    def scores(self, count: Int64s) -> Floats:
        """By the normal tail of the deviance, or Student's for a dispersion that rests on few bins."""
        shape = self.expected / (self.dispersion - 1)
        towards_shape = (count + shape) * np.log((count + shape) / (self.expected + shape))
        deviance = 2 * (count * np.log(count / self.expected) - towards_shape)
        scores: Floats = student_score(deviance, self.n_learned) - np.log10(self.n_tests)
        return scores

    def least_flood(self, threshold: float) -> int:
        """For a single bin: at which of its events it became one."""
        count = np.arange(self.n_events[0]) + 1
        return int(count[(_is_far_above(count, self.expected) & (self.scores(count) > threshold)).argmax()])


def _is_far_above(one: Int64s | Floats, other: Int64s | Floats) -> Bools:
    return one >= np.maximum(_LEAST_RATIO * other, _LEAST_COUNT)


class Norms:
    """The usual counts of the series of one sort. Each series' busiest period is left out of them.

    So one flood does not hide the next, and a rehearsal judges that period as if it had not been learned.
    """

    def __init__(self, learned: Trial, series: EventSeries) -> None:
        setting = learned.setting
        timeline = learned.timeline
        self._keys = series.keys
        self._is_own = series.is_its_own(timeline)
        # For each entity and lastly for all, since when it has been there, and for how long by the clock.
        self._since = np.append(setting.since, setting.start)
        self._observed = learned.clock.between(self._since, np.array([setting.learn_until]))
        n_labels = np.bincount(entity_of(series.keys) % len(self._since), minlength=len(self._since))
        self._n_labels = np.maximum(n_labels, 1)

        number, start, count = series.count(learned.setting, setting.period)
        is_busiest = count == np.maximum.reduceat(count, first_of_each(number))[number]
        busiest = np.flatnonzero(is_busiest)[first_of_each(number[is_busiest])]
        self._left_out = start[busiest]
        entity = entity_of(series.keys)
        left_out_from = np.maximum(self._left_out, self._since[entity])
        left_out = learned.clock.between(left_out_from, self._left_out + setting.period)
        self._exposure = np.maximum(self._observed[entity] - left_out, 1)
        self._total = np.diff(series.offsets) - count[busiest]

        widths = {setting.period, setting.hour}
        if not series.is_of_label:
            widths.add(setting.moment)
        #: By the width of a bin: that of each series; that of each label's series together, and their bins.
        self.dispersion = {width: self._learn_dispersion(learned, series, width) for width in sorted(widths)}

    def _learn_dispersion(
        self, learned: Trial, series: EventSeries, width: int
    ) -> tuple[Floats, Floats, Floats]:
        """By Pearson's statistic, whose sum over all bins, empty or not, is that of count²/mean - count."""
        number, start, count = series.count(learned.setting, width)
        into_left_out = start - self._left_out[number]
        is_kept = (into_left_out < 0) | (into_left_out >= learned.setting.period)
        rate = np.maximum(self._total, 1) / self._exposure
        mean = rate[number] * learned.clock.between(start, start + width)
        pearson = np.bincount(number, is_kept * count**2 / mean, len(rate)) - self._total
        n_bins = np.maximum(self._exposure / width - 1, 1)

        pool = label_of(series.keys) + 1
        n_pools = learned.setting.n_labels + 1
        n_pooled = np.maximum(np.bincount(pool, n_bins * (self._total > 0), n_pools), 1)
        return pearson / n_bins, np.bincount(pool, pearson, n_pools) / n_pooled, n_pooled

    def far_counts(self, trial: Trial, series: EventSeries, width: int) -> Counts:
        """The bins whose counts are far from their norms. An empty one is left to the silences."""
        setting = trial.setting
        entity = entity_of(series.keys)
        label = label_of(series.keys)
        is_known = (entity < setting.n_entities) & (label < setting.n_labels)
        entity = np.where(is_known, entity, ALL)
        # A series that is not among the learned ones had no event, for as long as its entity was there.
        place = places(series.keys, self._keys)
        exposure = np.where(
            place < len(self._keys), np.append(self._exposure, 0)[place], self._observed[entity]
        )
        is_known &= (exposure >= _LEAST_PERIODS * setting.period) & np.append(self._is_own, True)[place]
        rate = (np.append(self._total, 0)[place] + 1) / np.maximum(exposure, 1)

        number, start, count = series.count(trial.setting, width)
        # Few bins are left by this, and only those need the clock.
        may_be_low = rate * width * trial.rhythm.fastest >= _LEAST_COUNT
        kept = np.flatnonzero(is_known[number] & ((count >= _LEAST_COUNT) | may_be_low[number]))
        number, start, count = number[kept], start[kept], count[kept]
        expected = rate[number] * trial.clock.between(start, start + width)
        is_whole = (start >= self._since[entity[number]]) & (start + width - 1 <= trial.end)
        is_low = is_whole & _is_far_above(expected, count)
        if width < setting.period:
            is_low &= expected >= _LEAST_BRIEF_DROP * count
        kept = np.flatnonzero(_is_far_above(count, expected) | is_low)
        number = number[kept]

        own, pooled, n_pooled = self.dispersion[width]
        pool = label[number] + 1
        dispersion = np.maximum(np.append(own, 0)[place[number]], pooled[pool]).clip(_LEAST_DISPERSION)
        dispersion *= 1 + width / exposure[number]  # the rate is not known exactly either
        if not series.is_of_entity:
            dispersion *= trial.rhythm.doubt
        n_tests = self._n_labels[entity[number]] * setting.period / width
        if not series.is_whole:
            n_tests *= N_SORTS
        return Counts(number, start[kept], count[kept], expected[kept], dispersion, n_pooled[pool], n_tests)
