"""The routes as an ASGI application, for the Unix socket or for TCP."""

from pathlib import Path

from starlette import routing
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from farpam.service.http.access import Tokens
from farpam.service.http.accounting import AccountingMiddleware
from farpam.service.http.backend import Backend
from farpam.service.http.draining import DrainingMiddleware
from farpam.service.http.replies import Document, response_to_error
from farpam.service.http.request import Route, RouteRequest
from farpam.service.http.routes import ROUTES
from farpam.service.http.routes.admin import ADMIN
from farpam.service.http.security import SecurityMiddleware

_STATIC = Path(__file__).with_name("static")


def make_app(backend: Backend, tokens: Tokens | None) -> ASGIApp:
    """Without `tokens` it is for the Unix socket, which alone has the commands that write."""
    files = StaticFiles(directory=_STATIC, check_dir=False)

    async def dashboard(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    served = [*ROUTES, ADMIN] if tokens is None else ROUTES
    by_path: dict[str, dict[str, Route]] = {}
    for route in served:
        by_path.setdefault(route.path, {}).update(dict.fromkeys(route.methods, route))
    routes = [_bind(path, by_method, backend) for path, by_method in by_path.items()]
    router = Starlette(
        routes=[*routes, routing.Route("/", dashboard), routing.Mount("/static", files)],
        exception_handlers={HTTPException: _handle_routing_error},
    )
    router.router.redirect_slashes = False
    secured = SecurityMiddleware(router, tokens)
    counted = AccountingMiddleware(secured, backend)
    return DrainingMiddleware(counted)


def _bind(path: str, by_method: dict[str, Route], backend: Backend) -> routing.Route:
    """The routes of one path as one of Starlette's, so that a 405 lists the methods of them all."""

    async def endpoint(request: Request) -> Response:
        route = by_method["GET" if request.method == "HEAD" else request.method]
        try:
            answer = await route.handler(backend, RouteRequest(route, request))
            return answer.response(request) if isinstance(answer, Document) else answer
        except Exception as error:
            return response_to_error(error, with_marks=route is ADMIN)

    return routing.Route(path, endpoint, methods=list(by_method))


async def _handle_routing_error(request: Request, error: Exception) -> Response:
    """For an unknown path or method. It is a coroutine, since Starlette would run a function in a thread."""
    return response_to_error(error)
