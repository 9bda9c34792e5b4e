"""The snapshots that were last asked for, kept in memory."""

from functools import lru_cache
from typing import NamedTuple

from farpam_storage.snapshots import Snapshot, Snapshots
from farpam_storage.state import State


class Edition(NamedTuple):
    """One snapshot as it is on disk now. Finding it costs a listing of the folder, and reads no file."""

    state: State
    job: str
    asked: int | None  #: the id, or None for the newest that is sound
    id: int
    n_bytes: int = 0  #: of the file, if there is one
    changed: int = 0

    @classmethod
    def find(cls, state: State, job: str, asked: int | None = None) -> "Edition":
        snapshots = Snapshots(state, job)
        id = max(snapshots.ids(), default=0) if asked is None else asked
        try:
            file = snapshots.path(id).stat()
        except FileNotFoundError:
            return cls(state, job, asked, id)
        return cls(state, job, asked, id, file.st_size, file.st_mtime_ns)

    def load(self) -> Snapshot:
        return _load(self)


def clear() -> None:
    """Drops the snapshots that are in memory."""
    _load.cache_clear()


@lru_cache(maxsize=3)
def _load(edition: Edition) -> Snapshot:
    return Snapshots(edition.state, edition.job).load(edition.asked)
