# Sorting what a sweep found by extension, so that each can make its own embeddings.

from libc.stdint cimport INT32_MAX, int32_t, int64_t

from farpam_core.data._layout cimport Timeline, has_max_gap, has_window, is_joined, label_in
from farpam_core.matching._matcher cimport after_gap
from farpam_core.mining.depthfirst.dominance cimport Embedding, EmbeddingList
from farpam_core.mining.depthfirst.embeddings cimport Embeddings
from farpam_core.mining.depthfirst.extensions cimport Extension, Match, MatchList, count_steps
from farpam_core.mining.depthfirst.scratch cimport MatchCursor, Scratch
from farpam_core.mining.depthfirst.segments cimport NO_CUT, Segments, add_occurrence
from farpam_core.runtime._control cimport take_array
from farpam_core.runtime.intrinsics cimport one_if


cdef inline int list_matches(
    Scratch* scratch, const Embeddings* embeddings, Extension* extensions, int32_t n
) except -1 nogil:
    """Gives each extension its `matches`. The embeddings must be the last that this thread has counted."""
    cdef int32_t n_steps = count_steps(extensions, n)
    cdef MatchList steps = MatchList(each=<Match*>scratch.found.data, n=embeddings.n_step_matches)
    cdef MatchList joins = MatchList(each=steps.each + steps.n, n=embeddings.n_matches - steps.n)
    deal_matches(scratch, embeddings, steps, extensions, n_steps)
    return deal_matches(scratch, embeddings, joins, extensions + n_steps, n - n_steps)


cdef inline int deal_matches(
    Scratch* scratch, const Embeddings* embeddings, MatchList found, Extension* extensions, int32_t n
) except -1 nogil:
    if n == 0:
        return 0
    cdef MatchCursor* cursors = scratch.match_cursors
    cdef Py_ssize_t i
    for i in range(n):
        cursors[label_in(extensions[i].symbol)] = MatchCursor(wanted_from=0, n=0, at=NULL)
    found.n = keep_wanted(scratch, embeddings, found)

    cdef MatchList* lists = take_array[MatchList](scratch.stack, n)
    cdef MatchCursor* cursor
    for i in range(n):
        cursor = &cursors[label_in(extensions[i].symbol)]
        cursor.at = take_array[Match](scratch.stack, cursor.n)
        cursor.wanted_from = INT32_MAX
        lists[i] = MatchList(each=cursor.at, n=cursor.n)
        extensions[i].matches = &lists[i]
    cdef const int32_t* label = scratch.outline.timeline.label
    for i in range(found.n):
        cursor = &cursors[label[found.each[i].event]]
        cursor.at[0] = found.each[i]
        cursor.at += 1
    return 0


cdef inline Py_ssize_t keep_wanted(
    Scratch* scratch, const Embeddings* embeddings, MatchList found
) noexcept nogil:
    """Moves to the front the matches that are worth taking, counts them by label, and gives their number."""
    cdef const int32_t* label = scratch.outline.timeline.label
    # Under these, a later event has others within its reach.
    cdef bint takes_all = has_max_gap(scratch.outline.constraints) or scratch.outline.constraints.together
    cdef MatchCursor* cursors = scratch.match_cursors
    cdef Py_ssize_t n_kept = 0
    cdef MatchCursor* cursor
    cdef Match match
    cdef bint is_wanted
    cdef Py_ssize_t i
    for i in range(found.n):
        match = found.each[i]
        cursor = &cursors[label[match.event]]
        is_wanted = cursor.wanted_from <= match.embedding
        found.each[n_kept] = match
        n_kept += one_if(is_wanted)
        cursor.n += one_if(is_wanted)
        if not takes_all and is_best_of_label(scratch, embeddings, match):
            cursor.wanted_from = max(cursor.wanted_from, match.embedding + 1)
    return n_kept


cdef inline bint is_best_of_label(
    const Scratch* scratch, const Embeddings* embeddings, Match match
) noexcept nogil:
    """Whether no later event of its label begins sooner, or lets the window open later."""
    cdef const Timeline* timeline = scratch.outline.timeline
    cdef const Embedding* embedding = &embeddings.stepping.each[match.embedding]
    cdef int64_t elapsed = after_gap(scratch.outline.constraints, embeddings.elapsed)
    if timeline.has_nesting and timeline.earliest[match.event] > timeline.least_earliest[match.event]:
        if 2 * timeline.earliest[match.event] > embedding.next.low:
            return False
    if has_window(scratch.outline.constraints):
        return 2 * timeline.latest[match.event] >= embedding.first + elapsed
    return True


cdef inline int32_t count_after_cut(
    const Timeline* timeline, const Embeddings* embeddings, const Extension* extension, int64_t* cut
) noexcept nogil:
    """Counts the extension's occurrences that open after the time `cut`, and moves that to the last's end."""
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
