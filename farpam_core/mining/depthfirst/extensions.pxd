# A pattern with one more event: while it is being counted, and once it has been found.

from libc.stdint cimport int32_t

from farpam_core.mining.depthfirst.tables cimport Column


cdef struct Children:  # the header of a node's children, which follow it in memory, by symbol
    Py_ssize_t n


cdef struct FoundNode:  # a pattern that was found
    int32_t symbol, count
    Children* children  # NULL if it has none


cdef struct Extension:
    int32_t symbol
    int32_t count
    Column* column  # on HITS and BITS: its label's
    int32_t* holders  # on FRONTIERS, if it is frequent: the numbers of the frontiers that can take it
    FoundNode* node  # when finding patterns: where it was stored
    Py_ssize_t known_node  # when recounting: its number in the `KnownTree`


cdef inline FoundNode* nodes_of(const Children* children) noexcept nogil:
    return <FoundNode*>(children + 1)
