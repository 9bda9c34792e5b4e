"""Chooses the parser for a file or a post of delimited text or JSON, and gives it the text."""

import io
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.parts import InputPart
from farpam_storage.formats.raw.compression import is_gzip
from farpam_storage.formats.raw.decoding import (
    keeps_lines,
    utf8_blocks,
    utf8_document,
    utf8_with_placeholders,
    without_byte_order_marks,
)
from farpam_storage.formats.raw.limits import LONGEST_LINE
from farpam_storage.formats.raw.streams import all_blocks, data_end, joined_blocks, plain_blocks
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.text.delimited import parse_delimited
from farpam_storage.formats.text.json_documents import (
    has_line_with_wrapper,
    is_json_document,
    json_document_parts,
    posted_json_parts,
)
from farpam_storage.formats.text.json_lines import parse_json_lines
from farpam_storage.formats.text.lines import LineParser, LineReader, without_lines

#: Enough to show that the first line is too long, even if some blank lines precede it.
_HEAD_BYTES = LONGEST_LINE + 4096


def text_parts(
    file: BinaryIO, format: str, context: ReadContext, cursor: Cursor, *, part_bytes: int, may_grow: bool
) -> Iterator[InputPart]:
    """The rows from `cursor` on, in parts of about `part_bytes`. The format is csv, json or jsonl."""
    if context.is_fragment:
        return _posted_parts(joined_blocks(all_blocks(file, part_bytes)), format, context, cursor, part_bytes)
    options = context.options
    if format != "csv" and not cursor.line:
        head = without_lines(text_head(file, options.encoding), options.skip_lines)
        if is_json_document(head, format):
            document = utf8_document(all_blocks(file, part_bytes), options.encoding)
            return json_document_parts(context, without_lines(document, options.skip_lines).decode())
    return _line_parts(file, _line_parser(format, context), context, cursor, part_bytes, may_grow)


def text_head(file: BinaryIO, encoding: str | None) -> bytes:
    """The start of a file, with all of its first line unless that is too long.

    It is decoded only if it must be for ASCII characters to be single bytes, as UTF-16 must.
    """
    blocks = all_blocks(file, _HEAD_BYTES)
    if not keeps_lines(encoding):
        blocks = utf8_blocks(blocks, encoding)
    return without_byte_order_marks(next(blocks, b""))


def _line_parts(
    file: BinaryIO, parser: LineParser, context: ReadContext, cursor: Cursor, part_bytes: int, may_grow: bool
) -> Iterator[InputPart]:
    """A later import can go on from a cursor only if its offset counts the file's own bytes."""
    encoding = context.options.encoding
    is_packed = is_gzip(file)
    may_grow = may_grow and not is_packed
    needs_decoding_first = not keeps_lines(encoding)
    if needs_decoding_first:
        blocks = utf8_blocks(all_blocks(file, part_bytes), encoding)
    elif is_packed:
        blocks = all_blocks(file, part_bytes)
    else:
        blocks = plain_blocks(file, cursor.offset, data_end(file, cursor.offset), part_bytes)
    reader = LineReader(parser, cursor, context.options, is_decoded=needs_decoding_first)
    parts = reader.parts(blocks, may_grow=may_grow)
    if may_grow and not needs_decoding_first:
        return parts
    return (replace(part, is_resumable=False) for part in parts)


def _posted_parts(
    body: bytes, format: str, context: ReadContext, cursor: Cursor, part_bytes: int
) -> Iterator[InputPart]:
    """The rows of a post, in which bytes that are not text and broken JSON cost only their own row."""
    data = utf8_with_placeholders(body, context.options.encoding)
    data = without_byte_order_marks(data).rstrip(b"\0")
    if format != "csv":
        document = without_lines(data, context.options.skip_lines)
        if is_json_document(document, format) or has_line_with_wrapper(document):
            return posted_json_parts(context, document.decode())
    blocks = plain_blocks(io.BytesIO(data), 0, len(data), part_bytes)
    reader = LineReader(_line_parser(format, context), cursor, context.options, is_decoded=True)
    return reader.parts(blocks, may_grow=False)


def _line_parser(format: str, context: ReadContext) -> LineParser:
    return partial(parse_delimited if format == "csv" else parse_json_lines, context)
