# Counting on EMBEDDINGS: one sweep over the events that are free after each embedding counts all extensions.
#
# Where the stretches of two embeddings overlap, the later is as a rule the better one to go on from. So each
# event is looked at about once, however wide the window is.

from libc.stdint cimport int32_t, int64_t, uint64_t

from farpam_core.data._layout cimport Timeline, label_in
from farpam_core.mining.depthfirst.dominance cimport Embedding, EmbeddingList, taken_from
from farpam_core.mining.depthfirst.embeddings cimport Embeddings
from farpam_core.mining.depthfirst.extensions cimport Extension, Match, count_steps
from farpam_core.mining.depthfirst.scratch cimport Scratch
from farpam_core.mining.depthfirst.segments cimport NO_CUT, Segments, add_occurrence
from farpam_core.runtime._control cimport poll, reserve_array
from farpam_core.runtime.intrinsics cimport WORD_BITS, one_if


cdef enum:
    # After a batch of about so many events, and one more for each extension, it sees whether to go on.
    EVENTS_PER_BATCH = 64


cdef struct Sweep:
    Extension* extensions
    int32_t n_extensions
    int32_t needed  # a count that is below this may come out too low
    bint keeps_matches  # for `list_matches`


cdef inline int count_embeddings(Scratch* scratch, Embeddings* embeddings, Sweep sweep) except -1 nogil:
    """Sets the extensions' counts."""
    cdef Sweep joins = sweep
    sweep.n_extensions = count_steps(sweep.extensions, sweep.n_extensions)
    joins.extensions += sweep.n_extensions
    joins.n_extensions -= sweep.n_extensions
    embeddings.n_step_matches = count_after(scratch, embeddings.stepping, sweep, n_found=0)
    embeddings.n_matches = count_after(scratch, embeddings.joining, joins, embeddings.n_step_matches)
    return 0


cdef inline Py_ssize_t count_after(
    Scratch* scratch, EmbeddingList embeddings, Sweep sweep, Py_ssize_t n_found
) except -1 nogil:
    """`n_found` is the length of `scratch.found`, and it gives the new one."""
    if sweep.n_extensions == 0:
        return n_found
    cdef Segments* segments = scratch.segments
    cdef Py_ssize_t i
    for i in range(sweep.n_extensions):
        segments[label_in(sweep.extensions[i].symbol)] = Segments(count=0, cut=NO_CUT)

    cdef Py_ssize_t batch_size = EVENTS_PER_BATCH + sweep.n_extensions
    cdef Py_ssize_t n_left = embeddings.n_openings  # that are unfinished; each adds at most 1 to a count
    cdef bint may_skip = not scratch.outline.plan.counts_occurrences
    cdef Py_ssize_t batch_stop
    i = 0
    while i < embeddings.n and may_become_frequent(segments, sweep, n_left):
        poll(scratch.stack.budget)
        batch_stop = n_found
        while i < embeddings.n and batch_stop - n_found < batch_size:
            batch_stop = find_matches(scratch, embeddings, i, batch_stop)
            n_left -= one_if(is_last_of_opening(embeddings, i))
            i += 1
        count_matches(scratch, embeddings.each, <Match*>scratch.found.data + n_found, batch_stop - n_found)
        if sweep.keeps_matches:
            n_found = batch_stop
        elif may_skip and i < embeddings.n and all_reach(segments, sweep, embeddings.each[i].opening):
            while not is_last_of_opening(embeddings, i):  # the rest of the record has nothing to add
                i += 1
    for i in range(sweep.n_extensions):
        sweep.extensions[i].count = segments[label_in(sweep.extensions[i].symbol)].count
    return n_found


cdef inline bint is_last_of_opening(EmbeddingList embeddings, Py_ssize_t i) noexcept nogil:
    return i + 1 == embeddings.n or embeddings.each[i + 1].opening != embeddings.each[i].opening


cdef inline bint may_become_frequent(const Segments* segments, Sweep sweep, Py_ssize_t n_left) noexcept nogil:
    """Whether some extension would reach `needed` with so many more."""
    cdef int32_t i
    for i in range(sweep.n_extensions):
        if segments[label_in(sweep.extensions[i].symbol)].count + n_left >= sweep.needed:
            return True
    return False


cdef inline bint all_reach(const Segments* segments, Sweep sweep, int32_t opening) noexcept nogil:
    """Whether each extension's last segment takes in this opening."""
    cdef int32_t i
    for i in range(sweep.n_extensions):
        if segments[label_in(sweep.extensions[i].symbol)].cut < opening:
            return False
    return True


cdef inline Py_ssize_t find_matches(
    Scratch* scratch, EmbeddingList embeddings, int32_t number, Py_ssize_t n_found
) except -1 nogil:
    """Appends the events that are free after one embedding to `scratch.found`, and gives its new length."""
    cdef const Timeline* timeline = scratch.outline.timeline
    cdef const int64_t* earliest = timeline.earliest
    cdef const int64_t* least_earliest = timeline.least_earliest
    cdef const Embedding* embedding = &embeddings.each[number]
    cdef int64_t until = last_beginning(timeline, embeddings, number)
    cdef Py_ssize_t record_stop = timeline.start[embedding.record + 1]
    cdef Py_ssize_t start = embedding.start
    cdef uint64_t taken = embedding.taken
    cdef Py_ssize_t event
    cdef Match* found
    while start < record_stop:
        found = reserve_array[Match](&scratch.found, n_found + WORD_BITS, scratch.stack.budget)
        for event in range(start, min(start + WORD_BITS, record_stop)):
            if least_earliest[event] > until:
                return n_found
            found[n_found] = Match(embedding=number, event=event)
            n_found += ~taken & one_if(earliest[event] <= until)
            taken >>= 1
        start += WORD_BITS
        taken = taken_from(embedding, start)
    return n_found


cdef inline int64_t last_beginning(
    const Timeline* timeline, EmbeddingList embeddings, Py_ssize_t number
) noexcept nogil:
    """The latest tick at which an event may begin that is worth taking after this embedding.

    If the next embedding is no worse, the events that are clear of its own are left to it.
    """
    cdef const Embedding* own = &embeddings.each[number]
    cdef const Embedding* other = &embeddings.each[min(number + 1, embeddings.n - 1)]
    cdef bint is_later = (other != own) & (other.record == own.record) & (other.next.low >= own.next.low)
    cdef bint has_as_much_time = (other.next.high >= own.next.high) & (other.first >= own.first)
    cdef int64_t clear_after = max(other.next.low, 2 * timeline.latest[other.end])
    cdef bint hands_over = is_later & has_as_much_time & (other.skipped <= own.skipped)
    return min(own.next.high, clear_after if hands_over else own.next.high) >> 1


cdef inline void count_matches(
    Scratch* scratch, const Embedding* embeddings, const Match* matches, Py_ssize_t n
) noexcept nogil:
    cdef const int32_t* label = scratch.outline.timeline.label
    cdef Segments* segments = scratch.segments
    cdef const Embedding* embedding
    cdef int32_t event
    cdef Py_ssize_t i
    for i in range(n):
        embedding = &embeddings[matches[i].embedding]
        event = matches[i].event
        add_occurrence(&segments[label[event]], embedding.opening, max(embedding.end, event))
