"""SPAG's association graph: which labels follow each label in enough records to be frequent."""

from cython.parallel cimport prange, threadid
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort

from farpam_core.data._layout cimport Layout, Timeline, threads_for, window_of
from farpam_core.mining.depthfirst._outline cimport (
    UNTIL, LabelOccurrence, Outline, Tally, code_of, count_once, follow_of, prefetch_bounds, reach_back
)
from farpam_core.mining.depthfirst.bits cimport count_bits, set_bit
from farpam_core.mining.depthfirst.paths cimport HITS
from farpam_core.runtime._control cimport (
    TOO_MANY_PATTERNS, Budget, Stack, give_up, poll, take_array, take_zeros
)
from farpam_core.runtime.intrinsics cimport (
    CACHE_LINE, atomic_add, lock, one_if, plus_cache_line, prefetch, unlock, words_for
)


cdef enum:
    MOST_LABELS_IN_EDGES = 8192  # their rows of bits take 8 MB
    EVENTS_PER_THREAD = 5000  # so many make one more thread worth starting
    LOOK_AHEAD = 16  # the events of an occurrence are fetched so many occurrences before they are needed
    LINES_AHEAD = 3  # of the cache, from that occurrence on
    # `count_last_followers` ends with a pass over all labels. That pays unless there are more than so many
    # labels for each record that it visits.
    LABELS_PER_RECORD = 4
    EVERY_EVENT = 0  # in place of a record's stamp


cdef struct Drawing:  # what the threads share
    Graph* graph
    const Outline* outline
    int32_t min_count
    bint lists_all
    bint counts_exactly  # the counts are to be those of the patterns of length 2, and not just upper bounds
    int64_t n_pairs  # listed so far, if `counts_exactly`
    Stack* stack
    int64_t latch  # guards the stack


cdef struct FollowerCounter:  # one thread's; its counts are all zero between two labels
    Tally* tallies  # per label, and one to spare
    int32_t* code_counts  # per code, its events
    int32_t* seen  # the labels whose tallies may not be zero
    int32_t n_seen
    char padding[CACHE_LINE]


cdef int draw_graph(
    Graph* graph, const Outline* outline, Layout layout, int32_t min_count, bint lists_all
) except -1:
    """With `lists_all`, every label is listed as a successor, and only the edges say which are frequent."""
    cdef Stack* stack = &layout.stack
    cdef Py_ssize_t n_labels = layout.timeline.n_labels
    graph.successors = take_array[Successors](stack, n_labels)
    if n_labels <= MOST_LABELS_IN_EDGES:
        graph.n_words = words_for(n_labels)
        graph.edges = take_zeros[uint64_t](stack, n_labels * graph.n_words)

    cdef Drawing drawing = Drawing(
        graph=graph,
        outline=outline,
        min_count=min_count,
        lists_all=lists_all,
        counts_exactly=outline.plan.first_form == HITS,
        n_pairs=0,
        stack=stack,
        latch=0,
    )
    cdef int n_threads = threads_for(layout.timeline.n_events, EVENTS_PER_THREAD, layout.control.n_threads)
    cdef FollowerCounter* counters = take_array[FollowerCounter](stack, n_threads)
    cdef int thread
    for thread in range(n_threads):
        open_counter(&counters[thread], n_labels, stack)
    cdef Py_ssize_t label
    for label in prange(n_labels, nogil=True, num_threads=n_threads, schedule="dynamic"):
        find_successors(&drawing, label, &counters[threadid()])

    if graph.edges == NULL:
        graph.n_edges = n_labels * n_labels
    else:
        graph.n_edges = count_bits(graph.edges, n_labels * graph.n_words)
    return 0


cdef int open_counter(FollowerCounter* counter, Py_ssize_t n_labels, Stack* stack) except -1 nogil:
    cdef Py_ssize_t n_codes = code_of(n_labels, is_last=False)
    counter.tallies = take_zeros[Tally](stack, plus_cache_line(n_labels + 1, sizeof(Tally)))
    counter.code_counts = take_zeros[int32_t](stack, plus_cache_line(n_codes, sizeof(int32_t)))
    counter.seen = take_array[int32_t](stack, plus_cache_line(n_labels, sizeof(int32_t)))
    return 0


cdef int find_successors(Drawing* drawing, int32_t label, FollowerCounter* counter) except -1 nogil:
    cdef const Outline* outline = drawing.outline
    cdef Budget* budget = drawing.stack.budget
    cdef bint is_common = LABELS_PER_RECORD * outline.count[label] >= outline.timeline.n_labels
    if drawing.counts_exactly and outline.plan.counts_last_events and is_common:
        count_last_followers(drawing, label, counter)
    else:
        count_followers(drawing, label, counter)

    if drawing.lists_all:
        see_all_labels(counter, outline.timeline.n_labels)
    else:
        keep_frequent(counter, drawing.min_count)
        # Each pair is a pattern, and there may be far too many of them even to list.
        if drawing.counts_exactly and atomic_add(&drawing.n_pairs, counter.n_seen) > budget.max_patterns:
            give_up(budget, TOO_MANY_PATTERNS)
    return store_successors(drawing, label, counter)


cdef inline void see_all_labels(FollowerCounter* counter, int32_t n_labels) noexcept nogil:
    cdef int32_t label
    for label in range(n_labels):
        counter.seen[label] = label
    counter.n_seen = n_labels


cdef inline void keep_frequent(FollowerCounter* counter, uint32_t min_count) noexcept nogil:
    """Leaves in `seen` only the frequent labels, rising, and clears the tallies of the others."""
    cdef int32_t n_kept = 0
    cdef int32_t i, label
    for i in range(counter.n_seen):
        label = counter.seen[i]
        if counter.tallies[label].count >= min_count:
            counter.seen[n_kept] = label
            n_kept += 1
        else:
            counter.tallies[label] = Tally(count=0, stamp=0)
    counter.n_seen = n_kept
    sort(counter.seen, counter.seen + n_kept)


cdef inline int store_successors(Drawing* drawing, int32_t label, FollowerCounter* counter) except -1 nogil:
    """Copies the labels in `seen` to the graph, and clears their tallies."""
    cdef Graph* graph = drawing.graph
    cdef Successors* successors = &graph.successors[label]
    successors.n = counter.n_seen
    lock(&drawing.latch)
    try:
        successors.labels = take_array[int32_t](drawing.stack, successors.n)
        successors.counts = take_array[int32_t](drawing.stack, successors.n)
    finally:
        unlock(&drawing.latch)

    cdef int32_t i, other
    for i in range(successors.n):
        other = counter.seen[i]
        successors.labels[i] = other
        successors.counts[i] = counter.tallies[other].count
        if graph.edges != NULL and successors.counts[i] >= drawing.min_count:
            set_bit(graph.edges + label * graph.n_words, other)
        counter.tallies[other] = Tally(count=0, stamp=0)
    return 0


cdef int count_followers(const Drawing* drawing, int32_t label, FollowerCounter* counter) except -1 nogil:
    """Counts in how many records each label may come after or with this one, and lists those seen.

    For occurrences it counts such events instead, as each occurrence needs one of its own.
    """
    cdef const Outline* outline = drawing.outline
    cdef const Timeline* timeline = outline.timeline
    cdef const LabelOccurrence* occurrence = outline.occurrences + outline.first_occurrence[label]
    cdef const LabelOccurrence* end = outline.occurrences + outline.first_occurrence[label + 1]
    # Among uneven intervals, some events that end within a window begin after it.
    cdef bint must_filter = drawing.counts_exactly and outline.window_stop != NULL and not timeline.is_even
    cdef int64_t window_end = INT64_MAX
    # The events from `seen_from` up to `seen_to` were counted for an earlier occurrence.
    cdef int32_t seen_from = 0
    cdef int32_t seen_to = 0
    cdef int32_t event, record, start, stop
    cdef uint32_t stamp
    counter.n_seen = 0
    while occurrence < end:
        poll(drawing.stack.budget)
        if occurrence + LOOK_AHEAD < end:
            prefetch(timeline.label + occurrence[LOOK_AHEAD].event)
            prefetch(timeline.label + occurrence[LOOK_AHEAD].event + CACHE_LINE // sizeof(int32_t))
            prefetch_bounds(outline, occurrence[LOOK_AHEAD].event)
        event = occurrence.event
        record = occurrence.record
        occurrence += 1

        # An upper bound takes in the events at the same time too, as they may join this one's step.
        start = follow_of(outline, event) if drawing.counts_exactly else reach_back(outline, event)
        stop = timeline.start[record + 1] if outline.window_stop == NULL else outline.window_stop[event]
        if outline.bound[UNTIL] != NULL:
            stop = min(stop, outline.bound[UNTIL][event])
        if must_filter:  # an event that was left out for an earlier occurrence may count for this one
            window_end = timeline.latest[event] + window_of(outline.constraints, record)
        elif timeline.is_even:  # the stretches only move on
            start = max(start, seen_to)
        elif seen_from <= start < seen_to:
            start = seen_to
        else:
            if start < seen_from and outline.window_stop == NULL:  # nested: all that lies ahead has been seen
                stop = min(stop, seen_from + 1)
            seen_from = start
        seen_to = max(seen_to, stop)

        stamp = EVERY_EVENT if outline.plan.counts_occurrences else record + 1
        count_events(timeline, counter, start, stop, event, stamp, window_end)
    return 0


cdef inline void count_events(
    const Timeline* timeline,
    FollowerCounter* counter,
    int32_t start,
    int32_t stop,
    int32_t own,
    uint32_t stamp,
    int64_t window_end,
) noexcept nogil:
    """Counts the labels of those of these events that begin by `window_end`, but for `own`."""
    cdef const int32_t* labels = timeline.label
    cdef Tally* tallies = counter.tallies
    cdef Tally* tally
    cdef int32_t spare_label = timeline.n_labels
    cdef int32_t label
    cdef Py_ssize_t i
    for i in range(start, stop):
        if window_end != INT64_MAX and timeline.earliest[i] > window_end:
            continue
        label = labels[i] + ((spare_label - labels[i]) & -one_if(i == own))
        tally = &tallies[label]
        if tally.count == 0 and label != spare_label:
            counter.seen[counter.n_seen] = label
            counter.n_seen += 1
        if stamp == EVERY_EVENT:
            tally.count += 1
        else:
            count_once(tally, stamp)


cdef int count_last_followers(
    const Drawing* drawing, int32_t label, FollowerCounter* counter
) except -1 nogil:
    """Like `count_followers`, under `counts_last_events`: it starts from each record's first occurrence."""
    cdef const Outline* outline = drawing.outline
    cdef const LabelOccurrence* occurrence = outline.occurrences + outline.first_occurrence[label]
    cdef const LabelOccurrence* end = outline.occurrences + outline.first_occurrence[label + 1]
    cdef const int32_t* code = outline.code
    cdef int32_t* code_counts = counter.code_counts
    cdef Py_ssize_t record = -1  # none yet
    cdef Py_ssize_t start, i
    while occurrence < end:
        if occurrence + LOOK_AHEAD < end:
            for i in range(LINES_AHEAD):
                prefetch(code + occurrence[LOOK_AHEAD].event + i * CACHE_LINE // sizeof(int32_t))
            prefetch(outline.timeline.start + occurrence[LOOK_AHEAD].record + 1)
        if occurrence.record != record:
            poll(drawing.stack.budget)
            record = occurrence.record
            start = follow_of(outline, occurrence.event)
            for i in range(start, outline.timeline.start[record + 1]):
                code_counts[code[i]] += 1
            if start <= occurrence.event:  # an event does not follow itself
                code_counts[code[occurrence.event]] -= 1
        occurrence += 1

    for i in range(outline.timeline.n_labels):
        counter.tallies[i].count = code_counts[code_of(i, is_last=True)]
        code_counts[code_of(i, is_last=True)] = 0
        code_counts[code_of(i, is_last=False)] = 0
    see_all_labels(counter, outline.timeline.n_labels)
    return 0
