import numpy as np
from numpy.typing import NDArray

from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.records import Records
from farpam_core.runtime._control import Control

def count_followed(control: Control, records: Records, reach: int, gap: int) -> Int64s: ...
def grow(
    layout: Layout,
    first_labels: Int32s,
    is_then: NDArray[np.uint8],
    max_length: int,
    min_occurrences: int,
    min_records: int,
    min_confidence: float,
) -> Int64s: ...
