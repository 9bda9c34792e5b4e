"""The result of reading some rows: events, readings and rejects. Also the errors that stop a whole file."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from farpam_core.data.events import Events, Texts
from farpam_core.errors import InputError
from farpam_core.messages import Message, Quotation, Segment
from farpam_core.signals.readings import Readings

#: A reject keeps at most this many characters of its row.
REJECT_TEXT = 1000
#: A message quotes at most this many characters of a cell.
QUOTED_TEXT = 60

_Items = TypeVar("_Items", Events, Readings)


class FileError(InputError):
    """The file as a whole cannot be read with these options. The message names the cause and the option."""


class UndecidedError(FileError):
    """The rows so far can be read in two ways, or lack a column. Later rows may settle it."""


class Reject(NamedTuple):
    """A row that could not be read. In a file without lines, or a table, `line` counts rows."""

    line: int
    text: str
    reason: Message
    file: str = ""
    entity: str | None = None  #: None if the row is too broken to tell whose it is


def quoting(before: Message, cell: str, after: Message) -> Message:
    """The start of a cell in quotes, between two messages.

    This is for the reasons of rejects, of which a file may have millions. It is about ten times as quick
    as filling a template, if `before` and `after` are made once for all the rows.
    """
    cell = cell[:QUOTED_TEXT]
    message = str.__new__(_QuotingMessage, f"{before}{cell!r}{after}")
    message.before = before
    message.cell = cell
    message.after = after
    return message


class _QuotingMessage(Message):
    """Its segments are only worked out if they are asked for, which is seldom."""

    __slots__ = ("after", "before", "cell")  # cheaper than a dict for each bad row
    before: Message
    cell: str
    after: Message

    @cached_property
    def segments(self) -> tuple[Segment, ...]:  # type: ignore[override]
        return (*self.before.segments, Quotation(self.cell, repr(self.cell)), *self.after.segments)

    def __reduce__(self) -> tuple[Any, ...]:
        return quoting, (self.before, self.cell, self.after)


@dataclass(frozen=True)
class Batch:
    """What some rows hold. Repeated events and readings are still there."""

    events: Events = field(default_factory=Events.empty)
    readings: Readings | None = None  #: None unless there is at least one
    rejects: Sequence[Reject] = ()
    n_rows: int = 0  #: rejects and rows left out by `where` included
    n_unlisted: int = 0  #: bad rows that are only counted, because too many are in `rejects` already
    used_options: frozenset[str] = frozenset()  #: the options that had a say in how these rows were read
    warnings: tuple[Message, ...] = ()  #: what the user may have overlooked
    #: The activities whose completions have a plain label, without `:end`, because no start was seen.
    completed: frozenset[str] = frozenset()

    @property
    def n_rejected(self) -> int:
        return len(self.rejects) + self.n_unlisted

    @classmethod
    def concat(cls, batches: Sequence["Batch"]) -> "Batch":
        """The batches end to end, with each warning once."""
        if not batches:
            return cls()
        readings = [batch.readings for batch in batches if batch.readings is not None]
        warnings = [warning for batch in batches for warning in batch.warnings]
        return cls(
            events=_concat([batch.events for batch in batches]),
            readings=_concat(readings) if readings else None,
            rejects=[reject for batch in batches for reject in batch.rejects],
            n_rows=sum(batch.n_rows for batch in batches),
            n_unlisted=sum(batch.n_unlisted for batch in batches),
            used_options=frozenset().union(*(batch.used_options for batch in batches)),
            completed=frozenset().union(*(batch.completed for batch in batches)),
            warnings=tuple(dict.fromkeys(warnings)),
        )


def _concat(pieces: list[_Items]) -> _Items:
    """The events or readings end to end.

    The pieces of one file share their lists of names. Such columns are joined here by their codes alone,
    and the general `concat`, which would merge the lists, gets empty ones in their place.
    """
    pieces = [piece for piece in pieces if len(piece)] or pieces[:1]
    shared = _shared_columns(pieces)
    blanks: dict[str, Any] = dict.fromkeys(shared, Texts.of([]))
    others = pieces[0].concat([replace(piece, **blanks) for piece in pieces])
    return replace(others, **shared)


def _shared_columns(pieces: list[_Items]) -> dict[str, Any]:
    """By the name of its field, each column of text whose list of names all the pieces share, joined."""
    shared: dict[str, Any] = {}
    if len(pieces) == 1:
        return shared
    for name, first in vars(pieces[0]).items():
        if not isinstance(first, Texts):
            continue
        columns = [getattr(piece, name) for piece in pieces]
        if all(column and column.names is first.names for column in columns):
            shared[name] = Texts(np.concatenate([column.codes for column in columns]), first.names)
    return shared
