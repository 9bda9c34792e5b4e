"""Records as the kernels want them: with only the wanted labels, and in two orders.

The *timeline* has each record's events in order of time. The *triples* are the same events, each a label with
its earliest and latest time, in order of label and then of time. Only the matcher and its users need those.

Where all labels are wanted and the times are in order already, the timeline uses the records' own times.
"""

cimport cython
from cython.parallel cimport prange
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t
from libc.string cimport memcmp
from libcpp.algorithm cimport is_sorted, sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

import numpy as np

from farpam_core.runtime._control cimport (
    Budget, Buffer, Control, close_buffer, close_stack, open_stack, poll, reserve_array, take_array,
    take_zeros,
)
from farpam_core.runtime.intrinsics cimport WORD_BITS, expect, one_if


cdef enum:
    UNWANTED = -1  # in place of a label's number

    # How many events make one more thread worth starting.
    COPIED_PER_THREAD = 50_000
    SORTED_PER_THREAD = 20_000


cdef enum:  # flags for what a record was found to have
    HAS_UNEVEN_ORDER = 1
    HAS_OVERLAP = 2


cdef struct Event:
    int64_t latest, earliest
    int32_t label, row


cdef struct RecordArrays:  # the arrays of `Records`
    const int64_t* offsets
    const int32_t* codes
    const int32_t* label_of_code  # with the layout's numbers for the labels, or UNWANTED
    const int64_t* earliest
    const int64_t* latest
    bint is_all_wanted


cdef struct LastEnd:  # of a label's events so far
    int64_t record, time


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
    cdef vector[LastEnd] last_ends
    last_ends.resize(len(counts), LastEnd(record=-1, time=0))
    cdef vector[pair[int64_t, int32_t]] ends  # with their labels, for a record that must be sorted
    cdef pair[int64_t, int32_t] end
    cdef Py_ssize_t record, start, stop, label, i
    with nogil:
        for record in range(offsets.shape[0] - 1):
            start = offsets[record]
            stop = offsets[record + 1]
            if start == stop or is_sorted(&latest[start], &latest[start] + stop - start):
                for i in range(start, stop):
                    label = label_of_code[codes[i]]
                    count[label] += note_end(&last_ends[label], record, latest[i])
                continue
            ends.resize(stop - start)
            for i in range(start, stop):
                ends[i - start].first = latest[i]
                ends[i - start].second = label_of_code[codes[i]]
            sort(ends.begin(), ends.end())
            for end in ends:
                count[end.second] += note_end(&last_ends[end.second], record, end.first)
    return counts


cdef inline int note_end(LastEnd* last, int64_t record, int64_t time) noexcept nogil:
    """Makes this a label's last end. Gives 1 if it was not that already, and otherwise 0."""
    cdef int is_new = one_if(last.record != record) | one_if(last.time != time)
    last[0] = LastEnd(record, time)
    return is_new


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
        number_of_code = numbers[records.label_of_code]
        cdef bint is_all_wanted = UNWANTED not in number_of_code
        cdef const int32_t[::1] label_of_code = number_of_code
        cdef const int64_t[::1] offsets = records.offsets
        cdef const int32_t[::1] codes = records.codes
        cdef const int64_t[::1] earliest = records.earliest
        cdef const int64_t[::1] latest = records.latest
        cdef RecordArrays source = RecordArrays(&offsets[0], NULL, NULL, NULL, NULL, False)
        if codes.shape[0]:
            source = RecordArrays(
                &offsets[0], &codes[0], &label_of_code[0], &earliest[0], &latest[0], is_all_wanted
            )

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
    find_record_starts(timeline, source, stack, n_threads)
    cdef Py_ssize_t n_events = timeline.n_events
    timeline.label = take_array[int32_t](stack, n_events + WORD_BITS)  # a vector may be read from the last
    if keep_rows:
        timeline.row = take_array[int32_t](stack, n_events)
    if can_share_times(timeline, source):
        timeline.latest = source.latest
        timeline.earliest = source.earliest
    else:
        timeline.latest = take_array[int64_t](stack, n_events)
        timeline.earliest = timeline.latest
        if source.earliest != source.latest:
            timeline.earliest = take_array[int64_t](stack, n_events)

    cdef int flags = 0
    cdef int thread
    for thread in prange(n_threads, num_threads=n_threads):
        flags |= copy_records(
            timeline,
            source,
            timeline.n_records * thread // n_threads,
            timeline.n_records * (thread + 1) // n_threads,
            stack.budget,
        )
    timeline.is_exact = (
        timeline.earliest == timeline.latest
        or memcmp(timeline.earliest, timeline.latest, n_events * sizeof(int64_t)) == 0
    )
    timeline.is_even = flags & HAS_UNEVEN_ORDER == 0
    timeline.has_overlap = flags & HAS_OVERLAP != 0

    timeline.least_earliest = timeline.earliest
    if not timeline.is_even:
        timeline.least_earliest = least_ahead(timeline.earliest, timeline.start, timeline.n_records, stack)
    return 0


cdef int find_record_starts(
    Timeline* timeline, const RecordArrays* source, Stack* stack, int n_threads
) except -1 nogil:
    """Sets `start` and `n_events`."""
    cdef int32_t* start = take_array[int32_t](stack, timeline.n_records + 1)
    cdef Py_ssize_t record
    for record in prange(timeline.n_records, num_threads=n_threads, schedule="static"):
        start[record + 1] = count_wanted(source, record)
    start[0] = 0
    for record in range(timeline.n_records):
        expect(start[record + 1] <= INT32_MAX - start[record], "events can be numbered with 31 bits")
        start[record + 1] += start[record]
    timeline.start = start
    timeline.n_events = start[timeline.n_records]
    return 0


cdef inline int32_t count_wanted(const RecordArrays* source, Py_ssize_t record) noexcept nogil:
    if source.is_all_wanted:
        return source.offsets[record + 1] - source.offsets[record]
    cdef int32_t n = 0
    cdef Py_ssize_t i
    for i in range(source.offsets[record], source.offsets[record + 1]):
        n += one_if(source.label_of_code[source.codes[i]] != UNWANTED)
    return n


cdef bint can_share_times(const Timeline* timeline, const RecordArrays* source) noexcept nogil:
    """Whether every row is wanted, and both the earliest and the latest times rise within each record."""
    if timeline.n_events == 0 or timeline.n_events != source.offsets[timeline.n_records]:
        return False
    cdef const int32_t* start = timeline.start
    cdef Py_ssize_t record
    for record in range(timeline.n_records):
        if not has_rising_times(source.earliest, source.latest, start[record], start[record + 1]):
            return False
    return True


cdef inline bint has_rising_times(
    const int64_t* earliest, const int64_t* latest, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Whether neither time ever falls from one of these events to the next."""
    cdef Py_ssize_t i
    for i in range(start + 1, stop):
        if latest[i] < latest[i - 1] or earliest[i] < earliest[i - 1]:
            return False
    return True


cdef int copy_records(
    Timeline* timeline, const RecordArrays* source, Py_ssize_t start, Py_ssize_t stop, Budget* budget
) except -1 nogil:
    """Puts some records into the timeline. Gives their HAS_ flags."""
    cdef Buffer scratch = Buffer(data=NULL, size=0)
    cdef int flags = 0
    cdef Py_ssize_t record
    try:
        for record in range(start, stop):
            poll(budget)
            copy_record(timeline, source, record)
            flags |= put_in_order(timeline, record, &scratch, budget)
    finally:
        close_buffer(&scratch, budget)
    return flags


cdef inline void copy_record(
    Timeline* timeline, const RecordArrays* source, Py_ssize_t record
) noexcept nogil:
    """Copies a record's wanted events in the order of their rows. An unwanted one is written over."""
    cdef bint has_own_times = timeline.latest != source.latest
    cdef Py_ssize_t row = source.offsets[record]
    cdef Py_ssize_t at = timeline.start[record]
    cdef Py_ssize_t stop = timeline.start[record + 1]
    cdef int32_t label
    while at < stop:
        label = source.label_of_code[source.codes[row]]
        write_event(timeline, at, Event(source.latest[row], source.earliest[row], label, row), has_own_times)
        at += one_if(label != UNWANTED)
        row += 1


cdef inline void write_event(Timeline* timeline, Py_ssize_t at, Event event, bint with_times) noexcept nogil:
    timeline.label[at] = event.label
    if timeline.row != NULL:
        timeline.row[at] = event.row
    if with_times:  # which are then the timeline's own, and constant only for its readers
        (<int64_t*>timeline.latest)[at] = event.latest
        (<int64_t*>timeline.earliest)[at] = event.earliest


cdef inline int put_in_order(
    Timeline* timeline, Py_ssize_t record, Buffer* scratch, Budget* budget
) except -1 nogil:
    """Sorts those of a record's events that need it. Gives its HAS_ flags."""
    cdef const int64_t* earliest = timeline.earliest
    cdef const int64_t* latest = timeline.latest
    cdef Py_ssize_t start = timeline.start[record]
    cdef Py_ssize_t stop = timeline.start[record + 1]
    cdef Py_ssize_t first_overlap = start + 1
    while first_overlap < stop and earliest[first_overlap] > latest[first_overlap - 1]:
        first_overlap += 1
    if first_overlap >= stop:
        return 0

    # As a rule, both times go on rising and there are no ties.
    cdef Py_ssize_t last = first_overlap - 1  # of the events for which that holds
    while last + 1 < stop and latest[last + 1] > latest[last] and earliest[last + 1] >= earliest[last]:
        last += 1
    if has_rising_times(earliest, latest, last, stop):
        sort_ties(timeline, last, stop, scratch, budget)
        return HAS_OVERLAP
    sort_events(timeline, start, stop, True, scratch, budget)
    if is_sorted(earliest + start, earliest + stop):
        return HAS_OVERLAP
    return HAS_OVERLAP | HAS_UNEVEN_ORDER


cdef inline int sort_ties(
    Timeline* timeline, Py_ssize_t start, Py_ssize_t stop, Buffer* scratch, Budget* budget
) except -1 nogil:
    """Orders by label each run of events that have the same times."""
    cdef const int64_t* earliest = timeline.earliest
    cdef const int64_t* latest = timeline.latest
    cdef Py_ssize_t run_start = start
    cdef Py_ssize_t i
    for i in range(start + 1, stop + 1):
        if i < stop and latest[i] == latest[run_start] and earliest[i] == earliest[run_start]:
            continue
        if not is_sorted(timeline.label + run_start, timeline.label + i):
            sort_events(timeline, run_start, i, False, scratch, budget)
        run_start = i
    return 0


cdef int sort_events(
    Timeline* timeline, Py_ssize_t start, Py_ssize_t stop, bint moves_times, Buffer* scratch, Budget* budget
) except -1 nogil:
    """Sorts some events of one record, by way of `scratch`. Unless it `moves_times`, they must be a tie."""
    cdef Event* events = reserve_array[Event](scratch, stop - start, budget)
    cdef Py_ssize_t i
    cdef int32_t row
    for i in range(start, stop):
        row = 0 if timeline.row == NULL else timeline.row[i]
        events[i - start] = Event(timeline.latest[i], timeline.earliest[i], timeline.label[i], row)
    sort(events, events + stop - start, ends_before)
    for i in range(start, stop):
        write_event(timeline, i, events[i - start], moves_times)
    return 0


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
