"""The one writer. What a call has done is durable when it returns, and a call that fails has done nothing."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from farpam_core.data.events import Events
from farpam_core.data.present import clock
from farpam_core.errors import InputError
from farpam_core.messages import Message
from farpam_core.signals.readings import Readings
from farpam_core.times import Duration
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.names import printable
from farpam_storage.formats.rows.lifecycle import with_ends
from farpam_storage.sources import Source
from farpam_storage.state import State, StateError
from farpam_storage.store import database, log, rejects
from farpam_storage.store.alerts import recent, watches
from farpam_storage.store.events import EventTable
from farpam_storage.store.reader import Notice, Reader
from farpam_storage.store.schema import DERIVED
from farpam_storage.store.series.readings import Change, ReadingStore
from farpam_storage.store.upkeep import forgetting, retention
from farpam_storage.store.upkeep.forgotten import Forgotten


@dataclass(frozen=True)
class Added:
    """Counts events and readings alike. Those that are forgotten or past `retention` are in neither count."""

    n_new: int
    n_duplicates: int
    n_rejected: int = 0
    n_repeats: int = 0  #: of the duplicates, the events that repeat another of the same batch


class Store(Reader):
    """Holds the state folder's lock while it is open. For one thread at a time."""

    def __init__(self, state: State) -> None:
        #: Called inside the transaction with the events that are stored for the first time, and for good.
        self.on_added: list[Callable[[Events], None]] = []
        #: The same for events that are taken back, and for those that stand for them at another time.
        self.on_changed: list[Callable[[Events], None]] = []
        #: Called inside the transaction that has read sources anew.
        self.on_reimport: list[Callable[[], None]] = []
        #: Called with each thing that reading had doubts about, in rows that are stored all the same.
        self.on_warning: list[Callable[[Source, Message], None]] = []
        #: Each gives the time from which it still needs events, so that `retain` keeps them.
        self.holds: list[Callable[[], int]] = []
        self._is_writing = False
        self._reasons: dict[str, Message] = {}
        with ExitStack() as resources:
            resources.enter_context(state.lock())
            super().__init__(state, database.open_for_writing(state))
            resources.callback(self.connection.close)
            self.readings = ReadingStore(self.connection)
            if self.needs_scrub():
                with suppress(StateError):  # it is tried again next time, and must not stop the import
                    forgetting.scrub(self)
            self._resources = resources.pop_all()

    def close(self) -> None:
        self._resources.close()

    @cached_property
    def table(self) -> EventTable:
        return EventTable(self.connection, self._announce_change)

    @cached_property
    def forgotten(self) -> Forgotten:
        return Forgotten(self)

    def drop_caches(self) -> None:
        vars(self).pop("table", None)
        vars(self).pop("forgotten", None)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Commits at the end of the outermost block. An error must not be caught before it has left that."""
        if self._is_writing:
            yield self.connection
            return
        self._is_writing = True
        try:
            with database.explained(self.state.database):
                self.connection.execute("BEGIN IMMEDIATE")
                yield self.connection
                self.connection.execute("COMMIT")
        except BaseException:
            self.drop_caches()
            self.connection.rollback()
            raise
        finally:
            self._is_writing = False

    def n_writes(self) -> int:
        """How many rows this writer has changed. While it stays the same, so does the store."""
        return self.connection.total_changes

    def remember_reason(self, reason: Message) -> None:
        """Keeps the fields of the reason why a file is held or skipped. Only its text goes on disk."""
        self._reasons[printable(reason)] = reason

    def notices(self) -> list[Notice]:
        """A reason that this writer was told to remember is a `Message`. Any other is a plain `str`."""
        stored = super().notices()
        in_use = {notice.reason for notice in stored}
        self._reasons = {text: reason for text, reason in self._reasons.items() if text in in_use}
        return [each._replace(reason=self._reasons.get(each.reason, each.reason)) for each in stored]

    def post(self, source: Source, batch: Batch) -> Added:
        """Stores rows that came from no file. Posting them again adds only to the duplicates."""
        with self.transaction():
            number = self.source_number(posted(source.name), source.reading)
            self.check_clock(batch)
            batch = with_ends(batch, self._has_label)
            added = self.add(batch, source, number)
            self.note_given(number, batch, added.n_duplicates)
            rejects.add_posted(self, batch, number, posted(source.name))
        return replace(added, n_rejected=batch.n_rejected)

    def retain(self, span: Duration | None) -> bool:
        """Deletes some of what is more than `span` behind the feed, and says if there is more."""
        return retention.retain(self, span)

    def forget(self, *entities: str) -> int:
        """Removes every trace of some entities and keeps them out. Returns how many events they had."""
        return forgetting.forget(self, entities)

    def configure(self, source: Source) -> None:
        """Puts a source's signal options in force. `settle` then derives its events anew if they differ."""
        query = """WITH named AS (SELECT id FROM sources WHERE name IN (?, ?) AND has_readings)
            SELECT id FROM named UNION ALL SELECT -stream FROM tails WHERE has_readings AND source IN named"""
        with self.transaction():
            for (giver,) in self.query(query, [source.name, posted(source.name)]):
                changed = self.readings.configure(giver, source.signals, source.read.timezone or "UTC")
                changed.sort(key=lambda series: series.last)
                until = {series.entity: min(series.last, clock(series.dated)) for series in changed}
                watches.allow_moves(self.connection, until)

    def settle(self) -> bool:
        """Does some of the learning and deriving that readings wait for, and says whether there was any."""
        with self.consistent():
            if not self.readings.unsettled():
                return False
        with self.transaction():
            unfinished = self._unsettled_tails()
            self.apply(self.readings.settle())
            for giver, numbers in unfinished.items():
                without, again = self.readings.give_again(giver, numbers)
                self.apply(without, is_news=False)
                self.apply(again, giver, is_news=False)
        return True

    def _unsettled_tails(self) -> dict[int, list[int]]:
        """For each line that may still grow, the series with a reading of it that are to be settled next."""
        query = """SELECT source, json_group_array(series) FROM reading_spans
            WHERE source IN (SELECT -stream FROM tails WHERE is_provisional)
            AND series IN (SELECT value FROM json_each(?)) GROUP BY source"""
        numbers = json.dumps([series.id for series in self.readings.next_to_settle()])
        return {giver: json.loads(own) for giver, own in self.query(query, [numbers])}

    # The rest is for use inside a transaction.

    def source_number(self, name: str, reading: str) -> int:
        number = self.value("SELECT id FROM sources WHERE name = ?", [name])
        return int(
            number
            or self.value("INSERT INTO sources (name, reading) VALUES (?, ?) RETURNING id", [name, reading])
        )

    def check_clock(self, batch: Batch) -> None:
        """Refuses a batch whose times are of the other kind than those stored. Then nothing has changed."""
        rows = batch.events if len(batch.events) else batch.readings
        dated, timezone = self.query("SELECT dated, timezone FROM store")[0]
        if not rows or (dated, timezone) == (rows.dated, rows.timezone):
            return
        if not self.n_events() and not self.readings.n_readings():
            self.query(
                """UPDATE store SET dated = ?1, timezone = ?2,
                retained_from = iif(dated = ?1, retained_from, NULL)""",
                [rows.dated, rows.timezone],
            )
            if dated is not None:
                log.restart(self.connection)
        elif dated != rows.dated:
            kinds = ("plain numbers", "dates")
            raise InputError(
                f"its times are {kinds[rows.dated]} but those in the store are {kinds[dated]}: "
                "give time_unit for the numbers, or use another state folder"
            )

    def add(self, batch: Batch, source: Source, giver: int) -> Added:
        """Stores a batch's events and readings. A negative giver is an unfinished line: no one is told."""
        if giver >= 0:
            for listener, warning in product(self.on_warning, batch.warnings):
                listener(source, warning)  # type: ignore[arg-type, unused-ignore]
        events = self.admitted(batch.events, count=giver >= 0)  # the start of a time may look ancient
        distinct = events.distinct() if len(events) > 1 else events
        n_new = self._add_events(distinct, giver, is_news=giver >= 0)
        n_duplicates = len(events) - n_new
        if batch.readings and (readings := self._admitted_readings(batch.readings)):
            change = self.readings.add(giver, readings, source.signals)
            self.apply(change, min(giver, DERIVED), is_news=giver >= 0)
            n_new, n_duplicates = n_new + change.n_new, n_duplicates + change.n_duplicates
        return Added(n_new, n_duplicates, n_repeats=len(events) - len(distinct))

    def apply(self, change: Change, giver: int = DERIVED, is_news: bool = True) -> None:
        """Brings the derived events into line with a change of readings. One that only moved is no news."""
        self.table.withdraw(change.removed, DERIVED)
        if len(change.added):
            moved, new = (
                self.admitted(change.added.take(rows)) for rows in (change.is_moved, ~change.is_moved)
            )
            self._add_events(moved.distinct(), DERIVED, is_news=False)
            self._announce_change(moved)
            self._add_events(new.distinct(), giver, is_news)
            if giver == DERIVED and not is_news:
                self._announce_change(new)

    def withdraw_all(self, source_number: int) -> None:
        self.table.withdraw_all(source_number)
        self.apply(self.readings.drop(source_number, relearn=True))

    def note_given(self, source_number: int, batch: Batch, n_duplicates: int) -> None:
        self.query(
            """UPDATE sources SET has_data = has_data OR ?, has_readings = has_readings OR ?,
            n_duplicates = max(0, n_duplicates + ?) WHERE id = ?""",
            [bool(batch.events or batch.readings), bool(batch.readings), n_duplicates, source_number],
        )

    def announce_tail(self, stream: int, events: Events) -> None:
        """Tells of what an unfinished line gave, now that it counts as finished."""
        self.announce(events)
        query = "SELECT entity FROM reading_spans JOIN reading_series ON id = series WHERE source = ?"
        if entities := [entity for (entity,) in self.query(query, [-stream])]:
            self.announce(recent.given_by(self, entities, -stream))

    def announce_reimport(self) -> None:
        """Tells that any event may have been replaced."""
        for listener in self.on_reimport:
            listener()

    def _has_label(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM labels WHERE name = ?", [name]))

    def _announce_change(self, events: Events) -> None:
        if len(events):
            for listener in self.on_changed:
                listener(events)

    def announce(self, events: Events) -> None:
        if len(events):
            for listener in self.on_added:
                listener(events)

    def _add_events(self, events: Events, giver: int, is_news: bool) -> int:
        n_new, first_firm = self.table.add(events, giver)
        if is_news:
            self.announce(first_firm)
        return n_new

    def admitted(self, events: Events, count: bool = True) -> Events:
        """Without the events of forgotten entities, and those past `retention`."""
        if not len(events):
            return events
        is_kept = ~self.forgotten.among(events.entity)
        if (floor := self.value("SELECT retained_from FROM store")) is not None:
            is_old = events.midpoints < floor
            if count and is_old.any():
                self.query("UPDATE store SET n_expired = n_expired + ?", [int(is_old.sum())])
            is_kept &= ~is_old
        return events if is_kept.all() else events.take(is_kept)

    def _admitted_readings(self, readings: Readings) -> Readings:
        is_kept = ~self.forgotten.among(readings.entity)
        if (floor := self.value("SELECT retained_from FROM store")) is not None:
            is_kept &= readings.time >= floor
        return readings if is_kept.all() else readings.take(is_kept)


def posted(name: str) -> str:
    """Posted rows have a source of their own, which no import of files replaces."""
    return f"{name} (posted)"
