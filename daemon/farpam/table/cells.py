"""Turns columns into the cells that the kernel joins into lines. Each distinct value is spelled once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from farpam.table.columns import Column, MatrixColumn, NameColumn, PatternColumn, TimeColumn
from farpam.table.syntax import PatternSyntax, Syntax
from farpam_core.data._lines import ColumnCells, PatternCells, PieceCells, Pieces, TimeCells, join_lines
from farpam_core.data.arrays import Int32s

#: Gives the cells of a column for a slice of its rows.
Speller = Callable[[slice], list[ColumnCells]]


def speller_of(column: Column, syntax: Syntax, before: str, after: str, n_rows: int) -> Speller:
    """For `n_rows` rows in all. Each cell is to stand between the texts `before` and `after`."""
    has_every_value = column.is_missing is None
    if isinstance(column, PatternColumn):
        if column.has_sets and syntax.pattern_of_sets is not None:
            return pattern_speller(column, syntax.pattern_of_sets, before, after)
        return pattern_speller(column, syntax.pattern, before, after)
    if isinstance(column, MatrixColumn):
        return lambda rows: [_matrix_cells(column.raw(rows), after)]
    if isinstance(column, TimeColumn) and has_every_value:
        quote = syntax.date_quote if column.dated else ""
        return lambda rows: [_time_cells(column, rows, before + quote, quote + after)]
    # Spelling all the names at once pays only if there are no more of them than rows.
    if isinstance(column, NameColumn) and has_every_value and len(column.names) <= n_rows:
        names = Pieces(before + syntax.cell(name) + after for name in column.names)
        return lambda rows: [PieceCells(names, np.ascontiguousarray(column.raw(rows), np.int32))]

    def spell(rows: slice) -> list[ColumnCells]:
        values, codes = distinct_values(column, rows)
        return [PieceCells(Pieces(before + syntax.cell(value) + after for value in values), codes)]

    return spell


def pattern_speller(column: PatternColumn, syntax: PatternSyntax, before: str, after: str) -> Speller:
    texts = []  # three for each label: as the first of a pattern, of a later step, and within a step
    for label in column.labels:
        spelled = syntax.label(label)
        texts.append(before + syntax.opening(label) + spelled)
        texts.append(syntax.next_step + spelled)
        texts.append(syntax.same_step + spelled)
    labels = Pieces(texts)
    closing = Pieces([syntax.closing + after])

    def spell(rows: slice) -> list[ColumnCells]:
        offsets, symbols = column.spell(rows)
        closings = PieceCells(closing, np.zeros(len(offsets) - 1, np.int32))
        return [PatternCells(labels, offsets, symbols), closings]

    return spell


def distinct_values(column: Column, rows: slice) -> tuple[list[Any], Int32s]:
    """Plain values, and for each row the place of its own among them."""
    raw = column.raw(rows)
    if column.is_missing is None:
        return _coded(column, raw)
    is_present = ~column.is_missing[rows]
    values, present_codes = _coded(column, raw[is_present])
    codes = np.full(len(raw), len(values), np.int32)
    codes[is_present] = present_codes
    return [*values, None], codes


def _coded(column: Column, raw: Any) -> tuple[list[Any], Int32s]:
    """Repeats are looked for only in a flat array. Other data keeps a value for each row."""
    if isinstance(raw, np.ndarray) and raw.ndim == 1 and len(raw):
        distinct, codes = _distinct(raw)
        return _plain_values(column, distinct), codes
    values = column.plain(raw)
    return values, np.arange(len(values), dtype=np.int32)


def _distinct(values: NDArray[Any]) -> tuple[NDArray[Any], Int32s]:
    """Sorted rows have few, long runs of one value, so only the first of each run is looked at."""
    starts_run = np.ones(len(values), np.bool_)
    starts_run[1:] = values[1:] != values[:-1]
    starts = np.flatnonzero(starts_run)
    distinct, code_of_run = np.unique(values[starts], return_inverse=True)
    return distinct, code_of_run.astype(np.int32).repeat(np.diff(starts, append=len(values)))


def _plain_values(column: Column, raw: NDArray[Any]) -> list[Any]:
    if isinstance(column, TimeColumn) and column.dated:  # the kernel is far quicker at dates
        cells = TimeCells(raw.astype(np.int64), dated=True, before="", after=" ")
        return str(join_lines([cells], len(raw)), "ascii").split()
    return column.plain(raw)


def _time_cells(column: TimeColumn, rows: slice, before: str, after: str) -> ColumnCells:
    return TimeCells(np.ascontiguousarray(column.raw(rows), np.int64), column.dated, before, after)


def _matrix_cells(matrix: Any, after: str) -> ColumnCells:
    """One piece for each row, with a comma before each of its counts."""
    texts = np.array([f",{count}".encode() for count in range(matrix.data.max(initial=0) + 1)])
    # NumPy fills the shorter texts of an array out with NULs.
    lines = [row.tobytes().replace(b"\0", b"").decode() + after for row in texts[matrix.toarray()]]
    return PieceCells(Pieces(lines), np.arange(len(lines), dtype=np.int32))
