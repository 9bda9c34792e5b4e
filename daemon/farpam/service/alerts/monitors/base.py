"""What all monitors share: the stored state, which events are news, and what time it is."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from farpam.service.alerts.settings import AlertSettings
from farpam.service.problems import Problem
from farpam_core.data.events import Events, Texts
from farpam_core.data.present import last_past_tick
from farpam_core.times import DAY, TICK_LIMIT, TICKS
from farpam_storage.state import State
from farpam_storage.store.alerts import outbox, states
from farpam_storage.store.alerts.outbox import RaisedAlert
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store

_DEFAULT_MAX_AGE = DAY
#: Events from this long before an alert was first configured are still news: they were on their way.
_RUN_UP = 300 * TICKS

#: Stores what a look has found. It is called in one transaction, on the writer's thread.
Conclusion = Callable[[Store], None]


@dataclass(frozen=True)
class MonitorContext:
    """What the daemon tells a monitor about itself."""

    state: State
    started_at: float | None  #: by the monotonic clock; None for a single run, which takes no posts
    count_alerts: Callable[[str], int]  #: how many alerts of a kind the configuration has now


class Monitor(ABC):
    """Watches the store for one alert.

    `look` and `close` run on its own thread, `problems` on any, and the rest on the writer's.

    An alert is *armed* at the time from which events are news. Earlier events are *history*, and raise no
    alert. The stored state has these keys, and a subclass may add its own:

        subject      what it watches for
        armed        when it was armed, if the events have dates
        armed_plain  the same if their times are plain numbers; None until the store has a present
        is_paused    whether the store may have been written to without this alert being told
        rules        the `stored_options` that it last went by, under the name that they have on disk

    `forget` does not look into this state, so it must not name an entity. What is kept for each entity
    belongs in the store's `checks`, which also hold deadlines, or in `alerted`.
    """

    def __init__(self, alert: AlertSettings) -> None:
        self.alert = alert
        self.n_history = 0  #: events that were too old to alert on, since the daemon started
        #: The events' own time when the inbox was last seen to be all imported, so that what had not come by
        #: then was really missing. It is the clock for dates, and the store's present for plain numbers.
        self.now: int | None = None
        self._now_position: int | None = None  # of the store, when `now` was taken from its events
        self._armed_dated: int | None = None
        self._armed_plain: int | None = None

    # What a subclass gives.

    @abstractmethod
    def look(self, reader: Reader, may_wait: bool) -> Conclusion | None:
        """Does a bounded part of the work that is due, and returns None if there is none.

        It is called about once a second, and at once after a conclusion or when `added` asks for it.
        `may_wait` says that this is a single run, so that no later call can take up unfinished work.
        """

    def added(self, store: Store, events: Events) -> bool:
        """Called in the transaction that stores new events, so it must not fail. True if `look` has work.

        Of readings, it hears only through the events that are derived from them.
        """
        return False

    def changed(self, store: Store, events: Events) -> bool:
        """The same for events that were taken back, and for those that replace them at another time."""
        return False

    def check_all(self, store: Store) -> None:
        """Called when any event may have changed without this alert being told."""
        return

    def reimported(self, store: Store) -> None:
        """Called when any event may have been replaced."""
        return

    def options_changed(self, store: Store) -> None:
        """Called when the alert's `stored_options` differ from those that it last went by."""
        return

    def needed_from(self, store: Store) -> int:
        """The time from which it has yet to look at events, so that `retention` must keep them."""
        return TICK_LIMIT

    def problems(self) -> list[Problem]:
        """What keeps failing although `look` goes on. An error that `look` raises is reported anyway."""
        return []

    def close(self) -> None:
        """Releases what `look` has acquired."""
        return

    @property
    def delay(self) -> int:
        """The ticks from an event to the alert on it, if nothing is late."""
        return 0

    # What the daemon calls.

    def arm(self, store: Store) -> None:
        """Takes up the stored state, or starts one. Call it inside a transaction."""
        state = states.load(store, self.alert.name)
        if state.get("subject") != self.alert.subject:
            states.remove(store, self.alert.name)
            armed = last_past_tick(dated=True) - _RUN_UP
            # It starts as paused, since the store may hold news already.
            state = {"subject": self.alert.subject, "armed": armed, "armed_plain": None, "is_paused": True}
        self._armed_dated = state["armed"]
        self._armed_plain = state["armed_plain"]

        was_paused = state.get("is_paused")
        have_options_changed = state.get("rules") != self.alert.stored_options
        if was_paused or have_options_changed:
            state |= {"rules": self.alert.stored_options, "is_paused": False}
            self.update_state(store, **state)
        if was_paused:
            self.check_all(store)
        if have_options_changed:
            self.options_changed(store)

    def caught_up(self, store: Store) -> None:
        """Moves `now` on. Call it only while the inbox is all imported."""
        if store.is_dated():
            self.now = last_past_tick(dated=True)
            return
        position = store.position()
        if position == self._now_position:
            return
        time_limit = self.alert.time_limit or 0
        self.now = store.present(time_limit)
        # If it is armed beyond the present, that came from a time which has turned out to be stray.
        if self.now is not None and (self._armed_plain is None or self._armed_plain > self.now):
            self._arm_for_plain_numbers(store, self.now - time_limit)
        self._now_position = position

    def _arm_for_plain_numbers(self, store: Store, armed: int) -> None:
        before = self._armed_plain
        try:
            with store.transaction():
                self._armed_plain = armed
                self.update_state(store, armed_plain=armed)
                self.check_all(store)
        except BaseException:
            self._armed_plain = before  # as the transaction was rolled back
            raise

    # What a subclass uses.

    def news_from(self, dated: bool) -> int | None:
        """The time before which events are history, or None if that cannot be told yet."""
        armed = self._armed_dated if dated else self._armed_plain
        if armed is None:
            return None
        max_age = self.alert.options.max_age
        if dated:
            age = max_age.ticks if max_age else _DEFAULT_MAX_AGE
            oldest = last_past_tick(dated) - age
        elif max_age and self.now is not None:
            oldest = self.now - max_age.ticks
        else:
            return armed
        return max(armed, oldest - self.delay)

    def count_history(self, events: Events) -> int:
        """How many of these new events are too old to alert on, which are added to `n_history`.

        Until the alert is armed, all count as too old, but none is added: they may yet turn out to be news.
        """
        news_from = self.news_from(events.dated)
        if news_from is None:
            return len(events)
        n_old = int((events.latest < news_from).sum())
        self.n_history += n_old
        return n_old

    def load_state(self, reader: Reader) -> states.AlertState:
        return states.load(reader, self.alert.name)

    def update_state(self, store: Store, **changes: Any) -> None:
        states.update(store, self.alert.name, **changes)

    def make_alert(
        self,
        reader: Reader,
        *,
        entity: str | None,
        ticks: int,
        key: Any,
        time: Any,
        message: str,
        details: Mapping[str, Any],
    ) -> RaisedAlert:
        """An alert for `raise_alerts`. `time`, `message` and `details` are what users see of it.

        Its id comes from the entity, the ticks and `key`, which tells it from others with those two.
        """
        identity = json.dumps([self.alert.name, self.alert.subject, entity, ticks, key])
        body = {"kind": self.alert.kind, "time": time, "message": message, "details": details}
        return RaisedAlert(reader.digest(identity).hex(), entity, ticks, body)

    def raise_alerts(self, store: Store, alerts: Sequence[RaisedAlert]) -> None:
        """Puts the alerts in the outbox, except for any whose id is there already.

        Those of an entity that was forgotten after the look are left out too.
        """
        forgotten = forgotten_among(store, {each.entity for each in alerts if each.entity is not None})
        kept = [each for each in alerts if each.entity not in forgotten]
        has_webhook = self.alert.options.webhook is not None
        outbox.add(store, self.alert.name, kept, time.time(), to_send=has_webhook)


def forgotten_among(store: Store, entities: Iterable[str]) -> set[str]:
    """A conclusion must store nothing of these. `forget` may have run since its look read their events."""
    names = Texts.of(entities)
    return set(names.take(store.forgotten.among(names)).tolist())
