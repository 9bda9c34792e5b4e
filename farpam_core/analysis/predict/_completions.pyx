"""Finds the moments that complete many conditions in one pass, under exact times and strict order.

The conditions form a trie. Each node remembers when its latest occurrence began, since no other can serve a
longer condition better.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np

from farpam_core.runtime._control cimport Budget, Control, poll


cdef struct Occurrence:
    int64_t begun  # a time
    int64_t moment  # at which it was completed


cdef struct Node:
    Occurrence latest, earlier  # `earlier` is for those that ask at the very moment of `latest`


cdef struct Walk:
    Py_ssize_t n_rows
    const int32_t* label  # per row
    const int32_t* moment
    const int64_t* time  # per moment
    const int32_t* record_stop
    int64_t window
    const int64_t* node_start  # per label, and one more: where its nodes are in `label_nodes`
    const int32_t* label_nodes
    const int32_t* parent  # per node, or -1
    const int32_t* condition  # per node, or -1 if it only begins some


def find(
    Control control,
    moments,
    int64_t window,
    const int64_t[::1] node_start,
    const int32_t[::1] label_nodes,
    const int32_t[::1] parent,
    const int32_t[::1] condition,
    Py_ssize_t n_conditions,
):
    """Where the moments of each condition begin, and those of all, end to end and rising within each."""
    starts = np.zeros(n_conditions + 1, np.int64)
    if not n_conditions or not len(moments):
        return starts, np.empty(0, np.int32)
    cdef const int32_t[::1] label = moments.label, moment = moments.of_row, record_stop = moments.record_stop
    cdef const int64_t[::1] time = moments.time
    cdef Walk walk = Walk(
        label.shape[0], &label[0], &moment[0], &time[0], &record_stop[0], window,
        &node_start[0], &label_nodes[0], &parent[0], &condition[0],
    )
    cdef uint8_t[::1] nodes = np.full(parent.shape[0] * sizeof(Node), 255, np.uint8)  # every moment is -1
    cdef int64_t[::1] places = starts[1:]
    with nogil:
        run(&walk, <Node*>&nodes[0], &places[0], NULL, &control.budget)
    starts = starts.cumsum()
    result = np.empty(starts[n_conditions] + 1, np.int32)
    cdef int32_t[::1] found = result
    places = starts.copy()
    nodes[:] = 255
    with nogil:
        run(&walk, <Node*>&nodes[0], &places[0], &found[0], &control.budget)
    return starts, result[:starts[n_conditions]]


cdef int run(const Walk* walk, Node* nodes, int64_t* places, int32_t* found, Budget* budget) except -1 nogil:
    """Moves a condition's place on at each completion. Without `found`, it only counts."""
    cdef Py_ssize_t row, i
    cdef int32_t moment, node, parent, record_start = 0, record_stop = 0
    cdef Occurrence before
    for row in range(walk.n_rows):
        poll(budget)
        moment = walk.moment[row]
        if moment >= record_stop:
            record_start, record_stop = moment, walk.record_stop[moment]
        for i in range(walk.node_start[walk.label[row]], walk.node_start[walk.label[row] + 1]):
            node = walk.label_nodes[i]
            parent = walk.parent[node]
            before = Occurrence(walk.time[moment], moment)
            if parent >= 0:
                before = nodes[parent].latest
                if before.moment == moment:
                    before = nodes[parent].earlier
            if walk.time[moment] - before.begun > walk.window or before.moment < record_start:
                continue
            if nodes[node].latest.moment == moment:
                continue
            nodes[node] = Node(Occurrence(before.begun, moment), nodes[node].latest)
            if walk.condition[node] >= 0:
                if found != NULL:
                    found[places[walk.condition[node]]] = moment
                places[walk.condition[node]] += 1
    return 0
