"""Patterns as a table, JSON, JSON Lines, CSV or SPMF, at the speed of a pipe."""

from collections.abc import Iterator, Mapping
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from farpam.questions.query import Answer
from farpam.table.lines import LINES_AT_ONCE, Chunk, json_array
from farpam.table.syntax import CSV, SPMF, TABLE, Syntax, json_syntax
from farpam.table.tables import Row, aligned_lines, json_text
from farpam_core.data._render import Pieces, pattern_lines
from farpam_core.data.arrays import Int32s
from farpam_core.data.result import Result

Columns = Mapping[str, NDArray[Any]]

_SHOWN = {"support": ".1%", "expected": ",.1f", "surprise": "z.1f"}
_SHOWN |= {"control_support": ".1%", "lift": ",.1f", "adjusted_p": ".2g"}


def pattern_chunks(
    answer: Answer, format: str, about: Row | None = None, bold: bool = False
) -> Iterator[Chunk]:
    """The whole document, in pieces of a few megabytes."""
    page, has_sets = answer.page, answer.page.options.ties == "together"
    if format == "table":
        yield from _table(page, _numbers(answer), bold) if len(page) else ()
    elif format == "json":
        yield json_text({**(about or {}), **answer.about()}).removesuffix("}").encode() + b', "patterns": '
        yield from json_array(_lines(page, _numbers(answer), json_syntax(has_sets, in_array=True)))
        yield b"}\n"
    elif format == "jsonl":
        yield from _lines(page, _numbers(answer), json_syntax(has_sets, in_array=False))
    elif format == "csv":
        yield ",".join(["pattern", *(columns := _numbers(answer))]).encode() + b"\n"
        yield from _lines(page, columns, CSV)
    else:
        yield from _lines(page, {"count": page.counts}, SPMF)


def _numbers(answer: Answer) -> Columns:
    return {"count": answer.page.counts, "support": answer.page.supports, **answer.columns}


def _table(page: Result, columns: Columns, bold: bool) -> Iterator[Chunk]:
    runs, run_of = _runs(columns)
    cells = {name: values.tolist() for name, values in runs.items()}
    header, *numbers = aligned_lines({**cells, "pattern": [""] * len(runs["count"])}, _SHOWN)
    yield (click.style(header, bold=True) if bold else header).encode() + b"\n"
    openings = Pieces(text.ljust(header.rindex("pattern")) for text in numbers)
    labels = TABLE.labels(page.tree.labels)
    for rows in _batches(page):
        yield pattern_lines(*page.tree.spell(page.nodes[rows]), labels, openings, run_of[rows], True)


def _lines(page: Result, columns: Columns, syntax: Syntax) -> Iterator[Chunk]:
    labels, ending = syntax.labels(page.tree.labels), syntax.ending(list(columns))
    for rows in _batches(page):
        runs, run_of = _runs({name: values[rows] for name, values in columns.items()})
        cells = zip(*(_texts(values, syntax.null) for values in runs.values()), strict=True)
        endings = Pieces(map(ending.__mod__, cells))
        yield pattern_lines(*page.tree.spell(page.nodes[rows]), labels, endings, run_of, False)


def _batches(page: Result) -> Iterator[slice]:
    return (slice(start, start + LINES_AT_ONCE) for start in range(0, len(page), LINES_AT_ONCE))


def _runs(columns: Columns) -> tuple[Columns, Int32s]:
    """One row for each run of equal rows, and the run of each row. Sorted patterns have few, long runs."""
    is_first = np.zeros(len(columns["count"]), np.bool_)
    is_first[0] = True
    for values in columns.values():
        bits = values.view(f"u{values.itemsize}")  # so that NaN equals itself
        is_first[1:] |= bits[1:] != bits[:-1]
    return {name: values[is_first] for name, values in columns.items()}, is_first.cumsum(dtype=np.int32) - 1


def _texts(values: NDArray[Any], null: str) -> list[str]:
    """Each different value is spelled once."""
    distinct, places = np.unique(values, return_inverse=True)
    texts = np.array([str(each).lower() for each in distinct.tolist()], object)
    texts[~np.isfinite(distinct)] = null
    return list(texts[places])
