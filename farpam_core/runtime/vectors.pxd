# Several numbers that one instruction works on. Arithmetic and bit operators act on each of them.
#
# How many they are depends on the build, and may be one. A *mask* has a bit for each, the first lowest.

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from farpam_core.runtime.intrinsics cimport popcount


cdef enum:
    LARGEST_VECTOR = 64  # bytes, in any build


cdef extern from "farpam_core/runtime/vectors.h" namespace "vectors" nogil:
    const int N_BYTES "FARPAM_VECTOR_SIZE"
    const int N_WORDS "((int)sizeof(vectors::Words) / 8)"
    const int N_INTS "((int)sizeof(vectors::Ints) / 4)"

    ctypedef uint8_t Bytes
    Bytes zero_bytes()
    Bytes add_greater(Bytes totals, Bytes a, Bytes b)  # adds 1 wherever a > b
    uint64_t sum_of_bytes(Bytes bytes)

    ctypedef uint64_t Words
    Words zero_words "vectors::Words"()
    Words add_words(Words a, Words b, uint64_t* carry)  # as two long numbers, with a carry in and out
    uint32_t where_any(Words words)  # the mask of those that are not 0
    Words count_ones(Words words)
    uint64_t sum_of(Words words)

    ctypedef int32_t Ints
    Ints load_first(const int32_t* numbers, int32_t n)  # and zeros after them, if n is too few
    Ints counting_from(int32_t first)
    uint32_t where_equal(Ints a, int32_t b)
    Ints look_up(const int32_t* table, int32_t size, Ints indices)  # the table has room for two vectors
    Ints packed(Ints ints, uint32_t mask)  # those in the mask first, and then any
    Ints ones_from(uint32_t bits, Ints positions)  # how many bits are set from each position up


cdef inline double speed_on_words() noexcept nogil:
    """About how many times as fast as in the portable build a loop over a string of bits is."""
    return 1 + (N_WORDS - 1) / 4.0


cdef inline Py_ssize_t vectors_for(Py_ssize_t n_words) noexcept nogil:
    return <size_t>(n_words + N_WORDS - 1) // N_WORDS


cdef inline int count_in(uint32_t mask) noexcept nogil:
    return mask if N_INTS == 1 else popcount(mask)


cdef inline Words* as_words(const uint64_t* bits) noexcept nogil:
    return <Words*>bits


cdef inline Ints* as_ints(const int32_t* numbers) noexcept nogil:
    return <Ints*>numbers
