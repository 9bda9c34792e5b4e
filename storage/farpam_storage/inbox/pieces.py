"""Reads a file of the inbox. A log that goes on after a rotation without a header keeps the one it had."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from farpam_storage.formats.batch import FileError
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.files import Piece, read_pieces
from farpam_storage.formats.names import printable
from farpam_storage.inbox.content import Content, read_some
from farpam_storage.inbox.registry import Stream
from farpam_storage.sources import Source, unrotated
from farpam_storage.store.writer import Store

_BLOCK = 1 << 16


def remember_header(store: Store, stream: Stream) -> None:
    if stream.cursor and stream.has_given and (cursor := Cursor.unpack(stream.cursor)).header:
        masked = store.forgotten.masked_cursor(cursor.without_header().pack())
        store.query("REPLACE INTO headers (place, cursor) VALUES (?, ?)", [stream.place, masked])


def pieces_of(
    store: Store, content: Content, path: str, source: Source, resumed: bytes | None = None
) -> Iterator[Piece]:
    def read(file: BinaryIO, cursor: Cursor | None) -> Iterator[Piece]:
        return read_pieces(file, printable(path), source.read, cursor, changes=source.signals.changes)

    cursor = Cursor.unpack(resumed) if resumed else None
    if not (cursor and cursor.header):
        header = store.value("SELECT cursor FROM headers WHERE place = ?", [store.digest(unrotated(path))])
        if header and _is_good_row(read(_first_line(content), Cursor.unpack(header))):
            cursor = Cursor.unpack(header)
    yield from read(content.file(), cursor)


def _first_line(content: Content) -> BinaryIO:
    """A writer that keeps its offset after a truncation leaves NUL bytes before it."""
    file = content.unzipped()
    while (block := read_some(file, _BLOCK)) and not block.strip(b"\0") and not content.is_gzip:
        pass
    line, newline, _ = (block + read_some(file, _BLOCK)).lstrip(b"\0").partition(b"\n")
    return io.BytesIO(line + newline)


def _is_good_row(pieces: Iterator[Piece]) -> bool:
    """Neither a title nor a header can be one, since it has no time."""
    try:
        batches = [piece.batch for piece in pieces]
    except FileError:
        return False
    return any(batch.n_rows > batch.n_rejected for batch in batches)
