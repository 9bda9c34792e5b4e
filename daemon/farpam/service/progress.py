"""Tells the log and systemd how far the daemon has come, sparingly."""

import logging
import time
from collections.abc import Mapping, Sequence

from farpam.service.logs import loggable
from farpam.service.options import Config
from farpam.service.systemd import SystemdNotifier
from farpam_core.messages import counted
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.sources import Source
from farpam_storage.state import DEFAULT_JOB
from farpam_storage.store.writer import Store

log = logging.getLogger(__name__)

#: Least seconds between two lines of progress in the log.
_LOG_EVERY = 10.0
#: How many held or skipped files the log names at once.
_MOST_NAMED = 10


class ProgressReporter:
    """Reports what is stored and mined, the files that are not read, and the warnings from parsing rows."""

    def __init__(self, store: Store, notifier: SystemdNotifier) -> None:
        self._store = store
        self._notifier = notifier
        self._n_writes: int | None = None  #: of the store, when it was last looked at
        self._stored_text = ""
        self._logged_line = ""
        self._log_due = time.monotonic() + _LOG_EVERY
        self._n_jobs_logged = 0
        self._unread_files: set[tuple[str, str]] = set()  #: each with "held" or "skipped"
        self._new_warnings: set[tuple[str, str]] = set()  #: each after its source's name
        self._logged_warnings: set[tuple[str, str]] = set()
        store.on_warning.append(self._note_warning)

    @property
    def has_unread_files(self) -> bool:
        """Whether any file was held or skipped at the last report. Any thread may ask."""
        return bool(self._unread_files)

    def report(
        self, config: Config, snapshots: Mapping[str, SnapshotInfo], problems: Sequence[str], *, is_last: bool
    ) -> None:
        """`snapshots` has the newest of each job that has one."""
        if self._n_writes != self._store.n_writes():
            self._n_writes = self._store.n_writes()
            self._stored_text = _describe_store(self._store)
            self._log_new_unread_files(config)
        self._log_new_warnings(config)
        line = "; ".join([self._stored_text, *map(_describe_snapshot, snapshots.values())])
        self._notifier.status("; ".join([*problems, line]))

        has_first_snapshot = len(snapshots) > self._n_jobs_logged
        is_due = is_last or has_first_snapshot or time.monotonic() >= self._log_due
        if is_due and line != self._logged_line:
            log.info("%s", line)
            self._logged_line = line
            self._n_jobs_logged = len(snapshots)
            self._log_due = time.monotonic() + _LOG_EVERY

    def _note_warning(self, source: Source, warning: str) -> None:
        self._new_warnings.add((source.name, warning))

    def _log_new_unread_files(self, config: Config) -> None:
        notices = dict.fromkeys(self._store.notices())  # a shared file is skipped by each of its sources
        new = [notice for notice in notices if (notice.file, notice.kind) not in self._unread_files]
        self._unread_files = {(notice.file, notice.kind) for notice in notices}
        for notice in new[:_MOST_NAMED]:
            reason = loggable(notice.reason, config.own_texts)
            if reason is None:
                log.warning("%s is %s", notice.file, notice.kind)
            else:
                log.warning("%s is %s: %s", notice.file, notice.kind, reason)
        if new:
            n_files = len({notice.file for notice in notices})
            log.warning("%s held or skipped: `farpam status` says why", counted(n_files, "file"))

    def _log_new_warnings(self, config: Config) -> None:
        while self._new_warnings:
            source, warning = self._new_warnings.pop()
            text = loggable(warning, config.own_texts) or "its rows give a warning: see `farpam check`"
            if (source, text) not in self._logged_warnings:
                self._logged_warnings.add((source, text))
                log.warning("source %s: %s", source, text)


def _describe_store(store: Store) -> str:
    stored = store.status()
    events = counted(stored.n_events, "event")
    if stored.n_rejected:
        return f"{events}, {counted(stored.n_rejected, 'rejected row')}"
    return events


def _describe_snapshot(info: SnapshotInfo) -> str:
    text = f"snapshot {info.id}: {counted(info.n_patterns, 'pattern')} in {counted(info.n_records, 'record')}"
    if info.job != DEFAULT_JOB:
        text = f"{info.job} {text}"
    if info.cutback:
        text += " (cut back)"
    return text
