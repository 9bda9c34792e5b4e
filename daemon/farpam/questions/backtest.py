"""`backtest`: how well `predict` would have done."""

from functools import partial
from typing import TYPE_CHECKING

from farpam.query.question import Question
from farpam.query.request import Request
from farpam.table.columns import Column, ShareColumn
from farpam.table.plain import Row, duration_text
from farpam.table.table import RowTable, Table
from farpam_core.messages import counted
from farpam_core.options.prediction import PredictOptions
from farpam_core.times import TICKS, format_time, plain_time

if TYPE_CHECKING:
    from farpam_core.analysis.predict.backtest import Backtest


def backtest(request: Request) -> Table:
    """Show how well predict would have done.

    It learns on earlier events, and scores the predictions on later ones. There is a row for the rules, and
    one for each of the simpler methods. The calibration says, for each band of probability, what the rules
    said and how often it came true.
    """
    from farpam_core.analysis.predict.backtest import backtest as run_backtest
    from farpam_core.analysis.predict.model import timelines

    options = request.options(PredictOptions)
    events = request.events(options)
    found = run_backtest(timelines(events, options), options, request.limits(options))
    scores = found.scores
    leads = [None if each.lead is None else each.lead / TICKS for each in scores]
    columns = [
        Column("method", [each.method for each in scores]),
        Column("warnings", [each.n_warnings for each in scores]),
        ShareColumn("precision", [_share(each.n_true, each.n_warnings) for each in scores]),
        ShareColumn("recall", [_share(each.n_foreseen, found.n_targets) for each in scores]),
        Column("lead", leads, partial(duration_text, dated=events.dated)),
        ShareColumn("calibration_error", [each.calibration_error for each in scores]),
    ]
    calibration = _calibration(found)
    about = {
        "learned_until": plain_time(found.split, events.dated),
        "learned_events": found.n_learned,
        "moments": found.n_moments,
        "targets": found.n_targets,
        "min_probability": found.min_probability,
        "calibration": calibration,
    }
    notes = [
        f"Learned on {counted(found.n_learned, 'event')} up to {format_time(found.split, events.dated)}, "
        f"and tested at {counted(found.n_moments, 'later moment')} "
        f"with {counted(found.n_targets, 'event')} to foresee.",
        f"'rules' warns of all that has a probability of {found.min_probability:.0%} or more; "
        "the others name one label at a time.",
    ]
    table = Table("methods", len(scores), columns, about=about, options=options, notes=notes)
    table.preface = RowTable.of(calibration, shown={"said": ".1%", "came_true": ".1%"})
    return table


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _calibration(found: "Backtest") -> list[Row]:
    """A row for each tenth of probability that the rules used."""
    bands = found.calibration
    rows = []
    for band, n_forecasts in enumerate(bands.n_forecasts.tolist()):
        if n_forecasts:
            row = {
                "band": f"{10 * band}-{10 * band + 10}%",
                "forecasts": int(n_forecasts),
                "said": float(bands.n_expected[band]) / n_forecasts,
                "came_true": float(bands.n_true[band]) / n_forecasts,
            }
            rows.append(row)
    return rows


QUESTION = Question(
    run=backtest,
    options=(PredictOptions,),
    examples=("farpam backtest alarms.csv --window 10m --then 'trip*'",),
)
