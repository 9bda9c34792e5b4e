"""The rules that a user asks for: of all the events, or of what comes before or after some onsets."""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.analysis.onsets.spans import Onsets, uncut
from farpam_core.analysis.rules.counting import RuleSet, check_then, count_rules, least_followed, longest_rule
from farpam_core.data.events import Events, Texts
from farpam_core.data.labels import choose_labels
from farpam_core.data.records import Records, cut
from farpam_core.errors import OptionError
from farpam_core.matching.patterns import count_records
from farpam_core.options.mining import MiningOptions
from farpam_core.options.prediction import RuleOptions
from farpam_core.runtime.limits import Limits
from farpam_core.times import Duration

DEFAULT_CONFIDENCE = 0.1


@dataclass(frozen=True, eq=False)
class Explanation:
    rules: RuleSet  #: best first
    records: Records  #: those that `rules.count` is of
    min_followed: int
    min_count: int
    min_confidence: float


def explain(events: Events, options: RuleOptions, limits: Limits) -> Explanation:
    onsets = Onsets.of(events, options) if options.target else None
    records = cut(events, options) if onsets is None else onsets.stretches()
    min_count, min_followed = 1, least_followed(options, records)
    if onsets is not None and not options.min_followed:
        min_followed = min(min_followed, max(2, len(onsets)))
    if options.min_count or options.min_support:
        min_count = MiningOptions(min_count=options.min_count, min_support=options.min_support).threshold(
            len(records)
        )
        min_followed = options.min_followed or 1
    min_confidence = 0.0 if options.then or options.target else DEFAULT_CONFIDENCE
    if options.min_confidence is not None:
        min_confidence = float(options.min_confidence)
    if onsets is None:
        rules = count_rules(
            records,
            limits,
            max_length=longest_rule(options, records),
            min_followed=min_followed,
            min_count=min_count,
            min_confidence=min_confidence,
            is_then=check_then(records, options),
        )
    else:
        rules = _around(onsets, records, options, limits, min_followed)
    is_kept = (
        (rules.count >= min_count) & (rules.confidence >= min_confidence) & (rules.lift >= options.min_lift)
    )
    rules = rules.take(is_kept).best_first()
    if options.sort == "lead":
        rules = rules.take(rules.lead.argsort(kind="stable"))
    return Explanation(rules, records, min_followed, min_count, min_confidence)


def _around(
    onsets: Onsets, stretches: Records, options: RuleOptions, limits: Limits, min_followed: int
) -> RuleSet:
    """The rules that end in an onset, or begin with one. Their counts are of stretches."""
    if options.window is not None or options.clock != "time":
        raise OptionError("a rule about onsets has `lookback` as its window: leave out `window` and `clock`")
    name = " | ".join(options.target)
    timelines = _with_onsets_as(name, onsets, options)
    is_onset = np.array(timelines.labels) == name
    rules = count_rules(
        timelines,
        limits,
        max_length=longest_rule(options, timelines),
        min_followed=min_followed,
        is_then=is_onset if options.before else check_then(timelines, options) & ~is_onset,
        is_first=~is_onset if options.before else is_onset,
    )
    others = rules.condition if options.before else np.column_stack([rules.condition[:, 1:], rules.then])
    is_kept = (others != is_onset.argmax()).all(axis=1)
    rules, others = rules.take(is_kept), others[is_kept]
    offsets = np.append(0, (others >= 0).sum(axis=1).cumsum())
    is_beside_onset = True if options.before else np.diff(offsets) == 1
    return replace(
        rules,
        count=count_records(stretches, rules.labels, offsets, others[others >= 0]),
        lead=rules.lead + is_beside_onset * (onsets.near - 1),
    )


def _with_onsets_as(name: str, onsets: Onsets, options: RuleOptions) -> Records:
    """Each entity's other events, and its onsets under one label, moved up to their stretches."""
    events = onsets.events
    choice = choose_labels(events.label.names, options, events.dated)
    label, width = choice.label_of_code[events.label.codes], choice.widths[events.label.codes]
    others = replace(
        events,
        label=Texts(label, choice.labels),
        earliest=events.earliest - width,
        latest=events.latest + width,
    ).take((label >= 0) & ~onsets.is_target)
    shift = onsets.near - 1
    time = events.midpoints[onsets.rows] + (-shift if options.before else shift)
    marks = Events(events.entity.take(onsets.rows), Texts.repeat(name, len(time)), time, time, events.dated)
    window = Duration(onsets.far - shift, events.dated)
    plain = replace(
        uncut(options), include=(), exclude=(), group=(), uncertainty=(), min_events=1, window=window
    )
    return cut(Events.concat([marks, others]), plain)
