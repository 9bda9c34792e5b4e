import numpy as np
from numpy.typing import NDArray

from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Int32s, Int64s

def set_bits(bits: NDArray[np.uint64], n_set: int) -> Int32s: ...
def count_disjoint(
    layout: Layout, offsets: Int64s, symbols: Int32s, record_offsets: Int64s, records: Int32s
) -> Int32s: ...
def disjoint_witnesses(layout: Layout, symbols: Int32s, records: Int32s) -> Int32s: ...
