# How often each label follows any event at all. This file is part of `_counting.pyx`.

from libc.stdint cimport int32_t, int64_t

import numpy as np

from farpam_core.data._layout cimport first_at_least
from farpam_core.runtime._control cimport Control, poll
from farpam_core.runtime.intrinsics cimport one_if

cdef enum:
    NEARBY = 8  # rows that `first_near` compares without a search


def count_followed(Control control, records, int64_t reach, int64_t gap):
    """For each label, how many rows it can follow by at least `gap` and at most `reach` ticks."""
    cdef const int64_t[::1] offsets = records.offsets
    cdef const int64_t[::1] earliest = records.earliest
    cdef const int64_t[::1] latest = records.latest
    cdef const int32_t[::1] labels = records.label
    cdef const int64_t[::1] times = (records.earliest + records.latest) >> 1
    result = np.zeros(len(records.labels), np.int64)
    cdef int64_t[::1] counts = result
    cdef int64_t[::1] counted_to = result.copy()  # per label, so that no row is counted twice for it
    cdef int32_t record, row, label, start, stop, first, end
    cdef int64_t width
    with nogil:
        for record in range(offsets.shape[0] - 1):
            start = offsets[record]
            stop = offsets[record + 1]
            first = start
            for row in range(start, stop):
                poll(&control.budget)
                # This row can follow those from `first` up to `end`, if they are as uncertain as it is.
                width = latest[row] - earliest[row]
                first = first_near(&times[0], start, stop, first, times[row] - width - reach)
                end = first_near(&times[0], start, stop, row, times[row] + width - gap + 1)
                label = labels[row]
                counts[label] += max(0, end - max(first, counted_to[label]))
                counted_to[label] = max(end, counted_to[label])
    return result


cdef inline int32_t first_near(
    const int64_t* times, int32_t start, int32_t stop, int32_t guess, int64_t time
) noexcept nogil:
    """`first_at_least`, but quicker if the answer is at the guess or a little after it."""
    if guess > start and times[guess - 1] >= time:
        return first_at_least(times, start, guess, time)
    if guess + NEARBY > stop or times[guess + NEARBY - 1] < time:
        return first_at_least(times, guess, stop, time)
    cdef int32_t n_earlier = 0
    cdef int32_t i
    for i in range(NEARBY - 1):
        n_earlier += one_if(times[guess + i] < time)
    return guess + n_earlier
