"""Loops over a pattern tree."""

from libc.stdint cimport int32_t, int64_t

import numpy as np


def spell(
    const int32_t[::1] parent, const int32_t[::1] symbol, const int32_t[::1] nodes, const int64_t[::1] offsets
):
    """The symbols of the nodes' patterns, end to end."""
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
    cdef Py_ssize_t n = count.shape[0], i
    cdef int32_t highest = np.max(count, initial=0), total = 0, size
    cdef int32_t[::1] starts = np.zeros(highest + 1, np.int32)
    result = np.empty(n, np.int32)
    cdef int32_t[::1] nodes = result
    with nogil:
        for i in range(n):
            starts[count[i]] += 1
        for i in range(highest, -1, -1):
            size = starts[i]
            starts[i] = total
            total += size
        for i in range(n):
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

    `parent` and `symbol` are per place in `nodes`, and a parent is such a place; `count` is per node.
    """
    cdef Py_ssize_t n = 0, i
    arrays = [np.empty(nodes.shape[0] + 1, np.int32) for _ in range(4)]
    cdef int32_t[::1] new_parent = arrays[0], new_symbol = arrays[1], new_count = arrays[2]
    cdef int32_t[::1] number = arrays[3]
    number[0] = -1
    with nogil:
        for i in range(nodes.shape[0]):
            new_parent[n] = number[parent[i] + 1]
            new_symbol[n], new_count[n] = symbol[i], count[nodes[i]]
            number[i + 1] = n
            n += count[nodes[i]] >= min_count
    return arrays[0][:n], arrays[1][:n], arrays[2][:n]
