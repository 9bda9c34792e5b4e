"""Conditions with a count or an absence that are worth counting, and what the searches for them share."""

from typing import NamedTuple

import numpy as np

from farpam_core.analysis.rules.counting import RuleSet
from farpam_core.analysis.rules.given import TimesMet
from farpam_core.analysis.rules.history import History
from farpam_core.analysis.rules.verdict import divergence
from farpam_core.data.arrays import Floats, Int64s
from farpam_core.data.labels import NO_LABEL
from farpam_core.times import TICKS, Duration

_DATED_SPANS = {
    "s": (1, 2, 5, 10, 30),
    "m": (1, 2, 5, 10, 15, 30),
    "h": (1, 2, 3, 6, 12),
    "d": (1, 2, 3, 5, 7, 10, 14, 21, 30, 45, 60, 90, 180, 365),
}
_PLAIN_DIGITS = (1, 2, 3, 5)
_PLAIN_POWERS = 18  #: of ten, in ticks; no time is longer
#: So many plain rules at most are tried with a count, and with an absence.
_MOST_TRIED = 1000


class Candidate(NamedTuple):
    """A rule whose fields are as in a `RuleSet`, before it is counted."""

    label: int  #: the event of its condition, or NO_LABEL for an absence alone
    then: int
    span: int
    moments: TimesMet  #: when the condition was met
    rival: TimesMet | None  #: the events of `label` at which it could have been seen to be met
    n_choices: int  #: how many such conditions there were to choose from, given `label`
    times: int = 1
    absent: int = NO_LABEL


def round_spans(history: History) -> Int64s:
    """Lengths of time that people would name, in rising order, that fit in the life of some entity."""
    records = history.records
    if records.events.dated and records.options.clock == "time":
        spans = [
            Duration.parse(f"{n}{unit}").ticks for unit, numbers in _DATED_SPANS.items() for n in numbers
        ]
    else:
        spans = [digit * 10**power for power in range(_PLAIN_POWERS) for digit in _PLAIN_DIGITS]
    least = TICKS if records.options.clock == "position" else history.far // 1000
    has_events = history.entity_start < history.entity_stop
    lives = history.time[history.entity_stop[has_events] - 1] - history.time[history.entity_start[has_events]]
    longest = lives.max(initial=0)
    return np.array([span for span in spans if least <= span <= longest], np.int64)


def worth_trying(singles: RuleSet, work: Int64s, most_work: int) -> dict[int, list[int]]:
    """For each label of a condition, the labels of the rules to try. It takes the furthest above chance.

    `singles` have one event in their conditions, and `work` says what it costs to try each.
    """
    gain = singles.n_trials * divergence(singles.confidence, singles.chance)
    order = np.argsort(np.where(singles.lift > 1, -gain, gain), kind="stable")
    has_room = (singles.confidence < 1) & (singles.condition[:, 0] != singles.then)
    order = order[has_room[order]][:_MOST_TRIED]
    earlier_work = work[order].cumsum() - work[order]
    thens: dict[int, list[int]] = {}
    for rule in order[earlier_work < most_work].tolist():
        thens.setdefault(int(singles.condition[rule, 0]), []).append(int(singles.then[rule]))
    return thens


def split_gain(n_met: Int64s, met_followed: Int64s, n_all: Int64s, all_followed: Int64s) -> Floats:
    """How much likelier the data are if the occurrences that meet a condition have a confidence of their own.

    It is a logarithm, and 0 unless that confidence is the higher one.
    """
    overall = all_followed / n_all.clip(1)
    where_met = met_followed / n_met.clip(1)
    n_others = n_all - n_met
    elsewhere = (all_followed - met_followed) / n_others.clip(1)
    gain = n_met * divergence(where_met, overall) + n_others * divergence(elsewhere, overall)
    return np.where(where_met > overall, gain, 0)
