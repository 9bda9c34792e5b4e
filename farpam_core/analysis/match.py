"""The records that contain a pattern, or in which a label failed to follow it or to come between its steps.

A *witness* is the rows of the events that make one occurrence of the pattern, in its order. It is *proven* if
each step's intervals end before the next step's begin. With exact times, that is what `ties=strict` asks.
"""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.analysis.features import counted_occurrences
from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s, first_of_each
from farpam_core.data.records import Records
from farpam_core.errors import OptionError
from farpam_core.matching.between import proven_witnesses, witnesses_without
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
    rows: Int32s  #: for each, its witness; a proven one if it has any, but for a `!` among exact times
    strict_count: int  #: the count of proven occurrences only, with `ties=any` read as `strict`
    occurrences: Int32s | None = None  #: if those are counted, a witness for each, by record and time

    @property
    def count(self) -> int:
        return len(self.found if self.occurrences is None else self.occurrences)

    def occurrences_by_record(self) -> Int64s:
        """How many each of `found` has."""
        assert self.occurrences is not None
        return np.bincount(record_of(self.records, self.occurrences[:, 0]))[self.found]

    def newest_first(self) -> "FoundMatches":
        """In the order of the witnesses, falling. Of a record's occurrences, the last is then its witness."""
        rows = self.rows
        if self.occurrences is not None:
            rows = self.occurrences[self.occurrences_by_record().cumsum() - 1]
        order = self.records.events.midpoints[rows[:, 0]].argsort(kind="stable")[::-1]
        return replace(self, found=self.found[order], rows=rows[order])

    def delays(self) -> Floats:
        """The median ticks from each step of the witnesses to the next; none without witnesses.

        Steps that were logged in the opposite order count as 0, since the times chosen never go back.
        """
        rows = self.rows if self.occurrences is None else self.occurrences
        gaps = np.diff(self.records.events.midpoints[rows[:, _step_starts(self.pattern)]])
        return np.median(gaps.clip(min=0), axis=0) if gaps.size else np.empty(0)

    def spans(self) -> Int64s:
        """The ticks from the first event of each of `rows` to its last, and at least 0."""
        times = self.records.events.midpoints
        spans: Int64s = times[self.rows[:, -1]] - times[self.rows[:, 0]]
        return spans.clip(min=0)


def steps_may_overlap(records: Records, pattern: WrittenPattern) -> bool:
    """Whether an occurrence under `ties=strict` may still not be proven."""
    return len(pattern.steps) > 1 and records.has_intervals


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
        strict = _matches(_in_strict_order(records), pattern, limits, end_to_end)
        if not pattern.absent_labels:  # a witness in strict order is the more convincing
            _take_witnesses(found, strict)
    if steps_may_overlap(records, pattern):
        proven = _proven_matches(records, pattern, found, limits, end_to_end)
        _take_witnesses(found, proven)
        if records.constraints.ties == "any" and pattern.absent_labels:
            strict = _proven_matches(_in_strict_order(records), pattern, strict, limits, end_to_end)
        else:
            strict = proven
    return FoundMatches(pattern, records, found.records, found.rows, len(strict.records))


def find_occurrences(records: Records, pattern: WrittenPattern, limits: Limits) -> FoundMatches:
    """The same, with the occurrences that `count_by=occurrences` counts."""
    occurrences = _occurrences(records, pattern, limits)
    strict = occurrences
    if steps_may_overlap(records, pattern):
        strict = _proven(_in_strict_order(records), pattern, limits, end_to_end=True, is_disjoint=True)
    elif records.constraints.ties == "any":
        strict = _occurrences(_in_strict_order(records), pattern, limits)
    first = _first_in_each_record(records, occurrences)
    return FoundMatches(pattern, records, first.records, first.rows, len(strict), occurrences)


def _in_strict_order(records: Records) -> Records:
    if records.constraints.ties != "any":
        return records
    return replace(records, constraints=replace(records.constraints, ties="strict"))


def _take_witnesses(matches: RecordMatches, better: RecordMatches) -> None:
    """Overwrites the witnesses of the records in `better`, all of which must be in `matches`."""
    matches.rows[matches.records.searchsorted(better.records)] = better.rows


def _proven_matches(
    records: Records, pattern: WrittenPattern, matches: RecordMatches, limits: Limits, end_to_end: bool
) -> RecordMatches:
    """Those of the matches that have a proven witness. One that is proven already is kept."""
    is_proven = _is_proven(records, pattern, matches.rows)
    if is_proven.all():
        return matches
    proven = _first_in_each_record(records, _proven(records, pattern, limits, end_to_end, is_disjoint=False))
    _take_witnesses(proven, RecordMatches(matches.records[is_proven], matches.rows[is_proven]))
    return proven


def _is_proven(records: Records, pattern: WrittenPattern, witnesses: Int32s) -> Bools:
    step_starts = _step_starts(pattern)
    begins = np.minimum.reduceat(records.earliest[witnesses], step_starts, axis=1)
    ends = np.maximum.reduceat(records.latest[witnesses], step_starts, axis=1)
    is_proven: Bools = np.all(ends[:, :-1] < begins[:, 1:], axis=1)
    return is_proven


def _step_starts(pattern: WrittenPattern) -> Int64s:
    """Where each step begins in a witness."""
    return np.cumsum([0, *map(len, pattern.steps[:-1])])


def _proven(
    records: Records, pattern: WrittenPattern, limits: Limits, end_to_end: bool, is_disjoint: bool
) -> Int32s:
    """A proven witness for each record that has one or, with `is_disjoint`, for each segment."""
    may_start = None
    if pattern.absent is not None:
        not_followed = _not_followed(records, pattern, limits, end_to_end)
        if not len(not_followed):
            return not_followed
        may_start = np.zeros(len(records.events), np.bool_)
        may_start[not_followed[:, 0]] = True
    return proven_witnesses(records, pattern.steps, pattern.between, limits, is_disjoint, may_start)


def _matches(records: Records, pattern: WrittenPattern, limits: Limits, end_to_end: bool) -> RecordMatches:
    if pattern.absent is not None:
        return _first_in_each_record(records, _not_followed(records, pattern, limits, end_to_end))
    if pattern.between:
        return _first_in_each_record(records, starts(records, pattern.steps, limits, pattern.between))
    return find(records, pattern.steps)


def _occurrences(records: Records, pattern: WrittenPattern, limits: Limits) -> Int32s:
    if pattern.absent is None and pattern.between:
        return witnesses_without(records, pattern.steps, pattern.between, limits, is_disjoint=True)
    if pattern.absent is None:
        return counted_occurrences(records, pattern.steps, find(records, pattern.steps).records, limits)
    # The steps are counted as usual, once the events that may not begin them have been taken out.
    first_label = min(pattern.steps[0])
    if pattern.labels.count(first_label) > 1:
        raise OptionError(
            "the occurrences of a pattern with '!' cannot be counted if its first label comes twice",
            "give `count_by=records`",
        )
    witnesses = _not_followed(records, pattern, limits, end_to_end=True)
    if not len(witnesses):
        return witnesses
    is_kept = records.label != records.labels.index(first_label)
    is_kept[witnesses[:, 0]] = True
    if pattern.between:  # the other events stay, since they may lie between two steps
        return witnesses_without(
            records, pattern.steps, pattern.between, limits, is_disjoint=True, may_start=is_kept
        )
    kept = np.flatnonzero(is_kept).astype(np.int32)
    found = np.unique(record_of(records, witnesses[:, 0]))
    return kept[counted_occurrences(_with_rows(records, kept), pattern.steps, found, limits)]


def _with_rows(records: Records, rows: Int32s) -> Records:
    """The same records with only some rows, which keep their times as they are mined."""
    return replace(
        records,
        events=records.events.take(rows),
        offsets=rows.searchsorted(records.offsets),
        earliest=records.earliest[rows],
        latest=records.latest[rows],
    )


def _not_followed(records: Records, pattern: WrittenPattern, limits: Limits, end_to_end: bool) -> Int32s:
    """A witness for each event from which the steps can be completed, but not with the absent label next."""
    assert pattern.absent is not None
    begun = starts(records, pattern.steps, limits, pattern.between)
    has_deadline = records.options.clock == "time" and records.constraints.reach is not None
    searched = _by_entity(records) if end_to_end and has_deadline else records
    if pattern.between and len(searched) < len(records):
        # An uncertain event of the next record, or the one before, may lie between the steps. That must not
        # pass for the last label failing to follow.
        still_begun = starts(searched, pattern.steps, limits, pattern.between)
        begun = begun[np.isin(begun[:, 0], still_begun[:, 0], assume_unique=True)]
    followed = starts(searched, [*pattern.steps, pattern.absent], limits, pattern.between)
    return begun[~np.isin(begun[:, 0], followed[:, 0], assume_unique=True)]


def _first_in_each_record(records: Records, witnesses: Int32s) -> RecordMatches:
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
