"""What every step of reading one input needs to know about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from farpam_core.signals.options import names_signal
from farpam_storage.formats._cells import Numbering
from farpam_storage.formats.names import FileName, printable
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.rows.columns import plan_for
from farpam_storage.formats.rows.plan import ColumnPlan

#: The entity of every row under `entity=@none`.
POOLED = "all"
#: The most bad rows that are listed for one post, and for one piece of a file that is followed.
_LISTED_IN_POST = 1_000
_LISTED_IN_PIECE = 5_000


@dataclass(frozen=True)
class ReadContext:
    """The options for one input, and what kind of input it is.

    There are three kinds: a file that is followed as it grows, an input that is read whole and at once,
    and a fragment, which is the few rows of one post.
    """

    options: ReadOptions
    changes: Sequence[str]  #: globs of the signals that hold states
    path: str = ""
    #: For an input that is read whole: by role, the codes of its names, which all its pieces share.
    numberings: dict[str, Numbering] | None = None
    is_fragment: bool = False
    is_message: bool = False  #: a fragment that has a topic, and no file's name
    dated: bool | None = None  #: whether the store takes dates, if that is known. Other times are bad rows.

    @property
    def is_whole(self) -> bool:
        """Whether all of the input is read before any of it is used."""
        return self.numberings is not None

    @property
    def required_dated(self) -> bool | None:
        """Whether the times must be dates, or plain numbers. None if that is for the rows to show."""
        if self.options.time_unit or self.options.time_format:
            return True
        return self.dated

    @property
    def most_listed(self) -> int | None:
        """The most rejects that a batch lists, or None if it lists them all."""
        if self.is_fragment:
            return _LISTED_IN_POST
        if self.is_whole:
            return None
        return _LISTED_IN_PIECE

    def constant(self, name: str) -> str:
        """The text that @folder, @file or @none stands for."""
        if name == "@folder":
            return printable(PurePath(self.path).parent.name)
        if name == "@file":
            return FileName.parse(self.path).stem
        return POOLED

    def plan(self, names: Sequence[str], is_sparse: bool = False) -> ColumnPlan:
        """The role of each of these columns. Raises MissingColumnError if one that is needed is absent."""
        return plan_for(
            tuple(names),
            self.options,
            tuple(self.changes),
            is_sparse=is_sparse,
            is_fragment=self.is_fragment,
            is_message=self.is_message,
        )

    def is_state(self, signal: str) -> bool:
        """Whether the signal holds states, and not numbers."""
        return any(names_signal(glob, signal) for glob in self.changes)
