"""Imports an inbox in short steps, taking turns between files that grow and files that are large.

Only a scan is trusted to say what is in the inbox. Notifications say when to scan, and where to look first.
"""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from farpam_core.errors import InputError, OptionError
from farpam_core.messages import Message
from farpam_storage.inbox.batch_writer import RowsRefusedError
from farpam_storage.inbox.content import FileStamp
from farpam_storage.inbox.crash_log import CrashLog
from farpam_storage.inbox.file_import import FailureHistory, FileImport
from farpam_storage.inbox.listing import WHOLE_INBOX, Inbox, InboxListing
from farpam_storage.inbox.option_changes import accept_harmless_changes, follow_renamings
from farpam_storage.inbox.reimporting import Missing, Reimport, ReimportSummary
from farpam_storage.inbox.sharing import locate_entries, rekey_files
from farpam_storage.inbox.tailer import FileTailer
from farpam_storage.inbox.tracked import InboxEntry
from farpam_storage.sources import Source
from farpam_storage.state import StateError
from farpam_storage.store.files.savepoints import savepoint
from farpam_storage.store.files.tracking import PathStatus
from farpam_storage.store.writer import Store

#: In one step, each queue is worked on for this long, and then to the end of the piece at hand.
TURN_SECONDS = 0.025
_LARGE_BYTES = 1 << 20
#: There is a queue for tracked files that have changed, one for small new files and one for large new files.
#: A file is taken from a queue only while fewer files than this are open in all. So large files always leave
#: room for the others.
_MOST_OPEN = {"changed": 32, "small": 16, "large": 2}


class Importer:
    """For the writer's thread. Call `scan` whenever the inbox may have changed, then `step` until done."""

    def __init__(self, store: Store, inbox: Path | None, sources: Sequence[Source]) -> None:
        self.store = store
        self._folder = inbox
        self._crashes = CrashLog(store.state.folder)
        self._open_imports: deque[FileImport] = deque()  #: the first has the next turn
        self.configure(sources)

    def configure(self, sources: Sequence[Source]) -> None:
        """Goes on with these sources. Files that were held are tried again."""
        self.inbox = Inbox(self._folder, list(sources), self.store.state.folder)
        self._failures = FailureHistory(self._crashes, isolates_all=self._crashes.keeps_crashing)
        self._reset()

    def close(self) -> None:
        if self._loaded_tailer:
            with suppress(StateError), self.store.transaction():
                self._loaded_tailer.registry.save(everything=True)
        self._reset()

    def scan(self, changed: Iterable[Path] | None = None) -> None:
        """Notes what there is to do in the whole inbox, or just at the paths that have changed."""
        if changed is None or not self._has_scanned or self._is_inbox_missing:
            self._scan_all()
        else:
            self._scan_paths({os.path.relpath(path, self.inbox.folder) for path in changed})

    def step(self) -> bool:
        """Does a bounded part of the work in one transaction, and says whether there is more.

        If it fails, the next steps do the work again with each file's rows stored alone, so that the file at
        fault is held. An error that is no file's is raised, and the next step takes up the same work.
        """
        if not self._has_scanned:
            self.scan()
        if self._failures.isolates_all:
            return self._isolating_step()
        try:
            with self._transaction():
                self._work()
                return self._has_work or self.store.settle()
        except StateError:
            raise
        except Exception:  # it comes again in an isolating step, which can tell whose it is
            self._failures.isolates_all = True
            return True

    def run(self) -> None:
        """Imports all that is in the inbox now."""
        self.scan()
        while self.step():
            pass

    def reimport(self, names: Sequence[str] = (), missing: Missing = "refuse") -> ReimportSummary:
        """Imports sources anew in one transaction: those named, else those whose options changed, else all.

        `missing` says what becomes of events that cannot be imported again. Raises InputError to refuse.
        """
        self.run()
        if self._is_inbox_missing:
            raise InputError(
                "the inbox {path} cannot be read, so nothing was changed", path=self.inbox.folder
            )
        try:
            with self._transaction(), self.store.taking_history():  # rows that come again are no news
                reimport = Reimport(self._tailer, names, missing)
                reimport.clear_sources()
                self.scan()
                while self._has_work:
                    self._work()
                while self.store.settle():
                    pass
                summary = reimport.finish()
                self.store.announce_reimport()
                return summary
        except RowsRefusedError as error:
            raise InputError("source {name!r}: {why}", name=error.source.name, why=error.reason) from None

    # The state that a rollback discards.

    def _reset(self) -> None:
        while self._open_imports:
            self._open_imports.pop().close()
        self._loaded_tailer: FileTailer | None = None
        #: Each is an ordered set of paths.
        self._queues: dict[str, dict[str, None]] = {name: {} for name in _MOST_OPEN}
        self._newly_skipped: dict[str, Message] = {}  #: the reasons that are still to be stored, by path
        self._vanished: list[InboxEntry] = []  #: the entries that are still to be removed
        self._has_scanned = False
        self._has_configured_sources = False
        self._is_inbox_missing = False

    @property
    def _tailer(self) -> FileTailer:
        if self._loaded_tailer is None:
            self._loaded_tailer = FileTailer(self.store, self.inbox, self._failures)
        return self._loaded_tailer

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self.store.transaction():
                yield
        except BaseException:
            self._reset()
            raise
        finally:
            self._crashes.leave()
        # A file that has got further is no longer blamed for the crashes before.
        advanced_keys = self._tailer.advanced_keys
        while advanced_keys:
            self._crashes.clear(advanced_keys.pop())

    # Scanning.

    def _scan_all(self) -> None:
        listing = self.inbox.list()
        self._newly_skipped = {}
        self._note_listed(listing)
        was_missing = self._is_inbox_missing
        self._is_inbox_missing = WHOLE_INBOX in listing.skipped
        if self._is_inbox_missing:  # its files are not taken to have been removed
            self._vanished = []
        else:
            entries = self._tailer.registry.entries.values()
            self._vanished = [entry for entry in entries if entry.path not in listing]
            if was_missing:  # new options could not be tried on its files meanwhile
                self._has_configured_sources = False
        self._has_scanned = True

    def _scan_paths(self, paths: set[str]) -> None:
        listing = self.inbox.list_paths(paths)
        if listing is None:
            self._scan_all()
            return
        for path in paths:
            self._newly_skipped.pop(path, None)
            if path not in listing:
                self._vanished += self._tailer.registry.find_entries(path)
        self._note_listed(listing)

    def _note_listed(self, listing: InboxListing) -> None:
        registry = self._tailer.registry
        for path, reason in listing.skipped.items():
            if any(
                entry.status != "skipped" or entry.reason != reason for entry in registry.entries_at(path)
            ):
                self._newly_skipped[path] = reason
            elif not self._has_scanned:  # an earlier run stored the text, without its fields
                self.store.remember_reason(reason)
        now = time.monotonic()
        due = {}
        for path, stamp in listing.files.items():
            for entry in registry.entries_at(path):
                if self._is_due(entry, stamp, now):
                    due[path] = entry
        for path in sorted(due):
            self._enqueue(path, due[path], listing.files[path])
        self._vanished = [entry for entry in self._vanished if entry.path not in listing]

    def _is_due(self, entry: InboxEntry, stamp: FileStamp, now: float) -> bool:
        """Whether a listed file must be opened."""
        if entry.stamp != stamp or entry.status in ("reading", "skipped"):
            return True
        assert entry.source is not None
        if entry.options_crc != entry.source.options_crc:
            return True
        if entry.status != "read" and not self._has_scanned:  # held files and copies get one more look
            return True
        file = self._tailer.registry.file_at(entry)
        return file is not None and not file.is_verified and now >= file.verify_after

    def _enqueue(self, path: str, entry: InboxEntry, stamp: FileStamp) -> None:
        is_tracked = entry.file_id is not None
        if is_tracked and entry.stamp != stamp:
            queue = "changed"
        elif is_tracked or stamp.size < _LARGE_BYTES:
            queue = "small"
        else:
            queue = "large"
        self._queues[queue][path] = None

    def _enqueue_again(self, path: str) -> None:
        if self.inbox.sources_of(path):
            self._queues["changed"][path] = None

    # Working, inside a transaction.

    @property
    def _has_work(self) -> bool:
        return bool(self._open_imports or self._newly_skipped or self._vanished or any(self._queues.values()))

    def _isolating_step(self) -> bool:
        """A step that stores each file's rows alone. Steps go on so until there is no more work."""
        with self._transaction():
            self._work()
        # This derives events from readings. It is outside the transaction, so its failure undoes no import.
        has_more = self._has_work or self.store.settle()
        self._failures.isolates_all = has_more
        return has_more

    def _work(self) -> None:
        """Gives one turn to each queue, and one to an import that an earlier step left open."""
        if not self._has_configured_sources:
            self._configure_sources()
        had_open_imports = bool(self._open_imports)
        self._store_skipped_and_vanished()
        for name, queue in self._queues.items():
            self._work_on_queue(queue, _MOST_OPEN[name])
        if had_open_imports:
            self._continue_next_import()
        tailer = self._tailer
        tailer.writer.flush()
        if tailer.identifier.have_files_moved:
            tailer.identifier.have_files_moved = False
            self._look_again(tailer.copies, "copy")
        if tailer.writer.has_changed_time_kind:
            tailer.writer.has_changed_time_kind = False
            self._look_again(tailer.held_for_time_kind, "held")
        tailer.registry.save()

    def _configure_sources(self) -> None:
        locate_entries(self._tailer.registry)
        follow_renamings(self._tailer)
        rekey_files(self.store, self.inbox, self._tailer.registry)
        for source in self.inbox.sources:
            for path in accept_harmless_changes(self._tailer, source):
                self._enqueue_again(path)
            try:
                with savepoint(self.store):
                    self.store.configure(source)
            except OptionError as error:
                self._failures.refused_sources[source.name] = error.message
        self._has_configured_sources = True

    def _store_skipped_and_vanished(self) -> None:
        tailer = self._tailer
        for path, reason in self._newly_skipped.items():
            tailer.skip(path, reason)
        # A file that is removed while it is open is imported to its end first.
        open_entries = {current.entry for current in self._open_imports}
        for entry in self._vanished:
            if entry not in open_entries and tailer.registry.entries.get(entry.key) is entry:
                tailer.remove(entry)
        self._newly_skipped = {}
        self._vanished = []

    def _work_on_queue(self, queue: dict[str, None], most_open: int) -> None:
        deadline = time.monotonic() + TURN_SECONDS
        while queue and len(self._open_imports) < most_open:
            path = next(iter(queue))
            del queue[path]
            for entry in self._tailer.registry.entries_at(path):
                self._start_import(entry, deadline)
            if time.monotonic() > deadline:
                break

    def _start_import(self, entry: InboxEntry, deadline: float) -> None:
        if any(current.entry.key == entry.key for current in self._open_imports):
            return
        started = self._tailer.begin(entry)
        if started is None:
            return
        self._open_imports.append(started)
        if self._tailer.advance(started, deadline):
            self._open_imports.pop().close()
            was_cut_short = started.entry.status == "reading" or started.entry.stamp != started.content.stamp
            if was_cut_short:
                self._enqueue_again(started.path)

    def _continue_next_import(self) -> None:
        current = self._open_imports[0]
        if self._tailer.advance(current, time.monotonic() + TURN_SECONDS):
            self._open_imports.popleft().close()
            if current.entry.status != "skipped":  # a failing disk waits for the next scan
                self._enqueue_again(current.path)  # it may have grown while it was open
        else:
            self._open_imports.rotate(-1)

    def _look_again(self, entries: set[InboxEntry], status: PathStatus) -> None:
        """Empties the set, and queues those in it that still have this status."""
        for entry in entries:
            if entry.status == status and entry.path:
                entry.status = "reading"
                self._tailer.registry.touch(entry)
                self._enqueue_again(entry.path)
        entries.clear()
