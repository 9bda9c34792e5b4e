"""Where each series' levels are: fixed by the options, or learned from its readings."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, datetime
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Floats, Int64s
from farpam_core.data.events import Texts
from farpam_core.errors import OptionError
from farpam_core.signals._quantiles import learn_quantiles
from farpam_core.signals.curves import Curve, draw
from farpam_core.signals.holes import times_without_leaps
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.series import Runs
from farpam_core.times import Duration, ticks_of
from farpam_core.timezones import find_zone

N_MONTHS = 12


@dataclass(frozen=True)
class Clock:
    """What kind of times the readings have."""

    dated: bool
    timezone: str

    def check(self, options: SignalOptions) -> None:
        """Refuses options that do not suit these times."""
        if options.seasonal and not self.dated:
            raise OptionError("`seasonal` needs dates, and the times are plain numbers: give time_unit")
        for name, duration in (("learn_span", options.learn_span), ("max_hole", options.max_hole)):
            if isinstance(duration, Duration):
                duration.on_clock(self.dated, name)

    def seasons(self, time: Int64s, options: SignalOptions) -> NDArray[np.uint8]:
        """The calendar month of each time, from 0; no rows unless levels are seasonal."""
        if not options.seasonal or not len(time):
            return np.empty(0, np.uint8)
        years = np.array([time.min(), time.max()], "M8[us]").astype("M8[Y]").astype(np.int64) + 1970
        first, last = np.clip(years + np.array([-1, 1]), MINYEAR, MAXYEAR).tolist()
        starts = _month_starts(first, last, self.timezone)
        return ((np.searchsorted(starts, time, side="right") - 1) % N_MONTHS).astype(np.uint8)


@lru_cache(maxsize=16)
def _month_starts(first_year: int, last_year: int, timezone: str) -> Int64s:
    zone, years = find_zone(timezone), range(first_year, last_year + 1)
    firsts = (datetime(year, month + 1, 1, tzinfo=zone) for year in years for month in range(N_MONTHS))
    return np.fromiter(map(ticks_of, firsts), np.int64)


@dataclass(frozen=True, eq=False)
class Levels:
    """The levels of each series of numbers."""

    entity: Texts
    signal: Texts
    table: Floats  #: by series, season and level; each row rises, and is filled up with at least one infinity

    def rows(self) -> list[dict[str, Any]]:
        names = zip(self.entity.tolist(), self.signal.tolist(), strict=True)
        return [
            row
            for (entity, signal), seasons in zip(names, self.table, strict=True)
            for row in level_rows(entity, signal, as_lists(seasons))
        ]


def as_lists(seasons: Floats) -> list[list[float]]:
    """The levels of one series in each season."""
    return [[level for level in levels if level < np.inf] for levels in seasons.tolist()]


def as_table(series: Sequence[Sequence[Sequence[float]]]) -> Floats:
    """From the levels of each series in each of as many seasons."""
    rows = [levels for seasons in series for levels in seasons]
    filling = [np.inf] * (max(map(len, rows)) + 1)
    return np.array([[*levels, *filling[len(levels) :]] for levels in rows]).reshape(
        len(series), -1, len(filling)
    )


def level_rows(entity: str, signal: str, seasons: list[list[float]]) -> list[dict[str, Any]]:
    """A row for each month, from 1, or one for the whole year if they are all alike."""
    if all(levels == seasons[0] for levels in seasons):
        return [{"entity": entity, "signal": signal, "month": None, "levels": seasons[0]}]
    return [
        {"entity": entity, "signal": signal, "month": month, "levels": levels}
        for month, levels in enumerate(seasons, 1)
    ]


def find_levels(signal: Texts, runs: Runs, curve: Curve, options: SignalOptions, clock: Clock) -> Floats:
    """The table of `Levels`. `curve` is the one through `runs`, and `signal` has a row for each series."""
    fixed = as_table([[options.levels_of(name)] for name in signal.names] or [[[]]])
    n_levels = np.array([options.quantiles_of(name) for name in signal.names], np.int32)[signal.codes]
    width = max(fixed.shape[2], int(n_levels.max(initial=0)) + 1)
    table = np.full((len(signal.codes), N_MONTHS if options.seasonal else 1, width), np.inf)
    table[:, :, : fixed.shape[2]] = fixed[signal.codes]
    if n_levels.any():
        if options.learn_span:
            span = options.learn_span.ticks
            opening = runs.opening(span, times_without_leaps(runs, span, options, clock.dated))
            # A curve of its own, since a spline's end would move with the readings after the span.
            curve = draw(opening, options, clock.dated)
        joined, seasons = curve.joined.view(np.uint8), clock.seasons(curve.time, options)
        learn_quantiles(
            curve.offsets,
            curve.time,
            curve.value,
            joined,
            curve.shape,
            curve.is_held,
            seasons,
            n_levels,
            table,
        )
    return table
