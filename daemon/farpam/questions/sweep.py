"""`sweep`: the number of patterns over ranges of support, uncertainty and window."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from farpam.query.pictures import DOTS_PER_INCH, check_plot
from farpam.query.question import Question
from farpam.query.request import Request
from farpam.table.columns import Column, ShareColumn, in_order
from farpam.table.table import Table
from farpam_core.errors import TooManyPatternsError
from farpam_core.messages import Message, counted
from farpam_core.options.analysis import SweepOptions
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import DEFAULT_MAX_PATTERNS, MiningOptions
from farpam_core.options.onsets import OnsetOptions
from farpam_core.options.values import path_text

if TYPE_CHECKING:
    from farpam_core.analysis.sweep import SweepPoint


class PlotOptions(Options):
    plot: str | None = option(
        path_text, "FILE", "Also draw the curves into this .png, .svg or .pdf file. Needs the extra 'plot'."
    )


class Sweep(Table):
    """A row for each setting. Where a limit was met, `patterns` is None and `limit` says which."""

    def __init__(self, points: Sequence["SweepPoint"]) -> None:
        self._points = points
        windows = [None if each.options.window is None else str(each.options.window) for each in points]
        limits = list(map(_limit_met, points))
        columns = [
            Column("window", windows),
            Column("uncertainty", [",".join(map(str, each.options.uncertainty)) or "0" for each in points]),
            ShareColumn("min_support", [each.min_support for each in points], _percentage),
            Column("min_count", [each.min_count for each in points]),
            Column("patterns", [each.n_patterns for each in points]),
            Column("longest", [each.longest for each in points]),
            Column("limit", limits),
        ]
        first = points[0]
        thresholds = ["min_count"] if first.options.counts_occurrences else ["min_support", "min_count"]
        readable = [
            Column("window", [window or "none" for window in windows]),
            *in_order(columns, "uncertainty", *thresholds),
            Column(
                "patterns", [limit or each.n_patterns for limit, each in zip(limits, points, strict=True)]
            ),
            *in_order(columns, "longest"),
        ]
        options = first.options.non_default()
        fixed = {name: value for name, value in options.items() if name not in SweepOptions.specs()}
        notes = [f"{counted(len(points), 'setting')} on {counted(first.n_records, 'record')}."]
        failures = [each.failure.message for each in points if each.failure]
        if failures:
            notes.append(Message("In {n:,} of them, {failure}.", n=len(failures), failure=failures[0]))
        about = {"records": first.n_records, "options": fixed}
        super().__init__("settings", len(points), columns, for_reading=readable, about=about, notes=notes)

    def plot(self, path: str | PathLike[str] | None = None) -> Any:
        """A Matplotlib figure, which is also saved if a path is given."""
        check_plot(path)
        from farpam.query.sweep_plot import draw

        figure = draw(self._points)
        if path is not None:
            figure.savefig(path, dpi=DOTS_PER_INCH)
        return figure


def _percentage(share: float) -> str:
    return f"{100 * share:.3g}%"


def _limit_met(point: "SweepPoint") -> str | None:
    if isinstance(point.failure, TooManyPatternsError):
        return f"more than {point.options.max_patterns or DEFAULT_MAX_PATTERNS:,}"
    return None if point.failure is None else point.failure.cause


def sweep(request: Request) -> Table:
    """Count patterns over ranges of support, uncertainty and window.

    Every combination is tried. Use it to choose a threshold, and to see what the other options do.
    """
    from farpam_core.analysis.sweep import sweep as count_patterns

    picture = request.options(PlotOptions).plot
    if picture is not None:
        check_plot(picture)
    ranges = request.options(SweepOptions)
    swept = SweepOptions.among(request.given)
    # Here those options hold ranges, which the options of mining of the same names cannot take.
    fixed = replace(request, given={name: each for name, each in request.given.items() if name not in swept})
    options = fixed.mining_options()
    table = Sweep(count_patterns(fixed.events(options), options, ranges, request.progress))
    overruled = {*swept, "min_support", "min_count", "top"}  # a sweep always sets its own thresholds
    request.used_from_job = {
        name: value for name, value in fixed.used_from_job.items() if name not in overruled
    }
    if picture is not None:
        table.plot(picture)
    return table


QUESTION = Question(
    run=sweep,
    options=(MiningOptions, SweepOptions),
    without=("top",),
    inherits=(MiningOptions, OnsetOptions),
    is_paged=False,
    table_rows=None,
    examples=(
        "farpam sweep alarms.csv --period 1d --min-support 10%:50%:10% --window 1m,10m,1h",
        "farpam sweep visits.csv --uncertainty 0,5m,1h --window 1d --plot sweep.png",
    ),
    command_options=(PlotOptions,),
    call_help="Each range may also be a list of values.",
    returns="farpam.questions.sweep.Sweep",
)
