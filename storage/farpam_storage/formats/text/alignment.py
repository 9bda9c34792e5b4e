"""Works out from a table's first rows how their cells line up with the names in its header."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.options import TABS
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.text._delimited import looks_like_time
from farpam_storage.formats.text.header_names import Columns
from farpam_storage.formats.text.non_rows import is_filler

#: The rows that show whether the header is one name short, and the lines that show runs of tabs.
_DECIDING_ROWS, _SAMPLE_LINES = 3, 50
_DATE_OR_CLOCK = re.compile(r"\d[-/:]\w|\d\.\d+\.\d")
_DECIMAL_POINT = re.compile(r"[-+]?\d*\.\d+")
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_THOUSANDS_OR_MILLISECONDS = re.compile(r"[-+]?\d{1,3},\d{3}\.\d+|.*:\d\d:\d\d,\d{3,9}")


class _Row(NamedTuple):
    text: str
    cells: list[str]


def aligned(job: Job, data: bytes, cursor: Cursor, is_final: bool) -> Cursor | None:
    """The cursor, with a header and a delimiter that fit the rows in `data`. None if more rows must decide.

    A column without a name gets an empty one. Rows that fit in no sure way are left to be bad rows.
    """
    if cursor.delimiter == "\t" and _has_runs_of_tabs(list(_first_rows(data, cursor)), cursor.header):
        return replace(cursor, header=tuple(filter(None, cursor.header)), delimiter=TABS)
    columns = Columns(job, cursor.header)
    if cursor.delimiter == TABS or job.options.header or columns.time < 0:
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
    as_named = _time_rank(rows, columns.time)
    if _starts_with_row_names(rows, columns.time):
        shifted = _time_rank(rows, columns.time + 1)
        if shifted > as_named or (shifted == as_named > 0 and _is_numbered_by_r(rows)):
            return replace(cursor, header=("", *cursor.header))
        if shifted == as_named:
            return cursor
    is_used = any(row.cells[-1] for row in rows)
    if is_used and as_named and len(rows) > 1 and not _may_be_cut(rows, max(columns.used), cursor.delimiter):
        return replace(cursor, header=(*cursor.header, ""))
    return cursor


def _first_rows(data: bytes, cursor: Cursor) -> Iterator[_Row]:
    """The whole rows in the first lines, without blank lines and comments."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in chain(islice(io.BytesIO(data), _SAMPLE_LINES), [b""]):
            taken.append(line.decode())
            yield taken[-1]

    try:
        for cells in csv.reader(lines(), delimiter=cursor.delimiter, skipinitialspace=True):
            row = _Row("".join(taken).rstrip("\n"), [cell.strip() for cell in cells])
            if taken[-1] and any(row.cells) and not is_filler(row.text, cursor):
                yield row
            taken.clear()
    except csv.Error:
        return


def _has_runs_of_tabs(rows: list[_Row], header: tuple[str, ...]) -> bool:
    """Whether enough rows have a cell for each name, but not under it, and none leaves a cell empty."""
    named = [place for place, name in enumerate(header) if name]
    n_shifted = 0
    for row in rows:
        filled = [place for place, cell in enumerate(row.cells) if cell]
        if len(filled) < len(named) and len(row.cells) == len(header):
            return False
        if len(filled) == len(named) and filled != named:
            n_shifted += 1
    return n_shifted > 0 and 4 * n_shifted >= len(rows)


def _is_one_longer(row: _Row, n_names: int) -> bool:
    """A last cell that is empty is a trailing delimiter, unless the row has a number as R writes it."""
    if len(row.cells) <= n_names or any(row.cells[n_names + 1 :]):
        return False
    return bool(row.cells[n_names]) or _is_numbered_by_r([row])


def _is_numbered_by_r(rows: list[_Row]) -> bool:
    """Whether the rows start with a whole number in quotes, while other numbers have none."""
    for row in rows:
        quoted_numbers = re.findall(r'"[\d.]+"', row.text)
        if quoted_numbers != [f'"{row.cells[0]}"'] or not row.text.startswith('"'):
            return False
    return True


def _time_rank(rows: list[_Row], column: int) -> int:
    """2 if a column holds dates or times of day, 1 if it holds numbers, and else 0."""
    cells = [row.cells[column] for row in rows]
    if not all(map(looks_like_time, cells)):
        return 0
    return 2 if all(map(_DATE_OR_CLOCK.search, cells)) else 1


def _starts_with_row_names(rows: list[_Row], time_column: int) -> bool:
    """Whether the first cell may be the one without a name. Before the header's first column, any may."""
    if time_column == 0:
        return True
    if len({row.cells[0] for row in rows}) < len(rows):
        return False
    return all(row.cells[0].isdigit() or row.text.startswith('"') for row in rows)


def _may_be_cut(rows: list[_Row], last_used: int, delimiter: str) -> bool:
    """Whether the extra cell may come from a delimiter within a cell, as in `20,5` or `door, open`."""
    if delimiter != ",":
        return delimiter == " "
    if any(re.sub('"[^"]*"', "", row.text).count(", ") == 1 for row in rows):
        return True
    has_points = any(_DECIMAL_POINT.fullmatch(cell) for row in rows for cell in row.cells)
    for column in range(last_used + 1):
        pairs = [",".join(row.cells[column : column + 2]) for row in rows]
        if all(map(_THOUSANDS_OR_MILLISECONDS.fullmatch, pairs)):
            return True
        if not has_points and all(map(_DECIMAL_COMMA.fullmatch, pairs)):
            fractions = [row.cells[column + 1] for row in rows]
            is_padded = any(len(fraction) > 1 and fraction.endswith("0") for fraction in fractions)
            if not is_padded or len(set(map(len, fractions))) == 1:  # zeros only pad to a fixed width
                return True
    return False
