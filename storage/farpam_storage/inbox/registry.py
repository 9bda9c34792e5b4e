"""All the tracked files and paths of the inbox, in memory and in the store."""

import zlib
from itertools import islice

from farpam_storage.inbox.content import SAMPLE_BYTES, Fingerprint
from farpam_storage.inbox.keys import key_of, path_part
from farpam_storage.inbox.listing import Inbox
from farpam_storage.inbox.tracked import InboxEntry, TrackedFile
from farpam_storage.sources import Source
from farpam_storage.store import rejects
from farpam_storage.store.files import sources, tracking
from farpam_storage.store.files.tracking import FileRow, PathRow
from farpam_storage.store.writer import Store

#: This many files that have left the inbox are remembered, in case they come back.
MOST_GONE = 50_000
#: They may exceed that by this factor, so that they are not searched through at every save.
_GONE_SLACK = 1.1
#: Of the files that start with the same bytes, only this many of the latest are compared with a new file.
_MOST_ALIKE = 32


class FileRegistry:
    """Change a file or an entry, `touch` it, and `save` in the same transaction. Discard it on a rollback.

    A file is *gone* if it is at no path of the inbox, as far as is known.
    """

    def __init__(self, store: Store, inbox: Inbox) -> None:
        self._store = store
        self._inbox = inbox
        self.files: dict[int, TrackedFile] = {}  #: by id, the oldest first
        self.entries: dict[bytes, InboxEntry] = {}  #: by key
        self._entries_by_path: dict[str, list[InboxEntry]] = {}
        self._heads = _HeadIndex()
        self._last_to_leave: dict[bytes, TrackedFile] = {}  #: by the key of the path that it left
        self._saved: dict[TrackedFile | InboxEntry, FileRow | PathRow] = {}
        self._touched: dict[TrackedFile | InboxEntry, None] = {}  #: an ordered set
        self._newly_verified: set[TrackedFile] = set()
        self._last_id = tracking.highest_file_id(store)
        self._load()

    def _load(self) -> None:
        for path_row in tracking.all_paths(self._store):
            entry = InboxEntry.from_row(path_row)
            self.entries[entry.key] = entry
            self._saved[entry] = path_row
        for file_row in tracking.all_files(self._store):
            file = TrackedFile.from_row(file_row)
            self.files[file.id] = file
            self._heads.add(file)
            self._saved[file] = file_row
            if self.is_gone(file):
                self._last_to_leave[file.path_key] = file

    # Looking up.

    def entries_at(self, path: str) -> list[InboxEntry]:
        """An entry for each source of a path, or just one if it has none. Those that are missing are made."""
        entries = self._entries_by_path.get(path)
        if entries is None:
            takers = self._inbox.sources_of(path) or (None,)
            entries = [self._entry(path, source) for source in takers]
            self._entries_by_path[path] = entries
        return entries

    def _entry(self, path: str, source: Source | None) -> InboxEntry:
        key = self.key(path, source)
        entry = self.entries.setdefault(key, InboxEntry(key))
        entry.path = path
        entry.source = source
        return entry

    def find_entries(self, path: str) -> list[InboxEntry]:
        """The entries of a path, if it has been listed."""
        return self._entries_by_path.get(path, [])

    def key(self, path: str, source: Source | None) -> bytes:
        return key_of(self._store, self._inbox, path, source)

    def listed_paths(self) -> dict[bytes, str]:
        """By the `path_part` of their keys."""
        return {path_part(entries[0].key): path for path, entries in self._entries_by_path.items()}

    def file_at(self, entry: InboxEntry | None) -> TrackedFile | None:
        if entry is None or entry.file_id is None:
            return None
        return self.files[entry.file_id]

    def present_files(self, source_ids: set[int]) -> dict[InboxEntry, TrackedFile]:
        """The files in the inbox that were imported as one of these sources, by entry."""
        present = {}
        for entry in self.entries.values():
            file = self.file_at(entry)
            if file and file.source_id in source_ids and entry.path:
                present[entry] = file
        return present

    def last_to_leave(self, path_key: bytes) -> TrackedFile | None:
        """The file that was last at a path, if it has turned up nowhere else."""
        file = self._last_to_leave.get(path_key)
        if file and file.path_key == path_key and self.is_gone(file):
            return file
        return None

    def is_gone(self, file: TrackedFile) -> bool:
        entry = self.entries.get(file.path_key)
        return entry is None or entry.file_id != file.id

    def possible_prefixes(self, head: bytes) -> list[TrackedFile]:
        """The files that may be a prefix of one whose first `SAMPLE_BYTES` are `head`, the longest first."""
        return sorted(self._heads.matching(head), key=lambda file: file.fingerprint.length, reverse=True)

    # Changing.

    def new_file(self, source_id: int, name_digest: bytes) -> TrackedFile:
        """A file that is at no path until it is attached."""
        self._last_id += 1
        file = TrackedFile(self._last_id, source_id, path_key=b"", name_digest=name_digest)
        self.files[file.id] = file
        return file

    def set_fingerprint(self, file: TrackedFile, fingerprint: Fingerprint) -> None:
        self._heads.remove(file)
        file.fingerprint = fingerprint
        self._heads.add(file)

    def set_verified(self, file: TrackedFile, is_verified: bool) -> None:
        """Becoming verified is saved only along with another change, so that an idle store is not written."""
        if is_verified and not file.is_verified and file in self._saved:
            self._newly_verified.add(file)
        file.is_verified = is_verified

    def attach(self, file: TrackedFile, entry: InboxEntry) -> None:
        """Notes that the file is at this path now."""
        file.path_key = entry.key
        entry.file_id = file.id
        entry.status = "reading"
        self.touch(file)
        self.touch(entry)

    def detach(self, file: TrackedFile) -> None:
        """Notes that the file has left its path."""
        entry = self.entries[file.path_key]
        entry.file_id = None
        entry.status = "reading"
        self._last_to_leave[entry.key] = file
        self.touch(entry)

    def rekey(self, file: TrackedFile, key: bytes) -> None:
        """Puts a file under another key of the same path. Unless it is gone, that must be a free entry's."""
        old_key = file.path_key
        if self.is_gone(file):
            file.path_key = key
            self._last_to_leave[key] = file
            self.touch(file)
        else:
            self.detach(file)
            self.attach(file, self.entries[key])
            self.entries[key].stamp = self.entries[old_key].stamp
        tracking.move_header(self._store, old_key, key)

    def remove_entry(self, entry: InboxEntry) -> None:
        del self.entries[entry.key]
        if entry.path and entry in self.find_entries(entry.path):
            del self._entries_by_path[entry.path]
        self._touched.pop(entry, None)
        if entry in self._saved:
            del self._saved[entry]
            tracking.delete_path(self._store, entry.key)

    def remove_file(self, file: TrackedFile) -> None:
        """Stops tracking a file that is gone."""
        self.set_fingerprint(file, Fingerprint())
        del self.files[file.id]
        if self._last_to_leave.get(file.path_key) is file:
            del self._last_to_leave[file.path_key]
        self._touched.pop(file, None)
        self._newly_verified.discard(file)
        self._saved.pop(file, None)
        tracking.delete_file(self._store, file.id)

    # Saving.

    def touch(self, record: TrackedFile | InboxEntry) -> None:
        """Notes that it may have changed."""
        self._touched[record] = None

    def save(self, *, everything: bool = False) -> None:
        """Writes what was touched and has changed. With `everything`, also if files only became verified."""
        changed = self._take_changed_rows()
        if not everything and all(self._only_became_verified(each, row) for each, row in changed.items()):
            return
        for file in self._newly_verified:
            changed[file] = file.row(self._store.forgotten)
        self._newly_verified.clear()
        tracking.save_files(self._store, [row for row in changed.values() if isinstance(row, FileRow)])
        tracking.save_paths(self._store, [row for row in changed.values() if isinstance(row, PathRow)])
        self._saved.update(changed)
        if len(self.files) - len(self.entries) > MOST_GONE * _GONE_SLACK:
            self._remove_oldest_gone()

    def _take_changed_rows(self) -> dict[TrackedFile | InboxEntry, FileRow | PathRow]:
        changed = {}
        for record in self._touched:
            row = record.row(self._store.forgotten)
            if row != self._saved.get(record):
                changed[record] = row
        self._touched.clear()
        return changed

    def _only_became_verified(self, record: TrackedFile | InboxEntry, row: FileRow | PathRow) -> bool:
        if not isinstance(row, FileRow) or record not in self._newly_verified:
            return False
        return row._replace(is_verified=False) == self._saved[record]

    def _remove_oldest_gone(self) -> None:
        gone = [file for file in self.files.values() if self.is_gone(file)]
        for file in gone[:-MOST_GONE]:
            sources.note_untracked(self._store, file.source_id)
            self.remove_file(file)
        rejects.merge_tallies(self._store)
        tracking.delete_unused_headers(self._store)


class _HeadIndex:
    """Finds files by their *head*, which is the first `SAMPLE_BYTES`, or all of a shorter file."""

    def __init__(self) -> None:
        #: By the head's length, then by its CRC: an ordered set of files.
        self._files: dict[int, dict[int, dict[TrackedFile, None]]] = {}

    def add(self, file: TrackedFile) -> None:
        length = min(file.fingerprint.length, SAMPLE_BYTES)
        if length:
            by_crc = self._files.setdefault(length, {})
            alike = by_crc.setdefault(file.fingerprint.head_crc, {})
            alike[file] = None

    def remove(self, file: TrackedFile) -> None:
        length = min(file.fingerprint.length, SAMPLE_BYTES)
        if not length:
            return
        by_crc = self._files[length]
        alike = by_crc[file.fingerprint.head_crc]
        del alike[file]
        if not alike:
            del by_crc[file.fingerprint.head_crc]
        if not by_crc:
            del self._files[length]

    def matching(self, head: bytes) -> list[TrackedFile]:
        """The files whose own head is the start of this one."""
        view = memoryview(head)
        found: list[TrackedFile] = []
        for length, by_crc in self._files.items():
            if length > len(head):
                continue
            alike = by_crc.get(zlib.crc32(view[:length]))
            if alike:
                found.extend(islice(reversed(alike), _MOST_ALIKE))
        return found
