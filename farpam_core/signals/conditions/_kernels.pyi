import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Floats, Int64s

DETECTOR_BYTES: int

def run_detectors(
    offsets: Int64s,
    time: Int64s,
    value: Floats,
    sensitivity: Floats,
    present: Int64s,
    settings: dict[str, float | int | bool],
    keep_every: int,
    detectors: NDArray[np.uint8],
    overdue: Int64s,
    bands: Floats,
    is_counter: NDArray[np.uint8],
    n_markers: Int64s,
    trace: Floats,
) -> tuple[Int64s, Int64s, NDArray[np.uint8]]: ...
