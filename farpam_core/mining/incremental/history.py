"""A set of events that changes, and can say which records have changed."""

from typing import TYPE_CHECKING

import numpy as np

from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.events import MIXED_TIMES, Events, Texts
from farpam_core.data.periods import Periods
from farpam_core.errors import InputError
from farpam_core.mining.incremental import _history
from farpam_core.options.mining import RecordOptions
from farpam_core.times import TICK_LIMIT

if TYPE_CHECKING:
    from farpam_core.mining.incremental._history import Columns


class _Names:
    """Numbers texts in the order in which they come."""

    def __init__(self, *first: str) -> None:
        self.names = list(first)
        self.numbers = {name: number for number, name in enumerate(first)}

    def encode(self, column: Texts) -> Texts:
        column = column.compact()
        for name in column.names:
            if name not in self.numbers:
                self.numbers[name] = len(self.names)
                self.names.append(name)
        return Texts(column.numbered(self.numbers), self.names)


class History:
    """Events, with the changes to them since `settle` was last called."""

    def __init__(self) -> None:
        self.dated = False
        self.timezone = "UTC"
        self._reset()

    def _reset(self) -> None:
        self._rows = _history.History()
        self._entities, self._labels, self._ids = _Names(), _Names(), _Names("")
        self._changes: list[tuple[Int32s, Int64s]] = []
        self._n_names_settled = 0
        self._has_removed = False

    def __len__(self) -> int:
        return self._rows.n_events

    @property
    def n_changes(self) -> int:
        return sum(len(entity) for entity, _ in self._changes)

    def add(self, events: Events) -> None:
        if len(events):
            if not len(self) and not self._changes:  # as when events are joined, the first say what time is
                self.dated, self.timezone = events.dated, events.timezone
            elif events.dated != self.dated:
                raise InputError(MIXED_TIMES)
            self._change(self._encode(events), add=True)

    def remove(self, events: Events) -> None:
        if len(events) and len(self) and events.dated == self.dated:
            self._change(self._encode(events), add=False)

    def remove_entity(self, name: str) -> None:
        """Its name goes too, when the history is next settled."""
        if name in self._entities.numbers:
            self._change(self._events(self._rows.of_entity(self._entities.numbers[name])), add=False)
            self._n_names_settled = -1

    def remove_before(self, time: int) -> Events:
        """Removes the events whose midpoints are before this time, and gives them."""
        events = self._events(self._rows.before(time))
        if len(events):
            self._change(events, add=False)
        return events

    def events(self) -> Events:
        return self._events(self._rows.before(TICK_LIMIT))

    def since(self, time: int) -> Events:
        """The events whose midpoints are at this time or later."""
        return self._events(self._rows.since(time))

    def changed_records(self, options: RecordOptions, most: int) -> tuple[Events, Events] | None:
        """The events of the records that have changed, before and now; None if they are more than `most`."""
        if self.n_changes > most:
            return None
        entity = np.concatenate([np.empty(0, np.int32), *(entity for entity, _ in self._changes)])
        time = np.concatenate([np.empty(0, np.int64), *(time for _, time in self._changes)])
        if len(self._changes) > 1:
            order = np.lexsort((time, entity))
            entity, time = entity[order], time[order]
        if periods := Periods.of(options, self.dated, self.timezone):
            start, stop = periods.starts(time), periods.stops(time)
        else:
            start, stop = np.full_like(time, -TICK_LIMIT), np.full_like(time, TICK_LIMIT)
        gap = -1 if options.session_gap is None else options.session_gap.ticks
        versions = self._rows.around(entity, time, start, stop, gap, most)
        return versions and (self._events(versions[0]), self._events(versions[1]))

    def settle(self) -> None:
        self._rows.settle()
        self._changes.clear()
        if not self._has_removed:
            self._n_names_settled = self._n_names()
        elif self._n_names_settled < 0 or self._n_names() > 2 * self._n_names_settled + 1000:
            events = self.events()  # start afresh, or the names of events long gone would pile up
            self._reset()
            self.add(events)
            self.settle()

    def _n_names(self) -> int:
        return len(self._entities.names) + len(self._labels.names) + len(self._ids.names)

    def _encode(self, events: Events) -> Events:
        entity, label = self._entities.encode(events.entity), self._labels.encode(events.label)
        ids = events.id and self._ids.encode(events.id)
        return Events(entity, label, events.earliest, events.latest, events.dated, ids).distinct()

    def _change(self, events: Events, add: bool) -> None:
        ids = events.id.codes if events.id else None
        changed = self._rows.change(
            events.entity.codes, events.label.codes, events.earliest, events.latest, ids, add
        )
        self._has_removed |= not add
        if changed.all():
            self._changes.append((events.entity.codes, events.midpoints))
        elif changed.any():
            self._changes.append((events.entity.codes[changed], events.midpoints[changed]))

    def _events(self, columns: "Columns") -> Events:
        entity, label, earliest, latest, ids = columns
        return Events(
            Texts(entity, self._entities.names),
            Texts(label, self._labels.names),
            earliest,
            latest,
            self.dated,
            None if ids is None else Texts(ids, self._ids.names),
            self.timezone,
        ).known_distinct()
