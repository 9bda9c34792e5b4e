"""The commands that write, such as `forget`, as the command line sends them. Never served on TCP."""

import asyncio
import json

from starlette.responses import Response

from farpam.service.http.backend import Backend
from farpam.service.http.bodies import received
from farpam.service.http.replies import json_response
from farpam.service.http.request import Route, RouteRequest
from farpam_core.errors import InputError
from farpam_storage import snapshot_cache


async def admin(backend: Backend, request: RouteRequest) -> Response:
    """Runs the command that the path names, with the arguments in the JSON body."""
    name = request.path_params["name"]
    if name == "address":  # for `farpam dashboard`; the only one that writes nothing
        return json_response({"url": backend.url})
    async with received(backend, request) as body:
        try:
            arguments = json.loads(body)
        except (ValueError, RecursionError):
            arguments = None
    if not isinstance(arguments, dict):
        raise InputError("the body must be a JSON object")
    backend.event_worker.kill()  # a reader would keep the WAL from being emptied
    try:
        return json_response(await asyncio.wrap_future(backend.daemon.admin(name, arguments)))
    finally:
        # The command may have been `forget`, so nothing that was read before may stay in memory.
        backend.event_worker.retire()
        backend.snapshot_worker.retire()
        snapshot_cache.clear()
        backend.answers.clear()
        backend.refusals.drop_errors()


ADMIN = Route("/admin/{name}", admin, methods=("POST",))
