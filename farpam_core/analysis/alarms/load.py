"""Alarms over time: in each ten minutes, and in floods. Times are given in rising order."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from farpam_core.analysis.alarms.log import Alarms
from farpam_core.data.arrays import Int64s, begins_run, first_of_each, runs_of
from farpam_core.data.events import Texts
from farpam_core.data.present import present
from farpam_core.times import DAY, TICKS

#: The standard counts alarms in periods of this length, and an operator can manage this many in one.
TEN_MINUTES = 600 * TICKS
MANAGEABLE = 10
#: The standard asks for so much data. No shorter silence sets a few alarms apart as having wrong dates.
ENOUGH_TIME = 30 * DAY
#: A chart has at most so many bars, each of the first of these widths that fits, or else of whole days.
_MOST_BARS = 400
_BAR_WIDTHS = (TEN_MINUTES, DAY // 24, DAY // 4)


class Span(NamedTuple):
    """Whole ten-minute periods of the clock."""

    start: int
    stop: int

    @property
    def ticks(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True, eq=False)
class Load:
    """How many alarms came, and how they bunched."""

    n_alarms: int
    periods: Int64s  #: the start of each ten-minute period that has an alarm
    counts: Int64s  #: the alarms in each of those
    flood_starts: Int64s
    flood_ends: Int64s
    flood_sizes: Int64s


class Flood(NamedTuple):
    start: int  #: the time of its first alarm
    end: int  #: when the last ten minutes with too many alarms were over
    size: int
    entities: list[str]  #: sorted
    first_out: list[str]  #: the labels of all the alarms at its start, sorted


@dataclass(frozen=True, eq=False)
class Chart:
    """Bar i is of the time from `start + i * width`."""

    start: int
    width: int
    alarms: Int64s
    peak: Int64s  #: the most alarms in one of its ten-minute periods
    left: Int64s  #: the alarms that all the remedies would leave


def span_of(times: Int64s) -> Span:
    """From the first alarm to the last, passing over a few that are far from all the others."""
    periods, _ = _periods(times)
    first = present(-periods, dated=False, reach=ENOUGH_TIME)
    last = present(periods, dated=False, reach=ENOUGH_TIME)
    if first is None or last is None:
        return Span(0, 0)
    return Span(-first, last + TEN_MINUTES)


def load_of(times: Int64s) -> Load:
    """A flood is any ten minutes that begin with an alarm and hold too many, with all such that overlap.

    So it does not depend on where the clock's periods fall, and its first alarm is not cut off.
    """
    is_crowded = times[MANAGEABLE:] - times[:-MANAGEABLE] < TEN_MINUTES
    run_starts, run_stops = runs_of(is_crowded)  # which are far fewer
    starts = times[run_starts]
    ends = times[run_stops - 1] + TEN_MINUTES
    begins_flood = np.ones(len(starts), np.bool_)
    begins_flood[1:] = starts[1:] >= ends[:-1]
    starts = starts[begins_flood]
    ends = ends[np.roll(begins_flood, -1)]
    sizes = times.searchsorted(ends) - times.searchsorted(starts)
    return Load(len(times), *_periods(times), starts, ends, sizes)


def _periods(times: Int64s) -> tuple[Int64s, Int64s]:
    period = times // TEN_MINUTES
    firsts = first_of_each(period)
    return period[firsts] * TEN_MINUTES, np.diff(firsts, append=len(times))


def floods_of(alarms: Alarms, load: Load) -> list[Flood]:
    """In order of time."""
    starts = load.flood_starts
    if not len(starts):
        return []
    flood = starts.searchsorted(alarms.time, side="right") - 1
    is_inside = (flood >= 0) & (alarms.time < load.flood_ends[flood])
    # An entity's first alarm since the start of a flood tells whether it has any in it.
    entrants = np.flatnonzero(is_inside & (begins_run(flood) | begins_run(alarms.entity.codes)))
    first_outs = np.flatnonzero(alarms.time == starts[flood])
    entities = _names_by_flood(flood[entrants], alarms.entity.take(entrants))
    labels = _names_by_flood(flood[first_outs], alarms.label.take(first_outs))
    numbers = starts.tolist(), load.flood_ends.tolist(), load.flood_sizes.tolist()
    return list(map(Flood, *numbers, entities, labels))


def _names_by_flood(flood: Int64s, texts: Texts) -> list[list[str]]:
    """The distinct names of each flood's rows, sorted. Every flood has a row."""
    texts = texts.with_sorted_names()
    names = texts.names
    pairs = np.sort(flood * len(names) + texts.codes)
    flood, codes = np.divmod(pairs[begins_run(pairs)], len(names))
    listed = np.array(names, object)[codes].tolist()
    bounds = [*first_of_each(flood).tolist(), len(listed)]
    return [listed[start:stop] for start, stop in pairwise(bounds)]


def chart_of(span: Span, load: Load, left: Load) -> Chart:
    whole_days = DAY * (span.ticks // (DAY * _MOST_BARS) + 1)
    width = next((each for each in _BAR_WIDTHS if span.ticks <= each * _MOST_BARS), whole_days)
    start = span.start - span.start % min(width, DAY)
    n_bars = len(range(start, span.stop, width))

    def bars(of: Load, combine: np.ufunc) -> Int64s:
        heights = np.zeros(n_bars, np.int64)
        combine.at(heights, (of.periods - start) // width, of.counts)
        return heights

    return Chart(start, width, bars(load, np.add), bars(load, np.maximum), bars(left, np.add))
