"""The moments at which records complete the conditions of rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farpam_core.analysis.predict import _completions
from farpam_core.analysis.predict.moments import Moments, window_of
from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.data.records import Records
from farpam_core.matching.occurrences import mirrored, witnesses
from farpam_core.runtime.limits import Limits


@dataclass(frozen=True, eq=False)
class Completions:
    starts: Int64s  #: per condition, and one more: where its moments are
    moments: Int32s  #: rising within each condition

    def among(self, is_kept: Bools) -> "Completions":
        """Only those at some moments."""
        kept = np.flatnonzero(is_kept[self.moments])
        return Completions(kept.searchsorted(self.starts), self.moments[kept])


def completions(
    records: Records, moments: Moments, labels: Sequence[str], conditions: Int32s, limits: Limits
) -> Completions:
    """`conditions` are different rows of labels, filled out with -1. The records have exact times."""
    rules = records.rules
    has_gaps = rules.min_gap or rules.max_gap is not None or rules.max_inner_gap is not None
    if rules.ties == "any" or has_gaps or rules.record_window is not None:
        return _by_matcher(records, moments, labels, conditions, limits)
    parent, label, condition = _trie(conditions, len(labels))
    by_label = label.argsort().astype(np.int32)
    node_start = label[by_label].searchsorted(np.arange(len(labels) + 2))
    trie = node_start, by_label, parent, condition, len(conditions)
    window = window_of(records)
    return Completions(*limits.run(lambda control: _completions.find(control, moments, window, *trie)))


def _trie(conditions: Int32s, n_labels: int) -> tuple[Int32s, Int64s, Int32s]:
    """For each beginning of a condition: its parent, its last label, and the condition that it is, or -1."""
    node, keys = np.full(len(conditions), -1), np.empty(0, np.int64)
    for column in conditions.T:
        goes_on = column >= 0
        level, places = np.unique((node[goes_on] + 1) * n_labels + column[goes_on], return_inverse=True)
        node[goes_on], keys = len(keys) + places, np.append(keys, level)
    condition = np.full(len(keys), -1, np.int32)
    condition[node] = np.arange(len(conditions))
    return (keys // n_labels - 1).astype(np.int32), keys % n_labels, condition


def _by_matcher(
    records: Records, moments: Moments, labels: Sequence[str], conditions: Int32s, limits: Limits
) -> Completions:
    backwards, lengths = conditions[:, ::-1], (conditions >= 0).sum(axis=1)
    offsets, symbols = np.append(0, lengths.cumsum()), backwards[backwards >= 0]
    first_rows, rows = witnesses(mirrored(records), labels, offsets, symbols, limits)
    sizes = np.diff(first_rows) // lengths
    owner, starts = np.repeat(np.arange(len(conditions)), sizes), np.append(0, sizes.cumsum())
    last_rows = rows[first_rows[owner] + (np.arange(len(owner)) - starts[owner]) * lengths[owner]]
    return Completions(starts, np.sort(owner << 32 | moments.of_row[last_rows]).astype(np.int32))
