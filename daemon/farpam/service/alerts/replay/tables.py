"""The answers of a replay: its alerts and, against incidents, their scores and those of other thresholds."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

from farpam.service.alerts.alert import Alert
from farpam.service.alerts.replay.histories import LoadedHistory
from farpam.service.alerts.replay.running import Replayed, replay, thresholds_to_try
from farpam.service.alerts.replay.scoring import Incidents, Score
from farpam.table.plain import Row, duration_text
from farpam.table.table import RowTable, Table
from farpam_core.errors import OptionError
from farpam_core.messages import counted
from farpam_core.options.onsets import MatchOptions
from farpam_core.times import TICKS, format_time, plain_time

_OF_ALERTS = (
    "began",
    "alert",
    "kind",
    "entity",
    "time",
    "severity",
    "state",
    "repeats",
    "resolved",
    "message",
)
_OF_SCORES = ("alerts", "caught", "missed", "late", "false", "false_a_week", "lead")
#: Stands for all the alerts together. No table can have this name.
_TOGETHER = "(all)"
#: No looser threshold is tried once the growth of the alerts promises more than this for the next.
_MOST_ALERTS_TRIED = 50_000
#: Growth from fewer alerts than this says little.
_FEW_ALERTS = 100


class ReplayTables:
    def __init__(
        self, alerts: Mapping[str, Alert[Any]], history: LoadedHistory, incident_options: MatchOptions | None
    ) -> None:
        self._alerts = alerts
        self._history = history
        self._incidents = None if incident_options is None else Incidents(history, incident_options)
        self._replayed = {name: self._replay(alert) for name, alert in alerts.items()}
        #: Those that are about an entity, as an incident is.
        self._scored = {name: alert for name, alert in alerts.items() if alert.has_entity}
        if self._incidents is not None and not self._scored:
            raise OptionError("`against` needs an alert that is about an entity, which `support` is not")

    def named(self, name: str, with_others: bool = False) -> Table:
        """`with_others` puts the rows of the other tables into the head of that of the alerts."""
        history = self._history
        about: Row = {
            "from": plain_time(history.start, history.dated),
            "to": plain_time(history.end, history.dated),
        }
        if with_others and self._incidents is not None:
            about |= {other: list(self.named(other)) for other in ("scores", "thresholds", "incidents")}
        rows, for_csv, for_reading, notes = {
            "alerts": self._of_alerts,
            "scores": self._of_scores,
            "incidents": self._of_incidents,
            "thresholds": self._of_thresholds,
        }[name]()
        shown: dict[str, Any] = {"lead": partial(duration_text, dated=history.dated), "false_a_week": ",.2f"}
        return RowTable(
            name,
            len(rows),
            rows.__getitem__,
            for_csv=for_csv,
            for_reading=for_reading,
            shown=shown,
            about=about,
            notes=notes,
        )

    def _replay(self, alert: Alert[Any]) -> list[Replayed]:
        try:
            return replay(alert, self._history)
        except OptionError as error:
            table = f"[alerts.{alert.name}] "
            raise error.in_configuration(table) from None

    def _score(self, alert: Alert[Any], replayed: list[Replayed]) -> Score:
        assert self._incidents is not None
        return self._incidents.score(replayed, [alert.record_options.scope])

    @cached_property
    def _scores(self) -> dict[str, Score]:
        return {name: self._score(alert, self._replayed[name]) for name, alert in self._scored.items()}

    @cached_property
    def _together(self) -> Score:
        assert self._incidents is not None
        replayed = [each for name in self._scored for each in self._replayed[name]]
        scopes = [alert.record_options.scope for alert in self._scored.values()]
        return self._incidents.score(sorted(replayed, key=lambda each: each.began), scopes)

    def _listed(self, name: str) -> list[Replayed]:
        listed = [each for each in self._replayed[name] if each.began >= self._history.from_time]
        if self._incidents is None:
            return listed
        outcomes = self._scores[name].outcomes if name in self._scored else [None] * len(listed)
        pairs = zip(listed, outcomes, strict=True)
        return [Replayed(began, row | {"outcome": outcome}) for (began, row), outcome in pairs]

    # Each gives the rows, the columns of CSV and of a table for reading, and the notes.

    def _of_alerts(self) -> "_Parts":
        replayed = [each for name in self._alerts for each in self._listed(name)]
        extra = [] if self._incidents is None else ["outcome"]
        rows = [each.row for each in sorted(replayed, key=lambda each: each.began)]
        n_by_name = Counter(row["alert"] for row in rows)
        counts = ", ".join(f"{name} {n_by_name[name]:,}" for name in self._alerts)
        readable = ["began", "alert", "repeats", "resolved", *extra, "message"]
        return (
            rows,
            [*_OF_ALERTS, *extra],
            readable,
            [f"{counted(len(rows), 'alert')} {self._span}: {counts}."],
        )

    def _of_scores(self) -> "_Parts":
        scores = self._scores | ({_TOGETHER: self._together} if len(self._scores) > 1 else {})
        rows = [{"alert": name, **score.summary()} for name, score in scores.items()]
        columns = ["alert", *_OF_SCORES]
        notes = [
            "An alert is late if it began too near to an incident, or during one. The lead is the median."
        ]
        notes += [
            f"{name} is not scored: it is about no entity." for name in self._alerts if name not in scores
        ]
        return rows, columns, columns, notes

    def _of_incidents(self) -> "_Parts":
        rows = []
        for incident, lead in self._together.leads.items():
            names = [name for name, score in self._scores.items() if score.leads.get(incident) is not None]
            row = {
                "time": plain_time(incident.time, self._history.dated),
                "entity": incident.entity,
                "event": incident.label,
                "outcome": "caught" if names else "missed",
                "caught_by": ", ".join(names),
                "lead": None if lead is None else lead / TICKS,
            }
            rows.append(row)
        n_caught = sum(row["outcome"] == "caught" for row in rows)
        columns = ["time", "entity", "event", "outcome", "caught_by", "lead"]
        return (
            rows,
            columns,
            columns,
            [f"{n_caught:,} of {counted(len(rows), 'incident')} caught, {self._span}."],
        )

    def _of_thresholds(self) -> "_Parts":
        rows = []
        notes = []
        for name, alert in self._scored.items():
            if alert.threshold is None:
                continue
            scores = {alert.threshold: self._scores[name]}
            thresholds = thresholds_to_try(alert, self._history)
            n_before = _FEW_ALERTS
            for threshold in thresholds:
                replayed = self._replay(alert.with_threshold(threshold))
                scores[threshold] = self._score(alert, replayed)
                n_expected = len(replayed) ** 2 / n_before
                n_before = max(len(replayed), _FEW_ALERTS)
                if n_expected > _MOST_ALERTS_TRIED and threshold != thresholds[-1]:
                    notes.append(
                        f"{name}: no threshold looser than {threshold:g} was tried, as it would flood."
                    )
                    break
            for threshold, score in sorted(scores.items()):
                is_own = threshold == alert.threshold
                rows.append({"alert": name, "threshold": threshold, "configured": is_own, **score.summary()})
        columns = ["alert", "threshold", "configured", *_OF_SCORES]
        return rows, columns, columns, notes if rows else ["Only limit, rate and predict have a threshold."]

    @property
    def _span(self) -> str:
        history = self._history
        return (
            f"from {format_time(history.start, history.dated)} to {format_time(history.end, history.dated)}"
        )


_Parts = tuple[list[Row], list[str], list[str], list[str]]
