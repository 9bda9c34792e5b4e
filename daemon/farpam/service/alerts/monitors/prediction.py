"""Watches for a label to become likely."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from farpam.query.forecast_table import forecast_columns
from farpam.service.alerts.episodes import Happening
from farpam.service.alerts.monitors.base import MonitorContext
from farpam.service.alerts.monitors.findings import FoundOccurrences
from farpam.service.alerts.monitors.history import History
from farpam.service.alerts.monitors.learner import Learner, in_stretches
from farpam.service.alerts.monitors.occurrences import OccurrenceMonitor
from farpam.service.alerts.monitors.surroundings import UNBOUNDED
from farpam.service.alerts.settings import AlertSettings
from farpam.service.problems import Problem
from farpam.table.plain import rows_of
from farpam_core.analysis.predict.forecasts import forecast
from farpam_core.analysis.predict.model import Model, learn
from farpam_core.analysis.predict.moments import Moments
from farpam_core.analysis.predict.targets import target_names
from farpam_core.data.arrays import Int64s
from farpam_core.data.events import Events
from farpam_core.data.present import last_past_tick
from farpam_core.options.prediction import ModelOptions, PredictOptions
from farpam_core.pattern_text import label_text
from farpam_core.runtime.limits import Limits
from farpam_core.times import TICK_LIMIT, Duration
from farpam_storage.store.alerts.alerted import Occurrence
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store


class PredictionMonitor(OccurrenceMonitor):
    """An occurrence is a forecast that is probable enough. Those within the cooldown are repeats."""

    def __init__(self, alert: AlertSettings, context: MonitorContext, options: PredictOptions) -> None:
        super().__init__(alert, context)
        self._options = options
        problem = Problem(f"[alerts.{alert.name}] predicts from an old model", "alerts")
        self._learner = Learner(
            context.state, alert.job, options, learn_from, context.count_learners, problem
        )

    def problems(self) -> list[Problem]:
        return [*super().problems(), self._learner.problem]

    @property
    def reach(self) -> int:
        """How long a warning stands. Its evidence reaches further back: see `needed_back_to`."""
        if self.alert.time_limit is not None:
            return self.alert.time_limit
        return self._options.period.ticks if self._options.period else UNBOUNDED

    @property
    def horizon(self) -> Duration | None:
        """None, because a prediction's `horizon` limits only what is learned from."""
        return None

    def needed_back_to(self, reader: Reader, entities: list[str], since: int) -> int:
        """The memory before the change. Positions are no time, and then the whole record is needed."""
        model = self._learner.model
        if model is None:
            return since
        return max(since - (model.reach.memory if model.reach.is_timed else self.reach), -TICK_LIMIT)

    def due_by(self, reader: Reader, may_wait: bool) -> int | None:
        """Checks wait while there is no model that is fit to use."""
        if self.now is None:
            return None
        is_ready = self._learner.is_ready(reader, may_wait)
        return TICK_LIMIT if is_ready else None

    def raised_from(self, since: int, news_from: int, affected_from: int) -> int:
        """From the change on. What a newer model makes of earlier events is no news."""
        return since

    def revised_from(self, dated: bool) -> int | None:
        """Only as far back as warnings still stand, or a newer model would give those of all of `max_age`."""
        news_from = self.news_from(dated)
        now = last_past_tick(dated) if dated else self.now
        if news_from is None or now is None or self.alert.time_limit is None:
            return news_from
        return max(news_from, now - self.alert.time_limit)

    def clear_memory(self) -> None:
        super().clear_memory()
        self._learner.discard()

    def close(self) -> None:
        self._learner.close()

    def replay(self, store: Store, history: History) -> None:
        """Each stretch of the history is judged by a model of what came before it, as it would have been."""
        events = history.events(self.scope.sources)
        events, stretches = in_stretches(events.take(self.in_scope(events)), history.end)
        times = events.midpoints
        for start, stop in stretches:
            earlier = events.take(slice(times.searchsorted(start)))
            key = (replace(self._options, min_probability=None), start)
            self._learner.model = history.remember(key, partial(learn_from, earlier, self._options))
            first, last = times.searchsorted([self.needed_back_to(store, [], start), stop])
            self.replay_on(store, events.take(slice(first, last)), start, stop - 1)

    def thresholds_to_try(self, history: History) -> list[float]:
        return [tenths / 10 for tenths in range(9, 0, -1)]

    def find(self, reader: Reader, events: Events, since: int) -> FoundOccurrences | None:
        model = self._learner.model
        if model is None:
            return None
        moments = Moments.of(events, replace(self._options, horizon=None))
        asked = np.flatnonzero(moments.when >= since)
        warnings = forecast(model, moments, asked, self._options.listed_probability, self.limits)
        times = moments.when[warnings.moment]
        entities = moments.records.entity.take(moments.record[warnings.moment]).tolist()
        occurrences = [
            Occurrence(entity, model.forecasters[target].target, first=time, last=time)
            for entity, target, time in zip(entities, warnings.target.tolist(), times.tolist(), strict=True)
        ]

        def make_alerts(indices: Int64s) -> list[Happening]:
            columns = forecast_columns(warnings.take(indices))
            rows = rows_of({column.name: column.values(slice(None)) for column in columns})
            return list(map(partial(self._alert_for, reader), rows, times[indices].tolist()))

        latest = moments.records.events.latest[moments.first_row[warnings.moment]]
        return FoundOccurrences(occurrences, latest, make_alerts)

    def _alert_for(self, reader: Reader, row: dict[str, Any], ticks: int) -> Happening:
        """`row` is a forecast as `farpam predict` lists it."""
        details = dict(row)
        entity = details.pop("entity")
        time = details.pop("as_of")
        label = details["event"]
        message = (
            f"{entity}: {label_text(label)} is {details['probability']:.0%} likely "
            f"within {self._options.window} ({details['reasons']})"
        )
        return self.make_alert(
            reader, entity=entity, ticks=ticks, key=label, time=time, message=message, details=details
        )


def learn_from(events: Events, options: ModelOptions) -> Model | None:
    """None if nothing can be warned of. A base rate is the same at every moment, and so is no warning."""
    moments = Moments.of(events, options)
    del events  # the moments have their own copy, and learning needs the memory
    if not target_names(moments, options):
        return None
    model = learn(moments, options, Limits.of(options))
    informed = [each for each in model.forecasters if each.trees is not None]
    return replace(model, forecasters=informed) if informed else None
