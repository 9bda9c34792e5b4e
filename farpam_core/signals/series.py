"""Readings sorted into series: one for each entity and signal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from farpam_core.data.arrays import Floats, Int32s, Int64s
from farpam_core.data.events import Texts
from farpam_core.signals._series import one_per_time, sort_readings
from farpam_core.signals._series import search_runs as search_runs
from farpam_core.signals.readings import Readings

_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)[.,]0+")


@dataclass(frozen=True, eq=False)
class Runs:
    """Several series end to end: series i has the rows from `offsets[i]` to `offsets[i + 1]`, by time."""

    offsets: Int64s
    time: Int64s
    value: Floats

    def take(self, rows: Int64s, offsets: Int64s) -> Self:
        return replace(self, offsets=offsets, time=self.time[rows], value=self.value[rows])

    def without_first(self, n_rows: Int64s) -> Self:
        """Leaves out so many rows at the start of each series."""
        return (
            self.take(*rows_between(self.offsets[:-1] + n_rows, self.offsets[1:])) if n_rows.any() else self
        )

    def means(self) -> "Runs":
        """One row for each time, with the mean of its different values. Those must be in order."""
        return Runs(*one_per_time(self.offsets, self.time, self.value, mean=True))

    def lasts(self) -> "Runs":
        """One row for each time: the last."""
        return Runs(*one_per_time(self.offsets, self.time, self.value, mean=False))

    def opening(self, ticks: int, time: Int64s) -> "Runs":
        """The rows that are at most this long after the first of their series, going by `time`."""
        starts, stops = self.offsets[:-1], self.offsets[1:]
        ends = search_runs(time, starts, stops, time[starts] + ticks + 1)
        return self.take(*rows_between(starts, ends))


@dataclass(frozen=True, eq=False)
class Series:
    """Each distinct reading once. No series is empty, and those of one signal are adjacent."""

    entity: Texts  #: a row for each series
    signal: Texts
    runs: Runs
    states: Sequence[str] = ()  #: by code point; if there are any, a value is an index into them

    def __len__(self) -> int:
        return len(self.entity.codes)


def sort_into_series(readings: Readings) -> tuple[Series, Series]:
    """The series of numbers, and those of states."""
    if readings.state is None:
        return _sorted(readings), _sorted(Readings.empty())
    is_state = np.isnan(readings.value)
    # A spreadsheet writes 1.0 for the state that a logger calls 1.
    names = [whole[1] if (whole := _WHOLE_NUMBER.fullmatch(name)) else name for name in readings.state.names]
    states = sorted(set(names))
    ranks = Texts(readings.state.codes[is_state], names).numbered({name: i for i, name in enumerate(states)})
    ranked = replace(readings.take(is_state), value=ranks.astype(np.float64))
    return _sorted(readings.take(~is_state)), replace(_sorted(ranked), states=states)


def _sorted(readings: Readings) -> Series:
    entity, signal = readings.entity, readings.signal
    signals, entities, series = number_pairs(signal.codes, len(signal.names), entity.codes, len(entity.names))
    runs = Runs(*sort_readings(series, len(signals), readings.time, readings.value))
    return Series(Texts(entities, entity.names), Texts(signals, signal.names), runs)


def number_pairs(left: Int32s, n_left: int, right: Int32s, n_right: int) -> tuple[Int32s, Int32s, Int32s]:
    """The two sides of the distinct pairs of codes, in order, and the number of each row's pair."""
    n_keys = n_left * n_right
    if n_keys <= min(max(2 * len(left), 4096), 2**31 - 1):
        keys = left * np.int32(n_right) + right
        is_used = np.zeros(n_keys, np.bool_)
        is_used[keys] = True
        used = np.flatnonzero(is_used)
        numbers = keys if len(used) == n_keys else (np.cumsum(is_used, dtype=np.int32) - 1)[keys]
    else:
        used, inverse = np.unique(left * np.int64(n_right) + right, return_inverse=True)
        numbers = inverse.astype(np.int32)
    lefts, rights = np.divmod(used, max(n_right, 1))
    return lefts.astype(np.int32), rights.astype(np.int32), numbers


def offsets_of(lengths: Int64s | list[int]) -> Int64s:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return offsets.cumsum()


def rows_between(starts: Int64s, stops: Int64s) -> tuple[Int64s, Int64s]:
    """The rows of several ranges end to end, and the offsets of the ranges among them."""
    lengths = stops - starts
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths), offsets
