"""Taking in a request's body, within limits on its size, its time, and the memory of all bodies together."""

import asyncio
import gzip
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from io import BytesIO

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from farpam.service.http import limits
from farpam.service.http.backend import Backend
from farpam.service.writer import OverloadedError
from farpam_core.errors import InputError

_GZIP = b"\x1f\x8b"


@asynccontextmanager
async def received(backend: Backend, request: Request) -> AsyncIterator[bytes]:
    """The body, unzipped. It counts against the memory for bodies until the block ends."""
    held = 0

    def hold(n_bytes: int) -> None:
        nonlocal held
        _check_size(n_bytes)
        if backend.bytes_in_flight - held + n_bytes > limits.BYTES_IN_FLIGHT:
            raise OverloadedError("too many rows are waiting to be stored: try again shortly")
        backend.bytes_in_flight += n_bytes - held
        held = n_bytes

    if request.headers.get("content-encoding", "identity").lower() not in ("identity", "gzip", "x-gzip"):
        raise HTTPException(415, "Content-Encoding must be gzip or identity")
    _check_size(int(request.headers.get("content-length", 0)))
    patience = backend.daemon.config.web.client_timeout
    try:
        chunks = []
        try:
            async with asyncio.timeout(patience):
                async for chunk in request.stream():
                    hold(held + len(chunk))
                    chunks.append(chunk)
        except TimeoutError:
            raise HTTPException(408, f"the body did not arrive within {patience:g} s") from None
        except ClientDisconnect:
            raise HTTPException(400, "the connection was closed before the body had arrived") from None
        body = b"".join(chunks)
        chunks.clear()
        if body.startswith(_GZIP):
            body = await backend.posts.run(lambda: _unzip(body))
            hold(len(body))
        yield body
    finally:
        backend.bytes_in_flight -= held


def _check_size(n_bytes: int) -> None:
    if n_bytes > limits.BODY_BYTES:
        raise HTTPException(
            413, f"a body can be {limits.BODY_BYTES >> 20} MB, unzipped: send smaller batches"
        )


def _unzip(body: bytes) -> bytes:
    try:
        unzipped = gzip.GzipFile(fileobj=BytesIO(body)).read(limits.BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError("the body starts like gzip, but is damaged or cut short") from None
    if unzipped.startswith(_GZIP):
        raise InputError("the body is zipped twice")
    return unzipped
