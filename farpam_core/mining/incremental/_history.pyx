"""Each entity's events in time order, kept so that the state before the latest changes can still be read."""

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t
from libcpp.algorithm cimport lower_bound
from libcpp.vector cimport vector

import numpy as np


cdef enum:  # in a row's `label`, above the code
    BEFORE = 1 << 30  # it was there when the history was last settled
    NOW = 1 << 29
    CODE = NOW - 1


cdef struct Row:
    int64_t earliest, latest
    int32_t label, id


cdef struct Stretch:
    int32_t entity
    Py_ssize_t start, stop


cdef inline int64_t middle(const Row& row) noexcept nogil:
    return (row.earliest + row.latest) >> 1


cdef inline bint precedes(const Row& a, const Row& b) noexcept nogil:
    if a.earliest + a.latest != b.earliest + b.latest:
        return a.earliest + a.latest < b.earliest + b.latest
    if a.earliest != b.earliest:
        return a.earliest < b.earliest
    return a.label & CODE < b.label & CODE if (a.label ^ b.label) & CODE else a.id < b.id


cdef inline bint is_before(const Row& row, const int64_t& time) noexcept nogil:
    return middle(row) < time


cdef class History:
    """Takes 24 bytes an event, and at most a quarter more as room to grow."""

    cdef vector[vector[Row]] rows  # per entity
    cdef vector[int64_t] oldest  # per entity, at most its first midpoint
    cdef vector[Py_ssize_t] unsettled_from  # per entity, the first row that may have changed, or -1
    cdef vector[int32_t] unsettled
    cdef readonly Py_ssize_t n_events

    def change(
        self,
        const int32_t[::1] entity,
        const int32_t[::1] label,
        const int64_t[::1] earliest,
        const int64_t[::1] latest,
        const int32_t[::1] ids,
        bint add,
    ):
        """Adds or removes events that are as `Events.distinct` leaves them. Gives which made a difference."""
        cdef Py_ssize_t n = entity.shape[0], start = 0, stop, i
        result = np.zeros(n, np.bool_)
        cdef uint8_t[::1] changed = result.view(np.uint8)
        cdef vector[Row] fresh
        cdef vector[Row]* rows
        cdef Row* found
        cdef Row row
        if n and entity[n - 1] >= <Py_ssize_t>self.rows.size():
            self.rows.resize(entity[n - 1] + 1)
            self.oldest.resize(self.rows.size(), INT64_MAX)
            self.unsettled_from.resize(self.rows.size(), -1)
        while start < n:
            rows, stop = &self.rows[entity[start]], start
            fresh.clear()
            while stop < n and entity[stop] == entity[start]:
                row = Row(
                    earliest[stop], latest[stop], label[stop] | NOW, ids[stop] if ids is not None else 0
                )
                i = rows.size()
                if i and not precedes(rows.back(), row):
                    i = lower_bound(rows.begin(), rows.end(), row, precedes) - rows.begin()
                found = rows.data() + i
                if i < <Py_ssize_t>rows.size() and not precedes(row, found[0]):
                    changed[stop] = (found.label & NOW != 0) != add
                    found.label = found.label | NOW if add else found.label & ~NOW
                elif add:
                    changed[stop] = True
                    fresh.push_back(row)
                if changed[stop]:
                    self.unsettle(entity[start], i)
                    self.n_events += 1 if add else -1
                    self.oldest[entity[start]] = min(self.oldest[entity[start]], middle(row))
                stop += 1
            merge(rows, &fresh)
            start = stop
        return result

    cdef int unsettle(self, int32_t entity, Py_ssize_t row) except -1:
        if self.unsettled_from[entity] < 0:
            self.unsettled.push_back(entity)
        if self.unsettled_from[entity] < 0 or row < self.unsettled_from[entity]:
            self.unsettled_from[entity] = row
        return 0

    def settle(self):
        """Forgets the state before."""
        cdef vector[Row]* rows
        cdef Py_ssize_t n, i
        cdef int32_t entity
        for entity in self.unsettled:
            rows, n = &self.rows[entity], self.unsettled_from[entity]
            for i in range(n, <Py_ssize_t>rows.size()):
                rows[0][n] = rows[0][i]
                rows[0][n].label |= BEFORE
                n += rows[0][n].label & NOW != 0
            rows.resize(n)
            if 4 * rows.capacity() > 5 * rows.size() + 8:
                rows.shrink_to_fit()
            self.oldest[entity] = middle(rows.front()) if n else INT64_MAX
            self.unsettled_from[entity] = -1
        self.unsettled.clear()

    def since(self, int64_t time):
        """The columns of the events whose midpoints are at this time or later."""
        cdef vector[Stretch] stretches
        cdef Py_ssize_t entity, n_rows
        for entity in range(<Py_ssize_t>self.rows.size()):
            n_rows = self.rows[entity].size()
            if n_rows and middle(self.rows[entity].back()) >= time:
                stretches.push_back(Stretch(entity, self.first_from(entity, time), n_rows))
        return self.columns(stretches, NOW)

    def before(self, int64_t time):
        """The columns of the events whose midpoints are before this time."""
        cdef vector[Stretch] stretches
        cdef Py_ssize_t entity
        for entity in range(<Py_ssize_t>self.rows.size()):
            if self.oldest[entity] < time:
                stretches.push_back(Stretch(entity, 0, self.first_from(entity, time)))
        return self.columns(stretches, NOW)

    def of_entity(self, int32_t entity):
        cdef vector[Stretch] stretches
        if entity < <Py_ssize_t>self.rows.size():
            stretches.push_back(Stretch(entity, 0, self.rows[entity].size()))
        return self.columns(stretches, NOW)

    def around(
        self,
        const int32_t[::1] entity,
        const int64_t[::1] time,
        const int64_t[::1] start,
        const int64_t[::1] stop,
        int64_t gap,
        Py_ssize_t most,
    ):
        """The columns, as they were and as they are, of the records around some changes; None if over `most`.

        The changes are midpoints, by entity and time. A record reaches from its change no further than
        `start` and `stop`, and across no silence longer than `gap` (-1: any).
        """
        cdef vector[Stretch] stretches
        cdef Py_ssize_t i, first, last, low, high, n_rows = 0
        cdef const Row* rows
        for i in range(entity.shape[0]):
            first = self.first_from(entity[i], time[i])
            if not stretches.empty() and stretches.back().entity == entity[i]:
                first = max(first, stretches.back().stop)
            last = self.first_from(entity[i], time[i] + 1)
            if last <= first:
                continue
            rows = self.rows[entity[i]].data()
            low, high = self.first_from(entity[i], start[i]), self.first_from(entity[i], stop[i])
            if not stretches.empty() and stretches.back().entity == entity[i]:
                low = max(low, stretches.back().stop)
            if gap < 0:
                first, last = low, high
            while first > low and is_near(rows + first, gap):
                first -= 1
            while last < high and is_near(rows + last, gap):
                last += 1
            stretches.push_back(Stretch(entity[i], first, last))
            n_rows += last - first
            if n_rows > most:
                return None
        return self.columns(stretches, BEFORE), self.columns(stretches, NOW)

    cdef Py_ssize_t first_from(self, Py_ssize_t entity, int64_t time) noexcept:
        cdef vector[Row]* rows = &self.rows[entity]
        return lower_bound(rows.begin(), rows.end(), time, is_before) - rows.begin()

    cdef tuple columns(self, const vector[Stretch]& stretches, int32_t state):
        """Entity, label, earliest, latest and id. `latest` may be `earliest`, and the ids None."""
        cdef Py_ssize_t n = 0, i, k
        cdef const Row* rows
        cdef int64_t widths = 0, any_id = 0
        for k in range(<Py_ssize_t>stretches.size()):
            rows = self.rows[stretches[k].entity].data()
            for i in range(stretches[k].start, stretches[k].stop):
                n += rows[i].label & state != 0
                widths |= rows[i].earliest ^ rows[i].latest
                any_id |= rows[i].id
        times = np.empty(n, np.int64)
        arrays = (
            np.empty(n, np.int32),
            np.empty(n, np.int32),
            times,
            np.empty(n, np.int64) if widths else times,
            np.empty(n, np.int32) if any_id else None,
        )
        cdef int32_t[::1] entity = arrays[0], label = arrays[1], ids = arrays[4]
        cdef int64_t[::1] earliest = arrays[2], latest = arrays[3]
        n = 0
        for k in range(<Py_ssize_t>stretches.size()):
            rows = self.rows[stretches[k].entity].data()
            for i in range(stretches[k].start, stretches[k].stop):
                if rows[i].label & state:
                    entity[n], label[n] = stretches[k].entity, rows[i].label & CODE
                    earliest[n], latest[n] = rows[i].earliest, rows[i].latest
                    if any_id:
                        ids[n] = rows[i].id
                    n += 1
        return arrays


cdef inline bint is_near(const Row* row, int64_t gap) noexcept nogil:
    """Whether the row is within the gap of the one before it."""
    return (row.earliest + row.latest) - ((row - 1).earliest + (row - 1).latest) <= 2 * gap


cdef int merge(vector[Row]* rows, const vector[Row]* fresh) except -1:
    """From the back, so that the cost follows how late the fresh rows are."""
    cdef Py_ssize_t old = rows.size(), new = fresh.size()
    if old + new > <Py_ssize_t>rows.capacity():
        rows.reserve(old + new + old // 4)
    rows.resize(old + new)
    while new:
        if old and precedes(fresh[0][new - 1], rows[0][old - 1]):
            rows[0][old + new - 1] = rows[0][old - 1]
            old -= 1
        else:
            rows[0][old + new - 1] = fresh[0][new - 1]
            new -= 1
    return 0
