"""How many patterns there are at each of several thresholds, uncertainties and windows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from farpam_core.analysis.onsets.spans import records_of
from farpam_core.data.events import Events
from farpam_core.data.records import Records, Rules
from farpam_core.data.result import Result
from farpam_core.errors import LimitError
from farpam_core.mining.mine import limits_of, mine_records, select
from farpam_core.options.analysis import SWEPT_SUPPORTS, SweepOptions
from farpam_core.options.mining import MiningOptions, Uncertainty
from farpam_core.runtime.limits import Progress


@dataclass(frozen=True)
class Point:
    """What mining with these options gives. Past a limit, there is a `failure` in place of the numbers."""

    options: MiningOptions
    n_records: int
    n_patterns: int | None = None
    longest: int | None = None
    failure: LimitError | None = None


def sweep(
    events: Events,
    options: MiningOptions,
    ranges: SweepOptions,
    progress: Callable[[Progress], None] | None = None,
) -> list[Point]:
    """By window, then uncertainty, then threshold falling. `options` fills in what `ranges` leaves out."""
    events = events.distinct()
    widths: list[tuple[Uncertainty, ...]] = [
        (Uncertainty(width),) for width in ranges.tried("uncertainty")
    ] or [options.uncertainty]
    settings = [
        replace(options, window=window, uncertainty=uncertainty, min_support=None, min_count=None, top=None)
        for window, uncertainty in product(ranges.tried("window") or [options.window], widths)
    ]
    for setting in settings if len(events) else ():  # a wrong unit is refused before any time is spent
        Rules.of(setting, events.dated)
        for each in setting.uncertainty:
            each.width.on_clock(events.dated, "uncertainty")
    points: list[Point] = []
    for setting in settings:
        rising = [replace(setting, min_count=count) for count in sorted(ranges.tried("min_count"))] or [
            replace(setting, min_support=share)
            for share in sorted(ranges.tried("min_support") or SWEPT_SUPPORTS)
        ]
        points += reversed(list(_points(records_of(events, setting), rising, progress)))
    return points


def _points(
    records: Records, rising: Sequence[MiningOptions], progress: Callable[[Progress], None] | None
) -> Iterator[Point]:
    """One result, at the lowest threshold that fits the limits, answers for all higher ones."""
    result = None
    for options in rising:
        if result is None:
            every = replace(options, closed=False, maximal=False)
            try:
                result = mine_records(records, every, replace(limits_of(every), progress=progress))
            except LimitError as failure:
                yield Point(options, len(records), failure=failure)
                continue
        kept = _at_threshold(result, options)
        yield Point(options, len(records), len(kept), int(kept.tree.lengths(kept.nodes.max(initial=-1))))


def _at_threshold(result: Result, options: MiningOptions) -> Result:
    min_count = options.threshold(result.n_records)
    frequent = result[: np.count_nonzero(result.counts >= min_count)]
    return select(replace(frequent, min_count=min_count, options=options))
