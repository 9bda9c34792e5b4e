from pathlib import Path

from farpam.cli.messages import note
from farpam.cli.options import Given, config_option, format_option, options, state_option, subcommand
from farpam.cli.source import reading_options
from farpam.service.admin import ReimportOptions, carry_out
from farpam.service.config import Config, DaemonOptions, config_in_force, load_config, state_of
from farpam.table.tables import write_fields
from farpam_core.errors import FarpamError
from farpam_core.messages import counted


@subcommand
@state_option
@config_option
@options(DaemonOptions, "reading", "Options", only=["inbox"])
@options(ReimportOptions, "given", "Options")
@format_option()
@reading_options
def command(state: Path | None, config: Path | None, format: str, given: Given, reading: Given) -> None:
    """Read a source's files again, and replace its events.

    Use it after changing how a source is read. A running daemon does the work, under its own configuration.
    Otherwise the configuration is --config, or the options given with --inbox as for `farpam run`, or else
    the one that the daemon last ran with, under any options given.

    \b
    farpam reimport --state st
    farpam reimport --state st --timezone Europe/Dublin
    """
    arguments = ReimportOptions.parse(given)
    folder = state_of(state, config)
    in_force = config_in_force(folder.folder)
    wanted = _configuration(config, in_force, reading | {"state": folder.folder})
    if (
        folder.is_locked()
        and in_force
        and (wanted.inbox, wanted.sources) != (in_force.inbox, in_force.sources)
    ):
        raise FarpamError("the running daemon reads in another way: reload or restart it first, or stop it")
    answer = carry_out("reimport", arguments, wanted)
    if format != "table":
        write_fields(answer, format)
    before, after = answer["events_before"], counted(answer["events"], "event")
    note(f"Read {counted(answer['files'], 'file')} again: {after}, in place of {before:,}.")
    if not answer["running"]:
        note("The snapshots follow when the daemon runs again, with these options.")


def _configuration(path: Path | None, in_force: Config | None, given: Given) -> Config:
    if path or not in_force:
        return load_config(path, given)
    return (in_force.without_sources() if "inbox" in given else in_force).under(given)
