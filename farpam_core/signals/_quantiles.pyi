import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Floats, Int32s, Int64s

def learn_quantiles(
    offsets: Int64s,
    time: Int64s,
    value: Floats,
    joined: NDArray[np.uint8],
    shape: Floats,
    is_held: bool,
    seasons: NDArray[np.uint8],
    n_levels: Int32s,
    levels: Floats,
) -> None: ...
