from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Int32s

def search(
    layout: Layout, min_count: int, max_length: int, longest: int
) -> tuple[Int32s, Int32s, Int32s]: ...
