from libc.stdint cimport INT64_MAX, int32_t, int64_t

from farpam_core.runtime._control cimport Buffer, Stack
from farpam_core.data._layout cimport NO_LIMIT, Layout, Rules, Timeline, Triples

# Time is continuous, so bounds may be open. They are held in half ticks: 2t is t itself, 2t + 1 is
# "just after t" and 2t - 1 "just before". A span holds a time exactly if low <= high.


cdef struct Span:
    int64_t low, high


cdef struct State:  # one way in which a record contains a pattern, as far as what may follow can tell
    Span last  # when the last step can be; `high` is 0 under rules that do not care
    int64_t first  # the latest that the first step can be; 0 without a window
    int32_t skipped  # positions left out so far, under max_inner_gap
    int32_t n_used
    const int32_t* used  # rising: the triples taken that have not yet passed; of an ordered label, the last
    const State* previous
    int32_t triple  # the one taken last


cdef struct Frontier:  # the states of one record and pattern that no other state beats
    const State* states
    int32_t n_states  # 0: the record does not contain the pattern
    int32_t record
    int64_t elapsed  # the least time from the first step to the last


cdef struct Matcher:  # one thread's
    const Rules* rules
    const Timeline* timeline
    const Triples* triples
    Stack* stack  # frontiers live here
    Buffer drafts


cdef struct Slot:
    Matcher matcher
    Stack stack
    int32_t* witness  # with room for the longest pattern
    char padding[64]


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
    return Frontier(NULL, 1, record, 0)


cdef inline int64_t after_gap(const Rules* rules, int64_t low) noexcept nogil:
    return low | 1 if rules.strict and rules.min_gap == 0 else low + 2 * rules.min_gap


cdef inline bint can_step(const Rules* rules, int64_t window, int64_t elapsed) noexcept nogil:
    """Whether the rules leave room for one more step at all."""
    if rules.max_gap != NO_LIMIT and after_gap(rules, 0) > 2 * rules.max_gap:
        return False
    return window == NO_LIMIT or after_gap(rules, elapsed) <= 2 * window


cdef inline Span next_span(
    const Rules* rules, int64_t window, const State* state, bint joined
) noexcept nogil:
    """When the next event can be."""
    if joined:
        return state.last
    cdef Span span = Span(after_gap(rules, state.last.low), INT64_MAX - 1)
    if rules.max_gap != NO_LIMIT:
        span.high = state.last.high + 2 * rules.max_gap
    if rules.max_inner_gap != NO_LIMIT:
        span.high = min(
            span.high, state.last.high + 2 * rules.position * (rules.max_inner_gap - state.skipped + 1)
        )
    if window != NO_LIMIT:
        span.high = min(span.high, state.first + 2 * window)
    return span


cdef inline bint is_free(
    const Triples* triples, const State* state, int32_t triple, bint nested
) noexcept nogil:
    """Where intervals are ordered, it never helps to take a label's events out of their order."""
    cdef int32_t i, used
    for i in range(state.n_used):
        used = state.used[i]
        if used >= triple:
            return used != triple if nested else triples.label[used] != triples.label[triple]
    return True
