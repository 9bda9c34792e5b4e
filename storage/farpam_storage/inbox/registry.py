"""What the importer knows of files, in memory and in the store.

A *place* is a path in the inbox. A *stream* is the content of a file, which may move from place to place.
"""

import sqlite3
import zlib
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Literal

from farpam_storage.formats.names import printable
from farpam_storage.inbox.content import GLIMPSE, Fingerprint
from farpam_storage.inbox.listing import Stamp
from farpam_storage.store import rejects
from farpam_storage.store.rows import execute_rows
from farpam_storage.store.upkeep.forgotten import Forgotten
from farpam_storage.store.writer import Store

#: So many files that have left the inbox are remembered, in case they come back.
MOST_GONE = 50_000
#: Of the streams that start alike, only so many of the latest are compared with a new file.
_MOST_ALIKE = 32

#: A `copy` is a rotated file that holds nothing but what the file that it was made from still holds.
Status = Literal["reading", "read", "copy", "held", "skipped"]

_STREAM_COLUMNS = """id, source, place, kind, length, crc, head, edge, cursor,
    is_complete, is_verified, has_given, n_items, n_seen_items, n_rejected, n_seen_rejected,
    replaces, n_matched, is_rotated, tail_crc"""
_PLACE_COLUMNS = "key, stream, status, inode, size, modified, changed, reading, name, reason"


@dataclass(eq=False)
class Stream:
    id: int
    source: int
    place: bytes
    kind: bytes
    seen: Fingerprint = field(default_factory=Fingerprint)  #: all that the file held at the last look
    cursor: bytes | None = None
    is_complete: bool = False  #: all that was seen has been read
    is_verified: bool = False  #: every byte was compared, and late enough for a rewrite to change the stamp
    has_given: bool = False  #: any event or reading, ever
    n_items: int = 0  #: events and readings since it was last read from the start, without its tail
    n_seen_items: int = 0  #: so many items were read before, and are no duplicates if they come again
    n_rejected: int = 0  #: bad rows since it was last read from the start, without its tail
    n_seen_rejected: int = 0  #: so many bad rows were read before, and are not counted if they come again
    replaces: int | None = None  #: the stream that it was written over
    n_matched: int | None = None  #: items that came again, while it may be a revision of `replaces`
    is_rotated: bool = False  #: its latest name is one that log rotation gives
    tail_crc: int | None = None  #: of the unfinished last line, if there is one
    verify_after: float = 0.0  #: by the monotonic clock; not stored

    def row(self, forgotten: Forgotten) -> tuple[Any, ...]:
        """The values of `_STREAM_COLUMNS`."""
        return (
            self.id,
            self.source,
            self.place,
            self.kind,
            self.seen.length,
            self.seen.crc,
            self.seen.head,
            self.seen.edge,
            forgotten.masked_cursor(self.cursor),
            self.is_complete,
            self.is_verified,
            self.has_given,
            self.n_items,
            self.n_seen_items,
            self.n_rejected,
            self.n_seen_rejected,
            self.replaces,
            self.n_matched,
            self.is_rotated,
            self.tail_crc,
        )

    def rewind(self) -> None:
        self.n_seen_items = max(self.n_seen_items, self.n_items)
        self.n_seen_rejected = max(self.n_seen_rejected, self.n_rejected)
        if self.n_matched is not None:
            self.n_matched -= self.n_items  # its own will seem to come again
        self.n_items = self.n_rejected = 0
        self.cursor = None
        self.is_complete = False


@dataclass(eq=False)
class Place:
    key: bytes
    stream: int | None = None
    status: Status = "reading"
    stamp: Stamp = field(default_factory=Stamp)  #: when the status was settled
    reading: int = 0
    reason: str = ""
    path: str | None = None  #: known once it has been listed

    @property
    def is_noticed(self) -> bool:
        return self.status in ("held", "skipped")


class Ledger:
    """Change a stream or place, `touch` it, and `save` in the same transaction. Drop it on a rollback."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.streams: dict[int, Stream] = {}
        self.places: dict[bytes, Place] = {}
        self._by_path: dict[str, Place] = {}
        self._by_head: dict[int, dict[int, dict[Stream, None]]] = {}  # by its length, then by its CRC
        self._left: dict[bytes, Stream] = {}  # by place, the last stream to have left it
        self._saved: dict[Stream | Place, tuple[Any, ...]] = {}
        self._touched: dict[Stream | Place, None] = {}
        self._verified: set[Stream] = set()
        by_name = store.connection.cursor()
        by_name.row_factory = sqlite3.Row
        for row in by_name.execute(f"SELECT {_PLACE_COLUMNS} FROM places").fetchall():
            self._load_place(row)
        for row in by_name.execute(f"SELECT {_STREAM_COLUMNS} FROM streams ORDER BY id").fetchall():
            self._load_stream(row)
        # A number is never used twice, because rejects and tails may outlive their stream.
        used = """SELECT max(id) AS n FROM streams
            UNION SELECT max(stream) FROM rejects UNION SELECT max(stream) FROM tails"""
        self._last_id: int = store.value(f"SELECT max(0, coalesce(max(n), 0)) FROM ({used})")

    def _load_place(self, row: sqlite3.Row) -> None:
        place = Place(
            key=row["key"],
            stream=row["stream"],
            status=row["status"],
            stamp=Stamp(row["inode"], row["size"], row["modified"], row["changed"]),
            reading=row["reading"],
            reason=row["reason"],
        )
        self.places[place.key] = place
        self._saved[place] = tuple(row)

    def _load_stream(self, row: sqlite3.Row) -> None:
        stream = Stream(
            id=row["id"],
            source=row["source"],
            place=row["place"],
            kind=row["kind"],
            cursor=row["cursor"],
            is_complete=row["is_complete"],
            is_verified=row["is_verified"],
            has_given=row["has_given"],
            n_items=row["n_items"],
            n_seen_items=row["n_seen_items"],
            n_rejected=row["n_rejected"],
            n_seen_rejected=row["n_seen_rejected"],
            replaces=row["replaces"],
            n_matched=row["n_matched"],
            is_rotated=row["is_rotated"],
            tail_crc=row["tail_crc"],
        )
        self.streams[stream.id] = stream
        self.see(stream, Fingerprint(row["length"], row["crc"], row["head"], row["edge"]))
        self._saved[stream] = tuple(row)
        if self.is_gone(stream):
            self._left[stream.place] = stream

    def place(self, path: str) -> Place:
        if (place := self._by_path.get(path)) is None:
            key = self._store.digest(path)
            place = self._by_path[path] = self.places.setdefault(key, Place(key))
            place.path = path
        return place

    def listed(self, path: str) -> Place | None:
        return self._by_path.get(path)

    def stream_at(self, place: Place | None) -> Stream | None:
        return self.streams[place.stream] if place and place.stream else None

    def last_at(self, path: str) -> Stream | None:
        return self.last_to_leave(self._store.digest(path))

    def last_to_leave(self, key: bytes) -> Stream | None:
        """The stream that was last at this place, if it has turned up nowhere else."""
        stream = self._left.get(key)
        return stream if stream and stream.place == key and self.is_gone(stream) else None

    def is_gone(self, stream: Stream) -> bool:
        place = self.places.get(stream.place)
        return place is None or place.stream != stream.id

    def starting_like(self, head: bytes) -> list[Stream]:
        """The streams that may be the start of a file with this head, longest first."""
        view = memoryview(head)
        found = [
            stream
            for length, by_crc in self._by_head.items()
            if length <= len(head) and (alike := by_crc.get(zlib.crc32(view[:length])))
            for stream in islice(reversed(alike), _MOST_ALIKE)
        ]
        return sorted(found, key=lambda stream: -stream.seen.length)

    def new_stream(self, source: int, kind: bytes) -> Stream:
        self._last_id += 1
        stream = self.streams[self._last_id] = Stream(self._last_id, source, b"", kind)
        return stream

    def see(self, stream: Stream, seen: Fingerprint) -> None:
        old_length, length = min(stream.seen.length, GLIMPSE), min(seen.length, GLIMPSE)
        if old_length:
            by_crc = self._by_head[old_length]
            del by_crc[stream.seen.head][stream]
            if not by_crc[stream.seen.head]:
                del by_crc[stream.seen.head]
            if not by_crc:
                del self._by_head[old_length]
        if length:
            self._by_head.setdefault(length, {}).setdefault(seen.head, {})[stream] = None
        stream.seen = seen

    def attach(self, stream: Stream, place: Place) -> None:
        stream.place, place.stream, place.status = place.key, stream.id, "reading"
        self.touch(stream, place)

    def detach(self, stream: Stream) -> None:
        place = self.places[stream.place]
        place.stream, place.status = None, "reading"
        self._left[place.key] = stream
        self.touch(place)

    def set_verified(self, stream: Stream, is_verified: bool) -> None:
        """A yes is saved only along with something else, so that an idle store is not written to."""
        if is_verified and not stream.is_verified and stream in self._saved:
            self._verified.add(stream)
        stream.is_verified = is_verified

    def remove_place(self, place: Place) -> None:
        del self.places[place.key]
        self._by_path.pop(place.path or "", None)
        self._touched.pop(place, None)
        if self._saved.pop(place, None):
            self._store.query("DELETE FROM places WHERE key = ?", [place.key])

    def remove_stream(self, stream: Stream) -> None:
        """It must be gone."""
        self.see(stream, Fingerprint())
        del self.streams[stream.id]
        if self._left.get(stream.place) is stream:
            del self._left[stream.place]
        self._touched.pop(stream, None)
        self._verified.discard(stream)
        self._saved.pop(stream, None)
        self._store.query("DELETE FROM streams WHERE id = ?", [stream.id])

    def touch(self, *records: Stream | Place) -> None:
        self._touched.update(dict.fromkeys(records))

    def save(self, everything: bool = False) -> None:
        changed = {each: row for each in self._touched if (row := self._row(each)) != self._saved.get(each)}
        self._touched.clear()
        if not everything and all(map(self._is_only_verified, changed)):
            return
        changed |= {stream: self._row(stream) for stream in self._verified}
        self._verified.clear()
        streams = [row for each, row in changed.items() if isinstance(each, Stream)]
        places = [row for each, row in changed.items() if isinstance(each, Place)]
        execute_rows(self._store.connection, f"REPLACE INTO streams ({_STREAM_COLUMNS}) VALUES {{}}", streams)
        execute_rows(self._store.connection, f"REPLACE INTO places ({_PLACE_COLUMNS}) VALUES {{}}", places)
        self._saved |= changed
        if len(self.streams) > len(self.places) + MOST_GONE * 1.1:
            self._drop_longest_gone()

    def _is_only_verified(self, record: Stream | Place) -> bool:
        if not isinstance(record, Stream) or record not in self._verified:
            return False
        return self._row(replace(record, is_verified=False)) == self._saved[record]

    def _row(self, record: Stream | Place) -> tuple[Any, ...]:
        if isinstance(record, Stream):
            return record.row(self._store.forgotten)
        name = reason = ""
        if record.is_noticed:
            name = self._store.forgotten.masked(printable(record.path or "?"))
            reason = self._store.forgotten.masked(printable(record.reason))
        return (
            record.key,
            record.stream,
            record.status,
            record.stamp.inode,
            record.stamp.size,
            record.stamp.modified,
            record.stamp.changed,
            record.reading,
            name,
            reason,
        )

    def _drop_longest_gone(self) -> None:
        gone = [stream for stream in self.streams.values() if self.is_gone(stream)]
        for stream in gone[:-MOST_GONE]:
            self._store.query("UPDATE sources SET has_untracked = 1 WHERE id = ?", [stream.source])
            self.remove_stream(stream)
        rejects.merge_tallies(self._store)
        in_use = "SELECT place FROM streams UNION SELECT key FROM places"
        self._store.query(f"DELETE FROM headers WHERE place NOT IN ({in_use})")
