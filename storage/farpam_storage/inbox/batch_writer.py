"""Stores the rows of files, so that parsing a file again inflates no count."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from farpam_core.errors import FarpamError, InputError, OptionError
from farpam_storage.formats.batch import Batch
from farpam_storage.inbox.tracked import TrackedFile
from farpam_storage.sources import Source
from farpam_storage.store import failing_sources, origins, rejects
from farpam_storage.store.files import tails
from farpam_storage.store.files.savepoints import savepoint
from farpam_storage.store.table_writer import Added
from farpam_storage.store.writer import Store

#: Storing a batch has a fixed cost, so the rows of small files are buffered until they have this many items.
_ITEMS_AT_ONCE = 20_000
#: Each series in a batch has a fixed cost too, so readings are buffered until there are this many for each.
_READINGS_PER_SERIES = 100
_MOST_READINGS_AT_ONCE = 500_000


class RowsRefusedError(Exception):
    """The store refuses rows of a source. What it had begun to write must be rolled back."""

    def __init__(self, source: Source, error: FarpamError) -> None:
        super().__init__(error.message)
        self.source = source
        self.reason = error.message


class BatchWriter:
    """Works inside a transaction, and must be flushed before that ends."""

    def __init__(self, store: Store) -> None:
        self._store = store
        #: By the id of a source and the source, the batches that wait to be stored together.
        self._buffer: defaultdict[tuple[int, Source], list[Batch]] = defaultdict(list)
        self._n_buffered = 0
        self._n_readings_wanted = 0  #: before the buffer is stored; 0 unless it has readings
        self._has_new_rejects = False
        self._dated = store.kind_of_time()
        #: The store went from dates to plain numbers or back, so files that were held for that may fit now.
        self.has_changed_time_kind = False

    @property
    def wants_more(self) -> bool:
        """Whether the buffer has too few readings for each of its series to be worth storing yet."""
        return self._n_buffered < self._n_readings_wanted

    @contextmanager
    def isolated(self, file: TrackedFile) -> Iterator[None]:
        """Stores at once what the block adds. If that fails, the store and the file are as they were."""
        assert not self._buffer
        fields = vars(file).copy()
        dated = self._dated
        has_changed_time_kind = self.has_changed_time_kind
        try:
            with savepoint(self._store):
                yield
                self.flush()
        except Exception:
            vars(file).update(fields)
            self._dated = dated
            self.has_changed_time_kind = has_changed_time_kind
            self._empty_buffer()
            raise

    def check_time_kind(self, batch: Batch) -> None:
        """Raises InputError, having changed nothing, if the batch's times are of the wrong kind."""
        rows = batch.events or batch.readings
        if not rows or (self._buffer and rows.dated == self._dated):
            return
        self.flush()
        self._store.check_kind_of_time(batch)
        if self._dated is not None and self._dated != rows.dated:
            self.has_changed_time_kind = True
        self._dated = rows.dated

    # Finished lines.

    def add(self, file: TrackedFile, source: Source, name: str, batch: Batch) -> None:
        """Stores or buffers the next rows of a file. Its rejects are listed under `name`."""
        self._add_rejects(file, name, batch)
        n_items = _n_items(batch)
        if not n_items:
            return
        if file.may_repeat:  # stored alone, to learn how many of them were there
            added = self._store_batch(batch, source, file.source_id)
            file.note_matched(n_items - added.n_new)
            self._store.note_given(file.source_id, batch, _n_true_duplicates(file, added))
        else:
            self._add_to_buffer(file.source_id, source, batch)
        file.n_items += n_items
        file.has_given = True

    def flush(self) -> None:
        for (source_id, source), batches in self._buffer.items():
            batch = Batch.concat(batches)
            added = self._store_batch(batch, source, source_id)
            self._store.note_given(source_id, batch, added.n_duplicates)
        self._empty_buffer()
        if self._has_new_rejects:
            rejects.trim(self._store)
            self._has_new_rejects = False

    def _add_to_buffer(self, source_id: int, source: Source, batch: Batch) -> None:
        self._buffer[source_id, source].append(batch)
        self._n_buffered += _n_items(batch)
        if batch.readings:
            n_series = len(batch.readings.entity.names) * len(batch.readings.signal.names)
            self._n_readings_wanted = min(n_series * _READINGS_PER_SERIES, _MOST_READINGS_AT_ONCE)
        if self._n_buffered >= max(_ITEMS_AT_ONCE, self._n_readings_wanted):
            self.flush()

    def _empty_buffer(self) -> None:
        self._buffer.clear()
        self._n_buffered = 0
        self._n_readings_wanted = 0

    def _store_batch(self, batch: Batch, source: Source, origin: int) -> Added:
        try:
            return self._store.add(batch, source, origin)
        except (OptionError, InputError) as error:
            raise RowsRefusedError(source, error) from error

    # Tails.

    def add_tail(self, file: TrackedFile, source: Source, name: str, batch: Batch) -> None:
        """Stores a file's tail apart from its other rows, so that it can be taken back."""
        rejects.add(self._store, batch, file.id, name, is_provisional=True, replaces=file.replaces)
        if batch.n_rejected:
            self._has_new_rejects = True
        if batch.readings:
            self.flush()  # so that the events that its readings add to the earlier ones are known as its own
        added = self._store_batch(batch, source, origins.of_unfinished_line(file.id))
        n_items = _n_items(batch)
        file.note_matched(n_items - added.n_new)
        if n_items:
            file.has_given = True
        n_duplicates = _n_true_duplicates(file, added)
        self._store.note_given(file.source_id, batch, n_duplicates)
        n_new_events = added.n_new if batch.events else 0
        tail = tails.Tail(
            source_id=file.source_id,
            has_readings=bool(batch.readings),
            n_items=n_items,
            n_rejected=batch.n_rejected,
            n_counted=n_new_events + n_duplicates,
            events=self._store.admitted(batch.events, count=False),
        )
        tails.add(self._store, file.id, tail)

    def note_single_row(self, file: TrackedFile, tail: Batch) -> None:
        """Counts a file's tail towards its source's rate of rejects, if the file has no other row.

        Some programs write a file for each row and no line break, so none of their rows is ever finished.
        """
        if tail.n_rows == 1 and not file.n_items and not file.n_rejected:
            failing_sources.note(self._store, file.source_id, file.id, tail)

    def withdraw_tail(self, file_id: int) -> None:
        """Takes back all that the file's tail gave, if it has one."""
        store = self._store
        tail = tails.remove(store, file_id)
        if tail is None:
            return
        origin = origins.of_unfinished_line(file_id)
        n_withdrawn = store.table.withdraw(tail.events, origin)
        if tail.has_readings:
            store.apply(store.readings.drop(origin), is_news=False)
        n_duplicates = tail.n_counted - n_withdrawn
        store.note_given(tail.source_id, Batch(), -n_duplicates)  # takes them off the source's count

    def confirm_tail(self, file: TrackedFile) -> None:
        """The file was rotated or removed, so its tail counts as finished, unless it grows after all."""
        if file.tail_crc is None:
            return
        events = tails.confirm(self._store, file.id)
        if events is not None:
            self._store.announce_tail(file.id, events)

    # Rejects.

    def _add_rejects(self, file: TrackedFile, name: str, batch: Batch) -> None:
        """Stores the batch's rejects, except those that an earlier pass over the file has counted."""
        n_counted = min(file.n_seen_rejected - file.n_rejected, batch.n_rejected)
        file.n_rejected += batch.n_rejected
        if n_counted > 0:
            n_new = batch.n_rejected - n_counted
            listed = batch.rejects[n_counted:]
            batch = replace(batch, rejects=listed, n_unlisted=n_new - len(listed))
        else:
            failing_sources.note(self._store, file.source_id, file.id, batch)
        rejects.add(self._store, batch, file.id, name, replaces=file.replaces)
        if batch.n_rejected:
            self._has_new_rejects = True

    def drop_rejects(self, file: TrackedFile) -> None:
        rejects.drop(self._store, file.id)
        file.n_seen_rejected = 0

    def review_rejects(self, file: TrackedFile, replaced: TrackedFile) -> None:
        """Decides what becomes of the rejects of `replaced`, once the file written over it is imported.

        If all its good rows have come again, the bad ones were mended or cut out, so the rejects are dropped.
        If half have, or it had none, that is likely, so they become past rejects. Otherwise this is a log
        that was truncated: nobody has seen to the rejects, and they stay.
        """
        if file.n_matched is None:
            return
        n_good = self._n_own_items(replaced)
        if 0 < n_good <= file.n_matched:
            rejects.drop(self._store, replaced.id)
            file.n_matched = None
        elif n_good / 2 <= file.n_matched:
            rejects.make_past(self._store, replaced.id)

    # Counts of a file, with its tail.

    def most_items(self, file: TrackedFile) -> int:
        """The most items that any pass over the file has given."""
        return max(self._n_in_last_pass(file), file.n_seen_items)

    def n_rejected(self, file: TrackedFile) -> int:
        """The bad rows of the file, whether or not they are still among the rejects."""
        return max(file.n_rejected, file.n_seen_rejected) + tails.size(self._store, file.id).n_rejected

    def _n_in_last_pass(self, file: TrackedFile) -> int:
        return file.n_items + tails.size(self._store, file.id).n_items

    def _n_own_items(self, file: TrackedFile) -> int:
        """How many items the file itself has given."""
        if not file.has_given:
            return 0
        # `n_seen_items` may be that of a longer file that it was written over, so it is the last resort.
        return self._n_in_last_pass(file) or file.n_seen_items


def _n_items(batch: Batch) -> int:
    n_readings = len(batch.readings) if batch.readings else 0
    return len(batch.events) + n_readings


def _n_true_duplicates(file: TrackedFile, added: Added) -> int:
    """A batch's duplicates, without those that come only because the file is parsed again."""
    if added.n_duplicates == added.n_repeats:  # none of its rows was stored before
        return added.n_duplicates
    n_expected_again = max(file.n_seen_items - file.n_items, 0)
    return max(added.n_duplicates - n_expected_again, 0)
