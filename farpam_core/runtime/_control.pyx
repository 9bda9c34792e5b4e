"""The limits of one run, and memory that counts against them.

Whichever thread meets a limit records the reason and raises `Stopped`; the others raise it at their next
`poll`. So a kernel checks no allocation, and never returns part of an answer.
"""

from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memset
from posix.stdlib cimport posix_memalign

from farpam_core.runtime.intrinsics cimport CHECKED, atomic_add, atomic_replace


cdef extern from * nogil:
    """
    #include <sys/mman.h>
    #ifdef MADV_HUGEPAGE
    #define advise_huge_pages(block, size) madvise(block, size, MADV_HUGEPAGE)
    #else
    #define advise_huge_pages(block, size)
    #endif
    """
    void advise_huge_pages(void* block, size_t size)


cdef size_t HUGE_PAGE = 1 << 21
cdef size_t FIRST_CHUNK = 1 << 16
cdef size_t LARGEST_SPARE = 1 << 24


class Stopped(Exception):
    """A kernel gave up; `Control.reason` says why."""


cdef class Control:
    def __init__(self, int n_threads, int64_t max_bytes, int64_t max_patterns):
        self.n_threads = n_threads
        self.budget.max_bytes = max_bytes
        self.budget.max_patterns = max_patterns

    def stop(self, Reason reason):
        atomic_replace(&self.budget.reason, RUNNING, reason)

    @property
    def reason(self):
        return Reason(self.budget.reason)

    @property
    def n_patterns(self):
        return self.budget.n_patterns

    @property
    def share_done(self):
        return min(1.0, <double>self.budget.work_done / max(1, self.budget.work_total))


cdef int give_up(Budget* budget, Reason reason) except -1 nogil:
    atomic_replace(&budget.reason, RUNNING, reason)
    with gil:
        raise Stopped


cdef int add_patterns(Budget* budget, int64_t n_patterns) except -1 nogil:
    if atomic_add(&budget.n_patterns, n_patterns) + n_patterns > budget.max_patterns:
        give_up(budget, TOO_MANY_PATTERNS)
    return 0


cdef int charge(Budget* budget, int64_t n_bytes) except -1 nogil:
    if atomic_add(&budget.n_bytes, n_bytes) + n_bytes > budget.max_bytes:
        give_up(budget, OUT_OF_MEMORY)
    return 0


cdef void open_stack(Stack* stack, Budget* budget) noexcept nogil:
    memset(stack, 0, sizeof(Stack))
    stack.budget = budget


cdef void free_chunks(Chunk** link, Budget* budget) noexcept nogil:
    cdef Chunk* chunk
    while link[0] != NULL:
        chunk = link[0]
        link[0] = chunk.next
        atomic_add(&budget.n_bytes, -<int64_t>chunk.size)
        free(chunk)


cdef void close_stack(Stack* stack) noexcept nogil:
    free_chunks(&stack.first, stack.budget)
    open_stack(stack, stack.budget)


cdef void* allocate(size_t size) noexcept nogil:
    """Large blocks ask for huge pages: faulting in small ones can cost as much as the search."""
    cdef void* block = NULL
    if size < HUGE_PAGE or CHECKED:
        return malloc(size)
    if posix_memalign(&block, HUGE_PAGE, size) == 0:
        advise_huge_pages(block, size)
    return block


cdef int next_chunk(Stack* stack, size_t size) except -1 nogil:
    cdef Chunk* current = stack.at.chunk
    cdef Chunk** link = &current.next if current != NULL else &stack.first
    cdef Chunk** spare = link
    cdef Chunk* found
    while spare[0] != NULL and spare[0].size < size:
        spare = &spare[0].next
    # A checked build gives each request its own block, so that the sanitizer sees its bounds.
    if spare[0] != NULL and not CHECKED:
        found = spare[0]
        spare[0] = found.next
        found.next = link[0]
        link[0] = found
    else:
        free_chunks(link, stack.budget)
        if not CHECKED:
            size += min(2 * current.size + size if current != NULL else FIRST_CHUNK + size, LARGEST_SPARE)
        charge(stack.budget, size)
        link[0] = <Chunk*>allocate(sizeof(Chunk) + size)
        if link[0] == NULL:
            give_up(stack.budget, OUT_OF_MEMORY)
        link[0][0] = Chunk(NULL, size)
    stack.at = Mark(link[0], <char*>(link[0] + 1), <char*>(link[0] + 1) + link[0].size)
    return 0


cdef void* take_zeroed(Stack* stack, size_t size) except NULL nogil:
    return memset(take(stack, size), 0, size)


cdef int grow(Buffer* buffer, size_t size, Budget* budget) except -1 nogil:
    size += size // 2 + 256
    charge(budget, size - buffer.size)
    cdef void* data = realloc(buffer.data, size)
    if data == NULL:
        give_up(budget, OUT_OF_MEMORY)
    buffer[0] = Buffer(data, size)
    return 0


cdef void close_buffer(Buffer* buffer, Budget* budget) noexcept nogil:
    if buffer.data != NULL:
        atomic_add(&budget.n_bytes, -<int64_t>buffer.size)
        free(buffer.data)
    buffer[0] = Buffer(NULL, 0)


cdef extern from *:
    """
    #if defined(__x86_64__)
    /* Before Zen 3, AMD's pext is microcode, and slower than the portable code. */
    #define farpam_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") \\
        && __builtin_cpu_supports("bmi2") && !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h"))
    #else
    #define farpam_has_avx2() 0
    #endif
    """
    bint farpam_has_avx2()


def cpu_has_avx2():
    return farpam_has_avx2()
