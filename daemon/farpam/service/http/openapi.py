"""The OpenAPI document, made from the routes and the options that they declare."""

import inspect
import re
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from farpam.service.http.replies import JSON
from farpam.service.http.request import Route
from farpam_core.options.declare import Spec

_ERROR = {
    "description": "An error. After 429 and 503 the same request may be sent again.",
    "content": {
        JSON: {
            "schema": {
                "type": "object",
                "required": ["error", "kind", "option", "cause", "remedy"],
                "properties": {
                    "error": {"type": "string"},
                    "kind": {"type": "string"},
                    "option": {"type": ["string", "null"]},
                    "cause": {"type": "string"},
                    "remedy": {"type": ["string", "null"]},
                },
            }
        }
    },
}


def describe(routes: Iterable[Route]) -> dict[str, Any]:
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        operations = paths.setdefault(route.path, {})  # routes with other methods may share it
        operations |= {method.lower(): _operation(route, method) for method in route.methods}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "farpam",
            "version": version("farpam"),
            "description": "On TCP, GET needs the read token, and POST and PUT the write token.",
        },
        "security": [{"token": []}],
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {"error": _ERROR},
        },
        "paths": paths,
    }


def _operation(route: Route, method: str) -> dict[str, Any]:
    docstring = inspect.getdoc(route.handler) or ""
    summary, _, details = docstring.partition("\n\n")
    operation: dict[str, Any] = {
        "operationId": f"{method.lower()}_{route.handler.__name__}",
        "summary": summary,
        "description": " ".join(details.split()),
        "parameters": [
            _parameter(name, spec, name in route.required) for name, spec in route.parameters.items()
        ],
        "responses": {
            "200": {"description": summary, "content": {kind: {} for kind in route.gives}},
            "default": {"$ref": "#/components/responses/error"},
        },
    }
    if route.takes:
        operation["requestBody"] = {"required": True, "content": {kind: {} for kind in route.takes}}
    else:
        operation["responses"]["304"] = {"description": "The answer still has the ETag in If-None-Match."}
    return operation


def _parameter(name: str, spec: Spec, is_required: bool) -> dict[str, Any]:
    schema = _schema(spec.metavar)
    return {
        "name": name,
        "in": "query",
        "description": spec.help,
        "required": is_required,
        "schema": {"type": "array", "items": schema} if spec.repeats else schema,
    }


def _schema(metavar: str | None) -> dict[str, Any]:
    """An option declares no type, so it is told from the placeholder in its help. A flag has none."""
    if metavar is None:
        return {"type": "boolean"}
    if metavar in ("N", "K", "ID"):
        return {"type": "integer", "minimum": 0}
    if re.fullmatch(r"[a-z]+(\|[a-z]+)+", metavar):
        return {"type": "string", "enum": metavar.split("|")}
    return {"type": "string"}
