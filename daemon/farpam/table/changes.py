"""A `diff` as JSON, JSON Lines or CSV, at the speed of a pipe."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from farpam.questions.diff import Changes
from farpam.table.lines import Chunk, json_array
from farpam.table.syntax import CSV, Syntax, json_syntax
from farpam.table.tables import json_text
from farpam_core.data._render import Pieces, pattern_lines

_LINES_AT_ONCE = 1 << 17


def change_chunks(changes: Changes, format: str, rows: slice) -> Iterator[Chunk]:
    """The same document as the listing's own, in pieces."""
    if format == "csv":
        yield ",".join(changes.columns(slice(0))).encode() + b"\n"
        yield from _lines(changes, rows, CSV, str)
        return
    sides = changes.difference.after, changes.difference.before
    syntax = json_syntax(any(each.options.ties == "together" for each in sides), in_array=format == "json")
    lines = _lines(changes, rows, syntax, json_text)
    if format == "jsonl":
        yield from lines
        return
    yield json_text(changes.document(rows.start, 0)).removesuffix("[]}").encode()
    yield from json_array(lines)
    yield b"}\n"


def _lines(changes: Changes, rows: slice, syntax: Syntax, spell: Callable[[Any], str]) -> Iterator[Chunk]:
    """What follows a pattern depends only on its two counts, so it is written out once for each pair."""
    difference = changes.difference
    labels, wanted = syntax.labels(difference.labels), range(len(changes))[rows]
    for start in wanted[::_LINES_AT_ONCE]:
        part = slice(start, min(start + _LINES_AT_ONCE, wanted.stop))
        counts = (difference.count_before[part].astype(np.int64) << 32) + difference.count_after[part]
        _, firsts, ending_of = np.unique(counts, return_index=True, return_inverse=True)
        numbers = changes.numbers(start + firsts)
        texts = (
            [syntax.null if each is None else spell(each) for each in cells] for cells in numbers.values()
        )
        endings = Pieces(map(syntax.ending(list(numbers)).__mod__, zip(*texts, strict=True)))
        yield pattern_lines(*difference.spell(part), labels, endings, ending_of.astype(np.int32), False)
