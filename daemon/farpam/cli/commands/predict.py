import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from farpam.cli.listings import note_inherited, page_options, question_options, show_listing
from farpam.cli.options import Function, Given, format_option, subcommand
from farpam.cli.progress import progress
from farpam.cli.source import event_source
from farpam.table.tables import Shown, write_rows
from farpam_core.errors import OptionError
from farpam_core.options.prediction import PredictOptions

if TYPE_CHECKING:
    from farpam.questions.inputs import Inputs

_PREDICTIONS = ("entity", "probability", "event", "until", "lead", "followed", "occurrences", "rule")
_SCORES = ("method", "warnings", "precision", "recall", "lead", "calibration_error")
_SHARES = ("probability", "precision", "recall", "calibration_error", "said", "came_true")


def _entity_argument(function: Function) -> Function:
    """Takes ENTITY off the front of the files, unless it is the only source of events or is itself a file."""

    @functools.wraps(function)
    def with_entity(files: tuple[str, ...], **rest: Any) -> None:
        first = Path(files[0]) if files and files[0] != "-" else None
        is_stored = click.get_current_context().get_parameter_source("state") is ParameterSource.COMMANDLINE
        has_more = len(files) > 1 or rest["state"] or rest["config"]
        is_entity = first and (is_stored or (has_more and (first.is_dir() or not first.exists())))
        function(of=files[0] if is_entity else None, files=files[1:] if is_entity else files, **rest)

    for parameter in vars(with_entity)["__click_params__"]:
        if parameter.name == "files":
            parameter.metavar = "[ENTITY] [FILE]..."
    return with_entity


@subcommand
@click.option(
    "--backtest", is_flag=True, help="Learn on earlier events, and score the predictions on later ones."
)
@format_option()
@page_options
@_entity_argument
@event_source
@question_options(PredictOptions, "Prediction")
def command(
    of: str | None, backtest: bool, source: "Inputs", mining: Given, page: Given, format: str
) -> None:
    """Say what is likely to come next, for one entity or for each.

    A probability is how often the label came within the window, of the times that the same rule was the one
    to go by. So what is given 80% should come true about 80% of the time: --backtest shows whether it does.

    \b
    farpam predict pump7 --state state --window 10m
    farpam predict alarms.csv --window 10m --then 'trip*' --backtest
    """
    from farpam.questions.forecast import find_predictions, options_for, run_backtest
    from farpam.table.listing import duration_text

    if backtest and of is not None:
        raise OptionError(f"there is no file {of!r}, and a backtest is of all entities")
    if "learn_share" in mining and not backtest:
        raise OptionError("`learn_share` says what a backtest learns on, so it needs `backtest`")
    wanted = options_for(source, PredictOptions, mining)
    events = source.events_for(wanted)
    lead = functools.partial(duration_text, dated=events.dated and (backtest or wanted.clock == "time"))
    shown: Shown = {**dict.fromkeys(_SHARES, ".1%"), "lead": lead}
    if backtest:
        with progress() as report:
            scores = run_backtest(events, wanted, progress=report)
        if format == "table" and scores.calibration():
            write_rows(scores.calibration(), format, shown=shown)
            click.echo()
        show_listing(scores, page, format, _SCORES, shown)
    else:
        with progress() as report:
            predictions = find_predictions(events, wanted, of, progress=report)
        show_listing(predictions, page, format, _PREDICTIONS, shown)
    note_inherited(source, wanted, mining)
