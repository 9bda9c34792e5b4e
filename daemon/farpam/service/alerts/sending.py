"""Keeps a courier on a thread of its own for each receiver, so that a slow one holds up no other."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from threading import Semaphore
from typing import Any, NamedTuple

from farpam.service.alerts.delivery import WORTH_RETRYING, Courier, backlog_trouble
from farpam.service.alerts.receivers.receiver import Receiver
from farpam.service.alerts.settings import AlertSettings
from farpam.service.alerts.steps import StepThread
from farpam.service.parts import DaemonInterface
from farpam.service.problems import Problem
from farpam_core.errors import FarpamError
from farpam_storage.store.alerts import outbox
from farpam_storage.store.alerts.outbox import DeliveryBacklog
from farpam_storage.store.reader import Reader

#: So many couriers may wait for the writer at once. The rest of its queue is left to posts.
_MOST_RECORDING = 4


class _Route(NamedTuple):
    courier: Courier
    thread: StepThread


class Sending:
    """Its methods are for the writer's thread, except that any thread may ask for `status` and `problems`."""

    def __init__(self, daemon: DaemonInterface) -> None:
        self._daemon = daemon
        self._may_record = Semaphore(_MOST_RECORDING)
        # Each of these is replaced, and never changed, since other threads read them.
        self._routes: dict[Receiver, _Route] = {}
        self._backlog_problems: dict[str, Problem] = {}
        self._pending: dict[str, DeliveryBacklog] = {}
        self._failed: dict[str, DeliveryBacklog] = {}

    def configure(self, alerts: Mapping[str, AlertSettings]) -> None:
        """Keeps the couriers of unchanged receivers, and gives one more try to what was lately given up."""
        store = self._daemon.store
        senders = defaultdict(list)
        with store.transaction():
            for name, alert in alerts.items():
                receivers = alert.options.receivers
                names = [receiver.name for receiver in receivers]
                outbox.follow_receivers(store, name, names, since=time.time() - WORTH_RETRYING)
                for receiver in receivers:
                    senders[receiver].append(name)
        for receiver in self._routes.keys() - senders.keys():
            self._routes[receiver].thread.stop()
        self._routes = {receiver: self._routes.get(receiver) or self._route(receiver) for receiver in senders}
        for receiver, route in self._routes.items():
            route.courier.serve(senders[receiver])
        self._backlog_problems = {
            name: self._backlog_problems.get(name) or Problem(f"[alerts.{name}] delivery", "webhook")
            for name in alerts
        }

    def wake(self, senders: Collection[str]) -> None:
        """Has the couriers of these alerts look into the outbox."""
        for courier, thread in self._routes.values():
            if not courier.problems.keys().isdisjoint(senders):
                thread.wake()

    def count_backlogs(self) -> None:
        self._pending = outbox.delivery_backlogs(self._daemon.store, "pending")
        self._failed = outbox.delivery_backlogs(self._daemon.store, "failed")

    def report_backlogs(self) -> None:
        for name, problem in self._backlog_problems.items():
            trouble = backlog_trouble(self._pending.get(name), self._failed.get(name))
            if trouble is None:
                problem.clear()
            else:
                problem.report(trouble)

    def problems(self) -> list[Problem]:
        problems = list(self._backlog_problems.values())
        for courier, thread in self._routes.values():
            problems += [thread.problem, *courier.problems.values()]
        return problems

    def status(self, name: str) -> dict[str, Any]:
        """The fields on one alert's deliveries."""
        pending = self._pending.get(name)
        failed = self._failed.get(name)
        couriers = [route.courier for route in self._routes.values() if name in route.courier.problems]
        problems = [*(courier.problems.get(name) for courier in couriers), self._backlog_problems.get(name)]
        return {
            "pending": pending.n_deliveries if pending else 0,
            "failed": failed.n_deliveries if failed else 0,
            "attempts": {
                courier.receiver.name: {
                    outcome: courier.n_attempts[name, outcome] for outcome in outbox.OUTCOMES
                }
                for courier in couriers
            },
            "webhook_problem": next((each.text for each in problems if each and each.text), None),
        }

    def run_once(self) -> None:
        """Sends without threads. A receiver is left at its first failure, until the next run."""
        store = self._daemon.store
        for courier, _ in self._routes.values():
            while not courier.is_failing and courier.send_next(store) == 0:
                courier.record_attempts(store)

    def stop(self, deadline: float) -> None:
        """Waits for tries that are under way until `deadline`, by the monotonic clock."""
        for _, thread in self._routes.values():
            thread.stop()
        for courier, thread in self._routes.values():
            thread.join(deadline)
            with suppress(FarpamError):  # as on a full disk; the tries are then repeated
                courier.record_attempts(self._daemon.store)

    def _route(self, receiver: Receiver) -> _Route:
        courier = Courier(receiver)
        problem = Problem(f"sending to {receiver.name}", "webhook")
        return _Route(courier, StepThread(self._daemon.state, partial(self._send, courier), problem))

    # On a courier's thread.

    def _send(self, courier: Courier, reader: Reader) -> float | None:
        """Each try is recorded before the next, or the same delivery would be chosen."""
        self._record(courier)
        seconds = courier.send_next(reader)
        self._record(courier)
        return seconds

    def _record(self, courier: Courier) -> None:
        if courier.has_unrecorded_attempts:
            with self._may_record:
                self._daemon.submit(lambda: courier.record_attempts(self._daemon.store)).result()
