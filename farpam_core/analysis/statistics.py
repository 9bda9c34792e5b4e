"""How two groups of records differ in the share that contain a pattern."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from farpam_core.analysis._fisher import log_p_values
from farpam_core.data.arrays import Floats, Int32s, Int64s

_Z_95 = 1.959964


@dataclass(frozen=True, eq=False)
class Contrast:
    """Each property has a value for each pattern."""

    counts_a: Int64s
    n_a: int
    counts_b: Int64s
    n_b: int

    @property
    def difference(self) -> Floats:
        return self.counts_a / self.n_a - self.counts_b / self.n_b

    @cached_property
    def log_p(self) -> Floats:
        """Of Fisher's exact test, two-sided. Many patterns share their counts, and are tested once."""
        tables, table_of = np.unique(self.counts_a * (self.n_b + 1) + self.counts_b, return_inverse=True)
        counts_a, counts_b = np.divmod(tables, self.n_b + 1)
        return log_p_values(counts_a, self.n_a, counts_b, self.n_b)[table_of]

    @property
    def p_value(self) -> Floats:
        return np.exp(self.log_p)

    def odds_ratio(self) -> tuple[Floats, Floats, Floats]:
        """With the ends of its 95% interval. A table with an empty cell has a half added to every cell."""
        cells = np.array(
            [self.counts_a, self.n_a - self.counts_a, self.counts_b, self.n_b - self.counts_b], float
        )
        cells += 0.5 * (cells == 0).any(axis=0)
        ratio = cells[0] * cells[3] / (cells[1] * cells[2])
        spread = np.exp(_Z_95 * np.sqrt((1 / cells).sum(axis=0)))
        return ratio, ratio / spread, ratio * spread


def contrast(counts_a: Int32s | Int64s, n_a: int, counts_b: Int32s | Int64s, n_b: int) -> Contrast:
    return Contrast(counts_a.astype(np.int64), n_a, counts_b.astype(np.int64), n_b)
