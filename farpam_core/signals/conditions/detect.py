"""Runs the detectors of many series over their readings."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s
from farpam_core.data.present import last_past_tick
from farpam_core.signals.conditions._kernels import DETECTOR_BYTES as DETECTOR_BYTES
from farpam_core.signals.conditions._kernels import run_detectors
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.series import SeriesRows
from farpam_core.times import TICK_LIMIT, Duration

#: What follows the signal in the label of each kind of event. Stores keep the kinds, so the order is fixed.
NAMES = ("normal", "high", "low", "erratic", "stuck", "silent", "extreme")
#: When a series that cannot fall silent is overdue.
NEVER = 2**63 - 1

#: The columns of `Detection.bands`: the ends of the normal band for readings, and of that for their mean.
LOW, HIGH, MEAN_LOW, MEAN_HIGH = range(4)
_N_BAND_COLUMNS = 4

Detectors = NDArray[np.uint8]  #: a row of bytes for each


@dataclass(frozen=True, eq=False)
class Trace:
    """What the detectors saw at each reading. The numbers are NaN where there was nothing to judge."""

    value: Floats  #: the reading, or its rate per second
    mean: Floats
    is_counter: Bools  #: as far as was known by then
    bands: Floats  #: as in `Detection`


@dataclass(frozen=True, eq=False)
class Detection:
    # The events, by series and then by time.
    event_offsets: Int64s
    time: Int64s
    kind: Int32s  #: an index into `NAMES`
    # For each series, after its last reading.
    detectors: Detectors
    overdue: Int64s  #: if no reading comes by then, it falls silent, or its `on_delay` is over
    bands: Floats  #: NaN while they are being learned
    is_counter: Bools  #: its rate is judged, and not its value
    n_markers: Int64s  #: readings that were taken to stand for no value
    # What was asked for besides.
    kept_rows: Int64s  #: the readings after which a detector was kept
    kept: Detectors
    trace: Trace


def new_detectors(n_series: int) -> Detectors:
    """Detectors that have seen no reading."""
    return np.zeros((n_series, DETECTOR_BYTES), np.uint8)


def presents(entity: Int32s, last: Int64s, dated: bool) -> Int64s:
    """For all the series, from each one's entity and last time: how far its feed is known to have come.

    That is its entity's last reading that is not in the future. When all the signals of an entity stop at
    once, its run may simply be over. A series that is alone in its entity goes by all the others.
    """
    past = np.where(last <= last_past_tick(dated), last, -TICK_LIMIT)
    n_series = np.bincount(entity)
    latest = np.full(len(n_series), -TICK_LIMIT)
    np.maximum.at(latest, entity, past)
    latest[n_series == 1] = latest.max(initial=-TICK_LIMIT)
    return latest[entity]


def detect(
    series: SeriesRows,
    detectors: Detectors,
    options: SignalOptions,
    *,
    dated: bool,
    sensitivity: Floats | float,
    present: Int64s | int,
    now: int | None = None,
    keep_every: int = 0,
    traces: bool = False,
) -> Detection:
    """Goes on from `detectors`, which stay as they are, with later readings that have one row for each time.

    A series whose next reading is overdue before `present` ends in silence. `now` stands in for the clock,
    which tells what is in the future. With `keep_every`, a copy of each detector is kept whenever it has seen
    a multiple of so many readings.
    """
    n_series = len(detectors)
    detectors = detectors.copy()
    overdue = np.empty(n_series, np.int64)
    bands = np.empty((n_series, _N_BAND_COLUMNS))
    is_counter = np.empty(n_series, np.bool_)
    n_markers = np.empty(n_series, np.int64)
    trace = np.empty((len(series.time) if traces else 0, 3 + _N_BAND_COLUMNS))
    events, kept_rows, kept = run_detectors(
        series.offsets,
        series.time,
        series.value,
        np.full(n_series, sensitivity, np.float64),
        np.full(n_series, present, np.int64),
        _settings(options, dated, last_past_tick(dated) if now is None else now),
        keep_every,
        detectors,
        overdue,
        bands,
        is_counter.view(np.uint8),
        n_markers,
        trace,
    )
    series_of_event, time, kind = events.T
    return Detection(
        event_offsets=np.searchsorted(series_of_event, np.arange(n_series + 1)),
        time=time.copy(),
        kind=kind.astype(np.int32),
        detectors=detectors,
        overdue=overdue,
        bands=bands,
        is_counter=is_counter,
        n_markers=n_markers,
        kept_rows=kept_rows,
        kept=kept,
        trace=Trace(trace[:, 0], trace[:, 1], trace[:, 2] > 0, trace[:, 3:]),
    )


def _settings(options: SignalOptions, dated: bool, now: int) -> dict[str, float | int | bool]:
    """The fields of the kernel's `Settings`."""
    max_hole = NEVER if options.max_hole == "none" else 0
    if isinstance(options.max_hole, Duration):
        max_hole = options.max_hole.ticks
    return {
        "sensitivity": 1.0,  # each series has its own
        "learn_span": options.learn_span.ticks if options.learn_span else 0,
        "on_delay": -1 if options.on_delay is None else options.on_delay.ticks,
        "max_hole": max_hole,
        "now": now,
        "dated": dated,
        "derivative": options.derivative,
        "is_held": options.interpolate == "hold",
    }
