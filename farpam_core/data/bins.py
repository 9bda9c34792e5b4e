"""Cuts a range of time into equal parts, so that any number of rows can be drawn in a fixed width."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from farpam_core.data.arrays import Floats, Int64s


@dataclass(frozen=True)
class Bins:
    """Equal parts of the time from `first` to `last`. Each has its own start, and the last its end too."""

    first: int
    last: int
    n_bins: int

    @cached_property
    def _starts(self) -> Int64s:
        """The first tick of each. Python works them out, since the products may not fit in 64 bits."""
        length = max(self.last - self.first, 1)
        rounded_up = [-(-length * number // self.n_bins) for number in range(self.n_bins)]
        return self.first + np.array(rounded_up, np.int64)

    def counts(self, times: Int64s) -> Int64s:
        """How many of the times are in each bin. They must be in order, and within the range."""
        return np.diff(times.searchsorted(self._starts), append=len(times))

    def filled(self, times: Int64s) -> tuple[Int64s, Int64s]:
        """For each bin that has any of such times, its first row and their number."""
        counts = self.counts(times)
        counts = counts[counts > 0]
        return counts.cumsum() - counts, counts


def envelope(lows: Floats, highs: Floats, firsts: Int64s) -> tuple[Floats, Floats]:
    """The least low and the greatest high of the runs of rows that begin at `firsts`, so no peak is lost.

    They are NaN only for a run that has nothing else.
    """
    return np.fmin.reduceat(lows, firsts), np.fmax.reduceat(highs, firsts)
