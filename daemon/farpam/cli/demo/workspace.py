"""A scratch folder with a configuration, an inbox, and the real daemon running on them."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import farpam
from farpam.cli.demo import plant, sensors
from farpam.service.http.access import dashboard_url
from farpam.service.status_client import wait_until_mined
from farpam_core.errors import FarpamError
from farpam_core.messages import Message
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import State

T = TypeVar("T")

CONFIGURATION = """\
inbox = "inbox"
state = "state"
interval = "250ms"
listen = "127.0.0.1:0"  # the dashboard, on any free port

entity = "pump"

period = "1d"  # one record for each pump and day
window = "10m"  # from the first alarm of a pattern to its last
uncertainty = "5s"  # the controllers' clocks may be this far off
min_support = 0.01

[sources.alarms]
files = "alarms.csv"
event = "alarm"

[sources.sensors]
files = "sensors.csv"
signal = "*"  # with no thresholds: each learns what is normal for it

[alerts.flooding]
match = "seal leak -> sump high -> drain pump on"

[alerts.trip-ahead]
predict = "motor trip"
"""
#: Seconds that the daemon gets to start, to catch up, and to stop.
_PATIENCE = 30
#: Seconds between two looks at whether it has.
_LOOK_EVERY = 0.05


@dataclass(frozen=True)
class DemoWorkspace:
    """The folder, and the daemon's process."""

    folder: Path
    daemon: subprocess.Popen[bytes]

    @property
    def snapshots(self) -> Snapshots:
        return Snapshots(State(self.folder / "state"))

    def append_alarms(self, lines: str) -> None:
        self._append("alarms.csv", plant.HEADER, lines)

    def append_readings(self, lines: str) -> None:
        self._append("sensors.csv", sensors.HEADER, lines)

    def _append(self, name: str, header: str, lines: str) -> None:
        """Appends to a file of the inbox, as the plant's control system would."""
        with (self.folder / "inbox" / name).open("a") as file:
            if file.tell() == 0:
                file.write(header)
            file.write(lines)

    def check_daemon(self) -> None:
        """Raises a FarpamError if it has stopped."""
        if self.daemon.poll() is not None:
            last_line = (self.folder / "daemon.log").read_text().rstrip().rpartition("\n")[2]
            raise FarpamError("the daemon stopped. Its log ends with: {line}", line=last_line)

    def wait_for(self, condition: Callable[[], T | None], what: str) -> T:
        """The first true value that `condition` gives. `what` is what the daemon is to do, for the error."""
        deadline = time.monotonic() + _PATIENCE
        while True:
            value = condition()
            if value:
                return value
            self.check_daemon()
            if time.monotonic() > deadline:
                raise FarpamError(
                    "the daemon did not {what} within {limit} seconds",
                    what=Message.verbatim(what),
                    limit=_PATIENCE,
                )
            time.sleep(_LOOK_EVERY)

    def wait_for_dashboard(self) -> str:
        return self.wait_for(lambda: dashboard_url(self.snapshots.state), "start")

    def alerts(self) -> list[dict[str, Any]]:
        return list(farpam.list_alerts(self.folder / "state"))

    def wait_until_mined(self) -> None:
        """Until all that has been appended is in a snapshot."""
        self.check_daemon()
        wait_until_mined(self.snapshots.state, _PATIENCE)


@contextmanager
def running_workspace(folder: Path) -> Iterator[DemoWorkspace]:
    """Sets the folder up and starts the daemon in it. The end of the block stops the daemon."""
    (folder / "inbox").mkdir(parents=True)
    (folder / "farpam.toml").write_text(CONFIGURATION)
    command = [sys.executable, "-m", "farpam", "run", "--config", "farpam.toml", "--state", "state"]
    with (folder / "daemon.log").open("wb") as log:
        daemon = subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield DemoWorkspace(folder, daemon)
    finally:
        daemon.terminate()
        try:
            daemon.wait(_PATIENCE)
        except subprocess.TimeoutExpired:
            daemon.kill()
            daemon.wait()
