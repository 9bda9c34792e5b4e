"""The loops over readings and curves. Each subject has a file; they are one module to keep the build short.

Several series lie end to end in the arrays: series i has the rows from `offsets[i]` to `offsets[i + 1]`.
The loops run without the GIL, and a long one raises KeyboardInterrupt soon after Ctrl-C.
"""

cdef enum:
    ROWS_PER_CHECK = 1 << 20  # about a hundredth of a second of work


include "_interrupts.pxi"
include "_series.pxi"
include "_holes.pxi"
include "_curve.pxi"
include "_crossings.pxi"
include "_quantiles.pxi"
