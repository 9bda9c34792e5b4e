"""The base class of the daemon's parts, and what the daemon offers them. Imports nothing heavy.

The parts are the alerts, the HTTP server and the kinds of source. They know the daemon only as a
`DaemonInterface`, and `daemon` alone lists them.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future

    from farpam.service.options import Config
    from farpam.service.problems import Problem, ProblemKind
    from farpam_storage.formats.batch import Batch
    from farpam_storage.snapshots import SnapshotInfo
    from farpam_storage.sources import Source
    from farpam_storage.state import State
    from farpam_storage.store.writer import Added, Store

T = TypeVar("T")


class DaemonInterface(Protocol):
    """What a part may use of the daemon. Any thread may use all of it but `store`."""

    state: State
    store: Store  #: only for the writer's thread
    config: Config  #: replaced at a reload
    once: bool  #: whether the daemon ends when it has imported and mined what is there

    @property
    def is_importing(self) -> bool:
        """Whether the import has work left."""

    @property
    def has_caught_up(self) -> bool:
        """Whether it has been through the whole inbox under this configuration."""

    @property
    def is_responsive(self) -> bool:
        """Whether the loop has come round lately."""

    def submit(self, work: Callable[[], T]) -> Future[T]:
        """Runs the function on the writer's thread. Raises OverloadedError or StoppingError."""

    def post(self, source: Source, batch: Batch, *, is_news: bool = True) -> Future[Added]:
        """Submits rows for storing. They are durable once the future has its result.

        After any error nothing was stored. Posting the same rows again stores nothing twice.
        Unless `is_news`, they are history and raise no alert.
        """

    def admin(self, name: str, arguments: Mapping[str, Any]) -> Future[dict[str, Any]]:
        """Submits a command that writes, such as `forget`."""

    def wake(self) -> None:
        """Has the loop come round now."""

    def status(self) -> dict[str, Any]:
        """What `farpam status` shows."""

    def trouble(self) -> list[ProblemKind]:
        """The kinds of the present problems."""

    def sources_behind(self) -> set[str]:
        """The sources whose rows may be waiting elsewhere, as at a broker. Their silence shows nothing."""


class DaemonPart:
    """Something that is started, reloaded and stopped with the daemon.

    Every method but `status` and `problems` runs on the writer's thread. It may use `daemon.store`, and must
    be brief. `reload` must not wait for a thread that may itself be waiting for the writer.

    A part is made as soon as the store is open, and adds its hooks to the store then. That also happens for a
    command that writes while no daemon runs, and such a part is never started.
    """

    def __init__(self, daemon: DaemonInterface) -> None:
        self.daemon = daemon

    @staticmethod
    def check(config: Config) -> None:
        """Raises a FarpamError or OSError if the part could not run with this configuration."""

    def start(self) -> None:
        """Called before the daemon says that it is ready."""

    def reload(self) -> None:
        """Called when `daemon.config` is new and has passed `check`, even if nothing in it has changed."""

    def tick(self) -> None:
        """Called about once a second. It must not write unless something has happened."""

    def published(self, info: SnapshotInfo) -> None:
        """Called when a job has a new snapshot."""

    def status(self) -> dict[str, Any]:
        """Fields to add to the status while the daemon runs. Called from any thread."""
        return {}

    def problems(self) -> list[Problem]:
        """What keeps failing on the part's own threads. Called from any thread."""
        return []

    def stop(self) -> None:
        """Ends the part's threads. Work that they handed to the writer is already done or refused."""
