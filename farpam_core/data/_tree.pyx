"""Loops over a pattern tree: spelling, ordering, pruning, filtering and looking up its patterns.

Each is one pass, with a few bytes of output for each node or symbol, so none takes a `Control`.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

import numpy as np

from farpam_core.data._layout cimport JOINED
from farpam_core.runtime.intrinsics cimport expect, one_if

NOT_FOUND = MISSING


def spell(
    const int32_t[::1] parent, const int32_t[::1] symbol, const int32_t[::1] nodes, const int64_t[::1] offsets
):
    """The symbols of the nodes' patterns, end to end. `offsets` says where each pattern is to begin."""
    result = np.empty(offsets[nodes.shape[0]], np.int32)
    cdef int32_t[::1] symbols = result
    cdef Py_ssize_t i, at
    cdef int32_t node
    with nogil:
        for i in range(nodes.shape[0]):
            node = nodes[i]
            for at in range(offsets[i + 1] - 1, offsets[i] - 1, -1):
                symbols[at] = symbol[node]
                node = parent[node]
    return result


def by_falling_count(const int32_t[::1] count):
    """The nodes in output order: a stable counting sort, since the tree is already by length and label."""
    cdef Py_ssize_t n_nodes = count.shape[0]
    cdef int32_t highest = np.max(count, initial=0)
    cdef int32_t[::1] starts = np.zeros(highest + 1, np.int32)
    result = np.empty(n_nodes, np.int32)
    cdef int32_t[::1] nodes = result
    cdef int32_t total = 0
    cdef int32_t size
    cdef Py_ssize_t i
    with nogil:
        for i in range(n_nodes):
            starts[count[i]] += 1
        for i in range(highest, -1, -1):
            size = starts[i]
            starts[i] = total
            total += size
        for i in range(n_nodes):
            nodes[starts[count[i]]] = i
            starts[count[i]] += 1
    return result


def frequent_part(
    const int32_t[::1] nodes,
    const int32_t[::1] parent,
    const int32_t[::1] symbol,
    const int32_t[::1] count,
    int32_t min_count,
):
    """The parent, symbol and count of a tree of those `nodes` that reach `min_count`.

    `nodes` picks entries of `count`, in the order of a `PatternTree`. `parent` and `symbol` have an entry for
    each place in `nodes`, and a parent is given as such a place.
    """
    cdef Py_ssize_t n_nodes = nodes.shape[0]
    parents = np.empty(n_nodes, np.int32)
    symbols = np.empty(n_nodes, np.int32)
    counts = np.empty(n_nodes, np.int32)
    cdef int32_t[::1] new_parent = parents
    cdef int32_t[::1] new_symbol = symbols
    cdef int32_t[::1] new_count = counts
    cdef int32_t[::1] new_number = np.empty(n_nodes + 1, np.int32)  # shifted by one, to make room for ROOT
    cdef Py_ssize_t n_kept = 0
    cdef Py_ssize_t i
    new_number[ROOT + 1] = ROOT
    with nogil:
        for i in range(n_nodes):
            # Every node is written, and the next overwrites it unless it is kept. That needs no branch.
            new_parent[n_kept] = new_number[parent[i] + 1]
            new_symbol[n_kept] = symbol[i]
            new_count[n_kept] = count[nodes[i]]
            new_number[i + 1] = n_kept
            n_kept += one_if(count[nodes[i]] >= min_count)
    return parents[:n_kept], symbols[:n_kept], counts[:n_kept]


def accepted(
    const int32_t[::1] parent,
    const int32_t[::1] symbol,
    const int32_t[::1] nodes,
    const uint32_t[::1] enters,
    uint32_t stays,
    uint32_t final,
):
    """Runs an automaton down every path, and says for each of `nodes` whether it ends in the state `final`.

    States are bits, and the empty pattern is in bit 0. Over one step of a pattern, a bit moves up by one if
    `enters` has the new bit for one of the step's labels, and it also remains if it is in `stays`.
    """
    # Shifted by one, to make room for ROOT.
    cdef uint32_t[::1] states = np.ones(parent.shape[0] + 1, np.uint32)
    result = np.empty(nodes.shape[0], np.bool_)
    cdef uint8_t[::1] is_accepted = result.view(np.uint8)
    cdef Py_ssize_t i
    cdef int32_t step_start
    cdef uint32_t before_step, kept, entered
    with nogil:
        for i in range(parent.shape[0]):
            step_start = i
            while symbol[step_start] >= JOINED:
                step_start = parent[step_start]
            before_step = states[parent[step_start] + 1]
            if step_start == i:
                kept = before_step & stays
            else:
                kept = states[parent[i] + 1]  # what the step's earlier labels led to
            entered = (before_step << 1) & enters[symbol[i] & ~JOINED]
            states[i + 1] = kept | entered
        for i in range(nodes.shape[0]):
            is_accepted[i] = (states[nodes[i] + 1] & final) != 0
    return result


cdef class Trie:
    """A `PatternTree` with the index that lets it be walked downwards."""

    def __init__(self, tree):
        cdef const int32_t[::1] parent = tree.parent
        cdef const int32_t[::1] symbol = tree.symbol
        cdef const int32_t[::1] count = tree.count
        cdef int32_t n_nodes = parent.shape[0]
        cdef int32_t shift = -MISSING  # node i is at i + shift, so that MISSING and ROOT have places
        cdef int32_t[::1] first_child = np.zeros(shift + n_nodes + 1, np.int32)
        cdef int32_t i
        with nogil:
            for i in range(n_nodes):
                expect(i == 0 or parent[i - 1] <= parent[i] < i, "the children of a node lie side by side")
                first_child[shift + parent[i] + 1] += 1
            for i in range(shift + n_nodes):
                first_child[i + 1] += first_child[i]
        self.owners = (parent, symbol, count, first_child)
        self.nodes.first_child = &first_child[shift]
        self.nodes.n_nodes = n_nodes
        self.nodes.longest = len(tree.level_starts) - 1
        if n_nodes:
            self.nodes.parent = &parent[0]
            self.nodes.symbol = &symbol[0]
            self.nodes.count = &count[0]

    def children(self, const int32_t[::1] parents, const int32_t[::1] symbols):
        """For each parent (perhaps the empty pattern or NOT_FOUND), its child by that symbol or NOT_FOUND."""
        result = np.empty(parents.shape[0], np.int32)
        cdef int32_t[::1] found = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(parents.shape[0]):
                found[i] = child(&self.nodes, parents[i], symbols[i])
        return result

    def suffixes(self):
        """For each node, its pattern without the first event: a node, the empty pattern, or NOT_FOUND."""
        result = np.full(self.nodes.n_nodes, ROOT, np.int32)
        cdef int32_t[::1] suffix = result
        cdef const Nodes* nodes = &self.nodes
        cdef int32_t first_pair = nodes.first_child[0]  # the first node of length 2
        cdef int32_t node, parent_suffix, symbol
        with nogil:
            for node in range(first_pair, nodes.n_nodes):
                parent_suffix = suffix[nodes.parent[node]]
                symbol = nodes.symbol[node]
                if parent_suffix == ROOT:  # a first event has no step to join
                    symbol &= ~JOINED
                suffix[node] = child(nodes, parent_suffix, symbol)
        return result

    def locate(self, Trie other, const int32_t[::1] own_label):
        """For each node of the other tree, the node of that pattern here, or NOT_FOUND.

        `own_label` has the number here of each of the other's labels, or a number that no label has.
        """
        result = np.empty(other.nodes.n_nodes, np.int32)
        cdef int32_t[::1] found = result
        cdef int32_t node, parent, symbol, own_parent, own_symbol
        with nogil:
            for node in range(other.nodes.n_nodes):
                parent = other.nodes.parent[node]
                symbol = other.nodes.symbol[node]
                own_parent = ROOT if parent == ROOT else found[parent]
                own_symbol = own_label[symbol & ~JOINED] | (symbol & JOINED)
                found[node] = child(&self.nodes, own_parent, own_symbol)
        return result
