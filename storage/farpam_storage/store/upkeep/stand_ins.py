"""Takes the labels that only forgotten entities had out of a job's snapshots.

Snapshots name no entities, but a label may give one away. So all are replaced by one *stand-in*: the newest,
without those labels. Its counts still include the forgotten entities, so the next snapshot deletes it.
"""

import os
from collections.abc import Sequence, Set
from contextlib import suppress
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from farpam_core.analysis.onsets.contrast import Contrast
from farpam_core.data.arrays import Bools
from farpam_core.data.result import Coverage, Result
from farpam_core.data.tree import JOINED, PatternTree
from farpam_core.options.mining import MiningOptions
from farpam_storage import snapshot_format
from farpam_storage.snapshots import STAND_IN, Snapshots
from farpam_storage.state import StateError, sync_folder


def may_have_lost_labels(snapshots: Snapshots, stored_labels: Set[str]) -> bool:
    """Whether any file in the job's folder has a label that the store has lost, or is no sound snapshot."""
    for path in snapshots.folder.iterdir():
        try:
            with path.open("rb") as file:
                labels, options = snapshot_format.read_labels(file)
        except StateError:
            return True
        if _are_lost(labels, options, stored_labels).any():
            return True
    return False


def replace_by_stand_in(snapshots: Snapshots, stored_labels: Set[str]) -> None:
    """Leaves one file in the job's folder: the stand-in, or an empty file if no snapshot is sound."""
    newest_id = max(snapshots.ids(), default=0)
    try:
        snapshot = snapshots.load()
    except StateError:
        kept = snapshots.path(newest_id)  # it stays, so that its id is not used again
        with suppress(FileNotFoundError):
            os.truncate(kept, 0)
    else:
        result = snapshot.result
        result = _without_labels(result, _are_lost(result.tree.labels, result.options, stored_labels))
        extra = snapshot.info.extra | {STAND_IN: True}
        info = replace(snapshot.info, id=newest_id + 1, n_patterns=len(result), extra=extra)
        snapshots.write(info, result)
        kept = snapshots.path(info.id)
    for path in snapshots.folder.iterdir():
        if path != kept:
            path.unlink()
    sync_folder(snapshots.folder)


def _are_lost(labels: Sequence[str], options: MiningOptions, stored_labels: Set[str]) -> Bools:
    """For each label, whether the store no longer has it. The name of a group was never stored."""
    groups = {group.name for group in options.group}
    return np.array([label not in groups and label not in stored_labels for label in labels], bool)


def _without_labels(result: Result, is_lost: Bools) -> Result:
    """The result without some of its labels, and without every pattern that has one of them."""
    tree = result.tree
    label_codes = tree.symbol & ~JOINED
    is_kept = ~is_lost[label_codes]
    for level in islice(tree.levels(), 1, None):  # a node goes with its parent
        is_kept[level] &= is_kept[tree.parent[level]]

    new_number = is_kept.cumsum(dtype=np.int32) - 1
    has_parent = tree.parent >= 0
    parent = np.where(has_parent, new_number[tree.parent], tree.parent)
    n_lost_before = is_lost.cumsum(dtype=np.int32)
    symbol = tree.symbol - n_lost_before[label_codes]
    labels = list(compress(tree.labels, ~is_lost))
    new_tree = PatternTree(labels, parent[is_kept], symbol[is_kept], tree.count[is_kept])

    kept_nodes = result.nodes[is_kept[result.nodes]]
    result = replace(result, tree=new_tree, nodes=new_number[kept_nodes])
    if result.coverage is Coverage.CLOSED and is_lost.any():  # other counts followed from what is lost
        result = replace(result, coverage=Coverage.SOME)
    if isinstance(result, Contrast):
        return replace(
            result,
            control_count=result.control_count[is_kept],
            adjusted_p=result.adjusted_p[is_kept],
            rule_lift=None if result.rule_lift is None else result.rule_lift[is_kept],
        )
    return result
