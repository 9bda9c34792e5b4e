"""`farpam backup`."""

from pathlib import Path

import click

from farpam.cli.messages import note
from farpam.cli.options import config_option, state_option, subcommand
from farpam.service.config import state_of
from farpam_core.messages import Message

_MEGABYTE = 10**6


@subcommand
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@state_option
@config_option
@click.option("--restore", is_flag=True, help="Make a store from FILE, in a state folder that has none.")
def command(file: Path, state: Path | None, config: Path | None, restore: bool) -> None:
    """Copy the store to one file, or restore it from one.

    The daemon may keep running during a backup. Snapshots are not copied: they are mined from the store.

    \b
    farpam backup --state st monday.db
    farpam backup --state new --restore monday.db
    """
    from farpam_storage.store.upkeep import backup

    chosen = state_of(state, config)
    if restore:
        backup.restore(file, chosen)
        note(
            Message(
                "Restored the store in {folder!r}. The daemon mines it when it starts.", folder=chosen.folder
            )
        )
        return
    backup.backup(chosen, file)
    size = file.stat().st_size / _MEGABYTE
    note(
        Message("Wrote {file!r} ({size:,.1f} MB). It is as confidential as the store.", file=file, size=size)
    )
