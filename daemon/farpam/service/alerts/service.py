"""The daemon's part that raises and sends alerts. Each has its own threads, so none holds up another."""

import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress
from threading import Event, Thread
from typing import TYPE_CHECKING, Any

from farpam.service.alerts.delivery import Sender
from farpam.service.alerts.options import Alert
from farpam.service.alerts.renaming import hand_over
from farpam.service.logs import Problem
from farpam.service.parts import Part
from farpam.service.writer import OverloadedError, StoppingError
from farpam_core.data.events import Events
from farpam_core.data.present import CLOCK_ERROR, clock
from farpam_core.errors import FarpamError
from farpam_core.times import TICK_LIMIT
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.store.alerts import alerted, recent
from farpam_storage.store.alerts import outbox as alerts
from farpam_storage.store.alerts.outbox import DeliveryBacklog
from farpam_storage.store.reader import Reader

if TYPE_CHECKING:
    from farpam.service.alerts.watch import Outcome, Watch
    from farpam.service.daemon import Daemon

log = logging.getLogger(__name__)

#: Least seconds between two looks, so that the events of a busy feed share them.
_GATHER = 0.05
#: Seconds before work that raised an error is tried again.
_RETRY = 1.0
#: On stopping, posts under way get this many seconds. One that is cut short is sent again after the restart.
_LAST_POSTS = 2.0
#: Alerts that wait to be sent are a problem once they are so many, or one has waited for so many seconds.
_MOST_WAITING = 1000
_LONGEST_WAIT = 60.0
#: A start or a reload tries again the alerts that were given up, if they are no more seconds old than this.
_WORTH_RETRYING = 86_400.0


class Alerts(Part):
    """It hears of new events from when it is made, so also during a command while no daemon runs."""

    def __init__(self, daemon: "Daemon") -> None:
        super().__init__(daemon)
        self._runners: dict[str, _Runner] = {}
        self._has_logged_history = False
        self._started_at = None if daemon.once else time.monotonic()
        self._n_writes = -1
        self._configure()
        daemon.store.on_added.append(self._added)
        daemon.store.on_changed.append(self._changed)
        daemon.store.on_reimport.append(self._reimported)
        daemon.store.holds.append(self._needed_from)

    def start(self) -> None:
        with self.daemon.store.transaction():
            for name in self._runners:
                alerts.retry_failed(self.daemon.store, name, time.time() - _WORTH_RETRYING)
        if not self.daemon.once:
            for runner in self._runners.values():
                runner.start()
            self._count_undelivered()

    def reload(self) -> None:
        self._configure()
        self.start()

    def tick(self) -> None:
        self._note_time()
        self._count_undelivered()
        self._wake()

    def published(self, info: SnapshotInfo) -> None:
        self._note_time()
        self._wake()

    def status(self) -> dict[str, Any]:
        return {"alerts": {name: runner.status() for name, runner in sorted(self._runners.items())}}

    def problems(self) -> list[Problem]:
        return [problem for runner in self._runners.values() for problem in runner.problems]

    def stop(self) -> None:
        if self.daemon.once and self.daemon.intake.has_caught_up:
            self._note_time()
            for runner in self._runners.values():
                runner.run_once()
        for runner in self._runners.values():
            runner.stop()
        deadline = time.monotonic() + _LAST_POSTS
        for runner in self._runners.values():
            runner.finish(deadline)

    def _configure(self) -> None:
        """Keeps the runners whose alerts are unchanged."""
        wanted, store = self.daemon.config.alerts, self.daemon.store
        runners = {}
        with store.transaction():
            hand_over(store, wanted)
            for name, alert in wanted.items():
                runner = self._runners.get(name)
                if runner is None or runner.alert != alert:
                    runner = _Runner(alert, _watch_for(alert, self.daemon, self._started_at), self.daemon)
                runner.watch.arm(store)
                runners[name] = runner
        for runner in set(self._runners.values()) - set(runners.values()):
            runner.stop()
        self._runners = runners
        self._n_writes = -1

    def _note_time(self) -> None:
        if not self.daemon.intake.is_behind:
            for runner in self._runners.values():
                runner.watch.caught_up(self.daemon.store)
                if runner.watch.n_history and not self._has_logged_history:
                    log.info("events too old to raise alerts: %s", f"{runner.watch.n_history:,}")
                    self._has_logged_history = True

    def _count_undelivered(self) -> None:
        connection = self.daemon.store.connection
        if self._runners and self._n_writes != connection.total_changes:
            self._n_writes = connection.total_changes
            pending = alerts.delivery_backlogs(self.daemon.store, "pending")
            failed = alerts.delivery_backlogs(self.daemon.store, "failed")
            for name, runner in self._runners.items():
                runner.pending, runner.failed = pending.get(name), failed.get(name)
        if not self.daemon.once:
            for runner in self._runners.values():
                runner.judge_backlog()

    def _added(self, events: Events) -> None:
        self._wake_if_any([each.watch.added(self.daemon.store, events) for each in self._runners.values()])

    def _changed(self, events: Events) -> None:
        self._wake_if_any([each.watch.changed(self.daemon.store, events) for each in self._runners.values()])

    def _reimported(self) -> None:
        store = self.daemon.store
        until = clock(dated=True) + CLOCK_ERROR if store.is_dated() else store.present(0)
        if until is not None:
            alerted.allow_moves(store, recent.last_times(store, until))
        for runner in self._runners.values():
            runner.watch.reimported(store)

    def _needed_from(self) -> int:
        times = [runner.watch.needed_from(self.daemon.store) for runner in self._runners.values()]
        return min(times, default=TICK_LIMIT)

    def _wake_if_any(self, has_work: list[bool]) -> None:
        if any(has_work):
            with suppress(OverloadedError, StoppingError):  # the next tick does it then
                self.daemon.submit(self._wake)  # after the transaction, when the threads can see the events

    def _wake(self) -> None:
        for runner in self._runners.values():
            runner.to_look.set()


class _Runner:
    """One alert's threads: one that looks, and one that sends."""

    def __init__(self, alert: Alert, watch: "Watch", daemon: "Daemon") -> None:
        self.alert, self.watch, self._daemon = alert, watch, daemon
        self.pending: DeliveryBacklog | None = None
        self.failed: DeliveryBacklog | None = None
        self._sender = Sender(alert)
        self._problem = Problem(f"[alerts.{alert.name}]", "alerts")
        self._set_aside_problem = Problem(f"[alerts.{alert.name}] cannot look at some entities", "alerts")
        self._sending_problem = Problem(f"[alerts.{alert.name}] sending", "webhook")
        self._backlog_problem = Problem(f"[alerts.{alert.name}] delivery", "webhook")
        self.problems = (
            self._problem,
            self._set_aside_problem,
            self._sending_problem,
            self._sender.problem,
            self._backlog_problem,
        )
        self.to_look, self._to_send, self._stopping = Event(), Event(), Event()
        self._threads: list[Thread] = []

    def start(self) -> None:
        """Starts the threads, unless they are running."""
        self._to_send.set()
        if self._threads:
            return
        loops = (
            [self._keep_looking, self._keep_sending] if self.alert.options.webhook else [self._keep_looking]
        )
        for loop in loops:
            thread = Thread(target=loop, name=f"farpam-alert-{self.alert.name}", daemon=True)
            thread.start()
            self._threads.append(thread)

    def status(self) -> dict[str, Any]:
        pending, failed = self.pending, self.failed
        return {
            "kind": self.alert.kind,
            "history": self.watch.n_history,
            "pending": pending.n_alerts if pending else 0,
            "failed": failed.n_alerts if failed else 0,
            "problem": self._problem.text or self._set_aside_problem.text,
            "webhook_problem": self._sender.problem.text or self._backlog_problem.text,
        }

    def judge_backlog(self) -> None:
        pending, failed = self.pending, self.failed
        if pending and not self.alert.options.webhook:
            self._backlog_problem.report("alerts are waiting to be sent, but there is no `webhook`")
        elif pending and (pending.n_alerts >= _MOST_WAITING or time.time() - pending.oldest > _LONGEST_WAIT):
            self._backlog_problem.report("alerts are waiting to be sent")
        elif failed and time.time() - failed.newest < _WORTH_RETRYING:
            self._backlog_problem.report(f"alerts were given up, as {failed.error}: mend that and reload")
        else:
            self._backlog_problem.clear()

    def run_once(self) -> None:
        """What is not delivered at the first try waits for the next run."""
        store = self._daemon.store
        with closing(self.watch):
            while outcome := self.watch.look(store, may_wait=True):
                self._conclude(outcome)
        while self.alert.options.webhook and not self._sender.problem.text:
            if self._sender.send_next(store) is None:
                break
            self._sender.note_posts(store)

    def stop(self) -> None:
        for event in (self._stopping, self.to_look, self._to_send):
            event.set()

    def finish(self, deadline: float) -> None:
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        with suppress(FarpamError):  # as on a full disk; the posts are then repeated
            self._sender.note_posts(self._daemon.store)

    def _keep_looking(self) -> None:
        with closing(self.watch):
            self._loop(self._look, self.to_look, self._problem)

    def _keep_sending(self) -> None:
        self._loop(self._send, self._to_send, self._sending_problem)

    def _loop(self, work: Callable[[Reader], float | None], wake: Event, problem: Problem) -> None:
        """`work` says in how many seconds to go on unless woken; None for never."""
        reader = None
        while not self._stopping.is_set():
            wake.clear()
            try:
                reader = reader or Reader(self._daemon.state)
                due = work(reader)
            except StoppingError:
                break
            except Exception as error:
                if not isinstance(error, OverloadedError):
                    problem.report(error)
                self._stopping.wait(_RETRY)
                continue
            problem.clear()
            if not self._stopping.wait(_GATHER):
                wake.wait(due)
        if reader:
            reader.close()

    def _look(self, reader: Reader) -> float | None:
        if (outcome := self.watch.look(reader, may_wait=False)) is None:
            return None
        self._daemon.submit(lambda: self._conclude(outcome)).result()
        return 0

    def _conclude(self, outcome: "Outcome") -> None:
        if self._stopping.is_set():  # the checks are left to whatever takes this runner's place
            return
        with self._daemon.store.transaction():
            outcome(self._daemon.store)
        self._to_send.set()
        if self.watch.failure:
            self._set_aside_problem.report(self.watch.failure)
        else:
            self._set_aside_problem.clear()

    def _send(self, reader: Reader) -> float | None:
        seconds: float | None = 0
        while True:
            if self._sender.has_unnoted:
                self._daemon.submit(lambda: self._sender.note_posts(self._daemon.store)).result()
            if seconds != 0 or self._stopping.is_set():
                return seconds
            seconds = self._sender.send_next(reader)


def _watch_for(alert: Alert, daemon: "Daemon", started_at: float | None) -> "Watch":
    """Each kind is imported only if it is in use."""
    if alert.kind == "support":
        from farpam.service.alerts.support import SupportWatch

        return SupportWatch(alert, daemon.state)
    if alert.kind == "prediction":
        from farpam.service.alerts.predictions import PredictionWatch

        return PredictionWatch(alert, daemon.state)
    from farpam.service.alerts.matches import AbsenceWatch, MatchWatch

    return MatchWatch(alert) if alert.kind == "match" else AbsenceWatch(alert, started_at)


AlertService = Alerts
