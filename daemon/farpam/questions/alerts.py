"""`alerts`: what the daemon has raised."""

from collections.abc import Iterator
from itertools import compress
from typing import TYPE_CHECKING

from farpam.query.question import Question
from farpam.query.request import HIGHEST_ID, NewestOptions, Request
from farpam.table.plain import Row
from farpam.table.table import RowTable, Table
from farpam_core.options.declare import flag, option
from farpam_core.options.mining import Scope
from farpam_core.options.search import SearchOptions
from farpam_core.options.values import text, whole

if TYPE_CHECKING:
    from farpam_storage.store.alerts.raised import Filter
    from farpam_storage.store.reader import Reader

_READABLE = ("seq", "time", "alert", "state", "repeats", "delivery", "message")
_CSV = (
    "seq",
    "id",
    "alert",
    "kind",
    "entity",
    "time",
    "raised",
    "message",
    "delivery",
    "attempts",
    "error",
    "state",
    "severity",
    "repeats",
    "began",
    "resolved",
)


class AlertFilters(SearchOptions):
    """Which of the raised alerts to list."""

    name: str | None = option(text, "NAME", "Only those of this [alerts.NAME].")
    entity: str | None = option(text, "NAME", "Only those about this entity.")
    after: int = option(whole(0, HIGHEST_ID), "N", "Only those whose seq is above this.", default=0)
    firing: bool = flag("Only those that are not resolved.")
    from_time: str | None = option(text, "TIME", "Only those that were firing at this time or later.")
    to_time: str | None = option(text, "TIME", "Only those that began before this time.")


class OrderOptions(NewestOptions):
    urgent: bool = flag(
        "Those that are firing first, the gravest at the top, and otherwise the latest first."
    )


def alerts(request: Request) -> Table:
    """List the alerts that the daemon has raised.

    They come from the [alerts.NAME] tables of its configuration. A table for reading has the latest first,
    and the other formats the oldest. It works whether the daemon is running or not.
    """
    from farpam_storage.store.alerts import raised

    filters = request.options(AlertFilters)
    order = _order(request)
    reader = request.inputs.reader()
    wanted = _wanted(filters, reader)

    def fetch(rows: slice) -> list[Row]:
        limit = rows.stop - rows.start
        return raised.list_raised(reader, wanted, offset=rows.start, limit=limit, order=order)

    n_alerts = raised.count_raised(reader, wanted)
    notes = list(_about_delivery(reader))
    if not n_alerts:
        cause = "" if request.inputs.has_alerts() else ": the configuration has no [alerts.NAME] tables"
        notes.insert(0, f"No alerts{cause}.")
    return RowTable("alerts", n_alerts, fetch, for_csv=_CSV, for_reading=_READABLE, notes=notes)


def _order(request: Request) -> str:
    options = request.options(OrderOptions)
    if options.urgent:
        return "urgent"
    return "newest" if options.newest or request.format == "table" else "oldest"


def _wanted(filters: AlertFilters, reader: "Reader") -> "Filter":
    from farpam_core.data.events import Texts
    from farpam_core.data.search import rows_found
    from farpam_storage.store.alerts import raised

    entities = None if filters.entity is None else [filters.entity]
    if filters.search is not None:
        entities = entities or raised.entities(reader)
        entities = list(compress(entities, rows_found(filters.search, Texts.of(entities))))
    start, stop = reader.ticks_of(Scope(from_time=filters.from_time, to_time=filters.to_time))
    return raised.Filter(filters.after, filters.name, entities, filters.firing, start, stop)


def _about_delivery(reader: "Reader") -> Iterator[str]:
    from farpam_storage.store.alerts import outbox

    for name, backlog in outbox.delivery_backlogs(reader, "pending").items():
        ending = f", and is trying again: {backlog.error}." if backlog.error else "."
        yield f"[alerts.{name}] has {backlog.n_deliveries:,} to send{ending}"
    for name, backlog in outbox.delivery_backlogs(reader, "failed").items():
        yield f"[alerts.{name}] has given up {backlog.n_deliveries:,}: {backlog.error}."


QUESTION = Question(
    run=alerts,
    of="store",
    options=(AlertFilters, OrderOptions),
    examples=(
        "farpam alerts --state state",
        "farpam alerts --state state --name overheating --after 120 --format jsonl",
    ),
    prints_array=True,
    call_name="list_alerts",
    returns="list[dict[str, Any]]",
    to_python=list,
)
