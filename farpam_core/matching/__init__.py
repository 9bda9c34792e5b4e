"""Whether a record contains a pattern, and where."""

import farpam_core.data  # noqa: F401 (it loads OpenMP)
