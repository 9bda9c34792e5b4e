"""Cuts a stream of text into whole lines for a parser, and keeps count of where it is."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import chain, pairwise

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_storage.formats.batch import REJECT_TEXT, FileError, Reject, UndecidedError
from farpam_storage.formats.cells import Table
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.options import LineRange, ReadOptions
from farpam_storage.formats.streams import MIB, marked_text, unix_lines, wrong_encoding
from farpam_storage.formats.text._delimited import count_lines

LONGEST_LINE = MIB
NOT_TEXT = "holds bytes that are not text: check `encoding`"
_MOST_HOLES = 64
_LINE_END = re.compile(rb"\r\n|\n|\r(?=.)", re.DOTALL)  # a CR at the very end may be half of a CRLF
_LEADING_BOM = re.compile("^\ufeff+", re.MULTILINE)
_NULS = re.compile(rb"\0+")


@dataclass(frozen=True)
class Part:
    """Some rows of an input, not yet converted."""

    table: Table | None
    rejects: Sequence[Reject] = ()
    cursor: Cursor | None = None  #: the place after them
    is_resumable: bool = True
    provisional: bool = False
    n_unlisted: int = 0  #: bad rows that are only counted
    skippable: LineRange | None = None  #: lines that, if they are bad rows, may not be data at all

    @property
    def n_rows(self) -> int:
        return (self.table.n_rows if self.table else 0) + len(self.rejects) + self.n_unlisted


class Rest(Enum):
    """What follows the lines that a parser is given."""

    AT_HAND = auto()
    UNWRITTEN = auto()  #: nothing yet, but the file may grow
    NOTHING = auto()


#: Takes whole lines of UTF-8, in which a NUL spoils its row, and the place before them. Gives one part or
#: more, whose cursors count the lines that were read. Unless nothing follows, it may leave the last lines.
Parser = Callable[[bytes, Cursor, Rest], Iterator[Part]]


def reject_text(data: bytes, start: int, end: int) -> str:
    text = data[start : min(end, start + 4 * REJECT_TEXT)].decode(errors="replace")
    return text.replace("\0", "")[:REJECT_TEXT]


def line_at(data: bytes, start: int) -> str:
    return reject_text(data, start, data.index(b"\n", start))


def without_lines(data: bytes, skipped: Sequence[LineRange], n_before: int = 0) -> bytes:
    """Empties the skipped lines, so that the others keep their numbers. `n_before` lines precede the data."""
    if all(each.last <= n_before for each in skipped):
        return data
    lines = data.split(b"\n")
    for each in skipped:
        for place in range(max(each.first - n_before - 1, 0), min(each.last - n_before, len(lines))):
            lines[place] = b""
    return b"\n".join(lines)


def _line_offsets(raw: bytes) -> Int64s:
    """Where each line starts, whatever ends the one before, and then where the last one ends."""
    codes = np.frombuffer(raw, np.uint8)
    is_end = codes == ord("\n")
    if b"\r" in raw:
        is_end |= (codes == ord("\r")) & ~np.append(is_end[1:], False)
    return np.concatenate([[0], np.flatnonzero(is_end) + 1, [len(raw)]])


class LineReader:
    """Holds at most a block and one line of the greatest length. The blocks are in `options.encoding`."""

    def __init__(self, parser: Parser, cursor: Cursor, options: ReadOptions) -> None:
        self._parser, self._cursor, self._options = parser, cursor, options
        self._buffer = b""
        # A log that goes on after a rotation has no titles or units, whose lines `skip_lines` counts.
        self._skipped = () if cursor.is_headless and not options.header else options.skip_lines

    def parts(self, blocks: Iterator[bytes], may_grow: bool) -> Iterator[Part]:
        at_end = Rest.UNWRITTEN if may_grow else Rest.NOTHING
        for block, following in pairwise(chain(blocks, [b""])):
            self._buffer += block
            yield from self._whole_lines(Rest.AT_HAND if following else at_end)
        if self._buffer.strip() and not self._cursor.in_long_line:
            cursor = self._cursor
            text = self._first_line()
            try:
                parts = list(self._parse(self._buffer, Rest.NOTHING))
            except FileError as error:
                parts = [Part(None, [Reject(cursor.line + 1, text, str(error))])]
            yield from (replace(part, cursor=cursor, provisional=True) for part in parts)

    def _first_line(self) -> str:
        return reject_text(self._buffer, 0, len(self._buffer))

    def _whole_lines(self, rest: Rest) -> Iterator[Part]:
        while self._pass_unreadable():
            end, is_next_long = self._end_of_short_lines()
            if rest is Rest.NOTHING and not is_next_long:
                end = len(self._buffer)
            if end:
                try:
                    yield from self._parse(self._buffer[:end], Rest.NOTHING if is_next_long else rest)
                except UndecidedError:
                    if rest is not Rest.AT_HAND or is_next_long or end > LONGEST_LINE:
                        raise
            if not is_next_long:
                return
            if not self._buffer.startswith(b"\0\0"):
                line = self._cursor.line + 1
                reject = Reject(
                    line, self._first_line(), f"the line is longer than {LONGEST_LINE // MIB} MiB"
                )
                self._advance(LONGEST_LINE, replace(self._cursor, in_long_line=True))
                yield Part(None, [] if self._options.skips(line) else [reject], self._cursor)

    def _pass_unreadable(self) -> bool:
        """Passes the rest of a long line, and NUL bytes before a line. Says whether anything is left."""
        if self._cursor.in_long_line:
            if not (found := _LINE_END.search(self._buffer)):
                self._advance(len(self._buffer.removesuffix(b"\r")), self._cursor)
                return False
            self._advance(found.end(), replace(self._cursor, line=self._cursor.line + 1, in_long_line=False))
        if hole := _NULS.match(self._buffer):
            # The start of the next line may be in the hole, so one NUL is left to spoil it. A file starts
            # with a hole when it was truncated under its writer, and then a header or a whole row follows.
            is_truncated = not self._cursor.line and (self._cursor.is_headless or not self._options.header)
            self._advance(hole.end() if is_truncated else hole.end() - 1, self._cursor)
        return bool(self._buffer)

    def _end_of_short_lines(self) -> tuple[int, bool]:
        """Where the whole lines end, up to the first that is too long, and whether there is such a line."""
        buffer, end = self._buffer, 0
        while True:
            stop = end + LONGEST_LINE + 1
            last = buffer.rfind(b"\n", end, stop)
            last = max(last, buffer.rfind(b"\r", max(last, end), min(stop, len(buffer) - 1)))
            if last < 0:
                return end, len(buffer) - buffer.endswith(b"\r") >= stop
            end = last + 1 + buffer.startswith(b"\r\n", last)

    def _parse(self, raw: bytes, rest: Rest) -> Iterator[Part]:
        first_line = self._cursor.line
        data = unix_lines(raw)
        if not data.endswith(b"\n"):
            data += b"\n"
        data = self._decoded(without_lines(data, self._skipped, first_line))
        if b"\0" in data:
            data = _NULS.sub(b"\0", data)
        n_lines = count_lines(data)
        offsets = None
        for part in self._parser(data, self._cursor, rest):
            assert part.cursor
            start, end = self._cursor.line - first_line, part.cursor.line - first_line
            if start == 0 and end == n_lines:
                n_bytes = len(raw)
            else:
                offsets = _line_offsets(raw) if offsets is None else offsets
                n_bytes = int(offsets[end] - offsets[start])
            self._advance(n_bytes, replace(part.cursor, offset=self._cursor.offset, holes=self._cursor.holes))
            yield replace(part, cursor=self._cursor)

    def _decoded(self, raw: bytes) -> bytes:
        """UTF-8, with a NUL for bytes that are not in the encoding."""
        encoding = self._options.encoding
        if encoding is None and raw.isascii():
            return raw
        try:
            text = raw.decode(encoding or "utf-8")
        except UnicodeDecodeError as error:
            if encoding is None:  # with one that the user chose, it is the line that is at fault
                line = self._cursor.line + raw.count(b"\n", 0, error.start) + 1
                raise wrong_encoding(f"line {line}", encoding) from None
            text = marked_text(raw, encoding)
        return (_LEADING_BOM.sub("", text) if "\ufeff" in text else text).encode(errors="replace")

    def _advance(self, n_bytes: int, cursor: Cursor) -> None:
        holes = cursor.holes
        if self._buffer.find(b"\0", 0, n_bytes) >= 0:
            starts = (cursor.offset + run.start() for run in _NULS.finditer(self._buffer, 0, n_bytes))
            holes = (*holes, *starts)[-_MOST_HOLES:]
        self._cursor = replace(cursor, offset=cursor.offset + n_bytes, holes=holes)
        self._buffer = self._buffer[n_bytes:]
