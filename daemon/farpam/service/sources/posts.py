"""Rows that arrive as bytes, and from no file. Imports nothing heavy.

Every source takes posts, so they have no options in the configuration and no `SourceKind`. The HTTP server
receives them, parses them with `parse_post`, and hands them to `daemon.post`. Other kinds can do the same.
"""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from farpam_core.options.declare import Options, option
from farpam_core.options.values import choice, text
from farpam_storage.formats.options import encoding_name
from farpam_storage.sources import Source

if TYPE_CHECKING:
    from farpam_storage.formats.batch import Batch

_FORMATS = ("jsonl", "json", "csv", "msgpack")


class PostOptions(Options):
    """What a sender may say with each post."""

    source: str | None = option(text, "NAME", "The source whose options read the rows, if there are several.")
    input_format: str | None = option(
        choice(*_FORMATS), "|".join(_FORMATS), "The format of the body. Default: what Content-Type says."
    )


def parse_post(
    body: bytes, format: str, source: Source, *, charset: str | None = None, dated: bool | None = None
) -> "Batch":
    """The rows in the body, under the source's options. `charset` overrides the source's encoding.

    `dated` is the store's kind of time, if it has one. Rows with the other kind are rejects. But if all the
    rows have the other kind they are returned, so that the store refuses the post whole and says why.
    Any thread can ask for it with `daemon.submit(lambda: daemon.store.kind_of_time())`.
    """
    from farpam_storage.formats.inputs.files import read_bytes

    options = source.read
    if charset:
        options = replace(options, encoding=encoding_name(charset))
    parse = partial(read_bytes, body, format, options, changes=source.signals.changes)
    batch = parse(dated=dated)
    if dated is not None and batch.n_rejected and not _has_rows(batch):
        of_other_kind = parse(dated=not dated)
        if _has_rows(of_other_kind):
            return of_other_kind
    return batch


def _has_rows(batch: "Batch") -> bool:
    return len(batch.events) > 0 or batch.readings is not None
