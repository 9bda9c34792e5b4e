"""What `farpam check` says of the inbox: it parses the start of a few files, and stores nothing."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from farpam.service.durations import durations_of
from farpam.service.options import Config
from farpam.service.sources import without_inbox
from farpam_core.errors import InputError, OptionError
from farpam_core.messages import Message
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.inputs.files import read_pieces
from farpam_storage.formats.inputs.unused import ignored_options
from farpam_storage.sources import Source

#: How many files of the inbox are looked through for samples.
_MOST_FILES = 100_000
#: How many pieces of a file are parsed.
_N_PIECES = 2
#: For how long each source's rows are read, to learn their names.
_SAMPLING_SECONDS = 3.0


def try_inbox(config: Config) -> Iterator[Message]:
    """Lines for each source that takes files, on what the start of one file of each format gives."""
    inbox = config.inbox
    if inbox is None:
        yield without_inbox(config)
        return
    if not inbox.is_dir():
        yield Message("inbox: there is no folder {inbox} yet", inbox=inbox)
        return
    paths = _files_in(config, inbox)
    samples = _sample_files(config, paths)
    for name, source in config.sources.items():
        if samples[name]:
            yield from _try_files(config, source, inbox, samples[name])
        elif source.files:
            yield _why_no_file(config, source, inbox, paths)


def sample_rows(config: Config) -> Iterator[tuple[Source, Batch]]:
    """The rows of the inbox, with their sources: the newest files first, as many as take a few seconds."""
    if config.inbox is None or not config.inbox.is_dir():
        return
    paths = sorted(_files_in(config, config.inbox), key=lambda path: path.stat().st_mtime, reverse=True)
    for source in config.sources.values():
        deadline = time.monotonic() + _SAMPLING_SECONDS
        own = (path for path in paths if source in config.sources_of(path) and source.format_of(path.name))
        for batch in chain.from_iterable(_readable_batches(path, source) for path in own):
            yield source, batch
            if time.monotonic() > deadline:
                break


def _readable_batches(path: Path, source: Source) -> Iterator[Batch]:
    with suppress(InputError, OSError), path.open("rb") as file:  # `try_inbox` says what is wrong
        for piece in read_pieces(file, path.name, source.read, changes=source.signals.changes):
            yield piece.batch


def _files_in(config: Config, inbox: Path) -> list[Path]:
    paths = []
    for path in islice(inbox.rglob("[!.]*"), _MOST_FILES):
        is_in_state = config.state is not None and path.is_relative_to(config.state)
        if is_in_state or path.is_symlink() or not path.is_file():
            continue
        paths.append(path)
    return paths


def _sample_files(config: Config, paths: list[Path]) -> dict[str, list[Path]]:
    """By source, its first file of each format."""
    by_format: dict[str, dict[str, Path]] = {name: {} for name in config.sources}
    for path in paths:
        for source in config.sources_of(path):
            format = source.format_of(path.name)
            if format is not None:
                by_format[source.name].setdefault(format, path)
    return {name: list(samples.values()) for name, samples in by_format.items()}


def _why_no_file(config: Config, source: Source, inbox: Path, paths: list[Path]) -> Message:
    globs = ", ".join(source.files)
    takers = set()
    for path in paths:
        if source.globs_for(path.relative_to(inbox).as_posix()) and source.format_of(path.name):
            takers.add(config.sources_of(path)[0].name)
    if not takers:
        return Message("source {name}: no file in the inbox matches {globs}", name=source.name, globs=globs)
    return Message(
        "source {name}: gets no file: all that match {globs} go to {takers}. "
        "To share them, give both the same glob in `files`",
        name=source.name,
        globs=globs,
        takers=", ".join(sorted(takers)),
    )


def _try_files(config: Config, source: Source, inbox: Path, paths: list[Path]) -> Iterator[Message]:
    # The batches are joined for their warnings. Their rows are left out: dates and numbers do not mix.
    emptied = []
    for path in paths:
        title = Message("source {name}: {file}", name=source.name, file=path.relative_to(inbox))
        try:
            batch = _start_of(path, source)
        except (InputError, OSError) as error:
            reason = error.message if isinstance(error, InputError) else Message.verbatim(error)
            yield Message("{title} would be held: {reason}", title=title, reason=reason)
            continue
        yield Message(
            "{title} can be read (its first {batch.n_rows:,} rows give events: {n_events:,}, "
            "readings: {n_readings:,}, rejects: {batch.n_rejected:,})",
            title=title,
            batch=batch,
            n_events=len(batch.events),
            n_readings=len(batch.readings or ()),
        )
        rows = batch.events or batch.readings
        if rows:
            yield from _unsuited_jobs(config, dated=rows.dated)
        emptied.append(replace(batch, events=Batch().events, readings=None))
    together = Batch.concat(emptied)
    ignored = ignored_options(source.read, [path.name for path in paths], together)
    for warning in (*ignored, *together.warnings):
        yield Message("source {name}: warning: {warning}", name=source.name, warning=warning)


def _start_of(path: Path, source: Source) -> Batch:
    with path.open("rb") as file:
        pieces = read_pieces(file, path.name, source.read, changes=source.signals.changes)
        return Batch.concat([piece.batch for piece in islice(pieces, _N_PIECES)])


def _unsuited_jobs(config: Config, *, dated: bool) -> Iterator[Message]:
    """A line for each job whose durations do not suit times of this kind."""
    for job in config.jobs.values():
        try:
            for name, duration in durations_of(job.mining):
                duration.on_clock(dated, name)
        except OptionError as error:
            yield Message("job {name} would fail on it: {reason}", name=job.name, reason=error.message)
