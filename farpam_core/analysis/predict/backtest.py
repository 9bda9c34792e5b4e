"""Learns on earlier events and scores on later ones, beside two simple ways to guess."""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.analysis.predict.forecaster import Forecaster, Forecasts, Model
from farpam_core.analysis.predict.model import DEFAULT_PROBABILITY, is_settled, learn, timelines
from farpam_core.analysis.predict.moments import Moments
from farpam_core.analysis.rules.defaults import then_labels_for
from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s, first_of_each
from farpam_core.data.records import Records
from farpam_core.errors import InputError
from farpam_core.options.prediction import PredictOptions
from farpam_core.runtime.limits import Limits

#: By default, a forecast with at least this probability is a warning.
_WARNING_PROBABILITY = 0.5
#: `Calibration` sorts probabilities into so many equal bands.
_N_BANDS = 10


@dataclass(frozen=True, eq=False)
class Calibration:
    """How often forecasts came true, by band of probability, from 0-10% to 90-100%."""

    n_forecasts: Int64s
    n_expected: Floats  #: the sum of their probabilities
    n_true: Int64s

    @classmethod
    def of(cls, forecasts: Forecasts) -> "Calibration":
        # Summed cell by cell, so that rounding does not depend on the order in which threads listed them.
        probability = forecasts.model.probabilities
        band = (probability * _N_BANDS).astype(np.int64).clip(max=_N_BANDS - 1)
        sizes = np.bincount(forecasts.cell, minlength=len(band))
        return cls(
            np.bincount(band, sizes, _N_BANDS).astype(np.int64),
            np.bincount(band, sizes * probability, _N_BANDS).astype(np.float64),
            np.bincount(band[forecasts.cell[forecasts.came_true]], minlength=_N_BANDS),
        )

    @property
    def error(self) -> float | None:
        """How far a band's probability is from the share that came true, on average over the forecasts."""
        total = int(self.n_forecasts.sum())
        return float(np.abs(self.n_expected - self.n_true).sum()) / total if total else None


@dataclass(frozen=True)
class Score:
    """How well one method warned."""

    method: str
    n_warnings: int
    n_true: int  #: warnings whose label came within the window
    n_foreseen: int  #: events of which there was such a warning
    lead: float | None  #: median ticks from the first warning to its event
    calibration_error: float | None


@dataclass(frozen=True, eq=False)
class Backtest:
    """The scores of the rules and of the baselines, on the same later events."""

    split: int  #: events up to this time were learned on
    n_learned: int  #: those events
    n_moments: int  #: at which predictions were made
    n_targets: int  #: later events that could be foreseen: those of the labels asked for
    min_probability: float
    scores: list[Score]
    calibration: Calibration  #: of all the rules' forecasts, whether they are warnings or not


def backtest(records: Records, options: PredictOptions, limits: Limits) -> Backtest:
    """Takes what `timelines` gives, and splits it in time at `learn_share` of the events."""
    times = records.events.midpoints
    split = int(np.quantile(times, float(options.learn_share), method="lower")) if len(times) else 0
    if not (times > split).any():
        raise InputError("a backtest needs events later than those that it learns on", "lower `learn_share`")
    earlier = timelines(records.events.take(times <= split), options)
    min_probability = float(options.min_probability or _WARNING_PROBABILITY)

    forecaster = Forecaster(records, learn(earlier, options, limits), limits)
    moments = forecaster.moments
    is_later = moments.when > split
    is_asked = is_later & is_settled(records, moments)
    if not is_asked.any():
        is_asked = is_later
    found = forecaster.forecasts(is_asked, min(min_probability, DEFAULT_PROBABILITY))
    warnings = {
        "rules": found.take(found.probability >= min_probability),
        "rules, likeliest": _likeliest(found),
    }
    is_then = then_labels_for(options, records)
    for name, baseline in _baselines(earlier, is_then, limits).items():
        guesses = Forecaster(records, baseline, limits).forecasts(is_asked, min_probability=0)
        warnings[name] = _likeliest(guesses)

    is_target = is_asked[moments.of_row] & is_then[records.label]
    targets = _event_keys(moments.of_row[is_target], records.label[is_target])
    return Backtest(
        split=split,
        n_learned=len(earlier.events),
        n_moments=int(is_asked.sum()),
        n_targets=len(first_of_each(np.sort(targets))),
        min_probability=min_probability,
        scores=[_score(method, each, is_asked) for method, each in warnings.items()],
        calibration=Calibration.of(found),
    )


def _event_keys(moment: Int32s, label: Int32s) -> Int64s:
    """One number for each pair of a moment and a label."""
    return (moment.astype(np.int64) << 32) | label


def _likeliest(found: Forecasts) -> Forecasts:
    """Only the most probable forecast at each moment."""
    # Cells are ranked, so that the choice is the same in whatever order the threads listed the forecasts.
    rank_of_cell = np.argsort(found.model.probabilities, kind="stable").argsort()
    rank = rank_of_cell[found.cell]
    best = np.zeros(len(found.moments), np.int64)
    np.maximum.at(best, found.moment, rank)
    return found.take(rank == best[found.moment])


def _score(method: str, warnings: Forecasts, is_asked: Bools) -> Score:
    """An event counts as foreseen once, however many warnings it had. Its lead is that of the first."""
    fulfilled = warnings.take(warnings.came_true)
    of_targets = fulfilled.take(is_asked[fulfilled.came])
    event = _event_keys(of_targets.came, of_targets.label)
    by_event = event.argsort()
    firsts = first_of_each(event[by_event])
    lead = None
    if len(firsts):
        leads = warnings.moments.when[of_targets.came] - warnings.moments.when[of_targets.moment]
        lead = float(np.median(np.maximum.reduceat(leads[by_event], firsts)))
    return Score(
        method=method,
        n_warnings=len(warnings),
        n_true=len(fulfilled),
        n_foreseen=len(firsts),
        lead=lead,
        calibration_error=Calibration.of(warnings).error,
    )


def _baselines(records: Records, is_then: Bools, limits: Limits) -> dict[str, Model]:
    """The two simple ways to guess, as models that forecast one label after each event.

    Its probability is the share of the times that it came within the window.
    """
    sizes = np.bincount(records.label, minlength=len(records.labels))
    commonest = np.where(is_then, sizes, -1).argmax()
    always_commonest = np.full(len(sizes), commonest, np.int32)
    markov = _one_rule_per_label(records, _likeliest_next(records, is_then, always_commonest), limits)
    constant = _one_rule_per_label(records, always_commonest, limits)
    # That guess does not depend on the label before, and so neither should its probability.
    pooled = np.broadcast_to(constant.tallies.sum(axis=0), constant.tallies.shape)
    return {"first-order Markov": markov, "commonest label": replace(constant, tallies=pooled)}


def _likeliest_next(records: Records, is_then: Bools, fallback: Int32s) -> Int32s:
    """For each label, the one that is most often at the next moment; its `fallback` if none is."""
    from scipy.sparse import csr_array

    moments = Moments.of(records, records.labels)
    moment = moments.of_row
    # Two matrices of moments by labels: the labels at the moment before in the record, and at this one.
    shape = (len(moments) + 1, len(records.labels))
    has_next = (moments.record_stop[moment] > moment + 1).astype(np.int64)
    before = csr_array((has_next, (moment + 1, records.label)), shape)
    after = csr_array((is_then[records.label].astype(np.int64), (moment, records.label)), shape)
    transitions = before.T @ after
    return np.where(transitions.sum(axis=1) > 0, transitions.argmax(axis=1), fallback).astype(np.int32)


def _one_rule_per_label(records: Records, then: Int32s, limits: Limits) -> Model:
    """The model in which label i forecasts `then[i]`, tallied on the records."""
    order = then.argsort(kind="stable")
    model = Model.untried(
        records.labels,
        condition=order.astype(np.int32)[:, None],
        then=then[order],
        lead=np.zeros_like(order),
        is_lasting=np.zeros(len(then), np.bool_),
    )
    forecaster = Forecaster(records, model, limits)
    tallies = forecaster.tally(is_settled(records, forecaster.moments), model.scores)
    return replace(model, tallies=tallies)
