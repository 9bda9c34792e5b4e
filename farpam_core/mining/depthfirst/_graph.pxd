from libc.stdint cimport int32_t, int64_t, uint64_t

from farpam_core.data._layout cimport Layout
from farpam_core.mining.depthfirst._outline cimport Outline
from farpam_core.mining.depthfirst.bits cimport has_bit


cdef struct Successors:  # of one label
    int32_t* labels  # those that may be frequent after it, rising
    int32_t* counts  # beside each; the pair's count if the search starts as HITS, or else an upper bound
    int32_t n


cdef struct Graph:
    Successors* successors  # per label
    uint64_t* edges  # the frequent successors as a row of bits per label; NULL if there are too many labels
    Py_ssize_t n_words  # in a row
    int64_t n_edges  # without rows of bits, every pair of labels counts as one


cdef int draw_graph(
    Graph* graph, const Outline* outline, Layout layout, int32_t min_count, bint lists_all
) except -1


cdef inline bint may_follow(const Graph* graph, int32_t label, int32_t other) noexcept nogil:
    """False if `other` is known not to be frequent after `label`."""
    return graph.edges == NULL or has_bit(graph.edges + label * graph.n_words, other)
