"""Runs a model over records."""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.analysis.predict.features import Evidence
from farpam_core.analysis.predict.model import Forecaster, Model
from farpam_core.analysis.predict.moments import Moments
from farpam_core.data.arrays import Bools, Floats, Int64s
from farpam_core.errors import LimitError
from farpam_core.runtime.limits import Limits
from farpam_core.runtime.threads import in_threads

#: The most pairs of a moment and a target in one answer.
MOST_FORECASTS = 100_000_000
#: Bounds the matrix of features.
_MOMENTS_AT_ONCE = 16_384


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Forecasts as columns. Each is of one target at one moment."""

    model: Model
    evidence: Evidence
    moment: Int64s
    target: Int64s  #: an index into the model's forecasters
    probability: Floats

    def __len__(self) -> int:
        return len(self.moment)

    @property
    def moments(self) -> Moments:
        return self.evidence.moments

    def take(self, rows: Bools | Int64s | slice) -> "Forecasts":
        return replace(
            self, moment=self.moment[rows], target=self.target[rows], probability=self.probability[rows]
        )


def probabilities(forecaster: Forecaster, evidence: Evidence, asked: Int64s) -> Floats:
    """At each of the asked moments, which rise."""
    found = np.full(len(asked), forecaster.base_rate)
    if forecaster.trees is not None:
        for start in range(0, len(asked), _MOMENTS_AT_ONCE):
            part = slice(start, start + _MOMENTS_AT_ONCE)
            found[part] = forecaster.trees.probabilities(evidence.matrix(forecaster.features, asked[part]))
    return found


def forecast(
    model: Model, moments: Moments, asked: Int64s, min_probability: float, limits: Limits
) -> Forecasts:
    """Those that are probable enough at the asked moments, which rise; in order of moment and target."""
    if len(asked) * len(model.forecasters) > MOST_FORECASTS:
        raise LimitError(
            "that would take more than {most:,} forecasts",
            "give `then`, or fewer events",
            most=MOST_FORECASTS,
        )
    evidence = model.evidence(moments, limits)

    def probable(forecaster: Forecaster) -> tuple[Int64s, Floats]:
        found = probabilities(forecaster, evidence, asked)
        is_listed = found >= min_probability
        return asked[is_listed], found[is_listed]

    parts = in_threads(probable, model.forecasters, limits.n_threads)
    moment = np.concatenate([asked[:0], *(listed for listed, _ in parts)])
    probability = np.concatenate([np.empty(0), *(found for _, found in parts)])
    target = np.repeat(np.arange(len(parts)), [len(listed) for listed, _ in parts])
    return Forecasts(model, evidence, moment, target, probability).take(moment.argsort(kind="stable"))
