"""The options that commands share to get events, from files or from the store."""

import functools
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from farpam.cli.messages import note
from farpam.cli.options import Function, Given, config_option, job_option, options, state_option
from farpam.table.text import shell_word
from farpam_core.errors import InputError
from farpam_core.options.mining import MiningOptions, RecordOptions
from farpam_core.signals.options import SignalOptions
from farpam_storage.formats.options import ReadOptions

_ABOUT_RECORDS = (
    "include",
    "exclude",
    "group",
    "period",
    "origin",
    "session_gap",
    "horizon",
    "min_events",
    "timezone",
)


def event_source(function: Function) -> Function:
    """Adds FILE..., --state, --config, --job and the options of reading, and passes `source: Inputs`."""

    @functools.wraps(function)
    def with_source(
        files: tuple[str, ...],
        state: Path | None,
        config: Path | None,
        job: str | None,
        reading: Given,
        **rest: Any,
    ) -> None:
        from farpam.cli.reports import note_doubts
        from farpam.questions.inputs import Inputs

        if files and click.get_current_context().get_parameter_source("state") is ParameterSource.ENVIRONMENT:
            state = None
        _refuse_folders(files)
        doubts: list[str] = []
        source = Inputs(list(files) or None, reading, state, config, job, warn=doubts.append)
        function(source=source, **rest)
        note_doubts(source.imports_so_far)
        for sentence in dict.fromkeys(doubts):
            note(f"Warning: {sentence}")

    files = click.argument("files", nargs=-1, metavar="[FILE]...", type=click.Path(allow_dash=True))
    return files(state_option(config_option(job_option(reading_options(with_source)))))


def _refuse_folders(files: tuple[str, ...]) -> None:
    for file in files:
        if file != "-" and Path(file).is_dir():
            raise InputError(
                f"{file!r} is a folder: name its files, as in {shell_word(str(Path(file)))}/*.csv, "
                "or give `state` if it is the daemon's"
            )


def reading_options(function: Function) -> Function:
    """Passes `reading: Given`, for `ReadOptions` and `SignalOptions`."""
    function = options(SignalOptions, "reading", "Readings to events")(function)
    return options(ReadOptions, "reading", "Reading")(function)


def record_options(function: Function) -> Function:
    """Passes `mining: Given`, for `RecordOptions`."""
    return _sections(function, RecordOptions)


def mining_options(function: Function) -> Function:
    """Passes `mining: Given`, for `MiningOptions`."""
    return _sections(function, MiningOptions)


def _sections(function: Function, declared: type[RecordOptions]) -> Function:
    function = options(declared, "mining", "Patterns", without=_ABOUT_RECORDS)(function)
    return options(declared, "mining", "Labels and records", only=_ABOUT_RECORDS)(function)
