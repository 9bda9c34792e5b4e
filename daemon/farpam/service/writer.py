"""How other threads get work done on the writer: the main thread, which alone writes to the store."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from threading import Lock
from typing import Any, TypeVar

from farpam_core.errors import FarpamError

T = TypeVar("T")

#: How many requests may wait for the writer. Each holds its rows in memory.
MOST_WAITING = 64
#: Seconds that requests may take in a row before the inbox and the jobs get their turn.
_TURN_SECONDS = 0.1


class OverloadedError(FarpamError):
    """Too much work is waiting. None of this was done, and it may be tried again."""


class StoppingError(FarpamError):
    """The daemon is stopping, and takes no more work."""


class WriteQueue:
    """A bounded queue of functions, which any thread may add to and the writer runs in order."""

    def __init__(self, wake: Callable[[], None]) -> None:
        """`wake` tells the writer that there is work."""
        self._wake = wake
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._lock = Lock()
        self._is_closed = False

    @property
    def has_work(self) -> bool:
        return bool(self._waiting)

    def submit(self, work: Callable[[], T]) -> Future[T]:
        """Queues the function. Raises OverloadedError or StoppingError."""
        future: Future[T] = Future()
        with self._lock:
            if self._is_closed:
                raise StoppingError("the daemon is stopping")
            if len(self._waiting) >= MOST_WAITING:
                raise OverloadedError("the daemon has too much to write", "try again shortly")
            self._waiting.append((work, future))
        self._wake()
        return future

    def serve(self) -> None:
        """Runs what is waiting, for one turn."""
        deadline = time.monotonic() + _TURN_SECONDS
        while self._waiting and time.monotonic() < deadline:
            work, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except Exception as error:
                    future.set_exception(error)

    def close(self) -> None:
        """Refuses what is still waiting, and all that comes later."""
        with self._lock:
            self._is_closed = True
        while self._waiting:
            _, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                future.set_exception(StoppingError("the daemon is stopping"))
