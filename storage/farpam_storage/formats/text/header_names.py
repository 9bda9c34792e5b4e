"""The names in a header of delimited text, and where the columns in use are among them."""

import csv
from collections.abc import Sequence

from farpam_storage.formats.options import TABS
from farpam_storage.formats.rows.columns import numbered_repeats
from farpam_storage.formats.rows.convert import Job


def separator(delimiter: str) -> str:
    """The character that parts the cells."""
    return "\t" if delimiter == TABS else delimiter


def split_row(text: str, delimiter: str) -> list[str]:
    """The cells of one row, with a space for each line break in them. There are none if it is not one row."""
    try:
        cells = next(csv.reader([text], delimiter=separator(delimiter), skipinitialspace=True), [])
    except csv.Error:
        return []
    cells = [cell.strip().replace("\n", " ") for cell in cells]
    return [cell for cell in cells if cell] if delimiter == TABS else cells


class Columns:
    """Where the columns in use are in a header. Raises FileError if it lacks one."""

    def __init__(self, job: Job, header: Sequence[str]) -> None:
        self.names = numbered_repeats(header)
        self.plan = job.plan(self.names)
        self.used = [self.names.index(name) for name in self.plan.used]
        times = self.places(self.plan.time or [self.plan.earliest])
        self.time = times[0] if times else -1  #: -1 if the time comes from no column

    def places(self, columns: Sequence[Sequence[str]]) -> list[int]:
        return [self.names.index(column[0]) for column in columns if column and column[0] in self.names]
