"""Runs a reader in a worker with a cap on its memory, so that no file can take this process down.

The worker never opens the file: it asks for the bytes that it needs. It has no standard error, since a
library that fails may print rows. A worker that has finished is kept for a while, because starting one takes
far longer than reading a small file.
"""

import atexit
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any, BinaryIO, NamedTuple, TypeVar

from farpam_core.runtime.worker import Worker, WorkerEndedError
from farpam_storage.formats.inputs.capped_child import (
    BytesWanted,
    CappedRequest,
    ReaderFinished,
    ReaderYielded,
    serve,
)
from farpam_storage.formats.raw.streams import file_size

Item = TypeVar("Item")

#: A worker that has finished waits so long for another file.
_IDLE_SECONDS = 60
#: A library that runs out of memory can deadlock, which the worker's own limit on CPU time never ends.
_MOST_SILENT_SECONDS = 300
#: Each open file keeps a worker busy. With more workers than this, files are read far ahead to free them.
_MOST_BUSY = 2
_FAR_AHEAD = 32  # items
#: By default these libraries reserve much address space that they do not use, and the cap would count it.
_ENVIRONMENT = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "1", "OPENBLAS_NUM_THREADS": "1"}


class CrashError(Exception):
    """The worker died or hangs. Some libraries abort when they cannot get memory."""


def read_capped(
    reader: Callable[[BinaryIO], Iterator[Item]], file: BinaryIO, max_bytes: int, module: str | None
) -> Iterator[Item]:
    """What `reader(file)` yields. Both the reader and its items are pickled.

    `module` is imported before the memory is counted. Raises MemoryError past `max_bytes`, CrashError if the
    worker dies, and FileError for any other failure.
    """
    request = CappedRequest(reader, file_size(file), max_bytes, module)
    # At least one item is read ahead, so that a short file frees its worker before the caller opens another.
    ahead: deque[Item] = deque()
    try:
        with closing(_items(request, file)) as items:
            for item in items:
                ahead.append(item)
                while len(ahead) > _pool.items_to_read_ahead():
                    yield ahead.popleft()
    except Exception:
        yield from ahead
        raise
    yield from ahead


def _items(request: CappedRequest, file: BinaryIO) -> Generator[Any, None, None]:
    """Has a worker carry out the request. The worker is kept only if it is known to be in good order."""
    worker = _pool.take()
    is_reusable = False
    try:
        error = yield from _converse(worker, request, file)
        is_reusable = not isinstance(error, MemoryError)
    finally:
        _pool.give_back(worker, is_reusable=is_reusable)
    if error:
        raise error


def _converse(
    worker: Worker, request: CappedRequest, file: BinaryIO
) -> Generator[Any, None, Exception | None]:
    """Sends the bytes that the worker asks for, and yields its items. Returns its error, if it had one."""
    try:
        worker.send(request)
        while True:
            match worker.receive(_MOST_SILENT_SECONDS):
                case BytesWanted(offset, n_bytes):
                    file.seek(offset)
                    worker.send(file.read(n_bytes))
                case ReaderYielded(item):
                    yield item
                case ReaderFinished(error):
                    return error
    except (WorkerEndedError, TimeoutError):
        raise CrashError from None


class _IdleWorker(NamedTuple):
    worker: Worker
    timer: threading.Timer  #: stops it once it has been idle for long


class _ReaderPool:
    """The workers that are reading, and one that waits for the next file. Any thread may use it."""

    def __init__(self) -> None:
        self._busy: set[Worker] = set()
        #: At most one, but for a race between threads. `pop` is atomic, so each is taken once.
        self._idle: list[_IdleWorker] = []

    def items_to_read_ahead(self) -> int:
        return _FAR_AHEAD if len(self._busy) > _MOST_BUSY else 1

    def take(self) -> Worker:
        """The idle worker if it is still alive, or else a new one."""
        worker = self._take_idle()
        if worker is not None and not worker.is_alive:
            worker.stop()
            worker = None
        if worker is None:
            worker = Worker(serve, environment=_ENVIRONMENT)
        self._busy.add(worker)
        return worker

    def give_back(self, worker: Worker, *, is_reusable: bool) -> None:
        self._busy.discard(worker)
        if not is_reusable:
            worker.stop()
            return
        self.stop_idle()
        timer = threading.Timer(_IDLE_SECONDS, self.stop_idle)
        timer.daemon = True
        timer.start()
        self._idle.append(_IdleWorker(worker, timer))

    def stop_idle(self) -> None:
        while worker := self._take_idle():
            worker.stop()

    def forget_idle(self) -> None:
        """For a forked process, which must leave its parent's worker alone."""
        self._idle.clear()

    def _take_idle(self) -> Worker | None:
        try:
            idle = self._idle.pop()
        except IndexError:
            return None
        idle.timer.cancel()
        return idle.worker


_pool = _ReaderPool()
atexit.register(_pool.stop_idle)
os.register_at_fork(after_in_child=_pool.forget_idle)
