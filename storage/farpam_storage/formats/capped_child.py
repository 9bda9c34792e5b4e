"""The child process of `capped`: runs one reader after another, each under the limits that it is given."""

import fcntl
import io
import os
import pickle
import resource
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, BinaryIO

from farpam_core.errors import FarpamError
from farpam_storage.formats.batch import FileError
from farpam_storage.formats.window import Window

#: The CPU time that a reader may use between two messages. That stops a library that loops.
_MOST_SECONDS = 120
#: How many bytes are asked of the parent at a time.
_LEAST_READ = 1 << 16
_MOST_READ = 1 << 20


class _Parent:
    """The process that started this one."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()  # a reader may fetch its next part on a second thread

    def send(self, *message: Any) -> None:
        signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
        data = pickle.dumps(message, protocol=5)
        with self._lock:
            self._connection.send_bytes(data)

    def fill(self, room: memoryview, offset: int) -> int:
        """Fetches bytes of the file that it has open."""
        self.send("read", offset, min(len(room), _MOST_READ))
        data = self._connection.recv_bytes()
        room[: len(data)] = data
        return len(data)


def main() -> None:
    _die_with_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold rows
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # if memory runs out, this process goes first
    connection = Connection(int(sys.argv[1]))
    parent = _Parent(connection)
    inherited = resource.getrlimit(resource.RLIMIT_AS)
    while True:
        reader, size, max_bytes, module = connection.recv()
        if module:
            import_module(module)
        _cap_memory(max_bytes)
        error = _run(reader, io.BufferedReader(Window(parent.fill, size), _LEAST_READ), parent)
        resource.setrlimit(resource.RLIMIT_AS, inherited)
        parent.send("end", error)


def _die_with_parent() -> None:
    """Has the kernel send SIGIO, which is fatal, once the parent's end of stdin is closed.

    That works while a library holds the GIL, and whichever of the parent's threads started this process.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)


def _cap_memory(max_bytes: int) -> None:
    """Counts from what the process has now. Only Linux says how much that is."""
    if sys.platform == "linux":
        n_pages = int(Path("/proc/self/statm").read_text().split()[0])
        limit = n_pages * resource.getpagesize() + max_bytes
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or limit < soft:
            resource.setrlimit(resource.RLIMIT_AS, (limit, hard))


def _run(reader: Callable[[BinaryIO], Iterator[Any]], file: BinaryIO, parent: _Parent) -> Exception | None:
    """Sends the reader's items. Returns the error for the parent to raise, which never quotes a library."""
    try:
        for item in reader(file):
            parent.send("item", item)
    except MemoryError:
        return MemoryError()
    except FarpamError as error:
        return FileError(str(error))
    except BaseException as error:  # a panic in a Rust library is no Exception
        return FileError(f"the file seems to be damaged: reading it failed with {type(error).__name__}")
    return None


if __name__ == "__main__":
    main()
