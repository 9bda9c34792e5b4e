"""Copies of the stored events in memory, which follow the store at a cost that follows its changes."""

from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from farpam_core.data.events import Events
from farpam_core.mining.incremental.history import History
from farpam_core.times import TICK_LIMIT, Duration
from farpam_storage.checkpoint import Checkpoint
from farpam_storage.state import State
from farpam_storage.store.reader import Reader


class EventHolder(Protocol):
    """What a replica keeps the events in, such as an incremental miner."""

    def update(self, events: Events) -> None: ...
    def remove(self, events: Events) -> None: ...

    @property
    def needs_reload(self) -> bool:
        """Whether it needs events that it was never given, or has let go."""


Holder = TypeVar("Holder", bound=EventHolder)


class Replica(Generic[Holder]):
    """Keeps a holder in step with the store: from the change log where that is enough, and else anew."""

    def __init__(self, job: str, fill: Callable[[Events, int | None], Holder]) -> None:
        """`fill` makes a holder of the stored events. It is also told the time at which they were cut off."""
        self.position = 0  #: of the store, as the holder has it
        self.holder: Holder | None = None
        self._job = job
        self._fill = fill
        self._kind_of_time: tuple[bool, str] | None = None

    def catch_up(self, reader: Reader, horizon: Duration | None) -> Holder:
        """The holder, with all that is stored now. Events that are older than `horizon` may be missing."""
        holder = self.holder
        self.holder = None  # one that fails half way is not used again
        if holder is None or not self._apply_changes(holder, reader):
            del holder  # so that two are never in memory at once
            holder = self._load(reader, horizon)
        self.holder = holder
        return holder

    def discard(self) -> None:
        """The next `catch_up` loads everything again."""
        self.holder = None

    def _apply_changes(self, holder: Holder, reader: Reader) -> bool:
        """False if the change log is not enough."""
        changes = reader.changes(self.position)
        if changes is None or _kind_of_time(changes.added) != self._kind_of_time:
            return False
        holder.remove(changes.removed)
        holder.update(changes.added)
        self.position = changes.position
        return not holder.needs_reload

    def _load(self, reader: Reader, horizon: Duration | None) -> Holder:
        with reader.consistent():
            since = reader.needed_from(horizon)
            events, self.position = Checkpoint(reader.state, self._job).load(reader, since)
        self._kind_of_time = _kind_of_time(events)
        return self._fill(events, since)


def _kind_of_time(events: Events) -> tuple[bool, str]:
    return events.dated, events.timezone


class _HeldEvents:
    """A holder that only holds."""

    needs_reload = False

    def __init__(self, events: Events, since: int | None) -> None:
        self.since = _as_time(since)  #: earlier events are missing
        self._history = History()
        self._history.dated = events.dated
        self._history.timezone = events.timezone
        self._history.add(events)

    def update(self, events: Events) -> None:
        self._history.add(events)

    def remove(self, events: Events) -> None:
        self._history.remove(events)

    def events_from(self, time: int) -> Events:
        """Lets the earlier ones go."""
        self.since = time
        self._history.remove_before(time)
        self._history.settle()
        return self._history.events()


def _as_time(since: int | None) -> int:
    return -TICK_LIMIT if since is None else max(since, -TICK_LIMIT)


class EventReplica:
    """For a process that is asked for the stored events again and again."""

    def __init__(self, state: State, job: str) -> None:
        self._state = state
        self._replica = Replica(job, _HeldEvents)

    def events(self, horizon: Duration | None) -> Events:
        """The distinct events that are stored now. With a `horizon`, older ones are left out."""
        with Reader(self._state) as reader, reader.consistent():
            start = _as_time(reader.needed_from(horizon))
            if self._replica.holder is not None and start < self._replica.holder.since:
                self._replica.discard()
            holder = self._replica.catch_up(reader, horizon)
        return holder.events_from(start)


def stored_events(state: State, job: str, horizon: Duration | None) -> Events:
    """The stored events, read once. The job's checkpoint makes that quick."""
    with Reader(state) as reader, reader.consistent():
        events, _ = Checkpoint(state, job).load(reader, reader.needed_from(horizon))
    return events
