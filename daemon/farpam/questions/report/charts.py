"""The geometry of a report's charts. Their size in the page does not grow with the data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count, takewhile

import numpy as np

from farpam.questions.report.findings import Chart, Tick
from farpam.questions.report.wording import Wording
from farpam_core.data.arrays import Floats, Int64s, first_of_each
from farpam_core.data.bins import envelope
from farpam_core.times import EPOCH, TICKS

#: The plot, in the units of the template's SVG.
WIDTH = 800
HEIGHT = 110
_MOST_TIME_TICKS = 10
_MOST_VALUE_TICKS = 6
#: The steps between the ticks of a time axis, in seconds. Longer ones are whole months.
_CLOCK_STEPS = (
    *(1, 5, 15),
    *(60 * minutes for minutes in (1, 5, 15, 30)),
    *(3600 * hours for hours in (1, 3, 6, 12)),
    *(86_400 * days for days in (1, 2, 4, 7, 14)),
)
_MONTH_STEPS = (1, 2, 3, 6, 12, 24, 60, 120, 1200, 24_000)
_MONTH = 30 * 86_400
#: A stretch is drawn at least this wide, so that a brief one shows.
_LEAST_WIDTH = 1.5


@dataclass(frozen=True)
class Axes:
    start: int
    end: int
    lowest: float
    highest: float

    def x(self, ticks: Int64s) -> Floats:
        return np.clip((ticks - self.start) / max(self.end - self.start, 1), 0, 1) * WIDTH

    def y(self, values: Floats) -> Floats:
        return HEIGHT * (1 - np.clip((values - self.lowest) / ((self.highest - self.lowest) or 1), 0, 1))

    def chart(
        self, caption: str, layers: Sequence[tuple[str, str]], words: Wording, legend: Mapping[str, str]
    ) -> Chart:
        """Empty layers are left out, also of the legend."""
        layers = [(name, path) for name, path in layers if path]
        legend = {name: legend[name] for name, _ in layers if name in legend}
        values = _round_numbers(self.lowest, self.highest, _MOST_VALUE_TICKS)
        value_ticks = list(map(Tick, self.y(values).tolist(), [f"{value:,.6g}" for value in values]))
        return Chart(caption, layers, self._time_ticks(words), value_ticks, legend)

    def _time_ticks(self, words: Wording) -> list[Tick]:
        if not words.dated:
            numbers = _round_numbers(self.start / TICKS, self.end / TICKS, _MOST_TIME_TICKS)
            places = self.x((numbers * TICKS).astype(np.int64))
            return list(map(Tick, places.tolist(), [f"{number:,.10g}" for number in numbers]))
        ticks = []
        for moment, text in _round_moments(words.moment(self.start), words.moment(self.end)):
            time = (moment - EPOCH) // timedelta(microseconds=1)
            ticks.append(Tick(float(self.x(np.array([time]))[0]), text))
        return ticks

    def bars(self, starts: Int64s, width: int, heights: Floats) -> str:
        """A path with a bar for each bin that has a height."""
        is_drawn = heights > 0
        lefts = self.x(starts[is_drawn])
        rights = self.x(starts[is_drawn] + width)
        return _boxes(
            lefts, lefts + 0.85 * (rights - lefts), np.minimum(self.y(heights[is_drawn]), HEIGHT - 1)
        )

    def stretches(self, starts: Int64s, stops: Int64s, top: float = 0) -> str:
        """A path that shades these stretches of time."""
        ends = np.unique(np.column_stack([self.x(starts), self.x(stops)]).round(), axis=0)
        return _boxes(ends[:, 0], ends[:, 1], np.full(len(ends), top))

    def level(self, value: float) -> str:
        return f"M0 {self.y(np.array([value]))[0]:.1f}H{WIDTH}"

    def line(self, time: Int64s, values: Floats) -> str:
        """A path through the lowest and the highest value at each unit of width, so that no peak is lost."""
        x, lows, highs = self._by_column(time, values, values)
        return _path(x.repeat(2), np.column_stack([lows, highs]).ravel())

    def area(self, time: Int64s, lows: Floats, highs: Floats) -> str:
        x, lows, highs = self._by_column(time, lows, highs)
        return _path(np.append(x, x[::-1]), np.append(highs, lows[::-1]))

    def _by_column(self, time: Int64s, lows: Floats, highs: Floats) -> tuple[Floats, Floats, Floats]:
        is_known = ~np.isnan(lows)
        x = self.x(time[is_known]).round()
        firsts = first_of_each(x.astype(np.int32))
        lowest, highest = envelope(lows[is_known], highs[is_known], firsts)
        return x[firsts], self.y(lowest), self.y(highest)


def _path(x: Iterable[float], y: Iterable[float]) -> str:
    points = " ".join(f"{left:.0f} {top:.1f}" for left, top in zip(x, y, strict=True))
    return f"M{points}" if points else ""


def _boxes(lefts: Floats, rights: Floats, tops: Floats) -> str:
    """Each stands on the time axis."""
    widths = np.maximum(rights - lefts, _LEAST_WIDTH)
    boxes = zip(lefts, widths, tops, strict=True)
    return "".join(f"M{left:.1f} {HEIGHT}V{top:.1f}h{width:.1f}V{HEIGHT}z" for left, width, top in boxes)


def _round_numbers(lowest: float, highest: float, most: int) -> Floats:
    if highest <= lowest:
        return np.array([lowest])
    least_step = (highest - lowest) / most
    power = 10 ** np.floor(np.log10(least_step))
    step = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= least_step)
    numbers: Floats = np.arange(np.ceil(lowest / step), np.floor(highest / step) + 1) * step + 0.0  # not -0
    return numbers


def _round_moments(first: datetime, last: datetime) -> Iterator[tuple[datetime, str]]:
    """Round times between the two, each with its text."""
    least_step = (last - first).total_seconds() / _MOST_TIME_TICKS
    midnight = first.replace(hour=0, minute=0, second=0, microsecond=0)
    if least_step > _CLOCK_STEPS[-1]:
        n_months = next(step for step in _MONTH_STEPS if step * _MONTH >= least_step)
        for month in range(0, 12 * last.year + last.month, n_months):
            if month >= 12 * first.year + first.month:
                moment = midnight.replace(year=month // 12, month=month % 12 + 1, day=1)
                yield moment, f"{moment:%b %Y}"
        return
    step = timedelta(seconds=next(step for step in _CLOCK_STEPS if step >= least_step))
    moments = (midnight + number * step for number in count(-((midnight - first) // step)))
    for moment in takewhile(lambda each: each <= last, moments):
        clock = f"{moment:%H:%M:%S}" if step < timedelta(minutes=1) else f"{moment:%H:%M}"
        yield moment, f"{moment.day} {moment:%b}" if clock == "00:00" else clock
