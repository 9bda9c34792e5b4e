"""`trend`: a pattern's support over time."""

from farpam.query.question import Question
from farpam.query.request import Request
from farpam.questions.match import PatternOptions, about_matches, locate_pattern, notes_on_matches
from farpam.table.columns import Column, ShareColumn, TimeColumn
from farpam.table.table import Table
from farpam_core.options.declare import option
from farpam_core.options.onsets import MatchOptions
from farpam_core.options.values import whole


class TrendOptions(PatternOptions):
    bins: int = option(whole(2, 1000), "N", "At most this many bins. Default: 100.", default=100)


def trend(request: Request) -> Table:
    """Show a pattern's support over time.

    The records are put into bins by when they start. A bin in which none starts is left out.
    """
    from farpam_core.analysis.trend import support_over_time

    matched = locate_pattern(request)
    records = matched.matches.records
    bins = support_over_time(records, matched.matches.found, request.options(TrendOptions).bins)
    columns = [
        TimeColumn("start", bins.start, dated=records.events.dated),
        Column("records", bins.n_records),
        Column("count", bins.count),
        ShareColumn("support", bins.count / bins.n_records),
    ]
    about = about_matches(matched)
    notes = list(notes_on_matches(matched, about))
    about["width"] = None
    if bins.width is not None:
        about["width"] = str(bins.width)
        notes.append(f"Each bin is {bins.width} wide.")
    return Table("bins", len(bins.start), columns, about=about, options=matched.options, notes=notes)


QUESTION = Question(
    run=trend,
    argument="pattern",
    options=(TrendOptions, MatchOptions),
    inherits=(MatchOptions,),
    is_paged=False,
    table_rows=None,
    examples=("farpam trend 'overheat -> trip' alarms.csv --period 1d --window 10m --bins 12",),
)
