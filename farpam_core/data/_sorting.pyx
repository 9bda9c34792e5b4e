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


cdef struct TimedRow:  # half the size of a `SortKey`, which matters where one entity has most of the events
    int64_t twice_midpoint
    int64_t row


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


cdef inline bint is_sooner(const TimedRow& a, const TimedRow& b) noexcept nogil:
    return a.twice_midpoint < b.twice_midpoint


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
    cdef vector[TimedRow] timed
    timed.resize(sizes.max())
    cdef vector[SortKey] keys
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
                sort_by_midpoint(&events, &rows[start], size, timed.data())
                n_kept += keep_distinct(&events, timed.data(), size, keys, &rows[n_kept])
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


cdef inline void sort_by_midpoint(
    const EventColumns* events, const int64_t* rows, Py_ssize_t n_rows, TimedRow* timed
) noexcept nogil:
    """Writes an entity's rows to `timed`, in order of their midpoints."""
    cdef bint is_sorted = True
    cdef Py_ssize_t i
    for i in range(n_rows):
        timed[i] = TimedRow(events.earliest[rows[i]] + events.latest[rows[i]], rows[i])
        if i > 0 and is_sooner(timed[i], timed[i - 1]):
            is_sorted = False
    if not is_sorted:
        sort(timed, timed + n_rows, is_sooner)


cdef inline Py_ssize_t keep_distinct(
    const EventColumns* events, const TimedRow* timed, Py_ssize_t n_rows, vector[SortKey]& keys, int64_t* kept
) except -1 nogil:
    """Writes the distinct ones of an entity's rows to `kept`, in order, and returns how many they are.

    Only rows that share a midpoint still need comparing. `keys` is scratch for those.
    """
    cdef Py_ssize_t n_kept = 0
    cdef Py_ssize_t start = 0
    cdef Py_ssize_t stop, i
    for stop in range(1, n_rows + 1):
        if stop < n_rows and not is_sooner(timed[start], timed[stop]):
            continue
        if stop - start == 1:
            kept[n_kept] = timed[start].row
            n_kept += 1
        else:
            keys.clear()
            for i in range(start, stop):
                keys.push_back(key_of(events, timed[i].row))
            n_kept += keep_distinct_keys(keys.data(), keys.size(), kept + n_kept)
        start = stop
    return n_kept


cdef inline Py_ssize_t keep_distinct_keys(SortKey* keys, Py_ssize_t n_keys, int64_t* kept) noexcept nogil:
    """Sorts the keys, writes the rows of the distinct ones to `kept`, and returns how many they are."""
    cdef Py_ssize_t n_kept = 0
    cdef Py_ssize_t i
    sort(keys, keys + n_keys, precedes)
    for i in range(n_keys):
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
