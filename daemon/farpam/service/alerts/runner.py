"""The threads of one alert: one that looks at the store, and one that sends what was raised."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from threading import Event, Thread
from typing import Any

from farpam.service.alerts.delivery import AlertSender, backlog_trouble
from farpam.service.alerts.monitors.base import Conclusion, Monitor
from farpam.service.parts import DaemonInterface
from farpam.service.problems import Problem
from farpam.service.writer import OverloadedError, StoppingError
from farpam_core.errors import FarpamError
from farpam_storage.store.alerts.outbox import DeliveryBacklog
from farpam_storage.store.reader import Reader

#: Least seconds between two steps of a thread, so that the events of a busy feed share one look.
_GATHER = 0.05
#: Seconds before a step that raised an error is tried again.
_RETRY = 1.0

#: One step of a thread. It returns the seconds until the next, or None to wait until the thread is woken.
_Step = Callable[[Reader], float | None]


class AlertRunner:
    """Its public methods are for the writer's thread, except that any thread may ask for its status."""

    def __init__(self, monitor: Monitor, daemon: DaemonInterface) -> None:
        self.monitor = monitor
        self.alert = monitor.alert
        self.pending: DeliveryBacklog | None = None  #: the alerts that wait to be sent
        self.failed: DeliveryBacklog | None = None  #: those that were given up
        self._daemon = daemon
        self._sender = AlertSender(self.alert.name, self.alert.options)

        table = f"[alerts.{self.alert.name}]"
        self._looking_problem = Problem(table, "alerts")
        self._sending_problem = Problem(f"{table} sending", "webhook")
        self._backlog_problem = Problem(f"{table} delivery", "webhook")

        self._should_look = Event()
        self._should_send = Event()
        self._should_stop = Event()
        self._threads: list[Thread] = []

    def start(self) -> None:
        """Starts the threads, unless they are running."""
        self._should_send.set()
        if self._threads:
            return
        self._start_thread(self._keep_looking)
        if self.alert.options.webhook:
            self._start_thread(self._keep_sending)

    def wake(self) -> None:
        """Has the monitor look at the store soon."""
        self._should_look.set()

    def retry_failed(self) -> None:
        self._sender.retry_failed(self._daemon.store)

    def report_backlog(self) -> None:
        """Reports or clears the problem with `pending` and `failed`."""
        trouble = backlog_trouble(self.pending, self.failed, self.alert.options)
        if trouble is None:
            self._backlog_problem.clear()
        else:
            self._backlog_problem.report(trouble)

    def problems(self) -> list[Problem]:
        return [
            self._looking_problem,
            *self.monitor.problems(),
            self._sending_problem,
            self._sender.problem,
            self._backlog_problem,
        ]

    def status(self) -> dict[str, Any]:
        # Each is read once, as the writer's thread may replace it.
        pending = self.pending
        failed = self.failed
        texts = [problem.text for problem in (self._looking_problem, *self.monitor.problems())]
        return {
            "kind": self.alert.kind,
            "history": self.monitor.n_history,
            "pending": pending.n_alerts if pending else 0,
            "failed": failed.n_alerts if failed else 0,
            "problem": next((text for text in texts if text), None),
            "webhook_problem": self._sender.problem.text or self._backlog_problem.text,
        }

    def run_once(self) -> None:
        """Does all that is due, without threads. Sending ends at the first failure, until the next run."""
        store = self._daemon.store
        with closing(self.monitor):
            while True:
                conclusion = self.monitor.look(store, may_wait=True)
                if conclusion is None:
                    break
                self._conclude(conclusion)
        while self.alert.options.webhook and not self._sender.problem.text:
            if self._sender.send_next(store) is None:
                break
            self._sender.record_posts(store)

    def stop(self) -> None:
        """Tells the threads to end, and does not wait for them."""
        self._should_stop.set()
        self._should_look.set()
        self._should_send.set()

    def finish(self, deadline: float) -> None:
        """After `stop`, waits for the threads until `deadline` by the monotonic clock."""
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))
        with suppress(FarpamError):  # as on a full disk; the posts are then repeated
            self._sender.record_posts(self._daemon.store)

    def _start_thread(self, loop: Callable[[], None]) -> None:
        thread = Thread(target=loop, name=f"farpam-alert-{self.alert.name}", daemon=True)
        thread.start()
        self._threads.append(thread)

    def _conclude(self, conclusion: Conclusion) -> None:
        """Stores what a look has found, on the writer's thread."""
        if self._should_stop.is_set():  # the checks are left to whatever takes this runner's place
            return
        with self._daemon.store.transaction():
            conclusion(self._daemon.store)
        self._should_send.set()

    # On the alert's own threads.

    def _keep_looking(self) -> None:
        with closing(self.monitor):
            self._repeat(self._look, self._should_look, self._looking_problem)

    def _keep_sending(self) -> None:
        self._repeat(self._send, self._should_send, self._sending_problem)

    def _repeat(self, step: _Step, woken: Event, problem: Problem) -> None:
        """Takes steps until the runner stops. A step that fails is reported, and tried again."""
        reader = None  # opened in the loop, since that may fail too
        while not self._should_stop.is_set():
            woken.clear()
            try:
                if reader is None:
                    reader = Reader(self._daemon.state)
                seconds = step(reader)
            except StoppingError:
                break
            except Exception as error:
                if not isinstance(error, OverloadedError):
                    problem.report(error)
                self._should_stop.wait(_RETRY)
                continue
            problem.clear()
            is_stopping = self._should_stop.wait(_GATHER)
            if not is_stopping:
                woken.wait(seconds)
        if reader is not None:
            reader.close()

    def _look(self, reader: Reader) -> float | None:
        conclusion = self.monitor.look(reader, may_wait=False)
        if conclusion is None:
            return None
        self._daemon.submit(lambda: self._conclude(conclusion)).result()
        return 0

    def _send(self, reader: Reader) -> float | None:
        """Posts all that is due. Each post is recorded before the next, or the same alert would be chosen."""
        self._record_posts()
        while not self._should_stop.is_set():
            seconds = self._sender.send_next(reader)
            self._record_posts()
            if seconds != 0:
                return seconds
        return None

    def _record_posts(self) -> None:
        if self._sender.has_unrecorded_posts:
            self._daemon.submit(lambda: self._sender.record_posts(self._daemon.store)).result()
