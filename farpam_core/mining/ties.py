"""Whether equal times are why there are too many patterns.

Under `ties=any`, n labels at one time count in all n! orders. No search can avoid that, as each is a pattern
of its own, and closed too.
"""

import math
from dataclasses import replace

import numpy as np

from farpam_core.data.records import distinct_time_starts
from farpam_core.data.result import Result
from farpam_core.data.tree import PatternTree
from farpam_core.errors import LimitError
from farpam_core.messages import Message
from farpam_core.mining.direct.search import Candidates, list_or_search
from farpam_core.mining.engines import RecordSearch
from farpam_core.options.mining import MiningOptions
from farpam_core.runtime.limits import Limits

#: Ties are the cause if their orders alone are this share of `max_patterns`. What comes before and after
#: them multiplies those.
_LEAST_SHARE = 0.1
#: The most groups of labels to look at.
_MOST_GROUPS = 100_000
#: A higher number of orders is not written out.
_MOST_SHOWN = 10**12

_REMEDY = Message("give `ties=together` to count them as one step")


def explain_error(error: LimitError, source: RecordSearch, limits: Limits) -> LimitError:
    """The error, which names ties if they are its cause."""
    ties = blame_ties(source, limits)
    return error if ties is None else error.because(ties, _REMEDY)


def explain_cutback(result: Result, ties: Message | None) -> Result:
    """A result that was cut back, with what `blame_ties` has said added to its cutback."""
    if ties is None:
        return result
    template = "{cutback} The cause is that {ties}: {remedy}."
    return replace(result, cutback=Message(template, cutback=result.cutback, ties=ties, remedy=_REMEDY))


def blame_ties(source: RecordSearch, limits: Limits, cut_back: Result | None = None) -> Message | None:
    """A clause that says how ties fill the limit on patterns, or None if they do not.

    For a result that was `cut_back`, they must do so by the first length that it lacks.
    """
    if source.options.top is not None and not source.options.maximal:  # no threshold says what is frequent
        return None
    groups = _frequent_groups(source, limits, source.options.threshold(source.n_records))
    if groups is None:
        return None
    largest = len(groups.level_starts) - 1
    longest = min(largest, source.options.max_length or largest)
    if cut_back is not None and cut_back.max_length is not None:
        longest = min(longest, cut_back.max_length + 1)
    # Every part of the largest group is frequent, though the tree may lack it.
    n_orders = sum(
        max(n_groups, math.comb(largest, size)) * (math.factorial(size) - 1)
        for size, n_groups in enumerate(np.diff(groups.level_starts)[:longest].tolist(), start=1)
    )
    if n_orders < _LEAST_SHARE * limits.max_patterns:
        return None
    return Message(
        "up to {largest:,} labels often occur at one time, and under `ties=any` their orders alone make "
        "at least {n_orders:,} patterns",
        largest=largest,
        n_orders=min(n_orders, _MOST_SHOWN),
    )


def _frequent_groups(source: RecordSearch, limits: Limits, min_count: int) -> PatternTree | None:
    """The sets of labels that are frequent at one time, or None if ties do not count in every order."""
    records = source.records
    constraints = records.constraints
    if constraints.ties != "any" or constraints.min_gap or not source.has_exact_times:
        return None
    if distinct_time_starts(records).all():
        return None
    one_step = replace(
        constraints, ties="together", window=0, record_window=None, max_gap=None, max_inner_gap=None
    )
    groups = RecordSearch(
        replace(records, constraints=one_step), MiningOptions(count_by=source.options.count_by)
    )
    try:
        found = list_or_search(groups, replace(limits, max_patterns=_MOST_GROUPS), min_count, None)
    except LimitError:
        return None
    return found.tree if isinstance(found, Candidates) else found
