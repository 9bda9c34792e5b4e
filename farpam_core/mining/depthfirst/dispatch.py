"""Picks the build of the depth-first engine. The CPU is asked first, as the wrong import would kill us."""

import os

from farpam_core.runtime._control import cpu_has_avx2

if cpu_has_avx2() and os.environ.get("FARPAM_CPU") != "baseline":
    from farpam_core.mining.depthfirst._engine_avx2 import recount, search
else:
    from farpam_core.mining.depthfirst._engine import recount, search

__all__ = ["recount", "search"]
