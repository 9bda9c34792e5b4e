from typing import Any

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Floats, Int32s, Int64s

NO_BAND: int

def sort_readings(
    series_of_row: Int32s, n_series: int, time: Int64s, value: Floats
) -> tuple[Int64s, Int64s, Floats]: ...
def one_per_time(
    offsets: Int64s, time: Int64s, value: Floats, mean: bool
) -> tuple[Int64s, Int64s, Floats]: ...
def search_ranges(time: Int64s, starts: Int64s, stops: Int64s, keys: Int64s) -> Int64s: ...
def cut_at_holes(
    offsets: Int64s,
    time: Int64s,
    n_neighbours: int,
    factor: int,
    longest_in_doubt: int,
    always_joined: int,
    joined: NDArray[np.uint8],
) -> None: ...
def find_crossings(
    curve: Any, seasons: NDArray[np.uint8], levels: Floats, hysteresis: Floats, first_bands: NDArray[np.uint8]
) -> tuple[Int64s, Int64s, Int32s, NDArray[np.uint8]]: ...
def learn_quantiles(curve: Any, seasons: NDArray[np.uint8], n_levels: Int32s, levels: Floats) -> None: ...
