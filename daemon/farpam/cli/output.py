"""Writes tables to the standard streams."""

import codecs
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TextIO

import click

from farpam.table.columns import Shown
from farpam.table.plain import Row, json_text
from farpam.table.table import RowTable, Table
from farpam.table.text import visible

if TYPE_CHECKING:
    from farpam.table.writer import Chunk

#: A row of CSV without its end. A line break between quotes belongs to a cell.
_CSV_ROW = re.compile(r'(?:"[^"]*"|[^"\n]+)+')


def write_table(
    table: Table, format: str, head: Mapping[str, Any] | None = None, stream: TextIO | None = None
) -> None:
    """Writes to standard output by default: a table in the terminal's encoding, and other formats in UTF-8.

    CSV is the one format that keeps control characters as they are, so on a terminal they are spelled out.
    """
    from farpam.table.writer import chunks_of

    stream = stream or sys.stdout
    chunks = chunks_of(table, format, head)
    if format == "table":
        chunks = _for_terminal(chunks, stream)
    if format == "csv" and stream.isatty():
        chunks = map(_visible_csv, chunks)
    stream.flush()
    for chunk in chunks:
        rest = memoryview(chunk)
        while rest:  # an unbuffered stream, as under PYTHONUNBUFFERED, may take only a part
            n_written = stream.buffer.write(rest)
            rest = rest[n_written:]
    stream.flush()


def write_rows(
    rows: Iterable[Row],
    format: str,
    columns: Sequence[str] | None = None,
    shown: Mapping[str, Shown] | None = None,
    stream: TextIO | None = None,
) -> None:
    """JSON has every field. A table and CSV have `columns`, by default those of the first row."""
    write_table(RowTable.of(list(rows), columns, shown), format, stream=stream)


def write_fields(fields: Mapping[str, Any], format: str) -> None:
    """Writes one object for a program: as JSON, or flattened to dotted names as one CSV row."""
    if format == "csv":
        write_rows([_flattened(fields)], format)
    else:
        click.echo(json_text(fields, indent=2 if format == "json" else None))


def _flattened(fields: Mapping[str, Any], prefix: str = "") -> Row:
    flat: Row = {}
    for name, value in fields.items():
        if isinstance(value, Mapping):
            flat |= _flattened(value, f"{prefix}{name}.")
        else:
            flat[prefix + name] = value
    return flat


def _for_terminal(chunks: Iterable["Chunk"], stream: TextIO) -> Iterator["Chunk"]:
    """Makes the first chunk, which has the headings, bold."""
    encoding = codecs.lookup(stream.encoding).name
    for place, chunk in enumerate(chunks):
        if place == 0 and stream.isatty():
            chunk = (click.style(str(chunk, "utf-8").rstrip("\n"), bold=True) + "\n").encode()
        if encoding != "utf-8":
            chunk = str(chunk, "utf-8").encode(encoding, "backslashreplace")
        yield chunk


def _visible_csv(chunk: "Chunk") -> "Chunk":
    return _CSV_ROW.sub(lambda row: visible(row[0]), str(chunk, "utf-8")).encode()
