"""Whether a rule is telling: clearly better than chance, and than each rule with part of its condition."""

from collections.abc import Iterator

import numpy as np

from farpam_core.analysis.rules.chance import ALMOST_ONE
from farpam_core.data.arrays import Floats, Int32s, Int64s
from farpam_core.data.labels import NO_LABEL
from farpam_core.data.tree import JOINED

#: With enough data the least difference is clear. So a rule is set against odds this many times its rival's.
_LEAST_ODDS_RATIO = 1.2
_ALMOST_ZERO = 1e-300


def divergence(share: Floats, expected: Floats) -> Floats:
    """Kullback and Leibler's, of a share from the one that was expected."""
    share = share.clip(_ALMOST_ZERO, ALMOST_ONE)
    expected = expected.clip(_ALMOST_ZERO, ALMOST_ONE)
    result: Floats = share * np.log(share / expected) + (1 - share) * np.log((1 - share) / (1 - expected))
    return result


def log_luck(confidence: Floats, n_trials: Floats, rival: Floats) -> Floats:
    """The logarithm of Chernoff's bound on the chance that a rule no better than its rival does so well."""
    raised = _LEAST_ODDS_RATIO * rival / (1 + (_LEAST_ODDS_RATIO - 1) * rival)
    return np.where(confidence > raised, -n_trials * divergence(confidence, raised), 0)


def log_choices(n_labels: int) -> float:
    """The logarithm of the ways to make a condition one event longer.

    Each label counts twice, so that conditions of k events share 1 / 2^k of the error allowed.
    """
    return float(np.log(2 * max(n_labels, 1)))


def parts_of(conditions: Int32s) -> Iterator[tuple[Int64s, Int32s]]:
    """The parts of conditions: each without one of its events, and each of its events alone.

    It gives some rows of `conditions` and a part for each, again and again.
    """
    lengths = (conditions != NO_LABEL).sum(axis=1)
    for place in range(lengths.max(initial=0)):
        rows = np.flatnonzero(lengths > max(place, 1))
        yield rows, _without_event(conditions[rows], place)
        rows = np.flatnonzero(lengths > max(place, 2))
        alone = np.full_like(conditions[rows], NO_LABEL)
        alone[:, 0] = conditions[rows, place] & ~JOINED
        yield rows, alone


def _without_event(conditions: Int32s, place: int) -> Int32s:
    shorter = np.full_like(conditions, NO_LABEL)
    shorter[:, :-1] = np.delete(conditions, place, axis=1)
    now_begins_step = (conditions[:, place] < JOINED) & (shorter[:, place] >= JOINED)
    shorter[now_begins_step, place] -= JOINED
    return shorter
