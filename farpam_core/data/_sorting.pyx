"""Orders events by entity and time, drops repeats, and searches the ordered times.

These run on the caller's thread, before there are any limits, so the long loops look for Ctrl-C themselves.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

import numpy as np

from farpam_core.data._layout cimport first_at_least

cdef enum:
    ROWS_BETWEEN_SIGNAL_CHECKS = 1 << 20  # some hundredths of a second


cdef struct SortKey:  # of one event, among those of its entity
    int64_t twice_midpoint
    int64_t earliest
    int32_t label
    int32_t id
    int64_t row  # no part of the order


cdef struct EventColumns:
    const int32_t* entity
    const int32_t* label
    const int64_t* earliest
    const int64_t* latest
    const int32_t* ids  # NULL if there are none


cdef inline SortKey key_of(const EventColumns* events, int64_t row) noexcept nogil:
    cdef int64_t earliest = events.earliest[row]
    cdef int32_t id = 0 if events.ids == NULL else events.ids[row]
    return SortKey(earliest + events.latest[row], earliest, events.label[row], id, row)


cdef inline bint precedes(const SortKey& a, const SortKey& b) noexcept nogil:
    if a.twice_midpoint != b.twice_midpoint:
        return a.twice_midpoint < b.twice_midpoint
    if a.earliest != b.earliest:
        return a.earliest < b.earliest
    if a.label != b.label:
        return a.label < b.label
    return a.id < b.id


cdef int check_signals() except -1 nogil:
    with gil:
        return PyErr_CheckSignals()


def distinct_rows(
    const int32_t[::1] entity,
    const int32_t[::1] label,
    const int64_t[::1] earliest,
    const int64_t[::1] latest,
    const int32_t[::1] ids,
):
    """The rows of the distinct events by entity and midpoint, or None if that is every row, in order."""
    cdef Py_ssize_t n_rows = entity.shape[0]
    if n_rows == 0:
        return None
    cdef EventColumns events = EventColumns(&entity[0], &label[0], &earliest[0], &latest[0], NULL)
    if ids is not None:
        events.ids = &ids[0]
    cdef bint is_in_order
    with nogil:
        is_in_order = is_strictly_rising(&events, n_rows)
    if is_in_order:
        return None

    sizes = np.bincount(entity)
    cdef int64_t[::1] ends = np.cumsum(sizes) - sizes  # the starts, until the rows are dealt out
    result = np.empty(n_rows, np.int64)
    cdef int64_t[::1] rows = result
    cdef vector[SortKey] keys
    keys.resize(sizes.max())
    cdef Py_ssize_t n_kept = 0
    cdef Py_ssize_t start = 0
    cdef Py_ssize_t next_check = ROWS_BETWEEN_SIGNAL_CHECKS
    cdef Py_ssize_t row, code, size
    with nogil:
        for row in range(n_rows):
            rows[ends[entity[row]]] = row
            ends[entity[row]] += 1
        for code in range(ends.shape[0]):
            size = ends[code] - start
            if size:
                n_kept += sort_entity(&events, &rows[start], size, keys.data(), &rows[n_kept])
            start = ends[code]
            if start >= next_check:
                check_signals()
                next_check = start + ROWS_BETWEEN_SIGNAL_CHECKS
    return result[:n_kept]


cdef bint is_strictly_rising(const EventColumns* events, Py_ssize_t n_rows) noexcept nogil:
    cdef SortKey previous = key_of(events, 0)
    cdef SortKey current
    cdef Py_ssize_t row
    for row in range(1, n_rows):
        current = key_of(events, row)
        if events.entity[row] < events.entity[row - 1]:
            return False
        if events.entity[row] == events.entity[row - 1] and not precedes(previous, current):
            return False
        previous = current
    return True


cdef inline Py_ssize_t sort_entity(
    const EventColumns* events, const int64_t* rows, Py_ssize_t n_rows, SortKey* keys, int64_t* kept
) noexcept nogil:
    """Writes the distinct ones of an entity's rows to `kept`, in order, and returns how many they are.

    `keys` is scratch. `kept` may overlap `rows`, which are all read first.
    """
    cdef bint is_sorted = True
    cdef Py_ssize_t n_kept = 0
    cdef Py_ssize_t i
    for i in range(n_rows):
        keys[i] = key_of(events, rows[i])
        if i > 0 and precedes(keys[i], keys[i - 1]):
            is_sorted = False
    if not is_sorted:
        sort(keys, keys + n_rows, precedes)
    for i in range(n_rows):
        if i == 0 or precedes(keys[i - 1], keys[i]):
            kept[n_kept] = keys[i].row
            n_kept += 1
    return n_kept


def first_rows(
    const int64_t[::1] times, const int64_t[::1] starts, const int64_t[::1] stops, const int64_t[::1] wanted
):
    """For each i, the first row from `starts[i]` whose time reaches `wanted[i]`, or else `stops[i]`.

    `times` must rise from each start to its stop.
    """
    result = np.array(starts)
    if times.shape[0] == 0:
        return result
    cdef int64_t[::1] rows = result
    cdef Py_ssize_t i
    for i in range(rows.shape[0]):
        if i % ROWS_BETWEEN_SIGNAL_CHECKS == 0:
            PyErr_CheckSignals()
        rows[i] = first_at_least(&times[0], starts[i], stops[i], wanted[i])
    return result
