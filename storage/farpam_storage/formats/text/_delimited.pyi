from farpam_core.data.arrays import Int32s

FAULTS: dict[int, str]

def count_lines(data: bytes) -> int: ...
def looks_like_time(cell: str) -> bool: ...
def split_rows(
    data: bytes,
    delimiter: int,
    joins_tabs: bool,
    n_columns: int,
    wanted: list[int],
    time_column: int,
    longest_row: int,
    has_more: bool,
    may_grow: bool,
) -> tuple[bytes | bytearray, Int32s, Int32s, Int32s, Int32s, Int32s, int]: ...
