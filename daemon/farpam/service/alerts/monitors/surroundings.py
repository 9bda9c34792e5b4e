"""The stored events around a change, which decide what occurrences there are now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from farpam_core.data.arrays import Bools
from farpam_core.data.events import Events
from farpam_core.data.present import last_credible_tick, last_past_tick
from farpam_core.times import TICK_LIMIT
from farpam_storage.store.alerts import recent
from farpam_storage.store.alerts.alerted import AlertedOccurrence
from farpam_storage.store.alerts.recent import ReadingInterval, RecentEvents
from farpam_storage.store.reader import Reader

#: A distance in ticks that takes in every event.
UNBOUNDED = 2 * TICK_LIMIT
#: How many margins of events are loaded from before a change. An occurrence that the change bears on ends up
#: to one margin before it, and begins up to two before it. The third shows whether an earlier occurrence has
#: the same first event.
MARGINS_LOADED = 3


@dataclass(frozen=True)
class Surroundings:
    """What the store held at one moment, around the changes to some entities' events."""

    events: Events
    affected_from: int  #: occurrences that end earlier cannot have changed
    alerted: list[AlertedOccurrence]  #: those that end at `affected_from` or later
    readings: Mapping[str, ReadingInterval]  #: by entity
    retained_from: int

    def known_until(self, entity: str, latest: int) -> int:
        """Up to what time an occurrence may yet move, whose events have happened by `latest`.

        A later reading can move a crossing, but not beyond the readings that have shown it.
        """
        if entity not in self.readings:
            return latest
        last_reading = min(self.readings[entity].last, last_past_tick(self.events.dated))
        return max(latest, last_reading)


def load_events(
    reader: Reader,
    entities: Sequence[str],
    labels: Sequence[str] | None,
    sources: Sequence[str],
    since: int,
    least_margin: int,
) -> tuple[RecentEvents, int]:
    """The events that decide which occurrences there are from `since` on, and the margin that was needed.

    The *margin* is how far apart two events can be and still bear on one occurrence. Stored events that are
    intervals make it wider than `least_margin`, which may in turn take in wider ones.
    """
    margin = least_margin
    while True:
        loaded = recent.events_of(reader, entities, labels, since - MARGINS_LOADED * margin, sources)
        widest = int((loaded.events.latest - loaded.events.earliest).max(initial=0))
        needed = least_margin + 2 * widest
        if margin >= min(needed, UNBOUNDED):
            return loaded, margin
        margin = needed


def is_stray_crossing(loaded: RecentEvents, readings: Mapping[str, ReadingInterval]) -> Bools:
    """Which derived events lie far in the future, although their entity has readings that do not.

    A reading with a wrong date counts as the next one, so the signal seems to cross levels to get there.
    """
    events = loaded.events
    future = last_credible_tick(events.dated)
    has_sound_readings = [name in readings and readings[name].first <= future for name in events.entity.names]
    is_of_sound_entity = np.array(has_sound_readings, np.bool_)[events.entity.codes]
    return loaded.is_derived & (events.latest > future) & is_of_sound_entity
