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

from farpam.service.http import limits
from farpam.service.http.backend import Backend
from farpam.service.http.request import Ask, Route
from farpam.service.http.routes.listings import snapshot_row
from farpam.service.writer import OverloadedError
from farpam.table.tables import json_text
from farpam_core.errors import FarpamError
from farpam_core.options.values import whole
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.store.alerts import outbox as alerts
from farpam_storage.store.reader import Reader

_MEDIA_TYPE = "text/event-stream"
_LOOK_EVERY = 0.25  # seconds, for alerts
#: A comment this often keeps proxies from closing the stream.
_HEARTBEAT = 15.0


async def stream(backend: Backend, ask: Ask) -> Response:
    """Server-sent events: `snapshot` and `alert`, as they happen.

    An alert's id is its `seq`. A client that comes back with Last-Event-ID is sent those that it missed.
    """
    published = dict(backend.newest)
    last_given = await backend.look_up(_last_seq)
    if last_seen := ask.request.headers.get("last-event-id"):
        after = whole(0, 2**62)(last_seen)
        if after > last_given:  # by another store, so the client has seen none of this one's
            after = 0
    else:
        after = last_given
    if backend.n_streams >= limits.STREAMS:
        raise OverloadedError(f"{limits.STREAMS} streams are open already")
    return _Stream(backend, _events(backend, published, after, ask.request.state.closing))


class _Stream(StreamingResponse):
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
    backend: Backend, sent: dict[str, SnapshotInfo], after: int, closing: asyncio.Event
) -> AsyncIterator[str]:
    yield f"retry: 2000\nid: {after}\n\n"
    heartbeat_due = time.monotonic() + _HEARTBEAT
    while not closing.is_set():
        news, rows = backend.news, []
        for job, info in list(backend.newest.items()):
            if sent.get(job) is not info:
                sent[job] = info
                yield _event("snapshot", snapshot_row(info))
        with suppress(FarpamError):  # busy; the next look will do
            rows = await backend.look_up(partial(_alerts_after, after))
        for row in rows:
            after = row["seq"]
            yield f"id: {after}\n{_event('alert', row)}"
        if time.monotonic() > heartbeat_due:
            heartbeat_due = time.monotonic() + _HEARTBEAT
            yield ":\n\n"
        if not rows:
            with suppress(TimeoutError):
                await asyncio.wait_for(news.wait(), _LOOK_EVERY)


def _event(name: str, data: Any) -> str:
    return f"event: {name}\ndata: {json_text(data)}\n\n"


def _last_seq(reader: Reader) -> int:
    """The highest that the store has given, even if that alert has since been deleted."""
    return int(reader.value("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'alerts'"))


def _alerts_after(seq: int, reader: Reader) -> list[dict[str, Any]]:
    return alerts.listed(reader.connection, after=seq, limit=limits.PAGE_ROWS)


STREAM = Route("/v1/stream", stream, gives=(_MEDIA_TYPE,))
