"""Events that have just been stored, in the form in which many monitors can each pick out a few."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import first_of_each
from farpam_core.data.events import Events
from farpam_storage.store.alerts import recent
from farpam_storage.store.reader import Reader

#: `LastSeen` starts from about so many of the latest events...
_EVENTS_LOADED = 200_000
#: ...and starts anew once it has taken in so many more entities and labels, which bounds its memory.
_MOST_ADDED = 1_000_000


class Sighting(NamedTuple):
    """Sums up one entity's events of one label."""

    entity: str
    earliest: int
    latest: int


def _sightings(events: Events) -> dict[str, list[Sighting]]:
    """By label."""
    if not len(events):
        return {}
    keys = events.label.codes.astype(np.int64) << 32 | events.entity.codes
    order = keys.argsort()
    firsts = first_of_each(keys[order])
    sightings = map(
        Sighting,
        events.entity.take(order[firsts]).tolist(),
        np.minimum.reduceat(events.earliest[order], firsts).tolist(),
        np.maximum.reduceat(events.latest[order], firsts).tolist(),
    )
    by_label = defaultdict(list)
    for label, sighting in zip(events.label.take(order[firsts]).tolist(), sightings, strict=True):
        by_label[label].append(sighting)
    return by_label


class LastSeen:
    """For some labels, a time after which each entity has no such event. It may be later than it need be.

    That shows without a look at the store that most new events complete no pattern.
    """

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._labels: Collection[str] = ()
        self._times: dict[str, dict[str, int]] | None = None  # by label and entity; None until it is needed
        self._floor = 0  # of the events up to this time, it knows nothing
        self._n_added = 0

    def follow(self, labels: Collection[str]) -> None:
        if labels != self._labels:
            self._labels = labels
            self.clear()

    def clear(self) -> None:
        self._times = None

    def time_of(self, label: str, entity: str) -> int:
        times = self._load() if self._times is None else self._times
        return times[label].get(entity, self._floor)

    def note(self, news: "News") -> None:
        if self._times is not None:
            self._n_added += self._add(self._times, news.by_label)
            if self._n_added > _MOST_ADDED:
                self.clear()

    def _load(self) -> dict[str, dict[str, int]]:
        self._floor = recent.start_of_latest(self._reader, _EVENTS_LOADED)
        events = recent.events_of(self._reader, None, list(self._labels), self._floor).events
        self._times = {label: {} for label in self._labels}
        self._n_added = 0
        self._add(self._times, _sightings(events))
        return self._times

    def _add(self, times: dict[str, dict[str, int]], by_label: dict[str, list[Sighting]]) -> int:
        """Returns how many more times there are."""
        n_more = 0
        for label in times.keys() & by_label.keys():
            by_entity = times[label]
            n_more -= len(by_entity)
            for entity, _, latest in by_label[label]:
                if latest > by_entity.get(entity, self._floor):
                    by_entity[entity] = latest
            n_more += len(by_entity)
        return n_more


class News:
    """What its properties work out is shared by all the monitors."""

    def __init__(self, events: Events, last_seen: LastSeen) -> None:
        """`last_seen` is told of the events."""
        self.events = events
        self.last_seen = last_seen
        last_seen.note(self)

    @cached_property
    def by_label(self) -> dict[str, list[Sighting]]:
        return _sightings(self.events)

    @cached_property
    def labels(self) -> frozenset[str]:
        return frozenset(self.by_label)

    @cached_property
    def first_end(self) -> int:
        """The least `latest` of the events."""
        return int(self.events.latest.min())

    @cached_property
    def last_end(self) -> int:
        return int(self.events.latest.max())
