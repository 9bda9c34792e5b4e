"""The one writer. What a call has done is durable when it returns, and a call that fails has done nothing."""

import json
from collections.abc import Callable
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from pathlib import Path

from farpam_core.data.present import last_past_tick
from farpam_core.messages import Message
from farpam_core.times import Duration
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.names import printable
from farpam_storage.formats.rows.lifecycle import with_ends
from farpam_storage.sources import Source
from farpam_storage.state import State, StateError
from farpam_storage.store import database, rejects
from farpam_storage.store.alerts import alerted
from farpam_storage.store.origins import posted
from farpam_storage.store.reader import Notice
from farpam_storage.store.series.recipes import StoredSeries
from farpam_storage.store.table_writer import Added, TableWriter
from farpam_storage.store.upkeep import forgetting, retention, scrubbing

__all__ = ["Added", "ScratchStore", "Store", "posted"]


class Store(TableWriter):
    """Holds the state folder's lock while it is open. For one thread at a time.

    The methods here make their own transactions. Those of `TableWriter` are steps within one.
    """

    def __init__(self, state: State) -> None:
        #: Each gives the time from which it still needs events, so that `retain` keeps them.
        self.holds: list[Callable[[], int]] = []
        self._reasons: dict[str, Message] = {}  #: of the held and skipped files, by their text
        with ExitStack() as resources:
            resources.enter_context(state.lock())
            connection = database.open_for_writing(state)
            resources.callback(connection.close)
            super().__init__(state, connection)
            if self.needs_scrub():
                with suppress(StateError):  # it is tried again next time, and must not stop the import
                    scrubbing.scrub(self)
            self._resources = resources.pop_all()

    def close(self) -> None:
        """If the journal cannot be emptied now, the next writer does that."""
        with self._resources, suppress(StateError):
            if self.readings.has_journal():
                with self.transaction():
                    self.readings.empty_journal()

    def n_writes(self) -> int:
        """How many rows this writer has changed. While it stays the same, so does the store."""
        return self.connection.total_changes

    def post(self, source: Source, batch: Batch, *, is_news: bool = True) -> Added:
        """Stores rows that came from no file. Posting them again adds only to the duplicates.

        Unless `is_news`, they are history and raise no alert.
        """
        name = posted(source.name)
        with self.transaction(), nullcontext() if is_news else self.taking_history():
            source_id = self.source_id_of(name, source.stored_options)
            self.check_kind_of_time(batch)
            batch = with_ends(batch, self._has_label)
            added = self.add(batch, source, source_id, is_posted=True)
            self.note_given(source_id, batch, added.n_duplicates)
            rejects.add_posted(self, batch, source_id, name)
            if batch.readings:
                self.apply(self.readings.mark_silence())
        return replace(added, n_rejected=batch.n_rejected)

    def _has_label(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM labels WHERE name = ?", [name]))

    def retain(self, duration: Duration | None) -> bool:
        """Deletes some of what is more than `duration` behind the feed, and says whether there is more."""
        return retention.retain(self, duration, self.holds)

    def forget(self, *entities: str) -> int:
        """Removes every trace of some entities and keeps them out. Returns how many events they had."""
        n_events = forgetting.forget(self, entities)
        for listener in self.on_forgotten:
            listener()
        scrubbing.scrub(self)
        return n_events

    # Signals.

    def configure(self, source: Source) -> None:
        """Puts a source's signal options in force. `settle` then derives its events anew if they differ."""
        timezone = source.read.timezone or "UTC"
        with self.transaction():
            for origin in self._origins_of_readings(source):
                changed = self.readings.configure(origin, source.signals, timezone)
                alerted.allow_moves(self, _last_times(changed))

    def _origins_of_readings(self, source: Source) -> list[int]:
        """Those under which a source's readings are stored: its files, its posts and unfinished lines."""
        query = """WITH named AS (SELECT id FROM sources WHERE name IN (?, ?) AND has_readings)
            SELECT id FROM named UNION ALL SELECT -stream FROM tails WHERE has_readings AND source IN named"""
        return [origin for (origin,) in self.query(query, [source.name, posted(source.name)])]

    def settle(self) -> bool:
        """Does some of the learning and deriving that readings wait for. True if there may be more."""
        with self.consistent():
            waiting = self.readings.next_to_settle()
            if not waiting and not self.readings.has_silence_to_mark():
                return False
        with self.transaction():
            self.apply(self.readings.settle(waiting))
            # All were stored as derived. Those that rest on a provisional line belong under its origin.
            for origin, series_ids in self._provisional_origins(waiting).items():
                on_removal, on_return = self.readings.remove_and_restore(origin, series_ids)
                self.apply(on_removal, is_news=False)
                self.apply(on_return, origin, is_news=False)
            self.apply(self.readings.mark_silence())
        return bool(waiting)

    def _provisional_origins(self, chosen: list[StoredSeries]) -> dict[int, list[int]]:
        """For each provisional line, its origin and the ids of the chosen series that it fed."""
        query = """SELECT source, json_group_array(series) FROM reading_spans
            WHERE source IN (SELECT -stream FROM tails WHERE is_provisional)
            AND series IN (SELECT value FROM json_each(?)) GROUP BY source"""
        chosen_ids = json.dumps([series.id for series in chosen])
        return {origin: json.loads(ids) for origin, ids in self.query(query, [chosen_ids])}

    # Held and skipped files.

    def remember_reason(self, reason: Message) -> None:
        """Keeps the fields of the reason why a file is held or skipped. Only its text goes on disk."""
        self._reasons[printable(reason)] = reason

    def notices(self) -> list[Notice]:
        """The held and skipped files, with reasons that the log can show without the user's data.

        A reason that was given to `remember_reason` comes back as that `Message`. One from an earlier run,
        or one in which a forgotten name was masked, is a plain `str`.
        """
        stored = super().notices()
        in_use = {notice.reason for notice in stored}
        self._reasons = {text: reason for text, reason in self._reasons.items() if text in in_use}
        return [notice._replace(reason=self._reasons.get(notice.reason, notice.reason)) for notice in stored]


class ScratchStore(Store):
    """An empty store in memory, for trying alerts out. It has no folder, and so takes no lock."""

    def __init__(self, dated: bool) -> None:
        TableWriter.__init__(self, State(Path()), database.open_in_memory())
        self.query("UPDATE store SET dated = ?", [dated])

    def close(self) -> None:
        self.connection.close()


def _last_times(changed: list[StoredSeries]) -> dict[str, int]:
    """For each entity, the time of its last reading in these series, or now if that is in the future."""
    by_time = sorted(changed, key=lambda series: series.last)  # so an entity's latest series wins
    return {series.entity: min(series.last, last_past_tick(series.dated)) for series in by_time}
