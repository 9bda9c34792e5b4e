"""What every request passes first: who may ask, and what a browser may do with the answer."""

from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from farpam.service.http.access import READ, WRITE, Tokens, right_of
from farpam.service.http.replies import error_response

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


class Guard:
    """With `tokens`, as on TCP, all but the dashboard's own files needs one. Those files hold no data."""

    def __init__(self, app: ASGIApp, tokens: Tokens | None) -> None:
        self._app = app
        self._tokens = tokens

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_reading = scope["method"] in ("GET", "HEAD")
        is_public = is_reading and (scope["path"] == "/" or scope["path"].startswith("/static/"))

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                caching = (b"cache-control", b"no-cache" if is_public else b"no-store")
                message["headers"] = [*message["headers"], *_HEADERS, caching]
            await send(message)

        refusal = None if is_public else self._refusal(Headers(scope=scope), READ if is_reading else WRITE)
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers, needed: str) -> Response | None:
        if self._tokens is None:
            # Someone may have forwarded the socket to a port, where any page in their browser could post.
            is_from_a_page = needed == WRITE and "origin" in headers
            return error_response(403, "forbidden", "a web page may not write") if is_from_a_page else None
        right = right_of(headers.get("authorization", ""), self._tokens)
        if right == needed:
            return None
        remedy = f"send 'Authorization: Bearer TOKEN' with the token in {needed}.token in the state folder"
        if right is None:
            return error_response(401, "token", f"the token is missing or wrong: {remedy}")
        return error_response(403, "forbidden", f"that token is only to {right}: {remedy}")
