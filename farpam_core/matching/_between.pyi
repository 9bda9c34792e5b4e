import numpy as np
from numpy.typing import NDArray

from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Int32s

def sweep_records(
    layout: Layout,
    symbols: Int32s,
    absent_labels: Int32s,
    absent_after: Int32s,
    may_start: NDArray[np.uint8] | None,
    is_disjoint: bool,
    is_proven: bool = False,
) -> Int32s: ...
