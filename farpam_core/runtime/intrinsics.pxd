# What Cython cannot say by itself: bit instructions, atomic access and assertions.

from libc.stdint cimport int64_t, uint64_t
from libc.stdio cimport fprintf, stderr
from libc.stdlib cimport abort


cdef enum:
    WORD_BITS = 64
    CACHE_LINE = 64  # bytes; two threads that write within one line slow each other down


cdef extern from * nogil:
    """
    #ifdef __BMI2__
    #include <immintrin.h>
    #define FARPAM_HAS_PEXT 1
    #else
    #define FARPAM_HAS_PEXT 0
    #define _pext_u64(bits, mask) 0
    #endif
    #ifndef FARPAM_CHECKED
    #define FARPAM_CHECKED 0
    #endif
    /* Without the asm, GCC drops the calls of a function that does nothing but prefetch. */
    #define farpam_prefetch(p) do { __builtin_prefetch(p); __asm__ volatile(""); } while (0)
    #define farpam_load(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
    #define farpam_store(p, value) __atomic_store_n(p, value, __ATOMIC_RELEASE)
    """
    const bint HAS_PEXT "FARPAM_HAS_PEXT"
    const bint CHECKED "FARPAM_CHECKED"
    uint64_t pext "_pext_u64"(uint64_t bits, uint64_t mask)  # only if HAS_PEXT
    int popcount "__builtin_popcountll"(uint64_t bits)
    int lowest_bit "__builtin_ctzll"(uint64_t bits)
    void prefetch "farpam_prefetch"(const void* address)

    int64_t atomic_load "farpam_load"(const int64_t* value)
    void atomic_store "farpam_store"(int64_t* value, int64_t new)
    int64_t atomic_add "__sync_fetch_and_add"(int64_t* value, int64_t amount)  # gives the old value
    bint atomic_replace "__sync_bool_compare_and_swap"(int64_t* value, int64_t old, int64_t new)


cdef extern from "<sched.h>" nogil:
    int sched_yield()


cdef inline void expect(bint holds, const char* invariant) noexcept nogil:
    """In the checked build, ends the process unless the invariant holds. Otherwise it compiles to nothing."""
    if CHECKED and not holds:
        fprintf(stderr, "farpam: broken invariant: %s\n", invariant)
        abort()


cdef inline int one_if(bint condition) noexcept nogil:
    """1 or 0. An inner loop adds this in place of an `if` that the CPU could not predict.

    To filter a list without a branch, write every item to `kept[n]`, and then do `n += one_if(is_wanted)`.
    An unwanted item is overwritten by the next, so the list needs room for one more than it keeps.
    """
    return 1 if condition else 0


cdef inline uint64_t all_bits_if(bint condition) noexcept nogil:
    """A mask of all bits or of none, for the same purpose as `one_if`."""
    return -<uint64_t>one_if(condition)


cdef inline Py_ssize_t words_for(Py_ssize_t n_bits) noexcept nogil:
    return <size_t>(n_bits + WORD_BITS - 1) // WORD_BITS


cdef inline Py_ssize_t plus_cache_line(Py_ssize_t n_items, size_t item_size) noexcept nogil:
    """The length to give one thread's array, so that it shares no cache line with the next thread's."""
    return n_items + (CACHE_LINE + item_size - 1) // item_size


cdef inline void lock(int64_t* latch) noexcept nogil:
    while not atomic_replace(latch, 0, 1):
        sched_yield()


cdef inline void unlock(int64_t* latch) noexcept nogil:
    expect(atomic_load(latch) == 1, "only a locked latch is unlocked")
    atomic_store(latch, 0)
