"""`farpam check`."""

from pathlib import Path

import click

from farpam.cli.messages import note_verbatim
from farpam.cli.options import config_option, state_option, subcommand
from farpam.service.config import load_config
from farpam.service.options import Config
from farpam.service.sources import source_kinds
from farpam.table.text import visible
from farpam_core.errors import FarpamError, OptionError
from farpam_core.messages import counted


@subcommand
@click.argument("file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@config_option
@state_option
@click.option("--quiet", is_flag=True, help="Say nothing unless it is invalid, and read no data.")
@click.option(
    "--send", is_flag=True, help="Also send a test alert to each receiver, and fail unless all take it."
)
def command(file: Path | None, config: Path | None, state: Path | None, quiet: bool, send: bool) -> None:
    """Check a configuration, without running it.

    It fails on what the daemon would refuse. It also tries each source on a file of the inbox, and says what
    would be held, and which alerts name something that was never seen. It writes nothing.

    \b
    farpam check --config /etc/farpam/farpam.toml
    farpam check --config /etc/farpam/farpam.toml --send
    """
    from farpam.service.config_checks import check_folders
    from farpam.service.daemon import check_config

    path = _file_to_check(file, config)
    loaded = load_config(path, {"state": state} if state else {})
    try:
        check_config(loaded)
        check_folders(loaded)
    except OptionError as error:
        place = f"{path}: "
        raise error.in_configuration(place) from None
    if not quiet:
        _describe(loaded)
    if send:
        _send_tests(loaded, quiet)
    if not quiet:
        click.echo(visible(f"{path} is valid"))


def _describe(loaded: Config) -> None:
    from farpam.service.alerts.trying import review_alerts
    from farpam.service.config_checks import warnings_about_folders
    from farpam.service.config_warnings import warnings_about_config

    about_alerts, unchecked_alerts = review_alerts(loaded)
    # These are about the file, so they name options as the file does, and not as flags.
    for warning in (*warnings_about_config(loaded), *warnings_about_folders(loaded), *about_alerts):
        note_verbatim(f"Warning: {warning}")
    for kind in source_kinds():
        for line in kind.try_out(loaded):
            click.echo(visible(line))
    for name in unchecked_alerts:
        click.echo(visible(f"alert {name}: no rows yet to check its names against, which `status` will do"))
    for job in loaded.jobs.values():
        given = ", ".join(f"{name} = {value!r}" for name, value in job.mining.non_default().items())
        click.echo(visible(f"job {job.name}: {given or 'default options'}"))


def _send_tests(loaded: Config, quiet: bool) -> None:
    from farpam.service.alerts.trying import try_receivers

    failures = []
    for title, failure in try_receivers(loaded):
        failures.append(failure)
        if failure or not quiet:
            click.echo(f"{title}: {failure or 'sent'}")
    if not failures:
        raise OptionError("`send`: no alert has a receiver", "give one notify, alertmanager or webhook")
    if any(failures):
        raise FarpamError(
            "{receivers} did not take the test", receivers=counted(sum(map(bool, failures)), "receiver")
        )


def _file_to_check(argument: Path | None, option: Path | None) -> Path:
    if argument and option and argument != option:
        raise OptionError("give one file to check: FILE or `config`, not both")
    path = argument or option
    if path is None:
        raise OptionError("give `config`, the file to check")
    return path
