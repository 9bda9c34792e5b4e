import numpy as np
from numpy.typing import NDArray

from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Int32s, Int64s

def presence(layout: Layout, offsets: Int64s, symbols: Int32s) -> NDArray[np.uint64]: ...
