# The distinct records, and for each event which others may precede and follow it. Times must be exact.

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t
from libc.string cimport memset
from libcpp.algorithm cimport sort

from farpam_core.data._layout cimport NO_LIMIT, MatchConstraints, Timeline, window_of
from farpam_core.runtime._control cimport Stack, poll, take_array, take_zeros


cdef enum:
    NO_EVENT = 0x7FFFFFFF  # later than any


cdef struct Neighbours:  # of one event; each is the number of an event, and a stop is one past the last
    int32_t time_start, time_stop  # the events at its time
    int32_t next_start  # the first that can be the next step
    int32_t previous_stop  # of those that can be the step before
    int32_t window_stop  # of those within a window that begins with it
    int32_t window_start  # the first with the same `window_stop`
    int32_t next_alike  # the next with its label in its record, or NO_EVENT


cdef struct Sequences:
    int32_t n_records, n_events, n_labels
    int32_t* start  # per record, and one more
    int32_t* weight  # per record: how many equal records it stands for
    int32_t* label  # per event; a record's events are by time, and then by label
    Neighbours* neighbours  # per event
    bint has_free_ties  # some events are at one time, and count in any order
    bint has_joins  # some events are at one time, and can be one step


cdef inline uint64_t mixed(uint64_t value) noexcept nogil:
    """A hash in which each bit depends on many of the value's."""
    value = (value + 1) * <uint64_t>0x9E3779B97F4A7C15
    value = (value ^ (value >> 32)) * <uint64_t>0x9E3779B97F4A7C15
    return value ^ (value >> 32)


cdef inline int fill_sequences(
    Sequences* sequences, const Timeline* timeline, const MatchConstraints* constraints, Stack* stack
) except -1 nogil:
    memset(sequences, 0, sizeof(Sequences))
    sequences.n_labels = timeline.n_labels
    sequences.has_free_ties = timeline.has_overlap and not constraints.strict and constraints.min_gap == 0
    sequences.has_joins = timeline.has_overlap and constraints.together
    sequences.start = take_zeros[int32_t](stack, timeline.n_records + 1)
    sequences.weight = take_zeros[int32_t](stack, timeline.n_records)
    sequences.label = take_array[int32_t](stack, timeline.n_events)
    sequences.neighbours = take_array[Neighbours](stack, timeline.n_events)

    cdef int64_t least_gap = 0 if sequences.has_free_ties else max(constraints.min_gap, 1)
    cdef size_t n_slots = 2
    while n_slots < 2 * <size_t>timeline.n_records:
        n_slots *= 2
    cdef int32_t* slots = take_zeros[int32_t](stack, n_slots)
    cdef const int64_t* order = shortest_first(timeline, stack)
    cdef Py_ssize_t record, i
    for i in range(timeline.n_records):
        poll(stack.budget)
        record = order[i] & INT32_MAX
        draft_record(sequences, timeline, record, least_gap, window_of(constraints, record))
        keep_if_new(sequences, slots, n_slots)
    return link_alike(sequences, stack)


cdef inline int64_t* shortest_first(const Timeline* timeline, Stack* stack) except NULL nogil:
    """Sorted keys, with a record's length in the high half and its number in the low.

    Pruning looks at the records in this order, and a short one is the likeliest to rule an insertion out.
    """
    cdef int64_t* keys = take_array[int64_t](stack, timeline.n_records)
    cdef Py_ssize_t record
    for record in range(timeline.n_records):
        keys[record] = <int64_t>(timeline.start[record + 1] - timeline.start[record]) << 32 | record
    sort(keys, keys + timeline.n_records)
    return keys


cdef inline void draft_record(
    Sequences* sequences, const Timeline* timeline, Py_ssize_t record, int64_t least_gap, int64_t window
) noexcept nogil:
    """Writes a record after those that are kept so far."""
    cdef int32_t start = sequences.n_events
    cdef int32_t stop = start + timeline.start[record + 1] - timeline.start[record]
    cdef const int64_t* time = timeline.latest + (timeline.start[record] - start)
    cdef const int32_t* label = timeline.label + (timeline.start[record] - start)
    cdef Neighbours near = Neighbours(start, start, start, start, start, start, NO_EVENT)
    cdef int32_t event
    for event in range(start, stop):  # each bound only ever moves forward
        if event == near.time_stop:
            near.time_start = event
        while near.time_stop < stop and time[near.time_stop] == time[event]:
            near.time_stop += 1
        while near.next_start < stop and time[near.next_start] - time[event] < least_gap:
            near.next_start += 1
        while near.previous_stop < stop and time[event] - time[near.previous_stop] >= least_gap:
            near.previous_stop += 1
        while near.window_stop < stop and (
            window == NO_LIMIT or time[near.window_stop] - time[event] <= window
        ):
            near.window_stop += 1
            near.window_start = event
        sequences.label[event] = label[event]
        sequences.neighbours[event] = near
    sequences.start[sequences.n_records + 1] = stop


cdef inline void keep_if_new(Sequences* sequences, int32_t* slots, size_t n_slots) noexcept nogil:
    """Keeps the drafted record, or adds it to the weight of an equal one.

    `slots` is a hash table of the kept records. It has their numbers plus 1, and 0 where it is empty.
    """
    cdef int32_t draft = sequences.n_records
    cdef int32_t start = sequences.start[draft]
    cdef const Neighbours* near
    cdef uint64_t key = 0
    cdef int32_t event
    for event in range(start, sequences.start[draft + 1]):
        near = &sequences.neighbours[event]
        key = mixed(key + sequences.label[event] + (<uint64_t>(near.window_stop - start) << 32))
        key += near.time_stop - start + (<uint64_t>(near.next_start - start) << 32)
    cdef size_t slot = mixed(key) & (n_slots - 1)
    while slots[slot] and not are_equal(sequences, slots[slot] - 1, draft):
        slot = (slot + 1) & (n_slots - 1)
    if not slots[slot]:
        slots[slot] = draft + 1
        sequences.n_records += 1
        sequences.n_events = sequences.start[draft + 1]
    sequences.weight[slots[slot] - 1] += 1


cdef inline bint are_equal(const Sequences* sequences, int32_t record, int32_t other) noexcept nogil:
    """Whether two records have the same labels, and the constraints relate their events in the same way."""
    cdef int32_t shift = sequences.start[other] - sequences.start[record]
    if sequences.start[other + 1] - sequences.start[record + 1] != shift:
        return False
    cdef const Neighbours* near
    cdef int32_t event
    for event in range(sequences.start[record], sequences.start[record + 1]):
        near = &sequences.neighbours[event]
        if (
            sequences.label[event + shift] != sequences.label[event]
            or near[shift].time_stop != near.time_stop + shift
            or near[shift].next_start != near.next_start + shift
            or near[shift].window_stop != near.window_stop + shift
        ):
            return False
    return True


cdef inline int link_alike(Sequences* sequences, Stack* stack) except -1 nogil:
    """Sets each event's `next_alike`."""
    # For each label, the place after its last event so far, or 0 if it has had none.
    cdef int32_t* after_last = take_zeros[int32_t](stack, sequences.n_labels)
    cdef int32_t record, event, previous
    for record in range(sequences.n_records):
        for event in range(sequences.start[record], sequences.start[record + 1]):
            previous = after_last[sequences.label[event]] - 1
            if previous >= sequences.start[record]:
                sequences.neighbours[previous].next_alike = event
            after_last[sequences.label[event]] = event + 1
    return 0
