"""Transactions, and the steps by which events and readings are added and taken back within them."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from farpam_core.data.events import Events
from farpam_core.errors import InputError
from farpam_core.messages import Message
from farpam_core.signals.readings import Readings
from farpam_storage.formats.batch import Batch
from farpam_storage.sources import Source
from farpam_storage.state import State
from farpam_storage.store import database, given, log, origins
from farpam_storage.store.events import EventTable
from farpam_storage.store.forgotten import Forgotten
from farpam_storage.store.origins import DERIVED
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import to_events
from farpam_storage.store.series.changes import DerivedChange
from farpam_storage.store.series.readings import ReadingStore
from farpam_storage.store.series.recipes import StoredSeries
from farpam_storage.store.series.stored import stored_readings

EventListener = Callable[[Events], None]


@dataclass(frozen=True)
class Added:
    """Counts events and readings alike. Those that are forgotten or past `retention` are in neither count."""

    n_new: int
    n_duplicates: int
    n_rejected: int = 0
    n_repeats: int = 0  #: of the duplicates, the events that repeat another of the same batch


@dataclass(frozen=True)
class Arrival:
    """Rows as a source gives them, whether or not they are stored already. No event here is derived."""

    source: str
    events: Events
    readings: Readings | None
    is_finished: bool  #: otherwise they are of a last line that may still grow
    is_posted: bool = False  #: otherwise they are of a file


class TableWriter(Reader):
    """The part of `writer.Store` that rejects and upkeep build on.

    Call the methods that write inside `transaction`. The listeners are called inside it too, so what they
    write is committed together with the events.
    """

    def __init__(self, state: State, connection: sqlite3.Connection) -> None:
        super().__init__(state, connection)
        self.readings = ReadingStore(connection)
        #: Called with rows that are about to be stored.
        self.on_arrival: list[Callable[[Arrival], None]] = []
        #: Called with the events that are stored for the first time, and not just provisionally.
        self.on_added: list[EventListener] = []
        #: Called with events that are taken back, with those that stand for them at another time, and with
        #: stored ones that a source has begun or ceased to give.
        self.on_changed: list[EventListener] = []
        #: Called when sources have been imported anew.
        self.on_reimport: list[Callable[[], None]] = []
        #: Called after each commit, and so outside the transaction. It must not fail.
        self.on_committed: list[Callable[[], None]] = []
        #: Called when writes are rolled back, with `n_commits` as it was when they were made.
        self.on_undone: list[Callable[[], None]] = []
        #: Called when entities have been forgotten, so that no name of theirs stays in memory.
        self.on_forgotten: list[Callable[[], None]] = []
        self.n_commits = 0
        #: Called with each warning about rows that are stored all the same.
        self.on_warning: list[Callable[[Source, Message], None]] = []
        self.is_taking_history = False  #: whether what the listeners are told of now is no news
        self._is_writing = False
        self._table: EventTable | None = None
        self._forgotten: Forgotten | None = None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Commits at the end of the outermost block.

        Only that block rolls back, so an error must not be caught before it has left it.
        """
        if self._is_writing:
            yield self.connection
            return
        self._is_writing = True
        try:
            with database.explained(self.state.database):
                self.connection.execute("BEGIN IMMEDIATE")
                yield self.connection
                self.connection.execute("COMMIT")
            self.n_commits += 1
        except BaseException:
            self.note_undone()
            self.connection.rollback()
            raise
        finally:
            self._is_writing = False
        for listener in self.on_committed:
            listener()

    @contextmanager
    def taking_history(self) -> Iterator[None]:
        """What is stored within the block is no news, whatever its times."""
        self.is_taking_history = True
        try:
            yield
        finally:
            self.is_taking_history = False

    @property
    def table(self) -> EventTable:
        if self._table is None:
            self._table = EventTable(self.connection, on_changed=self._announce_changed)
        return self._table

    @property
    def forgotten(self) -> Forgotten:
        if self._forgotten is None:
            self._forgotten = Forgotten(self)
        return self._forgotten

    def drop_caches(self) -> None:
        """Makes all that is held in memory load again, after a rollback or a change that bypassed it."""
        self.readings.drop_caches()
        self._table = None
        self._forgotten = None

    def note_undone(self) -> None:
        """For when all or a part of the transaction is rolled back."""
        self.drop_caches()
        for listener in self.on_undone:
            listener()

    # Sources.

    def source_id_of(self, name: str, read_options: str) -> int:
        """The id of a source, which is also the origin of its rows. A new one gets these options."""
        source_id = self.value("SELECT id FROM sources WHERE name = ?", [name])
        if source_id is None:
            insert = "INSERT INTO sources (name, reading) VALUES (?, ?) RETURNING id"
            source_id = self.value(insert, [name, read_options])
        return int(source_id)

    def note_given(self, source_id: int, batch: Batch, n_duplicates: int) -> None:
        """Records which kinds of row a source has given, and adds to its duplicates, or takes from them."""
        has_data = bool(batch.events or batch.readings)
        self.query(
            """UPDATE sources SET has_data = has_data OR ?, has_readings = has_readings OR ?,
            n_duplicates = max(0, n_duplicates + ?) WHERE id = ?""",
            [has_data, bool(batch.readings), n_duplicates, source_id],
        )

    def withdraw_all(self, source_id: int) -> None:
        """Takes back all the events and readings of a source."""
        self.table.withdraw_all(source_id)
        self.apply(self.readings.drop(source_id, relearn=True))

    # Adding.

    def check_kind_of_time(self, batch: Batch) -> None:
        """Refuses, without changing anything, a batch with dates if plain numbers are stored, or the reverse.

        An empty store takes on the batch's kind of time and its zone.
        """
        rows = batch.events if len(batch.events) else batch.readings
        dated, timezone = self.query("SELECT dated, timezone FROM store")[0]
        if not rows or (dated, timezone) == (rows.dated, rows.timezone):
            return
        if self.n_events() == 0 and self.readings.n_readings() == 0:
            self.query(
                """UPDATE store SET dated = ?1, timezone = ?2,
                retained_from = iif(dated = ?1, retained_from, NULL)""",
                [rows.dated, rows.timezone],
            )
            if dated is not None:  # replicas may have the earlier kind of time
                log.restart(self.connection)
        elif dated != rows.dated:
            raise InputError(
                "its times are {given} but those in the store are {stored}",
                "give `time_unit` for the numbers, or use another state folder",
                given=_name_of_times(rows.dated),
                stored=_name_of_times(dated),
            )

    def add(self, batch: Batch, source: Source, origin: int, is_posted: bool = False) -> Added:
        """Stores a batch's events and readings under an origin (see origins.py).

        The listeners are not told of an unfinished line until `announce_tail`.
        """
        is_finished = not origins.is_unfinished_line(origin)
        if is_finished:
            self._announce_warnings(source, batch)
        # An unfinished line does not count as expired, since the first digits of a time may look ancient.
        events = self.admitted(batch.events, count=is_finished)
        readings = self._admitted_readings(batch.readings) if batch.readings else None
        self._announce_arrival(Arrival(source.name, events, readings, is_finished, is_posted))

        distinct = events.distinct() if len(events) > 1 else events
        n_new, news, shared = self.table.add(distinct, origin, source.name)
        if is_finished:
            self._announce_added(news)
            self._announce_changed(shared)
        n_duplicates = len(events) - n_new

        if readings:
            change = self.readings.add(origin, readings, source.signals)
            self.apply(change, DERIVED if is_finished else origin, is_news=is_finished, source=source.name)
            n_new += change.n_new
            n_duplicates += change.n_duplicates
        return Added(n_new, n_duplicates, n_repeats=len(events) - len(distinct))

    def apply(
        self, change: DerivedChange, origin: int = DERIVED, is_news: bool = True, source: str | None = None
    ) -> None:
        """Brings the derived events into line with a change of readings.

        An added event that stands for a removed one at another time has *moved*, and goes to `on_changed`.
        The others are stored under `origin`. They go to `on_added` if `is_news`, and else to `on_changed`,
        unless they rest on an unfinished line. `source` names the source of readings that were added.
        """
        self.table.withdraw(change.removed, DERIVED)
        for feeder, series in change.refed.items():
            if series:
                self._share_anew(series, feeder, source or given.source_of(self.connection, feeder))
        if not len(change.added):
            return
        moved = self.admitted(change.added.take(change.is_moved))
        new = self.admitted(change.added.take(~change.is_moved))
        self.table.add(moved.distinct(), DERIVED)
        self._announce_changed(moved)
        insertion = self.table.add(new.distinct(), origin)
        if is_news:
            self._announce_added(insertion.news)
        elif origin == DERIVED:
            self._announce_changed(new)

    def _share_anew(self, refed: list[StoredSeries], origin: int, source: str | None) -> None:
        """Where a source has begun or ceased to feed a series along with this origin, tells of its events."""
        if source is not None:
            unchanged = given.fed_otherwise(self.connection, [each.id for each in refed], source, origin)
            refed = [each for each in refed if each.id not in unchanged]
        if not refed:
            return
        entities = list({each.entity for each in refed})
        signals = list({each.signal for each in refed})
        shared = self.table.of_signals(entities, signals, self.is_dated())
        self.table.log_shared(shared)
        self._announce_changed(shared)

    def admitted(self, events: Events, count: bool = True) -> Events:
        """The events without those of forgotten entities, and without those that are past `retention`.

        With `count`, the latter are added to the store's count of expired events.
        """
        if not len(events):
            return events
        is_kept = ~self.forgotten.among(events.entity)
        retained_from = self.value("SELECT retained_from FROM store")
        if retained_from is not None:
            is_old = events.midpoints < retained_from
            if count and is_old.any():
                self.query("UPDATE store SET n_expired = n_expired + ?", [int(is_old.sum())])
            is_kept &= ~is_old
        return events if is_kept.all() else events.take(is_kept)

    def _admitted_readings(self, readings: Readings) -> Readings:
        is_kept = ~self.forgotten.among(readings.entity)
        retained_from = self.value("SELECT retained_from FROM store")
        if retained_from is not None:
            is_kept &= readings.time >= retained_from
        return readings if is_kept.all() else readings.take(is_kept)

    # Telling the listeners.

    def announce_tail(self, file_id: int, events: Events) -> None:
        """For when an unfinished line counts as finished: announces its events and those of its readings."""
        query = "SELECT name FROM tails JOIN sources ON sources.id = source WHERE stream = ?"
        source = self.value(query, [file_id])
        self._announce_arrival(Arrival(source, events, None, is_finished=True))
        self._announce_added(events)
        origin = origins.of_unfinished_line(file_id)
        entities = self.readings.entities_fed_by(origin)
        if entities:
            self._announce_readings_of_tail(source, origin)
            derived = self.table.stored_under(origin, entities)
            self._announce_added(to_events(self.connection, [derived], self.is_dated()))

    def announce_reimport(self) -> None:
        """Tells the listeners that any event may have been replaced."""
        for listener in self.on_reimport:
            listener()

    def _announce_readings_of_tail(self, source: str, origin: int) -> None:
        if not self.on_arrival:
            return
        for readings in stored_readings(self.connection, origins=[origin], last_ticks=0):
            self._announce_arrival(Arrival(source, Events.empty(readings.dated), readings, is_finished=True))

    def _announce_arrival(self, arrival: Arrival) -> None:
        for listener in self.on_arrival:
            listener(arrival)

    def _announce_added(self, events: Events) -> None:
        if len(events):
            for listener in self.on_added:
                listener(events)

    def _announce_changed(self, events: Events) -> None:
        if len(events):
            for listener in self.on_changed:
                listener(events)

    def _announce_warnings(self, source: Source, batch: Batch) -> None:
        for listener in self.on_warning:
            for warning in batch.warnings:
                listener(source, warning)


def _name_of_times(dated: bool) -> Message:
    return Message("dates") if dated else Message("plain numbers")
