"""The daemon as seen from another process: its status, and waiting for it to catch up."""

import json
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPException

from farpam.client import connect
from farpam.service.config import Config, config_in_force
from farpam.service.status import Status, answers_job, read_status
from farpam_core.errors import FarpamError
from farpam_core.messages import counted
from farpam_storage.inbox.backlog import Backlog
from farpam_storage.snapshots import NoSnapshotError, SnapshotInfo, Snapshots
from farpam_storage.state import DamagedError, State
from farpam_storage.store.reader import Reader

#: Seconds given to a daemon that may have been started a moment ago, before it is taken to be stopped.
_START_GRACE = 2.0
_ANSWER_WITHIN = 2.0
_POLL = 0.02


def current_status(state: State) -> Status:
    """The daemon's own answer, or else what the files say."""
    return _daemon_status(state) or read_status(state, config_in_force(state.folder))


def wait_until_mined(state: State, seconds: float, job: str | None = None) -> None:
    """Returns once all that is now in the inbox is in a snapshot of that job, or of every job."""
    deadline = time.monotonic() + seconds

    def wait_for(obstacle: Callable[[], str | None]) -> None:
        asked_at = time.monotonic()
        while what := obstacle():
            if time.monotonic() > deadline:
                raise FarpamError(f"timed out after {seconds:g} s: {'; '.join([what, *_causes(state)])}")
            time.sleep(
                max(_POLL, min(1.0, 3 * (time.monotonic() - asked_at)))
            )  # leaves the cores to the daemon
            asked_at = time.monotonic()

    grace = min(deadline, time.monotonic() + _START_GRACE)
    while not state.is_locked() and time.monotonic() < grace:
        time.sleep(_POLL)
    wait_for(lambda: _not_started(state))
    config = config_in_force(state.folder)
    assert config is not None
    backlog = Backlog(config.inbox, list(config.sources.values()), state.folder)
    wait_for(lambda: _not_imported(state, backlog))
    position = _position(state)
    wait_for(lambda: _not_mined(state, position, job))


def _position(state: State) -> int:
    """Each look opens the store anew, since a starting daemon may be about to migrate it."""
    with Reader(state) as reader:
        return reader.position()


def _not_started(state: State) -> str | None:
    if not state.database.exists() or config_in_force(state.folder) is None:
        return f"no daemon has run on {state.folder}"
    # Until then, the store may hold a file as unreadable that a mended configuration will read.
    if state.is_locked() and (_daemon_status(state) or {}).get("catching_up", False):
        return "the daemon has not yet been through the inbox"
    return None


def _not_imported(state: State, backlog: Backlog) -> str | None:
    with Reader(state) as reader:
        files = backlog.remaining(reader)
    return f"{counted(len(files), 'file')} still to import, such as {files[0]!r}" if files else None


def _not_mined(state: State, position: int, only: str | None) -> str | None:
    config: Config | None = config_in_force(state.folder)
    assert config is not None
    for job in [config.job(only)] if only else config.jobs.values():
        info = _newest_sound(Snapshots(state, job.name))
        # A store that was restored from a backup is behind its snapshots.
        is_fresh = info and answers_job(info, job) and position <= info.position <= _position(state)
        if not is_fresh and (info or position):
            return f"job {job.name!r} has not yet published all that is stored"
    return None


def _newest_sound(snapshots: Snapshots) -> SnapshotInfo | None:
    try:
        return snapshots.load().info
    except (NoSnapshotError, DamagedError):
        return None


def _causes(state: State) -> list[str]:
    if not state.is_locked():
        return ["the daemon is not running"]
    return list((_daemon_status(state) or {}).get("problems", []))


def _daemon_status(state: State) -> Status | None:
    if not state.is_locked():
        return None
    with (
        suppress(OSError, HTTPException, ValueError, FarpamError),
        closing(connect(state, _ANSWER_WITHIN)) as link,
    ):
        link.request("GET", "/v1/status")
        response = link.getresponse()
        return json.load(response) if response.status == HTTPStatus.OK else None
    return None
