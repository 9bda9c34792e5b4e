"""Rules: "after a then b, c follows", counted per occurrence of the condition."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from farpam_core.analysis.predict._forecasts import count_followed, first_rows
from farpam_core.analysis.rules import _counting as _rules
from farpam_core.data._layout import Layout, count_labels
from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s
from farpam_core.data.labels import choose_labels
from farpam_core.data.records import Records
from farpam_core.errors import LimitError, OptionError, TimeLimitError
from farpam_core.messages import SEE_LABELS, did_you_mean
from farpam_core.options.mining import RecordOptions
from farpam_core.options.prediction import LearningOptions
from farpam_core.runtime.limits import Limits

#: Rules of three events are sought by default within either of these amounts of work: a few seconds' worth.
_PAIRS_PER_EVENT, _PAIRS_IN_ALL = 100, 300_000_000
_SAMPLE = 10_000


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules as columns."""

    labels: Sequence[str]
    condition: Int32s  #: a row of labels for each rule, filled out with -1
    then: Int32s
    count: Int64s  #: records that contain the condition and then the label
    occurrences: Int64s  #: events from which the condition can be completed
    followed: Int64s  #: those from which it can be completed with the label after it
    n_ends: Int64s  #: different events of the label that did follow
    lead: Int64s  #: median ticks from the condition's last event to the label
    chance: Floats  #: how often the label follows anything at all
    #: Whether the confidence is clearly above chance and above that of every rule with part of the condition.
    is_telling: Bools

    def __len__(self) -> int:
        return len(self.then)

    @property
    def max_length(self) -> int:
        return int(self.condition.shape[1]) + 1

    @property
    def confidence(self) -> Floats:
        return self.followed / self.occurrences

    @property
    def lift(self) -> Floats:
        return self.confidence / self.chance

    @property
    def n_trials(self) -> Floats:
        """The occurrences, where those that one event answered together count as one."""
        return self.occurrences * (self.n_ends / self.followed)

    def take(self, rows: Bools | Int64s | slice) -> "RuleSet":
        columns: dict[str, Any] = {each.name: getattr(self, each.name)[rows] for each in fields(self)[1:]}
        return replace(self, **columns)

    def best_first(self) -> "RuleSet":
        """Telling rules first, then by the confidence that their evidence vouches for, then by labels."""
        vouched = lower_bound(self.confidence, self.n_trials)
        lengths = (self.condition >= 0).sum(axis=1)
        return self.take(
            np.lexsort((self.then, *self.condition.T[::-1], lengths, -vouched, ~self.is_telling))
        )


def lower_bound(share: Floats, n: Floats | Int64s) -> Floats:
    """The low end of Wilson's interval, at two standard errors."""
    bound: Floats = (share * n + 2 - 2 * np.sqrt(share * (1 - share) * n + 1)) / (n + 4)
    return bound.clip(0)


def least_followed(options: LearningOptions, records: Records) -> int:
    return options.min_followed or min(5, max(2, len(records.events) // 100))


def longest_rule(options: LearningOptions, records: Records) -> int:
    """Unless it is given: 3, or 2 where so many labels are in reach of an event that most pairs are."""
    n_events = len(records.events)
    if options.max_length or not n_events:
        return options.max_length or 3
    rows = np.arange(0, n_events, n_events // _SAMPLE + 1)
    stops = records.offsets[records.offsets.searchsorted(rows, side="right")]
    if (reach := _reach(records)) is not None:
        stops = first_rows(records.latest, rows, stops, records.latest[rows] + reach + 1)
    n_pairs = (np.minimum(stops - rows, len(records.labels)) ** 2).mean() / 2
    return 3 if n_pairs <= max(_PAIRS_PER_EVENT, _PAIRS_IN_ALL / n_events) else 2


def _reach(records: Records) -> int | None:
    """The most ticks from a first event to the next."""
    return min(
        (most for most in (records.rules.window, records.rules.max_gap) if most is not None), default=None
    )


def labels_matching(records: Records, globs: Sequence[str]) -> Bools:
    """Which labels `then` asks for, by their own names or their groups'. Without globs, all."""
    wanted = np.zeros(len(records.labels) + 1, np.bool_)
    choice = choose_labels(
        records.events.label.names, RecordOptions(include=tuple(globs), group=records.options.group), None
    )
    wanted[records.label_of_code[choice.label_of_code >= 0]] = True
    return wanted[:-1]


def count_rules(
    records: Records,
    limits: Limits,
    *,
    max_length: int,
    min_followed: int,
    min_count: int = 1,
    min_confidence: float = 0,
    is_then: Bools,
    is_first: Bools | None = None,
) -> RuleSet:
    """Every rule within the limits, in no set order. `is_first` and `is_then` choose the two ends."""
    nodes = np.empty((0, 6), np.int64)
    if is_then.any() and len(records.events):
        nodes = _grow(records, limits, max_length, min_followed, min_count, min_confidence, is_then, is_first)
    parent, label, followed, count, n_ends, lead = nodes.T
    spelled = _spell(parent, label, max_length)
    rules = RuleSet(
        records.labels,
        np.where(parent[:, None] >= 0, spelled[parent, :-1], -1),
        label.astype(np.int32),
        count,
        np.where(parent >= 0, followed[parent], followed),
        followed,
        n_ends,
        lead,
        chances(records)[label],
        np.zeros(len(nodes), np.bool_),
    )
    rules = replace(rules, is_telling=_is_telling(rules, _best_of_parts(rules, parent, spelled)))
    return rules.take((parent >= 0) & is_then[label] & (rules.confidence >= min_confidence))


def _grow(
    records: Records,
    limits: Limits,
    max_length: int,
    min_followed: int,
    min_count: int,
    min_confidence: float,
    is_then: Bools,
    is_first: Bools | None,
) -> Int64s:
    sizes = np.bincount(records.label, minlength=len(records.labels))
    if is_first is not None:
        sizes *= is_first
    firsts = np.argsort(-sizes)[: np.count_nonzero(sizes)].astype(np.int32)  # the longest tasks first
    every_label, ends = np.ones(len(sizes), np.bool_), is_then.astype(np.uint8)
    try:
        return limits.run(
            lambda control: _rules.grow(
                Layout(records, every_label, control),
                firsts,
                ends,
                max_length,
                min_followed,
                min_count,
                min_confidence,
            )
        )
    except LimitError as error:
        cause = str(error).partition(":")[0].replace("patterns", "rules")
        advice = "give a shorter `window`, a higher min_followed, a lower max_length, `then` or fewer labels"
        kind = TimeLimitError if isinstance(error, TimeLimitError) else LimitError
        raise kind(f"{cause}: {advice}") from None


def _spell(parent: Int64s, label: Int64s, max_length: int) -> Int32s:
    spelled = np.full((len(parent), max_length), -1, np.int32)
    level = np.flatnonzero(parent < 0)
    for column in range(max_length):
        if column:
            level = np.flatnonzero((parent >= 0) & (spelled[parent, column - 1] >= 0) & (spelled[:, 0] < 0))
            spelled[level] = spelled[parent[level]]
        spelled[level, column] = label[level]
    return spelled


def _best_of_parts(rules: RuleSet, parent: Int64s, spelled: Int32s) -> Floats:
    """The highest of chance and the confidences of the rules that have some of each rule's condition."""
    n_labels = len(rules.labels)
    keys = (parent + 1) * n_labels + rules.then
    order = keys.argsort()
    keys, lengths = keys[order], (spelled >= 0).sum(axis=1)
    best, confidence = rules.chance.copy(), rules.confidence
    for length in range(3, spelled.shape[1] + 1):
        level = np.flatnonzero(lengths == length)
        for dropped in range(length - 1):
            part, exists = np.full(len(level), -1), np.ones(len(level), np.bool_)
            for column in np.delete(spelled[level, :length], dropped, axis=1).T:
                wanted = (part + 1) * n_labels + column
                places = keys.searchsorted(wanted).clip(max=len(keys) - 1)
                part, exists = order[places], exists & (keys[places] == wanted)
            best[level] = np.maximum(best[level], exists * np.maximum(best[part], confidence[part]))
    return best


def _is_telling(rules: RuleSet, baseline: Floats) -> Bools:
    """By Chernoff's bound, luck would put fewer than one of all the rules so far above its baseline."""
    share, baseline = rules.confidence.clip(max=1 - 1e-12), baseline.clip(max=1 - 1e-12)
    divergence = share * np.log(share / baseline) + (1 - share) * np.log((1 - share) / (1 - baseline))
    is_telling: Bools = (share > baseline) & (rules.n_trials * divergence > np.log(len(rules) + 1))
    return is_telling


def chances(records: Records) -> Floats:
    """For each label, the share of all events that it follows in time; or else of the records with it."""
    rules, n_events = records.rules, len(records.events)
    if (reach := _reach(records)) is None or not n_events:
        return count_labels(records) / max(len(records), 1)
    gap = max(rules.min_gap, rules.ties != "any")
    shares: Floats = count_followed(records, reach, gap).clip(1) / n_events
    return shares


def check_then(records: Records, options: LearningOptions) -> Bools:
    is_then = labels_matching(records, options.then)
    if options.then and len(records.events) and not is_then.any():
        glob = options.then[0]
        raise OptionError(
            f"`then`: no label matches {glob!r}{did_you_mean(glob, records.labels, SEE_LABELS)}"
        )
    return is_then
