"""Deletes what is more than `retention` behind the feed.

Deleting cannot be undone, so it keeps behind the present: it takes more rows to move it than to move that.
"""

import time
from typing import TYPE_CHECKING

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.data.present import FOLLOWERS, clock
from farpam_core.times import TICK_LIMIT, TICKS, Duration
from farpam_storage.checkpoint import discard_checkpoints
from farpam_storage.store import log, rejects
from farpam_storage.store.alerts import outbox as alerts
from farpam_storage.store.rows import MIDPOINT, midpoints_in, to_events
from farpam_storage.store.series.blocks import BLOCK_TIMES
from farpam_storage.store.upkeep import forgetting

if TYPE_CHECKING:
    from farpam_storage.store.writer import Store

_EVENTS_AT_ONCE = 100_000
#: Expired events stay this long in the change log and in checkpoints.
LOG_SECONDS = 3600
#: The feed has reached a time once FOLLOWERS distinct times, and one in so many kept rows, are that late.
_ONE_IN = 20
#: The events of so many of the last stretches are looked at singly.
_EXACT_STRETCHES = 3


def retain(store: "Store", span: Duration | None) -> bool:
    floor = store.value("SELECT retained_from FROM store")
    if span is None:
        if floor is not None:
            with store.transaction():
                store.query("UPDATE store SET retained_from = NULL")
        return False
    if (dated := store.value("SELECT dated FROM store")) is None:
        return False
    ticks = span.on_clock(bool(dated), "`retention`")
    with store.transaction() as connection:
        cutoff = _cutoff(*_timeline(store), ticks, dated)
        if cutoff is not None:
            cutoff = min(cutoff, _needed_from(store, floor))
        if cutoff is not None and cutoff != floor:
            store.query("UPDATE store SET retained_from = ?", [cutoff])
            store.apply(store.readings.expire(cutoff), is_news=False)
        has_more = cutoff is not None and _expire_events(store, cutoff)
        if cutoff is not None:
            alerts.expire(connection, cutoff)
        if dated:  # A reject has no time of its own but that at which it came.
            rejects.expire(store, time.time() - ticks / TICKS)
        if log.drop_older(connection, LOG_SECONDS):
            discard_checkpoints(store.state, older_than=LOG_SECONDS)
    return has_more


def _needed_from(store: "Store", floor: int | None) -> int:
    """The time from which events must be kept however old they are. What has gone does not come back."""
    needed = min((hold() for hold in store.holds), default=TICK_LIMIT)
    return needed if floor is None else max(needed, floor)


def _timeline(store: "Store") -> tuple[Int64s, Int64s]:
    """The times that are not in the future, in order, and how many events and readings each stands for.

    The rows of an older stretch or block count as at its start, which errs towards keeping.
    """
    now, stretches = clock(store.is_dated()), store.table.stretches
    (filled,) = ((stretches.starts <= now) & (stretches.sizes > 0)).nonzero()
    older, last = filled[:-_EXACT_STRETCHES], filled[-_EXACT_STRETCHES:]
    block_starts, readings = store.readings.times()
    singles = [readings, *(midpoints_in(store.connection, id) for id in stretches.ids[last].tolist())]
    distinct, n_rows = np.unique(np.concatenate(singles), return_counts=True)
    times = np.concatenate([distinct, stretches.starts[older], block_starts])
    weights = np.concatenate([n_rows, stretches.sizes[older], np.full(len(block_starts), BLOCK_TIMES)])
    times, places = np.unique(times, return_inverse=True)
    return times[times <= now], np.bincount(places, weights).astype(np.int64)[times <= now]


def _cutoff(times: Int64s, weights: Int64s, span: int, dated: bool) -> int | None:
    """The time before which rows expire. Shares are of the rows kept, so deleting does not move it."""
    if len(times) < FOLLOWERS:
        return None
    n_from_end = weights[::-1].cumsum()

    def reached_by(n_rows: int) -> int:
        return int(times[-max(int(n_from_end.searchsorted(n_rows)) + 1, FOLLOWERS)])

    first_kept = 0
    while True:
        n_kept = int(n_from_end[-1 - first_kept])
        reached, middle = reached_by(-(-n_kept // _ONE_IN)), reached_by(n_kept // 2 + 1)
        # No clock shows a plain number to be in the future, so wrong ones pile up. A leap needs a majority.
        cutoff = (reached if dated or reached - middle <= span else middle) - span
        if (n_older := int(times.searchsorted(cutoff))) <= first_kept:
            return cutoff
        first_kept = n_older


def _expire_events(store: "Store", floor: int) -> bool:
    stretches = store.table.stretches
    parts, n_expired = [], 0
    for stretch in stretches.ids[stretches.starts < floor].tolist():
        if n_expired < _EVENTS_AT_ONCE:
            parts.append(store.table.take_out(stretch, f"{MIDPOINT} < ?", floor))
            n_expired += len(parts[-1])
    if n_expired:
        expired = to_events(store.connection, parts, store.is_dated())
        log.append(store.connection, expired, True, len(store.table))
        stretches.drop_empty()
        store.query("UPDATE store SET n_expired = n_expired + ?1, n_unswept = n_unswept + ?1", [n_expired])
        store.query(f"DELETE FROM other_givers WHERE {MIDPOINT} < ?", [floor])
    if n_expired >= _EVENTS_AT_ONCE:
        return True
    # Sweeping reads every event, so it waits until that is little beside the deleting.
    if store.value("SELECT n_unswept FROM store") * 20 > len(store.table):
        forgetting.filter_tails(store, lambda events: events.midpoints >= floor)
        forgetting.sweep_names(store)
    return False
