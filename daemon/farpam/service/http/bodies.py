"""Receives a request's body, within limits on its size, its time, and the memory of all bodies together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus

from starlette.requests import ClientDisconnect, Request

from farpam.service.http import limits
from farpam.service.http.backend import Backend
from farpam.service.http.replies import RequestError
from farpam.service.writer import OverloadedError
from farpam_core.errors import InputError
from farpam_storage.formats.raw.compression import DamagedGzipError, gunzip, starts_like_gzip

_ENCODINGS = ("identity", "gzip", "x-gzip")


@asynccontextmanager
async def received(backend: Backend, request: Request) -> AsyncIterator[bytes]:
    """The body, unzipped. It counts against the memory for bodies until the block ends."""
    if request.headers.get("content-encoding", "identity").lower() not in _ENCODINGS:
        raise RequestError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Content-Encoding must be gzip or identity")
    _check_size(int(request.headers.get("content-length", 0)))
    memory = _BodyMemory(backend)
    try:
        body = await _receive(request, memory, backend.daemon.config.web.client_timeout)
        if starts_like_gzip(body):
            body = await backend.posts.run(partial(_unzip, body))
            memory.resize(len(body))
        yield body
    finally:
        memory.release()


class _BodyMemory:
    """One body's share of the memory that all bodies together may take."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.n_bytes = 0

    def resize(self, n_bytes: int) -> None:
        """Raises if the body would be too large, by itself or with the others."""
        _check_size(n_bytes)
        n_in_all = self._backend.bytes_in_flight - self.n_bytes + n_bytes
        if n_in_all > limits.BYTES_IN_FLIGHT:
            raise OverloadedError("too many rows are waiting to be stored", "try again shortly")
        self._backend.bytes_in_flight = n_in_all
        self.n_bytes = n_bytes

    def release(self) -> None:
        self._backend.bytes_in_flight -= self.n_bytes
        self.n_bytes = 0


async def _receive(request: Request, memory: _BodyMemory, seconds: float) -> bytes:
    chunks = []
    try:
        async with asyncio.timeout(seconds):
            async for chunk in request.stream():
                memory.resize(memory.n_bytes + len(chunk))
                chunks.append(chunk)
    except TimeoutError:
        raise RequestError(
            HTTPStatus.REQUEST_TIMEOUT, "the body did not arrive within {seconds:g} s", seconds=seconds
        ) from None
    except ClientDisconnect:
        raise RequestError(
            HTTPStatus.BAD_REQUEST, "the connection was closed before the body had arrived"
        ) from None
    return b"".join(chunks)


def _check_size(n_bytes: int) -> None:
    if n_bytes > limits.BODY_BYTES:
        raise RequestError(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            "a body can be {most} MB, unzipped",
            "send smaller batches",
            most=limits.BODY_BYTES // limits.MB,
        )


def _unzip(body: bytes) -> bytes:
    """Up to one byte more than a body may have, which is enough to tell that it is too large."""
    try:
        unzipped = gunzip(body, limits.BODY_BYTES + 1)
    except DamagedGzipError:
        raise InputError("the body starts like gzip, but is damaged or cut short") from None
    if starts_like_gzip(unzipped):
        raise InputError("the body is zipped twice")
    return unzipped
