import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Floats, Int32s, Int64s

NO_BAND: int

def find_crossings(
    offsets: Int64s,
    time: Int64s,
    value: Floats,
    joined: NDArray[np.uint8],
    shape: Floats,
    is_held: bool,
    seasons: NDArray[np.uint8],
    levels: Floats,
    hysteresis: Floats,
    first_bands: NDArray[np.uint8],
) -> tuple[Int64s, Int64s, Int32s, NDArray[np.uint8]]: ...
