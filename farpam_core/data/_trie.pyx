"""A pattern tree with the index that lets it be walked downwards."""

from libc.stdint cimport int32_t

import numpy as np

from farpam_core.data._layout cimport JOINED

NOT_FOUND = MISSING


cdef class Trie:
    def __init__(self, tree):
        cdef const int32_t[::1] parent = tree.parent, symbol = tree.symbol, count = tree.count
        cdef int32_t n = parent.shape[0], node
        cdef int32_t[::1] first = np.zeros(n + 3, np.int32)
        with nogil:
            for node in range(n):
                first[parent[node] + 3] += 1
            for node in range(n + 2):
                first[node + 1] += first[node]
        self.owners = parent, symbol, count, first
        self.nodes = Nodes(NULL, NULL, NULL, &first[2], n, len(tree.level_starts) - 1)
        if n:
            self.nodes.parent, self.nodes.symbol, self.nodes.count = &parent[0], &symbol[0], &count[0]

    def children(self, const int32_t[::1] parents, const int32_t[::1] symbols):
        """For each parent (-1: the empty pattern), its child by that symbol, or NOT_FOUND."""
        result = np.empty(parents.shape[0], np.int32)
        cdef int32_t[::1] found = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(parents.shape[0]):
                found[i] = child(&self.nodes, parents[i], symbols[i])
        return result

    def suffixes(self):
        """For each node, that of its pattern without the first event: -1 if none is left, or NOT_FOUND."""
        result = np.full(self.nodes.n_nodes, ROOT, np.int32)
        cdef int32_t[::1] suffix = result
        cdef const Nodes* nodes = &self.nodes
        cdef int32_t node, before
        with nogil:
            for node in range(nodes.first_child[0], nodes.n_nodes):
                before = suffix[nodes.parent[node]]
                suffix[node] = child(nodes, before, nodes.symbol[node] & ~(JOINED * (before == ROOT)))
        return result

    def locate(self, Trie other, const int32_t[::1] own_label):
        """For each node of the other tree, the node of that pattern here, or NOT_FOUND.

        `own_label` has the number here of each of the other's labels, or a number that no label has.
        """
        result = np.empty(other.nodes.n_nodes, np.int32)
        cdef int32_t[::1] found = result
        cdef int32_t node, parent, symbol
        with nogil:
            for node in range(other.nodes.n_nodes):
                parent, symbol = other.nodes.parent[node], other.nodes.symbol[node]
                found[node] = child(
                    &self.nodes,
                    ROOT if parent == ROOT else found[parent],
                    own_label[symbol & ~JOINED] | symbol & JOINED,
                )
        return result
