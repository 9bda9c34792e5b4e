"""A table of JSON objects, which are packed into cells as soon as they are parsed."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_storage.formats._cells import flatten
from farpam_storage.formats.cells import Cells, CellTable, Column
from farpam_storage.formats.names import printable
from farpam_storage.formats.objects import LocatedValue

#: About so many characters are parsed in one call, as a *run*. Its objects stay in the processor's cache
#: until they are packed, which is over twice as quick as parsing a whole part at once, and takes less memory.
RUN_LENGTH = 1 << 15


class _KeyCells(NamedTuple):
    """The cells of one key in one run, and the rows that they belong to."""

    rows: slice | Int64s
    cells: Cells


class JsonTable(CellTable):
    """Rows that are added run by run. `locate_row` takes a row's index, and is called only for bad rows."""

    is_sparse = True

    def __init__(self, locate_row: Callable[[int], LocatedValue]) -> None:
        self._locate_row = locate_row
        self._cells_by_name: dict[str, list[_KeyCells]] = {}
        self.names: list[str] = []
        self.n_rows = 0

    def add_run(self, objects: list[Any]) -> None:
        all_rows = slice(self.n_rows, self.n_rows + len(objects))
        for key, indexes, values in flatten(objects):
            name = printable(key)
            if name not in self._cells_by_name:
                self._cells_by_name[name] = []
                self.names.append(name)
            rows = all_rows if len(indexes) == len(objects) else np.add(indexes, self.n_rows)
            self._cells_by_name[name].append(_KeyCells(rows, Cells.of(values)))
        self.n_rows += len(objects)

    def cells(self, column: Column) -> Cells:
        found = [each for name in column for each in self._cells_by_name.get(name, ())]
        data = bytearray(b" ")  # the data of cells is never empty
        starts = np.zeros(self.n_rows, np.int32)
        ends = np.zeros(self.n_rows, np.int32)
        for rows, cells in reversed(found):  # so that the first key that a row has is the one that counts
            starts[rows] = cells.starts + len(data)
            ends[rows] = cells.ends + len(data)
            data += cells.data
        return Cells(data, starts, ends)

    def locate(self, row: int) -> tuple[int, str]:
        located = self._locate_row(row)
        return located.line, located.shown()
