"""Patterns as a prefix tree in three arrays, twelve bytes a pattern."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from farpam_core.data._tree import spell
from farpam_core.data.arrays import Int32s, Int64s

#: Added to a label's code when the event is in the same step as the one before it (`ties=together`).
JOINED = 1 << 30


@dataclass(frozen=True, eq=False)
class PatternTree:
    """Node i is the pattern of node `parent[i]` (-1: the empty one) followed by `symbol[i]`.

    Nodes are ordered by length and then by their symbols. So `parent` never falls, the children of a node
    lie side by side, and a parent comes before its children.
    """

    labels: Sequence[str]  #: by code point
    parent: Int32s
    symbol: Int32s  #: an index into `labels`, perhaps plus JOINED
    count: Int32s

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def level_starts(self) -> Int64s:
        """The patterns of length k are the nodes from `level_starts[k - 1]` up to `level_starts[k]`."""
        starts = [0]
        while starts[-1] < len(self):
            starts.append(int(self.parent.searchsorted(np.int32(starts[-1]))))
        return np.array(starts, np.int64)

    def levels(self) -> Iterator[slice]:
        """The nodes of length 1, then those of length 2, and so on."""
        return (slice(start, stop) for start, stop in pairwise(self.level_starts.tolist()))

    def lengths(self, nodes: Int32s) -> Int64s:
        return self.level_starts.searchsorted(nodes, side="right")

    def without_unused_labels(self) -> "PatternTree":
        used = self.symbol[: self.level_starts[1] if len(self) else 0]
        if len(used) == len(self.labels):
            return self
        shift = np.zeros(len(self.labels), np.int32)
        shift[used] = used - np.arange(len(used))
        symbol = self.symbol - shift[self.symbol & ~JOINED]
        return PatternTree([self.labels[i] for i in used.tolist()], self.parent, symbol, self.count)

    def spell(self, nodes: Int32s) -> tuple[Int64s, Int32s]:
        """Offsets and symbols: pattern `nodes[i]` is `symbols[offsets[i]:offsets[i + 1]]`."""
        offsets = np.zeros(len(nodes) + 1, np.int64)
        np.cumsum(self.lengths(nodes), out=offsets[1:])
        return offsets, spell(self.parent, self.symbol, np.ascontiguousarray(nodes, np.int32), offsets)
