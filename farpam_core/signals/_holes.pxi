# Finds the intervals between readings that are far longer than those around them. A part of _kernels.pyx.
# The interval of a row is the one from it to the next row.

from libc.stdint cimport INT64_MAX, int64_t, uint8_t


def cut_at_holes(
    const int64_t[::1] offsets,
    const int64_t[::1] time,
    Py_ssize_t n_neighbours,
    int64_t factor,
    int64_t longest_in_doubt,
    int64_t always_joined,
    uint8_t[::1] joined,  # written
):
    """Clears `joined` at each row that a hole follows. `holes.py` explains the test and its numbers."""
    cdef Py_ssize_t series, start, stop, row, other, first, last, n_short, n_others
    cdef int64_t shortest, length, longest_short
    with nogil:
        for series in range(offsets.shape[0] - 1):
            start = offsets[series]
            stop = offsets[series + 1] - 1  # the last row has no interval
            shortest = shortest_interval(time, start, stop)
            for row in range(start, stop):
                check_interrupt_at(row)
                length = time[row + 1] - time[row]
                if length <= always_joined:
                    continue
                longest_short = (length - 1) // factor  # of a neighbour; multiplying that could overflow
                if longest_short < shortest and stop - start > 1:  # no neighbour can be short
                    continue
                first = max(start, row - n_neighbours)
                last = min(stop - 1, row + n_neighbours)
                n_short = 0
                for other in range(first, last + 1):
                    if time[other + 1] - time[other] <= longest_short:
                        n_short += 1
                n_others = last - first - n_short  # neighbours that are not short
                if n_short > n_others or (n_short == n_others and length > longest_in_doubt):
                    joined[row] = False


cdef int64_t shortest_interval(const int64_t[::1] time, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    cdef Py_ssize_t row
    cdef int64_t shortest = INT64_MAX
    for row in range(start, stop):
        shortest = min(shortest, time[row + 1] - time[row])
    return shortest
