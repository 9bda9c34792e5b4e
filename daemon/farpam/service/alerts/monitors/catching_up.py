"""Tells when rows may still be on their way, so that the clock alone must raise nothing."""

import time

from farpam_core.times import TICKS, Duration

_DEFAULT_GRACE = 10 * TICKS


def grace_ticks(grace: Duration | None, dated: bool) -> int:
    """How long to wait for an event that may be on its way, given an alert's `grace`."""
    if grace is not None:
        return grace.on_clock(dated, "grace")
    return _DEFAULT_GRACE if dated else 0


class CatchingUp:
    """Senders need a while after a start or an outage. Its times are seconds of the monotonic clock."""

    def __init__(self, longest: float) -> None:
        """No wait lasts for more than `longest`, however often it is renewed."""
        self._longest = longest
        self._began = 0.0
        self._ends = 0.0
        self._is_behind = False

    @property
    def is_waiting(self) -> bool:
        now = time.monotonic()
        return self._is_wanted(now) and now < self._began + self._longest

    def wait(self, seconds: float) -> None:
        now = time.monotonic()
        if not self._is_wanted(now):
            self._began = now
        self._ends = max(self._ends, now + seconds)

    def follow(self, is_behind: bool, seconds: float) -> None:
        """Waits while a source is behind, and for so many seconds after that."""
        if is_behind or self._is_behind:
            self.wait(seconds)
        self._is_behind = is_behind

    def _is_wanted(self, now: float) -> bool:
        return self._is_behind or now < self._ends
