"""Marks the patterns of a tree that a longer one contains. A *part* of a pattern is one that it contains."""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np

from farpam_core.data._layout cimport JOINED, is_joined, label_in
from farpam_core.data._tree cimport MISSING, ROOT, Nodes, Trie, child, path_to
from farpam_core.runtime._control cimport Budget, Control, charge, poll
from farpam_core.runtime.intrinsics cimport plus_cache_line


cdef enum:
    NO_RIVAL = 0x7FFFFFFF  # in place of a length, and longer than any
    NO_PATTERN = -1


cdef struct Marking:
    const Nodes* nodes
    Budget* budget
    int32_t min_count
    bint same_count
    uint8_t* is_contained  # per node


def contained_by_one_more(Trie trie, int32_t min_count, bint same_count, Control control):
    """For each node, whether a frequent pattern with one more event contains it.

    With `same_count`, that pattern must also have the node's count. The parts of a child are the children of
    its parent's parts, so each costs one look-up.
    """
    cdef const Nodes* nodes = &trie.nodes
    # A thread holds the parts of one pattern of each length, and of a child beyond the longest.
    cdef Py_ssize_t most_parts = (nodes.longest + 1) * (nodes.longest + 2) // 2
    cdef Py_ssize_t stride = plus_cache_line(most_parts, sizeof(int32_t))
    charge(&control.budget, control.n_threads * stride * sizeof(int32_t) + nodes.n_nodes)
    cdef int32_t[:, ::1] parts = np.full((control.n_threads, stride), ROOT, np.int32)
    result = np.zeros(nodes.n_nodes + 1, np.bool_)  # one more, so that it has an address even with no nodes
    cdef uint8_t[::1] is_contained = result.view(np.uint8)

    cdef Marking marking = Marking(nodes, &control.budget, min_count, same_count, &is_contained[0])
    cdef int32_t n_labels = nodes.first_child[0]
    cdef int32_t node
    for node in prange(n_labels, nogil=True, num_threads=control.n_threads, schedule="dynamic"):
        mark_parts_of_children(&marking, node, &parts[threadid(), 0], 1)
    return result[:nodes.n_nodes]


cdef int mark_parts_of_children(
    const Marking* marking, int32_t node, int32_t* parts, int length
) except -1 nogil:
    """`parts[i]` is the node's pattern without its event i. The children's parts are written after them."""
    cdef const Nodes* nodes = marking.nodes
    cdef int32_t* child_parts = parts + length
    cdef int32_t longer, symbol, part, i
    poll(marking.budget)
    child_parts[length] = node
    for longer in range(nodes.first_child[node], nodes.first_child[node + 1]):
        if nodes.count[longer] < marking.min_count:
            continue
        symbol = nodes.symbol[longer]
        for i in range(length - 1):
            child_parts[i] = child(nodes, parts[i], symbol)
        if not is_joined(nodes.symbol[node]):  # the event left out began a step, so the next begins it
            symbol = label_in(symbol)
        child_parts[length - 1] = child(nodes, parts[length - 1], symbol)

        for i in range(length + 1):
            part = child_parts[i]
            if part != MISSING and not marking.is_contained[part]:
                if not marking.same_count or nodes.count[part] == nodes.count[longer]:
                    marking.is_contained[part] = True
        if nodes.first_child[longer] < nodes.first_child[longer + 1]:
            mark_parts_of_children(marking, longer, child_parts, length + 1)
    return 0


# A *rival* is a pattern of the current group that nothing has yet been found to contain.


cdef struct RivalState:  # of one node
    int32_t shortest  # the least length of a rival at or below the node, or NO_RIVAL
    int32_t seen_by  # the last pattern that was found to contain it, or NO_PATTERN
    int32_t removed_by  # the pattern that was found to contain it while it was a rival, or NO_PATTERN
    bint is_rival


cdef struct PartSearch:  # for the parts of one pattern
    const Nodes* nodes
    Budget* budget
    RivalState* states  # per node, from ROOT on
    int32_t pattern
    int length
    int32_t* symbols  # the pattern's
    int32_t* path  # scratch, as long as the longest pattern


cdef object open_search(PartSearch* search, const Nodes* nodes, int longest, Budget* budget):
    """Begins with no rivals, and with room for patterns of `longest` events. Gives the memory's owner."""
    cdef Py_ssize_t n_states = nodes.n_nodes + 1
    charge(budget, n_states * sizeof(RivalState))
    cdef uint8_t[::1] state_memory = np.empty(n_states * sizeof(RivalState), np.uint8)
    cdef int32_t[:, ::1] scratch = np.empty((2, longest + 1), np.int32)
    search.nodes = nodes
    search.budget = budget
    search.states = <RivalState*>&state_memory[0] - ROOT  # so that ROOT, which is -1, is an index
    search.symbols = &scratch[0, 0]
    search.path = &scratch[1, 0]
    cdef Py_ssize_t i
    for i in range(ROOT, nodes.n_nodes):
        search.states[i] = RivalState(NO_RIVAL, seen_by=NO_PATTERN, removed_by=NO_PATTERN, is_rival=False)
    return state_memory, scratch


def uncontained(Trie trie, const int32_t[::1] patterns, const int64_t[::1] group_starts, Control control):
    """For each of `patterns`, whether no other of its group contains it. A group has its longest first.

    Each pattern is run down the branches that lead to the shorter ones that are still rivals.
    """
    cdef PartSearch search
    _owner = open_search(&search, &trie.nodes, trie.nodes.longest, &control.budget)
    charge(&control.budget, patterns.shape[0])
    result = np.zeros(patterns.shape[0], np.bool_)
    cdef uint8_t[::1] is_uncontained = result.view(np.uint8)

    cdef Py_ssize_t group, i
    with nogil:
        for group in range(group_starts.shape[0] - 1):
            for i in range(group_starts[group], group_starts[group + 1]):
                poll(search.budget)
                add_rival(&search, patterns[i])
            for i in range(group_starts[group], group_starts[group + 1]):
                is_uncontained[i] = search.states[patterns[i]].is_rival
                if is_uncontained[i]:  # otherwise a longer one has removed all that this one contains
                    remove_parts(&search, &trie.nodes, patterns[i], NULL)
            for i in range(group_starts[group], group_starts[group + 1]):
                clear_path(&search, patterns[i])
    return result


def highest_containing(
    Trie trie,
    const int32_t[::1] patterns,
    Trie other,
    const int32_t[::1] wholes,
    const int32_t[::1] own_label,
    Control control,
):
    """For each of `patterns`, the highest count of a longer one among `wholes` that contains it, or 0.

    `wholes` are nodes of the other tree, by falling count. `own_label` is as for `Trie.locate`.
    """
    cdef PartSearch search
    _owner = open_search(&search, &trie.nodes, max(trie.nodes.longest, other.nodes.longest), &control.budget)
    result = np.zeros(patterns.shape[0], np.int32)
    cdef int32_t[::1] highest = result
    cdef int32_t whole
    cdef Py_ssize_t i
    with nogil:
        for i in range(patterns.shape[0]):
            poll(search.budget)
            add_rival(&search, patterns[i])
        for i in range(wholes.shape[0]):
            remove_parts(&search, &other.nodes, wholes[i], &own_label[0])
        for i in range(patterns.shape[0]):
            whole = search.states[patterns[i]].removed_by
            if whole != NO_PATTERN:
                highest[i] = other.nodes.count[whole]
    return result


cdef void add_rival(PartSearch* search, int32_t node) noexcept nogil:
    cdef int length = path_to(search.nodes, node, search.path)
    cdef RivalState* state
    cdef int i
    search.states[node].is_rival = True
    for i in range(length):
        state = &search.states[search.path[i]]
        state.shortest = min(state.shortest, length)


cdef void clear_path(PartSearch* search, int32_t node) noexcept nogil:
    """Undoes `add_rival`, ready for the next group."""
    search.states[node].is_rival = False
    while node != ROOT:
        search.states[node].shortest = NO_RIVAL
        node = search.nodes.parent[node]


cdef int remove_parts(
    PartSearch* search, const Nodes* nodes, int32_t pattern, const int32_t* own_label
) except -1 nogil:
    """Removes the rivals that a pattern of `nodes` contains. `own_label` is NULL for their own tree."""
    cdef int32_t symbol
    cdef int i
    search.pattern = pattern
    search.length = path_to(nodes, pattern, search.path)
    for i in range(search.length):
        symbol = nodes.symbol[search.path[search.length - 1 - i]]
        if own_label != NULL:
            symbol = own_label[label_in(symbol)] | (symbol & JOINED)
        search.symbols[i] = symbol
    remove_below(search, ROOT, length=0, start=0)
    return 0


cdef int remove_below(PartSearch* search, int32_t node, int length, int start) except -1 nogil:
    """Extends a part that ends before the pattern's event `start`, and says whether a rival was removed."""
    cdef RivalState* state = &search.states[node]
    cdef bint is_new = state.seen_by != search.pattern
    cdef bint has_removed = is_new and state.is_rival
    poll(search.budget)
    state.seen_by = search.pattern
    state.is_rival = False
    if has_removed:
        state.removed_by = search.pattern

    cdef bint is_same_step = node != ROOT  # whether event i is in the step that the part ends with
    cdef int32_t symbol, longer, shortest, i
    for i in range(start, search.length):
        is_same_step = is_same_step and is_joined(search.symbols[i])
        # The first way to a part leaves the most room after it: a later one can only add to the same step.
        if not (is_same_step or is_new):
            break
        symbol = search.symbols[i] if is_same_step else label_in(search.symbols[i])
        longer = child(search.nodes, node, symbol)
        if longer == MISSING:
            continue
        shortest = search.states[longer].shortest
        # Some rival down there must be shorter than the pattern, and fit into the events that are left.
        if shortest < search.length and shortest - length <= search.length - i:
            if remove_below(search, longer, length + 1, i + 1):
                has_removed = True

    if has_removed and node != ROOT:  # the shortest rival below may have gone
        shortest = NO_RIVAL
        for longer in range(search.nodes.first_child[node], search.nodes.first_child[node + 1]):
            shortest = min(shortest, search.states[longer].shortest)
        state.shortest = shortest
    return has_removed
