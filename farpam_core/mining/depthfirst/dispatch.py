"""Picks the build of the depth-first engine. On a CPU without AVX2, even importing that build would crash."""

import os

from farpam_core.runtime._control import cpu_has_avx2

if cpu_has_avx2() and os.environ.get("FARPAM_CPU") != "baseline":
    from farpam_core.mining.depthfirst._engine_avx2 import DepthFirstSearch
else:
    from farpam_core.mining.depthfirst._engine import DepthFirstSearch

__all__ = ["DepthFirstSearch"]
