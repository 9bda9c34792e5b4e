"""Copies of the stored events in memory, which follow the store.

A replica is first loaded from the job's checkpoint if there is one, and else from the tables. After that it
replays the change log, so keeping up costs as much as the changes and not as much as the store.

A replica may have a scope, and then holds only the events in it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Generic, Protocol, TypeVar

from farpam_core.data.events import Events
from farpam_core.data.scope import narrowed
from farpam_core.mining.incremental.history import EventHistory
from farpam_core.options.mining import EVERYTHING, Scope
from farpam_core.times import TICK_LIMIT, Duration
from farpam_storage.checkpoint import Checkpoint
from farpam_storage.state import State, StateError
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import without


def stored_events(state: State, job: str, horizon: Duration | None, scope: Scope = EVERYTHING) -> Events:
    """The stored events in scope, read once. With a `horizon`, those that it does not need are left out."""
    with Reader(state) as reader, reader.consistent():
        return load_events(reader, job, reader.needed_from(horizon, scope), scope)


def load_events(reader: Reader, job: str, since: int | None = None, scope: Scope = EVERYTHING) -> Events:
    """Just what `reader.events` gives, but quickly if there is a checkpoint that can be used."""
    with reader.consistent():
        events = None
        with suppress(StateError):  # an entry of the log may be damaged while the tables are sound
            events = _updated_checkpoint(reader, Checkpoint.serving(reader.state, job, scope), since)
        if events is None:
            return reader.events(since, scope=scope)
        if since is not None:
            events = events.take(events.midpoints >= since)
        return narrowed(reader.in_zone(events), scope)


def _updated_checkpoint(reader: Reader, checkpoint: Checkpoint, since: int | None) -> Events | None:
    """The checkpoint's events with the changes since. None if any event from `since` on might be missing."""
    saved = checkpoint.load()
    if saved is None or _as_time(since) < _as_time(saved.since):
        return None
    changes = reader.changes(saved.position)
    if changes is None:
        return None
    # An event that was removed and added again is among the added, and must not be there twice.
    unchanged = without(saved.events, Events.concat([changes.removed, changes.added]))
    added = reader.in_scope(changes.added.distinct(), checkpoint.scope)
    return Events.concat([unchanged, added])


def _as_time(since: int | None) -> int:
    """None stands for the earliest possible time."""
    return -TICK_LIMIT if since is None else max(since, -TICK_LIMIT)


class EventHolder(Protocol):
    """What a replica keeps the events in, such as an incremental miner."""

    def update(self, events: Events) -> None:
        """Adds events. It may have some of them already."""

    def remove(self, events: Events) -> None:
        """Removes events. It may not have all of them."""

    @property
    def needs_reload(self) -> bool:
        """Whether it needs events that it was never given, or has let go."""


Holder = TypeVar("Holder", bound=EventHolder)


class Replica(Generic[Holder]):
    """Keeps a holder in step with the store: from the change log where that is enough, and else anew."""

    def __init__(
        self, job: str, fill: Callable[[Events, int | None], Holder], scope: Scope = EVERYTHING
    ) -> None:
        """`fill(events, since)` makes a holder. It gets the stored events from `since` on, or all if None."""
        self.position = 0  #: of the change log, up to which the holder has the changes
        self.holder: Holder | None = None
        self._job = job
        self._fill = fill
        self._scope = scope
        self._dated_and_zone: tuple[bool, str] | None = None  #: of the holder's events

    def catch_up(self, reader: Reader, horizon: Duration | None) -> Holder:
        """The holder, with all that is stored now. Events that are older than `horizon` may be missing.

        `horizon` counts only when the events are loaded anew. To go further back, call `discard` first.
        """
        holder = self.holder
        self.holder = None  # one that fails half way is not used again
        if holder is None or not self._apply_changes(holder, reader):
            del holder  # so that two are never in memory at once
            holder = self._load(reader, horizon)
        self.holder = holder
        return holder

    def discard(self) -> None:
        """Drops the holder, so that the next `catch_up` loads everything again."""
        self.holder = None

    def _apply_changes(self, holder: Holder, reader: Reader) -> bool:
        """Returns False if the change log is not enough to bring the holder up to date."""
        with reader.consistent():
            changes = reader.changes(self.position)
            if changes is None or (changes.added.dated, changes.added.timezone) != self._dated_and_zone:
                return False
            added = reader.in_scope(changes.added, self._scope)
        holder.remove(changes.removed)
        if self._scope.sources:  # the others may be events that its sources no longer give
            holder.remove(without(changes.added, added))
        holder.update(added)
        self.position = changes.position
        return not holder.needs_reload

    def _load(self, reader: Reader, horizon: Duration | None) -> Holder:
        with reader.consistent():
            since = reader.needed_from(horizon, self._scope)
            events = load_events(reader, self._job, since, self._scope)
            self.position = reader.position()
        self._dated_and_zone = (events.dated, events.timezone)
        return self._fill(events, since)


class _PlainHolder:
    """A holder that does nothing with its events but give them back."""

    needs_reload = False

    def __init__(self, events: Events, since: int | None) -> None:
        self.since = _as_time(since)  #: earlier events are missing
        self._history = EventHistory()
        self._history.dated = events.dated
        self._history.timezone = events.timezone
        self._history.add(events)

    def update(self, events: Events) -> None:
        self._history.add(events)

    def remove(self, events: Events) -> None:
        self._history.remove(events)

    def events_from(self, time: int) -> Events:
        """The events with midpoints from this time on. The earlier ones are dropped for good."""
        self.since = time
        self._history.remove_before(time)
        self._history.settle()
        return self._history.events()


class EventReplica:
    """The plain events, for a process that is asked for them again and again."""

    def __init__(self, state: State, job: str, scope: Scope = EVERYTHING) -> None:
        self._state = state
        self._scope = scope
        self._replica = Replica(job, _PlainHolder, scope)

    def events(self, horizon: Duration | None) -> Events:
        """What `stored_events` would give now."""
        with Reader(self._state) as reader, reader.consistent():
            start = _as_time(reader.needed_from(horizon, self._scope))
            if self._replica.holder is not None and start < self._replica.holder.since:
                self._replica.discard()
            holder = self._replica.catch_up(reader, horizon)
        return holder.events_from(start)
