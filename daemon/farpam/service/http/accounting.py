"""Counts every response by route and status, and notes what became of each post."""

from contextlib import suppress
from http import HTTPStatus

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as AsgiMessage

from farpam.service.http.backend import Backend
from farpam.service.http.refusals import PostSender, RefusalCause
from farpam.service.http.replies import ErrorResponse
from farpam.service.http.routes import ROUTES
from farpam.service.http.routes.admin import ADMIN
from farpam.service.http.routes.ingest import EVENTS
from farpam.service.http.security import is_dashboard_file
from farpam_core.errors import OptionError

#: Stands for every path that is no route, since a client can put anything in a path.
_OTHER = "other"
_PATHS = {route.path for route in ROUTES}


class AccountingMiddleware:
    """It lies outside the check of tokens, so that requests without one are counted too."""

    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app = app
        self._backend = backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = _route_of(scope["path"])

        async def note_and_send(message: AsgiMessage) -> None:
            if message["type"] == "http.response.start":
                status = int(message["status"])
                self._backend.n_requests[route, status] += 1
                if _is_post_of_rows(scope["method"], route, status):
                    self._note_post(Request(scope))
            await send(message)

        await self._app(scope, receive, note_and_send)

    def _note_post(self, request: Request) -> None:
        address = request.client.host if request.client else None
        sender = PostSender(address, request.headers.get("user-agent"), request.query_params.get("source"))
        refusal = ErrorResponse.sent_for(request.scope)
        if refusal is None:
            self._backend.refusals.note_stored(sender)
            return
        source = None
        with suppress(OptionError):
            source = self._backend.daemon.config.source(sender.source).name
        cause = RefusalCause(source, refusal.status_code, refusal.kind)
        self._backend.refusals.note_refused(cause, sender, refusal.message)


def note_bad_head(backend: Backend, start: bytes, refusal: ErrorResponse) -> None:
    """Counts a request that the connection refused, and that so never reached the application.

    `start` is its first bytes, which show whether it was a post.
    """
    backend.n_requests[_OTHER, refusal.status_code] += 1
    starts_of_posts = tuple(f"{method} {EVENTS.path}".encode() for method in EVENTS.methods)
    if start.startswith(starts_of_posts):
        cause = RefusalCause(source=None, status=refusal.status_code, kind=refusal.kind)
        backend.refusals.note_refused(cause, sender=None, error=refusal.message)


def _route_of(path: str) -> str:
    if path.startswith("/admin/"):
        return ADMIN.path
    if is_dashboard_file(path):
        return "/"
    return path if path in _PATHS else _OTHER


def _is_post_of_rows(method: str, route: str, status: int) -> bool:
    """A post to another path counts if it got past the check of tokens: a sender has the wrong URL then."""
    if method not in EVENTS.methods or route == ADMIN.path:
        return False
    return route == EVENTS.path or status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED)
