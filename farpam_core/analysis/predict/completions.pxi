# Finds the moments that complete many conditions in one pass, under exact times and strict order.
#
# The conditions form a trie. Each node remembers when its latest occurrence began, since no other can serve a
# longer condition better. This file is part of `_forecasts.pyx`.

from libc.stdint cimport int32_t, int64_t

import numpy as np

from farpam_core.runtime._control cimport (
    Budget, Control, Stack, charge, close_stack, open_stack, poll, take_array
)
from farpam_core.runtime.intrinsics cimport expect


cdef struct Completion:  # an occurrence of a node's labels
    int64_t begun  # the time of its first event
    int64_t moment  # of its last event; negative if there has been no occurrence


cdef struct LastCompletions:  # of one node
    Completion latest
    Completion earlier  # for children at the very moment of `latest`, which must follow it strictly


cdef struct CompletionWalk:  # the arrays of `Moments` and of a `ConditionTrie`
    Py_ssize_t n_rows
    const int32_t* label  # per row
    const int32_t* moment  # per row
    const int64_t* time  # per moment
    const int32_t* record_stop  # per moment: the first moment of the next record
    int64_t window
    Py_ssize_t n_nodes
    const int64_t* node_start  # per label, and one more: where its nodes are in `label_nodes`
    const int32_t* label_nodes
    const int32_t* parent  # per node; negative at the top of the trie
    const int32_t* condition  # per node; negative if the node only begins some conditions
    LastCompletions* last  # per node


def find_completions(Control control, moments, int64_t window, trie):
    """Takes `Moments` and a `ConditionTrie`, and returns the two arrays of `Completions`.

    One pass counts the completions, and a second writes them.
    """
    starts = np.zeros(trie.n_conditions + 1, np.int64)
    if not trie.n_conditions or not len(moments):
        return starts, np.empty(0, np.int32)
    cdef const int32_t[::1] label = moments.label
    cdef const int32_t[::1] moment = moments.of_row
    cdef const int64_t[::1] time = moments.time
    cdef const int32_t[::1] record_stop = moments.record_stop
    cdef const int64_t[::1] node_start = trie.node_start
    cdef const int32_t[::1] label_nodes = trie.label_nodes
    cdef const int32_t[::1] parent = trie.parent
    cdef const int32_t[::1] condition = trie.condition
    cdef CompletionWalk walk = CompletionWalk(
        n_rows=label.shape[0],
        label=&label[0],
        moment=&moment[0],
        time=&time[0],
        record_stop=&record_stop[0],
        window=window,
        n_nodes=parent.shape[0],
        node_start=&node_start[0],
        label_nodes=&label_nodes[0],
        parent=&parent[0],
        condition=&condition[0],
        last=NULL,
    )
    cdef int64_t[::1] places = starts[1:]
    cdef int32_t[::1] found
    cdef Stack stack
    open_stack(&stack, &control.budget)
    try:
        walk.last = take_array[LastCompletions](&stack, walk.n_nodes)
        with nogil:
            walk_rows(&walk, &places[0], NULL, stack.budget)
        starts = starts.cumsum()
        n_found = int(starts[trie.n_conditions])
        charge(stack.budget, n_found * sizeof(int32_t))
        result = np.empty(n_found, np.int32)
        if n_found:
            found = result
            places = starts.copy()
            with nogil:
                walk_rows(&walk, &places[0], &found[0], stack.budget)
        return starts, result
    finally:
        close_stack(&stack)


cdef int walk_rows(
    const CompletionWalk* walk, int64_t* places, int32_t* found, Budget* budget
) except -1 nogil:
    """Adds 1 to a condition's place at each of its completions.

    Unless `found` is NULL, it first writes the moment to that place of `found`.
    """
    cdef LastCompletions* last = walk.last
    cdef int32_t record_start = 0
    cdef int32_t record_stop = 0
    cdef int32_t moment, label, node, parent, condition
    cdef Py_ssize_t row, i
    cdef Completion before  # what the row would extend
    cdef Completion none_yet = Completion(begun=0, moment=-1)
    for i in range(walk.n_nodes):
        last[i].latest = none_yet
        last[i].earlier = none_yet
    for row in range(walk.n_rows):
        poll(budget)
        moment = walk.moment[row]
        label = walk.label[row]
        if moment >= record_stop:
            record_start = moment
            record_stop = walk.record_stop[moment]
        for i in range(walk.node_start[label], walk.node_start[label + 1]):
            node = walk.label_nodes[i]
            parent = walk.parent[node]
            expect(parent < node < walk.n_nodes, "a node comes after its parent")
            before = Completion(walk.time[moment], moment)
            if parent >= 0:
                before = last[parent].latest
                if before.moment == moment:
                    before = last[parent].earlier
            if walk.time[moment] - before.begun > walk.window or before.moment < record_start:
                continue
            if last[node].latest.moment == moment:
                continue
            last[node].earlier = last[node].latest
            last[node].latest = Completion(before.begun, moment)
            condition = walk.condition[node]
            if condition >= 0:
                if found != NULL:
                    found[places[condition]] = moment
                places[condition] += 1
    return 0
