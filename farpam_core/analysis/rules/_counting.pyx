"""Grows patterns a label at a time from each event, and counts their occurrences: the makings of rules."""

from cython.parallel cimport prange, threadid
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t
from libcpp.algorithm cimport max_element, nth_element

import numpy as np

from farpam_core.runtime._control cimport (
    Budget, Buffer, Mark, add_patterns, close_buffer, poll, reserve, take, take_zeroed
)
from farpam_core.data._layout cimport Layout, Timeline, Triples, first_at_least, has_max_gap, window_of
from farpam_core.matching._matcher cimport Frontier, Matcher, Span, State, advance, next_span
from farpam_core.matching._occurrences cimport Index, Output, Run, Tasks, extend, start_at
from farpam_core.runtime.intrinsics cimport atomic_add, prefetch

ctypedef int64_t Delay

cdef enum:
    AHEAD = 12  # one label's events lie far apart, so what is known of them is fetched this many turns early


cdef struct Node:  # a pattern, as `grow` gives it
    int64_t parent  # among the nodes of its task, or -1
    int64_t label, n_occurrences, n_records
    int64_t n_ends  # different last events: many occurrences may share one
    Delay delay  # the median, from the step before to the last


cdef struct Hit:  # a label that can follow an occurrence
    int32_t label, occurrence, record, event
    Delay delay


cdef struct Ending:  # the hits of one label at the greatest length, where only their sums are needed
    int32_t n_hits, n_records, n_ends
    int32_t record, event  # of the last hit
    Buffer delays


cdef struct Wanted:
    int64_t min_occurrences, min_records
    double min_confidence  # this and `is_end` apply only to patterns of the greatest length
    const uint8_t* is_end
    int max_length


cdef struct Grower:  # one thread's
    Matcher* matcher
    const Wanted* wanted
    Buffer hits
    Py_ssize_t n_hits
    int64_t turn  # rises with each occurrence looked at
    int64_t* seen  # per label, the last turn in which it was tried
    Py_ssize_t* tally  # per label; all 0 between uses
    Ending* endings  # per label; without hits between uses
    int32_t* ended  # the labels whose endings have hits
    char padding[64]


def grow(
    Layout layout,
    const int32_t[::1] first_labels,
    const uint8_t[::1] is_end,
    int max_length,
    int64_t min_occurrences,
    int64_t min_records,
    double min_confidence,
):
    """The patterns that occur often enough, as a matrix with a `Node` in each row."""
    cdef Tasks tasks = Tasks(layout, first_labels.shape[0])
    cdef Wanted wanted = Wanted(min_occurrences, min_records, min_confidence, &is_end[0], max_length)
    cdef int n_threads = layout.control.n_threads, thread
    cdef Grower* growers = <Grower*>take_zeroed(&layout.stack, n_threads * sizeof(Grower))
    cdef Py_ssize_t i, n_labels = layout.timeline.n_labels
    layout.stack.budget.work_total = layout.timeline.n_events
    for thread in range(n_threads):
        growers[thread].matcher, growers[thread].wanted = &tasks.matchers.slots[thread].matcher, &wanted
        growers[thread].seen = <int64_t*>take_zeroed(&layout.stack, (n_labels + 8) * sizeof(int64_t))
        growers[thread].tally = <Py_ssize_t*>take_zeroed(&layout.stack, (n_labels + 8) * sizeof(Py_ssize_t))
        growers[thread].endings = <Ending*>take_zeroed(&layout.stack, (n_labels + 2) * sizeof(Ending))
        growers[thread].ended = <int32_t*>take(&layout.stack, (n_labels + 16) * sizeof(int32_t))
    try:
        for i in prange(tasks.n_tasks, nogil=True, num_threads=n_threads, schedule="dynamic"):
            grow_label(&growers[threadid()], &tasks.index, first_labels[i], &tasks.outputs[i])
    finally:
        for thread in range(n_threads):
            close_buffer(&growers[thread].hits, layout.stack.budget)
            for i in range(n_labels):
                close_buffer(&growers[thread].endings[i].delays, layout.stack.budget)
    starts, nodes = tasks.joined(np.dtype((np.int64, sizeof(Node) // sizeof(int64_t))))
    nodes[:, 0] += np.repeat(starts[:tasks.n_tasks], np.diff(starts)) * (nodes[:, 0] >= 0)
    return nodes


cdef int grow_label(Grower* grower, const Index* index, int32_t label, Output* output) except -1 nogil:
    cdef Matcher* matcher = grower.matcher
    cdef const Run* runs = index.runs + index.first_run[label]
    cdef int32_t n_runs = index.first_run[label + 1] - index.first_run[label], n = 0, run, triple
    for run in range(n_runs):
        n += runs[run].stop - runs[run].start
    if n < grower.wanted.min_occurrences or n_runs < grower.wanted.min_records:
        return 0
    cdef Mark mark = matcher.stack.at
    cdef State* states = <State*>take(matcher.stack, n * sizeof(State))
    cdef Frontier* frontiers = <Frontier*>take(matcher.stack, n * sizeof(Frontier))
    n = 0
    for run in range(n_runs):
        prefetch(&matcher.triples.latest[runs[min(run + AHEAD, n_runs - 1)].start])
        for triple in range(runs[run].start, runs[run].stop):
            frontiers[n] = start_at(matcher, runs[run].record, triple, &states[n])
            n += 1
    (<Node*>extend(output, sizeof(Node), matcher))[0] = Node(-1, label, n, n_runs, n, 0)
    grow_children(grower, frontiers, n, 2, output)
    atomic_add(&matcher.stack.budget.work_done, n)
    matcher.stack.at = mark
    return 0


cdef int grow_children(
    Grower* grower, const Frontier* frontiers, int32_t n, int length, Output* output
) except -1 nogil:
    """Adds the patterns of this length, and longer, that begin with the last one in the output."""
    cdef Matcher* matcher = grower.matcher
    cdef const Wanted* wanted = grower.wanted
    cdef int64_t parent = output.size // sizeof(Node) - 1, n_records, n_ends
    cdef Py_ssize_t i, start = 0, stop, n_hits
    if length == wanted.max_length:
        return grow_leaves(grower, frontiers, n, parent, output)
    grower.n_hits = 0
    for i in range(n):
        list_hits(grower, &frontiers[i], i, n)
    cdef Hit* hits = by_label(grower, &n_hits)
    cdef Mark mark = matcher.stack.at
    cdef Frontier* children
    cdef Delay* delays
    while start < n_hits:
        stop, n_records, n_ends = start + 1, 1, 1
        while stop < n_hits and hits[stop].label == hits[start].label:
            n_records += hits[stop].record != hits[stop - 1].record
            n_ends += hits[stop].event != hits[stop - 1].event
            stop += 1
        if n_records >= wanted.min_records:
            add_patterns(matcher.stack.budget, 1)
            delays = <Delay*>take(matcher.stack, (stop - start) * sizeof(Delay))
            for i in range(start, stop):
                delays[i - start] = hits[i].delay
            (<Node*>extend(output, sizeof(Node), matcher))[0] = Node(
                parent, hits[start].label, stop - start, n_records, n_ends, median(delays, stop - start)
            )
            children = frontiers_after(matcher, frontiers, hits + start, stop - start)
            grow_children(grower, children, stop - start, length + 1, output)
            matcher.stack.at = mark
        start = stop
    return 0


cdef int grow_leaves(
    Grower* grower, const Frontier* frontiers, int32_t n, int64_t parent, Output* output
) except -1 nogil:
    """Like `grow_children` at the greatest length, but keeps only the delay of each hit."""
    cdef Matcher* matcher = grower.matcher
    cdef const Wanted* wanted = grower.wanted
    cdef int64_t least = max(wanted.min_occurrences, <int64_t>(wanted.min_confidence * n))
    cdef int32_t i, label, n_ended = 0
    cdef Ending* ending
    cdef Delay delay
    cdef Hit hit
    for i in range(n):
        grower.n_hits = 0
        list_hits(grower, &frontiers[i], i, n)
        for hit in (<Hit*>grower.hits.data)[:grower.n_hits]:
            if wanted.is_end[hit.label]:
                grower.ended[n_ended] = hit.label
                n_ended += grower.endings[hit.label].n_hits == 0
                add_hit(&grower.endings[hit.label], hit, matcher.stack.budget)
    for label in grower.ended[:n_ended]:
        ending = &grower.endings[label]
        if ending.n_hits >= least and ending.n_records >= wanted.min_records:
            add_patterns(matcher.stack.budget, 1)
            delay = median(<Delay*>ending.delays.data, ending.n_hits)
            (<Node*>extend(output, sizeof(Node), matcher))[0] = Node(
                parent, label, ending.n_hits, ending.n_records, ending.n_ends, delay
            )
        ending.n_hits = ending.n_records = ending.n_ends = 0
    return 0


cdef inline int add_hit(Ending* ending, Hit hit, Budget* budget) except -1 nogil:
    (<Delay*>reserve(&ending.delays, (ending.n_hits + 1) * sizeof(Delay), budget))[ending.n_hits] = hit.delay
    ending.n_records += (ending.n_hits == 0) | (hit.record != ending.record)
    ending.n_ends += (ending.n_hits == 0) | (hit.event != ending.event)
    ending.n_hits, ending.record, ending.event = ending.n_hits + 1, hit.record, hit.event
    return 0


cdef Frontier* frontiers_after(
    Matcher* matcher, const Frontier* frontiers, const Hit* hits, Py_ssize_t n
) except NULL nogil:
    cdef Frontier* children = <Frontier*>take(matcher.stack, n * sizeof(Frontier))
    cdef Py_ssize_t i
    if not is_greedy(matcher):
        for i in range(n):
            advance(matcher, &frontiers[hits[i].occurrence], hits[i].label, &children[i])
        return children
    cdef State* states = <State*>take(matcher.stack, n * sizeof(State))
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
    return matcher.timeline.is_exact and matcher.rules.strict and not has_max_gap(matcher.rules)


cdef inline Delay median(Delay* delays, Py_ssize_t n) noexcept nogil:
    nth_element(delays, delays + n // 2, delays + n)
    if n & 1:
        return delays[n // 2]
    return (max_element(delays, delays + n // 2)[0] + delays[n // 2]) >> 1


cdef inline int list_hits(
    Grower* grower, const Frontier* frontier, int32_t occurrence, int32_t n_occurrences
) except -1 nogil:
    """Tries the labels of the events in reach, or those of the whole record if they are fewer."""
    cdef Matcher* matcher = grower.matcher
    cdef const Timeline* timeline = matcher.timeline
    cdef const Triples* triples = matcher.triples
    cdef int32_t record = frontier.record, i, label
    cdef Span reach = Span(INT64_MAX, INT64_MIN), span
    poll(matcher.stack.budget)
    if occurrence + 2 * AHEAD < n_occurrences:  # GCC would drop a function that did only this
        prefetch(&triples.event[frontier[2 * AHEAD].states.triple])
        i = triples.event[frontier[AHEAD].states.triple]
        prefetch(timeline.latest + i)
        prefetch(timeline.latest + i + 6)
        prefetch(timeline.label + i + 1)
    for i in range(frontier.n_states):
        span = next_span(matcher.rules, window_of(matcher.rules, record), &frontier.states[i], False)
        reach = Span(min(reach.low, span.low), max(reach.high, span.high))
    cdef int32_t n_runs = triples.first_run[record + 1] - triples.first_run[record]
    cdef int32_t end = timeline.start[record + 1], last = triples.event[frontier.states.triple]
    cdef bint is_plain = is_greedy(matcher)
    cdef int32_t first = last + 1
    if not is_plain or first < end and 2 * timeline.latest[first] < reach.low:
        first = first_at_least(timeline.latest, timeline.start[record], end, (reach.low + 1) >> 1)
    cdef Hit* hits = <Hit*>reserve(&grower.hits, (grower.n_hits + n_runs) * sizeof(Hit), matcher.stack.budget)
    cdef Py_ssize_t far = first + <Py_ssize_t>n_runs * (16 if is_plain else 2)
    if far < end and is_reached(timeline, min(far, first + 5), reach) and is_reached(timeline, far, reach):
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
        if is_plain:
            hits[grower.n_hits] = Hit(label, occurrence, record, i, timeline.latest[i] - last_time)
            grower.n_hits += 1
        else:
            try_label(grower, frontier, occurrence, label)
    return 0


cdef inline bint is_reached(const Timeline* timeline, Py_ssize_t event, Span reach) noexcept nogil:
    return 2 * timeline.least_earliest[event] <= reach.high


cdef inline int try_label(
    Grower* grower, const Frontier* frontier, int32_t occurrence, int32_t label
) except -1 nogil:
    cdef const Triples* triples = grower.matcher.triples
    cdef Mark mark = grower.matcher.stack.at
    cdef Frontier child
    cdef Delay delay
    advance(grower.matcher, frontier, label, &child)
    if child.n_states:
        delay = middle(triples, child.states.triple) - middle(triples, child.states.previous.triple)
        (<Hit*>grower.hits.data)[grower.n_hits] = Hit(
            label, occurrence, frontier.record, triples.event[child.states.triple], delay
        )
        grower.n_hits += 1
    grower.matcher.stack.at = mark
    return 0


cdef inline int64_t middle(const Triples* triples, int32_t triple) noexcept nogil:
    return (triples.earliest[triple] + triples.latest[triple]) >> 1


cdef Hit* by_label(Grower* grower, Py_ssize_t* n_kept) except NULL nogil:
    """The hits of the labels that have enough, label by label. Labels without hits cost no time."""
    cdef const Hit* hits = <Hit*>grower.hits.data
    cdef Py_ssize_t* tally = grower.tally
    cdef Py_ssize_t i, n_labels = 0, size
    cdef int32_t label
    cdef int32_t* labels = <int32_t*>take(
        grower.matcher.stack, (min(grower.n_hits, grower.matcher.timeline.n_labels) + 1) * sizeof(int32_t)
    )
    for i in range(grower.n_hits):
        labels[n_labels] = hits[i].label
        n_labels += tally[hits[i].label] == 0
        tally[hits[i].label] += 1
    n_kept[0] = 0
    for label in labels[:n_labels]:
        size, tally[label] = tally[label], -1
        if size >= grower.wanted.min_occurrences:
            tally[label] = n_kept[0]
            n_kept[0] += size
    cdef Hit* kept = <Hit*>take(grower.matcher.stack, n_kept[0] * sizeof(Hit))
    for i in range(grower.n_hits):
        if tally[hits[i].label] >= 0:
            kept[tally[hits[i].label]] = hits[i]
            tally[hits[i].label] += 1
    for label in labels[:n_labels]:
        tally[label] = 0
    return kept
