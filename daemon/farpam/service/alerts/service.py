"""The daemon's part that raises and sends alerts. It tells the monitors what the store and the clock do."""

import logging
import time
from contextlib import suppress
from typing import Any

from farpam.service.alerts.doubts import Reviewer
from farpam.service.alerts.looking import Looker
from farpam.service.alerts.monitors.base import Monitor, MonitorContext
from farpam.service.alerts.monitors.news import LastSeen, NewRows, News
from farpam.service.alerts.renaming import hand_over
from farpam.service.alerts.sending import Sending
from farpam.service.options import Config
from farpam.service.parts import DaemonInterface, DaemonPart
from farpam.service.problems import Problem
from farpam.service.sources._mqtt_options import MqttOptions
from farpam_core.data.events import Events
from farpam_core.data.present import last_credible_tick
from farpam_core.errors import FarpamError, OptionError
from farpam_core.times import TICK_LIMIT
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.store.alerts import alerted, heard, raised, recent
from farpam_storage.store.alerts.raised import Firing
from farpam_storage.store.table_writer import Arrival

log = logging.getLogger(__name__)

#: On stopping, posts under way get this many seconds. One that is cut short is sent again after the restart.
_LAST_POSTS = 2.0


class AlertService(DaemonPart):
    """It hears of new events from when it is made, so also during a command that writes with no daemon."""

    def __init__(self, daemon: DaemonInterface) -> None:
        super().__init__(daemon)
        # Who is to be woken. The threads cannot see a transaction before its end.
        self._with_checks: set[Monitor] = set()
        self._with_deliveries: set[str] = set()
        self._context = MonitorContext(
            daemon.state,
            is_single_run=daemon.once,
            count_learners=self._count_learners,
            on_delivery=self._with_deliveries.add,
        )
        self._monitors: dict[str, Monitor] = {}
        self._last_seen = LastSeen(daemon.store)
        self._looker = Looker(daemon)
        self._sending = Sending(daemon)
        self._reviewer = Reviewer(daemon)
        self._firing: dict[str, Firing] = {}
        self._n_writes_counted: int | None = None  # the store's writes when the alerts were last counted
        self._has_logged_history = False
        self._is_running = False  # whether it may start threads
        self._configure()
        daemon.store.on_arrival.append(self._arrived)
        daemon.store.on_added.append(self._added)
        daemon.store.on_changed.append(self._changed)
        daemon.store.on_reimport.append(self._reimported)
        daemon.store.on_committed.append(self._wake)
        daemon.store.on_undone.append(self._undone)
        daemon.store.on_forgotten.append(self._forgotten)
        daemon.store.holds.append(self._needed_from)

    # What the daemon calls.

    @staticmethod
    def check(config: Config) -> None:
        for name, alert in config.alerts.items():
            try:
                alert.check_receivers()
            except OptionError as error:
                table = f"[alerts.{name}] "
                raise error.in_configuration(table) from None

    def start(self) -> None:
        self._sending.configure(self.daemon.config.alerts)
        self._count()
        self._is_running = not self.daemon.once
        if self._is_running:
            self._looker.wake(self._monitors.values())
            self._sending.wake(self._monitors)
            self._sending.report_backlogs()
            self._reviewer.wake()

    def reload(self) -> None:
        self._configure()
        self.start()

    def tick(self) -> None:
        self._advance_time()
        if self._is_running:
            self._resolve_due()
            self._sending.report_backlogs()
            self._wake_all()

    def published(self, info: SnapshotInfo) -> None:
        self._advance_time()
        self._wake_all()

    def status(self) -> dict[str, Any]:
        return {
            "alerts": {name: self._status_of(monitor) for name, monitor in sorted(self._monitors.items())}
        }

    def problems(self) -> list[Problem]:
        of_monitors = [problem for monitor in self._monitors.values() for problem in monitor.problems()]
        return [self._looker.thread.problem, *of_monitors, *self._sending.problems()]

    def stop(self) -> None:
        """A single run has no threads, and does all its looking and sending here."""
        if self.daemon.once and self.daemon.has_caught_up:
            self._advance_time()
            self._looker.run_once()
            self._resolve_due()
            self._sending.run_once()
        elif self._is_running and not self.daemon.is_importing:
            with suppress(FarpamError):  # as on a full disk
                self._advance_time()  # for what a backlog has shown since the last tick
                for monitor in self._monitors.values():
                    monitor.stopping(self.daemon.store)
        self._is_running = False
        deadline = time.monotonic() + _LAST_POSTS
        self._reviewer.thread.stop()
        self._looker.thread.stop()
        self._sending.stop(deadline)
        self._looker.thread.join(deadline)

    # What the store calls, inside its transactions.

    def _arrived(self, arrival: Arrival) -> None:
        store = self.daemon.store
        if not arrival.events and not arrival.readings:
            return
        rows = NewRows(arrival)
        for monitor in self._monitors.values():
            if not store.is_taking_history:
                monitor.arrived(store, rows)
            elif arrival.is_posted:
                monitor.history_comes(store, rows.dated)

    def _added(self, events: Events) -> None:
        store = self.daemon.store
        news = News(events, self._last_seen)
        if not store.is_taking_history:
            self._with_checks.update(
                [monitor for monitor in self._monitors.values() if monitor.added(store, news)]
            )

    def _changed(self, events: Events) -> None:
        store = self.daemon.store
        news = News(events, self._last_seen)
        if not store.is_taking_history:
            self._with_checks.update(
                [monitor for monitor in self._monitors.values() if monitor.changed(store, news)]
            )

    def _reimported(self) -> None:
        """An occurrence that has had its alert may have moved, as far as its entity's last credible event."""
        store = self.daemon.store
        credible_until = last_credible_tick(dated=True) if store.is_dated() else store.present(0)
        if credible_until is not None:
            alerted.allow_moves(store, recent.last_times(store, credible_until))
        self._last_seen.clear()
        for monitor in self._monitors.values():
            monitor.reimported(store)

    def _undone(self) -> None:
        for monitor in self._monitors.values():
            monitor.undone(self.daemon.store)

    def _forgotten(self) -> None:
        self._last_seen.clear()
        for monitor in self._monitors.values():
            monitor.clear_memory()

    def _needed_from(self) -> int:
        """The time from which `retention` must keep the events."""
        times = [monitor.needed_from(self.daemon.store) for monitor in self._monitors.values()]
        return min(times, default=TICK_LIMIT)

    # The rest.

    def _configure(self) -> None:
        """Gives each alert of the configuration a monitor, and keeps those whose alerts are unchanged."""
        wanted = self.daemon.config.alerts
        store = self.daemon.store
        monitors = {}
        with store.transaction():
            hand_over(store, wanted)
            for name, alert in wanted.items():
                monitor = self._monitors.get(name)
                if monitor is None or monitor.alert != alert:
                    monitor = alert.monitor(self._context)
                monitor.arm(store)
                monitors[name] = monitor
        self._monitors = monitors
        self._looker.configure(monitors)
        self._last_seen.follow({label for monitor in monitors.values() for label in monitor.needed_labels})
        self._n_writes_counted = None

    def _status_of(self, monitor: Monitor) -> dict[str, Any]:
        name = monitor.alert.name
        firing = self._firing.get(name)
        texts = [problem.text for problem in monitor.problems()]
        return {
            "kind": monitor.alert.kind,
            "history": monitor.n_history,
            "firing": firing.n_alerts if firing else 0,
            "raised": monitor.episodes.n_raised,
            "repeats": monitor.episodes.n_repeats,
            "warnings": self._reviewer.doubts.get(name, []),
            "problem": next((text for text in texts if text), None),
            **self._sending.status(name),
        }

    def _count_learners(self) -> int:
        return sum(alert.learns for alert in self.daemon.config.alerts.values())

    def _advance_time(self) -> None:
        """Time stands still while the inbox is imported, since what seems overdue may be waiting there."""
        if self.daemon.is_importing:
            return
        behind = self._sources_behind()
        for monitor in self._monitors.values():
            monitor.caught_up(self.daemon.store, behind)
            if monitor.n_history and not self._has_logged_history:
                log.info("events too old to raise alerts: %s", f"{monitor.n_history:,}")
                self._has_logged_history = True

    def _sources_behind(self) -> set[str]:
        """A single run leaves with the broker the messages of a source that the daemon has subscribed to."""
        if not self.daemon.once:
            return self.daemon.sources_behind()
        subscribed = self.daemon.config.source_tables(MqttOptions)
        return {name for name in subscribed if heard.has_posts_of(self.daemon.store, [name])}

    def _resolve_due(self) -> None:
        self._count()
        for name, firing in self._firing.items():
            if name in self._monitors and firing.next_due is not None:
                self._monitors[name].resolve_due(self.daemon.store, firing.next_due)
        self._count()

    def _count(self) -> None:
        """Counts the firing alerts and the backlogs, if they can have changed."""
        store = self.daemon.store
        if self._monitors and self._n_writes_counted != store.n_writes():
            self._n_writes_counted = store.n_writes()
            self._firing = raised.firing_by_sender(store)
            self._sending.count_backlogs()

    def _wake_all(self) -> None:
        self._with_checks.update(self._monitors.values())
        self._wake()

    def _wake(self) -> None:
        if self._with_checks and self._is_running:
            self._looker.wake(self._with_checks)
        if self._with_deliveries and self._is_running:
            self._sending.wake(self._with_deliveries)
        self._with_checks.clear()
        self._with_deliveries.clear()
