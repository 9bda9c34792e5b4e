"""Picks the build of the depth-first engine. Even importing one that the CPU cannot run would crash."""

import os

from farpam_core.runtime._control import cpu_has_avx2, cpu_has_avx512

_NEWEST_ALLOWED = os.environ.get("FARPAM_CPU")

if cpu_has_avx512() and _NEWEST_ALLOWED not in ("baseline", "avx2"):
    from farpam_core.mining.depthfirst._engine_avx512 import DepthFirstSearch
elif cpu_has_avx2() and _NEWEST_ALLOWED != "baseline":
    from farpam_core.mining.depthfirst._engine_avx2 import DepthFirstSearch
else:
    from farpam_core.mining.depthfirst._engine import DepthFirstSearch

__all__ = ["DepthFirstSearch"]
