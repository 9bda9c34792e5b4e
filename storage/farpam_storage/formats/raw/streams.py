"""Reads a file in blocks of bounded size."""

import io
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from farpam_storage.formats.batch import FileError
from farpam_storage.formats.raw.compression import is_gzip, unpacked_blocks
from farpam_storage.formats.raw.limits import LARGEST_DOCUMENT, MIB

#: Most files have no NUL bytes at their end, so the first look there is short.
_FIRST_TAIL_BYTES = 64


def file_size(file: BinaryIO) -> int:
    """In bytes. Moves the file's position."""
    return file.seek(0, io.SEEK_END)


def data_end(file: BinaryIO, start: int) -> int:
    """Where the data after `start` ends. NUL bytes at the end are room for data that has yet to arrive."""
    end = file_size(file)
    tail_size = _FIRST_TAIL_BYTES
    while end > start:
        tail_start = max(start, end - tail_size)
        file.seek(tail_start)
        data = file.read(end - tail_start).rstrip(b"\0")
        if data:
            return tail_start + len(data)
        end = tail_start
        tail_size = MIB
    return start


def plain_blocks(file: BinaryIO, start: int, end: int, size: int) -> Iterator[bytes]:
    """The bytes from `start` to `end`, as they are. Others may move the position between two blocks."""
    while start < end:
        file.seek(start)
        block = file.read(min(size, end - start))
        if not block:
            return
        start += len(block)
        yield block


def all_blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    """The whole content, unpacked if it is gzip."""
    if is_gzip(file):
        return unpacked_blocks(file, size)
    return plain_blocks(file, 0, file_size(file), size)


def joined_blocks(blocks: Iterable[bytes]) -> bytes:
    """All the blocks as one. Raises FileError if that is too much to hold."""
    kept = []
    n_bytes = 0
    for block in blocks:
        kept.append(block)
        n_bytes += len(block)
        if n_bytes > LARGEST_DOCUMENT:
            raise FileError(
                "a file in this format may hold at most {size} MiB", "split it", size=LARGEST_DOCUMENT // MIB
            )
    return b"".join(kept)
