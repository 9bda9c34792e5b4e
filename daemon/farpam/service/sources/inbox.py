"""Paces what changes the store by itself: scans of the inbox, steps of the import, and retention."""

import logging
import math
import time
from collections.abc import Callable

from farpam.service.config import Config
from farpam.service.logs import Problem
from farpam.service.sources.watcher import Watch
from farpam_core.errors import OptionError
from farpam_storage.inbox.importer import Importer
from farpam_storage.state import DamagedError, State
from farpam_storage.store import failing_sources
from farpam_storage.store.writer import Store

log = logging.getLogger(__name__)

#: Least seconds between two looks at files that keep changing, so that their lines share a transaction.
_GATHER = 0.025
#: While files pour in, looking at them takes at most this share of the time, and importing them the rest.
_LOOK_SHARE, _LONGEST_GATHER = 0.25, 5.0
#: Timed scans take at most this share of a core, however many files there are.
_SCAN_SHARE = 0.004
#: Retention takes at most this share of the writer's time, and is applied at least this often in seconds.
_RETAIN_SHARE, _RETAIN_EVERY = 0.05, 60.0
#: Retention trusts the clock to tell which events lie in the future. After a leap it waits for a correction.
_CLOCK_LEAP, _CLOCK_DOUBT = 3600.0, 3600.0
_RETRY = 1.0
#: An import that has work and gets nowhere for so many seconds is reported.
_STALLED_AFTER = 30.0


class Intake:
    def __init__(self, store: Store, state: State, config: Config, wake: Callable[[], None] | None) -> None:
        """Without `wake`, it reads the inbox once and does not watch it."""
        self._problem = Problem("import", "import")
        self._stall = Problem("import", "import")
        self._rejecting = Problem("reading rows", "rejects")
        self._progressed_at = time.monotonic()  #: or when it last had nothing to do
        self._is_advancing = False
        self.is_behind = True  #: whether there is work left from the last scan
        self.has_caught_up = False  #: whether it has been through the whole inbox under this configuration
        self._store, self._state, self._config, self._wake = store, state, config, wake
        self._retention = _Retention(store)
        self._next_look = self._scan_due = self._retry_at = -math.inf
        self._open()

    @property
    def problems(self) -> list[Problem]:
        """For any thread, so that a step that hangs is reported while it does."""
        watch = self._watch
        has_work = self.is_behind or self._is_advancing or (watch and watch.has_news)
        if has_work and time.monotonic() > self._progressed_at + _STALLED_AFTER:
            self._stall.report(f"it has work, and has made no progress for over {_STALLED_AFTER:g} s")
        else:
            self._stall.clear()
        problems = [self._problem, self._stall, self._retention.problem]
        if self._wake:  # A single run logs its bad rows, and does not fail for them.
            problems.append(self._rejecting)
        return problems

    def configure(self, config: Config) -> None:
        old, self._config = self._config, config
        if config.inbox == old.inbox:
            self.importer.configure(list(config.sources.values()))
        else:
            self.close()
            self._open()
        self._retention.due = -math.inf
        self.has_caught_up = False
        self.rescan()

    def rescan(self) -> None:
        self._scan_due = -math.inf
        self.is_behind = True

    def advance(self) -> float:
        """Takes a bounded step, and says when the next is due, unless there is news first."""
        if time.monotonic() < self._retry_at:
            return self._retry_at
        if not self.is_behind:
            self._progressed_at = time.monotonic()
        try:
            self._is_advancing = True
            self._look()
            self._step()
        except DamagedError:
            raise
        except Exception as error:
            if not self._wake:
                raise
            self._problem.report(error)
            self.rescan()
            self._retry_at = time.monotonic() + _RETRY
            return self._retry_at
        finally:
            self._is_advancing = False
        if self.is_behind:
            return -math.inf
        has_news = self._watch and self._watch.has_news
        return min(self._retention.due, self._next_look if has_news else self._scan_due)

    def close(self) -> None:
        if self._watch:
            self._watch.close()
        self.importer.close()

    def _open(self) -> None:
        inbox = self._config.inbox
        self.importer = Importer(self._store, inbox, list(self._config.sources.values()))
        self._watch = Watch(inbox, self._state.folder, self._wake) if inbox and self._wake else None

    def _look(self) -> None:
        now = time.monotonic()
        if now >= self._scan_due:
            self._scan_all()
        elif self._watch and self._watch.has_news and now >= self._next_look:
            if (changed := self._watch.take()) is None:
                self._scan_all()
            else:
                self.importer.scan(changed)
        else:
            return
        self._next_look = now + max(_GATHER, min(_LONGEST_GATHER, (time.monotonic() - now) / _LOOK_SHARE))
        self.is_behind = True

    def _scan_all(self) -> None:
        if self._watch:
            self._watch.renew()
            self._watch.take()
        before = time.thread_time()
        self.importer.scan()
        pause = max(self._config.daemon.scan_interval, min(60, (time.thread_time() - before) / _SCAN_SHARE))
        self._scan_due = time.monotonic() + pause if self._wake else math.inf

    def _step(self) -> None:
        if not self.is_behind and time.monotonic() < self._retention.due:
            return
        n_changes = self._store.connection.total_changes
        # Retention comes first when it is due, so that a longer one lets in what the old one would not.
        is_expiring = self._retention.step(self._config, is_caught_up=False)
        self.is_behind = self.importer.step() or is_expiring or self._retention.step(self._config, True)
        if not self.is_behind or self._store.connection.total_changes != n_changes:
            self._progressed_at = time.monotonic()
        self._report_rejects()
        if not self.is_behind:
            self.has_caught_up = True
            self._problem.clear()

    def _report_rejects(self) -> None:
        if names := failing_sources.names(self._store):
            sources = " and ".join(f"source {name!r}" for name in names)
            self._rejecting.report(f"nearly all new rows of {sources} are rejected: see `farpam rejects`")
        else:
            self._rejecting.clear()


class _Retention:
    def __init__(self, store: Store) -> None:
        self.due = -math.inf
        self.problem = Problem("nothing expires", "retention")
        self._store = store
        self._position = store.position()
        self._rested_at = self._trusted_at = -math.inf
        self._clock_offset = time.time() - time.monotonic()

    def step(self, config: Config, is_caught_up: bool) -> bool:
        """Deletes some of what is too old, if that is due. True if there is more."""
        now = time.monotonic()
        has_news = is_caught_up and self._store.position() != self._position
        if has_news and config.daemon.retention:
            self.due = min(self.due, self._rested_at)
        if now < self.due:
            return False
        if not self._trusts_clock(config):
            self.due = self._rested_at = now + _RETAIN_EVERY
            return False
        try:
            has_more = self._store.retain(config.daemon.retention)
        except OptionError as error:
            self.problem.report(error)
            has_more = False
        else:
            self.problem.clear()
        self._position = self._store.position()
        self._rested_at = now + (time.monotonic() - now) / _RETAIN_SHARE * has_news
        self.due = now if has_more else now + _RETAIN_EVERY
        return has_more

    def _trusts_clock(self, config: Config) -> bool:
        offset = time.time() - time.monotonic()
        if config.daemon.retention and offset > self._clock_offset + _CLOCK_LEAP:
            log.warning("the clock has leapt forward: retention waits for an hour, in case that is a mistake")
            self._trusted_at = time.monotonic() + _CLOCK_DOUBT
        self._clock_offset = offset
        return time.monotonic() >= self._trusted_at
