"""Counts rules such as "after a and then b, c follows", per occurrence of the condition.

The kernel gives a tree of patterns. Each whose last label has a step of its own, after another, is a rule:
its parent is the condition, and that label is the one that follows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from farpam_core.analysis.rules._counting import grow
from farpam_core.analysis.rules.chance import Rates
from farpam_core.analysis.rules.verdict import log_choices, log_luck, parts_of
from farpam_core.analysis.statistics import SIGNIFICANCE, wilson_lower_bound
from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s
from farpam_core.data.labels import NO_LABEL, matching_with_groups
from farpam_core.data.records import Records
from farpam_core.data.tree import EMPTY_PATTERN, JOINED
from farpam_core.errors import LimitError, TimeLimitError, TooManyPatternsError
from farpam_core.messages import Message
from farpam_core.runtime.limits import Limits

_FEWER_RULES = Message(
    "give a shorter `window`, a higher `min_followed`, a lower `max_length`, `then` or fewer labels"
)
#: A lift divides by chance, which is 0 if the label follows only where no random time could reach it.
_LEAST_CHANCE = 1e-12


@dataclass(frozen=True, eq=False, kw_only=True)
class RuleSearch:
    """Which rules are wanted."""

    max_length: int  #: events, with the one that follows
    min_followed: int  #: this and the next two bound the columns of `RuleSet`
    min_count: int = 1
    min_confidence: float = 0
    single_share: float = 1  #: the share of that which is asked of a rule whose condition is one event
    is_then: Bools  #: per label: whether a rule may end in it
    is_first: Bools | None = None  #: per label: whether a rule may begin with it; by default all


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules as columns."""

    labels: Sequence[str]
    #: A row of symbols for each rule, filled out with NO_LABEL. A symbol is a label, plus JOINED if its event
    #: is at the time of the one before it.
    condition: Int32s
    then: Int32s  #: the label that follows
    count: Int64s  #: records that contain the condition and then the label
    occurrences: Int64s  #: events from which the condition can be completed
    followed: Int64s  #: those from which it can be completed with the label after it
    n_ends: Int64s  #: different events of the label that did follow
    end_sum: Int64s  #: a checksum of those events
    lead: Int64s  #: median ticks from the condition's last event to the label
    chance: Floats  #: how often the label follows a random time, in the entities of the occurrences
    shuffled: Floats  #: how often it would follow the occurrences if the labels were shuffled
    #: The logarithm of the p-value, adjusted for all the rules that there could have been. It may be above 0.
    log_p: Floats
    #: If above 1, the condition is so many events of its one label within `span`.
    times: Int64s
    #: Unless it is NO_LABEL, the condition is also that this label has not come for `span`.
    absent: Int32s
    span: Int64s  #: ticks

    @classmethod
    def of(
        cls, labels: Sequence[str], condition: Int32s, occurrences: Int64s, whole: "GrownPatterns"
    ) -> "RuleSet":
        """Plain rules that are not yet judged. `whole` has the condition of each with its label."""
        n_rules = len(condition)
        return cls(
            labels=labels,
            condition=condition,
            then=whole.symbol.astype(np.int32),
            count=whole.n_records,
            occurrences=occurrences,
            followed=whole.n_occurrences,
            n_ends=whole.n_ends,
            end_sum=whole.end_sum,
            lead=whole.delay.clip(0),  # uncertain events may have been logged in the other order
            chance=whole.chance_by_time.view(np.float64).clip(_LEAST_CHANCE),
            shuffled=whole.chance_by_shuffling.view(np.float64),
            log_p=np.zeros(n_rules),
            times=np.ones(n_rules, np.int64),
            absent=np.full(n_rules, NO_LABEL, np.int32),
            span=np.zeros(n_rules, np.int64),
        )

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
        confidence: Floats = self.followed / self.occurrences.clip(1)
        return confidence

    @property
    def is_telling(self) -> Bools:
        """Whether the confidence is clearly above chance, and above that of the rule's parts."""
        return self.log_p <= math.log(SIGNIFICANCE)

    @property
    def is_plain(self) -> Bools:
        """Whether the condition is only of events, with no count and no absence."""
        return np.equal(self.span, 0)

    @property
    def lift(self) -> Floats:
        return self.confidence / self.chance

    @property
    def n_trials(self) -> Floats:
        """The occurrences, where those that were followed by the same event count as one."""
        n_trials: Floats = self.occurrences * (self.n_ends / self.followed.clip(1))
        return n_trials

    def judged(self, best_of_parts: Floats, log_rules: Floats, log_additions: Floats | float) -> "RuleSet":
        """The same rules, with their p-values.

        `best_of_parts` is the confidence to beat, or 0 for a rule with no parts. The others are logarithms:
        of how many such rules there could have been, and of how many could have been made from one part.
        """
        confidence = self.confidence
        n_trials = self.n_trials
        against_chance = log_luck(confidence, n_trials, np.maximum(self.chance, self.shuffled)) + log_rules
        against_parts = log_luck(confidence, n_trials, best_of_parts) + log_additions
        against_parts[best_of_parts == 0] = -np.inf
        return replace(self, log_p=np.maximum(against_chance, against_parts))

    def take(self, rows: Bools | Int64s | slice) -> "RuleSet":
        return self._with_columns(lambda name: getattr(self, name)[rows])

    def extended(self, others: "RuleSet") -> "RuleSet":
        """These rules and then the others, whose conditions have as many columns."""
        return self._with_columns(lambda name: np.concatenate([getattr(self, name), getattr(others, name)]))

    def _with_columns(self, column: Callable[[str], Any]) -> "RuleSet":
        names = [field.name for field in fields(self) if field.name != "labels"]
        return replace(self, **{name: column(name) for name in names})

    def best_first(self) -> "RuleSet":
        """Telling rules first, then by the lower bound of their confidence, then by length and labels."""
        bound = wilson_lower_bound(self.confidence, self.n_trials)
        keys = [
            ~self.is_telling,
            -bound,
            ~self.is_plain,
            self.condition_lengths,
            *self.condition.T,
            self.then,
        ]
        return self.take(np.lexsort(keys[::-1]))


class GrownPatterns(NamedTuple):
    """The kernel's `GrownPattern` as columns, with a row for each pattern."""

    parent: Int64s  #: a row, or EMPTY_PATTERN
    symbol: Int64s
    n_occurrences: Int64s
    n_records: Int64s
    n_ends: Int64s
    end_sum: Int64s
    delay: Int64s
    chance_by_time: Int64s  #: this and the next are the bits of floats
    chance_by_shuffling: Int64s


def labels_matching(records: Records, globs: Sequence[str]) -> Bools:
    """Which of the records' labels match, by their own names or their groups'. Without globs, all do."""
    if not globs:
        return np.ones(len(records.labels), np.bool_)
    is_named = matching_with_groups(records.events.label.names, globs, records.options)
    named = records.label_of_code[is_named]
    is_matched = np.zeros(len(records.labels), np.bool_)
    is_matched[named[named != NO_LABEL]] = True
    return is_matched


def count_rules(records: Records, search: RuleSearch, limits: Limits, rates: Rates | None = None) -> RuleSet:
    """Every rule that the search asks for, in no set order. Give the `rates` if they are known already."""
    patterns = _grow(records, search, limits, rates)
    parent = patterns.parent
    confidence = patterns.n_occurrences / patterns.n_occurrences[parent]
    rows = np.flatnonzero((parent != EMPTY_PATTERN) & (patterns.symbol < JOINED))
    is_single = parent[parent[rows]] == EMPTY_PATTERN
    least = np.where(is_single, search.single_share * search.min_confidence, search.min_confidence)
    rows = rows[search.is_then[patterns.symbol[rows]] & (confidence[rows] >= least)]
    rules = RuleSet.of(
        records.labels,
        condition=_spell(patterns, search.max_length)[parent[rows], :-1],
        occurrences=patterns.n_occurrences[parent[rows]],
        whole=GrownPatterns(*(column[rows] for column in patterns)),
    )

    index = _PatternIndex(patterns)
    best_of_parts = np.zeros(len(rules))
    for owners, parts in parts_of(rules.condition):
        part, exists = index.find(np.column_stack([parts, rules.then[owners]]))
        best_of_parts[owners] = np.maximum(best_of_parts[owners], np.where(exists, confidence[part], 0))

    log_additions = log_choices(len(records.labels))
    n_chosen = rules.condition_lengths if search.is_first is None else rules.condition_lengths - 1
    log_rules = n_chosen * log_additions + np.log(max(search.is_then.sum(), 1))
    return rules.judged(best_of_parts, log_rules, log_additions)


def run_kernel(records: Records, kernel: Callable[[Layout], Int64s], limits: Limits) -> Int64s:
    """Runs a kernel on a layout of all the labels. An error gets the remedies that suit rules."""
    every_label = np.ones(len(records.labels), np.bool_)
    try:
        return limits.run(lambda control: kernel(Layout(records, every_label, control)))
    except LimitError as error:
        raise about_rules(error, limits) from None


def about_rules(error: LimitError, limits: Limits) -> LimitError:
    """The error, with the remedies that suit rules in place of those for mining."""
    if isinstance(error, TooManyPatternsError):
        return LimitError("there are more than {most:,} rules", _FEWER_RULES, most=limits.max_patterns)
    if isinstance(error, TimeLimitError):
        return TimeLimitError(error.cause, _FEWER_RULES)
    return LimitError(error.cause, _FEWER_RULES)


def _grow(records: Records, search: RuleSearch, limits: Limits, rates: Rates | None) -> GrownPatterns:
    if not search.is_then.any() or not len(records.events):
        return GrownPatterns(*np.empty((len(GrownPatterns._fields), 0), np.int64))
    sizes = np.bincount(records.label, minlength=len(records.labels))
    if search.is_first is not None:
        sizes[~search.is_first] = 0
    # Each first label is one thread's task, and the longest tasks are started first.
    first_labels = np.argsort(-sizes)[: np.count_nonzero(sizes)].astype(np.int32)
    known_rates = rates or Rates.of(records, records.constraints, search.is_then)

    def kernel(layout: Layout) -> Int64s:
        return grow(
            layout,
            known_rates,
            first_labels,
            is_then=search.is_then.astype(np.uint8),
            max_length=search.max_length,
            min_occurrences=search.min_followed,
            min_records=search.min_count,
            min_confidence=search.min_confidence,
            min_single_confidence=search.single_share * search.min_confidence,
        )

    return GrownPatterns(*run_kernel(records, kernel, limits).T)


def _spell(patterns: GrownPatterns, max_length: int) -> Int32s:
    """A row of symbols for each pattern, filled out with NO_LABEL."""
    parent = patterns.parent
    spelled = np.full((len(parent), max_length), NO_LABEL, np.int32)
    has_parent = parent != EMPTY_PATTERN
    is_in_level = ~has_parent
    spelled[is_in_level, 0] = patterns.symbol[is_in_level]
    for column in range(1, max_length):
        is_in_level = has_parent & is_in_level[parent]
        level = np.flatnonzero(is_in_level)
        spelled[level] = spelled[parent[level]]
        spelled[level, column] = patterns.symbol[level]
    return spelled


class _PatternIndex:
    """Finds the rows of patterns, through a sorted key that packs each one's parent and last symbol."""

    def __init__(self, patterns: GrownPatterns) -> None:
        keys = self._key(patterns.parent, patterns.symbol)
        self._rows = keys.argsort()
        self._keys = keys[self._rows]

    def _key(self, parent: Int64s, symbol: Int32s | Int64s) -> Int64s:
        return (parent + 1) * (2 * JOINED) + symbol

    def find(self, spelled: Int32s) -> tuple[Int64s, Bools]:
        """For each row of symbols, that pattern's row, and whether there is one. NO_LABEL is passed over."""
        rows = np.full(len(spelled), EMPTY_PATTERN)
        exists = np.ones(len(spelled), np.bool_)
        for column in spelled.T:
            going_on = np.flatnonzero(column != NO_LABEL)
            wanted = self._key(rows[going_on], column[going_on])
            places = self._keys.searchsorted(wanted).clip(max=len(self._keys) - 1)
            rows[going_on] = self._rows[places]
            exists[going_on] &= self._keys[places] == wanted
        return rows, exists
