from enum import IntEnum
from typing import NamedTuple

from farpam_core.data.arrays import Int32s

class RowFault(IntEnum):
    NONE = ...
    TOO_FEW_CELLS = ...
    TOO_MANY_CELLS = ...
    HOLDS_NUL = ...
    UNCLOSED_QUOTE = ...
    TEXT_AFTER_QUOTE = ...

class SplitRows(NamedTuple):
    cell_data: bytes | bytearray
    cell_starts: Int32s
    cell_ends: Int32s
    row_lines: Int32s
    row_offsets: Int32s
    odd_rows: Int32s
    n_lines: int

def count_lines(data: bytes) -> int: ...
def looks_like_time(cell: str) -> bool: ...
def split_rows(
    data: bytes,
    *,
    first_line: int,
    delimiter: int,
    joins_tabs: bool,
    n_columns: int,
    wanted: list[int],
    time_column: int | None,
    longest_row: int,
    has_more: bool,
    may_grow: bool,
) -> SplitRows: ...
