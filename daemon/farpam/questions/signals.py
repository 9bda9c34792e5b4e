"""`signals`: each series of numbers, with its curve, its band and its conditions."""

import math
from functools import partial
from typing import TYPE_CHECKING, Any

from farpam.query.extent import about_extent
from farpam.query.question import Question
from farpam.query.request import Request
from farpam.table.plain import Row, plain_times, rows_of, time_text
from farpam.table.table import RowTable, Table
from farpam_core.messages import Message, counted
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import Scope
from farpam_core.options.values import whole
from farpam_core.times import format_time

if TYPE_CHECKING:
    from farpam_core.data.arrays import Floats
    from farpam_core.signals.overview import Outline, Overview, SeriesView, Spell

#: The fields that are no lists.
_FLAT = ("entity", "signal", "readings", "first", "last", "value", "low", "high", "condition", "is_rate")


class CurveOptions(Options):
    bins: int = option(whole(1, 2000), "N", "At most this many points in a curve. Default: 400.", default=400)


def signals(request: Request) -> Table:
    """List each series of numbers, with its latest value, its normal band and its condition.

    In JSON, "curve" has the time, the least and greatest value and the band for each part of the range
    that has readings. "spells" has the times at which the series was not normal, and "levels" its levels.
    No option of a job applies, except for the scope of one that is named with `job`.
    """
    from farpam_core.signals.overview import Overview

    scope = request.scope()
    at_all_times = Scope(sources=scope.sources, entities=scope.entities)  # a spell may begin before the range
    events = request.inputs.events(scope=at_all_times)
    overview = Overview(request.inputs.derived(scope), events, scope, request.options(CurveOptions).bins)
    return RowTable(
        "signals",
        len(overview),
        partial(_rows, overview),
        for_csv=_FLAT,
        shown={"first": time_text, "last": time_text},
        about=about_extent(overview.bins, overview.dated),
        notes=[_summary(overview, scope, is_stored=request.inputs.data is None)],
    )


def _rows(overview: "Overview", rows: slice) -> list[Row]:
    return [_row(overview.view(row), overview.dated) for row in range(len(overview))[rows]]


def _row(view: "SeriesView", dated: bool) -> Row:
    history = view.history
    first = last = value = low = high = None
    levels = []
    if len(history.time):
        first, last = plain_times(history.time[[0, -1]], dated)
        value, low, high = (_numbers(each[-1:])[0] for each in (history.value, *history.band))
        if history.levels is not None:
            levels = list(filter(math.isfinite, history.levels[-1].tolist()))
    return {
        "entity": history.entity,
        "signal": history.signal,
        "readings": len(history.time),
        "first": first,
        "last": last,
        "value": value,
        "low": low,
        "high": high,
        "condition": view.condition,
        "is_rate": history.is_rate,
        "curve": _curve(view.outline, dated),
        "spells": _spells(view.spells, dated),
        "levels": levels,
    }


def _curve(outline: "Outline", dated: bool) -> list[list[Any]]:
    numbers = map(_numbers, (outline.least, outline.greatest, outline.band_low, outline.band_high))
    return [list(point) for point in zip(plain_times(outline.time, dated), *numbers, strict=True)]


def _spells(spells: list["Spell"], dated: bool) -> list[Row]:
    import numpy as np

    columns = {
        "condition": [spell.condition for spell in spells],
        "start": plain_times(np.array([spell.start for spell in spells], np.int64), dated),
        "stop": plain_times(np.array([spell.stop for spell in spells], np.int64), dated),
    }
    return rows_of(columns)


def _numbers(values: "Floats") -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.tolist()]


def _summary(overview: "Overview", scope: Scope, is_stored: bool) -> str:
    if not len(overview):
        return _note_on_no_series(scope, is_stored)
    series = counted(len(overview), "series", "series")
    if overview.bins is None:
        return Message("{series}, with no reading before `to_time`.", series=series)
    first = format_time(overview.bins.first, overview.dated)
    last = format_time(overview.bins.last, overview.dated)
    return f"{series}, from {first} to {last}."


def _note_on_no_series(scope: Scope, is_stored: bool) -> Message:
    if scope.sources or scope.entities:
        return Message("No readings of numbers are in scope: check `sources` and `entities`.")
    if is_stored:
        return Message("No readings of numbers are stored. A source names them with `signal` or `value`.")
    return Message("The data has no readings of numbers: name them with `signal` or `value`.")


QUESTION = Question(
    run=signals,
    options=(CurveOptions, Scope),
    inherits=(),
    uses_readings=True,
    examples=(
        "farpam signals pump.csv --entity @file --signal '*'",
        "farpam signals --state st --entities pump7 --from-time 2026-03-01 --format json",
    ),
)
