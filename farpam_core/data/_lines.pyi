from collections.abc import Iterable

from farpam_core.data.arrays import Int32s, Int64s

class Pieces:
    def __init__(self, texts: Iterable[str]) -> None: ...

class ColumnCells:
    @property
    def most_bytes(self) -> int: ...

class PieceCells(ColumnCells):
    def __init__(self, pieces: Pieces, codes: Int32s) -> None: ...

class PatternCells(ColumnCells):
    def __init__(self, labels: Pieces, offsets: Int64s, symbols: Int32s) -> None: ...

class TimeCells(ColumnCells):
    def __init__(self, ticks: Int64s, dated: bool, before: str, after: str) -> None: ...

def join_lines(columns: list[ColumnCells], n_lines: int) -> memoryview: ...
