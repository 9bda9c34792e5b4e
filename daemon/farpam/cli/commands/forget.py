from pathlib import Path

from farpam.cli.messages import note, note_verbatim
from farpam.cli.options import Given, config_option, format_option, options, state_option, subcommand
from farpam.service.admin import ForgetOptions, carry_out
from farpam.service.config import config_of_store, state_of
from farpam.table.tables import write_fields
from farpam_core.messages import counted


@subcommand
@options(ForgetOptions, "given", "Options")
@state_option
@config_option
@format_option()
def command(state: Path | None, config: Path | None, format: str, given: Given) -> None:
    """Remove an entity from the store for good.

    Its events, readings, rejects and alerts are erased from the state folder, and earlier snapshots are
    deleted. It stays out if its rows are read again. This cannot be undone.

    It rewrites the database, once for all the entities that are given.

    \b
    farpam forget --state st --entity 'patient 4711'
    farpam forget --state st --entity pump1 --entity pump2
    """
    arguments = ForgetOptions.parse(given)
    folder = state_of(state, config).folder
    answer = carry_out("forget", arguments, config_of_store(folder))
    unknown = answer.pop("unknown")
    if format != "table":
        write_fields(answer, format)
    removed = counted(answer["events"], "event")
    note(f"Forgot {removed}." if answer["events"] else "No event had exactly that entity.")
    if len(arguments.entity) > 1:
        for entity in unknown:
            note_verbatim(f"Warning: no event or reading had exactly the entity {entity!r}.")
    note("What was forgotten stays out from now on. Backups and the inbox's files still hold it.")
    if answer["events"] and not answer["running"]:
        note("The latest snapshot has none of its own labels, but counts it until the daemon runs again.")
