from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Bools, Int32s

def search(
    layout: Layout, min_count: int, max_length: int, longest: int, top: int, border: bool, may_branch: bool
) -> tuple[Int32s, Int32s, Int32s]: ...
def recount(
    layout: Layout, first_child: Int32s, symbol: Int32s, is_inner: Bools, count: Int32s, sign: int
) -> int: ...
