"""The inbox: a folder whose files are imported as they appear and grow. Imports nothing heavy.

`farpam_storage.inbox` does the importing. This module decides when the folder is scanned.
"""

import math
import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from farpam.service.options import Config
from farpam.service.parts import DaemonInterface
from farpam.service.sources import SourceKind
from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.declare import Options, option
from farpam_core.options.values import path_text, positive_seconds, text

if TYPE_CHECKING:
    from farpam.service.sources._folder_watcher import FolderWatcher
    from farpam_storage.inbox.importer import Importer

#: Seconds between two scans of files that keep changing. The least lets their lines share a transaction.
_SHORTEST_PAUSE = 0.025
_LONGEST_PAUSE = 5.0
#: While files pour in, scanning them takes at most this share of the time, and importing them the rest.
_BUSY_SCAN_SHARE = 0.25
#: Timed scans take at most this share of a core, however many files there are...
_TIMED_SCAN_SHARE = 0.004
#: ...but their cost puts no more than this many seconds between them.
_SLOWEST_TIMED_SCAN = 60.0


class InboxOptions(Options):
    """Where the inbox is, and how often it is scanned."""

    heading = "Daemon"

    inbox: str | None = option(path_text, "DIR", "The folder to watch. Its files are never changed.")
    scan_interval: float = option(
        positive_seconds,
        "DURATION",
        "Look at the inbox this often, for changes that come with no notice, as on NFS. Default: 2s.",
        default=2.0,
    )


class FileOptions(Options):
    """Which files feed a source."""

    heading = "A source of files"

    files: tuple[str, ...] = option(text, "GLOB", "The files of the inbox that it reads.", repeats=True)


class InboxSource(SourceKind):
    """It works on the writer's thread, where the daemon calls `scan_if_due` and `importer.step` in turn.

    There is an importer even without an inbox, since its steps also derive the events of posted readings.
    For a single run, it does not watch the folder, and scans only when `rescan` asks for that.
    """

    table_options = FileOptions
    top_level_options = InboxOptions

    def __init__(self, daemon: DaemonInterface) -> None:
        super().__init__(daemon)
        self._config = daemon.config
        self.importer = self._new_importer()
        self._watcher: FolderWatcher | None = None
        self._full_scan_due = -math.inf
        self._pauses_until = -math.inf  #: changes wait until then to be scanned

    @staticmethod
    def check(config: Config) -> None:
        inbox = config.inbox
        if inbox is None:
            return
        if inbox.exists() and not inbox.is_dir():
            raise OptionError("`inbox` must be a folder, and {inbox!r} is not", inbox=inbox)
        if inbox.exists() and not os.access(inbox, os.R_OK | os.X_OK):
            raise OptionError("`inbox`: this user may not read {inbox!r}", inbox=inbox)
        if config.state is not None and inbox.resolve() == config.state.resolve():
            raise OptionError("`inbox` and `state` must be different folders")

    @staticmethod
    def warnings(config: Config) -> Iterator[Message]:
        if "scan_interval" in config.document and config.inbox is None:
            yield Message("`scan_interval` is not used: there is no `inbox`.")

    @staticmethod
    def try_out(config: Config) -> Iterator[Message]:
        from farpam.service.sources._trial_import import try_inbox

        return try_inbox(config)

    def start(self) -> None:
        self._watch()

    def reload(self) -> None:
        self.configure(self.daemon.config)

    def stop(self) -> None:
        if self._watcher is not None:
            self._watcher.close()

    def configure(self, config: Config) -> None:
        """Goes on with the inbox and the sources of this configuration."""
        has_moved = config.inbox != self._config.inbox
        self._config = config
        if not has_moved:
            self.importer.configure(list(config.sources.values()))
            return
        self.close()
        self.importer = self._new_importer()
        self._watch()

    def close(self) -> None:
        self.stop()
        self.importer.close()

    @property
    def has_changes(self) -> bool:
        """Whether there is notice of a change that has not been scanned. Any thread may ask."""
        watcher = self._watcher
        return watcher is not None and watcher.has_changes

    @property
    def scan_due(self) -> float:
        """When the next scan is due, by the monotonic clock."""
        return self._pauses_until if self.has_changes else self._full_scan_due

    def rescan(self) -> None:
        """Makes a scan of the whole inbox due."""
        self._full_scan_due = -math.inf

    def scan_if_due(self) -> bool:
        """True if it has scanned, after which the importer may have work."""
        started = time.monotonic()
        if started >= self._full_scan_due:
            self._scan_all()
        elif self.has_changes and started >= self._pauses_until:
            self._scan_changes()
        else:
            return False
        pause = (time.monotonic() - started) / _BUSY_SCAN_SHARE
        self._pauses_until = started + max(_SHORTEST_PAUSE, min(pause, _LONGEST_PAUSE))
        return True

    def _scan_changes(self) -> None:
        assert self._watcher is not None
        changed = self._watcher.take_changes()
        if changed is None:
            self._scan_all()
        else:
            self.importer.scan(changed)

    def _scan_all(self) -> None:
        if self._watcher is not None:
            self._watcher.renew()
            self._watcher.take_changes()  # this scan covers them
        cpu_time = time.thread_time()
        self.importer.scan()
        if self.daemon.once:
            self._full_scan_due = math.inf
            return
        affordable = min((time.thread_time() - cpu_time) / _TIMED_SCAN_SHARE, _SLOWEST_TIMED_SCAN)
        interval = self._config.top_level(InboxOptions).scan_interval
        self._full_scan_due = time.monotonic() + max(interval, affordable)

    def _new_importer(self) -> "Importer":
        from farpam_storage.inbox.importer import Importer

        return Importer(self.daemon.store, self._config.inbox, list(self._config.sources.values()))

    def _watch(self) -> None:
        self._watcher = None
        if self._config.inbox is not None and not self.daemon.once:
            from farpam.service.sources._folder_watcher import FolderWatcher

            self._watcher = FolderWatcher(self._config.inbox, self.daemon.state.folder, self.daemon.wake)
