"""What all kinds of alert share: which events are news, and what time it is."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from farpam.service.alerts.options import Alert
from farpam_core.data.events import Events
from farpam_core.data.present import clock
from farpam_core.times import DAY, TICK_LIMIT, TICKS
from farpam_storage.store.alerts import outbox as alerts
from farpam_storage.store.alerts import states
from farpam_storage.store.alerts.outbox import RaisedAlert
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store

DEFAULT_MAX_AGE = DAY
#: Events from this long before an alert was first configured are still news: they were on their way.
_RUN_UP = 300 * TICKS

#: What a look at the store leaves to be done in one transaction, on the writer's thread.
Outcome = Callable[[Store], None]


class Watch(ABC):
    """One alert of the configuration. `look` runs on a thread of its own, and the rest on the writer's.

    Its stored state has:

        subject      what it watches for
        rules        the options that it last went by
        armed        the date from which events are news
        armed_plain  the same for plain numbers, which is not known until the store has a present
        is_paused    whether the store has been written to without it
    """

    def __init__(self, alert: Alert) -> None:
        self.alert = alert
        self.n_history = 0  #: events that were too old to alert on, since the daemon started
        #: When the inbox was last seen to be all imported. What had not come by then was really missing.
        self.now: int | None = None
        self._position = -1
        self._armed: dict[bool, int | None] = {}

    def arm(self, store: Store) -> None:
        """Takes up the stored state, or starts one. Call it inside a transaction."""
        name, rules = self.alert.name, self.alert.stored_rules
        state = states.load(store, name)
        if state.get("subject") != self.alert.subject:
            states.remove(store, name)
            armed = clock(dated=True) - _RUN_UP
            state = {"subject": self.alert.subject, "armed": armed, "armed_plain": None, "is_paused": True}
        self._armed = {True: state["armed"], False: state["armed_plain"]}
        if state.get("is_paused") or state.get("rules") != rules:
            self.update_state(store, **state | {"rules": rules, "is_paused": False})
        if state.get("is_paused"):
            self.check_all(store)
        if state.get("rules") != rules:
            self.rules_changed(store)

    def caught_up(self, store: Store) -> None:
        if store.is_dated():
            self.now = clock(dated=True)
        elif (position := store.position()) != self._position:
            self.now = store.present(self.alert.time_limit or 0)
            armed = self._armed[False]
            # If it lies beyond the present, it came from a time that has turned out to be stray.
            if self.now is not None and (armed is None or armed > self.now):
                self._arm_for_plain_numbers(store, self.now - (self.alert.time_limit or 0))
            self._position = position

    def _arm_for_plain_numbers(self, store: Store, armed: int) -> None:
        before = self._armed[False]
        try:
            with store.transaction():
                self._armed[False] = armed
                self.update_state(store, armed_plain=armed)
                self.check_all(store)
        except BaseException:
            self._armed[False] = before
            raise

    def news_from(self, dated: bool) -> int | None:
        """Earlier events are history. None if that cannot be told yet."""
        armed = self._armed[dated]
        max_age = self.alert.options.max_age
        if armed is None:
            return None
        if dated:
            now, age = clock(dated), max_age.ticks if max_age else DEFAULT_MAX_AGE
        elif max_age and self.now is not None:
            now, age = self.now, max_age.ticks
        else:
            return armed
        return max(armed, now - age - self.wait)

    @property
    def wait(self) -> int:
        """The ticks from an event to the alert on it, if nothing is late."""
        return 0

    def count_history(self, events: Events) -> int:
        """How many of these new events are too old to alert on."""
        news_from = self.news_from(events.dated)
        if news_from is None:
            return len(events)
        n_old = int((events.latest < news_from).sum())
        self.n_history += n_old
        return n_old

    @abstractmethod
    def added(self, store: Store, events: Events) -> bool:
        """Called in the transaction that stores the events, so it must not fail. True if `look` has work."""

    def changed(self, store: Store, events: Events) -> bool:
        """The same for events that were taken back, or that stand for such ones at another time."""
        return False

    def check_all(self, store: Store) -> None:
        """Any event may have changed without this alert being told."""
        return

    def reimported(self, store: Store) -> None:
        """Any event may have been replaced."""
        return

    def needed_from(self, store: Store) -> int:
        """The time from which it has yet to look at events."""
        return TICK_LIMIT

    def rules_changed(self, store: Store) -> None:
        """The alert goes by other options than before."""
        return

    @abstractmethod
    def look(self, reader: Reader, may_wait: bool) -> Outcome | None:
        """Does a bounded part of what is due. `may_wait` says that there will be no later call."""

    @property
    def failure(self) -> Exception | None:
        """Why some events could not be looked at."""
        return None

    def close(self) -> None:
        """Called on the thread of `look`."""
        return

    def update_state(self, store: Store, **changes: Any) -> None:
        states.update(store, self.alert.name, **changes)

    def raised(self, reader: Reader, key: Any, entity: str | None, ticks: int, **body: Any) -> RaisedAlert:
        """`key` tells it from all else that this alert says of the entity at that time."""
        id = reader.digest(json.dumps([self.alert.name, self.alert.subject, entity, ticks, key])).hex()
        return RaisedAlert(id, entity, ticks, {"kind": self.alert.kind, **body})

    def keep(self, store: Store, found: Sequence[RaisedAlert]) -> None:
        alerts.add(store, self.alert.name, found, time.time(), to_send=bool(self.alert.options.webhook))
