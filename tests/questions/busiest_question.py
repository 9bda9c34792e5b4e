"""`busiest`: the entities with the most events. A whole question, as an example."""

from farpam.query.question import Question
from farpam.query.request import Request
from farpam.table.columns import Column, NameColumn, ShareColumn
from farpam.table.table import Table
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import RecordOptions
from farpam_core.options.values import whole


class BusiestOptions(Options):
    at_least: int = option(whole(1), "N", "Only entities with this many events. Default: 1.", default=1)


def busiest(request: Request) -> Table:
    """List the entities with the most events."""
    import numpy as np

    from farpam_core.data.records import cut

    options = request.options(RecordOptions)
    entity = cut(request.events(options), options).events.entity
    counts = np.bincount(entity.codes)
    order = np.argsort(-counts, kind="stable")
    order = order[counts[order] >= request.options(BusiestOptions).at_least]
    columns = [
        NameColumn("entity", order, names=entity.names),
        Column("events", counts[order]),
        ShareColumn("share", counts[order] / counts.sum()),
    ]
    return Table("entities", len(order), columns, options=options)


QUESTION = Question(
    run=busiest,
    options=(BusiestOptions, RecordOptions),
    examples=("farpam busiest alarms.csv --at-least 100",),
)
