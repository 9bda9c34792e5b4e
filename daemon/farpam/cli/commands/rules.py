from functools import partial
from typing import TYPE_CHECKING

from farpam.cli.listings import note_inherited, onset_options, page_options, question_options, show_listing
from farpam.cli.options import Given, format_option, subcommand
from farpam.cli.progress import progress
from farpam.cli.source import event_source
from farpam.table.tables import Shown
from farpam_core.options.prediction import RuleOptions

if TYPE_CHECKING:
    from farpam.questions.inputs import Inputs

_COLUMNS = ("confidence", "followed", "occurrences", "count", "lift", "lead", "telling", "if", "then")


@subcommand
@format_option()
@page_options
@event_source
@onset_options
@question_options(RuleOptions, "Rules")
def command(source: "Inputs", mining: Given, page: Given, format: str) -> None:
    """Find what follows what: "after a then b, c".

    Confidence is the share of the condition's occurrences that the label followed within the window, and lift
    is how many times chance that is. Count is of records, as in match. Telling rules come first: those that
    are clearly better than chance and than any rule with part of their condition.

    \b
    farpam rules alarms.csv --window 10m --then 'trip*'
    farpam rules alarms.csv --before 'trip*' --lookback 2h --lead 5m --quiet 1h
    farpam rules alarms.csv --after 'valve shut' --lookback 5m --max-length 2 --sort lead
    """
    from farpam.questions.forecast import find_rules, options_for
    from farpam.table.listing import duration_text

    wanted = options_for(source, RuleOptions, mining)
    with progress() as report:
        rules = find_rules(source.events_for(wanted), wanted, progress=report)
    shown: Shown = {
        "confidence": ".1%",
        "lift": ",.1f",
        "lead": partial(duration_text, dated=rules.has_dated_leads),
    }
    show_listing(rules, page, format, _COLUMNS, shown)
    note_inherited(source, wanted, mining)
