"""The daemon's part that raises and sends alerts. It keeps a runner for each, so none holds up another."""

import logging
import time
from contextlib import suppress
from typing import Any

from farpam.service.alerts.monitors.base import Monitor, MonitorContext
from farpam.service.alerts.renaming import hand_over
from farpam.service.alerts.runner import AlertRunner
from farpam.service.parts import DaemonInterface, DaemonPart
from farpam.service.problems import Problem
from farpam.service.writer import OverloadedError, StoppingError
from farpam_core.data.events import Events
from farpam_core.data.present import CLOCK_ERROR, last_past_tick
from farpam_core.times import TICK_LIMIT
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.store.alerts import alerted, outbox, recent

log = logging.getLogger(__name__)

#: On stopping, posts under way get this many seconds. One that is cut short is sent again after the restart.
_LAST_POSTS = 2.0


class AlertService(DaemonPart):
    """It hears of new events from when it is made, so also during a command that writes with no daemon."""

    def __init__(self, daemon: DaemonInterface) -> None:
        super().__init__(daemon)
        started_at = None if daemon.once else time.monotonic()
        self._context = MonitorContext(daemon.state, started_at, self._count_alerts)
        self._runners: dict[str, AlertRunner] = {}
        self._has_logged_history = False
        self._n_writes_counted: int | None = None  # the store's writes when the backlogs were last counted
        self._configure()
        daemon.store.on_added.append(self._added)
        daemon.store.on_changed.append(self._changed)
        daemon.store.on_reimport.append(self._reimported)
        daemon.store.holds.append(self._needed_from)

    # What the daemon calls.

    def start(self) -> None:
        with self.daemon.store.transaction():
            for runner in self._runners.values():
                runner.retry_failed()
        if not self.daemon.once:
            for runner in self._runners.values():
                runner.start()
            self._update_backlogs()

    def reload(self) -> None:
        self._configure()
        self.start()

    def tick(self) -> None:
        self._advance_time()
        self._update_backlogs()
        self._wake()

    def published(self, info: SnapshotInfo) -> None:
        self._advance_time()
        self._wake()

    def status(self) -> dict[str, Any]:
        return {"alerts": {name: runner.status() for name, runner in sorted(self._runners.items())}}

    def problems(self) -> list[Problem]:
        return [problem for runner in self._runners.values() for problem in runner.problems()]

    def stop(self) -> None:
        """A single run has no threads, and does all its looking and sending here."""
        if self.daemon.once and self.daemon.has_caught_up:
            self._advance_time()
            for runner in self._runners.values():
                runner.run_once()
        for runner in self._runners.values():
            runner.stop()
        deadline = time.monotonic() + _LAST_POSTS
        for runner in self._runners.values():
            runner.finish(deadline)

    # What the store calls, inside its transactions.

    def _added(self, events: Events) -> None:
        if self.daemon.store.is_taking_history:
            return
        have_work = [monitor.added(self.daemon.store, events) for monitor in self._monitors()]
        if any(have_work):
            self._wake_after_commit()

    def _changed(self, events: Events) -> None:
        have_work = [monitor.changed(self.daemon.store, events) for monitor in self._monitors()]
        if any(have_work):
            self._wake_after_commit()

    def _reimported(self) -> None:
        """An occurrence that has had its alert may have moved, as far as its entity's last credible event."""
        store = self.daemon.store
        credible_until = last_past_tick(dated=True) + CLOCK_ERROR if store.is_dated() else store.present(0)
        if credible_until is not None:
            alerted.allow_moves(store, recent.last_times(store, credible_until))
        for monitor in self._monitors():
            monitor.reimported(store)

    def _needed_from(self) -> int:
        """The time from which `retention` must keep the events."""
        times = [monitor.needed_from(self.daemon.store) for monitor in self._monitors()]
        return min(times, default=TICK_LIMIT)

    # The rest.

    def _configure(self) -> None:
        """Gives each alert of the configuration a runner, and keeps those whose alerts are unchanged."""
        wanted = self.daemon.config.alerts
        store = self.daemon.store
        runners = {}
        with store.transaction():
            hand_over(store, wanted)
            for name, alert in wanted.items():
                runner = self._runners.get(name)
                if runner is None or runner.alert != alert:
                    runner = AlertRunner(alert.monitor(self._context), self.daemon)
                runner.monitor.arm(store)
                runners[name] = runner
        for name, runner in self._runners.items():
            if runners.get(name) is not runner:
                runner.stop()
        self._runners = runners
        self._n_writes_counted = None

    def _monitors(self) -> list[Monitor]:
        return [runner.monitor for runner in self._runners.values()]

    def _count_alerts(self, kind: str) -> int:
        kinds = [alert.kind for alert in self.daemon.config.alerts.values()]
        return kinds.count(kind)

    def _advance_time(self) -> None:
        """Time stands still while the inbox is imported, since what seems overdue may be waiting there."""
        if self.daemon.is_importing:
            return
        for monitor in self._monitors():
            monitor.caught_up(self.daemon.store)
            if monitor.n_history and not self._has_logged_history:
                log.info("events too old to raise alerts: %s", f"{monitor.n_history:,}")
                self._has_logged_history = True

    def _update_backlogs(self) -> None:
        store = self.daemon.store
        if self._runners and self._n_writes_counted != store.n_writes():
            self._n_writes_counted = store.n_writes()
            pending = outbox.delivery_backlogs(store, "pending")
            failed = outbox.delivery_backlogs(store, "failed")
            for name, runner in self._runners.items():
                runner.pending = pending.get(name)
                runner.failed = failed.get(name)
        if not self.daemon.once:
            for runner in self._runners.values():
                runner.report_backlog()

    def _wake_after_commit(self) -> None:
        """The threads cannot see the events until then. Work that is submitted runs after the transaction."""
        with suppress(OverloadedError, StoppingError):  # the next tick wakes them instead
            self.daemon.submit(self._wake)

    def _wake(self) -> None:
        for runner in self._runners.values():
            runner.wake()
