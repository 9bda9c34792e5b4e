"""From rows of presence bits to a sparse matrix, and how often a record holds a pattern."""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, int64_t, uint64_t
from libcpp.algorithm cimport lower_bound, sort, unique

import numpy as np

from farpam_core.runtime._control cimport Mark, poll, take
from farpam_core.data._layout cimport JOINED, Layout, Timeline, Triples, first_at_least
from farpam_core.matching._matcher cimport Matchers, Slot, contains
from farpam_core.runtime.intrinsics cimport lowest_bit


def set_bits(const uint64_t[:, ::1] words, Py_ssize_t n_set):
    """The places of the set bits of each row, end to end."""
    result = np.empty(n_set, np.int32)
    cdef int32_t[::1] places = result
    cdef Py_ssize_t row, i, n = 0
    cdef uint64_t word
    with nogil:
        for row in range(words.shape[0]):
            for i in range(words.shape[1]):
                word = words[row, i]
                while word:
                    places[n] = 64 * i + lowest_bit(word)
                    word &= word - 1
                    n += 1
    return result


cdef struct Piece:  # a stretch of one record, which the matcher is shown in place of the whole
    Slot* slot
    const Triples* whole
    Triples shown
    int32_t record
    const int32_t* symbols
    int length
    int n_labels
    int32_t* run_stop  # of each of the pattern's labels, in the whole record


def count_pieces(
    Layout layout,
    const int64_t[::1] offsets,
    const int32_t[::1] symbols,
    const int64_t[::1] record_offsets,
    const int32_t[::1] records,
):
    """For each pattern and each of its records: the most stretches that each contain the pattern."""
    cdef Matchers matchers = Matchers(layout, np.diff(offsets).max(initial=1))
    cdef Slot* slots = matchers.slots
    cdef int n_threads = layout.control.n_threads
    cdef int32_t[:, ::1] first_runs = np.empty((n_threads, layout.timeline.n_records + 1), np.int32)
    result = np.empty(records.shape[0] + 1, np.int32)
    cdef int32_t[::1] counts = result
    cdef Py_ssize_t i
    for i in prange(offsets.shape[0] - 1, nogil=True, num_threads=n_threads, schedule="dynamic"):
        if record_offsets[i] < record_offsets[i + 1]:
            count_for_pattern(
                &slots[threadid()],
                &first_runs[threadid(), 0],
                &symbols[offsets[i]],
                offsets[i + 1] - offsets[i],
                &records[record_offsets[i]],
                record_offsets[i + 1] - record_offsets[i],
                &counts[record_offsets[i]],
            )
    return result[:records.shape[0]]


cdef int count_for_pattern(
    Slot* slot,
    int32_t* first_run,
    const int32_t* symbols,
    int length,
    const int32_t* records,
    Py_ssize_t n_records,
    int32_t* counts,
) except -1 nogil:
    """Runs must lie end to end, so each label is shown as two: what is passed over, and then its own.

    Of runs with one label, the matcher takes the last.
    """
    cdef Mark mark = slot.stack.at
    cdef int32_t* labels = <int32_t*>take(&slot.stack, (6 * length + 1) * sizeof(int32_t))
    cdef Py_ssize_t i
    for i in range(length):
        labels[i] = symbols[i] & ~JOINED
    sort(labels, labels + length)
    cdef int n_labels = unique(labels, labels + length) - labels
    cdef const Triples* whole = slot.matcher.triples
    cdef Piece piece = Piece(slot, whole, whole[0], 0, symbols, length, n_labels, labels + length)
    piece.shown.first_run = first_run
    piece.shown.run_label, piece.shown.run_start = labels + 2 * length, labels + 4 * length
    for i in range(2 * n_labels):
        piece.shown.run_label[i] = labels[i >> 1]
    slot.matcher.triples = &piece.shown
    for i in range(n_records):
        open_record(&piece, records[i])
        counts[i] = count_in_record(&piece)
    slot.matcher.triples, slot.stack.at = whole, mark
    return 0


cdef void open_record(Piece* piece, int32_t record) noexcept nogil:
    """The record must have all of the pattern's labels."""
    cdef int32_t* labels = piece.whole.run_label
    cdef int32_t first = piece.whole.first_run[record], stop = piece.whole.first_run[record + 1], i
    piece.record = record
    piece.shown.first_run[record], piece.shown.first_run[record + 1] = 0, 2 * piece.n_labels
    for i in range(piece.n_labels):
        first = lower_bound(labels + first, labels + stop, piece.shown.run_label[2 * i]) - labels
        piece.shown.run_start[2 * i + 1] = piece.whole.run_start[first]
        piece.run_stop[i] = piece.whole.run_start[first + 1]


cdef int count_in_record(Piece* piece) except -1 nogil:
    """Cuts off the shortest stretch that contains the pattern, again and again."""
    cdef const Timeline* timeline = piece.slot.matcher.timeline
    cdef int32_t low = timeline.start[piece.record], last = timeline.start[piece.record + 1] - 1
    cdef int32_t n_pieces = 0, high, step, i
    while low <= last:
        poll(piece.slot.stack.budget)
        # Searching outwards keeps the cost near the length of the stretch, however long the record is.
        step = 4
        high = min(low + step, last)
        while not contains_until(piece, timeline.latest[high]):
            if high == last:
                return n_pieces
            low, step = high + 1, 2 * step
            high = low + min(step, last - low)
        while low < high:
            i = (low + high) >> 1
            if contains_until(piece, timeline.latest[i]):
                high = i
            else:
                low = i + 1
        end_at(piece, timeline.latest[high])
        for i in range(piece.n_labels):
            piece.shown.run_start[2 * i + 1] = piece.shown.run_start[2 * i + 2]
        low, n_pieces = high + 1, n_pieces + 1
    return n_pieces


cdef inline bint end_at(Piece* piece, int64_t time) noexcept nogil:
    """Shows the events that end by that time, and says whether each label has one."""
    cdef int32_t* starts = piece.shown.run_start + 1
    cdef int i
    for i in range(piece.n_labels):
        starts[2 * i + 1] = first_at_least(piece.whole.latest, starts[2 * i], piece.run_stop[i], time + 1)
        if starts[2 * i + 1] == starts[2 * i]:
            return False
    return True


cdef inline int contains_until(Piece* piece, int64_t time) except -1 nogil:
    if not end_at(piece, time):
        return False
    return contains(&piece.slot.matcher, piece.record, piece.symbols, piece.length, piece.slot.witness)
