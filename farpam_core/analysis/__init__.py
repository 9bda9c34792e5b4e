"""The algorithms behind the questions. Arrays in, arrays out."""

import farpam_core.data  # noqa: F401 (it loads OpenMP)
