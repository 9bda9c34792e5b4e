"""Mining that follows a changing set of events at a cost that follows the changes."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from farpam_core.data.events import Events
from farpam_core.data.records import Records, cut
from farpam_core.data.result import Result
from farpam_core.errors import LimitError
from farpam_core.mining.engines import RecordSearch
from farpam_core.mining.incremental.border import BorderCounts, StaleError
from farpam_core.mining.incremental.horizon import EventsInHorizon
from farpam_core.mining.mine import answer, limits_of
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
#: If that result was cut back, they may hold this many times `max_patterns` instead.
_PATTERNS_PER_LIMIT = 10

#: The floor is below the threshold by a margin: a share of it, as counts drift when data comes and goes, plus
#: a multiple of its square root, by about which counts wander.
_MARGIN_SHARE = 0.05
_MARGIN_ROOTS = 1.5
#: If the border counts are too large with that margin, it is divided by this.
_NARROWING = 4
#: A floor of 1 would take in every pattern of every record.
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
        result = self._from_counts()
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
        versions = None
        if len(history):
            versions = history.changed_records(self.options, most=int(_MOST_CHANGED * len(history)))
        span_change = history.span_change() if self.options.counts_occurrences else 0
        history.settle()
        if versions is None:
            return False
        if counts is not None:
            with suppress(LimitError):
                old = self._records(versions.old)
                new = self._records(versions.new)
                counts.replace_records(old, new, span_change, self._limits.within(self._seconds))
                self._counts = counts
        return True

    def _records(self, events: Events) -> Records:
        # Without the unused names, so that a small change costs little however many labels there are.
        compact = replace(events, label=events.label.compact()).known_distinct()
        return cut(compact, self._without_horizon)

    def _from_counts(self) -> Result | None:
        """None if there are no counts, or if they have gone stale."""
        if self._counts is None:
            return None
        try:
            result = answer(self._counts, self.options, self._limits, unattended=self._unattended)
        except StaleError:
            self._counts = None
            return None
        self._n_served += 1
        return result

    def _from_scratch(self, previous: Result | None, *, expects_small_changes: bool) -> Result:
        """Makes a full run, and builds counts for the next results if they are likely to pay."""
        self.n_full_runs += 1
        if self._mine_all:
            return self._mine_all(self._held.current.events())
        source = RecordSearch(cut(self._held.current.events(), self._without_horizon), self.options)
        is_pause_over = self._advance_pause()
        wants_counts = is_pause_over and expects_small_changes

        if wants_counts and previous is not None:  # the last result says how large this one will be
            self._build_counts(source, like=previous)
            result = self._from_counts()
            if result is not None:
                return result
        result = answer(
            source, self.options, self._limits, unattended=self._unattended, seconds=self._seconds
        )
        if wants_counts and previous is None:
            self._build_counts(source, like=result)
        return result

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

        if like.cutback and like.max_length:  # one more level is the proof that the cut is still needed
            max_length: int | None = like.max_length + 1
            max_patterns = _PATTERNS_PER_LIMIT * self._limits.max_patterns
        else:
            max_length = self.options.max_length
            max_patterns = _PATTERNS_PER_RESULT * len(like.tree) + _SPARE_PATTERNS
        limits = replace(self._limits.within(self._seconds), max_patterns=max_patterns)
        for floor in _floors(threshold):
            with suppress(LimitError):
                self._counts = BorderCounts(source, limits, floor, max_length)
                return


def _floors(threshold: int) -> list[int]:
    """The floors to try, the lowest first."""
    margin = round(_MARGIN_SHARE * threshold + _MARGIN_ROOTS * math.sqrt(threshold))
    floors = set()
    for each in (margin, margin // _NARROWING):
        floor = max(threshold - each, _LOWEST_FLOOR)
        floors.add(min(floor, threshold))
    return sorted(floors)
