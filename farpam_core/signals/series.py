"""Readings sorted into series: one for each entity and signal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s, offsets_of
from farpam_core.data.events import Texts
from farpam_core.signals._kernels import one_per_time, sort_readings
from farpam_core.signals._kernels import search_ranges as search_ranges
from farpam_core.signals.readings import Readings

_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)[.,]0+")
#: `number_pairs` uses a table of all possible pairs if that has no more than so many entries, or so many for
#: each row. It is then quicker than sorting.
_SMALL_TABLE = 4096
_ENTRIES_PER_ROW = 2
_LARGEST_CODE = np.iinfo(np.int32).max


@dataclass(frozen=True, eq=False)
class SeriesRows:
    """Several series end to end: series i has the rows from `offsets[i]` to `offsets[i + 1]`, by time."""

    offsets: Int64s
    time: Int64s
    value: Floats

    def take(self, rows: Int64s, offsets: Int64s) -> Self:
        """Some rows, as series with these new offsets."""
        return replace(self, offsets=offsets, time=self.time[rows], value=self.value[rows])

    def without_first(self, n_rows: Int64s) -> Self:
        """Leaves out so many rows at the start of each series."""
        if not n_rows.any():
            return self
        rows, offsets = rows_between(self.offsets[:-1] + n_rows, self.offsets[1:])
        return self.take(rows, offsets)

    def means(self) -> "SeriesRows":
        """One row for each time, with the mean of its different values. Those must be in order."""
        return SeriesRows(*one_per_time(self.offsets, self.time, self.value, mean=True))

    def lasts(self) -> "SeriesRows":
        """One row for each time: the last."""
        return SeriesRows(*one_per_time(self.offsets, self.time, self.value, mean=False))

    def opening(self, ticks: int, time: Int64s) -> "SeriesRows":
        """The rows that are at most this long after the first of their series, going by `time`.

        That has a time for each row, in place of the row's own.
        """
        starts = self.offsets[:-1]
        stops = search_ranges(time, starts, self.offsets[1:], time[starts] + ticks + 1)
        rows, offsets = rows_between(starts, stops)
        return self.take(rows, offsets)


@dataclass(frozen=True, eq=False)
class Series:
    """Series with their names, and each distinct reading once.

    No series is empty, and those of one signal are adjacent.
    """

    entity: Texts  #: a row for each series
    signal: Texts
    rows: SeriesRows  #: the readings
    states: Sequence[str] = ()  #: sorted; if there are any, a value is an index into them

    def __len__(self) -> int:
        return len(self.entity.codes)

    def only(self, is_chosen: Bools) -> "Series":
        """Some of the series."""
        if is_chosen.all():
            return self
        offsets = self.rows.offsets
        rows = self.rows.take(*rows_between(offsets[:-1][is_chosen], offsets[1:][is_chosen]))
        return Series(self.entity.take(is_chosen), self.signal.take(is_chosen), rows, self.states)


def sort_into_series(readings: Readings) -> tuple[Series, Series]:
    """The series of numbers, and those of states."""
    if readings.state is None:
        return _sorted(readings), _sorted(Readings.empty())
    is_state = np.isnan(readings.value)
    names = [_state_name(name) for name in readings.state.names]
    states = sorted(set(names))
    rank_of = {state: rank for rank, state in enumerate(states)}
    ranks = np.array([rank_of[name] for name in names], np.float64)
    ranked = replace(readings.take(is_state), value=ranks[readings.state.codes[is_state]])
    return _sorted(readings.take(~is_state)), replace(_sorted(ranked), states=states)


def _state_name(text: str) -> str:
    """A spreadsheet writes 1.0 for the state that a logger calls 1."""
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def _sorted(readings: Readings) -> Series:
    entity = readings.entity
    signal = readings.signal
    signals, entities, series = number_pairs(signal.codes, len(signal.names), entity.codes, len(entity.names))
    rows = SeriesRows(*sort_readings(series, len(signals), readings.time, readings.value))
    return Series(Texts(entities, entity.names), Texts(signals, signal.names), rows)


def number_pairs(left: Int32s, n_left: int, right: Int32s, n_right: int) -> tuple[Int32s, Int32s, Int32s]:
    """Numbers the distinct pairs in two columns of codes, which are below `n_left` and `n_right`.

    Returns the left and the right code of each pair, in sorted order, and the number of each row's pair.
    """
    n_keys = n_left * n_right
    largest_table = max(_ENTRIES_PER_ROW * len(left), _SMALL_TABLE)
    if n_keys <= largest_table and n_keys <= _LARGEST_CODE:
        keys = left * np.int32(n_right) + right
        is_used = np.zeros(n_keys, np.bool_)
        is_used[keys] = True
        used = np.flatnonzero(is_used)
        if len(used) == n_keys:
            numbers = keys
        else:
            number_of_key = np.cumsum(is_used, dtype=np.int32) - 1
            numbers = number_of_key[keys]
    else:
        used, inverse = np.unique(left * np.int64(n_right) + right, return_inverse=True)
        numbers = inverse.astype(np.int32)
    lefts, rights = np.divmod(used, max(n_right, 1))
    return lefts.astype(np.int32), rights.astype(np.int32), numbers


def rows_between(starts: Int64s, stops: Int64s) -> tuple[Int64s, Int64s]:
    """The rows of several ranges end to end, and the offsets of the ranges among them."""
    lengths = stops - starts
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths), offsets
