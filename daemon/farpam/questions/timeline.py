"""`timeline`: when each label came."""

from functools import partial
from typing import TYPE_CHECKING, Any

from farpam.query.extent import about_extent, note_on_no_events
from farpam.query.question import Question
from farpam.query.request import Request
from farpam.table.columns import Column, TimeColumn
from farpam.table.plain import plain_times
from farpam.table.table import Table
from farpam_core.messages import counted
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import Scope
from farpam_core.options.values import whole
from farpam_core.times import format_time

if TYPE_CHECKING:
    from farpam_core.analysis.timeline import Timeline

#: From a bin without events to the label's fullest.
_BARS = "·▁▂▃▄▅▆▇█"


class TimelineOptions(Options):
    bins: int = option(
        whole(1, 2000), "N", "Cut the time into this many equal parts. Default: 40.", default=40
    )


def timeline(request: Request) -> Table:
    """Show when each label came, the commonest first.

    The time from the first event to the last is cut into equal parts. In JSON, "marks" has the first time,
    the last time and the count of a label's events in each part that has any. The events are taken as they
    are: no option of a job applies, except for the scope of one that is named with `job`.
    """
    from farpam_core.analysis.timeline import Timeline

    scope = request.scope()
    events = request.inputs.events(scope=scope).distinct()
    found = Timeline(events, request.options(TimelineOptions).bins)
    flat = [
        Column("event", found.labels),
        Column("count", found.n_events),
        TimeColumn("first", found.first, dated=found.dated),
        TimeColumn("last", found.last, dated=found.dated),
    ]
    return Table(
        "labels",
        len(found.labels),
        [*flat, Column("marks", partial(_marks, found))],
        for_csv=flat,
        for_reading=[*flat, Column("when", partial(_sparklines, found))],
        about={**about_extent(found.bins, found.dated), "events": len(events)},
        notes=[_summary(found) or note_on_no_events(scope, is_stored=request.inputs.data is None)],
    )


def _marks(found: "Timeline", rows: slice) -> list[list[list[Any]]]:
    cells = []
    for row in range(len(found.labels))[rows]:
        marks = found.marks(row)
        firsts = plain_times(marks.first, found.dated)
        lasts = plain_times(marks.last, found.dated)
        cells.append([list(mark) for mark in zip(firsts, lasts, marks.n_events.tolist(), strict=True)])
    return cells


def _sparklines(found: "Timeline", rows: slice) -> list[str]:
    import numpy as np

    cells = []
    for row in range(len(found.labels))[rows]:
        counts = found.counts(row)
        heights = np.ceil(counts / counts.max() * (len(_BARS) - 1)).astype(int)
        cells.append("".join(_BARS[height] for height in heights.tolist()))
    return cells


def _summary(found: "Timeline") -> str | None:
    if found.bins is None:
        return None
    events = counted(int(found.n_events.sum()), "event")
    first = format_time(found.bins.first, found.dated)
    last = format_time(found.bins.last, found.dated)
    return f"{events} with {counted(len(found.labels), 'label')}, from {first} to {last}."


QUESTION = Question(
    run=timeline,
    options=(TimelineOptions, Scope),
    inherits=(),
    examples=(
        "farpam timeline alarms.csv --entity turbine --event code",
        "farpam timeline --state st --entities pump7 --from-time 2026-03-01 --bins 60",
    ),
)
