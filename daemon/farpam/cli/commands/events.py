import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from farpam.cli.messages import note
from farpam.cli.options import format_option, subcommand
from farpam.cli.paging import limit_for, part_shown
from farpam.cli.source import event_source
from farpam.table.lines import write_chunks

if TYPE_CHECKING:
    from farpam.questions.inputs import Inputs

#: The summary is the point of a table, and should fit on the screen with it.
_TABLE_ROWS = 10


@subcommand
@format_option()
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    metavar="N",
    help="At most this many events. Default: all, or 10 in a table.",
)
@event_source
def command(source: "Inputs", limit: int | None, format: str) -> None:
    """Show the events in files, as the daemon would import them.

    Each distinct event is written once. A summary of labels, signals, duplicates and bad rows goes to
    standard error. With --state, it shows what is stored.

    \b
    farpam events alarms.csv --entity turbine --event code
    farpam events pump.csv --entity @file --signal '*' --quantiles 3 --format csv
    """
    from farpam.cli.reports import summarise_events
    from farpam.table.events import event_chunks

    if source.job is not None:
        source.warn("`job` is not used: all jobs have the same events.")
    if source.data is None and "timezone" in source.reading:
        source.warn("`timezone` is not used: stored times are read already, and are shown in UTC.")
    if source.data is not None:
        source = replace(source, reading={**source.reading, "skip_bad_rows": True})
    events = source.events().distinct()
    shown = events.take(slice(limit_for(format, limit, _TABLE_ROWS)))
    write_chunks(event_chunks(shown, format, bold=sys.stdout.isatty()), format)
    if part := part_shown(len(shown), len(events), format):
        note(part)
    summarise_events(events, [] if source.data is None else source.imports)
