"""What the routes share: the daemon, and the places where their work is done."""

import asyncio
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from farpam.service.http import limits
from farpam.service.http.pools import AnswerCache, BoundedPool
from farpam.service.http.query_worker import QueryWorker
from farpam.service.http.refusals import RefusedPosts
from farpam.service.parts import DaemonInterface
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.store.reader import Reader

T = TypeVar("T")


class Backend:
    """It belongs to the event loop's thread."""

    def __init__(self, daemon: DaemonInterface, refusals: RefusedPosts) -> None:
        self.daemon = daemon
        self.state = daemon.state
        self.url: str | None = None  #: where it is reached on TCP

        self.answers = AnswerCache()
        self.queries = BoundedPool("queries", 2, limits.QUICK_QUERIES)  #: quick questions of snapshots
        self.lookups = BoundedPool("lookups", 1, limits.QUICK_QUERIES)  #: the status, and `look_up`
        self.posts = BoundedPool("posts", 1, limits.CONNECTIONS)  #: unzips and parses bodies
        self.snapshot_worker = QueryWorker("rankings")
        self.event_worker = QueryWorker("queries of events")
        self._reader: Reader | None = None  #: only the one thread of `lookups` reads with it

        self.bytes_in_flight = 0  #: of the posted bodies that are not yet stored
        self.n_streams = 0
        self.n_requests: Counter[tuple[str, int]] = Counter()  #: by route and status
        self.n_dropped_connections: Counter[str] = Counter()  #: by cause
        self.refusals = refusals
        self.newest_snapshots: dict[str, SnapshotInfo] = {}  #: by job, since the daemon started
        self.next_snapshot = asyncio.Event()  #: set, and replaced, when there is a new snapshot

    @property
    def query_timeout(self) -> float:
        return self.daemon.config.web.query_timeout

    async def look_up(self, read: Callable[[Reader], T]) -> T:
        """Runs a quick read of the store off the event loop, in one transaction."""

        def look() -> T:
            self._reader = self._reader or Reader(self.state)
            with self._reader.consistent():
                return read(self._reader)

        return await self.lookups.run(look)

    def announce(self, info: SnapshotInfo) -> None:
        """Wakes the streams, to send this new snapshot."""
        self.newest_snapshots[info.job] = info
        self.next_snapshot.set()
        self.next_snapshot = asyncio.Event()

    def close(self) -> None:
        for worker in (self.snapshot_worker, self.event_worker, self.queries, self.lookups, self.posts):
            worker.close()
        if self._reader:
            self._reader.close()
