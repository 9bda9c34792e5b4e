"""Closed and maximal patterns."""

import numpy as np

from farpam_core.data._tree import Trie
from farpam_core.data.arrays import Bools
from farpam_core.data.result import Result
from farpam_core.mining._containment import contained_by_one_more, uncontained
from farpam_core.runtime.limits import Limits


def condense(result: Result) -> Result:
    """Of a result that has all frequent patterns, the maximal or the closed ones, as its options say."""
    trie = Trie(result.tree)
    # A pattern is maximal if no other contains it, and closed if no other with the same count does.
    same_count = not result.options.maximal
    is_contained = Limits.of(result.options).run(
        lambda control: contained_by_one_more(trie, result.min_count, same_count, control)
    )
    left = result[~is_contained[result.nodes]]
    if result.options.parts_are_frequent:
        return left
    # Under a gap, the patterns between a part and its whole may be infrequent, or have other counts.
    return left[_are_uncontained(left, trie, same_count)]


def _are_uncontained(result: Result, trie: Trie, same_count: bool) -> Bools:
    """Which patterns no other of the result contains; with `same_count`, no other that has their count."""
    group = result.counts if same_count else np.zeros(len(result), np.int32)
    order = np.lexsort((-result.nodes, group))  # later nodes are longer, so each group has its longest first
    no_group = -1
    group_starts = np.flatnonzero(np.diff(group[order], prepend=no_group, append=no_group))
    is_uncontained = np.empty(len(result), np.bool_)
    is_uncontained[order] = Limits.of(result.options).run(
        lambda control: uncontained(trie, result.nodes[order], group_starts, control)
    )
    return is_uncontained
