"""Counts rules such as "after a and then b, c follows", per occurrence of the condition.

The kernel gives a tree of patterns. Each of two or more events is a rule: its parent is the condition, and
its last label is the one that follows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from farpam_core.analysis.rules._counting import count_followed, grow
from farpam_core.analysis.statistics import wilson_lower_bound
from farpam_core.data._layout import Layout, count_labels
from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s
from farpam_core.data.labels import NO_LABEL, matching_with_groups
from farpam_core.data.records import Records
from farpam_core.data.tree import EMPTY_PATTERN
from farpam_core.errors import LimitError, TimeLimitError, TooManyPatternsError
from farpam_core.messages import Message
from farpam_core.runtime._control import Control
from farpam_core.runtime.limits import Limits

_FEWER_RULES = Message(
    "give a shorter `window`, a higher `min_followed`, a lower `max_length`, `then` or fewer labels"
)
#: Shares are kept below 1 by this much, so that the logarithms of their complements are finite.
_ALMOST_ONE = 1 - 1e-12


@dataclass(frozen=True, eq=False, kw_only=True)
class RuleSearch:
    """Which rules are wanted."""

    max_length: int  #: events, with the one that follows
    min_followed: int  #: this and the next two bound the columns of `RuleSet`
    min_count: int = 1
    min_confidence: float = 0
    is_then: Bools  #: per label: whether a rule may end in it
    is_first: Bools | None = None  #: per label: whether a rule may begin with it; by default all


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules as columns."""

    labels: Sequence[str]
    condition: Int32s  #: a row of labels for each rule, filled out with NO_LABEL
    then: Int32s  #: the label that follows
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
    def condition_lengths(self) -> Int64s:
        lengths: Int64s = (self.condition != NO_LABEL).sum(axis=1)
        return lengths

    @property
    def confidence(self) -> Floats:
        return self.followed / self.occurrences

    @property
    def lift(self) -> Floats:
        return self.confidence / self.chance

    @property
    def n_trials(self) -> Floats:
        """The occurrences, where those that were followed by the same event count as one."""
        return self.occurrences * (self.n_ends / self.followed)

    def take(self, rows: Bools | Int64s | slice) -> "RuleSet":
        names = [field.name for field in fields(self) if field.name != "labels"]
        columns: dict[str, Any] = {name: getattr(self, name)[rows] for name in names}
        return replace(self, **columns)

    def best_first(self) -> "RuleSet":
        """Telling rules first, then by the lower bound of their confidence, then by length and labels."""
        bound = wilson_lower_bound(self.confidence, self.n_trials)
        keys = [~self.is_telling, -bound, self.condition_lengths, *self.condition.T, self.then]
        return self.take(np.lexsort(keys[::-1]))


class _GrownPatterns(NamedTuple):
    """The kernel's `GrownPattern` as columns, with a row for each pattern."""

    parent: Int64s  #: a row, or EMPTY_PATTERN
    label: Int64s
    n_occurrences: Int64s
    n_records: Int64s
    n_ends: Int64s
    delay: Int64s


def labels_matching(records: Records, globs: Sequence[str]) -> Bools:
    """Which of the records' labels match, by their own names or their groups'. Without globs, all do."""
    if not globs:
        return np.ones(len(records.labels), np.bool_)
    is_named = matching_with_groups(records.events.label.names, globs, records.options)
    named = records.label_of_code[is_named]
    is_matched = np.zeros(len(records.labels), np.bool_)
    is_matched[named[named != NO_LABEL]] = True
    return is_matched


def count_rules(records: Records, search: RuleSearch, limits: Limits) -> RuleSet:
    """Every rule that the search asks for, in no set order."""
    try:
        patterns = _grow(records, search, limits)
        chances = _chances(records, limits)
    except LimitError as error:
        raise _about_rules(error, limits) from None
    parent = patterns.parent
    is_rule = parent != EMPTY_PATTERN
    spelled = _spell(patterns, search.max_length)
    # Single labels stay for now, as rules without a condition, so that `parent` can index the rules.
    rules = RuleSet(
        labels=records.labels,
        condition=np.where(is_rule[:, None], spelled[parent, :-1], NO_LABEL),
        then=patterns.label.astype(np.int32),
        count=patterns.n_records,
        occurrences=np.where(is_rule, patterns.n_occurrences[parent], patterns.n_occurrences),
        followed=patterns.n_occurrences,
        n_ends=patterns.n_ends,
        lead=patterns.delay,
        chance=chances[patterns.label],
        is_telling=np.zeros(len(parent), np.bool_),
    )
    baseline = _best_of_parts(rules, parent, spelled)
    rules = replace(rules, is_telling=_is_telling(rules, baseline))
    return rules.take(is_rule & search.is_then[rules.then] & (rules.confidence >= search.min_confidence))


def _about_rules(error: LimitError, limits: Limits) -> LimitError:
    """The error, with the remedies that suit rules in place of those for mining."""
    if isinstance(error, TooManyPatternsError):
        return LimitError("there are more than {most:,} rules", _FEWER_RULES, most=limits.max_patterns)
    if isinstance(error, TimeLimitError):
        return TimeLimitError(error.cause, _FEWER_RULES)
    return LimitError(error.cause, _FEWER_RULES)


def _grow(records: Records, search: RuleSearch, limits: Limits) -> _GrownPatterns:
    if not search.is_then.any() or not len(records.events):
        return _GrownPatterns(*np.empty((len(_GrownPatterns._fields), 0), np.int64))
    sizes = np.bincount(records.label, minlength=len(records.labels))
    if search.is_first is not None:
        sizes[~search.is_first] = 0
    # Each first label is one thread's task, and the longest tasks are started first.
    first_labels = np.argsort(-sizes)[: np.count_nonzero(sizes)].astype(np.int32)

    def kernel(control: Control) -> Int64s:
        every_label = np.ones(len(records.labels), np.bool_)
        return grow(
            Layout(records, every_label, control),
            first_labels,
            is_then=search.is_then.astype(np.uint8),
            max_length=search.max_length,
            min_occurrences=search.min_followed,
            min_records=search.min_count,
            min_confidence=search.min_confidence,
        )

    return _GrownPatterns(*limits.run(kernel).T)


def _spell(patterns: _GrownPatterns, max_length: int) -> Int32s:
    """A row of labels for each pattern, filled out with NO_LABEL."""
    parent = patterns.parent
    spelled = np.full((len(parent), max_length), NO_LABEL, np.int32)
    has_parent = parent != EMPTY_PATTERN
    is_in_level = ~has_parent
    spelled[is_in_level, 0] = patterns.label[is_in_level]
    for column in range(1, max_length):
        is_in_level = has_parent & is_in_level[parent]
        level = np.flatnonzero(is_in_level)
        spelled[level] = spelled[parent[level]]
        spelled[level, column] = patterns.label[level]
    return spelled


class _PatternIndex:
    """Finds the rows of patterns, through a sorted key that packs each one's parent and last label."""

    def __init__(self, parent: Int64s, label: Int32s, n_labels: int) -> None:
        self._n_labels = n_labels
        keys = self._key(parent, label)
        self._rows = keys.argsort()
        self._keys = keys[self._rows]

    def _key(self, parent: Int64s, label: Int32s) -> Int64s:
        return (parent + 1) * self._n_labels + label

    def find(self, spelled: Int32s) -> tuple[Int64s, Bools]:
        """For each row of labels, the row of that pattern, and whether there is one at all."""
        rows = np.full(len(spelled), EMPTY_PATTERN)
        exists = np.ones(len(spelled), np.bool_)
        for column in spelled.T:
            wanted = self._key(rows, column)
            places = self._keys.searchsorted(wanted).clip(max=len(self._keys) - 1)
            rows = self._rows[places]
            exists &= self._keys[places] == wanted
        return rows, exists


def _best_of_parts(rules: RuleSet, parent: Int64s, spelled: Int32s) -> Floats:
    """For each rule, the highest of chance and the confidences of the rules with part of its condition."""
    index = _PatternIndex(parent, rules.then, len(rules.labels))
    lengths = (spelled != NO_LABEL).sum(axis=1)
    confidence = rules.confidence
    best = rules.chance.copy()
    # Shorter rules come first, so a part's own parts are already in `best`. Those of length 2 have none.
    for length in range(3, spelled.shape[1] + 1):
        level = np.flatnonzero(lengths == length)
        for dropped in range(length - 1):
            part, exists = index.find(np.delete(spelled[level, :length], dropped, axis=1))
            best_of_part = np.where(exists, np.maximum(best[part], confidence[part]), 0)
            best[level] = np.maximum(best[level], best_of_part)
    return best


def _is_telling(rules: RuleSet, baseline: Floats) -> Bools:
    """Whether each rule's confidence is clearly above its baseline.

    It is if, by Chernoff's bound, luck would put fewer than one of all the rules so far above.
    """
    share = rules.confidence.clip(max=_ALMOST_ONE)
    baseline = baseline.clip(max=_ALMOST_ONE)
    divergence = share * np.log(share / baseline) + (1 - share) * np.log((1 - share) / (1 - baseline))
    is_telling: Bools = (share > baseline) & (rules.n_trials * divergence > np.log(len(rules) + 1))
    return is_telling


def _chances(records: Records, limits: Limits) -> Floats:
    """For each label, the share of all events that it follows within reach.

    If nothing limits the reach, it is the share of the records that have the label.
    """
    reach = records.constraints.reach
    n_events = len(records.events)
    if reach is None or not n_events:
        return count_labels(records) / max(len(records), 1)
    gap = records.constraints.min_gap
    if records.constraints.ties != "any":  # a step is then at least a tick after the one before
        gap = max(gap, 1)
    n_followed = limits.run(lambda control: count_followed(control, records, reach, gap))
    shares: Floats = n_followed.clip(1) / n_events  # never 0, since a lift divides by it
    return shares
