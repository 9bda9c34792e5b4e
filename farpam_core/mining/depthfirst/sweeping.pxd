# Counting on EMBEDDINGS: one pass over the events that are free after each embedding counts all extensions.
#
# Where the stretches of two embeddings overlap, the later is as a rule the better one to go on from. So each
# event is looked at about once, however wide the window is.

from libc.stdint cimport INT32_MAX, INT64_MAX, INT64_MIN, int32_t, int64_t, uint8_t

from farpam_core.data._layout cimport Timeline, has_max_gap, has_window, is_joined, label_in
from farpam_core.matching._matcher cimport after_gap
from farpam_core.mining.depthfirst.dominance cimport Embedding, EmbeddingList
from farpam_core.mining.depthfirst.embeddings cimport Embeddings
from farpam_core.mining.depthfirst.extensions cimport Extension, Match, MatchList, count_steps
from farpam_core.mining.depthfirst.scratch cimport MatchCursor, Scratch, lane_end_label
from farpam_core.mining.depthfirst.segments cimport NO_CUT, Segments, add_occurrence
from farpam_core.runtime._control cimport poll, reserve_array, take_array
from farpam_core.runtime.intrinsics cimport one_if


cdef enum:
    # After about so many events, and so many more for each extension, it looks at whether to go on.
    EVENTS_PER_LOOK = 100
    EVENTS_PER_EXTENSION = 8


cdef struct Stretch:  # the events to look at for one embedding
    int32_t start, record_stop
    int64_t until  # in ticks: none that begins later


cdef inline int count_embeddings(
    Scratch* scratch, const Embeddings* embeddings, Extension* extensions, int32_t n, int32_t needed
) except -1 nogil:
    """Sets the extensions' counts. One that is below `needed` may come out too low."""
    cdef int32_t n_steps = count_steps(extensions, n)
    if n_steps:
        count_after(scratch, embeddings.stepping, extensions, n_steps, needed)
    if n_steps < n:
        count_after(scratch, embeddings.joining, extensions + n_steps, n - n_steps, needed)
    return 0


cdef inline int count_after(
    Scratch* scratch, EmbeddingList embeddings, Extension* extensions, int32_t n, int32_t needed
) except -1 nogil:
    cdef Segments* segments = scratch.segments
    cdef Py_ssize_t i
    for i in range(n):
        segments[label_in(extensions[i].symbol)] = Segments(count=0, cut=NO_CUT)

    cdef Py_ssize_t n_left = 0  # the openings that have not been finished; each adds at most 1 to a count
    for i in range(embeddings.n):
        n_left += one_if(is_last_of_opening(embeddings, i))
    cdef Py_ssize_t events_per_look = EVENTS_PER_LOOK + EVENTS_PER_EXTENSION * n
    cdef Py_ssize_t n_unlooked = events_per_look
    i = 0
    while i < embeddings.n:
        if n_unlooked >= events_per_look:
            n_unlooked = 0
            poll(scratch.stack.budget)
            if n_left < needed and highest_count(segments, extensions, n) + n_left < needed:
                break
            if not scratch.outline.plan.counts_occurrences:
                i = skip_if_all_seen(embeddings, i, segments, extensions, n)
        n_unlooked += 1 + sweep(scratch, &embeddings.each[i], stretch_of(scratch, embeddings, i))
        n_left -= one_if(is_last_of_opening(embeddings, i))
        i += 1
    for i in range(n):
        extensions[i].count = segments[label_in(extensions[i].symbol)].count
    return 0


cdef inline bint is_last_of_opening(EmbeddingList embeddings, Py_ssize_t i) noexcept nogil:
    return i + 1 == embeddings.n or embeddings.each[i + 1].opening != embeddings.each[i].opening


cdef inline Py_ssize_t highest_count(
    const Segments* segments, const Extension* extensions, int32_t n
) noexcept nogil:
    cdef Py_ssize_t highest = 0
    cdef int32_t i
    for i in range(n):
        highest = max(highest, <Py_ssize_t>segments[label_in(extensions[i].symbol)].count)
    return highest


cdef inline Py_ssize_t skip_if_all_seen(
    EmbeddingList embeddings, Py_ssize_t at, const Segments* segments, const Extension* extensions, int32_t n
) noexcept nogil:
    """Moves on to the record's last embedding if every extension has been counted in the record."""
    cdef int32_t i
    for i in range(n):
        if segments[label_in(extensions[i].symbol)].cut < embeddings.each[at].opening:
            return at
    while not is_last_of_opening(embeddings, at):
        at += 1
    return at


cdef inline Stretch stretch_of(const Scratch* scratch, EmbeddingList embeddings, Py_ssize_t i) noexcept nogil:
    """It ends early where the next embedding is clear of its own events, if that one is no worse from there."""
    cdef const Timeline* timeline = scratch.outline.timeline
    cdef const Embedding* own = &embeddings.each[i]
    cdef const Embedding* other = &embeddings.each[min(i + 1, embeddings.n - 1)]
    cdef int64_t high = own.next.high
    cdef int64_t clear_after = max(other.next.low, 2 * timeline.latest[other.end])
    cdef bint is_later = (other != own) & (other.record == own.record) & (other.next.low >= own.next.low)
    cdef bint is_no_worse = (other.next.high >= high) & (other.first >= own.first)
    if is_later & is_no_worse & (other.skipped <= own.skipped):
        high = min(high, clear_after)
    return Stretch(start=own.start, record_stop=timeline.start[own.record + 1], until=high >> 1)


cdef inline void mark_taken(uint8_t* is_taken, const Embedding* embedding, bint value) noexcept nogil:
    """Marks those of the embedding's events that lie in its stretch, and perhaps some before."""
    cdef const Embedding* part = embedding
    while part != NULL and part.end >= embedding.start:
        is_taken[part.event] = value
        part = part.previous


cdef inline Py_ssize_t sweep(Scratch* scratch, const Embedding* embedding, Stretch stretch) noexcept nogil:
    """Counts the free events of the stretch under their labels, and gives its length."""
    cdef const Timeline* timeline = scratch.outline.timeline
    cdef const int32_t* label = timeline.label
    cdef const int64_t* earliest = timeline.earliest
    cdef const int64_t* least_earliest = timeline.least_earliest
    cdef uint8_t* is_taken = scratch.is_taken
    cdef Segments* segments = scratch.segments
    cdef int32_t spare_label = lane_end_label(scratch)
    cdef int32_t opening = embedding.opening
    cdef int32_t end = embedding.end
    cdef int32_t event = stretch.start
    cdef bint is_free
    mark_taken(is_taken, embedding, True)
    while event < stretch.record_stop and least_earliest[event] <= stretch.until:
        is_free = (is_taken[event] == 0) & (earliest[event] <= stretch.until)
        add_occurrence(&segments[label[event] if is_free else spare_label], opening, max(end, event))
        event += 1
    mark_taken(is_taken, embedding, False)
    return event - stretch.start


cdef inline int list_matches(
    Scratch* scratch, const Embeddings* embeddings, Extension* extensions, int32_t n
) except -1 nogil:
    """Gives each extension its `matches`."""
    cdef int32_t n_steps = count_steps(extensions, n)
    if n_steps:
        list_after(scratch, embeddings.stepping, embeddings.elapsed, extensions, n_steps)
    if n_steps < n:
        list_after(scratch, embeddings.joining, embeddings.elapsed, extensions + n_steps, n - n_steps)
    return 0


cdef inline int list_after(
    Scratch* scratch, EmbeddingList embeddings, int64_t elapsed, Extension* extensions, int32_t n
) except -1 nogil:
    cdef MatchCursor* cursors = scratch.match_cursors
    cdef Py_ssize_t i
    for i in range(n):
        cursors[label_in(extensions[i].symbol)] = MatchCursor(wanted_from=0, n=0, at=NULL)
    cdef Py_ssize_t n_found = 0
    for i in range(embeddings.n):
        poll(scratch.stack.budget)
        n_found = find_matches(scratch, embeddings, i, elapsed, n_found)

    cdef MatchList* lists = take_array[MatchList](scratch.stack, n)
    cdef MatchCursor* cursor
    for i in range(n):
        cursor = &cursors[label_in(extensions[i].symbol)]
        cursor.at = take_array[Match](scratch.stack, cursor.n)
        cursor.wanted_from = INT32_MAX
        lists[i] = MatchList(each=cursor.at, n=cursor.n)
        extensions[i].matches = &lists[i]
    cdef const Match* found = <Match*>scratch.found.data
    for i in range(n_found):
        cursor = &cursors[scratch.outline.timeline.label[found[i].event]]
        cursor.at[0] = found[i]
        cursor.at += 1
    return 0


cdef inline Py_ssize_t find_matches(
    Scratch* scratch, EmbeddingList embeddings, int32_t number, int64_t elapsed, Py_ssize_t n_found
) except -1 nogil:
    """Appends the matches of one embedding to `scratch.found`, and gives the new length of that."""
    cdef const Timeline* timeline = scratch.outline.timeline
    cdef const Embedding* embedding = &embeddings.each[number]
    cdef Stretch stretch = stretch_of(scratch, embeddings, number)
    cdef int64_t best_from = best_event_from(scratch, embedding, elapsed)
    cdef bint has_nesting = timeline.has_nesting
    cdef int32_t event = stretch.start
    cdef bint is_match, is_best
    cdef MatchCursor* cursor
    cdef Match* found
    mark_taken(scratch.is_taken, embedding, True)
    while event < stretch.record_stop and timeline.least_earliest[event] <= stretch.until:
        cursor = &scratch.match_cursors[timeline.label[event]]
        is_match = (scratch.is_taken[event] == 0) & (timeline.earliest[event] <= stretch.until)
        is_match &= cursor.wanted_from <= number
        found = reserve_array[Match](&scratch.found, n_found + 1, scratch.stack.budget)
        found[n_found] = Match(embedding=number, event=event)
        n_found += one_if(is_match)
        cursor.n += one_if(is_match)

        is_best = is_match & (2 * timeline.latest[event] >= best_from)
        if has_nesting:  # a later event of the label may begin sooner
            is_best &= 2 * timeline.earliest[event] <= max(embedding.next.low, 2 * timeline.least_earliest[event])
        cursor.wanted_from = number + 1 if is_best else cursor.wanted_from
        event += 1
    mark_taken(scratch.is_taken, embedding, False)
    return n_found


cdef inline int64_t best_event_from(
    const Scratch* scratch, const Embedding* embedding, int64_t elapsed
) noexcept nogil:
    """If a label's first free event ends at this time or later, no other is better to take."""
    if has_max_gap(scratch.outline.constraints) or scratch.outline.constraints.together:
        return INT64_MAX  # a later one has other events within reach
    if has_window(scratch.outline.constraints):  # before this, it makes the window open sooner
        return embedding.first + after_gap(scratch.outline.constraints, elapsed)
    return INT64_MIN


cdef inline int32_t count_after_cut(
    const Timeline* timeline, const Embeddings* embeddings, const Extension* extension, int64_t* cut
) noexcept nogil:
    """Counts the extension's occurrences that open after the time `cut`, and moves that to the end of the last."""
    cdef EmbeddingList extended = embeddings.joining if is_joined(extension.symbol) else embeddings.stepping
    cdef Segments segments = Segments(count=0, cut=NO_CUT)
    cdef const Embedding* embedding
    cdef Match match
    cdef Py_ssize_t i
    for i in range(extension.matches.n):
        match = extension.matches.each[i]
        embedding = &extended.each[match.embedding]
        if timeline.latest[embedding.opening] > cut[0]:
            add_occurrence(&segments, embedding.opening, max(embedding.end, match.event))
    if segments.count:
        cut[0] = timeline.latest[segments.cut]
    return segments.count
