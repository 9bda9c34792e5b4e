"""Each entity's events in time order, kept so that the state before the latest changes can still be read.

To *settle* is to forget that state. Until then a removed row stays, and each row says whether it was held
before the changes and whether it is held now.

This is where events are held, not a search, so it has no budget. Each call takes time in proportion to the
rows that it touches, and is not interrupted, as half a change would leave the rows inconsistent.
"""

cimport cython
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t
from libcpp.algorithm cimport lower_bound
from libcpp.vector cimport vector

from collections import namedtuple

import numpy as np

from farpam_core.runtime.intrinsics cimport expect, one_if

#: `latest` is the same array as `earliest` if all the times are exact, and `id` is None if no event has one.
EventColumns = namedtuple("EventColumns", ["entity", "label", "earliest", "latest", "id"])


cdef enum:  # the bits of `Row.state_and_label`, which share a field so that a row takes 24 bytes
    WAS_HELD = 1 << 30  # when the history was last settled
    IS_HELD = 1 << 29
    LABEL_BITS = IS_HELD - 1


cdef enum:
    NO_ID = 0
    SETTLED = -1  # in place of an entity's first changed row
    ROWS_PER_SPARE = 4  # an entity has room to grow by one row for every so many,
    SPARE_ROWS = 2  # and may keep this many more, so that a small one is not copied at every change


cdef struct Row:
    int64_t earliest, latest
    int32_t state_and_label
    int32_t id


cdef struct Range:  # of one entity's rows
    int32_t entity
    Py_ssize_t start, stop


cdef inline int32_t label_of(const Row& row) noexcept nogil:
    return row.state_and_label & LABEL_BITS


cdef inline bint has_state(const Row& row, int32_t state) noexcept nogil:
    return row.state_and_label & state != 0


cdef inline int64_t twice_midpoint(const Row& row) noexcept nogil:
    """Unlike the midpoint, this is not rounded."""
    return row.earliest + row.latest


cdef inline int64_t midpoint(const Row& row) noexcept nogil:
    return twice_midpoint(row) >> 1


cdef inline bint precedes(const Row& a, const Row& b) noexcept nogil:
    if twice_midpoint(a) != twice_midpoint(b):
        return twice_midpoint(a) < twice_midpoint(b)
    if a.earliest != b.earliest:
        return a.earliest < b.earliest
    if label_of(a) != label_of(b):
        return label_of(a) < label_of(b)
    return a.id < b.id


cdef inline bint is_before(const Row& row, const int64_t& time) noexcept nogil:
    return midpoint(row) < time


cdef inline bint follows_within(const Row* row, int64_t gap) noexcept nogil:
    """Whether the row is within the gap of the one before it."""
    return twice_midpoint(row[0]) - twice_midpoint((row - 1)[0]) <= 2 * gap


@cython.final
cdef class HistoryRows:
    """Takes 24 bytes an event, and at most a quarter more as room to grow."""

    cdef vector[vector[Row]] rows  # per entity
    cdef vector[int64_t] oldest  # per entity, at most its first midpoint
    cdef vector[Py_ssize_t] unsettled_from  # per entity, the first row that may have changed, or SETTLED
    cdef vector[int32_t] unsettled  # the entities that have such a row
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
        cdef Py_ssize_t n = entity.shape[0]
        result = np.zeros(n, np.bool_)
        cdef uint8_t[::1] is_change = result.view(np.uint8)
        if n:
            self.make_room_for(entity[n - 1])
        cdef vector[Row] new_rows  # of the current entity
        cdef Row row
        cdef Py_ssize_t i
        for i in range(n):
            expect(0 <= label[i] <= LABEL_BITS, "a label's code leaves room for the state of its row")
            row = Row(earliest=earliest[i], latest=latest[i], state_and_label=label[i] | IS_HELD, id=NO_ID)
            if ids is not None:
                row.id = ids[i]
            is_change[i] = self.change_row(entity[i], row, add, &new_rows)
            if i + 1 == n or entity[i + 1] != entity[i]:
                merge(&self.rows[entity[i]], &new_rows)
                new_rows.clear()
        return result

    cdef int make_room_for(self, Py_ssize_t entity) except -1:
        if entity >= <Py_ssize_t>self.rows.size():
            self.rows.resize(entity + 1)
            self.oldest.resize(entity + 1, INT64_MAX)
            self.unsettled_from.resize(entity + 1, SETTLED)
        return 0

    cdef int change_row(self, int32_t entity, const Row& row, bint add, vector[Row]* new_rows) except -1:
        """Says whether it made a difference. A row that the entity lacks is appended to `new_rows`."""
        cdef vector[Row]* rows = &self.rows[entity]
        cdef Py_ssize_t n_rows = rows.size()
        cdef Py_ssize_t place = n_rows  # as a rule, events come in time order
        if n_rows and not precedes(rows.back(), row):
            place = lower_bound(rows.begin(), rows.end(), row, precedes) - rows.begin()

        cdef Row* found = rows.data() + place
        if place < n_rows and not precedes(row, found[0]):
            if has_state(found[0], IS_HELD) == add:
                return False
            found.state_and_label ^= IS_HELD
        elif add:
            new_rows.push_back(row)
        else:
            return False

        if self.unsettled_from[entity] == SETTLED:
            self.unsettled.push_back(entity)
            self.unsettled_from[entity] = place
        elif place < self.unsettled_from[entity]:
            self.unsettled_from[entity] = place
        self.n_events += 1 if add else -1
        self.oldest[entity] = min(self.oldest[entity], midpoint(row))
        return True

    def settle(self):
        """Forgets the state before the changes, and drops the rows that were removed."""
        cdef vector[Row]* rows
        cdef Py_ssize_t n_kept, i
        cdef int32_t entity
        for entity in self.unsettled:
            rows = &self.rows[entity]
            n_kept = self.unsettled_from[entity]
            for i in range(n_kept, <Py_ssize_t>rows.size()):
                if has_state(rows[0][i], IS_HELD):
                    rows[0][n_kept] = rows[0][i]
                    rows[0][n_kept].state_and_label |= WAS_HELD
                    n_kept += 1
            rows.resize(n_kept)
            if <Py_ssize_t>rows.capacity() > n_kept + n_kept // ROWS_PER_SPARE + SPARE_ROWS:
                rows.shrink_to_fit()
            self.oldest[entity] = midpoint(rows.front()) if n_kept else INT64_MAX
            self.unsettled_from[entity] = SETTLED
        self.unsettled.clear()

    def span_changes(self):
        """For each changed entity, by how much the time from its first midpoint to its last has grown."""
        result = np.empty(self.unsettled.size(), np.int64)
        cdef int64_t[::1] growth = result
        cdef const vector[Row]* rows
        cdef Py_ssize_t i
        for i in range(growth.shape[0]):
            rows = &self.rows[self.unsettled[i]]
            growth[i] = span_of(rows, IS_HELD) - span_of(rows, WAS_HELD)
        return result

    def since(self, int64_t time):
        """The events whose midpoints are at this time or later."""
        cdef vector[Range] ranges
        cdef Py_ssize_t entity, n_rows
        for entity in range(<Py_ssize_t>self.rows.size()):
            n_rows = self.rows[entity].size()
            if n_rows and midpoint(self.rows[entity].back()) >= time:
                ranges.push_back(Range(entity, self.first_from(entity, time), n_rows))
        return self.columns(ranges, IS_HELD)

    def before(self, int64_t time):
        """The events whose midpoints are before this time."""
        cdef vector[Range] ranges
        cdef Py_ssize_t entity
        for entity in range(<Py_ssize_t>self.rows.size()):
            if self.oldest[entity] < time:
                ranges.push_back(Range(entity, 0, self.first_from(entity, time)))
        return self.columns(ranges, IS_HELD)

    def of_entity(self, int32_t entity):
        cdef vector[Range] ranges
        if entity < <Py_ssize_t>self.rows.size():
            ranges.push_back(Range(entity, 0, self.rows[entity].size()))
        return self.columns(ranges, IS_HELD)

    def n_between(self, const int32_t[::1] entity, const int64_t[::1] start, const int64_t[::1] stop):
        """For each entity, its rows with midpoints from `start` up to `stop`, the removed ones included."""
        result = np.empty(entity.shape[0], np.int64)
        cdef int64_t[::1] n_rows = result
        cdef Py_ssize_t i
        for i in range(entity.shape[0]):
            n_rows[i] = self.first_from(entity[i], stop[i]) - self.first_from(entity[i], start[i])
        return result

    def around(
        self,
        const int32_t[::1] entity,
        const int64_t[::1] time,
        const int64_t[::1] start,
        const int64_t[::1] stop,
        session_gap,
        Py_ssize_t most,
    ):
        """The events, as they were and as they are, of the records around some changes; None if over `most`.

        The changes are midpoints, by entity and time. A record reaches from its change no further than
        `start` and `stop`, and across no silence longer than `session_gap`, unless that is None.
        """
        cdef bint has_sessions = session_gap is not None
        cdef int64_t gap = session_gap if has_sessions else 0
        cdef vector[Range] ranges
        cdef Py_ssize_t n_rows = 0
        cdef Py_ssize_t i, n_taken
        cdef Range record, period
        for i in range(entity.shape[0]):
            n_taken = 0  # this entity's rows up to here are in a range already
            if not ranges.empty() and ranges.back().entity == entity[i]:
                n_taken = ranges.back().stop
            period = self.between(entity[i], start[i], stop[i], n_taken)
            record = self.between(entity[i], time[i], time[i] + 1, n_taken) if has_sessions else period
            if record.stop <= record.start:
                continue
            if has_sessions:
                widen_to_session(&record, period, self.rows[entity[i]].data(), gap)
            ranges.push_back(record)
            n_rows += record.stop - record.start
            if n_rows > most:
                return None
        return self.columns(ranges, WAS_HELD), self.columns(ranges, IS_HELD)

    cdef Range between(self, int32_t entity, int64_t start, int64_t stop, Py_ssize_t least_row) noexcept:
        """The rows whose midpoints are from `start` up to `stop`, without those before `least_row`."""
        return Range(entity, max(self.first_from(entity, start), least_row), self.first_from(entity, stop))

    cdef Py_ssize_t first_from(self, Py_ssize_t entity, int64_t time) noexcept:
        """The entity's first row whose midpoint is at this time or later."""
        cdef vector[Row]* rows = &self.rows[entity]
        return lower_bound(rows.begin(), rows.end(), time, is_before) - rows.begin()

    cdef object columns(self, const vector[Range]& ranges, int32_t state):
        """The rows of these ranges that have this state, as `EventColumns`."""
        columns = self.empty_columns(ranges, state)
        cdef int32_t[::1] entity = columns.entity
        cdef int32_t[::1] label = columns.label
        cdef int64_t[::1] earliest = columns.earliest
        cdef int64_t[::1] latest = columns.latest
        cdef int32_t[::1] ids = columns.id
        cdef bint has_ids = ids is not None
        cdef const Row* rows
        cdef Py_ssize_t n = 0
        cdef Py_ssize_t i, k
        for k in range(<Py_ssize_t>ranges.size()):
            rows = self.rows[ranges[k].entity].data()
            for i in range(ranges[k].start, ranges[k].stop):
                if has_state(rows[i], state):
                    entity[n] = ranges[k].entity
                    label[n] = label_of(rows[i])
                    earliest[n] = rows[i].earliest
                    latest[n] = rows[i].latest
                    if has_ids:
                        ids[n] = rows[i].id
                    n += 1
        return columns

    cdef object empty_columns(self, const vector[Range]& ranges, int32_t state):
        """Room for just those rows."""
        cdef bint has_widths = False
        cdef bint has_ids = False
        cdef const Row* rows
        cdef Py_ssize_t n = 0
        cdef Py_ssize_t i, k
        for k in range(<Py_ssize_t>ranges.size()):
            rows = self.rows[ranges[k].entity].data()
            for i in range(ranges[k].start, ranges[k].stop):
                n += one_if(has_state(rows[i], state))
                has_widths |= rows[i].earliest != rows[i].latest
                has_ids |= rows[i].id != NO_ID
        earliest = np.empty(n, np.int64)
        return EventColumns(
            entity=np.empty(n, np.int32),
            label=np.empty(n, np.int32),
            earliest=earliest,
            latest=np.empty(n, np.int64) if has_widths else earliest,
            id=np.empty(n, np.int32) if has_ids else None,
        )


cdef int64_t span_of(const vector[Row]* rows, int32_t state) noexcept:
    """The time from the first midpoint to the last, among the rows that have this state."""
    cdef Py_ssize_t first = 0
    cdef Py_ssize_t last = <Py_ssize_t>rows.size() - 1
    while first < last and not has_state(rows[0][first], state):
        first += 1
    while first < last and not has_state(rows[0][last], state):
        last -= 1
    return midpoint(rows[0][last]) - midpoint(rows[0][first])


cdef inline void widen_to_session(Range* record, Range period, const Row* rows, int64_t gap) noexcept nogil:
    """Widens a range both ways, up to the ends of its period or a silence longer than the gap."""
    while record.start > period.start and follows_within(rows + record.start, gap):
        record.start -= 1
    while record.stop < period.stop and follows_within(rows + record.stop, gap):
        record.stop += 1


cdef int merge(vector[Row]* rows, const vector[Row]* new_rows) except -1:
    """Merges from the back, so that the cost follows how late the new rows are."""
    cdef Py_ssize_t n_old = rows.size()
    cdef Py_ssize_t n_new = new_rows.size()
    if n_old + n_new > <Py_ssize_t>rows.capacity():
        rows.reserve(n_old + n_new + n_old // ROWS_PER_SPARE)
    rows.resize(n_old + n_new)
    while n_new:
        if n_old and precedes(new_rows[0][n_new - 1], rows[0][n_old - 1]):
            rows[0][n_old + n_new - 1] = rows[0][n_old - 1]
            n_old -= 1
        else:
            rows[0][n_old + n_new - 1] = new_rows[0][n_new - 1]
            n_new -= 1
    return 0
