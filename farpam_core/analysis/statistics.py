"""Tests and bounds on shares of records, for many patterns at once."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from farpam_core.analysis._fisher import log_p_values
from farpam_core.data.arrays import Floats, Int32s, Int64s
from farpam_core.runtime.limits import Limits

#: A finding is significant if its adjusted p-value is at most this.
SIGNIFICANCE = 0.05
#: The standard errors on either side of a 95% confidence interval.
_Z_95 = 1.959964
#: The standard errors by which `wilson_lower_bound` is cautious.
_WILSON_Z = 2


class OddsRatio(NamedTuple):
    ratio: Floats
    low: Floats  #: the ends of its 95% confidence interval
    high: Floats


@dataclass(frozen=True, eq=False)
class CountTables:
    """A two-by-two table for each pattern: how many records of group A, and of group B, contain it."""

    counts_a: Int64s
    n_a: int  #: the records of group A
    counts_b: Int64s
    n_b: int

    @classmethod
    def of(cls, counts_a: Int32s | Int64s, n_a: int, counts_b: Int32s | Int64s, n_b: int) -> "CountTables":
        return cls(counts_a.astype(np.int64), n_a, counts_b.astype(np.int64), n_b)

    @property
    def difference(self) -> Floats:
        """The share of group A less that of group B."""
        return self.counts_a / self.n_a - self.counts_b / self.n_b

    def log_p_values(self, limits: Limits) -> Floats:
        """Of Fisher's exact test, two-sided. Many patterns share their counts, and are tested once."""
        keys = self.counts_a * (self.n_b + 1) + self.counts_b
        distinct_keys, table_of_pattern = np.unique(keys, return_inverse=True)
        counts_a, counts_b = np.divmod(distinct_keys, self.n_b + 1)
        log_p = limits.run(lambda control: log_p_values(control, counts_a, self.n_a, counts_b, self.n_b))
        return log_p[table_of_pattern]

    def odds_ratio(self) -> OddsRatio:
        """A table with an empty cell has a half added to every cell, to keep the ratio finite."""
        cells = np.array(
            [self.counts_a, self.n_a - self.counts_a, self.counts_b, self.n_b - self.counts_b], float
        )
        has_empty_cell = (cells == 0).any(axis=0)
        cells += np.where(has_empty_cell, 0.5, 0)
        with_a, without_a, with_b, without_b = cells
        ratio = with_a * without_b / (without_a * with_b)
        spread = np.exp(_Z_95 * np.sqrt((1 / cells).sum(axis=0)))
        return OddsRatio(ratio, ratio / spread, ratio * spread)


def wilson_lower_bound(share: Floats, n_trials: Floats | Int64s | int) -> Floats:
    """The low end of Wilson's interval for a share that was seen in so many trials."""
    z = _WILSON_Z
    centre = share * n_trials + z**2 / 2
    spread = z * np.sqrt(share * (1 - share) * n_trials + z**2 / 4)
    bound: Floats = (centre - spread) / (n_trials + z**2)
    return bound.clip(0)
