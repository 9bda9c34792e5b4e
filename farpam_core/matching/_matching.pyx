"""Runs the matcher over all records."""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t

import numpy as np

from farpam_core.runtime._control cimport poll
from farpam_core.data._layout cimport Layout
from farpam_core.matching._matcher cimport Matchers, Slot, contains


def find(Layout layout, const int32_t[::1] symbols):
    """For each record, the rows of one occurrence of the pattern, or -1 throughout."""
    cdef int length = symbols.shape[0]
    cdef Matchers matchers = Matchers(layout, length)
    cdef Slot* slots = matchers.slots
    result = np.full((layout.timeline.n_records, length), -1, np.int32)
    cdef int32_t[:, ::1] rows = result
    cdef Py_ssize_t record
    for record in prange(rows.shape[0], nogil=True, num_threads=layout.control.n_threads, schedule="guided"):
        find_in(&slots[threadid()], record, &symbols[0], length, &rows[record, 0])
    return result


cdef int find_in(
    Slot* slot, int32_t record, const int32_t* symbols, int length, int32_t* rows
) except -1 nogil:
    cdef int i
    poll(slot.stack.budget)
    if contains(&slot.matcher, record, symbols, length, slot.witness):
        for i in range(length):
            rows[i] = slot.matcher.timeline.row[slot.matcher.triples.event[slot.witness[i]]]
    return 0
