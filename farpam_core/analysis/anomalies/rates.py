"""Far more events than usual, or far fewer, in a period, an hour of it or a moment."""

from collections.abc import Iterator

import numpy as np

from farpam_core.analysis.anomalies.event_series import (
    LEAST_BREADTH,
    EventSeries,
    breadth,
    entity_of,
    label_of,
)
from farpam_core.analysis.anomalies.findings import Explanation, Findings, Runs, Sign, Trial
from farpam_core.analysis.anomalies.norms import Counts, Norms
from farpam_core.analysis.anomalies.timeline import figure
from farpam_core.data.arrays import Int64s
from farpam_core.messages import counted

#: A change concerns all entities if it is spread over this share of them, or over so many.
_MOST = 0.75
_WIDE = 4


class Rates:
    def __init__(self, learned: Trial) -> None:
        self._norms = [Norms(learned, series) for series in learned.series]
        self._share = np.diff(learned.timeline.offsets) / learned.setting.n_events  # of each entity

    def find(self, trial: Trial) -> Iterator[Findings]:
        for norms, series in zip(self._norms, trial.series, strict=True):
            for width in norms.dispersion:
                counts = norms.far_counts(trial, series, width)
                is_high = counts.n_events > counts.expected
                yield self._findings(trial, series, width, Sign.FLOOD, counts.take(is_high))
                yield self._findings(trial, series, width, Sign.DROP, counts.take(~is_high))

    def _findings(
        self, trial: Trial, series: EventSeries, width: int, sign: Sign, counts: Counts
    ) -> Findings:
        test = f"{sign.name} of {series.name}"
        if series.is_whole and sign is Sign.FLOOD:
            test += f" in {width}"  # a burst of an hour is no measure for a busy day
        scores = counts.scores(counts.n_events)
        is_found = scores > trial.threshold(test)
        counts, scores = counts.take(is_found), scores[is_found]
        runs = Runs.of(counts.series, counts.start, counts.start + width, scores, trial.setting.lull)

        def explain(index: int) -> Explanation | None:
            """It tells of the whole run, or of the worst of its periods."""
            first = int(runs.first[index])
            number = counts.series[first]
            span = np.array([runs.start[index], runs.stop[index]])
            all_rows = series.rows_between(number, *span)
            worst = first + int(scores[first : first + runs.size[index]].argmax())
            of_worst = counts.start[worst] + np.array([0, width])
            told = of_worst if width == trial.setting.period else span
            rows = series.rows_between(number, *told)
            usual = counts.expected[worst] * np.ptp(trial.clock.at(told)) / np.ptp(trial.clock.at(of_worst))
            if not series.is_of_entity and not self._is_widespread(trial, rows, usual):
                return None
            reason, kind = _reason(trial, series, rows, usual, np.ptp(told))
            if len(all_rows) > len(rows):
                reason += f"; in all, {len(all_rows):,} in {trial.timeline.duration_text(np.ptp(span))}"
            time = counts.start[first] + width - 1
            if sign is Sign.FLOOD:
                n_events = counts.take([first]).least_flood(trial.threshold(test))
                time = trial.timeline.time[all_rows[n_events - 1]]
            return Explanation(int(time), f"{reason}.", kind)

        keys = series.keys[counts.series[runs.first]]
        label = label_of(keys) if series.is_of_label else None
        return Findings(sign, test, entity_of(keys), runs.start, runs.stop - 1, runs.score, explain, label)

    def _is_widespread(self, trial: Trial, rows: Int64s, expected: float) -> bool:
        """Whether these events of all entities are too many or too few because of more than a few of them."""
        entities, counts = np.unique(trial.timeline.entity[rows], return_counts=True)
        n_known = len(self._share)
        if trial.setting.has_cases:
            return len(rows) < expected or breadth(counts) >= _WIDE
        if len(rows) > expected:
            usual = expected * np.append(self._share, 0)[entities.clip(max=n_known)]
            change = counts - usual
        else:
            change = expected * self._share
            change[entities[entities < n_known]] -= counts[entities < n_known]
        return breadth(change.clip(0)) >= min(max(_MOST * n_known, LEAST_BREADTH), _WIDE)


def _reason(
    trial: Trial, series: EventSeries, rows: Int64s, usual: float, ticks: int
) -> tuple[str, str | None]:
    """About the events of some time. A flood of a label that was never seen has the kind of that."""
    timeline = trial.timeline
    labels, counts = np.unique(timeline.label[rows], return_counts=True)
    commonest = int(labels[counts.argmax()])
    name = timeline.label_text(commonest)
    what = f"{name} came {counted(len(rows), 'time')}" if series.is_of_label else counted(len(rows), "event")
    reason = f"{what} in {timeline.duration_text(ticks)}"
    if len(rows) < usual:
        return f"{reason}, {len(rows) / usual:.0%} of the usual {figure(usual)}", None
    reason += f", {figure(len(rows) / usual)} times the usual {figure(usual)}"
    if series.is_of_label or 2 * counts.max() <= len(rows):
        return reason, None
    reason += f"; {counts.max():,} were {name}"
    if commonest < trial.setting.n_labels:
        return reason, None
    return f"{reason}, which never came before", Sign.NEW_LABEL.kind
