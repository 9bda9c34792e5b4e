"""`alarms`: the health of an alarm log."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from farpam.query.question import Question
from farpam.query.request import Request
from farpam.table.columns import Column, NameColumn, ShareColumn, TimeColumn
from farpam.table.plain import Row, duration_text
from farpam.table.table import RowTable, Table
from farpam.table.text import as_flags, shortened
from farpam_core.messages import Message, counted
from farpam_core.options.alarms import UNUSED, AlarmOptions
from farpam_core.pattern_text import label_text, pattern_text
from farpam_core.times import TICKS, format_time

if TYPE_CHECKING:
    from farpam_core.analysis.alarms.health import Health

#: The notes name so many of the alarms that begin floods.
_FIRST_OUTS_NAMED = 3
#: The measures that say what a remedy would leave, and how each is shown.
_LEFT = {"per_day": ",.1f", "peak": None, "periods_over_ten": ".2%", "floods": None, "time_in_floods": ".2%"}

#: The columns of Python and JSON, and those of CSV and for reading if they differ.
Columns = tuple[list[Column], list[Column] | None]


class AlarmTable(Table):
    """One table of an alarm log's health. `health` has all that was found."""

    def __init__(self, health: "Health", options: AlarmOptions) -> None:
        self.health = health
        columns, as_text = _TABLES[options.show](health)
        super().__init__(
            options.show,
            len(columns[0].data),
            columns,
            for_csv=as_text,
            about=_about(health),
            options=options,
            notes=list(_notes(health)),
        )
        if options.show == "measures":
            self.for_reading = _readable_measures(health).columns
        elif options.show == "labels" and health.n_alarms:
            self.preface = _readable_measures(health)


def alarms(request: Request) -> AlarmTable:
    """Measure an alarm log against ISA-18.2, and list the alarms to suppress.

    It gives the rates, the floods with their first-out alarms, the chattering, fleeting and stale alarms, the
    groups that always come together, and how many alarms would go if those were suppressed. The targets are
    for one operator, so give `entities` if the log is of several consoles.
    """
    from farpam_core.analysis.alarms.health import assess

    inputs = request.inputs
    inputs.chooses_freely = True
    options = request.options(AlarmOptions, not_inherited=UNUSED)
    events = request.events(options)
    health = inputs.remember(replace(options, show="labels"), partial(assess, events, options))
    if health.n_stray:
        warning = "left out {alarms} far from all the others in time: check their times."
        inputs.warn(Message(warning, alarms=counted(health.n_stray, "alarm")))
    table = AlarmTable(health, options)
    for chosen in inputs.read_choices:
        if chosen.choice.values:
            files = shortened(", ".join(chosen.files))
            table.tips.append(f"Read {files} with: {as_flags(chosen.choice.values)}")
    return table


def _fields(rows: Sequence[Any], *names: str) -> list[Column]:
    return [Column(name, [getattr(row, name) for row in rows]) for name in names]


def _as_sets(column: Column) -> Column:
    """Lists of names as text, in the form `a & b`."""
    return Column(column.name, [pattern_text([names]) for names in column.data], shortened)


def _labels(health: "Health") -> Columns:
    rows = health.labels
    return [
        *_fields(rows, "label", "alarms"),
        ShareColumn("share", [row.share for row in rows]),
        *_fields(rows, "chattering", "fleeting", "stale", "floods_begun", "group", "would_go", "advice"),
    ], None


def _measures(health: "Health") -> Columns:
    rows = list(health.measures.values())
    figures = [
        Column("measure", list(health.measures)),
        *_fields(rows, "value", "target", "limit", "verdict"),
    ]
    return [*figures, *_fields(rows, "title", "value_text", "target_text")], figures


def _floods(health: "Health") -> Columns:
    import numpy as np

    rows = health.floods
    numbers = [
        TimeColumn("start", np.array([row.start for row in rows], np.int64), dated=True),
        TimeColumn("end", np.array([row.end for row in rows], np.int64), dated=True),
        *_fields(rows, "size"),
    ]
    names = _fields(rows, "entities", "first_out")
    return [*numbers, *names], [*numbers, *map(_as_sets, names)]


def _groups(health: "Health") -> Columns:
    rows = health.groups
    numbers = [Column("group", [row.number for row in rows]), *_fields(rows, "times", "would_go")]
    [labels] = _fields(rows, "labels")
    return [*numbers, labels], [*numbers, _as_sets(labels)]


def _remedies(health: "Health") -> Columns:
    rows = list(health.suppression.values())
    return [
        Column("remedy", list(health.suppression)),
        *_fields(rows, "would_go"),
        ShareColumn("share", [row.share for row in rows]),
        *(Column(name, [row.left[name].value for row in rows], shown) for name, shown in _LEFT.items()),
    ], None


def _load(health: "Health") -> Columns:
    import numpy as np

    chart = health.chart
    starts = chart.start + chart.width * np.arange(len(chart.alarms))
    return [
        TimeColumn("start", starts, dated=True),
        TimeColumn("end", starts + chart.width, dated=True),
        Column("alarms", chart.alarms),
        Column("peak", chart.peak),
        Column("left", chart.left),
    ], None


def _standing(health: "Health") -> Columns:
    alarms = health.standing
    rows = (-alarms.time).argsort(kind="stable")
    return [
        NameColumn("entity", alarms.entity.codes[rows], names=alarms.entity.names),
        NameColumn("label", alarms.label.codes[rows], names=alarms.label.names),
        TimeColumn("since", alarms.time[rows], dated=True),
    ], None


_TABLES = {
    "labels": _labels,
    "measures": _measures,
    "floods": _floods,
    "groups": _groups,
    "remedies": _remedies,
    "load": _load,
    "standing": _standing,
}


def _readable_measures(health: "Health") -> Table:
    rows = [
        {"measure": each.title, "value": each.value_text, "target": each.target_text, "verdict": each.verdict}
        for each in health.measures.values()
    ]
    return RowTable.of(rows)


def _about(health: "Health") -> Row:
    has_span = health.span.ticks > 0
    return {
        "alarms": health.n_alarms,
        "from": format_time(health.span.start, dated=True) if has_span else None,
        "to": format_time(health.span.stop, dated=True) if has_span else None,
        "summary": {name: each.value for name, each in health.measures.items()},
        "would_go": {remedy: each.would_go for remedy, each in health.suppression.items()},
    }


def _notes(health: "Health") -> Iterator[str]:
    from farpam_core.analysis.alarms.load import ENOUGH_TIME

    if not health.n_alarms:
        yield "There are no alarms."
        return
    length = duration_text(health.span.ticks / TICKS, dated=True)
    entities = counted(health.n_entities, "entity", "entities")
    labels = counted(len(health.labels), "label")
    yield f"{counted(health.n_alarms, 'alarm')} of {labels} and {entities} in {length}."
    if health.n_entities > 1:
        yield Message("The targets are for one operator: `entities` narrows the log to one console.")
    if health.span.ticks < ENOUGH_TIME:
        yield "ISA-18.2 asks for at least 30 days, so take the verdicts as a first look."
    if health.measures["fleeting"].value is None:
        yield "The log does not say when alarms clear, so fleeting and stale ones are unknown."
    if health.measures["chattering"].value is None:
        yield "The times have no seconds: chattering is unknown, and the rest may be overstated."
    if health.floods:
        named = health.first_outs[:_FIRST_OUTS_NAMED]
        listed = ", ".join(f"{label_text(each.label)} ({each.floods_begun:,})" for each in named)
        yield f"Most often first out, in {counted(len(health.floods), 'flood')}: {listed}."
    yield from _about_suppression(health)


def _about_suppression(health: "Health") -> Iterator[str]:
    together = health.suppression["all"]
    if not together.would_go:
        yield "No remedy would take any alarm away."
        return
    alone = [f"{name} {each.would_go:,}" for name, each in health.suppression.items() if name != "all"]
    gone = f"{counted(together.would_go, 'alarm')} ({together.share:.1%})"
    floods = counted(int(together.left["floods"].value or 0), "flood")
    left = f"{together.left['per_day'].value_text} a day and {floods}"
    yield f"Suppression would take away {gone}, and leave {left}. Each remedy alone: {', '.join(alone)}."


QUESTION = Question(
    run=alarms,
    options=(AlarmOptions,),
    without=UNUSED,
    returns="farpam.questions.alarms.AlarmTable",
    examples=(
        "farpam alarms alarms.csv",
        "farpam alarms alarms.csv --entities 'boiler*' --show floods",
        "farpam alarms alarms.csv --format csv > to_suppress.csv",
    ),
)
