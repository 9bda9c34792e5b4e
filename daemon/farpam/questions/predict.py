"""The answers of `predict` and of its backtest."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from farpam.table.listing import (
    Listing,
    Report,
    Row,
    limits_for,
    plain_durations,
    plain_times,
    spelled,
)
from farpam_core.analysis.predict import backtest
from farpam_core.analysis.predict import model as prediction
from farpam_core.analysis.predict.model import DEFAULT_PROBABILITY, Forecasts, Model
from farpam_core.analysis.predict.moments import window_of
from farpam_core.data.arrays import Bools
from farpam_core.data.events import Events
from farpam_core.data.records import Records
from farpam_core.errors import InputError
from farpam_core.messages import counted, did_you_mean
from farpam_core.options.prediction import PredictOptions
from farpam_core.times import TICKS, format_time


@dataclass(frozen=True, eq=False, repr=False)
class Predictions(Listing):
    """The most probable first, but those that have lapsed last."""

    key = "predictions"

    forecasts: Forecasts
    records: Records  #: the latest events, which the forecasts were made from
    options: PredictOptions
    has_lapsed: Bools  #: of each: its window ended before the latest event of any entity

    def __len__(self) -> int:
        return len(self.forecasts)

    @property
    def has_dated_leads(self) -> bool:
        return self.records.events.dated and self.options.clock == "time"

    def about(self) -> Row:
        return {
            "entities": len(self.records),
            "rules": len(self.forecasts.model.then),
            "min_probability": float(self.options.min_probability or DEFAULT_PROBABILITY),
            "options": self.options.non_default(),
        }

    def columns(self, rows: slice) -> dict[str, list[Any]]:
        return forecast_columns(self.forecasts.take(rows), self.records) | {
            "lapsed": self.has_lapsed[rows].tolist()
        }

    def notes(self) -> list[str]:
        about, window = self.about(), self.options.window
        reach = "later in the record" if window is None else f"within {window} of the latest event"
        notes = [
            f"{counted(len(self), 'prediction')} for {counted(about['entities'], 'entity', 'entities')}, "
            f"from {counted(about['rules'], 'rule')}: "
            f"what has a probability of {about['min_probability']:.0%} or more {reach}."
        ]
        if n_lapsed := int(self.has_lapsed.sum()):
            notes.append(f"Lapsed, as the window ended before the data does: the last {n_lapsed:,}.")
        if window is None:
            notes.append("Give `window` to say how far to look ahead.")
        elif not len(self):
            notes.append(
                "No rule says much after the latest events: try a lower min_probability or a longer `window`."
            )
        return notes


def forecast_columns(forecasts: Forecasts, records: Records) -> dict[str, list[Any]]:
    model, events, window = forecasts.model, records.events, records.rules.window
    when = forecasts.moments.when[forecasts.moment]
    is_timed = window is not None and records.options.clock == "time"
    return {
        "entity": events.entity.take(forecasts.moments.first_row[forecasts.moment]).tolist(),
        "event": list(map(model.labels.__getitem__, forecasts.label.tolist())),
        "probability": forecasts.probability.tolist(),
        "rule": spelled(model.labels, model.condition[forecasts.rule]),
        "occurrences": model.tallies[forecasts.cell, 0].tolist(),
        "followed": model.tallies[forecasts.cell, 1].tolist(),
        "lead": plain_durations(model.lead[forecasts.rule]),
        "as_of": plain_times(when, events.dated),
        "until": plain_times(when + (window or 0), events.dated) if is_timed else [None] * len(when),
    }


def learn(events: Events, options: PredictOptions, deadline: float | None = None) -> Model:
    """The costly part of a prediction. The model holds no events, and can be used on later ones."""
    return prediction.learn(prediction.timelines(events, options), options, limits_for(options, deadline))


def find_predictions(
    events: Events,
    options: PredictOptions,
    entity: str | None = None,
    deadline: float | None = None,
    model: Model | None = None,
    progress: Report = None,
) -> Predictions:
    limits, records = limits_for(options, deadline, progress), prediction.timelines(events, options)
    latest = prediction.timelines(prediction.latest_events(records, entity), replace(options, min_events=1))
    if entity is not None and entity not in events.entity.names:
        raise InputError(f"there is no entity {entity!r}{did_you_mean(entity, events.entity.names)}")
    model = model or prediction.learn(records, options, limits)
    least = float(options.min_probability or DEFAULT_PROBABILITY)
    found = prediction.predict(latest, model, least, limits)
    has_lapsed = np.zeros(len(found), np.bool_)
    if len(found) and events.dated and options.clock == "time":  # plain numbers may be each entity's own
        has_lapsed = records.latest.max() - found.moments.when[found.moment] > window_of(records)
    order = has_lapsed.argsort(kind="stable")
    return Predictions(found.take(order), latest, options, has_lapsed[order])


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Listing):
    """A row for each method."""

    key = "methods"

    found: backtest.Backtest
    options: PredictOptions
    dated: bool

    def __len__(self) -> int:
        return len(self.found.scores)

    def about(self) -> Row:
        return {
            "learned_until": plain_times(np.array([self.found.split]), self.dated)[0],
            "learned_events": self.found.n_learned,
            "moments": self.found.n_moments,
            "targets": self.found.n_targets,
            "min_probability": self.found.min_probability,
            "calibration": self.calibration(),
            "options": self.options.non_default(),
        }

    def calibration(self) -> list[Row]:
        """For each band of probability that the rules used: what they said, and how often it came true."""
        bands = self.found.calibration
        return [
            {
                "band": f"{10 * band}-{10 * band + 10}%",
                "forecasts": int(n),
                "said": said / n,
                "came_true": true / n,
            }
            for band, (n, said, true) in enumerate(
                zip(bands.n_forecasts.tolist(), bands.n_expected.tolist(), bands.n_true.tolist(), strict=True)
            )
            if n
        ]

    def columns(self, rows: slice) -> dict[str, list[Any]]:
        scores, n_targets = self.found.scores[rows], self.found.n_targets
        return {
            "method": [each.method for each in scores],
            "warnings": [each.n_warnings for each in scores],
            "precision": [each.n_true / each.n_warnings if each.n_warnings else None for each in scores],
            "recall": [each.n_foreseen / n_targets if n_targets else None for each in scores],
            "lead": [None if each.lead is None else each.lead / TICKS for each in scores],
            "calibration_error": [each.calibration_error for each in scores],
        }

    def notes(self) -> list[str]:
        found = self.found
        return [
            f"Learned on {counted(found.n_learned, 'event')} up to {format_time(found.split, self.dated)}, "
            f"and tested at {counted(found.n_moments, 'later moment')} "
            f"with {counted(found.n_targets, 'event')} to foresee.",
            f"'rules' warns of all that has a probability of {found.min_probability:.0%} or more; "
            "the others name one label at a time.",
        ]


def run_backtest(
    events: Events, options: PredictOptions, deadline: float | None = None, progress: Report = None
) -> Scores:
    records = prediction.timelines(events, options)
    return Scores(
        backtest.backtest(records, options, limits_for(options, deadline, progress)), options, events.dated
    )
