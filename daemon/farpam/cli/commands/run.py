from pathlib import Path

import click

from farpam.cli.listings import onset_options
from farpam.cli.messages import note
from farpam.cli.options import Given, config_option, options, state_option, subcommand
from farpam.cli.source import mining_options, reading_options
from farpam.jobs import ScheduleOptions
from farpam.service.config import Config, DaemonOptions, load_config
from farpam.service.http.options import WebOptions
from farpam_core.errors import OptionError


@subcommand
@state_option
@config_option
@click.option("--job", metavar="NAME", help="Run only this job of the configuration.")
@click.option("--once", is_flag=True, help="Import, mine, publish and exit.")
@options(DaemonOptions, "daemon", "Daemon", without=["state"])
@options(ScheduleOptions, "daemon", "Daemon")
@options(WebOptions, "daemon", "HTTP")
@reading_options
@mining_options
@onset_options
def command(
    state: Path | None,
    config: Path | None,
    job: str | None,
    once: bool,
    daemon: Given,
    reading: Given,
    mining: Given,
) -> None:
    """Run the daemon, which keeps mining what arrives.

    It stays in the foreground. SIGTERM or Ctrl-C stops it, and SIGHUP reloads the configuration.

    \b
    farpam run --inbox in --state st --period 1d --window 10m --min-support 0.05
    farpam run --config farpam.toml
    """
    from farpam.service.signals import Signals

    if once:
        for name in sorted(daemon.keys() & {*WebOptions.specs(), "interval", "scan_interval"}):
            note(f"Warning: `{name}` is not used: with `once`, it imports, mines and exits.")

    def read_config() -> Config:
        loaded = load_config(config, daemon | reading | mining | ({"state": state} if state else {}))
        if loaded.state is None:
            raise OptionError("give `state`, the folder for the store and the snapshots")
        return loaded.with_only_job(job) if job else loaded

    with Signals() as signals:  # from the first moment, so that a signal during the imports is not lost
        from farpam.service.checks import check_config, provide_inbox
        from farpam.service.daemon import Daemon
        from farpam.service.logs import start_logging

        first = read_config()
        check_config(first, once)
        start_logging()
        provide_inbox(first, once)
        with Daemon(first, once) as running:
            running.run(signals, read_config)
