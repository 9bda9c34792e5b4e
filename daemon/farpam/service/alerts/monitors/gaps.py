"""Picks out the gaps that matter to a silence. A *gap* is the time between two reports of an entity."""

from bisect import bisect_left, bisect_right

import numpy as np

from farpam_core.data.arrays import first_of_each
from farpam_core.data.events import Events
from farpam_core.data.rhythm import MOST_GAPS, least_gap
from farpam_core.times import TICK_LIMIT

#: When it began, was due, and ended.
PastSilence = tuple[int, int, int]


def times_by_entity(
    reports: Events, clock: int, news_from: int, wait: int | None
) -> list[tuple[str, list[int], list[bool]]]:
    """Each entity with the times that matter, in order, and for each whether it follows a skipped one.

    `wait` is for how long an entity may be silent, or None under "auto".
    """
    order = np.lexsort((reports.midpoints, reports.entity.codes))
    codes = reports.entity.codes[order]
    times = reports.midpoints[order].clip(max=clock)
    is_first = np.append(True, np.diff(codes) != 0)
    is_last = np.append(is_first[1:], True)
    gaps = np.diff(times, prepend=times[0])
    if wait is not None:
        ends_gap = gaps > wait
        is_kept = ends_gap | np.append(ends_gap[1:], False)
    else:
        ends_gap = gaps >= least_gap(reports.dated)
        # The gaps that count are those just before the news, or before the entity's last report.
        n_gaps = ends_gap.cumsum()
        stops = np.flatnonzero(is_last | (times >= news_from))
        is_recent = n_gaps[stops[stops.searchsorted(np.arange(len(times)))]] - n_gaps <= MOST_GAPS
        is_kept = (ends_gap | np.append(ends_gap[1:], False)) & is_recent
    is_kept |= is_first | is_last
    is_after_skip = np.append(False, ~is_kept[:-1])[is_kept].tolist()
    kept_times = times[is_kept].tolist()
    firsts = first_of_each(codes[is_kept]).tolist()
    names = reports.entity.take(order[is_first]).tolist()
    return [
        (name, kept_times[start:stop], is_after_skip[start:stop])
        for name, start, stop in zip(names, firsts, [*firsts[1:], len(kept_times)], strict=True)
    ]


def left_open(silences: list[PastSilence], times: list[int], is_after_skip: list[bool]) -> list[PastSilence]:
    """What remains of past silences once these reports have come late, as from a second file."""
    starts = [-TICK_LIMIT, *times]
    stops = [*times, TICK_LIMIT]
    is_filled = [False, *is_after_skip[1:], False]
    left = []
    for last, due, end in silences:
        wait = due - last
        for index in range(bisect_right(times, last), bisect_left(times, end) + 1):
            start, stop = max(starts[index], last), min(stops[index], end)
            if stop - start > wait and not is_filled[index]:
                left.append((start, start + wait, stop))
    return left
