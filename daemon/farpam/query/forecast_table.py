"""Forecasts as the columns of a table, with their reasons in words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from farpam.table.columns import Column, DurationColumn, NameColumn, ShareColumn, TimeColumn, null_column
from farpam.table.plain import duration_text, plain_steps
from farpam_core.analysis.predict.features import Reach
from farpam_core.analysis.predict.forecasts import Forecasts
from farpam_core.analysis.predict.model import FEWEST_INCIDENTS, Forecaster, Model
from farpam_core.analysis.predict.moments import NO_LIMIT, Moments
from farpam_core.analysis.predict.reasons import Reason, reasons_for
from farpam_core.analysis.predict.targets import MOST_UNNAMED_TARGETS
from farpam_core.data.events import Texts
from farpam_core.messages import Message, counted
from farpam_core.options.prediction import PredictOptions
from farpam_core.pattern_text import label_text
from farpam_core.times import TICKS, parse_instant


def learned_until(options: PredictOptions, moments: Moments) -> int | None:
    """The ticks of `learn_until`."""
    events = moments.records.events
    if options.learn_until is None or not len(events):
        return None
    return parse_instant(
        options.learn_until, events.dated, options.timezone or events.timezone, "learn_until"
    )


def names_of(forecasts: Forecasts) -> tuple[Texts, Texts]:
    """The entity and the target of each."""
    moments = forecasts.moments
    entities = moments.records.entity.take(moments.record[forecasts.moment])
    targets = [each.target for each in forecasts.model.forecasters]
    return entities, Texts(forecasts.target.astype(np.int32), targets)


def brief_columns(forecasts: Forecasts) -> list[Column]:
    """`entity`, `time`, `event` and `probability`."""
    moments = forecasts.moments
    entities, targets = names_of(forecasts)
    return [
        NameColumn("entity", entities.codes, names=entities.names),
        TimeColumn("time", moments.when[forecasts.moment], dated=moments.records.events.dated),
        NameColumn("event", targets.codes, names=targets.names),
        ShareColumn("probability", forecasts.probability),
    ]


def forecast_columns(forecasts: Forecasts) -> list[Column]:
    """The columns of `predict`, except for `lapsed`."""
    moments = forecasts.moments
    dated = moments.records.events.dated
    forecasters = forecasts.model.forecasters
    entity, time, event, probability = brief_columns(forecasts)
    until = null_column("until", len(forecasts))
    if moments.is_timed and moments.window < NO_LIMIT:
        until = TimeColumn("until", time.data + moments.window, dated=dated)
    leads = np.array([each.lead or 0 for each in forecasters], np.int64)[forecasts.target]
    explanations = _Explanations(forecasts)
    return [
        entity,
        event,
        probability,
        ShareColumn("base_rate", np.array([each.base_rate for each in forecasters])[forecasts.target]),
        Column("reasons", explanations.sentences),
        Column("rule", explanations.rules),
        DurationColumn("lead", leads, dated=dated and moments.is_timed, is_missing=leads == 0),
        TimeColumn("as_of", time.data, dated=dated),
        until,
    ]


def notes_on_model(model: Model, options: PredictOptions, dated: bool) -> Iterator[str]:
    if model.forecasters and model.reach.memory < NO_LIMIT:
        yield f"The evidence reaches back {_span_text(model.reach.memory, model.reach, dated)}."
    if not model.forecasters:
        yield Message(
            "There was nothing to learn from: no event to forecast is before `learn_until` and the present."
        )
    n_plain = sum(each.trees is None for each in model.forecasters)
    if n_plain:
        yield (
            f"Only the base rate is known for {n_plain:,} of {counted(len(model.forecasters), 'target')}: "
            "there is too little data, or nothing in it foretells them."
        )
    if not options.then and len(model.forecasters) == MOST_UNNAMED_TARGETS:
        yield Message(
            "Only the {most} commonest labels are forecast: name others with `then`.",
            most=MOST_UNNAMED_TARGETS,
        )


class _Explanations:
    """Reasons cost more than forecasts do, so they are worked out only for the rows that are shown."""

    def __init__(self, forecasts: Forecasts) -> None:
        self._forecasts = forecasts
        self._found: tuple[slice, list[list[Reason]]] | None = None  # both columns ask for the same rows

    def sentences(self, rows: slice) -> list[str]:
        forecasts = self._forecasts
        dated = forecasts.moments.records.events.dated
        sentences = []
        for target, reasons in zip(forecasts.target[rows].tolist(), self._reasons(rows), strict=True):
            phrases = [_reason_text(reason, forecasts.model.reach, dated) for reason in reasons]
            sentences.append("; ".join(phrases) or _why_no_reason(forecasts.model.forecasters[target]))
        return sentences

    def rules(self, rows: slice) -> list[list[Any]]:
        """The weightiest condition that was completed within the memory, as the steps of a pattern."""
        rules = []
        for reasons in self._reasons(rows):
            completed = [each.feature.condition for each in reasons if each.value is not None]
            rules.append(plain_steps(next(filter(None, completed), ())))
        return rules

    def _reasons(self, rows: slice) -> list[list[Reason]]:
        if self._found is None or self._found[0] != rows:
            self._found = rows, reasons_for(self._forecasts.take(rows))
        return self._found[1]


def _why_no_reason(forecaster: Forecaster) -> str:
    if forecaster.trees is not None:
        return "nothing stands out"
    if forecaster.n_incidents < FEWEST_INCIDENTS:
        return f"the base rate: only {counted(forecaster.n_incidents, 'case')} to learn from"
    return "the base rate: nothing foretells it"


def _reason_text(reason: Reason, reach: Reach, dated: bool) -> str:
    condition, measure, span = reason.feature
    what = " then ".join(" with ".join(map(_label_text, step)) for step in condition)
    if reason.value is None:
        return f"no {what or 'earlier event'} {_within(reach.memory, reach, dated)}"
    if measure == "count":
        amount = f"{what} {reason.value:,} times" if what else counted(reason.value, "event")
        return f"{amount} {_within(span, reach, dated)}"
    if measure == "gap":
        return f"{duration_text(reason.value / TICKS, dated)} since the event before"
    if not reason.value:
        return f"{what}, just now"
    ago = f"{_span_text(reason.value, reach, dated)} ago"
    return f"last {what} {ago}" if reason.value > reach.window else f"{what}, {ago}"


def _label_text(label: str) -> str:
    """One that could be taken for a figure is in quotes."""
    text = label_text(label)
    return f'"{text}"' if text[:1].isdigit() else text


def _within(span: int, reach: Reach, dated: bool) -> str:
    return "so far" if span == NO_LIMIT else f"in {_span_text(span, reach, dated)}"


def _span_text(ticks: int, reach: Reach, dated: bool) -> str:
    return duration_text(ticks / TICKS, dated) if reach.is_timed else counted(ticks // TICKS, "position")
