from libc.stdint cimport int32_t, int64_t, uint32_t

from farpam_core.data._layout cimport Layout, MatchConstraints, Timeline, first_at_least
from farpam_core.mining.depthfirst.paths cimport Plan
from farpam_core.runtime.intrinsics cimport one_if, prefetch


cdef enum:  # the bounds on what may follow an event
    FOLLOW = 0  # the first event that may be the next step; with overlaps, it may be this or an earlier one
    UNTIL = 1  # the first that is beyond max_gap
    BESIDE = 2  # the first that begins after it has ended, under ties=together
    OVERLAP = 3  # the first that has not ended when it begins, under ties=together where times are intervals
    N_BOUNDS = 4


cdef struct LabelOccurrence:  # one event, as it is listed under its label
    int32_t event, record


cdef struct Outline:
    const MatchConstraints* constraints
    const Timeline* timeline
    Plan plan

    # Per event. FOLLOW is NULL if it is always the next event, and the others without their constraints. They
    # say exactly what may follow what, except on EMBEDDINGS, where they only rule out some of what may not.
    int32_t* bound[N_BOUNDS]
    int32_t* window_stop  # per event, the first beyond a window that opens at its end; NULL without a window
    int32_t* code  # per event; see `code_of`

    int32_t* count  # per label, its count
    int64_t* n_in_windows  # per label, about how many events the windows that it may open hold in all
    int32_t* first_occurrence  # per label, and one more
    LabelOccurrence* occurrences  # by label and event


cdef struct Tally:  # in how many records one label has been seen
    uint32_t count
    uint32_t stamp  # of the last such record; stamps start at 1


cdef int draw_outline(Outline* outline, Layout layout, Plan plan) except -1
cdef int32_t count_label_after(const Outline* outline, int32_t label, int64_t* cut) noexcept nogil


cdef inline Py_ssize_t code_of(Py_ssize_t label, bint is_last) noexcept nogil:
    """An event's *code* is its label, and whether it is the last with that label in its record."""
    return 2 * label + one_if(is_last)


cdef inline int32_t label_of(int32_t code) noexcept nogil:
    return code >> 1


cdef inline bint is_last_of_label(int32_t code) noexcept nogil:
    return code & 1


cdef inline int32_t follow_of(const Outline* outline, int32_t event) noexcept nogil:
    return event + 1 if outline.bound[FOLLOW] == NULL else outline.bound[FOLLOW][event]


cdef inline int32_t reach_back(const Outline* outline, int32_t event) noexcept nogil:
    """The first event that may be part of an occurrence that begins with this one."""
    if outline.bound[OVERLAP] != NULL:
        return outline.bound[OVERLAP][event]
    return min(follow_of(outline, event), event)


cdef inline void prefetch_bounds(const Outline* outline, int32_t event) noexcept nogil:
    if outline.bound[FOLLOW] != NULL:
        prefetch(outline.bound[FOLLOW] + event)
    if outline.window_stop != NULL:
        prefetch(outline.window_stop + event)


cdef inline int32_t opening_of(const Timeline* timeline, int32_t event, int32_t record) noexcept nogil:
    """The first event of the record that ends when this one does."""
    if event == timeline.start[record] or timeline.latest[event - 1] < timeline.latest[event]:
        return event
    return first_at_least(timeline.latest, timeline.start[record], event, timeline.latest[event])


cdef inline bint has_bounds(const Outline* outline) noexcept nogil:
    return outline.bound[FOLLOW] != NULL or outline.bound[UNTIL] != NULL or outline.bound[BESIDE] != NULL


cdef inline void count_once(Tally* tally, uint32_t stamp) noexcept nogil:
    """Counts the record that has this stamp, unless it was the last one counted."""
    tally.count += one_if(tally.stamp != stamp)
    tally.stamp = stamp
