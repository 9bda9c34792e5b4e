"""Opens a file of delimited text or JSON as parts."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from farpam_storage.formats import streams
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.lines import LONGEST_LINE, LineReader, Parser, Part, without_lines
from farpam_storage.formats.objects import is_json_document
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.text.delimited import parse_delimited
from farpam_storage.formats.text.json_lines import json_document_parts, parse_json_lines, posted_json_parts

#: A line that starts an array of objects, or a wrapper such as Telegraf's.
_BATCH = re.compile(rb'\n *(?:\[\s*[{\]]|\{\s*"[^"\n]*"\s*:\s*\[)')


def text_parts(
    file: BinaryIO, format: str, job: Job, size: int, may_grow: bool, cursor: Cursor
) -> Iterator[Part]:
    """The rows from `cursor` on, in parts of about `size` bytes. The format is csv, json or jsonl."""
    if job.is_fragment:
        return _posted_parts(streams.joined(streams.all_blocks(file, size)), format, job, size, cursor)
    options = job.options
    encoding = options.encoding
    if format != "csv" and not cursor.line:
        start = without_lines(head(file, encoding), options.skip_lines)
        if is_json_document(start, format):
            document = streams.joined(streams.as_utf8(streams.all_blocks(file, size), encoding))
            return json_document_parts(job, without_lines(document, options.skip_lines))
    is_gzip = streams.is_gzip(file)
    may_grow = may_grow and not is_gzip
    is_resumable = may_grow and streams.keeps_lines(encoding)
    if not streams.keeps_lines(encoding):
        blocks = streams.as_utf8(streams.all_blocks(file, size), encoding)
        options = replace(options, encoding=None)
    elif is_gzip:
        blocks = streams.all_blocks(file, size)
    else:
        blocks = streams.plain_blocks(file, cursor.offset, streams.data_end(file, cursor.offset), size)
    parts = LineReader(_parser(format, job), cursor, options).parts(blocks, may_grow)
    return parts if is_resumable else (replace(part, is_resumable=False) for part in parts)


def _posted_parts(body: bytes, format: str, job: Job, size: int, cursor: Cursor) -> Iterator[Part]:
    """The rows of a post, in which bytes that are not text and broken JSON cost only their own row."""
    text = streams.marked_text(body, job.options.encoding or "utf-8")
    data = text.removeprefix("\ufeff").rstrip("\0").encode(errors="replace")
    if format != "csv":
        document = without_lines(data, job.options.skip_lines)
        if is_json_document(document, format) or _BATCH.search(b"\n" + document):
            return posted_json_parts(job, document)
    blocks = streams.plain_blocks(io.BytesIO(data), 0, len(data), size)
    reader = LineReader(_parser(format, job), cursor, replace(job.options, encoding=None))
    return reader.parts(blocks, may_grow=False)


def _parser(format: str, job: Job) -> Parser:
    return partial(parse_delimited if format == "csv" else parse_json_lines, job)


def head(file: BinaryIO, encoding: str | None) -> bytes:
    """The start of a file, with all of its first line unless that is too long."""
    blocks = streams.all_blocks(file, LONGEST_LINE + 4096)
    return next(blocks if streams.keeps_lines(encoding) else streams.as_utf8(blocks, encoding), b"")
