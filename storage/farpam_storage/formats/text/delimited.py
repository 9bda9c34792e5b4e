"""Delimited text: CSV, TSV and the like. A file may hold several tables, each under its own header.

An *odd row* is one that has a fault or has nothing like a time. Only those can be other than data, so only
those are looked at in Python.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools, Int32s
from farpam_core.messages import Message
from farpam_storage.formats._cells import Numbering
from farpam_storage.formats.batch import FileError, Reject
from farpam_storage.formats.cells import SAMPLE_ROWS, Cells, CellTable, Column
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.options import TABS, LineRange
from farpam_storage.formats.parts import InputPart
from farpam_storage.formats.raw.limits import LONGEST_LINE
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.text._delimited import RowFault, split_rows
from farpam_storage.formats.text.alignment import aligned
from farpam_storage.formats.text.header_names import HeaderLayout, separator, split_row
from farpam_storage.formats.text.headers import pass_header, under_header
from farpam_storage.formats.text.lines import Remainder, reject_text, rest_of_line
from farpam_storage.formats.text.non_rows import (
    MOST_UNIT_ROWS,
    header_in,
    is_filler,
    pass_units,
    possible_non_rows,
)

#: Each table has a cost of its own, so a post may have only so many in one part.
_MOST_POSTED_TABLES = 200
_REASONS: dict[int, Message] = {
    RowFault.TOO_FEW_CELLS: Message("the row has fewer cells than the header"),
    RowFault.TOO_MANY_CELLS: Message(
        "the row has more cells than the header: put quotes around a cell that holds the delimiter, "
        "or if a column has no name, give all the names in `header`"
    ),
    RowFault.HOLDS_NUL: Message(
        "the row holds bytes that are not text, or follows NUL bytes: check `encoding`"
    ),
    RowFault.UNCLOSED_QUOTE: Message("the row has a quote that is never closed"),
    RowFault.TEXT_AFTER_QUOTE: Message("the row has text after a closing quote"),
}
_REASONS_WITH_TABS = _REASONS | {
    RowFault.TOO_MANY_CELLS: Message(
        "{reason}. If runs of tabs line the columns up, give `delimiter=tabs`",
        reason=_REASONS[RowFault.TOO_MANY_CELLS],
    )
}


@dataclass
class _DelimitedTable(CellTable):
    """The rows that have no fault."""

    names: Sequence[str]
    n_rows: int
    columns: dict[str, Cells]  #: those that are in use
    data: bytes  #: the lines that the rows were found in
    lines: Int32s  #: the number of each row's first line
    offsets: Int32s  #: where each row starts in `data`
    delimiter: str
    time_zone: str = ""
    is_text = True

    def cells(self, column: Column) -> Cells:
        return self.columns[column[0]]

    def locate(self, row: int) -> tuple[int, str]:
        return int(self.lines[row]), rest_of_line(self.data, int(self.offsets[row]))

    def sample(self) -> dict[str, list[str]]:
        """The kernel keeps only the columns in use, so the first rows are split again."""
        rows = []
        for start in self.offsets[:SAMPLE_ROWS].tolist():
            line = self.data[start : self.data.index(b"\n", start)]
            rows.append(split_row(line.decode(), self.delimiter))
        return {
            name: [row[index] for row in rows if index < len(row)] for index, name in enumerate(self.names)
        }

    def without(self, rows: Int32s) -> "_DelimitedTable":
        kept = np.delete(np.arange(self.n_rows), rows)
        columns = {name: cells.take(kept) for name, cells in self.columns.items()}
        return replace(
            self, n_rows=len(kept), columns=columns, lines=self.lines[kept], offsets=self.offsets[kept]
        )


class _OddRows(NamedTuple):
    """The fields of the kernel's OddRow, each as an array."""

    lines: Int32s
    starts: Int32s
    ends: Int32s
    faults: Int32s
    table_rows: Int32s  #: the index in the table, for those that have no fault

    @property
    def is_in_table(self) -> Bools:
        return np.equal(self.faults, RowFault.NONE)

    def take(self, taken: Bools | slice) -> "_OddRows":
        return _OddRows(*(field[taken] for field in self))


class _SplitLines(NamedTuple):
    table: _DelimitedTable
    odd: _OddRows
    n_lines: int  #: how many were read


class _NewHeader(NamedTuple):
    line: int
    start: int
    end: int  #: of its text, before the newline


def parse_delimited(
    context: ReadContext, data: bytes, cursor: Cursor, remainder: Remainder
) -> Iterator[InputPart]:
    """A part for each table in some whole lines. With its context, this is a `LineParser`."""
    if not cursor.header:
        below = pass_header(context, data, cursor, is_final=remainder is Remainder.NOTHING)
        n_passed = below.line - cursor.line
        data = data.split(b"\n", n_passed)[-1]
        cursor = below
    if cursor.header:
        yield from _parts(context, data, cursor, remainder)
    else:
        yield InputPart(None, cursor=cursor)


def _parts(context: ReadContext, data: bytes, cursor: Cursor, remainder: Remainder) -> Iterator[InputPart]:
    """The lines under the cursor's header, and under any that follow."""
    layout, header_problem = _layout(context, cursor)
    if layout and cursor.is_under_header:
        data, cursor = pass_units(context, data, cursor, layout)
        fitted = aligned(context, data, cursor, is_final=remainder is Remainder.NOTHING)
        if fitted is None:
            yield InputPart(None, cursor=cursor)
            return
        cursor = fitted
        layout = HeaderLayout(context, cursor.header)
    if not data:
        yield InputPart(None, cursor=cursor)
        return
    table, odd, n_lines = _split(data, cursor, layout, remainder)
    after = replace(cursor, line=cursor.line + n_lines, is_under_header=False) if n_lines else cursor
    if not len(odd.lines):
        yield InputPart(table, cursor=after)
        return
    is_data, new_headers = _classified(context, data, odd, cursor)
    if new_headers:
        yield from _parts_of_each_table(context, data, cursor, remainder, new_headers)
        return
    if header_problem:
        part = _bad_rows(context, data, odd.take(is_data), dict.fromkeys(RowFault, header_problem))
    else:
        reasons = _REASONS_WITH_TABS if cursor.delimiter == "\t" else _REASONS
        part = _bad_rows(context, data, odd.take(is_data & ~odd.is_in_table), reasons)
        non_rows = odd.table_rows[~is_data & odd.is_in_table]
        part = replace(part, table=table.without(non_rows) if len(non_rows) else table)
    skippable = _skippable(table, odd, is_data) if cursor.is_under_header else None
    yield replace(part, cursor=after, skippable=skippable)


def _parts_of_each_table(
    context: ReadContext, data: bytes, cursor: Cursor, remainder: Remainder, headers: list[_NewHeader]
) -> Iterator[InputPart]:
    """Reads the lines before, between and after some new headers, each by the header above them."""
    if cursor.is_headless:
        raise FileError(
            "line {line} is a new header with other columns", "split the file there", line=headers[0].line
        )
    if context.is_fragment and len(headers) > _MOST_POSTED_TABLES:
        raise FileError(
            "the header changes over {limit} times", "post each table by itself", limit=_MOST_POSTED_TABLES
        )
    start = 0
    for header in headers:
        for part in _parts(context, data[start : header.start], cursor, Remainder.NOTHING):
            yield part
            cursor = part.cursor or cursor
        cursor = under_header(cursor, data[header.start : header.end].decode())
        start = header.end + 1
    yield from _parts(context, data[start:], cursor, remainder)


def _layout(context: ReadContext, cursor: Cursor) -> tuple[HeaderLayout | None, Message | None]:
    """Where the columns in use are, or else why all the rows under a later header that lacks one are bad."""
    try:
        return HeaderLayout(context, cursor.header), None
    except FileError as error:
        if cursor.is_headless:
            raise
        return None, Message("the row is under a new header, in which {problem}", problem=error.message)


def _split(data: bytes, cursor: Cursor, layout: HeaderLayout | None, remainder: Remainder) -> _SplitLines:
    """Without a layout, no cells are kept and every row is odd."""
    found = split_rows(
        data,
        first_line=cursor.line + 1,
        delimiter=ord(separator(cursor.delimiter)),
        joins_tabs=cursor.delimiter == TABS,
        n_columns=len(cursor.header),
        wanted=layout.used if layout else [],
        time_column=layout.time if layout else None,
        longest_row=LONGEST_LINE,
        has_more=remainder is Remainder.AT_HAND,
        may_grow=remainder is Remainder.UNWRITTEN,
    )
    columns = {}
    for index, name in enumerate(layout.plan.used if layout else []):
        columns[name] = Cells(found.cell_data, found.cell_starts[index], found.cell_ends[index])
    table = _DelimitedTable(
        names=layout.names if layout else (),
        n_rows=len(found.row_lines),
        columns=columns,
        data=data,
        lines=found.row_lines,
        offsets=found.row_offsets,
        delimiter=cursor.delimiter,
        time_zone=cursor.time_zone,
    )
    return _SplitLines(table, _OddRows(*found.odd_rows), found.n_lines)


def _classified(
    context: ReadContext, data: bytes, odd: _OddRows, cursor: Cursor
) -> tuple[Bools, list[_NewHeader]]:
    """Which odd rows are meant as data, and the headers among them that differ from the one before.

    Each distinct text is looked at once, however often it is repeated.
    """
    numbering = Numbering()
    codes = numbering.codes(data, odd.starts, odd.ends)
    texts = numbering.names
    is_data = np.ones(len(texts), np.bool_)
    names_by_code: dict[int, tuple[str, ...]] = {}
    for code in possible_non_rows(texts, cursor):
        names = header_in(texts[code], context, cursor)
        if names:
            names_by_code[code] = names
        is_data[code] = not names and not is_filler(texts[code], cursor)
    headers = []
    current = cursor.header
    if any(names != current for names in names_by_code.values()):
        for index in np.flatnonzero(np.isin(codes, list(names_by_code))).tolist():
            names = names_by_code[codes[index]]
            if names != current:
                current = names
                headers.append(
                    _NewHeader(int(odd.lines[index]), int(odd.starts[index]), int(odd.ends[index]))
                )
    return is_data[codes], headers


def _bad_rows(context: ReadContext, data: bytes, bad: _OddRows, reasons: dict[int, Message]) -> InputPart:
    """A part that has only these rows, with the reason for the fault of each."""
    listed = bad.take(slice(context.most_listed))
    rejects = []
    for line, start, end, fault, _table_row in np.transpose(listed).tolist():
        rejects.append(Reject(line, reject_text(data, start, end), reasons[fault]))
    return InputPart(None, rejects, n_unlisted=len(bad.lines) - len(rejects))


def _skippable(table: _DelimitedTable, odd: _OddRows, is_data: Bools) -> LineRange | None:
    """The lines without a time that come before a table's first row with one, if they are few."""
    timed_lines = np.delete(table.lines, odd.table_rows[odd.is_in_table])
    if not len(timed_lines):
        return None
    lines = odd.lines[is_data & (odd.lines < timed_lines[0])]
    if not 0 < len(lines) <= MOST_UNIT_ROWS:
        return None
    return LineRange(int(lines[0]), int(lines[-1]))
