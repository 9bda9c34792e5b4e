"""`farpam dashboard`."""

from pathlib import Path

import click

from farpam.cli.options import config_option, state_option, subcommand
from farpam.service.config import state_of
from farpam_core.errors import FarpamError


@subcommand
@state_option
@config_option
def command(state: Path | None, config: Path | None) -> None:
    """Print the link that opens the running daemon's dashboard.

    The link holds the read token, so share it only with those who may see the data.

    \b
    farpam dashboard --state st
    """
    from farpam.service.http.access import dashboard_url

    chosen = state_of(state, config)
    url = dashboard_url(chosen)
    if url:
        click.echo(url)
    elif chosen.is_locked():
        raise FarpamError("the daemon is not on TCP, which a browser needs", "start it with --listen 8750")
    else:
        raise FarpamError("no daemon is running on {folder}", folder=chosen.folder)
