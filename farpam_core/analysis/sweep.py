"""How many patterns there are at each of several thresholds, uncertainties and windows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from farpam_core.analysis.onsets.spans import records_of
from farpam_core.data.events import Events
from farpam_core.data.records import Constraints, Records
from farpam_core.data.result import Result
from farpam_core.errors import LimitError
from farpam_core.mining.condense import condense
from farpam_core.mining.engines import RecordSearch
from farpam_core.mining.mine import limits_of, mine_records
from farpam_core.options.analysis import SWEPT_SUPPORTS, SweepOptions
from farpam_core.options.mining import MiningOptions, Uncertainty
from farpam_core.runtime.limits import Limits, SearchProgress

#: The thresholds from which a sweep of occurrences chooses, if it is given none.
_ROUND_COUNTS = [digit * 10**power for power in range(9) for digit in (2, 5, 10)]


@dataclass(frozen=True)
class SweepPoint:
    """What mining with these options gives. Past a limit, there is a `failure` in place of the numbers."""

    options: MiningOptions
    n_records: int
    n_patterns: int | None = None
    longest: int | None = None
    failure: LimitError | None = None

    @property
    def min_support(self) -> float | None:
        """The threshold as a share, also where it was given as a count of records."""
        if self.options.counts_occurrences:
            return None
        return float(self.options.min_support or self.min_count / max(self.n_records, 1))

    @property
    def min_count(self) -> int:
        return self.options.threshold(self.n_records)


def sweep(
    events: Events,
    options: MiningOptions,
    ranges: SweepOptions,
    progress: Callable[[SearchProgress], None] | None = None,
) -> list[SweepPoint]:
    """A point for each combination in `ranges`: by window, then uncertainty, then threshold falling.

    `options` fills in what `ranges` leaves out.
    """
    events = events.distinct()
    settings = _settings(options, ranges)
    if len(events):
        for setting in settings:  # a wrong unit is refused before any time is spent
            Constraints.of(setting, events.dated)
            for uncertainty in setting.uncertainty:
                uncertainty.width.on_clock(events.dated, "uncertainty")
    points: list[SweepPoint] = []
    for setting in settings:
        records = records_of(events, setting)
        rising = list(_points(records, _with_thresholds(records, setting, ranges), progress))
        points.extend(reversed(rising))
    return points


def _settings(options: MiningOptions, ranges: SweepOptions) -> list[MiningOptions]:
    """The options for each window and uncertainty, as yet without a threshold."""
    windows = ranges.tried("window") or [options.window]
    uncertainties: list[tuple[Uncertainty, ...]] = [options.uncertainty]
    widths = ranges.tried("uncertainty")
    if widths:
        uncertainties = [(Uncertainty(width),) for width in widths]
    return [
        replace(options, window=window, uncertainty=uncertainty, min_support=None, min_count=None, top=None)
        for window, uncertainty in product(windows, uncertainties)
    ]


def _with_thresholds(records: Records, setting: MiningOptions, ranges: SweepOptions) -> list[MiningOptions]:
    """The setting with each threshold, rising."""
    counts = ranges.tried("min_count")
    if setting.counts_occurrences and not (counts or ranges.min_support):
        counts = _round_counts(int(RecordSearch(records, setting).label_counts.max(initial=0)))
    if counts:
        return [replace(setting, min_count=count) for count in sorted(counts)]
    supports = ranges.tried("min_support") or SWEPT_SUPPORTS
    return [replace(setting, min_support=support) for support in sorted(supports)]


def _round_counts(highest: int) -> list[int]:
    """The last few round counts up to the highest that any pattern has, and at least one."""
    reached = [count for count in _ROUND_COUNTS if count <= highest]
    return reached[-len(SWEPT_SUPPORTS) :] or _ROUND_COUNTS[:1]


def _points(
    records: Records, rising: Sequence[MiningOptions], progress: Callable[[SearchProgress], None] | None
) -> Iterator[SweepPoint]:
    """One result, at the lowest threshold that fits the limits, answers for all higher ones."""
    result = None
    for options in rising:
        if result is None:
            # Whether a pattern is maximal depends on the threshold. Whether it is closed does not.
            shared = replace(options, closed=options.closed or options.maximal, maximal=False)
            limits = replace(limits_of(shared), progress=progress)
            try:
                result = mine_records(records, shared, limits)
            except LimitError as failure:
                yield SweepPoint(options, len(records), failure=failure)
                continue
        kept = _at_threshold(result, options)
        longest = int(kept.tree.lengths(kept.nodes.max())) if len(kept) else 0  # nodes are by length
        yield SweepPoint(options, len(records), n_patterns=len(kept), longest=longest)


def _at_threshold(result: Result, options: MiningOptions) -> Result:
    """What mining with these options would give, from a result with a threshold that is no higher."""
    min_count = options.threshold(result.n_records)
    frequent = result[: np.count_nonzero(result.counts >= min_count)]
    frequent = replace(frequent, min_count=min_count, options=options)
    return condense(frequent, Limits.of(options)) if options.maximal else frequent
