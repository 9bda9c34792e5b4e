"""`anomalies`: what departs from the usual."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING

from farpam.query.question import Question
from farpam.query.request import Request
from farpam.table.columns import Column, TimeColumn
from farpam.table.plain import duration_text
from farpam.table.table import Table
from farpam_core.messages import Message, counted
from farpam_core.options.anomalies import UNUSED, AnomalyOptions
from farpam_core.options.search import SearchOptions
from farpam_core.times import TICKS, format_time, parse_instant, plain_time

if TYPE_CHECKING:
    from farpam_core.analysis.anomalies.causes import Anomaly
    from farpam_core.analysis.anomalies.model import Model
    from farpam_core.data.events import Events

_SCREENFUL = 15
#: With fewer learned events than this, little can be called unusual.
_FEW_EVENTS = 100
#: Dates far in the future are taken for mistakes, unless fewer than this share of the events are left.
_LEAST_CREDIBLE = 0.9


def anomalies(request: Request) -> Table:
    """List what departs from the usual, the strongest first.

    It learns what is usual from the earlier events, and needs no labels, window or period. The kinds are
    new_label, rate, silence, broken, order, late, record, peer and extreme. One cause gives one row.
    """
    from farpam_core.analysis.anomalies.timeline import chosen_events

    options = request.options(AnomalyOptions, not_inherited=UNUSED)
    events = chosen_events(request.events(options), options)
    if not len(events):
        return Table(
            "anomalies", 0, _columns([], events.dated), options=options, notes=["There are no events."]
        )

    start, end = _extent(request, options, events)
    model = request.inputs.remember_model(options, partial(_learn, events, options, start, end))
    if end < model.setting.learn_until:  # the latest events were taken back since it was learned
        model = _learn(events, options, start, end)
    found = model.find(events, end)
    setting = model.setting
    about = {
        "learn_until": plain_time(setting.learn_until, events.dated),
        "until": plain_time(end, events.dated),
        "false_alarms": model.false_alarms,
        "period": None if setting.has_cases else setting.period / TICKS,
        "learned_events": setting.n_events,
        "learned_records": setting.n_records,
    }
    notes = list(_notes(model, len(found), end, events.dated))
    if not found and options.learn_until is None and setting.n_events:
        notes.append(Message("An earlier `learn_until` judges more of the data."))
    found = _searched(found, request.options(SearchOptions).search)
    columns = _columns(found, events.dated)
    return Table("anomalies", len(found), columns, about=about, options=options, notes=notes)


def _learn(events: "Events", options: AnomalyOptions, start: int, end: int) -> "Model":
    from farpam_core.analysis.anomalies.model import learn
    from farpam_core.analysis.anomalies.setting import period_for

    if options.learn_until is None:
        period = period_for(events, end - start)
        learn_until = end - period
    else:
        timezone = options.timezone or events.timezone
        learn_until = min(parse_instant(options.learn_until, events.dated, timezone, "learn_until"), end)
        period = period_for(events, (learn_until if learn_until > start else end) - start)
    return learn(events, options, start, learn_until, period)


def _extent(request: Request, options: AnomalyOptions, events: "Events") -> tuple[int, int]:
    """When the data begins and ends."""
    from farpam_core.analysis.anomalies.setting import extent
    from farpam_core.analysis.anomalies.timeline import has_conditions
    from farpam_core.data.present import last_credible_tick

    times = events.midpoints
    is_credible = times <= last_credible_tick(events.dated)
    if is_credible.mean() < _LEAST_CREDIBLE:
        is_credible[:] = True
    credible = times[is_credible]
    if has_conditions(events):  # they are few and far between, and the readings may go on long after the last
        _, stop = options.scope.ticks(events.dated, events.timezone)
        last_reading = request.inputs.last_reading(events.entity.compact().names)
        start, end = int(credible.min()), max(int(credible.max()), min(last_reading, stop - 1))
    else:
        start, end = extent(credible)
    n_stray = int(((times < start) | (times > end)).sum())
    if n_stray:
        warning = "left out {events} far from all the others in time, or in the future: check their times."
        request.inputs.warn(Message(warning, events=counted(n_stray, "event")))
    return start, end


def _searched(found: Sequence["Anomaly"], search: str | None) -> list["Anomaly"]:
    from farpam_core.data.events import Texts
    from farpam_core.data.search import rows_found

    entities = Texts.of(each.entity or "" for each in found)
    reasons = Texts.of(each.reason for each in found)
    return list(compress(found, rows_found(search, entities, reasons)))


def _columns(found: Sequence["Anomaly"], dated: bool) -> list[Column]:
    import numpy as np

    return [
        TimeColumn("time", np.array([each.time for each in found], np.int64), dated=dated),
        Column("entity", [each.entity for each in found]),
        Column("kind", [each.kind for each in found]),
        Column("score", [round(each.score, 2) for each in found], ".1f"),
        Column("reason", [each.reason for each in found]),
    ]


def _notes(model: "Model", n_found: int, end: int, dated: bool) -> Iterator[str]:
    setting = model.setting
    if end == setting.learn_until:
        yield Message("No event is later than `learn_until`, so there is nothing to judge.")
        return
    judged = duration_text((end - setting.learn_until) / TICKS, dated)
    yield f"{counted(n_found, 'anomaly', 'anomalies')} in the {judged} up to {format_time(end, dated)}."
    record = "a case" if setting.has_cases else f"{duration_text(setting.period / TICKS, dated)} of an entity"
    yield Message(
        "Learned from {events} in {records}, each {record}: `learn_until={time}` `false_alarms={share}`.",
        events=counted(setting.n_events, "event"),
        records=counted(setting.n_records, "record"),
        record=Message.verbatim(record),
        time=format_time(setting.learn_until, dated),
        share=f"{model.false_alarms:g}",
    )
    if setting.n_events < _FEW_EVENTS:
        yield "That is too few to tell much about rates, sequences or silences."
    elif model.false_alarms * setting.n_records < 1:
        yield Message("That is too few records to check `false_alarms` on, so it may be exceeded.")
    if not model.lists_each_new_label:
        yield Message(
            "New labels are common here, so not each is listed: a higher `false_alarms` lists more."
        )


QUESTION = Question(
    run=anomalies,
    options=(AnomalyOptions, SearchOptions),
    without=UNUSED,
    table_rows=_SCREENFUL,
    examples=(
        "farpam anomalies alarms.csv",
        "farpam anomalies alarms.csv --learn-until 2026-03-01 --false-alarms 1%",
    ),
    uses_readings=True,
)
