"""One search of some records, at one threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from farpam_core.data._layout import Layout, count_label_times, count_labels
from farpam_core.data.arrays import Int32s
from farpam_core.data.chains import Chain
from farpam_core.data.exposure import Exposure
from farpam_core.data.records import Records
from farpam_core.data.tree import EMPTY_PATTERN, PatternTree
from farpam_core.errors import TooManyLanesError
from farpam_core.mining import _levelwise
from farpam_core.mining.depthfirst import dispatch
from farpam_core.mining.guide import guide_for
from farpam_core.options.mining import LONGEST_PATTERN, MiningOptions
from farpam_core.runtime._control import BORDER_PER_PATTERN, Control
from farpam_core.runtime.limits import Limits

#: The nodes of a `PatternTree` are numbered with 32-bit integers.
_MOST_NODES = 2**31 - 1


class StaleError(Exception):
    """Counts that were kept from an earlier search cannot answer, so the records must be searched."""


def nth_highest(counts: Int32s, n: int) -> int:
    """The highest count if `n` is 1, and so on. There must be at least `n`."""
    return int(np.partition(counts, -n)[-n])


@dataclass(frozen=True)
class RecordSearch:
    """Counts patterns by searching the records."""

    records: Records
    options: MiningOptions  #: the threshold, `top` and `max_length` are given with each search
    chains: Sequence[Chain] = ()  #: it may leave out the patterns that do not pass these filters

    @property
    def n_records(self) -> int:
        return len(self.records)

    @property
    def n_events(self) -> int:
        return self.records.n_events

    @property
    def dated(self) -> bool:
        return self.records.events.dated

    @cached_property
    def has_exact_times(self) -> bool:
        records = self.records
        return records.earliest is records.latest or np.array_equal(records.earliest, records.latest)

    @cached_property
    def exposure(self) -> Exposure | None:
        return Exposure.of(self.records) if self.options.counts_occurrences else None

    def search(
        self,
        limits: Limits,
        min_count: int,
        max_length: int | None,
        top: int | None = None,
        longest: int = LONGEST_PATTERN,
    ) -> PatternTree:
        """All patterns within the threshold and length; with `top`, at least the best so many.

        It raises a `TooLongError` if one of them is longer than `longest`.
        """
        if top is not None:
            # Some patterns are found before better ones displace them, so only memory limits their number.
            limits = replace(limits, max_patterns=_MOST_NODES)
            if top <= len(self.label_counts):  # single labels are patterns too
                min_count = max(min_count, nth_highest(self.label_counts, top))
        return self._search(limits, min_count, max_length, top=top, longest=longest)

    def search_with_border(self, limits: Limits, min_count: int, max_length: int | None) -> PatternTree:
        """The frequent patterns, and the border: those that were counted and are not frequent.

        Any other pattern contains one of the border, or a label that is not frequent.
        """
        n_labels = np.count_nonzero(self.label_counts >= min_count)
        n_pairs = 0 if max_length == 1 else n_labels**2  # every pair is counted
        if n_pairs > BORDER_PER_PATTERN * limits.max_patterns:
            raise limits.too_many_patterns()
        return self._search(limits, min_count, max_length, with_border=True)

    def single_labels(self, min_count: int, most: int) -> PatternTree:
        """Patterns of length 1, at the lowest threshold from `min_count` up that leaves at most `most`."""
        counts = self.label_counts
        if len(counts) > most:
            min_count = max(min_count, nth_highest(counts, most + 1) + 1)
        labels = self.frequent_labels(min_count)
        symbols = np.arange(len(labels), dtype=np.int32)
        parents = np.full_like(symbols, EMPTY_PATTERN)
        return PatternTree(labels, parents, symbols, counts[counts >= min_count])

    @cached_property
    def label_counts(self) -> Int32s:
        if self.options.counts_occurrences:
            return count_label_times(self.records)
        return count_labels(self.records)

    def frequent_labels(self, min_count: int) -> list[str]:
        return [self.records.labels[i] for i in np.flatnonzero(self.label_counts >= min_count).tolist()]

    def _search(
        self,
        limits: Limits,
        min_count: int,
        max_length: int | None,
        *,
        top: int | None = None,
        longest: int = LONGEST_PATTERN,
        with_border: bool = False,
    ) -> PatternTree:
        # The engines look one event beyond the longest pattern allowed, to tell whether any is too long.
        length = longest + 1
        if max_length:
            length = min(length, max_length)
        wanted = self.label_counts >= min_count
        labels = self.frequent_labels(min_count)
        guide = guide_for(self.chains, labels) if self.chains else None

        def kernel(control: Control, may_branch: bool) -> tuple[Int32s, Int32s, Int32s]:
            layout = Layout(self.records, wanted, control)
            if self.options.engine == "levelwise" and not with_border:
                return _levelwise.search(layout, min_count, length, longest)
            search = dispatch.DepthFirstSearch(
                layout, may_branch=may_branch, counts_occurrences=self.options.counts_occurrences
            )
            return search.find(min_count, length, longest, top=top, with_border=with_border, guide=guide)

        try:
            arrays = limits.run(partial(kernel, may_branch=True))
        except TooManyLanesError:
            # Nested intervals gave too many choices. Embeddings are slower, but rule out more of them.
            arrays = limits.run(partial(kernel, may_branch=False))
        return PatternTree(labels, *arrays)
