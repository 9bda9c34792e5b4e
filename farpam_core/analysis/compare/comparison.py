"""The patterns that tell a group of records from the others.

Patterns are mined from both sides together, blind to who is on which. So choosing them uses up none of the
evidence, and the correction for multiple tests need only cover those that were chosen.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farpam_core.analysis.compare.groups import Groups, split
from farpam_core.analysis.statistics import contrast
from farpam_core.data._trie import Trie
from farpam_core.data.arrays import Bools, Floats, Int64s
from farpam_core.data.events import Events
from farpam_core.data.result import Result
from farpam_core.data.tree import JOINED, PatternTree
from farpam_core.matching.patterns import count_records
from farpam_core.mining.mine import limits_of, mine_records
from farpam_core.options.analysis import CompareOptions
from farpam_core.runtime.limits import Progress


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """A result over both sides. Telling patterns come first, the group's before the others'."""

    n_group: int = field(kw_only=True)
    n_others: int = field(kw_only=True)
    group_events: int = field(kw_only=True)  #: those that were mined
    other_events: int = field(kw_only=True)
    n_unknown: int = field(kw_only=True)  #: entities that were named but have no events
    alpha: float = field(kw_only=True)
    group_count: Int64s = field(kw_only=True)  #: of each node of the tree, like the next three
    p_value: Floats = field(kw_only=True)
    adjusted_p: Floats = field(kw_only=True)
    telling: Bools = field(kw_only=True)  #: significant, and clearly more so than any part of it

    @property
    def columns(self) -> dict[str, NDArray[Any]]:
        """For each pattern, what is known beyond its count."""
        in_group = self.group_count[self.nodes]
        sides = contrast(in_group, self.n_group, self.counts - in_group, self.n_others)
        return {
            "group_count": sides.counts_a,
            "group_support": sides.counts_a / self.n_group,
            "other_count": sides.counts_b,
            "other_support": sides.counts_b / self.n_others,
            "difference": sides.difference,
            **dict(zip(("odds_ratio", "odds_low", "odds_high"), sides.odds_ratio(), strict=True)),
            "p_value": self.p_value[self.nodes],
            "adjusted_p": self.adjusted_p[self.nodes],
            "significant": self.adjusted_p[self.nodes] <= self.alpha,
            "telling": self.telling[self.nodes],
        }

    def to_pandas(self) -> Any:
        return super().to_pandas().assign(**self.columns)


def compare(
    events: Events, options: CompareOptions, progress: Callable[[Progress], None] | None = None
) -> Comparison:
    groups = split(events, options)
    n_group, n_others = len(groups.group), len(groups.others)
    pooled = _mine_both(groups, options, progress)
    tree, nodes = pooled.tree, pooled.nodes
    in_group = _count_in_group(pooled, groups)
    sides = contrast(in_group, n_group, pooled.counts - in_group, n_others)
    # Each length has an equal part of the error allowed, so that the many long patterns do not drown others.
    n_of_length = np.bincount(pooled.lengths)
    log_adjusted = sides.log_p + np.log(n_of_length[pooled.lengths] * np.count_nonzero(n_of_length))

    def by_node(values: NDArray[Any]) -> Any:
        spread = np.zeros(len(tree), values.dtype)
        spread[nodes] = values
        return spread

    adjusted_p = np.exp(log_adjusted.clip(max=0))
    is_significant = adjusted_p <= float(options.alpha)
    telling = (
        is_significant & _beats_its_parts(tree, by_node(-sides.log_p * np.sign(sides.difference)))[nodes]
    )
    return Comparison(
        **vars(
            replace(
                pooled,
                nodes=nodes[np.lexsort((nodes, log_adjusted, telling & (sides.difference < 0), ~telling))],
            )
        ),
        n_group=n_group,
        n_others=n_others,
        group_events=len(groups.group.events),
        other_events=len(groups.others.events),
        n_unknown=groups.n_unknown,
        alpha=float(options.alpha),
        group_count=by_node(in_group),
        p_value=by_node(sides.p_value),
        adjusted_p=by_node(adjusted_p),
        telling=by_node(telling),
    )


def _mine_both(
    groups: Groups, options: CompareOptions, progress: Callable[[Progress], None] | None
) -> Result:
    """At a count that any pattern reaches if it is frequent on either side."""
    min_count = options.threshold(min(len(groups.group), len(groups.others)))
    limits = replace(limits_of(options), progress=progress)
    at_count = replace(options, min_support=None, min_count=min_count)
    return replace(mine_records(groups.records, at_count, limits, options.is_exploring), options=options)


def _count_in_group(pooled: Result, groups: Groups) -> Int64s:
    smaller = min(groups.group, groups.others, key=len)
    counts = count_records(smaller, pooled.tree.labels, *pooled.tree.spell(pooled.nodes))
    return counts if smaller is groups.group else pooled.counts - counts


def _beats_its_parts(tree: PatternTree, evidence: Floats) -> Bools:
    """Of each node: whether its evidence, for either side, is clearly beyond that of all its parts."""
    trie, beats = Trie(tree), np.ones(len(tree), np.bool_)
    # The range of the evidence over a node and its parts. The last two places are for no node and the root.
    lowest, highest = (np.append(evidence, [0, 0]) for _ in range(2))
    parts, start = np.empty((0, 1), np.int32), -1  # parts[i] leaves out event i, for each node of a level
    for level in tree.levels():
        parent, symbol = tree.parent[level], tree.symbol[level]
        symbols = [symbol] * len(parts)
        if symbols:  # if the event left out began a step, the next one begins it instead
            symbols[-1] = symbol & (tree.symbol[parent] | ~JOINED)
        shorter = [
            trie.children(part[parent - start], each) for part, each in zip(parts, symbols, strict=True)
        ]
        parts, start = np.array([*shorter, parent]), level.start
        low, high = lowest[parts].min(axis=0), highest[parts].max(axis=0)
        beats[level] = (-evidence[level] > _clearly_above(-low)) | (evidence[level] > _clearly_above(high))
        lowest[level], highest[level] = np.minimum(low, evidence[level]), np.maximum(high, evidence[level])
    return beats


def _clearly_above(evidence: Floats) -> Floats:
    """A hundredth of the p-value, and less where it is tiny, since a few records then move it as far."""
    return np.where(evidence > 0, evidence + np.maximum(np.log(100), evidence / 10), 0)
