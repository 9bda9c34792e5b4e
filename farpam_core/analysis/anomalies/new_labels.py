"""A label that the learned events never had."""

from collections.abc import Iterator

import numpy as np

from farpam_core.analysis.anomalies.event_series import ALL, key_of, label_of
from farpam_core.analysis.anomalies.findings import Explanation, Findings, Sign, Trial
from farpam_core.data.arrays import Bools, Int64s, first_of_each
from farpam_core.messages import counted

NEW_LABEL_TEST = "new label"
#: A machine that seldom has an event still shows this many times a period that a label does not come.
_CHANCES_IN_PERIOD = 24


class NewLabels:
    """A case has one finding for all its new labels. Among machines, each new label is one finding."""

    def __init__(self, learned: Trial) -> None:
        setting = learned.setting
        n_chances = 0 if setting.has_cases else _CHANCES_IN_PERIOD * setting.n_records
        self._rarity = np.log10(max(setting.n_events, n_chances)) if setting.n_events else -np.inf

    def find(self, trial: Trial) -> Iterator[Findings]:
        timeline = trial.timeline
        rows = _new_rows(trial)
        group = (timeline.entity if trial.setting.has_cases else timeline.label)[rows]
        order = np.lexsort((timeline.time[rows], group))
        rows = rows[order]
        first = first_of_each(group[order])
        size = np.diff(first, append=len(rows))
        entity = timeline.entity[rows]
        is_shared = np.minimum.reduceat(entity, first) != np.maximum.reduceat(entity, first)
        score = self._rarity + np.log10(size)

        # A signal has done its own learning, so the first time that it is in a condition is always news.
        is_condition = timeline.is_condition()[timeline.label[rows[first]]]
        score = np.where(is_condition, np.maximum(score, trial.least_score), score)
        is_found = np.where(is_condition, not trial.is_rehearsal, score > trial.threshold(NEW_LABEL_TEST))
        if trial.setting.has_cases and not trial.is_rehearsal:
            is_found |= np.logical_or.reduceat(_is_spreading(trial, rows), first)
        first, size, is_shared = first[is_found], size[is_found], is_shared[is_found]
        is_condition = is_condition[is_found]
        start = timeline.time[rows[first]]

        def explain(index: int) -> Explanation:
            own = rows[first[index] : first[index] + size[index]]
            return Explanation(int(start[index]), _reason(trial, own, is_condition[index]))

        owner = np.where(is_shared, ALL, entity[first])
        yield Findings(Sign.NEW_LABEL, NEW_LABEL_TEST, owner, start, start, score[is_found], explain)


def n_with_new_labels(learned: Trial) -> int:
    """How many of the learned records have a label that no other has."""
    rows = _new_rows(learned)
    return len(np.unique(learned.setting.records(learned.timeline.entity[rows], learned.timeline.time[rows])))


def _new_rows(trial: Trial) -> Int64s:
    """In a rehearsal, a label is new if only one record has it."""
    timeline = trial.timeline
    setting = trial.setting
    is_new = np.arange(len(timeline.labels)) >= setting.n_labels
    if trial.is_rehearsal:
        rows = timeline.by_label
        first = first_of_each(timeline.label[rows])
        record = setting.records(timeline.entity[rows], timeline.time[rows])
        is_new = np.minimum.reduceat(record, first) == np.maximum.reduceat(record, first)
    is_new &= timeline.is_counted
    return np.flatnonzero(is_new[timeline.label])


def _is_spreading(trial: Trial, rows: Int64s) -> Bools:
    """For each of these events, whether its new label is in too many cases to have missed all the learned
    ones by chance. Such a label is news even where rare ones are usual."""
    timeline = trial.timeline
    pairs = np.unique(key_of(timeline.entity[rows], timeline.label[rows]))
    n_with = np.bincount(label_of(pairs))[timeline.label[rows]]
    n_judged = int(np.count_nonzero(np.diff(timeline.offsets)))
    score_of_one = np.log10(1 + trial.setting.n_entities / max(n_judged, 1))
    is_spreading: Bools = (n_with - 1) * score_of_one > trial.least_score
    return is_spreading


def _reason(trial: Trial, rows: Int64s, is_condition: bool) -> str:
    timeline = trial.timeline
    labels = timeline.label[rows].tolist()
    reason = f"{timeline.label_text(labels[0])} came {counted(labels.count(labels[0]), 'time')}"
    n_entities = len(set(timeline.entity[rows].tolist()))
    if n_entities > 1:
        reason += f" on {n_entities:,} entities"
    n_others = len(set(labels)) - 1
    if n_others:
        reason += f", with {counted(n_others, 'other new label')}"
    if is_condition:
        return f"{reason}, and never before."
    return f"{reason}, and never in the {counted(trial.setting.n_events, 'earlier event')}."
