from farpam_core.data.arrays import Int64s
from farpam_core.runtime._control import Control

def fold(control: Control, links: Int64s, link_counts: Int64s, facts: Int64s) -> Int64s: ...
