from collections.abc import Mapping
from typing import Any

from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s

ISO: str
DIGITS: str

def read_ticks(
    data: Any, starts: Int32s, ends: Int32s, marks: Mapping[str, int], shift: int, limit: int
) -> tuple[Int64s, bool]: ...
def read_floats(data: Any, starts: Int32s, ends: Int32s, marks: Mapping[str, int]) -> tuple[Floats, bool]: ...
def find_units(data: Any, starts: Int32s, ends: Int32s) -> Int32s: ...
def read_dates(
    data: Any, starts: Int32s, ends: Int32s, format: bytes, abbreviation: bytes
) -> tuple[Int64s, Bools]: ...
