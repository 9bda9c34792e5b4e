"""What the steps that convert one table share."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from farpam_core.data.arrays import Bools
from farpam_core.data.events import Texts
from farpam_core.messages import Message
from farpam_storage.formats._cells import Numbering
from farpam_storage.formats.batch import UndecidedError
from farpam_storage.formats.cells import Cells, Column
from farpam_storage.formats.inferences import Inferences
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.rows.plan import ColumnPlan
from farpam_storage.formats.rows.selection import Reason, RowSelection, about, reason_for
from farpam_storage.formats.rows.values import ANY_FORMAT, NO_TIME, ValueParser, dates_in


class Conversion:
    """One pass over the rows of a table, with the warnings and the doubts that it has met."""

    def __init__(
        self, rows: RowSelection, plan: ColumnPlan, context: ReadContext, inferences: Inferences
    ) -> None:
        self.rows = rows
        self.plan = plan
        self.context = context
        self.options = context.options
        self.inferences = inferences
        self.values = ValueParser(
            context.options, inferences, is_text=rows.table.is_text, is_fragment=context.is_fragment
        )
        self.used_options = self.values.used_options
        self.warnings: list[Message] = []
        self._doubt: UndecidedError | None = None

    @cached_property
    def sample(self) -> dict[str, list[str]]:
        """The first cells of every column."""
        return self.rows.table.sample()

    @cached_property
    def date_columns(self) -> list[str]:
        """The columns in which most of the first cells are dates."""
        return [name for name, cells in self.sample.items() if cells and _are_mostly_dates(cells)]

    def names(self, columns: Sequence[Column], role: str, *, is_final: bool = True) -> Texts:
        """The entities, events or signals in the joined columns. A row without one is bad.

        If `is_final`, the names go into the batch as they are, so the pieces of an input can share a list.
        """
        numberings = self.context.numberings
        numbering = None
        if is_final and numberings is not None:
            numbering = numberings.setdefault(role, Numbering())
        texts = self.rows.texts(columns, numbering)
        if "" in texts.names:
            self.rows.refuse(texts.codes == texts.names.index(""), about(role, "the {role} is empty"))
        return texts

    def warn(self, problem: Message) -> None:
        """Adds a warning, as a sentence with its full stop."""
        self.warnings.append(Message("{problem}.", problem=problem))

    def leave_open(self, is_open: Bools, reason: Reason) -> None:
        """Marks rows that cannot be read without a guess.

        They hold up a file, whose later rows may settle them. In a post, they are bad rows.
        """
        is_open = is_open & self.rows.is_good
        if self.context.is_fragment:
            self.rows.refuse(is_open, reason)
        elif self._doubt is None and is_open.any():
            self._doubt = UndecidedError(reason_for(reason, int(is_open.argmax())))

    def raise_doubt(self) -> None:
        """Raises if rows were left open. Call it last, when the inferences have all that the rows show."""
        doubt = self.values.doubt or self._doubt
        if doubt:
            raise doubt


def _are_mostly_dates(cells: list[str]) -> bool:
    ticks = dates_in(Cells.of(cells), ANY_FORMAT).ticks
    return bool(np.count_nonzero(ticks != NO_TIME) > len(cells) / 2)
