"""Events as columns: what the readers produce and the miners take."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from farpam_core.data._sorting import distinct_rows
from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.errors import InputError
from farpam_core.messages import Message, counted
from farpam_core.notebook import NOTEBOOK_ROWS, HtmlColumn, chain_html, name_html, table_html
from farpam_core.times import TICKS, format_time

MIXED_TIMES = Message("some times are dates and others plain numbers: give `time_unit` for the numbers")


@dataclass(frozen=True, eq=False)
class Texts:
    """A column of text: row i holds `names[codes[i]]`. Names are distinct, in any order, maybe unused."""

    codes: Int32s
    names: Sequence[str]

    @classmethod
    def of(cls, values: Iterable[str]) -> "Texts":
        numbers: dict[str, int] = {}
        codes = np.fromiter((numbers.setdefault(value, len(numbers)) for value in values), np.int32)
        return cls(codes, list(numbers))

    @classmethod
    def repeat(cls, name: str, n_rows: int) -> "Texts":
        return cls(np.zeros(n_rows, np.int32), [name])

    @classmethod
    def concat(cls, parts: Sequence["Texts"]) -> "Texts":
        numbers: dict[str, int] = {}
        codes = np.concatenate([part.numbered(numbers) for part in parts])
        return cls(codes, list(numbers))

    @classmethod
    def concat_optional(cls, parts: Sequence[tuple["Texts | None", int]]) -> "Texts | None":
        """Each part is a column or None, with its number of rows. None gives "", unless all are None."""
        if all(texts is None for texts, _ in parts):
            return None
        return cls.concat([texts or cls.repeat("", n_rows) for texts, n_rows in parts])

    def numbered(self, numbers: dict[str, int]) -> Int32s:
        """The codes of the rows under another numbering. Names that `numbers` lacks are added to it."""
        new_codes = np.array([numbers.setdefault(name, len(numbers)) for name in self.names], np.int32)
        return new_codes[self.codes]

    def compact(self) -> "Texts":
        """The same column, without the names that no row has."""
        is_used = np.zeros(len(self.names), np.bool_)
        is_used[self.codes] = True
        if is_used.all():
            return self
        used = np.flatnonzero(is_used)
        numbers = np.empty(len(self.names), np.int32)
        numbers[used] = np.arange(len(used))
        return Texts(numbers[self.codes], [self.names[code] for code in used.tolist()])

    def with_sorted_names(self) -> "Texts":
        """The same column, with codes that sort as the texts do."""
        names = sorted(self.names)
        if names == list(self.names):
            return self
        return Texts(self.numbered({name: code for code, name in enumerate(names)}), names)

    def take(self, rows: Int32s | Int64s | Bools | slice) -> "Texts":
        return Texts(self.codes[rows], self.names)

    def tolist(self) -> list[str]:
        return [self.names[code] for code in self.codes.tolist()]


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """Events in any order. A row that is repeated is still one event; `distinct` drops the repeats.

    The arrays are contiguous and never written to. Times are ticks (see `times`), with
    `-TICK_LIMIT < earliest <= latest < TICK_LIMIT`. For exact times, `latest` may be `earliest` itself.
    """

    entity: Texts
    label: Texts
    earliest: Int64s
    latest: Int64s
    dated: bool  #: ticks are microseconds since the epoch, not plain numbers; meaningless without rows
    id: Texts | None = None  #: tells otherwise equal events apart; "" is the same as none
    timezone: str = "UTC"  #: the zone that they were read in, and so the default for periods

    @classmethod
    def empty(cls, dated: bool = False) -> "Events":
        times = np.empty(0, np.int64)
        return cls(Texts.of([]), Texts.of([]), times, times, dated)

    @classmethod
    def concat(cls, parts: Sequence["Events"]) -> "Events":
        """The rows of all parts, in order. The time zone is that of the first part that has rows."""
        filled = [part for part in parts if len(part)]
        if not filled:
            return parts[0] if parts else cls.empty()
        if len(filled) == 1:
            return filled[0]
        if len({part.dated for part in filled}) > 1:
            raise InputError(MIXED_TIMES)
        earliest = np.concatenate([part.earliest for part in filled])
        if all(part.latest is part.earliest for part in filled):
            latest = earliest
        else:
            latest = np.concatenate([part.latest for part in filled])
        return replace(
            filled[0],
            entity=Texts.concat([part.entity for part in filled]),
            label=Texts.concat([part.label for part in filled]),
            earliest=earliest,
            latest=latest,
            id=Texts.concat_optional([(part.id, len(part)) for part in filled]),
        )

    def __len__(self) -> int:
        return len(self.earliest)

    def __repr__(self) -> str:
        return f"<Events: {len(self):,} rows>"

    def _repr_html_(self) -> str:
        page = self.take(slice(NOTEBOOK_ROWS))
        columns = [
            HtmlColumn("entity", [name_html(name) for name in page.entity.tolist()]),
            HtmlColumn("event", [chain_html([label]) for label in page.label.tolist()]),
        ]
        times = {"earliest": page.earliest, "latest": page.latest}
        if (page.earliest == page.latest).all():
            times = {"time": page.earliest}
        for name, ticks in times.items():
            cells = [format_time(each, self.dated) for each in ticks.tolist()]
            columns.append(HtmlColumn(name, cells, is_numeric=not self.dated))
        if page.id is not None:
            columns.append(HtmlColumn("id", [name_html(name) for name in page.id.tolist()]))
        return table_html(columns, len(self), [f"{counted(len(self), 'event')}."])

    @cached_property
    def midpoints(self) -> Int64s:
        """The middle of each interval, rounded down to a tick."""
        if self.latest is self.earliest:
            return self.earliest
        return (self.earliest + self.latest) >> 1

    def take(self, rows: Int32s | Int64s | Bools | slice) -> "Events":
        earliest = self.earliest[rows]
        return replace(
            self,
            entity=self.entity.take(rows),
            label=self.label.take(rows),
            earliest=earliest,
            latest=earliest if self.latest is self.earliest else self.latest[rows],
            id=self.id.take(rows) if self.id else None,
        )

    def compact(self) -> "Events":
        """The same events, without the names of entities and labels that none of them has."""
        return replace(self, entity=self.entity.compact(), label=self.label.compact())

    def with_sorted_entities(self) -> "Events":
        """The same events, with the entities numbered in order of name and not as they were first seen."""
        entity = self.entity.with_sorted_names()
        return self if entity is self.entity else replace(self, entity=entity)

    def distinct(self) -> "Events":
        """Each event once, ordered by entity code and then by midpoint."""
        if "_is_distinct" in self.__dict__:
            return self
        ids = self.id.codes if self.id else None
        rows = distinct_rows(self.entity.codes, self.label.codes, self.earliest, self.latest, ids)
        ordered = self if rows is None else self.take(rows)
        return ordered.known_distinct()

    def known_distinct(self) -> "Events":
        """Notes that these events are as `distinct` would leave them, so that it need not look again."""
        self.__dict__["_is_distinct"] = True  # not a field, so that `replace` does not carry it over
        return self

    def to_pandas(self) -> Any:
        """A data frame with the columns entity, event, earliest and latest, and id if there is one."""
        import pandas as pd

        def times(ticks: Int64s) -> Any:
            return pd.to_datetime(ticks, unit="us", utc=True) if self.dated else ticks / TICKS

        def texts(column: Texts) -> Any:
            return pd.Categorical.from_codes(column.codes, list(column.names))

        columns = {
            "entity": texts(self.entity),
            "event": texts(self.label),
            "earliest": times(self.earliest),
            "latest": times(self.latest),
        }
        if self.id:
            columns["id"] = texts(self.id)
        return pd.DataFrame(columns)
