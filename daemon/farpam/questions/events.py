"""`events`: the events themselves. Its command, in `cli.commands`, adds a summary and a plot."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from farpam.query.extent import note_on_no_events
from farpam.query.question import Question
from farpam.query.request import NewestOptions, Request
from farpam.table.columns import Column, NameColumn, TimeColumn
from farpam.table.table import Table
from farpam_core.options.mining import Scope

if TYPE_CHECKING:
    from farpam_core.data.events import Events
    from farpam_core.data.newest import NewestFirst


def events(request: Request) -> Table:
    """List the events, by entity and then by time, or the latest first.

    Each distinct event is listed once. No option of a job applies, except for the scope of one that is
    named with `job`.
    """
    scope = request.scope()
    found = request.inputs.events(scope=scope).distinct()
    notes = [] if len(found) else [note_on_no_events(scope, is_stored=request.inputs.data is None)]
    return event_table(found, request.options(NewestOptions).newest, notes)


def event_table(events: "Events", newest: bool = False, notes: Sequence[str] = ()) -> Table:
    from farpam_core.data.newest import NewestFirst

    order = NewestFirst(events)

    def ordered(values: Any) -> Any:
        return partial(_in_order, order, values) if newest else values

    names: list[Column] = [
        NameColumn("entity", ordered(events.entity.codes), names=events.entity.names),
        NameColumn("event", ordered(events.label.codes), names=events.label.names),
    ]
    interval = [
        TimeColumn("earliest", ordered(events.earliest), dated=events.dated),
        TimeColumn("latest", ordered(events.latest), dated=events.dated),
    ]
    readable_times = interval
    if (events.earliest == events.latest).all():
        readable_times = [TimeColumn("time", ordered(events.earliest), dated=events.dated)]
    ids = [] if events.id is None else [NameColumn("id", ordered(events.id.codes), names=events.id.names)]
    columns = [*names, *interval, *ids]
    return Table("events", len(events), columns, for_reading=[*names, *readable_times, *ids], notes=notes)


def _in_order(order: "NewestFirst", values: Any, places: slice) -> Any:
    return values[order.rows(places)]


QUESTION = Question(
    run=events,
    options=(NewestOptions, Scope),
    inherits=(),
    table_rows=10,  # the command's summary should fit on the screen with them
    prints_array=True,
    call_name="list_events",
    examples=(
        "farpam events alarms.csv --entity turbine --event code",
        "farpam events pump.csv --entity @file --signal '*' --plot pump.png",
    ),
)
