import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Bools, Int32s

def accepted(
    parent: Int32s, symbol: Int32s, nodes: Int32s, enters: NDArray[np.uint32], stays: int, final: int
) -> Bools: ...
