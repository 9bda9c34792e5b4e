"""Child processes that work for this one and never outlive it. They are spawned: OpenMP cannot be forked."""

import fcntl
import math
import os
import pkgutil
import resource
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from farpam_core.runtime.machine import DEFAULT_MEMORY_SHARE, set_memory_share

#: Idle threads of these libraries would otherwise spin, on cores that the other processes need.
_DEFAULT_ENVIRONMENT = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}
#: A wait wakes this often, in seconds, because the daemon takes a thread that never wakes to be stuck.
_WAKE_EVERY = 0.1
#: Out of 1000. If memory runs out, Linux is to kill a worker before its parent.
_OUT_OF_MEMORY_SCORE = 800


class WorkerEndedError(Exception):
    """The process has ended, or has closed its channel."""


class Worker:
    """A process that calls `serve` with the other end of `channel`. It imports that function by its name."""

    def __init__(
        self,
        serve: Callable[[Connection], None],
        *,
        start_logging: Callable[[], None] | None = None,
        memory_share: float = DEFAULT_MEMORY_SHARE,
        environment: Mapping[str, str] | None = None,
        descriptors: Sequence[int] = (),
    ) -> None:
        """Starts the process. It inherits the open files in `descriptors`.

        A traceback can quote a row, so the process has no standard error unless `start_logging` is given.
        That is imported by its name too, and is called first.
        """
        self.channel, childs_end = Pipe()
        arguments = [str(childs_end.fileno()), str(memory_share), _name_of(serve)]
        if start_logging is not None:
            arguments.append(_name_of(start_logging))
        search_path = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        with childs_end:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *arguments],
                stdin=subprocess.PIPE,  # never written to: the child dies when it closes
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL if start_logging is None else None,
                pass_fds=[childs_end.fileno(), *descriptors],
                env={**_DEFAULT_ENVIRONMENT, **os.environ, **search_path, **(environment or {})},
                start_new_session=True,  # Ctrl-C is for the parent alone
            )

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, message: Any) -> None:
        """Sends anything that can be pickled. Raises WorkerEndedError."""
        try:
            self.channel.send(message)
        except OSError:
            raise WorkerEndedError from None

    def has_news(self) -> bool:
        """Whether `receive` would return or raise at once."""
        return self.channel.closed or self.channel.poll()

    def receive(self, timeout: float | None = None) -> Any:
        """The next message. Raises WorkerEndedError, or TimeoutError after so many seconds."""
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while True:
            time_left = max(deadline - time.monotonic(), 0)
            try:
                if self.channel.poll(min(time_left, _WAKE_EVERY)):
                    return self.channel.recv()
            except (EOFError, OSError):
                raise WorkerEndedError from None
            if time_left == 0:
                raise TimeoutError

    def exit_status(self, timeout: float) -> int | None:
        """The status, which is minus the signal if one killed it. None if it still runs after `timeout`."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout)
        return self._process.returncode

    def kill(self) -> None:
        """Ends the process. Unlike the other methods, any thread may call it."""
        self._process.kill()

    def finish(self) -> None:
        """Closes the channel, and waits for the process to end by itself."""
        self.channel.close()
        self._process.wait()
        self.stop()

    def stop(self) -> None:
        """Ends the process at once, and releases all that it held."""
        with self._process:
            self._process.kill()
        self.channel.close()


def _name_of(function: Callable[..., None]) -> str:
    return f"{function.__module__}:{function.__name__}"


def _run_child(descriptor: str, memory_share: str, serve: str, start_logging: str | None = None) -> None:
    """The main function of the child. Its arguments are those of the command line that `Worker` makes."""
    _die_with_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would hold rows
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text(str(_OUT_OF_MEMORY_SCORE))
    set_memory_share(float(memory_share))
    if start_logging is not None:
        pkgutil.resolve_name(start_logging)()
    with suppress(EOFError, ConnectionError):  # the parent has closed the channel
        pkgutil.resolve_name(serve)(Connection(int(descriptor)))


def _die_with_parent() -> None:
    """Has the operating system send a fatal signal once the parent's end of standard input is closed.

    That works while a library holds the GIL, and whichever of the parent's threads started this process.
    """
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    fcntl.fcntl(sys.stdin, fcntl.F_SETOWN, os.getpid())
    if sys.platform == "linux":  # in place of SIGIO, which a stopped process would not heed
        fcntl.fcntl(sys.stdin, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(sys.stdin, fcntl.F_SETFL, os.O_ASYNC)
    is_closed_already = select.select([sys.stdin], [], [], 0)[0]
    if is_closed_already:
        sys.exit()


if __name__ == "__main__":
    _run_child(*sys.argv[1:])
