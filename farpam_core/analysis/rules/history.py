"""Each entity's events by label, to ask how long ago a label last came. It looks across records."""

from dataclasses import dataclass

import numpy as np

from farpam_core.analysis.rules.chance import least_gap, rows_by_label, times_of
from farpam_core.analysis.rules.given import RuleCounter, TimesMet
from farpam_core.data._sorting import first_rows
from farpam_core.data.arrays import Bools, Int64s, offsets_of
from farpam_core.data.records import Records

NO_ROW = -1


@dataclass(frozen=True, eq=False)
class History:
    """Rows are those of the records. Every event counts at its midpoint."""

    records: Records
    near: int  #: the fewest ticks from a condition to its label
    far: int  #: and the most
    time: Int64s  #: of each row
    record: Int64s  #: of each row
    entity_start: Int64s  #: per record: the first row of its entity
    entity_stop: Int64s
    by_label: Int64s  #: the rows, in order of label and then of row
    label_offsets: Int64s  #: into `by_label`
    keys: Int64s  #: for each of `by_label`, its label times the number of rows, plus its row; they rise

    @classmethod
    def of(cls, counter: RuleCounter) -> "History":
        """The counter's reach must be limited."""
        records = counter.records
        assert counter.reach.reach is not None
        entity = counter.rates.entity_of_record
        entity_offsets = offsets_of(counter.rates.n_events)
        by_label = rows_by_label(records, np.ones(len(records.labels), np.bool_))
        sizes = np.bincount(records.label, minlength=len(records.labels))
        return cls(
            records,
            near=least_gap(counter.reach),
            far=counter.reach.reach,
            time=times_of(records),
            record=np.arange(len(records)).repeat(np.diff(records.offsets)),
            entity_start=entity_offsets[entity],
            entity_stop=entity_offsets[entity + 1],
            by_label=by_label,
            label_offsets=offsets_of(sizes),
            keys=(np.arange(len(sizes)) * len(by_label)).repeat(sizes) + by_label,
        )

    @property
    def sizes(self) -> Int64s:
        """The number of events of each label."""
        return np.diff(self.label_offsets)

    def rows_of(self, label: int) -> Int64s:
        return self.by_label[self.label_offsets[label] : self.label_offsets[label + 1]]

    def moments_of(self, rows: Int64s) -> TimesMet:
        return TimesMet(self.record[rows], self.records.earliest[rows], self.records.latest[rows])

    def starts(self, rows: Int64s) -> Int64s:
        """For each row, the first of its entity."""
        return self.entity_start[self.record[rows]]

    def stops(self, rows: Int64s) -> Int64s:
        """For each row, the first after its entity."""
        return self.entity_stop[self.record[rows]]

    def first_after(self, rows: Int64s, ticks: int) -> Int64s:
        """For each row, the first of its entity that is at least so much later, or else `stops`."""
        return first_rows(self.time, self.starts(rows), self.stops(rows), self.time[rows] + ticks)

    def last_before(self, label: int | Int64s, starts: Int64s, stops: Int64s) -> Int64s:
        """The label's last row between each start and its stop, or NO_ROW. The arguments are broadcast."""
        first_key = label * len(self.keys)
        last = self.keys[(self.keys.searchsorted(first_key + stops) - 1).clip(0)] - first_key
        return np.where((last >= starts) & (last < stops), last, NO_ROW)

    def since_earlier(self, label: int, n_back: int) -> Int64s:
        """For each event of the label, the ticks since the one so many before it, or -1 if there is none."""
        rows = self.rows_of(label)
        later = rows[n_back:]
        earlier = rows[: len(later)]
        ticks = np.full(len(rows), -1)
        ticks[n_back:] = np.where(earlier >= self.starts(later), self.time[later] - self.time[earlier], -1)
        return ticks

    def is_followed(self, rows: Int64s, first_in_reach: Int64s, then: int) -> Bools:
        """Whether the label comes within reach of each row. It ignores uncertainty, as a search may."""
        own = self.rows_of(then)
        following = own[own.searchsorted(first_in_reach).clip(max=len(own) - 1)]
        is_in_record = (following >= first_in_reach) & (self.record[following] == self.record[rows])
        is_followed: Bools = is_in_record & (self.time[following] - self.time[rows] <= self.far)
        return is_followed


def spread_over(items: Int64s, most: int) -> Int64s:
    """All the items, or an even sample of at most so many."""
    if len(items) <= most:
        return items
    return items[np.arange(most) * len(items) // most]
