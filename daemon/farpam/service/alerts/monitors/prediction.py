"""Watches for a label to become likely."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

from farpam.query.model_age import learning_sizes
from farpam.questions.predict import forecast_columns
from farpam.service.alerts.episodes import Happening
from farpam.service.alerts.monitors.base import MonitorContext
from farpam.service.alerts.monitors.findings import FoundOccurrences
from farpam.service.alerts.monitors.history import History
from farpam.service.alerts.monitors.learner import Learner, as_learned, learn_from
from farpam.service.alerts.monitors.occurrences import OccurrenceMonitor
from farpam.service.alerts.monitors.surroundings import MARGINS_LOADED, UNBOUNDED
from farpam.service.alerts.settings import AlertSettings
from farpam.service.problems import Problem
from farpam.table.plain import rows_of
from farpam_core.analysis.predict import model as prediction
from farpam_core.data.arrays import Int64s
from farpam_core.data.events import Events
from farpam_core.data.present import last_past_tick
from farpam_core.options.prediction import PredictOptions
from farpam_core.pattern_text import label_text, pattern_text
from farpam_core.times import TICK_LIMIT, Duration
from farpam_storage.store.alerts.alerted import Occurrence
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store


class PredictionMonitor(OccurrenceMonitor):
    """An occurrence is a warning. It lasts from when it is given for as long as it stands: one window."""

    def __init__(self, alert: AlertSettings, context: MonitorContext, options: PredictOptions) -> None:
        super().__init__(alert, context)
        self._options = options
        self._learner = Learner(context.state, alert.job, options, lambda: context.count_alerts(alert.kind))
        self._relearning_problem = Problem(f"[alerts.{alert.name}] predicts from an old model", "alerts")

    def problems(self) -> list[Problem]:
        return [*super().problems(), self._relearning_problem]

    @property
    def reach(self) -> int:
        """One window, of which three are loaded from before a change.

        They hold a rule's condition, the time for which the rule then stays open, and an earlier warning.
        """
        if self.alert.time_limit is not None:
            return self.alert.time_limit
        return self._options.period.ticks if self._options.period else UNBOUNDED

    @property
    def horizon(self) -> Duration | None:
        """None, because a prediction's `horizon` limits only what is learned from."""
        return None

    def due_by(self, reader: Reader, may_wait: bool) -> int | None:
        """Checks wait while there is no model that is fit to use."""
        if self.now is None:
            return None
        is_ready = self._learner.is_ready(reader, may_wait)
        if self._learner.failure is None:
            self._relearning_problem.clear()
        else:
            self._relearning_problem.report(self._learner.failure)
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

    def close(self) -> None:
        self._learner.close()

    def replay(self, store: Store, history: History) -> None:
        """Each stretch of the history is judged by a model of what came before it, as it would have been."""
        events = history.events(self.scope.sources)
        events = events.take(self.in_scope(events))
        events = events.take(events.midpoints.argsort(kind="stable"))
        times = events.midpoints
        starts = list(dict.fromkeys(times[learning_sizes(len(events))].tolist()))
        for start, stop in pairwise([*starts, history.end + 1]):
            earlier = events.take(slice(times.searchsorted(start)))
            key = (as_learned(self._options), start)
            self._learner.model = history.remember(key, partial(learn_from, earlier, self._options))
            first, last = times.searchsorted([max(start - MARGINS_LOADED * self.margin, -TICK_LIMIT), stop])
            self.replay_on(store, events.take(slice(first, last)), start, stop - 1)

    def thresholds_to_try(self, history: History) -> list[float]:
        return [tenths / 10 for tenths in range(9, 0, -1)]

    def find(self, reader: Reader, events: Events) -> FoundOccurrences | None:
        model = self._learner.model
        if model is None:
            return None
        assert self._options.min_probability is not None
        records = prediction.timelines(events, replace(self._options, horizon=None))
        warnings = prediction.first_warnings(
            records, model, float(self._options.min_probability), self.limits
        )
        rows = warnings.moments.first_row[warnings.moment]
        times = records.events.midpoints[rows].tolist()
        entities = records.events.entity.take(rows).tolist()
        stands_for = self.alert.time_limit or 0
        occurrences = [
            Occurrence(entity, model.labels[label], first=time, last=time + stands_for)
            for entity, label, time in zip(entities, warnings.label.tolist(), times, strict=True)
        ]

        def make_alerts(indices: Int64s) -> list[Happening]:
            forecasts = rows_of(forecast_columns(warnings.take(indices), records))
            return [
                self._alert_for(reader, forecast, times[index])
                for index, forecast in zip(indices.tolist(), forecasts, strict=True)
            ]

        return FoundOccurrences(occurrences, records.events.latest[rows], make_alerts)

    def _alert_for(self, reader: Reader, forecast: dict[str, Any], ticks: int) -> Happening:
        """`forecast` is a row as `farpam predict` lists it."""
        details = dict(forecast)
        entity = details.pop("entity")
        time = details.pop("as_of")
        label = details["event"]
        message = (
            f"{entity}: {label_text(label)} is {details['probability']:.0%} likely "
            f"within {self._options.window}, after {pattern_text(details['rule'])}"
        )
        return self.make_alert(
            reader, entity=entity, ticks=ticks, key=label, time=time, message=message, details=details
        )
