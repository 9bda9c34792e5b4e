"""systemd's notify protocol: readiness, a line of status and watchdog pings."""

import logging
import math
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread, get_ident

log = logging.getLogger(__name__)

_MICROSECONDS = 10**6
#: Seconds more that a start is given each time it shows that it is still working.
_EXTENSION = 90
#: Seconds for which work that is known to be long may be blocked, as in syncing a large file.
_LONGEST_BLOCK = 60.0
#: Pings within the time that the watchdog allows. There are several, so that a slow step does not miss it.
_PINGS_PER_TIMEOUT = 4
#: Most seconds between two looks at whether slow work is still going on.
_LOOK_EVERY = 1.0
#: Seconds that sending one message may take.
_SEND_TIMEOUT = 1.0


class SystemdNotifier:
    """Tells the service manager how the daemon is. Does nothing where there is none."""

    def __init__(self) -> None:
        """Takes systemd's variables out of the environment, so that no worker speaks for the daemon."""
        self._address = _take_address()
        self.ping_every = _take_ping_interval()  #: seconds; None without a watchdog
        self._pinged_at = 0.0
        self._looped_at = 0.0
        self._status = ""
        self._is_starting = False

    def starting(self) -> None:
        """From now until `ready`, `pinging` also extends the time allowed for the start."""
        self._is_starting = True
        self._extend_start()

    def ready(self) -> None:
        self._is_starting = False
        self._send("READY=1")

    def reloading(self) -> None:
        self._is_starting = True
        microseconds = time.monotonic_ns() // 1000
        self._send(f"RELOADING=1\nMONOTONIC_USEC={microseconds}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def status(self, line: str) -> None:
        if line != self._status:
            self._status = line
            self._send("STATUS=" + " ".join(line.splitlines()))

    def ping(self) -> None:
        """Notes that the loop has come round, and says that the daemon is alive if that is due."""
        self._looped_at = time.monotonic()
        self._ping_if_due()

    @contextmanager
    def pinging(
        self, longest_block: float = _LONGEST_BLOCK, longest_step: float = math.inf
    ) -> Iterator[None]:
        """Keeps the pings going from another thread, for as long as this one is slow rather than stuck.

        It is stuck once it has used no CPU time for `longest_block` seconds, as in a deadlock or on a disk
        that hangs, or has not called `ping` for `longest_step` seconds, as in an endless loop.
        """
        if not self._address:
            yield
            return
        cpu_clock = time.pthread_getcpuclockid(get_ident())
        is_done = Event()
        arguments = (cpu_clock, is_done, longest_block, longest_step)
        thread = Thread(target=self._keep_pinging, args=arguments, name="farpam-pings")
        thread.start()
        try:
            yield
        finally:
            is_done.set()
            thread.join()

    def _keep_pinging(
        self, cpu_clock: int, is_done: Event, longest_block: float, longest_step: float
    ) -> None:
        began_at = time.monotonic()
        worked_at = began_at
        cpu_time = time.clock_gettime_ns(cpu_clock)
        while not is_done.wait(min(self.ping_every or _LOOK_EVERY, _LOOK_EVERY)):
            now = time.monotonic()
            earlier_cpu_time = cpu_time
            cpu_time = time.clock_gettime_ns(cpu_clock)
            if cpu_time > earlier_cpu_time:
                worked_at = now
            is_blocked = now - worked_at > longest_block
            is_endless = now - max(began_at, self._looped_at) > longest_step
            if not is_blocked and not is_endless:
                self._ping_if_due()
                self._extend_start()

    def _ping_if_due(self) -> None:
        if self.ping_every and time.monotonic() - self._pinged_at >= self.ping_every:
            self._pinged_at = time.monotonic()
            self._send("WATCHDOG=1")

    def _extend_start(self) -> None:
        if self._is_starting:
            self._send(f"EXTEND_TIMEOUT_USEC={_EXTENSION * _MICROSECONDS}")

    def _send(self, message: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.settimeout(_SEND_TIMEOUT)
                channel.sendto(message.encode(errors="replace"), self._address)
        except OSError as error:
            log.warning("cannot notify systemd: %s", error)


def _take_address() -> str:
    """The service manager's socket, or "" if there is none."""
    address = os.environ.pop("NOTIFY_SOCKET", "")
    if address.startswith("@"):  # how systemd writes an address in the abstract namespace
        return "\0" + address.removeprefix("@")
    return address


def _take_ping_interval() -> float | None:
    """Seconds between pings, or None if no watchdog is set on this process."""
    timeout = os.environ.pop("WATCHDOG_USEC", "")
    own_pid = str(os.getpid())
    watched_pid = os.environ.pop("WATCHDOG_PID", own_pid)
    if watched_pid != own_pid or not timeout.isdecimal() or int(timeout) == 0:
        return None
    return int(timeout) / _MICROSECONDS / _PINGS_PER_TIMEOUT
