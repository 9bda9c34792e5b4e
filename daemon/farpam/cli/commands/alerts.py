from pathlib import Path

import click

from farpam.cli.listings import page_options
from farpam.cli.messages import note
from farpam.cli.options import Given, config_option, format_option, options, state_option, subcommand
from farpam.cli.paging import limit_for, part_shown
from farpam.service.alerts.options import AlertFilters
from farpam.table.tables import write_rows
from farpam_core.options.analysis import PageOptions

_TABLE = ("seq", "time", "alert", "delivery", "message")
_CSV = ("seq", "id", "alert", "kind", "entity", "time", "raised", "message", "delivery", "attempts", "error")


@subcommand
@state_option
@config_option
@click.option("--newest", is_flag=True, help="The latest alerts first, as in a table.")
@options(AlertFilters, "filters", "Options")
@page_options
@format_option()
def command(
    state: Path | None, config: Path | None, newest: bool, filters: Given, page: Given, format: str
) -> None:
    """List the alerts that the daemon has raised.

    They come from the [alerts.NAME] tables of its configuration. Works with the daemon stopped.

    \b
    farpam alerts --state state
    farpam alerts --state state --name overheating --after 120 --format jsonl
    """
    from farpam.service.config import config_in_force, state_of
    from farpam_storage.store.alerts import outbox as alerts
    from farpam_storage.store.reader import Reader

    chosen, wanted, place = (
        vars(AlertFilters.parse(filters)),
        PageOptions.parse(page),
        state_of(state, config),
    )
    limit = limit_for(format, wanted.limit)
    with Reader(place) as reader, reader.consistent() as connection:
        newest = newest or format == "table"
        rows = alerts.listed(connection, **chosen, limit=limit, newest=newest, offset=wanted.offset)
        total = alerts.count(connection, **chosen)
        pending = alerts.backlogs(connection, "pending")
        failed = alerts.backlogs(connection, "failed")
    write_rows(rows, format, _TABLE if format == "table" else _CSV)
    if len(rows) < total:
        note(part_shown(len(rows), total, format, wanted.offset))
    elif not rows:
        in_force = config_in_force(place.folder)
        is_watching = in_force is not None and in_force.alerts
        note("No alerts." if is_watching else "No alerts: the configuration has no [alerts.NAME] tables.")
    for backlog in pending:
        ending = f", and is trying again: {backlog.error}." if backlog.error else "."
        note(f"[alerts.{backlog.sender}] has {backlog.n_alerts:,} to send{ending}")
    for backlog in failed:
        note(f"[alerts.{backlog.sender}] has given up {backlog.n_alerts:,}: {backlog.error}.")
