"""Counts the pairs of events that lie close together."""

from libc.stdint cimport int64_t


cdef struct Times:  # of the rows of some records
    const int64_t* earliest
    const int64_t* latest


def pairs_within(
    const int64_t[::1] offsets, const int64_t[::1] earliest, const int64_t[::1] latest, int64_t distance
):
    """The pairs of rows of one record whose midpoints are at most `distance` apart, plus the first's width.

    If the two are equally wide, that is when their intervals come within `distance` of each other.
    """
    if earliest.shape[0] == 0:
        return 0
    cdef Times times = Times(&earliest[0], &latest[0])
    cdef int64_t n_pairs = 0
    cdef Py_ssize_t record
    with nogil:
        for record in range(offsets.shape[0] - 1):
            n_pairs += pairs_in_record(&times, offsets[record], offsets[record + 1], distance)
    return n_pairs


cdef int64_t pairs_in_record(
    const Times* times, int64_t start, int64_t stop, int64_t distance
) noexcept nogil:
    cdef int64_t n_pairs = 0
    cdef int64_t beyond = start  # the first row that is too far from the one in hand
    cdef int64_t row
    for row in range(start, stop):
        if row > start and width(times, row) != width(times, row - 1):
            beyond = first_beyond(times, row, stop, distance)  # it may have moved far, and either way
        while beyond < stop and is_near(times, row, beyond, distance):
            beyond += 1
        n_pairs += beyond - row - 1
    return n_pairs


cdef int64_t first_beyond(const Times* times, int64_t row, int64_t stop, int64_t distance) noexcept nogil:
    """The first later row that is not near, or `stop`. Steps double until one goes too far, then halve."""
    cdef int64_t near = row
    cdef int64_t step = 1
    while near + step < stop and is_near(times, row, near + step, distance):
        near += step
        step *= 2
    while step > 1:
        step //= 2
        if near + step < stop and is_near(times, row, near + step, distance):
            near += step
    return near + 1


cdef inline bint is_near(const Times* times, int64_t row, int64_t later, int64_t distance) noexcept nogil:
    return midpoint(times, later) - midpoint(times, row) - width(times, row) <= distance


cdef inline int64_t midpoint(const Times* times, int64_t row) noexcept nogil:
    return (times.earliest[row] + times.latest[row]) >> 1


cdef inline int64_t width(const Times* times, int64_t row) noexcept nogil:
    return times.latest[row] - times.earliest[row]
