# Which stretches of the records become the lanes of the first table, for the patterns that begin with a
# label.
#
# A window may as well open when some event ends, so there is a lane for each such *opening*. Where steps are
# in strict order and times are intervals, a window that opens just before that time has room for more steps
# at its start, but not for an event that begins at its very end. Such an event gets a second lane, an *edge*
# lane, in which the first step is at the opening and nothing can follow that event.

from libc.stdint cimport int32_t, int64_t

from farpam_core.data._layout cimport window_of
from farpam_core.mining.depthfirst._outline cimport (
    LabelOccurrence, Outline, follow_of, prefetch_bounds, reach_back
)
from farpam_core.mining.depthfirst.paths cimport is_greedy
from farpam_core.mining.depthfirst.scratch cimport Scratch
from farpam_core.mining.depthfirst.tables cimport (
    EDGE_LANE, HITS_AHEAD, NOTHING_TAKEN, Column, Hit, n_events_in
)
from farpam_core.runtime._control cimport take_array
from farpam_core.runtime.intrinsics cimport expect, one_if


cdef enum:
    # The windows of one label may hold so many events in all, or so many times all the events if that is
    # more.
    MOST_IN_WINDOWS = 4_000_000
    MOST_COPIES = 4


cdef inline bint windows_overlap_much(const Outline* outline, int32_t label) noexcept nogil:
    """Whether a lane for each window that this label opens would take far more memory than the records do."""
    cdef int64_t most = max(<int64_t>MOST_IN_WINDOWS, MOST_COPIES * outline.timeline.n_events)
    return outline.n_in_windows[label] > most


cdef inline int list_first_hits(Scratch* scratch, int32_t label, Column* column) except -1 nogil:
    """Gives the column a hit in the timeline for each lane."""
    cdef const Outline* outline = scratch.outline
    cdef const LabelOccurrence* occurrences = outline.occurrences + outline.first_occurrence[label]
    cdef Py_ssize_t n = outline.first_occurrence[label + 1] - outline.first_occurrence[label]
    if outline.window_stop == NULL:
        return list_records(scratch, occurrences, n, column)
    return list_windows(scratch, occurrences, n, column)


cdef inline Hit first_hit(const Outline* outline, LabelOccurrence occurrence) noexcept nogil:
    """The rest of the record, for a pattern that begins with this event.

    A greedy search takes the event at once. Any other leaves it in, since all events of its label matter.
    """
    cdef int32_t stop = outline.timeline.start[occurrence.record + 1]
    if is_greedy(&outline.plan):
        return Hit(follow_of(outline, occurrence.event), stop, occurrence.event, occurrence.record)
    return Hit(reach_back(outline, occurrence.event), stop, NOTHING_TAKEN, occurrence.record)


cdef inline int list_records(
    Scratch* scratch, const LabelOccurrence* occurrences, Py_ssize_t n_occurrences, Column* column
) except -1 nogil:
    """Without a window: a hit for each record's first occurrence, and for any that reaches further back."""
    cdef Hit* hits = take_array[Hit](scratch.stack, n_occurrences)
    cdef int32_t least_start = 0  # in the current record
    cdef Py_ssize_t n = 0
    cdef Py_ssize_t i
    cdef bint is_same_record
    cdef Hit hit
    for i in range(n_occurrences):
        hit = first_hit(scratch.outline, occurrences[i])
        is_same_record = i > 0 and occurrences[i - 1].record == hit.record
        hits[n] = hit
        n += one_if(not is_same_record or hit.start < least_start)
        least_start = min(least_start, hit.start) if is_same_record else hit.start
    column.hits = hits
    column.n_hits = n
    return 0


cdef inline int list_windows(
    Scratch* scratch, const LabelOccurrence* occurrences, Py_ssize_t n_occurrences, Column* column
) except -1 nogil:
    """With a window: a hit for each opening within the interval of the pattern's first event."""
    cdef const Outline* outline = scratch.outline
    cdef Py_ssize_t room = n_occurrences
    cdef Py_ssize_t i
    if outline.plan.can_go_back:  # a window may also open at each event that the occurrence goes back over
        for i in range(n_occurrences):
            room += occurrences[i].event - reach_back(outline, occurrences[i].event)
    if outline.plan.has_edge_lanes:
        room *= 2
    cdef Hit* hits = take_array[Hit](scratch.stack, room)

    # Among even intervals, a window that ends where the one before it does has no other patterns.
    cdef bint skips_repeats = outline.timeline.is_even and not outline.plan.counts_occurrences
    cdef int32_t previous_start = 0
    cdef int32_t previous_stop = -1
    cdef int32_t event, first_opening, opening, stop
    cdef Py_ssize_t n = 0
    cdef Hit hit
    for i in range(n_occurrences):
        prefetch_bounds(outline, occurrences[min(i + HITS_AHEAD, n_occurrences - 1)].event)
        event = occurrences[i].event
        hit = first_hit(outline, occurrences[i])
        first_opening = min(hit.start, event)
        if i > 0 and hit.start >= previous_start:
            first_opening = max(first_opening, occurrences[i - 1].event + 1)  # the earlier ones are listed
        previous_start = hit.start
        for opening in range(first_opening, event + 1):
            if not skips_repeats and opening > first_opening and ends_with_previous(outline, opening):
                continue
            stop = outline.window_stop[opening]
            if outline.plan.has_edge_lanes:
                hits[n] = Hit(opening, stop, EDGE_LANE, hit.record)
                stop = stop_before_edge(outline, opening, hit.record)
                n += one_if(stop < hits[n].stop or not outline.timeline.is_even)
            expect(n < room, "there is room for every opening of a window")
            hits[n] = Hit(min(max(opening, hit.start), stop), stop, hit.taken, hit.record)
            n += one_if(((stop != previous_stop) | (not skips_repeats)) & (n_events_in(hits[n]) >= 2))
            previous_stop = stop
    column.hits = hits
    column.n_hits = n
    return 0


cdef inline bint ends_with_previous(const Outline* outline, int32_t event) noexcept nogil:
    return outline.timeline.latest[event] == outline.timeline.latest[event - 1]


cdef inline int64_t window_end(const Outline* outline, int32_t opening, int32_t record) noexcept nogil:
    return outline.timeline.latest[opening] + window_of(outline.constraints, record)


cdef inline int32_t stop_before_edge(const Outline* outline, int32_t opening, int32_t record) noexcept nogil:
    """Where the window stops, without the events that begin at its very end."""
    cdef int32_t stop = outline.window_stop[opening]
    while outline.timeline.least_earliest[stop - 1] == window_end(outline, opening, record):
        stop -= 1
    return stop
