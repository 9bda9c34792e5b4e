"""Watches for a pattern's support to rise or fall from one snapshot to a later one."""

from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from farpam.query.explain import FEW_RECORDS
from farpam.service.alerts.episodes import Happening
from farpam.service.alerts.monitors.base import Conclusion, Monitor, MonitorContext
from farpam.service.alerts.monitors.history import History
from farpam.service.alerts.monitors.news import News
from farpam.service.alerts.settings import AlertSettings
from farpam_core.analysis.counts import RARE, UNSTATED, count_of
from farpam_core.data.records import cut
from farpam_core.data.result import Result
from farpam_core.errors import OptionError
from farpam_core.matching.patterns import find
from farpam_core.options.mining import MiningOptions
from farpam_core.pattern_text import WrittenPattern
from farpam_core.times import plain_time
from farpam_storage.snapshot_cache import SnapshotKey
from farpam_storage.snapshots import SnapshotInfo, Snapshots
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store

#: Once so large a share of the events has come as history, the support is that of other data: it starts anew.
_MUCH_HISTORY = 0.01
#: A replay counts the pattern at so many times.
_N_REPLAYED = 200


class _Support(NamedTuple):
    """What one snapshot says of the pattern's count. It is stored under the names of these fields."""

    snapshot: int
    records: int
    least: int  #: the count itself if the snapshot has the pattern, and else 0
    most: int  #: the count itself, and else the highest count that the snapshot leaves out

    def is_surely_above(self, other: "_Support", share: Decimal) -> bool:
        """Whether the support is higher by this share or more, whatever the counts that are not known."""
        least_difference = Fraction(self.least, self.records) - Fraction(other.most, other.records)
        return least_difference >= Fraction(share)

    def details(self) -> dict[str, Any]:
        """As an alert shows it: with the support if that is known, and else with what it is below."""
        is_known = self.least == self.most
        return {
            "snapshot": self.snapshot,
            "records": self.records,
            "support": self.least / self.records if is_known else None,
            "below": None if is_known else (self.most + 1) / self.records,
        }

    def text(self) -> str:
        details = self.details()
        if details["support"] is None:
            return f"below {details['below']:.1%}"
        return f"{details['support']:.1%}"


class SupportMonitor(Monitor):
    """Compares each new snapshot with the support at the last alert. Its stored state also has:

    level             the `_Support` at the last alert, or at the start
    change            whether it "rose" or "fell" at the last alert
    n_history         how many events have come as history since then
    history_position  the store's position after the last of those
    """

    def __init__(
        self,
        alert: AlertSettings,
        context: MonitorContext,
        pattern: WrittenPattern,
        rises: Decimal | None,
        falls: Decimal | None,
        job_options: MiningOptions,
    ) -> None:
        super().__init__(alert, context)
        self._snapshots = Snapshots(context.state, alert.job)
        self._pattern = pattern
        self._rises = rises
        self._falls = falls
        self._job_options = job_options
        self._seen: SnapshotKey | None = None  # the latest snapshot that was compared, as it was then

    def options_changed(self, store: Store) -> None:
        self.update_state(store, level=None)

    def added(self, store: Store, news: News) -> bool:
        n_old = self.count_history(news, self.news_from(news.events.dated))
        if n_old:
            n_history = self.load_state(store).get("n_history", 0) + n_old
            self.update_state(store, n_history=n_history, history_position=store.position())
        return False

    def look(self, reader: Reader, may_wait: bool) -> Conclusion | None:
        latest = SnapshotKey.find(self._snapshots.state, self._snapshots.job)  # a confirmation changes it too
        if not latest.id or latest == self._seen:
            return None
        snapshot = latest.load()
        support = self._support_in(snapshot.info, snapshot.result)

        def conclude(store: Store) -> None:
            if support is not None:
                self._compare(store, snapshot.info, support)
            self._seen = latest

        return conclude

    def replay(self, store: Store, history: History) -> None:
        """It counts the pattern at evenly spaced events, in place of snapshots."""
        self._check_length(self._job_options.max_length)
        events = history.events(self.scope.sources)
        events = events.take(self.in_scope(events))
        if not len(events):
            return
        times = np.unique(np.quantile(events.midpoints, np.linspace(0, 1, _N_REPLAYED), method="lower"))
        for number, ticks in enumerate(times.tolist(), start=1):
            records = cut(events.take(events.midpoints <= ticks), self.alert.record_options)
            if len(records) < FEW_RECORDS:
                continue
            count = len(find(records, self._pattern.steps).records)
            threshold = self._job_options.threshold(len(records))
            least, most = (count, count) if count >= threshold else (0, threshold - 1)
            support = _Support(number, len(records), least, most)
            if self.load_state(store).get("level"):
                self._raise_if_changed(store, support, ticks)
            else:
                self._start_from(store, support)

    def _support_in(self, info: SnapshotInfo, result: Result) -> _Support | None:
        """None if the snapshot says nothing, as when it was mined under other options or has few records."""
        if result.options.meaning() != self.alert.stored_options or result.n_records < FEW_RECORDS:
            return None
        if result.options.counts_occurrences:  # from before its job was changed
            return None
        self._check_length(result.max_length)
        steps = self._pattern.steps if result.options.ties == "together" else tuple(self._pattern.labels)
        count = count_of(result, steps)
        if count == UNSTATED:
            return None
        if count != RARE:
            return _Support(info.id, result.n_records, least=count, most=count)
        # Under `top`, a pattern that is left out may tie with the last one that is kept.
        most = result.min_count - 1 if result.options.top is None else result.min_count
        return _Support(info.id, result.n_records, least=0, most=most)

    def _check_length(self, most: int | None) -> None:
        if most and len(self._pattern.labels) > most:
            raise OptionError(
                "the snapshot has no patterns longer than {length}",
                "give its job a `max_length` of {needed} or more",
                length=most,
                needed=len(self._pattern.labels),
            )

    def _compare(self, store: Store, info: SnapshotInfo, support: _Support) -> None:
        state = self.load_state(store)
        has_much_history = state.get("n_history", 0) >= _MUCH_HISTORY * info.n_events
        if not state.get("level") or has_much_history:
            is_history_mined = info.position >= state.get("history_position", 0)
            if is_history_mined:
                self._start_from(store, support)
            return
        self._raise_if_changed(store, support, store.present(self.alert.time_limit or 0, self.scope) or 0)

    def _raise_if_changed(self, store: Store, support: _Support, ticks: int) -> None:
        """A change the other way is no repeat, so it ends the alert that is firing."""
        state = self.load_state(store)
        before = _Support(**state["level"])
        change = self._change(before, support)
        if change is None:
            return
        if change != state.get("change"):
            self.episodes.resolve_all(store, ticks)
        self.raise_alerts(store, [self._alert_for(store, ticks, change, before, support)])
        self._start_from(store, support)
        self.update_state(store, change=change)

    def _start_from(self, store: Store, support: _Support) -> None:
        self.update_state(store, level=support._asdict(), n_history=0)

    def _change(self, before: _Support, after: _Support) -> str | None:
        if self._rises is not None and after.is_surely_above(before, self._rises):
            return "rose"
        if self._falls is not None and before.is_surely_above(after, self._falls):
            return "fell"
        return None

    def _alert_for(
        self, reader: Reader, ticks: int, change: str, before: _Support, after: _Support
    ) -> Happening:
        return self.make_alert(
            reader,
            entity=None,
            ticks=ticks,
            key=after.snapshot,
            time=plain_time(ticks, reader.is_dated()),
            message=f"the support of {self._pattern} {change} from {before.text()} to {after.text()}",
            details={
                "pattern": str(self._pattern),
                "change": change,
                "before": before.details(),
                "after": after.details(),
            },
        )
