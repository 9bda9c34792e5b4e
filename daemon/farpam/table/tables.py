"""Small tables in every format. For millions of rows, see `patterns` and `events`."""

import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import NoneType
from typing import Any

import click

from farpam.table.lines import write_chunks
from farpam.table.text import csv_cell, visible
from farpam_core.pattern_text import pattern_text

#: How many rows a table for reading shows when no limit is given.
TABLE_ROWS = 25

Row = Mapping[str, Any]
#: For the `table` format: by column, a format specification such as ".1%", or a function that gives the text.
Shown = Mapping[str, str | Callable[[Any], str]]


def write_rows(
    rows: Iterable[Row], format: str, columns: Sequence[str] | None = None, shown: Shown | None = None
) -> None:
    """Writes rows of plain data to standard output. A list in a cell is a pattern.

    JSON has every field. A table and CSV have `columns`, by default those of the first row.
    """
    rows = list(rows)
    columns = list(rows[0] if rows else ()) if columns is None else columns
    if format == "table":
        write_table(table_lines(rows, columns, shown))
        return
    if format == "csv":
        cells = [columns, *([row.get(column) for column in columns] for row in rows)] if columns else []
        lines = [",".join(map(_csv_text, row)) for row in cells]
    elif format == "jsonl":
        lines = [json_text(row) for row in rows]
    else:
        lines = ["[", ",\n".join(map(json_text, rows)), "]"] if rows else ["[]"]
    write_chunks(["".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")], format)


def write_table(lines: Sequence[str], err: bool = False) -> None:
    """Writes what `table_lines` gave, to standard output or standard error."""
    if lines:
        click.echo("\n".join([click.style(lines[0], bold=True), *lines[1:]]), err=err)


def write_fields(fields: Row, format: str) -> None:
    """Writes one object for a program: as JSON, or flattened to dotted names as one CSV row."""
    if format == "csv":
        write_rows([_flatten(fields)], format)
    else:
        click.echo(json_text(fields, indent=2 if format == "json" else None))


def table_lines(rows: Sequence[Row], columns: Sequence[str], shown: Shown | None = None) -> list[str]:
    """A header and a line for each row, or nothing if there are no rows."""
    return aligned_lines({name: [row.get(name) for row in rows] for name in columns}, shown) if rows else []


def aligned_lines(columns: Mapping[str, Sequence[Any]], shown: Shown | None = None) -> list[str]:
    """A header and a line for each row, with numbers to the right and text to the left."""
    aligned = []
    for name, values in columns.items():
        how = (shown or {}).get(name)
        is_numeric = set(map(type, values)) <= {int, float, NoneType}
        aligned.append(padded([visible(name), *(_text(value, how) for value in values)], is_numeric))
    return ["  ".join(cells).rstrip() for cells in zip(*aligned, strict=True)]


def padded(texts: Sequence[str], to_the_right: bool = False) -> list[str]:
    """The texts, each as wide on a terminal as the widest."""
    widths = list(map(_width, texts))
    widest = max(widths)
    pads = (" " * (widest - width) for width in widths)
    return [pad + text if to_the_right else text + pad for text, pad in zip(texts, pads, strict=True)]


def json_text(value: Any, indent: int | None = None) -> str:
    """Strict JSON in ASCII, so that it is safe in a terminal too. A number that is not finite is null."""
    return json.dumps(_finite(value), indent=indent, default=str)


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {name: _finite(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _flatten(fields: Row, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        flat |= _flatten(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {prefix + name: value}
    return flat


def _plain_text(value: Any) -> str:
    if isinstance(value, list | tuple) and all(isinstance(step, str | list | tuple) for step in value):
        return pattern_text(value)
    return json_text(value) if isinstance(value, Mapping | list | tuple) else str(value)


def _csv_text(value: Any) -> str:
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool | int | float) else csv_cell(_plain_text(value))


def _text(value: Any, how: str | Callable[[Any], str] | None) -> str:
    if value is None:
        return ""
    if how is not None:
        return visible(format(value, how) if isinstance(how, str) else how(value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:,.6g}"
    return visible(_plain_text(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
