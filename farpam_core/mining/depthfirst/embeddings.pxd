# A pattern's state as a list of the ways in which it occurs. This form serves any constraints, and either way
# of counting. It copies no events, so its memory does not grow with the window.
#
# An *embedding* is a choice of events for the pattern, with what that leaves for the next one. It takes no
# event that is before its *opening* (see `segments`), which is the start of the record when records are
# counted. Times are in half ticks, as in the matcher.

from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t
from libcpp.algorithm cimport sort

from farpam_core.data._layout cimport (
    NO_LIMIT, MatchConstraints, Timeline, has_window, is_joined, window_of
)
from farpam_core.matching._matcher cimport (
    Interval, after_gap, can_step, first_tick, minus, most_states, skipped_between, step_interval
)
from farpam_core.mining.depthfirst._outline cimport FOLLOW, LabelOccurrence, Outline, follow_of, opening_of
from farpam_core.mining.depthfirst.dominance cimport (
    Embedding, EmbeddingList, add_unless_beaten, bit_at, passed_over, shifted_down, taken_from
)
from farpam_core.mining.depthfirst.extensions cimport Extension, Match
from farpam_core.mining.depthfirst.scratch cimport Scratch
from farpam_core.runtime._control cimport TOO_MANY_STATES, give_up, poll, take_array
from farpam_core.runtime.intrinsics cimport WORD_BITS, one_if, prefetch


cdef enum:
    MATCHES_PER_POLL = 256
    MATCHES_AHEAD = 8  # what a match needs is fetched so many matches before
    NO_EVENT = -1  # for the embedding of the empty pattern


cdef struct Embeddings:
    EmbeddingList stepping  # from which the next event is a step of its own
    EmbeddingList joining  # from which it joins the last step; none unless ties=together
    int64_t elapsed  # the least time from the first step to the last
    Py_ssize_t n_step_matches, n_matches  # that counting left in `Scratch.found`, the joins after the steps


cdef struct Beginning:  # an event with which a pattern may begin
    int32_t opening, event, record


cdef inline int first_embeddings(Scratch* scratch, int32_t label, Embeddings* new) except -1 nogil:
    """Sets `new` to the state of the pattern that is just this label."""
    cdef const Outline* outline = scratch.outline
    cdef Py_ssize_t n = list_beginnings(outline, label, NULL)
    cdef Beginning* beginnings = take_array[Beginning](scratch.stack, n)
    list_beginnings(outline, label, beginnings)
    if outline.plan.counts_occurrences and not outline.timeline.is_exact:
        sort(beginnings, beginnings + n, opens_sooner)
    open_embeddings(scratch, new, n, elapsed=0)

    cdef Embedding empty = Embedding(
        next=Interval(low=INT64_MIN + 2, high=INT64_MAX - 1),  # all time; both are even
        first=INT64_MAX,
        previous=NULL,
        taken=0,
        start=0,
        record=0,
        opening=0,
        event=NO_EVENT,
        end=NO_EVENT,
        skipped=0,
    )
    cdef Py_ssize_t i
    for i in range(n):
        if i % MATCHES_PER_POLL == 0:
            poll(scratch.stack.budget)
        prefetch_event(outline, beginnings[min(i + MATCHES_AHEAD, n - 1)].event)
        empty.record = beginnings[i].record
        empty.opening = beginnings[i].opening
        empty.start = empty.opening
        if outline.plan.counts_occurrences:  # otherwise a later opening has the same occurrence
            empty.next.high = 2 * outline.timeline.latest[empty.opening]
        take_event(scratch, &empty, beginnings[i].event, new)
    return 0


cdef inline Py_ssize_t list_beginnings(
    const Outline* outline, int32_t label, Beginning* found
) noexcept nogil:
    """Lists each event of the label with each opening that it could have, and gives the number of those.

    With `found` NULL, it only counts them.
    """
    cdef const Timeline* timeline = outline.timeline
    cdef Py_ssize_t n = 0
    cdef LabelOccurrence occurrence
    cdef int32_t i, start, opening
    for i in range(outline.first_occurrence[label], outline.first_occurrence[label + 1]):
        occurrence = outline.occurrences[i]
        start = timeline.start[occurrence.record]
        opening = occurrence.event if outline.plan.counts_occurrences else start
        while True:
            opening = opening_of(timeline, opening, occurrence.record)
            if found != NULL:
                found[n] = Beginning(opening, occurrence.event, occurrence.record)
            n += 1
            if opening == start or timeline.latest[opening - 1] < timeline.earliest[occurrence.event]:
                break
            opening -= 1  # the pattern may go back to that event
    return n


cdef inline bint opens_sooner(const Beginning& a, const Beginning& b) noexcept nogil:
    return a.opening < b.opening if a.opening != b.opening else a.event < b.event


cdef inline int extend_embeddings(
    Scratch* scratch, const Embeddings* old, const Extension* step, Embeddings* new
) except -1 nogil:
    """Sets `new` to the state after one of the extensions of `old`, whose matches have been listed."""
    cdef const Embedding* embeddings = old.stepping.each
    cdef int64_t elapsed = after_gap(scratch.outline.constraints, old.elapsed)
    if is_joined(step.symbol):
        embeddings = old.joining.each
        elapsed = old.elapsed
    if not has_window(scratch.outline.constraints):  # it is then of no use, and could grow out of range
        elapsed = 0
    open_embeddings(scratch, new, step.matches.n, elapsed)

    cdef const Match* matches = step.matches.each
    cdef Py_ssize_t i
    for i in range(step.matches.n):
        if i % MATCHES_PER_POLL == 0:
            poll(scratch.stack.budget)
        if i + MATCHES_AHEAD < step.matches.n:
            prefetch_embedding(&embeddings[matches[i + MATCHES_AHEAD].embedding])
            prefetch_event(scratch.outline, matches[i + MATCHES_AHEAD].event)
        take_event(scratch, &embeddings[matches[i].embedding], matches[i].event, new)
    return 0


cdef inline void prefetch_embedding(const Embedding* embedding) noexcept nogil:
    """It may lie in two lines of the cache."""
    prefetch(embedding)
    prefetch(<const char*>(embedding + 1) - 1)


cdef inline void prefetch_event(const Outline* outline, int32_t event) noexcept nogil:
    prefetch(&outline.timeline.earliest[event])
    prefetch(&outline.timeline.latest[event])
    prefetch(&outline.timeline.label[event])
    if outline.bound[FOLLOW] != NULL:
        prefetch(&outline.bound[FOLLOW][event])


cdef inline int open_embeddings(
    Scratch* scratch, Embeddings* embeddings, Py_ssize_t most, int64_t elapsed
) except -1 nogil:
    embeddings.elapsed = elapsed
    embeddings.stepping = EmbeddingList(each=take_array[Embedding](scratch.stack, most), n=0, n_openings=0)
    embeddings.joining = EmbeddingList(each=NULL, n=0, n_openings=0)
    if scratch.outline.constraints.together:
        embeddings.joining.each = take_array[Embedding](scratch.stack, most)
    return 0


cdef inline int take_event(
    Scratch* scratch, const Embedding* previous, int32_t event, Embeddings* new
) except -1 nogil:
    """Adds to `new` what is left once this event, which must be free after `previous`, is taken."""
    cdef const MatchConstraints* constraints = scratch.outline.constraints
    cdef const Timeline* timeline = scratch.outline.timeline
    cdef int64_t window = window_of(constraints, previous.record)
    cdef Interval last = Interval(
        low=max(previous.next.low, 2 * timeline.earliest[event]),
        high=min(previous.next.high, 2 * timeline.latest[event]),
    )
    cdef int64_t first = 0 if window == NO_LIMIT else min(previous.first, minus(last.high, new.elapsed))
    cdef int32_t skipped = previous.skipped
    if constraints.max_inner_gap != NO_LIMIT and previous.event != NO_EVENT:
        skipped += skipped_between(constraints, 2 * timeline.latest[previous.event], last.low)

    cdef Interval next
    if constraints.together:
        add_embedding(scratch, &new.joining, previous, event, last, first, skipped)
    if can_step(constraints, window, new.elapsed):
        next = step_interval(constraints, window, last, first, skipped)
        add_embedding(scratch, &new.stepping, previous, event, next, first, skipped)
    return 0


cdef inline int add_embedding(
    Scratch* scratch,
    EmbeddingList* embeddings,
    const Embedding* previous,
    int32_t event,
    Interval next,
    int64_t first,
    int32_t skipped,
) except -1 nogil:
    """Adds one with these fields, unless it is of no use."""
    cdef const Outline* outline = scratch.outline
    cdef const Timeline* timeline = outline.timeline
    cdef int64_t soonest = first_tick(next)
    cdef int32_t stop = timeline.start[previous.record + 1]
    cdef int32_t start = max(previous.start, follow_of(outline, event))  # as a rule, right for a step
    while outline.constraints.together and start > previous.start and timeline.latest[start - 1] >= soonest:
        start -= 1
    while start < stop and timeline.latest[start] < soonest:
        start += 1
    cdef int32_t first_free = start + one_if(start == event)
    if first_free == stop or max(next.low, 2 * timeline.least_earliest[first_free]) > next.high:
        return 0
    if not outline.constraints.strict and outline.constraints.min_gap == 0:
        next.low = min(2 * timeline.latest[start], next.high)  # waiting for an end makes more of them alike

    cdef Embedding* draft = &embeddings.each[embeddings.n]
    draft.next = next
    draft.first = first
    draft.previous = previous
    if previous.event == NO_EVENT:
        draft.previous = NULL
    draft.start = first_free
    draft.record = previous.record
    draft.opening = previous.opening
    draft.event = event
    draft.end = max(previous.end, event)
    draft.skipped = skipped
    if previous.end - previous.start < WORD_BITS:
        draft.taken = shifted_down(previous.taken, first_free - previous.start) | bit_at(event - first_free)
    else:
        draft.taken = taken_from(draft, first_free)
    if not timeline.has_nesting:
        draft.taken |= passed_over(outline, first_free, event)
    add_unless_beaten(outline, embeddings)

    cdef int64_t most = most_states(timeline, previous.record)
    if embeddings.n > most and embeddings.each[embeddings.n - 1 - most].record == previous.record:
        give_up(scratch.stack.budget, TOO_MANY_STATES)
    return 0
