"""The routes as an application, for the Unix socket or for TCP."""

from pathlib import Path

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from farpam.service.http.access import Tokens
from farpam.service.http.accounting import Accounting
from farpam.service.http.backend import Backend
from farpam.service.http.guard import Guard
from farpam.service.http.lingering import Lingering
from farpam.service.http.replies import Document, explain_error
from farpam.service.http.request import Ask, Route
from farpam.service.http.routes import ROUTES
from farpam.service.http.routes.admin import ADMIN

STATIC = Path(__file__).with_name("static")


def make_app(backend: Backend, tokens: Tokens | None) -> ASGIApp:
    """Without `tokens` it is for the Unix socket, which alone has the commands that write."""
    files = StaticFiles(directory=STATIC, check_dir=False)

    async def page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    routes = [_bind(route, backend) for route in (ROUTES if tokens else (*ROUTES, ADMIN))]
    app = Starlette(
        routes=[*routes, routing.Route("/", page), routing.Mount("/static", files)],
        exception_handlers={HTTPException: explain_error},
    )
    app.router.redirect_slashes = False
    return Lingering(Accounting(Guard(app, tokens), backend))


def _bind(route: Route, backend: Backend) -> routing.Route:
    async def endpoint(request: Request) -> Response:
        try:
            answer = await route.handler(backend, Ask(route, request))
            return answer.response(request) if isinstance(answer, Document) else answer
        except Exception as error:
            return await explain_error(request, error)

    return routing.Route(route.path, endpoint, methods=list(route.methods))
