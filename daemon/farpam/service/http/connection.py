"""One client's connection: uvicorn's, with limits on a request's head and on how long a client may dawdle."""

import asyncio
import re
from typing import Any

import h11
from uvicorn import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from farpam.service.http import limits
from farpam.service.http.accounting import note_bad_head
from farpam.service.http.backend import Backend
from farpam.service.http.replies import error_response

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_BAD_HEAD = f"a request's line and headers must be valid HTTP, and at most {limits.HEAD_BYTES >> 10} KB"


class _Parser(h11.Connection):
    """h11 limits only a head that has not yet ended. This also refuses a long one that arrives whole."""

    start = b""  #: the first bytes of the latest request, enough for its method and path

    def next_event(self) -> h11.Event | type[h11.NEED_DATA] | type[h11.PAUSED]:
        if self.their_state is h11.IDLE:
            received = self.trailing_data[0]
            self.start = received[:32]
            if len(received) > limits.HEAD_BYTES and not _END_OF_HEAD.search(received, 0, limits.HEAD_BYTES):
                raise h11.RemoteProtocolError(_BAD_HEAD)
        return super().next_event()


class Connection(H11Protocol):
    """Hangs up on a client that takes longer than the keep-alive time to send a head or to read."""

    def __init__(self, config: Config, shared: ServerState, closing: asyncio.Event, backend: Backend) -> None:
        super().__init__(config, shared, app_state={"closing": closing})  # a stream ends when it sees that
        self.conn: _Parser = _Parser(h11.SERVER, limits.HEAD_BYTES)
        self.closed = asyncio.Event()
        self._backend = backend
        self._is_refused = False
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes) -> None:
        if not self._is_refused:
            super().data_received(data)

    def send_400_response(self, msg: str) -> None:
        """Leaves the closing to the client or the timer, or a client that is still sending gets a reset."""
        if self.conn.our_state is not h11.IDLE:  # the fault is in a body, which a route is waiting for
            super().send_400_response(msg)
            return
        self._is_refused = True
        note_bad_head(self._backend, self.conn.start, _BAD_HEAD)
        response = error_response(400, "request", _BAD_HEAD)
        headers = [*response.raw_headers, (b"connection", b"close")]
        self.transport.write(
            self.conn.send(h11.Response(status_code=400, headers=headers, reason=b"Bad Request"))
        )
        self.transport.write(response.body)
        if self.transport.can_write_eof():
            self.transport.write_eof()

    def on_response_complete(self) -> None:
        self._start_timer()
        super().on_response_complete()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_timer()
        self.closed.set()

    def _start_timer(self) -> None:
        self._stop_timer()
        if not self.closed.is_set():
            self._timer = self.loop.call_later(self.timeout_keep_alive, self._hang_up_if_waiting)

    def _stop_timer(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _hang_up_if_waiting(self) -> None:
        if self.cycle is None or self.cycle.response_complete or self.flow.write_paused:
            self.transport.abort()
