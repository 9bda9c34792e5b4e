"""The rows of a table that are being read, and what is wrong with some of them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.data.events import Texts
from farpam_core.data.labels import matching
from farpam_storage.formats._cells import Numbering
from farpam_storage.formats.batch import REJECT_TEXT, Reject
from farpam_storage.formats.cells import Cells, Column, Table, renamed
from farpam_storage.formats.options import Condition
from farpam_storage.formats.rows.columns import CONSTANTS


class Selection:
    """The rows that `where` keeps. All arrays in and out have one item for each of them.

    Only the first `most_listed` bad rows become rejects. The others are counted.
    """

    def __init__(
        self,
        table: Table,
        constant: Callable[[str], str],
        conditions: Sequence[tuple[Column, Condition]],
        most_listed: int | None = None,
    ) -> None:
        self.table, self._constant = table, constant
        self._most_listed = most_listed
        self._rows: Int64s | None = None
        self._reasons: dict[int, str] = {}
        self.n_rows = table.n_rows
        if conditions:
            self._rows = np.flatnonzero(self._meets(conditions))
            self.n_rows = len(self._rows)
        self.is_good: Bools = np.ones(self.n_rows, np.bool_)

    def _meets(self, conditions: Sequence[tuple[Column, Condition]]) -> Bools:
        """Values for one column are alternatives; every column must hold."""
        globs: dict[tuple[Column, bool], list[str]] = {}
        for column, condition in conditions:
            globs.setdefault((column, condition.negated), []).append(condition.glob)
        meets = np.ones(self.n_rows, np.bool_)
        for (column, negated), each in globs.items():
            texts = self.texts([column])
            meets &= (matching(texts.names, each) != negated)[texts.codes]
        return meets

    def keep(self, is_kept: Bools) -> None:
        """Leaves out the other rows, as `where` does. None may have been refused yet."""
        self._rows = self.chosen(np.arange(self.table.n_rows))[is_kept]
        self.n_rows = len(self._rows)
        self.is_good = self.is_good[is_kept]

    def chosen(self, values: NDArray[Any]) -> NDArray[Any]:
        """The items for these rows, of an array for all the table's."""
        return values if self._rows is None else values[self._rows]

    def cells(self, column: Column) -> Cells:
        if column[0] in CONSTANTS:
            return Cells.of([self._constant(column[0])]).take(np.zeros(self.n_rows, np.int32))
        cells = self.table.cells(column)
        return cells if self._rows is None else cells.take(self._rows)

    def texts(self, columns: Sequence[Column], numbering: Numbering | None = None) -> Texts:
        if len(columns) > 1:
            return renamed(Cells.join([self.cells(column) for column in columns]).texts(), str.strip)
        if columns[0][0] in CONSTANTS:
            return Texts.repeat(self._constant(columns[0][0]), self.n_rows)
        return self.cells(columns[0]).texts(numbering)

    def refuse(self, is_bad: Bools, reason: Callable[[int], str]) -> None:
        """Marks rows as bad. A row keeps its first reason."""
        if is_bad.any():
            rows = np.flatnonzero(is_bad & self.is_good)
            self._reasons |= {row: reason(row) for row in rows[: self._most_listed].tolist()}
            self.is_good[rows] = False

    @property
    def n_unlisted(self) -> int:
        """How many rows were refused and are not among the `rejects`."""
        if self._most_listed is None:
            return 0
        return max(self.n_rows - int(np.count_nonzero(self.is_good)) - self._most_listed, 0)

    def rejects(self, entity: Sequence[Column]) -> list[Reject]:
        """The rows that were refused. `entity` is the columns that say whose each is."""
        if not self._reasons:
            return []
        rejects, entities = [], self.texts(entity)
        for row, reason in sorted(self._reasons.items())[: self._most_listed]:
            line, text = self.table.locate(row if self._rows is None else int(self._rows[row]))
            name = entities.names[entities.codes[row]]
            rejects.append(Reject(line, text[:REJECT_TEXT], reason, entity=name or None))
        return rejects
