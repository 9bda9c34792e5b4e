"""The route that takes posted rows. `service.sources.posts` parses them."""

import asyncio
import email.message
from http import HTTPStatus

from starlette.responses import Response

from farpam.service.http import limits
from farpam.service.http.backend import Backend
from farpam.service.http.bodies import received
from farpam.service.http.replies import NoSourceError, RequestError, json_response
from farpam.service.http.request import Route, RouteRequest
from farpam.service.sources.posts import PostOptions, parse_post
from farpam_core.errors import InputError, OptionError
from farpam_storage.state import StateError
from farpam_storage.store.reader import Reader

_FORMAT_OF_TYPE = {
    "application/jsonl": "jsonl",
    "application/x-ndjson": "jsonl",
    "application/json": "json",
    "text/csv": "csv",
    "text/tab-separated-values": "csv",
    "application/msgpack": "msgpack",
    "application/vnd.msgpack": "msgpack",
    "application/x-msgpack": "msgpack",
}
#: How many bytes of a body without a known Content-Type are looked at to tell whether it is JSON.
_SNIFFED_BYTES = 100


async def events(backend: Backend, request: RouteRequest) -> Response:
    """Store events or readings.

    The reply comes once the rows are durable. Sending them again stores nothing twice. A bad row is rejected
    and listed in the reply, and the others are stored. The body may be gzipped.
    """
    options = request.parse(PostOptions)
    try:
        source = backend.daemon.config.source(options.source)
    except OptionError as error:
        raise NoSourceError(error.message) from None
    media_type, charset = _content_type(request.headers.get("content-type", ""))
    async with received(backend, request) as body:
        format = options.input_format or _format_of(media_type, body)
        dated = await backend.look_up(Reader.kind_of_time)
        batch = await backend.posts.run(
            lambda: parse_post(body, format, source, charset=charset, dated=dated)
        )
        try:
            added = await asyncio.wrap_future(backend.daemon.post(source, batch))
        except InputError as error:
            # Not 400, which senders give up on: under other options, the daemon would take these rows.
            raise StateError(error.message) from None
    rejects = batch.rejects[: limits.REJECTS_IN_REPLY]
    return json_response(
        {
            "rows": batch.n_rows,
            "new": added.n_new,
            "duplicates": added.n_duplicates,
            "rejected": batch.n_rejected,
            "rejects": [{"line": each.line, "text": each.text, "reason": each.reason} for each in rejects],
        }
    )


def _content_type(header: str) -> tuple[str, str | None]:
    """The media type in a Content-Type header, and the charset if it names one."""
    parsed = email.message.Message()
    parsed["content-type"] = header
    return parsed.get_content_type(), parsed.get_content_charset()


def _format_of(media_type: str, body: bytes) -> str:
    if media_type in _FORMAT_OF_TYPE:
        return _FORMAT_OF_TYPE[media_type]
    # Telegraf calls its JSON text/plain unless it is told otherwise.
    if body[:_SNIFFED_BYTES].lstrip().startswith((b"{", b"[")):
        return "json"
    raise RequestError(
        HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
        "Content-Type must be text/csv, application/jsonl, application/json or application/msgpack",
    )


EVENTS = Route(
    "/v1/events", events, PostOptions.specs(), methods=("POST", "PUT"), takes=tuple(_FORMAT_OF_TYPE)
)
