"""What all monitors share: the stored state, which events are news, and what time it is."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from farpam.service.alerts.episodes import Episodes, Happening
from farpam.service.alerts.monitors.catching_up import CatchingUp
from farpam.service.alerts.monitors.history import History
from farpam.service.alerts.monitors.news import NameFilter, NewRows, News
from farpam.service.alerts.settings import AlertSettings
from farpam.service.alerts.wording import filled
from farpam.service.problems import Problem
from farpam_core.data.arrays import Bools
from farpam_core.data.events import Events, Texts
from farpam_core.data.labels import matching
from farpam_core.data.present import last_past_tick
from farpam_core.data.scope import in_scope
from farpam_core.errors import OptionError
from farpam_core.times import DAY, TICK_LIMIT, TICKS
from farpam_storage.state import State
from farpam_storage.store.alerts import states
from farpam_storage.store.alerts.raised import RaisedAlert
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
    is_single_run: bool  #: which takes no posts, and has no later chance to raise an alert
    count_learners: Callable[[], int]  #: how many alerts of the configuration learn a model, as it is now
    on_delivery: Callable[[str], None] = lambda name: None  #: gets an alert's name if it has more to send


class Monitor(ABC):
    """Watches the store for one alert.

    `look` and `close` run on the thread that looks, `problems` on any, and the rest on the writer's.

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

    #: The most seconds for which it waits for a source that is behind.
    longest_catching_up: ClassVar[float] = 600.0

    def __init__(self, alert: AlertSettings, context: MonitorContext) -> None:
        self.alert = alert
        self.context = context
        self.episodes = Episodes(alert, context.on_delivery)
        self.look_problem = Problem(f"[alerts.{alert.name}]", "alerts")  #: what `look` has raised
        self.may_have_more = True  #: whether to look again at once after the last look's conclusion
        self.is_replaying = False
        self.catching_up = CatchingUp(self.longest_catching_up)
        self.n_history = 0  #: events that were too old to alert on, since the daemon started
        #: The events' own time when the inbox was last seen to be all imported, so that what had not come by
        #: then was really missing. It is the clock for dates, and the store's present for plain numbers.
        self.now: int | None = None
        self._present: tuple[int, int | None] | None = None  # of the store, with its position then
        self._times_problem = Problem(f"[alerts.{alert.name}] cannot be used", "alerts")
        self.scope = alert.record_options.scope
        self._entity_filter = NameFilter(lambda names: matching(names.names, self.scope.entities))
        self._armed_dated: int | None = None
        self._armed_plain: int | None = None

    # What a subclass gives.

    @abstractmethod
    def replay(self, store: Store, history: History) -> None:
        """Raises in an empty store the alerts that it would have raised as the history came in."""

    def thresholds_to_try(self, history: History) -> list[float]:
        """Other values for the alert's `threshold` that are worth a replay, the strictest first."""
        return []

    def look(self, reader: Reader, may_wait: bool) -> Conclusion | None:
        """Does a bounded part of the work that is due, and returns None if there is none.

        It is called about once a second, and at once after a conclusion or when `added` asks for it.
        `may_wait` says that this is a single run, so that no later call can take up unfinished work.
        """
        return None

    def arrived(self, store: Store, rows: NewRows) -> None:
        """Called in the transaction that is about to store some rows, so it must not fail."""
        return

    def history_comes(self, store: Store, dated: bool) -> None:
        """Called in place of `arrived` for posted rows that are no news."""
        return

    def added(self, store: Store, news: News) -> bool:
        """Called in the transaction that stores new events, so it must not fail. True if `look` has work."""
        return False

    def changed(self, store: Store, news: News) -> bool:
        """The same for events that were taken back, and for those that replace them at another time."""
        return False

    def check_all(self, store: Store) -> None:
        """Called when any event may have changed without this alert being told."""
        return

    def reimported(self, store: Store) -> None:
        """Called when any event may have been replaced."""
        return

    def undone(self, store: Store) -> None:
        """Called when the store's last writes are rolled back."""
        return

    def clear_memory(self) -> None:
        """Called when it must hold no entity's name in memory that is not in the store."""
        self._entity_filter.clear()

    def options_changed(self, store: Store) -> None:
        """Called when the alert's `stored_options` differ from those that it last went by."""
        return

    def stopping(self, store: Store) -> None:
        """Called before the daemon stops with the inbox all imported, to raise what a restart would lose."""
        return

    def needed_from(self, store: Store) -> int:
        """The time from which it has yet to look at events, so that `retention` must keep them."""
        return TICK_LIMIT

    def problems(self) -> list[Problem]:
        """What keeps failing."""
        return [self.look_problem, self._times_problem]

    def looked_until(self, store: Store) -> int:
        """The time up to which it has found all that there is to find."""
        return TICK_LIMIT

    def present(self, store: Reader) -> int | None:
        """What time it is, if the times are plain numbers."""
        return self.present_of_store(store)

    @property
    def needed_labels(self) -> Collection[str]:
        """Those of which it asks `News.last_seen`."""
        return ()

    def close(self) -> None:
        """Releases what `look` has acquired."""
        return

    @property
    def delay(self) -> int:
        """The ticks from an event to the alert on it, if nothing is late."""
        return 0

    @property
    def seconds_to_catch_up(self) -> float:
        """What senders get after a start or an outage, to bring what they held."""
        return 0.0

    # What the daemon calls.

    def arm(self, store: Store) -> None:
        """Takes up the stored state, or starts one. Call it inside a transaction."""
        state = states.load(store, self.alert.name)
        if state.get("subject") != self.alert.subject:
            self.episodes.resolve_all(store, last_past_tick(dated=True) if store.is_dated() else None)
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

    def caught_up(self, store: Store, behind: Collection[str]) -> None:
        """Moves `now` on. Call it only while the inbox is all imported, with the sources that are held up."""
        if store.is_dated():
            self.catching_up.follow(any(map(self.takes_source, behind)), self.seconds_to_catch_up)
            self.now = last_past_tick(dated=True)
            return
        self.now = self.present(store)
        # If it is armed beyond the present, that came from a time which has turned out to be stray.
        if self.now is not None and (self._armed_plain is None or self._armed_plain > self.now):
            self._arm_for_plain_numbers(store, self.now - (self.alert.time_limit or 0))

    def resolve_due(self, store: Store, first_due: int) -> None:
        """Resolves the alerts that have had no repeat for long enough. None is due before `first_due`."""
        if self.now is not None and self.now > first_due:
            with store.transaction():
                self.episodes.resolve_due(store, min(self.now, self.looked_until(store)))

    def run_over(self, store: Store, history: History) -> None:
        """Makes a replay, in which every event is news."""
        self.alert.check_times(history.dated)
        self.is_replaying = True
        self._armed_dated = self._armed_plain = -TICK_LIMIT
        with store.transaction():
            self.replay(store, history)
            self.episodes.resolve_due(store, history.end)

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
        armed = self.armed(dated)
        if armed is None or self.is_replaying:
            return armed
        max_age = self.alert.options.max_age
        if dated:
            age = max_age.ticks if max_age else _DEFAULT_MAX_AGE
            oldest = last_past_tick(dated) - age
        elif max_age and self.now is not None:
            oldest = self.now - max_age.ticks
        else:
            return armed
        return max(armed, oldest - self.delay)

    def armed(self, dated: bool) -> int | None:
        return self._armed_dated if dated else self._armed_plain

    def live_clock(self, dated: bool) -> int | None:
        """The time by the clock, if the events go by that."""
        return last_past_tick(dated) if dated and not self.is_replaying else None

    def present_of_store(self, store: Reader) -> int | None:
        position = store.position()
        if self._present is None or self._present[0] != position:
            self._present = position, store.present(self.alert.time_limit or 0)
        return self._present[1]

    def suits(self, dated: bool) -> bool:
        """Whether its options suit dates, or else plain numbers. If not, that is a problem."""
        try:
            self.alert.check_times(dated)
        except OptionError as error:
            self._times_problem.report(error)
            return False
        self._times_problem.clear()
        return True

    def takes_source(self, name: str) -> bool:
        return self.is_replaying or not self.scope.sources or name in self.scope.sources

    def takes_entity(self, name: str) -> bool:
        return not self.scope.entities or bool(self._entity_filter.among(frozenset([name])))

    def in_scope(self, events: Events) -> Bools:
        """By their entities and times."""
        return in_scope(events, self.scope)

    def count_history(self, news: News, news_from: int | None) -> int:
        """How many of these new events are before `news_from`, which are added to `n_history`.

        Until the alert is armed, all count as too old, but none is added: they may yet turn out to be news.
        """
        if news_from is None:
            return len(news.events)
        if news.first_end >= news_from:
            return 0
        n_old = int((news.events.latest < news_from).sum())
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
    ) -> Happening:
        """A moment for `raise_alerts`. `time`, `message` and `details` are what users see of it.

        Its id comes from the entity, the ticks and `key`, which tells it from others with those two.
        """
        name = self.alert.name
        options = self.alert.options
        if options.message is not None:
            fields = {"alert": name, "entity": entity or "", "severity": options.severity, "time": time}
            message = filled(options.message, {**details, **fields, "message": message})
        body = {
            "kind": self.alert.kind,
            "severity": options.severity,
            "time": time,
            "message": message,
            "details": details,
        }
        identity = json.dumps([name, self.alert.subject, entity, ticks, key])
        alert = RaisedAlert(reader.digest(identity).hex(), entity, ticks, body)
        return Happening(entity, began=ticks, last=ticks, until=ticks, alert=alert, n_times=1)

    def raise_alerts(self, store: Store, happenings: Sequence[Happening]) -> None:
        """Each entity's must be in order. Those of an entity that was forgotten meanwhile are left out.

        So is what comes due after `to_time`, since the rows that would prevent it are out of the scope.
        """
        if not happenings:
            return
        if self.scope.to_time is not None:
            _, stop = self.scope.ticks(store.is_dated(), store.status().timezone)
            happenings = [each for each in happenings if each.began < stop or each.alert is None]
        forgotten = forgotten_among(store, {each.entity for each in happenings if each.entity is not None})
        kept = [each for each in happenings if each.entity not in forgotten]
        with store.transaction():
            self.episodes.note(store, kept, self.live_clock(store.is_dated()))


def forgotten_among(store: Store, entities: Iterable[str]) -> set[str]:
    """A conclusion must store nothing of these. `forget` may have run since its look read their events."""
    names = Texts.of(entities)
    return set(names.take(store.forgotten.among(names)).tolist())
