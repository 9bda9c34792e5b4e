import numpy as np
from numpy.typing import NDArray

from farpam_core.analysis.rules.chance import Rates
from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.records import Constraints

def grow(
    layout: Layout,
    rates: Rates,
    first_labels: Int32s,
    is_then: NDArray[np.uint8],
    max_length: int,
    min_occurrences: int,
    min_records: int,
    min_confidence: float,
    min_single_confidence: float,
) -> Int64s: ...
def count_conditions(
    layout: Layout, rates: Rates, reach: Constraints, conditions: Int32s, then: int
) -> Int64s: ...
def count_moments(
    layout: Layout,
    rates: Rates,
    reach: Constraints,
    offsets: Int64s,
    records: Int64s,
    earliest: Int64s,
    latest: Int64s,
    thens: Int32s,
) -> Int64s: ...
