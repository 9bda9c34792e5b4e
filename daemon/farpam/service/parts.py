"""What can be plugged into the daemon, such as the HTTP server and the alerts."""

from typing import TYPE_CHECKING, Any

from farpam.service.config import Config
from farpam.service.logs import Problem
from farpam_storage.snapshots import SnapshotInfo

if TYPE_CHECKING:
    from farpam.service.daemon import Daemon


class Part:
    """Every method but `status` runs on the writer's thread: it may use `daemon.store`, and must be brief.

    A part is made as soon as the store is open, and adds its hooks to the store then. That also happens for a
    command that writes while no daemon runs, and such a part is never started.
    """

    def __init__(self, daemon: "Daemon") -> None:
        self.daemon = daemon

    @staticmethod
    def check(config: Config) -> None:
        """Raises a FarpamError or OSError if the part could not run with this configuration."""

    def start(self) -> None:
        """Called before the daemon says that it is ready."""

    def reload(self) -> None:
        """`daemon.config` is new, and has passed `check`."""

    def tick(self) -> None:
        """Called about once a second. It must not write unless something has happened."""

    def published(self, info: SnapshotInfo) -> None:
        """A job has a new snapshot."""

    def status(self) -> dict[str, Any]:
        """Fields to add to the daemon's status. Called from any thread."""
        return {}

    def problems(self) -> list[Problem]:
        """What keeps failing on the part's own threads. Called from any thread."""
        return []

    def stop(self) -> None:
        """Ends the part's threads. Work handed to the writer is already done or refused."""


def part_classes(once: bool) -> list[type[Part]]:
    """The parts of a daemon, in the order in which they start. With `once`, it does not stay to serve."""
    from farpam.service.alerts.service import Alerts

    if once:
        return [Alerts]
    from farpam.service.http.server import WebServer

    return [Alerts, WebServer]
