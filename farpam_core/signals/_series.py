"""`search_runs` is imported from `series`."""

from farpam_core.signals._kernels import search_runs as search_runs
