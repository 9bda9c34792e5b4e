# A set of labels with a bit for each, in which a whole vector of events is looked up at once.

from libc.stdint cimport int32_t, uint32_t

from farpam_core.runtime._control cimport Stack, take_zeros
from farpam_core.runtime.vectors cimport N_INTS, Ints, look_up, where_equal


cdef enum:
    INT_SHIFT = 5  # an int has 2 ** 5 bits
    LAST_BIT = 31


cdef struct LabelSet:
    int32_t* ints
    int32_t n_ints


cdef inline int open_label_set(LabelSet* labels, Py_ssize_t n_labels, Stack* stack) except -1 nogil:
    labels.n_ints = (n_labels + LAST_BIT) >> INT_SHIFT
    labels.ints = take_zeros[int32_t](stack, labels.n_ints + 2 * N_INTS)
    return 0


cdef inline void flip_label(LabelSet labels, int32_t label) noexcept nogil:
    labels.ints[label >> INT_SHIFT] ^= 1U << (label & LAST_BIT)


cdef inline bint has_label(LabelSet labels, int32_t label) noexcept nogil:
    return labels.ints[label >> INT_SHIFT] >> (label & LAST_BIT) & 1


cdef inline uint32_t where_in(LabelSet labels, Ints codes) noexcept nogil:
    """The mask of the codes whose labels are in the set. Each must be a code of the search, or 0."""
    cdef Ints label = codes >> 1
    cdef Ints ints = look_up(labels.ints, labels.n_ints, label >> <int>INT_SHIFT)
    return where_equal(ints >> (label & <int>LAST_BIT) & 1, 1)
