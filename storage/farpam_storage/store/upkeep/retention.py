"""Deletes what is more than `retention` behind the feed.

Deleting cannot be undone, and a few rows with wrong times must not set it off. So it counts back from the
time that the feed has *reached*, which takes more rows to move than the present of a horizon does.
"""

import math
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.data.present import FOLLOWERS, last_past_tick
from farpam_core.times import TICK_LIMIT, TICKS, Duration
from farpam_storage.store import log, rejects
from farpam_storage.store.alerts import raised
from farpam_storage.store.rows import MIDPOINT, midpoints_in, to_events
from farpam_storage.store.series.blocks import BLOCK_TIMES
from farpam_storage.store.table_writer import TableWriter
from farpam_storage.store.upkeep import leftovers

#: One call stops deleting after about this many events, so that it does not hold up the import.
_EVENTS_AT_ONCE = 100_000
#: Expired events stay for this many seconds in the change log and in checkpoints.
_LOG_SECONDS = 3600
#: The feed has reached a time once one in so many of the kept rows are at or after it, and these have at
#: least FOLLOWERS distinct times.
_ONE_IN = 20
#: So many of the last buckets have the times of their events read. The older ones are only counted.
_EXACT_BUCKETS = 3
#: Looking for unused names reads every event. It waits until one has expired for so many that are kept.
_KEPT_PER_EXPIRED = 20


class _Timeline(NamedTuple):
    """When the stored events and readings are, without those in the future."""

    times: Int64s  #: distinct, and in order
    n_rows: Int64s  #: how many events and readings each stands for


def retain(store: TableWriter, duration: Duration | None, holds: Iterable[Callable[[], int]]) -> bool:
    """Deletes some of what is older than `duration`, and says whether there is more.

    Each of `holds` gives a time from which everything must be kept all the same.
    """
    old_cutoff = store.value("SELECT retained_from FROM store")
    if duration is None:
        if old_cutoff is not None:
            with store.transaction():
                store.query("UPDATE store SET retained_from = NULL")
        return False
    dated = store.kind_of_time()
    if dated is None:
        return False
    ticks = duration.on_clock(dated, "retention")
    has_more = False
    with store.transaction() as connection:
        cutoff = _cutoff(_timeline(store), ticks, dated)
        if cutoff is not None:
            cutoff = min(cutoff, _needed_from(holds, old_cutoff))
            if cutoff != old_cutoff:
                store.query("UPDATE store SET retained_from = ?", [cutoff])
                store.apply(store.readings.expire(cutoff), is_news=False)
            has_more = _expire_events(store, cutoff)
            raised.expire_before(store, cutoff)
        if dated:  # a reject has no time of its own but that at which it came
            rejects.expire(store, time.time() - ticks / TICKS)
        if log.drop_older(connection, _LOG_SECONDS):
            store.state.discard_checkpoints(older_than=_LOG_SECONDS)
    return has_more


def _needed_from(holds: Iterable[Callable[[], int]], old_cutoff: int | None) -> int:
    """The time from which events must be kept however old they are. What has gone does not come back."""
    needed = min((hold() for hold in holds), default=TICK_LIMIT)
    if old_cutoff is None:
        return needed
    return max(needed, old_cutoff)


def _timeline(store: TableWriter) -> _Timeline:
    """Only the latest times are exact. An older bucket or block counts as at its start, which keeps more."""
    now = last_past_tick(store.is_dated())
    buckets = store.table.buckets
    filled = np.flatnonzero((buckets.starts <= now) & (buckets.sizes > 0))
    older = filled[:-_EXACT_BUCKETS]
    latest = filled[-_EXACT_BUCKETS:]
    block_starts, reading_times = store.readings.times()

    event_times = [midpoints_in(store.connection, bucket) for bucket in buckets.ids[latest].tolist()]
    exact_times, exact_counts = np.unique(np.concatenate([reading_times, *event_times]), return_counts=True)
    all_times = np.concatenate([exact_times, buckets.starts[older], block_starts])
    all_counts = np.concatenate([exact_counts, buckets.sizes[older], np.full(len(block_starts), BLOCK_TIMES)])

    times, time_indices = np.unique(all_times, return_inverse=True)
    n_rows = np.bincount(time_indices, weights=all_counts).astype(np.int64)
    is_past = times <= now
    return _Timeline(times[is_past], n_rows[is_past])


def _cutoff(timeline: _Timeline, duration: int, dated: bool) -> int | None:
    """The time before which rows expire, or None if there are too few times to tell.

    The time that the feed has reached depends on a share of the rows that are kept, and which are kept
    depends on that time. This goes round until the two agree, so that deleting does not move the cutoff.
    """
    times = timeline.times
    if len(times) < FOLLOWERS:
        return None
    rows_from_end = timeline.n_rows[::-1].cumsum()  # at the last time, at the last two, and so on

    def reached_by(n_rows: int) -> int:
        """The latest time at or after which there are so many rows, and at least FOLLOWERS distinct times."""
        n_times = int(rows_from_end.searchsorted(n_rows)) + 1
        return int(times[-max(n_times, FOLLOWERS)])

    n_times_expired = 0
    while True:
        n_kept = int(rows_from_end[-1 - n_times_expired])
        reached = reached_by(math.ceil(n_kept / _ONE_IN))
        reached_by_most = reached_by(n_kept // 2 + 1)
        # Plain numbers have no future, so wrong ones can pile up. A time far ahead needs a majority.
        if not dated and reached - reached_by_most > duration:
            reached = reached_by_most
        cutoff = reached - duration
        n_times_older = int(times.searchsorted(cutoff))
        if n_times_older <= n_times_expired:
            return cutoff
        n_times_expired = n_times_older


def _expire_events(store: TableWriter, cutoff: int) -> bool:
    """Deletes some of the events before the cutoff, and says whether there may be more."""
    buckets = store.table.buckets
    parts = []
    n_expired = 0
    for bucket in buckets.ids[buckets.starts < cutoff].tolist():
        if n_expired >= _EVENTS_AT_ONCE:
            break
        deleted = store.table.delete_where(bucket, f"{MIDPOINT} < ?", cutoff)
        parts.append(deleted)
        n_expired += len(deleted)
    if n_expired:
        expired = to_events(store.connection, parts, store.is_dated())
        log.append(store.connection, expired, is_removal=True, n_stored=len(store.table))
        buckets.drop_empty()
        store.query("UPDATE store SET n_expired = n_expired + ?1, n_unswept = n_unswept + ?1", [n_expired])
        store.query(f"DELETE FROM other_givers WHERE {MIDPOINT} < ?", [cutoff])
    if n_expired >= _EVENTS_AT_ONCE:
        return True
    if store.value("SELECT n_unswept FROM store") * _KEPT_PER_EXPIRED > len(store.table):
        leftovers.filter_tails(store, lambda events: events.midpoints >= cutoff)
        leftovers.delete_unused_names(store)
    return False
