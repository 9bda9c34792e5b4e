"""Records as the kernels want them: with only the wanted labels, and in two orders.

The *timeline* has each record's events in order of time. The *triples* are the same events, each a label with
its earliest and latest time, in order of label and then of time. Only the matcher and its users need those.
"""

cimport cython
from cython.parallel cimport prange
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t
from libcpp.algorithm cimport sort
from libcpp.vector cimport vector

import numpy as np

from farpam_core.runtime._control cimport (
    Budget, Control, close_stack, open_stack, poll, take_array, take_zeros
)
from farpam_core.runtime.intrinsics cimport expect, one_if, plus_cache_line


cdef enum:
    UNWANTED = -1  # in place of a label's number

    # How many events make one more thread worth starting.
    COPIED_PER_THREAD = 50_000
    SORTED_PER_THREAD = 20_000


cdef enum:  # flags for what a record was found to have
    HAS_UNEVEN_ORDER = 1
    HAS_OVERLAP = 2
    HAS_WIDTH = 4


cdef struct Event:
    int64_t latest, earliest
    int32_t label, row


cdef struct RecordArrays:  # the arrays of `Records`
    const int64_t* offsets
    const int32_t* codes
    const int32_t* label_of_code  # with the layout's numbers for the labels, or UNWANTED
    const int64_t* earliest
    const int64_t* latest


def count_labels(records):
    """In how many records each label occurs."""
    counts = np.zeros(len(records.labels), np.int32)
    cdef const int64_t[::1] offsets = records.offsets
    cdef const int32_t[::1] codes = records.codes
    cdef const int32_t[::1] label_of_code = records.label_of_code
    cdef int32_t[::1] count = counts
    cdef int32_t[::1] last_record = np.full_like(counts, -1)
    cdef Py_ssize_t record, label, i
    with nogil:
        for record in range(offsets.shape[0] - 1):
            for i in range(offsets[record], offsets[record + 1]):
                label = label_of_code[codes[i]]
                count[label] += one_if(last_record[label] != record)
                last_record[label] = record
    return counts


def count_label_times(records):
    """How often each label occurs. Those of its events in a record that end at one time count once."""
    counts = np.zeros(len(records.labels), np.int32)
    cdef const int64_t[::1] offsets = records.offsets
    cdef const int32_t[::1] codes = records.codes
    cdef const int32_t[::1] label_of_code = records.label_of_code
    cdef const int64_t[::1] latest = records.latest
    cdef int32_t[::1] count = counts
    cdef int32_t[::1] last_record = np.full_like(counts, -1)
    cdef int64_t[::1] last_end = np.zeros(len(counts), np.int64)
    cdef vector[Event] events
    cdef Event event
    cdef Py_ssize_t record, i
    with nogil:
        for record in range(offsets.shape[0] - 1):
            events.clear()
            for i in range(offsets[record], offsets[record + 1]):
                events.push_back(Event(latest[i], latest[i], label_of_code[codes[i]], i))
            put_in_order(events.data(), events.size())
            for event in events:
                count[event.label] += one_if(
                    last_record[event.label] != record or last_end[event.label] != event.latest
                )
                last_record[event.label] = record
                last_end[event.label] = event.latest
    return counts


@cython.no_gc_clear
cdef class Layout:
    """The events of `records` whose labels are wanted, with those labels numbered from 0 in their order.

    With `keep_rows`, it also keeps where each event is in `records`.
    """

    def __init__(self, records, wanted, Control control, bint keep_rows=False):
        self.control = control
        self.records = records
        open_stack(&self.stack, &control.budget)
        copy_constraints(records.constraints, &self.constraints)

        numbers = np.where(wanted, np.cumsum(wanted) - 1, UNWANTED).astype(np.int32)
        # A code that has no label has -1 in `records.label_of_code`, which picks this last entry.
        numbers = np.append(numbers, np.int32(UNWANTED))
        cdef const int32_t[::1] label_of_code = numbers[records.label_of_code]
        cdef const int64_t[::1] offsets = records.offsets
        cdef const int32_t[::1] codes = records.codes
        cdef const int64_t[::1] earliest = records.earliest
        cdef const int64_t[::1] latest = records.latest
        cdef RecordArrays source = RecordArrays(&offsets[0], NULL, NULL, NULL, NULL)
        if codes.shape[0]:
            source = RecordArrays(&offsets[0], &codes[0], &label_of_code[0], &earliest[0], &latest[0])

        cdef Timeline* timeline = &self.timeline
        timeline.n_records = offsets.shape[0] - 1
        timeline.n_labels = np.count_nonzero(wanted)
        cdef int n_threads = threads_for(codes.shape[0], COPIED_PER_THREAD, control.n_threads)
        with nogil:
            fill_timeline(timeline, &source, keep_rows, &self.stack, n_threads)
            find_nesting(timeline, &self.stack)

    def __dealloc__(self):
        close_stack(&self.stack)

    cdef int sort_triples(self) except -1:
        """Fills in `triples`, unless that has been done."""
        if self.triples.first_run == NULL:
            with nogil:
                fill_triples(&self.triples, &self.timeline, &self.stack, self.control.n_threads)
        return 0


cdef int copy_constraints(given, MatchConstraints* constraints) except -1:
    cdef const int64_t[::1] record_window = given.record_window
    constraints.record_window = NULL
    if record_window is not None and len(record_window):
        constraints.record_window = &record_window[0]
    constraints.window = NO_LIMIT if given.window is None else given.window
    constraints.min_gap = given.min_gap
    constraints.max_gap = NO_LIMIT if given.max_gap is None else given.max_gap
    constraints.max_inner_gap = NO_LIMIT if given.max_inner_gap is None else given.max_inner_gap
    constraints.position = given.position
    constraints.strict = given.ties != "any"
    constraints.together = given.ties == "together"
    return 0


cdef int fill_timeline(
    Timeline* timeline, const RecordArrays* source, bint keep_rows, Stack* stack, int n_threads
) except -1 nogil:
    cdef int32_t longest = find_record_starts(timeline, source, stack, n_threads)
    cdef Py_ssize_t n_events = timeline.n_events
    timeline.label = take_array[int32_t](stack, n_events)
    if keep_rows:
        timeline.row = take_array[int32_t](stack, n_events)
    timeline.latest = take_array[int64_t](stack, n_events)
    timeline.earliest = timeline.latest
    if source.earliest != source.latest:
        timeline.earliest = take_array[int64_t](stack, n_events)

    # Each thread sorts a record in its own part of `scratch`, with room for an unwanted event at the end.
    cdef Py_ssize_t stride = plus_cache_line(longest + 1, sizeof(Event))
    cdef Event* scratch = take_array[Event](stack, n_threads * stride)
    cdef int flags = 0
    cdef int thread
    for thread in prange(n_threads, num_threads=n_threads):
        flags |= copy_records(
            timeline,
            source,
            timeline.n_records * thread // n_threads,
            timeline.n_records * (thread + 1) // n_threads,
            scratch + thread * stride,
            stack.budget,
        )
    timeline.is_exact = flags & HAS_WIDTH == 0
    timeline.is_even = flags & HAS_UNEVEN_ORDER == 0
    timeline.has_overlap = flags & HAS_OVERLAP != 0

    timeline.least_earliest = timeline.earliest
    if not timeline.is_even:
        timeline.least_earliest = least_ahead(timeline.earliest, timeline.start, timeline.n_records, stack)
    return 0


cdef int32_t find_record_starts(
    Timeline* timeline, const RecordArrays* source, Stack* stack, int n_threads
) except -1 nogil:
    """Sets `start` and `n_events`, and gives the number of wanted events in the longest record."""
    cdef int32_t* start = take_array[int32_t](stack, timeline.n_records + 1)
    cdef int32_t longest = 0
    cdef Py_ssize_t record
    for record in prange(timeline.n_records, num_threads=n_threads, schedule="static"):
        start[record + 1] = count_wanted(source, record)
    start[0] = 0
    for record in range(timeline.n_records):
        longest = max(longest, start[record + 1])
        expect(start[record + 1] <= INT32_MAX - start[record], "events can be numbered with 31 bits")
        start[record + 1] += start[record]
    timeline.start = start
    timeline.n_events = start[timeline.n_records]
    return longest


cdef inline int32_t count_wanted(const RecordArrays* source, Py_ssize_t record) noexcept nogil:
    cdef int32_t n = 0
    cdef Py_ssize_t i
    for i in range(source.offsets[record], source.offsets[record + 1]):
        n += one_if(source.label_of_code[source.codes[i]] != UNWANTED)
    return n


cdef int copy_records(
    Timeline* timeline,
    const RecordArrays* source,
    Py_ssize_t start,
    Py_ssize_t stop,
    Event* scratch,
    Budget* budget,
) except -1 nogil:
    cdef int flags = 0
    cdef Py_ssize_t record
    for record in range(start, stop):
        poll(budget)
        flags |= copy_record(timeline, source, record, scratch)
    return flags


cdef inline int copy_record(
    Timeline* timeline, const RecordArrays* source, Py_ssize_t record, Event* events
) noexcept nogil:
    """Copies a record's wanted events into the timeline, by way of `events`. Gives its HAS_ flags."""
    cdef Py_ssize_t at = timeline.start[record]
    cdef Py_ssize_t n = 0
    cdef Py_ssize_t i
    cdef int32_t label
    for i in range(source.offsets[record], source.offsets[record + 1]):
        label = source.label_of_code[source.codes[i]]
        events[n] = Event(latest=source.latest[i], earliest=source.earliest[i], label=label, row=i)
        n += one_if(label != UNWANTED)
    cdef int flags = put_in_order(events, n)

    cdef int64_t* latest = <int64_t*>timeline.latest  # constant only for the timeline's readers
    cdef int64_t* earliest = <int64_t*>timeline.earliest
    for i in range(n):
        timeline.label[at + i] = events[i].label
        latest[at + i] = events[i].latest
    if earliest != latest:
        for i in range(n):
            earliest[at + i] = events[i].earliest
            if events[i].earliest != events[i].latest:
                flags |= HAS_WIDTH
    if timeline.row != NULL:
        for i in range(n):
            timeline.row[at + i] = events[i].row
    return flags


cdef inline int put_in_order(Event* events, Py_ssize_t n) noexcept nogil:
    """Sorts a record's events if they need it. Gives the flags for overlaps and for an uneven order."""
    cdef Py_ssize_t first_overlap = 1
    while first_overlap < n and events[first_overlap].earliest > events[first_overlap - 1].latest:
        first_overlap += 1
    if first_overlap >= n:
        return 0

    cdef Py_ssize_t i
    for i in range(first_overlap, n):
        if ends_before(events[i], events[i - 1]):
            sort(events, events + n, ends_before)
            break
    for i in range(1, n):
        if events[i].earliest < events[i - 1].earliest:
            return HAS_OVERLAP | HAS_UNEVEN_ORDER
    return HAS_OVERLAP


cdef inline bint ends_before(const Event& a, const Event& b) noexcept nogil:
    if a.latest != b.latest:
        return a.latest < b.latest
    if a.earliest != b.earliest:
        return a.earliest < b.earliest
    return a.label < b.label


cdef int64_t* least_ahead(
    const int64_t* times, const int32_t* start, Py_ssize_t n_groups, Stack* stack
) except NULL nogil:
    """For each time, the least from there to the end of its group."""
    cdef int64_t* least = take_array[int64_t](stack, start[n_groups])
    cdef Py_ssize_t group, i
    for group in range(n_groups):
        for i in range(start[group + 1] - 1, start[group] - 1, -1):
            least[i] = times[i] if i + 1 == start[group + 1] else min(times[i], least[i + 1])
    return least


cdef int find_nesting(Timeline* timeline, Stack* stack) except -1 nogil:
    """Sets `has_nesting` if an event begins sooner than the last one of its label, though it ends later."""
    if timeline.is_even:
        return 0
    # For each label, the place after its last event so far, or 0 if it has had none.
    cdef int32_t* after_last = take_zeros[int32_t](stack, timeline.n_labels)
    cdef int32_t previous
    cdef Py_ssize_t record, i
    for record in range(timeline.n_records):
        for i in range(timeline.start[record], timeline.start[record + 1]):
            previous = after_last[timeline.label[i]] - 1
            if previous >= timeline.start[record] and timeline.earliest[i] < timeline.earliest[previous]:
                timeline.has_nesting = True
                return 0
            after_last[timeline.label[i]] = i + 1
    return 0


cdef int fill_triples(
    Triples* triples, const Timeline* timeline, Stack* stack, int most_threads
) except -1 nogil:
    cdef Py_ssize_t n_events = timeline.n_events
    triples.label = take_array[int32_t](stack, n_events)
    triples.event = take_array[int32_t](stack, n_events)
    triples.of_event = take_array[int32_t](stack, n_events)
    triples.latest = take_array[int64_t](stack, n_events)
    if timeline.is_exact:
        triples.earliest = triples.latest
        triples.ready = triples.latest
    else:
        triples.earliest = take_array[int64_t](stack, n_events)
        triples.ready = take_array[int64_t](stack, n_events)
    triples.is_nested = take_array[uint8_t](stack, timeline.n_records)

    cdef int n_threads = threads_for(n_events, SORTED_PER_THREAD, most_threads)
    cdef Py_ssize_t record
    for record in prange(timeline.n_records, num_threads=n_threads, schedule="guided"):
        poll(stack.budget)
        sort_by_label(triples, timeline, record)

    cdef Py_ssize_t n_runs = find_runs(triples, timeline, stack)
    triples.least_earliest = triples.earliest
    if timeline.has_nesting:
        triples.least_earliest = least_ahead(triples.earliest, triples.run_start, n_runs, stack)
    return 0


cdef void sort_by_label(Triples* triples, const Timeline* timeline, Py_ssize_t record) noexcept nogil:
    cdef int32_t start = timeline.start[record]
    cdef int32_t stop = timeline.start[record + 1]
    cdef int32_t i, event, next_to_end

    # A key has the label in its high half and the event in its low. The times then take the keys' place.
    cdef int64_t* keys = triples.latest
    for i in range(start, stop):
        keys[i] = <int64_t>timeline.label[i] << 32 | i
    sort(keys + start, keys + stop)

    triples.is_nested[record] = False
    for i in range(start, stop):
        event = keys[i] & INT32_MAX
        triples.label[i] = timeline.label[event]
        triples.event[i] = event
        triples.of_event[event] = i
        triples.latest[i] = timeline.latest[event]
        if timeline.is_exact:
            continue
        triples.earliest[i] = timeline.earliest[event]
        next_to_end = first_at_least(timeline.latest, start, event, triples.earliest[i])
        triples.ready[i] = timeline.latest[next_to_end]
        if i > start and triples.label[i] == triples.label[i - 1]:
            triples.is_nested[record] |= triples.earliest[i] < triples.earliest[i - 1]


cdef Py_ssize_t find_runs(Triples* triples, const Timeline* timeline, Stack* stack) except -1 nogil:
    """Cuts each record's sorted triples into runs of one label, and gives the number of runs."""
    triples.first_run = take_array[int32_t](stack, timeline.n_records + 1)
    triples.run_label = take_array[int32_t](stack, timeline.n_events)
    triples.run_start = take_array[int32_t](stack, timeline.n_events + 1)
    cdef Py_ssize_t n_runs = 0
    cdef Py_ssize_t record, i
    for record in range(timeline.n_records):
        triples.first_run[record] = n_runs
        for i in range(timeline.start[record], timeline.start[record + 1]):
            triples.run_label[n_runs] = triples.label[i]
            triples.run_start[n_runs] = i
            n_runs += one_if(i == timeline.start[record] or triples.label[i] != triples.label[i - 1])
    triples.first_run[timeline.n_records] = n_runs
    triples.run_start[n_runs] = timeline.n_events
    return n_runs
