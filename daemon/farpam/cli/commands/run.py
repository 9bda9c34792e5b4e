"""`farpam run`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from farpam.cli.messages import note_warning
from farpam.cli.options import Given, config_option, options, state_option, subcommand
from farpam.jobs import ScheduleOptions
from farpam.service.config import load_config, with_only_job
from farpam.service.options import Config, DaemonOptions
from farpam.service.sources import other_protocols, top_level_groups
from farpam.service.web_options import WebOptions
from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.mining import MiningOptions
from farpam_core.options.onsets import OnsetOptions
from farpam_core.signals.options import SignalOptions
from farpam_storage.formats.options import ReadOptions

#: The options that matter only to a daemon that stays.
_UNUSED_BY_ONCE = {*WebOptions.specs(), "interval", "scan_interval"}


def _source_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the top-level options of every kind of source, such as --inbox."""
    for group in reversed(top_level_groups()):
        function = options(group, "given")(function)
    return function


@subcommand
@state_option
@config_option
@click.option("--job", metavar="NAME", help="Run only this job of the configuration.")
@click.option("--once", is_flag=True, help="Import, mine, publish and exit.")
@_source_options
@options(DaemonOptions, "given", without=["state"])
@options(ScheduleOptions, "given")
@options(WebOptions, "given")
@options(ReadOptions, "given")
@options(SignalOptions, "given")
@options(MiningOptions, "given")
@options(OnsetOptions, "given")
def command(state: Path | None, config: Path | None, job: str | None, once: bool, given: Given) -> None:
    """Run the daemon, which keeps mining what arrives.

    It stays in the foreground. SIGTERM or Ctrl-C stops it, and SIGHUP reloads the configuration.

    \b
    farpam run --inbox in --state st --period 1d --window 10m --min-support 0.05
    farpam run --config farpam.toml
    """
    from farpam.service.process_signals import ProcessSignals

    if once:
        for name in sorted(given.keys() & _UNUSED_BY_ONCE):
            note_warning(
                Message("`{name}` is not used: with `once`, it imports, mines and exits.", name=name)
            )
    if state is not None:
        given["state"] = state

    def read_config() -> Config:
        loaded = load_config(config, given)
        if loaded.state is None:
            raise OptionError("give `state`, the folder for the store and the snapshots")
        return with_only_job(loaded, job) if job else loaded

    # The handlers come first, so that a signal during the slow imports below is not lost.
    with ProcessSignals() as signals:
        from farpam.service.config_checks import provide_inbox
        from farpam.service.daemon import Daemon, check_config
        from farpam.service.logs import start_logging

        first_config = read_config()
        check_config(first_config, once=once)
        if once:
            for protocol in other_protocols(first_config):
                template = "{protocol} is not read: with `once`, it imports, mines and exits."
                note_warning(Message(template, protocol=Message.verbatim(protocol)))
        start_logging()
        provide_inbox(first_config, once=once)
        with Daemon(first_config, once=once) as running:
            running.run(signals, read_config)
