"""`predict`: what is likely to come next."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from farpam.query.question import Question
from farpam.query.request import Request
from farpam.questions.backtest import backtest
from farpam.table.columns import (
    Column,
    DurationColumn,
    LabelsColumn,
    NameColumn,
    ShareColumn,
    TimeColumn,
    in_order,
)
from farpam.table.plain import Row
from farpam.table.table import Table
from farpam_core.errors import InputError, OptionError
from farpam_core.messages import Message, counted, did_you_mean
from farpam_core.options.declare import Options, flag, option
from farpam_core.options.prediction import PredictOptions
from farpam_core.options.values import text

if TYPE_CHECKING:
    from farpam_core.analysis.predict.model import Forecasts
    from farpam_core.data.arrays import Bools
    from farpam_core.data.records import Records

_READABLE = ("entity", "probability", "event", "until", "lead", "followed", "occurrences", "rule")


class EntityOptions(Options):
    of: str | None = option(text, "ENTITY", "The entity to predict for. Default: each.")


class BacktestFlag(Options):
    backtest: bool = flag("Do what `farpam backtest` does instead.")


def predict(request: Request) -> Table:
    """Say what is likely to come next, for one entity or for each.

    A probability is how often the label came within the window, of the times that the same rule was the one
    to go by. So what is given 80% should come true about 80% of the time: a backtest shows whether it does.
    The most probable come first, but those that have lapsed last.
    """
    entity = request.options(EntityOptions).of
    if request.options(BacktestFlag).backtest:
        if entity is not None:  # a command takes its first argument for the entity if it is no file
            raise OptionError("there is no file {entity!r}, and a backtest is of all entities", entity=entity)
        return backtest(request)
    if "learn_share" in request.given:
        request.inputs.warn(Message("`learn_share` is not used: it says what a backtest learns on."))
    return _predictions(request, entity)


def _predictions(request: Request, entity: str | None) -> Table:
    from farpam_core.analysis.predict import model as prediction

    options = request.options(PredictOptions)
    events = request.events(options)
    if entity is not None and entity not in events.entity.names:
        hint = did_you_mean(entity, events.entity.names)
        raise InputError("there is no entity {entity!r}{hint}", entity=entity, hint=hint)
    limits = request.limits(options)
    records = prediction.timelines(events, options)
    model = request.inputs.remember_model(options, lambda: prediction.learn(records, options, limits))
    latest = prediction.timelines(prediction.latest_events(records, entity), replace(options, min_events=1))
    min_probability = float(options.min_probability or prediction.DEFAULT_PROBABILITY)
    forecasts = prediction.predict(latest, model, min_probability, limits)
    has_lapsed = _have_lapsed(forecasts, records)
    order = has_lapsed.argsort(kind="stable")
    columns = [*_columns(forecasts.take(order), latest), Column("lapsed", has_lapsed[order])]
    about = {"entities": len(latest), "rules": len(model.then), "min_probability": min_probability}
    return Table(
        "predictions",
        len(forecasts),
        columns,
        for_reading=in_order(columns, *_READABLE),
        about=about,
        options=options,
        notes=list(_notes(has_lapsed, about, options)),
    )


def _have_lapsed(forecasts: "Forecasts", records: "Records") -> "Bools":
    """For each forecast, whether its window ended before the latest event of any entity."""
    import numpy as np

    from farpam_core.analysis.predict.moments import window_of

    shares_a_clock = records.events.dated and records.options.clock == "time"  # plain numbers may not
    if not len(forecasts) or not shares_a_clock:
        return np.zeros(len(forecasts), np.bool_)
    ages = records.latest.max() - forecasts.moments.when[forecasts.moment]
    has_lapsed: Bools = ages > window_of(records)
    return has_lapsed


def _columns(forecasts: "Forecasts", records: "Records") -> list[Column]:
    model = forecasts.model
    events = records.events
    is_timed = records.options.clock == "time"
    as_of = forecasts.moments.when[forecasts.moment]
    until = Column("until", [None] * len(as_of))
    if is_timed and records.constraints.window is not None:
        until = TimeColumn("until", as_of + records.constraints.window, dated=events.dated)
    entities = events.entity.take(forecasts.moments.first_row[forecasts.moment])
    n_chosen, n_true = model.tallies[forecasts.cell].T
    return [
        NameColumn("entity", entities.codes, names=entities.names),
        NameColumn("event", forecasts.label, names=model.labels),
        ShareColumn("probability", forecasts.probability),
        LabelsColumn("rule", model.condition[forecasts.rule], labels=model.labels),
        Column("occurrences", n_chosen),
        Column("followed", n_true),
        DurationColumn("lead", model.lead[forecasts.rule], dated=events.dated and is_timed),
        TimeColumn("as_of", as_of, dated=events.dated),
        until,
    ]


def forecast_columns(forecasts: "Forecasts", records: "Records") -> dict[str, list[Any]]:
    """The columns of `predict`, except for `lapsed`, as plain data."""
    return {column.name: column.values(slice(None)) for column in _columns(forecasts, records)}


def _notes(has_lapsed: "Bools", about: Row, options: PredictOptions) -> Iterator[str]:
    window = options.window
    reach = "later in the record" if window is None else f"within {window} of the latest event"
    yield (
        f"{counted(len(has_lapsed), 'prediction')} for {counted(about['entities'], 'entity', 'entities')}, "
        f"from {counted(about['rules'], 'rule')}: "
        f"what has a probability of {about['min_probability']:.0%} or more {reach}."
    )
    if has_lapsed.any():
        yield f"Lapsed, as the window ended before the data does: the last {has_lapsed.sum():,}."
    if window is None:
        yield Message("Give `window` to say how far to look ahead.")
    elif not len(has_lapsed):
        yield Message(
            "No rule says much after the latest events: try a lower `min_probability` or a longer `window`."
        )


QUESTION = Question(
    run=predict,
    options=(EntityOptions, PredictOptions),
    examples=(
        "farpam predict pump7 --state state --window 10m",
        "farpam predict alarms.csv --window 10m --then 'trip*'",
    ),
    command_options=(BacktestFlag,),
    optional_argument="of",
    call_arguments=("data", "of"),
    parameter_names={"of": "entity"},
)
