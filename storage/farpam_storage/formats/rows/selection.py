"""The rows of a table that are being converted, and what is wrong with some of them."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.data.events import Texts
from farpam_core.data.labels import matching
from farpam_core.messages import Message
from farpam_storage.formats._cells import Numbering
from farpam_storage.formats.batch import REJECT_TEXT, Reject, quoting
from farpam_storage.formats.cells import Cells, CellTable, Column, renamed
from farpam_storage.formats.options import Condition
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.rows.plan import CONSTANTS

#: Why rows are bad: one message for them all, or a function from a row to its message.
Reason = Message | Callable[[int], Message]


@cache
def about(role: str, template: str) -> Message:
    """A message whose only field is `role`, such as "the {role} is empty". Each is made only once."""
    return Message(template, role=Message.verbatim(role))


def about_cell(role: str, cells: Cells, problem: str) -> Reason:
    """For each row, a message such as "the time 'soon' is not a date". `problem` is as for `about`."""
    before = about(role, "the {role} ")
    after = about(role, " " + problem)
    return lambda row: quoting(before, cells[row], after)


def reason_for(reason: Reason, row: int) -> Message:
    return reason if isinstance(reason, Message) else reason(row)


class RowSelection:
    """The rows that `where` keeps. All arrays in and out have one item for each of them.

    Only the first `context.most_listed` bad rows become rejects. The others are counted.
    """

    def __init__(
        self, table: CellTable, context: ReadContext, conditions: Sequence[tuple[Column, Condition]]
    ) -> None:
        self.table = table
        self._context = context
        self._table_rows: Int64s | None = None  # None stands for all of them
        self._reasons: dict[int, Message] = {}
        self.n_rows = table.n_rows
        if conditions:
            self._table_rows = np.flatnonzero(self._meets(conditions))
            self.n_rows = len(self._table_rows)
        self.is_good: Bools = np.ones(self.n_rows, np.bool_)

    def _meets(self, conditions: Sequence[tuple[Column, Condition]]) -> Bools:
        """Values for one column are alternatives; every column must hold."""
        alternatives: dict[tuple[Column, bool], list[str]] = {}
        for column, condition in conditions:
            alternatives.setdefault((column, condition.negated), []).append(condition.glob)
        meets = np.ones(self.n_rows, np.bool_)
        for (column, negated), globs in alternatives.items():
            texts = self.texts([column])
            matches = matching(texts.names, globs)
            is_kept = ~matches if negated else matches
            meets &= is_kept[texts.codes]
        return meets

    def keep(self, is_kept: Bools) -> None:
        """Leaves out the other rows, as `where` does. None may have been refused yet."""
        self._table_rows = self.chosen(np.arange(self.table.n_rows))[is_kept]
        self.n_rows = len(self._table_rows)
        self.is_good = self.is_good[is_kept]

    def chosen(self, values: NDArray[Any]) -> NDArray[Any]:
        """The items for these rows, of an array for all the table's."""
        return values if self._table_rows is None else values[self._table_rows]

    def cells(self, column: Column) -> Cells:
        if column[0] in CONSTANTS:
            constant = Cells.of([self._context.constant(column[0])])
            return constant.take(np.zeros(self.n_rows, np.int32))
        cells = self.table.cells(column)
        return cells if self._table_rows is None else cells.take(self._table_rows)

    def texts(self, columns: Sequence[Column], numbering: Numbering | None = None) -> Texts:
        """The columns as names, joined with spaces."""
        if len(columns) > 1:
            cells = Cells.join([self.cells(column) for column in columns])
            return renamed(cells.texts(), str.strip)
        column = columns[0]
        if column[0] in CONSTANTS:
            return Texts.repeat(self._context.constant(column[0]), self.n_rows)
        return self.cells(column).texts(numbering)

    def refuse(self, is_bad: Bools, reason: Reason) -> None:
        """Marks rows as bad. A row keeps its first reason."""
        if not is_bad.any():
            return
        rows = np.flatnonzero(is_bad & self.is_good)
        self.is_good[rows] = False
        listed = rows[: self._context.most_listed].tolist()
        if isinstance(reason, Message):
            self._reasons |= dict.fromkeys(listed, reason)
        else:
            self._reasons |= {row: reason(row) for row in listed}

    @property
    def n_unlisted(self) -> int:
        """How many rows were refused and are not among the `rejects`."""
        most_listed = self._context.most_listed
        if most_listed is None:
            return 0
        n_bad = self.n_rows - int(np.count_nonzero(self.is_good))
        return max(n_bad - most_listed, 0)

    def rejects(self, entity: Sequence[Column]) -> list[Reject]:
        """The rows that were refused. `entity` is the columns that say whose each is."""
        if not self._reasons:
            return []
        rows = sorted(self._reasons)[: self._context.most_listed]
        table_rows = rows if self._table_rows is None else self._table_rows[rows].tolist()
        entities = self.texts(entity)
        codes = entities.codes[rows].tolist()
        rejects = []
        for row, table_row, code in zip(rows, table_rows, codes, strict=True):
            line, text = self.table.locate(table_row)
            name = entities.names[code] or None
            rejects.append(Reject(line, text[:REJECT_TEXT], self._reasons[row], entity=name))
        return rejects
