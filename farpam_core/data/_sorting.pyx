"""Orders events by entity and time, and drops repeats."""

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

import numpy as np


cdef struct Row:
    int64_t middle  # twice the midpoint
    int64_t earliest
    int32_t label
    int32_t id
    int64_t index


cdef inline bint precedes(const Row& a, const Row& b) noexcept nogil:
    if a.middle != b.middle:
        return a.middle < b.middle
    if a.earliest != b.earliest:
        return a.earliest < b.earliest
    return a.label < b.label if a.label != b.label else a.id < b.id


def distinct_rows(
    const int32_t[::1] entity,
    const int32_t[::1] label,
    const int64_t[::1] earliest,
    const int64_t[::1] latest,
    const int32_t[::1] ids,
):
    """The rows of the distinct events by entity and midpoint, or None if they are just so already."""
    cdef Py_ssize_t n = entity.shape[0], i, row, n_kept = 0, start = 0, code
    cdef bint has_ids = ids is not None, is_sorted = True
    cdef vector[Row] run
    cdef Row previous = Row(0, 0, 0, 0, 0), current
    with nogil:
        for i in range(n):
            current = Row(earliest[i] + latest[i], earliest[i], label[i], ids[i] if has_ids else 0, i)
            if i:
                code = entity[i] - entity[i - 1]
                is_sorted = precedes(previous, current) if code == 0 else code > 0
            if not is_sorted:
                break
            previous = current
    if is_sorted:
        return None

    sizes = np.bincount(entity)
    cdef int64_t[::1] ends = np.cumsum(sizes) - sizes
    result = np.empty(n, np.int64)
    cdef int64_t[::1] rows = result
    run.resize(sizes.max())
    with nogil:
        for i in range(n):
            rows[ends[entity[i]]] = i
            ends[entity[i]] += 1
        for code in range(ends.shape[0]):
            n = ends[code] - start
            is_sorted = True
            for i in range(n):
                row = rows[start + i]
                run[i] = Row(
                    earliest[row] + latest[row], earliest[row], label[row], ids[row] if has_ids else 0, row
                )
                is_sorted &= i == 0 or not precedes(run[i], run[i - 1])
            if not is_sorted:
                sort(run.begin(), run.begin() + n, precedes)
            for i in range(n):
                if i == 0 or precedes(run[i - 1], run[i]):
                    rows[n_kept] = run[i].index
                    n_kept += 1
            start = ends[code]
    return result[:n_kept]
