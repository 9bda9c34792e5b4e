"""The patterns of the spans before onsets, as rules that end in an onset.

`rules` and `mine` both get their lifts and verdicts from here, so they agree.
"""

from dataclasses import replace

import numpy as np

from farpam_core.analysis.onsets.spans import Onsets, uncut
from farpam_core.analysis.rules.counting import RuleSet
from farpam_core.analysis.rules.given import RuleCounter
from farpam_core.analysis.rules.verdict import log_choices, parts_of
from farpam_core.data.arrays import Floats, Int32s
from farpam_core.data.events import Events, Texts
from farpam_core.data.labels import NO_LABEL, choose_labels, renumber
from farpam_core.data.records import Constraints, Records, cut
from farpam_core.data.result import Result
from farpam_core.data.tree import JOINED
from farpam_core.runtime.limits import Limits
from farpam_core.times import Duration

#: The parts of so many patterns are counted at once, which keeps memory small.
_PATTERNS_AT_ONCE = 20_000


def onset_shift(onsets: Onsets) -> int:
    """How far an onset is moved towards its span, to close the gap that `lead` leaves between them.

    A plain window from the moved onset then reaches exactly the events of the span.
    """
    return onsets.near - 1


def records_with_moved_onsets(onsets: Onsets) -> Records:
    """Records in which a plain rule that ends in an onset, or begins with one, keeps to the spans."""
    shift = onset_shift(onsets)
    return _records_with_onsets(onsets, onsets.far - shift, -shift if onsets.options.before else shift)


def _records_with_onsets(onsets: Onsets, window: int, moved_by: int = 0) -> Records:
    """A record for each entity, of its events other than targets, and of its onsets under their one name."""
    events = onsets.events
    choice = choose_labels(events.label.names, onsets.options, events.dated)
    label = choice.label_of_code[events.label.codes]
    width = choice.widths[events.label.codes]
    as_mined = replace(
        events,
        label=Texts(label, choice.labels),
        earliest=events.earliest - width,
        latest=events.latest + width,
    )
    others = as_mined.take((label != NO_LABEL) & ~onsets.is_target)

    time = events.midpoints[onsets.rows] + moved_by
    name = onsets.options.onset_name
    named = Events(events.entity.take(onsets.rows), Texts.repeat(name, len(time)), time, time, events.dated)
    # The labels are chosen and the uncertainty is added already.
    remaining = replace(
        uncut(onsets.options),
        include=(),
        exclude=(),
        group=(),
        uncertainty=(),
        min_events=1,
        window=Duration(window, has_unit=events.dated),
    )
    return cut(Events.concat([named, others]).with_sorted_entities(), remaining)


def counter_before(onsets: Onsets, spans: Records, limits: Limits) -> RuleCounter:
    """It counts rules that end in an onset, of which there must be one.

    A condition keeps to the window and gaps of the spans. It comes true if it lies in the span of an onset.
    """
    window = spans.constraints.window
    window = onsets.far if window is None else min(window, onsets.far)
    records = _records_with_onsets(onsets, window)
    reach = Constraints(onsets.far, onsets.near, max_gap=None, max_inner_gap=None, ties="strict")
    is_onset = np.array([label == onsets.options.onset_name for label in records.labels])
    return RuleCounter.of(records, reach, is_onset, limits)


def rules_before(counter: RuleCounter, patterns: Result, width: int) -> RuleSet:
    """The rule of each pattern of the spans, in their order. No pattern has more than `width` events."""
    onset = int(counter.is_then.argmax())
    conditions = _conditions_of(patterns, counter.records, width)
    n_labels = len(counter.records.labels)
    alone = np.full((n_labels, width), NO_LABEL, np.int32)
    alone[:, 0] = np.arange(n_labels)
    counted = counter.after_events(np.concatenate([alone, conditions]), onset)
    rules = replace(counted.take(slice(n_labels, None)), count=patterns.counts.astype(np.int64))
    lengths = rules.condition_lengths
    log_additions = log_choices(n_labels)
    log_rules = lengths.astype(np.float64) * log_additions

    # Long patterns have many parts. Most do no better than one of their events, and the rest are few.
    of_events = np.where(conditions == NO_LABEL, 0, counted.confidence[conditions.clip(0) & ~JOINED])
    best_of_parts = np.where(lengths > 1, of_events.max(axis=1), 0)
    log_p = rules.judged(best_of_parts, log_rules, log_additions).log_p
    undecided = np.flatnonzero((lengths > 2) & (log_p < 0))
    for start in range(0, len(undecided), _PATTERNS_AT_ONCE):
        rows = undecided[start : start + _PATTERNS_AT_ONCE]
        best_of_parts[rows] = _best_of_parts(counter, conditions[rows], onset)
    return rules.judged(best_of_parts, log_rules, log_additions)


def _best_of_parts(counter: RuleCounter, conditions: Int32s, onset: int) -> Floats:
    """For each condition, the highest confidence that a part of it has."""
    owners, parts = map(np.concatenate, zip(*parts_of(conditions), strict=True))
    best = np.zeros(len(conditions))
    np.maximum.at(best, owners, counter.after_events(parts, onset).confidence)
    return best


def _conditions_of(patterns: Result, records: Records, width: int) -> Int32s:
    """The patterns as rows of symbols of the records' labels."""
    _, symbols = patterns.tree.spell(patterns.nodes)
    label = renumber(patterns.tree.labels, records.labels)
    conditions = np.full((len(patterns), width), NO_LABEL, np.int32)
    conditions[np.arange(width) < patterns.lengths[:, None]] = label[symbols & ~JOINED] | symbols & JOINED
    return conditions
