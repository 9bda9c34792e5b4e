"""A rate is a count of occurrences over the time that the entities were observed, added up.

So it is per entity, and per day for dates or per unit of time for plain numbers.
"""

from typing import Any

import numpy as np

from farpam_core.data.arrays import Floats
from farpam_core.times import DAY, TICKS


def rates_of(counts: Any, ticks: Any, dated: bool) -> Floats:
    """`ticks` is the observed time, for all the counts or for each. Where it is 0, the rate is NaN."""
    observed = np.asarray(ticks, np.float64)
    n_units = np.where(observed > 0, observed, np.nan) / (DAY if dated else TICKS)
    rates: Floats = counts / n_units
    return rates


def rate_of(count: int, ticks: int, dated: bool) -> float | None:
    """None if no time was observed."""
    return float(rates_of(count, ticks, dated)) if ticks else None
