"""Reads a whole input at once: files, a table or lists."""

import io
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from farpam_core.data.events import Events
from farpam_core.errors import InputError
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.readings import Readings
from farpam_storage.formats.batch import Batch, FileError, Reject
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.files import read_file
from farpam_storage.formats.objects import dict_parts
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.pieces import Opener, convert_parts
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.rows.lifecycle import with_ends
from farpam_storage.formats.text.sequences import read_sequences
from farpam_storage.formats.typed.frames import frame_parts
from farpam_storage.formats.unused import check_signal_options, options_for_formats

if TYPE_CHECKING:
    from farpam_core.signals.derive import Derived


@dataclass(frozen=True)
class Import:
    """All that an input held."""

    events: Events  #: each once, those derived from the readings included
    readings: Readings | None
    derived: "Derived | None"  #: what the readings gave: their events and levels
    rejects: Sequence[Reject]
    n_rows: int
    n_duplicates: int  #: events that were there more than once
    used_options: frozenset[str]  #: the options that had a say in how it was read
    warnings: Sequence[str]


def read(data: Any, options: ReadOptions, signals: SignalOptions) -> Import:
    """The events of paths (`-` is stdin), a table, a dict of columns, or a list of rows or sequences.

    A bad row raises an InputError, unless `skip_bad_rows` is given.
    """
    batch = read_batch(data, options, signals.changes)
    events, derived = batch.events, None
    if batch.readings is not None:
        from farpam_core.signals.derive import derive

        derived = derive(batch.readings, signals)
        events = Events.concat([events, derived.events])
    else:
        check_signal_options(options, signals)
    distinct = replace(events.distinct(), timezone=options.timezone or events.timezone)
    return Import(
        distinct,
        batch.readings,
        derived,
        batch.rejects,
        batch.n_rows,
        len(events) - len(distinct),
        batch.used_options,
        batch.warnings,
    )


def read_batch(data: Any, options: ReadOptions, changes: Sequence[str] = ()) -> Batch:
    """Like `read`, but readings stay readings and repeats stay in."""
    batch = _read_batch(data, options, changes)
    return with_ends(batch, set(batch.events.label.names).__contains__) if batch.completed else batch


def _read_batch(data: Any, options: ReadOptions, changes: Sequence[str]) -> Batch:
    if isinstance(data, Events):
        return Batch(data, n_rows=len(data))
    job = Job(options, changes, numberings={})
    if isinstance(data, Mapping) or _is_table(data):
        return _table_batch(lambda _: frame_parts(data, job), job)
    if isinstance(data, bytes) or hasattr(data, "read") or not isinstance(data, Iterable | os.PathLike):
        raise InputError(f"cannot read {type(data).__name__}: give a path, a table, or a list of sequences")
    rows: list[Any] = [data] if isinstance(data, str | os.PathLike) else list(data)
    if all(isinstance(row, str | os.PathLike) for row in rows):
        return Batch.concat([_file_batch(os.fsdecode(path), options, changes) for path in rows])
    if isinstance(rows[0], Events) or _is_table(rows[0]):
        return Batch.concat([_read_batch(each, options, changes) for each in rows])
    if isinstance(rows[0], dict):
        return _table_batch(lambda _: dict_parts(rows), job)
    return _checked([read_sequences(rows)], options)


def _is_table(data: Any) -> bool:
    kind = type(data)
    return hasattr(kind, "__arrow_c_stream__") and (hasattr(kind, "columns") or hasattr(kind, "schema"))


def _table_batch(open_parts: Opener, job: Job) -> Batch:
    return _checked((piece.batch for piece in convert_parts(open_parts, job, Cursor())), job.options)


def _file_batch(path: str, options: ReadOptions, changes: Sequence[str]) -> Batch:
    name = "stdin" if path == "-" else path
    path = os.path.expanduser(path)  # noqa: PTH111 - pathlib raises on a name such as ~$book.xlsx
    try:
        with io.BytesIO(sys.stdin.buffer.read()) if path == "-" else Path(path).open("rb") as file:
            source = file if file.seekable() else io.BytesIO(file.read())
            batch = _checked(read_file(source, name, options, changes), options)
    except FileError as error:
        raise FileError(f"{name}: {error}") from None
    return replace(batch, used_options=batch.used_options | options_for_formats(options, [path]))


def _checked(batches: Iterable[Batch], options: ReadOptions) -> Batch:
    """All the batches as one. Stops at the first bad row, unless those are to be skipped."""
    kept = []
    for batch in batches:
        if batch.rejects and not options.skip_bad_rows:
            line, text, reason, file, _ = batch.rejects[0]
            place = f"{file}, line {line}" if file else f"row {line}"
            shown = f" The row is {text[:200]!r}." if text else ""
            raise InputError(f"{place}: {reason}.{shown} To leave out such rows, give skip_bad_rows")
        kept.append(batch)
    return Batch.concat(kept)
