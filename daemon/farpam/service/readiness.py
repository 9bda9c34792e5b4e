"""What would stop the daemon as it opens its folders, found without making them."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from farpam.service.config import Config
from farpam_core.errors import OptionError
from farpam_storage.state import State
from farpam_storage.store import database


def check_folders(config: Config) -> None:
    """Raises what the daemon would, whoever started it."""
    inbox = config.inbox
    if inbox and not os.path.lexists(inbox) and not _may_be_folder(inbox.parent):
        raise OptionError(f"`inbox` cannot be made, as there is no folder {str(inbox.parent)!r}")
    if config.state is None:
        return
    nearest = _nearest_existing(config.state)
    if not _may_be_folder(nearest):
        raise OptionError(f"`state` must be a folder, and {str(nearest)!r} is not")
    store = State(config.state).database
    if os.access(store, os.R_OK):
        with database.explained(store), closing(database.connect(store, "ro")) as connection:
            database.version_of(connection, store)


def warnings_about_folders(config: Config) -> Iterator[str]:
    """What would stop the daemon unless it is given more options, or is started by another user."""
    if config.state is None:
        yield "there is no `state`, so `farpam run` will need one."
    for folder in _written_in(config):
        if not os.access(folder, os.W_OK | os.X_OK):
            yield f"this user could not start the daemon, which writes in {str(folder)!r}."


def _written_in(config: Config) -> Iterator[Path]:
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
