"""`farpam reimport`."""

from pathlib import Path

from farpam.cli.messages import note
from farpam.cli.options import Given, config_option, format_option, options, state_option, subcommand
from farpam.cli.output import write_fields
from farpam.service.admin_commands import ReimportOptions
from farpam.service.config import config_in_force, load_config, state_of, with_options, without_sources
from farpam.service.options import Config
from farpam.service.sources.inbox import InboxOptions
from farpam_core.errors import FarpamError
from farpam_core.messages import Message, counted
from farpam_core.signals.options import SignalOptions
from farpam_storage.formats.options import ReadOptions


@subcommand
@state_option
@config_option
@options(InboxOptions, "importing", "Options", only=["inbox"])
@options(ReimportOptions, "given")
@format_option()
@options(ReadOptions, "importing")
@options(SignalOptions, "importing")
def command(state: Path | None, config: Path | None, format: str, given: Given, importing: Given) -> None:
    """Read a source's files again, and replace its events.

    Use it after changing how a source is read. A running daemon does the work, under its own configuration.
    Otherwise the configuration is --config, or the options given with --inbox as for `farpam run`, or else
    the one that the daemon last ran with, under any options given.

    \b
    farpam reimport --state st
    farpam reimport --state st --timezone Europe/Dublin
    """
    from farpam.service.admin import carry_out

    arguments = ReimportOptions.parse(given)
    chosen = state_of(state, config)
    in_force = config_in_force(chosen.folder)
    wanted = _wanted_config(config, in_force, importing | {"state": chosen.folder})
    if chosen.is_locked() and in_force is not None and not wanted.imports_like(in_force):
        raise FarpamError("the running daemon reads in another way", "reload or restart it first, or stop it")
    outcome = carry_out("reimport", arguments, wanted)
    if format != "table":
        write_fields(outcome, format)
    summary = Message(
        "Read {files} again: {events}, in place of {n_before:,}.",
        files=counted(outcome["files"], "file"),
        events=counted(outcome["events"], "event"),
        n_before=outcome["events_before"],
    )
    note(summary)
    if not outcome["running"]:
        note("The snapshots follow when the daemon runs again, with these options.")


def _wanted_config(path: Path | None, in_force: Config | None, given: Given) -> Config:
    """The configuration to import under, as the command's help describes it."""
    if path is not None or in_force is None:
        return load_config(path, given)
    if "inbox" in given:
        return with_options(without_sources(in_force), given)
    return with_options(in_force, given)
