"""The records that contain a pattern, each with a witness; or those in which a label failed to follow it."""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.data.arrays import Floats, Int32s, Int64s
from farpam_core.data.records import Records
from farpam_core.matching.occurrences import record_of, starts
from farpam_core.matching.patterns import Matches, find
from farpam_core.pattern_text import WrittenPattern
from farpam_core.runtime.limits import Limits


@dataclass(frozen=True, eq=False)
class Proof:
    pattern: WrittenPattern
    records: Records
    found: Int64s  #: the records that match, rising
    rows: Int32s  #: for each, the rows of its witness; in strict order if there is such a one
    strict_count: int  #: how many match if events at one time are in no order

    def delays(self) -> Floats:
        """The median ticks from each step of the witnesses to the next; none without witnesses."""
        firsts = np.cumsum([0, *map(len, self.pattern.steps[:-1])])
        gaps = np.diff(self.records.events.midpoints[self.rows[:, firsts]])
        return np.median(gaps, axis=0) if gaps.size else np.empty(0)


def prove(records: Records, pattern: WrittenPattern, limits: Limits, timelines: bool = True) -> Proof:
    """`timelines` says that an entity's records lie end to end, so that a label may follow in the next."""

    def matches(records: Records) -> Matches:
        if pattern.absent is None:
            return find(records, pattern.steps)
        rows = unanswered(records, pattern, limits, timelines)
        found, firsts = np.unique(record_of(records, rows[:, 0]), return_index=True)
        return Matches(found, rows[firsts])

    found = strict = matches(records)
    if records.rules.ties == "any":
        strict = matches(replace(records, rules=replace(records.rules, ties="strict")))
        if pattern.absent is None:  # a witness in strict order is the better proof
            found.rows[found.records.searchsorted(strict.records)] = strict.rows
    return Proof(pattern, records, found.records, found.rows, len(strict.records))


def unanswered(records: Records, pattern: WrittenPattern, limits: Limits, timelines: bool = True) -> Int32s:
    """A witness for each event from which the steps can be completed, but not followed by the label."""
    assert pattern.absent is not None
    begun = starts(records, pattern.steps, limits)
    is_timed = records.options.clock == "time" and (records.rules.window, records.rules.max_gap) != (
        None,
        None,
    )
    scope = _joined(records) if timelines and is_timed else records
    answered = starts(scope, [*pattern.steps, pattern.absent], limits)
    return begun[~np.isin(begun[:, 0], answered[:, 0], assume_unique=True)]


def deadlines(records: Records, rows: Int32s) -> Int64s | None:
    """For each witness, the last time at which another step could follow; None if there is no such time."""
    window, max_gap = records.rules.window, records.rules.max_gap
    bounds = [
        records.latest[rows[:, column]] + most
        for column, most in ((0, window), (-1, max_gap))
        if most is not None
    ]
    return np.min(bounds, axis=0) if bounds and records.options.clock == "time" else None


def next_with_label(records: Records, rows: Int32s, label: str) -> Int64s:
    """For each row, the next one of its entity that has the label, or -1."""
    if label not in records.labels:
        return np.full(len(rows), -1)
    candidates = np.append(np.flatnonzero(records.label == records.labels.index(label)), -1)
    following = candidates[candidates[:-1].searchsorted(rows, side="right")]
    entity = records.events.entity.codes
    return np.where(entity[following] == entity[rows], following, -1)


def _joined(records: Records) -> Records:
    """One record for each entity, of the same rows: an answer in time counts, even after midnight."""
    firsts = np.flatnonzero(np.diff(records.entity.codes, prepend=-1))
    offsets = np.append(records.offsets[firsts], records.offsets[-1])
    return replace(records, offsets=offsets, entity=records.entity.take(firsts), start=records.start[firsts])
