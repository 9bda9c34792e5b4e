"""Knows the lines below a header that are not rows: units, comments, repeated titles and further headers."""

import io
import re
import zlib
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice

from farpam_storage.formats.batch import FileError
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.rows.columns import HEADER_LINES, numbered_repeats
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.rows.local_times import is_zone
from farpam_storage.formats.text._delimited import looks_like_time
from farpam_storage.formats.text.header_names import Columns, separator, split_row

#: The most rows under a header that may describe its columns.
MOST_UNIT_ROWS = 5
#: The most titles and rows of units that are known again when they are repeated.
_MOST_CAPTIONS = 32
#: Comments, InfluxDB's annotations, Markdown's fences, and lines of dashes.
_DECORATION = re.compile(r"#[# ]|#(?:group|datatype|default)\b|```|(?=.*(?:---|===))[-=+:,;|\s\"]+$")
_TIME_UNIT = re.compile(
    r"""
      \[\D*\] | \(\D*\) | \#?units?:?
    | ts | [mnuµ]?s | (?:milli|micro|nano)?sec(?:ond)?s? | min(?:ute)?s? | h | hrs? | hours? | d | days?
    | utc | gmt | (?:local\ )?(?:date|time|date[\ /]?time|timestamp) | (?:seconds|days|hours)\ since\ .*
    | (?=.*(?:yy|hh|mm))[-ymdhstzf/.:\ ]+
    """,
    re.VERBOSE | re.IGNORECASE,
)


def with_captions(cursor: Cursor, lines: Sequence[str]) -> Cursor:
    """Remembers titles or rows of units, so that they are passed where two exports are joined."""
    checksums = dict.fromkeys([*cursor.captions, *map(_checksum, lines)])
    return replace(cursor, captions=tuple(checksums)[-_MOST_CAPTIONS:])


def _checksum(line: str) -> int:
    return zlib.crc32(line.encode())


def pass_units(job: Job, data: bytes, cursor: Cursor, columns: Columns) -> tuple[bytes, Cursor]:
    """Passes the lines between a header and its first row."""
    start = n_lines = 0
    units: list[str] = []
    for line in islice(io.BytesIO(data), HEADER_LINES):
        row = line.decode().removesuffix("\n")
        cells = split_row(row, cursor.delimiter)
        time = cells[columns.time] if len(cells) > columns.time else ""
        if looks_like_time(time) and not is_zone(time):
            break
        header = header_in(row, job, cursor)
        if header != cursor.header and cursor.header[columns.time] in header:
            break
        if any(cells) and header != cursor.header and not is_filler(row, cursor):
            if len(units) == MOST_UNIT_ROWS or not is_units(cells, columns, cursor.has_units or bool(units)):
                break
            if is_zone(time):
                cursor = replace(cursor, time_zone=time)
            units.append(row)
        start += len(line)
        n_lines += 1
    if not start:
        return data, cursor
    cursor = replace(cursor, line=cursor.line + n_lines, has_units=cursor.has_units or bool(units))
    return data[start:], with_captions(cursor, units)


def is_units(cells: list[str], columns: Columns, follows_units: bool) -> bool:
    """Whether a row right under the header describes the columns, as "TS,Deg C" and ",Avg" do."""
    if not len(cells) > columns.time >= 0:
        return False
    if _TIME_UNIT.fullmatch(cells[columns.time]) or is_zone(cells[columns.time]):
        return True
    if cells[columns.time] not in ("", "-") or any(re.fullmatch(r"[-+\d.,]*\d", cell) for cell in cells):
        return False
    plan = columns.plan
    numbers = columns.places([plan.value, *(signal.column for signal in plan.signals if not signal.is_state)])
    filled = {place for place, cell in enumerate(cells) if cell not in ("", "-")}
    if filled.intersection(columns.places([*plan.entity, *plan.event])):
        return False
    return follows_units or not filled or bool(filled.intersection(numbers))


def suspects(rows: list[str], cursor: Cursor) -> list[int]:
    """Which of many rows without a time may be a header or filler. It spares the others a closer look."""
    edge = separator(cursor.delimiter)
    has_name = _any_name(cursor.header, edge).search
    captions = set(cursor.captions)
    return [
        number
        for number, row in enumerate(rows)
        if has_name(f"{edge}{row}{edge}".casefold())
        or row.startswith(("#", "`", "\0"))
        or "---" in row
        or "===" in row
        or (captions and _checksum(row) in captions)
    ]


def is_filler(row: str, cursor: Cursor) -> bool:
    """Whether a row that has no time is a comment, a line of dashes, or a title or units over again."""
    if row == "\0" or _DECORATION.match(row) or _checksum(row) in cursor.captions:
        return True
    return row.startswith("#") and separator(cursor.delimiter) not in row


def header_in(row: str, job: Job, cursor: Cursor) -> tuple[str, ...]:
    """The names in a row without a time, if it is a header. They are the cursor's if none has changed."""
    edge = separator(cursor.delimiter)
    if not _any_name(cursor.header, edge).search(f"{edge}{row}{edge}".casefold()):
        return ()
    if _checksum(row) in cursor.captions:
        return ()
    cells = split_row(row.lstrip("\0"), cursor.delimiter)
    old = [name.casefold() for name in cursor.header]
    new = [cell.casefold() for cell in cells]
    if _is_same(old, new):
        return cursor.header
    if "\0" in row.lstrip("\0") or _is_glued(old, new):
        return ()
    shared = set(old).intersection(filter(None, new))
    has_data = any(cell[:1].isdigit() and cell not in old for cell in new)
    if has_data and len(shared) < 2:
        return ()
    is_cut_short = ",".join(new) in ",".join(old)
    if (has_data or is_cut_short or len(shared) < 2) and not _has_columns(job, cells):
        return ()
    if job.options.header:  # which replaces the file's own, unless the two disagree
        shifts = {old.index(name) - new.index(name) for name in shared}
        if shifts in ({0}, {len(old) - len(new)}):
            return cursor.header
    return tuple(cells)


@lru_cache(64)
def _any_name(header: tuple[str, ...], delimiter: str) -> re.Pattern[str]:
    """Finds a cell that is one of the first names."""
    names = [re.escape(name.casefold()).replace(r"\ ", r"\s") for name in header if name]
    edge = f'[{re.escape(delimiter)}"]'
    return re.compile(rf"{edge}[ \0]*+(?:{'|'.join(names[:32])}) *{edge}")


def _is_same(old: list[str], new: list[str]) -> bool:
    """An empty name fits any cell, or none: it may have been forgotten, or added for a column without one."""
    if len(old) == len(new):
        return all(name in ("", cell) for name, cell in zip(old, new, strict=True))
    if old[:1] == [""] and old[1:] == new:
        return True
    return ",".join(old).rstrip(",") == ",".join(new).rstrip(",")


def _is_glued(old: list[str], new: list[str]) -> bool:
    """Whether the header follows a row on its line, as when joined files lack a final newline."""
    return len(new) > len(old) and ",".join(new).endswith(",".join(old)) and new[-len(old)] != old[0]


def _has_columns(job: Job, header: list[str]) -> bool:
    try:
        job.plan(numbered_repeats(header))
    except FileError:
        return False
    return True
