"""Sets the alerts of a replay against incidents, which are the onsets of some labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from farpam.service.alerts.replay.histories import LoadedHistory
from farpam.service.alerts.replay.running import Replayed
from farpam_core.analysis.onsets.scoring import MISSED, Scorer, summary
from farpam_core.analysis.onsets.spans import EntityTimes, Onsets
from farpam_core.data.labels import matching, renumber
from farpam_core.errors import OptionError
from farpam_core.messages import SEE_LABELS, did_you_mean
from farpam_core.options.mining import Scope
from farpam_core.options.onsets import MatchOptions


class Incident(NamedTuple):
    time: int
    entity: str
    label: str


@dataclass(frozen=True)
class Score:
    outcomes: list[str]  #: of each alert from the history's `from_time` on
    leads: dict[Incident, int | None]  #: the ticks from the first alert that caught it; None if it was missed
    ticks_in_force: int | None  #: None for plain numbers, which have no weeks

    def summary(self) -> dict[str, Any]:
        leads = [lead for lead in self.leads.values() if lead is not None]
        totals = summary(self.outcomes, leads, len(self.leads), self.ticks_in_force)
        return {"alerts": len(self.outcomes), **totals}


class Incidents:
    def __init__(self, history: LoadedHistory, options: MatchOptions) -> None:
        """The options have the labels as `before`."""
        onsets = Onsets.of(history.events(()), options, may_be_none=True)
        labels = history.all_labels()
        for glob in options.target:
            if not matching(labels, [glob]).any():
                hint = did_you_mean(glob, labels, SEE_LABELS)
                raise OptionError("`against`: no event matches {glob!r}{hint}", glob=glob, hint=hint)
        events = onsets.events
        starts = events.take(onsets.rows[events.midpoints[onsets.rows] >= history.from_time])
        self._incidents = list(
            map(Incident, starts.midpoints.tolist(), starts.entity.tolist(), starts.label.tolist())
        )
        self._scorer = Scorer(
            incidents=EntityTimes(starts.entity.codes, starts.midpoints),
            ongoing=EntityTimes(events.entity.codes, events.midpoints).take(onsets.is_target),
            near=onsets.near,
            far=onsets.far,
            quiet=onsets.quiet,
            end=history.end,
        )
        self._entities = events.entity.names
        self._history = history

    def score(self, alerts: Sequence[Replayed], scopes: Sequence[Scope]) -> Score:
        """Only the incidents count that are in one of the alerts' scopes."""
        history = self._history
        ranges = [range(*scope.ticks(history.dated, history.timezone)) for scope in scopes]
        wanted = set()
        for scope, times in zip(scopes, ranges, strict=True):
            are_own = matching([each.entity for each in self._incidents], scope.entities or ["*"]).tolist()
            wanted |= {each for each in compress(self._incidents, are_own) if each.time in times}

        began = np.array([each.began for each in alerts], np.int64)
        entity = renumber([each.row["entity"] for each in alerts], self._entities)
        warnings = EntityTimes(entity, began)
        outcomes = self._scorer.outcomes(warnings.take(began >= history.from_time))
        leads = {
            incident: None if first == MISSED else incident.time - alerts[first].began
            for incident, first in sorted(
                zip(self._incidents, self._scorer.catchers(warnings).tolist(), strict=True)
            )
            if incident in wanted
        }
        start = max(history.start, min(times.start for times in ranges))
        end = min(history.end, max(times.stop for times in ranges))
        return Score(outcomes.tolist(), leads, max(end - start, 0) if history.dated else None)
