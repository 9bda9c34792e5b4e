"""A disposable copy of a job's events as arrays, which makes a restart quick. The store stays the truth.

This module saves and loads it. replica.py brings a loaded one up to date.
"""

from typing import NamedTuple

from farpam_core.data.events import Events
from farpam_storage import packing
from farpam_storage.state import DEFAULT_JOB, State, StateError, checked_name, replacing
from farpam_storage.store import log
from farpam_storage.store.reader import Reader

#: A smaller store needs no checkpoint: its events come from the tables in a moment.
LEAST_EVENTS = 1_000_000


class SavedEvents(NamedTuple):
    events: Events
    position: int  #: of the change log when these events were the stored ones
    since: int | None  #: events with earlier midpoints were left out; None if none were


class Checkpoint:
    def __init__(self, state: State, job: str = DEFAULT_JOB) -> None:
        self.state = state
        self.path = state.checkpoints / f"{checked_name(job)}.checkpoint"

    def load(self) -> SavedEvents | None:
        """What was last saved, or None if the file is missing or cannot be used."""
        try:
            with self.path.open("rb") as file:
                events, fields = packing.read_events(file)
        except (OSError, StateError):
            return None
        return SavedEvents(events, fields["position"], fields["since"])

    def save(self, events: Events, position: int, since: int | None = None) -> None:
        """Keeps all the events that were stored at `position`, from `since` on. Raises DiskError.

        It saves nothing if the change log no longer goes back to `position`. Forgetting an entity restarts
        the log and then takes the same lock to delete the checkpoints, so no copy of the entity outlives it.
        """
        with self.state.checkpoints_locked(), Reader(self.state) as reader:
            if reader.log_weight_since(position) is None:
                return
            with replacing(self.path) as file:
                packing.write_events(file, events, position=position, since=since)

    def is_due(self, reader: Reader) -> bool:
        """Whether to save now: the store is large, and the log is half way to dropping the saved position."""
        with reader.consistent():
            n_events = reader.n_events()
            if n_events < LEAST_EVENTS:
                return False
            position = self._saved_position()
            if position is None:
                return True
            weight = reader.log_weight_since(position)
        return weight is None or weight > log.capacity(n_events) // 2

    def _saved_position(self) -> int | None:
        try:
            with self.path.open("rb") as file:
                fields, _ = packing.read(file, packing.EVENTS, with_arrays=False)
        except (OSError, StateError):
            return None
        return int(fields["position"])
