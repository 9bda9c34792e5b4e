"""The routes. `ROUTES` has those that are served on both sockets, and that /openapi.json describes.

questions.py  a GET route for each question
ingest.py     /v1/events, which stores posted rows
stream.py     /v1/stream, of new snapshots and alerts
health.py     /v1/status, /healthz and /metrics
admin.py      the commands that write; on the Unix socket only, and so not in `ROUTES`
"""

from farpam.questions import all_questions
from farpam.service.http.backend import Backend
from farpam.service.http.openapi import describe
from farpam.service.http.replies import Document
from farpam.service.http.request import Route, RouteRequest
from farpam.service.http.routes.health import HEALTHZ, METRICS, STATUS
from farpam.service.http.routes.ingest import EVENTS
from farpam.service.http.routes.questions import route_of
from farpam.service.http.routes.stream import STREAM


async def openapi(backend: Backend, request: RouteRequest) -> Document:
    """This document."""
    return await backend.answers.get(request.path, lambda: backend.queries.run(_description))


def _description() -> Document:
    return Document.of(describe(ROUTES))


ROUTES = (
    *map(route_of, all_questions()),
    STATUS,
    STREAM,
    EVENTS,
    HEALTHZ,
    METRICS,
    Route("/openapi.json", openapi),
)
