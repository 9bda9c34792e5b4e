# Lets Ctrl-C stop a loop that runs without the GIL. The module that includes this sets ROWS_PER_CHECK.

from cpython.exc cimport PyErr_CheckSignals


cdef int check_interrupt() except -1 nogil:
    with gil:
        return PyErr_CheckSignals()


cdef inline int check_interrupt_at(size_t row) except -1 nogil:
    """For every row of a loop. It checks only now and then, and never in a short loop."""
    if (row + 1) % ROWS_PER_CHECK == 0:
        check_interrupt()
    return 0
