"""Moves events between arrays and SQLite without a Python step for each."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.data.events import Events, Texts
from farpam_storage.state import DamagedError

#: The identity of an event, in the order of the primary keys and of `Rows.values`.
KEY = "entity, label, earliest, span, id"
MIDPOINT = "(earliest + (span >> 1))"
ENTITY, LABEL, EARLIEST, SPAN, ID = range(5)

#: Statements of these few lengths serve any number of rows, so that they stay in SQLite's cache.
_ROWS_AT_ONCE = (256, 64, 16, 4, 1)
_NAMES_AT_ONCE = 500
_MOST_CACHED_NAMES = 250_000


@dataclass(frozen=True, eq=False)
class Rows:
    """Events under the store's own numbers for entities and labels."""

    values: Int64s  #: one row for each event, with the columns of KEY; the last is an index into `ids`
    ids: Sequence[str] = ("",)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def midpoints(self) -> Int64s:
        return self.values[:, EARLIEST] + (self.values[:, SPAN] >> 1)

    def take(self, rows: Bools | Int64s) -> "Rows":
        return Rows(self.values[rows], self.ids)


def insert(connection: sqlite3.Connection, statement: str, rows: Rows, *extra: Int64s | int) -> None:
    """Runs a statement whose `{}` stands for tuples of the columns of KEY and then the extra ones.

    Binding values takes most of the time, so the usual empty columns are written into the statement.
    """
    if not len(rows):
        return
    entity, label, earliest, span, ids = rows.values.T
    columns: list[Any] = [entity, label, earliest, span if span.any() else "0"]
    columns.append(np.array(rows.ids, object)[ids] if any(rows.ids) else "''")
    columns += [np.broadcast_to(each, len(rows)) for each in extra]
    one_row = f"({','.join(each if isinstance(each, str) else '?' for each in columns)})"
    bound = np.column_stack([each for each in columns if not isinstance(each, str)])
    execute_rows(connection, statement, bound, one_row)


def execute_rows(connection: sqlite3.Connection, statement: str, rows: Any, one_row: str = "") -> None:
    """Runs a statement whose `{}` stands for tuples, on a matrix or a list of rows, many at a time.

    That is faster than one at a time, and gives up the GIL less often.
    """
    matrix = rows if isinstance(rows, np.ndarray) else np.array(rows, object)
    for n_rows in _ROWS_AT_ONCE:
        if n_whole := len(matrix) // n_rows * n_rows:
            tuples = ",".join([one_row or f"({','.join('?' * matrix.shape[1])})"] * n_rows)
            connection.executemany(
                statement.format(tuples), matrix[:n_whole].reshape(n_whole // n_rows, -1).tolist()
            )
            matrix = matrix[n_whole:]


def select(
    connection: sqlite3.Connection, clauses: str, parameters: Sequence[Any] = (), extra: str = "NULL"
) -> tuple[Rows, Int64s]:
    """The rows that `FROM ... WHERE ...` gives, and the values of one extra expression.

    Each column crosses over as one text, so that no tuple is made for a row.
    """
    *numbers, ids, extras = connection.execute(
        "SELECT group_concat(entity), group_concat(label), group_concat(earliest), group_concat(span), "
        f"json_group_array(id), group_concat({extra}) {clauses}",
        parameters,
    ).fetchall()[0]
    columns = [numbers_in(each) for each in numbers]
    n_rows = len(columns[0])
    has_ids = len(ids) > len('"",') * n_rows + 1
    texts = Texts.of(json.loads(ids)) if has_ids else Texts.repeat("", n_rows)
    return Rows(np.column_stack([*columns, texts.codes]), texts.names), numbers_in(extras)


def places_for(names: Sequence[str]) -> str:
    """A parameter for each of up to some thousand names. As JSON, SQLite would end a name at a NUL."""
    return ",".join("?" * len(names))


def numbers_in(text: str | None) -> Int64s:
    """Takes apart what `group_concat` gives."""
    return np.fromstring(text or "", np.int64, sep=",")


def midpoints_in(connection: sqlite3.Connection, stretch: int) -> Int64s:
    """Those of all the events in one stretch, in no order."""
    query = f"SELECT group_concat({MIDPOINT}) FROM stored_events WHERE stretch = ?"
    return numbers_in(connection.execute(query, [stretch]).fetchall()[0][0])


def among(rows: Int64s, others: Int64s) -> Bools:
    """Which rows of one matrix with the columns of KEY are in another."""
    found = np.isin(rows[:, EARLIEST], others[:, EARLIEST])
    found[found] = np.isin(_whole_rows(rows[found]), _whole_rows(others))
    return found


def _whole_rows(matrix: Int64s) -> Any:
    return np.ascontiguousarray(matrix).view(f"V{matrix.itemsize * matrix.shape[1]}").ravel()


def without(events: Events, others: Events) -> Events:
    """The events that are not among the others."""
    if not len(others):
        return events
    times = np.sort(others.earliest)
    (near,) = ((events.earliest >= times[0]) & (events.earliest <= times[-1])).nonzero()
    suspects = near[times[times.searchsorted(events.earliest[near])] == events.earliest[near]]
    if not len(suspects):
        return events
    both = Events.concat([events.take(suspects), others])
    ids = both.id.codes if both.id else np.zeros(len(both), np.int32)
    matrix = np.column_stack([both.entity.codes, both.label.codes, both.earliest, both.latest, ids])
    is_kept = np.ones(len(events), bool)
    is_kept[suspects] = ~among(matrix[: len(suspects)], matrix[len(suspects) :])
    return events.take(is_kept)


def names_of(connection: sqlite3.Connection, table: str, numbers: Any) -> Texts:
    """The column of text that a column of the store's numbers stands for."""
    if len(numbers) > numbers.max(initial=0):
        is_used = np.zeros(numbers.max() + 1, bool)
        is_used[numbers] = True
        used, codes = is_used.nonzero()[0], (is_used.cumsum(dtype=np.int32) - 1)[numbers]
    else:
        used, codes = np.unique(numbers, return_inverse=True)
    query = f"SELECT name FROM json_each(?) AS used CROSS JOIN {table} ON {table}.id = used.value"
    names = [name for (name,) in connection.execute(query, [json.dumps(used.tolist())]).fetchall()]
    if len(names) != len(used):
        raise DamagedError(f"the store is damaged: events refer to {table} that are not there")
    return Texts(codes.astype(np.int32, copy=False), names)


def to_events(connection: sqlite3.Connection, parts: Iterable[Rows], dated: bool) -> Events:
    """Takes the parts one at a time, so that all of them need never be in memory in their wide form."""
    entities, labels, times, spans, ids = [], [], [], [], []
    for part in parts:
        entities.append(part.values[:, ENTITY].astype(np.int32))
        labels.append(part.values[:, LABEL].astype(np.int32))
        times.append(part.values[:, EARLIEST].copy())
        span, id = part.values[:, SPAN], part.values[:, ID]
        spans.append(span.copy() if span.any() else np.broadcast_to(0, len(part)))
        ids.append(Texts(id.astype(np.int32), part.ids))
    if not times:
        return Events.empty(dated)
    earliest = np.concatenate(times)
    return Events(
        names_of(connection, "entities", np.concatenate(entities)),
        names_of(connection, "labels", np.concatenate(labels)),
        earliest,
        earliest + np.concatenate(spans) if any(span.any() for span in spans) else earliest,
        dated,
        Texts.concat(ids) if any(any(part.names) for part in ids) else None,
    )


class Numbering:
    """The writer's cache of a table of names. It must be dropped when names are deleted or rolled back."""

    def __init__(self, connection: sqlite3.Connection, table: str) -> None:
        self._connection = connection
        self._table = table
        self._numbers: dict[str, int] = {}

    def numbers(self, column: Texts, add: bool) -> Int64s:
        """The store's number for each row. A new name is added, or else gives -1."""
        column = column.compact()
        if len(self._numbers) > _MOST_CACHED_NAMES:
            self._numbers.clear()
        self._look_up([name for name in column.names if name not in self._numbers])
        if add and (new := [name for name in column.names if name not in self._numbers]):
            (last,) = self._connection.execute(f"SELECT coalesce(max(id), 0) FROM {self._table}").fetchone()
            numbered = dict(zip(new, count(last + 1)))
            execute_rows(
                self._connection, f"INSERT INTO {self._table} (name, id) VALUES {{}}", [*numbered.items()]
            )
            self._numbers |= numbered
        return np.array([self._numbers.get(name, -1) for name in column.names], np.int64)[column.codes]

    def _look_up(self, names: list[str]) -> None:
        for start in range(0, len(names), _NAMES_AT_ONCE):
            some = names[start : start + _NAMES_AT_ONCE]
            query = f"SELECT name, id FROM {self._table} WHERE name IN ({places_for(some)})"
            self._numbers.update(self._connection.execute(query, some))
