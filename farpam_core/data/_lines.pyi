from collections.abc import Iterable

from farpam_core.data.arrays import Int32s, Int64s

class Pieces:
    def __init__(self, texts: Iterable[str]) -> None: ...

class Cells:
    @property
    def most_bytes(self) -> int: ...

class PieceCells(Cells):
    def __init__(self, pieces: Pieces, codes: Int32s) -> None: ...

class PatternCells(Cells):
    def __init__(self, labels: Pieces, offsets: Int64s, symbols: Int32s) -> None: ...

class TimeCells(Cells):
    def __init__(self, ticks: Int64s, dated: bool, before: str, after: str) -> None: ...

def join_lines(columns: list[Cells], n_lines: int) -> memoryview: ...
