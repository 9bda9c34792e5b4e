"""What a look at some entities' events finds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from farpam.service.alerts.episodes import Happening
from farpam_core.data.arrays import Bools, Int64s
from farpam_storage.store.alerts.alerted import AlertedOccurrence, Occurrence
from farpam_storage.store.alerts.checks import EntityCheck

#: When the alert is due for an occurrence that needs none.
NEVER = np.iinfo(np.int64).max


@dataclass(frozen=True)
class FoundOccurrences:
    """The occurrences among some events, whether or not they have had their alert."""

    occurrences: list[Occurrence]
    latest: Int64s  #: for each, the last time at which one of its events can have happened
    make_alerts: Callable[[Int64s], list[Happening]]  #: for the occurrences with these indices
    due: Int64s | None = None  #: for each, when its alert is due, or NEVER; None if all are due at once

    def are_due(self, indices: Int64s, now: int) -> Bools:
        return np.ones(len(indices), np.bool_) if self.due is None else self.due[indices] <= now

    def happenings(self, indices: Int64s) -> list[Happening]:
        """The alerts for these occurrences, each at the moment at which it is due."""
        happenings = self.make_alerts(indices) if len(indices) else []
        if self.due is not None:
            for happening, due in zip(happenings, self.due[indices].tolist(), strict=True):
                happening.began = happening.last = happening.until = due
        return happenings


@dataclass
class LookFindings:
    """What a look leaves to be stored."""

    raised: list[Happening] = field(default_factory=list)
    alerted: list[AlertedOccurrence] = field(default_factory=list)  #: the new ones, and those that moved
    checks: list[EntityCheck] = field(default_factory=list)  #: for what has to be looked at again

    def joined_with(self, other: "LookFindings") -> "LookFindings":
        return LookFindings(
            self.raised + other.raised, self.alerted + other.alerted, self.checks + other.checks
        )


def earliest_checks(checks: Iterable[EntityCheck]) -> list[EntityCheck]:
    """One check for each distinct entity, with the least `since` and the least `due` of its checks."""
    least: dict[str, EntityCheck] = {}
    for entity, since, due in checks:
        other = least.get(entity)
        if other is not None:
            since = min(since, other.since)
            due = min(due, other.due)
        least[entity] = EntityCheck(entity, since, due)
    return list(least.values())
