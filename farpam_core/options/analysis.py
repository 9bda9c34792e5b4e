"""The options that the algorithms of `diff`, `compare` and `sweep` take."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal
from typing import Any

from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import MiningOptions, Scope, strict_ties
from farpam_core.options.values import choice, share, text, whole
from farpam_core.times import Duration

CHANGES = ("appeared", "vanished", "rose", "fell")
#: What a sweep tries if it is given no threshold.
SWEPT_SUPPORTS = tuple(map(Decimal, ("0.5", "0.4", "0.3", "0.2", "0.1", "0.05")))
MOST_SWEPT_VALUES = 200  #: in one range


class DiffOptions(Options):
    """Which changes to show."""

    change: tuple[str, ...] = option(
        choice(*CHANGES), "|".join(CHANGES), "Only changes of this kind.", repeats=True
    )
    min_change: Decimal | None = option(
        share,
        "SHARE",
        "Only patterns whose support is known to have moved by this much, such as 5%; "
        "or whose rate has, by this share of the earlier rate.",
    )


class CompareOptions(MiningOptions):
    """Which records make the group that is set against the others, and which patterns to test.

    `min_support` is a share of the group or of the others, whichever has fewer records.
    """

    outcome: tuple[str, ...] = option(
        text, "GLOB", "The group is the records that reach this label, up to just before it.", repeats=True
    )
    entities: tuple[str, ...] = option(text, "GLOB", "The group is these entities.", repeats=True)
    against: tuple[str, ...] = option(
        text, "GLOB", "The entities to set them against. Default: all others.", repeats=True
    )
    alpha: Decimal = option(
        share,
        "SHARE",
        "The chance allowed for any false finding at all. Default: 0.05.",
        default=Decimal("0.05"),
    )
    ties: str = strict_ties()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.counts_occurrences:
            raise OptionError(
                "a comparison tests the share of the records that contain a pattern, and not its occurrences",
                "leave `count_by` out, and cut long records with `period` or `session_gap`",
            )
        if self.against and not self.entities:
            raise OptionError("`against` needs `entities`")
        if bool(self.outcome) == bool(self.entities):
            raise OptionError("give either `outcome` or `entities`, to say which records make the group")

    @property
    def scope(self) -> Scope:
        """Here `entities` is the group, and no part of the scope."""
        return replace(super().scope, entities=())


def _several(parse: Callable[[str], Any]) -> Callable[[Any], tuple[Any, ...]]:
    """A parser of `A,B,C`, where each may also be a range `FROM:TO:STEP`."""

    def parse_all(value: Any) -> tuple[Any, ...]:
        # Python may give these two, as in `window=[None, timedelta(hours=1)]`.
        if value is None:
            value = "none"
        if isinstance(value, timedelta):
            value = str(Duration.parse(value))
        values = []
        for part in text(value).split(","):
            if ":" in part:
                values.extend(_range(part.strip(), parse))
            else:
                values.append(parse(part.strip()))
        return tuple(values)

    return parse_all


def _range(written: str, parse: Callable[[str], Any]) -> list[Any]:
    """The values of `FROM:TO:STEP`, with TO if a step lands on it. They are numbers or durations."""
    bounds = [parse(bound) for bound in written.split(":")]
    if len(bounds) != 3 or None in bounds:
        raise OptionError("a range is FROM:TO:STEP, not {written!r}", written=written)
    low, high, step = (each.ticks if isinstance(each, Duration) else each for each in bounds)
    if not step or high < low:
        raise OptionError("{written!r} must go upwards, by a step above 0", written=written)
    n_steps = (high - low) / step
    if n_steps >= MOST_SWEPT_VALUES:
        raise OptionError("{written!r} has more than {most} values", written=written, most=MOST_SWEPT_VALUES)
    later = [low + i * step for i in range(1, int(n_steps) + 1)]
    first, _, typed_step = bounds
    if isinstance(typed_step, Duration):  # the unit is the step's, since FROM may be a bare 0
        later = [replace(typed_step, ticks=ticks) for ticks in later]
    return [first, *later]


def _window(written: str) -> Duration | None:
    return None if written == "none" else Duration.parse(written)


class SweepOptions(Options):
    """The values to try. An option holds a tuple of them for each time it was given; `tried` joins those."""

    min_support: tuple[tuple[Decimal, ...], ...] = option(
        _several(share),
        "SHARES",
        "As 0.05,0.1,0.2 or FROM:TO:STEP. Default: from 0.5 down to 0.05.",
        repeats=True,
    )
    min_count: tuple[tuple[int, ...], ...] = option(
        _several(whole(1)),
        "NS",
        "Counts in place of shares. Default for occurrences: round ones, up to the commonest label's.",
        repeats=True,
    )
    uncertainty: tuple[tuple[Duration, ...], ...] = option(
        _several(Duration.parse), "DURATIONS", "As 0,30s,5m or 0:10m:2m.", repeats=True
    )
    window: tuple[tuple[Duration | None, ...], ...] = option(
        _several(_window), "DURATIONS", "As 10m,1h,none or 1h:6h:1h.", repeats=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_support and self.min_count:
            raise OptionError("give `min_support` or `min_count`, not both")

    def tried(self, name: str) -> list[Any]:
        """The values of one option, each once, in the order given."""
        return list(dict.fromkeys(each for part in getattr(self, name) for each in part))
