# Counting occurrences: the most segments that a record can be cut into, each containing the pattern.
#
# It is best to cut as soon as an occurrence has ended. The *opening* of an occurrence is the first place in
# the timeline that has the time at which its soonest event ends, so no cut comes between events of one time.

from libc.stdint cimport int32_t, uint32_t

from farpam_core.runtime.intrinsics cimport all_bits_if, one_if


cdef enum:
    NO_CUT = -1  # before any place


cdef struct Segments:  # of one pattern
    uint32_t count
    int32_t cut  # the last place of the last segment


cdef inline void add_occurrence(Segments* segments, int32_t opening, int32_t end) noexcept nogil:
    """Occurrences must come by opening. One that opens within the last segment may still end it sooner.

    If all those of a record are given its start as their opening, this counts records.
    """
    cdef bint is_new = opening > segments.cut
    segments.count += one_if(is_new)
    cdef uint32_t old_end = segments.cut | all_bits_if(is_new)  # a new segment has none yet
    segments.cut = min(<uint32_t>end, old_end)
