"""What reading gives: events, readings and rejects, and where to go on from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from farpam_core.data.events import Events, Texts
from farpam_core.errors import InputError
from farpam_core.signals.readings import Readings

#: A reject keeps at most this many characters of its row.
REJECT_TEXT = 1000

Rows = TypeVar("Rows", Events, Readings)


class FileError(InputError):
    """The file as a whole cannot be read with these options. The message names the cause and the option."""


class UndecidedError(FileError):
    """The rows so far can be read in two ways, or lack a column. Later rows may settle it."""


class Reject(NamedTuple):
    """A row that could not be read. In a file without lines, or a table, `line` counts rows."""

    line: int
    text: str
    reason: str
    file: str = ""
    entity: str | None = None  #: None if the row is too broken to tell whose it is


@dataclass(frozen=True)
class Batch:
    """What some rows hold. Repeated events and readings are still there."""

    events: Events = field(default_factory=Events.empty)
    readings: Readings | None = None  #: None unless there is at least one
    rejects: Sequence[Reject] = ()
    n_rows: int = 0  #: rejects and rows left out by `where` included
    starts_over: bool = False  #: the file's earlier batches are void, and it is read again from its start
    n_unlisted: int = 0  #: bad rows that are only counted, because too many are in `rejects` already
    used_options: frozenset[str] = frozenset()  #: the options that had a say in how these rows were read
    warnings: tuple[str, ...] = ()  #: what the user may have overlooked
    completed: frozenset[str] = frozenset()  #: the activities that have their plain label for lack of a start

    @property
    def n_rejected(self) -> int:
        return len(self.rejects) + self.n_unlisted

    @classmethod
    def concat(cls, parts: Sequence["Batch"]) -> "Batch":
        parts = parts[max((at for at, part in enumerate(parts) if part.starts_over), default=0) :]
        readings = [part.readings for part in parts if part.readings is not None]
        return cls(
            _concat([part.events for part in parts] or [Events.empty()]),
            _concat(readings) if readings else None,
            [reject for part in parts for reject in part.rejects],
            sum(part.n_rows for part in parts),
            n_unlisted=sum(part.n_unlisted for part in parts),
            used_options=frozenset().union(*(part.used_options for part in parts)),
            completed=frozenset().union(*(part.completed for part in parts)),
            warnings=tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)),
        )


def _concat(parts: list[Rows]) -> Rows:
    """The pieces of one file share their lists of names, which then need no merging."""
    parts = [part for part in parts if len(part)] or parts[:1]
    shared: dict[str, Any] = {}
    for role, first in vars(parts[0]).items():
        columns = [getattr(part, role) for part in parts] if isinstance(first, Texts) else []
        if len(columns) > 1 and all(column and column.names is first.names for column in columns):
            shared[role] = Texts(np.concatenate([column.codes for column in columns]), first.names)
    blanks: dict[str, Any] = dict.fromkeys(shared, Texts.of([]))
    return replace(parts[0].concat([replace(part, **blanks) for part in parts]), **shared)
