"""Reads a file as bounded blocks of bytes, and decodes text."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from farpam_storage.formats.batch import FileError

MIB = 1 << 20
#: A gzip file may hold this much, and this many times its own size on top. Real logs shrink 10 to 50 times.
GZIP_ALLOWANCE, GZIP_RATIO = 32 * MIB, 200
#: The most that is held in memory of a format that cannot be read in pieces.
LARGEST_DOCUMENT = 512 * MIB
_NOT_DECODED = re.compile("[\udc80-\udcff]+")


def is_gzip(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(2) == b"\x1f\x8b"


def data_end(file: BinaryIO, start: int) -> int:
    """Where the file ends, leaving out trailing NUL bytes: they are room for data that has yet to arrive."""
    end, size = file.seek(0, io.SEEK_END), 64
    while end > start:
        first = max(start, end - size)
        file.seek(first)
        if kept := len(file.read(end - first).rstrip(b"\0")):
            return first + kept
        end, size = first, MIB
    return start


def plain_blocks(file: BinaryIO, start: int, end: int, size: int) -> Iterator[bytes]:
    """Others may move the file's position between two blocks."""
    while start < end:
        file.seek(start)
        if not (block := file.read(min(size, end - start))):
            return
        start += len(block)
        yield block


def all_blocks(file: BinaryIO, size: int) -> Iterator[bytes]:
    """The whole content, unpacked if it is gzip."""
    if not is_gzip(file):
        return plain_blocks(file, 0, file.seek(0, io.SEEK_END), size)
    return _unpacked_blocks(_Packed(file), size)


class _Packed(io.RawIOBase):
    """Gives a file's bytes a few at a time, so that their count shows how far they expand."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.n_read = file, 0

    def read(self, size: int = -1) -> bytes:
        self._file.seek(self.n_read)
        data = self._file.read(min(size, 8192))
        self.n_read += len(data)
        return data


def _unpacked_blocks(packed: _Packed, size: int) -> Iterator[bytes]:
    """Blocks that expand too much are held back, so that no work is spent on a file that will be refused."""
    held, n_bytes = [], 0
    try:
        with gzip.GzipFile(fileobj=packed, mode="rb") as unpacked:
            while block := unpacked.read(size):
                held.append(block)
                n_bytes += len(block)
                excess = n_bytes - GZIP_RATIO * packed.n_read
                if excess > GZIP_ALLOWANCE or len(held) * size > LARGEST_DOCUMENT:
                    raise FileError(
                        f"the gzip data expands over {GZIP_RATIO} times: if that is right, unpack it"
                    )
                if excess <= 0:
                    yield from held
                    held.clear()
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FileError(f"the gzip data is damaged or cut short ({error})") from None
    yield from held


def joined(blocks: Iterable[bytes]) -> bytes:
    parts, n_bytes = [], 0
    for block in blocks:
        parts.append(block)
        if (n_bytes := n_bytes + len(block)) > LARGEST_DOCUMENT:
            raise FileError(f"a file in this format may hold at most {LARGEST_DOCUMENT // MIB} MiB: split it")
    return b"".join(parts)


def keeps_lines(encoding: str | None) -> bool:
    """Whether lines can be found in the bytes and decoded one by one, as they cannot in UTF-16."""
    return "\r\n".encode(encoding or "utf-8").removeprefix(codecs.BOM_UTF8) == b"\r\n"


def as_utf8(blocks: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    try:
        for text in codecs.iterdecode(blocks, encoding or "utf-8"):
            yield text.encode()
    except UnicodeError:
        raise wrong_encoding("the text", encoding) from None


def marked_text(raw: bytes, encoding: str) -> str:
    """The text, with a NUL and a question mark for bytes that are not in the encoding. They spoil a row."""
    if keeps_lines(encoding):
        return _NOT_DECODED.sub("\0?", raw.decode(encoding, "surrogateescape"))
    return raw.decode(encoding, "replace").replace("\N{REPLACEMENT CHARACTER}", "\0?")


def wrong_encoding(what: str, encoding: str | None) -> FileError:
    return FileError(
        f"{what} is not {(encoding or 'utf-8').upper()}: give `encoding`, such as cp1252 or utf-16"
    )


def unix_lines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data
