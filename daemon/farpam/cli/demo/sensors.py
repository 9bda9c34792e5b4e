"""The readings of the station's sensors, with a fault that sets off no alarm."""

from typing import NamedTuple

import numpy as np

from farpam.cli.demo.plant import N_DAYS, SECONDS_A_DAY, Cascade
from farpam_core.data.arrays import Floats

N_SENSED_PUMPS = 6
_SECONDS_APART = 180
_READINGS_A_DAY = SECONDS_A_DAY // _SECONDS_APART
#: The least and the most readings for which each sensor shows the fault.
_FAULT_READINGS = (10, 40)
#: The fault starts within the first half of a day, so that it ends on the same day.
_LATEST_ONSET = _READINGS_A_DAY // 2


class _Sensor(NamedTuple):
    name: str
    usual: float
    daily_swing: float
    noise: float
    fault: float  #: what a worn impeller adds


#: In the order in which the fault shows, one reading apart.
_SENSORS = (
    _Sensor("shake", usual=2.8, daily_swing=0.1, noise=0.15, fault=2.0),
    _Sensor("current", usual=41, daily_swing=2, noise=0.6, fault=11),
    _Sensor("pressure", usual=6.2, daily_swing=0.2, noise=0.05, fault=-1.1),
)
HEADER = f"time,pump,{','.join(sensor.name for sensor in _SENSORS)}\n"
CASCADE = Cascade(
    tuple(f"{sensor.name}:{'high' if sensor.fault > 0 else 'low'}" for sensor in _SENSORS), 0.2, first_day=7
)


def daily_readings(end: int, seed: int) -> list[str]:
    """The CSV lines of each of the days before `end`, which is in seconds since the epoch."""
    values = _values(np.random.default_rng(seed))
    start = np.datetime64(end - N_DAYS * SECONDS_A_DAY, "s")
    times = np.datetime_as_string(start + np.arange(len(values)) * _SECONDS_APART)
    lines = [
        f"{time},P{pump:02},{shake:.2f},{current:.1f},{pressure:.2f}\n"
        for time, by_pump in zip(times.tolist(), values.tolist(), strict=True)
        for pump, (shake, current, pressure) in enumerate(by_pump, start=1)
    ]
    n_a_day = _READINGS_A_DAY * N_SENSED_PUMPS
    return ["".join(lines[first : first + n_a_day]) for first in range(0, len(lines), n_a_day)]


def _values(rng: np.random.Generator) -> Floats:
    """By time, pump and sensor."""
    n_times = N_DAYS * _READINGS_A_DAY
    cycle = np.sin(2 * np.pi * np.arange(n_times) / _READINGS_A_DAY)[:, None]
    values = np.empty((n_times, N_SENSED_PUMPS, len(_SENSORS)))
    for column, sensor in enumerate(_SENSORS):
        noise = rng.normal(0, sensor.noise, (n_times, N_SENSED_PUMPS))
        values[:, :, column] = sensor.usual + sensor.daily_swing * cycle + noise

    occurs = rng.random((N_DAYS - CASCADE.first_day, N_SENSED_PUMPS)) < CASCADE.chance
    for day, pump in zip(*occurs.nonzero(), strict=True):
        onset = (CASCADE.first_day + day) * _READINGS_A_DAY + rng.integers(_LATEST_ONSET)
        for column, sensor in enumerate(_SENSORS):
            first = onset + column
            values[first : first + rng.integers(*_FAULT_READINGS), pump, column] += sensor.fault
    return values
