"""Unpacks gzip: files, within limits on how far they may expand, and the bodies of requests."""

import gzip
import io
import zlib
from collections.abc import Iterator
from typing import BinaryIO, cast

from farpam_storage.formats.batch import FileError
from farpam_storage.formats.raw.limits import EXPANSION_RATIO, LARGEST_DOCUMENT, largest_unpacked_size

#: What reading from `open_gzip` raises if the data is damaged or cut short.
GZIP_FAILURES = (EOFError, gzip.BadGzipFile, zlib.error)
_SIGNATURE = b"\x1f\x8b"
#: Compressed bytes are fetched so few at a time that their count shows how far they have expanded.
_PACKED_STEP = 8192


class DamagedGzipError(FileError):
    """Data starts like gzip, but cannot be unpacked to its end."""


def starts_like_gzip(data: bytes) -> bool:
    return data.startswith(_SIGNATURE)


def is_gzip(file: BinaryIO) -> bool:
    """Whether a file starts like gzip. Moves its position."""
    file.seek(0)
    return starts_like_gzip(file.read(len(_SIGNATURE)))


def open_gzip(file: BinaryIO | io.RawIOBase) -> BinaryIO:
    """The content of a gzip file, with no limit on its size."""
    return cast(BinaryIO, gzip.GzipFile(fileobj=file, mode="rb"))


def gunzip(data: bytes, most_bytes: int) -> bytes:
    """The content of gzip data, up to `most_bytes`. Raises DamagedGzipError."""
    return _read(open_gzip(io.BytesIO(data)), most_bytes)


def unpacked_blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    """The content of a gzip file, in blocks of `size` bytes. Raises FileError if it expands too far.

    While the content is over the ratio, its blocks are held back. So no work is spent on parsing a file that
    will be refused.
    """
    packed = _CountingFile(file)
    held: list[bytes] = []
    n_unpacked = 0
    with open_gzip(packed) as content:
        while block := _read(content, size):
            held.append(block)
            n_unpacked += len(block)
            if n_unpacked > largest_unpacked_size(packed.n_read) or len(held) * size > LARGEST_DOCUMENT:
                raise FileError(
                    "the gzip data expands over {ratio} times",
                    "if that is right, unpack it",
                    ratio=EXPANSION_RATIO,
                )
            if n_unpacked <= EXPANSION_RATIO * packed.n_read:
                yield from held
                held.clear()
    yield from held


def _read(content: BinaryIO, size: int) -> bytes:
    try:
        return content.read(size)
    except GZIP_FAILURES as error:
        raise DamagedGzipError(
            "the gzip data is damaged or cut short ({detail})", detail=str(error)
        ) from None


class _CountingFile(io.RawIOBase):
    """Reads a file from its start and counts the bytes. Others may move its position between two reads."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.n_read = 0

    def read(self, size: int = -1) -> bytes:
        self._file.seek(self.n_read)
        data = self._file.read(min(size, _PACKED_STEP))
        self.n_read += len(data)
        return data
