"""`rules`: what follows what."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from farpam.query.choosing import with_choice
from farpam.query.conditions import Conditions
from farpam.query.question import Question
from farpam.query.request import Request
from farpam.table.columns import Column, DurationColumn, LabelColumn, ShareColumn, in_order
from farpam.table.table import Table
from farpam_core.messages import Message, counted
from farpam_core.options.onsets import MatchOptions, OnsetOptions
from farpam_core.options.rules import RuleOptions
from farpam_core.pattern_text import pattern_text

if TYPE_CHECKING:
    from farpam_core.analysis.rules.find import FoundRules

_READABLE = [
    "confidence",
    "followed",
    "occurrences",
    "count",
    "lift",
    "lead",
    "telling",
    "stands_for",
    "if",
    "then",
]
#: The notes name so many of the groups of labels that always come together.
_GROUPS_NAMED = 5


def rules(request: Request) -> Table:
    """Find what follows what: "after a then b, c".

    A condition may also be events at one time, a label that came several times, or one that has not come for
    long. Confidence is the share of its occurrences that the label followed within the window. Lift is how
    many times likelier that is than after a random time in the same entities. Count is of records, as in
    match. Telling rules come first: those that are clearly better than chance and than their parts.
    Near-copies are folded into one row.
    """
    from farpam_core.analysis.rules.find import find_rules, list_rules

    options = request.options(RuleOptions, not_inherited=_not_inherited(request))
    events = request.events(options)
    options = with_choice(request, options, events)
    limits = request.limits(options)
    counting = options.for_counting
    found = list_rules(
        request.inputs.remember(counting, partial(find_rules, events, counting, limits)), options, limits
    )
    listed = found.rules
    has_dated_leads = found.records.events.dated and options.clock == "time"
    conditions = Conditions(listed, dated=has_dated_leads)
    numbers = [
        LabelColumn("then", listed.then, names=listed.labels),
        Column("count", listed.count),
        Column("occurrences", listed.occurrences),
        Column("followed", listed.followed),
        ShareColumn("confidence", listed.confidence),
        Column("lift", listed.lift, ",.1f"),
        DurationColumn("lead", listed.lead, dated=has_dated_leads),
        Column("telling", listed.is_telling),
        Column("stands_for", found.stands_for),
        Column("followers", listed.n_ends),
    ]
    as_text = [Column("if", conditions.texts, html=conditions.html), *numbers]
    together = [
        {"labels": [listed.labels[label] for label in group.labels], "times": group.times}
        for group in found.groups
    ]
    about = {
        "records": len(found.records),
        "events": found.records.n_events,
        **found.thresholds._asdict(),
        "max_length": listed.max_length,
        "telling": int(listed.is_telling.sum()),
        "folded": found.n_folded,
        "together": together,
    }
    return Table(
        "rules",
        len(listed),
        [Column("if", conditions.steps), *numbers],
        for_csv=as_text,
        for_reading=in_order(as_text, *_READABLE),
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
    least = found.thresholds
    bounds = []
    if least.min_followed > 1:
        bounds.append(f"came true at least {counted(least.min_followed, 'time')}")
    if least.min_count > 1:
        bounds.append(f"count at least {least.min_count:,}")
    if least.min_confidence > 0:
        bounds.append(f"confidence at least {least.min_confidence:.0%}")
    bounds.append(f"length up to {found.rules.max_length}")
    whole = counted(len(found.records), "onset" if options.target else "record")
    yield f"{counted(len(found.rules), 'rule')} in {whole}: {', '.join(bounds)}."
    if len(found.rules):
        n_telling = found.rules.is_telling.sum()
        yield f"Telling, or clearly better than chance and than their parts: {n_telling:,}."
    elif options.search is None:
        reach = "lookback" if options.target else "window"
        yield Message("Try a lower `min_followed` or `min_confidence`, or a longer `{reach}`.", reach=reach)
    if found.n_folded:
        yield Message(
            "The rows also stand for {copies}: `unfold` lists those of a row, or all.",
            copies=counted(found.n_folded, "near-copy", "near-copies"),
        )
    yield from _about_groups(found)
    if not (options.window or options.max_gap or options.target):
        yield Message("Without a `window`, a label follows if it comes at any later time in the record.")
    if (options.then or options.search) and not options.target:
        yield Message(
            "`{name}` counts a fault's repeats too, so symptoms show up: `before` counts only its onsets.",
            name="then" if options.then else "search",
        )


def _about_groups(found: "FoundRules") -> Iterator[str]:
    for group in found.groups[:_GROUPS_NAMED]:
        labels = pattern_text([[found.rules.labels[label] for label in group.labels]])
        yield f"Always together, so a row about one holds for all: {labels} ({counted(group.times, 'time')})."
    if len(found.groups) > _GROUPS_NAMED:
        yield f"JSON has all {len(found.groups):,} such groups, under 'together'."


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
