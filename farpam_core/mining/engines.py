"""One search of some records, at one threshold."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from farpam_core.data._layout import Layout, count_labels
from farpam_core.data.arrays import Int32s
from farpam_core.data.records import Records
from farpam_core.data.tree import PatternTree
from farpam_core.errors import TooManyLanesError
from farpam_core.mining import _levelwise
from farpam_core.mining.depthfirst import dispatch
from farpam_core.options.mining import LONGEST_PATTERN
from farpam_core.runtime._control import Control
from farpam_core.runtime.limits import Limits


@dataclass(frozen=True)
class Census:
    """Counts patterns by searching the records."""

    records: Records
    engine: str = "depthfirst"

    @property
    def n_records(self) -> int:
        return len(self.records)

    @property
    def n_events(self) -> int:
        return self.records.n_events

    @property
    def dated(self) -> bool:
        return self.records.events.dated

    def search(
        self, limits: Limits, min_count: int, max_length: int | None, top: int | None = None
    ) -> PatternTree:
        """All patterns within the threshold and length; with `top`, at least the best so many."""
        if top is not None:
            # Some patterns are found before better ones displace them, so only memory limits their number.
            limits = replace(limits, max_patterns=2**31 - 1)
            if top <= len(self._label_counts):
                min_count = max(min_count, int(np.partition(self._label_counts, -top)[-top]))
        return self._search(limits, min_count, max_length, top or 0, border=False)

    def search_with_border(self, limits: Limits, min_count: int, max_length: int | None) -> PatternTree:
        """Also has some patterns that are not frequent: any that is missing contains one, or a rare label."""
        if (
            max_length != 1
            and np.count_nonzero(self._label_counts >= min_count) ** 2 > 16 * limits.max_patterns
        ):
            raise limits.too_many_patterns()  # every pair of labels would be in it
        return self._search(limits, min_count, max_length, 0, border=True)

    def single_labels(self, min_count: int, most: int) -> PatternTree:
        """Patterns of length 1, at the lowest threshold from `min_count` up that leaves at most `most`."""
        counts = self._label_counts
        if len(counts) > most:
            min_count = max(min_count, int(np.partition(counts, -most - 1)[-most - 1]) + 1)
        labels = self._labels_from(min_count)
        symbols = np.arange(len(labels), dtype=np.int32)
        return PatternTree(labels, np.full_like(symbols, -1), symbols, counts[counts >= min_count])

    @cached_property
    def _label_counts(self) -> Int32s:
        return count_labels(self.records)

    def _labels_from(self, min_count: int) -> list[str]:
        return [self.records.labels[i] for i in np.flatnonzero(self._label_counts >= min_count).tolist()]

    def _search(
        self, limits: Limits, min_count: int, max_length: int | None, top: int, border: bool
    ) -> PatternTree:
        length = min(max_length or LONGEST_PATTERN + 1, LONGEST_PATTERN + 1)
        wanted = self._label_counts >= min_count

        def kernel(control: Control, may_branch: bool = True) -> tuple[Int32s, Int32s, Int32s]:
            layout = Layout(self.records, wanted, control)
            if self.engine == "levelwise" and not border:
                return _levelwise.search(layout, min_count, length, LONGEST_PATTERN)
            return dispatch.search(layout, min_count, length, LONGEST_PATTERN, top, border, may_branch)

        try:
            arrays = limits.run(kernel)
        except TooManyLanesError:  # the matcher is slower, but better at telling which choices are needless
            arrays = limits.run(lambda control: kernel(control, may_branch=False))
        return PatternTree(self._labels_from(min_count), *arrays)
