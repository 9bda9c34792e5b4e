"""Tells which series have fallen silent at their ends, where no later reading of their own can show it."""

import time
from collections.abc import Sequence

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.signals.conditions.detect import NEVER, presents
from farpam_core.times import TICK_LIMIT, TICKS, now_in_ticks
from farpam_storage.store.series.recipes import Silence, StoredSeries

#: A live series is given so many times as long as its last delivery covered to make the next, in seconds.
_DELIVERIES = 2
#: It is given at least so many seconds.
LEAST_WAIT = 15.0
#: A series is live if its last delivery came within its wait of its last reading, or so many seconds.
_LATEST_ARRIVAL = 60.0
#: Among more series than this, a daemon looks for silence at most once in so many seconds.
_MANY_SERIES = 5000
_REST = 0.5

_SERIES = np.dtype(
    [
        ("entity", np.int32),  # counted from 1; 0 where there is no series
        ("last", np.int64),
        ("overdue", np.int64),
        ("silence", np.int8),
        ("arrived", np.float64),  # by the monotonic clock
        ("wait", np.float64),  # seconds from then until its next delivery is late; 0 unless it is live
    ]
)


class SilenceWatch:
    """Has a row in memory for each series, by its id, so that looking at them all is quick."""

    def __init__(self) -> None:
        self._rows = np.zeros(1, _SERIES)
        self._entities: dict[str, int] = {}
        self._dated = False
        self._rests_until = 0.0

    def reload(self, stored: Sequence[StoredSeries]) -> None:
        """Takes all the series as they are stored. What it knows of their deliveries stays."""
        self._rows["entity"] = 0
        self._entities.clear()
        self.note_saved(stored)

    def forget(self, ids: list[int]) -> None:
        self._rows[ids] = 0

    def note_saved(self, saved: Sequence[StoredSeries]) -> None:
        if not saved:
            return
        self._dated = bool(saved[0].dated)
        ids = [series.id for series in saved]
        self._make_room(max(ids))
        numbers = self._entities
        rows = self._rows
        rows["entity"][ids] = [numbers.setdefault(series.entity, len(numbers) + 1) for series in saved]
        rows["silence"][ids] = [series.silence for series in saved]
        self.note_ends(ids, [series.last for series in saved], [series.overdue for series in saved])
        self.forget([series.id for series in saved if not series.n_readings])

    def note_ends(self, ids: list[int], lasts: list[int], overdue: list[int]) -> None:
        self._rows["last"][ids] = lasts
        self._rows["overdue"][ids] = overdue

    def note_delivery(self, ids: list[int], lasts: list[int]) -> None:
        """For dated readings that have just arrived, before their series' new ends are noted."""
        if not ids:
            return
        self._make_room(max(ids))
        rows = self._rows[ids]
        last = np.array(lasts)
        is_known = rows["entity"] > 0
        covered = np.where(is_known, last - rows["last"], 0) / TICKS
        # An earlier, longer delivery is forgotten by halves, since a sender may catch up in pieces.
        wait = np.maximum(np.maximum(_DELIVERIES * covered, rows["wait"] / 2), LEAST_WAIT)
        is_live = np.abs(now_in_ticks() - last) / TICKS < np.maximum(wait, _LATEST_ARRIVAL)
        is_later = ~is_known | (covered > 0)
        later = np.array(ids)[is_later]
        self._rows["arrived"][later] = time.monotonic()
        self._rows["wait"][later] = np.where(is_live, wait, 0)[is_later]

    def _make_room(self, id: int) -> None:
        if id >= len(self._rows):
            self._rows = np.append(self._rows, np.zeros(id + 1, _SERIES))

    def changes(self, *, may_wait: bool) -> dict[int, Silence]:
        """By id, what the silence of a series should now be, wherever that is another.

        With `may_wait` and very many series, it looks only now and then, so that small posts stay cheap.
        """
        now = time.monotonic()
        if may_wait and now < self._rests_until:
            return {}
        changes = self._look()
        if not changes and len(self._rows) > _MANY_SERIES:
            self._rests_until = now + _REST
        return changes

    def _look(self) -> dict[int, Silence]:
        """A live series is silent by the clock, and only once its next delivery is late as well.

        Readings that come in batches, or over a slow link, are not yet missing.
        """
        ids: Int64s = np.flatnonzero(self._rows["entity"])
        rows = self._rows[ids]
        overdue = rows["overdue"]
        if not len(ids) or ((overdue == NEVER) & (rows["silence"] == Silence.NONE)).all():
            return {}
        is_passed = overdue < presents(rows["entity"], rows["last"], self._dated)
        waited = time.monotonic() - rows["arrived"]
        is_live = rows["wait"] > 0
        own_wait = (np.minimum(overdue, TICK_LIMIT) - rows["last"]) / TICKS
        is_late = is_live & (waited > np.maximum(rows["wait"], own_wait)) & (overdue < now_in_ticks())
        wanted = np.where(is_passed & ~is_live, Silence.BY_READINGS, Silence.NONE)
        wanted[is_late | (rows["silence"] == Silence.BY_CLOCK)] = Silence.BY_CLOCK
        differs = wanted != rows["silence"]
        return dict(zip(ids[differs].tolist(), map(Silence, wanted[differs].tolist()), strict=True))
