"""Answers and errors as HTTP responses."""

import logging
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from farpam.service.http import limits
from farpam.service.writer import OverloadedError, StoppingError
from farpam.table.tables import json_text
from farpam_core.errors import FarpamError, InputError, LimitError, OptionError
from farpam_storage.snapshots import NoSnapshotError
from farpam_storage.state import DamagedError, DiskError

log = logging.getLogger(__name__)

JSON = "application/json"


class NoSourceError(FarpamError):
    """A post does not name a source of the configuration."""


#: The status and the `kind` of each error, the more particular first.
_ERRORS: dict[type[Exception], tuple[int, str]] = {
    OptionError: (400, "option"),
    InputError: (400, "input"),
    NoSnapshotError: (404, "no_snapshot"),
    NoSourceError: (404, "no_source"),
    LimitError: (422, "limit"),
    OverloadedError: (429, "overloaded"),
    DamagedError: (500, "damaged"),
    DiskError: (503, "disk"),
    StoppingError: (503, "stopping"),
    FarpamError: (409, "refused"),
}


@dataclass(frozen=True)
class Document:
    """The body of an answer to a GET. Its ETag is its checksum, so it holds across restarts and restores."""

    body: bytes
    media_type: str = JSON
    headers: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_size(len(self.body))

    @classmethod
    def of(cls, data: Any) -> "Document":
        return cls(json_text(data).encode() + b"\n")

    @cached_property
    def etag(self) -> str:
        return f'"{blake2b(self.body, digest_size=12).hexdigest()}"'

    def response(self, request: Request) -> Response:
        headers = self.headers | {"ETag": self.etag}
        known = {
            tag.strip().removeprefix("W/") for tag in request.headers.get("if-none-match", "").split(",")
        }
        if known & {self.etag, "*"}:
            return Response(status_code=304, headers=headers)
        return Response(self.body, headers=headers, media_type=self.media_type)


def check_size(n_bytes: int) -> None:
    if n_bytes > limits.ANSWER_BYTES:
        raise LimitError(f"the answer would be more than {limits.ANSWER_BYTES >> 20} MB: lower `limit`")


def json_response(data: Any, status: int = 200) -> Response:
    return Response(Document.of(data).body, status, media_type=JSON)


def error_response(status: int, kind: str, message: str) -> Response:
    response = json_response({"error": message, "kind": kind}, status)
    if status in (429, 503):
        response.headers["Retry-After"] = "1"
    if status == 401:
        response.headers["WWW-Authenticate"] = 'Bearer realm="farpam"'
    if status == 408:
        response.headers["Connection"] = "close"
    return response


async def explain_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = error_response(error.status_code, "request", error.detail)
        response.headers.update(error.headers or {})
        return response
    for kind, (status, name) in _ERRORS.items():
        if isinstance(error, kind):
            return error_response(status, name, str(error))
    log.error("a request failed", exc_info=error)
    return error_response(500, "fault", f"a fault in farpam ({type(error).__name__}): see the daemon's log")
