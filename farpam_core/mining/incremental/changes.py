"""Sorts the records that have changed into short ones, which are recounted whole, and long ones."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Int64s, first_of_each
from farpam_core.data.events import Events
from farpam_core.data.records import Records, cut
from farpam_core.mining.incremental.history import Changes, EventHistory, RecordVersions
from farpam_core.options.mining import RecordOptions

#: Near a change, a long record is cut into blocks of at most this many events, if the window allows.
BLOCK_EVENTS = 256
#: A record with so many events is long.
LONG_EVENTS = 2000

#: A record's entity, and the start of its period.
RecordKey = tuple[str, int]


class OldAndNew(NamedTuple):
    """Some records, or parts of one, before the changes and after them."""

    old: Records
    new: Records

    @classmethod
    def of(cls, versions: RecordVersions, options: RecordOptions) -> "OldAndNew":
        return cls(_records(versions.old, options), _records(versions.new, options))


@dataclass(frozen=True)
class LongChange:
    """The changes to one long record. It reads the history, so it is of use only until that is settled."""

    history: EventHistory
    changes: Changes
    options: RecordOptions  #: under which any part of the record is one record

    @property
    def times(self) -> Int64s:
        """The midpoints of the events that were added or removed, in order."""
        return self.changes.midpoint

    def whole(self) -> OldAndNew:
        return self._read(self.changes.take(slice(1)))

    def between(self, start: int, stop: int) -> OldAndNew:
        """The record's events with midpoints from `start` up to `stop`."""
        first = self.changes.take(slice(1))
        return self._read(first._replace(start=first.start.clip(min=start), stop=first.stop.clip(max=stop)))

    def near(self, reach: int) -> OldAndNew:
        """The record's events with midpoints within this reach of a change."""
        return self._read(self.changes.within(reach))

    def _read(self, changes: Changes) -> OldAndNew:
        return OldAndNew.of(self.history.between(changes), self.options)


@dataclass(frozen=True)
class ChangedRecords:
    short: RecordVersions
    long: dict[RecordKey, LongChange]
    short_keys: list[RecordKey]  #: only under options that let a record be long

    @classmethod
    def of(
        cls, history: EventHistory, options: RecordOptions, most: int, least_long: int
    ) -> "ChangedRecords | None":
        """None if more than about `most` events would have to be recounted.

        No record with fewer than `least_long` events is taken as long. The options have no `horizon`.
        """
        if history.n_changes > most:
            return None
        changes = history.changes(options)
        # A change can move the ends of a session, and all later positions.
        if options.window is None or options.session_gap is not None or options.clock == "position":
            short = history.records_of(changes, options.session_gap, most)
            return None if short is None else cls(short, {}, [])

        offsets = changes.record_offsets()
        n_changes = np.diff(offsets)
        records = changes.take(offsets[:-1])
        # Both versions of a long record must count as records.
        least_long = max(least_long, LONG_EVENTS, options.min_events)
        is_long = history.n_between(records) - n_changes >= least_long

        part_options = replace(options, min_events=1, period=None, origin=None) if is_long.any() else options
        long = {}
        for record in np.flatnonzero(is_long).tolist():
            own = changes.take(slice(offsets[record], offsets[record + 1]))
            most -= _work(history, own, options.window.ticks)
            if most < 0:
                return None
            key = _keys(history, own.take(slice(1)))[0]
            long[key] = LongChange(history, own, part_options)

        short_records = records.take(~is_long)
        short = history.records_of(short_records, session_gap=None, most=most)
        return None if short is None else cls(short, long, _keys(history, short_records))


def _records(events: Events, options: RecordOptions) -> Records:
    # Without the unused names, so that a small change costs little however many labels there are.
    compact = replace(events, label=events.label.compact()).known_distinct()
    return cut(compact, options)


def _keys(history: EventHistory, records: Changes) -> list[RecordKey]:
    return list(zip(history.entity_names(records), records.start.tolist(), strict=True))


def _work(history: EventHistory, changes: Changes, window: int) -> int:
    """About how many events these changes to one long record bring to be recounted."""
    blocks = history.n_between(changes._replace(stop=changes.midpoint)) // BLOCK_EVENTS
    one_of_each = changes.take(first_of_each(blocks))
    work = history.n_between(one_of_each.within(window)) + BLOCK_EVENTS
    n_in_record = history.n_between(changes.take(slice(1)))
    return min(int(work.sum()), int(n_in_record[0]))
