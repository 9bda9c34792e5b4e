"""What appeared, vanished, rose and fell between two results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from farpam_core.data._trie import Trie
from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s
from farpam_core.data.result import Result
from farpam_core.data.tree import JOINED
from farpam_core.matching.patterns import PatternSteps, spell_out
from farpam_core.options.analysis import CHANGES, DiffOptions

APPEARED, VANISHED, ROSE, FELL = range(len(CHANGES))
#: In place of a count that is only known to be below the result's threshold.
UNKNOWN = -1


@dataclass(frozen=True, eq=False)
class Difference:
    """A row for each pattern whose support changed, the greatest change first."""

    before: Result
    after: Result
    change: Int64s  #: an index into CHANGES
    node: Int32s  #: in the tree of `after`, or else, as `~node`, in that of `before`
    count_before: Int32s
    count_after: Int32s
    #: How far the support moved. Where a count is unknown, the least that it can have moved.
    least_change: Floats
    n_too_long: int  #: patterns left out because the other result stops at a shorter length

    def __len__(self) -> int:
        return len(self.node)

    def totals(self) -> dict[str, int]:
        return dict(zip(CHANGES, np.bincount(self.change, minlength=len(CHANGES)).tolist(), strict=True))

    @property
    def labels(self) -> list[str]:
        """Those that `spell` refers to."""
        return [*self.after.tree.labels, *self.before.tree.labels]

    def spell(self, rows: slice) -> tuple[Int64s, Int32s]:
        """As `PatternTree.spell`."""
        nodes = self.node[rows]
        is_old = nodes < 0
        new_offsets, new = self.after.tree.spell(nodes[~is_old])
        old_offsets, old = self.before.tree.spell(~nodes[is_old])
        lengths = np.empty(len(nodes), np.int64)
        lengths[~is_old], lengths[is_old] = np.diff(new_offsets), np.diff(old_offsets)
        symbols, is_old = np.empty(len(new) + len(old), np.int32), np.repeat(is_old, lengths)
        symbols[~is_old], symbols[is_old] = new, old + len(self.after.tree.labels)
        return np.append(0, lengths.cumsum()), symbols

    def patterns(self, rows: slice) -> list[Any]:
        nodes = self.node[rows]
        earlier, later = (
            iter(replace(result, nodes=own))
            for result, own in ((self.before, ~nodes[nodes < 0]), (self.after, nodes[nodes >= 0]))
        )
        return [next(earlier if node < 0 else later).events for node in nodes.tolist()]


def diff(
    before: Result,
    after: Result,
    options: DiffOptions | None = None,
    wanted: tuple[Result, Result] | None = None,
) -> Difference:
    """`wanted` has the patterns of each result that are to be looked at, if not all."""
    options = options or DiffOptions()
    old, new = (each.nodes for each in wanted or (before, after))
    old_of_new = _locate(before, after)[new]
    is_paired = np.zeros(len(before.tree) + 1, np.bool_)
    is_paired[old_of_new.clip(-1)] = True
    old = old[~is_paired[old]]
    new_of_old = _locate(after, before)[old]

    node = np.concatenate([new, ~old])
    count_before = _counts(before, np.concatenate([old_of_new, old]))
    count_after = _counts(after, np.concatenate([new, new_of_old]))
    is_too_long = np.concatenate([_too_long(after, new, before), _too_long(before, old, after)])
    change, moved = _changes(before, count_before, after, count_after)
    is_shown = ~is_too_long & ((change < ROSE) | (moved != 0))
    if options.min_change is not None:
        is_shown &= np.abs(moved) >= float(options.min_change) * (1 - 1e-12)
    if options.change:
        is_shown &= np.isin(change, [CHANGES.index(name) for name in options.change])
    rows = np.flatnonzero(is_shown)
    rows = rows[np.argsort(-np.abs(moved[rows]), kind="stable")]
    columns = change[rows], node[rows], count_before[rows], count_after[rows], moved[rows]
    return Difference(before, after, *columns, int(is_too_long.sum()))


def below(result: Result) -> int:
    """A pattern within the result's length that it does not know has a count below this."""
    is_cut_among_equals = result.options.top is not None and len(result) >= result.options.top
    return result.min_count + is_cut_among_equals


def count_of(result: Result, pattern: PatternSteps) -> int | None:
    """None if it is below the threshold or too long. It need not be closed or maximal to be known."""
    labels, _, symbols = spell_out([pattern], result.options.ties)
    symbols = _numbers_in(result, labels)[symbols & ~JOINED] | symbols & JOINED
    trie, node = Trie(result.tree), np.array([-1], np.int32)
    for symbol in symbols.reshape(-1, 1):
        node = trie.children(node, symbol)
    count = int(_counts(result, node)[0])
    return None if count == UNKNOWN else count


def _numbers_in(result: Result, labels: Sequence[str]) -> Int32s:
    numbers = {label: number for number, label in enumerate(result.tree.labels)}
    return np.array([numbers.get(label, len(numbers)) for label in labels], np.int32)


def _locate(result: Result, other: Result) -> Int32s:
    """For each node of the other's tree, the same pattern's node in the result's."""
    return Trie(result.tree).locate(Trie(other.tree), _numbers_in(result, other.tree.labels))


def _counts(result: Result, nodes: Int32s) -> Int32s:
    counts = np.append(result.tree.count, np.int32(0))[nodes.clip(-1)]
    is_known = counts >= below(result)
    if below(result) > result.min_count:  # which others of that count are in the tree is a matter of luck
        is_known |= np.isin(nodes, result.nodes)
    return np.where(is_known, counts, UNKNOWN)


def _too_long(result: Result, nodes: Int32s, other: Result) -> Bools:
    starts = result.tree.level_starts
    return nodes >= int(starts[min(other.max_length or len(starts), len(starts) - 1)])


def _changes(
    before: Result, count_before: Int32s, after: Result, count_after: Int32s
) -> tuple[Int64s, Floats]:
    appeared, vanished = count_before == UNKNOWN, count_after == UNKNOWN
    n_before, n_after = max(before.n_records, 1), max(after.n_records, 1)
    old = np.where(appeared, min(below(before) - 1, before.n_records), count_before).astype(np.int64)
    new = np.where(vanished, min(below(after) - 1, after.n_records), count_after).astype(np.int64)
    moved = (new * n_before - old * n_after) / (n_before * n_after)
    change = np.select([appeared, vanished, moved > 0], [APPEARED, VANISHED, ROSE], FELL)
    # The threshold may have moved rather than the pattern.
    return change, np.where((appeared & (moved < 0)) | (vanished & (moved > 0)), 0, moved)
