"""What the store knows of a series besides its readings: its options, its levels and their learning.

A *recipe* is the JSON of the options and the time zone by which a series' events are derived.
"""

import json
import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache

from farpam_core.data.events import Texts
from farpam_core.signals.conditions.detect import NEVER
from farpam_core.signals.curves import draw
from farpam_core.signals.holes import times_without_leaps
from farpam_core.signals.levels import TimeKind, as_lists, find_levels, level_rows
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.series import SeriesRows
from farpam_core.times import DAY, TICK_LIMIT

#: The `levels` of a series that has none.
NO_LEVELS = "[[]]"

#: Without `learn_span`, levels are final once they come from this many readings and, for dates, this long.
_ENOUGH_READINGS = 1000
_ENOUGH_TIME = DAY
_ENOUGH_TIME_FOR_SEASONS = 365 * DAY
#: Until then they follow every change of a series this short, and a change by this share of a longer one.
#: Learning moves all events, so its cost for each reading must stay bounded.
_FEW_READINGS = 100
_RELEARN_SHARE = 1 / 8
#: Thousands of series share a few recipes, so what is worked out from a recipe is cached.
_MOST_CACHED_RECIPES = 4096
#: What a series learned when it was given no options, in the releases that had no conditions.
_FORMER_QUANTILES = 3


class Silence(IntEnum):
    """Whether a series has fallen silent after its last reading, and what showed it."""

    NONE = 0
    BY_READINGS = 1  #: of other series, which have gone on
    BY_CLOCK = 2


@lru_cache(maxsize=_MOST_CACHED_RECIPES)
def recipe_for(signal: str, is_state: bool, options: SignalOptions, timezone: str) -> str:
    """A signal's recipe. It leaves out what does not bear on the signal, so changing that derives nothing."""
    own = options.for_states() if is_state else options.for_numbers(signal)
    if not own.seasonal:
        timezone = "UTC"
    return json.dumps({"options": own.stored(), "timezone": timezone}, sort_keys=True)


@lru_cache(maxsize=_MOST_CACHED_RECIPES)
def options_of(recipe: str) -> SignalOptions:
    return SignalOptions.from_stored(json.loads(recipe)["options"])


@lru_cache(maxsize=_MOST_CACHED_RECIPES)
def _timezone_of(recipe: str) -> str:
    return str(json.loads(recipe)["timezone"])


@lru_cache(maxsize=_MOST_CACHED_RECIPES)
def _has_no_levels(recipe: str) -> bool:
    return not options_of(recipe).has_levels_for_all


@lru_cache(maxsize=_MOST_CACHED_RECIPES)
def _numbers_of_states(states: str) -> dict[str, int]:
    return {name: number for number, name in enumerate(json.loads(states))}


@lru_cache(maxsize=_MOST_CACHED_RECIPES)
def _method_of(recipe: str) -> str:
    """The recipe without its levels and hysteresis, as text, which is quick to hash."""
    if _has_no_levels(recipe):
        return recipe
    options = replace(options_of(recipe), levels=(), quantiles=None, learn_span=None, hysteresis=())
    return repr((options, _timezone_of(recipe)))


def hysteresis_in(recipe: str) -> float:
    amounts = options_of(recipe).hysteresis
    return amounts[0].numbers[0] if amounts else 0.0


def _learning_options(recipe: str) -> SignalOptions:
    """The options, without the differences that have no effect on learned levels."""
    options = replace(options_of(recipe), hysteresis=(), bands=False)
    if options.interpolate == "bracket":
        return replace(options, interpolate="linear")
    return options


@lru_cache(maxsize=_MOST_CACHED_RECIPES)
def _levels_suit(learned_by: str, recipe: str) -> bool:
    """Whether levels that were learned by one recipe stand under another."""
    options = _learning_options(recipe)
    # Levels that were final when bridging every hole was the default stand under today's default too.
    if options.max_hole == "auto" and json.loads(learned_by).get("bridged_by_default"):
        options = replace(options, max_hole="none")
    return options == _learning_options(learned_by) and _timezone_of(recipe) == _timezone_of(learned_by)


@dataclass(eq=False, slots=True)
class StoredSeries:
    """A row of `reading_series`. Changes to it are in memory until `SeriesTable.save`."""

    id: int
    entity: str
    signal: str
    is_state: bool  #: its values stand for texts, such as "on" and "off"
    dated: bool
    recipe: str
    is_current: bool = False  #: its events follow the recipe, and are mended as its readings change
    learned_by: str | None = None  #: the recipe by which its levels were learned or its detectors made
    states: str = "[]"  #: JSON: the text of each value, in a series of states
    levels: str = NO_LEVELS  #: JSON: one list for the whole year, or one for each month; or its normal band
    n_learned: int = 0  #: how many readings it had when the levels were learned
    is_final: bool = False  #: the levels will not be learned again
    n_readings: int = 0  #: distinct ones
    first: int = TICK_LIMIT  #: the time of its first reading
    last: int = -TICK_LIMIT
    uncovered: int = 0  #: ticks of the holes that do not count towards `enough_time`, as of the last learning
    overdue: int = NEVER  #: it is silent from then on, unless a reading comes
    silence: Silence = Silence.NONE
    live_wait: float = 0  #: if it arrives as it is read, the seconds after which its next delivery is late
    keeps_quantiles: bool = False  #: it dates from when quantiles were the default, and goes on with them

    @property
    def options(self) -> SignalOptions:
        return options_of(self.recipe)

    @property
    def time_kind(self) -> TimeKind:
        return TimeKind(bool(self.dated), _timezone_of(self.recipe))

    @property
    def method(self) -> Hashable:
        """Equal for series that can be derived together: they differ only in levels and hysteresis."""
        return self.is_state, self.dated, _method_of(self.recipe)

    @property
    def gives_conditions(self) -> bool:
        return not self.is_state and _has_no_levels(self.recipe)

    @property
    def learns(self) -> bool:
        """Whether its levels are learned from its readings, and not given."""
        return self.options.quantiles is not None

    @property
    def n_level_rows(self) -> int:
        """How many rows it has in the list of what was learned. Fixed levels are not listed."""
        if self.gives_conditions:
            return 1
        if not self.learns:
            return 0
        return len(level_rows(self.entity, self.signal, json.loads(self.levels)))

    @property
    def suits_its_detectors(self) -> bool:
        """Whether what its detectors have learned holds under its recipe, even if they judged by another."""
        if self.learned_by is None or not self.gives_conditions or not _has_no_levels(self.learned_by):
            return False
        earlier = options_of(self.learned_by)
        return (earlier.learn_span, earlier.derivative) == (self.options.learn_span, self.options.derivative)

    @property
    def is_settled(self) -> bool:
        """Whether nothing waits to be learned or derived."""
        return self.is_current and not self.is_due_to_learn

    @property
    def has_stale_events(self) -> bool:
        """Whether it has events that were derived by another recipe than its own."""
        has_events = self.learned_by is not None or not self.learns
        return has_events and not self.is_current

    @property
    def is_due_to_learn(self) -> bool:
        if not self.learns:
            return False
        if self.learned_by is None or not _levels_suit(self.learned_by, self.recipe):
            return True
        if self.is_final or self.n_readings == self.n_learned:
            return False
        has_changed_much = abs(self.n_readings - self.n_learned) >= self.n_learned * _RELEARN_SHARE
        return has_changed_much or self.n_readings <= _FEW_READINGS or self.has_enough

    @property
    def enough_time(self) -> int:
        """The ticks that its readings must cover for levels to be final."""
        if self.options.learn_span:
            return self.options.learn_span.ticks
        if not self.dated:
            return 0
        return _ENOUGH_TIME_FOR_SEASONS if self.options.seasonal else _ENOUGH_TIME

    @property
    def has_enough(self) -> bool:
        """Whether levels that are learned now are final, going by the holes that it knows of."""
        if not self.options.learn_span and self.n_readings < _ENOUGH_READINGS:
            return False
        covered = self.last - self.first - self.uncovered
        return covered >= self.enough_time and any(json.loads(self.levels))

    def note_late_reading(self, time: int) -> None:
        """Takes account of a new reading that is earlier than the last.

        If the last has a wrong date in the future, the feed goes on inside the hole that leads to it. That
        hole is in `uncovered`, which must shrink with it, or the levels would never become final.
        """
        remaining = self.last - time
        if remaining < self.uncovered <= remaining + self.enough_time:
            self.uncovered = remaining

    def recipe_under(self, options: SignalOptions, timezone: str) -> str:
        """The recipe that it gets from a source with these options."""
        if self.keeps_quantiles and not options.chooses_method_of(self.signal):
            options = replace(options, quantiles=_FORMER_QUANTILES)
        return recipe_for(self.signal, bool(self.is_state), options, timezone)

    def follow(self, options: SignalOptions, recipe: str) -> None:
        """Takes on its `recipe_under` the options. If that is another, it must be settled to follow it."""
        self.keeps_quantiles = self.keeps_quantiles and not options.chooses_method_of(self.signal)
        if recipe != self.recipe:
            self.recipe = recipe
            self.is_current = False

    def put_in_force(self) -> None:
        """Marks it as current, with the recipe's levels if those are given. The caller derives its events."""
        if self.gives_conditions:
            self.learned_by = self.recipe
        else:
            self.overdue = NEVER
            self.silence = Silence.NONE
            if not self.learns:
                self.levels = json.dumps([self.options.levels_of(self.signal)])
                self.learned_by = None
        self.is_current = True

    def show_band(self, low: float, high: float) -> None:
        """Notes its normal band, for the list of what was learned. The ends are NaN until it has one."""
        self.is_final = not math.isnan(low)
        self.levels = json.dumps([[low, high]]) if self.is_final else NO_LEVELS

    def unlearn(self) -> None:
        """Has all be learned again when it is next settled, even levels that were final."""
        if self.learns or self.gives_conditions:
            self.learned_by = None
            self.is_current = False

    def number_state(self, name: str) -> int:
        """The value that stands for a state. A new state gets a new value."""
        numbers = _numbers_of_states(self.states)
        if name in numbers:
            return numbers[name]
        self.states = json.dumps([*numbers, name])
        return len(numbers)


def learn(members: list[StoredSeries], means: SeriesRows) -> None:
    """Sets the levels of series with one recipe, as a batch of the same readings would.

    `means` has all their readings, with one value for each time.
    """
    options = members[0].options
    time_kind = members[0].time_kind
    signals = Texts.of(series.signal for series in members)
    all_levels = find_levels(signals, means, draw(means, options, time_kind.dated), options, time_kind)
    # With its long holes closed up, a series ends earlier by the time that it does not cover.
    closed_up = times_without_leaps(means, members[0].enough_time, options, time_kind.dated)
    closed_up_lasts = closed_up[means.offsets[1:] - 1].tolist()
    for series, by_season, closed_up_last in zip(members, all_levels, closed_up_lasts, strict=True):
        levels = json.dumps(as_lists(by_season))
        if levels != series.levels:
            series.levels = levels
            series.is_current = False
        series.learned_by = series.recipe
        series.n_learned = series.n_readings
        series.uncovered = series.last - closed_up_last
        series.is_final = series.has_enough
