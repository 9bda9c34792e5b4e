"""Which pairs of labels come together more often than chance would have it, judged from counts alone.

Records differ in size and events come in floods, so all labels go together more than independent ones would.
A pair is therefore set against other pairs, which share all that. If labels were dealt out at random:

- `a -> b` would be as frequent as `b -> a`;
- a label that is commoner than b would follow a at least as often as b does, and likewise in the place of a.
"""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from farpam_core.data._trie import NOT_FOUND, Trie
from farpam_core.data.arrays import Bools, Floats, Int32s
from farpam_core.data.result import Result
from farpam_core.data.tree import JOINED

#: The chance of marking any pair at all when labels are dealt out at random.
FALSE_ALARMS = 0.01
#: A pair is marked only if its odds are this many times those of its reverse, or of a stand-in. The second is
#: higher because labels that merely favour the same records, at unrelated times, can reach twice the odds.
OVER_REVERSE, OVER_STAND_IN = 2, 3
#: How many commoner labels are tried in a label's place.
N_STAND_INS = 12
#: A label in more of the records than this may be far commoner than its count shows.
SATURATED = 0.95


@dataclass(frozen=True, eq=False)
class Links:
    """For each node of two events, in the tree's order."""

    affinity: Floats  #: its count by chance, over the product of its labels' counts
    is_real: Bools


def judge_links(result: Result, trie: Trie, pairs: slice) -> Links:
    table = _PairTable(result, trie, pairs)
    count, n_first, n_second = table.count, table.label_count[table.first], table.label_count[table.second]
    n_tests = 3 * len(result.tree.labels) ** 2 * (2 if result.options.ties == "together" else 1)
    least_z = -NormalDist().inv_cdf(FALSE_ALARMS / n_tests)

    reverse = np.where(table.joined, count, table.count_of(table.second, table.first))
    chance, is_real = (count + reverse) / 2, _beats_reverse(count, reverse, result.n_records, least_z)
    for n_trials, rival in ((n_first, table.with_other_second()), (n_second, table.with_other_first())):
        chance = np.minimum(chance, rival)
        is_real |= _beats_rival(count, np.minimum(rival, count), n_trials, least_z)
    return Links(chance / (n_first * n_second), is_real)


class _PairTable:
    def __init__(self, result: Result, trie: Trie, pairs: slice) -> None:
        tree, n_labels = result.tree, len(result.tree.labels)
        self._trie, self._counts = trie, tree.count
        self._single = trie.children(np.full(n_labels, -1, np.int32), np.arange(n_labels, dtype=np.int32))
        # The most that a missing pair can have. `top` may leave out some with the least count.
        self._unseen = max(result.min_count - (result.options.top is None), 0.5)
        self.first, self.second = tree.symbol[tree.parent[pairs]], tree.symbol[pairs] & ~JOINED
        self.joined = tree.symbol[pairs] & JOINED
        self.count = tree.count[pairs].astype(np.float64)
        self.label_count = self._count_at(self._single)
        in_pairs = np.bincount(self.first, self.count, n_labels) + np.bincount(
            self.second, self.count, n_labels
        )
        commonness = in_pairs, np.minimum(self.label_count, SATURATED * result.n_records)
        self._commonest = np.lexsort(commonness)[::-1].astype(np.int32)
        self._rank = np.argsort(self._commonest)

    def _count_at(self, nodes: Int32s) -> Floats:
        return np.where(nodes == NOT_FOUND, self._unseen, self._counts[nodes.clip(0)]).astype(np.float64)

    def count_of(self, first: Int32s, second: Int32s) -> Floats:
        """Of other labels, in one step wherever the pair's own are. Unknown counts are at their most."""
        swap = (self.joined > 0) & (first > second)
        first, second = np.where(swap, second, first), np.where(swap, first, second)
        return self._count_at(self._trie.children(self._single[first], second | self.joined))

    def with_other_first(self) -> Floats:
        return self._with_stand_ins(self.first, self.second, lambda other: self.count_of(other, self.second))

    def with_other_second(self) -> Floats:
        return self._with_stand_ins(self.second, self.first, lambda other: self.count_of(self.first, other))

    def _with_stand_ins(self, label: Int32s, kept: Int32s, count_with: Callable[[Int32s], Floats]) -> Floats:
        """The lower quartile of the counts with commoner labels in its place; infinite if there are none.

        They are spread evenly from the next commoner label to the commonest. Most are much commoner, and some
        may belong with the pair, so a low count is the telling one.
        """
        rank = self._rank[label]
        counts = np.empty((N_STAND_INS, len(rank)))
        for i, row in enumerate(counts):
            other = self._commonest[rank - 1 - i * rank // N_STAND_INS]
            row[:] = np.where((rank > 0) & (other != kept), count_with(other), np.inf)
        counts.sort(axis=0)
        quartile: Floats = counts[np.isfinite(counts).sum(axis=0) // 4, np.arange(len(rank))]
        return quartile


def _beats_reverse(count: Floats, reverse: Floats, n_records: int, least_z: float) -> Bools:
    """A sign test, on as many records with one order only as there can be."""
    both = (count + reverse - n_records).clip(0)
    forward, backward = count - both, reverse - both
    half = (forward + backward) / 2
    deviance = _deviance(forward, half) + _deviance(backward, half)
    is_large: Bools = forward >= OVER_REVERSE * backward
    return is_large & (deviance > least_z**2)


def _beats_rival(count: Floats, rival: Floats, n_trials: Floats, least_z: float) -> Bools:
    """A likelihood-ratio test of two shares of the same number of records."""
    mean = (count + rival) / 2
    deviance = sum(
        _deviance(each, mean) + _deviance(n_trials - each, n_trials - mean) for each in (count, rival)
    )
    is_large = count * (n_trials - rival) >= OVER_STAND_IN * rival * (n_trials - count)
    return is_large & (deviance > least_z**2)


def _deviance(seen: Floats, expected: Floats) -> Floats:
    return (
        2
        * seen
        * np.log(np.divide(seen, expected, out=np.ones_like(seen), where=(seen > 0) & (expected > 0)))
    )
