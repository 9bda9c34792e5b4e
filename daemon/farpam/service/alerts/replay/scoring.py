"""Sets the alerts of a replay against incidents, which are the onsets of some labels.

An alert *catches* an incident of its entity if it began from `lookback` to `lead` before the onset. An alert
of no entity can catch those of any.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, Literal, NamedTuple

from farpam.service.alerts.replay.histories import LoadedHistory
from farpam.service.alerts.replay.running import Replayed
from farpam_core.analysis.onsets.spans import Onsets
from farpam_core.data.labels import matching
from farpam_core.errors import OptionError
from farpam_core.messages import SEE_LABELS, did_you_mean
from farpam_core.options.onsets import MatchOptions
from farpam_core.times import DAY, TICKS

#: It caught an incident; came too late for one, or during one; was followed by none; or is too recent to tell.
Outcome = Literal["true", "late", "false", "open"]

_WEEK = 7 * DAY


class Incident(NamedTuple):
    time: int
    entity: str
    label: str


@dataclass(frozen=True)
class Score:
    outcomes: list[Outcome]  #: of each alert
    leads: dict[Incident, int | None]  #: the ticks from the first alert that caught it; None if it was missed

    def summary(self, history: LoadedHistory) -> dict[str, Any]:
        """As plain data. Plain numbers have no weeks."""
        leads = [lead for lead in self.leads.values() if lead is not None]
        n_false = self.outcomes.count("false")
        n_weeks = (history.end - history.start) / _WEEK
        return {
            "alerts": len(self.outcomes),
            "caught": len(leads),
            "missed": len(self.leads) - len(leads),
            "late": self.outcomes.count("late"),
            "false": n_false,
            "false_a_week": n_false / n_weeks if history.dated and n_weeks else None,
            "lead": median(leads) / TICKS if leads else None,
        }


class Incidents:
    def __init__(self, history: LoadedHistory, options: MatchOptions) -> None:
        """The options have the labels as `before`."""
        events = history.events(())
        onsets = Onsets.of(events, options, may_be_none=True)
        if not len(onsets):
            glob = options.target[0]
            hint = did_you_mean(glob, events.label.names, SEE_LABELS)
            raise OptionError("`against`: no event matches {glob!r}{hint}", glob=glob, hint=hint)
        starts = onsets.events.take(onsets.rows)
        found = map(Incident, starts.midpoints.tolist(), starts.entity.tolist(), starts.label.tolist())
        self.all = sorted(incident for incident in found if incident.time >= history.start)
        self._onsets = onsets
        self._end = history.end
        # By entity, and under None for all: the incidents, and the times of any event with their labels.
        self._incidents: dict[str | None, list[Incident]] = defaultdict(list)
        self._target_times: dict[str | None, list[int]] = defaultdict(list)
        for incident in self.all:
            for entity in (incident.entity, None):
                self._incidents[entity].append(incident)
        targets = onsets.events.take(onsets.is_target)
        for time, name in sorted(zip(targets.midpoints.tolist(), targets.entity.tolist(), strict=True)):
            for entity in (name, None):
                self._target_times[entity].append(time)

    def score(self, alerts: Sequence[Replayed], entities: Sequence[str] = ()) -> Score:
        """`alerts` are in order. Only the incidents of the entities that match these globs, if any, count."""
        is_wanted = matching([incident.entity for incident in self.all], entities or ["*"]).tolist()
        leads: dict[Incident, int | None] = {
            each: None for each, wanted in zip(self.all, is_wanted, strict=True) if wanted
        }
        outcomes = []
        for began, row in alerts:
            caught = [each for each in self._caught_by(began, row["entity"]) if each in leads]
            for incident in caught:
                if leads[incident] is None:
                    leads[incident] = incident.time - began
            outcomes.append("true" if caught else self._other_outcome(began, row["entity"]))
        return Score(outcomes, leads)

    def _caught_by(self, began: int, entity: str | None) -> list[Incident]:
        incidents = self._incidents[entity]
        first = bisect_left(incidents, began + self._onsets.near, key=lambda each: each.time)
        stop = bisect_right(incidents, began + self._onsets.far, key=lambda each: each.time)
        return incidents[first:stop]

    def _other_outcome(self, began: int, entity: str | None) -> Outcome:
        times = self._target_times[entity]
        if bisect_left(times, began - self._onsets.quiet) < bisect_left(times, began + self._onsets.near):
            return "late"
        return "open" if began + self._onsets.far > self._end else "false"
