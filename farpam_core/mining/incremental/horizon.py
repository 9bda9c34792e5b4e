"""Keeps a history to the events within a horizon of the present, while events come and go."""

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.data.events import Events
from farpam_core.data.present import N_LATEST, last_past_tick, latest_times, present
from farpam_core.mining.incremental.history import EventHistory
from farpam_core.times import TICK_LIMIT


class EventsInHorizon:
    """Events, of which `current` has those to be mined. Without a horizon, that is all of them.

    Under a horizon, `follow_present` lets go of events that are too old, and sets aside those that are later
    than the present until it has reached them. Times are ticks.
    """

    def __init__(self, horizon: int | None) -> None:
        self.current = EventHistory()
        self._horizon = horizon
        self._future = EventHistory()
        self._times = np.empty(0, np.int64)  # under a horizon, the distinct midpoints that decide the present
        self._dated = False
        self._forgotten: int | None = None  # the latest time of an event that was let go, or never given

    def add(self, events: Events, since: int | None) -> None:
        """`since` says that the events before that time were left out."""
        if since is not None:
            self._forget_up_to(since - 1)
        self.current.add(events)
        if self._horizon is not None and len(events):
            self._dated = events.dated
            self._note_times(events.midpoints)

    def remove(self, events: Events) -> None:
        self.current.remove(events)
        self._future.remove(events)
        self._drop_times(events.midpoints)

    def remove_entity(self, name: str) -> None:
        self.current.remove_entity(name)
        self._future.remove_entity(name)
        times = self._times
        if self._forgotten is not None:  # times up to then stay, as they may be those of other entities
            times = times[times > self._forgotten]
        self._drop_times(times)

    def events(self) -> Events:
        """All that it holds, current or not."""
        return Events.concat([self.current.events(), self._future.events()])

    @property
    def start(self) -> int | None:
        """The first midpoint within the horizon; None without a horizon or events."""
        if self._horizon is None:
            return None
        now = present(self._times, self._dated, self._horizon)
        if now is None:
            return None
        return now - self._horizon

    @property
    def needs_reload(self) -> bool:
        """Whether removals have moved the horizon back over events that were let go."""
        if self._forgotten is None:
            return False
        start = self.start
        return start is None or start <= self._forgotten

    def follow_present(self) -> None:
        """Leaves in `current` just the events within the horizon."""
        if self._horizon is None:
            return
        now = present(self._times, self._dated, self._horizon)
        future_start = -TICK_LIMIT if now is None else now + 1
        self.current.add(self._future.remove_before(future_start))
        if len(self._times) and self._times[-1] >= future_start:
            ahead = self.current.since(future_start)
            self._future.add(ahead)
            self.current.remove(ahead)
        self._future.settle()
        if now is not None:
            expired = self.current.remove_before(now - self._horizon)
            if len(expired):
                self._forget_up_to(int(expired.midpoints.max()))

    def _note_times(self, midpoints: Int64s) -> None:
        """Adds to `_times`. It keeps twice the past times that `present` needs, in case some are removed."""
        times = np.append(self._times, midpoints)
        now = last_past_tick(self._dated)
        past = latest_times(times, now, 2 * N_LATEST)
        future = np.unique(times[times > now])
        self._times = np.append(past, future)

    def _drop_times(self, midpoints: Int64s) -> None:
        """Drops those of these times at which no event is held any more."""
        doubtful = self._times[np.isin(self._times, midpoints)]
        if not len(doubtful):
            return
        had_enough = self._n_past_times() >= N_LATEST
        self._times = np.setdiff1d(self._times, doubtful)
        self._note_held_times(since=int(doubtful[0]))
        if had_enough and self._n_past_times() < N_LATEST:  # the spare ones have run out
            self._note_held_times(since=-TICK_LIMIT)

    def _note_held_times(self, since: int) -> None:
        for held in (self.current, self._future):
            self._note_times(held.since(since).midpoints)

    def _n_past_times(self) -> int:
        return int(np.count_nonzero(self._times <= last_past_tick(self._dated)))

    def _forget_up_to(self, time: int) -> None:
        if self._forgotten is None or time > self._forgotten:
            self._forgotten = time
