"""Has a command that writes carried out: by the running daemon, or else by this process under its lock."""

from typing import Any

from farpam.client import ask_daemon
from farpam.service.admin_commands import COMMANDS, Outcome
from farpam.service.config import config_in_force, put_in_force
from farpam.service.daemon import Daemon
from farpam.service.options import Config
from farpam_core.errors import InputError, OptionError
from farpam_core.options.declare import Options
from farpam_storage.state import LockedError, State, StateError


def carry_out(name: str, options: Options, config: Config) -> Outcome:
    """Runs the command of this name. In the outcome, `running` says whether a running daemon did it.

    Only if none did is `config` used, and it is then put in force.
    """
    assert config.state is not None
    state = State(config.state)
    if not state.database.exists():
        raise StateError("there is no store in {folder}", folder=state.folder)
    arguments = options.stored()
    daemon = _daemon_in_this_process(state, config)
    if daemon is None:
        return ask_daemon(state, name, arguments) | {"running": True}
    with daemon:
        return _run_here(daemon, name, arguments) | {"running": False}


def _daemon_in_this_process(state: State, config: Config) -> Daemon | None:
    """One that holds the lock, and is never run. None if another process holds it."""
    if state.is_locked():
        return None
    try:
        return Daemon(config, once=True)
    except LockedError:  # one has started just now
        return None


def _run_here(daemon: Daemon, name: str, arguments: dict[str, Any]) -> Outcome:
    try:
        outcome = COMMANDS[name](daemon, arguments)
    except (InputError, OptionError):
        _import_as_before(daemon)
        raise
    put_in_force(daemon.config, daemon.state.folder)
    return outcome


def _import_as_before(daemon: Daemon) -> None:
    """After a command has failed under new options, goes through the inbox under those in force.

    That lets in again any files that were held because of the new ones.
    """
    in_force = config_in_force(daemon.state.folder)
    if in_force is not None and not in_force.imports_like(daemon.config):
        daemon.inbox.configure(in_force)
        daemon.inbox.importer.run()
