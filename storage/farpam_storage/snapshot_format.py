"""What the file of one snapshot holds, inside the container of packing.py, and how it is checked.

Its head has the fields of `_HEAD`, the options, the labels, the coverage and any exposure. Its arrays are
the tree of patterns.
"""

from dataclasses import asdict, dataclass
from typing import Any, BinaryIO

import numpy as np

from farpam_core.analysis.onsets.contrast import Contrast
from farpam_core.data.arrays import Int32s
from farpam_core.data.exposure import Exposure
from farpam_core.data.result import Coverage, Result
from farpam_core.data.tree import JOINED, PatternTree
from farpam_core.messages import Message
from farpam_core.options.mining import MiningOptions
from farpam_core.options.onsets import ContrastOptions
from farpam_storage import packing
from farpam_storage.state import DamagedError

_KIND = "farpam snapshot"
#: The fields of the head, as they are named in the file and in `SnapshotInfo`, and their types.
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
#: A file holds every option that is set, so that a new default cannot change what it means. But the files
#: of 0.1.0 left out these options where they had these values.
_IMPLIED = {"min_events": 1, "clock": "time", "ties": "any", "engine": "depthfirst", "count_by": "records"}
_IMPLIED_WITH_ONSETS = _IMPLIED | {"ties": "strict"}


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
    cutback: str | None  #: a sentence that says how the result was cut back, if it was
    options: dict[str, Any]  #: for showing: those that differ from today's defaults
    stored_options: dict[str, Any]  #: for comparing: all that are set, as `MiningOptions.stored` gives them
    extra: dict[str, Any]  #: whatever else the publisher noted, such as the time that mining took
    confirmed: float | None = None  #: when it was last found to hold for later events, if ever


def write(file: BinaryIO, info: SnapshotInfo, result: Result) -> None:
    tree = result.tree
    head = {name: getattr(info, name) for name in _HEAD}
    head["options"] = info.stored_options
    head["labels"] = list(tree.labels)
    head["coverage"] = result.coverage.value
    if result.exposure is not None:  # as text, since a sum may not fit in msgpack's 64 bits
        head["exposure"] = {name: str(value) for name, value in asdict(result.exposure).items()}
    arrays: packing.Arrays = {
        "parent": tree.parent,
        "symbol": tree.symbol,
        "count": tree.count,
        "nodes": result.nodes,
    }
    if isinstance(result, Contrast):
        head["n_controls"] = result.n_controls
        arrays["control_count"] = result.control_count
        arrays["adjusted_p"] = result.adjusted_p.view(np.int64)  # the container takes only integers
        if result.rule_lift is not None:
            arrays["rule_lift"] = result.rule_lift.view(np.int64)
    packing.write(file, _KIND, head, arrays)


def read_info(file: BinaryIO, id: int, job: str) -> SnapshotInfo:
    """Reads the head alone. `id` and `job` come from the file's path, and count for more than the head's."""
    with packing.malformed_is_damaged():
        head, _ = packing.read(file, _KIND, with_arrays=False)
        return _info(head, id, job)


def read(file: BinaryIO, id: int, job: str) -> tuple[SnapshotInfo, Result]:
    """Reads and checks the whole snapshot. Raises DamagedError or NewerVersionError, as `read_info` does."""
    with packing.malformed_is_damaged():
        head, arrays = packing.read(file, _KIND)
        info = _info(head, id, job)
        result = _result(info, head, arrays)
        if "n_controls" in head:  # its job has `before` or `after`
            result = _with_controls(result, head, arrays)
        return info, result


def read_labels(file: BinaryIO) -> tuple[list[str], MiningOptions]:
    """The snapshot's labels and options, from the head alone."""
    with packing.malformed_is_damaged():
        head, _ = packing.read(file, _KIND, with_arrays=False)
        return _labels(head), _options(head)


def _info(head: dict[str, Any], id: int, job: str) -> SnapshotInfo:
    head = head | {"id": id, "job": job}
    for name, kind in _HEAD.items():
        if not isinstance(head[name], kind):
            raise DamagedError("its {name} is malformed", name=Message.verbatim(name))
    options = _options(head)
    fields = {name: head[name] for name in _HEAD}
    fields["options"] = options.non_default()
    return SnapshotInfo(**fields, stored_options=options.stored())


def _options(head: dict[str, Any]) -> MiningOptions:
    values = head["options"]
    if "before" in values or "after" in values:
        return ContrastOptions.from_stored(_IMPLIED_WITH_ONSETS | values)
    return MiningOptions.from_stored(_IMPLIED | values)


def _labels(head: dict[str, Any]) -> list[str]:
    labels = head["labels"]
    if not isinstance(labels, list) or not set(map(type, labels)) <= {str}:
        raise DamagedError("its patterns are malformed")
    return labels


def _result(info: SnapshotInfo, head: dict[str, Any], arrays: packing.Arrays) -> Result:
    tree = PatternTree(_labels(head), arrays["parent"], arrays["symbol"], arrays["count"])
    nodes = arrays["nodes"]
    options = _options(head)
    highest_count = info.n_events if options.counts_occurrences else info.n_records
    if not _is_sound(tree, nodes, highest_count):
        raise DamagedError("its patterns are malformed")
    return Result(
        tree,
        nodes,
        info.n_records,
        info.n_events,
        info.min_count,
        info.max_length,
        options,
        info.dated,
        info.cutback,
        exposure=_exposure(head) if options.counts_occurrences else None,
        coverage=Coverage(head.get("coverage", Coverage.FREQUENT)),  # 0.1.0 wrote none
    )


def _exposure(head: dict[str, Any]) -> Exposure:
    sums = head["exposure"]
    if not all(text.isdecimal() for text in sums.values()):
        raise DamagedError("its exposure is malformed")
    return Exposure(**{name: int(text) for name, text in sums.items()})


def _with_controls(result: Result, head: dict[str, Any], arrays: packing.Arrays) -> Contrast:
    control_count = arrays["control_count"]
    adjusted_p = arrays["adjusted_p"].view(np.float64)
    rule_lift = arrays["rule_lift"].view(np.float64) if "rule_lift" in arrays else None
    columns = [column for column in (control_count, adjusted_p, rule_lift) if column is not None]
    if any(len(column) != len(result.tree) for column in columns):
        raise DamagedError("its controls are malformed")
    return Contrast.of(result, int(head["n_controls"]), control_count, adjusted_p, rule_lift)


def _is_sound(tree: PatternTree, nodes: Int32s, highest_count: int) -> bool:
    """Whether every index and count is in range. The kernels follow them unchecked."""
    if any(array.dtype != np.int32 for array in (tree.parent, tree.symbol, tree.count, nodes)):
        return False
    n_nodes = len(tree)
    if not n_nodes == len(tree.symbol) == len(tree.count):
        return False
    if n_nodes == 0:
        return len(nodes) == 0
    # The nodes are in the order of their parents, and each comes after its own.
    parents_are_sound = (
        tree.parent[0] == -1
        and (tree.parent[1:] >= tree.parent[:-1]).all()
        and (tree.parent < np.arange(n_nodes, dtype=np.int32)).all()
    )
    symbols_are_sound = tree.symbol.min() >= 0 and (tree.symbol & ~JOINED).max() < len(tree.labels)
    counts_are_sound = tree.count.min() >= 0 and tree.count.max() <= highest_count
    nodes_are_sound = len(nodes) == 0 or (highest_count > 0 and nodes.min() >= 0 and nodes.max() < n_nodes)
    return bool(parents_are_sound and symbols_are_sound and counts_are_sound and nodes_are_sound)
