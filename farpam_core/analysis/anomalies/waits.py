"""How long each of many things usually takes: the gaps of each series, or the delays of each link."""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.data.arrays import Floats, Int64s, offsets_of
from farpam_core.times import TICK_LIMIT, TICKS

#: The longest usual wait is the third longest, or the longest but for a thousandth. So it survives incidents.
_LEAST_RANK = 3
_RANK_SHARE = 0.001
#: However regular the waits, one must be this many times the longest usual one. One lost beat is not.
_LEAST_RATIO = 2.5


@dataclass(frozen=True, eq=False)
class Waits:
    """The arrays have an item for each group. Waits are in ticks."""

    n: Int64s
    median: Floats
    longest: Floats  #: the longest usual one
    next_longest: Floats
    rarity: Floats  #: the score of a wait of that length; 0 if there are too few to tell

    @classmethod
    def learn(cls, group: Int64s, waits: Floats | Int64s, n_groups: int, shortest: float) -> "Waits":
        """`longest` is at least `shortest`, which must be above 0 for there to be scores."""
        n = np.bincount(group, minlength=n_groups)
        offsets = offsets_of(n)
        # The bits of a float that is not negative sort as it does, and one sort is far quicker than two.
        keys = np.sort(group << 32 | waits.astype(np.float32).view(np.uint32))
        ordered = np.append(keys.astype(np.uint32).view(np.float32), 0).astype(float)
        rank = np.maximum(n * _RANK_SHARE, _LEAST_RANK).astype(np.int64)

        def at_rank(rank: Int64s) -> Floats:
            return np.where(n >= rank, ordered[np.maximum(offsets[1:] - rank, 0)], 0).clip(shortest)

        rarity = np.log10(np.maximum(n / rank, 1))
        return cls(n, ordered[offsets[:-1] + n // 2], at_rank(rank), at_rank(rank + 1), rarity)

    def for_rehearsal(self) -> "Waits":
        """As they would be if any one of the longest had not been learned."""
        return replace(self, longest=self.next_longest)

    def score(self, group: Int64s, waits: Floats) -> Floats:
        """Each doubling beyond the longest usual wait is taken to be as rare again as that is."""
        return self.rarity[group] * np.log2(np.maximum(2 * waits / self.longest[group], 1))

    def limits(self, threshold: float | Floats) -> Floats:
        """For each group, the wait beyond which the score exceeds a threshold, or else TICK_LIMIT."""
        doublings = np.minimum(threshold / np.maximum(self.rarity, 1e-9) - 1, 64)
        limits = (self.longest * np.maximum(2**doublings, _LEAST_RATIO)).clip(max=TICK_LIMIT)
        return np.where(self.rarity > 0, limits, TICK_LIMIT)


def rounded(ticks: Floats | Int64s) -> Int64s:
    """Limits for a time that is shown: in whole seconds or units, where there are many of those."""
    whole = ticks.astype(np.int64)
    return np.where(whole > 10 * TICKS, whole - whole % TICKS, whole)
