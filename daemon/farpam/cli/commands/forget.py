"""`farpam forget`."""

from pathlib import Path

from farpam.cli.messages import note, note_warning
from farpam.cli.options import Given, config_option, format_option, options, state_option, subcommand
from farpam.cli.output import write_fields
from farpam.service.admin_commands import ForgetOptions
from farpam.service.config import config_of_store, state_of
from farpam_core.messages import Message, counted


@subcommand
@options(ForgetOptions, "given")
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
    from farpam.service.admin import carry_out

    arguments = ForgetOptions.parse(given)
    folder = state_of(state, config).folder
    outcome = carry_out("forget", arguments, config_of_store(folder))
    unknown = outcome.pop("unknown")
    if format != "table":
        write_fields(outcome, format)
    if outcome["events"]:
        note(Message("Forgot {events}.", events=counted(outcome["events"], "event")))
    elif len(unknown) < len(set(arguments.entity)):
        note("Forgot readings, which had given no events.")
    else:
        note("No event had exactly that entity.")
    if len(arguments.entity) > 1:
        for entity in unknown:
            note_warning(Message("no event or reading had exactly the entity {entity!r}.", entity=entity))
    note("What was forgotten stays out from now on. Backups and the inbox's files still hold it.")
    if outcome["events"] and not outcome["running"]:
        note("The latest snapshot has none of its own labels, but counts it until the daemon runs again.")
