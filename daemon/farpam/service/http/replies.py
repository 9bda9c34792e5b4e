"""Answers and errors as HTTP responses."""

import logging
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from http import HTTPStatus
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from farpam.client import marks_of
from farpam.service.http import limits
from farpam.service.writer import OverloadedError, StoppingError
from farpam.table.plain import json_text
from farpam_core.errors import FarpamError, InputError, LimitError, OptionError
from farpam_core.messages import Message
from farpam_storage.snapshots import NoSnapshotError
from farpam_storage.state import DamagedError, DiskError

log = logging.getLogger(__name__)

JSON = "application/json"


class NoSourceError(FarpamError):
    """A post does not name a source of the configuration."""


class RequestError(FarpamError):
    """A request is at fault as HTTP, as when its body is too large. Its `kind` is `request`."""

    def __init__(self, status: int, cause: str, remedy: str | None = None, /, **fields: Any) -> None:
        super().__init__(cause, remedy, **fields)
        self.status = status


#: The status and the `kind` of every other error, subclasses before their bases.
_STATUS_AND_KIND: dict[type[FarpamError], tuple[HTTPStatus, str]] = {
    OptionError: (HTTPStatus.BAD_REQUEST, "option"),
    InputError: (HTTPStatus.BAD_REQUEST, "input"),
    NoSnapshotError: (HTTPStatus.NOT_FOUND, "no_snapshot"),
    NoSourceError: (HTTPStatus.NOT_FOUND, "no_source"),
    LimitError: (HTTPStatus.UNPROCESSABLE_ENTITY, "limit"),
    OverloadedError: (HTTPStatus.TOO_MANY_REQUESTS, "overloaded"),
    DamagedError: (HTTPStatus.INTERNAL_SERVER_ERROR, "damaged"),
    DiskError: (HTTPStatus.SERVICE_UNAVAILABLE, "disk"),
    StoppingError: (HTTPStatus.SERVICE_UNAVAILABLE, "stopping"),
    FarpamError: (HTTPStatus.CONFLICT, "refused"),
}
_HEADERS_BY_STATUS: dict[int, dict[str, str]] = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": 'Bearer realm="farpam"'},
    HTTPStatus.REQUEST_TIMEOUT: {"Connection": "close"},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "1"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "1"},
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
        """The data as JSON."""
        return cls(json_text(data).encode() + b"\n")

    @cached_property
    def etag(self) -> str:
        return f'"{blake2b(self.body, digest_size=12).hexdigest()}"'

    def response(self, request: Request) -> Response:
        """The body, or 304 if the client says that it has it."""
        headers = self.headers | {"ETag": self.etag}
        offered = request.headers.get("if-none-match", "").split(",")
        known_tags = {tag.strip().removeprefix("W/") for tag in offered}
        if self.etag in known_tags or "*" in known_tags:
            return Response(status_code=HTTPStatus.NOT_MODIFIED, headers=headers)
        return Response(self.body, headers=headers, media_type=self.media_type)


def check_size(n_bytes: int) -> None:
    """Refuses an answer that would be too large."""
    if n_bytes > limits.ANSWER_BYTES:
        most = limits.ANSWER_BYTES // limits.MB
        raise LimitError("the answer would be more than {most} MB", "lower `limit`", most=most)


def json_response(data: Any, status: int = HTTPStatus.OK) -> Response:
    return Response(Document.of(data).body, status, media_type=JSON)


class ErrorResponse(Response):
    """An error as JSON. `with_marks` adds what `farpam.client` needs to rebuild it for the command line."""

    _SCOPE_KEY = "farpam.error"

    def __init__(self, status: int, kind: str, error: FarpamError, *, with_marks: bool = False) -> None:
        self.kind = kind
        self.message = error.message
        fields: dict[str, Any] = {
            "error": self.message,
            "kind": kind,
            "option": error.option,
            "cause": error.cause,
            "remedy": error.remedy,
        }
        if with_marks:
            fields["marks"] = marks_of(error)
        super().__init__(Document.of(fields).body, int(status), _HEADERS_BY_STATUS.get(status), JSON)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope[self._SCOPE_KEY] = self
        await super().__call__(scope, receive, send)

    @classmethod
    def sent_for(cls, scope: Scope) -> "ErrorResponse | None":
        """For middleware: the error that is being sent in response to this request, if any."""
        response: ErrorResponse | None = scope.get(cls._SCOPE_KEY)
        return response


def response_to_error(error: Exception, *, with_marks: bool = False) -> ErrorResponse:
    """The response to a request that raised this. An unforeseen exception is logged, and not quoted."""
    if isinstance(error, HTTPException):  # Starlette's, as for an unknown path
        response = ErrorResponse(error.status_code, "request", FarpamError(Message.verbatim(error.detail)))
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, RequestError):
        return ErrorResponse(error.status, "request", error, with_marks=with_marks)
    for error_class, (status, kind) in _STATUS_AND_KIND.items():
        if isinstance(error, error_class):
            return ErrorResponse(status, kind, error, with_marks=with_marks)
    log.error("a request failed", exc_info=error)
    name = Message.verbatim(type(error).__name__)
    fault = FarpamError("a fault in farpam ({name})", "see the daemon's log", name=name)
    return ErrorResponse(HTTPStatus.INTERNAL_SERVER_ERROR, "fault", fault)
