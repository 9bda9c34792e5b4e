"""Cuts a stream of text into whole lines for a parser, and keeps the cursor.

A file has a run of NUL bytes where a crash lost data, or where data has yet to arrive.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.messages import Message
from farpam_storage.formats.batch import REJECT_TEXT, FileError, Reject, UndecidedError
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.options import LineRange, ReadOptions
from farpam_storage.formats.parts import InputPart
from farpam_storage.formats.raw.decoding import check_utf8, utf8_with_placeholders, without_byte_order_marks
from farpam_storage.formats.raw.limits import LONGEST_LINE, MIB
from farpam_storage.formats.text._delimited import count_lines

NOT_TEXT = Message("holds bytes that are not text: check `encoding`")
_TOO_LONG = Message("the line is longer than {size} MiB", size=LONGEST_LINE // MIB)
#: A cursor remembers so many of the latest runs of NULs.
_MOST_NUL_RUNS = 64
_MOST_BYTES_PER_CHARACTER = 4
_LINE_END = re.compile(rb"\r\n|\n|\r(?=.)", re.DOTALL)  # a CR at the very end may be half of a CRLF
_NUL_RUN = re.compile(rb"\0+")


class Remainder(Enum):
    """What follows the lines that a parser is given."""

    AT_HAND = auto()  #: more text, which the parser gets next
    UNWRITTEN = auto()  #: nothing yet, but the file may grow
    NOTHING = auto()


#: Takes whole lines of UTF-8, the place before them, and what follows them. A row that holds a NUL is bad.
#: Gives one part or more, whose cursors count the lines that it has read. Unless NOTHING follows, it may
#: leave the last lines, and then gets them again with more.
LineParser = Callable[[bytes, Cursor, Remainder], Iterator[InputPart]]


def reject_text(data: bytes, start: int, end: int) -> str:
    """As much of `data[start:end]` as a reject keeps."""
    end = min(end, start + _MOST_BYTES_PER_CHARACTER * REJECT_TEXT)
    text = data[start:end].decode(errors="replace")
    return text.replace("\0", "")[:REJECT_TEXT]


def rest_of_line(data: bytes, start: int) -> str:
    """The text from `start` to the next newline, as a reject keeps it."""
    return reject_text(data, start, data.index(b"\n", start))


def with_newlines(data: bytes) -> bytes:
    """The text with a newline at the end of each line, in place of CRLF, CR or nothing."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def without_lines(data: bytes, skipped: Sequence[LineRange], n_before: int = 0) -> bytes:
    """Empties the skipped lines, so that the others keep their numbers. `n_before` lines precede the data."""
    if all(each.last <= n_before for each in skipped):
        return data
    lines = data.split(b"\n")
    for each in skipped:
        start = max(each.first - 1 - n_before, 0)
        stop = min(each.last - n_before, len(lines))
        for index in range(start, stop):
            lines[index] = b""
    return b"\n".join(lines)


def _line_offsets(raw: bytes) -> Int64s:
    """Where each line starts, whatever ends the one before, and then where the last one ends."""
    codes = np.frombuffer(raw, np.uint8)
    is_end = codes == ord("\n")
    if b"\r" in raw:
        is_before_newline = np.append(is_end[1:], [False])
        is_end |= (codes == ord("\r")) & ~is_before_newline
    return np.concatenate([[0], np.flatnonzero(is_end) + 1, [len(raw)]])


class _ShortLines(NamedTuple):
    """The whole lines at the start of a buffer, up to the first that is too long."""

    end: int
    is_next_long: bool


def _short_lines(buffer: bytes) -> _ShortLines:
    """Jumps from one line end to the last within LONGEST_LINE of it, and so looks at few of them."""
    n_certain = len(buffer) - 1 if buffer.endswith(b"\r") else len(buffer)  # that CR may be half of a CRLF
    end = 0
    while True:
        stop = end + LONGEST_LINE + 1
        newline = buffer.rfind(b"\n", end, stop)
        carriage_return = buffer.rfind(b"\r", max(newline, end), min(stop, n_certain))
        last = max(newline, carriage_return)
        if last < 0:
            return _ShortLines(end, is_next_long=n_certain >= stop)
        end = last + 2 if buffer.startswith(b"\r\n", last) else last + 1


class LineReader:
    """Feeds a parser from blocks of text. It holds at most a block and one line of the greatest length."""

    def __init__(self, parser: LineParser, cursor: Cursor, options: ReadOptions, *, is_decoded: bool) -> None:
        """The blocks start at `cursor`. They are in `options.encoding`, or valid UTF-8 if `is_decoded`."""
        self._parser = parser
        self._cursor = cursor
        self._options = options
        self._is_decoded = is_decoded
        self._buffer = b""  #: the bytes from the cursor on
        # A log that goes on after a rotation has no titles or units, whose lines `skip_lines` counts.
        goes_on_after_rotation = cursor.is_headless and not options.header
        self._skipped = () if goes_on_after_rotation else options.skip_lines

    def parts(self, blocks: Iterator[bytes], *, may_grow: bool) -> Iterator[InputPart]:
        """All the rows. If the file `may_grow`, those that are not finished come last, as provisional."""
        at_end = Remainder.UNWRITTEN if may_grow else Remainder.NOTHING
        for block, next_block in pairwise(chain(blocks, [b""])):
            self._buffer += block
            yield from self._whole_lines(Remainder.AT_HAND if next_block else at_end)
        if self._buffer.strip() and not self._cursor.in_long_line:
            yield from self._provisional_parts()

    def _provisional_parts(self) -> list[InputPart]:
        """What is left, parsed as if the file ended here. The cursor stays before it."""
        cursor = self._cursor
        text = self._buffer_text()
        try:
            parts = list(self._parse(self._buffer, Remainder.NOTHING))
        except FileError as error:
            parts = [InputPart(None, [Reject(cursor.line + 1, text, error.message)])]
        return [replace(part, cursor=cursor, provisional=True) for part in parts]

    def _buffer_text(self) -> str:
        return reject_text(self._buffer, 0, len(self._buffer))

    def _whole_lines(self, remainder: Remainder) -> Iterator[InputPart]:
        """Parses the whole lines in the buffer, and rejects those that are too long."""
        while self._pass_unreadable():
            end, is_next_long = _short_lines(self._buffer)
            if not is_next_long:
                yield from self._last_lines(end, remainder)
                return
            if end:
                yield from self._parse(self._buffer[:end], Remainder.NOTHING)
            if not self._buffer.startswith(b"\0\0"):  # a long run of NULs is no line, and is passed next
                yield self._reject_long_line()

    def _last_lines(self, end: int, remainder: Remainder) -> Iterator[InputPart]:
        """Parses the buffer up to `end`, or all of it if nothing follows."""
        if remainder is Remainder.NOTHING:
            end = len(self._buffer)
        if not end:
            return
        try:
            yield from self._parse(self._buffer[:end], remainder)
        except UndecidedError:
            may_wait_for_more = remainder is Remainder.AT_HAND and end <= LONGEST_LINE
            if not may_wait_for_more:
                raise

    def _reject_long_line(self) -> InputPart:
        line = self._cursor.line + 1
        rejects = [] if self._options.skips(line) else [Reject(line, self._buffer_text(), _TOO_LONG)]
        self._advance(LONGEST_LINE, replace(self._cursor, in_long_line=True))
        return InputPart(None, rejects, self._cursor)

    def _pass_unreadable(self) -> bool:
        """Passes the rest of a long line, and any NULs before a line. Says whether anything is left."""
        if self._cursor.in_long_line:
            line_end = _LINE_END.search(self._buffer)
            if line_end is None:
                self._advance(len(self._buffer.removesuffix(b"\r")), self._cursor)
                return False
            next_line = replace(self._cursor, line=self._cursor.line + 1, in_long_line=False)
            self._advance(line_end.end(), next_line)
        nuls = _NUL_RUN.match(self._buffer)
        if nuls:
            # NULs may have taken the place of the start of the next line, so one is left to make that a bad
            # row. But at the start of a file that was truncated under its writer, a whole line follows them.
            is_truncated = not self._cursor.line and (self._cursor.is_headless or not self._options.header)
            self._advance(nuls.end() if is_truncated else nuls.end() - 1, self._cursor)
        return bool(self._buffer)

    def _parse(self, raw: bytes, remainder: Remainder) -> Iterator[InputPart]:
        """Parses the start of the buffer, and moves the cursor past the lines of each part."""
        n_before = self._cursor.line
        data = self._for_parser(raw)
        n_lines = count_lines(data)
        offsets = None
        for part in self._parser(data, self._cursor, remainder):
            assert part.cursor
            start = self._cursor.line - n_before
            end = part.cursor.line - n_before
            if start == 0 and end == n_lines:
                n_bytes = len(raw)
            else:
                if offsets is None:
                    offsets = _line_offsets(raw)
                n_bytes = int(offsets[end] - offsets[start])
            # A parser keeps the lines and the header up to date, but knows nothing of the file's bytes.
            after = replace(part.cursor, offset=self._cursor.offset, nul_runs=self._cursor.nul_runs)
            self._advance(n_bytes, after)
            yield replace(part, cursor=self._cursor)

    def _for_parser(self, raw: bytes) -> bytes:
        """The lines at the cursor as a `LineParser` takes them, with one NUL for each run of them."""
        data = without_lines(with_newlines(raw), self._skipped, self._cursor.line)
        data = without_byte_order_marks(self._as_utf8(data))
        if b"\0" in data:
            data = _NUL_RUN.sub(b"\0", data)
        return data

    def _as_utf8(self, lines: bytes) -> bytes:
        """Bytes that do not fit an encoding that the user chose cost their row. With none, the whole file."""
        if self._is_decoded:
            return lines
        if self._options.encoding:
            return utf8_with_placeholders(lines, self._options.encoding)
        check_utf8(lines, first_line=self._cursor.line + 1)
        return lines

    def _advance(self, n_bytes: int, cursor: Cursor) -> None:
        """Drops bytes from the buffer. The new cursor is `cursor`, with their length and their NULs added."""
        nul_runs = cursor.nul_runs
        if self._buffer.find(b"\0", 0, n_bytes) >= 0:
            starts = [cursor.offset + run.start() for run in _NUL_RUN.finditer(self._buffer, 0, n_bytes)]
            nul_runs = (*nul_runs, *starts)[-_MOST_NUL_RUNS:]
        self._cursor = replace(cursor, offset=cursor.offset + n_bytes, nul_runs=nul_runs)
        self._buffer = self._buffer[n_bytes:]
