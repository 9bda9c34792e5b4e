"""The records that contain a pattern, or in which a label failed to follow it.

A *witness* is the rows of the events that make one occurrence of the pattern, in its order.
"""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.data.arrays import Floats, Int32s, Int64s, first_of_each
from farpam_core.data.records import Records
from farpam_core.matching.occurrences import record_of, starts
from farpam_core.matching.patterns import RecordMatches, find
from farpam_core.pattern_text import WrittenPattern
from farpam_core.runtime.limits import Limits

NO_ROW = -1


@dataclass(frozen=True, eq=False)
class FoundMatches:
    """The records that match a pattern, each with one witness."""

    pattern: WrittenPattern
    records: Records  #: all that were searched
    found: Int64s  #: the records that match, rising
    rows: Int32s  #: for each, its witness, which is in strict order if any of its occurrences is
    strict_count: int  #: how many match if events at one time do not follow each other

    def delays(self) -> Floats:
        """The median ticks from each step of the witnesses to the next; none without witnesses."""
        step_starts = np.cumsum([0, *map(len, self.pattern.steps[:-1])])
        gaps = np.diff(self.records.events.midpoints[self.rows[:, step_starts]])
        return np.median(gaps, axis=0) if gaps.size else np.empty(0)


def find_matches(
    records: Records, pattern: WrittenPattern, limits: Limits, end_to_end: bool = True
) -> FoundMatches:
    """Finds the records that match.

    `end_to_end` says that an entity's records lie end to end, so that an absent label may yet follow in the
    next. That is not so for the spans around onsets.
    """
    found = _matches(records, pattern, limits, end_to_end)
    strict = found
    if records.constraints.ties == "any":
        in_strict_order = replace(records, constraints=replace(records.constraints, ties="strict"))
        strict = _matches(in_strict_order, pattern, limits, end_to_end)
        if pattern.absent is None:  # a witness in strict order is the more convincing
            found.rows[found.records.searchsorted(strict.records)] = strict.rows
    return FoundMatches(pattern, records, found.records, found.rows, len(strict.records))


def _matches(records: Records, pattern: WrittenPattern, limits: Limits, end_to_end: bool) -> RecordMatches:
    if pattern.absent is None:
        return find(records, pattern.steps)
    # An event counts if the steps can be completed from it, but not with the absent label after them.
    begun = starts(records, pattern.steps, limits)
    has_deadline = records.options.clock == "time" and records.constraints.reach is not None
    searched = _by_entity(records) if end_to_end and has_deadline else records
    followed = starts(searched, [*pattern.steps, pattern.absent], limits)
    witnesses = begun[~np.isin(begun[:, 0], followed[:, 0], assume_unique=True)]
    found, first_witness = np.unique(record_of(records, witnesses[:, 0]), return_index=True)
    return RecordMatches(found, witnesses[first_witness])


def _by_entity(records: Records) -> Records:
    """The same rows in one record for each entity, so that a label that comes after midnight counts."""
    firsts = first_of_each(records.entity.codes)
    offsets = np.append(records.offsets[firsts], records.offsets[-1])
    return replace(records, offsets=offsets, entity=records.entity.take(firsts), start=records.start[firsts])


def deadlines(records: Records, rows: Int32s) -> Int64s | None:
    """For each witness, the last time at which another step could follow; None if there is no such time."""
    constraints = records.constraints
    if records.options.clock != "time" or constraints.reach is None:
        return None
    bounds = []
    if constraints.window is not None:
        bounds.append(records.latest[rows[:, 0]] + constraints.window)
    if constraints.max_gap is not None:
        bounds.append(records.latest[rows[:, -1]] + constraints.max_gap)
    soonest: Int64s = np.min(bounds, axis=0)
    return soonest


def next_with_label(records: Records, rows: Int32s, label: str) -> Int64s:
    """For each row, the next one of its entity that has the label, or NO_ROW."""
    if label not in records.labels:
        return np.full(len(rows), NO_ROW)
    with_label = np.flatnonzero(records.label == records.labels.index(label))
    following = np.append(with_label, NO_ROW)[with_label.searchsorted(rows, side="right")]
    entity = records.events.entity.codes
    return np.where(entity[following] == entity[rows], following, NO_ROW)
