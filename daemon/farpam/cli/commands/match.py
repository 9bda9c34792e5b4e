import os
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from farpam.cli.listings import note_inherited, onset_options, page_options, show_listing
from farpam.cli.options import Given, format_option, subcommand
from farpam.cli.source import event_source, record_options
from farpam.table.tables import Row
from farpam_core.errors import OptionError
from farpam_core.options.onsets import MatchOptions
from farpam_core.pattern_text import WrittenPattern

if TYPE_CHECKING:
    from farpam.questions.inputs import Inputs


@subcommand
@click.argument("pattern")
@format_option()
@page_options
@event_source
@record_options
@onset_options
def command(pattern: str, source: "Inputs", mining: Given, page: Given, format: str) -> None:
    """List the records that contain a pattern, each with a witness.

    Their number is the pattern's count, whether it is frequent or not. & joins labels at one time, and a last
    label marked ! must not follow in time. With --state, the daemon's options for records apply.

    \b
    farpam match 'overheat -> trip' alarms.csv --period 1d --window 10m
    farpam match 'triage -> !antibiotics' --state state --window 1h
    """
    from farpam.questions.forecast import find_matches, options_for
    from farpam.questions.option_warnings import warnings_about_match
    from farpam.table.listing import duration_text

    if os.path.isfile(pattern) and not all(map(os.path.exists, set(source.data or ()) - {"-"})):  # noqa: PTH113
        raise OptionError(f"the pattern comes first and then the files, but {pattern!r} is a file")
    written, wanted = WrittenPattern.parse(pattern), options_for(source, MatchOptions, mining)
    for sentence in warnings_about_match(written, mining):
        source.warn(sentence)
    matches = find_matches(source.events_for(wanted), written, wanted)
    names = _column_names(written)
    columns = ["entity", *["record"] * bool(wanted.target), *names, *["span"] * (len(names) > 1)]
    columns += ["deadline", "came", "pending"] if written.absent else []
    shown = {"span": partial(duration_text, dated=matches.records.events.dated)}
    show_listing(matches, page, format, columns, shown, partial(_flatten, names))
    note_inherited(source, wanted, mining)


def _column_names(pattern: WrittenPattern) -> list[str]:
    """Numbered, since a label may come twice or be called `entity`."""
    return [f"{number}: {label}" for number, label in enumerate(pattern.labels, 1)]


def _flatten(names: list[str], row: Row) -> Row:
    flat: dict[str, Any] = {}
    for name, value in row.items():
        flat |= (
            dict(zip(names, (step["time"] for step in value), strict=True))
            if name == "witness"
            else {name: value}
        )
    return flat
