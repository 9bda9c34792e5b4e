"""`alerts`: what the daemon has raised."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from farpam.query.question import Question
from farpam.query.request import HIGHEST_ID, NewestOptions, Request
from farpam.table.plain import Row
from farpam.table.table import RowTable, Table
from farpam_core.options.declare import Options, flag, option
from farpam_core.options.values import text, whole

if TYPE_CHECKING:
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


class AlertFilters(Options):
    """Which of the raised alerts to list."""

    name: str | None = option(text, "NAME", "Only those of this [alerts.NAME].")
    entity: str | None = option(text, "NAME", "Only those about this entity.")
    after: int = option(whole(0, HIGHEST_ID), "N", "Only those whose seq is above this.", default=0)
    firing: bool = flag("Only those that are not resolved.")


def alerts(request: Request) -> Table:
    """List the alerts that the daemon has raised.

    They come from the [alerts.NAME] tables of its configuration. A table for reading has the latest first,
    and the other formats the oldest. It works whether the daemon is running or not.
    """
    from farpam_storage.store.alerts import raised

    filters = request.options(AlertFilters).values_by_name()
    newest = request.options(NewestOptions).newest or request.format == "table"
    reader = request.inputs.reader()

    def fetch(rows: slice) -> list[Row]:
        limit = rows.stop - rows.start
        return raised.list_raised(reader, **filters, offset=rows.start, limit=limit, newest=newest)

    n_alerts = raised.count_raised(reader, **filters)
    notes = list(_about_delivery(reader))
    if not n_alerts:
        cause = "" if request.inputs.has_alerts() else ": the configuration has no [alerts.NAME] tables"
        notes.insert(0, f"No alerts{cause}.")
    return RowTable("alerts", n_alerts, fetch, for_csv=_CSV, for_reading=_READABLE, notes=notes)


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
    options=(AlertFilters, NewestOptions),
    examples=(
        "farpam alerts --state state",
        "farpam alerts --state state --name overheating --after 120 --format jsonl",
    ),
    prints_array=True,
    call_name="list_alerts",
    returns="list[dict[str, Any]]",
    to_python=list,
)
