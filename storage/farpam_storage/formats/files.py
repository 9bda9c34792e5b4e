"""Reads a file of any format, piece by piece, from its start or from where an earlier reading stopped."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import BinaryIO

from farpam_storage.formats import streams
from farpam_storage.formats.batch import Batch, FileError
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.lines import Part
from farpam_storage.formats.lookalikes import explained
from farpam_storage.formats.memory import capped_pieces, is_risky
from farpam_storage.formats.names import FileName, printable
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.pieces import Piece, convert_parts
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.text.parts import head, text_parts
from farpam_storage.formats.text.sequences import read_sequence_lines, read_spmf
from farpam_storage.formats.typed.message_pack import msgpack_parts
from farpam_storage.formats.typed.xes import with_standard_columns, xes_parts

__all__ = ["PIECE_BYTES", "Piece", "read_bytes", "read_file", "read_pieces"]

PIECE_BYTES = 2 * streams.MIB
#: A piece of this size and its cells stay in the cache.
_CACHED_BYTES = streams.MIB


def read_pieces(
    file: BinaryIO,
    name: str,
    options: ReadOptions,
    cursor: Cursor | None = None,
    *,
    changes: Sequence[str] = (),
    piece_bytes: int = PIECE_BYTES,
    may_grow: bool = True,
) -> Iterator[Piece]:
    """The rows from `cursor` on, in pieces of about `piece_bytes`. Any split gives the same as the whole,
    once the batches before one that `starts_over` are set aside.

    `changes` names the columns of states. A file that `may_grow` can end in a provisional piece, whose
    cursor is that before it. Bad rows are rejects. A FileError, which may follow some pieces, can pass once
    the file has grown, as when a later date shows that the day comes first.
    """
    return _pieces(file, Job(options, changes, name), cursor or Cursor(), piece_bytes, may_grow)


def read_file(file: BinaryIO, name: str, options: ReadOptions, changes: Sequence[str]) -> Iterator[Batch]:
    """The rows of a complete file, which nothing else may touch meanwhile, for `Batch.concat`."""
    job = Job(options, changes, name, numberings={})
    return (piece.batch for piece in _pieces(file, job, Cursor(), _CACHED_BYTES, may_grow=False))


def read_bytes(
    body: bytes,
    format: str,
    options: ReadOptions,
    *,
    changes: Sequence[str] = (),
    name: str = "http",
    dated: bool | None = None,
) -> Batch:
    """All the rows in the body of a request. Its objects need not have every signal, nor an end or an id.

    `dated` is the kind of time that the rows must have, if that is known.
    """
    options = replace(options, input_format=format)
    job = Job(options, changes, name, numberings={}, is_fragment=True, dated=dated)
    pieces = _pieces(io.BytesIO(body), job, Cursor(), _CACHED_BYTES, may_grow=False)
    return Batch.concat([piece.batch for piece in pieces])


def _pieces(file: BinaryIO, job: Job, cursor: Cursor, size: int, may_grow: bool) -> Iterator[Piece]:
    encoding = job.options.encoding
    format = job.options.input_format or FileName.parse(job.path).format
    if format is None:
        format = "json" if head(file, encoding).lstrip().startswith((b"{", b"[")) else "csv"
    read = partial(_format_pieces, format, job, cursor, size, may_grow)
    name = printable(job.path)
    try:
        if not cursor.line and is_risky(file, format, encoding):
            pieces = capped_pieces(read, file, format, job)
        else:
            pieces = read(file)
        for piece in pieces:
            rejects = [reject._replace(file=name) for reject in piece.batch.rejects]
            yield replace(piece, batch=replace(piece.batch, rejects=rejects)) if rejects else piece
    except FileError as error:
        raise explained(error, file, format) from None


def _format_pieces(
    format: str, job: Job, cursor: Cursor, size: int, may_grow: bool, file: BinaryIO
) -> Iterator[Piece]:
    if format in ("spmf", "sequences"):
        data = streams.joined(streams.as_utf8(streams.all_blocks(file, size), job.options.encoding))
        read = read_spmf if format == "spmf" else read_sequence_lines
        return iter([Piece(read(data, job), None)])
    if format == "xes":
        job = with_standard_columns(job)
    return convert_parts(partial(_parts, file, format, job, size, may_grow), job, cursor)


def _parts(
    file: BinaryIO, format: str, job: Job, size: int, may_grow: bool, cursor: Cursor
) -> Iterator[Part]:
    if format == "parquet":
        from farpam_storage.formats.typed.parquet import parquet_parts

        return parquet_parts(file, job)
    if format == "xlsx":
        from farpam_storage.formats.typed.workbooks import workbook_parts

        return workbook_parts(file, job)
    if format == "msgpack":
        return msgpack_parts(streams.all_blocks(file, size), job)
    if format == "xes":
        return xes_parts(streams.all_blocks(file, size), job)
    return text_parts(file, format, job, size, may_grow, cursor)
