"""A case unlike the others: it has a label that few have, has one too often or too seldom, or has two that
exclude each other.

What a case lacks counts only once it is *closed*: quiet for far longer than any was after its last label.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from farpam_core.analysis.anomalies.event_series import entity_of, key_of, label_of
from farpam_core.analysis.anomalies.findings import Explanation, Findings, Sign, Trial
from farpam_core.analysis.anomalies.timeline import Timeline
from farpam_core.data.arrays import Bools, Floats, Int64s, first_of_each
from farpam_core.messages import counted

_TEST = "case"
#: A case is closed after this many times the longest gap that followed its last label.
_PATIENCE = 2
#: A label that came less often than this may be followed by any gap that there was.
_LEAST_EVENTS = 20
#: With fewer cases than this, a label has no usual count: a rehearsal would set each against itself.
_LEAST_CASES = 5
#: Pairs are sought among the commonest labels. Chance would put one together this many times as often.
_MOST_LABELS = 40
_SELDOM = 20
_ANY_COUNT = 2**31 - 1


@dataclass(frozen=True, eq=False)
class _Tally:
    """The cases of a trial, and their *parts*: one for each learned label of a case, in order of label."""

    trial: Trial
    start: Int64s  #: these four are of each case
    stop: Int64s
    closing: Int64s
    is_closed: Bools
    case: Int64s  #: and these of each part
    label: Int64s
    count: Int64s
    latest: Int64s

    @classmethod
    def of(cls, trial: Trial, patience: Int64s) -> "_Tally":
        timeline = trial.timeline
        n_labels = trial.setting.n_labels
        start = timeline.time[timeline.offsets[:-1].clip(max=len(timeline) - 1)]
        last_rows = timeline.offsets[1:] - 1
        stop = timeline.time[last_rows]
        closing = stop + patience[timeline.label[last_rows].clip(max=n_labels)]
        # Of a case that was closed and goes on after all, the beginning may not be among the events.
        is_whole = (np.diff(timeline.offsets) > 0) & (start <= trial.since)
        is_closed = is_whole & (closing < trial.end)

        rows = timeline.by_label[timeline.label[timeline.by_label] < n_labels]
        keys = key_of(timeline.entity[rows], timeline.label[rows])
        first = first_of_each(keys)
        count = np.diff(first, append=len(keys))
        latest = timeline.time[rows[first + count - 1]]
        return cls(
            trial,
            start,
            stop,
            closing,
            is_closed,
            entity_of(keys[first]),
            label_of(keys[first]),
            count,
            latest,
        )

    def having(self, label: int) -> Bools:
        """Which cases have it."""
        low, high = self.label.searchsorted([label, label + 1])
        has = np.zeros(len(self.start), np.bool_)
        has[self.case[low:high]] = True
        return has

    def about_part(self, part: int) -> str:
        name = self.trial.timeline.label_text(self.label[part])
        return f"It has {name} {counted(int(self.count[part]), 'time')}"

    def findings(self, case: Int64s, score: Floats, time: Int64s, describe: Callable[[int], str]) -> Findings:
        """The arrays have an item for each candidate, and `describe` takes the index of one."""
        found = np.flatnonzero((score > self.trial.threshold(_TEST)) & (time > self.trial.after))

        def explain(index: int) -> Explanation:
            return Explanation(int(time[found[index]]), describe(found[index]))

        start = self.start[case[found]]
        return Findings(Sign.RECORD, _TEST, case[found], start, time[found], score[found], explain)


class _Pair(NamedTuple):
    n_both: int  #: the learned cases with both labels
    one: int
    other: int


class Cases:
    def __init__(self, learned: Trial) -> None:
        self._patience = _patience_by_label(learned.timeline)
        tally = _Tally.of(learned, self._patience)
        #: The earliest start of a case that is still open.
        self.open_since = int(tally.start[~tally.is_closed].min(initial=learned.end))
        self._n_cases = learned.setting.n_entities
        self._n_closed = int(tally.is_closed.sum())

        is_of_closed = tally.is_closed[tally.case]
        counts = key_of(tally.count, tally.label)
        self._counts = np.sort(counts)
        self._closed_counts = np.sort(counts[is_of_closed])
        # By label: how many cases have it, how many closed ones do not, and its median count where it is.
        self._n_with = np.bincount(tally.label)
        self._n_without = self._n_closed - np.bincount(tally.label[is_of_closed], minlength=len(self._n_with))
        self._usual = entity_of(self._counts)[self._n_with.cumsum() - (self._n_with + 1) // 2]
        # Where a label's count varies anyway, one that is a little beyond all the others is nothing new.
        deviations = np.bincount(tally.label, np.abs(tally.count - self._usual[tally.label])) / self._n_with
        self._margin = np.round(2 * deviations).astype(np.int64)
        self._exclusive = self._exclusive_pairs(tally)

    def _exclusive_pairs(self, tally: _Tally) -> list[_Pair]:
        """The rarest last."""
        common = np.argsort(-self._n_with, kind="stable")[:_MOST_LABELS].tolist()
        having = {label: tally.having(label) for label in common}
        pairs = []
        for one, other in combinations(common, 2):
            n_both = int(np.count_nonzero(having[one] & having[other]))
            if _SELDOM * (n_both + 1) <= self._n_with[one] * self._n_with[other] / self._n_cases:
                pairs.append(_Pair(n_both, one, other))
        return sorted(pairs, reverse=True)

    def find(self, trial: Trial) -> Iterator[Findings]:
        if len(trial.timeline):
            tally = _Tally.of(trial, self._patience)
            yield from (
                self._too_often(tally),
                self._too_seldom(tally),
                self._lacking(tally),
                self._both(tally),
            )

    def _too_often(self, tally: _Tally) -> Findings:
        least = np.maximum(tally.count - self._margin[tally.label], 1)
        n_as_often = _n_between(self._counts, tally.label, least, _ANY_COUNT)
        # Of counts that no other case reached, the one that is furthest from the usual scores highest.
        is_beyond_all = n_as_often <= tally.trial.is_rehearsal
        is_beyond_all &= self._n_with[tally.label] - tally.trial.is_rehearsal >= _LEAST_CASES
        beyond = is_beyond_all * np.log10(np.maximum(least / self._usual[tally.label], 1))

        def describe(part: int) -> str:
            label = tally.label[part]
            n_cases = _n_between(self._counts, label, tally.count[part], _ANY_COUNT)
            earlier = f"{n_cases:,} of {self._n_cases:,} earlier cases"
            if n_cases == self._n_with[label]:
                return f"{tally.about_part(part)}; only {earlier} had that label."
            return f"{tally.about_part(part)}, where {self._usual[label]:,} is usual; {earlier} had as many."

        score = tally.trial.rarity(n_as_often, self._n_cases) + beyond
        return tally.findings(tally.case, score, tally.latest, describe)

    def _too_seldom(self, tally: _Tally) -> Findings:
        most = tally.count + self._margin[tally.label]
        score = tally.trial.rarity(_n_between(self._closed_counts, tally.label, 1, most), self._n_closed)
        score *= tally.is_closed[tally.case] & (most < self._usual[tally.label])

        def describe(part: int) -> str:
            label = tally.label[part]
            n_cases = _n_between(self._closed_counts, label, 1, tally.count[part])
            earlier = f"{n_cases:,} of {self._n_closed:,} earlier cases"
            return f"{tally.about_part(part)}, where {self._usual[label]:,} is usual; {earlier} had so few."

        return tally.findings(tally.case, score, tally.closing[tally.case], describe)

    def _lacking(self, tally: _Tally) -> Findings:
        """Each case is named once, for the most usual label that it lacks."""
        scores = tally.trial.rarity(self._n_without, self._n_closed)
        # Several may pass the threshold together, though none does alone.
        is_in_all = self._n_without <= tally.trial.is_rehearsal
        needed = np.flatnonzero((scores > tally.trial.least_score) | is_in_all)
        lacking = np.full(len(tally.start), -1)
        n_lacking = np.zeros(len(tally.start))
        for label in needed[scores[needed].argsort(kind="stable")].tolist():
            lacks = tally.is_closed & ~tally.having(label)
            lacking[lacks] = label
            n_lacking += lacks

        def describe(case: int) -> str:
            name = tally.trial.timeline.label_text(lacking[case])
            n_with = self._n_closed - self._n_without[lacking[case]]
            return f"It ended without {name}, which {n_with:,} of {self._n_closed:,} earlier cases had."

        score = np.append(scores, 0)[lacking] + np.log10(n_lacking.clip(1))
        return tally.findings(np.arange(len(lacking)), score, tally.closing, describe)

    def _both(self, tally: _Tally) -> Findings:
        """Each case is named once, for the rarest pair that it has."""
        labels = {label for pair in self._exclusive for label in (pair.one, pair.other)}
        having = {label: tally.having(label) for label in labels}
        rarest = np.full(len(tally.start), -1)
        for number, pair in enumerate(self._exclusive):
            rarest[having[pair.one] & having[pair.other]] = number

        def describe(case: int) -> str:
            n_both, *both = self._exclusive[rarest[case]]
            names = " and ".join(map(tally.trial.timeline.label_text, both))
            return f"It has both {names}, as {n_both:,} of {self._n_cases:,} earlier cases had."

        scores = tally.trial.rarity(np.array([pair.n_both for pair in self._exclusive]), self._n_cases)
        return tally.findings(np.arange(len(rarest)), np.append(scores, 0)[rarest], tally.stop, describe)


def _patience_by_label(timeline: Timeline) -> Int64s:
    """How long after each label a case is closed, and lastly after a new one."""
    n_events = np.bincount(timeline.label, minlength=len(timeline.labels) + 1)
    is_followed = np.diff(timeline.entity) == 0
    gaps = np.diff(timeline.time)[is_followed]
    longest = np.full(len(n_events), np.median(gaps) if len(gaps) else 0, np.int64)
    np.maximum.at(longest, timeline.label[:-1][is_followed], gaps)
    longest[n_events < _LEAST_EVENTS] = gaps.max(initial=0)
    return _PATIENCE * longest


def _n_between(counts: Int64s, label: Int64s, least: Int64s | int, most: Int64s | int) -> Int64s:
    """How many cases have each label from `least` to `most` times. `counts` has sorted keys of both."""
    low = counts.searchsorted(key_of(np.asarray(least, np.int64), label), side="left")
    return counts.searchsorted(key_of(np.asarray(most, np.int64), label), side="right") - low
