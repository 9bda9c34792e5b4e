"""Which pairs of labels come together more often than chance would have it, judged from counts alone.

Records differ in size and events come in floods, so all labels go together more than independent ones would.
A pair is therefore set against other pairs, which share all that. If labels were dealt out at random:

- `a -> b` would be as frequent as `b -> a`;
- a label that is commoner than b would follow a at least as often as b does, and likewise in the place of a.

Such a commoner label is a *stand-in*. A pair is *real* if it is clearly more frequent than its reverse, or
than the pairs with stand-ins for one of its labels.

With occurrences, the result's exposure also says how often the pair would come about if labels were shuffled.
That shows up a pair that is too rare for other pairs to have a count.
"""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from farpam_core.data._tree import NOT_FOUND, Trie
from farpam_core.data.arrays import Bools, Floats, Int32s
from farpam_core.data.exposure import Exposure
from farpam_core.data.result import Result
from farpam_core.data.tree import EMPTY_PATTERN, JOINED

#: The chance of taking any pair at all for real when labels are dealt out at random.
_FALSE_ALARMS = 0.01
#: A pair is real only if its odds are this many times those of its reverse, or of a stand-in. The second is
#: higher because labels that merely favour the same records, at unrelated times, can reach twice the odds.
_OVER_REVERSE = 2
_OVER_STAND_IN = 3
#: The same for its count over that with labels shuffled, which independent but regular labels can double.
_OVER_SHUFFLED = 3
#: Labels that keep to the same hours are taken to meet at most this many times as often as shuffled ones.
#: A label that repeats more than that chatters, which says nothing about its meeting others.
_MOST_CROWDING = 10
#: How many stand-ins are tried in a label's place.
_N_STAND_INS = 12
#: A label in more of the records than this may be far commoner than its count shows.
_SATURATED = 0.95
#: A pair is tested against its reverse, and against stand-ins for each of its two labels. With
#: occurrences the last two are one test, and the third is against shuffled labels.
_TESTS_PER_PAIR = 3


@dataclass(frozen=True, eq=False)
class Links:
    """The verdict on each node of two events, in the tree's order."""

    affinity: Floats  #: its count by chance, over the product of its labels' counts
    is_real: Bools  #: whether it is clearly more frequent than that
    may_extend: Bools  #: whether it is clear enough for a pattern that has a real link; a real one is


def count_trials(result: Result) -> int:
    """The most that a count can be: the number of records or, with occurrences, of events."""
    return result.n_records if result.exposure is None else result.exposure.n_events


def judge_links(result: Result, trie: Trie, pairs: slice) -> Links:
    """`pairs` are the nodes of two events in the result's tree, and `trie` is of that tree."""
    table = _PairTable(result, trie, pairs)
    n_labels = len(result.tree.labels)
    n_tests_per_pair = _TESTS_PER_PAIR
    if result.options.ties == "together":
        n_tests_per_pair *= 2  # two labels can be in two steps or in one

    if result.exposure is None:
        tests = [_against_reverse(table, result.n_records), *_against_stand_ins(table, least_chance=0)]
    else:
        tests = _tests_of_occurrences(table, result.exposure, result.n_records)
    chance = np.min([test.chance for test in tests], axis=0)
    evidence = np.max([test.evidence for test in tests], axis=0)
    is_real = evidence > _least_evidence(n_tests_per_pair * n_labels**2)
    may_extend = is_real
    if result.exposure is not None:
        # A link that extends a real one was picked from among the labels, and not from among all their pairs.
        may_extend = evidence > _least_evidence(n_tests_per_pair * n_labels)
    return Links(chance / (table.n_first * table.n_second), is_real, may_extend)


def _least_evidence(n_tests: int) -> float:
    """The G that a test must exceed if it is one of so many, by Bonferroni's correction."""
    return NormalDist().inv_cdf(_FALSE_ALARMS / n_tests) ** 2


class _Test(NamedTuple):
    """Each pair set against one idea of chance."""

    chance: Floats  #: the count that it would have; infinite if there is nothing to set it against
    evidence: Floats  #: the likelihood-ratio statistic G, or 0 if the pair is not far enough above chance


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
        self.n_first = self.label_count[self.first]
        self.n_second = self.label_count[self.second]
        # Labels in one step have no order to reverse.
        self.reverse = np.where(self.joined, self.count, self.count_of(self.second, self.first))

        # Labels are ranked by their counts, and those that are in nearly all records by their pairs'.
        as_first = np.bincount(self.first, self.count, n_labels)
        as_second = np.bincount(self.second, self.count, n_labels)
        capped_count = np.minimum(self.label_count, _SATURATED * count_trials(result))
        self._commonest = np.lexsort((as_first + as_second, capped_count))[::-1].astype(np.int32)
        self._rank = np.argsort(self._commonest)

    def _count_at(self, nodes: Int32s) -> Floats:
        return np.where(nodes == NOT_FOUND, self._unseen, self._counts[nodes.clip(0)]).astype(np.float64)

    def count_of(self, first: Int32s, second: Int32s) -> Floats:
        """For each pair, its count if it had these two labels. An unknown count is taken at its most."""
        swap = (self.joined > 0) & (first > second)  # the labels of one step are sorted
        first, second = np.where(swap, second, first), np.where(swap, first, second)
        return self._count_at(self._trie.children(self._single[first], second | self.joined))

    def count_by_repeats(self, most_nearness: float) -> Floats:
        """Each pair's count if its labels met as readily as one of them meets itself.

        A label's nearness to itself is the count of `x -> x` over the square of its own count. The higher
        known one is taken, or else the most that both can have, up to `most_nearness`.
        """
        repeats = self._trie.children(self._single, np.arange(len(self._single), dtype=np.int32))
        own = self._count_at(repeats) / self.label_count**2
        known = np.where(repeats == NOT_FOUND, 0, own)
        higher_known = np.maximum(known[self.first], known[self.second])
        most_of_both = np.minimum(own[self.first], own[self.second]).clip(max=most_nearness)
        count: Floats = np.maximum(higher_known, most_of_both) * self.n_first * self.n_second
        return count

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


def _against_reverse(table: _PairTable, n_trials: int) -> _Test:
    """A sign test on the trials with only one of the two orders. As few as can be are taken to have both."""
    count = table.count
    reverse = table.reverse
    both = (count + reverse - n_trials).clip(0)
    forward = count - both
    backward = reverse - both
    half = (forward + backward) / 2
    deviance = _deviance(forward, half) + _deviance(backward, half)
    is_large = forward >= _OVER_REVERSE * backward
    return _Test((count + reverse) / 2, deviance * is_large)


def _against_stand_ins(table: _PairTable, least_chance: Floats | int) -> list[_Test]:
    """With stand-ins for the second label, and for the first."""
    return [
        _two_shares(table.count, np.maximum(table.with_other_second(), least_chance), table.n_first),
        _two_shares(table.count, np.maximum(table.with_other_first(), least_chance), table.n_second),
    ]


def _tests_of_occurrences(table: _PairTable, exposure: Exposure, n_records: int) -> list[_Test]:
    """Against shuffled labels, against stand-ins, and against the reverse."""
    # The chance that two events drawn at random are within reach, in that order.
    nearness = max(exposure.n_pairs, 1) / max(exposure.n_events * (exposure.n_events - 1), 1)
    shuffled = nearness * table.n_first * table.n_second

    # Labels that merely keep to the same entities or hours meet more often than that, but no more readily
    # than one meets itself. Entities explain a factor of `n_records` at most, and hours favour neither order.
    by_repeats = table.count_by_repeats(most_nearness=n_records * nearness)
    by_hours = np.minimum(_MOST_CROWDING * shuffled, table.reverse)
    crowded = np.minimum(by_repeats, np.maximum(n_records * shuffled, by_hours))
    against_shuffled = _poisson(table.count, np.maximum(shuffled, crowded))

    # A label that comes like clockwork is near all others, so a pair must beat the stand-ins on both sides.
    against_stand_ins = _all_of(_against_stand_ins(table, least_chance=crowded))

    # If floods follow lone events, a common label comes before a rare one more often than after it, even when
    # shuffled. So order counts only for a pair that is also above another idea of chance.
    chance, evidence = _against_reverse(table, exposure.n_events)
    is_large = table.count >= np.minimum(shuffled, _OVER_REVERSE * against_stand_ins.chance)
    return [against_shuffled, against_stand_ins, _Test(chance, evidence * is_large)]


def _all_of(tests: list[_Test]) -> _Test:
    """The least evidence of the tests that have something to set a pair against."""
    chances = np.array([test.chance for test in tests])
    applies = np.isfinite(chances)
    evidence = np.min([test.evidence for test in tests], axis=0, where=applies, initial=np.inf)
    return _Test(chances.min(axis=0), np.where(applies.any(axis=0), evidence, 0))


def _two_shares(count: Floats, chance: Floats, n_trials: Floats) -> _Test:
    """A likelihood-ratio test of two shares of the same number of trials."""
    other = np.minimum(chance, count)
    mean = (count + other) / 2
    deviance = sum(
        _deviance(each, mean) + _deviance(n_trials - each, n_trials - mean) for each in (count, other)
    )
    is_large = count * (n_trials - other) >= _OVER_STAND_IN * other * (n_trials - count)
    return _Test(chance, deviance * is_large)


def _poisson(count: Floats, mean: Floats) -> _Test:
    """A likelihood-ratio test. It holds in floods too, because occurrences share no events."""
    deviance = _deviance(count, mean) - 2 * (count - mean)
    is_large = count >= _OVER_SHUFFLED * mean
    return _Test(mean, deviance * is_large)


def _deviance(seen: Floats, expected: Floats) -> Floats:
    """One cell's term of the likelihood-ratio statistic G. It is 0 if either count is."""
    ratio = np.divide(seen, expected, out=np.ones_like(seen), where=(seen > 0) & (expected > 0))
    term: Floats = 2 * seen * np.log(ratio)
    return term
