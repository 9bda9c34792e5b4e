"""Decides who may make a request, and tells a browser what it may do with the response."""

from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as AsgiMessage

from farpam.service.http.access import Right, Tokens, right_of
from farpam.service.http.replies import ErrorResponse
from farpam_core.errors import FarpamError
from farpam_core.messages import Message

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"no-referrer"),
    (b"cross-origin-resource-policy", b"same-origin"),
]
_SEND_TOKEN = "send 'Authorization: Bearer TOKEN' with the token in {needed}.token in the state folder"


def is_dashboard_file(path: str) -> bool:
    return path == "/" or path.startswith("/static/")


class SecurityMiddleware:
    """With `tokens`, as on TCP, all but the dashboard's own files needs one. Those files hold no data."""

    def __init__(self, app: ASGIApp, tokens: Tokens | None) -> None:
        self._app = app
        self._tokens = tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        needed: Right = "read" if scope["method"] in ("GET", "HEAD") else "write"
        is_public = needed == "read" and is_dashboard_file(scope["path"])
        caching = (b"cache-control", b"no-cache" if is_public else b"no-store")

        async def send_with_headers(message: AsgiMessage) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS, caching]
            await send(message)

        refusal = None if is_public else self._refusal(Headers(scope=scope), needed)
        if refusal:
            await refusal(scope, receive, send_with_headers)
        else:
            await self._app(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, needed: Right) -> ErrorResponse | None:
        if self._tokens is None:
            # Someone may have forwarded the socket to a port, where any page in their browser could post.
            if needed == "write" and "origin" in headers:
                return ErrorResponse(
                    HTTPStatus.FORBIDDEN, "forbidden", FarpamError("a web page may not write")
                )
            return None
        right = right_of(headers.get("authorization", ""), self._tokens)
        if right == needed:
            return None
        remedy = Message(_SEND_TOKEN, needed=Message.verbatim(needed))
        if right is None:
            error = FarpamError("the token is missing or wrong", remedy)
            return ErrorResponse(HTTPStatus.UNAUTHORIZED, "token", error)
        error = FarpamError("that token is only to {right}", remedy, right=Message.verbatim(right))
        return ErrorResponse(HTTPStatus.FORBIDDEN, "forbidden", error)
