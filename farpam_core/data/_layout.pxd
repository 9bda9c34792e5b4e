from libc.stdint cimport int32_t, int64_t, uint8_t

from farpam_core.runtime._control cimport Control, Stack
from farpam_core.runtime.intrinsics cimport one_if


cpdef enum:
    # A pattern is a list of symbols. A symbol is a label's number, plus this flag if the event is in the same
    # step as the one before it (`ties=together`).
    JOINED = 1 << 30


cdef enum:
    NO_LIMIT = -1


cdef struct MatchConstraints:  # when a record contains a pattern; durations are ticks, or NO_LIMIT
    int64_t window
    const int64_t* record_window  # if not NULL, each record's own window
    int64_t min_gap
    int64_t max_gap
    int64_t max_inner_gap
    int64_t position  # the ticks from one position to the next
    bint strict  # steps are at different times
    bint together  # a step may hold several labels


cdef struct Timeline:  # each record's events by latest time, then earliest, then label
    Py_ssize_t n_records, n_events
    int32_t n_labels
    int32_t* start  # per record, and one more
    int32_t* label
    int32_t* row  # where the event is in `Records`; NULL unless asked for
    const int64_t* earliest
    const int64_t* latest
    const int64_t* least_earliest  # of this and all later events of the record
    bint is_exact  # every interval is a point
    bint is_even  # the events are in order of their earliest times too
    bint has_overlap  # some events could be in either order
    bint has_nesting  # some interval lies strictly inside another of its label (FARPAM's condition 7 fails)


cdef struct Triples:  # the FARPAM paper's layout: each record's events by label, then time
    int32_t* first_run  # per record, and one more; a run is the events of one label
    uint8_t* is_nested  # per record
    int32_t* run_label
    int32_t* run_start  # per run, and one more
    int32_t* label
    int64_t* earliest
    int64_t* latest
    int64_t* least_earliest  # of this and all later triples of the run
    int64_t* ready  # `earliest`, raised to the next time at which some event of the record ends
    int32_t* event  # per triple, its place in the timeline
    int32_t* of_event  # per event of the timeline, its triple


cdef class Layout:
    cdef Control control
    cdef object records  # owns the memory of `constraints.record_window`, and perhaps of the timeline's times
    cdef Stack stack
    cdef MatchConstraints constraints
    cdef Timeline timeline
    cdef Triples triples  # empty until `sort_triples` is called

    cdef int sort_triples(self) except -1


cdef inline int32_t label_in(int32_t symbol) noexcept nogil:
    return symbol & ~JOINED


cdef inline bint is_joined(int32_t symbol) noexcept nogil:
    return symbol & JOINED != 0


cdef inline int64_t window_of(const MatchConstraints* constraints, Py_ssize_t record) noexcept nogil:
    return constraints.window if constraints.record_window == NULL else constraints.record_window[record]


cdef inline bint has_window(const MatchConstraints* constraints) noexcept nogil:
    return constraints.window != NO_LIMIT or constraints.record_window != NULL


cdef inline bint has_max_gap(const MatchConstraints* constraints) noexcept nogil:
    """Whether leaving out an event from the middle of an occurrence can break the constraints."""
    return constraints.max_gap != NO_LIMIT or constraints.max_inner_gap != NO_LIMIT


cdef inline bint is_order_only(const MatchConstraints* constraints) noexcept nogil:
    """Whether these are the FARPAM paper's constraints: an order, and perhaps a window."""
    return not constraints.strict and constraints.min_gap == 0 and not has_max_gap(constraints)


cdef inline int32_t first_at_least(
    const int64_t* times, int32_t start, int32_t stop, int64_t time
) noexcept nogil:
    """The first place from `start` at which the rising `times` reach `time`, or `stop` if there is none."""
    cdef int32_t n = stop - start
    cdef int32_t half
    while n > 1:
        half = n >> 1
        start += half if times[start + half - 1] < time else 0
        n -= half
    return start + one_if(n == 1 and times[start] < time)


cdef inline int threads_for(Py_ssize_t n_items, Py_ssize_t items_per_thread, int most) noexcept nogil:
    """How many threads to use, if one more is worth starting for every `items_per_thread`."""
    return min(most, 1 + n_items // items_per_thread)
