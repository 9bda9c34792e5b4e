"""Tells from the order of the rows which of two moments a local time means, when the clocks go back.

The times of a series, which is an entity or one of its signals, run through the hour, jump back once, and run
through it again. In a file with the newest row first, it is the other way round. A series without such a jump
goes by the file as a whole, if that is in the order of time.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.data.events import Texts
from farpam_core.times import DAY, TICKS
from farpam_storage.formats.inferences import Inferences, RepeatedHourRun, RowOrder, name_key

_HOUR = 3600 * TICKS
#: A shorter step against the order is a row that was written late, and not the clocks going back.
_LEAST_JUMP = 300 * TICKS
#: So many steps in one direction, and none in the other, show that a whole file is in the order of time.
_SORTED_STEPS = 10
#: Rows have a direction if the steps in it are more than so many times those against it.
_CLEAR_MAJORITY = 1.5
#: A run remembers only its first jumps, which is enough to tell one from several.
_KEPT_JUMPS = 2


class HourVerdicts(NamedTuple):
    """For each row, whether the order tells which moment it means, and whether that is the second."""

    is_told: Bools
    is_second: Bools

    @classmethod
    def none(cls, n_rows: int) -> "HourVerdicts":
        return cls(np.zeros(n_rows, np.bool_), np.zeros(n_rows, np.bool_))


def tell_by_order(
    local: Int64s,
    is_repeated: Bools,
    get_series: Callable[[], Texts],
    role: str,
    inferences: Inferences,
    are_readings: bool,
) -> HourVerdicts:
    """`inferences` carries the order over from the rows before these, and gains theirs.

    `get_series` gives the series of each row. It is called only if some time is in a repeated hour.
    """
    order = _extended_order(inferences.row_orders.get(role), local, is_repeated)
    inferences.row_orders = inferences.row_orders | {role: order}
    if not is_repeated.any():
        return HourVerdicts.none(len(local))
    is_hourly = are_readings and order.shortest >= _HOUR
    by_series = _tell_each(get_series(), local, is_repeated, role, inferences, is_hourly)
    as_one_series = Texts.repeat("", len(local))
    by_file = _tell_each(as_one_series, local, is_repeated, role, inferences, is_hourly=False)

    n_against, n_along = sorted((order.n_forward, order.n_back))
    # If some series shows its jump, the file is known to span the change, and less evidence is needed.
    least_steps = 1 if by_series.is_told.any() else _SORTED_STEPS
    is_sorted = n_against == 0 and n_along >= least_steps
    if not is_sorted:
        return by_series
    is_second = np.where(by_series.is_told, by_series.is_second, by_file.is_second)
    return HourVerdicts(by_series.is_told | by_file.is_told, is_second)


def _extended_order(order: RowOrder | None, local: Int64s, is_repeated: Bools) -> RowOrder:
    """The order of the earlier rows and these together. Steps within a repeated hour do not count."""
    if order is None:
        order = RowOrder(last=int(local[0]))
    steps = np.diff(local, prepend=order.last)
    follows_repeated = np.append(order.is_last_repeated, is_repeated[:-1])
    steps = steps[~(is_repeated & follows_repeated) & (steps != 0)]
    order = order._replace(last=int(local[-1]), is_last_repeated=bool(is_repeated[-1]))
    if not len(steps):
        return order
    n_forward = int(np.count_nonzero(steps > 0))
    shortest = int(np.abs(steps).min())
    return order._replace(
        n_forward=order.n_forward + n_forward,
        n_back=order.n_back + len(steps) - n_forward,
        shortest=min(shortest, order.shortest or shortest),
    )


def _tell_each(
    series: Texts, local: Int64s, is_repeated: Bools, role: str, inferences: Inferences, is_hourly: bool
) -> HourVerdicts:
    """Judges each series by its own rows. A *run* is the rows that it has in one repeated hour."""
    verdicts = HourVerdicts.none(len(local))
    runs = dict(inferences.runs)
    run_places = dict(inferences.run_places)
    for rows, is_broken in _runs_in(series, local, is_repeated):
        first_time = int(local[rows[0]])
        name = series.names[series.codes[rows[0]]]
        key = f"{role} {first_time // DAY} {name_key(name)}"  # cursors store it, so it must not change
        run = runs.get(key, RepeatedHourRun(last=first_time))
        n_before = run_places.get(key, 0)
        n_seen = run.n_rows - n_before  # looking ahead has added so many of these rows to the run already
        run = _extended_run(run, local[rows[n_seen:]], is_broken)
        runs[key] = run
        run_places[key] = n_before + len(rows)

        is_forward = _goes_forward(inferences.row_orders[role], run)
        turn = _turn(run, is_forward, is_hourly)
        if turn is not None:
            is_after_turn = np.arange(n_before, n_before + len(rows)) >= turn
            verdicts.is_told[rows] = True
            verdicts.is_second[rows] = is_after_turn if is_forward else ~is_after_turn
    inferences.runs = runs
    inferences.run_places = run_places
    return verdicts


def _runs_in(series: Texts, local: Int64s, is_repeated: Bools) -> Iterator[tuple[Int64s, bool]]:
    """The rows that each series has in each repeated hour, and whether others of its rows lie between."""
    by_series = np.argsort(series.codes, kind="stable")
    ranks = np.flatnonzero(is_repeated[by_series])  # places in `by_series`
    rows = by_series[ranks]
    keys = (local[rows] // DAY) * len(series.names) + series.codes[rows]
    by_key = np.argsort(keys, kind="stable")
    key_starts = np.flatnonzero(np.diff(keys[by_key])) + 1
    for run_ranks in np.split(ranks[by_key], key_starts):
        is_broken = bool(run_ranks[-1] - run_ranks[0] >= len(run_ranks))
        yield by_series[run_ranks], is_broken


def _extended_run(run: RepeatedHourRun, local: Int64s, is_broken: bool) -> RepeatedHourRun:
    if not len(local):
        return run
    steps = np.diff(local, prepend=run.last)
    places = np.arange(run.n_rows, run.n_rows + len(local))
    jumps_back = (*run.jumps_back, *places[steps < -_LEAST_JUMP].tolist())
    jumps_forward = (*run.jumps_forward, *places[steps > _LEAST_JUMP].tolist())
    return RepeatedHourRun(
        last=int(local[-1]),
        n_rows=run.n_rows + len(local),
        drift=run.drift + int(np.sign(steps).sum()),
        jumps_back=jumps_back[:_KEPT_JUMPS],
        jumps_forward=jumps_forward[:_KEPT_JUMPS],
        is_broken=run.is_broken or is_broken,
    )


def _goes_forward(order: RowOrder, run: RepeatedHourRun) -> bool | None:
    """Whether the oldest rows come first, or None if the rows have no clear order."""
    n_against, n_along = sorted((order.n_forward, order.n_back))
    if n_along > _CLEAR_MAJORITY * n_against:
        return order.n_forward > order.n_back
    if n_along == 0 and run.drift != 0:  # there are no steps but those within the hour
        return run.drift > 0
    return None


def _turn(run: RepeatedHourRun, is_forward: bool | None, is_hourly: bool) -> int | None:
    """The place of the first row after the clocks changed, if the run shows it."""
    if run.is_broken or is_forward is None:
        return None
    if is_hourly and run.n_rows == 2 and run.drift == 0:  # hourly readings just have one time twice
        return 1
    jumps = run.jumps_back if is_forward else run.jumps_forward
    return jumps[0] if len(jumps) == 1 else None
