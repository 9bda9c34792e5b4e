"""The commands that write. They run in the daemon, or under its lock while it is stopped."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from farpam.service.config import Config, config_in_force, put_in_force
from farpam_core.errors import InputError, OptionError
from farpam_core.options.declare import Options, flag, option
from farpam_core.options.values import text
from farpam_storage.state import LockedError, State, StateError

if TYPE_CHECKING:
    from farpam.service.daemon import Daemon

Answer = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ForgetOptions(Options):
    entity: tuple[str, ...] = option(text, "NAME", "The entity to remove, exactly as stored.", repeats=True)

    def __post_init__(self) -> None:
        if not self.entity:
            raise OptionError("give `entity`, the name to forget")


@dataclass(frozen=True, kw_only=True)
class ReimportOptions(Options):
    source: tuple[str, ...] = option(
        text,
        "NAME",
        "The source to read again. Default: those whose options changed, or else all.",
        repeats=True,
    )
    keep_missing: bool = flag("Keep as they are the events whose files have left the inbox.")
    drop_missing: bool = flag("Delete the events that cannot be read again. Otherwise nothing is changed.")

    def __post_init__(self) -> None:
        if self.keep_missing and self.drop_missing:
            raise OptionError("give keep_missing or drop_missing, not both")

    @property
    def missing(self) -> Literal["refuse", "keep", "drop"]:
        return "drop" if self.drop_missing else "keep" if self.keep_missing else "refuse"


def _forget(daemon: "Daemon", arguments: Mapping[str, Any]) -> Answer:
    from farpam_storage.store.upkeep.forgetting import not_stored

    entities = ForgetOptions.parse(arguments).entity
    unknown = not_stored(daemon.store, entities)
    daemon.stop_mining()  # the processes hold the entity in memory, and might write it to a checkpoint
    return {"events": daemon.store.forget(*entities), "unknown": unknown}


def _reimport(daemon: "Daemon", arguments: Mapping[str, Any]) -> Answer:
    options = ReimportOptions.parse(arguments)
    done = daemon.intake.importer.reimport(options.source, options.missing)
    return {"files": done.n_files, "events_before": done.n_events_before, "events": done.n_events_after}


def _clear_rejects(daemon: "Daemon", arguments: Mapping[str, Any]) -> Answer:
    from farpam_storage.store import rejects

    return {"cleared": rejects.clear(daemon.store)}


COMMANDS: dict[str, Callable[["Daemon", Mapping[str, Any]], Answer]] = {
    "clear-rejects": _clear_rejects,
    "forget": _forget,
    "reimport": _reimport,
}


def _go_back(daemon: "Daemon") -> None:
    """Looks at the inbox under the options in force, since files were held for those that were refused."""
    in_force = config_in_force(daemon.state.folder)
    if in_force and (in_force.inbox, in_force.sources) != (daemon.config.inbox, daemon.config.sources):
        daemon.intake.configure(in_force)
        daemon.intake.importer.run()


def carry_out(name: str, arguments: Options, config: Config) -> Answer:
    """Has the command done. `config` applies only if no daemon is running, which the answer tells."""
    from farpam.service.daemon import Daemon

    assert config.state is not None
    state = State(config.state)
    if not state.database.exists():
        raise StateError(f"there is no store in {state.folder}")
    if not state.is_locked():
        try:
            daemon = Daemon(config, once=True)
        except LockedError:
            pass  # one has started just now
        else:
            with daemon:
                try:
                    answer = COMMANDS[name](daemon, arguments.non_default())
                except (InputError, OptionError):
                    _go_back(daemon)
                    raise
                put_in_force(config, state.folder)
            return answer | {"running": False}
    from farpam.client import ask_daemon

    return ask_daemon(state, name, arguments.non_default()) | {"running": True}
