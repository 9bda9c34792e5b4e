"""What would stop a daemon whose configuration is well formed, apart from what its parts check themselves."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from farpam.service.durations import durations_of, have_units
from farpam.service.options import Config
from farpam_core.data.records import Constraints
from farpam_core.errors import InputError, OptionError
from farpam_core.messages import Message
from farpam_core.options.mining import MiningOptions
from farpam_core.times import Duration, is_number, parse_instant
from farpam_storage.state import State
from farpam_storage.store import database

log = logging.getLogger(__name__)


def check_jobs(config: Config) -> None:
    """Raises OptionError if a job's durations and times could suit no data."""
    for job in config.jobs.values():
        try:
            _check_kind_of_time(job.mining, config.daemon.retention)
        except OptionError as error:
            if "jobs" not in config.document:
                raise
            table = f"[jobs.{job.name}] "
            raise error.in_configuration(table) from None


def check_folders(config: Config) -> None:
    """Raises what the daemon would as it opens its folders, whoever started it. Makes none of them."""
    inbox = config.inbox
    if inbox is not None and not os.path.lexists(inbox) and not _may_be_folder(inbox.parent):
        raise OptionError("`inbox` cannot be made, as there is no folder {parent!r}", parent=inbox.parent)
    if config.state is None:
        return
    nearest = _nearest_existing(config.state)
    if not _may_be_folder(nearest):
        raise OptionError("`state` must be a folder, and {nearest!r} is not", nearest=nearest)
    state = State(config.state)
    if os.access(state.database, os.R_OK):
        database.check_version(state)


def provide_inbox(config: Config, *, once: bool) -> None:
    """Makes a missing inbox for a daemon that stays. For a single run, that can only be a mistake."""
    inbox = config.inbox
    if inbox is None or inbox.exists():
        return
    if once or not inbox.parent.is_dir():
        raise InputError("`inbox`: there is no folder {inbox!r}", inbox=inbox)
    inbox.mkdir(exist_ok=True)
    log.info("made the inbox %s", inbox)


def warnings_about_folders(config: Config) -> Iterator[Message]:
    """What would stop the daemon unless it is given more options, or is started by another user."""
    if config.state is None:
        yield Message("there is no `state`, so `farpam run` will need one.")
    for folder in _folders_written_in(config):
        if not os.access(folder, os.W_OK | os.X_OK):
            yield Message("this user could not start the daemon, which writes in {folder!r}.", folder=folder)


def _check_kind_of_time(mining: MiningOptions, retention: Duration | None) -> None:
    Constraints.of(mining, dated=None)  # refuses a unit under clock=position
    dated = have_units([*durations_of(mining), ("retention", retention)])
    if dated is not None and mining.origin is not None:
        parse_instant(mining.origin, dated, mining.timezone or "UTC", "origin")
    first_time = mining.to_time if mining.from_time is None else mining.from_time
    if first_time is not None:
        mining.scope.ticks(not is_number(first_time) if dated is None else dated, "UTC")


def _folders_written_in(config: Config) -> Iterator[Path]:
    """The folders that are there now, and in which the daemon would make something."""
    if config.state is not None:
        yield _nearest_existing(config.state)
    if config.inbox is not None and not os.path.lexists(config.inbox):
        yield config.inbox.parent


def _nearest_existing(path: Path) -> Path:
    """The path, which is absolute, or else the nearest above it that this user can see."""
    return next(each for each in (path, *path.parents) if os.path.lexists(each))


def _may_be_folder(path: Path) -> bool:
    """Also true where this user may not look."""
    try:
        return path.is_dir()
    except PermissionError:
        return True
