"""The base of the monitors that judge the present state: of a reading, a silence or a rate.

Such a monitor keeps a little of each entity in memory, and raises its alerts in the transaction that stores
the rows. Its memory can always be loaded again from the store, as it is after a start or a rollback.
"""

import time
from abc import abstractmethod
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from farpam.service.alerts.episodes import Happening
from farpam.service.alerts.monitors.base import Monitor, MonitorContext
from farpam.service.alerts.monitors.history import History
from farpam.service.alerts.settings import AlertSettings
from farpam_core.data.arrays import Int64s
from farpam_core.data.present import N_LATEST, last_credible_tick, latest_times, present
from farpam_core.times import DAY, TICK_LIMIT, TICKS, plain_time
from farpam_storage.store.alerts import heard, raised
from farpam_storage.store.alerts.raised import Episode
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store

#: Seconds between two searches of the memory for what has expired.
_SWEEP_EVERY = 60.0
#: After a start or an outage, senders get up to so many seconds to bring what they held.
_MOST_CATCHING_UP = 60.0


class StateMonitor(Monitor):
    """A subclass calls `remember` before it uses its memory, and gives what it finds to `raise_alerts`."""

    def __init__(self, alert: AlertSettings, context: MonitorContext) -> None:
        super().__init__(alert, context)
        self.dated = False  #: whether the times in memory are dates
        self._is_loaded = False
        self._has_caught_up = False
        #: Whether the store may hold a state that it has never judged, as when it is first configured.
        self._is_new_to_store = False
        self._is_first_start = False  # until the memory is loaded: no daemon had this alert before
        self._changed_in: int | None = None  # the store's `n_commits` when the memory was last changed
        self._latest_times: Int64s = np.empty(0, np.int64)  # if they are plain numbers
        self._sweep_at = 0.0
        self._suits_times = True
        self._range = (-TICK_LIMIT, TICK_LIMIT)  # of its scope

    # What a subclass gives.

    @abstractmethod
    def start_memory(self) -> None:
        """Leaves nothing in memory."""

    @abstractmethod
    def load(self, store: Store, lasting: list[Episode], judged_from: int | None) -> None:
        """Fills the empty memory from the store, and raises nothing.

        `lasting` are the alerts whose conditions had not ended. A state that has held since before
        `judged_from` was judged already, or came as history. That is None if none was judged.
        """

    @abstractmethod
    def judge(self, store: Store, now: int) -> list[Happening]:
        """What has come about by the passing of time, or waited for the inbox to be imported."""

    @abstractmethod
    def sweep(self, retained_from: int, now: int) -> list[Happening]:
        """Drops from memory what can matter no more, and ends the conditions that rest on expired rows."""

    @abstractmethod
    def take_history(self, store: Store, history: History) -> None:
        """Takes in all of a history at once, as it does new rows."""

    @property
    def patience(self) -> int:
        """The most ticks after a row at which the clock alone may raise an alert."""
        return 0

    # What the daemon calls.

    def arm(self, store: Store) -> None:
        """It loads the memory now, since the store still shows how far the feeds had come."""
        if self.load_state(store).get("subject") != self.alert.subject:
            self._is_first_start = True
        super().arm(store)
        if store.kind_of_time() is not None:
            self.remember(store, store.is_dated())

    def history_comes(self, store: Store, dated: bool) -> None:
        self.remember(store, dated)

    @property
    def seconds_to_catch_up(self) -> float:
        return min(self.patience / TICKS, _MOST_CATCHING_UP)

    def check_all(self, store: Store) -> None:
        self._is_new_to_store = True
        self.clear_memory()

    def options_changed(self, store: Store) -> None:
        self.check_all(store)

    def reimported(self, store: Store) -> None:
        self.check_all(store)

    def undone(self, store: Store) -> None:
        if self._changed_in == store.n_commits:
            self.clear_memory()

    def clear_memory(self) -> None:
        super().clear_memory()
        self._is_loaded = False
        self.start_memory()

    def present(self, store: Reader) -> int | None:
        """Readings count too, and only what is in its scope."""
        return present(self._latest_times, dated=False, reach=self.alert.time_limit or 0)

    def caught_up(self, store: Store, behind: Collection[str]) -> None:
        super().caught_up(store, behind)
        self._has_caught_up = True
        if store.kind_of_time() is None or not self.remember(store, store.is_dated()) or self.now is None:
            return
        happenings = self._judge_in_scope(store, self.now)
        if time.monotonic() >= self._sweep_at:
            self._sweep_at = time.monotonic() + _SWEEP_EVERY
            happenings += self.sweep(store.retained_from(), self.now)
        if happenings:
            try:
                self.raise_alerts(store, happenings)
            except BaseException:
                self.clear_memory()
                raise
        self._is_new_to_store = False

    def replay(self, store: Store, history: History) -> None:
        self.take_history(store, history)
        self.raise_alerts(store, self._judge_in_scope(store, history.end))

    def _judge_in_scope(self, store: Store, now: int) -> list[Happening]:
        """Whatever lasts at `to_time` ends then."""
        happenings = self.judge(store, now)
        _, stop = self._range
        if now < stop:
            return happenings
        entities = {each.entity for each in self._lasting(store)}
        entities |= {each.entity for each in happenings if each.began < stop}
        return happenings + [Happening.end(entity, stop) for entity in entities]

    def _lasting(self, store: Store) -> list[Episode]:
        return [each for each in raised.firing_episodes(store, self.alert.name) if each.ends is None]

    # What a subclass uses.

    def remember(self, store: Store, dated: bool) -> bool:
        """Loads the memory if it is not there. False if the alert cannot be used on the store's times."""
        self._changed_in = store.n_commits
        if self._is_loaded and dated == self.dated:
            return self._suits_times
        self.start_memory()
        self.dated = dated
        self._latest_times = np.empty(0, np.int64)
        self._suits_times = self.suits(dated)
        if self._suits_times:
            self._range = self.scope.ticks(dated, store.status().timezone)
            with store.transaction():
                store.readings.empty_journal()
                self.load(store, self._lasting(store), None if self._is_new_to_store else self.armed(dated))
            self._wait_for_senders(store)
        self._is_loaded = True
        return self._suits_times

    def _wait_for_senders(self, store: Store) -> None:
        """The store does not say how late a feed was, and a sender that posts may hold rows back."""
        may_be_late = not self._is_first_start or heard.has_posts_of(store, self.scope.sources)
        if may_be_late and self.dated and not self.context.is_single_run:
            self.catching_up.wait(self.seconds_to_catch_up)
        self._is_first_start = False

    def credible_range(self) -> range:
        """The times that are in its scope, and not so far in the future that they must be wrong."""
        start, stop = self._range
        return range(start, min(stop, last_credible_tick(self.dated)))

    def note_times(self, times: Int64s) -> None:
        """Plain numbers have no clock, so the times of the rows say what the present is."""
        if not self.dated:
            self._latest_times = latest_times(np.append(self._latest_times, times), TICK_LIMIT, N_LATEST)

    @property
    def max_age(self) -> int:
        """How old the evidence of a state may be."""
        if self.alert.options.max_age is not None:
            return self.alert.options.max_age.ticks
        return DAY if self.dated and not self.is_replaying else 2 * TICK_LIMIT

    @property
    def arrival_time(self) -> int:
        """When rows that come now were heard of. In a backlog, or with no clock, it is the earliest time."""
        clock = self.live_clock(self.dated)
        return -TICK_LIMIT if clock is None or not self._has_caught_up else clock

    def condition(
        self, store: Store, entity: str, began: int, summary: str, details: Mapping[str, Any]
    ) -> Happening:
        """One that has begun, and whose end is not known."""
        happening = self.make_alert(
            store,
            entity=entity,
            ticks=began,
            key=[raised.last_seq(store), summary],  # the same state may be raised again, as after a pause
            time=plain_time(began, self.dated),
            message=f"{entity}: {summary}",
            details=details,
        )
        happening.until = None
        happening.is_over = False
        return happening
