"""Brings the store up to date with one file at a time, or holds the file and says why."""

import errno
import time

from farpam_core.errors import FarpamError, InputError
from farpam_core.messages import Message
from farpam_storage.formats.inputs.pieces import FilePiece
from farpam_storage.formats.names import printable
from farpam_storage.inbox.batch_writer import BatchWriter, RowsRefusedError
from farpam_storage.inbox.content import FileStamp, OpenFile
from farpam_storage.inbox.crash_log import MOST_CRASHES
from farpam_storage.inbox.crash_probe import CrashProbe
from farpam_storage.inbox.file_import import FailureHistory, FileImport
from farpam_storage.inbox.identifying import FileIdentifier, is_empty, tail_crc
from farpam_storage.inbox.keys import tag_part
from farpam_storage.inbox.listing import Inbox, os_reason
from farpam_storage.inbox.parsing import pieces_of
from farpam_storage.inbox.registry import FileRegistry
from farpam_storage.inbox.tracked import InboxEntry, TrackedFile
from farpam_storage.sources import Source, unrotated
from farpam_storage.state import StateError
from farpam_storage.store import rejects
from farpam_storage.store.files import sources
from farpam_storage.store.files.tracking import PathStatus
from farpam_storage.store.writer import Store

# The templates of the reasons for holding a file.
_KEEPS_CRASHING = "the daemon died {n} times in a row while importing it: touch it to try again"
_KILLS_THE_PARSER = "reading it kills the process ({signal}): split it, or save it in another form"
_PARSING_FAILED = "reading it failed with {exception}"
_STORING_FAILED = "storing its rows failed with {exception}: touch it to try again"
_OTHER_OPTIONS = "source {name!r} was imported with other options: run 'farpam reimport', or change them back"
_OTHER_STEM = "`@file` no longer includes the extension of this file: run 'farpam reimport'"
_IN_SOURCE = "source {name}: {reason}"  # for a shared file


class FileTailer:
    """Works inside the importer's transactions. Discard it when one is rolled back."""

    def __init__(self, store: Store, inbox: Inbox, failures: FailureHistory) -> None:
        self.store = store
        self.inbox = inbox
        self.registry = FileRegistry(store, inbox)
        self.writer = BatchWriter(store)
        self.identifier = FileIdentifier(store, inbox, self.registry, self.writer)
        self.copies: set[InboxEntry] = set()  #: to be looked at again when a file comes or goes
        self.held_for_time_kind: set[InboxEntry] = set()  #: to be tried again if the store's kind changes
        self.advanced_keys: set[bytes] = set()  #: of the paths at which this transaction has got further
        self._failures = failures
        self._crashes = failures.crashes
        self._held: set[InboxEntry] = set()  #: held by this tailer, so not tried again until they change

    def begin(self, entry: InboxEntry) -> FileImport | None:
        """Opens a file if there is anything in it to import. Otherwise it sets the entry's status."""
        path = entry.path
        source = entry.source
        assert path is not None and source is not None
        content = None
        started = None
        try:
            content = self.inbox.open(path)
            started = self._begin(path, entry, source, content)
        except FileNotFoundError:
            self.remove(entry)
        except OSError as error:
            self._set_status(entry, "skipped", self.inbox.stamp(path), source, os_reason(error))
        finally:
            if content and not started:
                content.close()
        return started

    def advance(self, current: FileImport, deadline: float) -> bool:
        """Stores pieces of a file until the deadline, at least one. Returns whether the import is over."""
        if current.probe:
            return self._await_probe(current, current.probe, deadline)
        file = current.file
        self._crashes.enter(current.entry.crash_key)
        while self.registry.file_at(current.entry) is file:
            self.registry.touch(file)
            piece = self._next_piece(current)
            if piece is None:
                self._review_replaced(file)
                break
            if not self._store_or_hold(current, piece):
                break
            if time.monotonic() > deadline and not self.writer.wants_more:
                # A file without a cursor starts over after a crash, so only new items are progress.
                if file.cursor or file.n_items > file.n_seen_items:
                    self.advanced_keys.add(current.entry.crash_key)
                return False
        self.advanced_keys.add(current.entry.crash_key)
        return True

    def skip(self, path: str, reason: Message) -> None:
        """Notes that what is at the path cannot be imported."""
        for entry in self.registry.entries_at(path):
            self._release_file_at(entry)
            self._set_status(entry, "skipped", FileStamp(), source=None, reason=reason)

    def remove(self, entry: InboxEntry) -> None:
        """Notes that nothing is at the path now. The events of its file stay."""
        self._release_file_at(entry)
        last = self.registry.last_to_leave(entry.key)
        if last and not last.is_rotated:  # a log is deleted for its age, whatever became of its bad rows
            rejects.make_past(self.store, last.id)
        self.registry.remove_entry(entry)
        self._crashes.clear(entry.crash_key)
        for entries in (self._held, self.copies, self.held_for_time_kind):
            entries.discard(entry)
        self.identifier.have_files_moved = True

    def start_over(self, file: TrackedFile) -> None:
        """Has a file parsed again from its start, as its cursor and its rejects belong to other options."""
        file.rewind()
        self.writer.drop_rejects(file)
        self.registry.touch(file)

    def _release_file_at(self, entry: InboxEntry) -> None:
        file = self.registry.file_at(entry)
        if file:
            self.identifier.release(file)

    # Beginning an import.

    def _begin(self, path: str, entry: InboxEntry, source: Source, content: OpenFile) -> FileImport | None:
        stamp = content.stamp
        if self._crashes.has_given_up_on(entry.crash_key) and _was_revised_while_held(entry, stamp):
            self._crashes.allow_one_more_try(entry.crash_key)
        file = self.identifier.identify(path, entry, content, source)
        if file is None:
            self._set_status(entry, "read" if is_empty(path, content) else "copy", stamp, source)
            return None
        obstacle = self._obstacle(path, file, source)
        if obstacle:
            self._set_status(entry, "held", stamp, source, obstacle)
            return None
        if file.is_complete:
            self._set_status(entry, "read", stamp, source)
            return None
        if self._crashes.has_given_up_on(entry.crash_key):
            self._set_status(entry, "held", stamp, source, Message(_KEEPS_CRASHING, n=MOST_CRASHES))
            return None
        if entry in self._held and entry.status == "held" and entry.stamp == stamp:
            return None  # it would fail again
        if file.cursor is None:
            file.rewind()
        pieces = pieces_of(self.store, content, path, source, self.inbox, file.cursor)
        started = FileImport(path, entry, source, content, file, pieces)
        if self._crashes.n_crashes[entry.crash_key]:
            started.probe = CrashProbe(content, printable(path), source, file.cursor)
            self._set_status(entry, "reading", stamp, source)
        return started

    def _obstacle(self, path: str, file: TrackedFile, source: Source) -> Message | None:
        """Why the file cannot be imported as this source now. Two sets of options are never mixed."""
        stored = sources.with_id(self.store, file.source_id)
        if stored.name != source.name and not file.has_given:  # so it is free to change its source
            file.source_id = self.store.source_id_of(source.name, source.stored_options)
            self.start_over(file)
            stored = sources.with_id(self.store, file.source_id)
        if stored.options != source.stored_options or (stored.name != source.name and stored.has_readings):
            return Message(_OTHER_OPTIONS, name=stored.name)
        if "@file" in stored.options.casefold():
            name_digest = self.identifier.name_digest(path, source)
            if file.has_given and file.name_digest != name_digest:
                return Message(_OTHER_STEM)  # an earlier release did not know its extension
            file.name_digest = name_digest
        return self._failures.refused_sources.get(source.name)

    def _await_probe(self, current: FileImport, probe: CrashProbe, deadline: float) -> bool:
        """Returns whether the import is over, which it is if the file killed the probe."""
        if not probe.wait(deadline - time.monotonic()):
            return False
        probe.close()
        current.probe = None
        if probe.fatal_signal is None:
            return False
        self._hold(current, Message(_KILLS_THE_PARSER, signal=Message.verbatim(probe.fatal_signal)))
        return True

    # Parsing.

    def _next_piece(self, current: FileImport) -> FilePiece | None:
        """None at the end of the import. That sets the path's status, unless the file was written over."""
        try:
            piece = next(current.pieces, None)
            was_written_over = not current.file.fingerprint.may_be_prefix_of(current.content)
        except Exception as error:  # whatever one file does to the parser, the others go on
            self._report_parse_failure(current, error)
            return None
        if was_written_over:
            return None
        if piece is None:
            current.file.is_complete = True
            self._set_status(current.entry, "read", current.content.stamp, current.source)
        return piece

    def _report_parse_failure(self, current: FileImport, error: Exception) -> None:
        if isinstance(error, FarpamError):
            reason = error.message
        elif isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # not due to its bytes
            self._set_status(
                current.entry, "skipped", current.content.stamp, current.source, os_reason(error)
            )
            return
        else:
            reason = Message(_PARSING_FAILED, exception=_name_of(error))
        file = current.file
        # The start of a line must not stand for the whole line while that cannot be parsed.
        if file.tail_crc is not None and file.cursor and file.tail_crc != tail_crc(file, current.content):
            self._withdraw_tail(file)
        self._hold(current, reason)

    def _review_replaced(self, file: TrackedFile) -> None:
        """Settles the rejects of what the file was written over, now that its import has ended.

        A predecessor that gave no rows may be a failed attempt to mend an earlier file, so the file that it
        replaced is reviewed too.
        """
        replaced = self._replaced_by(file)
        while replaced and self.registry.is_gone(replaced):
            file.replaces = replaced.id
            if not file.is_complete:
                return
            self.writer.review_rejects(file, replaced)
            if replaced.has_given or replaced.replaces is None:
                return
            replaced = self._replaced_by(replaced)
        # The predecessor has turned up at another path: it was rotated, and not revised.
        file.replaces = None
        file.n_matched = None

    def _replaced_by(self, file: TrackedFile) -> TrackedFile | None:
        return None if file.replaces is None else self.registry.files.get(file.replaces)

    # Storing.

    def _store_or_hold(self, current: FileImport, piece: FilePiece) -> bool:
        """Returns whether the piece was stored. If not, the file is held."""
        if not self._failures.isolates(current.path):
            return self._store_if_times_fit(current, piece)
        self.writer.flush()  # a failure here is not this file's
        try:
            with self.writer.isolated(current.file):
                return self._store_if_times_fit(current, piece)
        except StateError:
            raise
        except RowsRefusedError as error:
            self._hold(current, error.reason)
        except Exception as error:
            self._hold(current, Message(_STORING_FAILED, exception=_name_of(error)))
        self._failures.isolated_paths.add(current.path)
        return False

    def _store_if_times_fit(self, current: FileImport, piece: FilePiece) -> bool:
        had_tail = current.file.tail_crc is not None
        if had_tail:  # before the check, since the start of a date may have looked like a plain number
            self._withdraw_tail(current.file)
        try:
            self.writer.check_time_kind(piece.batch)
        except InputError as error:
            self._hold(current, error.message)
            self.held_for_time_kind.add(current.entry)
            return False
        self._store_piece(current, piece)
        if piece.provisional and not had_tail:
            self.writer.note_single_row(current.file, piece.batch)
        return True

    def _store_piece(self, current: FileImport, piece: FilePiece) -> None:
        file = current.file
        name = printable(current.path)
        file.cursor = piece.cursor.pack() if piece.cursor else None
        if not piece.provisional:
            self.writer.add(file, current.source, name, piece.batch)
        elif piece.batch.n_rows or piece.batch.n_rejected:
            self.writer.add_tail(file, current.source, name, piece.batch)
            file.tail_crc = tail_crc(file, current.content)
            if unrotated(current.path) != current.path:  # a rotated file is not expected to grow
                self.writer.confirm_tail(file)

    def _withdraw_tail(self, file: TrackedFile) -> None:
        self.writer.withdraw_tail(file.id)
        file.tail_crc = None

    # The status of a path.

    def _hold(self, current: FileImport, reason: Message) -> None:
        self._set_status(current.entry, "held", current.content.stamp, current.source, reason)

    def _set_status(
        self,
        entry: InboxEntry,
        status: PathStatus,
        stamp: FileStamp,
        source: Source | None,
        reason: Message | None = None,
    ) -> None:
        if status == "held" and source and tag_part(entry.key):
            reason = Message(_IN_SOURCE, name=source.name, reason=reason)
        entry.status = status
        entry.stamp = stamp
        entry.options_crc = source.options_crc if source else 0
        entry.reason = reason or ""
        self.registry.touch(entry)
        if reason:
            self.store.remember_reason(reason)
        if status == "held":
            self._held.add(entry)
        elif status == "copy":
            self.copies.add(entry)


def _was_revised_while_held(entry: InboxEntry, stamp: FileStamp) -> bool:
    """Whether a held file has changed in some other way than by growing."""
    return entry.status == "held" and stamp != entry.stamp and not stamp.has_grown_from(entry.stamp)


def _name_of(error: Exception) -> Message:
    """The type alone, since the text of an unforeseen exception may quote a row."""
    return Message.verbatim(type(error).__name__)
