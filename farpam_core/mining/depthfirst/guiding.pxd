# Leaving out the branches in which no pattern can pass the filters. `farpam_core.mining.guide` builds the
# guide, and says what its bits mean. Every single label is extended all the same, so all pairs are found.

from libc.stdint cimport int32_t, uint64_t

from farpam_core.data._layout cimport MatchConstraints, has_max_gap, is_joined, label_in
from farpam_core.mining.depthfirst.extensions cimport Extension


cdef struct Guide:
    const uint64_t* enters  # per label; NULL if there is no guide
    uint64_t start, stays, forbidden
    const uint64_t* required
    Py_ssize_t n_required


cdef struct Progress:  # of one pattern through the filters
    uint64_t states
    uint64_t before_step  # the states without its last step


cdef inline Progress progress_after(const Guide* guide, Progress progress, int32_t symbol) noexcept nogil:
    if not is_joined(symbol):
        progress = Progress(states=progress.states & guide.stays, before_step=progress.states)
    progress.states |= (progress.before_step << 1) & guide.enters[label_in(symbol)]
    return progress


cdef inline uint64_t states_in_reach(
    const Guide* guide, const MatchConstraints* constraints, const Extension* frequent, int32_t n
) noexcept nogil:
    """The states that a pattern's descendants can enter, given its frequent extensions."""
    if has_max_gap(constraints):  # a label that is rare within the gap may be frequent further on
        return ~guide.start
    cdef uint64_t states = 0
    cdef int32_t i
    for i in range(n):
        states |= guide.enters[label_in(frequent[i].symbol)]
    return states


cdef inline bint may_lead_on(
    const Guide* guide, const MatchConstraints* constraints, Progress progress, uint64_t in_reach
) noexcept nogil:
    """Whether a pattern's descendants may pass the filters."""
    cdef uint64_t states = progress.states
    if states & guide.forbidden:
        return False
    if constraints.together:  # another label may yet make the last step match
        states |= progress.before_step
    cdef uint64_t reached, out_of_reach
    cdef Py_ssize_t i
    for i in range(guide.n_required):
        reached = guide.required[i] & states
        out_of_reach = guide.required[i] & ~states & ~in_reach
        if out_of_reach > reached:  # one of them lies beyond the furthest that has been reached
            return False
    return True
