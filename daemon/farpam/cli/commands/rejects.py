from pathlib import Path

import click

from farpam.cli.messages import note
from farpam.cli.options import config_option, format_option, state_option, subcommand
from farpam.cli.paging import limit_for, part_shown
from farpam.service.config import config_of_store, state_of
from farpam.table.tables import write_fields
from farpam_core.errors import OptionError
from farpam_core.messages import counted
from farpam_core.options.declare import Options
from farpam_storage.state import State


@subcommand
@state_option
@config_option
@click.option(
    "--limit",
    type=click.IntRange(min=0),
    metavar="N",
    help="At most this many. Default: all, or 25 in a table.",
)
@click.option("--newest", is_flag=True, help="The latest rejects first.")
@click.option("--past", is_flag=True, help="List instead those of files that were removed or revised since.")
@click.option("--clear", is_flag=True, help="Delete all rejects, and count from zero again.")
@format_option()
def command(
    state: Path | None,
    config: Path | None,
    limit: int | None,
    newest: bool,
    past: bool,
    clear: bool,
    format: str,
) -> None:
    """List the rows that the daemon could not import, and why.

    \b
    farpam rejects --state st --format csv > rejects.csv
    farpam rejects --state st --clear
    """
    if not clear:
        _list(state_of(state, config), limit, newest, past, format)
    elif limit is not None or newest or past:
        raise OptionError("--clear deletes all rejects, so it does not go with --limit, --newest or --past")
    else:
        _clear(state_of(state, config), format)


def _list(state: State, limit: int | None, newest: bool, is_past: bool, format: str) -> None:
    from farpam.cli.reports import write_rejects
    from farpam_storage.store import rejects
    from farpam_storage.store.reader import Reader

    with Reader(state) as reader, reader.consistent():
        shown = rejects.listed(reader, limit_for(format, limit), newest, is_past=is_past)
        n_listed = rejects.n_listed(reader, is_past)
        n_rejected = rejects.count(reader, is_past)
        n_past = rejects.count(reader, is_past=True)
        notices = reader.notices()
    write_rejects(shown, format)
    if len(shown) < n_listed:
        note(part_shown(len(shown), n_listed, format))
    if n_listed < n_rejected:
        note(f"Of {counted(n_rejected, 'rejected row')}, {n_rejected - n_listed:,} are counted but not kept.")
    if not n_rejected:
        note("There are no past rejects." if is_past else "No rows were rejected.")
    if n_past and not is_past:
        note(f"Files that were removed or revised since had {counted(n_past, 'bad row')}: see --past.")
    for notice in notices:
        note(f"The file {notice.file!r} is {notice.kind}: {notice.reason}")


def _clear(state: State, format: str) -> None:
    from farpam.service.admin import carry_out

    answer = carry_out("clear-rejects", Options(), config_of_store(state.folder))
    if format != "table":
        write_fields(answer, format)
    note(f"Cleared {counted(answer['cleared'], 'reject')}.")
