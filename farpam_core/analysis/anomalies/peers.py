"""A machine whose rate, in all or of a common label, has all along been unlike that of the other machines.

Its own past cannot show this, so the spread among the machines stands in for a rehearsal.
"""

from collections.abc import Iterator

import numpy as np

from farpam_core.analysis.anomalies.findings import Explanation, Findings, Sign, Trial, student_score
from farpam_core.analysis.anomalies.timeline import figure
from farpam_core.data.arrays import Floats, Int64s

_LEAST_PEERS = 5
#: So many of the commonest labels are compared.
_MOST_LABELS = 30
#: A rate must be this many times the median, and half as far out in the time that is judged.
_LEAST_RATIO = 3
#: The larger of a count and what the peers' rate would give must be at least this.
_LEAST_COUNT = 10
#: Machines of another type are each other's peers. So the rate must also be this many times that of any but
#: the furthest twentieth of the others.
_LEAST_GAP = 2
_FEW = 0.05
#: From a median absolute deviation to a standard deviation.
_MAD_TO_DEVIATION = 1.4826


class Peers:
    def __init__(self, learned: Trial) -> None:
        timeline = learned.timeline
        self._labels = np.argsort(-np.bincount(timeline.label), kind="stable")[:_MOST_LABELS]
        self._counts = self._count(learned)

    def _count(self, trial: Trial) -> Int64s:
        """A row for each entity, with a column for each of the labels, and a last one for all its events."""
        timeline = trial.timeline
        n_columns = len(self._labels) + 1
        column = np.full(len(timeline.labels), n_columns - 1)
        column[self._labels] = np.arange(n_columns - 1)
        rows = timeline.time > trial.after
        cells = timeline.entity[rows] * np.int64(n_columns) + column[timeline.label[rows]]
        counts = np.bincount(cells, minlength=len(timeline.entities) * n_columns).reshape(-1, n_columns)
        counts[:, -1] = counts.sum(axis=1)
        return counts

    def find(self, trial: Trial) -> Iterator[Findings]:
        if trial.is_rehearsal:
            return
        timeline = trial.timeline
        recent = self._count(trial)
        entity = np.flatnonzero(recent[:, -1])
        if len(entity) < _LEAST_PEERS:
            return
        is_known = entity < trial.setting.n_entities
        recent = recent[entity]
        counts = recent.copy()
        counts[is_known] += self._counts[entity[is_known]]
        since = trial.since[entity]
        end = np.array([trial.end])
        # No entity is taken to have been there for less than a period, or its first burst would be its rate.
        observed = np.maximum(trial.clock.between(since, end), trial.setting.period)[:, None]

        rate = (counts + 0.5) / observed
        usual = np.median(rate, axis=0)
        score = _scores(rate, usual, observed)
        start = np.maximum(since, trial.after + 1)
        recently_expected = usual * trial.clock.between(start, end)[:, None]
        is_high = rate > usual
        goes_on = np.where(
            is_high,
            2 * recent > _LEAST_RATIO * recently_expected,
            _LEAST_RATIO * recent < 2 * recently_expected,
        )
        is_common = np.median(counts, axis=0) > 0
        is_sure = np.where(is_high, counts, usual * (trial.end - since)[:, None]) >= _LEAST_COUNT
        score *= goes_on & is_common & is_sure

        # The total says most, if it is unusual too.
        column = np.where(score[:, -1] > trial.least_score, len(self._labels), score.argmax(axis=1))
        best = score.max(axis=1)
        most = 1 + int(len(entity) * 10**-trial.least_score / 2)
        found = np.argsort(-best, kind="stable")[:most]
        found = found[best[found] > trial.least_score]
        stop = timeline.time[timeline.offsets[entity[found] + 1] - 1]

        def explain(index: int) -> Explanation:
            row = found[index]
            count = counts[row, column[row]]
            is_total = column[row] == len(self._labels)
            what = "events" if is_total else f"of {timeline.label_text(self._labels[column[row]])}"
            length = timeline.duration_text(trial.end - since[row])
            expected = figure(usual[column[row]] * observed[row, 0])
            peers = f"its {len(entity) - 1:,} peers have about {expected}"
            reason = f"It has had {count:,} {what} in {length}, where {peers}."
            return Explanation(int(stop[index]), reason)

        yield Findings(Sign.PEER, None, entity[found], start[found], stop, best[found], explain)


def _scores(rate: Floats, usual: Floats, observed: Floats) -> Floats:
    """By how far each logarithm is from its column's median, with Student's tail for so few peers."""
    n_entities, n_columns = rate.shape
    distance = np.log(rate / usual)
    spread = _MAD_TO_DEVIATION * np.median(np.abs(distance), axis=0)
    spread = np.maximum(spread, np.median(spread))  # one label's may be small by chance
    variance = spread**2 + 1 / (usual * observed)
    score = student_score(distance**2 / variance, n_entities - 1) - np.log10(2 * n_columns)

    ordered = np.sort(distance, axis=0)
    n_few = 1 + int(_FEW * n_entities)
    gap = np.where(distance > 0, distance - ordered[-1 - n_few], ordered[n_few] - distance)
    is_apart = (np.abs(distance) >= np.log(_LEAST_RATIO)) & (gap >= np.log(_LEAST_GAP))
    return np.where(is_apart, score, 0)
