from libc.stdint cimport int64_t
from libc.string cimport memset

from farpam_core.runtime.intrinsics cimport CHECKED, atomic_load, expect


cpdef enum Reason:  # why a kernel stopped early
    RUNNING
    INTERRUPTED
    OUT_OF_TIME
    OUT_OF_MEMORY
    TOO_MANY_PATTERNS
    TOO_MANY_STATES
    TOO_LONG
    TOO_MANY_LANES


cpdef enum:
    BORDER_PER_PATTERN = 16  # so many infrequent patterns of a border count as one against `max_patterns`


cdef enum:
    ALIGNMENT = 16  # of all memory from a stack, in bytes


cdef struct Budget:  # shared by all threads of one run
    int64_t reason
    int64_t padding[7]  # `reason` is read all the time, so it has a cache line to itself
    int64_t n_patterns, max_patterns
    int64_t n_bytes, max_bytes
    int64_t work_done, work_total  # in any unit; their ratio is shown as progress


cdef struct Chunk:  # the header of one block of a stack, which its memory follows
    Chunk* next
    size_t size


cdef struct Mark:  # how far a stack is filled
    Chunk* chunk
    char* top
    char* end


cdef struct Stack:  # one thread's memory; it goes back to the system in `close_stack`
    Budget* budget
    Chunk* first
    Mark at  # keep a copy of this, and later `release` all that was taken since


cdef struct Buffer:  # an array that can grow
    void* data
    size_t size


cdef class Control:
    cdef Budget budget
    cdef readonly int n_threads


cdef int give_up(Budget* budget, Reason reason) except -1 nogil
cdef int add_patterns(Budget* budget, int64_t n_patterns) except -1 nogil
cdef int charge(Budget* budget, int64_t n_bytes) except -1 nogil
cdef void open_stack(Stack* stack, Budget* budget) noexcept nogil
cdef void close_stack(Stack* stack) noexcept nogil
cdef int next_chunk(Stack* stack, size_t size) except -1 nogil
cdef void free_beyond(Stack* stack, Mark mark) noexcept nogil
cdef int grow(Buffer* buffer, size_t size, Budget* budget) except -1 nogil
cdef void close_buffer(Buffer* buffer, Budget* budget) noexcept nogil


cdef inline int poll(Budget* budget) except -1 nogil:
    """Raises `Stopped` if the run has met a limit or was interrupted. Every long loop calls this."""
    if atomic_load(&budget.reason) != RUNNING:
        give_up(budget, INTERRUPTED)
    return 0


cdef inline void* take "farpam_take"(Stack* stack, size_t size) except NULL nogil:
    """`size` bytes from the stack, uninitialised. Prefer `take_array`, which needs no cast."""
    expect(<Py_ssize_t>size >= 0, "the size of an array is not negative")
    size = max(size, <size_t>1)
    if not CHECKED:  # the sanitizer is to see the exact end
        size = (size + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT
    if size > <size_t>(stack.at.end - stack.at.top):
        next_chunk(stack, size)
    stack.at.top += size
    return stack.at.top - size


cdef inline void* take_zeroed "farpam_take_zeroed"(Stack* stack, size_t size) except NULL nogil:
    return memset(take(stack, size), 0, size)


cdef inline void release(Stack* stack, Mark mark) noexcept nogil:
    """Gives back to the stack all that was taken since `stack.at` was `mark`."""
    if CHECKED:
        free_beyond(stack, mark)
    stack.at = mark


cdef inline void* reserve "farpam_reserve"(Buffer* buffer, size_t size, Budget* budget) except NULL nogil:
    """The buffer's data, with room for `size` bytes. What it held is kept, but may move."""
    if size >= buffer.size:
        grow(buffer, size, budget)
    return buffer.data


# The same for `n` items of a type, as in `take_array[int32_t](stack, n)`. The type is named only once, so the
# size and the pointer cannot disagree. Cython has no generic functions of its own, hence the C++.
cdef extern from * nogil:
    """
    template <class T, class Stack> static inline T* farpam_take_array(Stack* stack, Py_ssize_t n) {
        static_assert(alignof(T) <= 16, "a stack aligns its memory to 16 bytes");
        return static_cast<T*>(farpam_take(stack, n * sizeof(T)));
    }
    template <class T, class Stack> static inline T* farpam_take_zeros(Stack* stack, Py_ssize_t n) {
        static_assert(alignof(T) <= 16, "a stack aligns its memory to 16 bytes");
        return static_cast<T*>(farpam_take_zeroed(stack, n * sizeof(T)));
    }
    template <class T, class Buffer, class Budget>
    static inline T* farpam_reserve_array(Buffer* buffer, Py_ssize_t n, Budget* budget) {
        return static_cast<T*>(farpam_reserve(buffer, n * sizeof(T), budget));
    }
    """
    T* take_array "farpam_take_array"[T](Stack* stack, Py_ssize_t n) except NULL
    T* take_zeros "farpam_take_zeros"[T](Stack* stack, Py_ssize_t n) except NULL
    T* reserve_array "farpam_reserve_array"[T](Buffer* buffer, Py_ssize_t n, Budget* budget) except NULL
