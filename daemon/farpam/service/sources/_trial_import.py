"""What `farpam check` says of the inbox: it parses the start of a few files, and stores nothing."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from farpam.service.durations import durations_of
from farpam.service.options import Config
from farpam.service.sources import without_inbox
from farpam_core.errors import InputError, OptionError
from farpam_core.messages import Message
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.inputs.files import read_pieces
from farpam_storage.formats.inputs.unused import ignored_options
from farpam_storage.formats.names import FileName
from farpam_storage.sources import Source

#: How many files of the inbox are looked through for samples.
_MOST_FILES = 100_000
#: How many pieces of a file are parsed.
_N_PIECES = 2


def try_inbox(config: Config) -> Iterator[Message]:
    """Lines for each source that takes files, on what the start of one file of each format gives."""
    inbox = config.inbox
    if inbox is None:
        yield without_inbox(config)
        return
    if not inbox.is_dir():
        yield Message("inbox: there is no folder {inbox} yet", inbox=inbox)
        return
    samples = _sample_files(config, inbox)
    for name, source in config.sources.items():
        if samples[name]:
            yield from _try_files(config, source, inbox, samples[name])
        elif source.files:
            yield Message(
                "source {name}: no file in the inbox matches {globs}",
                name=name,
                globs=", ".join(source.files),
            )


def _sample_files(config: Config, inbox: Path) -> dict[str, list[Path]]:
    """By source, its first file of each format."""
    by_format: dict[str, dict[str, Path]] = {name: {} for name in config.sources}
    for path in islice(inbox.rglob("[!.]*"), _MOST_FILES):
        is_in_state = config.state is not None and path.is_relative_to(config.state)
        if is_in_state or path.is_symlink() or not path.is_file():
            continue
        source = config.source_of(path)
        if source is None:
            continue
        format = source.read.input_format or FileName.parse(path.name).format
        if format is not None:
            by_format[source.name].setdefault(format, path)
    return {name: list(paths.values()) for name, paths in by_format.items()}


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
