"""Looks for conditions such as "three times in an hour".

Such a condition is met at each event of its label that is at least the third within an hour.
"""

from collections.abc import Iterator

import numpy as np

from farpam_core.analysis.rules.candidates import Candidate, round_spans, split_gain, worth_trying
from farpam_core.analysis.rules.counting import RuleSet
from farpam_core.analysis.rules.history import History
from farpam_core.data.arrays import Int64s

_TIMES = (2, 3, 4, 5, 10, 20)
#: The occurrences of all the plain rules that are tried.
_MOST_WORK = 3_000_000
#: Over more windows than this, a count says what kind of entity it is, and no longer what is happening to it.
_LONGEST_IN_WINDOWS = 100


def repeats(history: History, singles: RuleSet, min_followed: int) -> Iterator[Candidate]:
    """For plain rules of one event and each number of times, the span that best tells when they come true."""
    spans = round_spans(history)
    spans = spans[spans <= _LONGEST_IN_WINDOWS * history.far]
    if not len(spans):
        return
    n_choices = len(_TIMES) * len(spans)
    for label, thens in worth_trying(singles, singles.occurrences, _MOST_WORK).items():
        rows = history.rows_of(label)
        first_in_reach = history.first_after(rows, history.near)
        shortest = np.array([_shortest_span(history, label, times, spans) for times in _TIMES])
        n_met = _n_met(shortest, len(spans))
        for then in thens:
            is_followed = history.is_followed(rows, first_in_reach, then)
            met_followed = _n_met(shortest[:, is_followed], len(spans))
            gain = split_gain(n_met, met_followed, np.array(len(rows)), np.array(is_followed.sum()))
            gain[met_followed < min_followed] = 0
            for choice in np.flatnonzero(gain.max(axis=1) > np.log(n_choices)):
                best = gain[choice].argmax()
                moments = history.moments_of(rows[shortest[choice] <= best])
                rival = history.moments_of(rows)
                yield Candidate(label, then, spans[best], moments, rival, n_choices, times=_TIMES[choice])


def _shortest_span(history: History, label: int, times: int, spans: Int64s) -> Int64s:
    """For each event of the label, the first span that has so many up to it, or else the number of spans."""
    ticks = history.since_earlier(label, times - 1)
    return np.where(ticks < 0, len(spans), spans.searchsorted(ticks))


def _n_met(shortest: Int64s, n_spans: int) -> Int64s:
    """For each number of times and each span, how many of the events meet that condition."""
    tallies = np.array([np.bincount(row, minlength=n_spans + 1) for row in shortest])
    return tallies[:, :n_spans].cumsum(axis=1)
