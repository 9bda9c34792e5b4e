from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Int32s, Int64s

def find(layout: Layout, offsets: Int64s, symbols: Int32s) -> tuple[Int64s, Int32s]: ...
