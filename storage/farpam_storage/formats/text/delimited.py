"""Delimited text: CSV, TSV and their kin. A file may hold several tables, each under its own header."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools, Int32s
from farpam_storage.formats._cells import Numbering
from farpam_storage.formats.batch import FileError, Reject
from farpam_storage.formats.cells import SAMPLE_ROWS, Cells, Column, Table
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.options import TABS, LineRange
from farpam_storage.formats.parts import InputPart
from farpam_storage.formats.raw.limits import LONGEST_LINE
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.text._delimited import FAULTS, split_rows
from farpam_storage.formats.text.alignment import aligned
from farpam_storage.formats.text.header_names import Columns, separator, split_row
from farpam_storage.formats.text.headers import pass_header, under_header
from farpam_storage.formats.text.lines import Remainder, reject_text, rest_of_line
from farpam_storage.formats.text.non_rows import MOST_UNIT_ROWS, header_in, is_filler, pass_units, suspects

#: Each table has a cost of its own, so a post may have only so many in one piece.
_MOST_POSTED_TABLES = 200


@dataclass
class _DelimitedTable(Table):
    names: Sequence[str]
    n_rows: int
    columns: dict[str, Cells]  #: those that are in use
    data: bytes
    lines: Int32s
    offsets: Int32s
    delimiter: str
    time_zone: str = ""
    is_text = True

    def cells(self, column: Column) -> Cells:
        return self.columns[column[0]]

    def locate(self, row: int) -> tuple[int, str]:
        return int(self.lines[row]), rest_of_line(self.data, int(self.offsets[row]))

    def sample(self) -> dict[str, list[str]]:
        starts = self.offsets[:SAMPLE_ROWS].tolist()
        lines = [self.data[start : self.data.index(b"\n", start)].decode() for start in starts]
        rows = [split_row(line, self.delimiter) for line in lines]
        return {name: [row[at] for row in rows if at < len(row)] for at, name in enumerate(self.names)}

    def without(self, rows: Int32s) -> "_DelimitedTable":
        kept = np.delete(np.arange(self.n_rows), rows)
        columns = {name: cells.take(kept) for name, cells in self.columns.items()}
        return replace(
            self, n_rows=len(kept), columns=columns, lines=self.lines[kept], offsets=self.offsets[kept]
        )


class _OddRows(NamedTuple):
    """Rows with a fault or without a time. Only these can be something other than data."""

    lines: Int32s
    starts: Int32s
    ends: Int32s
    faults: Int32s  #: a key of FAULTS, or 0
    rows: Int32s  #: the place in the table, or -1 with a fault

    def take(self, is_taken: Bools) -> "_OddRows":
        return _OddRows(*(values[is_taken] for values in self))


class _Header(NamedTuple):
    line: int
    start: int
    end: int  #: of its text, before the newline


def parse_delimited(job: Job, data: bytes, cursor: Cursor, rest: Remainder) -> Iterator[InputPart]:
    """A part for each table in some whole lines."""
    if not cursor.header:
        below = pass_header(job, data, cursor, is_final=rest is Remainder.NOTHING)
        data = data.split(b"\n", below.line - cursor.line)[-1]
        cursor = below
    if cursor.header:
        yield from _tables(job, data, cursor, rest)
    else:
        yield InputPart(None, cursor=cursor)


def _tables(job: Job, data: bytes, cursor: Cursor, rest: Remainder) -> Iterator[InputPart]:
    """The lines under the cursor's header, and under any that follow."""
    columns, lack = _columns(job, cursor)
    if columns and cursor.is_under_header:
        data, cursor = pass_units(job, data, cursor, columns)
        fitted = aligned(job, data, cursor, is_final=rest is Remainder.NOTHING)
        if fitted is None:
            yield InputPart(None, cursor=cursor)
            return
        cursor = fitted
        columns = Columns(job, cursor.header)
    if not data:
        yield InputPart(None, cursor=cursor)
        return
    table, odd, n_lines = _split(data, cursor, columns, rest)
    after = replace(cursor, line=cursor.line + n_lines, is_under_header=False) if n_lines else cursor
    if not len(odd.lines):
        yield InputPart(table, cursor=after)
        return
    is_data, new_headers = _classified(job, data, odd, cursor)
    if new_headers:
        yield from _each_table(job, data, cursor, rest, new_headers)
        return
    skippable = _skippable(table, odd, is_data) if cursor.is_under_header else None
    if not is_data.all():
        table = table.without(odd.rows[~is_data & (odd.rows >= 0)])
    bad = odd.take(is_data if lack else is_data & (odd.rows < 0))
    rejects = []
    for line, start, end, fault, _ in np.transpose(bad)[: job.most_listed].tolist():
        rejects.append(Reject(line, reject_text(data, start, end), lack or _reason(fault, cursor)))
    n_unlisted = len(bad.lines) - len(rejects)
    yield InputPart(None if lack else table, rejects, after, n_unlisted=n_unlisted, skippable=skippable)


def _each_table(
    job: Job, data: bytes, cursor: Cursor, rest: Remainder, headers: list[_Header]
) -> Iterator[InputPart]:
    """Reads the lines before, between and after some new headers, each by the header above them."""
    if cursor.is_headless:
        raise FileError(f"line {headers[0].line} is a new header with other columns: split the file there")
    if job.is_fragment and len(headers) > _MOST_POSTED_TABLES:
        raise FileError(f"the header changes over {_MOST_POSTED_TABLES} times: post each table by itself")
    start = 0
    for header in headers:
        for part in _tables(job, data[start : header.start], cursor, Remainder.NOTHING):
            yield part
            cursor = part.cursor or cursor
        cursor = under_header(cursor, data[header.start : header.end].decode())
        start = header.end + 1
    yield from _tables(job, data[start:], cursor, rest)


def _columns(job: Job, cursor: Cursor) -> tuple[Columns | None, str]:
    """The columns in use, or else why the rows under a later header are bad."""
    try:
        return Columns(job, cursor.header), ""
    except FileError as error:
        if cursor.is_headless:
            raise
        return None, f"the row is under a new header, in which {error}"


def _split(
    data: bytes, cursor: Cursor, columns: Columns | None, rest: Remainder
) -> tuple[_DelimitedTable, _OddRows, int]:
    """The rows without a fault, the odd ones, and how many lines were read."""
    cells, starts, ends, lines, offsets, odd, n_lines = split_rows(
        data,
        delimiter=ord(separator(cursor.delimiter)),
        joins_tabs=cursor.delimiter == TABS,
        n_columns=len(cursor.header),
        wanted=columns.used if columns else [],
        time_column=columns.time if columns else -1,
        longest_row=LONGEST_LINE,
        has_more=rest is Remainder.AT_HAND,
        may_grow=rest is Remainder.UNWRITTEN,
    )
    lines += cursor.line + 1
    odd[0] += cursor.line + 1
    used = columns.plan.used if columns else []
    by_name = {name: Cells(cells, starts[place], ends[place]) for place, name in enumerate(used)}
    names = columns.names if columns else ()
    table = _DelimitedTable(
        names, len(lines), by_name, data, lines, offsets, cursor.delimiter, cursor.time_zone
    )
    return table, _OddRows(*odd), n_lines


def _classified(job: Job, data: bytes, odd: _OddRows, cursor: Cursor) -> tuple[Bools, list[_Header]]:
    """Which odd rows are meant as data, and the headers among them that differ from the one before."""
    numbering = Numbering()
    codes = numbering.codes(data, odd.starts, odd.ends)
    is_header = np.zeros(len(numbering.names), np.bool_)
    is_data = np.ones(len(numbering.names), np.bool_)
    names: dict[int, tuple[str, ...]] = {}
    for code in suspects(numbering.names, cursor):
        row = numbering.names[code]
        names[code] = header_in(row, job, cursor)
        is_header[code] = bool(names[code])
        is_data[code] = not names[code] and not is_filler(row, cursor)
    headers = []
    current = cursor.header
    if set(names.values()) - {(), current}:
        for at in np.flatnonzero(is_header[codes]).tolist():
            if names[codes[at]] != current:
                current = names[codes[at]]
                headers.append(_Header(int(odd.lines[at]), int(odd.starts[at]), int(odd.ends[at])))
    return is_data[codes], headers


def _skippable(table: _DelimitedTable, odd: _OddRows, is_data: Bools) -> LineRange | None:
    """The few lines without a time that come before a table's first row with one."""
    timed = np.delete(table.lines, odd.rows[odd.rows >= 0])
    lines = odd.lines[is_data & (odd.lines < timed[0])] if len(timed) else []
    return LineRange(int(lines[0]), int(lines[-1])) if 0 < len(lines) <= MOST_UNIT_ROWS else None


def _reason(fault: int, cursor: Cursor) -> str:
    if cursor.delimiter == "\t" and "more cells" in FAULTS[fault]:
        return f"{FAULTS[fault]}. If runs of tabs line the columns up, give delimiter=tabs"
    return FAULTS[fault]
