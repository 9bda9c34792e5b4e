"""The options of `diff`, `compare`, `features` and `sweep`."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any, TypeVar

from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import MiningOptions, strict_ties
from farpam_core.options.values import choice, share, text, whole
from farpam_core.times import Duration

T = TypeVar("T")

CHANGES = ("appeared", "vanished", "rose", "fell")
SWEPT_SUPPORTS = tuple(map(Decimal, ("0.5", "0.4", "0.3", "0.2", "0.1", "0.05")))
MOST_SWEPT_VALUES = 200


@dataclass(frozen=True, kw_only=True)
class DiffOptions(Options):
    """Which changes to show."""

    change: tuple[str, ...] = option(
        choice(*CHANGES), "|".join(CHANGES), "Only changes of this kind.", repeats=True
    )
    min_change: Decimal | None = option(
        share, "SHARE", "Only patterns whose support is known to have moved by this much, such as 5%."
    )


@dataclass(frozen=True, kw_only=True)
class SinceOptions(Options):
    """Which two snapshots to compare."""

    since: Duration | None = option(
        Duration.parse,
        "ID|DURATION",
        "The earlier snapshot: its id, or how much older at least, such as 1d. Default: the one before.",
    )
    snapshot: int | None = option(whole(0, 2**62), "ID", "The later snapshot. Default: the latest.")


@dataclass(frozen=True, kw_only=True)
class CompareOptions(MiningOptions):
    """Which records make the group, and which patterns to test. Support is a share of the smaller side."""

    outcome: tuple[str, ...] = option(
        text, "GLOB", "The group is the records that reach this label, up to just before it.", repeats=True
    )
    entities: tuple[str, ...] = option(text, "GLOB", "The group is these entities.", repeats=True)
    against: tuple[str, ...] = option(
        text, "GLOB", "The entities to set them against. Default: all others.", repeats=True
    )
    alpha: Decimal = option(
        share, "SHARE", "The chance allowed for any false finding at all. Default: 0.05.", Decimal("0.05")
    )
    ties: str = strict_ties()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.against and not self.entities:
            raise OptionError("`against` needs `entities`")
        if bool(self.outcome) == bool(self.entities):
            raise OptionError("give either `outcome` or `entities`, to say which records make the group")


@dataclass(frozen=True, kw_only=True)
class FeatureOptions(Options):
    """What a cell of the matrix holds."""

    values: str = option(
        choice("presence", "occurrences"),
        "presence|occurrences",
        "1 if the record contains the pattern (the default), or its number of non-overlapping occurrences.",
        default="presence",
    )


def _parts(written: Any) -> list[str]:
    return text(str(Duration.parse(written)) if isinstance(written, timedelta) else written).split(",")


def _several(parse: Callable[[str], T], number: Callable[[T], Any], value: Callable[[Any, T], T]) -> Any:
    """A parser of `A,B,C` and `FROM:TO:STEP`. `value` makes a number into a value like the step."""

    def values_of(part: str) -> list[T]:
        if ":" not in part:
            return [parse(part)]
        if part.count(":") != 2:
            raise OptionError(f"a range is FROM:TO:STEP, not {part!r}")
        low, high, step = map(parse, part.split(":"))
        if not number(step) or number(high) < number(low):
            raise OptionError(f"{part!r} must go upwards, by a step above 0")
        n_steps = (number(high) - number(low)) / number(step)
        if n_steps >= MOST_SWEPT_VALUES:
            raise OptionError(f"{part!r} has more than {MOST_SWEPT_VALUES} values")
        return [low, *(value(number(low) + i * number(step), step) for i in range(1, int(n_steps) + 1))]

    return lambda written: tuple(each for part in _parts(written) for each in values_of(part.strip()))


_shares = _several(share, lambda each: each, lambda number, _: number)
_counts = _several(whole(1), lambda each: each, lambda number, _: number)
_durations = _several(
    Duration.parse, lambda each: each.ticks, lambda ticks, step: Duration(ticks, step.has_unit, step.in_days)
)


def _windows(written: Any) -> tuple[Duration | None, ...]:
    parts = _parts(written)
    return tuple(each for part in parts for each in ((None,) if part.strip() == "none" else _durations(part)))


@dataclass(frozen=True, kw_only=True)
class SweepOptions(Options):
    """The values to try. Each option is a tuple of what was given each time: a list or a range."""

    min_support: tuple[tuple[Decimal, ...], ...] = option(
        _shares, "SHARES", "As 0.05,0.1,0.2 or FROM:TO:STEP. Default: from 0.5 down to 0.05.", repeats=True
    )
    min_count: tuple[tuple[int, ...], ...] = option(_counts, "NS", "Counts in place of shares.", repeats=True)
    uncertainty: tuple[tuple[Duration, ...], ...] = option(
        _durations, "DURATIONS", "As 0,30s,5m or 0:10m:2m.", repeats=True
    )
    window: tuple[tuple[Duration | None, ...], ...] = option(
        _windows, "DURATIONS", "As 10m,1h,none or 1h:6h:1h.", repeats=True
    )

    def __post_init__(self) -> None:
        if self.min_support and self.min_count:
            raise OptionError("give min_support or min_count, not both")

    def tried(self, name: str) -> list[Any]:
        """The values of one option, each once, in the order given."""
        return list(dict.fromkeys(each for part in getattr(self, name) for each in part))


@dataclass(frozen=True, kw_only=True)
class PageOptions(Options):
    """Which rows of an answer to show."""

    limit: int | None = option(whole(0), "N", "At most this many rows. Default: all, or 25 in a table.")
    offset: int = option(whole(0), "N", "Skip this many rows first.", default=0)
