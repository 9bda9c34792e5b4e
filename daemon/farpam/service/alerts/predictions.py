"""Alerts on a label that becomes likely."""

from dataclasses import replace

from farpam.questions.predict import forecast_columns
from farpam.service.alerts.events import UNBOUNDED, Candidates, EventWatch
from farpam.service.alerts.learner import Learner
from farpam.service.alerts.options import Alert
from farpam.table.listing import rows_of
from farpam_core.analysis.predict import model as prediction
from farpam_core.data.arrays import Int64s
from farpam_core.data.events import Events
from farpam_core.data.present import clock
from farpam_core.options.prediction import PredictOptions
from farpam_core.pattern_text import label_text, pattern_text
from farpam_core.times import TICK_LIMIT
from farpam_storage.state import State
from farpam_storage.store.alerts.alerted import Occurrence
from farpam_storage.store.alerts.outbox import RaisedAlert
from farpam_storage.store.reader import Reader


class PredictionWatch(EventWatch):
    """An occurrence is a warning, from when it is given for as long as it stands."""

    def __init__(self, alert: Alert, state: State) -> None:
        super().__init__(alert)
        assert isinstance(alert.rules, PredictOptions)
        self._options = alert.rules
        self._learner = Learner(state, alert.job, alert.rules)

    @property
    def reach(self) -> int:
        """Three are read: for a condition, the time that its rule stays open, and a warning before."""
        if self.alert.time_limit is not None:
            return self.alert.time_limit
        return self._options.period.ticks if self._options.period else UNBOUNDED

    def due_by(self, reader: Reader, may_wait: bool) -> int | None:
        return TICK_LIMIT if self.now is not None and self._learner.is_ready(reader, may_wait) else None

    def first_to_raise(self, since: int, news_from: int, affected_from: int) -> int:
        """What a newer model makes of earlier events is no news."""
        return since

    def revised_from(self, dated: bool) -> int | None:
        """Only warnings that still stand, or a newer model would give those of the whole `max_age`."""
        news_from = self.news_from(dated)
        now = clock(dated) if dated else self.now
        if news_from is None or now is None or self.alert.time_limit is None:
            return news_from
        return max(news_from, now - self.alert.time_limit)

    def close(self) -> None:
        self._learner.close()

    def find(self, reader: Reader, events: Events) -> Candidates | None:
        if (model := self._learner.model) is None:
            return None
        records = prediction.timelines(events, replace(self._options, horizon=None))
        probability = float(self._options.min_probability or 1)
        warnings = prediction.first_warnings(records, model, probability, self.limits)
        rows = warnings.moments.first_row[warnings.moment]
        times = records.events.midpoints[rows].tolist()
        entities = records.events.entity.take(rows).tolist()
        stands_for = self.alert.time_limit or 0
        occurrences = [
            Occurrence(entity, model.labels[label], time, time + stands_for)
            for entity, label, time in zip(entities, warnings.label.tolist(), times, strict=True)
        ]

        def describe(chosen: Int64s) -> list[RaisedAlert]:
            found = []
            forecasts = rows_of(forecast_columns(warnings.take(chosen), records))
            for place, row in zip(chosen.tolist(), forecasts, strict=True):
                entity, time = row.pop("entity"), row.pop("as_of")
                message = (
                    f"{entity}: {label_text(row['event'])} is {row['probability']:.0%} likely "
                    f"within {self._options.window}, after {pattern_text(row['rule'])}"
                )
                body = {"time": time, "message": message, "details": row}
                found.append(self.raised(reader, row["event"], entity, times[place], **body))
            return found

        return Candidates(occurrences, records.events.latest[rows], describe)
