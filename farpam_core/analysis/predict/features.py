"""The evidence at a moment, as numbers. None of it rests on a later event, or on one beyond the memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from farpam_core.analysis.predict._recency import NEVER as NEVER
from farpam_core.analysis.predict._recency import describe_labels
from farpam_core.analysis.predict.moments import NO_LIMIT, Moments
from farpam_core.data.arrays import Floats, Int64s, first_of_each
from farpam_core.data.labels import renumber
from farpam_core.data.records import Records
from farpam_core.matching.occurrences import completing_rows
from farpam_core.runtime.limits import Limits
from farpam_core.times import TICKS

Matrix = NDArray[np.float32]
#: A condition as its steps, each of the labels at one time.
Steps = tuple[tuple[str, ...], ...]
#: The condition that any event completes.
ANY_EVENT: Steps = ()

#: Events are counted over these numbers of windows, and over the memory.
_WINDOWS_COUNTED = (0.25, 1, 10)
#: How many of the gaps between the latest moments are features.
_N_GAPS = 4
#: Under `clock=position`, a pattern may reach back so many positions further than the window.
_POSITIONS_IN_PATTERN = 3


class Feature(NamedTuple):
    condition: Steps
    #: An `age` is on the window's clock, and `elapsed` is the same in time if that clock counts positions. A
    #: `gap` is the time between two of the latest moments, and `history` that since the first in the memory.
    measure: Literal["age", "elapsed", "count", "gap", "history"]
    span: int = 0  #: of a count, in ticks; of a gap, how many moments back it ends


@dataclass(frozen=True)
class Reach:
    """How far forecasts look, in ticks. Each may be NO_LIMIT."""

    window: int
    memory: int
    is_timed: bool  #: or else they are positions

    @property
    def counted_spans(self) -> list[int]:
        spans = [int(n_windows * self.window) for n_windows in _WINDOWS_COUNTED if self.window < NO_LIMIT]
        least = 1 if self.is_timed else TICKS
        return [*(span for span in spans if least <= span < self.memory), self.memory]

    @property
    def pattern_span(self) -> int:
        """The most from a pattern's first event to its last."""
        return self.window if self.is_timed else min(self.window + _POSITIONS_IN_PATTERN * TICKS, NO_LIMIT)

    @property
    def pattern_memory(self) -> int:
        """The greatest age of a pattern whose first event is sure to be within the memory; or negative."""
        return NO_LIMIT if self.memory == NO_LIMIT else self.memory - self.pattern_span

    def for_patterns(self, records: Records) -> Records:
        """The records, with the constraints under which they contain patterns."""
        constraints = records.constraints
        if self.is_timed or self.window == NO_LIMIT:
            return records
        return replace(
            records, constraints=replace(constraints, window=self.pattern_span, max_gap=constraints.reach)
        )


@dataclass(frozen=True)
class Features:
    """The columns of a matrix: those of each label, of each pattern, and of the pace of all events."""

    reach: Reach
    labels: tuple[str, ...]
    patterns: tuple[Steps, ...]

    @cached_property
    def columns(self) -> list[Feature]:
        spans = self.reach.counted_spans
        columns = []
        for label in self.labels:
            columns += self._ages_of(((label,),))
            columns += [Feature(((label,),), "count", span) for span in spans]
        for pattern in self.patterns:
            columns += self._ages_of(pattern)
        columns += [Feature(ANY_EVENT, "count", span) for span in spans]
        columns += [Feature(ANY_EVENT, "gap", n_back) for n_back in range(_N_GAPS)]
        if not self.reach.is_timed:  # in a long log it would only tell one stretch of time from another
            columns.append(Feature(ANY_EVENT, "history"))
        return columns

    def _ages_of(self, condition: Steps) -> list[Feature]:
        age = Feature(condition, "age")
        return [age] if self.reach.is_timed else [age, Feature(condition, "elapsed")]


class Evidence:
    """Some moments, with those at which each of some patterns is completed."""

    def __init__(self, moments: Moments, reach: Reach, patterns: Iterable[Steps], limits: Limits) -> None:
        self.moments = moments
        distinct = list(dict.fromkeys(patterns))
        all_rows = completing_rows(reach.for_patterns(moments.records), distinct, limits)
        self._completed: dict[Steps, Int64s] = {}
        for pattern, rows in zip(distinct, all_rows, strict=True):
            completed = np.sort(moments.of_row[rows]).astype(np.int64)
            self._completed[pattern] = completed[first_of_each(completed)]

    def matrix(self, features: Features, asked: Int64s, since: Int64s | int = 0) -> Matrix:
        """A row for each of the asked moments, which rise. No moment before `since` is evidence."""
        moments = self.moments
        span_starts = np.array([moments.first_within(span, asked) for span in features.reach.counted_spans])
        span_starts = np.maximum(span_starts, since)
        matrix = np.empty((len(asked), len(features.columns)), np.float32)
        places = renumber(moments.records.labels, features.labels, missing=len(features.labels))
        oldest = span_starts[-1]
        describe_labels(
            moments, moments.clocks, places, len(features.labels), asked, oldest, span_starts, matrix
        )
        others = [*self._pattern_columns(features, asked, since), *_pace_columns(moments, asked, span_starts)]
        matrix[:, -len(others) :] = np.array(others, np.float32).T
        return matrix

    def _pattern_columns(self, features: Features, asked: Int64s, since: Int64s | int) -> Iterator[Floats]:
        if not features.patterns:
            return
        clocks = self.moments.clocks
        now = clocks[:, asked]
        oldest = np.maximum(self.moments.first_within(features.reach.pattern_memory, asked), since)
        for pattern in features.patterns:
            completed = self._completed[pattern]
            last = np.append(-1, completed)[completed.searchsorted(asked, side="right")]
            yield from np.where(last >= oldest, now - clocks[:, last], NEVER)


def ages_of_labels(moments: Moments, labels: Sequence[str], memory: int, asked: Int64s) -> Matrix:
    """A column for each label: its age at the asked moments, or NEVER."""
    matrix = np.empty((len(asked), len(labels)), np.float32)
    places = renumber(moments.records.labels, labels, missing=len(labels))
    oldest = moments.first_within(memory, asked)
    no_spans = np.empty((0, len(asked)), np.int64)
    describe_labels(moments, moments.clocks[:1], places, len(labels), asked, oldest, no_spans, matrix)
    return matrix


def _pace_columns(moments: Moments, asked: Int64s, span_starts: Int64s) -> Iterator[NDArray[np.generic]]:
    oldest = span_starts[-1]
    stops = moments.first_row[asked + 1]
    for starts in span_starts:
        yield stops - moments.first_row[starts]
    for n_back in range(_N_GAPS):
        later = (asked - n_back).clip(0)
        yield np.where(later > oldest, moments.when[later] - moments.when[later - 1], NEVER)
    if not moments.is_timed:
        yield moments.when[asked] - moments.when[oldest]
