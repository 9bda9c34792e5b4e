"""Turns rows of presence bits into a sparse matrix, and counts how often a record holds a pattern."""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.algorithm cimport lower_bound, sort, unique

import numpy as np

from farpam_core.runtime._control cimport Mark, charge, poll, release, take_array
from farpam_core.data._layout cimport JOINED, Layout, Timeline, Triples, first_at_least
from farpam_core.matching._matcher cimport Matchers, Slot, contains
from farpam_core.runtime.intrinsics cimport WORD_BITS, expect, lowest_bit

cdef enum:
    FIRST_STRIDE = 4  # the events by which `count_in_record` first lengthens a range


def set_bits(const uint64_t[:, ::1] words, Py_ssize_t n_set):
    """The places of the set bits of each row, end to end. `n_set` is how many there are in all."""
    result = np.empty(n_set, np.int32)
    cdef int32_t[::1] places = result
    cdef Py_ssize_t n = 0
    cdef Py_ssize_t row, i
    cdef uint64_t word
    with nogil:
        for row in range(words.shape[0]):
            for i in range(words.shape[1]):
                word = words[row, i]
                while word:
                    places[n] = WORD_BITS * i + lowest_bit(word)
                    word &= word - 1
                    n += 1
    return result


# A range of one record's events, which the matcher is shown in place of the whole record.
#
# The matcher finds a label's events through `Triples`, whose runs lie end to end. So `shown` has two runs for
# each of the pattern's labels: the events that are passed over, and then those in the range. Of two runs with
# one label, the matcher takes the second.
cdef struct RangeView:
    Slot* slot
    const Triples* whole
    Triples shown
    int32_t record
    const int32_t* symbols  # the pattern
    int length
    int n_labels  # distinct ones in the pattern
    int32_t* run_stop  # of each of those labels, in the whole record
    int32_t* rows  # where the next range's witness goes, or NULL if none are wanted


def count_disjoint(
    Layout layout,
    const int64_t[::1] offsets,
    const int32_t[::1] symbols,
    const int64_t[::1] record_offsets,
    const int32_t[::1] records,
):
    """For each pattern and each of its records: the most pieces of the record that each contain the pattern.

    Pattern i is `symbols[offsets[i]:offsets[i + 1]]`, and `record_offsets` cuts `records` likewise. Each of
    those records must contain its pattern.
    """
    cdef Matchers matchers = Matchers(layout, np.diff(offsets).max(initial=1))
    cdef Slot* slots = matchers.slots
    cdef int n_threads = layout.control.n_threads
    cdef Py_ssize_t per_thread = layout.timeline.n_records + 1
    cdef int32_t* first_runs = take_array[int32_t](&layout.stack, n_threads * per_thread)
    result = np.empty(records.shape[0], np.int32)
    cdef int32_t[::1] counts = result
    cdef Py_ssize_t i
    for i in prange(offsets.shape[0] - 1, nogil=True, num_threads=n_threads, schedule="dynamic"):
        if record_offsets[i] < record_offsets[i + 1]:
            count_for_pattern(
                &slots[threadid()],
                first_runs + threadid() * per_thread,
                &symbols[offsets[i]],
                offsets[i + 1] - offsets[i],
                &records[record_offsets[i]],
                record_offsets[i + 1] - record_offsets[i],
                &counts[record_offsets[i]],
                NULL,
            )
    return result


def disjoint_witnesses(Layout layout, const int32_t[::1] symbols, const int32_t[::1] records):
    """A matrix of rows of `Records`: a witness in each of the pieces that `count_disjoint` counts.

    There must be at least one record, and the layout must have been made with `keep_rows`.
    """
    cdef int length = symbols.shape[0]
    cdef Py_ssize_t n_records = records.shape[0]
    cdef Matchers matchers = Matchers(layout, length)
    cdef int32_t* first_run = take_array[int32_t](&layout.stack, layout.timeline.n_records + 1)
    cdef Py_ssize_t n_events = layout.timeline.start[layout.timeline.n_records]  # none is in two witnesses
    charge(layout.stack.budget, (n_events + n_records) * sizeof(int32_t))
    cdef int32_t[::1] rows = np.empty(n_events, np.int32)
    cdef int32_t[::1] counts = np.empty(n_records, np.int32)
    with nogil:
        count_for_pattern(
            matchers.slots, first_run, &symbols[0], length, &records[0], n_records, &counts[0], &rows[0]
        )
    return np.array(rows[: np.sum(counts) * length]).reshape(-1, length)


cdef int count_for_pattern(
    Slot* slot,
    int32_t* first_run,
    const int32_t* symbols,
    int length,
    const int32_t* records,
    Py_ssize_t n_records,
    int32_t* counts,
    int32_t* rows,
) except -1 nogil:
    """Writes a count for each of the records, and the witnesses end to end unless `rows` is NULL.

    `first_run` is scratch, for `RangeView.shown`.
    """
    cdef Mark mark = slot.stack.at
    cdef int32_t* labels = take_array[int32_t](&slot.stack, length)
    cdef Py_ssize_t i
    for i in range(length):
        labels[i] = symbols[i] & ~JOINED
    sort(labels, labels + length)

    cdef RangeView view
    view.slot = slot
    view.whole = slot.matcher.triples
    view.symbols = symbols
    view.length = length
    view.rows = rows
    view.n_labels = unique(labels, labels + length) - labels
    view.run_stop = take_array[int32_t](&slot.stack, view.n_labels)
    cdef int n_runs = 2 * view.n_labels
    view.shown = view.whole[0]
    view.shown.first_run = first_run
    view.shown.run_label = take_array[int32_t](&slot.stack, n_runs)
    view.shown.run_start = take_array[int32_t](&slot.stack, n_runs + 1)
    for i in range(n_runs):
        view.shown.run_label[i] = labels[i // 2]

    slot.matcher.triples = &view.shown
    for i in range(n_records):
        open_record(&view, records[i])
        counts[i] = count_in_record(&view)
    slot.matcher.triples = view.whole
    release(&slot.stack, mark)
    return 0


cdef inline int32_t* shown_range(RangeView* view, int label) noexcept nogil:
    """The start, and after it the stop, of the triples that are shown of one of the pattern's labels."""
    return view.shown.run_start + 2 * label + 1


cdef void open_record(RangeView* view, int32_t record) noexcept nogil:
    """Starts the range at the record's first event. The record must have all of the pattern's labels."""
    cdef int32_t* labels = view.whole.run_label
    cdef int32_t run = view.whole.first_run[record]
    cdef int32_t stop = view.whole.first_run[record + 1]
    cdef int i
    view.record = record
    view.shown.first_run[record] = 0
    view.shown.first_run[record + 1] = 2 * view.n_labels
    for i in range(view.n_labels):
        run = lower_bound(labels + run, labels + stop, view.shown.run_label[2 * i]) - labels
        expect(run < stop and labels[run] == view.shown.run_label[2 * i], "the record has every label")
        shown_range(view, i)[0] = view.whole.run_start[run]
        view.run_stop[i] = view.whole.run_start[run + 1]


cdef int count_in_record(RangeView* view) except -1 nogil:
    """Cuts off the shortest range that contains the pattern, again and again."""
    cdef const Timeline* timeline = view.slot.matcher.timeline
    # The event with which the shortest range ends is sought between `low` and `high`.
    cdef int32_t low = timeline.start[view.record]
    cdef int32_t last = timeline.start[view.record + 1] - 1
    cdef int32_t n_ranges = 0
    cdef int32_t high, stride, middle, i
    while low <= last:
        poll(view.slot.stack.budget)
        # Doubling the stride keeps the cost near the length of the range, however long the record is.
        stride = FIRST_STRIDE
        high = min(low + stride, last)
        while not contains_until(view, timeline.latest[high]):
            if high == last:
                return n_ranges
            low = high + 1
            stride *= 2
            high = low + min(stride, last - low)
        while low < high:
            middle = (low + high) >> 1
            if contains_until(view, timeline.latest[middle]):
                high = middle
            else:
                low = middle + 1
        end_at(view, timeline.latest[high])
        if view.rows != NULL:
            write_witness(view)
        for i in range(view.n_labels):  # the next range starts where this one stops
            shown_range(view, i)[0] = shown_range(view, i)[1]
        low = high + 1
        n_ranges += 1
    return n_ranges


cdef int write_witness(RangeView* view) except -1 nogil:
    """Of the range that is shown, which contains the pattern."""
    cdef Slot* slot = view.slot
    cdef int i
    expect(slot.matcher.timeline.row != NULL, "the layout keeps its rows")
    contains(&slot.matcher, view.record, view.symbols, view.length, slot.witness)
    for i in range(view.length):
        view.rows[i] = slot.matcher.timeline.row[view.whole.event[slot.witness[i]]]
    view.rows += view.length
    return 0


cdef inline bint end_at(RangeView* view, int64_t time) noexcept nogil:
    """Shows the events that end by that time, and says whether each label has one."""
    cdef int32_t* bounds
    cdef int i
    for i in range(view.n_labels):
        bounds = shown_range(view, i)
        bounds[1] = first_at_least(view.whole.latest, bounds[0], view.run_stop[i], time + 1)
        if bounds[1] == bounds[0]:
            return False
    return True


cdef inline int contains_until(RangeView* view, int64_t time) except -1 nogil:
    if not end_at(view, time):
        return False
    return contains(&view.slot.matcher, view.record, view.symbols, view.length, view.slot.witness)
