# Counts rules that are given, and not searched for. This file is part of `_counting.pyx`.

cdef enum:
    NO_SYMBOL = -1  # fills out a condition
    NO_TRIPLE = -1  # in the state of a moment, which is no event


cdef struct Given:  # conditions in sorted order, and the label that is to follow each
    const int32_t* symbols  # a row for each
    Py_ssize_t width
    int32_t then
    GivenRule* counts  # one for each row


cdef struct GivenRule:  # a row of the matrices that this file gives
    int64_t n_occurrences  # of the condition
    GrownPattern whole  # all 0 if the label never followed


def count_conditions(Layout layout, rates, reach, const int32_t[:, ::1] conditions, int32_t then):
    """A `GivenRule` for each condition. They are in sorted order, and each ends in at least one NO_SYMBOL.

    `reach` has the `Constraints` on the step to the label `then`.
    """
    cdef const int64_t[::1] starts = np.flatnonzero(np.diff(conditions[:, 0], prepend=-1, append=-1))
    cdef Growers growers = Growers(layout, rates, reach, starts.shape[0] - 1)
    cdef Grower* each = growers.each
    cdef int n_threads = growers.n
    cdef int64_t[:, ::1] counts = np.zeros((conditions.shape[0], n_given_columns()), np.int64)
    cdef Given given = Given(&conditions[0, 0], conditions.shape[1], then, <GivenRule*>&counts[0, 0])
    cdef const Index* index = &growers.tasks.index
    cdef Py_ssize_t i
    for i in prange(growers.tasks.n_tasks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        count_from_label(&each[threadid()], index, &given, starts[i], starts[i + 1])
    return np.asarray(counts)


def count_moments(
    Layout layout,
    rates,
    reach,
    const int64_t[::1] offsets,
    const int64_t[::1] records,
    const int64_t[::1] earliest,
    const int64_t[::1] latest,
    const int32_t[::1] thens,
):
    """A `GivenRule` for each of `thens`, whose condition occurs at the moments between two `offsets`."""
    cdef Growers growers = Growers(layout, rates, reach, 0)
    cdef Grower* each = growers.each
    cdef int n_threads = growers.n
    cdef int64_t[:, ::1] counts = np.zeros((thens.shape[0], n_given_columns()), np.int64)
    cdef Py_ssize_t i
    cdef int64_t start
    for i in prange(thens.shape[0], nogil=True, num_threads=n_threads, schedule="dynamic"):
        start = offsets[i]
        if start < offsets[i + 1]:
            count_after_moments(
                &each[threadid()],
                &records[start],
                &earliest[start],
                &latest[start],
                offsets[i + 1] - start,
                thens[i],
                <GivenRule*>&counts[i, 0],
            )
    return np.asarray(counts)


cdef inline Py_ssize_t n_given_columns() noexcept:
    return sizeof(GivenRule) // sizeof(int64_t)


cdef int count_after_moments(
    Grower* grower,
    const int64_t* records,
    const int64_t* earliest,
    const int64_t* latest,
    int32_t n,
    int32_t then,
    GivenRule* rule,
) except -1 nogil:
    cdef Stack* stack = grower.matcher.stack
    cdef Mark mark = stack.at
    cdef State* states = take_zeros[State](stack, n)
    cdef Frontier* frontiers = take_array[Frontier](stack, n)
    cdef int32_t i
    for i in range(n):
        states[i].last = Interval(2 * earliest[i], 2 * latest[i])
        states[i].first = states[i].last.high
        states[i].triple = NO_TRIPLE
        frontiers[i] = Frontier(states=&states[i], n_states=1, record=records[i], elapsed=0)
    count_rule(grower, frontiers, n, then, rule)
    release(stack, mark)
    return 0


cdef inline int32_t symbol_at(const Given* given, Py_ssize_t row, int place) noexcept nogil:
    return given.symbols[row * given.width + place]


cdef Py_ssize_t first_row_with(
    const Given* given, Py_ssize_t start, Py_ssize_t stop, int place, int32_t least
) noexcept nogil:
    """Among rows that agree before this place, the first whose symbol there is at least `least`."""
    cdef Py_ssize_t half
    while start < stop:
        half = (start + stop) // 2
        if symbol_at(given, half, place) < least:
            start = half + 1
        else:
            stop = half
    return start


cdef int count_from_label(
    Grower* grower, const Index* index, const Given* given, Py_ssize_t start, Py_ssize_t stop
) except -1 nogil:
    """Counts these rows, which begin with one label."""
    cdef Mark mark = grower.matcher.stack.at
    cdef int32_t label = symbol_at(given, start, 0)
    cdef int32_t n = n_events_of(index, label)
    if n:
        count_rows(grower, frontiers_of(grower.matcher, index, label, n), n, given, start, stop, length=1)
    release(grower.matcher.stack, mark)
    return 0


cdef int count_rows(
    Grower* grower,
    const Frontier* frontiers,
    int32_t n,
    const Given* given,
    Py_ssize_t start,
    Py_ssize_t stop,
    int length,
) except -1 nogil:
    """Counts these rows, whose first `length` symbols are the same and have `n` occurrences."""
    cdef Py_ssize_t first_longer = first_row_with(given, start, stop, length, 0)
    cdef Py_ssize_t first_joined = first_row_with(given, first_longer, stop, length, JOINED)
    cdef Py_ssize_t row
    if start < first_longer:
        count_rule(grower, frontiers, n, given.then, &given.counts[start])
    for row in range(start + 1, first_longer):
        given.counts[row] = given.counts[start]
    if first_longer < first_joined:
        count_longer_rows(grower, frontiers, n, given, first_longer, first_joined, length)
    if first_joined < stop:
        count_longer_rows(grower, frontiers, n, given, first_joined, stop, length)
    return 0


cdef int count_longer_rows(
    Grower* grower,
    const Frontier* frontiers,
    int32_t n,
    const Given* given,
    Py_ssize_t start,
    Py_ssize_t stop,
    int length,
) except -1 nogil:
    """As `count_rows`, for rows with a further symbol. Either all of those are joined, or none is."""
    cdef Stack* stack = grower.matcher.stack
    cdef Mark before_hits = stack.at
    cdef int32_t joined = symbol_at(given, start, length) & JOINED
    cdef Py_ssize_t n_hits, first, end
    cdef LabelHit* hits = hits_by_label(grower, frontiers, n, joined, &n_hits)
    cdef Mark mark = stack.at
    cdef Py_ssize_t hit = 0
    cdef GrownPattern pattern
    cdef Frontier* children
    cdef bint may_be_joined
    while hit < n_hits:
        pattern = sum_first_label(hits + hit, n_hits - hit, NO_PARENT)
        pattern.symbol |= joined
        first = first_row_with(given, start, stop, length, pattern.symbol)
        end = first_row_with(given, first, stop, length, pattern.symbol + 1)
        if first < end:
            may_be_joined = symbol_at(given, end - 1, length + 1) >= JOINED
            children = frontiers_after(grower, frontiers, hits + hit, &pattern, may_be_joined)
            count_rows(grower, children, pattern.n_occurrences, given, first, end, length + 1)
            release(stack, mark)
        hit += pattern.n_occurrences
    release(stack, before_hits)
    return 0


cdef int count_rule(
    Grower* grower, const Frontier* frontiers, int32_t n, int32_t then, GivenRule* rule
) except -1 nogil:
    """Counts how often the label follows the `n` occurrences of a condition."""
    cdef Matcher* matcher = grower.matcher
    cdef Mark mark = matcher.stack.at
    cdef LabelHit* hits = reserve_array[LabelHit](&grower.hits, n, matcher.stack.budget)
    cdef Sample sample
    cdef int32_t i
    matcher.constraints = grower.reach
    grower.n_hits = 0
    for i in range(n):
        poll(matcher.stack.budget)
        try_label(grower, &frontiers[i], i, then)
    rule.n_occurrences = n
    if grower.n_hits:
        rule.whole = sum_first_label(hits, grower.n_hits, NO_PARENT)
        rule.whole.delay = median_delay(matcher.stack, hits, grower.n_hits)
        take_sample(grower, frontiers, n, &sample)
        rule.whole.chance = chance_of(grower.rates, &sample, then)
    matcher.constraints = grower.strict
    release(matcher.stack, mark)
    return 0
