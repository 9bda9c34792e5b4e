"""`trend`: a pattern's support or rate over time."""

from typing import NamedTuple

from farpam.query.question import Question
from farpam.query.request import Request
from farpam.questions.match import Matched, PatternOptions, about_matches, locate_pattern, notes_on_matches
from farpam.table.columns import Column, DurationColumn, RateColumn, ShareColumn, TimeColumn, null_column
from farpam.table.table import Table
from farpam_core.options.declare import option
from farpam_core.options.onsets import MatchCountOptions
from farpam_core.options.values import whole
from farpam_core.times import Duration


class TrendOptions(PatternOptions):
    bins: int = option(whole(2, 1000), "N", "At most this many bins. Default: 100.", default=100)


class _Trend(NamedTuple):
    width: Duration | None
    n_bins: int
    columns: list[Column]
    for_reading: list[Column]


def trend(request: Request) -> Table:
    """Show a pattern's support over time, or its rate.

    The records are put into bins by when they start. A bin in which none starts is left out. Under
    `count_by=occurrences`, the occurrences are put into bins, and set against the time observed in each.
    """
    matched = locate_pattern(request)
    over_time = _rates if matched.options.counts_occurrences else _supports
    width, n_bins, columns, readable = over_time(matched, request.options(TrendOptions).bins)
    about = about_matches(matched)
    notes = list(notes_on_matches(matched, about))
    about["width"] = None
    if width is not None:
        about["width"] = str(width)
        notes.append(f"Each bin is {width} wide.")
    return Table(
        "bins", n_bins, columns, for_reading=readable, about=about, options=matched.options, notes=notes
    )


def _supports(matched: Matched, most_bins: int) -> _Trend:
    from farpam_core.analysis.trend import support_over_time

    records = matched.matches.records
    bins = support_over_time(records, matched.matches.found, most_bins)
    columns = [
        TimeColumn("start", bins.start, dated=records.events.dated),
        Column("records", bins.n_records),
        Column("count", bins.count),
        ShareColumn("support", bins.count / bins.n_records),
    ]
    return _Trend(bins.width, len(bins.start), columns, columns)


def _rates(matched: Matched, most_bins: int) -> _Trend:
    from farpam_core.analysis.trend import rate_over_time
    from farpam_core.data.rates import rates_of

    matches = matched.matches
    assert matches.occurrences is not None
    dated = matches.records.events.dated
    bins = rate_over_time(matched.events, matches.records, matches.occurrences, most_bins)
    start = TimeColumn("start", bins.start, dated=dated)
    observed = DurationColumn("observed", bins.observed, dated=dated)
    count = Column("count", bins.count)
    support = null_column("support", len(bins.start))
    rates = rates_of(bins.count, bins.observed, dated)
    rate = RateColumn("rate", rates, dated=dated, observed=matches.records.observed)
    return _Trend(
        bins.width, len(bins.start), [start, observed, count, support, rate], [start, observed, count, rate]
    )


QUESTION = Question(
    run=trend,
    argument="pattern",
    options=(TrendOptions, MatchCountOptions),
    inherits=(MatchCountOptions,),
    is_paged=False,
    table_rows=None,
    examples=("farpam trend 'overheat -> trip' alarms.csv --period 1d --window 10m --bins 12",),
)
