"""Closed and maximal patterns, picked from a tree that has at least all the closed ones."""

import numpy as np

from farpam_core.data._tree import Trie
from farpam_core.data.arrays import Bools, Int32s, Int64s, offsets_of
from farpam_core.data.result import Coverage, Result
from farpam_core.mining._containment import contained_by_one_more, uncontained
from farpam_core.runtime.limits import Limits


def condense(result: Result, limits: Limits, records_hash: Int32s | None = None) -> Result:
    """The maximal or the closed patterns, as the options say, of a result that has those and others.

    `records_hash` saves time. It has a number for each node, which is equal for two of the result's patterns
    if the same records contain them.
    """
    trie = Trie(result.tree)
    # A pattern is maximal if no other contains it, and closed if no other with the same count does.
    same_count = not result.options.maximal
    is_contained = limits.run(
        lambda control: contained_by_one_more(trie, result.min_count, same_count, control)
    )
    left = result[~is_contained[result.nodes]]
    if result.coverage is Coverage.FREQUENT and result.options.parts_are_frequent:
        return left

    # The patterns between a part and its whole may be missing. Under a gap they may also have other counts.
    group = np.zeros(len(left), np.int64)
    if same_count:
        group += left.counts
        if records_hash is not None:
            group |= records_hash[left.nodes].astype(np.int64) << 32
    return left[_are_uncontained(trie, left.nodes, group, limits)]


def _are_uncontained(trie: Trie, nodes: Int32s, group: Int64s, limits: Limits) -> Bools:
    """Which nodes' patterns no other of their group contains."""
    groups, sizes = np.unique(group, return_counts=True)
    rows = np.flatnonzero(np.isin(group, groups[sizes > 1]))
    rows = rows[np.lexsort((-nodes[rows], group[rows]))]  # later nodes are longer, so the longest come first
    group_starts = offsets_of(sizes[sizes > 1])
    is_uncontained = np.ones(len(nodes), np.bool_)
    is_uncontained[rows] = limits.run(lambda control: uncontained(trie, nodes[rows], group_starts, control))
    return is_uncontained
