"""A copy of the stored events in memory, which follows the store at a cost that follows the changes."""

from pathlib import Path

from farpam_core.data.events import Events
from farpam_core.mining.incremental.history import History
from farpam_core.times import TICK_LIMIT, Duration
from farpam_storage.checkpoint import Checkpoint
from farpam_storage.state import State
from farpam_storage.store.reader import Reader


class Mirror:
    def __init__(self) -> None:
        self._history: History | None = None
        self._position = 0  #: of the store, as the history has it
        self._since = -TICK_LIMIT  #: earlier events were left out

    def events(self, folder: Path, job: str, horizon: Duration | None) -> Events:
        """What is stored now, distinct. With a `horizon`, older events are left out."""
        history, self._history = self._history, None  # one that fails half way is not used again
        with Reader(State(folder)) as reader, reader.consistent():
            since = reader.needed_from(horizon)
            start = -TICK_LIMIT if since is None else max(since, -TICK_LIMIT)
            if history is None or start < self._since or not self._catch_up(history, reader):
                history = History()
                events = Checkpoint(reader.state, job).load(reader, since)[0]
                history.dated, history.timezone = events.dated, events.timezone
                history.add(events)
            self._position, self._since = reader.position(), start
        history.remove_before(start)
        history.settle()
        self._history = history
        return history.events()

    def _catch_up(self, history: History, reader: Reader) -> bool:
        """False if the store's log of changes is not enough."""
        changes = reader.changes(self._position)
        if not changes or (changes.added.dated, changes.added.timezone) != (history.dated, history.timezone):
            return False
        history.remove(changes.removed)
        history.add(changes.added)
        return True
