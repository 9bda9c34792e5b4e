# Written by `make docs` from the code: change the code, not this file.
# fmt: off
# ruff: noqa: E501, I001

from collections.abc import Callable, Iterable, Mapping
from datetime import date, timedelta
from decimal import Decimal
from os import PathLike
from typing import Any, Literal, TypeAlias

import farpam.questions.alarms
import farpam.questions.backtest
import farpam.questions.report.page
import farpam.questions.features
import farpam.questions.sweep
import farpam.table.table
import farpam_core.analysis.compare.comparison
import farpam_core.data.result
from farpam_core.analysis.surprise.ranking import Ranking

from farpam.table.table import Table as Table
from farpam_core.data.events import Events as Events
from farpam_core.data.result import Pattern as Pattern
from farpam_core.data.result import Result as Result
from farpam_core.errors import FarpamError as FarpamError
from farpam_core.errors import InputError as InputError
from farpam_core.errors import LimitError as LimitError
from farpam_core.errors import OptionError as OptionError

__version__: str

_Path: TypeAlias = str | PathLike[str]
_Value: TypeAlias = str | float | Decimal | date | timedelta
_Values: TypeAlias = _Value | Iterable[Any] | Mapping[str, Any]

def alarms(
    data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None,
    sources: _Values | None = None, entities: _Values | None = None, from_time: _Value | None = None,
    to_time: _Value | None = None, timezone: _Value | None = None, include: _Values | None = None,
    exclude: _Values | None = None, horizon: _Value | None = None,
    show: Literal['labels', 'measures', 'floods', 'groups', 'remedies', 'load', 'standing'] | None = None,
    fleeting: _Value | None = None, limit: int | None = None, offset: int | None = None,
    entity: _Values | None = None, event: _Values | None = None, time: _Values | None = None,
    start: _Values | None = None, end: _Values | None = None, lifecycle: _Value | None = None,
    id: _Values | None = None, signal: _Values | None = None, value: _Value | None = None,
    rename: _Values | None = None, where: _Values | None = None, time_format: _Value | None = None,
    day_first: bool | None = None, month_first: bool | None = None, year_first: bool | None = None,
    time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.questions.alarms.AlarmTable:
    """Measure an alarm log against ISA-18.2, and list the alarms to suppress.

    It gives the rates, the floods with their first-out alarms, the chattering, fleeting and stale alarms, the
    groups that always come together, and how many alarms would go if those were suppressed. The targets are
    for one operator, so give `entities` if the log is of several consoles.
    """

def list_alerts(
    state: _Path | None = None, *, config: _Path | None = None, search: _Value | None = None,
    name: _Value | None = None, entity: _Value | None = None, after: int | None = None,
    firing: bool | None = None, from_time: _Value | None = None, to_time: _Value | None = None,
    newest: bool | None = None, urgent: bool | None = None, limit: int | None = None,
    offset: int | None = None,
) -> list[dict[str, Any]]:
    """List the alerts that the daemon has raised.

    They come from the [alerts.NAME] tables of its configuration. A table for reading has the latest first,
    and the other formats the oldest. It works whether the daemon is running or not.
    """

def anomalies(
    data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None,
    sources: _Values | None = None, entities: _Values | None = None, from_time: _Value | None = None,
    to_time: _Value | None = None, timezone: _Value | None = None, include: _Values | None = None,
    exclude: _Values | None = None, group: _Values | None = None, horizon: _Value | None = None,
    uncertainty: _Values | None = None, false_alarms: _Value | None = None,
    learn_until: _Value | None = None, search: _Value | None = None, limit: int | None = None,
    offset: int | None = None, entity: _Values | None = None, event: _Values | None = None,
    time: _Values | None = None, start: _Values | None = None, end: _Values | None = None,
    lifecycle: _Value | None = None, id: _Values | None = None, signal: _Values | None = None,
    value: _Value | None = None, rename: _Values | None = None, where: _Values | None = None,
    time_format: _Value | None = None, day_first: bool | None = None, month_first: bool | None = None,
    year_first: bool | None = None, time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.table.table.Table:
    """List what departs from the usual, the strongest first.

    It learns what is usual from the earlier events, and needs no labels, window or period. The kinds are
    new_label, rate, silence, broken, order, late, record, peer and extreme. One cause gives one row.
    """

def backtest(
    data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None,
    sources: _Values | None = None, entities: _Values | None = None, from_time: _Value | None = None,
    to_time: _Value | None = None, timezone: _Value | None = None, include: _Values | None = None,
    exclude: _Values | None = None, group: _Values | None = None, period: _Value | None = None,
    origin: _Value | None = None, session_gap: _Value | None = None, horizon: _Value | None = None,
    min_events: int | None = None, window: _Value | None = None, uncertainty: _Values | None = None,
    min_gap: _Value | None = None, max_gap: _Value | None = None, max_inner_gap: int | None = None,
    min_outer_gap: int | None = None, clock: Literal['time', 'position'] | None = None,
    ties: Literal['any', 'strict', 'together'] | None = None, threads: int | None = None,
    max_memory: _Value | None = None, then: _Values | None = None, before: _Values | None = None,
    lead: _Value | None = None, quiet: _Value | None = None, memory: _Value | None = None,
    max_length: int | None = None, min_followed: int | None = None,
    min_probability: _Value | None = None, learn_until: _Value | None = None,
    learn_share: _Value | None = None, forecasts: bool | None = None, limit: int | None = None,
    offset: int | None = None, entity: _Values | None = None, event: _Values | None = None,
    time: _Values | None = None, start: _Values | None = None, end: _Values | None = None,
    lifecycle: _Value | None = None, id: _Values | None = None, signal: _Values | None = None,
    value: _Value | None = None, rename: _Values | None = None, where: _Values | None = None,
    time_format: _Value | None = None, day_first: bool | None = None, month_first: bool | None = None,
    year_first: bool | None = None, time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.questions.backtest.BacktestTable:
    """Show how well predict would have done.

    It learns on earlier events, and counts the later incidents that were caught and missed, and the false
    warnings. There is a row for the forecasts, and one for each of two simpler methods. The calibration says,
    for each band of probability, what the forecasts said and how often it came true.
    """

def compare(
    data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None,
    sources: _Values | None = None, entities: _Values | None = None, from_time: _Value | None = None,
    to_time: _Value | None = None, timezone: _Value | None = None, include: _Values | None = None,
    exclude: _Values | None = None, group: _Values | None = None, period: _Value | None = None,
    origin: _Value | None = None, session_gap: _Value | None = None, horizon: _Value | None = None,
    min_events: int | None = None, window: _Value | None = None, uncertainty: _Values | None = None,
    min_gap: _Value | None = None, max_gap: _Value | None = None, max_inner_gap: int | None = None,
    min_outer_gap: int | None = None, clock: Literal['time', 'position'] | None = None,
    ties: Literal['any', 'strict', 'together'] | None = None, threads: int | None = None,
    max_memory: _Value | None = None, min_support: _Value | None = None, min_count: int | None = None,
    count_by: Literal['records', 'occurrences'] | None = None, max_length: int | None = None,
    top: int | None = None, closed: bool | None = None, maximal: bool | None = None,
    max_patterns: int | None = None, engine: Literal['depthfirst', 'levelwise'] | None = None,
    outcome: _Values | None = None, against: _Values | None = None, alpha: _Value | None = None,
    search: _Value | None = None, contains: _Values | None = None, without: _Values | None = None,
    starts_with: _Value | None = None, ends_with: _Value | None = None, min_length: int | None = None,
    limit: int | None = None, offset: int | None = None, entity: _Values | None = None,
    event: _Values | None = None, time: _Values | None = None, start: _Values | None = None,
    end: _Values | None = None, lifecycle: _Value | None = None, id: _Values | None = None,
    signal: _Values | None = None, value: _Value | None = None, rename: _Values | None = None,
    where: _Values | None = None, time_format: _Value | None = None, day_first: bool | None = None,
    month_first: bool | None = None, year_first: bool | None = None,
    time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam_core.analysis.compare.comparison.Comparison:
    """Find the patterns that tell two groups apart.

    The group is the records that reach an `outcome`, of which only what came before it counts; or those of
    some `entities`, set `against` others or all the rest. min_support is a share of the smaller side.
    Telling patterns come first: those that are significant after the correction for multiple tests, and more
    so than any of their parts.
    """

def diff(
    before: Any = None, after: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None, since: _Value | None = None,
    snapshot: int | None = None, change: _Values | None = None, min_change: _Value | None = None,
    search: _Value | None = None, contains: _Values | None = None, without: _Values | None = None,
    starts_with: _Value | None = None, ends_with: _Value | None = None, min_length: int | None = None,
    limit: int | None = None, offset: int | None = None, sources: _Values | None = None,
    entities: _Values | None = None, from_time: _Value | None = None, to_time: _Value | None = None,
    timezone: _Value | None = None, include: _Values | None = None, exclude: _Values | None = None,
    group: _Values | None = None, period: _Value | None = None, origin: _Value | None = None,
    session_gap: _Value | None = None, horizon: _Value | None = None, min_events: int | None = None,
    window: _Value | None = None, uncertainty: _Values | None = None, min_gap: _Value | None = None,
    max_gap: _Value | None = None, max_inner_gap: int | None = None, min_outer_gap: int | None = None,
    clock: Literal['time', 'position'] | None = None,
    ties: Literal['any', 'strict', 'together'] | None = None, threads: int | None = None,
    max_memory: _Value | None = None, min_support: _Value | None = None, min_count: int | None = None,
    count_by: Literal['records', 'occurrences'] | None = None, max_length: int | None = None,
    top: int | None = None, closed: bool | None = None, maximal: bool | None = None,
    max_patterns: int | None = None, engine: Literal['depthfirst', 'levelwise'] | None = None,
    entity: _Values | None = None, event: _Values | None = None, time: _Values | None = None,
    start: _Values | None = None, end: _Values | None = None, lifecycle: _Value | None = None,
    id: _Values | None = None, signal: _Values | None = None, value: _Value | None = None,
    rename: _Values | None = None, where: _Values | None = None, time_format: _Value | None = None,
    day_first: bool | None = None, month_first: bool | None = None, year_first: bool | None = None,
    time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.table.table.Table:
    """Show what appeared, vanished, rose and fell.

    Compares two snapshots, by default the last two; or mines two files, the earlier first. The greatest
    change of support or rate comes first. A pattern under a threshold is "below" it: its count need not be 0.

    `before` and `after` may each be anything that `read` takes, or both be results.
    """

def entities(
    data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None, search: _Value | None = None,
    silent: bool | None = None, timezone: _Value | None = None, sources: _Values | None = None,
    entities: _Values | None = None, from_time: _Value | None = None, to_time: _Value | None = None,
    limit: int | None = None, offset: int | None = None, entity: _Values | None = None,
    event: _Values | None = None, time: _Values | None = None, start: _Values | None = None,
    end: _Values | None = None, lifecycle: _Value | None = None, id: _Values | None = None,
    signal: _Values | None = None, value: _Value | None = None, rename: _Values | None = None,
    where: _Values | None = None, time_format: _Value | None = None, day_first: bool | None = None,
    month_first: bool | None = None, year_first: bool | None = None,
    time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.table.table.Table:
    """List the entities, when each was last heard, and which have fallen silent.

    An entity is silent if the others have gone on reporting for longer than its own rhythm allows: three
    times the third longest of its last 100 gaps. Cases that come and go, such as orders, are never silent.
    The sources of a store are judged in the same way, but against the clock.
    """

def list_events(
    data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None, newest: bool | None = None,
    timezone: _Value | None = None, sources: _Values | None = None, entities: _Values | None = None,
    from_time: _Value | None = None, to_time: _Value | None = None, limit: int | None = None,
    offset: int | None = None, entity: _Values | None = None, event: _Values | None = None,
    time: _Values | None = None, start: _Values | None = None, end: _Values | None = None,
    lifecycle: _Value | None = None, id: _Values | None = None, signal: _Values | None = None,
    value: _Value | None = None, rename: _Values | None = None, where: _Values | None = None,
    time_format: _Value | None = None, day_first: bool | None = None, month_first: bool | None = None,
    year_first: bool | None = None, time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.table.table.Table:
    """List the events, by entity and then by time, or the latest first.

    Each distinct event is listed once. No option of a job applies, except for the scope of one that is
    named with `job`.
    """

def features(
    data: Any = None, patterns: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None,
    values: Literal['presence', 'occurrences'] | None = None, pattern: _Values | None = None,
    sources: _Values | None = None, entities: _Values | None = None, from_time: _Value | None = None,
    to_time: _Value | None = None, timezone: _Value | None = None, include: _Values | None = None,
    exclude: _Values | None = None, group: _Values | None = None, period: _Value | None = None,
    origin: _Value | None = None, session_gap: _Value | None = None, horizon: _Value | None = None,
    min_events: int | None = None, window: _Value | None = None, uncertainty: _Values | None = None,
    min_gap: _Value | None = None, max_gap: _Value | None = None, max_inner_gap: int | None = None,
    min_outer_gap: int | None = None, clock: Literal['time', 'position'] | None = None,
    ties: Literal['any', 'strict', 'together'] | None = None, threads: int | None = None,
    max_memory: _Value | None = None, min_support: _Value | None = None, min_count: int | None = None,
    count_by: Literal['records', 'occurrences'] | None = None, max_length: int | None = None,
    top: int | None = None, closed: bool | None = None, maximal: bool | None = None,
    max_patterns: int | None = None, engine: Literal['depthfirst', 'levelwise'] | None = None,
    search: _Value | None = None, contains: _Values | None = None, without: _Values | None = None,
    starts_with: _Value | None = None, ends_with: _Value | None = None, min_length: int | None = None,
    sort: Literal['count', 'length', 'surprise'] | None = None, unfold: _Value | None = None,
    limit: int | None = None, offset: int | None = None, entity: _Values | None = None,
    event: _Values | None = None, time: _Values | None = None, start: _Values | None = None,
    end: _Values | None = None, lifecycle: _Value | None = None, id: _Values | None = None,
    signal: _Values | None = None, value: _Value | None = None, rename: _Values | None = None,
    where: _Values | None = None, time_format: _Value | None = None, day_first: bool | None = None,
    month_first: bool | None = None, year_first: bool | None = None,
    time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.questions.features.Features:
    """Make a matrix of records by patterns.

    The patterns are mined from the data, or given, so that new data gets the same columns; then give the same
    window and other constraints too. The filters and `limit` choose columns. CSV has every cell, and JSON
    those above 0.

    `patterns` is a list of patterns, or a result, whose options then hold unless others are given. It may
    come from other data.
    """

def match(
    pattern: Any, data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None, newest: bool | None = None,
    sources: _Values | None = None, entities: _Values | None = None, from_time: _Value | None = None,
    to_time: _Value | None = None, timezone: _Value | None = None, include: _Values | None = None,
    exclude: _Values | None = None, group: _Values | None = None, period: _Value | None = None,
    origin: _Value | None = None, session_gap: _Value | None = None, horizon: _Value | None = None,
    min_events: int | None = None, window: _Value | None = None, uncertainty: _Values | None = None,
    min_gap: _Value | None = None, max_gap: _Value | None = None, max_inner_gap: int | None = None,
    min_outer_gap: int | None = None, clock: Literal['time', 'position'] | None = None,
    ties: Literal['any', 'strict', 'together'] | None = None, threads: int | None = None,
    max_memory: _Value | None = None, before: _Values | None = None, after: _Values | None = None,
    lookback: _Value | None = None, lead: _Value | None = None, quiet: _Value | None = None,
    count_by: Literal['records', 'occurrences'] | None = None, limit: int | None = None,
    offset: int | None = None, entity: _Values | None = None, event: _Values | None = None,
    time: _Values | None = None, start: _Values | None = None, end: _Values | None = None,
    lifecycle: _Value | None = None, id: _Values | None = None, signal: _Values | None = None,
    value: _Value | None = None, rename: _Values | None = None, where: _Values | None = None,
    time_format: _Value | None = None, day_first: bool | None = None, month_first: bool | None = None,
    year_first: bool | None = None, time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.table.table.Table:
    """List the records that contain a pattern, each with a witness.

    Their number is the pattern's count, whether it is frequent or not; under count_by=occurrences, the sum
    of their occurrences is. & joins labels at one time. A label marked ! must not come between the steps
    around it or, if it is last, follow in time. For the store, the daemon's options for records apply.

    `pattern` may also be a mined pattern, or its `events`.

    >>> events = {"entity": ["x", "x", "y"], "event": ["a", "b", "a"], "time": [1, 2, 1]}
    >>> [row["entity"] for row in farpam.match("a -> b", events)]
    ['x']
    """

def mine(
    data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None,
    sources: _Values | None = None, entities: _Values | None = None, from_time: _Value | None = None,
    to_time: _Value | None = None, timezone: _Value | None = None, include: _Values | None = None,
    exclude: _Values | None = None, group: _Values | None = None, period: _Value | None = None,
    origin: _Value | None = None, session_gap: _Value | None = None, horizon: _Value | None = None,
    min_events: int | None = None, window: _Value | None = None, uncertainty: _Values | None = None,
    min_gap: _Value | None = None, max_gap: _Value | None = None, max_inner_gap: int | None = None,
    min_outer_gap: int | None = None, clock: Literal['time', 'position'] | None = None,
    ties: Literal['any', 'strict', 'together'] | None = None, threads: int | None = None,
    max_memory: _Value | None = None, min_support: _Value | None = None, min_count: int | None = None,
    count_by: Literal['records', 'occurrences'] | None = None, max_length: int | None = None,
    top: int | None = None, closed: bool | None = None, maximal: bool | None = None,
    max_patterns: int | None = None, engine: Literal['depthfirst', 'levelwise'] | None = None,
    before: _Values | None = None, after: _Values | None = None, lookback: _Value | None = None,
    lead: _Value | None = None, quiet: _Value | None = None, search: _Value | None = None,
    contains: _Values | None = None, without: _Values | None = None, starts_with: _Value | None = None,
    ends_with: _Value | None = None, min_length: int | None = None,
    sort: Literal['count', 'length', 'surprise'] | None = None, unfold: _Value | None = None,
    limit: int | None = None, offset: int | None = None, entity: _Values | None = None,
    event: _Values | None = None, time: _Values | None = None, start: _Values | None = None,
    end: _Values | None = None, lifecycle: _Value | None = None, id: _Values | None = None,
    signal: _Values | None = None, value: _Value | None = None, rename: _Values | None = None,
    where: _Values | None = None, time_format: _Value | None = None, day_first: bool | None = None,
    month_first: bool | None = None, year_first: bool | None = None,
    time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam_core.data.result.Result:
    """Mine files, or the store, once.

    With no threshold, `top` or max_length, it uses 10% support, or 10 occurrences, and the greatest length
    that keeps the answer readable. For a few long logs it chooses how to count them, and says so.
    With `before` or `after`, the records are the spans around onsets, and
    each pattern is set against chance. For the store, add `job` to start from the daemon's options.

    >>> [(each.events, each.count) for each in farpam.mine([["a", "b"], ["a", "c", "b"]], min_count=2)]
    [(('a',), 2), (('b',), 2), (('a', 'b'), 2)]
    """

def latest(
    state: _Path | None = None, *, config: _Path | None = None, job: str | None = None,
    snapshot: int | None = None, search: _Value | None = None, contains: _Values | None = None,
    without: _Values | None = None, starts_with: _Value | None = None, ends_with: _Value | None = None,
    min_length: int | None = None, sort: Literal['count', 'length', 'surprise'] | None = None,
    unfold: _Value | None = None, limit: int | None = None, offset: int | None = None,
) -> farpam_core.data.result.Result:
    """Show the daemon's latest patterns.

    It works whether the daemon is running or not.
    """

def predict(
    data: Any = None, of: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None, search: _Value | None = None,
    lapsed: bool | None = None, faults: bool | None = None, sources: _Values | None = None,
    entities: _Values | None = None, from_time: _Value | None = None, to_time: _Value | None = None,
    timezone: _Value | None = None, include: _Values | None = None, exclude: _Values | None = None,
    group: _Values | None = None, period: _Value | None = None, origin: _Value | None = None,
    session_gap: _Value | None = None, horizon: _Value | None = None, min_events: int | None = None,
    window: _Value | None = None, uncertainty: _Values | None = None, min_gap: _Value | None = None,
    max_gap: _Value | None = None, max_inner_gap: int | None = None, min_outer_gap: int | None = None,
    clock: Literal['time', 'position'] | None = None,
    ties: Literal['any', 'strict', 'together'] | None = None, threads: int | None = None,
    max_memory: _Value | None = None, then: _Values | None = None, before: _Values | None = None,
    lead: _Value | None = None, quiet: _Value | None = None, memory: _Value | None = None,
    max_length: int | None = None, min_followed: int | None = None,
    min_probability: _Value | None = None, learn_until: _Value | None = None,
    learn_share: _Value | None = None, limit: int | None = None, offset: int | None = None,
    entity: _Values | None = None, event: _Values | None = None, time: _Values | None = None,
    start: _Values | None = None, end: _Values | None = None, lifecycle: _Value | None = None,
    id: _Values | None = None, signal: _Values | None = None, value: _Value | None = None,
    rename: _Values | None = None, where: _Values | None = None, time_format: _Value | None = None,
    day_first: bool | None = None, month_first: bool | None = None, year_first: bool | None = None,
    time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.table.table.Table:
    """Say what is likely to come next, for one entity or for each, and why.

    A forecast adds up the evidence of an entity's recent events: patterns, counts, and how long ago each
    label came. What is given 80% should come true about 80% of the time: a backtest shows whether it does.
    With `before` and `lead`, it warns of a fault's onset while there is time to act.
    """

def list_rejects(
    state: _Path | None = None, *, config: _Path | None = None, newest: bool | None = None,
    past: bool | None = None, limit: int | None = None, offset: int | None = None,
) -> list[dict[str, Any]]:
    """List the rows that the daemon could not import, and why.

    In JSON over HTTP, "matching" counts those that can be listed, and "rejected" also those whose text was
    not kept. "past" counts those of files that were removed or revised since.
    """

def report(
    data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None,
    sources: _Values | None = None, entities: _Values | None = None, from_time: _Value | None = None,
    to_time: _Value | None = None, timezone: _Value | None = None, include: _Values | None = None,
    exclude: _Values | None = None, group: _Values | None = None, period: _Value | None = None,
    origin: _Value | None = None, session_gap: _Value | None = None, horizon: _Value | None = None,
    min_events: int | None = None, window: _Value | None = None, uncertainty: _Values | None = None,
    min_gap: _Value | None = None, max_gap: _Value | None = None, max_inner_gap: int | None = None,
    min_outer_gap: int | None = None, clock: Literal['time', 'position'] | None = None,
    ties: Literal['any', 'strict', 'together'] | None = None, threads: int | None = None,
    max_memory: _Value | None = None, min_support: _Value | None = None, min_count: int | None = None,
    count_by: Literal['records', 'occurrences'] | None = None, max_length: int | None = None,
    max_patterns: int | None = None, before: _Values | None = None, lookback: _Value | None = None,
    lead: _Value | None = None, entity: _Values | None = None, event: _Values | None = None,
    time: _Values | None = None, start: _Values | None = None, end: _Values | None = None,
    lifecycle: _Value | None = None, id: _Values | None = None, signal: _Values | None = None,
    value: _Value | None = None, rename: _Values | None = None, where: _Values | None = None,
    time_format: _Value | None = None, day_first: bool | None = None, month_first: bool | None = None,
    year_first: bool | None = None, time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.questions.report.page.Report:
    """Write one page of findings, with no option needed.

    It chooses the columns and the options that are not given, and says which. The page has the chains that
    matter, what warns of each serious label, the health of an alarm log, what is new, and each signal with
    its band. It is one HTML file that needs no network. The main findings are listed here too.

    `save(path)` of the result writes the page, and a notebook shows it.
    """

def rules(
    data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None,
    sources: _Values | None = None, entities: _Values | None = None, from_time: _Value | None = None,
    to_time: _Value | None = None, timezone: _Value | None = None, include: _Values | None = None,
    exclude: _Values | None = None, group: _Values | None = None, period: _Value | None = None,
    origin: _Value | None = None, session_gap: _Value | None = None, horizon: _Value | None = None,
    min_events: int | None = None, window: _Value | None = None, uncertainty: _Values | None = None,
    min_gap: _Value | None = None, max_gap: _Value | None = None, max_inner_gap: int | None = None,
    min_outer_gap: int | None = None, clock: Literal['time', 'position'] | None = None,
    ties: Literal['any', 'strict', 'together'] | None = None, threads: int | None = None,
    max_memory: _Value | None = None, before: _Values | None = None, after: _Values | None = None,
    lookback: _Value | None = None, lead: _Value | None = None, quiet: _Value | None = None,
    min_support: _Value | None = None, min_count: int | None = None, search: _Value | None = None,
    then: _Values | None = None, max_length: int | None = None, min_followed: int | None = None,
    min_confidence: _Value | None = None, min_lift: _Value | None = None,
    sort: Literal['evidence', 'lead'] | None = None, unfold: _Value | None = None,
    limit: int | None = None, offset: int | None = None, entity: _Values | None = None,
    event: _Values | None = None, time: _Values | None = None, start: _Values | None = None,
    end: _Values | None = None, lifecycle: _Value | None = None, id: _Values | None = None,
    signal: _Values | None = None, value: _Value | None = None, rename: _Values | None = None,
    where: _Values | None = None, time_format: _Value | None = None, day_first: bool | None = None,
    month_first: bool | None = None, year_first: bool | None = None,
    time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.table.table.Table:
    """Find what follows what: "after a then b, c".

    A condition may also be events at one time, a label that came several times, or one that has not come for
    long. Confidence is the share of its occurrences that the label followed within the window. Lift is how
    many times likelier that is than after a random time in the same entities. Count is of records, as in
    match. Telling rules come first: those that are clearly better than chance and than their parts.
    Near-copies are folded into one row.
    """

def signals(
    data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None, bins: int | None = None,
    timezone: _Value | None = None, sources: _Values | None = None, entities: _Values | None = None,
    from_time: _Value | None = None, to_time: _Value | None = None, limit: int | None = None,
    offset: int | None = None, entity: _Values | None = None, event: _Values | None = None,
    time: _Values | None = None, start: _Values | None = None, end: _Values | None = None,
    lifecycle: _Value | None = None, id: _Values | None = None, signal: _Values | None = None,
    value: _Value | None = None, rename: _Values | None = None, where: _Values | None = None,
    time_format: _Value | None = None, day_first: bool | None = None, month_first: bool | None = None,
    year_first: bool | None = None, time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.table.table.Table:
    """List each series of numbers, with its latest value, its normal band and its condition.

    In JSON, "curve" has the time, the least and greatest value and the band for each part of the range
    that has readings. "spells" has the times at which the series was not normal, and "levels" its levels.
    No option of a job applies, except for the scope of one that is named with `job`.
    """

def list_snapshots(
    state: _Path | None = None, *, config: _Path | None = None, job: str | None = None,
    newest: bool | None = None, limit: int | None = None, offset: int | None = None,
) -> list[dict[str, Any]]:
    """List the snapshots of a job that are kept.
    """

def sweep(
    data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None,
    sources: _Values | None = None, entities: _Values | None = None, from_time: _Value | None = None,
    to_time: _Value | None = None, timezone: _Value | None = None, include: _Values | None = None,
    exclude: _Values | None = None, group: _Values | None = None, period: _Value | None = None,
    origin: _Value | None = None, session_gap: _Value | None = None, horizon: _Value | None = None,
    min_events: int | None = None, window: _Values | None = None, uncertainty: _Values | None = None,
    min_gap: _Value | None = None, max_gap: _Value | None = None, max_inner_gap: int | None = None,
    min_outer_gap: int | None = None, clock: Literal['time', 'position'] | None = None,
    ties: Literal['any', 'strict', 'together'] | None = None, threads: int | None = None,
    max_memory: _Value | None = None, min_support: _Values | None = None,
    min_count: _Values | None = None, count_by: Literal['records', 'occurrences'] | None = None,
    max_length: int | None = None, closed: bool | None = None, maximal: bool | None = None,
    max_patterns: int | None = None, engine: Literal['depthfirst', 'levelwise'] | None = None,
    entity: _Values | None = None, event: _Values | None = None, time: _Values | None = None,
    start: _Values | None = None, end: _Values | None = None, lifecycle: _Value | None = None,
    id: _Values | None = None, signal: _Values | None = None, value: _Value | None = None,
    rename: _Values | None = None, where: _Values | None = None, time_format: _Value | None = None,
    day_first: bool | None = None, month_first: bool | None = None, year_first: bool | None = None,
    time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.questions.sweep.Sweep:
    """Count patterns over ranges of support, uncertainty and window.

    Every combination is tried. Use it to choose a threshold, and to see what the other options do.

    Each range may also be a list of values.
    """

def timeline(
    data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None, bins: int | None = None,
    timezone: _Value | None = None, sources: _Values | None = None, entities: _Values | None = None,
    from_time: _Value | None = None, to_time: _Value | None = None, limit: int | None = None,
    offset: int | None = None, entity: _Values | None = None, event: _Values | None = None,
    time: _Values | None = None, start: _Values | None = None, end: _Values | None = None,
    lifecycle: _Value | None = None, id: _Values | None = None, signal: _Values | None = None,
    value: _Value | None = None, rename: _Values | None = None, where: _Values | None = None,
    time_format: _Value | None = None, day_first: bool | None = None, month_first: bool | None = None,
    year_first: bool | None = None, time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.table.table.Table:
    """Show when each label came, the commonest first.

    The time from the first event to the last is cut into equal parts. In JSON, "marks" has the first time,
    the last time and the count of a label's events in each part that has any. The events are taken as they
    are: no option of a job applies, except for the scope of one that is named with `job`.
    """

def trend(
    pattern: Any, data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, progress: Callable[[Any], None] | None = None, bins: int | None = None,
    sources: _Values | None = None, entities: _Values | None = None, from_time: _Value | None = None,
    to_time: _Value | None = None, timezone: _Value | None = None, include: _Values | None = None,
    exclude: _Values | None = None, group: _Values | None = None, period: _Value | None = None,
    origin: _Value | None = None, session_gap: _Value | None = None, horizon: _Value | None = None,
    min_events: int | None = None, window: _Value | None = None, uncertainty: _Values | None = None,
    min_gap: _Value | None = None, max_gap: _Value | None = None, max_inner_gap: int | None = None,
    min_outer_gap: int | None = None, clock: Literal['time', 'position'] | None = None,
    ties: Literal['any', 'strict', 'together'] | None = None, threads: int | None = None,
    max_memory: _Value | None = None, before: _Values | None = None, after: _Values | None = None,
    lookback: _Value | None = None, lead: _Value | None = None, quiet: _Value | None = None,
    count_by: Literal['records', 'occurrences'] | None = None, entity: _Values | None = None,
    event: _Values | None = None, time: _Values | None = None, start: _Values | None = None,
    end: _Values | None = None, lifecycle: _Value | None = None, id: _Values | None = None,
    signal: _Values | None = None, value: _Value | None = None, rename: _Values | None = None,
    where: _Values | None = None, time_format: _Value | None = None, day_first: bool | None = None,
    month_first: bool | None = None, year_first: bool | None = None,
    time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None,
) -> farpam.table.table.Table:
    """Show a pattern's support over time, or its rate.

    The records are put into bins by when they start. A bin in which none starts is left out. Under
    count_by=occurrences, the occurrences are put into bins, and set against the time observed in each.
    """

def read(
    data: Any = None, *, state: _Path | None = None, config: _Path | None = None,
    job: str | None = None, timezone: _Value | None = None, entity: _Values | None = None,
    event: _Values | None = None, time: _Values | None = None, start: _Values | None = None,
    end: _Values | None = None, lifecycle: _Value | None = None, id: _Values | None = None,
    signal: _Values | None = None, value: _Value | None = None, rename: _Values | None = None,
    where: _Values | None = None, time_format: _Value | None = None, day_first: bool | None = None,
    month_first: bool | None = None, year_first: bool | None = None,
    time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
    repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
    decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
    header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
    input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
    sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
    on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
    quantiles: int | None = None, derivative: bool | None = None,
    interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
    seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
    bands: bool | None = None, changes: _Values | None = None, sources: _Values | None = None,
    entities: _Values | None = None, from_time: _Value | None = None, to_time: _Value | None = None,
) -> Events:
    """Reads events once, to be mined many times.

    `data` is a path or a list of paths; a pandas, Polars or Arrow table; a dict of columns; a list of dicts;
    or a list of sequences of labels. With `state` instead, gives the events that the daemon has stored.
    With `job`, it starts from that job's scope.
    A bad row raises an `InputError` that names it, unless `skip_bad_rows` is true.
    """

def select(
    result: Result, *, search: _Value | None = None, contains: _Values | None = None,
    without: _Values | None = None, starts_with: _Value | None = None, ends_with: _Value | None = None,
    min_length: int | None = None, sort: Literal['count', 'length', 'surprise'] | None = None,
    unfold: _Value | None = None, limit: int | None = None, offset: int | None = None,
) -> Result:
    """The patterns of a result that pass the filters.
    """

def surprise(
    result: Result, *, search: _Value | None = None, contains: _Values | None = None,
    without: _Values | None = None, starts_with: _Value | None = None, ends_with: _Value | None = None,
    min_length: int | None = None,
) -> Ranking:
    """The rows of `sort="surprise"` with their numbers, among the patterns that pass the filters.
    """

class Miner:
    """Keeps a result up to date as events come and go, at a cost that follows what changed.

`result()` is always exactly what `mine` gives for the events held."""

    def __init__(
        self, *, timezone: _Value | None = None, entity: _Values | None = None,
        event: _Values | None = None, time: _Values | None = None, start: _Values | None = None,
        end: _Values | None = None, lifecycle: _Value | None = None, id: _Values | None = None,
        signal: _Values | None = None, value: _Value | None = None, rename: _Values | None = None,
        where: _Values | None = None, time_format: _Value | None = None, day_first: bool | None = None,
        month_first: bool | None = None, year_first: bool | None = None,
        time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
        repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
        decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
        header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
        input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
        sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
        on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
        quantiles: int | None = None, derivative: bool | None = None,
        interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
        seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
        bands: bool | None = None, changes: _Values | None = None, sources: _Values | None = None,
        entities: _Values | None = None, from_time: _Value | None = None, to_time: _Value | None = None,
        include: _Values | None = None, exclude: _Values | None = None, group: _Values | None = None,
        period: _Value | None = None, origin: _Value | None = None, session_gap: _Value | None = None,
        horizon: _Value | None = None, min_events: int | None = None, window: _Value | None = None,
        uncertainty: _Values | None = None, min_gap: _Value | None = None, max_gap: _Value | None = None,
        max_inner_gap: int | None = None, min_outer_gap: int | None = None,
        clock: Literal['time', 'position'] | None = None,
        ties: Literal['any', 'strict', 'together'] | None = None, threads: int | None = None,
        max_memory: _Value | None = None, min_support: _Value | None = None, min_count: int | None = None,
        count_by: Literal['records', 'occurrences'] | None = None, max_length: int | None = None,
        top: int | None = None, closed: bool | None = None, maximal: bool | None = None,
        max_patterns: int | None = None, engine: Literal['depthfirst', 'levelwise'] | None = None,
    ) -> None:
        """Takes the options of reading and of mining.
        """

    def update(
        self, data: Any, *, timezone: _Value | None = None, entity: _Values | None = None,
        event: _Values | None = None, time: _Values | None = None, start: _Values | None = None,
        end: _Values | None = None, lifecycle: _Value | None = None, id: _Values | None = None,
        signal: _Values | None = None, value: _Value | None = None, rename: _Values | None = None,
        where: _Values | None = None, time_format: _Value | None = None, day_first: bool | None = None,
        month_first: bool | None = None, year_first: bool | None = None,
        time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
        repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
        decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
        header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
        input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
        sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
        on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
        quantiles: int | None = None, derivative: bool | None = None,
        interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
        seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
        bands: bool | None = None, changes: _Values | None = None,
    ) -> None:
        """Adds events, or those of files or a table. One that is held or out of scope changes nothing.
        """

    def remove(
        self, data: Any, *, timezone: _Value | None = None, entity: _Values | None = None,
        event: _Values | None = None, time: _Values | None = None, start: _Values | None = None,
        end: _Values | None = None, lifecycle: _Value | None = None, id: _Values | None = None,
        signal: _Values | None = None, value: _Value | None = None, rename: _Values | None = None,
        where: _Values | None = None, time_format: _Value | None = None, day_first: bool | None = None,
        month_first: bool | None = None, year_first: bool | None = None,
        time_unit: Literal['s', 'ms', 'us', 'ns'] | None = None,
        repeated_hour: Literal['first', 'second', 'reject'] | None = None, missing: _Values | None = None,
        decimal: Literal['point', 'comma'] | None = None, delimiter: _Value | None = None,
        header: _Value | None = None, skip_lines: _Values | None = None, encoding: _Value | None = None,
        input_format: Literal['csv', 'jsonl', 'json', 'msgpack', 'parquet', 'xlsx', 'spmf', 'xes', 'sequences'] | None = None,
        sheet: _Value | None = None, skip_bad_rows: bool | None = None, sensitivity: _Values | None = None,
        on_delay: _Value | None = None, learn_span: _Value | None = None, levels: _Values | None = None,
        quantiles: int | None = None, derivative: bool | None = None,
        interpolate: Literal['linear', 'cubic', 'bracket', 'hold'] | None = None,
        seasonal: bool | None = None, max_hole: _Value | None = None, hysteresis: _Values | None = None,
        bands: bool | None = None, changes: _Values | None = None,
    ) -> None:
        """Takes events away. One that is not held changes nothing.
        """

    def remove_entity(
        self, name: str,
    ) -> None:
        """Takes all the events of one entity away.
        """

    def result(
        self, *, search: _Value | None = None, contains: _Values | None = None,
        without: _Values | None = None, starts_with: _Value | None = None, ends_with: _Value | None = None,
        min_length: int | None = None, sort: Literal['count', 'length', 'surprise'] | None = None,
        unfold: _Value | None = None, limit: int | None = None, offset: int | None = None,
    ) -> Result:
        """The patterns of the events that are held now.
        """

    def events(
        self,
    ) -> Events:
        """The events held: under a `horizon`, only those that can still matter.
        """
