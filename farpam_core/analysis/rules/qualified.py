"""Rules whose conditions have a count or an absence. Only the telling ones are kept."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from farpam_core.analysis.rules.absences import Recurring, absences_alone, absences_beside_events
from farpam_core.analysis.rules.candidates import Candidate
from farpam_core.analysis.rules.counting import RuleSet
from farpam_core.analysis.rules.given import RuleCounter
from farpam_core.analysis.rules.history import History
from farpam_core.analysis.rules.repeats import repeats
from farpam_core.analysis.rules.verdict import log_choices
from farpam_core.data.arrays import Bools
from farpam_core.data.labels import NO_LABEL


def qualified_rules(
    counter: RuleCounter, singles: RuleSet, may_be_absent: Bools, min_followed: int, width: int
) -> RuleSet:
    """`singles` are the plain rules with one event in their conditions. Those given have `width` columns."""
    candidates: list[Candidate] = []
    if counter.reach.reach and len(counter.records.events):
        history = History.of(counter)
        recurring = Recurring.of(history, may_be_absent)
        candidates += repeats(history, singles, min_followed)
        candidates += absences_beside_events(history, recurring, singles, min_followed)
        candidates += absences_alone(history, recurring, counter.rates.pooled_time_share, min_followed)
    if not candidates:
        return replace(singles.take(slice(0)), condition=np.empty((0, width), np.int32))
    rules = _judge(counter, candidates, width)
    return rules.take(rules.is_telling & (rules.followed >= min_followed))


def _judge(counter: RuleCounter, candidates: Sequence[Candidate], width: int) -> RuleSet:
    """Counts each candidate in full, and sets it against chance and against the plain rule."""
    conditions = np.full((len(candidates), width), NO_LABEL, np.int32)
    conditions[:, 0] = [each.label for each in candidates]
    thens = np.array([each.then for each in candidates], np.int32)
    has_event = conditions[:, 0] != NO_LABEL

    moments = [each.moments for each in candidates]
    moments += [each.rival for each in candidates if each.rival is not None]
    owners = np.append(np.arange(len(candidates)), np.flatnonzero(has_event))
    counted = counter.after_moments(moments, conditions[owners], thens[owners])
    rules = replace(
        counted.take(slice(len(candidates))),
        times=np.array([each.times for each in candidates]),
        absent=np.array([each.absent for each in candidates], np.int32),
        span=np.array([each.span for each in candidates]),
    )

    # A count or an absence may only pick out the entities in which the label is common. That adds nothing.
    rivals = counted.take(slice(len(candidates), None))
    to_beat = np.zeros(len(rules))
    extra_chance = (rules.chance[has_event] - rivals.chance).clip(0)
    to_beat[has_event] = (rivals.confidence + extra_chance).clip(max=1)

    # Each was chosen from among those of one plain rule, so all the plain rules count against it too.
    log_rules = np.log([max(each.n_choices, 1) for each in candidates]) + np.log(counter.is_then.sum())
    log_rules += has_event * log_choices(len(rules.labels))
    return rules.judged(to_beat, log_rules, log_additions=log_rules)
