# Sorts readings into series, and reduces them to one value at each time. A part of _kernels.pyx.

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.pair cimport pair
from libcpp.vector cimport vector

import numpy as np

# Values are clamped to this, so that no slope or curvature overflows.
cdef double LARGEST = 1e100


def sort_readings(
    const int32_t[::1] series_of_row, Py_ssize_t n_series, const int64_t[::1] time, const double[::1] value
):
    """Offsets, times and values: each distinct reading once, by series, then time, then value."""
    cdef Py_ssize_t n_rows = series_of_row.shape[0]
    offsets_array = np.zeros(n_series + 1, np.int64)
    times_array = np.empty(n_rows, np.int64)
    values_array = np.empty(n_rows)
    cdef int64_t[::1] offsets = offsets_array
    cdef int64_t[::1] times = times_array
    cdef double[::1] values = values_array
    cdef int64_t[::1] ends = np.zeros(n_series + 1, np.int64)  # where the next row of each series goes
    cdef Py_ssize_t row, series
    cdef Py_ssize_t start = 0
    cdef Py_ssize_t n_kept = 0
    with nogil:
        # A counting sort by series.
        for row in range(n_rows):
            ends[series_of_row[row] + 1] += 1
        for series in range(1, n_series):
            ends[series] += ends[series - 1]
        for row in range(n_rows):
            check_interrupt_at(row)
            series = series_of_row[row]
            times[ends[series]] = time[row]
            values[ends[series]] = value[row] + 0.0  # -0.0 becomes 0.0
            ends[series] += 1
        # Each series is sorted, and moved up to close the gaps that repeated readings leave.
        for series in range(n_series):
            sort_series(times, values, start, ends[series])
            for row in range(start, ends[series]):
                check_interrupt_at(row)
                if row == start or times[row] != times[n_kept - 1] or values[row] != values[n_kept - 1]:
                    times[n_kept] = times[row]
                    values[n_kept] = values[row]
                    n_kept += 1
            offsets[series + 1] = n_kept
            start = ends[series]
    return offsets_array, times_array[:n_kept], values_array[:n_kept]


cdef int sort_series(
    int64_t[::1] times, double[::1] values, Py_ssize_t start, Py_ssize_t stop
) except -1 nogil:
    cdef Py_ssize_t row = start + 1
    cdef vector[pair[int64_t, double]] pairs
    while row < stop and times[row - 1] < times[row]:
        row += 1
    if row >= stop:  # it is in order already, as most are
        return 0
    pairs.resize(stop - start)
    for row in range(start, stop):
        pairs[row - start].first = times[row]
        pairs[row - start].second = values[row]
    sort(pairs.begin(), pairs.end())
    for row in range(start, stop):
        times[row] = pairs[row - start].first
        values[row] = pairs[row - start].second
    return 0


def one_per_time(const int64_t[::1] offsets, const int64_t[::1] time, const double[::1] value, bint mean):
    """Offsets, times and values with the mean, or else the last, of the different values at each time."""
    offsets_array = np.zeros(offsets.shape[0], np.int64)
    times_array = np.empty(time.shape[0], np.int64)
    values_array = np.empty(time.shape[0])
    cdef int64_t[::1] new_offsets = offsets_array
    cdef int64_t[::1] times = times_array
    cdef double[::1] values = values_array
    cdef Py_ssize_t series, row, stop, n_values
    cdef Py_ssize_t n_kept = 0
    cdef double total
    with nogil:
        for series in range(offsets.shape[0] - 1):
            row = offsets[series]
            stop = offsets[series + 1]
            while row < stop:
                check_interrupt_at(n_kept)
                times[n_kept] = time[row]
                total = clamped(value[row])
                n_values = 1
                row += 1
                while row < stop and time[row] == time[row - 1]:
                    if value[row] != value[row - 1]:
                        total += clamped(value[row])
                        n_values += 1
                    row += 1
                if mean and n_values > 1:
                    values[n_kept] = total / n_values
                else:
                    values[n_kept] = clamped(value[row - 1])
                n_kept += 1
            new_offsets[series + 1] = n_kept
    return offsets_array, times_array[:n_kept], values_array[:n_kept]


cdef inline double clamped(double value) noexcept nogil:
    return max(-LARGEST, min(value, LARGEST))


def search_ranges(
    const int64_t[:] time, const int64_t[:] starts, const int64_t[:] stops, const int64_t[:] keys
):
    """For each sorted range of rows, the first whose time is at least its key, or else the range's end.

    Unlike `_sorting.first_rows`, it takes arrays that are not contiguous, such as a column of a matrix.
    """
    rows_array = np.empty(keys.shape[0], np.int64)
    cdef int64_t[::1] rows = rows_array
    cdef Py_ssize_t i, low, high, middle
    for i in range(keys.shape[0]):
        low = starts[i]
        high = stops[i]
        while low < high:
            middle = (low + high) // 2
            if time[middle] < keys[i]:
                low = middle + 1
            else:
                high = middle
        rows[i] = low
    return rows_array
