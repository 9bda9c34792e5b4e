"""A machine's period whose mix of labels is unlike its others, though no one label need stand out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from farpam_core.analysis.anomalies.event_series import entity_of, label_of, places
from farpam_core.analysis.anomalies.findings import Explanation, Findings, Sign, Trial
from farpam_core.analysis.anomalies.timeline import figure
from farpam_core.data.arrays import Floats, Int64s

_TEST = "mix"
#: A record needs so many events to have a mix, and so many such records must have been learned.
_LEAST_EVENTS = 10
_LEAST_RECORDS = 10
#: An entity's usual mix is its own, with so many events of the mix of all entities added.
_PRIOR_EVENTS = 20
#: The distance that nine in ten learned records stay under is usual. An unusual one is this many times that.
_USUAL_SHARE = 0.9
_LEAST_RATIO = 2.5


class _Mixes(NamedTuple):
    """The whole records that have enough events, and their parts: one for each label that they have."""

    entity: Int64s
    start: Int64s
    size: Int64s
    distance: Floats  #: from the usual mix: the G statistic for each label, which is about 1 by chance
    record: Int64s  #: of each part
    label: Int64s
    n_events: Int64s
    expected: Floats


class Mixes:
    def __init__(self, learned: Trial) -> None:
        series = learned.series[-1]
        self._keys = series.keys
        self._n_events = np.append(np.diff(series.offsets), 0)
        self._n_of_entity = np.diff(learned.timeline.offsets)
        self._share = np.bincount(learned.timeline.label) / len(learned.timeline)
        distances = self._measure(learned).distance
        self._usual = np.inf
        if len(distances) >= _LEAST_RECORDS:
            self._usual = max(np.quantile(distances, _USUAL_SHARE), 1)

    def _measure(self, trial: Trial) -> _Mixes:
        setting = trial.setting
        series = trial.series[-1]
        number, start, count = series.count(setting, setting.period)
        entity = entity_of(series.keys)[number]
        label = label_of(series.keys)[number]
        is_whole = start + setting.period - 1 <= trial.end
        parts = np.flatnonzero(is_whole & (entity < setting.n_entities) & (label < setting.n_labels))
        entity, label, start, count = entity[parts], label[parts], start[parts], count[parts]
        _, first, record = np.unique(setting.records(entity, start), return_index=True, return_inverse=True)
        size = np.bincount(record, count).astype(np.int64)

        n_of_label = self._n_events[places(series.keys, self._keys)[number[parts]]]
        n_of_entity = self._n_of_entity[entity]
        if trial.is_rehearsal:
            n_of_label = n_of_label - count
            n_of_entity = n_of_entity - size[record]
        share = (n_of_label + _PRIOR_EVENTS * self._share[label]) / (n_of_entity + _PRIOR_EVENTS)
        expected = size[record] * share
        distance = 2 * np.bincount(record, count * np.log(count / expected)) / (np.bincount(record) + 1)

        # An entity that was learned from for less than two such records has no usual mix yet.
        is_kept = (size >= _LEAST_EVENTS) & (n_of_entity[first] >= 2 * size)
        first = first[is_kept]
        record = np.where(is_kept, is_kept.cumsum() - 1, -1)[record]
        return _Mixes(
            entity[first], start[first], size[is_kept], distance[is_kept], record, label, count, expected
        )

    def find(self, trial: Trial) -> Iterator[Findings]:
        mixes = self._measure(trial)
        ratio = mixes.distance / self._usual
        score = ratio * -np.log10(1 - _USUAL_SHARE)
        found = np.flatnonzero((ratio > _LEAST_RATIO) & (score > trial.threshold(_TEST)))
        stop = mixes.start[found] + trial.setting.period - 1
        parts = np.flatnonzero(np.isin(mixes.record, found))
        parts = parts[mixes.record[parts].argsort(kind="stable")]
        offsets = np.append(mixes.record[parts].searchsorted(found), len(parts))

        def explain(index: int) -> Explanation:
            own = parts[offsets[index] : offsets[index + 1]]
            count = mixes.n_events[own]
            part = own[np.argmax(count * np.log(count / mixes.expected[own]))]
            length = trial.timeline.duration_text(trial.setting.period)
            name = trial.timeline.label_text(mixes.label[part])
            reason = (
                f"Its {mixes.size[found[index]]:,} events in {length} have an unusual mix of labels: "
                f"{mixes.n_events[part]:,} are {name}, where {figure(mixes.expected[part])} would be usual."
            )
            return Explanation(int(stop[index]), reason)

        yield Findings(
            Sign.RECORD, _TEST, mixes.entity[found], mixes.start[found], stop, score[found], explain
        )
