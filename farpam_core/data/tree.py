"""Patterns as a prefix tree in three arrays, twelve bytes a pattern."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from farpam_core.data._layout import JOINED as JOINED
from farpam_core.data._tree import spell
from farpam_core.data.arrays import Int32s, Int64s, offsets_of

#: The parent of the nodes of length 1: the empty pattern, which has no node of its own.
EMPTY_PATTERN = -1


@dataclass(frozen=True, eq=False)
class PatternTree:
    """Node i is the pattern of node `parent[i]` (perhaps EMPTY_PATTERN) followed by `symbol[i]`.

    Nodes are ordered by length and then by their symbols. So `parent` never falls, the children of a node
    lie side by side, and a parent comes before its children.
    """

    labels: Sequence[str]  #: sorted by code point
    parent: Int32s
    symbol: Int32s  #: an index into `labels`, plus JOINED if the event is in the same step as the one before
    count: Int32s  #: the records that contain the pattern

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def level_starts(self) -> Int64s:
        """The patterns of length k are the nodes from `level_starts[k - 1]` up to `level_starts[k]`."""
        starts = [0]
        while starts[-1] < len(self):
            # The next level begins with the first node whose parent is in this one.
            starts.append(int(self.parent.searchsorted(np.int32(starts[-1]))))
        return np.array(starts, np.int64)

    def levels(self) -> Iterator[slice]:
        """The nodes of length 1, then those of length 2, and so on."""
        return (slice(start, stop) for start, stop in pairwise(self.level_starts.tolist()))

    def lengths(self, nodes: Int32s) -> Int64s:
        """The number of events in the pattern of each node."""
        return self.level_starts.searchsorted(nodes, side="right")

    def first_longer_than(self, length: int) -> int:
        """The first node whose pattern has more events than this, or `len(self)` if there is none."""
        starts = self.level_starts
        return int(starts[min(length, len(starts) - 1)])

    def with_only(self, nodes: Int32s) -> "PatternTree":
        """The tree of these nodes, which are sorted, and include the parent of each."""
        old_parent = self.parent[nodes]
        parent = np.where(old_parent == EMPTY_PATTERN, EMPTY_PATTERN, nodes.searchsorted(old_parent))
        return PatternTree(self.labels, parent.astype(np.int32), self.symbol[nodes], self.count[nodes])

    def without_unused_labels(self) -> "PatternTree":
        """The same patterns, with only the labels that are in some. Each of those has a node of length 1."""
        used = self.symbol[: self.first_longer_than(1)]
        if len(used) == len(self.labels):
            return self
        # How far each label's number falls. Subtracting that from a symbol leaves JOINED as it is.
        shift = np.zeros(len(self.labels), np.int32)
        shift[used] = used - np.arange(len(used))
        symbol = self.symbol - shift[self.symbol & ~JOINED]
        labels = [self.labels[code] for code in used.tolist()]
        return PatternTree(labels, self.parent, symbol, self.count)

    def spell(self, nodes: Int32s) -> tuple[Int64s, Int32s]:
        """Offsets and symbols: pattern `nodes[i]` is `symbols[offsets[i]:offsets[i + 1]]`."""
        offsets = offsets_of(self.lengths(nodes))
        symbols = spell(self.parent, self.symbol, np.ascontiguousarray(nodes, np.int32), offsets)
        return offsets, symbols


def steps_of(symbols: Sequence[int], labels: Sequence[str]) -> tuple[tuple[str, ...], ...]:
    """The labels of each step of a pattern. Negative symbols only fill out its end."""
    steps: list[tuple[str, ...]] = []
    for symbol in symbols:
        if symbol < 0:
            break
        if not symbol & JOINED:
            steps.append(())
        steps[-1] += (labels[symbol & ~JOINED],)
    return tuple(steps)
