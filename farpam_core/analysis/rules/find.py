"""The rules that a user asks for: of all the events, or of what comes before or after some onsets."""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.analysis.onsets.spans import Onsets, uncut
from farpam_core.analysis.rules.counting import RuleSearch, RuleSet, count_rules
from farpam_core.analysis.rules.defaults import max_length_for, min_followed_for, then_labels_for
from farpam_core.data.arrays import offsets_of
from farpam_core.data.events import Events, Texts
from farpam_core.data.labels import NO_LABEL, choose_labels
from farpam_core.data.records import Records, cut
from farpam_core.errors import OptionError
from farpam_core.matching.patterns import count_records
from farpam_core.options.mining import MiningOptions
from farpam_core.options.prediction import RuleOptions
from farpam_core.runtime.limits import Limits
from farpam_core.times import Duration

_DEFAULT_CONFIDENCE = 0.1
#: The default `min_followed` is lowered to the number of onsets, but not below this.
_FEWEST_ONSETS = 2


@dataclass(frozen=True, eq=False)
class FoundRules:
    """The rules that were found, and the thresholds that were in force."""

    rules: RuleSet  #: best first
    records: Records  #: those that `rules.count` is of
    min_followed: int
    min_count: int
    min_confidence: float


def find_rules(events: Events, options: RuleOptions, limits: Limits) -> FoundRules:
    """Finds the rules that the options ask for."""
    onsets = Onsets.of(events, options) if options.target else None
    records = cut(events, options) if onsets is None else onsets.spans()
    min_count = _min_count(options, records)
    min_followed = _min_followed(options, records, onsets)
    min_confidence = _min_confidence(options)
    if onsets is None:
        search = RuleSearch(
            max_length=max_length_for(options, records),
            min_followed=min_followed,
            min_count=min_count,
            min_confidence=min_confidence,
            is_then=then_labels_for(options, records),
        )
        rules = count_rules(records, search, limits)
    else:
        rules = _rules_around(onsets, records, options, limits, min_followed)
    is_kept = (
        (rules.count >= min_count) & (rules.confidence >= min_confidence) & (rules.lift >= options.min_lift)
    )
    rules = rules.take(is_kept).best_first()
    if options.sort == "lead":
        rules = rules.take(rules.lead.argsort(kind="stable"))
    return FoundRules(rules, records, min_followed, min_count, min_confidence)


def _min_count(options: RuleOptions, records: Records) -> int:
    if not (options.min_count or options.min_support):
        return 1
    return MiningOptions(min_count=options.min_count, min_support=options.min_support).threshold(len(records))


def _min_followed(options: RuleOptions, records: Records, onsets: Onsets | None) -> int:
    if options.min_followed:
        return options.min_followed
    if options.min_count or options.min_support:  # that threshold replaces the default one
        return 1
    default = min_followed_for(options, records)
    if onsets is None:
        return default
    return min(default, max(_FEWEST_ONSETS, len(onsets)))


def _min_confidence(options: RuleOptions) -> float:
    if options.min_confidence is not None:
        return float(options.min_confidence)
    if options.then or options.target:  # the label that was asked about may be rare
        return 0.0
    return _DEFAULT_CONFIDENCE


def _rules_around(
    onsets: Onsets, spans: Records, options: RuleOptions, limits: Limits, min_followed: int
) -> RuleSet:
    """The rules that end in an onset, or begin with one. Their counts are of spans."""
    if options.window is not None or options.clock != "time":
        raise OptionError(
            "a rule about onsets has `lookback` as its window", "leave out `window` and `clock`"
        )
    onset_name = " | ".join(options.target)
    by_entity = _with_onsets_as(onset_name, onsets, options)
    is_onset = np.array(by_entity.labels) == onset_name
    if options.before:
        is_first = ~is_onset
        is_then = is_onset
    else:
        is_first = is_onset
        is_then = then_labels_for(options, by_entity) & ~is_onset
    search = RuleSearch(
        max_length=max_length_for(options, by_entity),
        min_followed=min_followed,
        is_then=is_then,
        is_first=is_first,
    )
    rules = count_rules(by_entity, search, limits)

    # Without its onset, a rule is a pattern of the spans, unless it has another onset in the middle.
    patterns = rules.condition if options.before else np.column_stack([rules.condition[:, 1:], rules.then])
    onset_label = is_onset.argmax()
    is_kept = (patterns != onset_label).all(axis=1)
    rules = rules.take(is_kept)
    patterns = patterns[is_kept]
    lengths = (patterns != NO_LABEL).sum(axis=1)
    count = count_records(spans, rules.labels, offsets_of(lengths), patterns[patterns != NO_LABEL])

    # A lead that is measured to or from the onset gets back what the onset was moved by.
    true_lead = rules.lead + _onset_shift(onsets)
    if not options.before:
        true_lead = np.where(lengths == 1, true_lead, rules.lead)
    return replace(rules, count=count, lead=true_lead)


def _onset_shift(onsets: Onsets) -> int:
    """How far an onset is moved towards its span, to close the gap that `lead` leaves between them.

    A plain window from the moved onset then reaches exactly the events of the span.
    """
    return onsets.near - 1


def _with_onsets_as(name: str, onsets: Onsets, options: RuleOptions) -> Records:
    """A record for each entity, of its events other than targets, and of its moved onsets under one label."""
    events = onsets.events
    choice = choose_labels(events.label.names, options, events.dated)
    label = choice.label_of_code[events.label.codes]
    width = choice.widths[events.label.codes]
    as_mined = replace(
        events,
        label=Texts(label, choice.labels),
        earliest=events.earliest - width,
        latest=events.latest + width,
    )
    others = as_mined.take((label != NO_LABEL) & ~onsets.is_target)

    shift = _onset_shift(onsets)
    time = events.midpoints[onsets.rows] + (-shift if options.before else shift)
    moved = Events(events.entity.take(onsets.rows), Texts.repeat(name, len(time)), time, time, events.dated)
    window = Duration(onsets.far - shift, has_unit=events.dated)
    # The labels are chosen and the uncertainty is added already.
    remaining = replace(
        uncut(options), include=(), exclude=(), group=(), uncertainty=(), min_events=1, window=window
    )
    return cut(Events.concat([moved, others]), remaining)
