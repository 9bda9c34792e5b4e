"""Events as a table, JSON, JSON Lines or CSV, at the speed of a pipe."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce

import click
import numpy as np
from numpy.typing import NDArray

from farpam.table.lines import LINES_AT_ONCE, Chunk, json_array
from farpam.table.tables import padded
from farpam.table.text import csv_cell, visible
from farpam_core.data._render import Pieces, event_lines
from farpam_core.data.events import Events, Texts

_GAP = "  "


def event_chunks(events: Events, format: str, bold: bool = False) -> Iterator[Chunk]:
    """The whole document, in pieces of a few megabytes."""
    id_column = events.id is not None
    if format == "table":
        yield from _table(events, bold) if len(events) else ()
        return
    if format == "csv":
        yield b"entity,event,earliest,latest" + b",id" * id_column + b"\n"
        yield from _lines(events, csv_cell, "%s,", "%s,", ",", ",%s" * id_column + "\n")
        return
    quote = '"' * events.dated
    lines = _lines(
        events,
        json.dumps,
        '{"entity": %s, ',
        f'"event": %s, "earliest": {quote}',
        f'{quote}, "latest": {quote}',
        quote + ', "id": %s' * id_column + ("},\n" if format == "json" else "}\n"),
    )
    yield from json_array(lines) if format == "json" else lines
    yield b"\n" * (format == "json")


def _table(events: Events, bold: bool) -> Iterator[Chunk]:
    """For reading: one column of times, unless some event has an interval."""
    earliest, latest = _times(events)
    is_exact = (events.earliest == events.latest).all()
    times = {"time": earliest} if is_exact else {"earliest": earliest, "latest": latest}
    columns = [_text_column("entity", events.entity), _text_column("event", events.label)]
    for name, texts in times.items():
        cells = np.append(name.encode(), texts)
        columns.append(np.strings.ljust(cells, np.strings.str_len(cells).max() + len(_GAP)))
    columns += [_text_column("id", events.id)] if events.id else []
    for start in range(0, len(events) + 1, LINES_AT_ONCE):
        cells = reduce(np.strings.add, (column[start : start + LINES_AT_ONCE] for column in columns))
        lines = np.strings.rstrip(cells).tolist()
        if bold and start == 0:
            lines[0] = click.style(lines[0].decode(), bold=True).encode()
        yield b"\n".join(lines) + b"\n"


def _text_column(name: str, texts: Texts) -> NDArray[np.bytes_]:
    """The heading and the cells, all of one width."""
    used, places = np.unique(texts.codes, return_inverse=True)
    cells = padded([name, *(visible(texts.names[code]) for code in used.tolist())])
    return np.array([(cell + _GAP).encode() for cell in cells]).take(np.append(0, places + 1))


def _times(events: Events) -> tuple[NDArray[np.bytes_], NDArray[np.bytes_]]:
    words = b"".join(_lines(replace(events, id=None), lambda _: "", "%s", "%s", " ", " ")).split()
    return np.array(words[::2]), np.array(words[1::2])


def _lines(
    events: Events, spell: Callable[[str], str], entity: str, label: str, between: str, ending: str
) -> Iterator[Chunk]:
    """`entity`, `label` and, with ids, `ending` have a %s for their text. The times go around `between`."""
    ids = events.id or Texts.repeat("", len(events))
    entities = Pieces(entity % spell(name) for name in events.entity.names)
    labels = Pieces(label % spell(name) for name in events.label.names)
    endings = Pieces(ending % spell(name) if events.id else ending for name in ids.names)
    for start in range(0, len(events), LINES_AT_ONCE):
        rows = slice(start, start + LINES_AT_ONCE)
        part = events.take(rows)
        yield event_lines(
            entities,
            part.entity.codes,
            labels,
            part.label.codes,
            part.earliest,
            Pieces([between]),
            part.latest,
            endings,
            ids.codes[rows],
            events.dated,
        )
