"""Paces the writer's own work, which is importing the inbox and applying retention, and reports on it."""

import math
import time

from farpam.service.options import Config
from farpam.service.problems import Problem
from farpam.service.retention import RetentionSchedule
from farpam.service.sources.inbox import InboxSource
from farpam_core.messages import Message, joined
from farpam_storage.state import DamagedError
from farpam_storage.store import failing_sources
from farpam_storage.store.writer import Store

#: Seconds before a step that failed is tried again.
_RETRY_AFTER = 1.0
#: An import that has work and gets nowhere for so many seconds is reported.
_STALLED_AFTER = 30.0


class ImportScheduler:
    """Takes one bounded step at each turn of the daemon's loop."""

    def __init__(self, store: Store, inbox: InboxSource, config: Config, *, once: bool) -> None:
        """With `once`, a step that fails raises its error. Otherwise it is reported and tried again."""
        self.has_work = True  #: whether another step is due at once; a post sets it too
        self.has_caught_up = False  #: whether it has been through the whole inbox under this configuration
        self._store = store
        self._inbox = inbox
        self._once = once
        self._retention = RetentionSchedule(store, config.daemon.retention)
        self._retry_at = -math.inf
        self._progressed_at = time.monotonic()  #: when it last wrote, or had nothing to do
        self._is_in_step = False
        self._failure = Problem("import", "import")
        self._stall = Problem("import", "import")
        self._rejects = Problem("reading rows", "rejects")

    def configure(self, config: Config) -> None:
        self._retention.configure(config.daemon.retention)
        self.has_caught_up = False
        self.rescan()

    def rescan(self) -> None:
        """Has the next step look at the whole inbox."""
        self._inbox.rescan()
        self.has_work = True

    def look_for_silence(self) -> None:
        """Makes a step due if a series has fallen silent, which takes nothing but the passing of time."""
        if not self.has_work and self._store.readings.has_silence_to_mark():
            self.has_work = True

    def advance(self) -> float:
        """Takes a step if one is due. Returns when the next will be, unless the inbox changes first."""
        if time.monotonic() < self._retry_at:
            return self._retry_at
        if not self.has_work:
            self._progressed_at = time.monotonic()
        self._is_in_step = True
        try:
            self._step()
        except DamagedError:
            raise
        except Exception as error:
            if self._once:
                raise
            self._failure.report(error)
            self.rescan()
            self._retry_at = time.monotonic() + _RETRY_AFTER
            return self._retry_at
        finally:
            self._is_in_step = False
        if self.has_work:
            return -math.inf
        return min(self._retention.due, self._inbox.scan_due)

    def problems(self) -> list[Problem]:
        """For any thread, so that a step that hangs is reported while it does."""
        is_busy = self.has_work or self._is_in_step or self._inbox.has_changes
        if is_busy and time.monotonic() > self._progressed_at + _STALLED_AFTER:
            self._stall.report(
                Message("it has work, and has made no progress for over {limit:g} s", limit=_STALLED_AFTER)
            )
        else:
            self._stall.clear()
        problems = [self._failure, self._stall, self._retention.problem]
        if not self._once:  # A single run logs its bad rows, and does not fail for them.
            problems.append(self._rejects)
        return problems

    def _step(self) -> None:
        if self._inbox.scan_if_due():
            self.has_work = True
        if not self.has_work and time.monotonic() < self._retention.due:
            return
        n_writes = self._store.n_writes()
        self.has_work = self._import_and_expire()
        if not self.has_work or self._store.n_writes() != n_writes:
            self._progressed_at = time.monotonic()
        self._report_rejects()
        if not self.has_work:
            self.has_caught_up = True
            self._failure.clear()

    def _import_and_expire(self) -> bool:
        """True if there is more to do."""
        # Retention comes first when it is due, so that a longer one lets in what the old one would not.
        has_more_to_expire = self._retention.step(is_caught_up=False)
        has_more_to_import = self._inbox.importer.step()
        if has_more_to_expire or has_more_to_import:
            return True
        return self._retention.step(is_caught_up=True)

    def _report_rejects(self) -> None:
        names = failing_sources.names(self._store)
        if not names:
            self._rejects.clear()
            return
        sources = joined(" and ", [Message("source {name!r}", name=name) for name in names])
        self._rejects.report(
            Message("nearly all new rows of {sources} are rejected: see `farpam rejects`", sources=sources)
        )
