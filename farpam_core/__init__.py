"""The mining library: arrays in, arrays out. It knows no file, SQL or socket."""

from farpam_core.runtime.openmp import load_openmp

# This file runs before any kernel can be imported, and the first kernel with threads would load OpenMP.
load_openmp()
