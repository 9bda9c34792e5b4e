"""Marks the patterns of a tree that a longer one contains."""

from cython.parallel cimport prange, threadid
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t

import numpy as np

from farpam_core.runtime._control cimport Budget, Control, poll
from farpam_core.data._layout cimport JOINED
from farpam_core.data._trie cimport ROOT, Nodes, Trie, child, path_to


cdef struct Walk:
    const Nodes* nodes
    Budget* budget
    int32_t min_count
    bint same_count
    uint8_t* is_contained


def contained_by_one_more(Trie trie, int32_t min_count, bint same_count, Control control):
    """For each node, whether a frequent pattern with one more event contains it.

    The parts of a child are the children of its parent's parts, so each costs one look-up.
    """
    cdef const Nodes* nodes = &trie.nodes
    result = np.zeros(nodes.n_nodes + 1, np.bool_)
    cdef uint8_t[::1] is_contained = result.view(np.uint8)
    cdef int32_t[:, ::1] parts = np.full((control.n_threads, (nodes.longest + 8) ** 2 // 2), ROOT, np.int32)
    cdef Walk walk = Walk(nodes, &control.budget, min_count, same_count, &is_contained[0])
    cdef int32_t first, n_firsts = nodes.first_child[0]
    for first in prange(n_firsts, nogil=True, num_threads=control.n_threads, schedule="dynamic"):
        mark_parts_of_children(&walk, first, &parts[threadid(), 0], 1)
    return result[:nodes.n_nodes]


cdef int mark_parts_of_children(const Walk* walk, int32_t node, int32_t* parts, int length) except -1 nogil:
    """`parts[i]` is the node's pattern without its event i. The children's parts are written after them."""
    cdef const Nodes* nodes = walk.nodes
    cdef int32_t* own = parts + length
    cdef int32_t longer, symbol, part, i
    poll(walk.budget)
    own[length] = node
    for longer in range(nodes.first_child[node], nodes.first_child[node + 1]):
        if nodes.count[longer] < walk.min_count:
            continue
        symbol = nodes.symbol[longer]
        for i in range(length - 1):
            own[i] = child(nodes, parts[i], symbol)
        # If the event left out began a step, the next one begins it instead.
        own[length - 1] = child(nodes, parts[length - 1], symbol & (nodes.symbol[node] | ~JOINED))
        for i in range(length + 1):
            part = own[i]
            if part >= 0 and not walk.is_contained[part]:
                if not walk.same_count or nodes.count[part] == nodes.count[longer]:
                    walk.is_contained[part] = True
        if nodes.first_child[longer] < nodes.first_child[longer + 1]:
            mark_parts_of_children(walk, longer, own, length + 1)
    return 0


cdef struct Place:  # what the search knows of one node
    int32_t shortest  # the least length of a rival at or below it; INT32_MAX if there is none
    int32_t seen_by  # the last pattern that was found to contain it
    bint is_rival  # it is in the group, and nothing has yet been found to contain it


cdef struct Search:
    const Nodes* nodes
    Place* places
    int32_t pattern
    int length
    int32_t* symbols


def uncontained(Trie trie, const int32_t[::1] patterns, const int64_t[::1] group_starts, Control control):
    """For each of `patterns`, whether no other of its group contains it. A group has its longest first.

    Each pattern is run down the branches that lead to the shorter ones still standing.
    """
    cdef const Nodes* nodes = &trie.nodes
    cdef int32_t[:, ::1] places = np.tile(np.array([INT32_MAX, -1, False], np.int32), (nodes.n_nodes + 2, 1))
    cdef int32_t[:, ::1] scratch = np.empty((2, nodes.longest + 1), np.int32)
    cdef int32_t* path = &scratch[0, 0]
    cdef Search search = Search(nodes, <Place*>&places[1, 0], 0, 0, &scratch[1, 0])
    result = np.zeros(patterns.shape[0], np.bool_)
    cdef uint8_t[::1] stands = result.view(np.uint8)
    cdef Py_ssize_t group, i
    with nogil:
        for group in range(group_starts.shape[0] - 1):
            for i in range(group_starts[group], group_starts[group + 1]):
                add_rival(&search, patterns[i], path)
            for i in range(group_starts[group], group_starts[group + 1]):
                poll(&control.budget)
                stands[i] = search.places[patterns[i]].is_rival
                if stands[i]:  # otherwise a longer one has removed all that this one contains
                    remove_parts(&search, patterns[i], path)
            for i in range(group_starts[group], group_starts[group + 1]):
                clear_path(&search, patterns[i])
    return result


cdef void add_rival(Search* search, int32_t node, int32_t* path) noexcept nogil:
    cdef int length = path_to(search.nodes, node, path), i
    search.places[node].is_rival = True
    for i in range(length):
        search.places[path[i]].shortest = min(search.places[path[i]].shortest, length)


cdef void clear_path(Search* search, int32_t node) noexcept nogil:
    search.places[node].is_rival = False
    while node != ROOT:
        search.places[node].shortest = INT32_MAX
        node = search.nodes.parent[node]


cdef void remove_parts(Search* search, int32_t pattern, int32_t* path) noexcept nogil:
    cdef int i
    search.pattern, search.length = pattern, path_to(search.nodes, pattern, path)
    for i in range(search.length):
        search.symbols[i] = search.nodes.symbol[path[search.length - 1 - i]]
    remove_below(search, ROOT, 0, 0)


cdef bint remove_below(Search* search, int32_t node, int length, int start) noexcept nogil:
    """Extends a part that ends before the pattern's event `start`, and says whether a rival fell."""
    cdef Place* place = &search.places[node]
    cdef bint is_new = place.seen_by != search.pattern, fell = is_new and place.is_rival
    cdef int32_t joined = JOINED * (node != ROOT), longer, shortest, i
    place.seen_by, place.is_rival = search.pattern, False
    for i in range(start, search.length):
        joined &= search.symbols[i]
        # The first way to a part leaves the most room after it: a later one can only add to the same step.
        if not (joined or is_new):
            break
        longer = child(search.nodes, node, search.symbols[i] & ~JOINED | joined)
        if longer >= 0:
            shortest = search.places[longer].shortest
            if shortest < search.length and shortest - length <= search.length - i:
                fell |= remove_below(search, longer, length + 1, i + 1)
    if fell and node != ROOT:
        shortest = INT32_MAX
        for longer in range(search.nodes.first_child[node], search.nodes.first_child[node + 1]):
            shortest = min(shortest, search.places[longer].shortest)
        place.shortest = shortest
    return fell
