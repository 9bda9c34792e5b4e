from farpam_core.data.arrays import Floats, Int64s
from farpam_core.runtime._control import Control

def log_p_values(control: Control, counts_a: Int64s, n_a: int, counts_b: Int64s, n_b: int) -> Floats: ...
