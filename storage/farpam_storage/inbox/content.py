"""Knows a file by its bytes, since names and inodes are reused."""

import errno
import gzip
import io
import os
import zlib
from functools import cached_property
from typing import BinaryIO, NamedTuple, cast

from farpam_storage.formats.window import Window

#: How many bytes at either end are looked at when there is no time to check them all.
GLIMPSE = 4096
_BLOCK = 1 << 20


class Content:
    """An open file, up to the size that it had when it was opened. Closing it closes the descriptor."""

    def __init__(self, descriptor: int, size: int) -> None:
        self.descriptor = descriptor
        self.size = size
        if (
            size > _BLOCK
            and not any(self.at(size - 8, size))
            and (end := self._end_of_data()) < size - _BLOCK
        ):
            self.size = end

    def close(self) -> None:
        os.close(self.descriptor)

    def at(self, start: int, stop: int) -> bytes:
        return os.pread(self.descriptor, max(min(stop, self.size) - start, 0), start)

    def crc(self, start: int, stop: int, crc: int = 0) -> int:
        for offset in range(start, stop, _BLOCK):
            crc = zlib.crc32(self.at(offset, min(offset + _BLOCK, stop)), crc)
        return crc

    @cached_property
    def written_length(self) -> int:
        """The size without NUL bytes at the end, which may be room for data that is still to come."""
        stop, block = self.size, GLIMPSE
        while stop > 0:
            start = max(stop - block, 0)
            if written := len(self.at(start, stop).rstrip(b"\0")):
                return start + written
            stop, block = start, _BLOCK
        return 0

    def _end_of_data(self) -> int:
        """Where the hole at the end of a sparse file starts. It could take hours to read."""
        end = 0
        try:
            while end < self.size:
                end = os.lseek(self.descriptor, os.lseek(self.descriptor, end, os.SEEK_DATA), os.SEEK_HOLE)
        except OSError as error:
            return end if error.errno == errno.ENXIO else self.size
        return end

    def file(self) -> BinaryIO:
        return io.BufferedReader(Window(self._fill, self.size))

    def _fill(self, room: memoryview, offset: int) -> int:
        return os.preadv(self.descriptor, [room], offset)

    @property
    def is_gzip(self) -> bool:
        return self.at(0, 2) == b"\x1f\x8b"

    def unzipped(self) -> BinaryIO:
        return cast(BinaryIO, gzip.GzipFile(fileobj=self.file())) if self.is_gzip else self.file()


def read_some(file: BinaryIO, n_bytes: int) -> bytes:
    """That many bytes, or as many as there are before a gzip breaks off."""
    parts = []
    try:
        while n_bytes and (part := cast(io.BufferedIOBase, file).read1(n_bytes)):
            parts.append(part)
            n_bytes -= len(part)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        pass
    return b"".join(parts)


def starts(whole: BinaryIO, part: BinaryIO) -> bool:
    """Whether one file is the start of another."""
    n_bytes = GLIMPSE
    while block := read_some(part, n_bytes):
        if read_some(whole, len(block)) != block:
            return False
        n_bytes = _BLOCK
    return True


class Fingerprint(NamedTuple):
    """CRC-32s of the first `length` bytes of a file: of all of them, and of a glimpse at either end."""

    length: int = 0
    crc: int = 0
    head: int = 0
    edge: int = 0

    def extended(self, content: Content) -> "Fingerprint":
        """That of all the content, if it starts with the bytes that this one is of."""
        length = max(content.written_length, self.length)
        return Fingerprint(length, content.crc(self.length, length, self.crc), *_ends(content, length))

    def seems_to_start(self, content: Content) -> bool:
        return content.size >= self.length and _ends(content, self.length) == (self.head, self.edge)

    def starts(self, file: BinaryIO) -> bool:
        """Checks every byte, and leaves the file just after them."""
        crc, left = 0, self.length
        while left and (block := read_some(file, min(left, _BLOCK))):
            crc, left = zlib.crc32(block, crc), left - len(block)
        return not left and crc == self.crc


def _ends(content: Content, length: int) -> tuple[int, int]:
    head = content.crc(0, min(length, GLIMPSE))
    return head, content.crc(length - GLIMPSE, length) if length > GLIMPSE else head
