"""A pumping station's alarm log, with fault cascades planted among routine alarms."""

from dataclasses import dataclass

import numpy as np

from farpam_core.data.arrays import Int64s

N_PUMPS = 40
N_DAYS = 90
HEADER = "time,pump,alarm\n"
#: A line from a controller whose clock was reset.
GARBLED = "0000-00-00T00:00:00,P07,battery test\n"

SECONDS_A_DAY = 86_400
_ALARMS_A_DAY = 30  # for each pump
#: The least and the most seconds from one alarm of a cascade to the next.
_STEP_SECONDS = (10, 120)
#: A cascade starts by this second of its day, so that it ends on the same day.
_LATEST_ONSET = SECONDS_A_DAY - 3600
#: The share of the cascades' alarms that never reach the log.
_SHARE_LOST = 0.05
#: How often an alarm of a cascade goes off by itself, where the commonest routine alarm has 1/2.
_STRAY_WEIGHT = 0.01


@dataclass(frozen=True)
class Cascade:
    """A fault that sets off some alarms, one after another."""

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
#: The alarms that follow the history: seconds ago, pump and alarm.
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
    """The CSV lines of each of the days before `end`, which is in seconds since the epoch."""
    rng = np.random.default_rng(seed)
    tables = [_routine_alarms(rng)]
    tables += [_cascade_alarms(cascade, rng) for cascade in CASCADES]
    table = np.concatenate(tables, axis=1)
    in_time_order = table[0].argsort()
    seconds, pump, alarm = table[:, in_time_order]

    start = np.datetime64(end - N_DAYS * SECONDS_A_DAY, "s")
    times = np.datetime_as_string(start + seconds)
    pump_cells = np.array([f",P{number:02}," for number in range(1, N_PUMPS + 1)])
    lines = times + pump_cells[pump] + np.array(_ALARMS)[alarm] + "\n"
    day_starts = seconds.searchsorted(np.arange(1, N_DAYS) * SECONDS_A_DAY)
    return ["".join(day.tolist()) for day in np.split(lines, day_starts)]


def _routine_alarms(rng: np.random.Generator) -> Int64s:
    """A column for each alarm that goes off by itself. The rows are its second, its pump and which it is."""
    size = N_PUMPS * N_DAYS * _ALARMS_A_DAY
    routine_weights = 1 / np.arange(2, len(_ROUTINE) + 2)  # 1/2, 1/3, 1/4 and so on
    stray_weights = np.full(len(_ALARMS) - len(_ROUTINE), _STRAY_WEIGHT)
    weights = np.concatenate([routine_weights, stray_weights])
    alarm = rng.choice(len(_ALARMS), size, p=weights / weights.sum())
    seconds = rng.integers(N_DAYS * SECONDS_A_DAY, size=size)
    pump = rng.integers(N_PUMPS, size=size)
    return np.stack([seconds, pump, alarm])


def _cascade_alarms(cascade: Cascade, rng: np.random.Generator) -> Int64s:
    """The same, for the alarms of all the occurrences of one cascade."""
    occurs = rng.random((N_DAYS - cascade.first_day, N_PUMPS)) < cascade.chance
    day, pump = occurs.nonzero()
    onset = (cascade.first_day + day) * SECONDS_A_DAY + rng.integers(_LATEST_ONSET, size=len(day))
    # From here on, there is a row for each occurrence and a column for each of its steps.
    gaps = rng.integers(*_STEP_SECONDS, size=(len(day), len(cascade.alarms)))
    seconds = onset[:, None] + gaps.cumsum(axis=1)
    alarm = np.array([_ALARMS.index(name) for name in cascade.alarms])
    is_logged = rng.random(seconds.shape) >= _SHARE_LOST
    table: Int64s = np.stack(np.broadcast_arrays(seconds, pump[:, None], alarm))
    return table[:, is_logged]
