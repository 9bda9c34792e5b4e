"""Rows that arrive over HTTP."""

import asyncio
from dataclasses import dataclass, replace
from email.message import Message
from functools import partial

from starlette.exceptions import HTTPException
from starlette.responses import Response

from farpam.service.http import limits
from farpam.service.http.backend import Backend
from farpam.service.http.bodies import received
from farpam.service.http.replies import NoSourceError, json_response
from farpam.service.http.request import Ask, Route
from farpam_core.errors import InputError, OptionError
from farpam_core.options.declare import Options, option
from farpam_core.options.values import choice, text
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.files import read_bytes
from farpam_storage.formats.options import encoding_name
from farpam_storage.sources import Source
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
_FORMATS = tuple(dict.fromkeys(_FORMAT_OF_TYPE.values()))


@dataclass(frozen=True, kw_only=True)
class PostOptions(Options):
    source: str | None = option(text, "NAME", "The source whose options read the rows, if there are several.")
    input_format: str | None = option(
        choice(*_FORMATS), "|".join(_FORMATS), "The format of the body. Default: what Content-Type says."
    )


async def events(backend: Backend, ask: Ask) -> Response:
    """Store events or readings.

    The reply comes once the rows are durable. Sending them again stores nothing twice. A bad row is rejected
    and listed in the reply, and the others are stored. The body may be gzipped.
    """
    options = ask.parse(PostOptions)
    try:
        source = backend.daemon.config.source(options.source)
    except OptionError as error:
        raise NoSourceError(str(error)) from None
    content = Message()
    content["content-type"] = ask.request.headers.get("content-type", "")
    async with received(backend, ask.request) as body:
        format = options.input_format or _format_of(content.get_content_type(), body)
        charset = content.get_content_charset()
        dated = await backend.look_up(_stored_kind_of_time)
        batch = await backend.posts.run(lambda: _read(body, format, charset, source, dated))
        try:
            added = await asyncio.wrap_future(backend.daemon.post(source, batch))
        except InputError as error:  # not 400, which senders give up on: other options would let the rows in
            raise StateError(str(error)) from None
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


def _format_of(media_type: str, body: bytes) -> str:
    if media_type in _FORMAT_OF_TYPE:
        return _FORMAT_OF_TYPE[media_type]
    if body[:100].lstrip().startswith((b"{", b"[")):  # Telegraf calls its JSON text/plain unless told
        return "json"
    raise HTTPException(
        415, "Content-Type must be text/csv, application/jsonl, application/json or application/msgpack"
    )


def _stored_kind_of_time(reader: Reader) -> bool | None:
    """True for dates, False for plain numbers, and None if nothing was ever stored."""
    dated = reader.value("SELECT dated FROM store")
    return None if dated is None else bool(dated)


def _read(body: bytes, format: str, charset: str | None, source: Source, dated: bool | None) -> Batch:
    """Times of another kind than `dated` are rejects, unless all are: that is for the store to judge."""
    options = replace(source.read, encoding=encoding_name(charset)) if charset else source.read
    read = partial(read_bytes, body, format, options, changes=source.signals.changes)
    batch = read(dated=dated)
    if dated is not None and batch.n_rejected and not _has_rows(batch):
        other = read(dated=not dated)
        if _has_rows(other):
            return other
    return batch


def _has_rows(batch: Batch) -> bool:
    return len(batch.events) > 0 or batch.readings is not None


EVENTS = Route("/v1/events", events, (PostOptions,), methods=("POST", "PUT"), takes=tuple(_FORMAT_OF_TYPE))
