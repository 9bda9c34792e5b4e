"""What the depth-first search knows before it starts: what may follow each event, and each label."""

from cython.parallel cimport prange, threadid
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint32_t, uint64_t
from libcpp.algorithm cimport sort

from farpam_core.runtime._control cimport TOO_MANY_PATTERNS, Stack, poll, give_up, take, take_zeroed
from farpam_core.data._layout cimport (
    NO_LIMIT, Layout, Rules, Timeline, first_at_least, has_max_gap, has_window, is_order_only, window_of
)
from farpam_core.mining.depthfirst.bits cimport count_bits, set_bit
from farpam_core.runtime.intrinsics cimport atomic_add, lock, prefetch, unlock

cdef enum:
    MOST_LABELS_IN_EDGES = 8192


cdef int draw_outline(Outline* outline, Layout layout, bint may_branch) except -1:
    cdef const Rules* rules = &layout.rules
    cdef const Timeline* timeline = &layout.timeline
    cdef Stack* stack = &layout.stack
    cdef size_t size = timeline.n_events * sizeof(int32_t)
    cdef bint can_go_back = timeline.has_overlap and (
        not timeline.is_exact or not rules.strict and rules.min_gap == 0
    )
    outline.rules, outline.timeline = rules, timeline
    # Strict order without a window only asks that each event ends after every earlier one has begun.
    cdef bint is_pairwise = not (rules.min_gap or rules.together or has_max_gap(rules) or has_window(rules))
    if is_order_only(rules) or is_pairwise:
        outline.fits_lanes = may_branch or not timeline.has_nesting
    else:
        outline.fits_lanes = timeline.is_exact and not can_go_back and rules.max_inner_gap == NO_LIMIT
    outline.is_greedy = rules.max_gap == NO_LIMIT and not rules.together
    outline.has_lasts = rules.max_gap == NO_LIMIT and not has_window(rules) and not timeline.has_nesting
    outline.compares_lanes = outline.is_greedy and not outline.has_lasts
    outline.counts_pairs = outline.fits_lanes and outline.is_greedy

    if timeline.has_overlap or rules.min_gap:
        outline.bound[FOLLOW] = <int32_t*>take(stack, size)
    if rules.max_gap != NO_LIMIT or rules.max_inner_gap != NO_LIMIT:
        outline.bound[UNTIL] = <int32_t*>take(stack, size)
    if rules.together:
        outline.bound[BESIDE] = <int32_t*>take(stack, size)
    outline.has_bounds = not outline.is_greedy or outline.bound[FOLLOW] != NULL
    outline.can_go_back = can_go_back
    if outline.compares_lanes:
        outline.origin = <int32_t*>take(stack, size)
    if has_window(rules):
        outline.window_stop = <int32_t*>take(stack, size)
    cdef int n_threads = min(
        layout.control.n_threads, 1 + timeline.n_events // (30_000 + 10 * timeline.n_labels)
    )
    cdef Py_ssize_t record
    cdef int32_t event
    cdef uint32_t furthest = 0
    with nogil:
        for record in prange(timeline.n_records, num_threads=n_threads, schedule="static"):
            find_bounds(outline, record)
        for event in range(timeline.n_events if can_go_back else 0):
            furthest = max(furthest, <uint32_t>(event - outline.bound[FOLLOW][event]))
        outline.furthest_back = furthest
        list_occurrences(outline, stack, n_threads)
    return 0


cdef void find_bounds(Outline* outline, Py_ssize_t record) noexcept nogil:
    cdef const Rules* rules = outline.rules
    cdef const Timeline* timeline = outline.timeline
    cdef int32_t start = timeline.start[record], stop = timeline.start[record + 1], i
    cdef int64_t gap = 1 if rules.min_gap == 0 and rules.strict else rules.min_gap
    if outline.can_go_back and not outline.fits_lanes:  # a bound that never falls
        find_first(outline.bound[FOLLOW], timeline.latest, timeline.least_earliest, 0, start, stop)
    elif outline.bound[FOLLOW] != NULL:
        find_first(outline.bound[FOLLOW], timeline.latest, timeline.earliest, gap, start, stop)
    for i in range(start, stop if outline.origin != NULL else start):
        outline.origin[i] = i
    if outline.bound[UNTIL] != NULL:
        gap = rules.max_gap
        if rules.max_inner_gap != NO_LIMIT:
            gap = min(INT64_MAX if gap == NO_LIMIT else gap, (rules.max_inner_gap + 1) * rules.position)
        find_first(outline.bound[UNTIL], timeline.least_earliest, timeline.latest, gap + 1, start, stop)
    if outline.bound[BESIDE] != NULL:
        find_first(outline.bound[BESIDE], timeline.least_earliest, timeline.latest, 1, start, stop)
    if outline.window_stop != NULL:
        gap = window_of(rules, record) + 1
        find_first(outline.window_stop, timeline.least_earliest, timeline.latest, gap, start, stop)


cdef inline void find_first(
    int32_t* result, const int64_t* among, const int64_t* times, int64_t gap, int32_t start, int32_t stop
) noexcept nogil:
    """For each time, the first of the rising times `among` that is at least `gap` later."""
    cdef int32_t i, near, at = start
    cdef int64_t time
    for i in range(start, stop):
        time = times[i] + gap
        if at > start and among[at - 1] >= time:
            at = first_at_least(among, start, at, time)
        else:  # as a rule the answer is a step or two beyond the last
            near = min(at + 4, stop)
            at = first_at_least(among, at, near if near == stop or among[near - 1] >= time else stop, time)
        result[i] = at


cdef struct Share:  # one label in one thread's share of the records
    int32_t last_record, count, at


cdef int list_occurrences(Outline* outline, Stack* stack, int n_parts) except -1 nogil:
    cdef Py_ssize_t n_labels = outline.timeline.n_labels, stride = n_labels + 8, part, label
    cdef Share* shares = <Share*>take_zeroed(stack, n_parts * stride * sizeof(Share))
    outline.code = <int32_t*>take(stack, outline.timeline.n_events * sizeof(int32_t))
    for part in prange(n_parts, num_threads=n_parts):
        count_share(outline, shares + part * stride, part, n_parts)

    outline.count = <int32_t*>take_zeroed(stack, n_labels * sizeof(int32_t))
    outline.first_occurrence = <int32_t*>take(stack, (n_labels + 1) * sizeof(int32_t))
    cdef int32_t n = 0
    cdef Share* share
    for label in range(n_labels):
        outline.first_occurrence[label] = n
        for part in range(n_parts):
            share = &shares[part * stride + label]
            outline.count[label] += share.count
            share.at, n = n, n + share.at
    outline.first_occurrence[n_labels] = n
    outline.occurrences = <Occurrence*>take(stack, n * sizeof(Occurrence))
    for part in prange(n_parts, num_threads=n_parts):
        fill_share(outline, shares + part * stride, part, n_parts)
    return 0


cdef void count_share(Outline* outline, Share* shares, Py_ssize_t part, Py_ssize_t n_parts) noexcept nogil:
    cdef const Timeline* timeline = outline.timeline
    cdef Py_ssize_t record, i
    cdef Share* share
    cdef bint is_last
    for record in range(timeline.n_records * part // n_parts, timeline.n_records * (part + 1) // n_parts):
        for i in range(timeline.start[record + 1] - 1, timeline.start[record] - 1, -1):
            share = &shares[timeline.label[i]]
            is_last = share.last_record != record + 1
            outline.code[i] = 2 * timeline.label[i] + is_last
            share[0] = Share(record + 1, share.count + is_last, share.at + 1)


cdef void fill_share(Outline* outline, Share* shares, Py_ssize_t part, Py_ssize_t n_parts) noexcept nogil:
    cdef const Timeline* timeline = outline.timeline
    cdef Py_ssize_t record, i
    cdef Share* share
    for record in range(timeline.n_records * part // n_parts, timeline.n_records * (part + 1) // n_parts):
        for i in range(timeline.start[record], timeline.start[record + 1]):
            share = &shares[timeline.label[i]]
            outline.occurrences[share.at] = Occurrence(i, record)
            share.at += 1


cdef struct Tally:
    int32_t last_record, count


cdef struct Counter:  # one thread's
    Tally* tallies  # per label; all zero between labels
    int32_t* labels  # those seen
    int32_t n_seen
    int64_t* latch  # guards the layout's stack
    char padding[64]


cdef int draw_graph(Outline* outline, Layout layout, int32_t min_count, bint lists_all) except -1:
    """With `lists_all`, every label is listed as a successor, and only the edges say which are frequent."""
    cdef Stack* stack = &layout.stack
    cdef Py_ssize_t n_labels = layout.timeline.n_labels, label
    cdef int n_threads = min(layout.control.n_threads, 1 + layout.timeline.n_events // 5000)
    outline.successors = <int32_t**>take(stack, n_labels * sizeof(int32_t*))
    outline.pair_counts = <int32_t**>take(stack, n_labels * sizeof(int32_t*))
    outline.n_successors = <int32_t*>take(stack, n_labels * sizeof(int32_t))
    if n_labels <= MOST_LABELS_IN_EDGES:
        outline.edge_words = (n_labels + 63) // 64
        outline.edges = <uint64_t*>take_zeroed(stack, n_labels * outline.edge_words * 8)
    cdef int64_t latch = 0
    cdef Counter* counters = <Counter*>take(stack, n_threads * sizeof(Counter))
    for label in range(n_threads):
        counters[label].tallies = <Tally*>take_zeroed(stack, (n_labels + 8) * sizeof(Tally))
        counters[label].labels = <int32_t*>take(stack, (n_labels + 16) * sizeof(int32_t))
        counters[label].latch = &latch
    for label in prange(n_labels, nogil=True, num_threads=n_threads, schedule="dynamic"):
        find_successors(outline, label, min_count, lists_all, &counters[threadid()], stack)
    outline.n_edges = n_labels * n_labels
    if outline.edges != NULL:
        outline.n_edges = count_bits(outline.edges, n_labels * outline.edge_words)
    return 0


cdef int find_successors(
    Outline* outline, int32_t label, int32_t min_count, bint lists_all, Counter* counter, Stack* stack
) except -1 nogil:
    cdef int32_t n_seen = count_followers(outline, label, counter, stack), n = 0, i, other
    for i in range(outline.timeline.n_labels if lists_all else n_seen):
        other = i if lists_all else counter.labels[i]
        if lists_all or counter.tallies[other].count >= min_count:
            counter.labels[n] = other
            n += 1
        else:
            counter.tallies[other] = Tally(0, 0)
    sort(counter.labels, counter.labels + n)
    # Each edge is a pattern, and there may be far too many of them even to list.
    if outline.counts_pairs and not lists_all and atomic_add(&outline.n_edges, n) > stack.budget.max_patterns:
        give_up(stack.budget, TOO_MANY_PATTERNS)
    lock(counter.latch)
    try:
        outline.successors[label] = <int32_t*>take(stack, 2 * n * sizeof(int32_t))
    finally:
        unlock(counter.latch)
    outline.pair_counts[label] = outline.successors[label] + n
    outline.n_successors[label] = n
    for i in range(n):
        other = outline.successors[label][i] = counter.labels[i]
        outline.pair_counts[label][i] = counter.tallies[other].count
        if outline.edges != NULL and counter.tallies[other].count >= min_count:
            set_bit(outline.edges + label * outline.edge_words, other)
        counter.tallies[other] = Tally(0, 0)
    return 0


cdef int32_t count_followers(
    const Outline* outline, int32_t label, Counter* counter, Stack* stack
) except -1 nogil:
    """Counts in how many records each label may come after or with this one, and lists those seen."""
    cdef const Timeline* timeline = outline.timeline
    cdef const Occurrence* occurrence = outline.occurrences + outline.first_occurrence[label]
    cdef const Occurrence* end = outline.occurrences + outline.first_occurrence[label + 1]
    cdef bint must_filter = outline.counts_pairs and outline.window_stop != NULL and not timeline.is_even
    cdef int32_t event, record, start, stop, seen_from = 0, seen_to = 0
    cdef int64_t limit = INT64_MAX
    if outline.counts_pairs and outline.has_lasts and 4 * outline.count[label] >= timeline.n_labels:
        return count_last_followers(outline, occurrence, end, counter)
    counter.n_seen = 0
    while occurrence < end:
        poll(stack.budget)
        if occurrence + 8 < end:
            prefetch(timeline.label + occurrence[8].event)
        event, record = occurrence.event, occurrence.record
        occurrence += 1
        stop = timeline.start[record + 1] if outline.window_stop == NULL else outline.window_stop[event]
        if outline.bound[UNTIL] != NULL:
            stop = min(stop, outline.bound[UNTIL][event])
        start = follow_of(outline, event) if outline.counts_pairs or outline.can_go_back else event + 1
        if must_filter:
            limit = timeline.latest[event] + window_of(outline.rules, record)
        elif seen_from <= start < seen_to:
            start = seen_to
        elif start < seen_from:  # nested: what lies ahead has been seen
            stop, seen_from = min(stop, seen_from + 1) if outline.window_stop == NULL else stop, start
        else:
            seen_from = start
        seen_to = max(seen_to, stop)
        if start < event:
            count_range(timeline, counter, start, min(event, stop), record + 1, limit)
        count_range(timeline, counter, max(start, event + 1), stop, record + 1, limit)
    return counter.n_seen


cdef int32_t count_last_followers(
    const Outline* outline, const Occurrence* occurrence, const Occurrence* end, Counter* counter
) noexcept nogil:
    """The same where each record is one lane: then it is enough to count the codes of last events."""
    cdef int32_t* counts = <int32_t*>counter.tallies  # an odd code's is its label's count
    cdef const int32_t* code = outline.code
    cdef Py_ssize_t record = -1, start, i
    while occurrence < end:
        if occurrence + 8 < end:
            prefetch(code + occurrence[8].event)
            prefetch(code + occurrence[8].event + 16)
        if occurrence.record != record:
            record, start = occurrence.record, follow_of(outline, occurrence.event)
            for i in range(start, outline.timeline.start[record + 1]):
                counts[code[i]] += 1
            counts[code[occurrence.event]] -= start <= occurrence.event
        occurrence += 1
    for i in range(outline.timeline.n_labels):
        counter.labels[i] = i
    return outline.timeline.n_labels


cdef inline void count_range(
    const Timeline* timeline, Counter* counter, int32_t start, int32_t stop, int32_t stamp, int64_t limit
) noexcept nogil:
    cdef const int32_t* labels = timeline.label
    cdef Tally* tallies = counter.tallies
    cdef Tally* tally
    cdef Py_ssize_t i
    for i in range(start, stop):
        if limit != INT64_MAX and timeline.earliest[i] > limit:
            continue
        tally = &tallies[labels[i]]
        if tally.count == 0:
            counter.labels[counter.n_seen] = labels[i]
            counter.n_seen += 1
        tally.count += tally.last_record != stamp
        tally.last_record = stamp
