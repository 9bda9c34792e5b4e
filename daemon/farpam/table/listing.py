"""What the answers have in common: arrays that become plain data only for the rows that are asked for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, ClassVar, overload

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.options.mining import RecordOptions
from farpam_core.runtime.limits import Limits, Progress
from farpam_core.times import TICKS, format_time

Row = dict[str, Any]
Report = Callable[[Progress], None] | None

_ROWS_AT_ONCE = 8192


class Listing(ABC):
    """A sequence of dicts. Times are ISO 8601 or plain numbers; durations are seconds or plain numbers."""

    key: ClassVar[str]  #: what the rows are called in the JSON document

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def about(self) -> Row:
        """What holds for the whole answer."""

    @abstractmethod
    def notes(self) -> list[str]:
        """Sentences for a person: what was found, and what to try if that is little."""

    @abstractmethod
    def columns(self, rows: slice) -> Mapping[str, Sequence[Any]]: ...

    def rows(self, offset: int = 0, limit: int | None = None) -> list[Row]:
        return rows_of(self.columns(slice(offset, None if limit is None else offset + limit)))

    def pages(self, offset: int = 0, limit: int | None = None) -> Iterator[list[Row]]:
        """The same rows, a few thousand at a time."""
        wanted = range(len(self))[offset:][:limit]
        return (
            self.rows(start, min(_ROWS_AT_ONCE, wanted.stop - start)) for start in wanted[::_ROWS_AT_ONCE]
        )

    def document(self, offset: int = 0, limit: int | None = None) -> Row:
        """What `--format json` prints."""
        return self.about() | {"total": len(self), "offset": offset, self.key: self.rows(offset, limit)}

    @overload
    def __getitem__(self, rows: int) -> Row: ...
    @overload
    def __getitem__(self, rows: slice) -> list[Row]: ...
    def __getitem__(self, rows: int | slice) -> Row | list[Row]:
        if isinstance(rows, slice):
            return rows_of(self.columns(rows))
        return self.rows(range(len(self))[rows], 1)[0]

    def __iter__(self) -> Iterator[Row]:
        return chain.from_iterable(self.pages())

    def __repr__(self) -> str:
        return f"<{self.notes()[0]}>"

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.columns(slice(None)))


def limits_for(options: RecordOptions, deadline: float | None, progress: Report = None) -> Limits:
    return replace(Limits.of(options), deadline=deadline, progress=progress)


def rows_of(columns: Mapping[str, Sequence[Any]]) -> list[Row]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def plain_times(ticks: Int64s, dated: bool) -> list[Any]:
    if not dated:
        return plain_durations(ticks)
    return [format_time(each, True) for each in ticks.tolist()]


def plain_durations(ticks: NDArray[Any]) -> list[Any]:
    """Whole numbers if they all are."""
    return list((ticks / TICKS if (ticks % TICKS).any() else (ticks // TICKS).astype(np.int64)).tolist())


def spelled(labels: Sequence[str], rows: Int32s) -> list[list[str]]:
    """Rows of label numbers that are filled out with -1."""
    return [[labels[label] for label in row if label >= 0] for row in rows.tolist()]


def duration_text(seconds: float | None, dated: bool) -> str:
    """For reading: `40s`, `5m20s`, `3d4h`, or the plain number."""
    if seconds is None:
        return ""
    if not dated or abs(seconds) < 60:
        return f"{seconds:,.6g}" if not dated else f"{seconds:.3g}s"
    whole, sign = round(abs(seconds)), "-" * (seconds < 0)
    parts = [(whole // 86_400, "d"), (whole // 3600 % 24, "h"), (whole // 60 % 60, "m"), (whole % 60, "s")]
    first = next(place for place, (number, _) in enumerate(parts) if number)
    return sign + "".join(f"{number}{unit}" for number, unit in parts[first : first + 2] if number)
