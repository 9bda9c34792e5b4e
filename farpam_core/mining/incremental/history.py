"""A set of events that changes, and can say which records have changed."""

import sys
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.data.events import MIXED_TIMES, Events, Texts
from farpam_core.data.periods import Periods
from farpam_core.errors import InputError
from farpam_core.mining.incremental._history import EventColumns, HistoryRows
from farpam_core.options.mining import RecordOptions
from farpam_core.times import TICK_LIMIT, Duration

#: The names of removed events are let go once there are twice as many names as before, and this many more.
_SPARE_NAMES = 1000


class RecordVersions(NamedTuple):
    """The events of the records that have changed."""

    old: Events
    new: Events


class Changes(NamedTuple):
    """Where events were added or removed, by entity and time, each within a range of midpoints."""

    entity: Int32s
    midpoint: Int64s
    start: Int64s
    stop: Int64s

    def take(self, rows: Int64s | Bools | slice) -> "Changes":
        return Changes(self.entity[rows], self.midpoint[rows], self.start[rows], self.stop[rows])

    def within(self, reach: int) -> "Changes":
        """With each range narrowed to this reach on either side of its change."""
        start = np.maximum(self.start, self.midpoint - reach)
        stop = np.minimum(self.stop, self.midpoint + reach + 1)
        return self._replace(start=start, stop=stop)

    def record_offsets(self) -> Int64s:
        """The first change of each entity and range, and lastly the number of changes."""
        is_first = np.ones(len(self.entity) + 1, np.bool_)
        is_first[1:-1] = (self.entity[1:] != self.entity[:-1]) | (self.start[1:] != self.start[:-1])
        return np.flatnonzero(is_first)


class _ChangedTimes(NamedTuple):
    """Where events were added or removed."""

    entity: Int32s
    midpoint: Int64s


class _NameCodes:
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

    def knows(self, column: Texts) -> Bools:
        """Which rows have a text that is numbered already."""
        column = column.compact()
        return np.array([name in self.numbers for name in column.names], np.bool_)[column.codes]


class EventHistory:
    """Events, with the changes to them since `settle` was last called."""

    def __init__(self) -> None:
        self.dated = False
        self.timezone = "UTC"
        self._reset()

    def _reset(self) -> None:
        self._rows = HistoryRows()
        self._entities = _NameCodes()
        self._labels = _NameCodes()
        self._ids = _NameCodes("")  # so that no id has the code 0, which is the kernel's NO_ID
        self._changes: list[_ChangedTimes] = []
        self._has_removed = False  # since this reset; until then, every name is in use
        self._n_names_in_use = 0  # at the last `settle` before any removal
        self._must_drop_names = False

    def __len__(self) -> int:
        return self._rows.n_events

    @property
    def n_changes(self) -> int:
        return sum(len(change.entity) for change in self._changes)

    def add(self, events: Events) -> None:
        """Events that are already held change nothing."""
        if not len(events):
            return
        if not len(self) and not self._changes:  # the first events decide the kind of time, and the zone
            self.dated = events.dated
            self.timezone = events.timezone
        elif events.dated != self.dated:
            raise InputError(MIXED_TIMES)
        self._change(self._encode(events), add=True)

    def remove(self, events: Events) -> None:
        """Events that are not held are ignored."""
        if not len(events) or not len(self) or events.dated != self.dated:
            return
        # Numbering the names of events that were never held would make `settle` start afresh ever so often.
        may_be_held = self._entities.knows(events.entity) & self._labels.knows(events.label)
        if events.id is not None:
            may_be_held &= self._ids.knows(events.id)
        if may_be_held.any():
            self._change(self._encode(events.take(may_be_held)), add=False)

    def remove_entity(self, name: str) -> None:
        """Removes an entity's events. Its name goes too, when the history is next settled."""
        if name in self._entities.numbers:
            columns = self._rows.of_entity(self._entities.numbers[name])
            self._change(self._events(columns), add=False)
            self._must_drop_names = True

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

    def changes(self, options: RecordOptions) -> Changes:
        """Each change, with its period, or else with all time."""
        entity, time = self._changes_in_order()
        periods = Periods.of(options, self.dated, self.timezone)
        if periods is None:
            return Changes(entity, time, np.full_like(time, -TICK_LIMIT), np.full_like(time, TICK_LIMIT))
        return Changes(entity, time, periods.starts(time), periods.stops(time))

    def records_of(self, changes: Changes, session_gap: Duration | None, most: int) -> RecordVersions | None:
        """The events of the records that have these changes; None if they are more than `most`."""
        versions = self._rows.around(*changes, None if session_gap is None else session_gap.ticks, most)
        if versions is None:
            return None
        old, new = versions
        return RecordVersions(self._events(old), self._events(new))

    def between(self, changes: Changes) -> RecordVersions:
        """The events from the `start` up to the `stop` of any of these changes."""
        versions = self.records_of(changes, session_gap=None, most=sys.maxsize)
        assert versions is not None
        return versions

    def n_between(self, changes: Changes) -> Int64s:
        """For each change, how many events are or were held from its `start` up to its `stop`."""
        return self._rows.n_between(changes.entity, changes.start, changes.stop)

    def entity_names(self, changes: Changes) -> list[str]:
        return Texts(changes.entity, self._entities.names).tolist()

    def span_change(self) -> int:
        """How much the changes have added to the times from each entity's first event to its last."""
        return sum(self._rows.span_changes().tolist())  # the sum may not fit in 64 bits

    def settle(self) -> None:
        """Forgets the changes, and the events as they were before them."""
        self._rows.settle()
        self._changes.clear()
        if not self._has_removed:
            self._n_names_in_use = self._n_names()
        elif self._must_drop_names or self._n_names() > 2 * self._n_names_in_use + _SPARE_NAMES:
            events = self.events()  # start afresh, or the names of events long gone would pile up
            self._reset()
            self.add(events)
            self.settle()

    def _changes_in_order(self) -> _ChangedTimes:
        """All the changes, by entity and time."""
        if not self._changes:
            return _ChangedTimes(np.empty(0, np.int32), np.empty(0, np.int64))
        entity = np.concatenate([change.entity for change in self._changes])
        midpoint = np.concatenate([change.midpoint for change in self._changes])
        if len(self._changes) == 1:  # each is in order by itself
            return _ChangedTimes(entity, midpoint)
        order = np.lexsort((midpoint, entity))
        return _ChangedTimes(entity[order], midpoint[order])

    def _n_names(self) -> int:
        return len(self._entities.names) + len(self._labels.names) + len(self._ids.names)

    def _encode(self, events: Events) -> Events:
        """The distinct events, with this history's codes for their names."""
        entity = self._entities.encode(events.entity)
        label = self._labels.encode(events.label)
        ids = None if events.id is None else self._ids.encode(events.id)
        return Events(entity, label, events.earliest, events.latest, events.dated, ids).distinct()

    def _change(self, events: Events, *, add: bool) -> None:
        ids = None if events.id is None else events.id.codes
        is_change = self._rows.change(
            events.entity.codes, events.label.codes, events.earliest, events.latest, ids, add=add
        )
        if not add:
            self._has_removed = True
        if is_change.all():
            self._changes.append(_ChangedTimes(events.entity.codes, events.midpoints))
        elif is_change.any():
            self._changes.append(_ChangedTimes(events.entity.codes[is_change], events.midpoints[is_change]))

    def _events(self, columns: EventColumns) -> Events:
        ids = None if columns.id is None else Texts(columns.id, self._ids.names)
        return Events(
            Texts(columns.entity, self._entities.names),
            Texts(columns.label, self._labels.names),
            columns.earliest,
            columns.latest,
            self.dated,
            ids,
            self.timezone,
        ).known_distinct()
