"""The state folder: where things are, who may read them, and its locks. Imports nothing heavy."""

import fcntl
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from farpam_core.errors import FarpamError, OptionError
from farpam_core.messages import Message

DEFAULT_JOB = "default"

#: For so many seconds a starting writer tries to take the lock, since `is_locked` holds it for an instant.
_LOCK_PATIENCE = 0.5
_LOCK_RETRY_SECONDS = 0.02
_PRIVATE_FOLDER = 0o700
_PRIVATE_FILE = 0o600
_GROUP_AND_OTHERS = stat.S_IRWXG | stat.S_IRWXO


class StateError(FarpamError):
    """The state folder cannot be used as it is."""


class LockedError(StateError):
    """Another process is writing to the state folder."""


class DamagedError(StateError):
    """A store, snapshot or checkpoint is not as it was written."""


class NewerVersionError(StateError):
    """A store or snapshot was written by a later release."""


class DiskError(StateError):
    """The disk is full or failing. Nothing was changed, and the same call may be tried again."""


def cannot_write(path: Path, error: OSError) -> DiskError:
    return DiskError("cannot write {path}: {why}", path=path, why=Message.verbatim(error.strerror))


def checked_name(name: str) -> str:
    """Returns the name of a source, job or alert, or refuses it. A job's is also the name of a folder."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise OptionError(
            "{name!r} is not a name of up to 64 letters, digits, - and _ that starts with a letter or digit",
            name=name,
        )
    return name


@dataclass(frozen=True)
class State:
    """A state folder, which need not exist yet."""

    folder: Path

    @cached_property
    def database(self) -> Path:
        return self.folder / "farpam.db"

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def snapshots(self) -> Path:
        return self.folder / "snapshots"

    @property
    def _lock_file(self) -> Path:
        return self.folder / "lock"

    def jobs(self) -> list[str]:
        """The jobs that have published a snapshot."""
        return sorted(path.name for path in self.snapshots.glob("*") if any(path.glob("*.snapshot")))

    def create(self) -> None:
        """Makes the folder if need be, readable by its owner alone.

        A folder that is shared with other things keeps its mode. What farpam puts there is private anyway.
        """
        make_private_folder(self.folder)
        mode = self.folder.stat().st_mode
        is_private = not mode & _GROUP_AND_OTHERS
        is_sticky = mode & stat.S_ISVTX  # like /tmp
        if is_private or is_sticky:
            return
        with suppress(PermissionError, FileNotFoundError):
            is_shared = any(path.lstat().st_mode & _GROUP_AND_OTHERS for path in self.folder.iterdir())
            if not is_shared:
                self.folder.chmod(_PRIVATE_FOLDER)

    # The lock of the one writer.

    def lock(self) -> BinaryIO:
        """Takes the writer's lock, until the returned file is closed or the process ends."""
        self.create()
        file = open_private(self._lock_file, "ab")
        deadline = time.monotonic() + _LOCK_PATIENCE
        while not _try_lock(file, fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                file.close()
                raise self._locked_error()
            time.sleep(_LOCK_RETRY_SECONDS)
        return file

    @contextmanager
    def writers_kept_out(self) -> Iterator[None]:
        """Lets no writer start meanwhile. It writes nothing, and does not count for `is_locked`."""
        if not self._lock_file.exists():  # a copy of the store that no writer has used
            yield
            return
        with self._lock_file.open("rb") as file:
            if not _try_lock(file, fcntl.LOCK_SH):
                raise self._locked_error()
            yield

    def is_locked(self) -> bool:
        """Whether a writer, such as the daemon, is running."""
        try:
            with self._lock_file.open("rb") as file:
                return not _try_lock(file, fcntl.LOCK_SH)
        except (FileNotFoundError, NotADirectoryError):
            return False

    def _locked_error(self) -> LockedError:
        return LockedError("another farpam is already running on {folder}", folder=self.folder)

    # The folder of checkpoints, in which the workers of several jobs write and the store's writer deletes.

    @contextmanager
    def checkpoints_locked(self) -> Iterator[None]:
        """Waits until no other process is changing the folder of checkpoints, and keeps it so meanwhile."""
        make_private_folder(self.checkpoints)
        descriptor = os.open(self.checkpoints, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)

    def discard_checkpoints(self, older_than: float | None = None) -> None:
        """Deletes every job's checkpoint, drafts too, or those written more than some seconds ago."""
        if not self.checkpoints.is_dir():
            return
        with self.checkpoints_locked():
            for path in self.checkpoints.iterdir():
                if older_than is None or path.stat().st_mtime < time.time() - older_than:
                    path.unlink()


def _try_lock(file: BinaryIO, kind: int) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def make_private_folder(folder: Path) -> None:
    """Makes the folder, durably and for its owner alone, unless it is there."""
    if not folder.is_dir():
        folder.mkdir(mode=_PRIVATE_FOLDER, parents=True, exist_ok=True)
        sync_folder(folder.parent)


def open_private(path: Path, mode: str) -> BinaryIO:
    """Opens a binary file which, if it is new, its owner alone can read."""

    def opener(name: str, flags: int) -> int:
        return os.open(name, flags, _PRIVATE_FILE)

    return open(path, mode, opener=opener)  # type: ignore[return-value]


def sync_folder(folder: Path) -> None:
    """Makes it durable that files were made, renamed or deleted in the folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which then appears at `path` whole and durable, or not at all. Raises DiskError.

    One process at a time may write in a folder, so the draft of one that was killed is simply written over.
    """
    draft = path.with_name(".draft")
    try:
        with open_private(draft, "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        raise cannot_write(path, error) from error
    finally:
        draft.unlink(missing_ok=True)
