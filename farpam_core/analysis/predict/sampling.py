"""Chooses the moments to learn from, where there are more than are needed.

Most moments are alike: nothing warns of the target, and it does not follow. So the moments are sorted into
*strata* by the sign that came last before them, and each stratum gives about as many that the target follows
as that it does not. A *sign* is a label that the target follows far more often than it does any moment. The
learner is told how the sample distorts the odds in each stratum, so what it learns holds for all moments.
"""

from dataclasses import dataclass

import numpy as np

from farpam_core.analysis.onsets.spans import spread_out
from farpam_core.analysis.predict.moments import Moments
from farpam_core.analysis.statistics import wilson_lower_bound
from farpam_core.data.arrays import Bools, Floats, Int64s, first_of_each, rows_in_ranges

_MOST_SIGNS = 8
#: The odds after a sign are surely at least so many times the usual ones.
_LEAST_ODDS_RATIO = 4
#: More moments of one outcome, for each of the other, add little.
_MOST_IMBALANCE = 20
#: But a sample is never smaller than this, if there are as many moments.
FEWEST_ROWS = 4000


@dataclass(frozen=True, eq=False)
class Sample:
    moments: Int64s  #: in order
    is_followed: Bools
    distortion: Floats  #: how much higher the log odds are in the sample than among all moments like this one

    def take(self, rows: Int64s) -> "Sample":
        return Sample(self.moments[rows], self.is_followed[rows], self.distortion[rows])


class Strata:
    """The moments that can be learned from. A *cell* is those of one stratum with one outcome."""

    def __init__(self, moments: Moments, is_followed: Bools, is_settled: Bools) -> None:
        self._is_followed = is_followed
        signs = _signs(moments, is_followed)
        self.signs = [moments.records.labels[sign] for sign in signs.tolist()]  #: the surest first
        warned, sign = _warned_moments(moments, signs)
        is_plain = is_settled.copy()
        is_plain[warned] = False
        self._cells = [np.flatnonzero(is_plain & is_followed), np.flatnonzero(is_plain & ~is_followed)]
        for each in signs.tolist():
            stratum = warned[(sign == each) & is_settled[warned]]
            self._cells += [stratum[is_followed[stratum]], stratum[~is_followed[stratum]]]

    def sample(self, most: int) -> Sample:
        sizes = np.array([len(cell) for cell in self._cells])
        n_rarer = min(sizes[0::2].sum(), sizes[1::2].sum())
        quotas = _quotas(sizes, min(most, max(FEWEST_ROWS, _MOST_IMBALANCE * n_rarer)))
        log_shares = np.log(quotas.clip(1) / sizes.clip(1))
        distortion = (log_shares[0::2] - log_shares[1::2]).repeat(2).repeat(quotas)
        chosen = _drawn(self._cells, quotas)
        order = chosen.argsort()
        return Sample(chosen[order], self._is_followed[chosen[order]], distortion[order])


def balanced(is_followed: Bools, is_settled: Bools, most: int) -> Int64s:
    """At most so many of the settled moments, rising, of which the target follows half if it can."""
    cells = [np.flatnonzero(is_settled & is_followed), np.flatnonzero(is_settled & ~is_followed)]
    return np.sort(_drawn(cells, _quotas(np.array([len(cell) for cell in cells]), most)))


def _drawn(cells: list[Int64s], quotas: Int64s) -> Int64s:
    pairs = zip(cells, quotas.tolist(), strict=True)
    return np.concatenate([cell[spread_out(n, len(cell)).astype(np.int64)] for cell, n in pairs if n])


def _signs(moments: Moments, is_followed: Bools) -> Int64s:
    sizes = moments.label_sizes
    followed = np.flatnonzero(is_followed)
    rows = rows_in_ranges(moments.first_row[followed], moments.first_row[followed + 1])
    n_followed = np.bincount(moments.records.label[rows], minlength=len(sizes))
    share = wilson_lower_bound(n_followed / sizes.clip(1), sizes)
    usual = len(followed) / len(moments)
    surest = np.argsort(-share, kind="stable")[:_MOST_SIGNS]
    is_sign = share * (1 - usual) > _LEAST_ODDS_RATIO * usual * (1 - share)
    signs: Int64s = surest[is_sign[surest]]
    return signs


def _warned_moments(moments: Moments, signs: Int64s) -> tuple[Int64s, Int64s]:
    """The moments with a sign in the window up to them, and the last sign of each: of several, the surest."""
    label = moments.records.label
    rank = np.full(len(moments.records.labels), len(signs), np.int8)
    rank[signs] = np.arange(len(signs))
    rows = np.flatnonzero(rank[label] < len(signs))
    rows = rows[np.lexsort((rank[label[rows]], moments.of_row[rows]))]
    rows = rows[first_of_each(moments.of_row[rows])]
    starts = moments.of_row[rows].astype(np.int64)
    stops = np.minimum(moments.first_beyond(moments.window, starts), np.append(starts[1:], len(moments)))
    return rows_in_ranges(starts, stops), label[rows].astype(np.int64).repeat(stops - starts)


def _quotas(sizes: Int64s, total: int) -> Int64s:
    """How many each cell gives: equal shares, and what a small cell cannot use goes to the larger ones.

    The two cells without a sign have half of the shares, since all other evidence is learned from them.
    """
    weights = np.ones(len(sizes), np.int64)
    weights[:2] = max(1, len(sizes) // 2 - 1)
    quotas = np.zeros(len(sizes), np.int64)
    weight_left = weights.sum()
    for cell in np.argsort(sizes / weights, kind="stable").tolist():
        quotas[cell] = min(sizes[cell], (total - quotas.sum()) * weights[cell] // weight_left)
        weight_left -= weights[cell]
    return quotas
