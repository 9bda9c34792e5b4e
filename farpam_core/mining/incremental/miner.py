"""Mining that follows a changing set of events at a cost that follows the changes."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from farpam_core.data._tree import by_falling_count
from farpam_core.data.events import Events
from farpam_core.data.records import cut
from farpam_core.data.result import Result
from farpam_core.errors import LimitError
from farpam_core.messages import Message
from farpam_core.mining.engines import RecordSearch, StaleError
from farpam_core.mining.incremental.blocks import BYTES_PER_NODE, LongRecords
from farpam_core.mining.incremental.border import BorderCounts, with_witnesses
from farpam_core.mining.incremental.changes import LONG_EVENTS, ChangedRecords, OldAndNew
from farpam_core.mining.incremental.horizon import EventsInHorizon
from farpam_core.mining.mine import answer, limits_of
from farpam_core.mining.ties import blame_ties, explain_cutback
from farpam_core.options.mining import MiningOptions

#: When the changed records hold more than this share of the events, a full run is cheaper.
_MOST_CHANGED = 0.12
#: Border counts cost a few full runs to build. Those that serve fewer results than this were not worth it.
_BREAK_EVEN = 4
#: The most full runs to make before building them is tried again.
_LONGEST_PAUSE = 64

#: Border counts may hold this many times the patterns of the last result, and `_SPARE_PATTERNS` more.
_PATTERNS_PER_RESULT = 4
_SPARE_PATTERNS = 50_000
#: Where records are long, counts save more. They may then hold one more for every so many events, to a limit.
_EVENTS_PER_PATTERN = 2
_MOST_FOR_LONG_RECORDS = 500_000
#: If that result was cut back, they follow this many times `max_patterns` to prove that it still must be.
_WITNESSES_PER_LIMIT = 1.5
#: The share of `max_memory` that the blocks of long records may take, where records are counted.
_MEMORY_FOR_BLOCKS = 0.25

#: The floor is below the threshold by a margin: a share of it, as counts drift when data comes and goes, plus
#: a multiple of its square root, by about which counts wander.
_MARGIN_SHARE = 0.05
_MARGIN_ROOTS = 1.5
#: If the border counts are too large with that margin, it is divided by this.
_NARROWING = 4
#: A floor of 1 takes in every pattern of every record, so it is tried only if nothing else leaves a margin.
_LOWEST_FLOOR = 2


class IncrementalMiner:
    """Holds events, and gives exactly what `mine` would. `answer` explains `unattended` and `seconds`.

    Memory grows with the events inside the horizon, and with the patterns near or above the threshold.
    Where counts do not add up over records, as near onsets, give `mine_all`: each result is then what that
    function makes of all the events.
    """

    def __init__(
        self,
        options: MiningOptions,
        *,
        unattended: bool = False,
        seconds: float | None = None,
        mine_all: Callable[[Events], Result] | None = None,
    ) -> None:
        self.options = options
        self.n_full_runs = 0
        self._unattended = unattended
        self._seconds = seconds
        self._mine_all = mine_all
        self._limits = limits_of(options, unattended=unattended)
        self._held = EventsInHorizon(None if options.horizon is None else options.horizon.ticks)
        self._without_horizon = replace(options, horizon=None)  # `_held` has applied it already
        self._result: Result | None = None
        self._counts: BorderCounts | None = None
        self._long_records = LongRecords()  # of the present counts
        self._ties: Message | None = None  # what `blame_ties` said,
        self._ties_run = 0  # and after which full run
        self._n_served = 0  # results from the present counts
        self._pause = 0  # full runs to make before counts are built again
        self._n_paused = 0  # and those made so far

    def update(self, events: Events, since: int | None = None) -> None:
        """Adds events; those already held change nothing. Any before `since` were left out."""
        if not len(self._held.current):
            cut(events.take(slice(1)), self.options)  # refuses options that do not suit the times
        self._held.add(events, since)

    def remove(self, events: Events) -> None:
        """Events that are not held are ignored."""
        self._held.remove(events)

    def remove_entity(self, name: str) -> None:
        self._held.remove_entity(name)

    def events(self) -> Events:
        """All that it holds."""
        return self._held.events()

    @property
    def horizon_start(self) -> int | None:
        """The first midpoint within the horizon; None without a horizon or events."""
        return self._held.start

    @property
    def needs_reload(self) -> bool:
        """Whether removals have moved the horizon back over events that were let go."""
        return self._held.needs_reload

    def result(self) -> Result:
        self._held.follow_present()
        if self._result is not None and not self._held.current.n_changes:
            return self._result
        previous = self._result
        self._result = None  # it must not be given again if mining fails
        were_changes_small = self._enter_changes()
        result = self._from_counts(previous)
        if result is None:
            is_first_run = self.n_full_runs == 0
            result = self._from_scratch(previous, expects_small_changes=were_changes_small or is_first_run)
        self._result = result
        return result

    def _enter_changes(self) -> bool:
        """Says whether the changes are small. If so it enters them in the counts, and else drops those."""
        history = self._held.current
        counts = self._counts
        self._counts = None  # until they are known to be right
        try:
            changed = None
            if len(history):
                most = int(_MOST_CHANGED * len(history))
                changed = ChangedRecords.of(history, self._without_horizon, most, self._least_long(counts))
            if changed is not None and counts is not None:
                with suppress(LimitError):
                    self._recount(counts, changed)
                    self._counts = counts
        finally:
            history.settle()
        return changed is not None

    def _least_long(self, counts: BorderCounts | None) -> int:
        """How many events a record needs to be given blocks, so that those of all records fit in memory."""
        if counts is None or counts.counts_occurrences:
            return 0
        most_bytes = _MEMORY_FOR_BLOCKS * self._limits.max_bytes
        return math.ceil(counts.n_events * BYTES_PER_NODE * counts.n_nodes / most_bytes)

    def _recount(self, counts: BorderCounts, changed: ChangedRecords) -> None:
        history = self._held.current
        limits = self._limits.within(self._seconds)
        counts.n_events = len(history)
        if counts.counts_occurrences:
            counts.add_to_ticks(history.span_change())
        counts.replace_records(*OldAndNew.of(changed.short, self._without_horizon), limits)
        self._long_records.forget(changed.short_keys)
        for key, change in changed.long.items():
            self._long_records.enter(counts, key, change, limits)

    def _from_counts(self, previous: Result | None) -> Result | None:
        """None if there are no counts, or if they have gone stale."""
        counts = self._counts
        if counts is None:
            return None
        if previous is not None and not counts.has_changed:
            result = replace(previous, n_events=counts.n_events, exposure=counts.exposure)
        else:
            try:
                result = self._answer(counts)
            except StaleError:
                self._counts = None
                return None
        counts.has_changed = False
        self._n_served += 1
        return result

    def _from_scratch(self, previous: Result | None, *, expects_small_changes: bool) -> Result:
        """Makes a full run, and builds counts for the next results if they are likely to pay."""
        self.n_full_runs += 1
        self._long_records = LongRecords()
        if self._mine_all:
            return self._mine_all(self._held.current.events())
        source = self._search()
        is_pause_over = self._advance_pause()
        wants_counts = is_pause_over and expects_small_changes

        if wants_counts and previous is not None:  # the last result says how large this one will be
            self._build_counts(source, like=previous)
            result = self._from_counts(previous=None)
            if result is not None:
                return result
        result = self._answer(source, self._seconds)
        if wants_counts and previous is None:
            self._build_counts(source, like=result)
        return result

    def _search(self) -> RecordSearch:
        return RecordSearch(cut(self._held.current.events(), self._without_horizon), self.options)

    def _answer(self, source: RecordSearch | BorderCounts, seconds: float | None = None) -> Result:
        """Whether ties are the cause of a cutback takes the records, so it is asked once a full run."""
        result = answer(source, self.options, self._limits, unattended=self._unattended, seconds=seconds)
        if result.cutback is None:
            return result
        if self._ties_run != self.n_full_runs:
            search = source if isinstance(source, RecordSearch) else self._search()
            self._ties = blame_ties(search, self._limits.within(self._seconds), result)
            self._ties_run = self.n_full_runs
        return explain_cutback(result, self._ties)

    def _advance_pause(self) -> bool:
        """Counts a full run, and says whether the pause is over.

        Pauses grow ever longer while counts go stale before they have paid for themselves.
        """
        if self._n_served >= _BREAK_EVEN:
            self._pause = 0
        self._n_served = 0
        self._n_paused += 1
        return self._n_paused > self._pause

    def _build_counts(self, source: RecordSearch, like: Result) -> None:
        """Builds counts for results like this one, unless they would be too large or take too long."""
        self._pause = min(2 * self._pause + 1, _LONGEST_PAUSE)
        self._n_paused = 0
        threshold = self.options.threshold(source.n_records)
        if self.options.top is not None:
            threshold = max(threshold, like.min_count)

        max_length = _longest_needed(like)
        limits = self._limits.within(self._seconds)
        max_patterns = _PATTERNS_PER_RESULT * len(like.tree) + _SPARE_PATTERNS
        if source.n_events >= LONG_EVENTS * source.n_records:
            max_patterns += min(source.n_events // _EVENTS_PER_PATTERN, _MOST_FOR_LONG_RECORDS)
        tree_limits = replace(limits, max_patterns=max_patterns)
        for floor in _floors(threshold):
            with suppress(LimitError):
                tree = source.search_with_border(tree_limits, floor, max_length)
                if like.cutback and max_length:
                    n_best = math.ceil(_WITNESSES_PER_LIMIT * limits.max_patterns)
                    best = source.search(limits, threshold, max_length + 1, top=n_best)
                    best = best.with_only(np.sort(by_falling_count(best.count)[:n_best]))
                    tree = with_witnesses(tree, best, max_length)
                self._counts = BorderCounts(source, tree, floor, max_length)
                return


def _longest_needed(like: Result) -> int | None:
    """The length up to which counts must hold every frequent pattern, to give results like this one."""
    options = like.options
    is_plain_top = len(like) == options.top and not (options.closed or options.maximal or like.cutback)
    if is_plain_top and not options.counts_occurrences and like.min_count == like.n_records:
        return int(like.lengths.max())  # every record has each of the best, so no longer one can be better
    return like.max_length


def _floors(threshold: int) -> list[int]:
    """The floors to try, the lowest first."""
    margin = round(_MARGIN_SHARE * threshold + _MARGIN_ROOTS * math.sqrt(threshold))
    floors = set()
    for each in (margin, margin // _NARROWING):
        floor = max(threshold - each, _LOWEST_FLOOR)
        floors.add(min(floor, threshold))
    if threshold == _LOWEST_FLOOR:  # with no margin, any pattern that becomes frequent makes the counts stale
        floors.add(threshold - 1)
    return sorted(floors)
