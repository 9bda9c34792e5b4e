"""Chooses the labels and the mined patterns that bear on a target, so that the learner sees little noise."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from farpam_core.analysis.onsets.spans import Onsets
from farpam_core.analysis.predict.features import NEVER, Reach, Steps, ages_of_labels
from farpam_core.analysis.predict.moments import NO_LIMIT, Moments, timelines
from farpam_core.analysis.predict.sampling import balanced
from farpam_core.analysis.rules.before import records_with_moved_onsets
from farpam_core.analysis.rules.counting import RuleSearch, count_rules
from farpam_core.analysis.rules.defaults import max_length_for, min_followed_for
from farpam_core.data.arrays import Bools, Floats, Int64s
from farpam_core.data.records import Records
from farpam_core.data.tree import steps_of
from farpam_core.options.prediction import ModelOptions
from farpam_core.runtime.limits import Limits
from farpam_core.times import TICKS

#: A target gets no more labels than it has incidents, within these bounds.
_FEWEST_LABELS = 8
_MOST_LABELS = 48
_MOST_PATTERNS = 12
#: Under a window of time, a label is dropped if it says less than this share of what the best one says.
_LEAST_SHARE_OF_BEST = 0.03
#: Ages are sorted into so many bands, each four times as long as the one before. The last is for NEVER.
_N_BANDS = 8
#: The first band ends at this share of the window.
_FIRST_BAND = 1 / 16
#: Labels are screened on about so many ages in all, but on no fewer moments than the next.
_AGES_SCREENED = 400_000
_FEWEST_SCREENED = 2000
#: Only so many labels, the commonest, are screened.
_MOST_SCREENED = 2000
#: Patterns are mined from about so many moments, in stretches of the next size.
_MOMENTS_MINED = 100_000
_STRETCH = 4096
#: The default `max_length` for the next position, where rules have no gaps and are cheap to count.
_LENGTH_FOR_NEXT = 5


def telling_labels(
    moments: Moments, reach: Reach, is_followed: Bools, is_settled: Bools, n_incidents: int
) -> list[str]:
    """The labels whose age says clearly whether the target follows a moment, the clearest first."""
    candidates = np.sort(np.argsort(-moments.label_sizes, kind="stable")[:_MOST_SCREENED])
    labels = [moments.records.labels[number] for number in candidates.tolist()]
    n_screened = max(_FEWEST_SCREENED, _AGES_SCREENED // len(labels))
    sample = balanced(is_followed, is_settled, n_screened)
    ages = ages_of_labels(moments, labels, reach.memory, sample)
    window = reach.window if reach.window < NO_LIMIT else int(np.ptp(moments.time)) // 64
    _, doublings = np.frexp(ages / np.float32(_FIRST_BAND * max(window, 1)))
    bands = ((doublings + 1) // 2).clip(0, _N_BANDS - 2)
    bands[ages == np.float32(NEVER)] = _N_BANDS - 1
    cells = 2 * (bands + _N_BANDS * np.arange(len(labels), dtype=np.int32)) + is_followed[sample, None]
    tables = np.bincount(cells.ravel(), minlength=2 * _N_BANDS * len(labels)).reshape(-1, _N_BANDS, 2)

    scores = _beyond_chance(tables)
    least = 2 * np.log(2 * len(labels))  # which chance seldom gives any of them
    if reach.is_timed:
        least = max(least, _LEAST_SHARE_OF_BEST * scores.max())
    clearest = np.argsort(-scores, kind="stable")[: np.clip(n_incidents, _FEWEST_LABELS, _MOST_LABELS)]
    return [labels[number] for number in clearest.tolist() if scores[number] > least]


def _beyond_chance(tables: Int64s) -> Floats:
    """For each table of bands by outcomes, its G statistic less what chance gives on average."""
    in_band = tables.sum(axis=2, keepdims=True)
    expected = in_band * tables.sum(axis=1, keepdims=True) / tables[0].sum()
    ratios = np.divide(tables, expected, out=np.ones(tables.shape), where=tables > 0)
    degrees_of_freedom = np.count_nonzero(in_band, axis=(1, 2)) - 1
    scores: Floats = 2 * (tables * np.log(ratios)).sum(axis=(1, 2)) - degrees_of_freedom
    return scores


def telling_patterns(
    moments: Moments, reach: Reach, targets: Sequence[str], options: ModelOptions, limits: Limits
) -> dict[str, list[Steps]]:
    """For each target, the conditions of several events that foretell it better than their parts do."""
    patterns: dict[str, list[Steps]] = defaultdict(list)
    if options.max_length == 2 or reach.pattern_memory < 0:
        return patterns
    records = reach.for_patterns(_records_to_mine(moments, options))
    max_length = max_length_for(options, records)
    if options.max_length is None and not reach.is_timed and reach.window == TICKS:
        max_length = _LENGTH_FOR_NEXT
    wanted = set(targets)
    search = RuleSearch(
        max_length=max_length,
        min_followed=min_followed_for(options, records),
        is_then=np.array([label in wanted for label in records.labels], np.bool_),
    )
    rules = count_rules(records, search, limits)
    rules = rules.take(rules.is_telling & (rules.condition_lengths > 1)).best_first()
    for condition, then in zip(rules.condition.tolist(), rules.then.tolist(), strict=True):
        own = patterns[rules.labels[then]]
        if len(own) < _MOST_PATTERNS:
            own.append(steps_of(condition, rules.labels))
    return patterns


def _records_to_mine(moments: Moments, options: ModelOptions) -> Records:
    records = moments.records
    one_in = -(-len(moments) // _MOMENTS_MINED)
    if one_in > 1:
        is_mined = moments.of_row // _STRETCH % one_in == 0
        records = timelines(records.events.take(is_mined), replace(options, horizon=None))
    if not options.before:
        return records
    return records_with_moved_onsets(Onsets.of(records.events, options.for_onsets, may_be_none=True))
