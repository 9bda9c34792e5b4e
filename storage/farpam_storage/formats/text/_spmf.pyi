from typing import NamedTuple

from farpam_core.data.arrays import Int32s, Int64s

class SpmfItems(NamedTuple):
    starts: Int32s
    ends: Int32s
    records: Int32s
    times: Int64s
    record_lines: Int32s
    faults: list[tuple[int, int]]

def split_items(text: bytes, *, step: int, has_times: bool, latest: int) -> SpmfItems: ...
