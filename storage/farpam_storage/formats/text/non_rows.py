"""Recognises the lines below a header that are not rows: units, comments, titles and further headers.

A *caption* is a title or a row of units. *Filler* is a comment, a line of dashes, or a repeated caption.
"""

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
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.rows.zone_names import is_zone
from farpam_storage.formats.text._delimited import looks_like_time
from farpam_storage.formats.text.header_names import HeaderLayout, separator, split_row

#: The most rows under a header that may describe its columns.
MOST_UNIT_ROWS = 5
#: The most captions that are recognised when they are repeated.
_MOST_CAPTIONS = 32
#: A further header is recognised by any of so many of the first names.
_MOST_SOUGHT_NAMES = 32
#: A row that has so many of the header's names is good evidence of a further header.
_CONVINCING_NAMES = 2
_EMPTY_CELLS = ("", "-")
_NUMBER = re.compile(r"[-+\d.,]*\d")
#: Comments, InfluxDB's annotations, Markdown's fences, and lines of dashes.
_DECORATION = re.compile(r"#[# ]|#(?:group|datatype|default)\b|```|(?=.*(?:---|===))[-=+:,;|\s\"]+$")
#: What a row of units may have under the time.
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
    """Remembers some captions, so that they are passed over where two exports are joined."""
    checksums = dict.fromkeys([*cursor.captions, *map(_checksum, lines)])
    return replace(cursor, captions=tuple(checksums)[-_MOST_CAPTIONS:])


def _checksum(line: str) -> int:
    return zlib.crc32(line.encode())


def pass_units(
    context: ReadContext, data: bytes, cursor: Cursor, layout: HeaderLayout
) -> tuple[bytes, Cursor]:
    """Passes the lines between a header and its first row. Returns the other lines, and their cursor."""
    time_name = None if layout.time is None else cursor.header[layout.time]
    units: list[str] = []
    n_bytes = 0
    n_lines = 0
    for line in islice(io.BytesIO(data), HEADER_LINES):
        row = line.decode().removesuffix("\n")
        cells = split_row(row, cursor.delimiter)
        time = layout.time_cell(cells) or ""
        if looks_like_time(time) and not is_zone(time):
            break
        names = header_in(row, context, cursor)
        is_header_again = names == cursor.header
        if not is_header_again and time_name in names:  # another table starts
            break
        if any(cells) and not is_header_again and not is_filler(row, cursor):
            follows_units = cursor.has_units or bool(units)
            if len(units) == MOST_UNIT_ROWS or not is_units(cells, layout, follows_units=follows_units):
                break
            if is_zone(time):
                cursor = replace(cursor, time_zone=time)
            units.append(row)
        n_bytes += len(line)
        n_lines += 1
    if not n_lines:
        return data, cursor
    cursor = replace(cursor, line=cursor.line + n_lines, has_units=cursor.has_units or bool(units))
    return data[n_bytes:], with_captions(cursor, units)


def is_units(cells: list[str], layout: HeaderLayout, *, follows_units: bool) -> bool:
    """Whether a row right under the header describes the columns, as "TS,Deg C" and ",Avg" do."""
    time = layout.time_cell(cells)
    if time is None:
        return False
    if _TIME_UNIT.fullmatch(time) or is_zone(time):
        return True
    if time not in _EMPTY_CELLS or any(map(_NUMBER.fullmatch, cells)):
        return False
    filled = {index for index, cell in enumerate(cells) if cell not in _EMPTY_CELLS}
    if filled.intersection(layout.identifying()):
        return False
    plan = layout.plan
    numeric = layout.indexes([plan.value, *(signal.column for signal in plan.signals if not signal.is_state)])
    return follows_units or not filled or bool(filled.intersection(numeric))


def possible_non_rows(rows: list[str], cursor: Cursor) -> list[int]:
    """The indexes of the rows that may be a header or filler. This is quick, and spares the others a look."""
    edge = separator(cursor.delimiter)
    has_name = _any_name(cursor.header, edge).search
    captions = set(cursor.captions)
    return [
        index
        for index, row in enumerate(rows)
        if has_name(f"{edge}{row}{edge}".casefold())
        or row.startswith(("#", "`", "\0"))  # from here on, the signs of filler
        or "---" in row
        or "===" in row
        or (captions and _checksum(row) in captions)
    ]


def is_filler(row: str, cursor: Cursor) -> bool:
    """Whether a row that has no time is a comment, a line of dashes or NULs, or a caption over again."""
    if row == "\0" or _DECORATION.match(row) or _checksum(row) in cursor.captions:
        return True
    return row.startswith("#") and separator(cursor.delimiter) not in row


def header_in(row: str, context: ReadContext, cursor: Cursor) -> tuple[str, ...]:
    """The names in a row that has no time, or () if it is not a header.

    If it is the cursor's header over again, they are spelled as in the cursor.
    """
    edge = separator(cursor.delimiter)
    has_name = _any_name(cursor.header, edge).search(f"{edge}{row}{edge}".casefold())
    if not has_name or _checksum(row) in cursor.captions:
        return ()
    row = row.lstrip("\0")
    cells = split_row(row, cursor.delimiter)
    old = [name.casefold() for name in cursor.header]
    new = [cell.casefold() for cell in cells]
    if _is_same(old, new):
        return cursor.header
    if "\0" in row or _follows_a_row(old, new):
        return ()
    shared = {name for name in new if name and name in old}
    shares_few = len(shared) < _CONVINCING_NAMES
    has_data = any(cell[:1].isdigit() and cell not in old for cell in new)
    if has_data and shares_few:
        return ()
    is_cut_short = ",".join(new) in ",".join(old)
    is_doubtful = has_data or is_cut_short or shares_few
    if is_doubtful and not _has_columns(context, cells):
        return ()
    if context.options.header and _is_aligned(old, new, shared):  # the option replaces the file's own header
        return cursor.header
    return tuple(cells)


@lru_cache(maxsize=64)
def _any_name(header: tuple[str, ...], delimiter: str) -> re.Pattern[str]:
    """Finds a cell that is one of the names, in a row that is case-folded and has a delimiter at each end."""
    names = [re.escape(name.casefold()).replace(r"\ ", r"\s") for name in header if name]
    alternatives = "|".join(names[:_MOST_SOUGHT_NAMES])
    edge = f'[{re.escape(delimiter)}"]'
    return re.compile(rf"{edge}[ \0]*+(?:{alternatives}) *{edge}")


def _is_same(old: list[str], new: list[str]) -> bool:
    """An empty name fits any cell, or none: it may have been forgotten, or added for a column without one."""
    if len(old) == len(new):
        return all(name in ("", cell) for name, cell in zip(old, new, strict=True))
    if old == ["", *new]:
        return True
    return ",".join(old).rstrip(",") == ",".join(new).rstrip(",")


def _follows_a_row(old: list[str], new: list[str]) -> bool:
    """Whether the old header follows a row on its line, as when joined files lack a final newline."""
    if len(new) <= len(old):
        return False
    return ",".join(new).endswith(",".join(old)) and new[-len(old)] != old[0]


def _is_aligned(old: list[str], new: list[str], shared: set[str]) -> bool:
    """Whether the shared names are in the same columns, counted all from the left or all from the right."""
    shifts = {old.index(name) - new.index(name) for name in shared}
    return shifts in ({0}, {len(old) - len(new)})


def _has_columns(context: ReadContext, header: list[str]) -> bool:
    try:
        context.plan(numbered_repeats(header))
    except FileError:
        return False
    return True
