"""Sets the alerts of a replay against incidents, which are the onsets of some labels.

An alert *catches* an incident of its entity if it began from `lookback` to `lead` before the onset.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from statistics import median
from typing import Any, Literal, NamedTuple

from farpam.service.alerts.replay.histories import LoadedHistory
from farpam.service.alerts.replay.running import Replayed
from farpam_core.analysis.onsets.spans import Onsets
from farpam_core.data.labels import matching
from farpam_core.errors import OptionError
from farpam_core.messages import SEE_LABELS, did_you_mean
from farpam_core.options.mining import Scope
from farpam_core.options.onsets import MatchOptions
from farpam_core.times import DAY, TICKS

#: It caught an incident; came too late for one or during one; was followed by none; or is too recent to tell.
Outcome = Literal["true", "late", "false", "open"]

_WEEK = 7 * DAY


class Incident(NamedTuple):
    time: int
    entity: str
    label: str


@dataclass(frozen=True)
class Score:
    outcomes: list[Outcome]  #: of each alert from the history's `from_time` on
    leads: dict[Incident, int | None]  #: the ticks from the first alert that caught it; None if it was missed
    n_weeks: float | None  #: in which the alerts were in force; plain numbers have no weeks

    def summary(self) -> dict[str, Any]:
        leads = [lead for lead in self.leads.values() if lead is not None]
        n_false = self.outcomes.count("false")
        return {
            "alerts": len(self.outcomes),
            "caught": len(leads),
            "missed": len(self.leads) - len(leads),
            "late": self.outcomes.count("late"),
            "false": n_false,
            "false_a_week": n_false / self.n_weeks if self.n_weeks else None,
            "lead": median(leads) / TICKS if leads else None,
        }


class Incidents:
    def __init__(self, history: LoadedHistory, options: MatchOptions) -> None:
        """The options have the labels as `before`."""
        events = history.events(())
        onsets = Onsets.of(events, options, may_be_none=True)
        labels = history.all_labels()
        for glob in options.target:
            if not matching(labels, [glob]).any():
                hint = did_you_mean(glob, labels, SEE_LABELS)
                raise OptionError("`against`: no event matches {glob!r}{hint}", glob=glob, hint=hint)
        starts = onsets.events.take(onsets.rows)
        found = map(Incident, starts.midpoints.tolist(), starts.entity.tolist(), starts.label.tolist())
        self.all = sorted(incident for incident in found if incident.time >= history.from_time)
        self._onsets = onsets
        self._history = history
        # By entity: the incidents, and the times of any event with their labels.
        self._incidents: dict[str, list[Incident]] = defaultdict(list)
        self._target_times: dict[str, list[int]] = defaultdict(list)
        for incident in self.all:
            self._incidents[incident.entity].append(incident)
        targets = onsets.events.take(onsets.is_target)
        for time, entity in sorted(zip(targets.midpoints.tolist(), targets.entity.tolist(), strict=True)):
            self._target_times[entity].append(time)

    def score(self, alerts: Sequence[Replayed], scopes: Sequence[Scope]) -> Score:
        """`alerts` are in order. Only the incidents count that are in one of their scopes."""
        history = self._history
        ranges = [range(*scope.ticks(history.dated, history.timezone)) for scope in scopes]
        wanted = set()
        for scope, times in zip(scopes, ranges, strict=True):
            are_own = matching([each.entity for each in self.all], scope.entities or ["*"]).tolist()
            wanted |= {each for each in compress(self.all, are_own) if each.time in times}
        leads: dict[Incident, int | None] = dict.fromkeys(sorted(wanted))

        outcomes = []
        for began, row in alerts:
            caught = self._caught_by(began, row["entity"])
            for incident in caught:
                if incident in leads and leads[incident] is None:
                    leads[incident] = incident.time - began
            if began >= history.from_time:
                outcomes.append("true" if caught else self._other_outcome(began, row["entity"]))

        start = max(history.start, min(times.start for times in ranges))
        end = min(history.end, max(times.stop for times in ranges))
        return Score(outcomes, leads, max(end - start, 0) / _WEEK if history.dated else None)

    def _caught_by(self, began: int, entity: str) -> list[Incident]:
        incidents = self._incidents[entity]
        first = bisect_left(incidents, began + self._onsets.near, key=lambda each: each.time)
        stop = bisect_right(incidents, began + self._onsets.far, key=lambda each: each.time)
        return incidents[first:stop]

    def _other_outcome(self, began: int, entity: str) -> Outcome:
        times = self._target_times[entity]
        if bisect_left(times, began - self._onsets.quiet) < bisect_left(times, began + self._onsets.near):
            return "late"
        return "open" if began + self._onsets.far > self._history.end else "false"
