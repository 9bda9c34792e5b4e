"""What is in the inbox. Nothing here follows a link out of it, or waits for a FIFO."""

import errno
import os
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from farpam_storage.formats.names import FileName
from farpam_storage.sources import Source, source_of

#: The path under which a fault of the inbox itself is reported.
WHOLE_INBOX = "."
_LEADS_OUT = "it is a link that leads out of the inbox"
_NOT_REGULAR = "it is not a regular file"


class Stamp(NamedTuple):
    """While this stays the same, a file is taken to be unchanged."""

    inode: int = 0
    size: int = 0
    modified: int = 0
    changed: int = 0

    @classmethod
    def of(cls, status: os.stat_result) -> "Stamp":
        """Each part fits a signed 64-bit column."""
        return cls(status.st_ino % 2**63, status.st_size, status.st_mtime_ns % 2**63, status.st_ctime_ns)


@dataclass
class Listing:
    files: dict[str, Stamp] = field(default_factory=dict)  #: by path within the inbox
    skipped: dict[str, str] = field(default_factory=dict)  #: with the reason

    def __contains__(self, path: str | None) -> bool:
        return path in self.files or path in self.skipped


class Inbox:
    def __init__(self, folder: Path | None, sources: Sequence[Source], state: Path | None = None) -> None:
        self.folder = folder and folder.absolute()
        self.sources = sources
        self._root = os.path.realpath(folder or "")
        self._state = state and os.path.realpath(state)
        self._sources: dict[str, Source | str] = {}
        self._links: set[str] = set()  #: to files that are read under no other name

    def source_of(self, path: str) -> Source | str:
        """The source that reads a file, or why there is none."""
        if path not in self._sources:
            source = source_of(self.sources, path)
            if source is None:
                self._sources[path] = "no source takes it"
            elif source.read.input_format or FileName.parse(path).format:
                self._sources[path] = source
            else:
                self._sources[path] = "its name is not that of a data file: rename it, or give input_format"
        return self._sources[path]

    def list(self) -> Listing:
        """Leaves out what starts with a dot, which is how rsync and editors name unfinished files."""
        listing = Listing()
        self._root = os.path.realpath(self.folder or "")
        self._links.clear()
        if self.folder:
            self._add_folder(listing, "")
        if len(self._sources) > 2 * (len(listing.files) + len(listing.skipped)) + 1000:
            self._sources.clear()
        return listing

    def list_paths(self, paths: Iterable[str]) -> Listing | None:
        """What `list` gives at and under these paths, and for links, whose targets they may be.

        None if the inbox itself has gone or moved, so that it takes `list` to know.
        """
        if os.path.realpath(self.folder or "") != self._root or not Path(self._root).is_dir():
            return None
        listing = Listing()
        for path in {*paths, *self._links}:
            entry = Path(self._root, path)
            if "/." in f"/{path}" or (self._state and entry.is_relative_to(self._state)):
                continue
            if os.path.isdir(entry) and not os.path.islink(entry):  # noqa: PTH112, PTH114  (they never raise)
                self._add_folder(listing, f"{path}/")
            else:
                self._add(listing, path, entry)
        return listing

    def stamp(self, path: str) -> Stamp:
        """An empty one if the file is not there."""
        try:
            return Stamp.of(Path(f"{self.folder}/{path}").stat())
        except OSError:
            return Stamp()

    def is_link(self, path: str) -> bool:
        return Path(f"{self.folder}/{path}").is_symlink()

    def open(self, path: str) -> tuple[int, Stamp]:
        """A descriptor for reading. It repeats the checks of `list`, as the file may have been swapped."""
        target = os.path.realpath(f"{self.folder}/{path}")
        if not target.startswith(self._root.rstrip("/") + "/"):
            raise OSError(errno.EPERM, _LEADS_OUT)
        descriptor = os.open(target, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY)
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            os.close(descriptor)
            raise OSError(errno.EINVAL, _NOT_REGULAR)
        return descriptor, Stamp.of(status)

    def _add_folder(self, listing: Listing, folder: str) -> None:
        folders = [folder]
        while folders:
            prefix = folders.pop()
            try:
                with os.scandir(f"{self._root}/{prefix}") as entries:
                    for entry in entries:
                        if entry.name.startswith(".") or entry.path == self._state:
                            continue
                        if entry.is_dir(follow_symlinks=False):
                            folders.append(f"{prefix}{entry.name}/")
                        else:
                            self._add(listing, prefix + entry.name, entry)
            except OSError as error:
                if not prefix or not isinstance(error, FileNotFoundError):
                    listing.skipped[prefix or WHOLE_INBOX] = f"the folder cannot be read: {error.strerror}"

    def _add(self, listing: Listing, path: str, entry: os.DirEntry[str] | Path) -> None:
        try:
            if entry.is_symlink():
                target = os.path.relpath(os.path.realpath(entry), self._root)
                if target.split("/")[0] == "..":
                    listing.skipped[path] = _LEADS_OUT
                    return
                if entry.is_dir() or (
                    "/." not in f"/{target}" and isinstance(self.source_of(target), Source)
                ):
                    return  # it is read under its own name
                self._links.add(path)
            status = entry.stat()
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            listing.skipped[path] = str(error.strerror)
            return
        if not stat.S_ISREG(status.st_mode):
            listing.skipped[path] = _NOT_REGULAR
        elif isinstance(source := self.source_of(path), str):
            listing.skipped[path] = source
        else:
            listing.files[path] = Stamp.of(status)
