"""Closed and maximal patterns."""

import numpy as np

from farpam_core.data._trie import Trie
from farpam_core.data.arrays import Bools
from farpam_core.data.result import Result
from farpam_core.mining._containment import contained_by_one_more, uncontained
from farpam_core.runtime.limits import Limits


def condense(result: Result) -> Result:
    """The maximal patterns, or else the closed ones, of a result that has all frequent patterns."""
    trie, same_count = Trie(result.tree), not result.options.maximal
    is_contained = Limits.of(result.options).run(
        lambda control: contained_by_one_more(trie, result.min_count, same_count, control)
    )
    left = result[~is_contained[result.nodes]]
    # Under a gap, the patterns between a part and its whole may be infrequent, or have other counts.
    return left if result.options.parts_are_frequent else left[_stand_alone(left, trie, same_count)]


def _stand_alone(result: Result, trie: Trie, same_count: bool) -> Bools:
    """Which patterns no other of the result contains."""
    group = result.counts if same_count else np.zeros(len(result), np.int32)
    order = np.lexsort((-result.nodes, group))
    starts = np.flatnonzero(np.diff(group[order], prepend=-1, append=-1))
    stands = np.empty(len(result), np.bool_)
    stands[order] = Limits.of(result.options).run(
        lambda control: uncontained(trie, result.nodes[order], starts, control)
    )
    return stands
