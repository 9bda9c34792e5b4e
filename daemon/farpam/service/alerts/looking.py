"""The one thread on which the monitors look at the store, in rounds. A round ends in one transaction."""

import time
from collections.abc import Iterable, Mapping
from contextlib import closing
from threading import Lock

from farpam.service.alerts.monitors.base import Conclusion, Monitor
from farpam.service.alerts.steps import StepThread
from farpam.service.parts import DaemonInterface
from farpam.service.problems import Problem
from farpam_storage.store.reader import Reader

#: Least seconds between two rounds, so that the events of a busy feed share one look.
_GATHER = 0.05
#: After so many seconds a round stores what it has found, so that a slow look holds up no alert before it.
_LONGEST_ROUND = 0.1


class Looker:
    """Its public methods are for the writer's thread."""

    def __init__(self, daemon: DaemonInterface) -> None:
        self._daemon = daemon
        self._monitors: Mapping[str, Monitor] = {}
        self._lock = Lock()  # for the next two
        self._waiting: dict[Monitor, None] = {}  # an ordered set of those that may have work
        self._retired: list[Monitor] = []  # are to be closed
        self.thread = StepThread(daemon.state, self._round, Problem("alerts", "alerts"), self._close_all)

    def configure(self, monitors: Mapping[str, Monitor]) -> None:
        old = self._monitors
        self._monitors = monitors
        with self._lock:
            self._retired += [monitor for monitor in old.values() if not self._is_current(monitor)]

    def wake(self, monitors: Iterable[Monitor]) -> None:
        """Has these look at the store soon."""
        self._add_waiting(monitors)
        if self._waiting or self._retired:
            self.thread.wake()

    def run_once(self) -> None:
        """Does all that is due, without the thread."""
        store = self._daemon.store
        for monitor in self._monitors.values():
            with closing(monitor):
                while conclusion := monitor.look(store, may_wait=True):
                    with store.transaction():
                        conclusion(store)

    def _conclude(self, conclusions: Mapping[Monitor, Conclusion]) -> list[Monitor]:
        """Stores what looks have found. If that fails, each is stored alone. Returns those that were."""
        store = self._daemon.store
        current = [monitor for monitor in conclusions if self._is_current(monitor)]
        try:
            with store.transaction():
                for monitor in current:
                    conclusions[monitor](store)
        except Exception as error:
            if len(current) == 1:
                current[0].look_problem.report(error)
                return []
            return [each for monitor in current for each in self._conclude({monitor: conclusions[monitor]})]
        for monitor in current:
            monitor.look_problem.clear()
        return current

    def _is_current(self, monitor: Monitor) -> bool:
        """The checks of one that is not are left to whatever takes its place."""
        return self._monitors.get(monitor.alert.name) is monitor

    def _add_waiting(self, monitors: Iterable[Monitor]) -> None:
        with self._lock:
            self._waiting.update(dict.fromkeys(monitors))

    # On the thread.

    def _round(self, reader: Reader) -> float | None:
        """A monitor that fails is woken again by the next tick."""
        self._close_retired()
        deadline = time.monotonic() + _LONGEST_ROUND
        conclusions = {}
        for monitor in self._copy_of_waiting():
            if time.monotonic() > deadline:
                break
            conclusion = self._look(monitor, reader)
            if conclusion is not None:
                conclusions[monitor] = conclusion
        if conclusions:
            concluded = self._daemon.submit(lambda: self._conclude(conclusions)).result()
            self._add_waiting(monitor for monitor in concluded if monitor.may_have_more)
            self.thread.rest(_GATHER)
        return 0 if self._waiting else None

    def _copy_of_waiting(self) -> list[Monitor]:
        with self._lock:
            return list(self._waiting)

    def _look(self, monitor: Monitor, reader: Reader) -> Conclusion | None:
        with self._lock:
            del self._waiting[monitor]
        if not self._is_current(monitor):
            return None
        try:
            conclusion = monitor.look(reader, may_wait=False)
        except Exception as error:
            monitor.look_problem.report(error)
            return None
        if conclusion is None:
            monitor.look_problem.clear()
        return conclusion

    def _close_retired(self) -> None:
        with self._lock:
            retired, self._retired = self._retired, []
        for monitor in retired:
            monitor.close()

    def _close_all(self) -> None:
        self._close_retired()
        for monitor in self._monitors.values():
            monitor.close()
