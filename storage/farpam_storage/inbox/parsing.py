"""Parses a file of the inbox. A log that goes on after a rotation without a header keeps the one it had."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from farpam_storage.formats.batch import Batch, FileError
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.inputs.files import read_pieces
from farpam_storage.formats.inputs.pieces import FilePiece
from farpam_storage.formats.names import printable
from farpam_storage.inbox.content import OpenFile, read_some
from farpam_storage.inbox.keys import key_of
from farpam_storage.inbox.listing import Inbox
from farpam_storage.inbox.tracked import TrackedFile
from farpam_storage.sources import Source, unrotated
from farpam_storage.state import StateError
from farpam_storage.store.files import tracking
from farpam_storage.store.writer import Store

#: A first line that is longer than this may not be recognised as a row.
_BLOCK_BYTES = 1 << 16


def remember_header(store: Store, file: TrackedFile) -> None:
    """Keeps the header of a file that has left its path, for the next file there."""
    if not file.cursor or not file.has_given:
        return
    cursor = Cursor.unpack(file.cursor)
    if cursor.header:
        masked = store.forgotten.masked_cursor(cursor.without_header().pack())
        assert masked is not None
        tracking.save_header(store, file.path_key, masked)


def pieces_of(
    store: Store,
    content: OpenFile,
    path: str,
    source: Source,
    inbox: Inbox,
    packed_cursor: bytes | None = None,
) -> Iterator[FilePiece]:
    """The file's rows from the cursor on, or from its start. Nothing is read until the first is asked for."""

    def parse(file: BinaryIO, cursor: Cursor | None) -> Iterator[FilePiece]:
        return read_pieces(file, printable(path), source.read, cursor, changes=source.signals.changes)

    cursor = Cursor.unpack(packed_cursor) if packed_cursor else None
    if cursor is None or not cursor.header:
        inherited = tracking.find_header(store, key_of(store, inbox, unrotated(path), source))
        if inherited and _has_good_row(parse(_first_line(content), Cursor.unpack(inherited))):
            cursor = Cursor.unpack(inherited)
    yield from parse(content.raw(), cursor)


def readable_batches(store: Store, inbox: Inbox, path: str, source: Source) -> Iterator[Batch]:
    """The file's rows up to its first fault, if it has one. Reporting that is left to the import."""
    try:
        with inbox.open(path) as content:
            for piece in pieces_of(store, content, path, source, inbox):
                yield piece.batch
    except StateError:
        raise
    except Exception:
        return


def _first_line(content: OpenFile) -> BinaryIO:
    """The line after any NUL bytes. A program leaves those if it keeps its offset after a truncation."""
    file = content.unzipped()
    block = read_some(file, _BLOCK_BYTES)
    if not content.is_gzip:  # a small gzip file could unpack to almost endless NUL bytes
        while block and not block.strip(b"\0"):
            block = read_some(file, _BLOCK_BYTES)
    start = (block + read_some(file, _BLOCK_BYTES)).lstrip(b"\0")
    line, line_break, _ = start.partition(b"\n")
    return io.BytesIO(line + line_break)


def _has_good_row(pieces: Iterator[FilePiece]) -> bool:
    """A title or a header is never a good row, since it has no time."""
    try:
        batches = [piece.batch for piece in pieces]
    except FileError:
        return False
    return any(batch.n_rows > batch.n_rejected for batch in batches)
