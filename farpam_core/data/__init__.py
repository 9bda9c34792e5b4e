"""Events, records and patterns as arrays. Every package with threaded kernels imports this one first."""

import os
from importlib import import_module

# OpenMP's threads spin at every barrier unless told otherwise before the library loads. When two of them
# share a core, as on a busy server or just after they start, that costs milliseconds each time.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ["OMP_WAIT_POLICY"] = "passive"
    try:
        import_module("farpam_core.data._layout")
    finally:
        del os.environ["OMP_WAIT_POLICY"]
