"""The limits of one run, and memory that counts against them.

Whichever thread meets a limit records the reason and raises `Stopped`; the others raise it at their next
`poll`. So a kernel checks no allocation, and never returns part of an answer.

A kernel takes its working memory from a `Stack` or a `Buffer`. A result that it copies from there into NumPy
arrays is not counted a second time; any other large array is counted with `charge`.

In the checked build, each request to a stack is a block of exactly that size, which is filled with nonsense
and is freed as soon as it is released. So the sanitizer reports any access beyond an array, or after it.
"""

from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memset
from posix.stdlib cimport posix_memalign

from farpam_core.runtime.intrinsics cimport CHECKED, atomic_add, atomic_replace, expect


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


cdef extern from *:
    """
    #if defined(__x86_64__)
    /* Before Zen 3, AMD's pext is microcode, and slower than the portable code. */
    #define farpam_has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") \\
        && __builtin_cpu_supports("bmi2") && !__builtin_cpu_is("amdfam15h") && !__builtin_cpu_is("amdfam17h"))
    #define farpam_has_avx512() (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") \\
        && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vpopcntdq"))
    #else
    #define farpam_has_avx2() 0
    #define farpam_has_avx512() 0
    #endif
    """
    bint farpam_has_avx2()
    bint farpam_has_avx512()


# Sizes are in bytes.
cdef size_t HUGE_PAGE = 1 << 21
cdef size_t FIRST_SPARE = 1 << 16  # a chunk has room to spare for later requests: this much at first,
cdef size_t LARGEST_SPARE = 1 << 24  # then twice the size of the chunk before it, up to this
cdef size_t LEAST_GROWTH = 256  # of a buffer
cdef int NONSENSE = 0xA5  # repeated, it is far out of range as an index, a count or an address

#: Whether the kernels were built with assertions and sanitizers.
IS_CHECKED = CHECKED


class Stopped(Exception):
    """A kernel gave up; `Control.reason` says why."""


cdef class Control:
    """What Python and the threads of one run share: the limits, the progress, and a way to stop."""

    def __init__(self, int n_threads, int64_t max_bytes, int64_t max_patterns):
        self.n_threads = n_threads
        self.budget.max_bytes = max_bytes
        self.budget.max_patterns = max_patterns

    def stop(self, Reason reason):
        """Asks the threads to stop. If they were already asked, the earlier reason stands."""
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


def cpu_has_avx2():
    """Whether this CPU can run the kernels that are built for AVX2, and gains by it."""
    return farpam_has_avx2()


def cpu_has_avx512():
    return farpam_has_avx2() and farpam_has_avx512()


cdef int give_up(Budget* budget, Reason reason) except -1 nogil:
    """Stops the run and raises `Stopped`. If it had been stopped already, the earlier reason stands."""
    atomic_replace(&budget.reason, RUNNING, reason)
    with gil:
        raise Stopped


cdef int add_patterns(Budget* budget, int64_t n_patterns) except -1 nogil:
    """Counts patterns against the budget."""
    if atomic_add(&budget.n_patterns, n_patterns) + n_patterns > budget.max_patterns:
        give_up(budget, TOO_MANY_PATTERNS)
    return 0


cdef int charge(Budget* budget, int64_t n_bytes) except -1 nogil:
    """Counts memory against the budget. Call it before allocating."""
    if atomic_add(&budget.n_bytes, n_bytes) + n_bytes > budget.max_bytes:
        give_up(budget, OUT_OF_MEMORY)
    return 0


cdef void refund(Budget* budget, int64_t n_bytes) noexcept nogil:
    cdef int64_t n_charged = atomic_add(&budget.n_bytes, -n_bytes)
    expect(n_charged >= n_bytes, "only memory that was charged is refunded")


cdef void open_stack(Stack* stack, Budget* budget) noexcept nogil:
    memset(stack, 0, sizeof(Stack))
    stack.budget = budget


cdef void close_stack(Stack* stack) noexcept nogil:
    free_chunks(&stack.first, stack.budget)
    open_stack(stack, stack.budget)


cdef Chunk** link_after(Stack* stack, Chunk* chunk) noexcept nogil:
    """The pointer to the chunk that follows this one, or to the first if this one is NULL."""
    if chunk == NULL:
        return &stack.first
    return &chunk.next


cdef void free_chunks(Chunk** link, Budget* budget) noexcept nogil:
    """Frees the chunk that `link` points to, and all after it."""
    cdef Chunk* chunk
    while link[0] != NULL:
        chunk = link[0]
        link[0] = chunk.next
        refund(budget, chunk.size)
        free(chunk)


cdef void free_beyond(Stack* stack, Mark mark) noexcept nogil:
    """The checked build's part of `release`."""
    cdef Chunk* chunk = mark.chunk
    while chunk != stack.at.chunk:
        chunk = link_after(stack, chunk)[0]
        expect(chunk != NULL, "a stack is released to one of its own earlier marks")
    free_chunks(link_after(stack, mark.chunk), stack.budget)


cdef int next_chunk(Stack* stack, size_t size) except -1 nogil:
    """Moves the stack on to a chunk with room for `size` bytes."""
    cdef Chunk** link = link_after(stack, stack.at.chunk)
    if CHECKED or not reuse_chunk(link, size):
        free_chunks(link, stack.budget)
        link[0] = new_chunk(size + spare_room(stack.at.chunk, size), stack.budget)
    cdef Chunk* chunk = link[0]
    cdef char* memory = <char*>(chunk + 1)
    stack.at = Mark(chunk=chunk, top=memory, end=memory + chunk.size)
    return 0


cdef bint reuse_chunk(Chunk** link, size_t size) noexcept nogil:
    """Moves up to `link` the first released chunk that is large enough, and says whether there was one."""
    cdef Chunk** candidate = link
    while candidate[0] != NULL and candidate[0].size < size:
        candidate = &candidate[0].next
    cdef Chunk* found = candidate[0]
    if found == NULL:
        return False
    candidate[0] = found.next
    found.next = link[0]
    link[0] = found
    return True


cdef size_t spare_room(const Chunk* previous, size_t size) noexcept nogil:
    if CHECKED:
        return 0
    if previous == NULL:
        return min(FIRST_SPARE + size, LARGEST_SPARE)
    return min(2 * previous.size + size, LARGEST_SPARE)


cdef Chunk* new_chunk(size_t size, Budget* budget) except NULL nogil:
    charge(budget, size)
    cdef Chunk* chunk = <Chunk*>allocate(sizeof(Chunk) + size)
    if chunk == NULL:
        give_up(budget, OUT_OF_MEMORY)
    chunk[0] = Chunk(next=NULL, size=size)
    if CHECKED:
        memset(chunk + 1, NONSENSE, size)
    return chunk


cdef void* allocate(size_t size) noexcept nogil:
    """Large blocks ask for huge pages: faulting in small ones can cost as much as the search."""
    cdef void* block = NULL
    if size < HUGE_PAGE or CHECKED:
        return malloc(size)
    if posix_memalign(&block, HUGE_PAGE, size) == 0:
        advise_huge_pages(block, size)
    return block


cdef int grow(Buffer* buffer, size_t size, Budget* budget) except -1 nogil:
    size += size // 2 + LEAST_GROWTH
    charge(budget, size - buffer.size)
    cdef void* data = realloc(buffer.data, size)
    if data == NULL:
        give_up(budget, OUT_OF_MEMORY)
    buffer[0] = Buffer(data=data, size=size)
    return 0


cdef void close_buffer(Buffer* buffer, Budget* budget) noexcept nogil:
    if buffer.data != NULL:
        refund(budget, buffer.size)
        free(buffer.data)
    buffer[0] = Buffer(data=NULL, size=0)
