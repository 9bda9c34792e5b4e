"""One listening socket, whose connections are bounded in number and in how long they may dawdle.

uvicorn speaks HTTP on each connection. Its own server is not used, since that counts a connection only once
a request has come, and waits for ever on a client that stops sending or reading.
"""

import asyncio
import socket
import ssl

from uvicorn import Config
from uvicorn.server import ServerState

from farpam.service.http import limits
from farpam.service.http.access import Tokens
from farpam.service.http.app import make_app
from farpam.service.http.backend import Backend
from farpam.service.http.connection import Connection

#: How long answers that are under way may take once the listener is closing.
_GRACE_SECONDS = 2


class Listener:
    """Serves from when it is made, in the running event loop, until `close`."""

    def __init__(
        self,
        bound: socket.socket,
        backend: Backend,
        tokens: Tokens | None,
        patience: float,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._socket = bound
        self._socket.setblocking(False)
        self._backend = backend
        self._tls = tls
        self._shared = ServerState()
        self._config = Config(
            make_app(backend, tokens),
            interface="asgi3",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            log_level="critical",  # its messages can quote requests; `guard` logs failures without them
            access_log=False,
            proxy_headers=False,
        )
        self.set_patience(patience)
        self._closing = asyncio.Event()
        self._clients: set[asyncio.Task[None]] = set()
        self._accepting = asyncio.create_task(self._accept())

    def set_patience(self, seconds: float) -> None:
        self._config.timeout_keep_alive = seconds  # type: ignore[assignment]

    async def close(self) -> None:
        self._closing.set()
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        self._socket.close()
        for connection in list(self._shared.connections):
            connection.shutdown()
        if self._shared.tasks:
            await asyncio.wait(self._shared.tasks, timeout=_GRACE_SECONDS)
        left = [*self._clients, *self._shared.tasks]
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    async def _accept(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            try:
                client, _ = await loop.sock_accept(self._socket)
            except OSError:  # out of descriptors, or the client has left
                await asyncio.sleep(0.1)
                continue
            if len(self._clients) < limits.CONNECTIONS:
                task = loop.create_task(self._serve(client))
                self._clients.add(task)
                task.add_done_callback(self._clients.discard)
            else:
                self._backend.n_dropped_connections["limit"] += 1
                client.close()
            await asyncio.sleep(0)  # a flood of connections must not shut out those that are open

    async def _serve(self, client: socket.socket) -> None:
        with client:
            try:
                transport, connection = await self._shake_hands(client)
            except OSError:
                self._backend.n_dropped_connections["handshake"] += 1
                return
            try:
                await connection.closed.wait()
            except asyncio.CancelledError:
                transport.abort()
                raise

    async def _shake_hands(self, client: socket.socket) -> tuple[asyncio.Transport, Connection]:
        if client.family != socket.AF_UNIX:
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        tls_patience = self._config.timeout_keep_alive if self._tls else None
        return await asyncio.get_running_loop().connect_accepted_socket(
            lambda: Connection(self._config, self._shared, self._closing, self._backend),
            client,
            ssl=self._tls,
            ssl_handshake_timeout=tls_patience,
            ssl_shutdown_timeout=tls_patience,
        )
