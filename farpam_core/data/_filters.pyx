"""Runs a small automaton down every path of a pattern tree, in one pass."""

from libc.stdint cimport int32_t, uint8_t, uint32_t

import numpy as np

from farpam_core.data.tree import JOINED


def accepted(
    const int32_t[::1] parent,
    const int32_t[::1] symbol,
    const int32_t[::1] nodes,
    const uint32_t[::1] enters,
    uint32_t stays,
    uint32_t final,
):
    """For each of `nodes`, whether its pattern leaves the automaton in the state `final`.

    States are bits, and the empty pattern is in bit 0. Over one step of a pattern, a bit moves up by one if
    `enters` has the new bit for one of the step's labels, and it also remains if it is in `stays`.
    """
    cdef Py_ssize_t i
    cdef int32_t joined = JOINED, first
    cdef uint32_t before, kept
    # One place further up than the nodes, so that the empty pattern has a place too.
    cdef uint32_t[::1] states = np.ones(parent.shape[0] + 1, np.uint32)
    result = np.empty(nodes.shape[0], np.bool_)
    cdef uint8_t[::1] verdicts = result.view(np.uint8)
    with nogil:
        for i in range(parent.shape[0]):
            first = i
            while symbol[first] >= joined:
                first = parent[first]
            before = states[parent[first] + 1]
            kept = before & stays if first == i else states[parent[i] + 1]
            states[i + 1] = kept | (before << 1 & enters[symbol[i] & ~joined])
        for i in range(nodes.shape[0]):
            verdicts[i] = states[nodes[i] + 1] & final != 0
    return result
