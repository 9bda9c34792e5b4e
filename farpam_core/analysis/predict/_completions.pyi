from farpam_core.analysis.predict.moments import Moments
from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.runtime._control import Control

def find(
    control: Control,
    moments: Moments,
    window: int,
    node_start: Int64s,
    label_nodes: Int32s,
    parent: Int32s,
    condition: Int32s,
    n_conditions: int,
) -> tuple[Int64s, Int32s]: ...
