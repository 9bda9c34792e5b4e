"""An open file, and the checksums by which it is recognised. Names and inodes are reused, so bytes decide."""

import errno
import io
import os
import zlib
from functools import cached_property
from typing import BinaryIO, NamedTuple, Self, cast

from farpam_storage.formats.raw.compression import GZIP_FAILURES, open_gzip, starts_like_gzip
from farpam_storage.formats.raw.virtual_file import VirtualFile

#: How many bytes at either end of a file are compared when there is no time to compare them all.
SAMPLE_BYTES = 4096
_BLOCK_BYTES = 1 << 20
#: Only a file that ends in this many NUL bytes is checked for being sparse.
_SPARSE_HINT_BYTES = 8
#: An inode or a time may be too large for a column of SQLite, so it is taken modulo this.
_INTEGER_LIMIT = 2**63


class FileStamp(NamedTuple):
    """What `stat` says of a file. While it stays the same, the file is taken to be unchanged."""

    inode: int = 0
    size: int = 0
    modified: int = 0  #: mtime, in nanoseconds
    changed: int = 0  #: ctime, in nanoseconds

    @classmethod
    def of(cls, status: os.stat_result) -> "FileStamp":
        inode = status.st_ino % _INTEGER_LIMIT
        modified = status.st_mtime_ns % _INTEGER_LIMIT
        return cls(inode, status.st_size, modified, status.st_ctime_ns)

    def has_grown_from(self, earlier: "FileStamp") -> bool:
        return self.inode == earlier.inode and self.size > earlier.size


class OpenFile:
    """A file's bytes, up to the size that it had when it was opened. It owns the descriptor."""

    def __init__(self, descriptor: int, stamp: FileStamp) -> None:
        self.descriptor = descriptor
        self.stamp = stamp
        self.size = stamp.size
        self._leave_out_final_hole()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        os.close(self.descriptor)

    def read(self, start: int, stop: int) -> bytes:
        n_bytes = max(min(stop, self.size) - start, 0)
        return os.pread(self.descriptor, n_bytes, start)

    def crc(self, start: int, stop: int, crc: int = 0) -> int:
        """The CRC-32 of these bytes. `crc` is that of the bytes before them, if it is to be continued."""
        for offset in range(start, stop, _BLOCK_BYTES):
            block = self.read(offset, min(offset + _BLOCK_BYTES, stop))
            crc = zlib.crc32(block, crc)
        return crc

    @cached_property
    def written_length(self) -> int:
        """The size without NUL bytes at the end, which may be room for data that is still to come."""
        stop = self.size
        n_bytes = SAMPLE_BYTES
        while stop > 0:
            start = max(stop - n_bytes, 0)
            written = self.read(start, stop).rstrip(b"\0")
            if written:
                return start + len(written)
            stop = start
            n_bytes = _BLOCK_BYTES
        return 0

    @property
    def is_gzip(self) -> bool:
        return starts_like_gzip(self.read(0, SAMPLE_BYTES))

    def raw(self) -> BinaryIO:
        """A new file object at the start of the bytes. Each has a position of its own."""
        return io.BufferedReader(VirtualFile(self._read_into, self.size))

    def unzipped(self) -> BinaryIO:
        """As `raw`, but decompressed if the file is gzip."""
        if self.is_gzip:
            return open_gzip(self.raw())
        return self.raw()

    def _read_into(self, buffer: memoryview, offset: int) -> int:
        return os.preadv(self.descriptor, [buffer], offset)

    def _leave_out_final_hole(self) -> None:
        """Shortens `size` if the file is sparse and ends in a large hole, which could take hours to read."""
        if self.size <= _BLOCK_BYTES or any(self.read(self.size - _SPARSE_HINT_BYTES, self.size)):
            return
        end = self._end_of_data()
        if self.size - end > _BLOCK_BYTES:
            self.size = end

    def _end_of_data(self) -> int:
        end = 0
        try:
            while end < self.size:
                start = os.lseek(self.descriptor, end, os.SEEK_DATA)
                end = os.lseek(self.descriptor, start, os.SEEK_HOLE)
        except OSError as error:
            has_no_more_data = error.errno == errno.ENXIO
            return end if has_no_more_data else self.size
        return end


def read_some(file: BinaryIO, n_bytes: int) -> bytes:
    """Up to `n_bytes`. A gzip file that is damaged or cut short gives what comes before the fault."""
    blocks = []
    try:
        while n_bytes:
            block = cast(io.BufferedIOBase, file).read1(n_bytes)
            if not block:
                break
            blocks.append(block)
            n_bytes -= len(block)
    except GZIP_FAILURES:
        pass
    return b"".join(blocks)


def starts_with(file: BinaryIO, prefix: BinaryIO) -> bool:
    """Whether `file` starts with all the bytes of `prefix`."""
    n_bytes = SAMPLE_BYTES  # most files differ at once
    while block := read_some(prefix, n_bytes):
        if read_some(file, len(block)) != block:
            return False
        n_bytes = _BLOCK_BYTES
    return True


class Fingerprint(NamedTuple):
    """CRC-32s of the first `length` bytes of a file."""

    length: int = 0
    crc: int = 0  #: of all those bytes
    head_crc: int = 0  #: of the first `SAMPLE_BYTES` of them
    end_crc: int = 0  #: of the last `SAMPLE_BYTES` of them

    def extended(self, content: OpenFile) -> "Fingerprint":
        """The fingerprint of all of `content`, on the assumption that it starts with this one's bytes."""
        length = max(content.written_length, self.length)
        crc = content.crc(self.length, length, self.crc)
        head_crc, end_crc = _sample_crcs(content, length)
        return Fingerprint(length, crc, head_crc, end_crc)

    def may_be_prefix_of(self, content: OpenFile) -> bool:
        """A quick check, of the bytes at either end only."""
        if content.size < self.length:
            return False
        return _sample_crcs(content, self.length) == (self.head_crc, self.end_crc)

    def is_prefix_of(self, file: BinaryIO) -> bool:
        """Checks every byte, and leaves the file's position just after them."""
        crc = 0
        n_left = self.length
        while n_left:
            block = read_some(file, min(n_left, _BLOCK_BYTES))
            if not block:
                return False
            crc = zlib.crc32(block, crc)
            n_left -= len(block)
        return crc == self.crc


def _sample_crcs(content: OpenFile, length: int) -> tuple[int, int]:
    """The `head_crc` and `end_crc` of the first `length` bytes."""
    head_crc = content.crc(0, min(length, SAMPLE_BYTES))
    if length <= SAMPLE_BYTES:
        return head_crc, head_crc
    return head_crc, content.crc(length - SAMPLE_BYTES, length)
