"""Keeps in memory the snapshots that were last asked for, for as long as their files stay the same."""

from functools import lru_cache
from typing import NamedTuple

from farpam_storage.snapshots import Snapshot, Snapshots
from farpam_storage.state import State

_MOST_CACHED = 3


class SnapshotKey(NamedTuple):
    """The key of a snapshot in the cache. It differs once the file has changed or a newer one has come."""

    state: State
    job: str
    asked: int | None  #: the id that was asked for, or None for the newest that is sound
    id: int  #: `asked`, or else the id of the newest file, or else 0
    n_bytes: int = 0  #: of the file, if there is one
    modified: int = 0  #: when the file was written, in nanoseconds since the epoch

    @classmethod
    def find(cls, state: State, job: str, asked: int | None = None) -> "SnapshotKey":
        """The key as things are on disk now. It costs a listing of the folder, and reads no file."""
        snapshots = Snapshots(state, job)
        id = max(snapshots.ids(), default=0) if asked is None else asked
        try:
            file = snapshots.path(id).stat()
        except FileNotFoundError:
            return cls(state, job, asked, id)
        return cls(state, job, asked, id, file.st_size, file.st_mtime_ns)

    def load(self) -> Snapshot:
        """The snapshot, from the cache if it is there. Raises what `Snapshots.load` does."""
        return _load(self)


def clear() -> None:
    """Drops the snapshots that are in memory."""
    _load.cache_clear()


@lru_cache(maxsize=_MOST_CACHED)
def _load(key: SnapshotKey) -> Snapshot:
    return Snapshots(key.state, key.job).load(key.asked)
