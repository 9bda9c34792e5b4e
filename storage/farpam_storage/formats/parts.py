"""What a parser gives for the conversion."""

from collections.abc import Sequence
from dataclasses import dataclass

from farpam_storage.formats.batch import Reject
from farpam_storage.formats.cells import CellTable
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.options import LineRange


@dataclass(frozen=True)
class InputPart:
    """Some consecutive rows of an input, split into cells but not yet converted."""

    table: CellTable | None  #: the rows that could be split, if there are any
    rejects: Sequence[Reject] = ()  #: the rows that could not
    cursor: Cursor | None = None  #: the place after the rows, in a format that has lines
    is_resumable: bool = True  #: a later import can go on from the cursor
    provisional: bool = False  #: the rows are the unfinished end of a file that may grow
    n_unlisted: int = 0  #: bad rows that are only counted, because there are too many to list
    #: The lines without a time right under a header. Their rejects get the advice to give `skip_lines`.
    skippable: LineRange | None = None

    @property
    def n_rows(self) -> int:
        """Bad rows included."""
        n_split = self.table.n_rows if self.table else 0
        return n_split + len(self.rejects) + self.n_unlisted
