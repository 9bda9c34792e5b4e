"""Folds the near-copies of a rule under the best of them, by the method of the ranking by surprise.

A rule has a *link* from each label of its condition to the label that follows. Labels that always come
together count as one there. A rule that is listed is a *head*, and its *count* is of the different events
that followed. docs/rules.md says when a head covers a link, and when a rule is a near-copy.
"""

from collections.abc import Sequence

import numpy as np

from farpam_core.analysis.rules._folding import fold
from farpam_core.analysis.rules.counting import RuleSet
from farpam_core.analysis.rules.together import Group
from farpam_core.data.arrays import Bools, Int64s
from farpam_core.data.labels import NO_LABEL
from farpam_core.data.tree import JOINED
from farpam_core.runtime.limits import Limits

_NO_LINK = -1
#: The count of a link whose own rule is not known. No head can account for most of it.
_UNKNOWN_COUNT = np.iinfo(np.int64).max


def heads_of(rules: RuleSet, singles: RuleSet, groups: Sequence[Group], limits: Limits) -> Int64s:
    """For each of the rules, which are best first, the row of its head.

    `singles` are plain rules with one event in their conditions, listed or not.
    """
    if not len(rules):
        return np.empty(0, np.int64)
    first_of_group = _first_of_group(groups, len(rules.labels))
    keys = _link_keys(rules, first_of_group)
    distinct = np.unique(keys[keys != _NO_LINK])
    links = np.where(keys == _NO_LINK, _NO_LINK, distinct.searchsorted(keys))

    single_keys = _link_keys(singles, first_of_group)[:, 0]
    is_used = np.isin(single_keys, distinct)
    link_counts = np.full(len(distinct), _UNKNOWN_COUNT)
    link_counts[distinct.searchsorted(single_keys[is_used])] = singles.n_ends[is_used]
    facts = np.column_stack([rules.n_ends, rules.end_sum, rules.is_telling])
    return limits.run(lambda control: fold(control, links, link_counts, facts))


def is_within_group(rules: RuleSet, groups: Sequence[Group]) -> Bools:
    """Whether a label of each rule's condition always comes together with the one that follows."""
    first_of_group = _first_of_group(groups, len(rules.labels))
    label, is_event = _labels_of(rules)
    then = rules.then[:, None]
    is_companion = is_event & (label != then) & (first_of_group[label] == first_of_group[then])
    is_within: Bools = is_companion.any(axis=1)
    return is_within


def _first_of_group(groups: Sequence[Group], n_labels: int) -> Int64s:
    """For each label, the first of its group, or else itself."""
    first = np.arange(n_labels)
    for group in groups:
        first[group.labels] = group.labels[0]
    return first


def _labels_of(rules: RuleSet) -> tuple[Int64s, Bools]:
    """The conditions as labels, filled out with 0, and where they are not filled out."""
    is_event = rules.condition != NO_LABEL
    return np.where(is_event, rules.condition & ~JOINED, 0), is_event


def _link_keys(rules: RuleSet, first_of_group: Int64s) -> Int64s:
    """A row for each rule, with a number for each of its links. An absence alone is a link of its own."""
    n_labels = len(rules.labels)
    label, has_link = _labels_of(rules)
    source = first_of_group[label]
    is_alone = ~has_link[:, 0]
    source[is_alone, 0] = n_labels + first_of_group[rules.absent[is_alone]]
    has_link[:, 0] = True
    return np.where(has_link, source * n_labels + first_of_group[rules.then][:, None], _NO_LINK)
