"""The moments at which records complete the conditions of rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farpam_core.analysis.predict._forecasts import find_completions
from farpam_core.analysis.predict.moments import Moments, window_of
from farpam_core.data.arrays import Bools, Int32s, Int64s, offsets_of
from farpam_core.data.labels import NO_LABEL
from farpam_core.data.records import Records
from farpam_core.data.tree import EMPTY_PATTERN
from farpam_core.matching.occurrences import mirrored, witnesses
from farpam_core.runtime.limits import Limits

_NO_CONDITION = -1


@dataclass(frozen=True, eq=False)
class Completions:
    """For each of some conditions, the moments at which it is completed."""

    starts: Int64s  #: per condition, and one more: where its moments are
    moments: Int32s  #: rising within each condition

    def among(self, is_kept: Bools) -> "Completions":
        """Only the completions at the moments that are kept."""
        kept = np.flatnonzero(is_kept[self.moments])
        return Completions(kept.searchsorted(self.starts), self.moments[kept])


@dataclass(frozen=True, eq=False)
class ConditionTrie:
    """A node for each distinct beginning of some conditions."""

    n_conditions: int
    parent: Int32s  #: per node; perhaps EMPTY_PATTERN
    condition: Int32s  #: per node: the condition that ends at it, or _NO_CONDITION
    label_nodes: Int32s  #: the nodes, by their last labels
    node_start: Int64s  #: per label of `Moments`, and one more: where its nodes are in `label_nodes`

    @classmethod
    def of(cls, conditions: Int32s, n_labels: int) -> "ConditionTrie":
        # The trie grows a level at a time. A node's key packs its parent and its label into one number.
        # It adds 1 to the parent, since EMPTY_PATTERN is -1.
        node_of_condition = np.full(len(conditions), EMPTY_PATTERN)
        keys = np.empty(0, np.int64)
        for column in conditions.T:
            goes_on = column != NO_LABEL
            own_keys = (node_of_condition[goes_on] + 1) * n_labels + column[goes_on]
            level, places = np.unique(own_keys, return_inverse=True)
            node_of_condition[goes_on] = len(keys) + places
            keys = np.append(keys, level)
        parent = (keys // n_labels - 1).astype(np.int32)
        label = keys % n_labels
        condition = np.full(len(keys), _NO_CONDITION, np.int32)
        condition[node_of_condition] = np.arange(len(conditions))
        label_nodes = label.argsort().astype(np.int32)
        n_moment_labels = n_labels + 1  # `Moments` has one more, for all those that are not wanted
        node_start = label[label_nodes].searchsorted(np.arange(n_moment_labels + 1))
        return cls(len(conditions), parent, condition, label_nodes, node_start)


def completions(
    records: Records, moments: Moments, labels: Sequence[str], conditions: Int32s, limits: Limits
) -> Completions:
    """`conditions` are different rows of labels, filled out with NO_LABEL. The records have exact times."""
    constraints = records.constraints
    has_gaps = constraints.min_gap or constraints.max_gap is not None or constraints.max_inner_gap is not None
    if constraints.ties == "any" or has_gaps or constraints.record_window is not None:
        return _by_matcher(records, moments, labels, conditions, limits)
    trie = ConditionTrie.of(conditions, len(labels))
    window = window_of(records)
    return Completions(*limits.run(lambda control: find_completions(control, moments, window, trie)))


def _by_matcher(
    records: Records, moments: Moments, labels: Sequence[str], conditions: Int32s, limits: Limits
) -> Completions:
    """The slower way, for any constraints: matches each condition backwards, from its last event."""
    lengths = (conditions != NO_LABEL).sum(axis=1)
    backwards = conditions[:, ::-1]
    symbols = backwards[backwards != NO_LABEL]
    row_starts, rows = witnesses(mirrored(records), labels, offsets_of(lengths), symbols, limits)

    n_witnesses = np.diff(row_starts) // lengths
    starts = offsets_of(n_witnesses)
    condition = np.repeat(np.arange(len(conditions)), n_witnesses)  # of each witness
    place_in_condition = np.arange(len(condition)) - starts[condition]
    last_rows = rows[row_starts[condition] + place_in_condition * lengths[condition]]
    # With the condition in the high half of a key, one sort orders the moments within each.
    keys = np.sort((condition << 32) | moments.of_row[last_rows])
    return Completions(starts, moments=keys.astype(np.int32))  # the low halves
