"""Pattern counts that are kept up to date, with a proof of when they hold every frequent pattern.

Counts add over records, so a changed record is walked down the tree twice: its old version to subtract and
its new one to add. The tree has every pattern that reached a *floor*, somewhat below the threshold, when it
was built; these are its *inner* nodes. It also has the *border*: the patterns that the search counted then
and found below the floor. Any other pattern contains one of the border, or a label that was below the floor.
So while none of those reaches the threshold, nothing is missing.
"""

from collections import Counter
from dataclasses import asdict, replace

import numpy as np

from farpam_core.data._layout import Layout, count_label_times, count_labels
from farpam_core.data._tree import frequent_part
from farpam_core.data.arrays import Int32s
from farpam_core.data.exposure import Exposure
from farpam_core.data.labels import NO_LABEL
from farpam_core.data.records import Records
from farpam_core.data.tree import PatternTree
from farpam_core.mining.depthfirst import dispatch
from farpam_core.mining.engines import RecordSearch, nth_highest
from farpam_core.runtime._control import Control
from farpam_core.runtime.limits import Limits

#: Less work than this is not worth a thread. Each changed event is 1 unit of work, plus `_WORK_PER_PATTERN`
#: times the ratio of inner nodes to all events.
_WORK_PER_THREAD = 2000
_WORK_PER_PATTERN = 10

#: What each record that contains a pattern, or each occurrence, does to its count.
_ADD = 1
_SUBTRACT = -1


class StaleError(Exception):
    """The counts may be missing a frequent pattern, so the records must be searched."""


class BorderCounts:
    """Answers as a `RecordSearch` would, or raises `StaleError`."""

    def __init__(self, source: RecordSearch, limits: Limits, floor: int, max_length: int | None) -> None:
        self.n_records = source.n_records
        self.n_events = source.n_events
        self.dated = source.dated
        self.exposure = source.exposure
        self._counts_occurrences = source.options.counts_occurrences
        self._max_length = max_length

        tree = source.search_with_border(limits, floor, max_length)
        self._tree = tree
        self._first_child = _first_children(tree)
        self._label_numbers = {label: number for number, label in enumerate(tree.labels)}

        # The inner nodes as a tree of their own, since only they can be part of an answer.
        self._is_inner = tree.count >= floor
        self._inner = np.flatnonzero(self._is_inner).astype(np.int32)
        # Each parent's place in `_inner`. Looking from the right leaves the empty pattern at -1.
        self._inner_parent = self._inner.searchsorted(tree.parent[self._inner], "right").astype(np.int32) - 1
        self._inner_symbol = tree.symbol[self._inner]

        self._rare_labels: Counter[str] = Counter()  # the counts of the labels that are not in the tree
        self._border_peak = self._highest_border_count()  # no count of the border or a rare label is higher
        self._count_rare_labels(source.records, _ADD)

    def replace_records(self, old: Records, new: Records, span_change: int, limits: Limits) -> None:
        """Takes the old records out of the counts and puts the new in. If it raises, they are of no use.

        `span_change` is the change in `Exposure.ticks`, which the records do not tell.
        """
        if self.exposure is not None:
            self.exposure = _replaced(self.exposure, old, new, span_change)
        self.n_records += len(new) - len(old)
        self.n_events += new.n_events - old.n_events
        self._count_rare_labels(old, _SUBTRACT)
        self._count_rare_labels(new, _ADD)
        if not self._label_numbers:
            return

        def kernel(control: Control) -> int:
            self._recount(old, _SUBTRACT, control)
            return self._recount(new, _ADD, control)  # only this can raise a count

        work_per_event = 1 + _WORK_PER_PATTERN * len(self._inner) // max(self.n_events, 1)
        work = (old.n_events + new.n_events) * work_per_event
        n_threads = min(limits.n_threads, 1 + work // _WORK_PER_THREAD)
        peak = replace(limits, n_threads=n_threads).run(kernel)
        self._border_peak = max(self._border_peak, peak)

    def search(
        self, limits: Limits, min_count: int, max_length: int | None, top: int | None = None
    ) -> PatternTree:
        tree = self._tree
        inner = self._inner_up_to(max_length)
        if top is not None and top <= len(inner):
            min_count = max(min_count, nth_highest(tree.count[inner], top))
        parent, symbol, count = frequent_part(
            inner, self._inner_parent, self._inner_symbol, tree.count, min_count
        )
        if top is None and len(parent) > limits.max_patterns:
            raise limits.too_many_patterns()
        found = PatternTree(tree.labels, parent, symbol, count).without_unused_labels()
        if self._may_go_beyond_tree(found, max_length) or self._border_reaches(min_count):
            raise StaleError
        return found

    def single_labels(self, min_count: int, most: int) -> PatternTree:
        """That last resort of a cutback is left to a search of the records."""
        raise StaleError

    def _inner_up_to(self, max_length: int | None) -> Int32s:
        if max_length is None:
            return self._inner
        # Given a Python integer, `searchsorted` would first convert the whole array to 64 bits.
        n_nodes = np.int32(self._tree.first_longer_than(max_length))
        return self._inner[: self._inner.searchsorted(n_nodes)]

    def _may_go_beyond_tree(self, found: PatternTree, max_length: int | None) -> bool:
        """Whether patterns are wanted beyond the length that the tree was built to, and some may exist."""
        if self._max_length is None:
            return False
        if max_length is not None and max_length <= self._max_length:
            return False
        longest_found = len(found.level_starts) - 1
        return longest_found == self._max_length

    def _border_reaches(self, min_count: int) -> bool:
        if self._border_peak >= min_count:  # the peak does not follow counts that fall, so look again
            self._border_peak = self._highest_border_count()
        return self._border_peak >= min_count

    def _highest_border_count(self) -> int:
        of_patterns = int(self._tree.count.max(where=~self._is_inner, initial=0))
        of_labels = max(self._rare_labels.values(), default=0)
        return max(of_patterns, of_labels)

    def _count_rare_labels(self, records: Records, weight: int) -> None:
        counts = count_label_times(records) if self._counts_occurrences else count_labels(records)
        for label, count in zip(records.labels, counts.tolist(), strict=True):
            if count and label not in self._label_numbers:
                self._rare_labels[label] += weight * count
                self._border_peak = max(self._border_peak, self._rare_labels[label])
                if not self._rare_labels[label]:
                    del self._rare_labels[label]

    def _recount(self, records: Records, weight: int, control: Control) -> int:
        """Changes the tree's counts, and gives the highest of those on the border that it changed."""
        if not len(records.events):
            return 0
        search = dispatch.DepthFirstSearch(
            self._layout(records, control), may_branch=True, counts_occurrences=self._counts_occurrences
        )
        return search.recount(self._first_child, self._tree.symbol, self._is_inner, self._tree.count, weight)

    def _layout(self, records: Records, control: Control) -> Layout:
        """A layout with the tree's numbers for the labels."""
        numbers = [self._label_numbers.get(label, NO_LABEL) for label in records.labels]
        numbers.append(NO_LABEL)  # as an index, NO_LABEL picks this last entry
        label_of_code = np.array(numbers, np.int32)[records.label_of_code]
        renumbered = replace(records, labels=self._tree.labels, label_of_code=label_of_code)
        return Layout(renumbered, np.ones(len(self._label_numbers), np.bool_), control)


def _replaced(total: Exposure, old: Records, new: Records, span_change: int) -> Exposure:
    lost = asdict(Exposure.of(old))
    gained = asdict(Exposure.of(new))
    sums = {name: value - lost[name] + gained[name] for name, value in asdict(total).items()}
    return replace(Exposure(**sums), ticks=total.ticks + span_change)


def _first_children(tree: PatternTree) -> Int32s:
    """Where the children of the empty pattern start, then those of each node, and then where the last end."""
    n_children = np.bincount(tree.parent + 1, minlength=len(tree) + 1)
    first_child = np.zeros(len(tree) + 2, np.int32)
    np.cumsum(n_children, out=first_child[1:])
    return first_child
