"""A route's declaration, and a request's query string as the options that it declares."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from starlette.requests import Request
from starlette.responses import Response

from farpam.service.http import limits
from farpam.service.http.backend import Backend
from farpam.service.http.replies import JSON, Document
from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, Spec, refuse_unknown

SomeOptions = TypeVar("SomeOptions", bound=Options)


@dataclass(frozen=True)
class Route:
    """What both the router and the OpenAPI document are made from."""

    path: str
    #: Its docstring describes the route.
    handler: Callable[[Backend, "RouteRequest"], Awaitable[Document | Response]]
    parameters: Mapping[str, Spec] = field(default_factory=dict)  #: of the query string
    required: tuple[str, ...] = ()
    methods: tuple[str, ...] = ("GET",)
    takes: tuple[str, ...] = ()  #: media types of the request's body
    gives: tuple[str, ...] = (JSON,)


class RouteRequest(Request):
    """One request, whose parameters are all known to its route."""

    def __init__(self, route: Route, request: Request) -> None:
        super().__init__(request.scope, request.receive)
        self.path = route.path
        self.pairs = tuple(request.query_params.multi_items())  #: the query string, as names and values
        self.given = _loose_values(self.pairs, route.parameters)

    def parse(self, declared: type[SomeOptions]) -> SomeOptions:
        return declared.parse_among(self.given)


def _loose_values(pairs: tuple[tuple[str, str], ...], specs: Mapping[str, Spec]) -> dict[str, Any]:
    """The values by name, not yet typed: a list for one that repeats, and True for a bare flag."""
    if len(pairs) > limits.PARAMETERS:
        raise OptionError(
            "a query can have at most {most} parameters, not {n:,}", most=limits.PARAMETERS, n=len(pairs)
        )
    refuse_unknown([name for name, _ in pairs], specs)
    values: dict[str, Any] = {}
    for name, value in pairs:
        is_flag = specs[name].metavar is None
        if specs[name].repeats:
            values.setdefault(name, []).append(value)
        elif name in values:
            raise OptionError("`{name}` is given twice", name=name)
        elif is_flag and not value:
            values[name] = True
        else:
            values[name] = value
    return values
