"""Tells any process whether what was in the inbox at one moment has been imported."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from farpam_storage.inbox.content import Content, Fingerprint
from farpam_storage.inbox.listing import Inbox, Stamp
from farpam_storage.sources import Source
from farpam_storage.store.reader import Reader
from farpam_storage.store.series.readings import ReadingStore

#: Stands among the remaining files while readings wait for their events.
READINGS = "(levels of signals)"


class Backlog:
    """Notes what is in the inbox now. A file that is held or skipped has nothing more to give."""

    def __init__(self, inbox: Path | None, sources: Sequence[Source], state: Path | None = None) -> None:
        self._inbox = Inbox(inbox, sources, state)
        self._files = self._inbox.list().files
        self._edited: set[tuple[Fingerprint, Stamp]] = set()  #: so that no comparison is made twice

    def remaining(self, reader: Reader) -> list[str]:
        with reader.consistent() as connection:
            self._files = self._unread(reader, self._files)
            if any(self._inbox.stamp(path).inode != stamp.inode for path, stamp in self._files.items()):
                # One was renamed or compressed, so its rows may now be in any file.
                self._files = self._unread(reader, self._inbox.list().files)
            return sorted(self._files) + [READINGS] * ReadingStore(connection).unsettled()

    def _unread(self, reader: Reader, files: dict[str, Stamp]) -> dict[str, Stamp]:
        return {path: stamp for path, stamp in files.items() if not self._is_read(reader, path, stamp)}

    def _is_read(self, reader: Reader, path: str, noted: Stamp) -> bool:
        source = self._inbox.source_of(path)
        assert isinstance(source, Source)
        query = """SELECT inode, size, modified, changed, is_verified, length, crc
            FROM places LEFT JOIN streams ON streams.id = stream
            WHERE key = ? AND reading = ? AND status != 'reading'"""
        rows = reader.query(query, [reader.digest(path), source.reading_crc])
        if not rows:
            return False
        inode, size, modified, changed, is_verified, length, crc = rows[0]
        read = Stamp(inode, size, modified, changed)
        is_later = read.inode == noted.inode and read.size > noted.size and read.changed >= noted.changed
        if not is_later and read not in (noted, self._inbox.stamp(path)):
            return False
        return is_verified or not length or self._starts_with(path, Fingerprint(length, crc))

    def _starts_with(self, path: str, seen: Fingerprint) -> bool:
        """Makes the comparison of every byte that the importer has put off. True if it cannot be made."""
        try:
            descriptor, stamp = self._inbox.open(path)
            with closing(Content(descriptor, stamp.size)) as content:
                if (seen, stamp) not in self._edited and seen.starts(content.file()):
                    return True
        except OSError:
            return True
        self._edited.add((seen, stamp))
        return False
