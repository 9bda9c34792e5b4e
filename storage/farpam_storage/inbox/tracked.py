"""What the importer knows of one file, and of one path. They are apart because files move between paths.

The rows have the names of the columns on disk, of which some differ from those here.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from farpam_storage.formats.names import printable
from farpam_storage.inbox.content import FileStamp, Fingerprint
from farpam_storage.inbox.crash_log import KEY_BYTES
from farpam_storage.sources import Source
from farpam_storage.store.files.tracking import FileRow, PathRow, PathStatus
from farpam_storage.store.forgotten import Forgotten


@dataclass(eq=False)
class TrackedFile:
    """A file as its content identifies it, however it is renamed, copied or compressed.

    A file that feeds several sources is tracked once for each.
    """

    id: int
    source_id: int
    path_key: bytes  #: of the entry where it is, or was last
    name_digest: bytes  #: of the parts of its name that affect what its rows give
    fingerprint: Fingerprint = field(default_factory=Fingerprint)  #: of all that it held at the last look
    cursor: bytes | None = None  #: where the pass goes on, packed
    is_complete: bool = False  #: all that the fingerprint covers has been imported
    #: Every byte was compared with the fingerprint, and late enough for a rewrite to change the stamp.
    is_verified: bool = False
    has_given: bool = False  #: it has given an item, ever
    n_items: int = 0  #: in this pass, without the tail
    n_seen_items: int = 0  #: in earlier passes; so many are no duplicates if they come again
    n_rejected: int = 0  #: bad rows in this pass, without the tail
    n_seen_rejected: int = 0  #: bad rows in earlier passes; so many are not counted if they come again
    replaces: int | None = None  #: the id of the file that it was written over
    #: Its items that were stored already. None unless it may be a revision of the file that it replaces.
    n_matched: int | None = None
    is_rotated: bool = False  #: its latest name is one that log rotation gives
    tail_crc: int | None = None  #: of the tail's bytes, if it has a tail
    verify_after: float = 0.0  #: when every byte is next compared, by the monotonic clock; not stored

    def rewind(self) -> None:
        """Starts a new pass."""
        self.n_seen_items = max(self.n_seen_items, self.n_items)
        self.n_seen_rejected = max(self.n_seen_rejected, self.n_rejected)
        if self.n_matched is not None:
            self.n_matched -= self.n_items  # its own items will be found stored, and must not count
        self.n_items = 0
        self.n_rejected = 0
        self.cursor = None
        self.is_complete = False

    @property
    def may_repeat(self) -> bool:
        """Whether its next items may have been imported before."""
        if self.n_matched is None:
            return self.n_items < self.n_seen_items
        # In a revision, new items can stand among the old, so old ones are expected for twice as long.
        return self.n_items < 2 * self.n_seen_items

    def note_matched(self, n_items: int) -> None:
        """Counts items that turned out to be stored already."""
        if self.n_matched is not None:
            self.n_matched += n_items

    @classmethod
    def from_row(cls, row: FileRow) -> "TrackedFile":
        return cls(
            id=row.id,
            source_id=row.source,
            path_key=row.place,
            name_digest=row.kind,
            fingerprint=Fingerprint(row.length, row.crc, row.head, row.edge),
            cursor=row.cursor,
            is_complete=row.is_complete,
            is_verified=row.is_verified,
            has_given=row.has_given,
            n_items=row.n_items,
            n_seen_items=row.n_seen_items,
            n_rejected=row.n_rejected,
            n_seen_rejected=row.n_seen_rejected,
            replaces=row.replaces,
            n_matched=row.n_matched,
            is_rotated=row.is_rotated,
            tail_crc=row.tail_crc,
        )

    def row(self, forgotten: Forgotten) -> FileRow:
        """As it is stored, without the names of forgotten entities."""
        return FileRow(
            id=self.id,
            source=self.source_id,
            place=self.path_key,
            kind=self.name_digest,
            length=self.fingerprint.length,
            crc=self.fingerprint.crc,
            head=self.fingerprint.head_crc,
            edge=self.fingerprint.end_crc,
            cursor=forgotten.masked_cursor(self.cursor),
            is_complete=self.is_complete,
            is_verified=self.is_verified,
            has_given=self.has_given,
            n_items=self.n_items,
            n_seen_items=self.n_seen_items,
            n_rejected=self.n_rejected,
            n_seen_rejected=self.n_seen_rejected,
            replaces=self.replaces,
            n_matched=self.n_matched,
            is_rotated=self.is_rotated,
            tail_crc=self.tail_crc,
        )


@dataclass(eq=False)
class InboxEntry:
    """A path in the inbox, and what became of the file there under one of its sources."""

    key: bytes  #: as `keys.key_of` gives it
    file_id: int | None = None  #: of the tracked file that is there
    status: PathStatus = "reading"  #: "reading" until the importer is done with the path
    stamp: FileStamp = field(default_factory=FileStamp)  #: the file's, when the status was set
    options_crc: int = 0  #: the source's, when the status was set
    reason: str = ""  #: why it is held or skipped: a `Message`, unless it was loaded from the store
    path: str | None = None  #: None until it has been listed
    source: Source | None = None  #: None until it has been listed, or if no source takes the path

    @property
    def crash_key(self) -> bytes:
        """The end of the key, which tells apart both paths and their sources."""
        return self.key[-KEY_BYTES:]

    @property
    def is_held_or_skipped(self) -> bool:
        return self.status in ("held", "skipped")

    @classmethod
    def from_row(cls, row: PathRow) -> "InboxEntry":
        return cls(
            key=row.key,
            file_id=row.stream,
            status=row.status,
            stamp=FileStamp(row.inode, row.size, row.modified, row.changed),
            options_crc=row.reading,
            reason=row.reason,
        )

    def row(self, forgotten: Forgotten) -> PathRow:
        """As it is stored. Only a held or skipped file has its name there, for `farpam status`."""
        name = ""
        reason = ""
        if self.is_held_or_skipped:
            name = forgotten.masked(printable(self.path or "?"))
            reason = forgotten.masked(printable(self.reason))
        return PathRow(
            key=self.key,
            stream=self.file_id,
            status=self.status,
            inode=self.stamp.inode,
            size=self.stamp.size,
            modified=self.stamp.modified,
            changed=self.stamp.changed,
            reading=self.options_crc,
            name=name,
            reason=reason,
        )


def paths_of(entries: Iterable[InboxEntry]) -> list[str]:
    """The paths of listed entries, each once."""
    return list(dict.fromkeys(entry.path for entry in entries if entry.path))
