"""For how long an entity may be silent, going by its own rhythm.

A *report* is a reading, or an event that was not derived from readings. A *gap* is the time from one report
to the next. An entity may be silent for `TIMES_USUAL` times the `RANK`th longest of its latest gaps, so that
two outages do not become what is usual.
"""

from collections.abc import Collection
from heapq import nlargest

import numpy as np

from farpam_core.data.arrays import Int32s, Int64s, begins_run, first_of_each, offsets_of, rows_in_ranges
from farpam_core.times import TICK_LIMIT, TICKS

TIMES_USUAL = 3
RANK = 3
#: The rhythm goes by so many of the latest gaps, and is not known with fewer than `_LEAST_GAPS`.
MOST_GAPS = 100
_LEAST_GAPS = 10
#: The silence that is allowed where the rhythm is not known. No two times are so far apart.
UNLIMITED = 2 * TICK_LIMIT


def least_gap(dated: bool) -> int:
    """Reports that are closer than this count as one."""
    return TICKS if dated else 1


def least_allowed(dated: bool) -> int:
    return 15 * TICKS if dated else 0


def allowed_silence(gaps: Collection[int], dated: bool) -> int:
    """For one entity, given its latest gaps."""
    usual = nlargest(RANK, gaps)[-1] if len(gaps) >= RANK else 0
    return int(_allowed(usual, len(gaps), dated))


def allowed_silences(codes: Int32s, times: Int64s, n_entities: int, dated: bool) -> Int64s:
    """For each entity, given the reports of all in order of entity and time."""
    ends, n_gaps = latest_gaps(codes, times, n_entities, dated)
    gaps = times[ends] - times[ends - 1]
    has_gaps = n_gaps > 0
    usual = np.zeros(n_entities, np.int64)
    usual[has_gaps] = _usual_gaps(gaps, n_gaps[has_gaps])
    return _allowed(usual, n_gaps, dated)


def latest_gaps(codes: Int32s, times: Int64s, n_entities: int, dated: bool) -> tuple[Int64s, Int64s]:
    """The rows that end the gaps which count, and how many of them each entity has.

    The reports are in order of entity and time.
    """
    ends_gap = ~begins_run(codes)
    ends_gap[1:] &= np.diff(times) >= least_gap(dated)
    ends = np.flatnonzero(ends_gap)
    first_rows = codes.searchsorted(np.arange(n_entities + 1, dtype=codes.dtype))
    offsets = ends.searchsorted(first_rows)
    n_gaps = np.diff(offsets).clip(max=MOST_GAPS)
    if n_gaps.sum() < len(ends):
        ends = ends[rows_in_ranges(offsets[1:] - n_gaps, offsets[1:])]
    return ends, n_gaps


def _usual_gaps(gaps: Int64s, sizes: Int64s) -> Int64s:
    """The `RANK`th longest in each range of these sizes, none of which is 0. It overwrites `gaps`."""
    starts = offsets_of(sizes)[:-1]
    range_of_gap = np.arange(len(sizes), dtype=np.int32).repeat(sizes)
    for _ in range(RANK - 1):
        longest = np.maximum.reduceat(gaps, starts)
        rows = np.flatnonzero(gaps == longest.repeat(sizes))
        gaps[rows[first_of_each(range_of_gap[rows])]] = 0
    return np.maximum.reduceat(gaps, starts)


def _allowed(usual: Int64s | int, n_gaps: Int64s | int, dated: bool) -> Int64s:
    allowed = np.maximum(TIMES_USUAL * usual, least_allowed(dated))
    return np.where(n_gaps < _LEAST_GAPS, UNLIMITED, allowed)
