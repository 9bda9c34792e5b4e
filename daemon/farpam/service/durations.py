"""Checks on the durations of a configuration. Imports nothing heavy.

A store's times are all dates or all plain numbers. Durations need a unit for the first, and must have none
for the second, so a mixture can suit no data.
"""

from collections.abc import Iterable

from farpam_core.errors import OptionError
from farpam_core.options.mining import MiningOptions
from farpam_core.times import Duration


def have_units(durations: Iterable[tuple[str, Duration | None]]) -> bool | None:
    """Whether the durations, each with its option's name, have units. Raises OptionError if only some do.

    Those that are unset or zero suit any times. If there are no others, the answer is None.
    """
    with_unit = None
    without_unit = None
    for name, duration in durations:
        if duration is None or duration.ticks == 0:
            continue
        if duration.has_unit:
            with_unit = name
        else:
            without_unit = name
    if with_unit and without_unit:
        raise OptionError(
            "`{with_unit}` has a unit and `{without_unit}` has none",
            "give both one, or neither",
            with_unit=with_unit,
            without_unit=without_unit,
        )
    if with_unit is None and without_unit is None:
        return None
    return with_unit is not None


def durations_of(mining: MiningOptions) -> list[tuple[str, Duration]]:
    """The durations that are set and are measured in the events' own times, each with its option's name."""
    names = ["period", "session_gap", "horizon", "lookback", "lead", "quiet"]
    if mining.clock == "time":
        names += ["window", "min_gap", "max_gap"]
    values = mining.values_by_name()
    durations = [(name, values[name]) for name in names if values.get(name) is not None]
    return durations + [("uncertainty", each.width) for each in mining.uncertainty]
