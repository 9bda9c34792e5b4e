"""Mining that follows a changing set of events at a cost that follows the changes."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.data.events import Events
from farpam_core.data.present import N_LATEST, clock, latest_times, present
from farpam_core.data.records import Records, cut
from farpam_core.data.result import Result
from farpam_core.errors import LimitError
from farpam_core.mining.engines import Census
from farpam_core.mining.incremental.border import Ledger, StaleError
from farpam_core.mining.incremental.history import History
from farpam_core.mining.mine import answer, limits_of
from farpam_core.options.mining import MiningOptions
from farpam_core.times import TICK_LIMIT

#: When the changed records hold more than this share of the events, a full run is cheaper.
_MOST_CHANGED = 0.12
#: A ledger costs a few full runs to build. One that serves fewer results than this was not worth it.
_BREAK_EVEN = 4
_LONGEST_PAUSE = 64


class Miner:
    """Holds events, and gives exactly what `mine` would on them; if `unattended`, what `mine_within` would.

    Memory grows with the events inside the horizon, and with the patterns near or above the threshold.
    For a question that is no sum over records, `mine_all` gives each result from all the events held.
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
        self._unattended, self._seconds, self._mine_all = unattended, seconds, mine_all
        self._limits = limits_of(options, unattended)
        self._cutting = replace(options, horizon=None)
        self._history = History()
        self._future = History()  # under a horizon, events wait here until the present has reached them
        self._times = np.empty(0, np.int64)  # under a horizon, the distinct midpoints that decide the present
        self._dated = False
        self._forgotten: int | None = None  # no event that fell out of the horizon was later than this
        self._result: Result | None = None
        self._ledger: Ledger | None = None
        self._n_served = 0  # by this ledger
        self._pause = self._n_paused = 0  # full runs to make before the next ledger, and made so far

    def update(self, events: Events, since: int | None = None) -> None:
        """Adds events; those already held change nothing. `since` says that earlier ones were left out."""
        if not len(self._history):
            cut(events.take(slice(1)), self.options)  # refuses options that do not suit the times
        if since is not None:
            self._forget_up_to(since - 1)
        self._history.add(events)
        if self.options.horizon is not None and len(events):
            self._dated = events.dated
            self._note_times(events.midpoints)

    def remove(self, events: Events) -> None:
        """Events that are not held are ignored."""
        self._history.remove(events)
        self._future.remove(events)
        self._drop_times(events.midpoints)

    def remove_entity(self, name: str) -> None:
        self._history.remove_entity(name)
        self._future.remove_entity(name)
        self._drop_times(
            self._times if self._forgotten is None else self._times[self._times > self._forgotten]
        )

    def remove_before(self, time: int) -> None:
        """Removes the events whose midpoints are before this time, in ticks."""
        self._history.remove_before(time)
        self._future.remove_before(time)
        self._times = self._times[self._times >= time]
        if self._forgotten is not None and self._forgotten < time:
            self._forgotten = None

    def events(self) -> Events:
        """All that it holds."""
        return Events.concat([self._history.events(), self._future.events()])

    @property
    def horizon_start(self) -> int | None:
        """The first midpoint within the horizon; None without a horizon or events."""
        if self.options.horizon is None:
            return None
        now = self._present()
        return None if now is None else now - self.options.horizon.ticks

    @property
    def needs_reload(self) -> bool:
        """Whether removals have moved the horizon back over events that were let go."""
        start = self.horizon_start
        return self._forgotten is not None and (start is None or start <= self._forgotten)

    def result(self) -> Result:
        if self.options.horizon is not None:
            self._follow_present(self.options.horizon.ticks)
        if self._result is None or self._history.n_changes:
            previous, self._result = self._result, None
            is_small = self._enter_changes()
            self._result = self._from_ledger()
            if self._result is None:
                self._result = self._from_scratch(previous, is_small or not self.n_full_runs)
        return self._result

    def _present(self) -> int | None:
        assert self.options.horizon is not None
        return present(self._times, self._dated, self.options.horizon.ticks)

    def _follow_present(self, horizon: int) -> None:
        """Leaves in the history just the events within the horizon."""
        now = self._present()
        first_ahead = -TICK_LIMIT if now is None else now + 1
        self._history.add(self._future.remove_before(first_ahead))
        if len(self._times) and self._times[-1] >= first_ahead:
            ahead = self._history.since(first_ahead)
            self._future.add(ahead)
            self._history.remove(ahead)
        self._future.settle()
        if now is not None and len(expired := self._history.remove_before(now - horizon)):
            self._forget_up_to(int(expired.midpoints.max()))

    def _note_times(self, midpoints: Int64s) -> None:
        """Keeps all future times, and twice the past ones that are needed, so that a few may be removed."""
        times = np.append(self._times, midpoints)
        now = clock(self._dated)
        self._times = np.append(latest_times(times, now, 2 * N_LATEST), np.unique(times[times > now]))

    def _drop_times(self, midpoints: Int64s) -> None:
        """Drops those of these times at which no event is held any more."""
        doubtful = self._times[np.isin(self._times, midpoints)]
        if not len(doubtful):
            return
        had_enough = self._n_past_times() >= N_LATEST
        self._times = np.setdiff1d(self._times, doubtful)
        self._note_held_times(int(doubtful[0]))
        if self._n_past_times() < N_LATEST and had_enough:
            self._note_held_times(-TICK_LIMIT)

    def _note_held_times(self, since: int) -> None:
        for held in (self._history, self._future):
            self._note_times(held.since(since).midpoints)

    def _n_past_times(self) -> int:
        return int(np.count_nonzero(self._times <= clock(self._dated)))

    def _forget_up_to(self, time: int) -> None:
        self._forgotten = time if self._forgotten is None else max(self._forgotten, time)

    def _enter_changes(self) -> bool:
        """Brings the ledger up to date if the changes are small, and says whether they were."""
        ledger, self._ledger = self._ledger, None
        versions = None
        if len(self._history):
            versions = self._history.changed_records(self.options, int(_MOST_CHANGED * len(self._history)))
        self._history.settle()
        if ledger is not None and versions is not None:
            with suppress(LimitError):
                old, new = map(self._records, versions)
                ledger.replace_records(old, new, self._limits.within(self._seconds))
                self._ledger = ledger
        return versions is not None

    def _records(self, events: Events) -> Records:
        # Without the unused names, so that a small change costs little however many labels there are.
        return cut(replace(events, label=events.label.compact()).known_distinct(), self._cutting)

    def _from_ledger(self) -> Result | None:
        if self._ledger is None:
            return None
        try:
            result = answer(self._ledger, self.options, self._limits, self._unattended)
        except StaleError:
            self._ledger = None
            return None
        self._n_served += 1
        return result

    def _from_scratch(self, previous: Result | None, expects_small_changes: bool) -> Result:
        self.n_full_runs += 1
        if self._mine_all:
            return self._mine_all(self._history.events())
        census = Census(cut(self._history.events(), self._cutting), self.options.engine)
        wants_ledger = self._wants_ledger() and expects_small_changes
        if wants_ledger and previous is not None:  # the last result says how large this one will be
            self._build_ledger(census, previous)
            if (result := self._from_ledger()) is not None:
                return result
        result = answer(census, self.options, self._limits, self._unattended, self._seconds)
        if wants_ledger and previous is None:
            self._build_ledger(census, result)
        return result

    def _wants_ledger(self) -> bool:
        """Pauses ever longer while ledgers go stale before they have paid for themselves."""
        if self._n_served >= _BREAK_EVEN:
            self._pause = 0
        self._n_served = 0
        self._n_paused += 1
        return self._n_paused > self._pause

    def _build_ledger(self, census: Census, like: Result) -> None:
        self._pause, self._n_paused = min(2 * self._pause + 1, _LONGEST_PAUSE), 0
        threshold = self.options.threshold(census.n_records)
        if self.options.top is not None:
            threshold = max(threshold, like.min_count)
        max_length = self.options.max_length
        most = 4 * len(like.tree) + 50_000
        if like.cutback and like.max_length:  # one more level is the proof that the cut is still needed
            max_length, most = like.max_length + 1, 10 * self._limits.max_patterns
        limits = replace(self._limits.within(self._seconds), max_patterns=most)
        # Counts wander by about their square root, and drift by a share as data comes and goes.
        margin = round(0.05 * threshold + 1.5 * math.sqrt(threshold))
        for floor in dict.fromkeys(max(2, threshold - each) for each in (margin, margin // 4)):
            with suppress(LimitError):
                self._ledger = Ledger(census, limits, min(floor, threshold), max_length)
                return
