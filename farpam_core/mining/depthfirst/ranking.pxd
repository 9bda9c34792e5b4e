# The threshold, which rises under `top`: the ranks of the best patterns so far are in a heap that all threads
# share. A *rank* is one number that orders patterns by count, and those of one count with the shortest best.

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport pop_heap, push_heap

from farpam_core.runtime._control cimport Budget, Buffer, reserve_array
from farpam_core.runtime.intrinsics cimport atomic_load, atomic_store, expect, lock, unlock


cdef enum:
    LENGTH_BITS = 16
    LONGEST_RANKED = 0xFFFF


cdef struct Ranking:
    int64_t least_rank  # a pattern of lower rank is not wanted, and nor are its extensions
    bint has_top  # otherwise all frequent patterns are wanted, and the rest is unused
    int64_t top
    int64_t latch  # guards the heap
    int64_t n_ranks
    Buffer heap  # with the lowest first


cdef inline int64_t rank_of(int64_t count, int length) noexcept nogil:
    expect(length <= LONGEST_RANKED, "a pattern's length fits in its rank")
    return count << LENGTH_BITS | (LONGEST_RANKED - length)


cdef inline int32_t least_count(const Ranking* ranking, int length) noexcept nogil:
    """The count that a pattern of this length needs."""
    cdef int64_t least_rank = atomic_load(&ranking.least_rank)
    cdef int64_t count = least_rank >> LENGTH_BITS
    if rank_of(count, length) < least_rank:
        return count + 1
    return count


cdef inline bint is_higher(const int64_t& a, const int64_t& b) noexcept nogil:
    return a > b


cdef inline int rank_pattern(Ranking* ranking, int32_t count, int length, Budget* budget) except -1 nogil:
    """Enters a pattern that was found. Once there are `top` of them, the threshold is the lowest's rank."""
    cdef int64_t rank = rank_of(count, length)
    cdef int64_t* heap
    if rank <= atomic_load(&ranking.least_rank):
        return 0
    lock(&ranking.latch)
    try:
        heap = reserve_array[int64_t](&ranking.heap, ranking.n_ranks + 1, budget)
        heap[ranking.n_ranks] = rank
        ranking.n_ranks += 1
        push_heap(heap, heap + ranking.n_ranks, is_higher)
        if ranking.n_ranks > ranking.top:
            pop_heap(heap, heap + ranking.n_ranks, is_higher)
            ranking.n_ranks -= 1
        if ranking.n_ranks == ranking.top:
            atomic_store(&ranking.least_rank, heap[0])
    finally:
        unlock(&ranking.latch)
    return 0
