from libc.stdint cimport int32_t


cdef enum:
    ROOT = -1  # the empty pattern
    MISSING = -2  # a pattern that is not in the tree


cdef struct Nodes:
    const int32_t* parent
    const int32_t* symbol
    const int32_t* count
    const int32_t* first_child  # of each node, and one more; it also has places for ROOT and MISSING
    int32_t n_nodes
    int32_t longest


cdef class Trie:
    cdef Nodes nodes
    cdef object owners  # of the memory that `nodes` points into


cdef inline int32_t child(const Nodes* nodes, int32_t node, int32_t symbol) noexcept nogil:
    cdef int32_t at = nodes.first_child[node], n = nodes.first_child[node + 1] - at, half
    if n == 0:
        return MISSING
    while n > 1:
        half = n >> 1
        at += half if nodes.symbol[at + half] <= symbol else 0
        n -= half
    return at if nodes.symbol[at] == symbol else MISSING


cdef inline int path_to(const Nodes* nodes, int32_t node, int32_t* path) noexcept nogil:
    """Writes the node and its ancestors, longest first, and gives the node's length."""
    cdef int length = 0
    while node != ROOT:
        path[length] = node
        node = nodes.parent[node]
        length += 1
    return length
