"""Follows a long record under a window, by recounting only the blocks of time in which it changes.

A *block* has the events that end from its start up to that of the next. It is counted with its *lead*: the
events that end so shortly before that they can be in one occurrence with its own. So every occurrence lies
within the block of its last event and that block's lead.

- Where records are counted, the record contains a pattern while any block with its lead does.
- Where occurrences are counted, each block goes on from the *cuts* that the block before has left: the times
  at which each pattern's last counted occurrence ended. Only cuts within the lead matter. A change spreads
  from block to block until it leaves those as they were, which a silence as long as the lead always does.

Blocks are small near a change and grow with the distance from it, so a record has few until it changes a lot.
"""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from farpam_core.data._layout import count_label_times
from farpam_core.data.arrays import Int64s
from farpam_core.data.records import Records
from farpam_core.mining.incremental import changes
from farpam_core.mining.incremental.border import ADD, SUBTRACT, BorderCounts
from farpam_core.mining.incremental.changes import LongChange, OldAndNew, RecordKey
from farpam_core.runtime.limits import Limits
from farpam_core.times import TICK_LIMIT

#: What a long record takes for each node of the tree, where records are counted.
BYTES_PER_NODE = 5

#: A block is not halved unless it lasts this many times as long as its lead.
_LEADS_PER_BLOCK = 3
#: In place of the cut of a pattern that has none: a time before every event.
_NEVER_CUT = -TICK_LIMIT


class _Cuts(NamedTuple):
    """The nodes whose patterns were last cut within a block's lead, and when."""

    nodes: Int64s
    times: Int64s

    def equals(self, other: "_Cuts") -> bool:
        return np.array_equal(self.nodes, other.nodes) and np.array_equal(self.times, other.times)


_NO_CUTS = _Cuts(np.empty(0, np.int64), np.empty(0, np.int64))


class _Block(NamedTuple):
    start: int
    cuts: _Cuts  #: that it goes on from


_START = attrgetter("start")


class LongRecords:
    """Enters changes to long records in some counts. It gives a record blocks when that first changes."""

    def __init__(self) -> None:
        self._records: dict[RecordKey, _LongRecord] = {}

    def enter(self, counts: BorderCounts, key: RecordKey, change: LongChange, limits: Limits) -> None:
        """If it raises, the counts are of no use."""
        record = self._records.get(key)
        if record is not None:
            near = change.near(record.lead)
            if _widest(near.new) <= record.width:
                counts.replace_in_exposure(near.old, near.new)
                record.update(change, near, limits)
                return

        old, new = change.whole()
        counts.replace_in_exposure(old, new)
        counts.add_rare_labels(old, SUBTRACT)
        counts.add_patterns(old, SUBTRACT, limits)
        kind = _OccurrenceBlocks if counts.counts_occurrences else _PresenceBlocks
        self._records[key] = kind(counts, new, change.times, limits)

    def forget(self, keys: list[RecordKey]) -> None:
        """Drops the blocks of these records, which are recounted whole."""
        for key in self._records.keys() & keys:
            del self._records[key]


class _LongRecord(ABC):
    """One record's blocks."""

    def __init__(self, counts: BorderCounts, record: Records, changed: Int64s, limits: Limits) -> None:
        """Adds the record to the counts, in blocks that are small near the `changed` times."""
        assert record.constraints.window is not None
        self.width = _widest(record)  #: no event's interval, as it is mined, is wider
        self.lead = record.constraints.window + self.width
        self._counts = counts
        self._add_labels(record, ADD)
        self._blocks, _ = self._add_blocks(record, _Block(-TICK_LIMIT, _NO_CUTS), TICK_LIMIT, changed, limits)
        self._finish()

    def update(self, change: LongChange, near: OldAndNew, limits: Limits) -> None:
        """`near` has the events within the lead of the changes."""
        self._add_labels(near.new, ADD)
        self._add_labels(near.old, SUBTRACT)
        blocks = self._blocks
        times = change.times
        place = 0
        cuts = _NO_CUTS  # that the new version leaves for the block at that place
        while place < len(blocks):
            start = blocks[place].start
            if cuts.equals(blocks[place].cuts):  # skip to the next block that has a change, in its lead too
                waiting = times[times >= start - self.lead - self.width]
                if not len(waiting):
                    break
                place = max(place, bisect_right(blocks, waiting[0], key=_START) - 1)
                cuts = blocks[place].cuts
                n_blocks = 1
            else:  # the change spreads: go as far again as it has come
                distance = start - int(times[times < start][-1])
                n_blocks = bisect_left(blocks, start + distance, key=_START) - place
            place, cuts = self._replace_blocks(change, place, place + n_blocks, cuts, limits)
        self._finish()

    def _replace_blocks(
        self, change: LongChange, first: int, end: int, cuts: _Cuts, limits: Limits
    ) -> tuple[int, _Cuts]:
        """Recounts the blocks from `first` up to `end`. Gives the next one's new place, and its new cuts."""
        start, old_cuts = self._blocks[first]
        stop = self._blocks[end].start if end < len(self._blocks) else TICK_LIMIT
        old, new = change.between(max(start - self.lead - self.width, -TICK_LIMIT), stop)
        self._count(_ending_between(old, start - self.lead, stop), SUBTRACT, old_cuts, stop, limits)
        blocks, cuts = self._add_blocks(new, _Block(start, cuts), stop, change.times, limits)
        if first > 0 and not len(new.events):  # or a horizon would leave ever more empty blocks behind
            blocks = []
        self._blocks[first:end] = blocks
        return first + len(blocks), cuts

    def _add_blocks(
        self, part: Records, first: _Block, stop: int, changed: Int64s, limits: Limits
    ) -> tuple[list[_Block], _Cuts]:
        """Counts from the start of `first` up to `stop`. Gives that time's blocks, and the cuts after it."""
        ends = np.sort(part.latest[(part.latest >= first.start) & (part.latest < stop)])
        blocks = []
        cuts = first.cuts
        for start, next_start in pairwise([first.start, *self._borders(ends, changed), stop]):
            blocks.append(_Block(start, cuts))
            block = _ending_between(part, start - self.lead, next_start)
            cuts = self._count(block, ADD, cuts, next_start, limits)
        return blocks, cuts

    def _borders(self, ends: Int64s, changed: Int64s) -> list[int]:
        """The times at which to cut the events with these ends into blocks, by halving them."""
        if len(ends) <= changes.BLOCK_EVENTS:
            return []
        first, last = int(ends[0]), int(ends[-1])
        duration = last - first
        is_near_change = ((changed >= first - duration // 2) & (changed <= last + duration // 2)).any()
        middle = int(ends.searchsorted(ends[len(ends) // 2]))
        if duration <= _LEADS_PER_BLOCK * self.lead or not is_near_change or middle == 0:
            return []
        before = self._borders(ends[:middle], changed)
        after = self._borders(ends[middle:], changed)
        return [*before, int(ends[middle]), *after]

    @abstractmethod
    def _count(self, block: Records, weight: int, cuts: _Cuts, stop: int, limits: Limits) -> _Cuts:
        """Adds or subtracts a block with its lead. Gives the cuts for the next, which starts at `stop`."""

    @abstractmethod
    def _add_labels(self, part: Records, weight: int) -> None:
        """Adds or subtracts some of the record's events, for the labels that are not in the tree."""

    @abstractmethod
    def _finish(self) -> None:
        """Called when all the changes have been counted."""


class _OccurrenceBlocks(_LongRecord):
    """The blocks' occurrences go straight into the counts."""

    def _count(self, block: Records, weight: int, cuts: _Cuts, stop: int, limits: Limits) -> _Cuts:
        times = np.full(self._counts.n_nodes, _NEVER_CUT, np.int64)
        times[cuts.nodes] = cuts.times
        self._counts.add_patterns(block, weight, limits, cuts=times)
        if weight == SUBTRACT or stop == TICK_LIMIT:  # no block goes on from these
            return _NO_CUTS
        nodes = np.flatnonzero(times >= max(stop - self.lead, _NEVER_CUT + 1))
        return _Cuts(nodes, times[nodes])

    def _add_labels(self, part: Records, weight: int) -> None:
        self._counts.add_rare_labels(part, weight)

    def _finish(self) -> None:
        """Nothing is left to do."""


class _PresenceBlocks(_LongRecord):
    """Counts the blocks that contain each pattern. The record is in its count while there are any."""

    def __init__(self, counts: BorderCounts, record: Records, changed: Int64s, limits: Limits) -> None:
        self._n_blocks = np.zeros(counts.n_nodes, np.int32)
        self._is_counted = np.zeros(counts.n_nodes, np.bool_)  # whether the counts have the record as one
        self._label_times: Counter[str] = Counter()
        super().__init__(counts, record, changed, limits)

    def _count(self, block: Records, weight: int, cuts: _Cuts, stop: int, limits: Limits) -> _Cuts:
        self._counts.recount(block, weight, limits, into=self._n_blocks)
        return _NO_CUTS

    def _add_labels(self, part: Records, weight: int) -> None:
        for label, n_times in zip(part.labels, count_label_times(part).tolist(), strict=True):
            had_label = self._label_times[label] > 0
            self._label_times[label] += weight * n_times
            has_label = self._label_times[label] > 0
            self._counts.add_to_rare_label(label, has_label - had_label)
            if not has_label:
                del self._label_times[label]

    def _finish(self) -> None:
        is_contained = self._n_blocks > 0
        nodes = np.flatnonzero(is_contained != self._is_counted)
        self._counts.add_to_nodes(nodes, np.where(is_contained[nodes], ADD, SUBTRACT))
        self._is_counted = is_contained


def _widest(records: Records) -> int:
    return int((records.latest - records.earliest).max(initial=0))


def _ending_between(record: Records, start: int, stop: int) -> Records:
    """Of one record, the events that end from `start` up to `stop`."""
    rows = np.flatnonzero((record.latest >= start) & (record.latest < stop))
    latest = record.latest[rows]
    return replace(
        record,
        events=record.events.take(rows),
        offsets=np.array([0, len(rows)]),
        earliest=latest if record.earliest is record.latest else record.earliest[rows],
        latest=latest,
    )
