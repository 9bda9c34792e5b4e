import numpy as np
from numpy.typing import NDArray

from farpam_core.analysis.predict.moments import Moments
from farpam_core.data.arrays import Floats, Int32s, Int64s
from farpam_core.data.records import Records
from farpam_core.runtime._control import Control

N_AGES: int
MOST_OPEN: int

def judge(
    control: Control,
    moments: Moments,
    is_asked: NDArray[np.uint8],
    window: int,
    condition_start: Int64s,
    condition_moments: Int32s,
    rule_start: Int64s,
    rule_condition: Int32s,
    scores: Floats,
    hears_all: bool,
    is_listed: NDArray[np.uint8],
    block_size: int,
) -> tuple[Int64s, Int32s]: ...
def count_followed(records: Records, reach: int, gap: int) -> Int64s: ...
def first_rows(times: Int64s, starts: Int64s, stops: Int64s, wanted: Int64s) -> Int64s: ...
