"""Reads the cells of signals as numbers, with or without a unit."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Bools, Floats, Int64s
from farpam_core.data.events import Texts
from farpam_storage.formats.cells import Cells, Column
from farpam_storage.formats.findings import name_key
from farpam_storage.formats.rows._numbers import find_units
from farpam_storage.formats.rows.columns import quoted
from farpam_storage.formats.rows.conversion import Conversion
from farpam_storage.formats.rows.markers import is_marked_number, is_missing
from farpam_storage.formats.rows.values import why_unclear

#: No k, K, M or B alone: beside bare numbers, those are thousands, millions and billions.
_SIMPLE_UNIT = (
    r"(?:(?!B\b)(?:[pnuµμmcdhkMGT]|[KMGT]i?(?=B))?"
    r"(?:Wh?|VA[rR]?h?|varh?|V|Ah?|Hz|Pa|barg?|g|m|s|[lL]|J|Nm?|Ω|[oO]hm|B|bit|bps|S|lx|mol)[23²³]?"
    r"|%(?: ?(?:RH|rh|rH|H))?|[°º] ?[CF]?|[℃℉]|[dD]eg ?[CF]?|[CF]|ppm|ppb|rpm|RPM|psi[ag]?|dB[Am]?|lux|pH"
    r"|min|h|d|t|in|ft|mph|kn|lbs?|gal|mmHg|inHg|bpm|cfm|gpm)"
)
_UNIT = re.compile(rf"{_SIMPLE_UNIT}(?:/{_SIMPLE_UNIT})?")
#: A cell that was meant as a reading, such as `<0.5` or `12 furlongs`.
_LIKE_NUMBER = re.compile(r"[<>~]? ?[-+]?\d+([.,]\d+)?\D*")


class Measures(NamedTuple):
    values: Floats  #: NaN where there is none
    is_bad: Bools  #: the cell holds something that is not a reading
    reason: Callable[[int], str]
    is_text: bool = False  #: there are bad cells, and no cell is like a number


def read_measures(conversion: Conversion, column: Column, signal: Texts, is_wanted: Bools) -> Measures:
    """The numbers of a column. Refuses no row."""
    rows = conversion.rows
    if (typed := rows.table.floats(column)) is not None:
        values = np.where(is_wanted, rows.chosen(typed), np.nan)
        measures = Measures(values, np.isinf(values), lambda _: f"{quoted(column[0])} is infinite")
        values[measures.is_bad] = np.nan
    else:
        cells = rows.cells(column)
        measures = _written(
            conversion, cells if is_wanted.all() else cells.without(~is_wanted), column[0], signal
        )
    if markers := conversion.options.missing:
        measures.values[is_marked_number(measures.values, markers)] = np.nan
    return measures


def _written(conversion: Conversion, cells: Cells, column: str, signal: Texts) -> Measures:
    values = conversion.values.plain_floats(cells)
    odd = np.flatnonzero(np.isnan(values) & ~cells.is_empty())
    is_other_unit = np.zeros(len(cells), np.bool_)
    if len(odd):
        numbers, units = _split_units(cells.take(odd))
        values[odd] = conversion.values.floats(numbers)
        is_read = ~np.isnan(values[odd])
        is_other_unit[odd[is_read]] = _is_other_unit(
            conversion, signal.take(odd[is_read]), units.take(is_read)
        )
    is_unclear = np.isinf(values)
    values[is_other_unit | is_unclear] = np.nan
    is_bad = np.isnan(values) & ~is_missing(cells, np.isnan(values), conversion.options.missing)

    def reason(row: int) -> str:
        holds = f"{quoted(column)} holds {cells[row][:60]!r}"
        if is_other_unit[row]:
            unit = conversion.findings.units[name_key(signal.names[signal.codes[row]])]
            return f"{holds}, but its other readings are in {unit}: export them all in one unit"
        if is_unclear[row]:
            return f"{holds}, which {why_unclear('number')}"
        advice = "if that marks a missing value, give it to `missing`"
        if conversion.plan.signals:
            advice += "; if the column holds states, name it with `changes`"
            advice += f"; to leave the column out, give `signal` {quoted('!' + column)} as well"
        return f"{holds}, not a number: {advice}"

    is_text = bool(is_bad.any() and np.isnan(values).all() and not is_unclear.any())
    if is_text:
        is_text = not any(map(_LIKE_NUMBER.fullmatch, cells.take(is_bad).texts().names))
    return Measures(values, is_bad, reason, is_text)


def _split_units(cells: Cells) -> tuple[Cells, Texts]:
    """The cells without their units, and those. What is not a known unit stays in its cell."""
    ends = find_units(cells.data, cells.starts, cells.ends)
    rests = Cells(cells.data, np.where(ends > cells.starts, ends, cells.ends), cells.ends).texts()
    units = Texts.of(name if _UNIT.fullmatch(name) else "" for name in map(str.strip, rests.names)).take(
        rests.codes
    )
    has_unit = np.array([bool(name) for name in units.names], np.bool_)[units.codes]
    return Cells(cells.data, cells.starts, np.where(has_unit, ends, cells.ends)), units


def _is_other_unit(conversion: Conversion, signal: Texts, units: Texts) -> Bools:
    """A signal has one unit: the first that it has in a file, and its commonest in a post."""
    n_units = len(units.names)
    pairs: Int64s = signal.codes.astype(np.int64) * n_units + units.codes
    keys, firsts, codes, counts = np.unique(pairs, return_index=True, return_inverse=True, return_counts=True)
    known = dict(conversion.findings.units)
    is_other = np.zeros(len(keys), np.bool_)
    for at in np.argsort(-counts if conversion.is_fragment else firsts).tolist():
        if unit := units.names[keys[at] % n_units]:
            is_other[at] = known.setdefault(name_key(signal.names[keys[at] // n_units]), unit) != unit
    conversion.findings.units = known
    return is_other[codes]
