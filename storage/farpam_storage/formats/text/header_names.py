"""Splits a header of delimited text into names, and finds the columns in use among them."""

import csv
from collections.abc import Sequence

from farpam_storage.formats.cells import Column
from farpam_storage.formats.options import TABS
from farpam_storage.formats.rows.columns import numbered_repeats
from farpam_storage.formats.rows.context import ReadContext


def separator(delimiter: str) -> str:
    """The character between two cells, for a value of the option `delimiter`."""
    return "\t" if delimiter == TABS else delimiter


def split_row(text: str, delimiter: str) -> list[str]:
    """The cells of one row, with a space for each line break in them. There are none if it is not one row."""
    try:
        cells = next(csv.reader([text], delimiter=separator(delimiter), skipinitialspace=True), [])
    except csv.Error:
        return []
    cells = [cell.strip().replace("\n", " ") for cell in cells]
    if delimiter == TABS:
        return [cell for cell in cells if cell]
    return cells


class HeaderLayout:
    """The indexes in a header of the columns in use. Raises FileError if the header lacks one."""

    def __init__(self, context: ReadContext, header: Sequence[str]) -> None:
        self.names = numbered_repeats(header)
        self.plan = context.plan(self.names)
        self.used = [self.names.index(name) for name in self.plan.used]
        times = self.indexes(self.plan.time or [self.plan.earliest])
        self.time = times[0] if times else None  #: None if the time is a constant, such as @file

    def indexes(self, columns: Sequence[Column]) -> list[int]:
        """Constants, and roles that no column has, are left out."""
        return [self.names.index(column[0]) for column in columns if column and column[0] in self.names]

    def identifying(self) -> list[int]:
        """The columns of the entity and the event, which every row of data fills."""
        return self.indexes([*self.plan.entity, *self.plan.event])

    def time_cell(self, cells: Sequence[str]) -> str | None:
        """The row's cell in the column of the time, if it has one."""
        if self.time is None or self.time >= len(cells):
            return None
        return cells[self.time]
