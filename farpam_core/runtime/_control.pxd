from libc.stdint cimport int64_t

from farpam_core.runtime.intrinsics cimport atomic_load


cpdef enum Reason:  # why a kernel stopped early
    RUNNING
    INTERRUPTED
    OUT_OF_TIME
    OUT_OF_MEMORY
    TOO_MANY_PATTERNS
    TOO_MANY_STATES
    TOO_LONG
    TOO_MANY_LANES


cdef struct Budget:  # shared by all threads of one run
    int64_t reason
    int64_t padding[7]  # `reason` is read all the time, so it has a cache line to itself
    int64_t n_patterns, max_patterns
    int64_t n_bytes, max_bytes
    int64_t work_done, work_total


cdef struct Chunk:
    Chunk* next
    size_t size


cdef struct Mark:  # assign an earlier one to `Stack.at` to release all that was taken since
    Chunk* chunk
    char* top
    char* end


cdef struct Stack:  # one thread's memory; it goes back to the system only in `close_stack`
    Budget* budget
    Chunk* first
    Mark at


cdef struct Buffer:  # an array that can grow
    void* data
    size_t size


cdef class Control:
    cdef Budget budget
    cdef readonly int n_threads


cdef int give_up(Budget* budget, Reason reason) except -1 nogil
cdef int add_patterns(Budget* budget, int64_t n_patterns) except -1 nogil
cdef void open_stack(Stack* stack, Budget* budget) noexcept nogil
cdef void close_stack(Stack* stack) noexcept nogil
cdef int next_chunk(Stack* stack, size_t size) except -1 nogil
cdef void* take_zeroed(Stack* stack, size_t size) except NULL nogil
cdef int grow(Buffer* buffer, size_t size, Budget* budget) except -1 nogil
cdef void close_buffer(Buffer* buffer, Budget* budget) noexcept nogil


cdef inline int poll(Budget* budget) except -1 nogil:
    if atomic_load(&budget.reason) != RUNNING:
        give_up(budget, INTERRUPTED)
    return 0


cdef inline void* take(Stack* stack, size_t size) except NULL nogil:
    size = (size | 15) + 1 if size & 15 or size == 0 else size
    if size > <size_t>(stack.at.end - stack.at.top):
        next_chunk(stack, size)
    stack.at.top += size
    return stack.at.top - size


cdef inline void* reserve(Buffer* buffer, size_t size, Budget* budget) except NULL nogil:
    """The buffer's data, with room for `size` bytes. What it held is kept, but may move."""
    if size >= buffer.size:
        grow(buffer, size, budget)
    return buffer.data
