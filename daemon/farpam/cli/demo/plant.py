"""A pumping station's alarm log, with fault cascades planted among routine alarms."""

from dataclasses import dataclass

import numpy as np

from farpam_core.data.arrays import Int64s

N_PUMPS = 40
N_DAYS = 90
HEADER = "time,pump,alarm\n"
#: A line from a controller whose clock was reset.
GARBLED = "0000-00-00T00:00:00,P07,battery test\n"

_DAY = 86_400
_ALARMS_A_DAY = 30  # for each pump
_STEP_SECONDS = (10, 120)
_SHARE_LOST = 0.05


@dataclass(frozen=True)
class Cascade:
    alarms: tuple[str, ...]
    chance: float  #: on one pump on one day
    first_day: int = 0


CASCADES = (
    Cascade(("filter clogged", "suction low", "cavitation", "flow low"), 0.12),
    Cascade(("fan stopped", "winding hot", "motor trip"), 0.08),
    Cascade(("seal leak", "sump high", "drain pump on"), 0.06),
    Cascade(("voltage dip", "drive fault", "speed low", "standby start"), 0.05),
    Cascade(("oil pressure low", "bearing hot", "vibration high", "shutdown"), 0.2, first_day=45),
)
#: The commonest first. The alarms of the cascades also go off by themselves, more rarely than these.
_ROUTINE = (
    "valve opened",
    "valve closed",
    "setpoint changed",
    "level high",
    "level low",
    "door open",
    "network retry",
    "manual mode",
    "auto mode",
    "sample taken",
    "heater on",
    "battery test",
)
_ALARMS = (*_ROUTINE, *(alarm for cascade in CASCADES for alarm in cascade.alarms))
#: What is going on when the history has been told: seconds ago, pump and alarm.
_PRESENT = (
    (150, "P07", "seal leak"),
    (95, "P07", "sump high"),
    (80, "P12", "fan stopped"),
    (40, "P07", "drain pump on"),
    (10, "P12", "winding hot"),
)


def present_log(now: int) -> str:
    """One cascade that has just ended, and one that is under way. `now` is in seconds since the epoch."""
    return "".join(f"{np.datetime64(now - ago, 's')},{pump},{alarm}\n" for ago, pump, alarm in _PRESENT)


def daily_logs(end: int, seed: int) -> list[str]:
    """The CSV lines of each of the days before `end`, in seconds since the epoch."""
    rng = np.random.default_rng(seed)
    parts = [_routine(rng), *(_faults(cascade, rng) for cascade in CASCADES)]
    table = np.concatenate(parts, axis=1)
    seconds, pump, alarm = table[:, table[0].argsort()]
    times = np.datetime_as_string(np.datetime64(end, "s") + (seconds - N_DAYS * _DAY))
    pumps = np.array([f",P{number:02}," for number in range(1, N_PUMPS + 1)])
    lines = times + pumps[pump] + np.array(_ALARMS)[alarm] + "\n"
    return [
        "".join(day.tolist()) for day in np.split(lines, seconds.searchsorted(np.arange(1, N_DAYS) * _DAY))
    ]


def _routine(rng: np.random.Generator) -> Int64s:
    """Rows of seconds, pumps and alarms."""
    size = N_PUMPS * N_DAYS * _ALARMS_A_DAY
    weights = np.concatenate(
        [1 / np.arange(2, len(_ROUTINE) + 2), np.full(len(_ALARMS) - len(_ROUTINE), 0.01)]
    )
    alarm = rng.choice(len(_ALARMS), size, p=weights / weights.sum())
    return np.stack([rng.integers(N_DAYS * _DAY, size=size), rng.integers(N_PUMPS, size=size), alarm])


def _faults(cascade: Cascade, rng: np.random.Generator) -> Int64s:
    day, pump = (rng.random((N_DAYS - cascade.first_day, N_PUMPS, 1)) < cascade.chance).nonzero()[:2]
    onset = (cascade.first_day + day) * _DAY + rng.integers(_DAY - 3600, size=len(day))
    seconds = onset[:, None] + rng.integers(*_STEP_SECONDS, size=(len(day), len(cascade.alarms))).cumsum(
        axis=1
    )
    alarm = np.array([_ALARMS.index(each) for each in cascade.alarms])
    table: Int64s = np.stack(np.broadcast_arrays(seconds, pump[:, None], alarm))
    return table[:, rng.random(seconds.shape) >= _SHARE_LOST]
