"""The Unix signals that steer the daemon: SIGTERM and SIGINT stop it, and SIGHUP reloads it."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Self

from farpam.service.waker import LoopWaker

_STOPPING = (signal.SIGTERM, signal.SIGINT)


class ProcessSignals:
    """Handles the signals within a `with` block. The handler only takes note; the loop acts between steps."""

    def __init__(self) -> None:
        self.should_stop = False
        self._should_reload = False

    def __enter__(self) -> Self:
        handled = (*_STOPPING, signal.SIGHUP)
        self._earlier_handlers = {number: signal.signal(number, self._handle) for number in handled}
        return self

    def __exit__(self, *failure: object) -> None:
        for number, handler in self._earlier_handlers.items():
            signal.signal(number, handler)

    def take_reload(self) -> bool:
        """Whether a reload has been asked for since the last call."""
        if not self._should_reload:
            return False
        self._should_reload = False
        return True

    @contextmanager
    def waking(self, waker: LoopWaker) -> Iterator[None]:
        """Has each signal wake the loop, whichever thread it is delivered to."""
        earlier = signal.set_wakeup_fd(waker.sender.fileno(), warn_on_full_buffer=False)
        try:
            yield
        finally:
            signal.set_wakeup_fd(earlier)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if number == signal.SIGHUP:
            self._should_reload = True
            return
        self.should_stop = True
        # A second signal ends the process at once, which the store survives like any crash.
        for stopping in _STOPPING:
            signal.signal(stopping, signal.SIG_DFL)
