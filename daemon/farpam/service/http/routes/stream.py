"""New snapshots and alerts as server-sent events.

Nothing is queued for a client. Each looks for what it has not been sent, so a slow one costs no memory: it
skips to the newest snapshot, and misses no alert.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Any

from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from farpam.query.request import HIGHEST_ID
from farpam.questions.snapshots import snapshot_row
from farpam.service.http import limits
from farpam.service.http.backend import Backend
from farpam.service.http.request import Route, RouteRequest
from farpam.service.writer import OverloadedError
from farpam.table.plain import json_text
from farpam_core.errors import FarpamError
from farpam_core.options.values import whole
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.store.alerts import raised

_MEDIA_TYPE = "text/event-stream"
#: How often the store is asked for new alerts. A new snapshot wakes the stream at once.
_POLL_SECONDS = 0.25
#: A comment this often keeps proxies from closing the stream.
_HEARTBEAT_SECONDS = 15.0
#: How long a client is told to wait before it connects again.
_RETRY_MILLISECONDS = 2000
#: Well within the integers that SQLite can compare.


async def stream(backend: Backend, request: RouteRequest) -> Response:
    """Server-sent events: `snapshot` and `alert`, as they happen.

    An alert's id is its `seq`. A client that comes back with Last-Event-ID is sent those that it missed.
    """
    known_snapshots = dict(backend.newest_snapshots)
    last_seq = await _last_seq_seen(backend, request.headers.get("last-event-id"))
    if backend.n_streams >= limits.STREAMS:
        raise OverloadedError("{n} streams are open already", n=limits.STREAMS)
    events = _events(backend, known_snapshots, last_seq, request.state.closing)
    return _EventStreamResponse(backend, events)


async def _last_seq_seen(backend: Backend, last_event_id: str | None) -> int:
    """The client is sent the alerts after this one."""
    highest = await backend.look_up(raised.last_seq)
    if not last_event_id:
        return highest
    seen: int = whole(0, HIGHEST_ID)(last_event_id)
    is_from_another_store = seen > highest
    return 0 if is_from_another_store else seen


class _EventStreamResponse(StreamingResponse):
    """Counts as an open stream for as long as it is being sent."""

    def __init__(self, backend: Backend, events: AsyncIterator[str]) -> None:
        super().__init__(events, media_type=_MEDIA_TYPE, headers={"X-Accel-Buffering": "no"})
        self._backend = backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._backend.n_streams += 1
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._backend.n_streams -= 1


async def _events(
    backend: Backend, known_snapshots: dict[str, SnapshotInfo], last_seq: int, closing: asyncio.Event
) -> AsyncIterator[str]:
    """The text of the stream until `closing` is set. `known_snapshots` has the last one of each job."""
    yield f"retry: {_RETRY_MILLISECONDS}\nid: {last_seq}\n\n"
    heartbeat_due = time.monotonic() + _HEARTBEAT_SECONDS
    while not closing.is_set():
        # Taken first, so that a snapshot which comes meanwhile ends the wait below.
        next_snapshot = backend.next_snapshot
        for job, info in list(backend.newest_snapshots.items()):
            if known_snapshots.get(job) is not info:
                known_snapshots[job] = info
                yield _event("snapshot", snapshot_row(info))
        alerts = await _alerts_after(backend, last_seq)
        for alert in alerts:
            last_seq = alert["seq"]
            yield f"id: {last_seq}\n{_event('alert', alert)}"
        if time.monotonic() > heartbeat_due:
            heartbeat_due = time.monotonic() + _HEARTBEAT_SECONDS
            yield ":\n\n"
        if not alerts:
            with suppress(TimeoutError):
                await asyncio.wait_for(next_snapshot.wait(), _POLL_SECONDS)


async def _alerts_after(backend: Backend, seq: int) -> list[dict[str, Any]]:
    try:
        return await backend.look_up(
            partial(raised.list_raised, wanted=raised.Filter(after=seq), limit=limits.PAGE_ROWS)
        )
    except FarpamError:  # the daemon is busy, and the next poll will do
        return []


def _event(name: str, data: Any) -> str:
    return f"event: {name}\ndata: {json_text(data)}\n\n"


STREAM = Route("/v1/stream", stream, gives=(_MEDIA_TYPE,))
