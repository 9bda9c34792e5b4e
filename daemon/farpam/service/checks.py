"""What is checked of a configuration beyond its own text: before a start, before a reload, and on request."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from farpam.service.config import Config
from farpam.service.parts import part_classes
from farpam_core.errors import InputError, OptionError
from farpam_core.options.mining import MiningOptions
from farpam_core.times import Duration, parse_instant
from farpam_storage.sources import Source

if TYPE_CHECKING:
    from farpam_storage.formats.batch import Batch

log = logging.getLogger(__name__)

#: How many files of the inbox `try_sources` looks through for one of each source.
_MOST_FILES = 100_000


def check_config(config: Config, once: bool = False) -> None:
    inbox, state = config.inbox, config.state
    if inbox and inbox.exists() and not inbox.is_dir():
        raise OptionError(f"`inbox` must be a folder, and {str(inbox)!r} is not")
    if inbox and inbox.exists() and not os.access(inbox, os.R_OK | os.X_OK):
        raise OptionError(f"`inbox`: this user may not read {str(inbox)!r}")
    if inbox and state and inbox.resolve() == state.resolve():
        raise OptionError("`inbox` and `state` must be different folders")
    for job in config.jobs.values():
        try:
            _check_kind_of_time(job.mining, config.daemon.retention)
        except OptionError as error:
            raise OptionError(f"[jobs.{job.name}] " * ("jobs" in config.document) + str(error)) from None
    for part in part_classes(once):
        part.check(config)


def provide_inbox(config: Config, once: bool) -> None:
    """A daemon that stays makes a missing inbox. For a single run it can only be a mistake."""
    if config.inbox and not config.inbox.exists():
        if once or not config.inbox.parent.is_dir():
            raise InputError(f"`inbox`: there is no folder {str(config.inbox)!r}")
        config.inbox.mkdir(exist_ok=True)
        log.info("made the inbox %s", config.inbox)


def try_sources(config: Config) -> Iterator[str]:
    """Lines for each source, on what the start of one of its files of each format gives."""
    from farpam_storage.formats.names import FileName

    inbox = config.inbox
    if inbox is None or not inbox.is_dir():
        yield f"inbox: there is no folder {inbox} yet" if inbox else "no inbox: events arrive over HTTP only"
        return
    samples: dict[str, dict[str, Path]] = {name: {} for name in config.sources}  # by source, then by format
    for path in islice(inbox.rglob("[!.]*"), _MOST_FILES):
        is_own = config.state is not None and path.is_relative_to(config.state)
        if is_own or path.is_symlink() or not path.is_file() or not (source := config.source_of(path)):
            continue
        if format := source.read.input_format or FileName.parse(path.name).format:
            samples[source.name].setdefault(format, path)
    for name, source in config.sources.items():
        if not samples[name]:
            yield f"source {name}: no file in the inbox matches {', '.join(source.files)}"
        yield from _try_files(config, source, inbox, list(samples[name].values()))


def _try_files(config: Config, source: Source, inbox: Path, paths: list[Path]) -> Iterator[str]:
    from farpam_storage.formats.batch import Batch
    from farpam_storage.formats.unused import ignored_options

    without_rows = []  # since the files may differ in their kind of time
    for path in paths:
        title = f"source {source.name}: {path.relative_to(inbox)}"
        try:
            batch = _start_of(path, source)
        except (InputError, OSError) as error:
            yield f"{title} would be held: {error}"
            continue
        n_readings = len(batch.readings or ())
        counts = f"events: {len(batch.events):,}, readings: {n_readings:,}, rejects: {batch.n_rejected:,}"
        yield f"{title} can be read (its first {batch.n_rows:,} rows give {counts})"
        if rows := batch.events or batch.readings:
            yield from _misfits(config, rows.dated)
        without_rows.append(replace(batch, events=Batch().events, readings=None))
    together = Batch.concat(without_rows)
    ignored = ignored_options(source.read, [path.name for path in paths], together)
    for sentence in (*ignored, *together.warnings):
        yield f"source {source.name}: warning: {sentence}"


def _start_of(path: Path, source: Source) -> "Batch":
    from farpam_storage.formats.batch import Batch
    from farpam_storage.formats.files import read_pieces

    with path.open("rb") as file:
        pieces = read_pieces(file, path.name, source.read, changes=source.signals.changes)
        return Batch.concat([piece.batch for piece in islice(pieces, 2)])


def _misfits(config: Config, dated: bool) -> Iterator[str]:
    """A line for each job whose durations do not suit times of this kind."""
    for job in config.jobs.values():
        try:
            for name, duration in _durations(job.mining):
                duration.on_clock(dated, name)
        except OptionError as error:
            yield f"job {job.name} would fail on it: {error}"


def _durations(mining: MiningOptions) -> list[tuple[str, Duration]]:
    """Those that are set and are measured on the events' own times."""
    names = ["period", "session_gap", "horizon", "lookback", "lead", "quiet"]
    if mining.clock == "time":
        names += ["window", "min_gap", "max_gap"]
    durations = [(name, duration) for name in names if (duration := getattr(mining, name, None))]
    return durations + [("uncertainty", each.width) for each in mining.uncertainty]


def _check_kind_of_time(mining: MiningOptions, retention: Duration | None) -> None:
    """Times are all dates or all plain numbers, so durations of both kinds can suit no data."""
    from farpam_core.data.records import Rules

    Rules.of(mining, dated=None)  # refuses a unit under clock=position
    durations = [*_durations(mining), ("retention", retention)]
    kinds = {each.has_unit: name for name, each in durations if each and each.ticks}
    if len(kinds) > 1:
        raise OptionError(
            f"`{kinds[True]}` has a unit and `{kinds[False]}` has none: give both one, or neither"
        )
    if kinds and mining.origin is not None:
        parse_instant(mining.origin, True in kinds, mining.timezone or "UTC", "origin")
