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
from typing import Any, NamedTuple

from farpam.client import socket_address, socket_path
from farpam.service.http.access import Tokens, check_tokens, load_tokens, tls_context
from farpam.service.http.backend import Backend
from farpam.service.http.listener import Listener
from farpam.service.http.refusals import RefusedPosts
from farpam.service.options import Config
from farpam.service.parts import DaemonInterface, DaemonPart
from farpam.service.problems import Problem
from farpam.service.web_options import Address, WebOptions
from farpam_core.errors import FarpamError
from farpam_core.messages import Message
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.state import State

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _TcpSettings:
    """All that the TCP listener is made from. A reload that leaves these equal disturbs no client."""

    address: Address
    tokens: Tokens = field(repr=False)
    pem_contents: tuple[bytes, ...] = field(repr=False)  #: compared in place of `tls`
    tls: ssl.SSLContext | None = field(compare=False)

    @classmethod
    def load(cls, options: WebOptions, state: State) -> "_TcpSettings | None":
        """None if TCP is not to be served."""
        if options.listen is None:
            return None
        tls = tls_context(options)
        pem_contents = tuple(Path(path).read_bytes() for path in (options.tls_cert, options.tls_key) if path)
        return cls(options.listen, load_tokens(state), pem_contents, tls)


class _OpenPort(NamedTuple):
    settings: _TcpSettings
    address: Address  #: with the port that it got, if the settings ask for any free one
    listener: Listener


class WebServer(DaemonPart):
    """Serves the Unix socket always, and TCP if `listen` is given."""

    def __init__(self, daemon: DaemonInterface) -> None:
        super().__init__(daemon)
        self._refusals = RefusedPosts()
        self._unix: Listener | None = None
        self._tcp: _OpenPort | None = None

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
            self._run_in_loop(self._open_unix())
        except BaseException:
            self.stop()
            raise

    def reload(self) -> None:
        settings = _TcpSettings.load(self.daemon.config.web, self.daemon.state)
        self._run_in_loop(self._configure(settings))
        # The new configuration may have mended what posts were refused for. If not, the next post says so.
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
        self._run_in_loop(self._close())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _run_in_loop(self, work: Coroutine[None, None, None]) -> None:
        """Waits for it, and raises what it raises."""
        asyncio.run_coroutine_threadsafe(work, self._loop).result()

    # The rest is for the event loop's thread.

    @property
    def _client_timeout(self) -> float:
        return self.daemon.config.web.client_timeout

    def _listeners(self) -> list[Listener]:
        listeners = []
        if self._unix:
            listeners.append(self._unix)
        if self._tcp:
            listeners.append(self._tcp.listener)
        return listeners

    async def _open_unix(self) -> None:
        path = socket_path(self.daemon.state)
        path.unlink(missing_ok=True)  # the lock is ours, so it was left by a daemon that was killed
        with socket_address(self.daemon.state) as address:
            listening = socket.create_server(address, family=socket.AF_UNIX, backlog=socket.SOMAXCONN)
        path.chmod(0o600)
        self._unix = Listener(listening, self._backend, self._client_timeout)

    async def _configure(self, settings: _TcpSettings | None) -> None:
        """Serves TCP with these settings. If their port cannot be opened, it goes back to the old ones."""
        for listener in self._listeners():
            listener.set_client_timeout(self._client_timeout)
        old = self._tcp
        if settings == (old.settings if old else None):
            return
        await self._close_tcp()  # first, since the new address may overlap the old
        if settings is None:
            return
        address = settings.address
        if old and old.settings.address == address:
            address = old.address  # so that port 0 keeps the port that it got
        try:
            self._open_tcp(settings, address)
        except FarpamError:
            if old:
                with suppress(FarpamError):
                    self._open_tcp(old.settings, old.address)
            raise

    def _open_tcp(self, settings: _TcpSettings, address: Address) -> None:
        listening = _listen_on(address)
        bound = Address(address.host, listening.getsockname()[1])
        listener = Listener(listening, self._backend, self._client_timeout, settings.tokens, settings.tls)
        self._tcp = _OpenPort(settings, bound, listener)
        self._backend.url = _url_of(bound, is_tls=settings.tls is not None)
        log.info("listening on %s; `farpam dashboard` gives the link with the token", self._backend.url)

    async def _close_tcp(self) -> None:
        port = self._tcp
        self._tcp = None
        self._backend.url = None
        if port:
            await port.listener.close()

    async def _close(self) -> None:
        await asyncio.gather(*(listener.close() for listener in self._listeners()))
        unfinished = asyncio.all_tasks() - {asyncio.current_task()}
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        self._backend.close()


def _listen_on(address: Address) -> socket.socket:
    family = socket.AF_INET6 if address.host.version == 6 else socket.AF_INET
    try:
        return socket.create_server(
            (str(address.host), address.port), family=family, backlog=socket.SOMAXCONN
        )
    except OSError as error:
        why = Message.verbatim(os.strerror(error.errno or 0))  # Python's own text repeats the address
        raise FarpamError(
            "cannot listen on {address}: {why}", address=Message.verbatim(address), why=why
        ) from None


def _url_of(address: Address, *, is_tls: bool) -> str:
    scheme = "https" if is_tls else "http"
    if address.host.is_unspecified:  # such as 0.0.0.0, which a browser cannot open
        return f"{scheme}://{socket.gethostname()}:{address.port}"
    return f"{scheme}://{address}"
