"""Alerts on a pattern whose support rises or falls from one snapshot to a later one."""

from fractions import Fraction
from typing import Any

import numpy as np

from farpam.questions.explain import FEW_RECORDS
from farpam.service.alerts.options import Alert, stored_rules
from farpam.service.alerts.watch import Outcome, Watch
from farpam.table.listing import plain_times
from farpam_core.analysis.diff import count_of
from farpam_core.data.events import Events
from farpam_core.data.result import Result
from farpam_core.errors import OptionError
from farpam_core.pattern_text import WrittenPattern
from farpam_storage.snapshots import SnapshotInfo, Snapshots
from farpam_storage.state import State
from farpam_storage.store.alerts import states
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store

#: Once so large a share of the events has come as history, the support is that of other data: it starts anew.
_MUCH_HISTORY = 0.01

#: A snapshot's id, its records, and the least and the most that the pattern's count can be in it.
Level = dict[str, int]


class SupportWatch(Watch):
    """Its state also has `level`, at the last alert or the start, and how much history has come since."""

    def __init__(self, alert: Alert, state: State) -> None:
        super().__init__(alert)
        self._snapshots = Snapshots(state, alert.job)
        self._seen: int | None = None

    def rules_changed(self, store: Store) -> None:
        self.update_state(store, level=None)

    def added(self, store: Store, events: Events) -> bool:
        if n_history := self.count_history(events):
            n_history += states.load(store, self.alert.name).get("n_history", 0)
            self.update_state(store, n_history=n_history, history_position=store.position())
        return False

    def look(self, reader: Reader, may_wait: bool) -> Outcome | None:
        if max(self._snapshots.ids(), default=None) == self._seen:
            return None
        latest, snapshot = max(self._snapshots.ids()), self._snapshots.load()
        is_comparable = stored_rules(snapshot.result.options) == self.alert.stored_rules
        level = self._level(snapshot.info, snapshot.result) if is_comparable else None

        def conclude(store: Store) -> None:
            if level is not None:
                self._compare(store, snapshot.info, level)
            self._seen = latest

        return conclude

    @property
    def _pattern(self) -> WrittenPattern:
        assert self.alert.options.support is not None
        return self.alert.options.support

    def _level(self, info: SnapshotInfo, result: Result) -> Level | None:
        if result.n_records < FEW_RECORDS:
            return None
        if len(self._pattern.labels) > (result.max_length or len(self._pattern.labels)):
            raise OptionError(
                f"the snapshot has no patterns longer than {result.max_length}: give its job a max_length"
            )
        steps = self._pattern.steps if result.options.ties == "together" else tuple(self._pattern.labels)
        count = count_of(result, steps)
        least, most = (
            (0, result.min_count - (result.options.top is None)) if count is None else (count, count)
        )
        return {"snapshot": info.id, "records": result.n_records, "least": least, "most": most}

    def _compare(self, store: Store, info: SnapshotInfo, level: Level) -> None:
        state = states.load(store, self.alert.name)
        if not state.get("level") or state.get("n_history", 0) >= _MUCH_HISTORY * info.n_events:
            if info.position >= state.get("history_position", 0):
                self.update_state(store, level=level, n_history=0)
        elif change := self._change(state["level"], level):
            ticks = store.present(self.alert.time_limit or 0) or 0
            before, after = _described(state["level"]), _described(level)
            found = self.raised(
                store,
                info.id,
                None,
                ticks,
                time=plain_times(np.array([ticks]), info.dated)[0],
                message=f"the support of {self._pattern} {change} from {_text(before)} to {_text(after)}",
                details={"pattern": str(self._pattern), "change": change, "before": before, "after": after},
            )
            self.keep(store, [found])
            self.update_state(store, level=level, n_history=0)

    def _change(self, before: Level, after: Level) -> str | None:
        """Only what is certain: a pattern that is under the threshold may be just under it."""
        options = self.alert.options
        for change, amount, low, high in (
            ("rose", options.rises, before, after),
            ("fell", options.falls, after, before),
        ):
            if amount and Fraction(high["least"], high["records"]) - Fraction(
                low["most"], low["records"]
            ) >= Fraction(amount):
                return change
        return None


def _described(level: Level) -> dict[str, Any]:
    is_known = level["least"] == level["most"]
    return {
        "snapshot": level["snapshot"],
        "records": level["records"],
        "support": level["least"] / level["records"] if is_known else None,
        "below": None if is_known else (level["most"] + 1) / level["records"],
    }


def _text(described: dict[str, Any]) -> str:
    return (
        f"below {described['below']:.1%}" if described["support"] is None else f"{described['support']:.1%}"
    )
