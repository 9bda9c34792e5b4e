"""Learns what is likely within the window, and predicts it from an entity's latest events.

Several rules may be open for a label at once, and the one with the best evidence makes the forecast. A weak
rule is thus chosen only when no strong one is open, and there it is right less often than its confidence
says. So a probability is not a confidence: it is how often the label came, of the times when that very rule
was chosen at that age.
"""

from dataclasses import replace

import numpy as np

from farpam_core.analysis.onsets.spans import uncut
from farpam_core.analysis.predict._forecasts import N_AGES
from farpam_core.analysis.predict.forecaster import UNUSED, Forecaster
from farpam_core.analysis.predict.forecaster import Forecasts as Forecasts
from farpam_core.analysis.predict.forecaster import Model as Model
from farpam_core.analysis.predict.moments import Moments, window_of
from farpam_core.analysis.rules.counting import RuleSearch, count_rules
from farpam_core.analysis.rules.defaults import max_length_for, min_followed_for, then_labels_for
from farpam_core.analysis.statistics import wilson_lower_bound
from farpam_core.data.arrays import Bools, first_of_each
from farpam_core.data.events import Events
from farpam_core.data.present import CLOCK_ERROR, last_past_tick
from farpam_core.data.records import Records, cut
from farpam_core.options.mining import RecordOptions
from farpam_core.options.prediction import PredictOptions
from farpam_core.runtime.limits import Limits

#: By default, a forecast is shown if it has at least this probability.
DEFAULT_PROBABILITY = 0.1
#: A rule with less lift is open only at the moment of its completion. It says little more than how common its
#: label is, which the next event says afresh.
_LASTING_LIFT = 1.2


def timelines(events: Events, options: RecordOptions) -> Records:
    """The records to predict in. Each event counts at its midpoint, so that none is known before its time.

    A window looks past midnight, so with one an entity is one record. Events in the future are left out.
    """
    latest_credible = last_past_tick(events.dated) + CLOCK_ERROR
    if len(events) and events.midpoints.max() > latest_credible:
        events = events.take(events.midpoints <= latest_credible)
    if options.window is not None and options.clock == "time":
        options = replace(uncut(options), horizon=options.horizon, min_events=1)
    records = cut(events, replace(options, uncertainty=()))
    if options.clock == "position":
        return records
    return replace(records, earliest=records.events.midpoints, latest=records.events.midpoints)


def is_settled(records: Records, moments: Moments) -> Bools:
    """The moments whose forecasts can be judged, because their windows end within the data.

    If that would leave out half of the moments or more, it is all of them.
    """
    if len(moments) and records.options.clock == "time":
        ends_in_data: Bools = moments.time <= int(moments.time.max()) - window_of(records)
        if 2 * np.count_nonzero(ends_in_data) > len(moments):
            return ends_in_data
    return np.ones(len(moments), np.bool_)


def learn(records: Records, options: PredictOptions, limits: Limits) -> Model:
    """Finds the rules in what `timelines` gives, and then how often each comes true when it is chosen."""
    min_followed = min_followed_for(options, records)
    model = _untried_model(records, options, limits, min_followed)
    forecaster = Forecaster(records, model, limits)
    is_asked = is_settled(records, forecaster.moments)

    # A cell's score is how often it would be right if it were chosen whenever it is open.
    n_open, n_true = forecaster.tally(is_asked, model.scores, counts_all=True).T
    cautious_share = wilson_lower_bound(n_true / n_open.clip(1), n_open)
    scores = np.where(n_open >= min_followed, cautious_share, UNUSED)
    tallies = forecaster.tally(is_asked, scores)

    # A cell that is seldom chosen has no sound probability, and is dropped. That only gives the others of
    # its label more forecasts, so tallying those once more is enough.
    n_chosen = tallies[:, 0]
    is_seldom = n_chosen < min_followed
    scores[is_seldom] = UNUSED
    label_of_cell = model.then.repeat(N_AGES)
    has_changed = np.isin(label_of_cell, label_of_cell[is_seldom & (n_chosen > 0)])
    new_tallies = forecaster.tally(is_asked, np.where(has_changed, scores, UNUSED))
    tallies[has_changed] = new_tallies[has_changed]
    return replace(model, scores=scores, tallies=tallies)


def _untried_model(records: Records, options: PredictOptions, limits: Limits, min_followed: int) -> Model:
    """The rules that are worth trying. One with a condition of several events must be telling."""
    min_confidence = DEFAULT_PROBABILITY
    if options.min_probability:
        min_confidence = min(min_confidence, float(options.min_probability))
    search = RuleSearch(
        max_length=max_length_for(options, records),
        min_followed=min_followed,
        min_confidence=min_confidence,
        is_then=then_labels_for(options, records),
    )
    rules = count_rules(records, search, limits)
    is_kept = (rules.n_ends >= min_followed) & ((rules.condition_lengths == 1) | rules.is_telling)
    rules = rules.take(is_kept).best_first()
    rules = rules.take(rules.then.argsort(kind="stable"))  # stable, since of equal scores the first is chosen
    is_lasting = rules.lift >= _LASTING_LIFT
    return Model.untried(rules.labels, rules.condition, rules.then, rules.lead, is_lasting)


def latest_events(records: Records, entity: str | None) -> Events:
    """The events that can bear on what comes next for one entity, or for each.

    They are those of its last record, and no more than about two windows before its last event.
    """
    events = records.events
    codes = events.entity.codes
    bounds = np.append(first_of_each(codes), len(codes))
    sizes = np.diff(bounds)
    last_rows = bounds[1:] - 1
    last_record_start = records.offsets[records.offsets.searchsorted(last_rows, side="right") - 1]
    is_kept = np.arange(len(codes)) >= np.repeat(last_record_start, sizes)
    if records.constraints.window is not None and records.options.clock == "time":
        # A condition may take one window, and its rule stay open for another.
        age = np.repeat(records.earliest[last_rows], sizes) - records.earliest
        is_kept &= age // 2 <= records.constraints.window
    if entity is not None:
        if entity not in events.entity.names:
            return events.take(slice(0))
        is_kept &= codes == events.entity.names.index(entity)
    return events.take(is_kept)


def predict(records: Records, model: Model, min_probability: float, limits: Limits) -> Forecasts:
    """The forecasts at the last moment of each record, the most probable first."""
    forecaster = Forecaster(records, model, limits)
    moments = forecaster.moments
    is_last = moments.record_stop == np.arange(1, len(moments) + 1)
    found = forecaster.forecasts(is_last, min_probability)
    return found.take(np.lexsort((found.label, found.moment, -found.probability)))


def first_warnings(records: Records, model: Model, min_probability: float, limits: Limits) -> Forecasts:
    """The forecasts at any moment that do not just repeat one whose label has yet to come."""
    forecaster = Forecaster(records, model, limits)
    moments = forecaster.moments
    found = forecaster.forecasts(np.ones(len(moments), np.bool_), min_probability)
    found = found.take(np.lexsort((found.moment, found.label)))
    current = found.take(slice(1, None))
    previous = found.take(slice(None, -1))
    previous_closed = np.where(previous.came_true, previous.came, moments.record_stop[previous.moment])
    is_repeat = np.zeros(len(found), np.bool_)
    is_repeat[1:] = (
        (current.label == previous.label)
        & (current.moment < previous_closed)
        & (moments.time[current.moment] - moments.time[previous.moment] <= window_of(records))
    )
    return found.take(~is_repeat)
