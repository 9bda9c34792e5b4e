"""Notice of changes in the inbox. It only brings a scan forward, so a lost notice loses no data."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Lock

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

log = logging.getLogger(__name__)

#: Past this many changed paths, a scan of everything is as quick.
_MOST_PATHS = 1000
_Kinds = list[type[events.FileSystemEvent]]
_NAME_CHANGES: _Kinds = [
    events.FileCreatedEvent,
    events.FileMovedEvent,
    events.FileDeletedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
    events.DirDeletedEvent,
]
#: Opening and closing are left out, since the daemon's own reads cause them.
_CHANGES: _Kinds = [*_NAME_CHANGES, events.FileModifiedEvent]


class Watch(events.FileSystemEventHandler):
    def __init__(self, inbox: Path, state: Path, wake: Callable[[], None]) -> None:
        self._inbox = inbox
        self._own_files = f"{os.path.realpath(state)}/"
        self._wake = wake
        self._lock = Lock()
        self._changed: set[str] | None = set()  #: within the inbox; None: anything may have changed
        self._observer: BaseObserver | None = None
        self._root = ""  #: the folder that the inbox's path leads to
        self._links: set[str] = set()  #: the symbolic links on the way there
        self._identity: tuple[int, int] | None = None  #: the device and inode of that folder, if it is there

    @property
    def has_news(self) -> bool:
        return self._changed != set()

    def take(self) -> list[Path] | None:
        """The paths that have changed since the last call, or None if it takes a whole scan to know."""
        with self._lock:
            changed, self._changed = self._changed, set()
        return None if changed is None else [self._inbox / path for path in changed]

    def renew(self) -> None:
        """Watches the folder that is now at the inbox's path, and the links that lead to it.

        A watch follows no link, and stays with a folder that was replaced.
        """
        root = os.path.realpath(self._inbox)
        links = _links_to(self._inbox)
        identity = _identity(root)
        has_died = self._observer is not None and not self._observer.is_alive()
        if (root, links, identity) == (self._root, self._links, self._identity) and not has_died:
            return
        self.close()
        self._root, self._links, self._identity = root, links, identity
        self._observer = Observer()
        self._observer.start()
        if identity:
            self._schedule(self._observer, root, _CHANGES, is_recursive=True)
        for folder in {str(Path(link).parent) for link in links}:
            self._schedule(self._observer, folder, _NAME_CHANGES, is_recursive=False)

    def _schedule(self, observer: BaseObserver, folder: str, kinds: _Kinds, is_recursive: bool) -> None:
        try:
            observer.schedule(self, folder, recursive=is_recursive, event_filter=kinds)
        except OSError as error:
            log.warning("%s gives no notice of changes (%s): scanning by the clock", folder, error.strerror)

    def close(self) -> None:
        if self._observer:
            self._observer.stop()
            self._observer.join()
        self._observer = self._identity = None

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = {os.fsdecode(path) for path in (event.src_path, event.dest_path) if path}
        if isinstance(event, events.DirDeletedEvent) and self._root in paths:
            self._identity = (0, 0)  # a new folder may get the same inode
        if self._root in paths or paths & self._links:
            self._note(None)
            return
        inside = f"{self._root.rstrip('/')}/"
        changed = {path.removeprefix(inside) for path in paths if self._is_watched(path, inside)}
        if changed:
            has_folder_left = isinstance(event, events.DirMovedEvent | events.DirDeletedEvent)
            self._note(None if has_folder_left else changed)

    def _is_watched(self, path: str, inside: str) -> bool:
        is_own = self._own_files.startswith(inside) and path.startswith(self._own_files)
        return path.startswith(inside) and not is_own

    def _note(self, changed: set[str] | None) -> None:
        with self._lock:
            had_news = self.has_news
            if changed is None or self._changed is None or len(self._changed) > _MOST_PATHS:
                self._changed = None
            else:
                self._changed |= changed
        if not had_news:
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
        for part in (whole, *whole.parents):
            link = Path(os.path.realpath(part.parent), part.name)
            if str(link) not in links:
                with suppress(OSError):  # it is no link
                    unresolved.append(link.parent / link.readlink())
                    links.add(str(link))
    return links
