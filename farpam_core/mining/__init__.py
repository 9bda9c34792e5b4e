"""Finding all the frequent patterns."""

import farpam_core.data  # noqa: F401 (it loads OpenMP)
