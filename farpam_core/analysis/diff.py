"""What appeared, vanished, rose and fell between two results."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from farpam_core.analysis.counts import RARE, UNSTATED, count_ceiling, counts_in, locate
from farpam_core.data._tree import NOT_FOUND
from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s, offsets_of
from farpam_core.data.rates import rates_of
from farpam_core.data.result import Result
from farpam_core.errors import InputError
from farpam_core.options.analysis import CHANGES, DiffOptions

APPEARED, VANISHED, ROSE, FELL = range(len(CHANGES))
#: Numbers that differ by less than this share differ only by rounding, and count as equal.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Difference:
    """A row for each pattern whose support or rate changed, the greatest change first."""

    before: Result
    after: Result
    change: Int64s  #: an index into CHANGES
    is_old: Bools  #: whether `node` is in the tree of `before` rather than that of `after`
    node: Int32s
    count_before: Int32s  #: or RARE, like the next
    count_after: Int32s
    #: How far the support or rate moved. Where a count is unknown, the least that it can have moved.
    least_change: Floats
    n_too_long: int  #: patterns left out because the other result stops at a shorter length
    n_unstated: int  #: and those left out because it says nothing of them

    def __len__(self) -> int:
        return len(self.node)

    def totals(self) -> dict[str, int]:
        """How many patterns had each kind of change."""
        counts = np.bincount(self.change, minlength=len(CHANGES))
        return dict(zip(CHANGES, counts.tolist(), strict=True))

    @property
    def labels(self) -> list[str]:
        """The labels that the symbols of `spell` refer to."""
        return [*self.after.tree.labels, *self.before.tree.labels]

    def spell(self, rows: slice) -> tuple[Int64s, Int32s]:
        """As `PatternTree.spell`."""
        nodes = self.node[rows]
        is_old = self.is_old[rows]
        new_offsets, new_symbols = self.after.tree.spell(nodes[~is_old])
        old_offsets, old_symbols = self.before.tree.spell(nodes[is_old])
        lengths = np.empty(len(nodes), np.int64)
        lengths[~is_old] = np.diff(new_offsets)
        lengths[is_old] = np.diff(old_offsets)
        is_old_symbol = np.repeat(is_old, lengths)
        symbols = np.empty(len(is_old_symbol), np.int32)
        symbols[~is_old_symbol] = new_symbols
        symbols[is_old_symbol] = old_symbols + len(self.after.tree.labels)
        return offsets_of(lengths), symbols

    def patterns(self, rows: slice) -> list[Any]:
        """The `Pattern.events` of each row."""
        nodes = self.node[rows]
        is_old = self.is_old[rows]
        old = iter(replace(self.before, nodes=nodes[is_old]))
        new = iter(replace(self.after, nodes=nodes[~is_old]))
        return [next(old if is_from_old else new).events for is_from_old in is_old.tolist()]


def diff(
    before: Result,
    after: Result,
    options: DiffOptions | None = None,
    wanted: tuple[Result, Result] | None = None,
) -> Difference:
    """The patterns whose support changed, or under `count_by=occurrences` their rate.

    `wanted` has the patterns of `before` and of `after` that are to be looked at, if not all.
    """
    _check_comparable(before, after)
    options = options or DiffOptions()
    wanted_before, wanted_after = wanted or (before, after)

    # The candidates are all the new patterns, and then the old ones that are not among those.
    new = wanted_after.nodes
    old_of_new = locate(before.tree, after.tree)[new]
    is_paired = np.zeros(len(before.tree), np.bool_)
    is_paired[old_of_new[old_of_new != NOT_FOUND]] = True
    old = wanted_before.nodes[~is_paired[wanted_before.nodes]]

    count_before = np.concatenate([counts_in(before, after.tree, new), counts_in(before, before.tree, old)])
    count_after = np.concatenate([counts_in(after, after.tree, new), counts_in(after, before.tree, old)])
    is_too_long = np.concatenate([_too_long(after, new, before), _too_long(before, old, after)])
    is_unstated = ~is_too_long & ((count_before == UNSTATED) | (count_after == UNSTATED))
    change, moved = _changes(before, count_before, after, count_after)
    whole = _rates_at_most(before, count_before) if before.options.counts_occurrences else 1.0

    rows = np.flatnonzero(~is_too_long & ~is_unstated & _is_shown(change, moved, whole, options))
    rows = rows[np.argsort(-np.abs(moved[rows]), kind="stable")]
    return Difference(
        before,
        after,
        change=change[rows],
        is_old=rows >= len(new),
        node=np.concatenate([new, old])[rows],
        count_before=count_before[rows],
        count_after=count_after[rows],
        least_change=moved[rows],
        n_too_long=int(is_too_long.sum()),
        n_unstated=int(is_unstated.sum()),
    )


def _check_comparable(before: Result, after: Result) -> None:
    if before.options.count_by != after.options.count_by:
        raise InputError(
            "the earlier result counts {before} and the later one {after}, so they cannot be compared",
            "mine both with the same `count_by`",
            before=before.options.count_by,
            after=after.options.count_by,
        )
    if not before.options.counts_occurrences:
        return
    for side, result in (("earlier", before), ("later", after)):
        if not result.observed:
            raise InputError(
                "the {side} result has no rates to compare, since no entity has events at two times",
                side=side,
            )
    if before.dated != after.dated:
        raise InputError("rates over dates cannot be compared with rates over plain numbers")


def _too_long(result: Result, nodes: Int32s, other: Result) -> Bools:
    """Which of the result's nodes are longer than the other result goes."""
    if not other.max_length:
        return np.zeros(len(nodes), np.bool_)
    return nodes >= result.tree.first_longer_than(other.max_length)


def _changes(
    before: Result, count_before: Int32s, after: Result, count_after: Int32s
) -> tuple[Int64s, Floats]:
    """The `change` and the `least_change` of each pattern."""
    appeared = count_before == RARE
    vanished = count_after == RARE
    if before.options.counts_occurrences:
        old_rate = _rates_at_most(before, count_before)
        moved = _rates_at_most(after, count_after) - old_rate
        moved[np.abs(moved) < _ROUNDING * old_rate] = 0
    else:
        old = _counts_at_most(before, count_before)
        new = _counts_at_most(after, count_after)
        n_before = max(before.n_records, 1)
        n_after = max(after.n_records, 1)
        moved = (new * n_before - old * n_after) / (n_before * n_after)  # exactly 0 if the supports are equal
    change = np.select([appeared, vanished, moved > 0], [APPEARED, VANISHED, ROSE], FELL)
    # The threshold may have moved rather than the pattern.
    may_be_unmoved = (appeared & (moved < 0)) | (vanished & (moved > 0))
    return change, np.where(may_be_unmoved, 0, moved)


def _counts_at_most(result: Result, counts: Int32s) -> Int64s:
    """The counts, with an unknown one at the most that it can be."""
    highest = result.n_events if result.options.counts_occurrences else result.n_records
    return np.where(counts == RARE, min(count_ceiling(result) - 1, highest), counts).astype(np.int64)


def _rates_at_most(result: Result, counts: Int32s) -> Floats:
    return rates_of(_counts_at_most(result, counts), result.observed, result.dated)


def _is_shown(change: Int64s, moved: Floats, whole: Floats | float, options: DiffOptions) -> Bools:
    """`whole` is what `min_change` is a share of."""
    is_shown: Bools = (change == APPEARED) | (change == VANISHED) | (moved != 0)
    if options.min_change is not None:
        is_shown &= (moved != 0) & (np.abs(moved) >= whole * float(options.min_change) * (1 - _ROUNDING))
    if options.change:
        is_shown &= np.isin(change, [CHANGES.index(name) for name in options.change])
    return is_shown
