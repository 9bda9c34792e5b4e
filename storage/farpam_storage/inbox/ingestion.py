"""Writes what is read from files to the store, so that reading a thing again inflates no count."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from farpam_core.errors import InputError, OptionError
from farpam_storage.formats.batch import Batch
from farpam_storage.inbox.registry import Stream
from farpam_storage.sources import Source
from farpam_storage.state import StateError
from farpam_storage.store import failing_sources, log, rejects
from farpam_storage.store.database import explained
from farpam_storage.store.writer import Added, Store

#: The rows of small files are stored together, since a batch has a cost of its own.
_ITEMS_AT_ONCE = 20_000
#: So has each series in a batch, so readings wait until there are this many for each, up to a limit.
_READINGS_PER_SERIES, _MOST_READINGS_AT_ONCE = 100, 500_000


class RefusedError(Exception):
    """The store refuses rows of this source. What it had begun to write must be rolled back."""

    def __init__(self, source: Source, error: Exception) -> None:
        super().__init__(str(error))
        self.source = source


@contextmanager
def savepoint(store: Store) -> Iterator[None]:
    """Undoes the block if it fails, and leaves the transaction open. After a StateError, roll that back."""
    store.query("SAVEPOINT attempt")
    try:
        with explained(store.state.database):
            yield
    except StateError:
        raise
    except Exception as error:
        if not store.connection.in_transaction:  # SQLite has rolled back all of it
            raise StateError(f"a write to {store.state.database} was given up") from error
        store.query("ROLLBACK TO attempt")
        store.query("RELEASE attempt")
        store.drop_caches()
        raise
    store.query("RELEASE attempt")


class Intake:
    """Works inside a transaction, at the end of which it must be flushed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: defaultdict[tuple[int, Source], list[Batch]] = defaultdict(list)
        self._n_waiting = self._n_wanted = 0
        self._has_new_rejects = False
        self._dated: bool | None = store.value("SELECT dated FROM store")
        self.has_changed_clock = False  #: so files that were held for their kind of time can be read now

    @property
    def wants_more(self) -> bool:
        """Whether what waits is of too many series to be worth storing yet."""
        return self._n_waiting < self._n_wanted

    @contextmanager
    def alone(self, stream: Stream) -> Iterator[None]:
        """Stores at once what the block adds. If that fails, the store and the stream are as they were."""
        assert not self._waiting
        fields = vars(stream).copy()
        dated = self._dated
        has_changed_clock = self.has_changed_clock
        try:
            with savepoint(self._store):
                yield
                self.flush()
        except Exception:
            vars(stream).update(fields)
            self._dated = dated
            self.has_changed_clock = has_changed_clock
            self._stop_waiting()
            raise

    def check_clock(self, batch: Batch) -> None:
        """Raises InputError, having changed nothing, if the batch's times are of the wrong kind."""
        rows = batch.events or batch.readings
        if rows and not (self._waiting and rows.dated == self._dated):
            self.flush()
            self._store.check_clock(batch)
            self.has_changed_clock |= self._dated not in (None, rows.dated)
            self._dated = rows.dated

    def add(self, stream: Stream, source: Source, name: str, batch: Batch) -> None:
        self._add_rejects(stream, name, batch)
        n_items = _n_items(batch)
        if n_items and _may_repeat(stream):
            added = self._add(batch, source, stream.source)
            _match(stream, n_items - added.n_new)
            self._store.note_given(stream.source, batch, _n_duplicates(stream, added))
        elif n_items:
            self._waiting[stream.source, source].append(batch)
            self._n_waiting += n_items
            if readings := batch.readings:
                n_series = len(readings.entity.names) * len(readings.signal.names)
                self._n_wanted = min(n_series * _READINGS_PER_SERIES, _MOST_READINGS_AT_ONCE)
            if self._n_waiting >= max(_ITEMS_AT_ONCE, self._n_wanted):
                self.flush()
        stream.n_items += n_items
        stream.has_given |= n_items > 0

    def flush(self) -> None:
        for (number, source), batches in self._waiting.items():
            batch = Batch.concat(batches)
            self._store.note_given(number, batch, self._add(batch, source, number).n_duplicates)
        self._stop_waiting()
        if self._has_new_rejects:
            rejects.trim(self._store)
            self._has_new_rejects = False

    def _stop_waiting(self) -> None:
        self._waiting.clear()
        self._n_waiting = self._n_wanted = 0

    def add_tail(self, stream: Stream, source: Source, name: str, batch: Batch) -> None:
        """Stores an unfinished last line under a giver of its own, so that it can be taken back."""
        rejects.add(self._store, batch, stream.id, name, is_provisional=True, replaces=stream.replaces)
        self._has_new_rejects |= batch.n_rejected > 0
        if batch.readings:
            self.flush()  # so that what it adds to the readings before it is known to be its own
        added = self._add(batch, source, -stream.id)
        _match(stream, _n_items(batch) - added.n_new)
        n_duplicates = _n_duplicates(stream, added)
        stream.has_given |= _n_items(batch) > 0
        self._store.note_given(stream.source, batch, n_duplicates)
        events = self._store.admitted(batch.events, count=False)
        n_counted = n_duplicates + (added.n_new if batch.events else 0)
        self._store.query(
            """INSERT INTO tails
                (stream, source, is_provisional, has_readings, n_items, n_rejected, n_counted, events)
            VALUES (?, ?, 1, ?, ?, ?, ?, ?)""",
            [
                stream.id,
                stream.source,
                bool(batch.readings),
                _n_items(batch),
                batch.n_rejected,
                n_counted,
                log.pack(events),
            ],
        )

    def note_sole_row(self, stream: Stream, tail: Batch) -> None:
        """Some feeds write a file for each row and no newline, so none of their rows is ever finished."""
        if tail.n_rows == 1 and not stream.n_items and not stream.n_rejected:
            failing_sources.note(self._store, stream.source, stream.id, tail)

    def withdraw_tail(self, stream: int) -> None:
        store = self._store
        query = "DELETE FROM tails WHERE stream = ? RETURNING source, has_readings, n_counted, events"
        for source, has_readings, n_counted, events in store.query(query, [stream]):
            store.query("DELETE FROM rejects WHERE stream = ? AND is_provisional", [stream])
            n_gone = store.table.withdraw(log.unpack(events), -stream)
            if has_readings:
                store.apply(store.readings.drop(-stream), is_news=False)
            store.note_given(source, Batch(), n_gone - n_counted)

    def confirm_tail(self, stream: Stream) -> None:
        """Its file was rotated or removed, so the line counts as finished, unless it grows after all."""
        query = "UPDATE tails SET is_provisional = 0 WHERE stream = ? AND is_provisional RETURNING events"
        if stream.tail_crc is not None and (events := self._store.value(query, [stream.id])):
            self._store.announce_tail(stream.id, log.unpack(events))

    def withdraw_sole(self, stream: Stream) -> bool:
        """Takes back all that the only known file with rows gave, unless any came by another way."""
        store = self._store
        others = """SELECT 1 FROM sources WHERE has_untracked OR has_data AND id != ?
            UNION SELECT 1 FROM tails WHERE n_items"""
        if store.query(others, [stream.source]):
            return False
        store.withdraw_all(stream.source)
        store.query("UPDATE sources SET n_duplicates = 0 WHERE id = ?", [stream.source])
        self.drop_rejects(stream)
        stream.n_seen_items = 0
        return True

    def n_items(self, stream: Stream) -> int:
        """The most events and readings that any pass over the stream has given."""
        return max(self._n_in_last_pass(stream), stream.n_seen_items)

    def _n_in_last_pass(self, stream: Stream) -> int:
        n_in_tail = self._store.value("SELECT n_items FROM tails WHERE stream = ?", [stream.id]) or 0
        return stream.n_items + n_in_tail

    def _n_own_items(self, stream: Stream) -> int:
        """`n_seen_items` may be that of a longer file that it was written over, so it is the last resort."""
        if not stream.has_given:
            return 0
        return self._n_in_last_pass(stream) or stream.n_seen_items

    def n_rejected(self, stream: Stream) -> int:
        """The bad rows of the stream, whether or not they are still among the rejects."""
        n_in_tail = self._store.value("SELECT n_rejected FROM tails WHERE stream = ?", [stream.id]) or 0
        return max(stream.n_rejected, stream.n_seen_rejected) + n_in_tail

    def drop_rejects(self, stream: Stream) -> None:
        rejects.drop(self._store, stream.id)
        stream.n_seen_rejected = 0

    def settle_replaced(self, stream: Stream, replaced: Stream) -> None:
        """Decides what becomes of the rejects of a file that was written over, once the new one is read.

        If all its good rows have come again, the bad ones were mended or cut. If half have, or it had none,
        that is likely. Otherwise this is a log that was truncated, and nobody has seen to them.
        """
        if stream.n_matched is None:
            return
        n_good = self._n_own_items(replaced)
        if 0 < n_good <= stream.n_matched:
            rejects.drop(self._store, replaced.id)
            stream.n_matched = None
        elif n_good / 2 <= stream.n_matched:
            rejects.make_past(self._store, replaced.id)

    def _add_rejects(self, stream: Stream, name: str, batch: Batch) -> None:
        """Leaves out those that an earlier pass over the stream has counted."""
        n_counted = min(stream.n_seen_rejected - stream.n_rejected, batch.n_rejected)
        stream.n_rejected += batch.n_rejected
        if n_counted > 0:
            new = batch.rejects[n_counted:]
            batch = replace(batch, rejects=new, n_unlisted=batch.n_rejected - n_counted - len(new))
        else:
            failing_sources.note(self._store, stream.source, stream.id, batch)
        rejects.add(self._store, batch, stream.id, name, replaces=stream.replaces)
        self._has_new_rejects |= batch.n_rejected > 0

    def _add(self, batch: Batch, source: Source, giver: int) -> Added:
        try:
            return self._store.add(batch, source, giver)
        except (OptionError, InputError) as error:
            raise RefusedError(source, error) from error


def _n_items(batch: Batch) -> int:
    return len(batch.events) + len(batch.readings or ())


def _may_repeat(stream: Stream) -> bool:
    """Whether its next items may have been read before. In a revision, new ones can stand among them."""
    if stream.n_matched is None:
        return stream.n_items < stream.n_seen_items
    return stream.n_items < 2 * stream.n_seen_items


def _match(stream: Stream, n_known: int) -> None:
    if stream.n_matched is not None:
        stream.n_matched += n_known


def _n_duplicates(stream: Stream, added: Added) -> int:
    """Those that count. If none of the rows was stored already, this is not a second reading."""
    if added.n_duplicates == added.n_repeats:
        return added.n_duplicates
    return max(added.n_duplicates - max(stream.n_seen_items - stream.n_items, 0), 0)
