"""Watches for anomalies. A worker learns what is usual, and each look judges the events since then afresh."""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import partial
from typing import NamedTuple

from farpam.query.model_age import rest_after
from farpam.service.alerts.episodes import Happening
from farpam.service.alerts.monitors.base import Conclusion, Monitor, MonitorContext, forgotten_among
from farpam.service.alerts.monitors.catching_up import grace_ticks
from farpam.service.alerts.monitors.history import History
from farpam.service.alerts.monitors.learner import Learner, in_stretches
from farpam.service.alerts.monitors.news import News
from farpam.service.alerts.settings import AlertSettings
from farpam.service.problems import Problem
from farpam_core.analysis.anomalies.causes import Anomaly, Cause, is_same_cause
from farpam_core.analysis.anomalies.findings import Sign
from farpam_core.analysis.anomalies.model import Model, learn
from farpam_core.analysis.anomalies.setting import extent, period_for
from farpam_core.analysis.anomalies.timeline import chosen_events
from farpam_core.data.events import Events
from farpam_core.data.present import last_past_tick
from farpam_core.options.anomalies import AnomalyOptions
from farpam_core.times import Duration, plain_time
from farpam_storage.store.alerts import alerted, recent
from farpam_storage.store.alerts.alerted import AlertedOccurrence, Occurrence
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store

#: While no event comes, it looks every so many seconds for what has become overdue.
_IDLE_LOOKS = 5.0
#: After a start or an outage, senders get at least so many seconds to bring what they held.
_CATCHING_UP = 60.0
#: Once so large a share of the events has come as history, the model is learned anew before the next look.
_MUCH_HISTORY = 0.01


class _Moment(NamedTuple):
    """When the inbox was all imported."""

    now: int
    position: int  #: of the store


class _News(NamedTuple):
    anomalies: list[Anomaly]  #: that need an alert, in order of time
    causes: list[AlertedOccurrence]  #: to be stored: new ones, and those that have lasted longer


class AnomalyMonitor(Monitor):
    """The causes that have had their alert are kept in `alerted`, each with its sign for a label.

    One that concerns all entities has the entity "". An anomaly that is a part of a kept cause is not new,
    whatever its figures have become, and whichever model found it.
    """

    def __init__(
        self, alert: AlertSettings, context: MonitorContext, options: AnomalyOptions, grace: Duration | None
    ) -> None:
        super().__init__(alert, context)
        self._options = options
        self._grace = grace
        problem = Problem(f"[alerts.{alert.name}] goes by an old model", "alerts")
        self._learner = Learner(
            context.state, alert.job, options, learn_from, context.count_learners, problem
        )
        self._n_unlearned = 0  # events that have come as history since the model was last discarded
        self._moment: _Moment | None = None
        self._judged: tuple[_Moment, Model] | None = None  # by the last look
        self._looked_at = self._rested_at = 0.0  # by the monotonic clock
        self.may_have_more = False

    def problems(self) -> list[Problem]:
        return [*super().problems(), self._learner.problem]

    @property
    def seconds_to_catch_up(self) -> float:
        return _CATCHING_UP

    @property
    def delay(self) -> int:
        return self._grace.ticks if self._grace else 0

    # On the writer's thread.

    def arm(self, store: Store) -> None:
        has_run_before = self.load_state(store).get("subject") == self.alert.subject
        super().arm(store)
        if has_run_before and self.now is None and store.is_dated() and not self.context.is_single_run:
            self.catching_up.wait(self.seconds_to_catch_up)

    def added(self, store: Store, news: News) -> bool:
        self._n_unlearned += self.count_history(news, self.news_from(news.events.dated))
        if self._has_much_history(store):
            self._moment = None  # a part of an import must be neither judged nor taken for the usual
        return False  # they are judged at the next tick, once it is known that nothing else is on its way

    def caught_up(self, store: Store, behind: Collection[str]) -> None:
        super().caught_up(store, behind)
        if self._has_much_history(store):
            self._n_unlearned = 0
            self._learner.discard()
        if self.now is not None:
            self._moment = _Moment(self.now, store.position())

    def _has_much_history(self, store: Store) -> bool:
        return self._n_unlearned > 0 and self._n_unlearned >= _MUCH_HISTORY * store.n_events()

    def reimported(self, store: Store) -> None:
        self._learner.discard()

    def clear_memory(self) -> None:
        super().clear_memory()
        self._judged = None
        self._learner.discard()

    # On the thread that looks.

    def close(self) -> None:
        self._learner.close()

    def look(self, reader: Reader, may_wait: bool) -> Conclusion | None:
        moment = self._moment
        if moment is None or not reader.n_events() or not self.suits(reader.is_dated()):
            return None
        is_ready = self._learner.is_ready(reader, may_wait)
        model = self._learner.model
        if not is_ready or model is None or not self._is_due(moment, model, may_wait):
            return None

        began = time.monotonic()
        loaded = recent.events_of(reader, None, None, model.needed_from, self.scope.sources)
        events = loaded.events.take(~loaded.is_provisional & self.in_scope(loaded.events))
        anomalies = model.find(chosen_events(events, self._options), moment.now)
        news = self._news_among(reader, anomalies, model, moment.now)
        self._judged = moment, model
        self._looked_at = time.monotonic()
        self._rested_at = self._looked_at + rest_after(self._looked_at - began)
        return partial(self._conclude, news=news) if news.causes else None

    def _is_due(self, moment: _Moment, model: Model, may_wait: bool) -> bool:
        """A look costs as much as the events since the learning, so it takes only a share of the time."""
        judged = self._judged  # the writer's thread may clear it
        if judged is None:
            return True
        if may_wait:
            return judged != (moment, model)
        judged_moment, judged_model = judged
        has_changed = moment.position != judged_moment.position or model is not judged_model
        clock = time.monotonic()
        return clock >= self._rested_at and (has_changed or clock >= self._looked_at + _IDLE_LOOKS)

    def replay(self, store: Store, history: History) -> None:
        """Each stretch of the history is judged by a model of what came before it, as it would have been."""
        events = history.events(self.scope.sources)
        events, stretches = in_stretches(events.take(self.in_scope(events)), history.end)
        times = events.midpoints
        for start, stop in stretches:
            model = learn_from(events.take(slice(times.searchsorted(start))), self._options)
            if model is not None:
                first, last = times.searchsorted([model.needed_from, stop])
                anomalies = model.find(
                    chosen_events(events.take(slice(first, last)), self._options), stop - 1
                )
                self._conclude(store, self._news_among(store, anomalies, model, stop - 1), start)

    def _news_among(self, reader: Reader, anomalies: Sequence[Anomaly], model: Model, now: int) -> _News:
        setting = model.setting
        news = _News([], [])
        dated = reader.is_dated()
        news_from = self.news_from(dated)
        if not anomalies or news_from is None:
            return news
        since = min(model.needed_from, *(each.start for each in anomalies)) - setting.lull
        kept: dict[str | None, list[AlertedOccurrence]] = defaultdict(list)
        for each in alerted.load(reader, self.alert.name, None, since):
            kept[each.occurrence.entity or None].append(each)

        for anomaly in sorted(anomalies, key=lambda each: each.time):
            related = [*kept[anomaly.entity], *kept[None]]
            same = next((each for each in related if is_same_cause(_cause(each), anomaly, setting)), None)
            if same is not None:
                before = _cause(same)
                is_own = (before.sign, before.entity) == (anomaly.sign, anomaly.entity)
                if is_own and anomaly.stop > before.stop + setting.moment:
                    news.causes.append(same._replace(occurrence=same.occurrence._replace(last=anomaly.stop)))
            elif anomaly.time >= news_from and self._is_sure(anomaly, now, dated):
                news.anomalies.append(anomaly)
                news.causes.append(_to_keep(anomaly))
            elif anomaly.sign is Sign.PEER:  # its time is that of its latest event, and would become news
                news.causes.append(_to_keep(anomaly))
        return news

    def _is_sure(self, anomaly: Anomaly, now: int, dated: bool) -> bool:
        """What rests on events that have not come waits for the `grace`, and for senders that are behind."""
        if not anomaly.sign.is_a_lack:
            return True
        return not self.catching_up.is_waiting and anomaly.time + grace_ticks(self._grace, dated) <= now

    def _conclude(self, store: Store, news: _News, not_before: int | None = None) -> None:
        """`not_before` is when the model came into use, in a replay."""
        forgotten = forgotten_among(store, {each.occurrence.entity for each in news.causes})
        causes = [each for each in news.causes if each.occurrence.entity not in forgotten]
        alerted.save(store, self.alert.name, causes)
        happenings = [self._alert_for(store, each) for each in news.anomalies]
        if not_before is not None:
            for each in happenings:
                each.began = each.last = each.until = max(each.began, not_before)
        self.raise_alerts(store, happenings)

    def _alert_for(self, reader: Reader, anomaly: Anomaly) -> Happening:
        return self.make_alert(
            reader,
            entity=anomaly.entity,
            ticks=anomaly.time,
            key=anomaly.kind,
            time=plain_time(anomaly.time, reader.is_dated()),
            message=anomaly.reason if anomaly.entity is None else f"{anomaly.entity}: {anomaly.reason}",
            details={"anomaly": anomaly.kind, "score": round(anomaly.score, 2), "reason": anomaly.reason},
        )


def _cause(kept: AlertedOccurrence) -> Cause:
    entity, sign, start, stop = kept.occurrence
    return Cause(Sign[sign], entity or None, start, stop)


def _to_keep(cause: Cause) -> AlertedOccurrence:
    occurrence = Occurrence(cause.entity or "", cause.sign.name, cause.start, cause.stop)
    return AlertedOccurrence(None, occurrence, known_until=cause.stop)


def learn_from(events: Events, options: AnomalyOptions) -> Model | None:
    """Learns up to where the period before the latest begins. None if there is no event.

    So a model changes once a period, and at least one whole period is judged before it is learned from.
    """
    events = chosen_events(events.take(events.midpoints <= last_past_tick(events.dated)), options)
    if not len(events):
        return None
    start, end = extent(events.midpoints)
    period = period_for(events, end - start)
    return learn(events, options, start, (end // period - 1) * period - 1, period)
