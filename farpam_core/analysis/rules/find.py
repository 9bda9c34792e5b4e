"""The rules that a user asks for: of all the events, or of what comes before or after some onsets."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from farpam_core.analysis.onsets.spans import Onsets
from farpam_core.analysis.rules.before import (
    counter_before,
    onset_shift,
    records_with_moved_onsets,
    rules_before,
)
from farpam_core.analysis.rules.counting import RuleSearch, RuleSet, about_rules, count_rules
from farpam_core.analysis.rules.defaults import max_length_for, min_followed_for, then_labels_for
from farpam_core.analysis.rules.folding import heads_of, is_within_group
from farpam_core.analysis.rules.given import RuleCounter
from farpam_core.analysis.rules.qualified import qualified_rules
from farpam_core.analysis.rules.together import Group, groups_of
from farpam_core.data.arrays import Int64s, offsets_of
from farpam_core.data.events import Events
from farpam_core.data.labels import NO_LABEL
from farpam_core.data.records import Records, cut
from farpam_core.data.search import Search
from farpam_core.data.tree import JOINED
from farpam_core.errors import LimitError, OptionError
from farpam_core.matching.patterns import count_records
from farpam_core.mining.mine import mine_records
from farpam_core.options.mining import MiningOptions, RecordOptions
from farpam_core.options.rules import ALL_ROWS, RuleOptions
from farpam_core.runtime.limits import Limits

_DEFAULT_CONFIDENCE = 0.1
#: The default `min_followed` is lowered to the number of onsets, but not below this.
_FEWEST_ONSETS = 2
#: A plain rule is tried with a count or an absence if it has this share of the confidence that is asked for.
_SHARE_WORTH_TRYING = 0.1


class Thresholds(NamedTuple):
    min_followed: int
    min_count: int
    min_confidence: float


@dataclass(frozen=True, eq=False)
class FoundRules:
    """The rules that were found, and the thresholds that were in force."""

    rules: RuleSet  #: in the order that was asked for
    stands_for: Int64s  #: the rules that are folded into each, with its own
    groups: list[Group]  #: the labels that always come together
    records: Records  #: those that `rules.count` is of
    thresholds: Thresholds

    @property
    def n_folded(self) -> int:
        """The further rules that the rows stand for."""
        return int(self.stands_for.sum()) - len(self.rules)


class AllRules(NamedTuple):
    """Those that reach the thresholds, before any is folded or left out."""

    rules: RuleSet  #: the best first
    singles: RuleSet  #: as in `_Counted`
    groups: list[Group]
    records: Records
    thresholds: Thresholds


class _Counted(NamedTuple):
    rules: RuleSet  #: some may be below the thresholds
    singles: RuleSet  #: plain rules with one event in their conditions, whether they are wanted or not
    records: Records  #: those in which they were counted


def find_rules(events: Events, options: RuleOptions, limits: Limits) -> AllRules:
    """The costly part, which depends only on `options.for_counting`."""
    if options.target and (options.window is not None or options.clock != "time"):
        raise OptionError(
            "a rule about onsets has `lookback` as its window", "leave out `window` and `clock`"
        )
    events = events.with_sorted_entities()  # so that no sample depends on the order of the rows
    onsets = Onsets.of(events, options) if options.target else None
    records = cut(events, options) if onsets is None else onsets.spans()
    least = Thresholds(
        _min_followed(options, records, onsets), _min_count(options, records), _min_confidence(options)
    )
    if onsets is None:
        counted = _count_everywhere(records, options, least, limits)
    elif options.before:
        counted = _count_before(onsets, records, options, least, limits)
    else:
        counted = _count_after(onsets, records, options, least, limits)

    rules = counted.rules
    is_kept = (rules.count >= least.min_count) & (rules.confidence >= least.min_confidence)
    return AllRules(
        rules.take(is_kept).best_first(), counted.singles, groups_of(counted.records), records, least
    )


def list_rules(found: AllRules, options: RuleOptions, limits: Limits) -> FoundRules:
    """Filters, folds and orders them. A rule that the search spells out has a row, near-copy or not."""
    rules = found.rules.take(found.rules.lift >= options.min_lift)
    n_terms = 0
    if options.search is not None:
        search = Search(options.search, rules.labels)
        rules = rules.take(search.in_rows(np.column_stack([rules.absent, rules.condition, rules.then])))
        n_terms = search.n_terms
    if options.unfold == ALL_ROWS:
        heads = np.arange(len(rules))
    else:
        rules = rules.take(~is_within_group(rules, found.groups))
        heads = heads_of(rules, found.singles, found.groups, limits)
        spelled_out = np.flatnonzero(rules.is_plain & (rules.condition_lengths < n_terms))
        heads[spelled_out] = spelled_out
    rows, stands_for = _rows_to_list(rules, heads, options)
    return FoundRules(rules.take(rows), stands_for, found.groups, found.records, found.thresholds)


def _rows_to_list(rules: RuleSet, heads: Int64s, options: RuleOptions) -> tuple[Int64s, Int64s]:
    """The heads in order, or the rules of the one to unfold; and how many rules each stands for."""
    rows, stands_for = np.unique(heads, return_counts=True)
    if options.sort == "lead":
        order = rules.lead[rows].argsort(kind="stable")
        rows = rows[order]
        stands_for = stands_for[order]
    if not isinstance(options.unfold, int):
        return rows, stands_for
    if options.unfold > len(rows):
        raise OptionError(
            "`unfold` asks for row {row:,}, but there are {n:,}", row=options.unfold, n=len(rows)
        )
    folded = np.flatnonzero(heads == rows[options.unfold - 1])
    return folded, np.ones(len(folded), np.int64)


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


def _count_everywhere(records: Records, options: RuleOptions, least: Thresholds, limits: Limits) -> _Counted:
    search = RuleSearch(
        max_length=max_length_for(options, records),
        min_followed=least.min_followed,
        min_count=least.min_count,
        min_confidence=least.min_confidence,
        single_share=_SHARE_WORTH_TRYING,
        is_then=then_labels_for(options, records),
    )
    counter = RuleCounter.of(records, records.constraints, search.is_then, limits)
    rules = count_rules(records, search, limits, counter.rates)
    singles = rules.take(rules.condition_lengths == 1)
    if search.max_length == 2:
        return _Counted(rules, singles, records)
    every_label = np.ones(len(records.labels), np.bool_)
    qualified = qualified_rules(counter, singles, every_label, least.min_followed, search.max_length - 1)
    return _Counted(rules.extended(qualified), singles, records)


def _count_before(
    onsets: Onsets, spans: Records, options: RuleOptions, least: Thresholds, limits: Limits
) -> _Counted:
    """The rules that end in an onset. Their counts are of spans."""
    counter = counter_before(onsets, spans, limits)
    width = max_length_for(options, counter.records) - 1
    min_count = max(least.min_count, least.min_followed)
    mining = MiningOptions(
        **RecordOptions.among(options.values_by_name()), min_count=min_count, max_length=width
    )
    try:
        patterns = mine_records(spans, mining, limits)
    except LimitError as error:
        raise about_rules(error, limits) from None
    rules = rules_before(counter, patterns, width)
    rules = rules.take(rules.followed > 0)
    singles = rules.take(rules.condition_lengths == 1)
    if width == 1:
        return _Counted(rules, singles, counter.records)
    # That no onset has come for a while is what makes the next one an onset, so it is no condition.
    qualified = qualified_rules(counter, singles, ~counter.is_then, min_count, width)
    qualified = replace(qualified, count=qualified.n_ends)
    return _Counted(rules.extended(qualified), singles, counter.records)


def _count_after(
    onsets: Onsets, spans: Records, options: RuleOptions, least: Thresholds, limits: Limits
) -> _Counted:
    """The rules that begin with an onset. Their counts are of spans."""
    by_entity = records_with_moved_onsets(onsets)
    is_onset = np.array(by_entity.labels) == options.onset_name
    search = RuleSearch(
        max_length=max_length_for(options, by_entity),
        min_followed=least.min_followed,
        is_then=then_labels_for(options, by_entity) & ~is_onset,
        is_first=is_onset,
    )
    rules = count_rules(by_entity, search, limits)

    # Without its onset, a rule is a pattern of the spans, unless it has another onset in the middle.
    patterns = np.column_stack([rules.condition[:, 1:], rules.then])
    is_kept = (patterns & ~JOINED != is_onset.argmax()).all(axis=1)
    is_kept &= patterns[:, 0] < JOINED  # what comes with an onset is not after it
    rules = rules.take(is_kept)
    patterns = patterns[is_kept]
    lengths = (patterns != NO_LABEL).sum(axis=1)
    count = count_records(spans, rules.labels, offsets_of(lengths), patterns[patterns != NO_LABEL])

    # A lead that is measured from the onset gets back what the onset was moved by.
    lead = np.where(lengths == 1, rules.lead + onset_shift(onsets), rules.lead)
    rules = replace(rules, count=count, lead=lead)
    return _Counted(rules, rules.take(lengths == 1), by_entity)
