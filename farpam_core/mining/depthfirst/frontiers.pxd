# A pattern's state as the matcher's frontier in each record that contains it. It serves any constraints.

from libc.stdint cimport int32_t, int64_t

from farpam_core.data._layout cimport Timeline, first_at_least, is_joined, label_in, window_of
from farpam_core.matching._matcher cimport (
    Frontier, Interval, Matcher, State, advance, before_any_event, can_step, first_tick, is_free,
    next_interval,
)
from farpam_core.mining.depthfirst._outline cimport Outline
from farpam_core.mining.depthfirst.extensions cimport Extension
from farpam_core.runtime._control cimport Buffer, Stack, poll, reserve_array, take_array, take_zeros
from farpam_core.runtime.intrinsics cimport expect


cdef enum:
    END_OF_FRONTIER = -1  # in `Scanner.found`
    NO_FRONTIER = -1


cdef struct Frontiers:
    Frontier* each
    int32_t n


cdef struct Candidate:  # what is known of one symbol while a pattern's extensions are counted
    bint is_counted  # it is among those extensions; False between uses
    int32_t extension  # which of them it is
    int32_t seen_in  # the last frontier that could take it


cdef struct Scanner:  # one thread's
    Matcher matcher
    Candidate* steps  # per label, as a step of its own
    Candidate* joins  # per label, as part of the last step
    Buffer found  # the extensions that each frontier can take, with END_OF_FRONTIER after each frontier


cdef inline int open_scanner(Scanner* scanner) except -1 nogil:
    """The scanner's matcher must be open."""
    scanner.steps = take_zeros[Candidate](scanner.matcher.stack, scanner.matcher.timeline.n_labels)
    scanner.joins = take_zeros[Candidate](scanner.matcher.stack, scanner.matcher.timeline.n_labels)
    return 0


cdef inline int first_frontiers(
    Scanner* scanner, const Outline* outline, int32_t label, Frontiers* new
) except -1 nogil:
    """Sets `new` to the state of the pattern that is just this label."""
    cdef int32_t record = -1  # none yet
    cdef Frontier empty
    cdef int32_t i
    new.each = take_array[Frontier](scanner.matcher.stack, outline.count[label])
    new.n = 0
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
    """Sets `new` to the state after one of the frequent extensions of `old`."""
    cdef int32_t i
    new.each = take_array[Frontier](scanner.matcher.stack, step.count)
    new.n = step.count
    for i in range(step.count):
        advance(&scanner.matcher, &old.each[step.holders[i]], step.symbol, &new.each[i])
        expect(new.each[i].n_states > 0, "a record that was counted for a pattern contains it")
    return 0


cdef inline Candidate* candidate_for(const Scanner* scanner, int32_t symbol) noexcept nogil:
    cdef Candidate* candidates = scanner.joins if is_joined(symbol) else scanner.steps
    return &candidates[label_in(symbol)]


cdef inline int count_frontiers(
    Scanner* scanner, const Frontiers* frontiers, Extension* extensions, int32_t n, int32_t min_count
) except -1 nogil:
    """Counts the extensions, and lists the holders of the frequent ones."""
    cdef Py_ssize_t i
    for i in range(n):
        candidate_for(scanner, extensions[i].symbol)[0] = Candidate(
            is_counted=True, extension=i, seen_in=NO_FRONTIER
        )
        extensions[i].count = 0

    cdef bint may_join = is_joined(extensions[n - 1].symbol)  # they are by symbol, so such ones come last
    cdef int32_t* found = NULL
    cdef Py_ssize_t n_found = 0
    for i in range(frontiers.n):
        found = reserve_array[int32_t](&scanner.found, n_found + n + 1, scanner.matcher.stack.budget)
        n_found += scan(scanner, &frontiers.each[i], i, found + n_found, n, may_join)
        found[n_found] = END_OF_FRONTIER
        n_found += 1
    for i in range(n):
        candidate_for(scanner, extensions[i].symbol).is_counted = False

    for i in range(n_found):
        if found[i] != END_OF_FRONTIER:
            extensions[found[i]].count += 1
    return list_holders(scanner.matcher.stack, found, n_found, extensions, n, min_count)


cdef inline int list_holders(
    Stack* stack,
    const int32_t* found,
    Py_ssize_t n_found,
    Extension* extensions,
    int32_t n,
    int32_t min_count,
) except -1 nogil:
    """Gives each frequent extension its `holders`. `found` is as in `Scanner.found`."""
    cdef Extension* extension
    cdef Py_ssize_t i
    for i in range(n):
        extensions[i].holders = NULL
        if extensions[i].count >= min_count:
            extensions[i].holders = take_array[int32_t](stack, extensions[i].count)

    # Each pointer moves along its list as that is filled, and is then moved back.
    cdef int32_t frontier = 0
    for i in range(n_found):
        if found[i] == END_OF_FRONTIER:
            frontier += 1
            continue
        extension = &extensions[found[i]]
        if extension.holders != NULL:
            extension.holders[0] = frontier
            extension.holders += 1
    for i in range(n):
        if extensions[i].holders != NULL:
            extensions[i].holders -= extensions[i].count
    return 0


cdef inline int32_t scan(
    Scanner* scanner, const Frontier* frontier, int32_t number, int32_t* found, int32_t most, bint may_join
) except -1 nogil:
    """Lists the extensions that the frontier with this number can take, and says how many they are.

    There are only `most` extensions, so it stops once it has found so many.
    """
    cdef const Matcher* matcher = &scanner.matcher
    cdef int32_t n = 0
    if can_step(matcher.constraints, window_of(matcher.constraints, frontier.record), frontier.elapsed):
        n += scan_states(scanner, frontier, number, found, most, joined=False)
    if may_join:
        n += scan_states(scanner, frontier, number, found + n, most - n, joined=True)
    return n


cdef inline int32_t scan_states(
    Scanner* scanner, const Frontier* frontier, int32_t number, int32_t* found, int32_t most, bint joined
) except -1 nogil:
    """Like `scan`, for only the extensions that are `joined` to the last step, or only the others."""
    cdef const Matcher* matcher = &scanner.matcher
    cdef const Timeline* timeline = matcher.timeline
    cdef const int32_t* label = timeline.label
    cdef const int64_t* least_earliest = timeline.least_earliest
    cdef int32_t start = timeline.start[frontier.record]
    cdef int32_t stop = timeline.start[frontier.record + 1]
    cdef int64_t window = window_of(matcher.constraints, frontier.record)
    cdef bint nested = matcher.triples.is_nested[frontier.record]
    cdef Candidate* candidates = scanner.joins if joined else scanner.steps
    cdef Candidate* candidate
    cdef const State* state
    cdef Interval interval
    cdef int32_t n = 0
    cdef int32_t i, event
    for i in range(frontier.n_states):
        if n == most:
            break
        poll(matcher.stack.budget)
        state = &frontier.states[i]
        interval = next_interval(matcher.constraints, window, state, joined)
        if interval.low > interval.high:
            continue
        for event in range(first_at_least(timeline.latest, start, stop, first_tick(interval)), stop):
            if 2 * least_earliest[event] > interval.high:  # an `Interval` is in half ticks
                break
            candidate = &candidates[label[event]]
            if not candidate.is_counted or candidate.seen_in == number:
                continue
            if 2 * timeline.earliest[event] > interval.high:
                continue
            if is_free(matcher.triples, state, matcher.triples.of_event[event], nested):
                candidate.seen_in = number
                found[n] = candidate.extension
                n += 1
    return n
