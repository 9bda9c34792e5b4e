import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Int64s

def cut_at_holes(
    offsets: Int64s,
    time: Int64s,
    n_neighbours: int,
    factor: int,
    longest_in_doubt: int,
    always_joined: int,
    joined: NDArray[np.uint8],
) -> None: ...
