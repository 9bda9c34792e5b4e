"""Learns on earlier events and scores on later ones, beside two simple ways to guess."""

from dataclasses import dataclass, replace

import numpy as np

from farpam_core.analysis.predict import model as prediction
from farpam_core.analysis.predict.model import DEFAULT_PROBABILITY, Forecasts, Hearing, Model
from farpam_core.analysis.predict.moments import Moments
from farpam_core.analysis.rules.counting import check_then
from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s
from farpam_core.data.records import Records
from farpam_core.errors import InputError
from farpam_core.options.prediction import PredictOptions
from farpam_core.runtime.limits import Limits

DEFAULT_WARNING = 0.5
_N_BANDS = 10


@dataclass(frozen=True, eq=False)
class Calibration:
    """By band of probability, from 0-10% to 90-100%."""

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
            np.bincount(band[forecasts.cell[forecasts.came >= 0]], minlength=_N_BANDS),
        )

    @property
    def error(self) -> float | None:
        """How far a band's probability is from the share that came true, on average over the forecasts."""
        total = int(self.n_forecasts.sum())
        return float(np.abs(self.n_expected - self.n_true).sum()) / total if total else None


@dataclass(frozen=True)
class Score:
    method: str
    n_warnings: int
    n_true: int  #: warnings whose label came within the window
    n_foreseen: int  #: events of which there was such a warning
    lead: float | None  #: median ticks from the first warning to its event
    calibration_error: float | None


@dataclass(frozen=True, eq=False)
class Backtest:
    split: int  #: events up to this time were learned on
    n_learned: int
    n_moments: int  #: at which predictions were made
    n_targets: int  #: later events that could be foreseen: those of the labels asked for
    min_probability: float
    scores: list[Score]
    calibration: Calibration  #: of all the rules' forecasts, whether they are warnings or not


def backtest(records: Records, options: PredictOptions, limits: Limits) -> Backtest:
    """Takes what `prediction.timelines` gives."""
    times = records.events.midpoints
    split = int(np.quantile(times, float(options.learn_share), method="lower")) if len(times) else 0
    if not (times > split).any():
        raise InputError("a backtest needs events later than those that it learns on: lower learn_share")
    earlier = prediction.timelines(records.events.take(times <= split), options)
    least = float(options.min_probability or DEFAULT_WARNING)

    model = prediction.learn(earlier, options, limits)
    hearing = Hearing(records, model, limits)
    moments = hearing.moments
    is_later = moments.when > split
    is_asked = is_later & prediction.is_settled(records, moments)
    is_asked = is_asked if is_asked.any() else is_later
    found = hearing.forecasts(model, is_asked, min(least, DEFAULT_PROBABILITY))
    warnings = {"rules": found.take(found.probability >= least), "rules, likeliest": _likeliest(found)}
    is_then = check_then(records, options)
    for name, baseline in _baselines(earlier, is_then, limits).items():
        warnings[name] = _likeliest(Hearing(records, baseline, limits).forecasts(baseline, is_asked, 0))

    is_target = is_asked[moments.of_row] & is_then[records.label]
    n_targets = _n_distinct(moments.of_row[is_target].astype(np.int64) << 32 | records.label[is_target])
    scores = [_score(name, each, is_asked) for name, each in warnings.items()]
    return Backtest(
        split, len(earlier.events), int(is_asked.sum()), n_targets, least, scores, Calibration.of(found)
    )


def _n_distinct(keys: Int64s) -> int:
    return int(np.count_nonzero(np.diff(np.sort(keys), prepend=-1)))


def _likeliest(found: Forecasts) -> Forecasts:
    """One forecast at each moment."""
    # Cells are ranked, so that the choice is the same in whatever order the threads listed the forecasts.
    rank = np.argsort(found.model.probabilities, kind="stable").argsort()[found.cell]
    best = np.zeros(len(found.moments), np.int64)
    np.maximum.at(best, found.moment, rank)
    return found.take(rank == best[found.moment])


def _score(method: str, warnings: Forecasts, is_asked: Bools) -> Score:
    true = warnings.take(warnings.came >= 0)
    early = true.take(is_asked[true.came])
    event = early.came.astype(np.int64) << 32 | early.label
    order = event.argsort()
    firsts = np.flatnonzero(np.diff(event[order], prepend=-1))
    leads = (warnings.moments.when[early.came] - warnings.moments.when[early.moment])[order]
    lead = float(np.median(np.maximum.reduceat(leads, firsts))) if len(firsts) else None
    return Score(method, len(warnings), len(true), len(firsts), lead, Calibration.of(warnings).error)


def _baselines(records: Records, is_then: Bools, limits: Limits) -> dict[str, Model]:
    """Each names one label after any event, with the share of the times that it came within the window."""
    sizes = np.bincount(records.label, minlength=len(records.labels))
    commonest = np.full(len(sizes), np.where(is_then, sizes, -1).argmax(), np.int32)
    markov = _tried(records, _likeliest_next(records, is_then, commonest), limits)
    constant = _tried(records, commonest, limits)
    pooled = np.broadcast_to(constant.tallies.sum(axis=0), constant.tallies.shape)
    return {"first-order Markov": markov, "commonest label": replace(constant, tallies=pooled)}


def _likeliest_next(records: Records, is_then: Bools, fallback: Int32s) -> Int32s:
    """For each label, the one that is most often at the next moment."""
    from scipy.sparse import csr_array

    moments = Moments.of(records, records.labels)
    shape, row = (len(moments) + 1, len(records.labels)), moments.of_row
    goes_on = (moments.record_stop[row] > row + 1).astype(np.int64)
    before = csr_array((goes_on, (row + 1, records.label)), shape)
    after = csr_array((is_then[records.label].astype(np.int64), (row, records.label)), shape)
    transitions = before.T @ after
    return np.where(transitions.sum(axis=1) > 0, transitions.argmax(axis=1), fallback).astype(np.int32)


def _tried(records: Records, then: Int32s, limits: Limits) -> Model:
    order = then.argsort(kind="stable")
    condition, no_lead = order.astype(np.int32)[:, None], np.zeros_like(order)
    model = prediction.untried(records.labels, condition, then[order], no_lead, np.zeros(len(then), np.bool_))
    hearing = Hearing(records, model, limits)
    return replace(
        model, tallies=hearing.tally(prediction.is_settled(records, hearing.moments), model.scores)
    )
