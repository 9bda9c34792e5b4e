"""HTTP on one connection: uvicorn's protocol, with limits on a request's head and on slow clients.

This is the only file that imports uvicorn, and it depends on uvicorn's internals, which is why pyproject.toml
allows only one minor version. Its public interface has no way to do what docs/security.md promises: it does
not limit a head that arrives in one piece, count a connection before its first request, time out a client
that stalls within a head or stops reading, or report a malformed request. A wrapper around its protocol would
have to parse HTTP a second time to learn where each request starts.
"""

import asyncio
import re
from http import HTTPStatus
from typing import Any

import h11
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from farpam.service.http import limits
from farpam.service.http.accounting import note_bad_head
from farpam.service.http.backend import Backend
from farpam.service.http.replies import ErrorResponse
from farpam_core.errors import FarpamError
from farpam_core.messages import Message

_END_OF_HEAD = re.compile(rb"\n\r?\n")
#: Enough of a request to show its method and path.
_START_BYTES = 32
_BAD_HEAD = Message(
    "a request's line and headers must be valid HTTP, and at most {most} KB",
    most=limits.HEAD_BYTES // limits.KB,
)


class ConnectionGroup:
    """What the connections of one listening socket share."""

    def __init__(self, app: ASGIApp, backend: Backend, client_timeout: float) -> None:
        self.backend = backend
        self.client_timeout = client_timeout  #: a change applies to later connections
        self.closing = asyncio.Event()  #: routes get it as `request.state.closing`, so that streams can end
        self.server_state = ServerState()
        self.config = uvicorn.Config(
            app,
            interface="asgi3",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="critical",  # its messages can quote requests; `replies` logs failures without them
            access_log=False,
            proxy_headers=False,
        )

    @property
    def request_tasks(self) -> set[asyncio.Task[None]]:
        """One for each request that is being answered."""
        return self.server_state.tasks

    def shut_down(self) -> None:
        """Closes the idle connections, and has the others close after their present response."""
        self.closing.set()
        for connection in list(self.server_state.connections):
            connection.shutdown()


class LimitedConnection(H11Protocol):
    """Hangs up on a client that takes longer than `client_timeout` to send a head or to read a response."""

    def __init__(self, group: ConnectionGroup) -> None:
        super().__init__(group.config, group.server_state, app_state={"closing": group.closing})
        self.conn: _HeadLimitingParser = _HeadLimitingParser(h11.SERVER, limits.HEAD_BYTES)
        self.timeout_keep_alive = group.client_timeout  # type: ignore[assignment]
        self.closed = asyncio.Event()
        self._backend = group.backend
        self._is_refused = False
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes) -> None:
        if not self._is_refused:
            super().data_received(data)

    def send_400_response(self, msg: str) -> None:
        """Answers a bad head with JSON, and counts it.

        It leaves the closing to the client or the timer. Otherwise a client that is still sending would get a
        reset in place of the response.
        """
        if self.conn.our_state is not h11.IDLE:  # the fault is in a body, which a route is waiting for
            super().send_400_response(msg)
            return
        self._is_refused = True
        refusal = ErrorResponse(HTTPStatus.BAD_REQUEST, "request", FarpamError(_BAD_HEAD))
        note_bad_head(self._backend, self.conn.request_start, refusal)
        headers = [*refusal.raw_headers, (b"connection", b"close")]
        head = h11.Response(status_code=refusal.status_code, headers=headers, reason=b"Bad Request")
        self.transport.write(self.conn.send(head))
        self.transport.write(refusal.body)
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
        """A request that is still being answered is not the client's delay, so it is left alone."""
        is_waiting_for_a_head = self.cycle is None or self.cycle.response_complete
        if is_waiting_for_a_head or self.flow.write_paused:
            self.transport.abort()


class _HeadLimitingParser(h11.Connection):
    """h11 limits only a head that has not yet ended. This also refuses a long one that arrives whole."""

    request_start = b""  #: the first bytes of the latest request

    def next_event(self) -> h11.Event | type[h11.NEED_DATA] | type[h11.PAUSED]:
        if self.their_state is h11.IDLE:
            received, _ = self.trailing_data
            self.request_start = received[:_START_BYTES]
            if len(received) > limits.HEAD_BYTES and not _END_OF_HEAD.search(received, 0, limits.HEAD_BYTES):
                raise h11.RemoteProtocolError(_BAD_HEAD)
        return super().next_event()
