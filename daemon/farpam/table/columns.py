"""The kinds of column. Each holds arrays, and makes Python objects only for the rows that are asked for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from farpam.table.plain import duration_text, plain_durations, plain_times, time_text
from farpam_core.readable import SHARE_FORMAT, rate_text

if TYPE_CHECKING:
    from farpam_core.data.arrays import Bools, Int32s, Int64s
    from farpam_core.data.result import Result

#: How a table for reading shows a value: a format specification such as ".1%", or a function.
Shown = str | Callable[[Any], str] | None


@dataclass(eq=False, repr=False)
class Column:
    """Numbers, truth values, text, or lists and dicts of those. A list of labels is shown as a pattern."""

    name: str
    #: A list or an array with a value for each row; or a function that gives those of a slice of the rows.
    #: A table that Python is given can be pickled only if its functions are no lambdas or closures.
    data: Any
    shown: Shown = None
    _: KW_ONLY
    is_missing: "Bools | None" = None  #: for each row of an array, whether its value is to be None
    html: Callable[[slice], list[str]] | None = (
        None  #: gives the cells for a notebook, if they are no plain text
    )

    def raw(self, rows: slice) -> Any:
        """The data of these rows, as it is held."""
        return self.data(rows) if callable(self.data) else self.data[rows]

    def values(self, rows: slice) -> list[Any]:
        """The values of these rows as plain data."""
        values = self.plain(self.raw(rows))
        if self.is_missing is None:
            return values
        gaps = self.is_missing[rows].tolist()
        return [None if is_gap else value for value, is_gap in zip(values, gaps, strict=True)]

    def plain(self, raw: Any) -> list[Any]:
        return list(raw.tolist() if hasattr(raw, "tolist") else raw)

    def show(self, value: Any) -> str | None:
        """A plain value for reading, or None to show it in the usual way."""
        if self.shown is None:
            return None
        return format(value, self.shown) if isinstance(self.shown, str) else self.shown(value)


@dataclass(eq=False, repr=False)
class ShareColumn(Column):
    """Parts of a whole, from 0 to 1."""

    shown: Shown = SHARE_FORMAT


@dataclass(eq=False, repr=False, kw_only=True)
class RateColumn(Column):
    """Occurrences per entity and day if they are `dated`, and else per unit of time. NaN becomes None."""

    dated: bool
    observed: int  #: the ticks that they were taken over, which choose the unit for reading

    def plain(self, raw: Any) -> list[Any]:
        return [None if math.isnan(rate) else rate for rate in raw.tolist()]

    def show(self, value: Any) -> str:
        return rate_text(value, self.observed, self.dated)


@dataclass(eq=False, repr=False, kw_only=True)
class TimeColumn(Column):
    """Ticks, which become text in ISO 8601 if they are `dated`, and else plain numbers."""

    dated: bool

    def plain(self, raw: Any) -> list[Any]:
        return plain_times(raw, self.dated)

    def show(self, value: Any) -> str:
        return time_text(value)


@dataclass(eq=False, repr=False, kw_only=True)
class DurationColumn(Column):
    """Ticks, which become seconds if they are `dated`, and else plain numbers."""

    dated: bool

    def plain(self, raw: Any) -> list[Any]:
        return plain_durations(raw)

    def show(self, value: Any) -> str:
        return duration_text(value, self.dated)


@dataclass(eq=False, repr=False, kw_only=True)
class NameColumn(Column):
    """Codes that stand for `names`, such as entities or labels."""

    names: Sequence[str]

    def plain(self, raw: Any) -> list[Any]:
        return [self.names[code] for code in raw.tolist()]


class LabelColumn(NameColumn):
    """Labels that go on from a pattern in the same row, so that a notebook draws them like its steps."""


@dataclass(eq=False, repr=False, kw_only=True)
class PatternColumn(Column):
    """Patterns. `data` gives their steps, and `spell` the same as arrays, which are much quicker to write."""

    labels: Sequence[str]
    spell: Callable[[slice], tuple["Int64s", "Int32s"]]  #: as `PatternTree.spell`
    has_sets: bool  #: each step is a list of labels

    @classmethod
    def of(cls, result: "Result") -> "PatternColumn":
        def steps(rows: slice) -> list[Any]:
            return [pattern.events for pattern in result[rows]]

        return cls(
            "pattern",
            steps,
            labels=result.tree.labels,
            spell=lambda rows: result.tree.spell(result.nodes[rows]),
            has_sets=result.options.ties == "together",
        )


@dataclass(eq=False, repr=False, kw_only=True)
class MatrixColumn(Column):
    """A sparse matrix of counts. It is for CSV, in which each of its columns has one of the `headings`."""

    headings: Callable[[], Sequence[str]]


def null_column(name: str, n_rows: int) -> Column:
    """None in every row, as the support of occurrences is."""
    import numpy as np

    is_missing = np.broadcast_to(True, n_rows)
    return Column(name, is_missing, is_missing=is_missing)


def in_order(columns: Sequence[Column], *names: str) -> list[Column]:
    """The columns with these names."""
    by_name = {column.name: column for column in columns}
    return [by_name[name] for name in names]
