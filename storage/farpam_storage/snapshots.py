"""A job's published results: a folder of immutable files, numbered from 1 and thinned out as they age.

snapshot_format.py says what each file holds. When events arrive that change no pattern and no count, the
newest snapshot is *confirmed* instead: a small file beside it, without patterns, says how far it holds.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from farpam_core.data.result import Result
from farpam_core.data.tree import PatternTree
from farpam_core.messages import Message
from farpam_storage import snapshot_format
from farpam_storage.snapshot_format import SnapshotInfo as SnapshotInfo
from farpam_storage.state import (
    DEFAULT_JOB,
    DamagedError,
    NewerVersionError,
    State,
    StateError,
    cannot_write,
    checked_name,
    make_private_folder,
    open_private,
    replacing,
)

#: A job's snapshots are thinned out to stay within both of these.
MOST_SNAPSHOTS = 100
MOST_BYTES = 512 << 20
#: The key in `extra` that marks the snapshot which forgetting leaves: see store/upkeep/stand_ins.py.
STAND_IN = "counts_forgotten"

#: So many of the newest are kept whatever their size, so that one is left if the newest is damaged.
_ALWAYS_KEPT = 2
#: So many ids are suggested in place of one that is not kept.
_MOST_SUGGESTED = 3
#: The key in a confirmation's `extra` for when it was written.
_CONFIRMED = "confirmed"
_FILE_NAME = re.compile(r"([0-9]{1,18})\.snapshot")


class NoSnapshotError(StateError):
    """The job has published nothing yet, or nothing under that id."""


@dataclass(frozen=True)
class Snapshot:
    info: SnapshotInfo
    result: Result
    warning: Message | None = None  #: for the user, if a newer snapshot is damaged


class Snapshots:
    """Any number of processes may read a job's snapshots while one publishes."""

    def __init__(self, state: State, job: str = DEFAULT_JOB) -> None:
        self.state = state
        self.job = checked_name(job)
        self.folder = state.snapshots / job

    def path(self, id: int) -> Path:
        return self.folder / f"{id:010}.snapshot"

    def _confirmation_path(self, id: int) -> Path:
        return self.path(id).with_suffix(".confirmation")

    # Reading.

    def ids(self) -> list[int]:
        """The ids of the kept snapshots, oldest first. It costs one listing of the folder."""
        try:
            names = os.listdir(self.folder)  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted(int(match[1]) for match in map(_FILE_NAME.fullmatch, names) if match)

    def info(self, id: int) -> SnapshotInfo:
        """Reads one snapshot's head. Raises what `load` does."""
        with self._opened(id) as file:
            info = snapshot_format.read_info(file, id, self.job)
        confirmed = self._confirmation_of(info)
        return info if confirmed is None else confirmed.info

    def history(self) -> list[SnapshotInfo]:
        """The heads of all snapshots, oldest first, without those that are damaged."""
        infos = []
        for id in self.ids():
            with suppress(DamagedError, NoSnapshotError):
                infos.append(self.info(id))
        return infos

    def latest_info(self) -> SnapshotInfo | None:
        """The newest head that is sound. Only `load` checks the patterns too."""
        for id in reversed(self.ids()):
            with suppress(DamagedError, NoSnapshotError):
                return self.info(id)
        return None

    def load(self, id: int | None = None) -> Snapshot:
        """That snapshot, or the newest sound one. Raises NoSnapshotError, DamagedError, NewerVersionError."""
        if id is None:
            return self._load_newest()
        with self._opened(id) as file:
            info, result = snapshot_format.read(file, id, self.job)
        confirmed = self._confirmation_of(info)
        if confirmed is None:
            return Snapshot(info, result)
        result = replace(result, n_events=confirmed.result.n_events, exposure=confirmed.result.exposure)
        return Snapshot(confirmed.info, result)

    def _confirmation_of(self, info: SnapshotInfo) -> Snapshot | None:
        """Without one that is sound, the snapshot is still true of the events that it was mined from."""
        try:
            with self._confirmation_path(info.id).open("rb") as file:
                confirmed, result = snapshot_format.read(file, info.id, self.job)
        except (FileNotFoundError, StateError):
            return None
        if confirmed.created != info.created:  # it is that of a deleted snapshot with this id
            return None
        info = replace(
            info,
            position=confirmed.position,
            n_events=confirmed.n_events,
            confirmed=confirmed.extra.get(_CONFIRMED),
        )
        return Snapshot(info, result)

    def _load_newest(self) -> Snapshot:
        first_damage = None
        ids = self.ids()
        for id in reversed(ids):
            try:
                snapshot = self.load(id)
            except DamagedError as error:
                first_damage = first_damage or error
                continue
            except NoSnapshotError:
                if self.ids() != ids:  # thinned out since the listing
                    return self._load_newest()
                continue
            if first_damage is None:
                return snapshot
            warning = Message("{damage}; using snapshot {id}", damage=first_damage.message, id=id)
            return replace(snapshot, warning=warning)
        raise first_damage or self._nothing_published()

    @contextmanager
    def _opened(self, id: int) -> Iterator[BinaryIO]:
        """A snapshot's file. The errors of reading it are given its name."""
        path = self.path(id)
        try:
            with path.open("rb") as file:
                yield file
        except FileNotFoundError:
            raise self._not_kept(id) from None
        except DamagedError as error:
            raise DamagedError("snapshot {path} is damaged: {why}", path=path, why=error.message) from None
        except NewerVersionError as error:
            raise NewerVersionError(
                "snapshot {path} is from a newer version of farpam: {why}", path=path, why=error.message
            ) from None

    def _not_kept(self, id: int) -> NoSnapshotError:
        kept = self.ids()
        if not kept:
            return self._nothing_published()
        nearest = sorted(kept, key=lambda other: abs(other - id))[:_MOST_SUGGESTED]
        return NoSnapshotError(
            "there is no snapshot {id}: the nearest that are kept are {nearest}",
            id=id,
            nearest=Message.verbatim(", ".join(map(str, sorted(nearest)))),
        )

    def _nothing_published(self) -> NoSnapshotError:
        folder = self.state.folder
        if not folder.is_dir():
            return NoSnapshotError("there is no state folder {folder}", folder=folder)
        others = [job for job in self.state.jobs() if job != self.job]
        if others:
            return NoSnapshotError(
                "job {job!r} has no snapshot",
                "choose a `job` from {others}",
                job=Message.verbatim(self.job),
                others=Message.verbatim(", ".join(others)),
            )
        return NoSnapshotError("there is no snapshot in {folder} yet", folder=folder)

    # Writing.

    def publish(self, result: Result, position: int, extra: dict[str, Any] | None = None) -> SnapshotInfo:
        """Makes the result the newest snapshot, durably, and thins out the rest. Raises DiskError."""
        make_private_folder(self.state.snapshots)
        make_private_folder(self.folder)
        ids = self.ids()
        info = SnapshotInfo(
            id=max(ids, default=0) + 1,
            job=self.job,
            created=time.time(),
            position=int(position),
            n_events=int(result.n_events),
            n_records=int(result.n_records),
            n_patterns=len(result),
            min_count=int(result.min_count),
            max_length=None if result.max_length is None else int(result.max_length),
            dated=bool(result.dated),
            cutback=result.cutback,
            options=result.options.non_default(),
            stored_options=result.options.stored(),
            extra=extra or {},
        )
        self.write(info, result)
        if ids and self._is_stand_in(ids[0]):  # it replaced all others, so it can only be the oldest
            self._delete(ids[0])
        self._thin([*ids, info.id])
        return info

    def confirm(self, info: SnapshotInfo, result: Result, position: int) -> SnapshotInfo:
        """Notes that the newest snapshot has the patterns and counts of this later result. Raises DiskError.

        It does not wait for the disk: if the note is lost, the next start of the job writes it again.
        """
        info = replace(info, position=int(position), n_events=int(result.n_events), confirmed=time.time())
        head = replace(info, extra={_CONFIRMED: info.confirmed})
        nothing = np.empty(0, np.int32)
        without_patterns = replace(result, tree=PatternTree([], nothing, nothing, nothing), nodes=nothing)
        path = self._confirmation_path(info.id)
        draft = self.folder / ".draft"
        try:
            with open_private(draft, "wb") as file:
                snapshot_format.write(file, head, without_patterns)
            draft.replace(path)
            now = time.time_ns()
            os.utime(self.path(info.id), ns=(now, now))  # which tells caches to read it again
        except OSError as error:
            raise cannot_write(path, error) from error
        finally:
            draft.unlink(missing_ok=True)
        return info

    def write(self, info: SnapshotInfo, result: Result) -> None:
        """Writes one snapshot, durably, and leaves the others as they are."""
        with replacing(self.path(info.id)) as file:
            snapshot_format.write(file, info, result)

    def _is_stand_in(self, id: int) -> bool:
        try:
            return STAND_IN in self.info(id).extra
        except StateError:
            return False

    def _thin(self, ids: list[int]) -> None:
        """Deletes snapshots until the rest are within MOST_SNAPSHOTS and MOST_BYTES."""
        sizes = {}
        for id in ids:
            with suppress(FileNotFoundError):
                sizes[id] = self.path(id).stat().st_size
        while len(sizes) > _ALWAYS_KEPT and (len(sizes) > MOST_SNAPSHOTS or sum(sizes.values()) > MOST_BYTES):
            id = _least_missed(list(sizes))
            del sizes[id]
            self._delete(id)

    def _delete(self, id: int) -> None:
        self._confirmation_path(id).unlink(missing_ok=True)
        self.path(id).unlink(missing_ok=True)


def _least_missed(ids: list[int]) -> int:
    """The snapshot to delete next, so that the gaps between the rest grow with their age.

    It is the one that would leave the smallest gap for its age. The oldest goes only when no other can.
    Age is counted in snapshots, so that a clock that jumps cannot thin out the wrong ones.
    """
    newest = ids[-1]
    relative_gaps = {}
    for index in range(1, len(ids) - _ALWAYS_KEPT):
        older = ids[index - 1]
        newer = ids[index + 1]
        relative_gaps[ids[index]] = (newer - older) / (newest - older)
    return min(relative_gaps, key=lambda id: relative_gaps[id], default=ids[0])
