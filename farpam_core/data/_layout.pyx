"""Records as the kernels want them: without infrequent events, in time order and as sorted triples."""

cimport cython
from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, int64_t, uint8_t
from libcpp.algorithm cimport sort

import numpy as np

from farpam_core.runtime._control cimport Control, close_stack, open_stack, poll, take, take_zeroed


cdef struct Item:
    int64_t latest, earliest
    int32_t label, row


cdef struct Source:  # the arrays of `Records`
    const int64_t* offsets
    const int32_t* codes
    const int32_t* label_of_code
    const int64_t* earliest
    const int64_t* latest


cdef enum:  # what was seen in a record
    UNEVEN = 1
    OVERLAP = 2
    WIDTH = 4


cdef inline bint ends_before(const Item& a, const Item& b) noexcept nogil:
    if a.latest != b.latest:
        return a.latest < b.latest
    return a.earliest < b.earliest if a.earliest != b.earliest else a.label < b.label


def count_labels(records):
    """In how many records each label occurs."""
    cdef const int64_t[::1] offsets = records.offsets
    cdef const int32_t[::1] codes = records.codes, label_of_code = records.label_of_code
    counts = np.zeros(len(records.labels), np.int32)
    cdef int32_t[::1] count = counts, last_record = np.full_like(counts, -1)
    cdef Py_ssize_t record, label, i
    with nogil:
        for record in range(offsets.shape[0] - 1):
            for i in range(offsets[record], offsets[record + 1]):
                label = label_of_code[codes[i]]
                count[label] += last_record[label] != record
                last_record[label] = record
    return counts


@cython.no_gc_clear
cdef class Layout:
    """The events of `records` whose labels are wanted, with those labels numbered from 0 in their order."""

    def __init__(self, records, wanted, Control control, bint keep_rows=False):
        self.control = control
        self.records = records
        open_stack(&self.stack, &control.budget)
        read_rules(records.rules, &self.rules)

        numbers = np.where(wanted, np.cumsum(wanted) - 1, -1).astype(np.int32)
        cdef const int32_t[::1] label_of_code = np.append(numbers, np.int32(-1))[records.label_of_code]
        cdef const int64_t[::1] offsets = records.offsets
        cdef const int64_t[::1] earliest = records.earliest, latest = records.latest
        cdef const int32_t[::1] codes = records.codes
        cdef Source source = Source(&offsets[0], NULL, NULL, NULL, NULL)
        if codes.shape[0]:
            source = Source(&offsets[0], &codes[0], &label_of_code[0], &earliest[0], &latest[0])
        cdef Timeline* timeline = &self.timeline
        timeline.n_records = offsets.shape[0] - 1
        timeline.n_labels = np.count_nonzero(wanted)
        cdef int n_threads = min(control.n_threads, 1 + codes.shape[0] // 50_000)
        with nogil:
            fill_timeline(timeline, &source, keep_rows, &self.stack, n_threads)
            find_nesting(timeline, &self.stack)

    def __dealloc__(self):
        close_stack(&self.stack)

    cdef int sort_triples(self) except -1:
        if self.triples.first_run == NULL:
            with nogil:
                fill_triples(&self.triples, &self.timeline, &self.stack, self.control.n_threads)
        return 0


cdef int read_rules(given, Rules* rules) except -1:
    cdef const int64_t[::1] record_window = given.record_window
    rules.window = NO_LIMIT if given.window is None else given.window
    rules.record_window = &record_window[0] if record_window is not None and len(record_window) else NULL
    rules.min_gap = given.min_gap
    rules.max_gap = NO_LIMIT if given.max_gap is None else given.max_gap
    rules.max_inner_gap = NO_LIMIT if given.max_inner_gap is None else given.max_inner_gap
    rules.position = given.position
    rules.strict = given.ties != "any"
    rules.together = given.ties == "together"
    return 0


cdef int fill_timeline(
    Timeline* timeline, const Source* source, bint keep_rows, Stack* stack, int n_threads
) except -1 nogil:
    cdef Py_ssize_t record, n_records = timeline.n_records
    cdef int32_t longest = 0
    cdef int32_t* start = <int32_t*>take(stack, (n_records + 1) * sizeof(int32_t))
    for record in prange(n_records, num_threads=n_threads, schedule="static"):
        start[record + 1] = count_wanted(source, record)
    start[0] = 0
    for record in range(n_records):
        longest = max(longest, start[record + 1])
        start[record + 1] += start[record]

    cdef Py_ssize_t n = start[n_records]
    timeline.start = start
    timeline.n_events = n
    timeline.label = <int32_t*>take(stack, n * sizeof(int32_t))
    timeline.row = <int32_t*>take(stack, n * sizeof(int32_t)) if keep_rows else NULL
    timeline.latest = <int64_t*>take(stack, n * sizeof(int64_t))
    timeline.earliest = timeline.latest
    if source.earliest != source.latest:
        timeline.earliest = <int64_t*>take(stack, n * sizeof(int64_t))
    cdef Item* items = <Item*>take(stack, <size_t>n_threads * (longest + 8) * sizeof(Item))
    cdef int seen = 0
    for record in prange(n_records, num_threads=n_threads, schedule="static"):
        seen |= copy_record(timeline, source, record, items + <size_t>threadid() * (longest + 8))
    timeline.is_exact = not seen & WIDTH
    timeline.is_even = not seen & UNEVEN
    timeline.has_overlap = seen & OVERLAP

    timeline.least_earliest = timeline.earliest
    if not timeline.is_even:
        timeline.least_earliest = least_ahead(timeline.earliest, start, n_records, stack)
    return 0


cdef inline int32_t count_wanted(const Source* source, Py_ssize_t record) noexcept nogil:
    cdef int32_t n = 0
    cdef Py_ssize_t i
    for i in range(source.offsets[record], source.offsets[record + 1]):
        n += source.label_of_code[source.codes[i]] >= 0
    return n


cdef int copy_record(Timeline* timeline, const Source* source, Py_ssize_t record, Item* items) noexcept nogil:
    cdef Py_ssize_t i, n = 0, at = timeline.start[record]
    cdef int seen = 0
    cdef int32_t label
    for i in range(source.offsets[record], source.offsets[record + 1]):
        label = source.label_of_code[source.codes[i]]
        items[n] = Item(source.latest[i], source.earliest[i], label, i)
        n += label >= 0
    for i in range(1, n):
        if items[i].earliest <= items[i - 1].latest:
            seen = OVERLAP
            break
    if seen:
        for i in range(i, n):
            if ends_before(items[i], items[i - 1]):
                sort(items, items + n, ends_before)
                break
        for i in range(1, n):
            seen |= UNEVEN * (items[i].earliest < items[i - 1].earliest)
    for i in range(n):
        timeline.label[at + i] = items[i].label
        (<int64_t*>timeline.latest)[at + i] = items[i].latest
    if timeline.earliest != timeline.latest:
        for i in range(n):
            (<int64_t*>timeline.earliest)[at + i] = items[i].earliest
            seen |= WIDTH * (items[i].earliest != items[i].latest)
    if timeline.row != NULL:
        for i in range(n):
            timeline.row[at + i] = items[i].row
    return seen


cdef int64_t* least_ahead(
    const int64_t* times, const int32_t* start, Py_ssize_t n_groups, Stack* stack
) except NULL nogil:
    """For each time, the least from there to the end of its group."""
    cdef int64_t* least = <int64_t*>take(stack, start[n_groups] * sizeof(int64_t))
    cdef Py_ssize_t group, i
    for group in range(n_groups):
        for i in range(start[group + 1] - 1, start[group] - 1, -1):
            least[i] = times[i] if i + 1 == start[group + 1] else min(times[i], least[i + 1])
    return least


cdef int find_nesting(Timeline* timeline, Stack* stack) except -1 nogil:
    if timeline.is_even:
        return 0
    cdef int32_t* after_last = <int32_t*>take_zeroed(stack, timeline.n_labels * sizeof(int32_t))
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
    Triples* triples, const Timeline* timeline, Stack* stack, int n_threads
) except -1 nogil:
    cdef Py_ssize_t n = timeline.n_events, n_records = timeline.n_records, record, i, n_runs = 0
    triples.label = <int32_t*>take(stack, n * sizeof(int32_t))
    triples.event = <int32_t*>take(stack, n * sizeof(int32_t))
    triples.of_event = <int32_t*>take(stack, n * sizeof(int32_t))
    triples.latest = <int64_t*>take(stack, n * sizeof(int64_t))
    triples.earliest = triples.ready = triples.latest
    if not timeline.is_exact:
        triples.earliest = <int64_t*>take(stack, n * sizeof(int64_t))
        triples.ready = <int64_t*>take(stack, n * sizeof(int64_t))
    triples.is_nested = <uint8_t*>take(stack, n_records)
    for record in prange(n_records, num_threads=min(n_threads, 1 + n // 20_000), schedule="guided"):
        poll(stack.budget)
        sort_record(triples, timeline, record)

    triples.first_run = <int32_t*>take(stack, (n_records + 1) * sizeof(int32_t))
    triples.run_label = <int32_t*>take(stack, n * sizeof(int32_t))
    triples.run_start = <int32_t*>take(stack, (n + 1) * sizeof(int32_t))
    for record in range(n_records):
        triples.first_run[record] = n_runs
        for i in range(timeline.start[record], timeline.start[record + 1]):
            triples.run_label[n_runs] = triples.label[i]
            triples.run_start[n_runs] = i
            n_runs += i == timeline.start[record] or triples.label[i] != triples.label[i - 1]
    triples.first_run[n_records] = n_runs
    triples.run_start[n_runs] = n
    triples.least_earliest = triples.earliest
    if timeline.has_nesting:
        triples.least_earliest = least_ahead(triples.earliest, triples.run_start, n_runs, stack)
    return 0


cdef void sort_record(Triples* triples, const Timeline* timeline, Py_ssize_t record) noexcept nogil:
    cdef int32_t start = timeline.start[record], stop = timeline.start[record + 1], i, event
    cdef int64_t* keys = triples.latest  # sorted in place, then replaced by the times
    for i in range(start, stop):
        keys[i] = <int64_t>timeline.label[i] << 32 | i
    sort(keys + start, keys + stop)
    triples.is_nested[record] = False
    for i in range(start, stop):
        event = keys[i] & 0x7FFFFFFF
        triples.label[i] = timeline.label[event]
        triples.event[i] = event
        triples.of_event[event] = i
        triples.latest[i] = timeline.latest[event]
        if not timeline.is_exact:
            triples.earliest[i] = timeline.earliest[event]
            triples.ready[i] = (
                timeline.latest[first_at_least(timeline.latest, start, event, triples.earliest[i])]
            )
            if i > start and triples.label[i] == triples.label[i - 1]:
                triples.is_nested[record] |= triples.earliest[i] < triples.earliest[i - 1]
