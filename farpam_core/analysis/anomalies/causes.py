"""One anomaly for each cause. Findings are taken in the order of their signs, and each may explain others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

import numpy as np

from farpam_core.analysis.anomalies.event_series import ALL
from farpam_core.analysis.anomalies.findings import Findings, Sign, Trial
from farpam_core.analysis.anomalies.setting import Setting
from farpam_core.data.arrays import Bools

#: The signs that rest on the counts of bins, which may be much wider than what happened in them.
_OF_BINS = (Sign.FLOOD, Sign.DROP, Sign.RECORD)
#: So many entities that fall silent together have one cause, if they are most of those that have events.
_LEAST_SHARING = 3
#: A brief finding can be a symptom of a change of rate that lasts so many times as long.
_OUTLASTING = 4
#: The signs that a lasting change of rate gives off by chance.
_SYMPTOMS = {
    Sign.FLOOD: (Sign.FLOOD,),
    Sign.DROP: (Sign.SILENCE, Sign.LOST_LABEL, Sign.LABEL_SILENCE, Sign.RECORD, Sign.DROP),
}
#: Into at most so many stretches of time an entity's anomalies are filed.
_MOST_FILES = 200


@dataclass(slots=True)
class Cause:
    sign: Sign
    entity: str | None  #: None if it concerns all
    start: int
    stop: int
    label: int | None = field(default=None, kw_only=True)  #: as its findings have it


@dataclass(slots=True)
class Anomaly(Cause):
    time: int  #: when it showed
    kind: str
    score: float  #: the highest among the findings that it explains
    reason: str


def explains(cause: Cause, other: Cause, setting: Setting) -> bool:
    """Whether the other is a part of the cause. Both must be of one entity, unless the cause concerns all."""
    if cause.sign > other.sign:
        return False
    is_own = cause.entity == other.entity
    if is_own and setting.has_cases and cause.entity is not None:
        return True
    overlap = min(cause.stop, other.stop) - max(cause.start, other.start)
    if cause.sign is Sign.FLOOD:
        overlap += setting.hour  # its edges may not stand out, and sequences are upset a little beyond them
    is_covered = overlap >= 0 and 2 * overlap >= other.stop - other.start
    if cause.sign is Sign.SILENCE:
        is_lasting = other.sign in (Sign.SILENCE, Sign.LOST_LABEL, Sign.LABEL_SILENCE, Sign.PEER)
        return other.sign.is_a_lack and overlap > 0 and (is_own or is_covered or not is_lasting)
    if cause.sign is Sign.NEW_LABEL and other.sign is Sign.LOST_LABEL:
        return False  # it may have taken the other's place, whose loss must explain the sequences that break
    if is_own:
        return overlap >= -setting.moment
    if not _reaches_entities(cause, setting):
        return False
    if cause.sign is Sign.LOST_LABEL:
        is_same_label = other.label is not None and other.label == cause.label
        return overlap > 0 and (is_same_label or other.sign in (Sign.DROP, Sign.RECORD))
    return is_covered or (overlap >= 0 and cause.sign in _OF_BINS and other.sign in _OF_BINS)


def _reaches_entities(cause: Cause, setting: Setting) -> bool:
    """Whether it can explain what happens to single entities. Nothing but an outage excuses a case."""
    if cause.entity is not None or cause.sign is Sign.NEW_LABEL:
        return False
    return cause.sign is Sign.SILENCE or not setting.has_cases


def is_same_cause(earlier: Cause, later: Cause, setting: Setting) -> bool:
    """Whether what was found later is nothing new: a part of the earlier, or what that has grown into."""
    if explains(earlier, later, setting):
        return True
    began_together = setting.has_cases or earlier.start >= later.start - setting.lull
    return earlier.entity == later.entity and began_together and explains(later, earlier, setting)


def anomalies_of(found: Sequence[Findings], trial: Trial) -> list[Anomaly]:
    """The strongest first."""
    causes = _Causes(trial)
    for findings, index in _in_order(found, trial.setting):
        code = findings.entity[index]
        entity = None if code == ALL else trial.timeline.entities[code]
        start, stop = int(findings.start[index]), int(findings.stop[index])
        label = None if findings.label is None else int(findings.label[index])
        score = float(findings.score[index])
        cause = causes.explaining(Cause(findings.sign, entity, start, stop, label=label))
        if cause is not None:
            cause.score = max(cause.score, score)
        elif explanation := findings.explain(index):
            time, reason, kind = explanation
            kind = kind or findings.sign.kind
            causes.add(Anomaly(findings.sign, entity, start, stop, time, kind, score, reason, label=label))
    anomalies = _with_shared_silences(causes.anomalies, trial)
    return sorted(anomalies, key=lambda each: (-each.score, each.time, each.entity or ""))


def _in_order(found: Sequence[Findings], setting: Setting) -> Iterator[tuple[Findings, int]]:
    """By sign; then those of all entities, and of all labels, first; then by score, and the latest first.

    The symptoms of a lasting change are left out: a gap of minutes must not pass for the cause of a slow day.
    """
    changes = list(_lasting_changes(found, setting))
    keys = []
    for number, each in enumerate(found):
        is_symptom = np.zeros(len(each.entity), np.bool_)
        for change, index in changes:
            if each.sign in _SYMPTOMS[change.sign] and len(is_symptom):
                is_symptom |= _are_symptoms(each, change, index, setting)
        columns = (each.entity != ALL, -each.score, -each.start)
        for index, (is_own, score, start) in enumerate(zip(*map(np.ndarray.tolist, columns), strict=True)):
            if not is_symptom[index]:
                keys.append((each.sign, is_own, each.label is not None, score, start, number, index))
    return ((found[number], index) for *_, number, index in sorted(keys))


def _lasting_changes(found: Sequence[Findings], setting: Setting) -> Iterator[tuple[Findings, int]]:
    """The floods and drops of all entities that go on for hours."""
    for each in found:
        if each.sign in _SYMPTOMS:
            is_lasting = (each.entity == ALL) & (each.stop - each.start >= setting.lull)
            for index in np.flatnonzero(is_lasting).tolist():
                if each.explain(index) is not None:
                    yield each, index


def _are_symptoms(findings: Findings, change: Findings, index: int, setting: Setting) -> Bools:
    """Which lie in the time of that change, and are too brief or too narrow to be its cause."""
    start, stop = change.start[index], change.stop[index]
    length = findings.stop - findings.start
    overlap = np.minimum(findings.stop, stop) - np.maximum(findings.start, start)
    is_part = length < min(setting.lull, (stop - start) // _OUTLASTING)
    if findings.sign is not Sign.SILENCE:
        is_part |= findings.entity != ALL
        is_part |= change.label is None and findings.label is not None
    if change.label is not None and findings.label is not None:
        is_part &= findings.label == change.label[index]
    elif change.label is not None and findings.sign is not Sign.RECORD:
        is_part &= findings.sign is change.sign
    if setting.has_cases:
        is_part &= findings.entity == ALL
    if findings.sign not in (Sign.DROP, Sign.RECORD):  # a burst or an outage may be news in itself
        is_part &= findings.score < change.score[index]
    are_symptoms: Bools = is_part & (2 * overlap >= length)
    return are_symptoms


class _Causes:
    """The anomalies so far, filed by entity and by time, so that a finding is set against few of them."""

    def __init__(self, trial: Trial) -> None:
        self.anomalies: list[Anomaly] = []
        self._setting = trial.setting
        self._width = max(trial.setting.period, (trial.end - trial.setting.start) // _MOST_FILES)
        self._own: dict[tuple[str | None, int], list[Anomaly]] = defaultdict(list)
        self._reaching: dict[int, list[Anomaly]] = defaultdict(list)  # those that reach single entities

    def add(self, anomaly: Anomaly) -> None:
        self.anomalies.append(anomaly)
        for stretch in self._own_stretches(anomaly):
            self._own[anomaly.entity, stretch].append(anomaly)
            if _reaches_entities(anomaly, self._setting):
                self._reaching[stretch].append(anomaly)

    def explaining(self, finding: Cause) -> Anomaly | None:
        near = [self._own.get((finding.entity, stretch), []) for stretch in self._own_stretches(finding)]
        if finding.entity is not None and self._reaching:
            near = [self._reaching.get(stretch, []) for stretch in self._stretches(finding)] + near
        return next((each for each in chain(*near) if explains(each, finding, self._setting)), None)

    def _stretches(self, cause: Cause) -> range:
        margin = self._setting.lull
        return range((cause.start - margin) // self._width, (cause.stop + margin) // self._width + 1)

    def _own_stretches(self, cause: Cause) -> range:
        """All of a case is in one."""
        return range(1) if self._setting.has_cases and cause.entity is not None else self._stretches(cause)


def _with_shared_silences(anomalies: list[Anomaly], trial: Trial) -> list[Anomaly]:
    """Silences that show one after the other, in most of the machines, become one that concerns all."""
    groups: list[list[Anomaly]] = []
    kept = []
    for each in sorted(anomalies, key=lambda each: each.time):
        if each.sign is not Sign.SILENCE or each.entity is None:
            kept.append(each)
        elif groups and each.time - groups[-1][-1].time <= trial.setting.lull:
            groups[-1].append(each)
        else:
            groups.append([each])
    n_entities = len(trial.timeline.entities)
    for group in groups:
        n_silent = len({each.entity for each in group})
        start = max(each.start for each in group)
        stop = min(each.stop for each in group)
        if n_silent < _LEAST_SHARING or 2 * n_silent <= n_entities or start > stop:
            kept += group
            continue
        length = trial.timeline.duration_text(stop - start)
        reason = f"{n_silent:,} entities were silent together for {length}."
        score = max(each.score for each in group)
        kept.append(replace(group[0], entity=None, start=start, stop=stop, score=score, reason=reason))
    return kept
