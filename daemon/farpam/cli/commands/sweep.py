from pathlib import Path
from typing import TYPE_CHECKING

import click

from farpam.cli.listings import note_inherited, show_listing
from farpam.cli.options import Given, format_option, options, subcommand
from farpam.cli.progress import progress
from farpam.cli.source import event_source
from farpam.table.tables import Row
from farpam_core.options.analysis import SweepOptions
from farpam_core.options.mining import MiningOptions

if TYPE_CHECKING:
    from farpam.questions.inputs import Inputs

_COLUMNS = ("window", "uncertainty", "min_support", "min_count", "patterns", "longest")


@subcommand
@format_option()
@options(SweepOptions, "ranges", "Options")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also draw the curves into this .png, .svg or .pdf file. Needs the extra 'plot'.",
)
@event_source
@options(MiningOptions, "mining", "Patterns and records", without=(*SweepOptions.specs(), "top"))
def command(source: "Inputs", mining: Given, ranges: Given, plot: Path | None, format: str) -> None:
    """Count patterns over ranges of support, uncertainty and window.

    Every combination is tried. Use it to choose a threshold, and to see what the other options do.

    \b
    farpam sweep alarms.csv --period 1d --min-support 10%:50%:10% --window 1m,10m,1h
    farpam sweep visits.csv --uncertainty 0,5m,1h --window 1d --plot sweep.png
    """
    from farpam.questions.jobs import job_options
    from farpam.questions.sweep import Sweep, check_plot
    from farpam_core.analysis.sweep import sweep

    if plot is not None:
        check_plot(plot)
    wanted, tried = job_options(source, mining), SweepOptions.parse(ranges)
    events = source.events_for(wanted)
    with progress() as report:
        found = Sweep(sweep(events, wanted, tried, report))
    shown = {"min_support": lambda share: f"{100 * share:.3g}%"}
    show_listing(
        found, {"limit": len(found)}, format, _COLUMNS, shown, _for_reading if format == "table" else dict
    )
    note_inherited(source, wanted, mining | ranges)
    if plot is not None:
        found.plot(plot)


def _for_reading(row: Row) -> Row:
    return {**row, "window": row["window"] or "none", "patterns": row["limit"] or row["patterns"]}
