import numpy as np
from numpy.typing import NDArray

from farpam_core.analysis.predict.moments import Moments
from farpam_core.data.arrays import Int32s, Int64s

NEVER: float

def describe_labels(
    moments: Moments,
    clocks: Int64s,
    place_of_label: Int32s,
    n_places: int,
    asked: Int64s,
    oldest: Int64s,
    span_starts: Int64s,
    matrix: NDArray[np.float32],
) -> None: ...
