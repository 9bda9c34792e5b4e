"""A disposable copy of a job's events as arrays, which makes a restart quick. The store stays the truth.

This module saves and loads it. replica.py brings a loaded one up to date.
"""

from typing import Any, NamedTuple

from farpam_core.data.events import Events
from farpam_core.options.mining import EVERYTHING, Scope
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
    """The events of one scope, in a job's file. A file that was saved for another scope counts as missing."""

    def __init__(self, state: State, job: str = DEFAULT_JOB, scope: Scope = EVERYTHING) -> None:
        self.state = state
        self.scope = scope
        self.path = state.checkpoints / f"{checked_name(job)}.checkpoint"

    @classmethod
    def serving(cls, state: State, job: str, scope: Scope) -> "Checkpoint":
        """One that has the events of a scope, if any does: the job's own before another's.

        That of all events serves any scope without `sources`, which it cannot tell apart.
        """
        scopes = [scope] if scope.sources else [scope, EVERYTHING]
        for name in [job, *state.jobs()]:
            for saved_scope in scopes:
                checkpoint = cls(state, name, saved_scope)
                if checkpoint._saved_position() is not None:
                    return checkpoint
        return cls(state, job, scope)

    def load(self) -> SavedEvents | None:
        """What was last saved, or None if the file is missing or cannot be used."""
        try:
            with self.path.open("rb") as file:
                events, fields = packing.read_events(file)
        except (OSError, StateError):
            return None
        if not self._is_own(fields):
            return None
        return SavedEvents(events, fields["position"], fields["since"])

    def save(self, events: Events, position: int, since: int | None = None) -> None:
        """Keeps all the scope's events that were stored at `position`, from `since` on. Raises DiskError.

        It saves nothing if the change log no longer goes back to `position`. Forgetting an entity restarts
        the log and then takes the same lock to delete the checkpoints, so no copy of the entity outlives it.
        """
        with self.state.checkpoints_locked(), Reader(self.state) as reader:
            if reader.log_weight_since(position) is None:
                return
            with replacing(self.path) as file:
                packing.write_events(file, events, position=position, since=since, scope=self.scope.stored())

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
        return int(fields["position"]) if self._is_own(fields) else None

    def _is_own(self, fields: dict[str, Any]) -> bool:
        """Whether a file with this head was saved for this scope. One that names none has all events."""
        return bool(fields.get("scope", {}) == self.scope.stored())
