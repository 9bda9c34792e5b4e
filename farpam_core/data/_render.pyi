from collections.abc import Iterable

from farpam_core.data.arrays import Int32s, Int64s

class Pieces:
    def __init__(self, texts: Iterable[str]) -> None: ...

def pattern_lines(
    offsets: Int64s, symbols: Int32s, labels: Pieces, numbers: Pieces, numbers_of: Int32s, numbers_first: bool
) -> memoryview: ...
def event_lines(
    entities: Pieces,
    entity: Int32s,
    labels: Pieces,
    label: Int32s,
    earliest: Int64s,
    between: Pieces,
    latest: Int64s,
    endings: Pieces,
    ending_of: Int32s,
    dated: bool,
) -> memoryview: ...
