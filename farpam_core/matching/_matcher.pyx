"""Does this record contain this pattern, and where?

Under the paper's rules, with each label's intervals ordered alike by both ends, a greedy choice is right
(FARPAMp). Otherwise the matcher carries every choice that no other beats from one event of the pattern to the
next (FARPAM, with dominance in place of permutations), and that also covers gaps and each meaning of ties.
"""

cimport cython
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport sort

from farpam_core.runtime._control cimport (
    TOO_MANY_STATES, Mark, close_buffer, close_stack, open_stack, poll, reserve, give_up, take, take_zeroed
)
from farpam_core.data._layout cimport JOINED, first_at_least, has_max_gap, is_order_only, window_of

cdef enum:
    # A frontier may hold this many states, and STATES_PER_EVENT more for each event of its record.
    SPARE_STATES = 20_000
    STATES_PER_EVENT = 8
    DRAFTS_PER_STATE = 4  # among nested intervals, finding them may take so many tries for each
    # A state is compared with so many of its neighbours. One that escapes costs time, not exactness.
    RIVALS = 128


@cython.no_gc_clear
cdef class Matchers:
    """A matcher for each thread."""

    def __init__(self, Layout layout, Py_ssize_t longest_pattern):
        layout.sort_triples()
        self.layout = layout
        self.slots = <Slot*>take_zeroed(&layout.stack, layout.control.n_threads * sizeof(Slot))
        self.n_threads = layout.control.n_threads
        cdef int thread
        cdef Slot* slot
        for thread in range(self.n_threads):
            slot = &self.slots[thread]
            open_stack(&slot.stack, layout.stack.budget)
            open_matcher(&slot.matcher, layout, &slot.stack)
            slot.witness = <int32_t*>take(&slot.stack, 3 * longest_pattern * sizeof(int32_t))

    def __dealloc__(self):
        cdef int thread
        for thread in range(self.n_threads):
            close_matcher(&self.slots[thread].matcher)
            close_stack(&self.slots[thread].stack)


cdef void open_matcher(Matcher* matcher, Layout layout, Stack* stack) noexcept:
    matcher[0] = Matcher(&layout.rules, &layout.timeline, &layout.triples, stack, Buffer(NULL, 0))


cdef void close_matcher(Matcher* matcher) noexcept nogil:
    if matcher.stack != NULL:
        close_buffer(&matcher.drafts, matcher.stack.budget)


cdef int contains(
    Matcher* matcher, int32_t record, const int32_t* symbols, int length, int32_t* witness
) except -1 nogil:
    """If so, the first `length` places of `witness` are set to the triples of one occurrence.

    `witness` must have room for three times as many.
    """
    if is_order_only(matcher.rules) and not matcher.triples.is_nested[record]:
        return contains_greedily(matcher, record, symbols, length, witness)
    cdef Mark mark = matcher.stack.at
    cdef Frontier frontier = before_any_event(record), following
    cdef int i
    for i in range(length):
        advance(matcher, &frontier, symbols[i], &following)
        frontier = following
        if frontier.n_states == 0:
            break
    cdef const State* state = frontier.states
    if frontier.n_states:
        for i in range(length - 1, -1, -1):
            witness[i] = state.triple
            state = state.previous
    matcher.stack.at = mark
    return frontier.n_states > 0


cdef inline int32_t find_run(const Triples* triples, int32_t record, int32_t label) noexcept nogil:
    cdef int32_t run = triples.first_run[record], n = triples.first_run[record + 1] - run, half
    if n == 0:
        return -1
    while n > 1:
        half = n >> 1
        run += half if triples.run_label[run + half] <= label else 0
        n -= half
    return run if triples.run_label[run] == label else -1


cdef bint contains_greedily(
    Matcher* matcher, int32_t record, const int32_t* labels, int length, int32_t* chosen
) noexcept nogil:
    """Takes the first event that fits at each step.

    If the window breaks, no occurrence has an event that ends before (latest start so far - window), so it
    starts again from there. No choice ever moves back, which keeps the time linear in the record.
    """
    cdef const Triples* triples = matcher.triples
    cdef int32_t* run_stop = chosen + length
    cdef int32_t* same_label = chosen + 2 * length  # the step before with this label, or -1
    cdef int32_t i, j, run
    for i in range(length):
        run = find_run(triples, record, labels[i])
        if run < 0:
            return False
        chosen[i] = triples.run_start[run]
        run_stop[i] = triples.run_start[run + 1]
        j = i - 1
        while j >= 0 and labels[j] != labels[i]:
            j -= 1
        same_label[i] = j

    cdef int64_t window = window_of(matcher.rules, record), time = INT64_MIN, first_end = INT64_MAX
    i = 0
    while i < length:
        j = chosen[i] if same_label[i] < 0 else max(chosen[i], chosen[same_label[i]] + 1)
        while j < run_stop[i] and triples.latest[j] < time:
            j += 1
        if j >= run_stop[i]:
            return False
        chosen[i] = j
        time = max(time, triples.earliest[j])
        first_end = min(first_end, triples.latest[j])
        i += 1
        if window != NO_LIMIT and time > first_end + window:
            i, time, first_end = 0, time - window, INT64_MAX
    return True


cdef int advance(
    Matcher* matcher, const Frontier* frontier, int32_t symbol, Frontier* result
) except -1 nogil:
    """The frontier of the pattern with `symbol` added. It refers to the old one's states."""
    cdef const Rules* rules = matcher.rules
    cdef int32_t record = frontier.record, run = find_run(matcher.triples, record, symbol & ~JOINED), i
    cdef bint is_step = frontier.states != NULL and not symbol & JOINED
    cdef int64_t window = window_of(rules, record)
    result[0] = Frontier(NULL, 0, record, frontier.elapsed)
    if run < 0 or is_step and not can_step(rules, window, frontier.elapsed):
        return 0
    if is_step and window != NO_LIMIT:
        result.elapsed = after_gap(rules, frontier.elapsed)

    cdef int32_t n_settled = 0
    cdef int64_t n_drafts = 0
    for i in range(frontier.n_states):
        branch(
            matcher, frontier.states + i if frontier.states != NULL else NULL, run, symbol & JOINED, result
        )
        if result.n_states > 2 * n_settled + 256:
            n_drafts += result.n_states - n_settled
            if (
                n_drafts > DRAFTS_PER_STATE * most_states(matcher, record)
                and matcher.triples.is_nested[record]
            ):
                give_up(matcher.stack.budget, TOO_MANY_STATES)
            n_settled = drop_beaten(matcher, result)
    if result.n_states > 1:
        drop_beaten(matcher, result)
    cdef size_t size = result.n_states * sizeof(State)
    if size:
        result.states = <State*>memcpy(take(matcher.stack, size), matcher.drafts.data, size)
    return 0


cdef inline int branch(
    Matcher* matcher, const State* state, int32_t run, bint joined, Frontier* result
) except -1 nogil:
    """Drafts a state for each event of the run that is worth taking after `state` (NULL: as the first)."""
    cdef const Rules* rules = matcher.rules
    cdef const Triples* triples = matcher.triples
    cdef int64_t window = window_of(rules, result.record)
    cdef bint nested = triples.is_nested[result.record], later_can_help = has_max_gap(rules) or rules.together
    cdef Span span = Span(INT64_MIN + 2, INT64_MAX - 1)
    cdef int64_t first = INT64_MAX if window != NO_LIMIT else 0
    if state != NULL:
        span, first = next_span(rules, window, state, joined), state.first
    if span.low > span.high:
        return 0

    cdef State draft
    cdef State* drafts
    cdef int64_t best_low = INT64_MAX, best_first = INT64_MIN
    cdef int32_t triple, stop = triples.run_start[run + 1]
    for triple in range(
        first_at_least(triples.latest, triples.run_start[run], stop, (span.low + 1) >> 1), stop
    ):
        if 2 * triples.least_earliest[triple] > span.high:
            break
        if best_first == first and best_low <= max(span.low, 2 * triples.least_earliest[triple]):
            break
        if 2 * triples.earliest[triple] > span.high:
            continue
        if state != NULL and not is_free(triples, state, triple, nested):
            continue
        draft.last = Span(
            max(span.low, 2 * triples.earliest[triple]), min(span.high, 2 * triples.latest[triple])
        )
        draft.first = min(first, minus(draft.last.high, result.elapsed)) if window != NO_LIMIT else 0
        if is_order_only(rules):  # waiting costs nothing until some event ends, and makes more states alike
            draft.last.low = max(draft.last.low, min(2 * triples.ready[triple], span.high))
        if not later_can_help:
            if draft.last.low >= best_low and draft.first <= best_first:
                continue
            if draft.last.low <= best_low or not nested:
                best_low, best_first = draft.last.low, draft.first
            draft.last.high = 0
        draft.skipped = 0
        if rules.max_inner_gap != NO_LIMIT and state != NULL:
            draft.skipped = (
                state.skipped + max(0, (draft.last.low - state.last.low) // (2 * rules.position) - 1)
            )
        draft.previous, draft.triple = state, triple
        list_used(matcher, &draft, nested)
        drafts = <State*>reserve(&matcher.drafts, (result.n_states + 1) * sizeof(State), matcher.stack.budget)
        drafts[result.n_states] = draft
        result.n_states += 1
    return 0


cdef inline int64_t minus(int64_t high, int64_t least) noexcept nogil:
    """An upper bound less a lower bound; open if either is."""
    return (high + (high & 1)) - (least & ~1) - ((high | least) & 1)


cdef inline int64_t next_low(const Rules* rules, const State* state) noexcept nogil:
    return state.last.low if rules.together else after_gap(rules, state.last.low)


cdef inline int list_used(Matcher* matcher, State* state, bint nested) except -1 nogil:
    cdef const Triples* triples = matcher.triples
    cdef int64_t low = next_low(matcher.rules, state)
    cdef int32_t n_before = state.previous.n_used if state.previous != NULL else 0, n = 0, i, triple
    cdef int32_t* used = NULL
    for i in range(n_before + 1):
        triple = state.previous.used[i] if i < n_before else state.triple
        if 2 * triples.latest[triple] < low:
            continue
        if i < n_before and not nested and triples.label[triple] == triples.label[state.triple]:
            continue
        if used == NULL:
            used = <int32_t*>take(matcher.stack, (n_before + 1 - i) * sizeof(int32_t))
        used[n] = triple
        n += 1
    for i in range(n - 1, 0, -1):
        if used[i - 1] < used[i]:
            break
        used[i - 1], used[i] = used[i], used[i - 1]
    state.used, state.n_used = used, n
    return 0


cdef inline bint comes_first(const State& a, const State& b) noexcept nogil:
    """An order in which a state comes before those that it beats."""
    cdef int32_t i
    if a.last.low != b.last.low:
        return a.last.low < b.last.low
    if a.last.high != b.last.high:
        return a.last.high > b.last.high
    if a.first != b.first:
        return a.first > b.first
    if a.skipped != b.skipped:
        return a.skipped < b.skipped
    if a.n_used != b.n_used:
        return a.n_used < b.n_used
    for i in range(a.n_used):
        if a.used[i] != b.used[i]:
            return a.used[i] < b.used[i]
    return False


cdef inline bint beats(const Matcher* matcher, const State* a, const State* b) noexcept nogil:
    """Whether all that can follow b can follow a, which is no later.

    For each event that a has used and b might want, b must have used another of that label that ends no
    sooner. That one has begun, so it can stand in.
    """
    if a.last.high < b.last.high or a.first < b.first or a.skipped > b.skipped:
        return False
    cdef const Triples* triples = matcher.triples
    cdef int64_t low = next_low(matcher.rules, b)
    cdef int32_t i, j = 0
    for i in range(a.n_used):
        if 2 * triples.latest[a.used[i]] < low:
            continue
        while j < b.n_used and b.used[j] < a.used[i]:
            j += 1
        if j == b.n_used or triples.label[b.used[j]] != triples.label[a.used[i]]:
            return False
        j += 1
    return True


cdef int32_t drop_beaten(Matcher* matcher, Frontier* frontier) except -1 nogil:
    cdef State* states = <State*>matcher.drafts.data
    cdef int32_t i, rival, n_kept = 1
    poll(matcher.stack.budget)
    for i in range(1, frontier.n_states):
        if comes_first(states[i], states[i - 1]):
            sort(states, states + frontier.n_states, comes_first)
            break
    # Beside each rival, the best that it and all before it offer: once that is not enough, none can win.
    cdef int64_t best_first[RIVALS]
    cdef int64_t best_high[RIVALS]
    best_first[0], best_high[0] = states[0].first, states[0].last.high
    cdef bint is_beaten
    for i in range(1, frontier.n_states):
        is_beaten = False
        for rival in range(n_kept - 1, max(n_kept - RIVALS, 0) - 1, -1):
            if (
                best_first[rival % RIVALS] < states[i].first
                or best_high[rival % RIVALS] < states[i].last.high
            ):
                break
            is_beaten = beats(matcher, &states[rival], &states[i])
            if is_beaten:
                break
        if not is_beaten:
            states[n_kept] = states[i]
            best_first[n_kept % RIVALS] = max(best_first[(n_kept - 1) % RIVALS], states[i].first)
            best_high[n_kept % RIVALS] = max(best_high[(n_kept - 1) % RIVALS], states[i].last.high)
            n_kept += 1
    if n_kept > most_states(matcher, frontier.record):
        give_up(matcher.stack.budget, TOO_MANY_STATES)
    frontier.n_states = n_kept
    return n_kept


cdef inline int64_t most_states(const Matcher* matcher, int32_t record) noexcept nogil:
    cdef int64_t n_events = matcher.timeline.start[record + 1] - matcher.timeline.start[record]
    return SPARE_STATES + STATES_PER_EVENT * n_events
