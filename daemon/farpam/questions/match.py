"""`match`: the records that contain a pattern."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from farpam.query.explain import about_rates, occurrences_text
from farpam.query.option_warnings import warnings_about_match
from farpam.query.question import Question
from farpam.query.request import NewestOptions, Request
from farpam.table.columns import Column, DurationColumn, NameColumn, TimeColumn, in_order
from farpam.table.plain import Row, duration_text, plain_durations, plain_steps, plain_times, rows_of
from farpam.table.table import Table
from farpam_core.messages import Message, counted, did_you_mean
from farpam_core.options.declare import Options, option
from farpam_core.options.onsets import MatchCountOptions
from farpam_core.pattern_text import WrittenPattern
from farpam_core.times import TICKS

if TYPE_CHECKING:
    from farpam_core.analysis.match import FoundMatches
    from farpam_core.data.arrays import Int32s, Int64s
    from farpam_core.data.events import Events
    from farpam_core.data.records import Records


class PatternOptions(Options):
    pattern: WrittenPattern = option(
        WrittenPattern.parse,
        "PATTERN",
        "A pattern like 'a -> b -> c', 'a -> !b' for b not following, or 'a -> !b -> c' for no b between.",
    )


@dataclass(frozen=True)
class Matched:
    """Where a pattern is."""

    options: MatchCountOptions
    events: "Events"  #: before they were cut into records
    matches: "FoundMatches"
    controls: "FoundMatches | None"  #: with `before` or `after`: the same for the control spans


def match(request: Request) -> Table:
    """List the records that contain a pattern, each with a witness.

    Their number is the pattern's count, whether it is frequent or not; under `count_by=occurrences`, the sum
    of their occurrences is. & joins labels at one time. A label marked ! must not come between the steps
    around it or, if it is last, follow in time. For the store, the daemon's options for records apply.
    """
    matched = locate_pattern(request)
    matches = matched.matches
    if request.options(NewestOptions).newest:
        matches = matches.newest_first()
    records = matches.records
    times = records.events.midpoints
    dated = records.events.dated
    entity = NameColumn("entity", records.entity.codes[matches.found], names=records.entity.names)
    record = TimeColumn("record", records.start[matches.found], dated=dated)
    counts = [] if matches.occurrences is None else [Column("occurrences", matches.occurrences_by_record())]
    witness = Column("witness", partial(_witnesses, matches))
    span = DurationColumn("span", matches.spans(), dated=dated)
    # They are numbered, since a label may come twice or be called "entity".
    steps = [
        TimeColumn(f"{step + 1}: {label}", partial(_times_of, times, matches.rows[:, step]), dated=dated)
        for step, label in enumerate(matches.pattern.labels)
    ]
    readable: list[Column] = [entity, record, *steps] if matched.options.target else [entity, *counts, *steps]
    if len(steps) > 1:
        readable.append(span)
    absence = []
    if matches.pattern.absent is not None:
        absence = _absence(records, matches.rows, matches.pattern.absent)
        readable += in_order(absence, "deadline", "came", "pending")
    about = about_matches(matched)
    return Table(
        "matches",
        len(matches.found),
        [entity, record, *counts, witness, span, *absence],
        for_csv=[entity, record, *counts, *steps, span, *absence],
        for_reading=readable,
        about=about,
        options=matched.options,
        notes=list(notes_on_matches(matched, about)),
    )


def _witnesses(matches: "FoundMatches", rows: slice) -> list[list[Row]]:
    return witness_rows(matches.records, matches.rows[rows])


def _times_of(times: "Int64s", events: "Int32s", rows: slice) -> "Int64s":
    return times[events[rows]]


def locate_pattern(request: Request) -> Matched:
    from farpam_core.analysis.match import find_matches, find_occurrences
    from farpam_core.analysis.onsets.spans import Onsets
    from farpam_core.data.records import cut

    pattern = request.options(PatternOptions).pattern
    for sentence in warnings_about_match(pattern, request.given):
        request.inputs.warn(sentence)
    options = request.match_options(MatchCountOptions)
    events = request.events(options)
    if pattern.has_sets:
        options = replace(options, ties="together")
    limits = request.limits(options)

    def find() -> Matched:
        if options.counts_occurrences:
            return Matched(options, events, find_occurrences(cut(events, options), pattern, limits), None)
        if not options.target:
            return Matched(options, events, find_matches(cut(events, options), pattern, limits), None)
        onsets = Onsets.of(events, options)
        in_spans = find_matches(onsets.spans(), pattern, limits, end_to_end=False)
        in_controls = find_matches(onsets.controls(), pattern, limits, end_to_end=False)
        return Matched(options, events, in_spans, in_controls)

    return request.inputs.remember((pattern, options), find)


def about_matches(matched: Matched) -> Row:
    matches = matched.matches
    labels = matches.pattern.labels + matches.pattern.absent_labels
    about = {
        "pattern": str(matches.pattern),
        "steps": plain_steps(matches.pattern.steps),
        "count": matches.count,
        "records": len(matches.records),
        **_support_or_rate(matches),
        "strict_count": matches.strict_count,
        "delays": plain_durations(matches.delays()),
        "unknown_labels": [label for label in dict.fromkeys(labels) if label not in matches.records.labels],
    }
    if matched.controls is not None:
        about |= {"control_count": len(matched.controls.found), "controls": len(matched.controls.records)}
    return about


def _support_or_rate(matches: "FoundMatches") -> Row:
    from farpam_core.data.rates import rate_of

    if matches.occurrences is None:
        return {"support": _support(matches)}
    observed = matches.records.observed
    rate = rate_of(matches.count, observed, matches.records.events.dated)
    return {"support": None, "rate": rate, "observed": observed / TICKS}


def _support(matches: "FoundMatches") -> float:
    return len(matches.found) / max(len(matches.records), 1)


def notes_on_matches(matched: Matched, about: Row) -> Iterator[str]:
    """`about` is what `about_matches` gave."""
    from farpam_core.analysis.match import steps_may_overlap

    matches, options, controls = matched.matches, matched.options, matched.controls
    records = matches.records
    whole = counted(len(records), "record")
    if options.target:
        side = "before" if options.before else "after"
        whole = counted(len(records), f"span {side} an onset", f"spans {side} an onset")
    if options.counts_occurrences:
        occurrences = occurrences_text(matches.count, matches.records.observed, records.events.dated)
        yield f"{matches.pattern} has {occurrences}, in {len(matches.found):,} of {whole}."
        yield about_rates(matches.records.observed, records.events.dated)
    else:
        yield f"{matches.pattern} is in {len(matches.found):,} of {whole} ({_support(matches):.1%})."
    if controls is not None:
        n_controls = counted(len(controls.records), "control")
        yield f"It is in {len(controls.found):,} of {n_controls} ({_support(controls):.1%})."
    if steps_may_overlap(records, matches.pattern):
        yield (
            "In strict order, where the times prove that each step came before the next: "
            f"{matches.strict_count:,}."
        )
    elif options.ties == "any" and (len(matches.pattern.steps) > 1 or matches.pattern.absent):
        yield f"In strict order, where events at one time do not follow each other: {matches.strict_count:,}."
    if about["delays"]:
        delays = [duration_text(delay, records.events.dated) for delay in about["delays"]]
        yield f"Typical delays between steps: {', '.join(delays)}."
    for label in about["unknown_labels"]:
        yield _about_unknown_label(label, records)


def _about_unknown_label(label: str, records: "Records") -> Message:
    if label in records.events.label.names:
        template = "The label {label!r} is left out or renamed by `include`, `exclude` or `group`."
    elif set(label) & set("*?"):
        template = "No event has the label {label!r}: to match a glob, name it with `group`."
    else:
        template = "No event has the label {label!r}{hint}"
    return Message(template, label=label, hint=did_you_mean(label, records.labels))


def witness_rows(records: "Records", witnesses: "Int32s") -> list[list[Row]]:
    """For each witness its events, with their intervals widened by the uncertainty."""
    rows = witnesses.ravel()
    dated = records.events.dated
    times = plain_times(records.events.midpoints[rows], dated)
    columns = {
        "event": [records.labels[label] for label in records.label_of_code[records.codes[rows]].tolist()],
        "time": times,
        "earliest": times,
        "latest": times,
    }
    if records.options.clock == "time" and (records.earliest[rows] != records.latest[rows]).any():
        columns["earliest"] = plain_times(records.earliest[rows], dated)
        columns["latest"] = plain_times(records.latest[rows], dated)
    steps = rows_of(columns)
    length = witnesses.shape[1]
    return [steps[start : start + length] for start in range(0, len(steps), length)]


def _absence(records: "Records", witnesses: "Int32s", label: str) -> list[Column]:
    """When the label was due, whether the data ends before that, and when it came after all."""
    from farpam_core.analysis.match import deadlines, next_with_label

    times = records.events.midpoints
    dated = records.events.dated
    late = next_with_label(records, witnesses[:, -1], label)
    came = TimeColumn("came", times[late], dated=dated, is_missing=late < 0)
    due = deadlines(records, witnesses)
    if due is None or not len(due):
        return [Column("deadline", [None] * len(late)), Column("pending", [False] * len(late)), came]
    return [TimeColumn("deadline", due, dated=dated), Column("pending", due > times.max()), came]


def absence_columns(records: "Records", witnesses: "Int32s", label: str) -> dict[str, list[Any]]:
    """`deadline`, `pending` and `came` for each witness, as plain data."""
    return {column.name: column.values(slice(None)) for column in _absence(records, witnesses, label)}


QUESTION = Question(
    run=match,
    argument="pattern",
    options=(PatternOptions, NewestOptions, MatchCountOptions),
    inherits=(MatchCountOptions,),
    examples=(
        "farpam match 'overheat -> trip' alarms.csv --period 1d --window 10m",
        "farpam match 'triage -> !antibiotics' --state state --window 1h",
    ),
    call_help="""
        `pattern` may also be a mined pattern, or its `events`.

        >>> events = {"entity": ["x", "x", "y"], "event": ["a", "b", "a"], "time": [1, 2, 1]}
        >>> [row["entity"] for row in farpam.match("a -> b", events)]
        ['x']
    """,
)
