"""The two conditions of a signal that are anomalies in themselves: `extreme`, and a `silent` that lasts."""

from collections.abc import Iterator

import numpy as np

from farpam_core.analysis.anomalies.event_series import key_of
from farpam_core.analysis.anomalies.findings import Explanation, Findings, Runs, Sign, Trial
from farpam_core.analysis.anomalies.waits import Waits
from farpam_core.data.arrays import Int64s
from farpam_core.data.events import Texts
from farpam_core.messages import counted

#: A signal that often falls silent must be so for this many times its longest usual silence.
_LEAST_RATIO = 2


class Signals:
    def __init__(self, learned: Trial) -> None:
        timeline = learned.timeline
        rows, stop = _silences(learned)
        lengths = (stop - timeline.time[rows]).astype(float)
        # The last group stands for the labels that are not known.
        n_groups = learned.setting.n_labels + 1
        self._silences = Waits.learn(timeline.label[rows].astype(np.int64), lengths, n_groups, shortest=0)
        self._n_events = np.bincount(timeline.label, minlength=n_groups)

    def find(self, trial: Trial) -> Iterator[Findings]:
        if not trial.is_rehearsal:
            yield self._extremes(trial)
            yield self._long_silences(trial)

    def _extremes(self, trial: Trial) -> Findings:
        timeline = trial.timeline
        setting = trial.setting
        rows = np.flatnonzero(
            timeline.is_condition("extreme")[timeline.label] & (timeline.time > trial.after)
        )
        time = timeline.time[rows]
        n_earlier = self._n_events[timeline.label[rows].clip(max=setting.n_labels)]
        score = trial.least_score + 1 / (n_earlier + 1)
        runs = Runs.of(timeline.entity[rows], time, time, score, setting.lull)

        def explain(index: int) -> Explanation:
            first = runs.first[index]
            names = _signals_text(trial, rows[first : first + runs.size[index]])
            reason = f"{names} went beyond anything read before"
            if runs.size[index] > 1:
                length = timeline.duration_text(runs.stop[index] - runs.start[index])
                return Explanation(int(time[first]), f"{reason}: {runs.size[index]:,} extremes in {length}.")
            earlier = counted(int(n_earlier[first]), "extreme")
            return Explanation(int(time[first]), f"{reason}; it had {earlier} in the time that was learned.")

        entity = timeline.entity[rows[runs.first]]
        # The conditions that come with an extreme may show well before it, or after.
        start, stop = runs.start - setting.lull, runs.stop + setting.lull
        return Findings(Sign.EXTREME, None, entity, start, stop, runs.score + np.log10(runs.size), explain)

    def _long_silences(self, trial: Trial) -> Findings:
        timeline = trial.timeline
        rows, stop = _silences(trial)
        start = timeline.time[rows]
        longest = self._silences.longest[timeline.label[rows].clip(max=trial.setting.n_labels)]
        due = start + (_LEAST_RATIO * longest).astype(np.int64)
        found = np.flatnonzero((due <= stop) & (due > trial.after))
        found = found[np.lexsort((start[found], timeline.entity[rows[found]]))]
        rows, start, stop, due, longest = (each[found] for each in (rows, start, stop, due, longest))
        score = trial.least_score + np.log10(2 + (stop - due) / trial.setting.moment)
        runs = Runs.of(timeline.entity[rows], start, stop, score, 0)

        def explain(index: int) -> Explanation:
            first = runs.first[index]
            names = _signals_text(trial, rows[first : first + runs.size[index]])
            length = timeline.duration_text(runs.stop[index] - runs.start[index])
            reason = f"Readings of {names} were overdue for {length}"
            if runs.stop[index] == trial.end:
                reason += " so far"
            if longest[first]:
                reason += f"; a silence is seldom longer than {timeline.duration_text(longest[first])}"
            return Explanation(int(due[first]), f"{reason}.")

        entity = timeline.entity[rows[runs.first]]
        return Findings(Sign.SILENCE, None, entity, runs.start, runs.stop, runs.score, explain)


def _silences(trial: Trial) -> tuple[Int64s, Int64s]:
    """The rows with `silent`, and when each one's signal next had a condition, or else the end."""
    timeline = trial.timeline
    signal = Texts.of(label.rpartition(":")[0] for label in timeline.labels).codes
    rows = np.flatnonzero(timeline.is_condition()[timeline.label])
    keys = key_of(timeline.entity[rows], signal[timeline.label[rows]])
    order = keys.argsort(kind="stable")
    rows = rows[order]
    has_next = np.diff(keys[order], append=-1) == 0
    stop = np.where(has_next, np.roll(timeline.time[rows], -1), trial.end)
    is_silent = timeline.is_condition("silent")[timeline.label[rows]]
    return rows[is_silent], stop[is_silent]


def _signals_text(trial: Trial, rows: Int64s) -> str:
    """Names the signals of some conditions."""
    labels = dict.fromkeys(trial.timeline.label[rows].tolist())
    names = [trial.timeline.label_text(label).rpartition(":")[0] + '"' for label in labels]
    if len(names) > 3:
        return f"{names[0]}, {names[1]} and {len(names) - 2:,} other signals"
    return " and ".join(names)
