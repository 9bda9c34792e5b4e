"""Accepts connections on one socket, up to a limit, and bounds the time of their TLS handshakes."""

import asyncio
import socket
import ssl

from farpam.service.http import limits
from farpam.service.http.access import Tokens
from farpam.service.http.app import make_app
from farpam.service.http.backend import Backend
from farpam.service.http.connection import ConnectionGroup, LimitedConnection

#: How long responses that are under way may take once the listener is closing.
_GRACE_SECONDS = 2
#: The pause after `accept` has failed, as it does while the process is out of descriptors.
_RETRY_SECONDS = 0.1


class Listener:
    """Serves from when it is made, in the running event loop, until `close`. It takes over the socket."""

    def __init__(
        self,
        listening: socket.socket,
        backend: Backend,
        client_timeout: float,
        tokens: Tokens | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._socket = listening
        self._socket.setblocking(False)
        self._backend = backend
        self._tls = tls
        self._group = ConnectionGroup(make_app(backend, tokens), backend, client_timeout)
        self._client_tasks: set[asyncio.Task[None]] = set()  #: one for each open connection
        self._accepting = asyncio.create_task(self._accept())

    def set_client_timeout(self, seconds: float) -> None:
        self._group.client_timeout = seconds

    async def close(self) -> None:
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        self._socket.close()
        self._group.shut_down()
        if self._group.request_tasks:
            await asyncio.wait(self._group.request_tasks, timeout=_GRACE_SECONDS)
        unfinished = [*self._client_tasks, *self._group.request_tasks]
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)

    async def _accept(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            try:
                client, _ = await loop.sock_accept(self._socket)
            except OSError:  # out of descriptors, or the client has left
                await asyncio.sleep(_RETRY_SECONDS)
                continue
            if len(self._client_tasks) < limits.CONNECTIONS:
                task = loop.create_task(self._serve(client))
                self._client_tasks.add(task)
                task.add_done_callback(self._client_tasks.discard)
            else:
                self._backend.n_dropped_connections["limit"] += 1
                client.close()
            await asyncio.sleep(0)  # a flood of connections must not shut out those that are open

    async def _serve(self, client: socket.socket) -> None:
        """Lasts as long as the connection does."""
        with client:
            try:
                transport, connection = await self._connect(client)
            except OSError:
                self._backend.n_dropped_connections["handshake"] += 1
                return
            try:
                await connection.closed.wait()
            except asyncio.CancelledError:
                transport.abort()
                raise

    async def _connect(self, client: socket.socket) -> tuple[asyncio.Transport, LimitedConnection]:
        """Starts HTTP on an accepted socket, after the TLS handshake if there is one."""
        if client.family != socket.AF_UNIX:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        tls_timeout = self._group.client_timeout if self._tls else None
        return await asyncio.get_running_loop().connect_accepted_socket(
            lambda: LimitedConnection(self._group),
            client,
            ssl=self._tls,
            ssl_handshake_timeout=tls_timeout,
            ssl_shutdown_timeout=tls_timeout,
        )
