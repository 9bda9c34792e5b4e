"""What a result says of the count of any pattern, whether it is one of its rows or not."""

import numpy as np

from farpam_core.data._tree import NOT_FOUND, Trie, by_falling_count
from farpam_core.data.arrays import Int32s
from farpam_core.data.labels import renumber
from farpam_core.data.result import Coverage, Result
from farpam_core.data.tree import EMPTY_PATTERN, PatternTree
from farpam_core.matching.patterns import PatternSteps, spell_out
from farpam_core.mining._containment import highest_containing
from farpam_core.runtime.limits import Limits

#: In place of a count that is only known to be below `count_ceiling`, unless the pattern is too long.
RARE = -1
#: In place of a count of which the result says nothing.
UNSTATED = -2


def count_ceiling(result: Result) -> int:
    """A pattern that is RARE, though it is short enough, has a count below this."""
    is_cut_among_equals = result.options.top is not None and len(result) >= result.options.top
    return result.min_count + 1 if is_cut_among_equals else result.min_count


def counts_in(result: Result, tree: PatternTree, nodes: Int32s) -> Int32s:
    """The count in `result` of the patterns of these nodes of any tree: exact, or RARE or UNSTATED."""
    own_nodes = locate(result.tree, tree)[nodes]
    is_found = own_nodes != NOT_FOUND
    counts = np.zeros(len(nodes), np.int32)
    counts[is_found] = result.tree.count[own_nodes[is_found]]
    if result.coverage is Coverage.CLOSED and not is_found.all():
        counts[~is_found] = _from_closed_patterns(result, tree, nodes[~is_found])

    is_known = counts >= count_ceiling(result)
    if count_ceiling(result) > result.min_count:
        # `top` cut among equal counts. Which of those are in the tree but not the result is a matter of luck.
        is_known |= np.isin(own_nodes, result.nodes)
    counts[~is_known] = RARE
    if result.coverage is Coverage.SOME:
        counts[~is_found] = UNSTATED
    for chain in result.chains:  # what fails a filter was not searched for
        counts[~is_found & ~chain.lets_pass(tree, nodes)] = UNSTATED
    return counts


def count_of(result: Result, pattern: PatternSteps) -> int:
    """As `counts_in`, for one pattern that is given by its labels."""
    labels, _, symbols = spell_out([pattern], result.options.ties)
    nodes = np.arange(len(symbols), dtype=np.int32)
    path = PatternTree(labels, parent=nodes - 1, symbol=symbols, count=np.zeros_like(nodes))
    return int(counts_in(result, path, nodes[-1:])[0])


def locate(tree: PatternTree, other: PatternTree) -> Int32s:
    """For each node of the other tree, the same pattern's node in this one, or NOT_FOUND."""
    if other is tree:
        return np.arange(len(tree), dtype=np.int32)
    return Trie(tree).locate(Trie(other), _label_numbers(tree, other))


def _label_numbers(tree: PatternTree, other: PatternTree) -> Int32s:
    """For each label of the other tree, its number in this one, or a number that no label has."""
    return renumber(other.labels, tree.labels, missing=len(tree.labels))


def _from_closed_patterns(result: Result, tree: PatternTree, nodes: Int32s) -> Int32s:
    """A frequent pattern's count is the highest of a closed one that contains it. Any other gets 0."""
    known = result.tree
    # A node with the count of one of its children adds nothing to that child.
    children = np.flatnonzero(known.parent != EMPTY_PATTERN)
    parents = known.parent[children]
    may_be_closed = np.ones(len(known), np.bool_)
    may_be_closed[parents[known.count[parents] == known.count[children]]] = False
    wholes = by_falling_count(known.count)
    wholes = wholes[may_be_closed[wholes]]
    return Limits.of(result.options).run(
        lambda control: highest_containing(
            Trie(tree), nodes, Trie(known), wholes, _label_numbers(tree, known), control
        )
    )
