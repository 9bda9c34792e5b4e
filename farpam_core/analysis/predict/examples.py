"""The rows that the trees learn from: the sampled moments, and variants of them that a log may lack.

Trees take any shortcut that fits the log. If its machines all have long histories, they may overlook a
sign on a new one. If nothing ever came between a sign and its fault, they may drop the warning at the first
unrelated event. So where a log lacks such moments, they are made from the real ones.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from farpam_core.analysis.predict.features import ANY_EVENT, Evidence, Feature, Features, Matrix
from farpam_core.analysis.predict.sampling import Sample
from farpam_core.analysis.predict.targets import Target
from farpam_core.data.arrays import Floats, Int64s
from farpam_core.data.labels import renumber

#: No variants of a kind are made if the real moments of that kind reach this share.
_ENOUGH_FRESH = 0.1
_ENOUGH_AFTER_SIGNS = 0.02
#: One moment in so many gets a variant with no history, which still has the next share of its labels'.
_ONE_FRESH_IN = 4
_SHARE_OF_LABELS_KEPT = 0.25
#: So many times within the window after a sign are tried for a bystander.
_TRIES_PER_SIGN = 4
_MOST_BYSTANDERS = 2000


@dataclass(frozen=True, eq=False)
class Examples:
    sample: Sample
    matrix: Matrix  #: a row for each of its moments

    def take(self, rows: Int64s) -> "Examples":
        return Examples(self.sample.take(rows), self.matrix[rows])


def examples_of(
    sample: Sample, features: Features, evidence: Evidence, target: Target, signs: list[str]
) -> Examples:
    """In order of their moments, each variant beside the moment that it was made from."""
    real = Examples(sample, evidence.matrix(features, sample.moments))
    if not features.reach.is_timed:
        return real
    parts = [real, _fresh(real, features, evidence), _with_bystanders(real, features, target, signs)]
    samples = [each.sample for each in parts]
    joined = Sample(
        np.concatenate([each.moments for each in samples]),
        np.concatenate([each.is_followed for each in samples]),
        np.concatenate([each.distortion for each in samples]),
    )
    matrix = np.concatenate([each.matrix for each in parts])
    return Examples(joined, matrix).take(joined.moments.argsort(kind="stable"))


def _fresh(real: Examples, features: Features, evidence: Evidence) -> Examples:
    """Variants whose entities have no event before the last window."""
    first_within = partial(evidence.moments.first_within, moments=real.sample.moments)
    window_starts = first_within(features.reach.window)
    is_fresh = window_starts <= first_within(features.reach.memory)
    if is_fresh.mean() >= _ENOUGH_FRESH:
        return real.take(np.empty(0, np.int64))

    rows = np.arange(0, len(is_fresh), _ONE_FRESH_IN)
    whole = real.take(rows)
    matrix = evidence.matrix(features, whole.sample.moments, since=window_starts[rows])
    # With no history at all in any variant, the trees would distrust all of a thin one.
    rng = np.random.default_rng(0)
    for label in features.labels:
        columns = [column for column, each in enumerate(features.columns) if each.condition == ((label,),)]
        kept = np.ix_(np.flatnonzero(rng.random(len(rows)) < _SHARE_OF_LABELS_KEPT), np.array(columns))
        matrix[kept] = whole.matrix[kept]
    return Examples(whole.sample, matrix)


def _with_bystanders(real: Examples, features: Features, target: Target, signs: list[str]) -> Examples:
    """Variants at which a *bystander*, an event that is no sign, comes at a random time after a sign."""
    moments = target.moments
    signs = [*signs, *(label for pattern in features.patterns for step in pattern for label in step)]
    of_signs = [
        column
        for column, (condition, measure, _) in enumerate(features.columns)
        if measure == "age" and condition[0][0] in signs
    ]
    age = real.matrix[:, of_signs].min(axis=1, initial=np.inf)
    n_at_sign = np.count_nonzero(real.sample.is_followed & (age == 0))
    n_after_sign = np.count_nonzero(real.sample.is_followed & (age > 0) & (age <= features.reach.window))
    if n_after_sign >= _ENOUGH_AFTER_SIGNS * n_at_sign:
        return real.take(np.empty(0, np.int64))

    rng = np.random.default_rng(0)
    at_signs = np.flatnonzero(age == 0)
    rows = at_signs.repeat(_TRIES_PER_SIGN)
    delay = rng.integers(1, min(features.reach.window, features.reach.memory), len(rows), endpoint=True)
    moment = real.sample.moments[rows]
    kept = np.flatnonzero(moments.first_beyond(delay, moment) == moment + 1)  # before the next real event
    kept = np.sort(rng.permutation(kept)[: min(len(at_signs), _MOST_BYSTANDERS)])
    variants = real.take(rows[kept])
    delay = delay[kept]

    is_bystander = ~np.isin(moments.records.labels, [*signs, *target.labels])
    weights = np.append(moments.label_sizes * is_bystander, 1)  # the last is for a label that is new
    label = rng.choice(len(weights), len(delay), p=weights / weights.sum())
    place = np.append(renumber(moments.records.labels, features.labels), -1)[label]
    _add_event(variants.matrix, features, delay.astype(np.float64), place)
    is_followed = target.follows_after(variants.sample.moments, delay)
    return Examples(replace(variants.sample, is_followed=is_followed), variants.matrix)


def _add_event(matrix: Matrix, features: Features, delay: Floats, place: Int64s) -> None:
    """Changes each row as an event would after the delay, whose label has this place among the features'.

    A count is taken to keep all its events until the last of them leaves its span.
    """
    before = dict(zip(features.columns, matrix.T.copy(), strict=True))
    is_completed = {ANY_EVENT: np.ones(len(matrix), np.bool_)}
    for number, label in enumerate(features.labels):
        is_completed[((label,),)] = place == number
    for column, feature in enumerate(features.columns):
        condition, measure, span = feature
        comes = is_completed.get(condition, False)
        age = delay + before.get(Feature(condition, "age"), 0)
        if measure == "age":
            matrix[:, column] = np.where(comes, 0, age)
        elif measure == "count":
            matrix[:, column] = before[feature] * (age <= span) + comes
        else:
            matrix[:, column] = before[Feature(ANY_EVENT, "gap", span - 1)] if span else delay
