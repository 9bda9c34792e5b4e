"""The question `events`, for a first look at files: it skips bad rows, and adds a summary and a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from farpam.cli.answers import command_inputs, show_answer
from farpam.cli.messages import note
from farpam.cli.options import (
    Given,
    config_option,
    files_argument,
    format_option,
    job_option,
    options,
    state_option,
    subcommand,
)
from farpam.query.pictures import DOTS_PER_INCH, check_plot
from farpam.query.request import NewestOptions, PageOptions
from farpam.questions.events import QUESTION, event_table
from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.mining import ScopeOptions, ZoneOptions
from farpam_core.signals.options import SignalOptions
from farpam_storage.formats.options import ReadOptions

if TYPE_CHECKING:
    from farpam_storage.formats.inputs.whole import LoadedInput

_MOST_PANELS = 12


@subcommand
@files_argument
@state_option
@config_option
@job_option
@format_option()
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    metavar="N",
    help="At most this many events. Default: all, or 10 in a table.",
)
@options(PageOptions, "given_own", only=["offset"])
@options(NewestOptions, "given_own")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also draw the signals, with their bands and events, into this .png, .svg or .pdf file. "
    "Needs the extra 'plot'.",
)
@options(ScopeOptions, "given_own")
@options(ReadOptions, "given")
@options(SignalOptions, "given")
def command(
    files: tuple[str, ...],
    state: Path | None,
    config: Path | None,
    job: str | None,
    format: str,
    limit: int | None,
    plot: Path | None,
    given: Given,
    given_own: Given,
) -> None:
    """Show the events in files, as the daemon would import them.

    Each distinct event is written once. A summary of labels, signals, duplicates and bad rows goes to
    standard error. With --state, it shows what is stored. With --job, it starts from that job's scope.

    \b
    farpam events alarms.csv --entity turbine --event code
    farpam events pump.csv --entity @file --signal '*' --plot pump.png
    """
    from farpam.cli.reports import summarise_events

    if plot is not None:
        check_plot(plot)
        if not files:
            raise OptionError("`plot` draws the readings in files", "name some")
    read_options = {**given, "skip_bad_rows": True} if files else given
    with command_inputs(files, read_options, state, config, job) as inputs:
        values = given_own | ZoneOptions.among(given) | {"limit": limit}
        request = QUESTION.request(inputs, QUESTION.typed(values, QUESTION.specs))
        events = inputs.events(scope=request.scope()).distinct()
        table = event_table(events, request.options(NewestOptions).newest)
        show_answer(table, format, request.page, QUESTION.table_rows, as_array=True, is_paged=True)
        summarise_events(events, inputs.imports)
        if plot is not None:
            _save_plot(inputs.imports, plot)


def _save_plot(imports: Sequence["LoadedInput"], path: Path) -> None:
    from farpam.query.signal_plot import draw
    from farpam_core.signals.histories import busiest

    derived = [each.derived for each in imports if each.derived]
    histories = [history for each in derived for history in busiest(each, _MOST_PANELS)][:_MOST_PANELS]
    if not histories:
        raise OptionError(
            "`plot` draws readings of numbers, and there are none", "name them with `signal` or `value`"
        )
    draw(histories).savefig(path, dpi=DOTS_PER_INCH)
    n_series = sum(len(each.conditions.series) + len(each.crossings.series) for each in derived)
    if n_series > len(histories):
        sentence = "The plot has the busiest {n_drawn} of {n_series:,} series: `signal` and `where` choose."
        note(Message(sentence, n_drawn=len(histories), n_series=n_series))
