"""The options that say what is mined, in the groups that questions take and inherit.

RecordOptions = ScopeOptions + CuttingOptions + ConstraintOptions + ResourceOptions
MiningOptions = RecordOptions + SearchOptions
"""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from farpam_core.errors import OptionError
from farpam_core.messages import closest, quoted
from farpam_core.options.declare import Options, flag, option
from farpam_core.options.values import byte_size, choice, positive_duration, share, text, whole, zone_name
from farpam_core.times import TICK_LIMIT, Duration, parse_instant

DEFAULT_SUPPORT = Decimal("0.1")
#: The threshold under `count_by=occurrences`, where no share of the records can set one.
DEFAULT_OCCURRENCES = 10
DEFAULT_MAX_PATTERNS = 10_000_000
#: However small the share, what only one record contains is no pattern, unless `min_count` says so.
_LEAST_THRESHOLD = 2
#: The search recurses once for each event of a pattern; this depth is safe on any thread's stack.
LONGEST_PATTERN = 2000


@dataclass(frozen=True)
class Uncertainty:
    """How far to widen, on each side, the events whose label matches `glob`, or all events."""

    width: Duration
    glob: str | None = None

    @classmethod
    def parse(cls, value: Any) -> "Uncertainty":
        if isinstance(value, str) and "=" in value:
            glob, _, width = value.rpartition("=")
            return cls(Duration.parse(width), glob)
        return cls(Duration.parse(value))

    def __str__(self) -> str:
        return str(self.width) if self.glob is None else f"{self.glob}={self.width}"


@dataclass(frozen=True)
class LabelGroup:
    """Labels that match `glob` are mined under `name`."""

    name: str
    glob: str

    @classmethod
    def parse(cls, value: Any) -> "LabelGroup":
        name, _, glob = text(value).partition("=")
        if not name or not glob:
            raise OptionError("must be NAME=GLOB, not {value!r}", value=value)
        return cls(name, glob)

    def __str__(self) -> str:
        return f"{self.name}={self.glob}"


class ZoneOptions(Options):
    """The one option that both the parsing of files and the cutting of records use."""

    heading = "Labels and records"

    timezone: str | None = option(
        zone_name, "ZONE", "Zone of times without an offset, and of the days of a period. Default: UTC."
    )


class ScopeOptions(Options):
    """Which events there are at all. The others make no records, and play no part in a horizon.

    A scope is applied once, where events are fetched. The algorithms take events that are in scope already,
    since they cut events of their own making, with other entities and times.
    """

    heading = "Scope"

    sources: tuple[str, ...] = option(text, "NAME", "Only the events of this source.", repeats=True)
    entities: tuple[str, ...] = option(text, "GLOB", "Only the entities that match.", repeats=True)
    from_time: str | None = option(text, "TIME", "Only the events at this time or later.")
    to_time: str | None = option(text, "TIME", "Only the events before this time.")

    @property
    def has_times(self) -> bool:
        return self.from_time is not None or self.to_time is not None

    @property
    def scope(self) -> "Scope":
        """The scope alone, without the options of any other group."""
        return Scope(
            sources=tuple(sorted(set(self.sources))),
            entities=self.entities,
            from_time=self.from_time,
            to_time=self.to_time,
            timezone=self.timezone if self.has_times and isinstance(self, ZoneOptions) else None,
        )

    def check_sources(self, known: Collection[str]) -> None:
        """Raises OptionError for a name in `sources` that is not among these."""
        for name in self.sources:
            if name in known:
                continue
            near = closest(name, list(known))
            remedy = "did you mean {near[0]!r}?" if near else "choose from {known}"
            raise OptionError(
                "`sources`: there is no source {name!r}",
                remedy if known else None,
                name=name,
                near=near,
                known=quoted(known),
            )


class Scope(ScopeOptions, ZoneOptions):
    """A scope with the zone of its times. Two that are equal choose the same events."""

    def ticks(self, dated: bool, timezone: str) -> tuple[int, int]:
        """The first midpoint in the range, and the first after it. `timezone` is that of the events."""
        timezone = self.timezone or timezone
        start = -TICK_LIMIT
        stop = TICK_LIMIT
        if self.from_time is not None:
            start = parse_instant(self.from_time, dated, timezone, "from_time")
        if self.to_time is not None:
            stop = parse_instant(self.to_time, dated, timezone, "to_time")
        if start >= stop:
            raise OptionError("`from_time` must be before `to_time`")
        return start, stop


#: The scope of all events.
EVERYTHING = Scope()


class CuttingOptions(ZoneOptions):
    """Which events count, and how they are cut into records."""

    heading = "Labels and records"

    include: tuple[str, ...] = option(text, "GLOB", "Keep only the labels that match.", repeats=True)
    exclude: tuple[str, ...] = option(text, "GLOB", "Leave out the labels that match.", repeats=True)
    group: tuple[LabelGroup, ...] = option(
        LabelGroup.parse, "NAME=GLOB", "Treat the labels that match as one label.", repeats=True
    )
    period: Duration | None = option(
        positive_duration, "DURATION", "Cut each entity's events into records of this length."
    )
    origin: str | None = option(
        text, "TIME", "Where periods are counted from. Default: the epoch; weeks start on Monday."
    )
    session_gap: Duration | None = option(
        Duration.parse, "DURATION", "Start a new record when an entity is silent for longer than this."
    )
    horizon: Duration | None = option(
        positive_duration, "DURATION", "Use only this much time, up to the latest event."
    )
    min_events: int = option(whole(1), "N", "Leave out records with fewer events. Default: 1.", default=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.origin is not None and self.period is None:
            raise OptionError("`origin` says where periods start, so it needs `period`")


def _ties(default: str, help: str) -> Any:
    return option(choice("any", "strict", "together"), "any|strict|together", help, default)


def strict_ties() -> Any:
    """`ties` with the default "strict", for questions about what comes before what. A tie shows no order."""
    return _ties(
        "strict", "Events at one time count in no order (the default here), in any order, or as one step."
    )


def together_ties() -> Any:
    """`ties` with the default "together", for warnings. Events at one time may be a warning together."""
    return _ties(
        "together", "Events at one time count as one step (the default here), in no order, or in any order."
    )


class ConstraintOptions(Options):
    """When a record contains a pattern."""

    heading = "Patterns"

    window: Duration | None = option(
        Duration.parse, "DURATION", "Most time from the first event of a pattern to its last."
    )
    uncertainty: tuple[Uncertainty, ...] = option(
        Uncertainty.parse,
        "[GLOB=]DURATION",
        "An event may have happened this much earlier or later; for all labels or those that match.",
        repeats=True,
    )
    min_gap: Duration | None = option(Duration.parse, "DURATION", "Least time from one step to the next.")
    max_gap: Duration | None = option(Duration.parse, "DURATION", "Most time from one step to the next.")
    max_inner_gap: int | None = option(
        whole(0), "N", "Most positions that an occurrence skips in all. Needs clock=position."
    )
    min_outer_gap: int | None = option(
        whole(0), "N", "Least positions of the record outside an occurrence. Needs clock=position."
    )
    clock: str = option(
        choice("time", "position"),
        "time|position",
        "Measure windows and gaps in time (the default) or in positions within the record.",
        default="time",
    )
    ties: str = _ties("any", "Events at one time count in any order, in no order, or together as one step.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.clock == "position":
            if any(each.width.ticks for each in self.uncertainty):
                raise OptionError("`uncertainty` has no meaning under `clock=position`")
        elif self.max_inner_gap is not None or self.min_outer_gap is not None:
            raise OptionError("`max_inner_gap` and `min_outer_gap` count positions", "give `clock=position`")

    @property
    def parts_are_frequent(self) -> bool:
        """Whether a record that contains a pattern contains all its subsequences too."""
        return self.max_gap is None and self.max_inner_gap is None


class ResourceOptions(Options):
    """The threads and memory that a search may use. They change no count."""

    heading = "Resources"

    threads: int | None = option(whole(1, 1024), "N", "Threads to use. Default: every core allowed.")
    max_memory: int | None = option(
        byte_size, "SIZE", "Stop rather than search with more memory. Default: half of what is allowed."
    )


class SupportOptions(Options):
    """In how many records a pattern must be."""

    heading = "Patterns"

    min_support: Decimal | None = option(
        share, "SHARE", "Least share of the records that contain a pattern. Default: 0.1."
    )
    min_count: int | None = option(whole(1), "N", "Least count of a pattern. Default for occurrences: 10.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_support is not None and self.min_count is not None:
            raise OptionError("give `min_support` or `min_count`, not both")


class CountOptions(Options):
    """What a pattern's count is a count of."""

    heading = "Patterns"

    count_by: str = option(
        choice("records", "occurrences"),
        "records|occurrences",
        "Count the records that contain a pattern (the default), or how often it occurs in them.",
        default="records",
    )

    @property
    def counts_occurrences(self) -> bool:
        return self.count_by == "occurrences"


class SearchOptions(CountOptions, SupportOptions):
    """Which patterns are wanted."""

    heading = "Patterns"

    max_length: int | None = option(whole(1), "N", "Most events in a pattern.")
    top: int | None = option(whole(1), "K", "Only the K patterns with the highest counts.")
    closed: bool = flag("Leave out a pattern if a longer one contains it and has the same count.")
    maximal: bool = flag("Leave out a pattern if a longer frequent one contains it.")
    max_patterns: int | None = option(
        whole(1, 10**9), "N", "Most patterns to find. Default: 10 million, and 1 million in the daemon."
    )
    engine: str = option(
        choice("depthfirst", "levelwise"),
        "depthfirst|levelwise",
        "The fast engine (the default), or the FARPAM paper's method. The answer is the same.",
        default="depthfirst",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.counts_occurrences and self.min_support is not None:
            raise OptionError(
                "`min_support` is a share of the records, and `count_by=occurrences` does not count those",
                "give `min_count` or `top`",
            )

    @property
    def is_exploring(self) -> bool:
        """Whether no option says how many patterns are wanted, so that farpam may cut the answer back."""
        return all(each is None for each in (self.min_support, self.min_count, self.top, self.max_length))

    @property
    def threshold_option(self) -> str:
        """The option with which to advise another threshold."""
        return "min_support" if self.min_count is None and not self.counts_occurrences else "min_count"

    def threshold(self, n_records: int) -> int:
        """The least count of a frequent pattern."""
        if self.min_count is not None:
            return self.min_count
        if self.min_support is None and self.top is not None:
            return 1
        if self.counts_occurrences:
            return DEFAULT_OCCURRENCES
        numerator, denominator = (self.min_support or DEFAULT_SUPPORT).as_integer_ratio()
        rounded_up = (numerator * n_records + denominator - 1) // denominator
        return max(_LEAST_THRESHOLD, rounded_up)


class RecordOptions(ResourceOptions, ConstraintOptions, CuttingOptions, ScopeOptions):
    """All that it takes to count a pattern."""

    def meaning(self) -> dict[str, Any]:
        """The options that can change a pattern's count, as `stored` gives them."""
        stored = self.stored()
        scope = ScopeOptions.among(self.scope.stored())
        return scope | CuttingOptions.among(stored) | ConstraintOptions.among(stored)


class MiningOptions(SearchOptions, RecordOptions):
    """All that it takes to find the frequent patterns."""

    def __post_init__(self) -> None:
        super().__post_init__()
        is_beyond_paper = self.ties == "together" or self.top is not None or self.counts_occurrences
        if self.engine == "levelwise" and is_beyond_paper:
            raise OptionError(
                "the levelwise engine has no `ties=together`, no `top` and no `count_by=occurrences`",
                "leave `engine` out",
            )

    @property
    def counts_unbounded_occurrences(self) -> bool:
        """Whether occurrences are counted, and their steps may be any time apart."""
        bounds = (self.window, self.max_gap, self.max_inner_gap)
        return self.counts_occurrences and all(each is None for each in bounds)
