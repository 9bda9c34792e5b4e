"""Tells the log and systemd how far the daemon has come, sparingly."""

import logging
import time
from collections.abc import Mapping, Sequence

from farpam.service.config import DEFAULT, Config
from farpam.service.logs import without_data
from farpam.service.notify import Notifier
from farpam_core.messages import counted
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.store.writer import Store

log = logging.getLogger(__name__)

#: Least seconds between two lines of progress in the log.
_LOG_EVERY = 10.0
#: How many held or skipped files the log names at once.
_MOST_NAMED = 10


class Progress:
    def __init__(self, store: Store, notifier: Notifier) -> None:
        self._store, self._notifier = store, notifier
        self._n_writes = -1
        self._stored = self._logged = ""
        self._log_due = time.monotonic() + _LOG_EVERY
        self._n_jobs_logged = 0
        self._noticed: set[tuple[str, str]] = set()
        self._warnings: set[tuple[str, str]] = set()  #: of reading, since the last report, by source
        self._logged_warnings: set[tuple[str, str]] = set()
        store.on_warning.append(lambda source, warning: self._warnings.add((source.name, warning)))

    @property
    def has_unread_files(self) -> bool:
        """Whether any file was held or skipped at the last report. Any thread may ask."""
        return bool(self._noticed)

    def report(
        self, config: Config, snapshots: Mapping[str, SnapshotInfo], problems: Sequence[str], is_last: bool
    ) -> None:
        if self._n_writes != self._store.connection.total_changes:
            self._n_writes = self._store.connection.total_changes
            self._count_rows()
            self._log_new_notices(config)
        self._log_new_warnings(config)
        line = "; ".join([self._stored, *map(_snapshot_text, snapshots.values())])
        self._notifier.status("; ".join([*problems, line]))
        is_due = is_last or len(snapshots) > self._n_jobs_logged or time.monotonic() >= self._log_due
        if is_due and line != self._logged:
            self._n_jobs_logged = len(snapshots)
            log.info("%s", line)
            self._logged, self._log_due = line, time.monotonic() + _LOG_EVERY

    def _count_rows(self) -> None:
        stored = self._store.status()
        rejected = f", {counted(stored.n_rejected, 'rejected row')}" if stored.n_rejected else ""
        self._stored = counted(stored.n_events, "event") + rejected

    def _log_new_notices(self, config: Config) -> None:
        notices = self._store.notices()
        new = [each for each in notices if (each.file, each.kind) not in self._noticed]
        self._noticed = {(each.file, each.kind) for each in notices}
        for each in new[:_MOST_NAMED]:
            log.warning(
                "%s is %s: %s", each.file, each.kind, without_data(each.reason, repr(config.document))
            )
        if new:
            log.warning("%s held or skipped: `farpam status` says why", counted(len(notices), "file"))

    def _log_new_warnings(self, config: Config) -> None:
        while self._warnings:
            source, warning = self._warnings.pop()
            text = without_data(warning, repr(config.document))
            if (source, text) not in self._logged_warnings:
                self._logged_warnings.add((source, text))
                log.warning("source %s: %s", source, text)


def _snapshot_text(info: SnapshotInfo) -> str:
    job = f"{info.job} " * (info.job != DEFAULT)
    found = f"{counted(info.n_patterns, 'pattern')} in {counted(info.n_records, 'record')}"
    return f"{job}snapshot {info.id}: {found}" + " (cut back)" * bool(info.cutback)
