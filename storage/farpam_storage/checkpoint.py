"""A disposable copy of a job's events as arrays, which makes a restart quick. The store stays the truth."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from farpam_core.data.events import Events
from farpam_storage import packing
from farpam_storage.state import DEFAULT_JOB, State, StateError, checked_name, make_private_folder, replacing
from farpam_storage.store import log
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import without

#: Fewer events than this come from the tables in a moment.
LEAST_EVENTS = 1_000_000


class Checkpoint:
    def __init__(self, state: State, job: str = DEFAULT_JOB) -> None:
        self.state = state
        self.path = state.checkpoints / f"{checked_name(job)}.checkpoint"

    def load(self, reader: Reader, since: int | None = None) -> tuple[Events, int]:
        """Just what `reader.events(since)` gives, and the position at which that is so."""
        with reader.consistent():
            events = None
            with suppress(OSError, StateError):
                events = self._brought_up_to_date(reader, since)
            return reader.events(since) if events is None else reader.in_zone(events), reader.position()

    def is_due(self, reader: Reader) -> bool:
        """Whether the store is large, and the log has gone half way to forgetting this checkpoint."""
        with reader.consistent() as connection:
            n_events = reader.n_events()
            if n_events < LEAST_EVENTS:
                return False
            try:
                with self.path.open("rb") as file:
                    position = packing.read(file, packing.EVENTS, with_arrays=False)[0]["position"]
            except (OSError, StateError):
                return True
            weight = log.weight_since(connection, position)
            return weight is None or weight > log.capacity(n_events) // 2

    def save(self, events: Events, position: int, since: int | None = None) -> None:
        """Keeps all the events that were stored at `position`, from `since` on. Raises DiskError."""
        with _locked(self.state), Reader(self.state) as reader:
            # Forgetting an entity restarts the log and then waits for this lock, so no copy outlives it.
            with reader.consistent() as connection:
                if log.weight_since(connection, position) is None:
                    return
            with replacing(self.path) as file:
                packing.write_events(file, events, position=position, since=since)

    def _brought_up_to_date(self, reader: Reader, since: int | None) -> Events | None:
        with self.path.open("rb") as file:
            events, fields = packing.read_events(file)
        if fields["since"] is not None and (since is None or since < fields["since"]):
            return None
        if (changes := reader.changes(fields["position"])) is None:
            return None
        # An event that was removed and added again is among the added, and must not be there twice.
        events = Events.concat(
            [without(events, Events.concat([changes.removed, changes.added])), changes.added]
        )
        return events if since is None else events.take(events.midpoints >= since)


def discard_checkpoints(state: State, older_than: float | None = None) -> None:
    """Deletes every job's, drafts too, or those that were written more than some seconds ago."""
    if state.checkpoints.is_dir():
        with _locked(state):
            for path in state.checkpoints.iterdir():
                if older_than is None or path.stat().st_mtime < time.time() - older_than:
                    path.unlink()


@contextmanager
def _locked(state: State) -> Iterator[None]:
    make_private_folder(state.checkpoints)
    descriptor = os.open(state.checkpoints, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
