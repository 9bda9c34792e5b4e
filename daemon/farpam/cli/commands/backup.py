from pathlib import Path

import click

from farpam.cli.messages import note
from farpam.cli.options import config_option, state_option, subcommand
from farpam.service.config import state_of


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

    folder = state_of(state, config)
    if restore:
        backup.restore(file, folder)
        note(f"Restored the store in {str(folder.folder)!r}. The daemon mines it when it starts.")
        return
    backup.backup(folder, file)
    note(f"Wrote {str(file)!r} ({file.stat().st_size / 1e6:,.1f} MB). It is as confidential as the store.")
