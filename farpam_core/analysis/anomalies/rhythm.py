"""The daily and weekly rhythm of all the events, as a clock that runs fast in busy hours."""

from dataclasses import dataclass

import numpy as np

from farpam_core.analysis.anomalies.setting import Setting
from farpam_core.data.arrays import Floats, Int64s
from farpam_core.data.periods import Periods
from farpam_core.options.mining import RecordOptions
from farpam_core.times import DAY, Duration

_HOUR = DAY // 24
#: A rhythm is believed if noise would give one as strong with less than this chance.
_BY_CHANCE = 0.01
#: No hour is taken to be quieter than this share of the average one.
_QUIETEST = 0.02
#: The counts of the hours are cut off at this quantile, so that one flood makes no rhythm.
_BUSIEST = 0.99


@dataclass(frozen=True, eq=False)
class Clock:
    """Its readings are in ticks, and keep pace with time on average. With no `hours`, they are the time."""

    hours: Int64s | None = None
    readings: Floats | None = None  #: at those

    def at(self, times: Int64s) -> Floats:
        if self.hours is None or self.readings is None:
            return times.astype(float)
        return np.interp(times, self.hours, self.readings)

    def between(self, start: Int64s, stop: Int64s) -> Floats:
        return self.at(stop) - self.at(start)

    def time_after(self, start: Int64s, ticks: Floats) -> Int64s:
        """When it has gone on by so much."""
        if self.hours is None or self.readings is None:
            return start + ticks.astype(np.int64)
        return np.interp(self.at(start) + ticks, self.readings, self.hours).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Rhythm:
    timezone: str
    pace: Floats | None = None  #: for each hour of the local week, how busy it is, with a mean of 1
    #: It fits the counts that it was learned from too well. Later ones vary so many times as much around it.
    doubt: float = 1.0

    @classmethod
    def learn(cls, times: Int64s, setting: Setting, dated: bool, timezone: str) -> "Rhythm":
        n_days = int(setting.n_periods)
        if not dated or setting.period != DAY or n_days < 3:
            return cls(timezone)
        hours = _hours(setting.start, setting.learn_until)[1:-1]
        counts = np.bincount((times - hours[0]) // _HOUR + 1, minlength=len(hours))[1 : len(hours)]
        counts = counts.clip(max=np.quantile(counts, _BUSIEST, method="higher"))
        if not counts.any():
            return cls(timezone)
        slot = _hour_of_week(hours[:-1], timezone)

        # The plainest rhythm that fits is taken, as each hour of the week has been seen only a few times.
        week = np.arange(7 * 24)
        pace = np.ones(len(week))
        n_seen = setting.n_periods
        if _differs(np.sqrt(counts), slot % 24):
            pace *= _means(counts, slot % 24, 24)[week % 24]
        if _differs_by_weekday(counts, slot):
            pace *= _means(counts / pace[slot], slot // 24, 7)[week // 24]
            n_seen = setting.n_periods / 7
        if (pace == 1).all():
            return cls(timezone)
        if _differs(np.sqrt(counts) - np.sqrt(pace[slot]), slot):
            pace = _means(counts, slot, len(week))
            n_seen = setting.n_periods / 7
        pace = pace.clip(_QUIETEST * pace.mean())
        return cls(timezone, pace / pace.mean(), doubt=(n_seen + 1) / max(n_seen - 1, 0.5))

    @property
    def fastest(self) -> float:
        return 1.0 if self.pace is None else float(self.pace.max())

    def clock(self, start: int, stop: int) -> Clock:
        """One that is right between these times."""
        if self.pace is None:
            return Clock()
        hours = _hours(start, stop)
        steps = self.pace[_hour_of_week(hours[:-1], self.timezone)] * _HOUR
        return Clock(hours, np.append(0, steps.cumsum()))


def _hours(start: int, stop: int) -> Int64s:
    """The full hours from `start` or before, to after `stop`."""
    return np.arange(start // _HOUR, stop // _HOUR + 2) * _HOUR


def _hour_of_week(times: Int64s, timezone: str) -> Int64s:
    days = Periods.of(RecordOptions(period=Duration.parse("1d")), dated=True, timezone=timezone)
    assert days is not None
    midnight = days.starts(times)
    weekday = (midnight - days.origin + DAY // 2) // DAY % 7
    return weekday * 24 + np.minimum((times - midnight) // _HOUR, 23)


def _means(counts: Int64s | Floats, slot: Int64s, n_slots: int) -> Floats:
    """Each slot gets a little more than was counted, so that none is thought empty on little evidence."""
    n_hours = np.bincount(slot, minlength=n_slots)
    means = (np.bincount(slot, counts, n_slots) + min(counts.mean(), 1)) / np.maximum(n_hours, 1)
    return np.where(n_hours > 0, means, counts.mean())


def _differs_by_weekday(counts: Int64s, slot: Int64s) -> bool:
    """It goes by whole days, since the hours of one day rise and fall together."""
    midnights = np.flatnonzero(np.diff(slot // 24)) + 1
    totals = np.add.reduceat(counts, midnights)[:-1]
    return _differs(np.sqrt(totals), slot[midnights[:-1]] // 24)


def _differs(values: Floats, group: Int64s) -> bool:
    """Whether they differ more between the groups than within. The square roots of counts vary alike."""
    from scipy.special import fdtrc

    _, group, sizes = np.unique(group, return_inverse=True, return_counts=True)
    n_between = len(sizes) - 1
    n_within = len(values) - len(sizes)
    if n_between < 1 or n_within < 1:
        return False
    fitted = (np.bincount(group, values) / sizes)[group]
    between = np.square(fitted - values.mean()).sum() / n_between
    within = max(np.square(values - fitted).sum() / n_within, 1e-9)
    return bool(fdtrc(n_between, n_within, between / within) < _BY_CHANCE)
