from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.mining.guide import Guide

class DepthFirstSearch:
    def __init__(self, layout: Layout, *, may_branch: bool, counts_occurrences: bool = False) -> None: ...
    def find(
        self,
        min_count: int,
        max_length: int,
        longest: int,
        *,
        top: int | None,
        with_border: bool,
        guide: Guide | None = None,
    ) -> tuple[Int32s, Int32s, Int32s]: ...
    def recount(
        self,
        first_child: Int32s,
        symbol: Int32s,
        is_inner: Bools,
        count: Int32s,
        weight: int,
        cuts: Int64s | None = None,
    ) -> int: ...
    @property
    def paths_taken(self) -> dict[str, bool]: ...
