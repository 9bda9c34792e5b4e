"""`rules`: what follows what."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from farpam.query.question import Question
from farpam.query.request import Request
from farpam.table.columns import Column, DurationColumn, LabelsColumn, NameColumn, ShareColumn, in_order
from farpam.table.table import Table
from farpam_core.messages import Message, counted
from farpam_core.options.onsets import MatchOptions, OnsetOptions
from farpam_core.options.prediction import RuleOptions

if TYPE_CHECKING:
    from farpam_core.analysis.rules.find import FoundRules

_READABLE = ("confidence", "followed", "occurrences", "count", "lift", "lead", "telling", "if", "then")


def rules(request: Request) -> Table:
    """Find what follows what: "after a then b, c".

    Confidence is the share of the condition's occurrences that the label followed within the window, and lift
    is how many times chance that is. Count is of records, as in match. Telling rules come first: those that
    are clearly better than chance and than any rule with part of their condition.
    """
    from farpam_core.analysis.rules.find import find_rules

    options = request.options(RuleOptions, not_inherited=_not_inherited(request))
    found = find_rules(request.events(options), options, request.limits(options))
    listed = found.rules
    has_dated_leads = found.records.events.dated and options.clock == "time"
    columns = [
        LabelsColumn("if", listed.condition, labels=listed.labels),
        NameColumn("then", listed.then, names=listed.labels),
        Column("count", listed.count),
        Column("occurrences", listed.occurrences),
        Column("followed", listed.followed),
        ShareColumn("confidence", listed.confidence),
        Column("lift", listed.lift, ",.1f"),
        DurationColumn("lead", listed.lead, dated=has_dated_leads),
        Column("telling", listed.is_telling),
    ]
    about = {
        "records": len(found.records),
        "events": found.records.n_events,
        "min_followed": found.min_followed,
        "min_count": found.min_count,
        "min_confidence": found.min_confidence,
        "max_length": listed.max_length,
        "telling": int(listed.is_telling.sum()),
    }
    return Table(
        "rules",
        len(listed),
        columns,
        for_reading=in_order(columns, *_READABLE),
        about=about,
        options=options,
        notes=list(_notes(found, options)),
    )


def _not_inherited(request: Request) -> list[str]:
    if request.given.get("then"):  # it takes the place of the job's onsets
        is_around_onsets = bool(OnsetOptions.among(request.given))
        return [*OnsetOptions.specs(), "window"] if is_around_onsets else list(OnsetOptions.specs())
    return ["window"] if request.has_onsets else []  # around onsets, `lookback` says how far to look


def _notes(found: "FoundRules", options: RuleOptions) -> Iterator[str]:
    bounds = []
    if found.min_followed > 1:
        bounds.append(f"came true at least {counted(found.min_followed, 'time')}")
    if found.min_count > 1:
        bounds.append(f"count at least {found.min_count:,}")
    if found.min_confidence > 0:
        bounds.append(f"confidence at least {found.min_confidence:.0%}")
    bounds.append(f"length up to {found.rules.max_length}")
    whole = counted(len(found.records), "onset" if options.target else "record")
    yield f"{counted(len(found.rules), 'rule')} in {whole}: {', '.join(bounds)}."
    if len(found.rules):
        n_telling = found.rules.is_telling.sum()
        yield f"Telling, or clearly better than chance and than their parts: {n_telling:,}."
    else:
        reach = "lookback" if options.target else "window"
        yield Message("Try a lower `min_followed` or `min_confidence`, or a longer `{reach}`.", reach=reach)
    if not (options.window or options.max_gap or options.target):
        yield Message("Without a `window`, a label follows if it comes at any later time in the record.")
    if options.then and not options.target:
        yield Message(
            "`then` counts a fault's repeats too, so symptoms show up: `before` counts only its onsets."
        )


QUESTION = Question(
    run=rules,
    options=(RuleOptions,),
    inherits=(MatchOptions,),
    examples=(
        "farpam rules alarms.csv --window 10m --then 'trip*'",
        "farpam rules alarms.csv --before 'trip*' --lookback 2h --lead 5m --quiet 1h",
        "farpam rules alarms.csv --after 'valve shut' --lookback 5m --max-length 2 --sort lead",
    ),
)
