"""What the depth-first search knows before it starts: what may follow each event, and where each label is.

This turns uncertainty, ties and gaps into places in the timeline, so that HITS and BITS need no times.
"""

from cython.parallel cimport prange
from libc.stdint cimport INT64_MAX, int32_t, int64_t

from farpam_core.data._layout cimport (
    NO_LIMIT, Layout, MatchConstraints, Timeline, first_at_least, has_max_gap, has_window, threads_for,
    window_of,
)
from farpam_core.mining.depthfirst.paths cimport BITS, EMBEDDINGS, Plan
from farpam_core.runtime._control cimport Budget, Stack, poll, take_array, take_zeros
from farpam_core.runtime.intrinsics cimport WORD_BITS, expect, one_if, plus_cache_line


cdef enum:
    # One more thread is worth starting for so many events, and some more for each label that it must count.
    EVENTS_PER_THREAD = 30_000
    EVENTS_PER_LABEL = 10
    USUAL_ADVANCE = 4  # as a rule, an event's bound is within so many events of the bound before it


cdef struct LabelShare:  # one label in one thread's share of the records
    int32_t stamp  # the last record in which it was seen, plus 1
    int32_t n_records, n_events
    int32_t next_occurrence  # where the thread writes its next
    int32_t after_last  # the place after its last event so far
    int64_t n_in_windows


cdef struct RecordShare:  # one thread's
    Py_ssize_t start, stop
    LabelShare* labels  # per label


cdef int draw_outline(Outline* outline, Layout layout, Plan plan) except -1:
    """Fills in an outline that is all zeros. Its memory is the layout's."""
    cdef const Timeline* timeline = &layout.timeline
    cdef Stack* stack = &layout.stack
    outline.constraints = &layout.constraints
    outline.timeline = timeline
    outline.plan = plan

    cdef Py_ssize_t events_per_thread = EVENTS_PER_THREAD + EVENTS_PER_LABEL * timeline.n_labels
    cdef int n_threads = threads_for(timeline.n_events, events_per_thread, layout.control.n_threads)
    cdef RecordShare* shares
    cdef int thread
    with nogil:
        allocate_arrays(outline, stack)
        shares = share_records(timeline, stack, n_threads)
        for thread in prange(n_threads, num_threads=n_threads):
            survey_records(outline, &shares[thread], stack.budget)
        place_occurrences(outline, shares, n_threads)
        for thread in prange(n_threads, num_threads=n_threads):
            list_occurrences(outline, &shares[thread], stack.budget)
        if plan.counts_occurrences:
            drop_repeats_from_counts(outline)
    return 0


cdef int32_t count_label_after(const Outline* outline, int32_t label, int64_t* cut) noexcept nogil:
    """In one record, counts the label's occurrences after the time `cut`, and moves that to the last."""
    cdef int32_t count = 0
    cdef int64_t end
    cdef int32_t i
    for i in range(outline.first_occurrence[label], outline.first_occurrence[label + 1]):
        end = outline.timeline.latest[outline.occurrences[i].event]
        count += one_if(end > cut[0])
        cut[0] = max(cut[0], end)
    return count


cdef void drop_repeats_from_counts(Outline* outline) noexcept nogil:
    """Sets each label's count to its number of events, less those that end with the one before."""
    cdef const int64_t* latest = outline.timeline.latest
    cdef const LabelOccurrence* occurrences = outline.occurrences
    cdef int32_t label, i
    cdef bint is_same_record
    for label in range(outline.timeline.n_labels):
        outline.count[label] = outline.first_occurrence[label + 1] - outline.first_occurrence[label]
        for i in range(outline.first_occurrence[label] + 1, outline.first_occurrence[label + 1]):
            is_same_record = occurrences[i].record == occurrences[i - 1].record
            if is_same_record and latest[occurrences[i].event] == latest[occurrences[i - 1].event]:
                outline.count[label] -= 1


cdef int allocate_arrays(Outline* outline, Stack* stack) except -1 nogil:
    """Takes the arrays that the constraints call for. The others stay NULL."""
    cdef const MatchConstraints* constraints = outline.constraints
    cdef Py_ssize_t n_events = outline.timeline.n_events + WORD_BITS  # a vector may be read from the last
    cdef bint has_intervals_as_bits = outline.plan.first_form == BITS and not outline.timeline.is_exact
    if outline.timeline.has_overlap or constraints.min_gap or has_intervals_as_bits:
        outline.bound[FOLLOW] = take_array[int32_t](stack, n_events)
    if has_max_gap(constraints):
        outline.bound[UNTIL] = take_array[int32_t](stack, n_events)
    if constraints.together:
        outline.bound[BESIDE] = take_array[int32_t](stack, n_events)
    if constraints.together and has_intervals_as_bits:
        outline.bound[OVERLAP] = take_array[int32_t](stack, n_events)
    if has_window(constraints):
        outline.window_stop = take_array[int32_t](stack, n_events)
    outline.code = take_array[int32_t](stack, n_events)
    outline.count = take_zeros[int32_t](stack, outline.timeline.n_labels)
    outline.n_in_windows = take_zeros[int64_t](stack, outline.timeline.n_labels)
    outline.first_occurrence = take_array[int32_t](stack, outline.timeline.n_labels + 1)
    outline.occurrences = take_array[LabelOccurrence](stack, n_events)
    return 0


cdef RecordShare* share_records(const Timeline* timeline, Stack* stack, int n_threads) except NULL nogil:
    cdef RecordShare* shares = take_array[RecordShare](stack, n_threads)
    cdef Py_ssize_t n_labels = plus_cache_line(timeline.n_labels, sizeof(LabelShare))
    cdef int thread
    for thread in range(n_threads):
        shares[thread].start = timeline.n_records * thread // n_threads
        shares[thread].stop = timeline.n_records * (thread + 1) // n_threads
        shares[thread].labels = take_zeros[LabelShare](stack, n_labels)
    return shares


cdef int survey_records(Outline* outline, RecordShare* share, Budget* budget) except -1 nogil:
    cdef Py_ssize_t record
    for record in range(share.start, share.stop):
        poll(budget)
        find_bounds(outline, record)
        write_codes(outline, record, share.labels)
        if outline.window_stop != NULL:
            measure_windows(outline, record, share.labels)
    return 0


cdef inline void find_bounds(Outline* outline, Py_ssize_t record) noexcept nogil:
    cdef const MatchConstraints* constraints = outline.constraints
    cdef const Timeline* timeline = outline.timeline
    cdef int32_t start = timeline.start[record]
    cdef int32_t stop = timeline.start[record + 1]
    cdef int64_t gap
    if outline.plan.can_go_back and outline.plan.first_form == EMBEDDINGS:
        # Only the graph relies on it. This looser bound never falls from one event to the next.
        find_first(outline.bound[FOLLOW], timeline.latest, timeline.least_earliest, 0, start, stop)
    elif outline.bound[FOLLOW] != NULL:
        find_first(
            outline.bound[FOLLOW], timeline.latest, timeline.earliest, least_gap(constraints), start, stop
        )
    if outline.bound[UNTIL] != NULL:
        gap = greatest_gap(constraints) + 1
        find_first(outline.bound[UNTIL], timeline.least_earliest, timeline.latest, gap, start, stop)
    if outline.bound[BESIDE] != NULL:
        find_first(outline.bound[BESIDE], timeline.least_earliest, timeline.latest, 1, start, stop)
    if outline.bound[OVERLAP] != NULL:
        find_first(outline.bound[OVERLAP], timeline.latest, timeline.earliest, 0, start, stop)
    if outline.window_stop != NULL:
        gap = window_of(constraints, record) + 1
        find_first(outline.window_stop, timeline.least_earliest, timeline.latest, gap, start, stop)


cdef inline int64_t least_gap(const MatchConstraints* constraints) noexcept nogil:
    """The fewest ticks from one step to the next."""
    if constraints.strict and constraints.min_gap == 0:
        return 1
    return constraints.min_gap


cdef inline int64_t greatest_gap(const MatchConstraints* constraints) noexcept nogil:
    """The most ticks from one step to the next, under constraints that limit them."""
    cdef int64_t gap = INT64_MAX
    if constraints.max_gap != NO_LIMIT:
        gap = constraints.max_gap
    if constraints.max_inner_gap != NO_LIMIT:
        gap = min(gap, (constraints.max_inner_gap + 1) * constraints.position)
    return gap


cdef inline void find_first(
    int32_t* result, const int64_t* among, const int64_t* times, int64_t gap, int32_t start, int32_t stop
) noexcept nogil:
    """For each of `times`, the first of the rising times `among` that is at least `gap` later."""
    cdef int32_t found = start
    cdef int32_t last = stop - 1
    cdef int32_t i, step, n_passed
    cdef int64_t time
    for i in range(start, stop):
        time = times[i] + gap
        if found > start and among[found - 1] >= time:
            found = first_at_least(among, start, found, time)
        elif among[min(found + USUAL_ADVANCE, last)] < time:
            found = first_at_least(among, found, stop, time)
        else:
            n_passed = 0
            for step in range(USUAL_ADVANCE):
                n_passed += one_if(among[min(found + step, last)] < time)
            found += n_passed
        result[i] = found


cdef inline void write_codes(Outline* outline, Py_ssize_t record, LabelShare* labels) noexcept nogil:
    """Also counts the record's labels. It goes backwards, so that it meets each label's last event first."""
    cdef const Timeline* timeline = outline.timeline
    cdef Py_ssize_t event
    cdef int32_t label
    cdef bint is_last
    for event in range(timeline.start[record + 1] - 1, timeline.start[record] - 1, -1):
        label = timeline.label[event]
        is_last = labels[label].stamp != record + 1
        outline.code[event] = code_of(label, is_last)
        labels[label].stamp = record + 1
        labels[label].n_records += one_if(is_last)
        labels[label].n_events += 1


cdef inline void measure_windows(
    const Outline* outline, Py_ssize_t record, LabelShare* labels
) noexcept nogil:
    """A window may open at each event that one of the label goes back over, if that has a time of its own."""
    cdef const Timeline* timeline = outline.timeline
    cdef int64_t n_openings = 1
    cdef LabelShare* label
    cdef int32_t event
    for event in range(timeline.start[record], timeline.start[record + 1]):
        label = &labels[timeline.label[event]]
        if not timeline.is_exact:
            n_openings = event + 1 - max(reach_back(outline, event), label.after_last)
            label.after_last = event + 1
        label.n_in_windows += n_openings * (outline.window_stop[event] - event)


cdef void place_occurrences(Outline* outline, RecordShare* shares, int n_threads) noexcept nogil:
    """Adds up the threads' counts, and tells each where its occurrences of each label go."""
    cdef int32_t n_occurrences = 0
    cdef LabelShare* share
    cdef Py_ssize_t label
    cdef int thread
    for label in range(outline.timeline.n_labels):
        outline.first_occurrence[label] = n_occurrences
        for thread in range(n_threads):
            share = &shares[thread].labels[label]
            outline.count[label] += share.n_records
            outline.n_in_windows[label] += share.n_in_windows
            share.next_occurrence = n_occurrences
            n_occurrences += share.n_events
    outline.first_occurrence[outline.timeline.n_labels] = n_occurrences
    expect(n_occurrences == outline.timeline.n_events, "each event is an occurrence of one label")


cdef int list_occurrences(Outline* outline, RecordShare* share, Budget* budget) except -1 nogil:
    cdef const Timeline* timeline = outline.timeline
    cdef LabelShare* label
    cdef Py_ssize_t record, event
    for record in range(share.start, share.stop):
        poll(budget)
        for event in range(timeline.start[record], timeline.start[record + 1]):
            label = &share.labels[timeline.label[event]]
            outline.occurrences[label.next_occurrence] = LabelOccurrence(event, record)
            label.next_occurrence += 1
    return 0
