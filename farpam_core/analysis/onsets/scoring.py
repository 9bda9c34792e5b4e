"""Sets warnings against incidents, for a backtest and for a replay of alerts.

A warning *catches* an incident of its entity if it began from `far` to `near` before it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farpam_core.analysis.onsets.spans import EntityTimes
from farpam_core.data.arrays import Int64s
from farpam_core.times import DAY, TICKS

#: In place of the warning that caught an incident.
MISSED = -1

_WEEK = 7 * DAY


@dataclass(frozen=True, eq=False)
class Scorer:
    """Warnings may be in any order. Durations are in ticks."""

    incidents: EntityTimes
    ongoing: EntityTimes  #: the events that show an incident to be under way, for `quiet` after each
    near: int
    far: int
    quiet: int
    end: int  #: of the data

    def outcomes(self, warnings: EntityTimes) -> NDArray[np.str_]:
        """For each warning: `true` if it caught an incident; `late` if it began too near to one or during
        one; `open` if it is too recent to tell; and else `false`.
        """
        is_true = self.incidents.has_any_around(warnings, self.near, self.far)
        is_late = self.ongoing.has_any_around(warnings, -self.quiet, self.near - 1)
        is_open = warnings.time + self.far > self.end
        return np.select([is_true, is_late, is_open], ["true", "late", "open"], "false")

    def catchers(self, warnings: EntityTimes) -> Int64s:
        """For each incident, the index of the first warning that caught it, or MISSED."""
        order = np.lexsort((warnings.time, warnings.entity))
        starts, stops = warnings.take(order).ranges_around(self.incidents, -self.far, -self.near)
        return np.where(starts < stops, np.append(order, MISSED)[starts], MISSED)


def summary(
    outcomes: Sequence[str], leads: Sequence[int], n_incidents: int, ticks_in_force: int | None
) -> dict[str, Any]:
    """`leads` has the ticks from the first warning to each incident that was caught."""
    n_false = outcomes.count("false")
    return {
        "caught": len(leads),
        "missed": n_incidents - len(leads),
        "late": outcomes.count("late"),
        "false": n_false,
        "false_a_week": n_false / (ticks_in_force / _WEEK) if ticks_in_force else None,
        "lead": float(np.median(leads)) / TICKS if leads else None,
    }
