# Keeping a list of embeddings short. One *beats* another if all that can follow the other can follow it too,
# in an occurrence that opens no sooner and ends no later. See `embeddings` for the other words.

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memmove

from farpam_core.data._layout cimport NO_LIMIT
from farpam_core.matching._matcher cimport RIVALS, Interval
from farpam_core.mining.depthfirst._outline cimport Outline
from farpam_core.mining.depthfirst.bits cimport bit_number
from farpam_core.runtime.intrinsics cimport WORD_BITS, all_bits_if, one_if, popcount
from farpam_core.runtime.vectors cimport N_INTS, as_ints, where_equal


cdef struct Embedding:
    Interval next  # when the next event can be
    int64_t first  # the latest that the first step can be; 0 without a window
    const Embedding* previous  # without its last event; NULL if that leaves none
    uint64_t taken  # its events among the 64 from `start` on, and perhaps some that it has `passed_over`
    int32_t start  # the first event that may be the next
    int32_t record, opening
    int32_t event  # the one taken last
    int32_t end  # the one that is last in the timeline, of all that were taken
    int32_t skipped  # positions left out so far, under max_inner_gap


cdef struct EmbeddingList:  # by opening
    Embedding* each
    Py_ssize_t n
    Py_ssize_t n_openings  # how many different ones they have, or more


cdef inline uint64_t taken_from(const Embedding* embedding, Py_ssize_t start) noexcept nogil:
    """A bit for each of the 64 events from `start` on that the embedding has taken."""
    cdef uint64_t taken = 0
    while embedding != NULL and embedding.end >= start:
        taken |= bit_at(embedding.event - start)
        embedding = embedding.previous
    return taken


cdef inline uint64_t passed_over(const Outline* outline, int32_t start, int32_t event) noexcept nogil:
    """A bit for each of the 64 events from `start` on that is before this one, and has its label.

    Unless intervals are nested, it never helps to take a label's events out of their order.
    """
    cdef int32_t label = outline.timeline.label[event]
    cdef int32_t n_before = min(max(event - start, 0), WORD_BITS)
    cdef uint64_t bits = 0
    cdef int32_t at = 0
    while True:  # as a rule, once
        bits |= <uint64_t>where_equal(as_ints(outline.timeline.label + start + at)[0], label) << at
        at += N_INTS
        if at >= n_before:
            return bits & (bit_at(n_before) - 1)


cdef inline uint64_t bit_at(size_t distance) noexcept nogil:
    """No bit, if the distance is negative or beyond the word."""
    return <uint64_t>one_if(distance < WORD_BITS) << bit_number(distance)


cdef inline uint64_t shifted_down(uint64_t bits, size_t distance) noexcept nogil:
    return (bits >> bit_number(distance)) & all_bits_if(distance < WORD_BITS)


cdef inline void add_unless_beaten(const Outline* outline, EmbeddingList* embeddings) noexcept nogil:
    """Takes in the draft that is written after the list, unless one of the last few beats it.

    It drops those of them that the draft beats.
    """
    cdef const Embedding* draft = &embeddings.each[embeddings.n]
    cdef const Embedding* rival
    cdef Py_ssize_t i
    embeddings.n_openings += one_if(embeddings.n == 0 or (draft - 1).opening != draft.opening)
    for i in range(embeddings.n - 1, max(embeddings.n - RIVALS, 0) - 1, -1):
        rival = &embeddings.each[i]
        if rival.record != draft.record:
            break
        if beats(outline, rival, draft):
            return
        if beats(outline, draft, rival):
            memmove(&embeddings.each[i], &embeddings.each[i + 1], (embeddings.n - i) * sizeof(Embedding))
            embeddings.n -= 1
            draft -= 1
        elif rival.end < draft.start and rival.start < draft.start:  # it is well before, as are the rest
            break
    embeddings.n += 1


cdef inline bint beats(const Outline* outline, const Embedding* a, const Embedding* b) noexcept nogil:
    # With `|`, the tests make one branch.
    cdef bint has_less_time = (a.next.low > b.next.low) | (a.next.high < b.next.high) | (a.first < b.first)
    if has_less_time | (a.opening < b.opening) | (a.opening > b.start):
        return False
    if outline.constraints.max_inner_gap != NO_LIMIT and (a.skipped > b.skipped or a.next.low != b.next.low):
        return False

    # For each event that a has taken and b might want, b must have taken another of that label that ends no
    # sooner. That one has begun, so it can stand in.
    cdef uint64_t taken
    if max(a.end, b.end) - a.start < WORD_BITS and a.start <= b.start:  # their bits settle the usual cases
        taken = shifted_down(a.taken, b.start - a.start)
        if taken & ~b.taken == 0:
            return True
        if not outline.timeline.has_nesting:  # b has passed over each event for which it has a stand-in
            return False
        if taken > b.taken or popcount(taken) > popcount(b.taken):
            return False

    cdef const int32_t* label = outline.timeline.label
    cdef const Embedding* part = a
    while part != NULL and part.end >= b.start:
        if part.event >= b.start and n_taken_from(label, a, part.event) > n_taken_from(label, b, part.event):
            return False
        part = part.previous
    return True


cdef inline int n_taken_from(const int32_t* label, const Embedding* embedding, int32_t event) noexcept nogil:
    """How many events the embedding has taken that have this one's label, and are not before it."""
    cdef int n = 0
    while embedding != NULL and embedding.end >= event:
        n += one_if((embedding.event >= event) & (label[embedding.event] == label[event]))
        embedding = embedding.previous
    return n
