"""Pattern counts that are kept up to date, with a proof of when they hold every frequent pattern.

Counts add over records, so a changed record is walked down the tree twice: its old version to subtract and
its new one to add. The tree has every pattern that reached a *floor*, somewhat below the threshold, when it
was built; these are its *inner* nodes. It also has the *border*: the patterns that the search counted then
and found below the floor. Any other pattern contains one of the border, or a label that was below the floor.
So while none of those reaches the threshold, nothing is missing. Nor is it if one does that is as
long as any that is wanted: that one just becomes an inner node.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from farpam_core.data._layout import Layout, count_label_times, count_labels
from farpam_core.data._tree import Trie, frequent_part
from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.exposure import Exposure
from farpam_core.data.labels import NO_LABEL, renumber
from farpam_core.data.records import Records
from farpam_core.data.tree import EMPTY_PATTERN, JOINED, PatternTree
from farpam_core.mining.depthfirst import dispatch
from farpam_core.mining.engines import RecordSearch, StaleError, nth_highest
from farpam_core.runtime._control import Control
from farpam_core.runtime.limits import Limits

#: Less work than this is not worth a thread. Each changed event is 1 unit of work, plus `_WORK_PER_PATTERN`
#: times the ratio of inner nodes to all events.
_WORK_PER_THREAD = 2000
_WORK_PER_PATTERN = 10

_NO_LIMIT = 2**40

#: What each record that contains a pattern, or each occurrence, does to its count.
ADD = 1
SUBTRACT = -1


class BorderCounts:
    """Answers as a `RecordSearch` would, or raises `StaleError`. If a change raises, they are of no use."""

    def __init__(self, source: RecordSearch, tree: PatternTree, floor: int, max_length: int | None) -> None:
        """`tree` is what `search_with_border` gave for this floor and length. It may have witnesses too."""
        self.n_records = source.n_records
        self.n_events = source.n_events
        self.dated = source.dated
        self.exposure = source.exposure
        self.counts_occurrences = source.options.counts_occurrences
        self.has_changed = True  #: whether any count may have changed since this was last set to False
        self._floor = floor
        self._max_length = max_length

        self._tree = tree
        self._first_child = _first_children(tree)
        self._label_numbers = {label: number for number, label in enumerate(tree.labels)}
        self._is_inner = tree.count >= floor
        self._list_inner()

        self._rare_labels: Counter[str] = Counter()  # the counts of the labels that are not in the tree
        self._border_peak = self._highest_border_count()  # no count of the border or a rare label is higher
        self.add_rare_labels(source.records, ADD)

    @property
    def n_nodes(self) -> int:
        return len(self._tree)

    # Changing them.

    def replace_records(self, old: Records, new: Records, limits: Limits) -> None:
        """Takes the old records out of the counts and puts the new in."""
        self.n_records += len(new) - len(old)
        self.has_changed |= len(old) + len(new) > 0
        self.replace_in_exposure(old, new)
        self.add_rare_labels(old, SUBTRACT)
        self.add_rare_labels(new, ADD)

        def kernel(control: Control) -> int:  # one for both, as its threads take a while to start
            self._walk(old, SUBTRACT, self._tree.count, None, control)
            return self._walk(new, ADD, self._tree.count, None, control)  # only this can raise a count

        peak = self._run(kernel, len(old.events) + len(new.events), limits)
        self._border_peak = max(self._border_peak, peak)

    def replace_in_exposure(self, old: Records, new: Records) -> None:
        """For all but `ticks`, which no part of an entity's events can tell."""
        if self.exposure is not None:
            lost = asdict(Exposure.of(old))
            gained = asdict(Exposure.of(new))
            sums = {name: value - lost[name] + gained[name] for name, value in asdict(self.exposure).items()}
            self.exposure = replace(Exposure(**sums), ticks=self.exposure.ticks)

    def add_to_ticks(self, ticks: int) -> None:
        if self.exposure is not None:
            self.exposure = replace(self.exposure, ticks=self.exposure.ticks + ticks)

    def add_rare_labels(self, records: Records, weight: int) -> None:
        counts = count_label_times(records) if self.counts_occurrences else count_labels(records)
        for label, count in zip(records.labels, counts.tolist(), strict=True):
            self.add_to_rare_label(label, weight * count)

    def add_to_rare_label(self, label: str, amount: int) -> None:
        """It passes over a label that is in the tree."""
        if amount and label not in self._label_numbers:
            self.has_changed = True
            self._rare_labels[label] += amount
            self._border_peak = max(self._border_peak, self._rare_labels[label])
            if not self._rare_labels[label]:
                del self._rare_labels[label]

    def add_patterns(self, records: Records, weight: int, limits: Limits, cuts: Int64s | None = None) -> None:
        """Changes the counts of the tree. `DepthFirstSearch.recount` explains `cuts`."""
        self.has_changed |= len(records.events) > 0
        peak = self.recount(records, weight, limits, self._tree.count, cuts)
        self._border_peak = max(self._border_peak, peak)

    def add_to_nodes(self, nodes: Int64s, amounts: Int64s) -> None:
        self.has_changed |= len(nodes) > 0
        self._tree.count[nodes] += amounts
        peak = self._tree.count[nodes].max(where=~self._is_inner[nodes], initial=0)
        self._border_peak = max(self._border_peak, int(peak))

    def recount(
        self, records: Records, weight: int, limits: Limits, into: Int32s, cuts: Int64s | None = None
    ) -> int:
        """Changes a count for each node, and gives the highest of those on the border that it changed."""
        return self._run(partial(self._walk, records, weight, into, cuts), len(records.events), limits)

    def _run(self, kernel: Callable[[Control], int], n_events: int, limits: Limits) -> int:
        """Runs a kernel that recounts so many events, unless there is nothing to count."""
        if not n_events or not self._label_numbers:
            return 0
        work_per_event = 1 + _WORK_PER_PATTERN * len(self._inner) // max(self.n_events, 1)
        n_threads = min(limits.n_threads, 1 + n_events * work_per_event // _WORK_PER_THREAD)
        # It lists no patterns, but the pairs of labels that it comes across would count as such.
        return replace(limits, n_threads=n_threads, max_patterns=_NO_LIMIT).run(kernel)

    def _walk(
        self, records: Records, weight: int, into: Int32s, cuts: Int64s | None, control: Control
    ) -> int:
        if not len(records.events):
            return 0
        search = dispatch.DepthFirstSearch(
            self._layout(records, control), may_branch=True, counts_occurrences=self.counts_occurrences
        )
        return search.recount(self._first_child, self._tree.symbol, self._is_inner, into, weight, cuts)

    # Answering.

    def search(
        self, limits: Limits, min_count: int, max_length: int | None, top: int | None = None
    ) -> PatternTree:
        tree = self._tree
        if top is not None and self._max_length is not None and self._n_in_all_records() >= top:
            max_length = min(max_length or self._max_length, self._max_length)  # a tie goes to the shorter
        inner = self._inner_up_to(max_length)
        if top is not None and top <= len(inner):
            min_count = max(min_count, nth_highest(tree.count[inner], top))
        if self._border_peak >= min_count and self._take_in_longest():
            return self.search(limits, min_count, max_length, top)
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

    def _list_inner(self) -> None:
        """Lists the inner nodes as a tree of their own, since only they can be part of an answer."""
        self._inner = np.flatnonzero(self._is_inner).astype(np.int32)
        place = np.empty(self.n_nodes + 1, np.int32)  # of each inner node in that list
        place[self._inner] = np.arange(len(self._inner), dtype=np.int32)
        place[EMPTY_PATTERN] = EMPTY_PATTERN
        self._inner_parent = place[self._tree.parent[self._inner]]
        self._inner_symbol = self._tree.symbol[self._inner]

    def _take_in_longest(self) -> bool:
        """Makes inner nodes of the longest ones that have reached the floor. Says whether there were any."""
        if self._max_length is None:
            return False
        longest = slice(self._tree.first_longer_than(self._max_length - 1), None)
        has_risen = (self._tree.count[longest] >= self._floor) & ~self._is_inner[longest]
        if not has_risen.any():
            return False
        self._is_inner[longest] |= has_risen
        self._list_inner()
        self._border_peak = self._highest_border_count()
        return True

    def _inner_up_to(self, max_length: int | None) -> Int32s:
        if max_length is None:
            return self._inner
        # Given a Python integer, `searchsorted` would first convert the whole array to 64 bits.
        n_nodes = np.int32(self._tree.first_longer_than(max_length))
        return self._inner[: self._inner.searchsorted(n_nodes)]

    def _n_in_all_records(self) -> int:
        """How many patterns, up to the length that the tree was built to, have a count that none can pass."""
        if self.counts_occurrences:
            return 0
        return int(np.count_nonzero(self._tree.count[self._inner_up_to(self._max_length)] == self.n_records))

    def _may_go_beyond_tree(self, found: PatternTree, max_length: int | None) -> bool:
        """Whether patterns are wanted beyond the length that the tree was built to, and some may exist."""
        if self._max_length is None:
            return False
        if max_length is not None and max_length <= self._max_length:
            return False
        longest_found = len(found.level_starts) - 1
        return longest_found >= self._max_length

    def _border_reaches(self, min_count: int) -> bool:
        if self._border_peak >= min_count:  # the peak does not follow counts that fall, so look again
            self._border_peak = self._highest_border_count()
        return self._border_peak >= min_count

    def _highest_border_count(self) -> int:
        of_patterns = int(self._tree.count.max(where=~self._is_inner, initial=0))
        of_labels = max(self._rare_labels.values(), default=0)
        return max(of_patterns, of_labels)

    def _layout(self, records: Records, control: Control) -> Layout:
        """A layout with the tree's numbers for the labels."""
        numbers = [self._label_numbers.get(label, NO_LABEL) for label in records.labels]
        numbers.append(NO_LABEL)  # as an index, NO_LABEL picks this last entry
        label_of_code = np.array(numbers, np.int32)[records.label_of_code]
        renumbered = replace(records, labels=self._tree.labels, label_of_code=label_of_code)
        return Layout(renumbered, np.ones(len(self._label_numbers), np.bool_), control)


def with_witnesses(tree: PatternTree, best: PatternTree, length: int) -> PatternTree:
    """A tree of patterns up to this length, and those of `best` that have one more event.

    The tree must have all the labels and shorter patterns of `best`. While the two together have more than
    `max_patterns` that are frequent, they prove that a result must still be cut back to this length.
    """
    own_label = renumber(best.labels, tree.labels)
    own_node = Trie(tree).locate(Trie(best), own_label)
    longer = slice(best.first_longer_than(length), None)
    symbol = best.symbol[longer]
    return PatternTree(
        tree.labels,
        np.append(tree.parent, own_node[best.parent[longer]]),
        np.append(tree.symbol, own_label[symbol & ~JOINED] | (symbol & JOINED)),
        np.append(tree.count, best.count[longer]),
    )


def _first_children(tree: PatternTree) -> Int32s:
    """Where the children of the empty pattern start, then those of each node, and then where the last end."""
    n_children = np.bincount(tree.parent + 1, minlength=len(tree) + 1)
    first_child = np.zeros(len(tree) + 2, np.int32)
    np.cumsum(n_children, out=first_child[1:])
    return first_child
