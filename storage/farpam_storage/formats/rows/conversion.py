"""What the steps that convert one table share."""

from collections.abc import Callable
from functools import cached_property

from farpam_core.data.arrays import Bools
from farpam_storage.formats.batch import UndecidedError
from farpam_storage.formats.cells import Cells
from farpam_storage.formats.findings import Findings
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.rows.columns import Plan
from farpam_storage.formats.rows.selection import Selection
from farpam_storage.formats.rows.values import ANY_FORMAT, NO_TIME, ValueReader, dates_in


class Conversion:
    def __init__(
        self, rows: Selection, plan: Plan, options: ReadOptions, findings: Findings, is_fragment: bool
    ) -> None:
        self.rows = rows
        self.plan = plan
        self.options = options
        self.findings = findings
        self.is_fragment = is_fragment
        self.values = ValueReader(options, findings, rows.table.is_text, is_fragment)
        self.used_options = self.values.used_options
        self.warnings: list[str] = []
        self._doubt: UndecidedError | None = None

    @cached_property
    def sample(self) -> dict[str, list[str]]:
        """The first cells of every column."""
        return self.rows.table.sample()

    @cached_property
    def date_columns(self) -> list[str]:
        """The columns that have dates among their first cells."""
        dates = {name: dates_in(Cells.of(cells), ANY_FORMAT) for name, cells in self.sample.items() if cells}
        return [
            name for name, found in dates.items() if 2 * (found.ticks != NO_TIME).sum() > len(found.ticks)
        ]

    def leave_open(self, is_open: Bools, reason: Callable[[int], str]) -> None:
        """Marks rows that cannot be read without a guess.

        They hold up a file, whose later rows may settle them. In a post, they are bad rows.
        """
        is_open = is_open & self.rows.is_good
        if self.is_fragment:
            self.rows.refuse(is_open, reason)
        elif self._doubt is None and is_open.any():
            self._doubt = UndecidedError(reason(int(is_open.argmax())))

    def raise_doubt(self) -> None:
        """For the end, when the findings have all that the rows show."""
        if doubt := self.values.doubt or self._doubt:
            raise doubt
