"""`farpam replay`."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from farpam.cli.answers import command_inputs, show_answer
from farpam.cli.messages import note, note_verbatim
from farpam.cli.options import (
    Given,
    config_option,
    files_argument,
    format_option,
    options,
    state_option,
    subcommand,
)
from farpam.cli.output import write_table
from farpam.inputs import LocalInputs
from farpam.query.question import TABLE_ROWS
from farpam.query.request import PageOptions
from farpam.service.options import Config
from farpam.table.table import Table
from farpam_core.errors import OptionError
from farpam_core.messages import Message, counted, quoted
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import Scope
from farpam_core.options.onsets import MatchOptions, OnsetOptions
from farpam_core.options.values import choice, text

if TYPE_CHECKING:
    from farpam.service.alerts.replay.histories import LoadedHistory

_TABLES = ("alerts", "scores", "incidents", "thresholds")


class ReplayOptions(Options):
    name: tuple[str, ...] = option(text, "NAME", "Only this [alerts.NAME].", repeats=True)
    from_time: str | None = option(
        text, "TIME", "List and score from this time on. What is earlier still counts."
    )
    to_time: str | None = option(text, "TIME", "Stop at this time.")
    against: tuple[str, ...] = option(text, "GLOB", "Score against the onsets of these labels.", repeats=True)
    show: str | None = option(
        choice(*_TABLES),
        "|".join(_TABLES),
        "Which rows to give. Default: the alerts, but a table with --against has the other three.",
    )


@subcommand
@files_argument
@config_option
@state_option
@format_option()
@options(ReplayOptions, "given")
@options(OnsetOptions, "around", heading="Options", only=["lookback", "lead", "quiet"])
@options(PageOptions, "paging")
def command(
    files: tuple[str, ...],
    config: Path | None,
    state: Path | None,
    format: str,
    given: Given,
    around: Given,
    paging: Given,
) -> None:
    """Show what the alerts would have done.

    It runs the configured alerts over the files, or else the store, or else the inbox, and stores and sends
    nothing. With --against, it says which incidents they would have caught and missed, how early, and with
    how many false alerts; and it tries other thresholds.

    \b
    farpam replay --config farpam.toml 2025/*.csv
    farpam replay --config farpam.toml --against 'trip*' --lookback 2h --lead 10m
    """
    from farpam.service.alerts.doubts import doubts_about
    from farpam.service.alerts.replay.tables import ReplayTables

    asked = ReplayOptions.parse(given)
    incidents = _incident_options(asked, around)
    page = PageOptions.parse(paging)
    if config is None and state is None:
        raise OptionError("give `config`, the file with the alerts")
    with command_inputs(files, {"skip_bad_rows": True}, state, config, job=None) as inputs:
        loaded = _with_chosen_alerts(inputs.config, asked.name)
        zones = {job.mining.timezone for job in loaded.jobs.values()}
        zone = zones.pop() if len(zones) == 1 else None
        history = _history(
            inputs, loaded, Scope(from_time=asked.from_time, to_time=asked.to_time, timezone=zone), state
        )
        tables = ReplayTables(loaded.alerts, history, incidents)
        if asked.show or incidents is None or format != "table":
            table = tables.named(asked.show or "alerts", with_others=format == "json" and not asked.show)
            show_answer(table, format, page, TABLE_ROWS, as_array=False, is_paged=True)
        else:
            _show_scores({name: tables.named(name) for name in _TABLES[1:]}, page)
        for name, doubts in doubts_about(loaded, history.names).items():
            for doubt in doubts:
                note_verbatim(f"Warning: alert {name}: {doubt}")


def _incident_options(asked: ReplayOptions, around: Given) -> MatchOptions | None:
    if asked.against:
        return MatchOptions.parse({"before": asked.against, **around})
    if around or asked.show not in (None, "alerts"):
        raise OptionError("`{name}` needs `against`", name=min(around, default="show"))
    return None


def _with_chosen_alerts(config: Config | None, names: tuple[str, ...]) -> Config:
    if config is None or not config.alerts:
        raise OptionError("the configuration has no [alerts.NAME] tables")
    for name in names:
        if name not in config.alerts:
            raise OptionError(
                "there is no alert {name!r}", "give one of {known}", name=name, known=quoted(config.alerts)
            )
    return replace(config, alerts={name: config.alerts[name] for name in names or config.alerts})


def _history(inputs: LocalInputs, config: Config, scope: Scope, state: Path | None) -> "LoadedHistory":
    from farpam.service.alerts.replay.histories import FileHistory, StoredHistory
    from farpam_storage.inbox.listing import Inbox

    if inputs.data is None:
        has_store = config.state is not None and inputs.state.database.exists()
        if has_store or state is not None:
            history = StoredHistory(inputs.reader(), scope)
            note(Message("Replaying the store in {folder}.", folder=inputs.state.folder))
            return history
        listed = Inbox(config.inbox, list(config.sources.values()), config.state).list().files
        if not listed:
            raise OptionError("give files to replay: there is no store, and nothing in an inbox")
        note(Message("Replaying the inbox, as there is no store."))
        inputs.data = [f"{config.inbox}/{path}" for path in sorted(listed)]
    imports = inputs.read_by_source()
    n_rejects = sum(len(each.rejects) for each in imports.values())
    if n_rejects:
        inputs.warn(
            Message(
                "{rows} left out: `farpam events` says why.",
                rows=counted(n_rejects, "bad row was", "bad rows were"),
            )
        )
    return FileHistory(imports, {name: source.signals for name, source in config.sources.items()}, scope)


def _show_scores(tables: Mapping[str, Table], page: PageOptions) -> None:
    """Only the incidents can be many."""
    write_table(tables["scores"], "table")
    notes = list(tables["scores"].notes())
    if len(tables["thresholds"]):
        notes += tables["thresholds"].notes()
        click.echo()
        write_table(tables["thresholds"], "table")
    click.echo()
    show_answer(tables["incidents"], "table", page, TABLE_ROWS, as_array=False, is_paged=True)
    note(*notes)
