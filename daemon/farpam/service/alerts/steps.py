"""A thread that takes steps with a reader of the store, as the alerts' threads all do."""

import time
from collections.abc import Callable
from threading import Event, Thread

from farpam.service.problems import Problem
from farpam.service.writer import OverloadedError, StoppingError
from farpam_storage.state import State
from farpam_storage.store.reader import Reader

#: Seconds before a step that raised an error is tried again.
_RETRY = 1.0

#: It returns the seconds until the next step, or None to wait until the thread is woken.
Step = Callable[[Reader], float | None]


class StepThread:
    """A step that fails is reported, and tried again. Any thread may use the methods."""

    def __init__(
        self, state: State, step: Step, problem: Problem, at_end: Callable[[], None] | None = None
    ) -> None:
        self.problem = problem
        self._state = state
        self._step = step
        self._at_end = at_end
        self._is_woken = Event()
        self._should_stop = Event()
        self._thread = Thread(target=self._repeat, name="farpam-alerts", daemon=True)

    @property
    def is_stopping(self) -> bool:
        return self._should_stop.is_set()

    def wake(self) -> None:
        """Has it take a step soon. The first call starts it."""
        self._is_woken.set()
        if self._thread.ident is None:
            self._thread.start()

    def rest(self, seconds: float) -> None:
        """For a step: waits, however often the thread is woken, unless it is stopped."""
        self._should_stop.wait(seconds)

    def stop(self) -> None:
        """Tells it to end, and does not wait."""
        self._should_stop.set()
        self._is_woken.set()

    def join(self, deadline: float) -> None:
        """After `stop`, waits until `deadline` by the monotonic clock."""
        if self._thread.is_alive():
            self._thread.join(max(0, deadline - time.monotonic()))

    def _repeat(self) -> None:
        reader = None  # opened in the loop, since that may fail too
        while not self.is_stopping:
            self._is_woken.clear()
            try:
                if reader is None:
                    reader = Reader(self._state)
                seconds = self._step(reader)
            except StoppingError:
                break
            except Exception as error:
                if not isinstance(error, OverloadedError):
                    self.problem.report(error)
                self.rest(_RETRY)
                continue
            self.problem.clear()
            if not self.is_stopping:
                self._is_woken.wait(seconds)
        if reader is not None:
            reader.close()
        if self._at_end is not None:
            self._at_end()
