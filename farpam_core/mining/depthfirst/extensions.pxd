# A pattern with one more event: while it is being counted, and once it has been found.

from libc.stdint cimport int32_t

from farpam_core.data._layout cimport is_joined
from farpam_core.mining.depthfirst.tables cimport Column


cdef struct Children:  # the header of a node's children, which follow it in memory, by symbol
    Py_ssize_t n


cdef struct FoundNode:  # a pattern that was found
    int32_t symbol, count
    Children* children  # NULL if it has none


cdef struct Match:  # an event that is worth taking after an embedding
    int32_t embedding, event


cdef struct MatchList:  # by embedding
    Match* each
    Py_ssize_t n


cdef struct Extension:
    int32_t symbol
    int32_t count
    Column* column  # on HITS and BITS: its label's
    MatchList* matches  # on EMBEDDINGS, if it is to be extended
    FoundNode* node  # when finding patterns: where it was stored
    Py_ssize_t known_node  # when recounting: its number in the `KnownTree`


cdef inline FoundNode* nodes_of(const Children* children) noexcept nogil:
    return <FoundNode*>(children + 1)


cdef inline int32_t count_steps(const Extension* extensions, int32_t n) noexcept nogil:
    """How many are steps of their own. Extensions are by symbol, so those that join the last step follow."""
    while n and is_joined(extensions[n - 1].symbol):
        n -= 1
    return n
