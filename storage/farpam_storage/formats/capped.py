"""Runs a reader in a child process with a cap on its memory, so that no file can take this process down.

The child never opens the file: it asks for the bytes that it needs. Its stderr goes nowhere, since a library
that fails may print rows. A child that has finished is kept for a while, because starting one takes far
longer than reading a small file.
"""

import atexit
import io
import os
import pickle
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from multiprocessing import Pipe
from typing import Any, BinaryIO, TypeVar

Item = TypeVar("Item")

_IDLE_SECONDS = 60
#: A library that runs out of memory can deadlock, which the child's own limit on CPU time never ends.
_MOST_SILENT_SECONDS = 300
#: The daemon takes a thread that never wakes to be stuck.
_POLL_SECONDS = 0.1
#: Each open file keeps a child busy. With more children than this, files are read further ahead to free them.
_MOST_BUSY = 2
_MOST_AHEAD = 32
#: By default these libraries reserve much address space that they do not use, and the cap would count it.
_ENVIRONMENT = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "1", "OPENBLAS_NUM_THREADS": "1"}


class CrashError(Exception):
    """The child died or hangs. Some libraries abort when they cannot get memory."""


def read_capped(
    reader: Callable[[BinaryIO], Iterator[Item]], file: BinaryIO, max_bytes: int, module: str | None
) -> Iterator[Item]:
    """What `reader(file)` yields. Both it and its items are pickled.

    `module` is imported before the memory is counted. Raises MemoryError past `max_bytes`, CrashError if the
    child dies, and FileError for any other failure.
    """
    ahead: deque[Item] = deque()  # so that a short file frees its child before the caller turns to another
    try:
        with closing(_items(reader, file, max_bytes, module)) as items:
            for item in items:
                ahead.append(item)
                while len(ahead) > (_MOST_AHEAD if len(_busy) > _MOST_BUSY else 1):
                    yield ahead.popleft()
    except Exception:
        yield from ahead
        raise
    yield from ahead


def _items(
    reader: Callable[[BinaryIO], Iterator[Item]], file: BinaryIO, max_bytes: int, module: str | None
) -> Generator[Item, None, None]:
    child = _take_child()
    _busy.add(child)
    try:
        child.send(pickle.dumps((reader, file.seek(0, io.SEEK_END), max_bytes, module)))
        while True:
            match child.receive():
                case "read", offset, n_bytes:
                    file.seek(offset)
                    child.send(file.read(n_bytes))
                case "item", item:
                    yield item
                case "end", error:
                    break
    except BaseException:
        child.end()
        raise
    finally:
        _busy.discard(child)
    if isinstance(error, MemoryError):
        child.end()
    else:
        _keep_child(child)
    if error:
        raise error


class _Child:
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.capped_child", str(theirs.fileno())],
                stdin=subprocess.PIPE,  # never written to: the child dies when it closes
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                start_new_session=True,  # Ctrl-C is for the parent alone
            )
        self.timer: threading.Timer | None = None  #: ends it once it has been idle for long

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, data: bytes) -> None:
        try:
            self._connection.send_bytes(data)
        except OSError:
            raise CrashError from None

    def receive(self) -> Any:
        with suppress(OSError, EOFError):
            for _ in range(int(_MOST_SILENT_SECONDS / _POLL_SECONDS)):
                if self._connection.poll(_POLL_SECONDS):
                    return self._connection.recv()
        raise CrashError

    def end(self) -> None:
        with self._process:
            self._process.kill()
        self._connection.close()


_busy: set[_Child] = set()
#: At most one child, but for a race between threads. `pop` is atomic, so each is taken once.
_idle: list[_Child] = []


def _take_idle() -> _Child | None:
    try:
        child = _idle.pop()
    except IndexError:
        return None
    if child.timer:
        child.timer.cancel()
    return child


def _take_child() -> _Child:
    while child := _take_idle():
        if child.is_alive:
            return child
        child.end()
    return _Child()


def _keep_child(child: _Child) -> None:
    _end_idle()
    child.timer = threading.Timer(_IDLE_SECONDS, _end_idle)
    child.timer.daemon = True
    child.timer.start()
    _idle.append(child)


def _end_idle() -> None:
    while child := _take_idle():
        child.end()


atexit.register(_end_idle)
os.register_at_fork(after_in_child=_idle.clear)
