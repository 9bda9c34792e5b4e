"""The public routes. Each is a thin face on a call that a command makes too."""

from farpam.service.http.backend import Backend
from farpam.service.http.openapi import describe
from farpam.service.http.replies import Document
from farpam.service.http.request import Ask, Route
from farpam.service.http.routes.forecasts import MATCH, PREDICT, RULES, TREND
from farpam.service.http.routes.health import HEALTHZ, METRICS, STATUS
from farpam.service.http.routes.ingest import EVENTS
from farpam.service.http.routes.listings import ALERTS, SNAPSHOTS
from farpam.service.http.routes.patterns import DIFF, PATTERNS
from farpam.service.http.routes.rejects import REJECTS
from farpam.service.http.routes.stream import STREAM


async def openapi(backend: Backend, ask: Ask) -> Document:
    """This document."""
    return await backend.answers.get(ask.path, lambda: backend.queries.run(_description))


def _description() -> Document:
    return Document.of(describe(ROUTES))


ROUTES = (
    PATTERNS,
    EVENTS,
    STATUS,
    SNAPSHOTS,
    DIFF,
    MATCH,
    TREND,
    RULES,
    PREDICT,
    ALERTS,
    REJECTS,
    STREAM,
    HEALTHZ,
    METRICS,
    Route("/openapi.json", openapi),
)
