"""The commands that write to the store, and their options. Imports nothing heavy.

They run on the writer's thread of a daemon. `admin` gets them there.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Protocol

from farpam.service.sources.inbox import InboxSource
from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, flag, option
from farpam_core.options.values import text

if TYPE_CHECKING:
    from farpam_storage.store.writer import Store

#: What a command reports, as data for JSON.
Outcome = dict[str, Any]


class CommandTarget(Protocol):
    """What the commands use of the daemon."""

    store: "Store"
    inbox: InboxSource

    def stop_mining(self) -> None: ...


class ForgetOptions(Options):
    entity: tuple[str, ...] = option(text, "NAME", "The entity to remove, exactly as stored.", repeats=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.entity:
            raise OptionError("give `entity`, the name to forget")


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
        super().__post_init__()
        if self.keep_missing and self.drop_missing:
            raise OptionError("give `keep_missing` or `drop_missing`, not both")

    @property
    def missing(self) -> Literal["refuse", "keep", "drop"]:
        """What becomes of the events whose files have left the inbox."""
        if self.drop_missing:
            return "drop"
        if self.keep_missing:
            return "keep"
        return "refuse"


def _forget(daemon: CommandTarget, arguments: Mapping[str, Any]) -> Outcome:
    from farpam_storage.store.upkeep.forgetting import not_stored

    entities = ForgetOptions.parse(arguments).entity
    unknown = not_stored(daemon.store, entities)
    daemon.stop_mining()  # the workers hold the entity in memory, and might write it to a checkpoint
    return {"events": daemon.store.forget(*entities), "unknown": unknown}


def _reimport(daemon: CommandTarget, arguments: Mapping[str, Any]) -> Outcome:
    options = ReimportOptions.parse(arguments)
    done = daemon.inbox.importer.reimport(options.source, options.missing)
    return {"files": done.n_files, "events_before": done.n_events_before, "events": done.n_events_after}


def _clear_rejects(daemon: CommandTarget, arguments: Mapping[str, Any]) -> Outcome:
    from farpam_storage.store import rejects

    return {"cleared": rejects.clear(daemon.store)}


#: By name. Each takes the loose values of its options.
COMMANDS: dict[str, Callable[[CommandTarget, Mapping[str, Any]], Outcome]] = {
    "clear-rejects": _clear_rejects,
    "forget": _forget,
    "reimport": _reimport,
}
