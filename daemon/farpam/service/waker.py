"""Wakes a loop of the daemon out of its wait, from another thread or from a signal."""

import socket
from contextlib import suppress
from multiprocessing.connection import wait

#: More bytes than wake-ups pile up between two turns of the loop.
_READ_SIZE = 1 << 16


class LoopWaker:
    """A pair of sockets. The loop waits for `receiver`, which a byte sent to `sender` makes readable."""

    def __init__(self) -> None:
        self.receiver, self.sender = socket.socketpair()
        self.receiver.setblocking(False)
        self.sender.setblocking(False)

    def wake(self) -> None:
        with suppress(OSError):  # full, so the loop will wake anyway; or closed
            self.sender.send(b"!")

    def wait(self, seconds: float) -> None:
        """For a loop that has nothing else to wait for."""
        wait([self.receiver], seconds)
        self.clear()

    def clear(self) -> None:
        with suppress(BlockingIOError):
            self.receiver.recv(_READ_SIZE)

    def close(self) -> None:
        self.sender.close()
        self.receiver.close()
