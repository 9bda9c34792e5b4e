"""Which pairs of labels come together more often than chance would have it, judged from counts alone.

Records differ in size and events come in floods, so all labels go together more than independent ones would.
A pair is therefore set against other pairs, which share all that. If labels were dealt out at random:

- `a -> b` would be as frequent as `b -> a`;
- a label that is commoner than b would follow a at least as often as b does, and likewise in the place of a.

Such a commoner label is a *stand-in*. A pair is *real* if it is clearly more frequent than its reverse, or
than the pairs with stand-ins for one of its labels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from farpam_core.data._tree import NOT_FOUND, Trie
from farpam_core.data.arrays import Bools, Floats, Int32s
from farpam_core.data.result import Result
from farpam_core.data.tree import EMPTY_PATTERN, JOINED

#: The chance of taking any pair at all for real when labels are dealt out at random.
_FALSE_ALARMS = 0.01
#: A pair is real only if its odds are this many times those of its reverse, or of a stand-in. The second is
#: higher because labels that merely favour the same records, at unrelated times, can reach twice the odds.
_OVER_REVERSE = 2
_OVER_STAND_IN = 3
#: How many stand-ins are tried in a label's place.
_N_STAND_INS = 12
#: A label in more of the records than this may be far commoner than its count shows.
_SATURATED = 0.95
#: A pair is tested against its reverse, and against stand-ins for each of its two labels.
_TESTS_PER_PAIR = 3


@dataclass(frozen=True, eq=False)
class Links:
    """The verdict on each node of two events, in the tree's order."""

    affinity: Floats  #: its count by chance, over the product of its labels' counts
    is_real: Bools  #: whether it is clearly more frequent than that


def judge_links(result: Result, trie: Trie, pairs: slice) -> Links:
    """`pairs` are the nodes of two events in the result's tree, and `trie` is of that tree."""
    table = _PairTable(result, trie, pairs)
    count = table.count
    n_first = table.label_count[table.first]
    n_second = table.label_count[table.second]
    n_tests = _TESTS_PER_PAIR * len(result.tree.labels) ** 2
    if result.options.ties == "together":
        n_tests *= 2  # two labels can be in two steps or in one
    least_z = -NormalDist().inv_cdf(_FALSE_ALARMS / n_tests)

    # Labels in one step have no order to reverse.
    reverse = np.where(table.joined, count, table.count_of(table.second, table.first))
    chance = (count + reverse) / 2
    is_real = _beats_reverse(count, reverse, result.n_records, least_z)
    for n_kept, stand_in in ((n_first, table.with_other_second()), (n_second, table.with_other_first())):
        chance = np.minimum(chance, stand_in)
        is_real |= _beats_stand_in(count, np.minimum(stand_in, count), n_kept, least_z)
    return Links(chance / (n_first * n_second), is_real)


class _PairTable:
    """The pairs of a tree as columns, and the counts of other pairs to set them against."""

    def __init__(self, result: Result, trie: Trie, pairs: slice) -> None:
        tree = result.tree
        n_labels = len(tree.labels)
        self._trie = trie
        self._counts = tree.count
        every_label = np.arange(n_labels, dtype=np.int32)
        self._single = trie.children(np.full(n_labels, EMPTY_PATTERN, np.int32), every_label)
        # The most that a missing pair can have. `top` may leave out some with the least count. It is never
        # taken as 0, which would make any pair infinitely surprising.
        most_unseen = result.min_count - 1 if result.options.top is None else result.min_count
        self._unseen = max(most_unseen, 0.5)

        self.first = tree.symbol[tree.parent[pairs]]
        self.second = tree.symbol[pairs] & ~JOINED
        self.joined = tree.symbol[pairs] & JOINED  #: JOINED if the two are one step, or else 0
        self.count = tree.count[pairs].astype(np.float64)
        self.label_count = self._count_at(self._single)

        # Labels are ranked by their counts, and those that are in nearly all records by their pairs'.
        as_first = np.bincount(self.first, self.count, n_labels)
        as_second = np.bincount(self.second, self.count, n_labels)
        capped_count = np.minimum(self.label_count, _SATURATED * result.n_records)
        self._commonest = np.lexsort((as_first + as_second, capped_count))[::-1].astype(np.int32)
        self._rank = np.argsort(self._commonest)

    def _count_at(self, nodes: Int32s) -> Floats:
        return np.where(nodes == NOT_FOUND, self._unseen, self._counts[nodes.clip(0)]).astype(np.float64)

    def count_of(self, first: Int32s, second: Int32s) -> Floats:
        """For each pair, its count if it had these two labels. An unknown count is taken at its most."""
        swap = (self.joined > 0) & (first > second)  # the labels of one step are sorted
        first, second = np.where(swap, second, first), np.where(swap, first, second)
        return self._count_at(self._trie.children(self._single[first], second | self.joined))

    def with_other_first(self) -> Floats:
        return self._with_stand_ins(self.first, self.second, lambda other: self.count_of(other, self.second))

    def with_other_second(self) -> Floats:
        return self._with_stand_ins(self.second, self.first, lambda other: self.count_of(self.first, other))

    def _with_stand_ins(self, label: Int32s, kept: Int32s, count_with: Callable[[Int32s], Floats]) -> Floats:
        """The lower quartile of each pair's counts with stand-ins for `label`; infinite if it has none.

        They are spread evenly from the next commoner label to the commonest. Most are much commoner, and some
        may belong with the pair, so the low counts say most about chance.
        """
        rank = self._rank[label]
        counts = np.empty((_N_STAND_INS, len(rank)))
        for i, row in enumerate(counts):
            other = self._commonest[rank - 1 - i * rank // _N_STAND_INS]
            row[:] = np.where((rank > 0) & (other != kept), count_with(other), np.inf)
        counts.sort(axis=0)
        quartile: Floats = counts[np.isfinite(counts).sum(axis=0) // 4, np.arange(len(rank))]
        return quartile


def _beats_reverse(count: Floats, reverse: Floats, n_records: int, least_z: float) -> Bools:
    """A sign test on the records with only one of the two orders. As few as can be are taken to have both."""
    both = (count + reverse - n_records).clip(0)
    forward = count - both
    backward = reverse - both
    half = (forward + backward) / 2
    deviance = _deviance(forward, half) + _deviance(backward, half)
    is_large: Bools = forward >= _OVER_REVERSE * backward
    return is_large & (deviance > least_z**2)


def _beats_stand_in(count: Floats, stand_in: Floats, n_trials: Floats, least_z: float) -> Bools:
    """A likelihood-ratio test of two shares of the same number of records."""
    mean = (count + stand_in) / 2
    deviance = sum(
        _deviance(each, mean) + _deviance(n_trials - each, n_trials - mean) for each in (count, stand_in)
    )
    is_large = count * (n_trials - stand_in) >= _OVER_STAND_IN * stand_in * (n_trials - count)
    return is_large & (deviance > least_z**2)


def _deviance(seen: Floats, expected: Floats) -> Floats:
    """One cell's term of the likelihood-ratio statistic G. It is 0 if either count is."""
    ratio = np.divide(seen, expected, out=np.ones_like(seen), where=(seen > 0) & (expected > 0))
    term: Floats = 2 * seen * np.log(ratio)
    return term
