from typing import Any

from farpam_core.data.arrays import Bools, Int32s, Int64s

ISO: str
DIGITS: str

def read_dates(
    data: Any, starts: Int32s, ends: Int32s, format: bytes, abbreviation: bytes
) -> tuple[Int64s, Bools]: ...
