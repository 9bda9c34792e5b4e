from libc.stdint cimport int32_t


cdef enum:
    ROOT = -1  # the empty pattern; EMPTY_PATTERN in Python
    MISSING = -2  # a pattern that is not in the tree; NOT_FOUND in Python


cdef struct Nodes:  # the arrays of a `PatternTree`, and an index of each node's children
    const int32_t* parent
    const int32_t* symbol
    const int32_t* count
    const int32_t* first_child  # of each node, and one more; ROOT and MISSING are valid indices too
    int32_t n_nodes
    int32_t longest  # the length of the longest pattern


cdef class Trie:
    cdef Nodes nodes
    cdef object owners  # the arrays that `nodes` points into


cdef inline int32_t child(const Nodes* nodes, int32_t node, int32_t symbol) noexcept nogil:
    """The node's pattern followed by the symbol, or MISSING. `node` may be ROOT or MISSING."""
    cdef int32_t at = nodes.first_child[node]
    cdef int32_t n_left = nodes.first_child[node + 1] - at
    cdef int32_t half
    if n_left == 0:
        return MISSING
    while n_left > 1:  # a binary search, written so that it compiles without a branch
        half = n_left >> 1
        at += half if nodes.symbol[at + half] <= symbol else 0
        n_left -= half
    return at if nodes.symbol[at] == symbol else MISSING


cdef inline int path_to(const Nodes* nodes, int32_t node, int32_t* path) noexcept nogil:
    """Writes the node and then its ancestors to `path`, and returns the length of its pattern."""
    cdef int length = 0
    while node != ROOT:
        path[length] = node
        node = nodes.parent[node]
        length += 1
    return length
