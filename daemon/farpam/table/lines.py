"""Long output, as a stream of chunks of UTF-8."""

import codecs
import re
import sys
from collections.abc import Iterable, Iterator

from farpam.table.text import visible

#: Few enough that a chunk is still in the processor's cache when it is written.
LINES_AT_ONCE = 16_384

Chunk = bytes | memoryview

#: A row of CSV without its end. A line break between quotes belongs to a cell.
_CSV_ROW = re.compile(r'(?:"[^"]*"|[^"\n]+)+')


def json_array(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """An array of lines that each end in a comma and a newline."""
    yield b"["
    for number, chunk in enumerate(chunks):
        yield b",\n" if number else b"\n"
        yield chunk[:-2]
    yield b"\n]"


def write_chunks(chunks: Iterable[Chunk], format: str) -> None:
    """Writes to standard output: a table in the terminal's own encoding, and other formats in UTF-8.

    A chunk of a table or of CSV is whole rows. CSV is the one format that keeps control characters as they
    are, so on a terminal they are spelled out here.
    """
    if format == "table" and (encoding := codecs.lookup(sys.stdout.encoding).name) != "utf-8":
        chunks = (bytes(chunk).decode().encode(encoding, "backslashreplace") for chunk in chunks)
    if format == "csv" and sys.stdout.isatty():
        chunks = map(_visible_csv, chunks)
    sys.stdout.flush()
    for chunk in chunks:
        rest = memoryview(chunk)
        while rest:  # an unbuffered stream, as under PYTHONUNBUFFERED, may take only a part
            rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.flush()


def _visible_csv(chunk: Chunk) -> Chunk:
    return _CSV_ROW.sub(lambda row: visible(row[0]), bytes(chunk).decode()).encode()
