# A pattern's state as the matcher's frontier in each record that contains it. It serves any rules.

from libc.stdint cimport int32_t, int64_t

from farpam_core.runtime._control cimport Buffer, poll, reserve, take, take_zeroed
from farpam_core.data._layout cimport JOINED, first_at_least, window_of
from farpam_core.matching._matcher cimport (
    Frontier, Matcher, Span, State, advance, before_any_event, can_step, is_free, next_span
)
from farpam_core.mining.depthfirst._outline cimport Outline
from farpam_core.mining.depthfirst.extensions cimport Extension


cdef struct Frontiers:
    Frontier* each
    int32_t n


cdef struct Wish:
    int32_t extension  # its place among those being counted, plus 1; 0 between uses
    int32_t seen_in  # the last frontier that could take it


cdef struct Scanner:  # one thread's
    Matcher matcher
    Wish* wishes  # per label, then per label for joining
    Buffer found  # the extensions that each frontier can take, with -1 after each frontier


cdef inline int open_scanner(Scanner* scanner) except -1 nogil:
    scanner.wishes = <Wish*>take_zeroed(
        scanner.matcher.stack, 2 * scanner.matcher.timeline.n_labels * sizeof(Wish)
    )
    return 0


cdef inline int first_frontiers(
    Scanner* scanner, const Outline* outline, int32_t label, Frontiers* new
) except -1 nogil:
    cdef int32_t i, record = -1
    cdef Frontier empty
    new[0] = Frontiers(<Frontier*>take(scanner.matcher.stack, outline.count[label] * sizeof(Frontier)), 0)
    for i in range(outline.first_occurrence[label], outline.first_occurrence[label + 1]):
        if outline.occurrences[i].record != record:
            record = outline.occurrences[i].record
            empty = before_any_event(record)
            advance(&scanner.matcher, &empty, label, &new.each[new.n])
            new.n += 1
    return 0


cdef inline int extend_frontiers(
    Scanner* scanner, const Frontiers* old, const Extension* step, Frontiers* new
) except -1 nogil:
    cdef int32_t i
    new[0] = Frontiers(<Frontier*>take(scanner.matcher.stack, step.count * sizeof(Frontier)), step.count)
    for i in range(step.count):
        advance(&scanner.matcher, &old.each[step.holders[i]], step.symbol, &new.each[i])
    return 0


cdef inline Wish* wish_for(const Scanner* scanner, int32_t symbol) noexcept nogil:
    return &scanner.wishes[(symbol & ~JOINED) + (scanner.matcher.timeline.n_labels if symbol & JOINED else 0)]


cdef inline int count_frontiers(
    Scanner* scanner, const Frontiers* frontiers, Extension* extensions, int32_t n, int32_t min_count
) except -1 nogil:
    """Counts the extensions, and lists the holders of the frequent ones."""
    cdef Py_ssize_t i, n_found = 0
    cdef int32_t* found = NULL
    cdef int32_t holder = 0
    for i in range(n):
        wish_for(scanner, extensions[i].symbol)[0] = Wish(i + 1, -1)
        extensions[i].count = 0
    for i in range(frontiers.n):
        found = <int32_t*>reserve(
            &scanner.found, (n_found + n + 2) * sizeof(int32_t), scanner.matcher.stack.budget
        )
        n_found += scan(scanner, &frontiers.each[i], i, found + n_found, n, extensions[n - 1].symbol & JOINED)
        found[n_found] = -1
        n_found += 1
    for i in range(n_found):
        if found[i] >= 0:
            extensions[found[i]].count += 1

    for i in range(n):
        wish_for(scanner, extensions[i].symbol).extension = 0
        extensions[i].holders = NULL
        if extensions[i].count >= min_count:
            extensions[i].holders = <int32_t*>take(
                scanner.matcher.stack, extensions[i].count * sizeof(int32_t)
            )
    for i in range(n_found):
        if found[i] < 0:
            holder += 1
        elif extensions[found[i]].holders != NULL:
            extensions[found[i]].holders[0] = holder
            extensions[found[i]].holders += 1
    for i in range(n):
        if extensions[i].holders != NULL:
            extensions[i].holders -= extensions[i].count
    return 0


cdef inline int32_t scan(
    Scanner* scanner, const Frontier* frontier, int32_t number, int32_t* found, int n_wished, bint may_join
) except -1 nogil:
    """Lists the wished-for extensions that one frontier can take."""
    cdef const Matcher* matcher = &scanner.matcher
    cdef const int32_t* label = matcher.timeline.label
    cdef const int64_t* least_earliest = matcher.timeline.least_earliest
    cdef int32_t start = matcher.timeline.start[frontier.record]
    cdef int32_t stop = matcher.timeline.start[frontier.record + 1]
    cdef int64_t window = window_of(matcher.rules, frontier.record)
    cdef bint nested = matcher.triples.is_nested[frontier.record]
    cdef int32_t n = 0, i, event, joined
    cdef const State* state
    cdef Wish* wishes
    cdef Wish* wish
    cdef Span span
    for joined in range(not can_step(matcher.rules, window, frontier.elapsed), 1 + (may_join != 0)):
        wishes = scanner.wishes + joined * matcher.timeline.n_labels
        for i in range(frontier.n_states):
            poll(matcher.stack.budget)
            state = &frontier.states[i]
            span = next_span(matcher.rules, window, state, joined)
            if span.low > span.high or n == n_wished:
                continue
            for event in range(
                first_at_least(matcher.timeline.latest, start, stop, (span.low + 1) >> 1), stop
            ):
                if 2 * least_earliest[event] > span.high:
                    break
                wish = &wishes[label[event]]
                if wish.extension == 0 or wish.seen_in == number:
                    continue
                if 2 * matcher.timeline.earliest[event] > span.high:
                    continue
                if is_free(matcher.triples, state, matcher.triples.of_event[event], nested):
                    wish.seen_in = number
                    found[n] = wish.extension - 1
                    n += 1
    return n
