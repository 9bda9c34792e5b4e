"""Where each series' levels are: fixed by the options, or learned from its readings.

A table of levels is an array by series, season and level. There is one season, or one for each month. The
levels of a season rise, and are padded with at least one infinity.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, datetime
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Floats, Int64s
from farpam_core.data.events import Texts
from farpam_core.errors import OptionError
from farpam_core.signals._kernels import learn_quantiles
from farpam_core.signals.curves import Curve, draw
from farpam_core.signals.holes import times_without_leaps
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.series import SeriesRows
from farpam_core.times import Duration, ticks_of
from farpam_core.timezones import find_zone

_N_MONTHS = 12


@dataclass(frozen=True)
class TimeKind:
    """What kind of times the readings have."""

    dated: bool
    timezone: str

    def check(self, options: SignalOptions) -> None:
        """Refuses options that do not suit these times."""
        if options.seasonal and not self.dated:
            raise OptionError("`seasonal` needs dates, and the times are plain numbers", "give `time_unit`")
        for name in ("learn_span", "on_delay", "max_hole"):
            duration = getattr(options, name)
            if isinstance(duration, Duration):
                duration.on_clock(self.dated, name)

    def seasons(self, time: Int64s, options: SignalOptions) -> NDArray[np.uint8]:
        """The calendar month of each time, from 0; no rows unless levels are seasonal."""
        if not options.seasonal or not len(time):
            return np.empty(0, np.uint8)
        # A year more at each end, since the local year may not be that of UTC.
        first_year = max(_year_of(int(time.min())) - 1, MINYEAR)
        last_year = min(_year_of(int(time.max())) + 1, MAXYEAR)
        starts = _month_starts(first_year, last_year, self.timezone)
        months = np.searchsorted(starts, time, side="right") - 1
        return (months % _N_MONTHS).astype(np.uint8)


def _year_of(ticks: int) -> int:
    years_since_1970 = np.datetime64(ticks, "us").astype("datetime64[Y]").astype(np.int64)
    return 1970 + int(years_since_1970)


@lru_cache(maxsize=16)
def _month_starts(first_year: int, last_year: int, timezone: str) -> Int64s:
    zone = find_zone(timezone)
    months = product(range(first_year, last_year + 1), range(1, _N_MONTHS + 1))
    return np.array([ticks_of(datetime(year, month, 1, tzinfo=zone)) for year, month in months], np.int64)


@dataclass(frozen=True, eq=False)
class Levels:
    """The levels of each series of numbers."""

    entity: Texts
    signal: Texts
    table: Floats

    def rows(self) -> list[dict[str, Any]]:
        """The `level_rows` of all the series."""
        rows = []
        for entity, signal, seasons in zip(
            self.entity.tolist(), self.signal.tolist(), self.table, strict=True
        ):
            rows += level_rows(entity, signal, as_lists(seasons))
        return rows


def as_lists(seasons: Floats) -> list[list[float]]:
    """One series of a table of levels, as a list for each season."""
    return [[level for level in levels if level < np.inf] for levels in seasons.tolist()]


def as_table(series: Sequence[Sequence[Sequence[float]]]) -> Floats:
    """A table of levels from lists. There is at least one series, and all have the same number of seasons."""
    rows = [levels for seasons in series for levels in seasons]
    width = max(map(len, rows)) + 1
    padded = [[*levels] + [np.inf] * (width - len(levels)) for levels in rows]
    return np.array(padded).reshape(len(series), -1, width)


def level_rows(entity: str, signal: str, seasons: list[list[float]]) -> list[dict[str, Any]]:
    """For showing: a row for each month, from 1, or one for the whole year if they are all alike."""
    if all(levels == seasons[0] for levels in seasons):
        return [{"entity": entity, "signal": signal, "month": None, "levels": seasons[0]}]
    return [
        {"entity": entity, "signal": signal, "month": month, "levels": levels}
        for month, levels in enumerate(seasons, 1)
    ]


def find_levels(
    signal: Texts, series: SeriesRows, curve: Curve, options: SignalOptions, time_kind: TimeKind
) -> Floats:
    """The table of levels. `curve` is the one through `series`, and `signal` has a row for each series."""
    n_seasons = _N_MONTHS if options.seasonal else 1
    if not signal.names:
        return np.empty((0, n_seasons, 1))
    fixed = as_table([[options.levels_of(name)] for name in signal.names])
    fixed_width = fixed.shape[2]
    n_to_learn = np.array([options.quantiles_of(name) for name in signal.names], np.int32)[signal.codes]
    width = max(fixed_width, int(n_to_learn.max(initial=0)) + 1)
    table = np.full((len(signal.codes), n_seasons, width), np.inf)
    table[:, :, :fixed_width] = fixed[signal.codes]
    if n_to_learn.any():
        if options.learn_span:
            curve = _opening_curve(series, options.learn_span.ticks, options, time_kind)
        learn_quantiles(curve, time_kind.seasons(curve.time, options), n_to_learn, table)
    return table


def _opening_curve(series: SeriesRows, ticks: int, options: SignalOptions, time_kind: TimeKind) -> Curve:
    """The curve to learn from under `learn_span`.

    It is drawn through the first readings alone, since a spline's end would move with the later ones.
    """
    time = times_without_leaps(series, ticks, options, time_kind.dated)
    return draw(series.opening(ticks, time), options, time_kind.dated)
