"""Pattern counts that are kept up to date, with a proof of when they hold every frequent pattern.

Counts add over records, so a changed record is walked down the tree twice: its old version to subtract and
its new one to add. The tree has every pattern that reached a *floor*, somewhat below the threshold, when it
was built. It also has the *border*: the patterns that the search counted then and found below the floor. Any
other pattern contains one of the border, or a label that was below the floor. So while none of those reaches
the threshold, nothing is missing.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from farpam_core.data._layout import Layout, count_labels
from farpam_core.data._tree import frequent_part
from farpam_core.data.records import Records
from farpam_core.data.tree import PatternTree
from farpam_core.mining.depthfirst import dispatch
from farpam_core.mining.engines import Census
from farpam_core.runtime._control import Control
from farpam_core.runtime.limits import Limits

#: In events walked, each weighed by how many patterns there are to an event. Less is not worth a thread.
_WORK_PER_THREAD = 2000


class StaleError(Exception):
    """The ledger cannot be sure of the answer, so the records must be searched."""


class Ledger:
    """Answers as a `Census` would, or raises `StaleError`."""

    def __init__(self, census: Census, limits: Limits, floor: int, max_length: int | None) -> None:
        self.n_records, self.n_events, self.dated = census.n_records, census.n_events, census.dated
        self._max_length = max_length
        self._tree = tree = census.search_with_border(limits, floor, max_length)
        self._first_child = np.zeros(len(tree) + 2, np.int32)
        np.cumsum(np.bincount(tree.parent + 1, minlength=len(tree) + 1), out=self._first_child[1:])
        self._is_inner = tree.count >= floor
        self._border_peak = int(tree.count.max(where=~self._is_inner, initial=0))
        self._inner = np.flatnonzero(self._is_inner).astype(np.int32)
        self._inner_parent = self._inner.searchsorted(tree.parent[self._inner], "right").astype(np.int32) - 1
        self._inner_symbol = tree.symbol[self._inner]
        self._numbers = {label: number for number, label in enumerate(tree.labels)}
        self._rare_labels: Counter[str] = Counter()
        self._count_rare_labels(census.records, 1)

    def replace_records(self, old: Records, new: Records, limits: Limits) -> None:
        """If this raises, the ledger is of no more use."""
        self.n_records += len(new) - len(old)
        self.n_events += new.n_events - old.n_events
        self._count_rare_labels(old, -1)
        self._count_rare_labels(new, 1)
        if not self._numbers:
            return

        def kernel(control: Control) -> int:
            peak = 0
            for records, sign in ((old, -1), (new, 1)):
                if len(records.events):
                    layout = self._layout(records, control)
                    peak = dispatch.recount(
                        layout, self._first_child, self._tree.symbol, self._is_inner, self._tree.count, sign
                    )
            return peak

        work = (old.n_events + new.n_events) * (1 + 10 * len(self._inner) // max(self.n_events, 1))
        n_threads = min(limits.n_threads, 1 + work // _WORK_PER_THREAD)
        self._border_peak = max(self._border_peak, replace(limits, n_threads=n_threads).run(kernel))

    def search(
        self, limits: Limits, min_count: int, max_length: int | None, top: int | None = None
    ) -> PatternTree:
        tree = self._tree
        n_levels = min(max_length or len(tree.level_starts), len(tree.level_starts) - 1)
        inner = self._inner[: self._inner.searchsorted(tree.level_starts[n_levels].astype(np.int32))]
        if top is not None and top <= len(inner):
            min_count = max(min_count, int(np.partition(tree.count[inner], -top)[-top]))
        parent, symbol, count = frequent_part(
            inner, self._inner_parent, self._inner_symbol, tree.count, min_count
        )
        if top is None and len(parent) > limits.max_patterns:
            raise limits.too_many_patterns()
        result = PatternTree(tree.labels, parent, symbol, count).without_unused_labels()
        is_cut = self._max_length is not None and (max_length is None or max_length > self._max_length)
        if is_cut and len(result.level_starts) - 1 == self._max_length:
            raise StaleError
        if self._border_peak >= min_count:  # the peak only rises, so it may be out of date
            peak = int(tree.count.max(where=~self._is_inner, initial=0))
            self._border_peak = max(peak, max(self._rare_labels.values(), default=0))
            if self._border_peak >= min_count:
                raise StaleError
        return result

    def single_labels(self, min_count: int, most: int) -> PatternTree:
        raise StaleError

    def _count_rare_labels(self, records: Records, sign: int) -> None:
        for label, count in zip(records.labels, count_labels(records).tolist(), strict=True):
            if count and label not in self._numbers:
                self._rare_labels[label] += sign * count
                self._border_peak = max(self._border_peak, self._rare_labels[label])
                if not self._rare_labels[label]:
                    del self._rare_labels[label]

    def _layout(self, records: Records, control: Control) -> Layout:
        """With the tree's numbers for the labels."""
        numbers = np.array([*(self._numbers.get(label, -1) for label in records.labels), -1], np.int32)
        renumbered = replace(records, labels=self._tree.labels, label_of_code=numbers[records.label_of_code])
        return Layout(renumbered, np.ones(len(self._numbers), np.bool_), control)
