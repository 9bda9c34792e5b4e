"""`predict`: what is likely to come next."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from farpam.query.choosing import with_choice
from farpam.query.question import Question
from farpam.query.request import Request
from farpam.questions.backtest import ForecastsFlag, backtest
from farpam.table.columns import Column, in_order
from farpam.table.table import Table
from farpam_core.errors import InputError, OptionError
from farpam_core.messages import Message, counted, did_you_mean
from farpam_core.options.choice import ECHO_ENDINGS
from farpam_core.options.declare import flag, option
from farpam_core.options.onsets import OnsetOptions
from farpam_core.options.prediction import PredictOptions
from farpam_core.options.search import SearchOptions
from farpam_core.options.values import text

if TYPE_CHECKING:
    from farpam_core.analysis.predict.forecasts import Forecasts
    from farpam_core.analysis.predict.moments import Moments
    from farpam_core.data.arrays import Bools, Int64s
    from farpam_core.data.events import Events

_READABLE = ("entity", "probability", "event", "until", "reasons")


class ListingOptions(SearchOptions):
    of: str | None = option(text, "ENTITY", "The entity to predict for. Default: each.")
    lapsed: bool = flag("Also list the forecasts whose window ended before the data does.")
    faults: bool = flag("Forecast only faults: the job's `before`, or else the labels that sound serious.")


class BacktestFlags(ForecastsFlag):
    backtest: bool = flag("Do what `farpam backtest` does instead.")


def predict(request: Request) -> Table:
    """Say what is likely to come next, for one entity or for each, and why.

    A forecast adds up the evidence of an entity's recent events: patterns, counts, and how long ago each
    label came. What is given 80% should come true about 80% of the time: a backtest shows whether it does.
    With `before` and `lead`, it warns of a fault's onset while there is time to act.
    """
    listing = request.options(ListingOptions)
    flags = request.options(BacktestFlags)
    if flags.backtest:
        if listing.of is not None:  # a command takes its first argument for the entity if it is no file
            raise OptionError("there is no file {name!r}, and a backtest is of all entities", name=listing.of)
        for name in ("search", "faults"):
            if name in request.given:
                raise OptionError(
                    "`{name}` chooses among forecasts, and has no part in a backtest", name=name
                )
        return backtest(request)
    if flags.forecasts:
        raise OptionError("`forecasts` needs `backtest`")
    if "learn_share" in request.given:
        request.inputs.warn(Message("`learn_share` is not used: it says what a backtest learns on."))
    return _predictions(request, listing)


def _predictions(request: Request, listing: ListingOptions) -> Table:
    import numpy as np

    from farpam.query.forecast_table import forecast_columns, learned_until, notes_on_model
    from farpam_core.analysis.predict.forecasts import forecast
    from farpam_core.analysis.predict.model import learn
    from farpam_core.analysis.predict.moments import Moments

    if listing.faults:
        request = _about_onsets_of_job(request)
    options = request.options(PredictOptions)
    events = request.events(options)
    options = with_choice(request, options, events)
    if listing.faults and not (options.before or options.then):
        options = replace(options, then=_serious_labels(events, options))
        if not options.then:
            note = Message("No label sounds like a fault: name the faults with `before`, as in a job.")
            return Table("predictions", 0, [], about={"targets": 0}, options=options, notes=[note])
    if listing.of is not None and listing.of not in events.entity.names:
        hint = did_you_mean(listing.of, events.entity.names)
        raise InputError("there is no entity {entity!r}{hint}", entity=listing.of, hint=hint)
    limits = request.limits(options)
    moments = Moments.of(events, options)
    learning = partial(learn, moments, options, limits, learned_until(options, moments))
    model = request.inputs.remember_model(replace(options, min_probability=None), learning)

    latest = _latest_of(listing.of, moments)
    is_lapsed = _have_lapsed(latest, moments)
    asked = latest if listing.lapsed else latest[~is_lapsed]
    found = forecast(model, moments, asked, options.listed_probability, limits)
    found = _searched(found, listing.search)
    has_lapsed = is_lapsed[latest.searchsorted(found.moment)]
    order = np.lexsort((-found.probability, has_lapsed))
    columns = [*forecast_columns(found.take(order)), Column("lapsed", has_lapsed[order])]
    about = {
        "entities": len(asked),
        "lapsed_entities": int(is_lapsed.sum()),
        "targets": len(model.forecasters),
        "min_probability": options.listed_probability,
    }
    notes = [*_notes(len(found), about, listing, options), *notes_on_model(model, options, events.dated)]
    readable = in_order(columns, *_READABLE)
    return Table(
        "predictions", len(found), columns, for_reading=readable, about=about, options=options, notes=notes
    )


def _about_onsets_of_job(request: Request) -> Request:
    """If the job has `before`, the same request for those onsets. Its lookback is how far to look ahead."""
    job = request.inputs.job()
    onsets = job.inherited(OnsetOptions) if job else {}
    if not onsets.get("before") or request.given.keys() & {"before", "then"}:
        return request
    onsets["window"] = onsets.pop("lookback")
    return replace(request, given=onsets | request.given)


def _serious_labels(events: "Events", options: PredictOptions) -> tuple[str, ...]:
    from farpam_core.analysis.choosing.mining import are_cases
    from farpam_core.analysis.serious import sounding_serious
    from farpam_core.data.records import cut

    mined = cut(events, options).as_mined()
    labels = sounding_serious(mined.label, are_cases(mined))
    return tuple(sorted(label for label in labels if not label.endswith(ECHO_ENDINGS)))


def _searched(forecasts: "Forecasts", search: str | None) -> "Forecasts":
    from farpam.query.forecast_table import names_of
    from farpam_core.data.search import rows_found

    return forecasts.take(rows_found(search, *names_of(forecasts)).nonzero()[0])


def _latest_of(entity: str | None, moments: "Moments") -> "Int64s":
    latest = moments.latest
    if entity is None:
        return latest
    entities = moments.records.entity.take(moments.record[latest]).tolist()
    return latest[[each == entity for each in entities]]


def _have_lapsed(asked: "Int64s", moments: "Moments") -> "Bools":
    """For each of these moments, whether its window ended before both now and any entity's latest event."""
    import numpy as np

    from farpam_core.data.present import last_past_tick

    shares_a_clock = moments.records.events.dated and moments.is_timed  # plain numbers may not
    if not len(asked) or not shares_a_clock:
        return np.zeros(len(asked), np.bool_)
    present = min(int(moments.when.max()), last_past_tick(dated=True))
    has_lapsed: Bools = present - moments.when[asked] > moments.window
    return has_lapsed


def _notes(
    n_found: int, about: dict[str, float], listing: ListingOptions, options: PredictOptions
) -> Iterator[str]:
    window = options.window
    reach = "later in the record" if window is None else f"within {window} of the latest event"
    yield (
        f"{counted(n_found, 'prediction')} for {counted(int(about['entities']), 'entity', 'entities')}: "
        f"what has a probability of {about['min_probability']:.0%} or more {reach}."
    )
    if about["lapsed_entities"]:
        idle = counted(int(about["lapsed_entities"]), "entity", "entities")
        where = (
            "Their forecasts come last." if listing.lapsed else "Give `lapsed` to list their forecasts too."
        )
        yield Message("The window of {idle} ended before the data does. " + where, idle=idle)
    if window is None:
        yield Message("Give `window` to say how far to look ahead.")
    elif about["entities"] and about["targets"] and not n_found and listing.search is None:
        yield Message("Nothing is that likely: try a lower `min_probability` or a longer `window`.")


QUESTION = Question(
    run=predict,
    options=(ListingOptions, PredictOptions),
    examples=(
        "farpam predict pump7 --state state --window 10m",
        "farpam predict alarms.csv --window 2h --before 'trip*' --lead 5m",
    ),
    command_options=(BacktestFlags,),
    optional_argument="of",
    call_arguments=("data", "of"),
    parameter_names={"of": "entity"},
)
