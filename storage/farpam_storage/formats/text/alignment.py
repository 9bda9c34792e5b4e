"""Works out from a table's first rows how their cells line up with the names in its header.

Rows may be lined up with runs of tabs. Or they may have one more cell than the header has names: a row name
at the start, as R writes it, or a last column whose name was forgotten.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from itertools import chain, islice
from typing import NamedTuple

from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.options import TABS
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.text._delimited import looks_like_time
from farpam_storage.formats.text.header_names import HeaderLayout
from farpam_storage.formats.text.non_rows import is_filler

#: So many rows show whether the header is one name short.
_DECIDING_ROWS = 3
#: Rows are looked for in so many lines.
_SAMPLE_LINES = 50
#: Runs of tabs are assumed if at least this share of the rows have their cells out of place.
_LEAST_SHIFTED_SHARE = 0.25
_DATE_OR_CLOCK = re.compile(r"\d[-/:]\w|\d\.\d+\.\d")
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_THOUSANDS_OR_MILLISECONDS = re.compile(r"[-+]?\d{1,3},\d{3}\.\d+|.*:\d\d:\d\d,\d{3,9}")
_QUOTED_CELL = re.compile('"[^"]*"')
_QUOTED_NUMBER = re.compile(r'"[\d.]+"')


class _SampleRow(NamedTuple):
    text: str
    cells: list[str]


class _TimeEvidence(IntEnum):
    """How strongly the cells of a column suggest that it is the time."""

    NONE = 0
    NUMBERS = 1
    DATES = 2


def aligned(context: ReadContext, data: bytes, cursor: Cursor, *, is_final: bool) -> Cursor | None:
    """The cursor, with a header and a delimiter that fit the rows in `data`. None if more rows must decide.

    A column without a name gets an empty one. Rows that fit in no sure way are left to be bad rows.
    """
    if cursor.delimiter == "\t" and _has_runs_of_tabs(list(_first_rows(data, cursor)), cursor.header):
        return replace(cursor, header=tuple(name for name in cursor.header if name), delimiter=TABS)
    layout = HeaderLayout(context, cursor.header)
    if cursor.delimiter == TABS or context.options.header or layout.time is None:
        return cursor
    rows = []
    for row in islice(_first_rows(data, cursor), _DECIDING_ROWS):
        if not _is_one_longer(row, len(cursor.header)):
            return cursor
        rows.append(row)
    if not rows:
        return cursor
    if len(rows) < _DECIDING_ROWS and not is_final and data.count(b"\n") < _SAMPLE_LINES:
        return None
    return _with_unnamed_column(cursor, rows, time_column=layout.time, last_used=max(layout.used))


def _with_unnamed_column(cursor: Cursor, rows: list[_SampleRow], time_column: int, last_used: int) -> Cursor:
    """Adds an empty name at the start or the end of the header, if the rows show which it must be."""
    as_named = _time_evidence(rows, time_column)
    if _may_start_with_row_names(rows, time_column):
        if_shifted = _time_evidence(rows, time_column + 1)
        is_tie = if_shifted == as_named
        is_tie_broken = is_tie and as_named != _TimeEvidence.NONE and all(map(_is_numbered_by_r, rows))
        if if_shifted > as_named or is_tie_broken:
            return replace(cursor, header=("", *cursor.header))
        if is_tie:
            return cursor
    is_last_filled = any(row.cells[-1] for row in rows)
    if not is_last_filled or as_named == _TimeEvidence.NONE or len(rows) == 1:
        return cursor
    if _may_have_split_cell(rows, last_used, cursor.delimiter):
        return cursor
    return replace(cursor, header=(*cursor.header, ""))


def _first_rows(data: bytes, cursor: Cursor) -> Iterator[_SampleRow]:
    """The whole rows in the first lines, without blank lines and comments."""
    row_lines: list[str] = []  # those that the csv module has taken for its current row

    def lines() -> Iterator[str]:
        """Ends with an empty string, which a row takes only if its quote is still open."""
        for line in chain(islice(io.BytesIO(data), _SAMPLE_LINES), [b""]):
            row_lines.append(line.decode())
            yield row_lines[-1]

    try:
        for cells in csv.reader(lines(), delimiter=cursor.delimiter, skipinitialspace=True):
            row = _SampleRow("".join(row_lines).rstrip("\n"), [cell.strip() for cell in cells])
            is_whole = row_lines[-1] != ""
            if is_whole and any(row.cells) and not is_filler(row.text, cursor):
                yield row
            row_lines.clear()
    except csv.Error:
        return


def _has_runs_of_tabs(rows: list[_SampleRow], header: tuple[str, ...]) -> bool:
    """Whether enough rows have a filled cell for each name, but not under it.

    A row that is as wide as the header and lacks a value shows that two tabs mean an empty cell.
    """
    named = [index for index, name in enumerate(header) if name]
    n_shifted = 0
    for row in rows:
        filled = [index for index, cell in enumerate(row.cells) if cell]
        if len(filled) < len(named) and len(row.cells) == len(header):
            return False
        if len(filled) == len(named) and filled != named:
            n_shifted += 1
    return n_shifted > 0 and n_shifted >= _LEAST_SHIFTED_SHARE * len(rows)


def _is_one_longer(row: _SampleRow, n_names: int) -> bool:
    """An extra cell that is empty is only a trailing delimiter, unless R has numbered the row."""
    if len(row.cells) <= n_names or any(row.cells[n_names + 1 :]):
        return False
    return bool(row.cells[n_names]) or _is_numbered_by_r(row)


def _is_numbered_by_r(row: _SampleRow) -> bool:
    """Whether the row starts with a number in quotes, while its other numbers have none."""
    return row.text.startswith('"') and _QUOTED_NUMBER.findall(row.text) == [f'"{row.cells[0]}"']


def _time_evidence(rows: list[_SampleRow], column: int) -> _TimeEvidence:
    cells = [row.cells[column] for row in rows]
    if not all(map(looks_like_time, cells)):
        return _TimeEvidence.NONE
    if all(map(_DATE_OR_CLOCK.search, cells)):
        return _TimeEvidence.DATES
    return _TimeEvidence.NUMBERS


def _may_start_with_row_names(rows: list[_SampleRow], time_column: int) -> bool:
    """Row names are distinct, and are numbers or in quotes."""
    if time_column == 0:  # then the times alone show whether the cells are shifted, whatever the names are
        return True
    if len({row.cells[0] for row in rows}) < len(rows):
        return False
    return all(row.cells[0].isdigit() or row.text.startswith('"') for row in rows)


def _may_have_split_cell(rows: list[_SampleRow], last_used: int, delimiter: str) -> bool:
    """Whether the extra cell may come from a delimiter within a cell, as in `20,5` or `door, open`."""
    if delimiter == " ":
        return True
    if delimiter != ",":
        return False
    if any(_QUOTED_CELL.sub("", row.text).count(", ") == 1 for row in rows):
        return True
    has_decimal_points = any(_DECIMAL_POINT.fullmatch(cell) for row in rows for cell in row.cells)
    for column in range(last_used + 1):
        pairs = [",".join(row.cells[column : column + 2]) for row in rows]
        if all(map(_THOUSANDS_OR_MILLISECONDS.fullmatch, pairs)):
            return True
        if has_decimal_points or not all(map(_DECIMAL_COMMA.fullmatch, pairs)):
            continue
        if _may_be_fractions([row.cells[column + 1] for row in rows]):
            return True
    return False


def _may_be_fractions(cells: list[str]) -> bool:
    """Whether these may be the digits after a decimal comma, which end in 0 only if they have one width."""
    is_padded = any(len(cell) > 1 and cell.endswith("0") for cell in cells)
    return not is_padded or len(set(map(len, cells))) == 1
