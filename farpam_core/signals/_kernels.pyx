"""The loops over readings and curves. Each subject has a file; they are one module to keep the build short.

Several series lie end to end in the arrays: series i has the rows from `offsets[i]` to `offsets[i + 1]`.
The loops run without the GIL, and a long one raises KeyboardInterrupt soon after Ctrl-C.
"""

from cpython.exc cimport PyErr_CheckSignals

cdef enum:
    ROWS_PER_CHECK = 1 << 20  # about a hundredth of a second of work


cdef int check_interrupt() except -1 nogil:
    with gil:
        return PyErr_CheckSignals()


cdef inline int check_interrupt_at(size_t row) except -1 nogil:
    """For every row of a loop. It checks only now and then, and never in a short loop."""
    if (row + 1) % ROWS_PER_CHECK == 0:
        check_interrupt()
    return 0


include "_series.pxi"
include "_holes.pxi"
include "_curve.pxi"
include "_crossings.pxi"
include "_quantiles.pxi"
