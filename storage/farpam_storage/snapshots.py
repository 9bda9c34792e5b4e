"""A job's published results: immutable files, numbered from 1, thinned out as they age."""

import os
import re
import time
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np

from farpam_core.analysis.onsets.contrast import Contrast
from farpam_core.data.arrays import Bools
from farpam_core.data.result import Result
from farpam_core.data.tree import JOINED, PatternTree
from farpam_core.options.mining import MiningOptions
from farpam_core.options.onsets import ContrastOptions
from farpam_storage import packing
from farpam_storage.state import (
    DEFAULT_JOB,
    DamagedError,
    NewerVersionError,
    State,
    StateError,
    checked_name,
    make_private_folder,
    replacing,
    sync_folder,
)

MOST_SNAPSHOTS = 100
MOST_BYTES = 512 << 20
_KIND = "farpam snapshot"
#: The key in `extra` that marks what `Snapshots.forget` leaves.
_STAND_IN = "counts_forgotten"
_FILE_NAME = re.compile(r"([0-9]{1,18})\.snapshot")
#: The fields of a snapshot's head, as they are named in the file, and their types.
_HEAD: dict[str, Any] = {
    "id": int,
    "job": str,
    "created": float,
    "position": int,
    "n_events": int,
    "n_records": int,
    "n_patterns": int,
    "min_count": int,
    "max_length": int | None,
    "dated": bool,
    "cutback": str | None,
    "options": dict,
    "extra": dict,
}
#: The options that the snapshots of 0.1.0 leave out where they had these values.
_IMPLIED = {"min_events": 1, "clock": "time", "ties": "any", "engine": "depthfirst"}


class NoSnapshotError(StateError):
    """The job has published nothing yet, or nothing under that id."""


@dataclass(frozen=True)
class SnapshotInfo:
    """What a snapshot says of itself. It is read without the patterns."""

    id: int
    job: str
    created: float  #: seconds since the epoch
    position: int  #: of the store's change log when its events were read
    n_events: int
    n_records: int
    n_patterns: int
    min_count: int
    max_length: int | None
    dated: bool
    cutback: str | None
    options: dict[str, Any]  #: as `MiningOptions.parse` takes them
    extra: dict[str, Any]  #: whatever else the publisher noted, such as the time that mining took


@dataclass(frozen=True)
class Snapshot:
    info: SnapshotInfo
    result: Result
    warning: str | None = None  #: a sentence for the user, if a newer snapshot is damaged


class Snapshots:
    """Any number of processes may read a job's snapshots while one publishes."""

    def __init__(self, state: State, job: str = DEFAULT_JOB) -> None:
        self.state = state
        self.job = checked_name(job)
        self.folder = state.snapshots / job

    def ids(self) -> list[int]:
        """Oldest first. It costs one listing of the folder."""
        try:
            names = os.listdir(self.folder)  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return []
        return sorted(int(match[1]) for match in map(_FILE_NAME.fullmatch, names) if match)

    def history(self) -> list[SnapshotInfo]:
        """Oldest first, without those whose head is damaged."""
        infos = []
        for id in self.ids():
            with suppress(DamagedError, NoSnapshotError):
                infos.append(self.info(id))
        return infos

    def info(self, id: int) -> SnapshotInfo:
        return self._read(id, with_patterns=False)[0]

    def latest_info(self) -> SnapshotInfo | None:
        """Of the newest snapshot whose head is sound. Only `load` checks the patterns too."""
        for id in reversed(self.ids()):
            with suppress(DamagedError, NoSnapshotError):
                return self.info(id)
        return None

    def load(self, id: int | None = None) -> Snapshot:
        """That snapshot, or the newest sound one. Raises NoSnapshotError, DamagedError, NewerVersionError."""
        if id is not None:
            info, result = self._read(id, with_patterns=True)
            assert result is not None
            return Snapshot(info, result)
        damage = None
        ids = self.ids()
        for each in reversed(ids):
            try:
                snapshot = self.load(each)
            except DamagedError as error:
                damage = damage or error
            except NoSnapshotError:
                if self.ids() != ids:  # thinned out since the listing
                    return self.load()
            else:
                return replace(snapshot, warning=f"{damage}; using snapshot {each}" if damage else None)
        raise damage or NoSnapshotError(self._nothing_published())

    def publish(
        self,
        result: Result,
        position: int,
        extra: dict[str, Any] | None = None,
        most_snapshots: int = MOST_SNAPSHOTS,
        most_bytes: int = MOST_BYTES,
    ) -> SnapshotInfo:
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
            extra=extra or {},
        )
        self._write(info, result)
        if ids and self._is_stand_in(ids[0]):
            self.path(ids[0]).unlink(missing_ok=True)
        self._thin([*ids, info.id], most_snapshots, most_bytes)
        return info

    def have_only(self, stored_labels: Set[str]) -> bool:
        """Whether the files are all sound snapshots, with no label that the store has lost."""
        for path in self.folder.iterdir():
            try:
                with path.open("rb") as file, packing.malformed_is_damaged():
                    head, _ = packing.read(file, _KIND, with_arrays=False)
                    if any(_lost_labels(head["labels"], _options(head), stored_labels)):
                        return False
            except StateError:
                return False
        return True

    def forget(self, stored_labels: Set[str]) -> None:
        """Replaces all snapshots by a stand-in: the newest, without the labels that the store has lost.

        Its counts still include the forgotten entities, so the next snapshot that is published deletes it.
        """
        ids = self.ids()
        newest = self.path(max(ids, default=0))
        try:
            snapshot = self.load()
        except StateError:
            with suppress(FileNotFoundError):
                os.truncate(newest, 0)  # it stays, so that its id is not used again
        else:
            result = snapshot.result
            is_lost = _lost_labels(result.tree.labels, result.options, stored_labels)
            result = _without_labels(result, np.array(is_lost, bool))
            extra = snapshot.info.extra | {_STAND_IN: True}
            info = replace(snapshot.info, id=ids[-1] + 1, n_patterns=len(result), extra=extra)
            self._write(info, result)
            newest = self.path(info.id)
        for path in self.folder.iterdir():
            if path != newest:
                path.unlink()
        sync_folder(self.folder)

    def path(self, id: int) -> Path:
        return self.folder / f"{id:010}.snapshot"

    def _write(self, info: SnapshotInfo, result: Result) -> None:
        tree = result.tree
        arrays: packing.Arrays = {"parent": tree.parent, "symbol": tree.symbol, "count": tree.count}
        arrays["nodes"] = result.nodes
        head = {name: getattr(info, name) for name in _HEAD}
        head |= {"options": result.options.stored(), "labels": list(tree.labels)}
        if isinstance(result, Contrast):
            head["n_controls"] = result.n_controls
            arrays |= {"control_count": result.control_count, "adjusted_p": result.adjusted_p.view(np.int64)}
        with replacing(self.path(info.id)) as file:
            packing.write(file, _KIND, head, arrays)

    def _is_stand_in(self, id: int) -> bool:
        try:
            return _STAND_IN in self.info(id).extra
        except StateError:
            return False

    def _thin(self, ids: list[int], most_snapshots: int, most_bytes: int) -> None:
        """Keeps the newest two, and of the rest a spread whose gaps grow with age.

        Age is counted in snapshots, so that a clock that jumps cannot thin out the wrong ones.
        """
        sizes = {}
        for id in ids:
            with suppress(FileNotFoundError):
                sizes[id] = self.path(id).stat().st_size
        ids = list(sizes)
        while len(ids) > 2 and (len(ids) > most_snapshots or sum(sizes.values()) > most_bytes):
            gaps = {i: (ids[i + 1] - ids[i - 1]) / (ids[-1] - ids[i - 1]) for i in range(1, len(ids) - 2)}
            id = ids.pop(min(gaps, key=gaps.__getitem__, default=0))
            del sizes[id]
            self.path(id).unlink(missing_ok=True)

    def _read(self, id: int, with_patterns: bool) -> tuple[SnapshotInfo, Result | None]:
        path = self.path(id)
        try:
            with path.open("rb") as file, packing.malformed_is_damaged():
                head, arrays = packing.read(file, _KIND, with_patterns)
                info = _info(head | {"id": id, "job": self.job})
                return info, _whole_result(info, head, arrays) if with_patterns else None
        except FileNotFoundError:
            kept = self.ids()
            if not kept:
                raise NoSnapshotError(self._nothing_published()) from None
            near = ", ".join(map(str, sorted(sorted(kept, key=lambda each: abs(each - id))[:3])))
            raise NoSnapshotError(
                f"there is no snapshot {id}: the nearest that are kept are {near}"
            ) from None
        except DamagedError as error:
            raise DamagedError(f"snapshot {path} is damaged: {error}") from None
        except NewerVersionError as error:
            raise NewerVersionError(f"snapshot {path} is from a newer version of farpam: {error}") from None

    def _nothing_published(self) -> str:
        if not self.state.folder.is_dir():
            return f"there is no state folder {self.state.folder}"
        if others := [job for job in self.state.jobs() if job != self.job]:
            return f"job {self.job!r} has no snapshot: choose a `job` from {', '.join(others)}"
        return f"there is no snapshot in {self.state.folder} yet"


def _lost_labels(labels: Sequence[str], options: MiningOptions, stored_labels: Set[str]) -> list[bool]:
    """For each label, whether the store no longer has it. The name of a group was never stored."""
    groups = {group.name for group in options.group}
    return [label not in groups and label not in stored_labels for label in labels]


def _without_labels(result: Result, is_lost: Bools) -> Result:
    """The result without some of its labels, and without every pattern that has one of them."""
    tree = result.tree
    codes = tree.symbol & ~JOINED
    is_kept = ~is_lost[codes]
    for level in islice(tree.levels(), 1, None):
        is_kept[level] &= is_kept[tree.parent[level]]
    new_node = is_kept.cumsum(dtype=np.int32) - 1
    parent = np.where(tree.parent < 0, tree.parent, new_node[tree.parent])
    symbol = tree.symbol - is_lost.cumsum(dtype=np.int32)[codes]
    labels = list(compress(tree.labels, ~is_lost))
    tree = PatternTree(labels, parent[is_kept], symbol[is_kept], tree.count[is_kept])
    result = replace(result, tree=tree, nodes=new_node[result.nodes[is_kept[result.nodes]]])
    if isinstance(result, Contrast):
        return replace(
            result, control_count=result.control_count[is_kept], adjusted_p=result.adjusted_p[is_kept]
        )
    return result


def _info(head: dict[str, Any]) -> SnapshotInfo:
    for name, kind in _HEAD.items():
        if not isinstance(head[name], kind):
            raise DamagedError(f"its {name} is malformed")
    info = SnapshotInfo(**{name: head[name] for name in _HEAD})
    return replace(info, options=_options(head).non_default())


def _options(head: dict[str, Any]) -> MiningOptions:
    values = head["options"]
    if "before" in values or "after" in values:
        return ContrastOptions.from_stored(_IMPLIED | {"ties": "strict"} | values)
    return MiningOptions.from_stored(_IMPLIED | values)


def _whole_result(info: SnapshotInfo, head: dict[str, Any], arrays: packing.Arrays) -> Result:
    """A job with `before` or `after` has two more arrays, the second of which holds the bits of doubles."""
    if "n_controls" not in head:
        return _result(info, head, arrays)
    counts, bits = arrays.pop("control_count"), arrays.pop("adjusted_p")
    result = _result(info, head, arrays)
    if not len(counts) == len(adjusted_p := bits.view(np.float64)) == len(result.tree):
        raise DamagedError("its controls are malformed")
    return Contrast.of(result, int(head["n_controls"]), counts, adjusted_p)


def _result(info: SnapshotInfo, head: dict[str, Any], arrays: packing.Arrays) -> Result:
    tree = PatternTree(head["labels"], arrays["parent"], arrays["symbol"], arrays["count"])
    nodes = arrays["nodes"]
    if any(each.dtype != np.int32 for each in arrays.values()) or not _is_sound(tree, nodes, info.n_records):
        raise DamagedError("its patterns are malformed")
    return Result(
        tree,
        nodes,
        info.n_records,
        info.n_events,
        info.min_count,
        info.max_length,
        _options(head),
        info.dated,
        info.cutback,
    )


def _is_sound(tree: PatternTree, nodes: Any, n_records: int) -> bool:
    """Whether every index is in range: the kernels follow them unchecked."""
    n_nodes = len(tree)
    if not isinstance(tree.labels, list) or not set(map(type, tree.labels)) <= {str}:
        return False
    if not n_nodes == len(tree.symbol) == len(tree.count):
        return False
    if n_nodes == 0:
        return len(nodes) == 0
    return bool(
        tree.parent[0] == -1
        and (tree.parent[1:] >= tree.parent[:-1]).all()
        and (tree.parent < np.arange(n_nodes, dtype=np.int32)).all()
        and tree.symbol.min() >= 0
        and (tree.symbol & ~JOINED).max() < len(tree.labels)
        and nodes.min(initial=0) >= 0
        and nodes.max(initial=0) < n_nodes
        and tree.count.min() >= 0
        and tree.count.max() <= n_records
        and (n_records > 0 or len(nodes) == 0)
    )
