"""The thread that serves HTTP for as long as the daemon runs."""

import asyncio
import logging
import os
import socket
import ssl
import time
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, TypeVar

from farpam.client import socket_address, socket_path
from farpam.service.config import Config
from farpam.service.http.access import Tokens, check_tokens, load_tokens, tls_context
from farpam.service.http.backend import Backend
from farpam.service.http.listener import Listener
from farpam.service.http.refusals import Refusals
from farpam.service.logs import Problem
from farpam.service.parts import Part
from farpam.service.web_options import Address, WebOptions
from farpam_core.errors import FarpamError
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.state import State

if TYPE_CHECKING:
    from farpam.service.daemon import Daemon

T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Door:
    """All that the TCP listener is made from. A reload that leaves it equal disturbs no client."""

    address: Address
    tokens: Tokens = field(repr=False)
    pems: tuple[bytes, ...] = field(repr=False)
    tls: ssl.SSLContext | None = field(compare=False)

    @classmethod
    def of(cls, options: WebOptions, state: State) -> "_Door | None":
        if options.listen is None:
            return None
        tls = tls_context(options)
        pems = tuple(Path(path).read_bytes() for path in (options.tls_cert, options.tls_key) if path)
        return cls(options.listen, load_tokens(state), pems, tls)


class WebServer(Part):
    """The Unix socket is always served, and TCP if `listen` is given."""

    _door: _Door | None = None
    _tcp: Listener | None = None
    _unix: Listener | None = None
    _bound: Address | None = None  #: the door's address, with the port that it got

    def __init__(self, daemon: "Daemon") -> None:
        super().__init__(daemon)
        self._refusals = Refusals()

    @staticmethod
    def check(config: Config) -> None:
        tls_context(config.web)
        if config.web.listen and config.state:
            check_tokens(State(config.state))

    def start(self) -> None:
        self._backend = Backend(self.daemon, self._refusals)
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, name="farpam-http", daemon=True)
        self._thread.start()
        try:
            self.reload()
            self._wait_for(self._open_unix())
        except BaseException:
            self.stop()
            raise

    def reload(self) -> None:
        self._wait_for(self._configure(_Door.of(self.daemon.config.web, self.daemon.state)))
        # The new configuration may have mended them. If not, the next post says so.
        self._loop.call_soon_threadsafe(self._refusals.clear_problems)

    def tick(self) -> None:
        self._loop.call_soon_threadsafe(self._refusals.clear_old_problems, time.monotonic())

    def published(self, info: SnapshotInfo) -> None:
        self._loop.call_soon_threadsafe(self._backend.announce, info)

    def status(self) -> dict[str, Any]:
        return {"url": self._backend.url, "refused_posts": self._refusals.listed()}

    def problems(self) -> list[Problem]:
        return self._refusals.problems()

    def stop(self) -> None:
        socket_path(self.daemon.state).unlink(missing_ok=True)
        self._wait_for(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _wait_for(self, work: Coroutine[None, None, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    # For the event loop's thread.

    @property
    def _patience(self) -> float:
        return self.daemon.config.web.client_timeout

    async def _open_unix(self) -> None:
        path = socket_path(self.daemon.state)
        path.unlink(missing_ok=True)  # the lock is ours, so it was left by a daemon that was killed
        with socket_address(self.daemon.state) as address:
            bound = socket.create_server(address, family=socket.AF_UNIX, backlog=socket.SOMAXCONN)
        path.chmod(0o600)
        self._unix = Listener(bound, self._backend, None, self._patience)

    async def _configure(self, door: _Door | None) -> None:
        for listener in filter(None, (self._unix, self._tcp)):
            listener.set_patience(self._patience)
        if door == self._door:
            return
        old, bound = self._door, self._bound
        await self._close_tcp()  # first, since the new address may overlap the old
        try:
            if door:
                self._open_tcp(door, bound if old and bound and door.address == old.address else door.address)
        except FarpamError:
            if old and bound:
                with suppress(FarpamError):
                    self._open_tcp(old, bound)
            raise

    def _open_tcp(self, door: _Door, address: Address) -> None:
        family = socket.AF_INET6 if address.host.version == 6 else socket.AF_INET
        try:
            bound = socket.create_server(
                (str(address.host), address.port), family=family, backlog=socket.SOMAXCONN
            )
        except OSError as error:
            raise FarpamError(f"cannot listen on {address}: {os.strerror(error.errno or 0)}") from None
        self._door, self._bound = door, Address(address.host, bound.getsockname()[1])
        self._tcp = Listener(bound, self._backend, door.tokens, self._patience, door.tls)
        host = socket.gethostname() if address.host.is_unspecified else None
        place = f"{host}:{self._bound.port}" if host else self._bound
        self._backend.url = f"{'https' if door.tls else 'http'}://{place}"
        log.info("listening on %s; `farpam dashboard` gives the link with the token", self._backend.url)

    async def _close_tcp(self) -> None:
        listener, self._tcp, self._door, self._backend.url = self._tcp, None, None, None
        if listener:
            await listener.close()

    async def _close(self) -> None:
        await asyncio.gather(*(listener.close() for listener in filter(None, (self._unix, self._tcp))))
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)
        self._backend.close()
