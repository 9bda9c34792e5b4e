"""Tells which series are overdue at their ends, where no later reading of their own can show it.

In a batch that goes by how far the other series have come. A daemon also has the clock, and knows how each
series is delivered: readings that come in batches, or over a slow link, are not yet missing.
"""

import time
from collections.abc import Sequence

import numpy as np

from farpam_core.data.present import last_past_tick
from farpam_core.signals.conditions.detect import presents
from farpam_core.times import TICK_LIMIT, TICKS
from farpam_storage.store.series.recipes import Silence, StoredSeries

#: A series is given so many times as long as its deliveries have taken, or covered, to make the next.
_DELIVERIES = 2
#: It is given at least so many seconds, and the second number once the daemon has started.
LEAST_WAIT = 15.0
LEAST_WAIT_AT_START = 60.0
#: A series is live if its last delivery came within its wait of its last reading, or so many seconds.
_LATEST_ARRIVAL = 60.0
#: A series can lag only behind others that have come to within so many ticks of the clock.
_LIVE_FEED = 3600 * TICKS
#: Among more series than this, a daemon looks only once in so many seconds, to keep small posts cheap.
_MANY_SERIES = 5000
_REST = 0.5

_SERIES = np.dtype(
    [
        ("entity", np.int32),  # counted from 1; 0 where there is no series
        ("last", np.int64),
        ("overdue", np.int64),
        ("silence", np.int8),
        ("present", np.int64),  # how far its feed had come at the last look
        # These are about its last delivery, and all zero unless the clock is followed.
        ("arrived", np.float64),  # by the monotonic clock
        ("wait", np.float64),  # seconds from then until the next is late
        ("lag", np.int64),  # by how many ticks it was behind its feed
        ("is_live", np.bool_),
    ]
)


class SilenceWatch:
    """Has a row in memory for each series, by its id, so that looking at them all is quick."""

    def __init__(self) -> None:
        #: Whether readings come as they are taken, as they do to a daemon that is not making a single run.
        self.follows_clock = False
        self._rows = np.zeros(1, _SERIES)
        self._entities: dict[str, int] = {}
        self._dated = False
        self._rests_until = 0.0

    def reload(self, stored: Sequence[StoredSeries]) -> None:
        """Takes all the series as they are stored. What it knows of their deliveries stays."""
        self._rows["entity"] = 0
        self._entities.clear()
        self.note_saved(stored)
        if self.follows_clock:
            for series in stored:
                row = self._rows[series.id]
                if series.live_wait and not row["arrived"]:
                    row["arrived"] = time.monotonic()
                    row["wait"] = max(series.live_wait, LEAST_WAIT_AT_START)
                    row["is_live"] = True

    def fill_in_waits(self, changed: Sequence[StoredSeries]) -> None:
        """For series that are about to be saved, so that a restart knows which of them are live."""
        if self.follows_clock and changed:
            ids = [series.id for series in changed]
            self._make_room(ids)
            rows = self._rows[ids]
            waits = np.where(rows["is_live"], rows["wait"], 0).tolist()
            for series, wait, arrived in zip(changed, waits, rows["arrived"].tolist(), strict=True):
                series.live_wait = wait if arrived else series.live_wait

    def note_saved(self, saved: Sequence[StoredSeries]) -> None:
        if not saved:
            return
        self._dated = bool(saved[0].dated)
        ids = [series.id for series in saved]
        self._make_room(ids)
        numbers = self._entities
        self._rows["entity"][ids] = [numbers.setdefault(series.entity, len(numbers) + 1) for series in saved]
        self._rows["silence"][ids] = [series.silence for series in saved]
        self.note_ends(ids, [series.last for series in saved], [series.overdue for series in saved])
        self.forget([series.id for series in saved if not series.n_readings])

    def note_ends(self, ids: list[int], lasts: list[int], overdue: list[int]) -> None:
        self._rows["last"][ids] = lasts
        self._rows["overdue"][ids] = overdue

    def forget(self, ids: list[int]) -> None:
        self._rows[ids] = 0

    def note_delivery(self, ids: list[int], lasts: list[int], dated: bool) -> None:
        """For readings that have just arrived, before their series' new ends are noted."""
        if not self.follows_clock or not ids:
            return
        self._make_room(ids)
        rows = self._rows[ids]
        last = np.array(lasts)
        now = time.monotonic()
        clock = last_past_tick(dated)
        is_known = rows["entity"] > 0
        is_later = ~is_known | (last > rows["last"]) | (rows["last"] > clock)

        gap = np.where(rows["arrived"] > 0, now - rows["arrived"], 0)
        covered = np.where(is_known & dated, np.minimum(last, clock) - rows["last"], 0) / TICKS
        # A longer wait is forgotten by halves. Deliveries within a second are parts of one.
        remembered = rows["wait"] / 2 ** np.minimum(gap, 1)
        wait = np.maximum(_DELIVERIES * np.maximum(gap, covered), np.maximum(remembered, LEAST_WAIT))
        age = np.abs(clock - last) / TICKS
        rows["is_live"] = dated & (age < np.maximum(wait, _LATEST_ARRIVAL))
        rows["arrived"] = now
        rows["wait"] = np.where(rows["is_live"], wait, np.maximum(_DELIVERIES * gap, LEAST_WAIT))
        # History that is loaded in any order is to have the events of one batch at once.
        is_feed_live = dated & (rows["present"] > clock - _LIVE_FEED)
        rows["lag"] = np.where(is_known & is_feed_live, np.maximum(rows["present"] - last, 0), 0)
        self._rows[np.array(ids)[is_later]] = rows[is_later]

    def _make_room(self, ids: list[int]) -> None:
        highest = max(ids)
        if highest >= len(self._rows):
            self._rows = np.append(self._rows, np.zeros(highest + 1, _SERIES))

    def changes(self) -> dict[int, Silence]:
        """By id, what the silence of a series should now be, wherever that is another."""
        now = time.monotonic()
        if now < self._rests_until:
            return {}
        ids = np.flatnonzero(self._rows["entity"])
        rows = self._rows[ids]
        overdue = np.minimum(rows["overdue"], TICK_LIMIT)
        present = presents(rows["entity"], rows["last"], self._dated)
        self._rows["present"][ids] = present

        waited = now - rows["arrived"]
        is_late = waited > rows["wait"]
        # One that lags is not silent while it goes on at the pace of the others.
        has_stopped = is_late | (overdue + rows["lag"] < present) | (rows["silence"] == Silence.BY_READINGS)
        is_by_readings = ~rows["is_live"] & has_stopped & (overdue < present)
        is_overdue = (overdue < last_past_tick(self._dated)) & (waited > (overdue - rows["last"]) / TICKS)
        is_by_clock = (rows["is_live"] & is_late & is_overdue) | (rows["silence"] == Silence.BY_CLOCK)
        wanted = np.select(
            [is_by_clock, is_by_readings], [Silence.BY_CLOCK, Silence.BY_READINGS], Silence.NONE
        )

        differs = wanted != rows["silence"]
        if self.follows_clock and len(ids) > _MANY_SERIES and not differs.any():
            self._rests_until = now + _REST
        return dict(zip(ids[differs].tolist(), map(Silence, wanted[differs].tolist()), strict=True))
