"""Counts rules that are given, and not searched for: by the events of their conditions, or by moments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farpam_core.analysis.rules._counting import count_conditions, count_moments
from farpam_core.analysis.rules.chance import Rates
from farpam_core.analysis.rules.counting import GrownPatterns, RuleSet, run_kernel
from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Bools, Int32s, Int64s, offsets_of
from farpam_core.data.labels import NO_LABEL
from farpam_core.data.records import Constraints, Records
from farpam_core.runtime.limits import Limits


class TimesMet(NamedTuple):
    """When a condition was met, in order of record and time. The times are as mined."""

    record: Int64s
    earliest: Int64s
    latest: Int64s


@dataclass(frozen=True, eq=False)
class RuleCounter:
    """Counts given rules in some records. The rules come back in the order given, and are not yet judged."""

    records: Records
    reach: Constraints  #: on the step from a condition to its label
    is_then: Bools  #: per label: whether a rule may end in it
    rates: Rates
    limits: Limits

    @classmethod
    def of(cls, records: Records, reach: Constraints, is_then: Bools, limits: Limits) -> "RuleCounter":
        return cls(records, reach, is_then, Rates.of(records, reach, is_then), limits)

    def after_events(self, conditions: Int32s, then: int) -> RuleSet:
        """The rule of each condition and this label. There is at least one condition, and they may repeat."""
        counts = np.zeros((len(conditions), 1 + len(GrownPatterns._fields)), np.int64)
        order = np.lexsort(conditions.T[::-1])
        padded = np.pad(conditions[order], [(0, 0), (0, 1)], constant_values=NO_LABEL)

        def kernel(layout: Layout) -> Int64s:
            return count_conditions(layout, self.rates, self.reach, padded, then)

        counts[order] = run_kernel(self.records, kernel, self.limits)
        return self._rules(conditions, np.full(len(conditions), then, np.int32), counts)

    def after_moments(self, moments: Sequence[TimesMet], conditions: Int32s, thens: Int32s) -> RuleSet:
        """The rules whose conditions were met at these moments. There must be at least one rule."""
        offsets = offsets_of(np.array([len(each.record) for each in moments]))
        record, earliest, latest = map(np.concatenate, zip(*moments, strict=True))

        def kernel(layout: Layout) -> Int64s:
            return count_moments(layout, self.rates, self.reach, offsets, record, earliest, latest, thens)

        return self._rules(conditions, thens, run_kernel(self.records, kernel, self.limits))

    def _rules(self, conditions: Int32s, thens: Int32s, counts: Int64s) -> RuleSet:
        occurrences, *whole = counts.T
        rules = RuleSet.of(self.records.labels, conditions, occurrences, GrownPatterns(*whole))
        return replace(rules, then=thens)
