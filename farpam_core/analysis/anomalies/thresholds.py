"""How high a finding must score, so that few usual records have one.

Scores rest on models that real data does not obey. So each test's threshold is taken from the rehearsal:
it is what all but a few of the learned records stay under, and the same few for each test.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from farpam_core.analysis.anomalies.event_series import ALL
from farpam_core.analysis.anomalies.findings import Findings, Sign
from farpam_core.analysis.anomalies.setting import Setting
from farpam_core.data.arrays import Bools, Floats, Int64s

#: By default `false_alarms` is the share that so many learned records make up, within these bounds.
_DEFAULT_RECORDS = 10
_LEAST_DEFAULT = 0.002
_MOST_DEFAULT = 0.05
#: It rises up to this, if that lets each new label be listed.
_MOST_FOR_NEW_LABELS = 0.1
#: The shares of `false_alarms` that are aimed at: by floods and silences of all events, by the other tests of
#: all entities, and by those of single ones. The rest is for chance, and for data that drifts.
_AIM_OF_INCIDENTS = 0.2
_AIM_OF_ALL = 0.1
_AIM_OF_ENTITIES = 0.5
#: A test of all entities may be exceeded once, and once more for so many periods, however large the fleet.
_PERIODS_PER_INCIDENT = 30
#: Of findings that concern all entities, so many of the highest are checked for whether they really do.
_MOST_CHECKED = 30
#: So many depths are tried. A *depth* is how many learned records may exceed each test's threshold.
_N_DEPTHS = 30
#: So many of the highest scores show how fast higher ones become rare.
_TAIL = 5
#: Beyond them, a threshold is a guess, and aims at this many times fewer false alarms.
_CAUTION = 2


class _Ranking(NamedTuple):
    """The learned records with a finding of one test, the highest score first."""

    record: Int64s
    score: Floats


def default_false_alarms(n_records: int, n_with_new_labels: int) -> float:
    """A smaller share than a few of the learned records make up could not be checked on them."""
    share = float(f"{np.clip(_DEFAULT_RECORDS / max(n_records, 1), _LEAST_DEFAULT, _MOST_DEFAULT):.1g}")
    needed = math.ceil(1000 * n_with_new_labels / (n_records + 1) / _AIM_OF_ENTITIES) / 1000
    return max(share, needed) if needed <= _MOST_FOR_NEW_LABELS else share


def calibrate(rehearsed: Sequence[Findings], setting: Setting, false_alarms: float) -> dict[str, float]:
    """The thresholds of the tests that need a higher one than the least."""
    allowed = false_alarms * (setting.n_records + 1)
    rehearsed = [each for each in rehearsed if len(each.entity) and each.test is not None]
    of_entities = [each for each in rehearsed if (each.entity != ALL).any()]
    of_all = [_confirmed(each) for each in rehearsed if each not in of_entities]
    grave = [each for each in of_all if each.sign in (Sign.SILENCE, Sign.FLOOD) and each.label is None]
    of_all = [each for each in of_all if each not in grave]
    deepest = 1 + int(setting.n_periods / _PERIODS_PER_INCIDENT)
    thresholds = _fitted(_rankings(grave, setting, []), setting, _AIM_OF_INCIDENTS * allowed, deepest)

    # All that comes with a past flood or outage has one cause, and must not count again for each entity.
    incidents: list[tuple[int, int]] = []
    for each in grave:
        is_incident = each.score > thresholds.get(str(each.test), 0)
        incidents += zip(each.start[is_incident].tolist(), each.stop[is_incident].tolist(), strict=True)
    thresholds |= _fitted(_rankings(of_all, setting, incidents), setting, _AIM_OF_ALL * allowed, deepest)

    # New labels have the first claim: they get no threshold if all of them can be listed.
    allowed *= _AIM_OF_ENTITIES
    n_new = _n_listed(
        _rankings([each for each in of_entities if each.sign is Sign.NEW_LABEL], setting, []), {}
    )
    if n_new <= allowed:
        of_entities = [each for each in of_entities if each.sign is not Sign.NEW_LABEL]
        allowed = max(allowed - n_new, allowed / 2)
    return thresholds | _fitted(_rankings(of_entities, setting, incidents), setting, allowed, int(allowed))


def _confirmed(findings: Findings) -> Findings:
    """The same, but those that `explain` turns down have the score 0."""
    score = findings.score.copy()
    for index in np.argsort(-score)[:_MOST_CHECKED].tolist():
        if findings.explain(index) is None:
            score[index] = 0
    return replace(findings, score=score)


def _fitted(
    rankings: dict[str, _Ranking], setting: Setting, allowed: float, deepest: int
) -> dict[str, float]:
    """The lowest thresholds that `allowed` records exceed, with at most `deepest` learned ones for a test."""

    def n_listed(depth: int) -> int:
        return _n_listed(rankings, _thresholds(rankings, depth))

    # A greater depth may list fewer, where one record is the highest for several tests.
    for depth in np.unique(np.geomspace(1, deepest + 1, _N_DEPTHS).round().astype(int) - 1)[::-1]:
        if n_listed(depth) <= allowed:
            return _thresholds(rankings, depth)
    # Even the highest learned scores would be exceeded too often.
    excess = _CAUTION * n_listed(0) / allowed
    return {test: _beyond(each.score, excess, setting) for test, each in rankings.items() if len(each.score)}


def _beyond(scores: Floats, excess: float, setting: Setting) -> float:
    """The score that is `excess` times as rare as the highest of these, by Hill's estimate of their tail."""
    highest = scores[: _TAIL + 1]
    hill = np.log(highest[:-1] / highest[-1]).mean() if len(highest) > 1 else 0
    lightest = 1 / np.log(setting.n_records + 2)  # that of scores which are what they claim
    return float(scores[0] * excess ** np.clip(hill, lightest, 1))


def _rankings(
    rehearsed: Sequence[Findings], setting: Setting, incidents: Sequence[tuple[int, int]]
) -> dict[str, _Ranking]:
    """By test. Findings that overlap one of the incidents are left out."""
    by_test = defaultdict(list)
    for each in rehearsed:
        by_test[str(each.test)].append(each)
    rankings = {}
    for test, own in by_test.items():
        is_kept = np.concatenate([(each.score > 0) & ~_overlaps(each, incidents) for each in own])
        record = np.concatenate([setting.records(each.entity, each.start) for each in own])[is_kept]
        score = np.concatenate([each.score for each in own])[is_kept]
        order = np.argsort(-score, kind="stable")
        _, highest = np.unique(record[order], return_index=True)
        order = order[np.sort(highest)]
        rankings[test] = _Ranking(record[order], score[order])
    return rankings


def _overlaps(findings: Findings, spans: Sequence[tuple[int, int]]) -> Bools:
    overlaps = np.zeros(len(findings.start), np.bool_)
    for start, stop in spans:
        overlaps |= (findings.start <= stop) & (findings.stop >= start)
    return overlaps


def _thresholds(rankings: dict[str, _Ranking], depth: int) -> dict[str, float]:
    """Those that at most `depth` learned records exceed, for each test."""
    return {test: float(each.score[depth]) for test, each in rankings.items() if len(each.score) > depth}


def _n_listed(rankings: dict[str, _Ranking], thresholds: dict[str, float]) -> int:
    """How many of as many new records as were learned are expected to exceed the thresholds.

    A new record may fall just short of the learned one next above a threshold, which makes one more for each.
    """
    above = [each.record[each.score > thresholds.get(test, 0)] for test, each in rankings.items()]
    return len(np.unique(np.concatenate([np.empty(0, np.int64), *above]))) + len(thresholds)
