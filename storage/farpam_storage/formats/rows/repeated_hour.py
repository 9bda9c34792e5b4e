"""Tells from the order of the rows which of two moments a local time means, when the clocks go back.

The times of a series, which is an entity or one of its signals, run through the hour, jump back once, and run
through it again. In a file with the newest row first, it is the other way round. A series without such a jump
goes by the file as a whole, if that is in the order of time.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.data.events import Texts
from farpam_core.times import DAY, TICKS
from farpam_storage.formats.findings import Findings, Run, Trend, name_key

_HOUR = 3600 * TICKS
#: A shorter step against the order is a row that was written late, and not the clocks going back.
_LEAST_JUMP = 300 * TICKS
#: So many steps in one direction, and none in the other, show that a whole file is in the order of time.
_SORTED_STEPS = 10


class Told(NamedTuple):
    """For each row, whether the order tells which moment it means, and whether that is the second."""

    is_told: Bools
    is_second: Bools


def tell_by_order(
    local: Int64s,
    is_repeated: Bools,
    series: Callable[[], Texts],
    role: str,
    findings: Findings,
    are_readings: bool,
) -> Told:
    """`findings` carries the order over from the rows before these, and gains theirs."""
    trend = _extended_trend(findings.trends.get(role), local, is_repeated)
    findings.trends = findings.trends | {role: trend}
    if not is_repeated.any():
        return Told(is_repeated, is_repeated)
    is_hourly = are_readings and trend.shortest >= _HOUR
    own = _tell_each(series(), local, is_repeated, role, findings, is_hourly)
    shared = _tell_each(Texts.repeat("", len(local)), local, is_repeated, role, findings, is_hourly=False)
    n_against, n_along = sorted((trend.n_forward, trend.n_back))
    if n_against > 0 or n_along < (1 if own.is_told.any() else _SORTED_STEPS):
        return own
    return Told(own.is_told | shared.is_told, np.where(own.is_told, own.is_second, shared.is_second))


def _extended_trend(trend: Trend | None, local: Int64s, is_repeated: Bools) -> Trend:
    trend = trend or Trend(int(local[0]))
    steps = np.diff(local, prepend=trend.last)
    is_within = is_repeated & np.append(trend.is_last_repeated, is_repeated[:-1])
    steps = steps[~is_within & (steps != 0)]
    trend = trend._replace(last=int(local[-1]), is_last_repeated=bool(is_repeated[-1]))
    if not len(steps):
        return trend
    n_forward = int(np.count_nonzero(steps > 0))
    shortest = int(np.abs(steps).min())
    return trend._replace(
        n_forward=trend.n_forward + n_forward,
        n_back=trend.n_back + len(steps) - n_forward,
        shortest=min(shortest, trend.shortest or shortest),
    )


def _tell_each(
    series: Texts, local: Int64s, is_repeated: Bools, role: str, findings: Findings, is_hourly: bool
) -> Told:
    told = Told(np.zeros(len(local), np.bool_), np.zeros(len(local), np.bool_))
    runs, places = dict(findings.runs), dict(findings.places)
    for rows, is_broken in _runs_in(series, local, is_repeated):
        key = f"{role} {local[rows[0]] // DAY} {name_key(series.names[series.codes[rows[0]]])}"
        run = runs.get(key, Run(int(local[rows[0]])))
        first = places.get(key, 0)
        run = _extended_run(run, local[rows[run.n_rows - first :]], is_broken)  # some may have been looked at
        runs[key] = run
        places[key] = first + len(rows)
        is_forward = _goes_forward(findings.trends[role], run)
        if (turn := _turn(run, is_forward, is_hourly)) is not None:
            told.is_told[rows] = True
            told.is_second[rows] = (np.arange(first, first + len(rows)) >= turn) == is_forward
    findings.runs, findings.places = runs, places
    return told


def _runs_in(series: Texts, local: Int64s, is_repeated: Bools) -> list[tuple[Int64s, bool]]:
    """The rows that each series has in each repeated hour, and whether others of its rows lie between."""
    by_series = np.argsort(series.codes, kind="stable")
    ranks = np.flatnonzero(is_repeated[by_series])
    keys = local[by_series[ranks]] // DAY * len(series.names) + series.codes[by_series[ranks]]
    by_key = np.argsort(keys, kind="stable")
    groups = np.split(ranks[by_key], np.flatnonzero(np.diff(keys[by_key])) + 1)
    return [(by_series[group], bool(group[-1] - group[0] >= len(group))) for group in groups]


def _extended_run(run: Run, local: Int64s, is_broken: bool) -> Run:
    if not len(local):
        return run
    steps = np.diff(local, prepend=run.last)
    places = np.arange(run.n_rows, run.n_rows + len(local))
    return Run(
        last=int(local[-1]),
        n_rows=run.n_rows + len(local),
        drift=run.drift + int(np.sign(steps).sum()),
        jumps_back=(*run.jumps_back, *places[steps < -_LEAST_JUMP].tolist())[:2],
        jumps_forward=(*run.jumps_forward, *places[steps > _LEAST_JUMP].tolist())[:2],
        is_broken=run.is_broken or is_broken,
    )


def _goes_forward(trend: Trend, run: Run) -> bool | None:
    """Whether the oldest rows come first, or None if the rows have no clear order."""
    n_against, n_along = sorted((trend.n_forward, trend.n_back))
    if n_along > 0:
        return trend.n_forward > trend.n_back if 2 * n_along > 3 * n_against else None
    return run.drift > 0 if run.drift else None


def _turn(run: Run, is_forward: bool | None, is_hourly: bool) -> int | None:
    """The place of the first row after the clocks changed, if the run shows it."""
    if run.is_broken or is_forward is None:
        return None
    if is_hourly and run.n_rows == 2 and run.drift == 0:
        return 1
    jumps = run.jumps_back if is_forward else run.jumps_forward
    return jumps[0] if len(jumps) == 1 else None
