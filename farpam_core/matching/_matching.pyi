from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Int32s

def find(layout: Layout, symbols: Int32s) -> Int32s: ...
