from libc.stdint cimport INT64_MAX, int32_t, int64_t

from farpam_core.data._layout cimport NO_LIMIT, Layout, MatchConstraints, Timeline, Triples
from farpam_core.runtime._control cimport Buffer, Stack
from farpam_core.runtime.intrinsics cimport CACHE_LINE

# Time is continuous, so bounds may be open. They are held in half ticks: 2t is t itself, 2t + 1 is
# "just after t" and 2t - 1 "just before".


cdef enum:
    # A frontier may hold this many states, and STATES_PER_EVENT more for each event of its record.
    SPARE_STATES = 20_000
    STATES_PER_EVENT = 8
    # A state is compared with so many of its neighbours. One that escapes costs time, not exactness.
    RIVALS = 128


cdef struct Interval:  # the times at which a step can be, in half ticks; it is empty if low > high
    int64_t low, high


cdef struct State:  # one way in which a record contains a pattern, as far as it matters to what may follow
    Interval last  # of the last step; `high` matters only with a largest gap or `together`, and may else be 0
    int64_t first  # the latest that the first step can be; 0 without a window
    int32_t skipped  # positions left out so far, under max_inner_gap
    int32_t n_used
    # The triples taken that have not yet passed, rising. Without nesting, only the last of each label.
    const int32_t* used
    const State* previous
    int32_t triple  # the one taken last


cdef struct Frontier:  # the states of one record and pattern that no other state beats
    const State* states  # NULL for the empty pattern, which has one state
    int32_t n_states  # 0 if the record does not contain the pattern
    int32_t record
    int64_t elapsed  # the least time from the first step to the last, in half ticks; 0 without a window


cdef struct Matcher:  # one thread's
    const MatchConstraints* constraints
    const Timeline* timeline
    const Triples* triples
    Stack* stack  # frontiers live here
    Buffer drafts  # the states of the frontier that is being made


cdef struct Slot:  # a matcher with its own memory
    Matcher matcher
    Stack stack
    int32_t* witness  # for `contains`, with room for the longest pattern
    char padding[CACHE_LINE]


cdef class Matchers:
    cdef Layout layout
    cdef int n_threads
    cdef Slot* slots  # per thread


cdef void open_matcher(Matcher* matcher, Layout layout, Stack* stack) noexcept
cdef void close_matcher(Matcher* matcher) noexcept nogil
cdef int advance(Matcher* matcher, const Frontier* frontier, int32_t symbol, Frontier* result) except -1 nogil
cdef int contains(
    Matcher* matcher, int32_t record, const int32_t* symbols, int length, int32_t* witness
) except -1 nogil


cdef inline Frontier before_any_event(int32_t record) noexcept nogil:
    """The frontier of the empty pattern."""
    return Frontier(states=NULL, n_states=1, record=record, elapsed=0)


cdef inline int64_t first_tick(Interval interval) noexcept nogil:
    """The first whole tick that is not before the interval."""
    return (interval.low + 1) >> 1


cdef inline int64_t after_gap(const MatchConstraints* constraints, int64_t low) noexcept nogil:
    """The soonest that a step can follow one at `low`. Both are in half ticks."""
    if constraints.strict and constraints.min_gap == 0:
        return low | 1  # just after
    return low + 2 * constraints.min_gap


cdef inline bint can_step(
    const MatchConstraints* constraints, int64_t window, int64_t elapsed
) noexcept nogil:
    """Whether the constraints leave room for one more step at all."""
    if constraints.max_gap != NO_LIMIT and after_gap(constraints, 0) > 2 * constraints.max_gap:
        return False
    return window == NO_LIMIT or after_gap(constraints, elapsed) <= 2 * window


cdef inline Interval next_interval(
    const MatchConstraints* constraints, int64_t window, const State* state, bint joined
) noexcept nogil:
    """When the next event can be: in the last step if it is `joined`, or else in a step of its own."""
    if joined:
        return state.last
    return step_interval(constraints, window, state.last, state.first, state.skipped)


cdef inline Interval step_interval(
    const MatchConstraints* constraints, int64_t window, Interval last, int64_t first, int32_t skipped
) noexcept nogil:
    """When the next step can be. The last three arguments are as in a `State`."""
    # Until a constraint lowers it, `high` is the last whole tick: the largest even number.
    cdef Interval interval = Interval(low=after_gap(constraints, last.low), high=INT64_MAX - 1)
    cdef int64_t most_positions
    if constraints.max_gap != NO_LIMIT:
        interval.high = last.high + 2 * constraints.max_gap
    if constraints.max_inner_gap != NO_LIMIT:
        most_positions = constraints.max_inner_gap - skipped + 1
        interval.high = min(interval.high, last.high + 2 * constraints.position * most_positions)
    if window != NO_LIMIT:
        interval.high = min(interval.high, first + 2 * window)
    return interval


cdef inline int32_t skipped_between(
    const MatchConstraints* constraints, int64_t last, int64_t next
) noexcept nogil:
    """The positions between two steps, whose times are in half ticks."""
    return max(0, (next - last) // (2 * constraints.position) - 1)


cdef inline int64_t minus(int64_t high, int64_t low) noexcept nogil:
    """An upper bound less a lower bound, in half ticks. The difference is open if either is."""
    cdef int64_t closed_high = high + (high & 1)
    cdef int64_t closed_low = low & ~1
    return closed_high - closed_low - ((high | low) & 1)


cdef inline int64_t most_states(const Timeline* timeline, int32_t record) noexcept nogil:
    cdef int64_t n_events = timeline.start[record + 1] - timeline.start[record]
    return SPARE_STATES + STATES_PER_EVENT * n_events


cdef inline bint is_free(
    const Triples* triples, const State* state, int32_t triple, bint nested
) noexcept nogil:
    """Whether the triple can still be taken.

    Unless intervals are nested, it never helps to take a label's events out of their order. So a triple is
    then also ruled out if a later one of its label has been used.
    """
    cdef int32_t i, used
    for i in range(state.n_used):
        used = state.used[i]
        if used < triple:
            continue
        if nested:
            return used != triple
        return triples.label[used] != triples.label[triple]
    return True
