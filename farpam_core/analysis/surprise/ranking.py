"""Patterns by how far their counts exceed what their own parts would give, with near-copies folded away.

It needs a result and no events, so it works on a snapshot. docs/analysis.md states the method.
"""

from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from farpam_core.analysis.surprise._ranking import Merit, fold, score
from farpam_core.analysis.surprise.links import judge_links
from farpam_core.data._tree import by_falling_count
from farpam_core.data._trie import Trie
from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s
from farpam_core.data.result import Result
from farpam_core.data.tree import PatternTree
from farpam_core.runtime.limits import Limits

#: A count is lowered by this many standard errors before it is set against what is expected.
CAUTION = 2
#: A significant pattern has at least this many times its expected count, even so.
LEAST_RATIO = 1.2


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """One row for each group of near-copies: the significant rows first, and then by surprise."""

    rows: Result
    expected: Floats
    surprise: Floats  #: log2 of how many times the expected count it has, at the least
    significant: Bools
    stands_for: Int64s  #: the patterns folded into the row, with its own
    _members: Int32s
    _group_of_member: Int32s
    _group_of_row: Int64s

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        n_patterns, n_significant = len(self._members), np.count_nonzero(self.significant)
        return f"<Ranking: {len(self):,} rows for {n_patterns:,} patterns, {n_significant:,} significant>"

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self, name) for name in ("expected", "surprise", "significant", "stands_for")}

    def to_pandas(self) -> Any:
        return self.rows.to_pandas().assign(**self.columns)

    def folded(self, row: int) -> Result:
        """The patterns that a row stands for, in the usual order."""
        nodes = self._members[self._group_of_member == self._group_of_row[row]]
        return replace(self.rows, nodes=nodes[np.lexsort((nodes, -self.rows.tree.count[nodes]))])


@dataclass(frozen=True, eq=False)
class _Scores:
    """For each node of a tree."""

    trie: Trie
    link: Int32s
    expected: NDArray[np.float32]
    significant: Bools
    by_merit: Int32s  #: the nodes in the order in which they may begin a row


_known_scores: WeakKeyDictionary[PatternTree, _Scores] = WeakKeyDictionary()


def rank(result: Result) -> Ranking:
    """Filter first: rows are chosen among the patterns of `result`, and judged by all of its tree."""
    if not len(result):
        floats, ints = np.empty(0), np.empty(0, np.int64)
        return Ranking(result, floats, floats, floats > 0, ints, result.nodes, result.nodes, ints)
    if (scores := _known_scores.get(result.tree)) is None:
        scores = _known_scores[result.tree] = _score(result)
    is_wanted = np.zeros(len(result.tree), np.bool_)
    is_wanted[result.nodes] = True
    members = scores.by_merit[is_wanted[scores.by_merit]]
    n_significant = int(np.count_nonzero(scores.significant & is_wanted))
    row_of, heads, explained = Limits.of(result.options).run(
        lambda control: fold(scores.trie, scores.link, members, n_significant, result.n_records, control)
    )
    significant = scores.significant[heads]
    explained = explained * significant
    expected = explained + scores.expected[heads] * (1 - explained / result.n_records)
    surprise = np.log2(_at_least(result.tree.count[heads], result.n_records) / expected)
    significant &= surprise >= np.log2(LEAST_RATIO)
    order = np.lexsort((-surprise, ~significant))
    return Ranking(
        replace(result, nodes=heads[order]),
        expected[order].round(3),
        surprise[order].round(3),
        significant[order],
        np.bincount(row_of)[order],
        members,
        row_of,
        order,
    )


def _at_least(count: Int32s | Int64s, n_records: int) -> Floats:
    """The lower end of Wilson's interval, as a count."""
    spread = CAUTION * np.sqrt(count * (1 - count / n_records) + CAUTION**2 / 4)
    lowest: Floats = (count + CAUTION**2 / 2 - spread) / (1 + CAUTION**2 / n_records)
    return lowest


def _score(result: Result) -> _Scores:
    tree, trie = result.tree, Trie(result.tree)
    singles, *longer = tree.levels()
    pairs = longer[0] if longer else slice(len(tree), len(tree))
    links = judge_links(result, trie, pairs)
    affinity = np.concatenate([np.zeros(singles.stop), links.affinity])
    is_real = np.concatenate([np.zeros(singles.stop, np.uint8), links.is_real])
    ceiling = _at_least(np.arange(result.n_records + 1), result.n_records) / LEAST_RATIO

    suffix, link = trie.suffixes(), np.arange(len(tree), dtype=np.int32)
    for level in longer[1:]:
        link.take(suffix[level], out=link[level], mode="clip")
    expected, merit = Limits.of(result.options).run(
        lambda control: score(trie, suffix, link, affinity, is_real, ceiling, len(tree.labels), control)
    )
    return _Scores(trie, link, expected, merit >= Merit.SIGNIFICANT.value, by_falling_count(merit))
