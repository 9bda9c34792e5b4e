"""The evidence that weighed most in a forecast, by the Shapley values of its features."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from farpam_core.analysis.predict.features import ANY_EVENT, NEVER, Feature, Features, Steps
from farpam_core.analysis.predict.forecasts import Forecasts
from farpam_core.data.arrays import Floats

_MOST_REASONS = 3
#: A reason adds at least this much to the log odds, and at least the next share of what the first adds.
_LEAST_WEIGHT = 0.1
_LEAST_SHARE_OF_FIRST = 0.15


class Reason(NamedTuple):
    """A feature that made the target likelier, with its value: a count, an age, or the latest gap."""

    feature: Feature
    value: int | None  #: None for the age of what has not come within the memory


def reasons_for(forecasts: Forecasts) -> list[list[Reason]]:
    """For each forecast, its main reasons, the weightiest first. A base rate has none."""
    reasons: list[list[Reason]] = [[] for _ in range(len(forecasts))]
    for number in np.unique(forecasts.target).tolist():
        forecaster = forecasts.model.forecasters[number]
        if forecaster.trees is None:
            continue
        rows = np.flatnonzero(forecasts.target == number)
        rows = rows[forecasts.moment[rows].argsort()]
        matrix = forecasts.evidence.matrix(forecaster.features, forecasts.moment[rows])
        explainer = _Explainer(forecaster.features)
        contributions = forecaster.trees.contributions(matrix)
        for row, values, weights in zip(rows.tolist(), matrix.astype(np.float64), contributions, strict=True):
            reasons[row] = explainer.reasons(values, weights)
    return reasons


class _Explainer:
    """All the features of one condition make one reason."""

    def __init__(self, features: Features) -> None:
        self._features = features
        self._columns: dict[Steps, list[int]] = defaultdict(list)  #: by condition; a label's age is its first
        for column, feature in enumerate(features.columns):
            if feature.measure != "history" and not (feature.measure == "gap" and feature.span):
                self._columns[feature.condition].append(column)
        self._is_of_condition = np.zeros((len(self._columns), len(features.columns)))
        for place, columns in enumerate(self._columns.values()):
            self._is_of_condition[place, columns] = 1

    def reasons(self, values: Floats, weights: Floats) -> list[Reason]:
        totals = dict(zip(self._columns, (self._is_of_condition @ weights).tolist(), strict=True))
        self._credit_patterns(totals, values)
        least = max(_LEAST_WEIGHT, _LEAST_SHARE_OF_FIRST * max(totals.values()))
        weighty = [condition for condition, total in totals.items() if total >= least]
        # The pace of all events mostly stands in for some of them, and tells a person least.
        weighty.sort(key=lambda condition: (condition == ANY_EVENT, -totals[condition]))
        return [self._reason(condition, values, weights) for condition in weighty[:_MOST_REASONS]]

    def _credit_patterns(self, totals: dict[Steps, float], values: Floats) -> None:
        """A pattern that has just been completed speaks for its labels and the pace. No other is a reason."""
        reach = self._features.reach
        for pattern in self._features.patterns:
            if values[self._columns[pattern][0]] >= reach.window:
                totals[pattern] = 0
            elif totals[pattern] > 0:
                parts: list[Steps] = [((label,),) for step in pattern for label in step]
                for part in filter(totals.__contains__, [*parts, ANY_EVENT]):
                    totals[pattern] += max(totals[part], 0)
                    totals[part] = 0

    def _reason(self, condition: Steps, values: Floats, weights: Floats) -> Reason:
        features = self._features.columns
        columns = self._columns[condition]
        column = max(columns, key=weights.__getitem__)
        is_count = features[column].measure == "count" and values[column] > 1
        if condition != ANY_EVENT and not is_count:
            column = columns[0]
        is_known = values[column] < np.float32(NEVER)
        return Reason(features[column], int(values[column]) if is_known else None)
