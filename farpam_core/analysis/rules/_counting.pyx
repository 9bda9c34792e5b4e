"""Counts the occurrences of patterns, from which `counting.py` makes rules.

An *occurrence* is an event from which a pattern can be completed. Each task starts from all the events of one
label and grows patterns depth first, a label at a time, with the matcher's frontier for each occurrence.
Under `ties=together` a label may also join the last step, but not in a pattern of the greatest length: that
is no rule's condition, and the label that follows a condition has a step of its own.
"""

cimport cython
from cython.parallel cimport prange, threadid
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t
from libc.string cimport memset
from libcpp.algorithm cimport max_element, nth_element

import numpy as np

from farpam_core.runtime._control cimport (
    Budget, Buffer, Mark, Stack,
    add_patterns, close_buffer, poll, release, reserve_array, take_array, take_zeros
)
from farpam_core.data._layout cimport (
    JOINED, NO_LIMIT, Layout, MatchConstraints, Timeline, Triples,
    first_at_least, has_max_gap, label_in, window_of
)
from farpam_core.matching._matcher cimport (
    Frontier, Interval, Matcher, State, advance, first_tick, next_interval
)
from farpam_core.matching._occurrences cimport Index, Output, Run, Tasks, extend, start_at
from farpam_core.runtime.intrinsics cimport (
    CACHE_LINE, atomic_add, expect, one_if, plus_cache_line, prefetch
)

ctypedef int64_t Delay  # ticks

cdef enum:
    AHEAD = 12  # one label's events lie far apart, so what is known of them is fetched this many turns early
    LIKELY_REACH = 5  # how many events after an occurrence are commonly in its reach
    # Trying one label with the matcher costs about as much as looking at this many events in reach.
    EVENTS_PER_TRY_IF_GREEDY = 16
    EVENTS_PER_TRY = 2
    NO_PARENT = -1
    TOO_RARE = -1  # in `Grower.tally`


cdef struct Chance:  # how often a label would follow a condition; see `chance.py`
    double by_time, by_shuffling


cdef struct GrownPattern:  # a row of the matrix that `grow` gives
    int64_t parent  # among the patterns of its task, or NO_PARENT
    int64_t symbol, n_occurrences, n_records
    int64_t n_ends  # different last events: many occurrences may share one
    int64_t end_sum  # of the places of those events, by which two patterns with the same ones are known
    Delay delay  # the median, from the step before to the last
    Chance chance  # of its last label after its parent; 0 unless it is a rule that is wanted


cdef struct LabelHit:  # a label that can follow an occurrence
    int32_t label, occurrence, record, event
    Delay delay


cdef struct Ending:  # the hits of one label at the greatest length, where only their sums are needed
    int32_t n_hits, n_records, n_ends
    int64_t end_sum
    int32_t record, event  # of the last hit
    Buffer delays  # of `Delay`


cdef struct Wanted:  # which patterns are kept
    int64_t min_occurrences, min_records
    double min_confidence  # this and `is_then` apply to rules; a shorter pattern is kept without them
    double min_single_confidence  # in place of that, if the condition is one event
    const uint8_t* is_then  # per label: whether a pattern may end in it
    int max_length


cdef struct Grower:  # one thread's working memory
    Matcher* matcher
    const Wanted* wanted
    # The matcher keeps far fewer states for a step that no label will join, so it gets `strict` for those.
    const MatchConstraints* given
    const MatchConstraints* strict
    const MatchConstraints* reach  # those on the step to the label of a given rule
    const RateTable* rates
    Buffer hits  # of `LabelHit`
    Py_ssize_t n_hits
    int64_t turn  # rises with each occurrence looked at
    int64_t* seen  # per label, the last turn in which it was tried
    Py_ssize_t* tally  # per label; all 0 between uses
    Ending* endings  # per label; without hits between uses
    int32_t* ended  # the labels whose endings have hits
    char padding[CACHE_LINE]


include "chance.pxi"


@cython.final
@cython.no_gc_clear
cdef class Growers:
    """A grower for each thread, and what they share. Unless `wanted` is changed, any pattern is wanted."""

    cdef Tasks tasks
    cdef Grower* each
    cdef int n
    cdef Wanted wanted
    cdef MatchConstraints strict, reach
    cdef RateTable rates

    def __init__(self, Layout layout, rates, reach, Py_ssize_t n_tasks):
        self.tasks = Tasks(layout, n_tasks)
        self.rates = rate_table(rates)
        self.strict = layout.constraints
        self.strict.together = False
        self.reach = self.strict
        self.reach.window = NO_LIMIT if reach.window is None else reach.window
        self.reach.max_gap = NO_LIMIT if reach.max_gap is None else reach.max_gap
        self.reach.min_gap = reach.min_gap
        self.each = take_zeros[Grower](&layout.stack, layout.control.n_threads)
        self.n = layout.control.n_threads
        for thread in range(self.n):
            self.open_grower(thread, layout)

    cdef int open_grower(self, int thread, Layout layout) except -1:
        cdef Grower* grower = &self.each[thread]
        cdef Stack* stack = &layout.stack
        cdef Py_ssize_t n_labels = layout.timeline.n_labels
        grower.matcher = &self.tasks.matchers.slots[thread].matcher
        grower.matcher.constraints = &self.strict
        grower.wanted = &self.wanted
        grower.given = &layout.constraints
        grower.strict = &self.strict
        grower.reach = &self.reach
        grower.rates = &self.rates
        grower.seen = take_zeros[int64_t](stack, plus_cache_line(n_labels, sizeof(int64_t)))
        grower.tally = take_zeros[Py_ssize_t](stack, plus_cache_line(n_labels, sizeof(Py_ssize_t)))
        grower.endings = take_zeros[Ending](stack, plus_cache_line(n_labels, sizeof(Ending)))
        # `grow_leaves` may write one item past the labels, which the slack also allows for.
        grower.ended = take_array[int32_t](stack, plus_cache_line(n_labels, sizeof(int32_t)))
        return 0

    def __dealloc__(self):
        cdef int thread
        cdef int32_t label
        for thread in range(self.n):
            close_buffer(&self.each[thread].hits, self.tasks.layout.stack.budget)
            if self.each[thread].endings == NULL:
                continue
            for label in range(self.tasks.layout.timeline.n_labels):
                close_buffer(&self.each[thread].endings[label].delays, self.tasks.layout.stack.budget)


include "given.pxi"


def grow(
    Layout layout,
    rates,
    const int32_t[::1] first_labels,
    const uint8_t[::1] is_then,
    int max_length,
    int64_t min_occurrences,
    int64_t min_records,
    double min_confidence,
    double min_single_confidence,
):
    """The patterns that begin with `first_labels` and occur often enough: a matrix of `GrownPattern`."""
    cdef Growers growers = Growers(layout, rates, layout.records.constraints, first_labels.shape[0])
    cdef Grower* each = growers.each
    cdef int n_threads = growers.n
    cdef Tasks tasks = growers.tasks
    cdef const Index* index = &tasks.index
    cdef Output* outputs = tasks.outputs
    cdef Py_ssize_t i
    growers.wanted = Wanted(
        min_occurrences, min_records, min_confidence, min_single_confidence, &is_then[0], max_length
    )
    layout.stack.budget.work_total = layout.timeline.n_events
    for i in prange(tasks.n_tasks, nogil=True, num_threads=n_threads, schedule="dynamic"):
        grow_label(&each[threadid()], index, first_labels[i], &outputs[i])
    n_columns = sizeof(GrownPattern) // sizeof(int64_t)
    starts, patterns = tasks.concatenated(np.dtype((np.int64, n_columns)))
    # Parents are renumbered from the rows of their task to those of the whole matrix.
    parents = patterns[:, 0]
    task_starts = np.repeat(starts[:tasks.n_tasks], np.diff(starts))
    np.add(parents, task_starts, out=parents, where=parents != NO_PARENT)
    return patterns


cdef inline GrownPattern new_pattern(
    int64_t parent, int32_t symbol, int64_t n_occurrences, int64_t n_records, int64_t n_ends
) noexcept nogil:
    """Its other fields are 0."""
    cdef GrownPattern pattern
    memset(&pattern, 0, sizeof(GrownPattern))
    pattern.parent = parent
    pattern.symbol = symbol
    pattern.n_occurrences = n_occurrences
    pattern.n_records = n_records
    pattern.n_ends = n_ends
    return pattern


cdef inline int write_pattern(Output* output, GrownPattern pattern, Matcher* matcher) except -1 nogil:
    (<GrownPattern*>extend(output, sizeof(GrownPattern), matcher))[0] = pattern
    return 0


cdef inline int32_t n_events_of(const Index* index, int32_t label) noexcept nogil:
    cdef int32_t n = 0
    cdef int32_t run
    for run in range(index.first_run[label], index.first_run[label + 1]):
        n += index.runs[run].stop - index.runs[run].start
    return n


cdef Frontier* frontiers_of(Matcher* matcher, const Index* index, int32_t label, int32_t n) except NULL nogil:
    """A frontier for each of the label's `n` events."""
    cdef const Run* runs = index.runs + index.first_run[label]
    cdef int32_t n_runs = index.first_run[label + 1] - index.first_run[label]
    cdef State* states = take_array[State](matcher.stack, n)
    cdef Frontier* frontiers = take_array[Frontier](matcher.stack, n)
    cdef int32_t i = 0
    cdef int32_t run, triple
    for run in range(n_runs):
        prefetch(&matcher.triples.latest[runs[min(run + AHEAD, n_runs - 1)].start])
        for triple in range(runs[run].start, runs[run].stop):
            frontiers[i] = start_at(matcher, runs[run].record, triple, &states[i])
            i += 1
    return frontiers


cdef int grow_label(Grower* grower, const Index* index, int32_t label, Output* output) except -1 nogil:
    """Adds all the patterns that begin with the label. It has one run in each record that has it."""
    cdef Matcher* matcher = grower.matcher
    cdef int32_t n_runs = index.first_run[label + 1] - index.first_run[label]
    cdef int32_t n = n_events_of(index, label)
    if n < grower.wanted.min_occurrences or n_runs < grower.wanted.min_records:
        return 0
    cdef Mark mark = matcher.stack.at
    cdef GrownPattern single = new_pattern(NO_PARENT, label, n_occurrences=n, n_records=n_runs, n_ends=n)
    write_pattern(output, single, matcher)
    grow_children(grower, frontiers_of(matcher, index, label, n), n, length=2, output=output)
    atomic_add(&matcher.stack.budget.work_done, n)
    release(matcher.stack, mark)
    return 0


cdef int grow_children(
    Grower* grower, const Frontier* frontiers, int32_t n, int length, Output* output
) except -1 nogil:
    """Adds the patterns of this length, and longer, that begin with the last one in the output.

    That one has `n` occurrences, with these frontiers.
    """
    cdef int64_t parent = output.size // sizeof(GrownPattern) - 1
    if length == grower.wanted.max_length:
        return grow_leaves(grower, frontiers, n, parent, output)
    grow_branches(grower, frontiers, n, parent, 0, length, output)
    if grower.given.together:
        grow_branches(grower, frontiers, n, parent, JOINED, length, output)
    return 0


cdef int grow_branches(
    Grower* grower,
    const Frontier* frontiers,
    int32_t n,
    int64_t parent,
    int32_t joined,
    int length,
    Output* output,
) except -1 nogil:
    """Like `grow_children`, for the labels that join the last step if `joined` is JOINED, or else follow."""
    cdef Matcher* matcher = grower.matcher
    cdef const Wanted* wanted = grower.wanted
    cdef bint may_be_joined = grower.given.together and length + 1 < wanted.max_length
    cdef Mark before_hits = matcher.stack.at
    cdef Py_ssize_t n_hits
    cdef LabelHit* hits = hits_by_label(grower, frontiers, n, joined, &n_hits)
    cdef Sample sample = Sample(NULL, 0)
    if n_hits and not joined:
        take_sample(grower, frontiers, n, &sample)
    cdef Mark mark = matcher.stack.at
    cdef Py_ssize_t start = 0
    cdef Frontier* children
    cdef GrownPattern pattern
    while start < n_hits:
        pattern = sum_first_label(hits + start, n_hits - start, parent)
        if pattern.n_records >= wanted.min_records:
            add_patterns(matcher.stack.budget, 1)
            pattern.delay = median_delay(matcher.stack, hits + start, pattern.n_occurrences)
            if not joined and is_wanted(wanted, pattern.symbol, pattern.n_occurrences, n, length):
                pattern.chance = chance_of(grower.rates, &sample, pattern.symbol)
            pattern.symbol |= joined
            write_pattern(output, pattern, matcher)
            children = frontiers_after(grower, frontiers, hits + start, &pattern, may_be_joined)
            grow_children(grower, children, pattern.n_occurrences, length + 1, output)
            release(matcher.stack, mark)
        start += pattern.n_occurrences
    release(matcher.stack, before_hits)
    return 0


cdef inline bint is_wanted(
    const Wanted* wanted, int32_t then, int64_t n_followed, int32_t n, int length
) noexcept nogil:
    """Whether a rule of this length is wanted whose label followed so many of `n` occurrences."""
    if not wanted.is_then[then] or n_followed < wanted.min_occurrences:
        return False
    cdef double least = wanted.min_single_confidence if length == 2 else wanted.min_confidence
    return <double>n_followed / n >= least


cdef LabelHit* hits_by_label(
    Grower* grower, const Frontier* frontiers, int32_t n, int32_t joined, Py_ssize_t* n_hits
) except NULL nogil:
    """The labels that join the occurrences' last step if `joined` is JOINED, or else that follow it."""
    cdef int32_t i
    grower.n_hits = 0
    for i in range(n):
        if joined:
            list_joining_hits(grower, &frontiers[i], i)
        else:
            list_hits(grower, &frontiers[i], i, n)
    return by_label(grower, n_hits)


cdef inline GrownPattern sum_first_label(
    const LabelHit* hits, Py_ssize_t n_hits, int64_t parent
) noexcept nogil:
    """The pattern, but for its delay and chance, of the hits at the front that have one label."""
    cdef GrownPattern pattern = new_pattern(parent, hits[0].label, n_occurrences=1, n_records=1, n_ends=1)
    pattern.end_sum = hits[0].event
    cdef Py_ssize_t i
    for i in range(1, n_hits):
        if hits[i].label != pattern.symbol:
            break
        pattern.n_occurrences += 1
        pattern.n_records += one_if(hits[i].record != hits[i - 1].record)
        pattern.n_ends += one_if(hits[i].event != hits[i - 1].event)
        pattern.end_sum += hits[i].event * one_if(hits[i].event != hits[i - 1].event)
    return pattern


cdef int grow_leaves(
    Grower* grower, const Frontier* frontiers, int32_t n, int64_t parent, Output* output
) except -1 nogil:
    """Like `grow_children` at the greatest length, but keeps only the delay of each hit."""
    cdef Matcher* matcher = grower.matcher
    cdef const Wanted* wanted = grower.wanted
    cdef Mark mark = matcher.stack.at
    cdef Sample sample = Sample(NULL, 0)  # taken once a rule needs it
    cdef int32_t n_ended = 0
    cdef int32_t i, label
    cdef Ending* ending
    cdef bint is_frequent
    cdef GrownPattern leaf
    cdef LabelHit hit
    for i in range(n):
        grower.n_hits = 0
        list_hits(grower, &frontiers[i], i, n)
        for hit in (<LabelHit*>grower.hits.data)[:grower.n_hits]:
            if wanted.is_then[hit.label]:
                grower.ended[n_ended] = hit.label  # overwritten unless it is new
                n_ended += one_if(grower.endings[hit.label].n_hits == 0)
                add_hit(&grower.endings[hit.label], hit, matcher.stack.budget)
    for label in grower.ended[:n_ended]:
        ending = &grower.endings[label]
        is_frequent = ending.n_records >= wanted.min_records
        if is_frequent and is_wanted(wanted, label, ending.n_hits, n, wanted.max_length):
            add_patterns(matcher.stack.budget, 1)
            if sample.n == 0:
                take_sample(grower, frontiers, n, &sample)
            leaf = new_pattern(parent, label, ending.n_hits, ending.n_records, ending.n_ends)
            leaf.end_sum = ending.end_sum
            leaf.delay = median(<Delay*>ending.delays.data, ending.n_hits)
            leaf.chance = chance_of(grower.rates, &sample, label)
            write_pattern(output, leaf, matcher)
        ending.n_hits = 0
        ending.n_records = 0
        ending.n_ends = 0
        ending.end_sum = 0
    release(matcher.stack, mark)
    return 0


cdef inline int add_hit(Ending* ending, LabelHit hit, Budget* budget) except -1 nogil:
    cdef Delay* delays = reserve_array[Delay](&ending.delays, ending.n_hits + 1, budget)
    delays[ending.n_hits] = hit.delay
    cdef bint is_first = ending.n_hits == 0
    ending.n_records += one_if(is_first | (hit.record != ending.record))
    cdef bint is_new_end = is_first | (hit.event != ending.event)
    ending.n_ends += one_if(is_new_end)
    ending.end_sum += hit.event * one_if(is_new_end)
    ending.n_hits += 1
    ending.record = hit.record
    ending.event = hit.event
    return 0


cdef Frontier* frontiers_after(
    Grower* grower,
    const Frontier* frontiers,
    const LabelHit* hits,
    const GrownPattern* pattern,
    bint may_be_joined,
) except NULL nogil:
    """For each of the hits that make the pattern, the frontier of its occurrence."""
    cdef Matcher* matcher = grower.matcher
    cdef Py_ssize_t n = pattern.n_occurrences
    cdef Frontier* children = take_array[Frontier](matcher.stack, n)
    cdef Py_ssize_t i
    if may_be_joined or not is_greedy(matcher):
        matcher.constraints = grower.given if may_be_joined else grower.strict
        for i in range(n):
            advance(matcher, &frontiers[hits[i].occurrence], pattern.symbol, &children[i])
        matcher.constraints = grower.strict
        return children
    cdef State* states = take_array[State](matcher.stack, n)
    for i in range(n):
        if i + 2 * AHEAD < n:
            prefetch(&matcher.triples.of_event[hits[i + 2 * AHEAD].event])
            prefetch(&frontiers[hits[i + 2 * AHEAD].occurrence])
            prefetch(&matcher.triples.latest[matcher.triples.of_event[hits[i + AHEAD].event]])
            prefetch(&frontiers[hits[i + AHEAD].occurrence].states.first)
        children[i] = start_at(matcher, hits[i].record, matcher.triples.of_event[hits[i].event], &states[i])
        states[i].first = frontiers[hits[i].occurrence].states.first
    return children


cdef inline bint is_greedy(const Matcher* matcher) noexcept nogil:
    """Whether a label's first event in reach can follow, and is the only one worth taking."""
    return matcher.timeline.is_exact and matcher.constraints.strict and not has_max_gap(matcher.constraints)


cdef inline Delay median_delay(Stack* stack, const LabelHit* hits, Py_ssize_t n) except? -1 nogil:
    cdef Delay* delays = take_array[Delay](stack, n)
    cdef Py_ssize_t i
    for i in range(n):
        delays[i] = hits[i].delay
    return median(delays, n)


cdef inline Delay median(Delay* delays, Py_ssize_t n) noexcept nogil:
    """Rounded down. It reorders the delays."""
    expect(n > 0, "a pattern that is kept has an occurrence")
    nth_element(delays, delays + n // 2, delays + n)
    if n & 1:
        return delays[n // 2]
    return (max_element(delays, delays + n // 2)[0] + delays[n // 2]) >> 1


cdef inline int list_hits(
    Grower* grower, const Frontier* frontier, int32_t occurrence, int32_t n_occurrences
) except -1 nogil:
    """Adds to `grower.hits` each label that can follow the occurrence.

    It tries the labels of the events in reach, or those of the whole record if that is less work. `frontier`
    points into an array with one for each occurrence, so that what the next ones need can be prefetched.
    """
    cdef Matcher* matcher = grower.matcher
    cdef const Timeline* timeline = matcher.timeline
    cdef const Triples* triples = matcher.triples
    cdef int32_t record = frontier.record
    cdef int32_t i, label
    poll(matcher.stack.budget)
    if occurrence + 2 * AHEAD < n_occurrences:  # GCC would drop a function that did only this
        prefetch(&triples.event[frontier[2 * AHEAD].states.triple])
        i = triples.event[frontier[AHEAD].states.triple]
        prefetch(timeline.latest + i)
        prefetch(timeline.latest + i + 1 + LIKELY_REACH)
        prefetch(timeline.label + i + 1)

    cdef Interval reach = reach_of(matcher, frontier)
    cdef bint is_greedy_step = is_greedy(matcher)
    cdef int32_t last = triples.event[frontier.states.triple]
    cdef int32_t end = timeline.start[record + 1]
    cdef int32_t first = last + 1  # the first event in reach
    if not is_greedy_step or (first < end and 2 * timeline.latest[first] < reach.low):
        first = first_at_least(timeline.latest, timeline.start[record], end, first_tick(reach))

    cdef int32_t n_runs = triples.first_run[record + 1] - triples.first_run[record]  # the most hits
    cdef LabelHit* hits = reserve_array[LabelHit](&grower.hits, grower.n_hits + n_runs, matcher.stack.budget)
    cdef Py_ssize_t events_per_try = EVENTS_PER_TRY_IF_GREEDY if is_greedy_step else EVENTS_PER_TRY
    cdef Py_ssize_t far = first + n_runs * events_per_try  # if this is in reach, trying each label is cheaper
    cdef Py_ssize_t near = min(far, first + LIKELY_REACH)  # asked about first, as it is in the cache
    if far < end and is_reached(timeline, near, reach) and is_reached(timeline, far, reach):
        for i in range(triples.first_run[record], triples.first_run[record + 1]):
            try_label(grower, frontier, occurrence, triples.run_label[i])
        return 0
    grower.turn += 1
    cdef int64_t last_time = timeline.latest[last]
    for i in range(first, end):
        if not is_reached(timeline, i, reach):
            break
        label = timeline.label[i]
        if grower.seen[label] == grower.turn:
            continue
        grower.seen[label] = grower.turn
        if is_greedy_step:
            expect(has_room_for_hit(grower), "an occurrence has at most one hit for each label")
            hits[grower.n_hits] = LabelHit(label, occurrence, record, i, timeline.latest[i] - last_time)
            grower.n_hits += 1
        else:
            try_label(grower, frontier, occurrence, label)
    return 0


cdef inline int list_joining_hits(
    Grower* grower, const Frontier* frontier, int32_t occurrence
) except -1 nogil:
    """Adds to `grower.hits` each label that can join the occurrence's last step. A step's labels rise."""
    cdef Matcher* matcher = grower.matcher
    cdef const Timeline* timeline = matcher.timeline
    cdef const Triples* triples = matcher.triples
    cdef int32_t record = frontier.record
    cdef int32_t end = timeline.start[record + 1]
    cdef int32_t last_label = triples.label[frontier.states.triple]
    cdef int32_t n_runs = triples.first_run[record + 1] - triples.first_run[record]  # the most hits
    cdef LabelHit* hits = reserve_array[LabelHit](&grower.hits, grower.n_hits + n_runs, matcher.stack.budget)
    cdef int32_t i, label, state
    cdef int32_t first = timeline.start[record]  # the states rise in time, so no event is looked at twice
    cdef Interval step
    poll(matcher.stack.budget)
    grower.turn += 1
    for state in range(frontier.n_states):
        step = frontier.states[state].last
        if timeline.is_exact:  # events at one time are in order of their labels
            first = triples.event[frontier.states[state].triple] + 1
        else:
            first = first_at_least(timeline.latest, first, end, first_tick(step))
        while first < end and is_reached(timeline, first, step):
            i = first
            first += 1
            label = timeline.label[i]
            if label <= last_label or grower.seen[label] == grower.turn:
                continue
            grower.seen[label] = grower.turn
            if timeline.is_exact:
                expect(has_room_for_hit(grower), "an occurrence has at most one hit for each label")
                hits[grower.n_hits] = LabelHit(label, occurrence, record, i, delay=0)
                grower.n_hits += 1
            else:
                try_label(grower, frontier, occurrence, label | JOINED)
    return 0


cdef inline bint has_room_for_hit(const Grower* grower) noexcept nogil:
    return (grower.n_hits + 1) * sizeof(LabelHit) <= grower.hits.size


cdef inline Interval reach_of(const Matcher* matcher, const Frontier* frontier) noexcept nogil:
    """When the next step can be, after any state of the frontier, in the matcher's half ticks."""
    cdef int64_t window = window_of(matcher.constraints, frontier.record)
    cdef Interval reach = Interval(INT64_MAX, INT64_MIN)
    cdef Interval own
    cdef int32_t i
    for i in range(frontier.n_states):
        own = next_interval(matcher.constraints, window, &frontier.states[i], joined=False)
        reach = Interval(min(reach.low, own.low), max(reach.high, own.high))
    return reach


cdef inline bint is_reached(const Timeline* timeline, Py_ssize_t event, Interval reach) noexcept nogil:
    """Whether this event, or a later one of its record, begins before the reach ends."""
    return 2 * timeline.least_earliest[event] <= reach.high


cdef inline int try_label(
    Grower* grower, const Frontier* frontier, int32_t occurrence, int32_t symbol
) except -1 nogil:
    """Adds a hit if the matcher finds that the symbol can come next. `grower.hits` must have room."""
    cdef const Triples* triples = grower.matcher.triples
    cdef Mark mark = grower.matcher.stack.at
    cdef Frontier child
    cdef Delay delay
    advance(grower.matcher, frontier, symbol, &child)
    if child.n_states:
        delay = middle(triples, child.states) - middle(triples, child.states.previous)
        expect(has_room_for_hit(grower), "an occurrence has at most one hit for each label of its record")
        (<LabelHit*>grower.hits.data)[grower.n_hits] = LabelHit(
            label_in(symbol), occurrence, frontier.record, triples.event[child.states.triple], delay
        )
        grower.n_hits += 1
    release(grower.matcher.stack, mark)
    return 0


cdef inline int64_t middle(const Triples* triples, const State* state) noexcept nogil:
    """The time of the state's last event, or of its moment."""
    if state.triple == NO_TRIPLE:
        return (state.last.low + state.last.high) >> 2
    return (triples.earliest[state.triple] + triples.latest[state.triple]) >> 1


cdef LabelHit* by_label(Grower* grower, Py_ssize_t* n_kept) except NULL nogil:
    """The hits of the labels that have enough, label by label. Labels without hits cost no time."""
    cdef const LabelHit* hits = <LabelHit*>grower.hits.data
    cdef Py_ssize_t* tally = grower.tally
    cdef Py_ssize_t n_labels = 0
    cdef Py_ssize_t i, size
    cdef int32_t label
    cdef Py_ssize_t most_labels = min(grower.n_hits, grower.matcher.timeline.n_labels)
    cdef int32_t* labels = take_array[int32_t](grower.matcher.stack, most_labels + 1)
    for i in range(grower.n_hits):
        labels[n_labels] = hits[i].label  # overwritten unless it is new; hence the one spare place
        n_labels += one_if(tally[hits[i].label] == 0)
        tally[hits[i].label] += 1
    # From here, a label's tally is the place for its next hit.
    n_kept[0] = 0
    for label in labels[:n_labels]:
        size = tally[label]
        tally[label] = TOO_RARE
        if size >= grower.wanted.min_occurrences:
            tally[label] = n_kept[0]
            n_kept[0] += size
    cdef LabelHit* kept = take_array[LabelHit](grower.matcher.stack, n_kept[0])
    for i in range(grower.n_hits):
        if tally[hits[i].label] != TOO_RARE:
            kept[tally[hits[i].label]] = hits[i]
            tally[hits[i].label] += 1
    for label in labels[:n_labels]:
        tally[label] = 0
    return kept
