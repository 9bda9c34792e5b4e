"""Notice of changes in the inbox. It only brings a scan forward, so a lost notice loses no data."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

log = logging.getLogger(__name__)

#: Past this many changed paths, a scan of everything is as quick.
_MOST_PATHS = 1000

_EventKinds = list[type[events.FileSystemEvent]]
_NAME_CHANGES: _EventKinds = [
    events.FileCreatedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]
#: Opening and closing are left out, since the daemon's own reads cause them.
_ALL_CHANGES: _EventKinds = [*_NAME_CHANGES, events.FileModifiedEvent]


class _WatchTarget(NamedTuple):
    """What the inbox's path leads to."""

    folder: str
    links: set[str]  #: the symbolic links on the way there
    identity: tuple[int, int] | None  #: the folder's device and inode; None if it is missing

    @classmethod
    def of(cls, path: Path) -> "_WatchTarget":
        folder = os.path.realpath(path)
        return cls(folder, _links_to(path), _identity(folder))


class FolderWatcher(events.FileSystemEventHandler):
    """Collects the paths that change in the inbox. It watches from the first call of `renew`."""

    def __init__(self, inbox: Path, state: Path, wake: Callable[[], None]) -> None:
        """`wake` is called, on another thread, at the first change after `take_changes`."""
        self._inbox = inbox
        self._state_prefix = f"{os.path.realpath(state)}/"
        self._wake = wake
        self._lock = Lock()
        self._changed: set[str] = set()  #: relative to the inbox
        self._needs_full_scan = False
        self._observer: BaseObserver | None = None
        self._target = _WatchTarget("", set(), None)
        self._was_deleted = False  #: noted since a new folder may get the old one's inode

    @property
    def has_changes(self) -> bool:
        return self._needs_full_scan or bool(self._changed)

    def take_changes(self) -> list[Path] | None:
        """The paths that have changed since the last call, or None if it takes a whole scan to know."""
        with self._lock:
            changed = self._changed
            needs_full_scan = self._needs_full_scan
            self._changed = set()
            self._needs_full_scan = False
        if needs_full_scan:
            return None
        return [self._inbox / path for path in changed]

    def renew(self) -> None:
        """Watches the folder that is now at the inbox's path, and the links that lead to it.

        This must be repeated: the kernel follows no link, and keeps watching a folder that was replaced.
        """
        target = _WatchTarget.of(self._inbox)
        is_watching = self._observer is not None and self._observer.is_alive()
        if is_watching and target == self._target and not self._was_deleted:
            return
        self.close()
        self._target = target
        self._was_deleted = False
        self._observer = Observer()
        self._observer.start()
        if target.identity is not None:
            self._schedule(self._observer, target.folder, _ALL_CHANGES, recursive=True)
        for folder in {str(Path(link).parent) for link in target.links}:
            self._schedule(self._observer, folder, _NAME_CHANGES, recursive=False)

    def close(self) -> None:
        if self._observer is not None:
            self._observer.stop()
            self._observer.join()
        self._observer = None

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        """Called by watchdog, on its thread."""
        target = self._target
        paths = {os.fsdecode(path) for path in (event.src_path, event.dest_path) if path}
        if isinstance(event, events.DirDeletedEvent) and target.folder in paths:
            self._was_deleted = True
        if target.folder in paths or paths & target.links:
            self._note(set(), needs_full_scan=True)
            return
        prefix = f"{target.folder.rstrip('/')}/"
        changed = {path.removeprefix(prefix) for path in paths if self._is_in_inbox(path, prefix)}
        if changed:
            # There is no notice for the files inside a folder that leaves.
            has_folder_left = isinstance(event, events.DirMovedEvent | events.DirDeletedEvent)
            self._note(changed, needs_full_scan=has_folder_left)

    def _schedule(self, observer: BaseObserver, folder: str, kinds: _EventKinds, *, recursive: bool) -> None:
        try:
            observer.schedule(self, folder, recursive=recursive, event_filter=kinds)
        except OSError as error:
            log.warning("%s gives no notice of changes (%s): scanning by the clock", folder, error.strerror)

    def _is_in_inbox(self, path: str, inbox_prefix: str) -> bool:
        """The state folder may lie inside the inbox, and its files do not count."""
        is_state_inside = self._state_prefix.startswith(inbox_prefix)
        if is_state_inside and path.startswith(self._state_prefix):
            return False
        return path.startswith(inbox_prefix)

    def _note(self, changed: set[str], *, needs_full_scan: bool) -> None:
        with self._lock:
            had_changes = self.has_changes
            if needs_full_scan or len(self._changed) > _MOST_PATHS:
                self._needs_full_scan = True
            else:
                self._changed |= changed
        if not had_changes:
            self._wake()


def _identity(folder: str) -> tuple[int, int] | None:
    try:
        found = Path(folder).stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _links_to(path: Path) -> set[str]:
    """The symbolic links that are followed on the way to a path."""
    links = set()
    unresolved = [path.absolute()]
    while unresolved:
        whole = unresolved.pop()
        for step in (whole, *whole.parents):
            link = Path(os.path.realpath(step.parent), step.name)
            if str(link) in links:
                continue
            try:
                destination = link.readlink()
            except OSError:  # it is no link
                continue
            links.add(str(link))
            unresolved.append(link.parent / destination)
    return links
