"""Makes parts from rows that each have their own keys: JSON, msgpack, XES and lists of dicts.

A row is a dict, and the keys of dicts within it get dotted names. Rows may come in a *wrapper*: a list of
them, or a dict that holds nothing but such a list, like Telegraf's `{"metrics": [...]}`.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from farpam_core.messages import Message
from farpam_storage.formats._cells import KeyColumn, KeyColumns, add_json_rows
from farpam_storage.formats.batch import REJECT_TEXT, Reject
from farpam_storage.formats.cells import BATCH_ROWS, Cells, CellTable, Column, check_text_size, spell
from farpam_storage.formats.names import printable
from farpam_storage.formats.parts import InputPart

#: The rows in one part. Python's objects take more memory than the cells of a table do.
OBJECT_ROWS = BATCH_ROWS // 4
NOT_AN_OBJECT = Message("the row is not an object")


class LocatedValue(NamedTuple):
    """A value from an input, and what a reject needs to point to it."""

    line: int
    value: Any
    text: str | None = None  #: what it was parsed from, if that is at hand

    def shown(self) -> str:
        """The start of its text, or else of the value as JSON."""
        try:
            text = self.text or json.dumps(self.value, ensure_ascii=False, default=spell, skipkeys=True)
        except (RecursionError, ValueError):
            text = "..."
        return printable(text[:REJECT_TEXT])


class ObjectTable(CellTable):
    """Rows that were dicts. `locate_row` takes a row's index, and is called only for bad rows."""

    is_sparse = True

    def __init__(self, columns: KeyColumns, locate_row: Callable[[int], LocatedValue]) -> None:
        self._locate_row = locate_row
        #: Several keys can have one name, as `{"a.b": 1}` and `{"a": {"b": 1}}` do.
        self._keys_by_name: dict[str, list[KeyColumn]] = {}
        for name, key in columns.named():
            self._keys_by_name.setdefault(printable(name), []).append(key)
        self.names = list(self._keys_by_name)
        self.n_rows = columns.n_rows

    def cells(self, column: Column) -> Cells:
        keys = [key for name in column for key in self._keys_by_name.get(name, ())]
        if keys and len(keys[0]) == self.n_rows:
            text, offsets = keys[0].packed(spell)
            return Cells(text, offsets[:-1], offsets[1:])
        data = bytearray(b" ")  # the data of cells is never empty
        starts, ends = np.zeros((2, self.n_rows), np.int32)
        for key in reversed(keys):  # so that the first key that a row has is the one that counts
            text, offsets = key.packed(spell)
            check_text_size(len(data) + len(text))
            rows = key.rows()
            starts[rows] = offsets[:-1] + len(data)
            ends[rows] = offsets[1:] + len(data)
            data += text
        return Cells(data, starts, ends)

    def locate(self, row: int) -> tuple[int, str]:
        located = self._locate_row(row)
        return located.line, located.shown()


def are_plain_rows(values: list[Any]) -> bool:
    """Whether all are *plain rows*: dicts with several keys, which cannot be wrappers."""
    return set(map(type, values)) == {dict} and min(map(len, values)) > 1


def rows_within(value: Any) -> list[Any] | None:
    """The members of a wrapper, or None if the value is not one."""
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    if not isinstance(value, list):
        return None
    if value and dict not in map(type, value):
        return None
    return value


class PartBuilder:
    """Sorts values into the rows and the bad rows of one part. It lists `most_listed` bad rows, or all."""

    def __init__(self, most_listed: int | None, *, is_json: bool = False) -> None:
        self._most_listed = most_listed
        self._columns = KeyColumns(is_json=is_json)
        self._lines: list[int] = []
        self._originals: list[str | dict[Any, Any]] = []  #: each row's text, or the row if it has none
        self._rejects: list[Reject] = []
        self._n_unlisted = 0

    @property
    def n_rows(self) -> int:
        """Bad rows included."""
        return len(self._lines) + len(self._rejects) + self._n_unlisted

    @property
    def lists_more(self) -> bool:
        """Whether another bad row would be listed, and so needs a reason."""
        return self._most_listed is None or len(self._rejects) < self._most_listed

    def add(self, located: LocatedValue) -> None:
        """Adds one row, which is bad unless it is a dict."""
        if isinstance(located.value, dict):
            self._columns.add(located.value)
            self._lines.append(located.line)
            self._originals.append(located.text or located.value)
        elif self.lists_more:
            self.add_reject(Reject(located.line, located.shown(), NOT_AN_OBJECT))
        else:
            self.count_bad_row()

    def add_plain_json(
        self, texts: Iterable[tuple[int, str]], scan: Callable[[str, int], tuple[Any, int]]
    ) -> Iterator[tuple[int, str, Any]]:
        """Adds the texts that are plain rows, with no step of Python for each. Yields the others."""
        return add_json_rows(texts, scan, self._columns, self._lines, self._originals)

    def add_reject(self, reject: Reject) -> None:
        self._rejects.append(reject)

    def count_bad_row(self) -> None:
        self._n_unlisted += 1

    def part(self) -> InputPart:
        table = ObjectTable(self._columns, self._located_row) if self._lines else None
        return InputPart(table, self._rejects, n_unlisted=self._n_unlisted)

    def _located_row(self, index: int) -> LocatedValue:
        original = self._originals[index]
        if isinstance(original, str):
            return LocatedValue(self._lines[index], None, original)
        return LocatedValue(self._lines[index], original)


def unwrapped(located: LocatedValue) -> Iterable[LocatedValue]:
    """The members of a wrapper, which all have its line, or else the value itself."""
    members = rows_within(located.value)
    if members is None:
        return (located,)
    return (LocatedValue(located.line, member) for member in members)


def object_parts(values: Iterable[LocatedValue], most_listed: int | None = None) -> Iterator[InputPart]:
    """The rows among the values and within their wrappers, in parts of OBJECT_ROWS."""
    builder = PartBuilder(most_listed)
    for located in values:
        for row in unwrapped(located):
            builder.add(row)
            if builder.n_rows == OBJECT_ROWS:
                yield builder.part()
                builder = PartBuilder(most_listed)
    if builder.n_rows:
        yield builder.part()


def numbered_table(rows: list[Any], first_line: int) -> CellTable:
    """A table of dicts that have consecutive numbers in place of lines."""
    return located_table(rows, lambda index: LocatedValue(first_line + index, rows[index]))


def located_table(rows: list[Any], locate_row: Callable[[int], LocatedValue]) -> CellTable:
    """A table of dicts. `locate_row` is as for `ObjectTable`."""
    columns = KeyColumns(is_json=False)
    columns.extend(rows)
    return ObjectTable(columns, locate_row)


def dict_parts(rows: list[Any]) -> Iterator[InputPart]:
    """The rows of a list of dicts, numbered from 1."""
    for start in range(0, len(rows), OBJECT_ROWS):
        some = rows[start : start + OBJECT_ROWS]
        if are_plain_rows(some):
            yield InputPart(numbered_table(some, first_line=start + 1))
        else:
            yield from object_parts(LocatedValue(line, row) for line, row in enumerate(some, start + 1))
