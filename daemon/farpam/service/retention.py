"""Decides when the daemon deletes the events that are older than `retention`."""

import logging
import math
import time

from farpam.service.problems import Problem
from farpam_core.errors import OptionError
from farpam_core.times import Duration
from farpam_storage.store.writer import Store

log = logging.getLogger(__name__)

#: While new events keep coming, retention takes at most this share of the writer's time.
_TIME_SHARE = 0.05
#: It is applied at least this often, in seconds.
_APPLY_EVERY = 60.0
#: Retention trusts the clock to tell which events lie in the future. If the clock leaps forward by more
#: than this many seconds, it waits as long for a correction.
_CLOCK_LEAP = 3600.0


class RetentionSchedule:
    """Applies retention in short steps: once a minute, and soon after new events have been imported."""

    def __init__(self, store: Store, retention: Duration | None) -> None:
        self.due = -math.inf  #: by the monotonic clock, like the other times
        self.problem = Problem("nothing expires", "retention")
        self._store = store
        self._retention = retention
        self._position = store.position()  #: of the store, after the last step
        self._rests_until = -math.inf  #: new events make the next step due, but not before this
        self._doubts_clock_until = -math.inf
        self._clock_offset = time.time() - time.monotonic()

    def configure(self, retention: Duration | None) -> None:
        self._retention = retention
        self.due = -math.inf

    def step(self, *, is_caught_up: bool) -> bool:
        """Deletes some of what is too old, if that is due. True if there is more.

        `is_caught_up` says that the import has just run out of work.
        """
        now = time.monotonic()
        has_new_events = is_caught_up and self._store.position() != self._position
        if has_new_events and self._retention:
            self.due = min(self.due, self._rests_until)
        if now < self.due:
            return False
        if not self._trusts_clock():
            self.due = now + _APPLY_EVERY
            self._rests_until = self.due
            return False

        has_more = self._delete_some()
        self._position = self._store.position()
        self._rests_until = now
        if has_new_events:  # Only the steps that they bring forward are held to a share of the time.
            self._rests_until += (time.monotonic() - now) / _TIME_SHARE
        self.due = now if has_more else now + _APPLY_EVERY
        return has_more

    def _delete_some(self) -> bool:
        try:
            has_more = self._store.retain(self._retention)
        except OptionError as error:  # its unit does not suit the stored times
            self.problem.report(error)
            return False
        self.problem.clear()
        return has_more

    def _trusts_clock(self) -> bool:
        offset = time.time() - time.monotonic()
        if self._retention and offset > self._clock_offset + _CLOCK_LEAP:
            log.warning("the clock has leapt forward: retention waits for an hour, in case that is a mistake")
            self._doubts_clock_until = time.monotonic() + _CLOCK_LEAP
        self._clock_offset = offset
        return time.monotonic() >= self._doubts_clock_until
