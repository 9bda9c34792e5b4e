"""No event for far longer than usual. Gaps go by the rhythm's clock, so a quiet night counts for little."""

from collections.abc import Iterator

import numpy as np

from farpam_core.analysis.anomalies.event_series import N_SORTS, EventSeries, entity_of, label_of, places
from farpam_core.analysis.anomalies.findings import Explanation, Findings, Runs, Sign, Trial
from farpam_core.analysis.anomalies.waits import Waits, rounded
from farpam_core.data.arrays import Int64s

#: The gaps that a series must have had: of all labels, and of one, which may well stay away for a while.
_LEAST_GAPS = 10
_LEAST_GAPS_OF_LABEL = 50
#: Alarms may stay away for days. So a series is watched only if its longest usual gap is within so many
#: periods, or so many times its median gap.
_SHORT = 1.5
#: Silences with no more events than this between them are one.
_FEW_EVENTS = 10
#: What fell silent more than so many periods before the learning ended is taken to be gone for good.
_GONE_AFTER = 7
#: While no case is open nothing is due, so cases are silent only if about so many should have begun.
_CASES_MISSED = 3


class Silences:
    def __init__(self, learned: Trial) -> None:
        self._sorts = [_Gaps(learned, series) for series in learned.series]

    def find(self, trial: Trial) -> Iterator[Findings]:
        for gaps, series in zip(self._sorts, trial.series, strict=True):
            yield gaps.find(trial, series)


class _Gaps:
    """The usual gaps of those series of one sort that report often enough."""

    def __init__(self, learned: Trial, series: EventSeries) -> None:
        setting = learned.setting
        timeline = learned.timeline
        sizes = np.diff(series.offsets)
        # A signal that gives no conditions is well, and says `silent` itself if it is not read.
        is_condition = timeline.is_condition()[timeline.label[series.rows]]
        is_watched = 2 * np.add.reduceat(is_condition, series.offsets[:-1], dtype=np.int64) < sizes
        is_watched &= series.is_its_own(timeline)
        is_watched &= sizes > (_LEAST_GAPS_OF_LABEL if series.is_of_label else _LEAST_GAPS)
        self._keys = series.keys[is_watched]
        self._first = series.time[series.offsets[:-1]][is_watched]
        self._last = series.time[series.offsets[1:] - 1][is_watched]

        place, start, stop = self._gaps(series, self._first)
        self._waits = Waits.learn(place, learned.clock.between(start, stop), len(self._keys), shortest=1)
        self._is_steady = self._waits.longest <= _SHORT * np.maximum(setting.period, self._waits.median)
        self._shortest = setting.moment
        if setting.has_cases:
            between_cases = (setting.learn_until - setting.start) // setting.n_entities
            self._shortest = max(self._shortest, _CASES_MISSED * between_cases)
        n_owners = setting.n_entities if series.is_of_entity else 1
        n_series = max(len(self._keys) / n_owners, 1)
        if not series.is_whole:
            n_series *= N_SORTS
        #: The zeros in how many gaps a record has, each of which is a chance for a long one.
        self._chances = np.log10(np.maximum(self._waits.n * n_series / max(setting.n_periods, 1), 1))

    def _gaps(self, series: EventSeries, before: Int64s) -> tuple[Int64s, Int64s, Int64s]:
        """The series, start and stop of each gap that an event ends. `before` has each one's last time."""
        place = places(series.keys, self._keys)
        start = np.roll(series.time, 1)
        start[series.offsets[:-1]] = np.append(before, 0)[place]
        place = place[series.number]
        is_gap = (place < len(self._keys)) & (series.time > start)
        return place[is_gap], start[is_gap], series.time[is_gap]

    def find(self, trial: Trial, series: EventSeries) -> Findings:
        test = f"silence of {series.name}"
        before = self._first if trial.is_rehearsal else self._last
        place, start, stop = self._gaps(series, before)
        if not trial.is_rehearsal:  # a silence that lasts beyond the learning is judged, not learned
            last = before.copy()
            np.maximum.at(last, place, stop)
            ends = place.searchsorted(np.arange(len(last)), side="right")
            place = np.insert(place, ends, np.arange(len(last)))
            start = np.insert(start, ends, last)
            stop = np.insert(stop, ends, trial.end)

        is_recent = start >= trial.after - _GONE_AFTER * trial.setting.period
        found = np.flatnonzero(is_recent & (stop - start > self._shortest) & self._is_steady[place])
        waits = trial.clock.between(start[found], stop[found])
        usual = self._waits.for_rehearsal() if trial.is_rehearsal else self._waits
        limits = usual.limits(trial.threshold(test) + self._chances)[place[found]]
        is_found = waits > limits
        found, waits, limits = found[is_found], waits[is_found], limits[is_found]
        place, start, stop = place[found], start[found], stop[found]
        due = start + rounded(np.maximum(trial.clock.time_after(start, limits) - start, self._shortest))
        score = usual.score(place, waits) - self._chances[place]
        runs = Runs.of(place, found, found, score, _FEW_EVENTS)
        last = runs.first + runs.size - 1

        def explain(index: int) -> Explanation:
            timeline = trial.timeline
            first = runs.first[index]
            label = label_of(self._keys[place[first]])
            reason = f"No {timeline.label_text(int(label))}" if series.is_of_label else "No event"
            if not series.is_of_entity:
                reason += " from any entity"
            reason += f" for {timeline.duration_text(stop[first] - start[first])}"
            if runs.size[index] > 1:
                reason += f", and hardly any for {timeline.duration_text(stop[last[index]] - start[first])}"
            if stop[last[index]] == trial.end:
                reason += " so far"
            longest = timeline.duration_text(self._waits.longest[place[first]])
            return Explanation(int(due[first]), f"{reason}; a gap is seldom longer than {longest}.")

        keys = self._keys[place[runs.first]]
        sign = Sign.SILENCE
        if series.is_of_label:
            sign = Sign.LABEL_SILENCE if series.is_of_entity else Sign.LOST_LABEL
        label = label_of(keys) if series.is_of_label else None
        return Findings(
            sign, test, entity_of(keys), start[runs.first], stop[last], runs.score, explain, label
        )
