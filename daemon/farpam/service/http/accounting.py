"""Counts every answer, those of the guard too, and notes what became of each post."""

import json
from contextlib import suppress

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from farpam.service.http.backend import Backend
from farpam.service.http.refusals import Cause, Sender
from farpam.service.http.routes import ROUTES
from farpam.service.http.routes.admin import ADMIN
from farpam.service.http.routes.ingest import EVENTS
from farpam_core.errors import OptionError

#: Stands for every path that is no route, since a client can put anything in a path.
_OTHER = "other"
_PATHS = {route.path for route in ROUTES}


class Accounting:
    def __init__(self, app: ASGIApp, backend: Backend) -> None:
        self._app = app
        self._backend = backend

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = _route_of(scope["path"])
        status = 0

        async def send_and_note(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                self._backend.n_requests[route, status] += 1
            elif _is_post_of_rows(scope["method"], route, status):
                self._note_post(Request(scope), status, message["body"])
            await send(message)

        await self._app(scope, receive, send_and_note)

    def _note_post(self, request: Request, status: int, reply: bytes) -> None:
        address = request.client.host if request.client else None
        sender = Sender(address, request.headers.get("user-agent"), request.query_params.get("source"))
        if status == 200:
            self._backend.refusals.note_stored(sender)
            return
        source = None
        with suppress(OptionError):
            source = self._backend.daemon.config.source(sender.source).name
        error = json.loads(reply)
        self._backend.refusals.note_refused(Cause(source, status, error["kind"]), sender, error["error"])


def note_bad_head(backend: Backend, start: bytes, error: str) -> None:
    """Counts a request that got 400 from the listener, and so never reached the application."""
    backend.n_requests[_OTHER, 400] += 1
    if start.startswith(tuple(f"{method} {EVENTS.path}".encode() for method in EVENTS.methods)):
        backend.refusals.note_refused(Cause(None, 400, "request"), None, error)


def _route_of(path: str) -> str:
    if path.startswith("/admin/"):
        return ADMIN.path
    if path == "/" or path.startswith("/static/"):
        return "/"
    return path if path in _PATHS else _OTHER


def _is_post_of_rows(method: str, route: str, status: int) -> bool:
    """A post to no route counts only once the guard has let it in: a sender has the wrong URL then."""
    if method not in EVENTS.methods or route == ADMIN.path:
        return False
    return route == EVENTS.path or status in (404, 405)
