"""Moves many rows at a time between arrays and SQLite, without a Python step for each.

Rows go in through statements with many tuples. They come out a column at a time, each column as one text.
The functions at the end compare whole rows in memory.
"""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.data.events import Events, Texts
from farpam_core.messages import Message
from farpam_storage.state import DamagedError

#: The columns that identify an event, in the order of the primary keys and of `EventRows.values`.
KEY = "entity, label, earliest, span, id"
#: Where each of them is in `EventRows.values`.
ENTITY, LABEL, EARLIEST, WIDTH, ID = range(5)
#: An event's midpoint, in SQL.
MIDPOINT = "(earliest + (span >> 1))"
#: What SQLite takes as a LIMIT for all rows.
NO_LIMIT = -1

#: Statements with these few numbers of tuples serve any number of rows, so they stay in SQLite's cache.
_ROWS_AT_ONCE = (256, 64, 16, 4, 1)
#: What `NameTable` gives for a name that is not stored.
_UNKNOWN_NAME = -1
_NAMES_AT_ONCE = 500
_MOST_CACHED_NAMES = 250_000


@dataclass(frozen=True, eq=False)
class EventRows:
    """Events as the tables hold them, with the store's own numbers for entities and labels."""

    values: Int64s  #: one row for each event, with the columns of KEY; the last is an index into `ids`
    ids: Sequence[str] = ("",)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def midpoints(self) -> Int64s:
        return self.values[:, EARLIEST] + (self.values[:, WIDTH] >> 1)

    def take(self, rows: Bools | Int64s) -> "EventRows":
        return EventRows(self.values[rows], self.ids)


def execute_rows(connection: sqlite3.Connection, statement: str, rows: Any, one_row: str = "") -> None:
    """Runs a statement whose `{}` stands for tuples, on a matrix or a list of rows, many at a time.

    That is faster than one at a time, and gives up the GIL less often. `one_row` is the SQL of one tuple,
    which by default has a parameter for each column.
    """
    if not len(rows):
        return
    matrix = rows if isinstance(rows, np.ndarray) else np.array(rows, object)
    if not one_row:
        one_row = f"({placeholders(matrix[0])})"
    for n_tuples in _ROWS_AT_ONCE:
        n_statements = len(matrix) // n_tuples
        if n_statements == 0:
            continue
        n_rows = n_statements * n_tuples
        tuples = ",".join([one_row] * n_tuples)
        parameters = matrix[:n_rows].reshape(n_statements, -1).tolist()
        connection.executemany(statement.format(tuples), parameters)
        matrix = matrix[n_rows:]


def placeholders(values: Sequence[Any]) -> str:
    """`?,?,?`: a parameter for each of up to some thousand values.

    Names are passed in this way and not as JSON, in which SQLite would end a name at a NUL.
    """
    return ",".join("?" * len(values))


def numbers_in(text: str | None) -> Int64s:
    """The integers in what `group_concat` gives, which is NULL for no rows."""
    return np.fromstring(text or "", np.int64, sep=",")


def insert(connection: sqlite3.Connection, statement: str, rows: EventRows, *extra: Int64s | int) -> None:
    """Runs a statement whose `{}` stands for tuples of the columns of KEY and then the `extra` ones.

    Binding values takes most of the time, so widths and ids that are all empty are written into the SQL.
    """
    if not len(rows):
        return
    entity, label, earliest, width, id_codes = rows.values.T
    columns = [entity, label, earliest]
    terms = ["?", "?", "?"]
    if width.any():
        columns.append(width)
        terms.append("?")
    else:
        terms.append("0")
    if any(rows.ids):
        columns.append(np.array(rows.ids, object)[id_codes])
        terms.append("?")
    else:
        terms.append("''")
    for column in extra:
        columns.append(np.broadcast_to(column, len(rows)))
        terms.append("?")
    execute_rows(connection, statement, np.column_stack(columns), one_row=f"({','.join(terms)})")


def select(
    connection: sqlite3.Connection, clauses: str, parameters: Sequence[Any] = (), extra: str = "NULL"
) -> tuple[EventRows, Int64s]:
    """The events that `clauses` (`FROM ... WHERE ...`) choose, and the values of one `extra` expression."""
    query = f"""SELECT group_concat(entity), group_concat(label), group_concat(earliest), group_concat(span),
        json_group_array(id), group_concat({extra}) {clauses}"""
    *number_texts, id_text, extra_text = connection.execute(query, parameters).fetchall()[0]
    columns = [numbers_in(text) for text in number_texts]
    ids = _ids_in(id_text, n_rows=len(columns[0]))
    return EventRows(np.column_stack([*columns, ids.codes]), ids.names), numbers_in(extra_text)


def _ids_in(json_array: str, n_rows: int) -> Texts:
    """Usually all ids are empty. The length of the text shows that, so it need not be parsed."""
    length_if_empty = len("[") + n_rows * len('"",')
    if len(json_array) <= length_if_empty:
        return Texts.repeat("", n_rows)
    return Texts.of(json.loads(json_array))


def midpoints_in(connection: sqlite3.Connection, bucket: int, condition: str = "TRUE") -> Int64s:
    """The midpoints of the events in one bucket that meet a condition, in no order."""
    query = f"SELECT group_concat({MIDPOINT}) FROM stored_events WHERE stretch = ? AND {condition}"
    return numbers_in(connection.execute(query, [bucket]).fetchall()[0][0])


def to_events(connection: sqlite3.Connection, parts: Iterable[EventRows], dated: bool) -> Events:
    """Joins the parts and looks up their names.

    It takes one part at a time and narrows it, so that all need never be in memory as 64-bit matrices.
    """
    entities: list[Int32s] = []
    labels: list[Int32s] = []
    times: list[Int64s] = []
    widths: list[Int64s] = []
    ids: list[Texts] = []
    has_widths = False
    for part in parts:
        entities.append(part.values[:, ENTITY].astype(np.int32))
        labels.append(part.values[:, LABEL].astype(np.int32))
        times.append(part.values[:, EARLIEST].copy())
        ids.append(Texts(part.values[:, ID].astype(np.int32), part.ids))
        if part.values[:, WIDTH].any():
            has_widths = True
            widths.append(part.values[:, WIDTH].copy())
        else:
            widths.append(np.broadcast_to(np.int64(0), len(part)))  # takes no memory
    if not times:
        return Events.empty(dated)
    earliest = np.concatenate(times)
    has_ids = any(any(column.names) for column in ids)
    return Events(
        _names_of(connection, "entities", np.concatenate(entities)),
        _names_of(connection, "labels", np.concatenate(labels)),
        earliest,
        earliest + np.concatenate(widths) if has_widths else earliest,
        dated,
        Texts.concat(ids) if has_ids else None,
    )


def _names_of(connection: sqlite3.Connection, table: Literal["entities", "labels"], numbers: Int32s) -> Texts:
    """The column of text that a column of the store's numbers stands for."""
    highest = numbers.max(initial=0)
    if len(numbers) > highest:  # then a flag for each number is quicker than sorting
        is_used = np.zeros(highest + 1, bool)
        is_used[numbers] = True
        used = np.flatnonzero(is_used)
        code_of_number = is_used.cumsum(dtype=np.int32) - 1
        codes = code_of_number[numbers]
    else:
        used, codes = np.unique(numbers, return_inverse=True)
    query = f"SELECT name FROM json_each(?) AS used CROSS JOIN {table} ON {table}.id = used.value"
    names = [name for (name,) in connection.execute(query, [json.dumps(used.tolist())]).fetchall()]
    if len(names) != len(used):
        raise DamagedError(
            "the store is damaged: events refer to {table} that are not there", table=Message.verbatim(table)
        )
    return Texts(codes.astype(np.int32, copy=False), names)


class NameTable:
    """A cache of the table `entities` or `labels`. Drop it when names are deleted or rolled back."""

    def __init__(self, connection: sqlite3.Connection, table: str) -> None:
        self._connection = connection
        self._table = table
        self._numbers: dict[str, int] = {}

    def numbers(self, column: Texts, add: bool) -> Int64s:
        """The store's number for each row. A new name is stored if `add`, and else matches no row."""
        column = column.compact()
        if len(self._numbers) > _MOST_CACHED_NAMES:
            self._numbers.clear()
        self._look_up(self._uncached(column.names))
        if add:
            self._add(self._uncached(column.names))
        numbers = [self._numbers.get(name, _UNKNOWN_NAME) for name in column.names]
        return np.array(numbers, np.int64)[column.codes]

    def known_numbers(self, names: Sequence[str]) -> str:
        """For `IN (...)`: the numbers of those of the names that are stored, with commas between them."""
        numbers = self.numbers(Texts.of(names), add=False)
        return ",".join(map(str, numbers[numbers != _UNKNOWN_NAME].tolist()))

    def _uncached(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name not in self._numbers]

    def _look_up(self, names: list[str]) -> None:
        for start in range(0, len(names), _NAMES_AT_ONCE):
            some = names[start : start + _NAMES_AT_ONCE]
            query = f"SELECT name, id FROM {self._table} WHERE name IN ({placeholders(some)})"
            self._numbers.update(self._connection.execute(query, some))

    def _add(self, names: list[str]) -> None:
        if not names:
            return
        (last,) = self._connection.execute(f"SELECT coalesce(max(id), 0) FROM {self._table}").fetchone()
        numbered = [(name, number) for number, name in enumerate(names, start=last + 1)]
        execute_rows(self._connection, f"INSERT INTO {self._table} (name, id) VALUES {{}}", numbered)
        self._numbers.update(numbered)


def to_rows(events: Events, entities: NameTable, labels: NameTable, add_names: bool) -> EventRows:
    """The reverse of `to_events`. A new name is stored if `add_names`, and else matches no row."""
    ids = events.id.compact() if events.id else Texts.repeat("", len(events))
    entity = entities.numbers(events.entity, add=add_names)
    label = labels.numbers(events.label, add=add_names)
    width = events.latest - events.earliest
    return EventRows(np.column_stack([entity, label, events.earliest, width, ids.codes]), ids.names)


def among(rows: Int64s, others: Int64s) -> Bools:
    """Which rows of one matrix with the columns of KEY are also in another."""
    is_found = np.isin(rows[:, EARLIEST], others[:, EARLIEST])  # quick, and rules out most
    is_found[is_found] = np.isin(rows_as_values(rows[is_found]), rows_as_values(others))
    return is_found


def rows_as_values(matrix: Int64s) -> Any:
    """Each row of the matrix as one value, so that `np.isin` can compare rows."""
    bytes_per_row = matrix.itemsize * matrix.shape[1]
    return np.ascontiguousarray(matrix).view(f"V{bytes_per_row}").ravel()


def without(events: Events, others: Events) -> Events:
    """The events that are not among the others. It is quick when the others are few or recent."""
    if not len(others):
        return events
    # Only an event that starts at the same time as one of the others need be compared in full.
    times = np.sort(others.earliest)
    near = np.flatnonzero((events.earliest >= times[0]) & (events.earliest <= times[-1]))
    near_times = events.earliest[near]
    simultaneous = near[times[times.searchsorted(near_times)] == near_times]
    if not len(simultaneous):
        return events
    both = Events.concat([events.take(simultaneous), others])  # gives their names the same codes
    id_codes = both.id.codes if both.id else np.zeros(len(both), np.int32)
    matrix = np.column_stack([both.entity.codes, both.label.codes, both.earliest, both.latest, id_codes])
    is_kept = np.ones(len(events), bool)
    is_kept[simultaneous] = ~among(matrix[: len(simultaneous)], matrix[len(simultaneous) :])
    return events.take(is_kept)
