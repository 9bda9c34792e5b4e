# The rising threshold of `top`: the ranks of the best patterns so far, in a heap that all threads share.

from libc.stdint cimport int32_t, int64_t
from libcpp.algorithm cimport pop_heap, push_heap

from farpam_core.runtime._control cimport Budget, Buffer, reserve
from farpam_core.runtime.intrinsics cimport atomic_load, atomic_store, lock, unlock


cdef struct Ranking:
    int64_t top  # 0: all frequent patterns are wanted
    int64_t cut  # a pattern of lower rank is not wanted, and nor are its extensions
    int64_t latch, n
    Buffer heap  # negated, so that the lowest is first


cdef inline int64_t rank_of(int64_t count, int length) noexcept nogil:
    return count << 16 | (0xFFFF - length)


cdef inline int32_t least_count(const Ranking* ranking, int length) noexcept nogil:
    """The count that a pattern of this length needs."""
    cdef int64_t cut = atomic_load(&ranking.cut)
    return (cut >> 16) + (rank_of(0, length) < cut & 0xFFFF)


cdef inline int enter(Ranking* ranking, int32_t count, int length, Budget* budget) except -1 nogil:
    cdef int64_t* heap
    if rank_of(count, length) <= atomic_load(&ranking.cut):
        return 0
    lock(&ranking.latch)
    try:
        heap = <int64_t*>reserve(&ranking.heap, (ranking.n + 1) * 8, budget)
        heap[ranking.n] = -rank_of(count, length)
        ranking.n += 1
        push_heap(heap, heap + ranking.n)
        if ranking.n > ranking.top:
            pop_heap(heap, heap + ranking.n)
            ranking.n -= 1
        if ranking.n == ranking.top:
            atomic_store(&ranking.cut, -heap[0])
    finally:
        unlock(&ranking.latch)
    return 0
