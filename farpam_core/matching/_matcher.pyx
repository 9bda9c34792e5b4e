"""Does this record contain this pattern, and where?

With only an order and a window, and each label's intervals ordered alike by both ends, a greedy choice is
right (FARPAMp). Otherwise the matcher carries every choice that no other beats from one event of the pattern
to the next (FARPAM, with dominance in place of permutations). That also covers gaps and each meaning of ties.
"""

cimport cython
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t
from libc.string cimport memcpy
from libcpp.algorithm cimport sort

from farpam_core.data._layout cimport (
    first_at_least, has_max_gap, is_joined, is_order_only, label_in, window_of
)
from farpam_core.runtime._control cimport (
    TOO_MANY_STATES,
    Mark,
    close_buffer,
    close_stack,
    give_up,
    open_stack,
    poll,
    release,
    reserve_array,
    take_array,
    take_zeros,
)
from farpam_core.runtime.intrinsics cimport expect

cdef enum:
    NOT_FOUND = -1  # no index is negative
    WITNESS_ARRAYS = 3  # `contains_greedily` keeps two more arrays behind the witness

    DRAFTS_PER_STATE = 4  # among nested intervals, finding them may take so many tries for each
    # Beaten drafts are dropped whenever the drafts have doubled and grown by this many more.
    DRAFTS_BETWEEN_DROPS = 256


@cython.no_gc_clear
cdef class Matchers:
    """A matcher for each thread."""

    def __init__(self, Layout layout, Py_ssize_t longest_pattern):
        layout.sort_triples()
        self.layout = layout
        self.slots = take_zeros[Slot](&layout.stack, layout.control.n_threads)
        self.n_threads = layout.control.n_threads
        cdef int thread
        cdef Slot* slot
        for thread in range(self.n_threads):
            slot = &self.slots[thread]
            open_stack(&slot.stack, layout.stack.budget)
            open_matcher(&slot.matcher, layout, &slot.stack)
            slot.witness = take_array[int32_t](&slot.stack, WITNESS_ARRAYS * longest_pattern)

    def __dealloc__(self):
        cdef int thread
        for thread in range(self.n_threads):
            close_matcher(&self.slots[thread].matcher)
            close_stack(&self.slots[thread].stack)


cdef void open_matcher(Matcher* matcher, Layout layout, Stack* stack) noexcept:
    matcher.constraints = &layout.constraints
    matcher.timeline = &layout.timeline
    matcher.triples = &layout.triples
    matcher.stack = stack
    matcher.drafts = Buffer(data=NULL, size=0)


cdef void close_matcher(Matcher* matcher) noexcept nogil:
    if matcher.stack != NULL:
        close_buffer(&matcher.drafts, matcher.stack.budget)


cdef int contains(
    Matcher* matcher, int32_t record, const int32_t* symbols, int length, int32_t* witness
) except -1 nogil:
    """Whether the record contains the pattern. If so, `witness` begins with the triples of one occurrence.

    `witness` must have room for WITNESS_ARRAYS times `length`, as that of a `Slot` has.
    """
    if is_order_only(matcher.constraints) and not matcher.triples.is_nested[record]:
        return contains_greedily(matcher, record, symbols, length, witness)
    cdef Mark mark = matcher.stack.at
    cdef Frontier frontier = before_any_event(record)
    cdef Frontier following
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
    release(matcher.stack, mark)
    return frontier.n_states > 0


cdef inline int32_t find_run(const Triples* triples, int32_t record, int32_t label) noexcept nogil:
    """The record's run of this label, or NOT_FOUND."""
    expect(triples.first_run != NULL, "the triples are sorted before the matcher runs")
    cdef int32_t run = triples.first_run[record]
    cdef int32_t n = triples.first_run[record + 1] - run
    cdef int32_t half
    if n == 0:
        return NOT_FOUND
    while n > 1:
        half = n >> 1
        run += half if triples.run_label[run + half] <= label else 0
        n -= half
    return run if triples.run_label[run] == label else NOT_FOUND


cdef bint contains_greedily(
    Matcher* matcher, int32_t record, const int32_t* labels, int length, int32_t* chosen
) noexcept nogil:
    """Takes the first event that fits at each step.

    If the window breaks, no occurrence has an event that ends before (latest start so far - window), so it
    starts again from there. No choice ever moves back, which keeps the time linear in the record.
    """
    cdef const Triples* triples = matcher.triples
    cdef int32_t* run_stop = chosen + length
    cdef int32_t* same_label = chosen + 2 * length  # the step before with this label, or NOT_FOUND
    cdef int32_t step, before, run, triple
    for step in range(length):
        run = find_run(triples, record, labels[step])
        if run < 0:
            return False
        chosen[step] = triples.run_start[run]
        run_stop[step] = triples.run_start[run + 1]
        before = step - 1
        while before >= 0 and labels[before] != labels[step]:
            before -= 1
        same_label[step] = before

    cdef int64_t window = window_of(matcher.constraints, record)
    cdef int64_t time = INT64_MIN  # no later step can be before this
    cdef int64_t first_end = INT64_MAX  # the soonest that a chosen event ends
    step = 0
    while step < length:
        triple = chosen[step]
        if same_label[step] >= 0:
            triple = max(triple, chosen[same_label[step]] + 1)
        while triple < run_stop[step] and triples.latest[triple] < time:
            triple += 1
        if triple >= run_stop[step]:
            return False
        chosen[step] = triple
        time = max(time, triples.earliest[triple])
        first_end = min(first_end, triples.latest[triple])
        step += 1
        if window != NO_LIMIT and time > first_end + window:
            step = 0
            time -= window
            first_end = INT64_MAX
    return True


cdef int advance(
    Matcher* matcher, const Frontier* frontier, int32_t symbol, Frontier* result
) except -1 nogil:
    """Sets `result` to the frontier of the pattern with `symbol` added. It refers to the old one's states."""
    cdef const MatchConstraints* constraints = matcher.constraints
    cdef int32_t record = frontier.record
    cdef int32_t run = find_run(matcher.triples, record, label_in(symbol))
    cdef bint is_later_step = frontier.states != NULL and not is_joined(symbol)
    cdef int64_t window = window_of(constraints, record)
    result[0] = Frontier(states=NULL, n_states=0, record=record, elapsed=frontier.elapsed)
    if run < 0:
        return 0
    if is_later_step and not can_step(constraints, window, frontier.elapsed):
        return 0
    if is_later_step and window != NO_LIMIT:
        result.elapsed = after_gap(constraints, frontier.elapsed)

    cdef int32_t n_unbeaten = 0  # the drafts that were left when the beaten ones were last dropped
    cdef int64_t n_drafts = 0
    cdef int64_t most_drafts
    cdef const State* state
    cdef int32_t i
    for i in range(frontier.n_states):
        state = frontier.states + i if frontier.states != NULL else NULL
        draft_states(matcher, state, run, is_joined(symbol), result)
        if result.n_states > 2 * n_unbeaten + DRAFTS_BETWEEN_DROPS:
            n_drafts += result.n_states - n_unbeaten
            most_drafts = DRAFTS_PER_STATE * most_states(matcher.timeline, record)
            if n_drafts > most_drafts and matcher.triples.is_nested[record]:
                give_up(matcher.stack.budget, TOO_MANY_STATES)
            n_unbeaten = drop_beaten(matcher, result)
    if result.n_states > 1:
        drop_beaten(matcher, result)

    cdef State* states
    if result.n_states:
        states = take_array[State](matcher.stack, result.n_states)
        memcpy(states, matcher.drafts.data, result.n_states * sizeof(State))
        result.states = states
    return 0


cdef inline int draft_states(
    Matcher* matcher, const State* state, int32_t run, bint joined, Frontier* result
) except -1 nogil:
    """Drafts a state for each event of the run that is worth taking after `state` (NULL: as the first)."""
    cdef const MatchConstraints* constraints = matcher.constraints
    cdef const Triples* triples = matcher.triples
    cdef int64_t window = window_of(constraints, result.record)
    cdef bint nested = triples.is_nested[result.record]
    cdef bint is_sooner_better = not has_max_gap(constraints) and not constraints.together
    cdef Interval interval = Interval(low=INT64_MIN + 2, high=INT64_MAX - 1)  # all time; both are even
    cdef int64_t first = INT64_MAX if window != NO_LIMIT else 0
    if state != NULL:
        interval = next_interval(constraints, window, state, joined)
        first = state.first
    if interval.low > interval.high:
        return 0

    # Where a sooner step is never worse than a later one, a draft is kept only if it improves on these.
    cdef int64_t best_low = INT64_MAX
    cdef int64_t best_first = INT64_MIN
    cdef int32_t stop = triples.run_start[run + 1]
    cdef int32_t start = first_at_least(triples.latest, triples.run_start[run], stop, first_tick(interval))
    cdef int32_t triple
    cdef State draft
    for triple in range(start, stop):
        if 2 * triples.least_earliest[triple] > interval.high:
            break
        if best_first == first and best_low <= max(interval.low, 2 * triples.least_earliest[triple]):
            break
        if 2 * triples.earliest[triple] > interval.high:
            continue
        if state != NULL and not is_free(triples, state, triple, nested):
            continue
        draft.last.low = max(interval.low, 2 * triples.earliest[triple])
        draft.last.high = min(interval.high, 2 * triples.latest[triple])
        draft.first = 0
        if window != NO_LIMIT:
            draft.first = min(first, minus(draft.last.high, result.elapsed))
        # Waiting costs nothing until some event ends, and makes more states alike.
        if is_order_only(constraints):
            draft.last.low = max(draft.last.low, min(2 * triples.ready[triple], interval.high))
        if is_sooner_better:
            if draft.last.low >= best_low and draft.first <= best_first:
                continue
            if draft.last.low <= best_low or not nested:
                best_low = draft.last.low
                best_first = draft.first
            draft.last.high = 0
        draft.previous = state
        draft.triple = triple
        add_draft(matcher, &draft, nested, result)
    return 0


cdef inline int add_draft(Matcher* matcher, State* draft, bint nested, Frontier* result) except -1 nogil:
    """Fills in what the draft has skipped and used, and appends it to `matcher.drafts`."""
    cdef const MatchConstraints* constraints = matcher.constraints
    draft.skipped = 0
    if constraints.max_inner_gap != NO_LIMIT and draft.previous != NULL:
        draft.skipped = draft.previous.skipped
        draft.skipped += skipped_between(constraints, draft.previous.last.low, draft.last.low)
    list_used(matcher, draft, nested)
    cdef State* drafts = reserve_array[State](&matcher.drafts, result.n_states + 1, matcher.stack.budget)
    drafts[result.n_states] = draft[0]
    result.n_states += 1
    return 0


cdef inline int64_t next_low(const MatchConstraints* constraints, const State* state) noexcept nogil:
    """The soonest that any event can be taken after this state."""
    return state.last.low if constraints.together else after_gap(constraints, state.last.low)


cdef inline int list_used(Matcher* matcher, State* state, bint nested) except -1 nogil:
    """Sets `state.used` from that of the state before it, and its own triple."""
    cdef const Triples* triples = matcher.triples
    cdef int64_t low = next_low(matcher.constraints, state)
    cdef int32_t n_before = state.previous.n_used if state.previous != NULL else 0
    cdef int32_t* used = NULL
    cdef int32_t n = 0
    cdef int32_t i, triple
    for i in range(n_before + 1):
        triple = state.previous.used[i] if i < n_before else state.triple
        if 2 * triples.latest[triple] < low:
            continue
        if i < n_before and not nested and triples.label[triple] == triples.label[state.triple]:
            continue
        if used == NULL:
            used = take_array[int32_t](matcher.stack, n_before + 1 - i)
        used[n] = triple
        n += 1

    for i in range(n - 1, 0, -1):  # only the last can be out of order
        if used[i - 1] < used[i]:
            break
        used[i - 1], used[i] = used[i], used[i - 1]
    state.used = used
    state.n_used = n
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
    cdef int64_t low = next_low(matcher.constraints, b)
    cdef int32_t j = 0
    cdef int32_t i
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
    """Keeps the drafts that no other is found to beat, and gives their number."""
    cdef State* states = <State*>matcher.drafts.data
    cdef int32_t i, rival
    expect(frontier.n_states * sizeof(State) <= matcher.drafts.size, "the drafts are all in their buffer")
    poll(matcher.stack.budget)
    for i in range(1, frontier.n_states):
        if comes_first(states[i], states[i - 1]):
            sort(states, states + frontier.n_states, comes_first)
            break

    # Beside each rival, the best that it and all before it offer: once that is not enough, none can win.
    cdef int64_t best_first[RIVALS]
    cdef int64_t best_high[RIVALS]
    best_first[0] = states[0].first
    best_high[0] = states[0].last.high
    cdef int32_t n_kept = 1
    cdef bint is_beaten
    for i in range(1, frontier.n_states):
        is_beaten = False
        for rival in range(n_kept - 1, max(n_kept - RIVALS, 0) - 1, -1):
            if best_first[rival % RIVALS] < states[i].first:
                break
            if best_high[rival % RIVALS] < states[i].last.high:
                break
            is_beaten = beats(matcher, &states[rival], &states[i])
            if is_beaten:
                break
        if not is_beaten:
            states[n_kept] = states[i]
            best_first[n_kept % RIVALS] = max(best_first[(n_kept - 1) % RIVALS], states[i].first)
            best_high[n_kept % RIVALS] = max(best_high[(n_kept - 1) % RIVALS], states[i].last.high)
            n_kept += 1
    if n_kept > most_states(matcher.timeline, frontier.record):
        give_up(matcher.stack.budget, TOO_MANY_STATES)
    frontier.n_states = n_kept
    return n_kept
