"""What the store knows of a series besides its readings: its options, its levels and their learning.

A *recipe* is the JSON of the options and the time zone by which a series' events are derived.
"""

import json
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from farpam_core.data.arrays import Int32s
from farpam_core.data.events import Texts
from farpam_core.signals.curves import draw
from farpam_core.signals.holes import times_without_leaps
from farpam_core.signals.levels import TimeKind, as_lists, find_levels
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


@lru_cache(maxsize=_MOST_CACHED_RECIPES)
def recipe_for(signal: str, is_state: bool, options: SignalOptions, timezone: str) -> str:
    """A signal's recipe. It leaves out what does not bear on the signal, so changing that derives nothing."""
    own = options.for_states() if is_state else options.for_numbers(signal)
    if not own.seasonal:
        timezone = "UTC"
    return json.dumps({"options": own.stored(), "timezone": timezone}, sort_keys=True)


@lru_cache(maxsize=_MOST_CACHED_RECIPES)
def _options_of(recipe: str) -> SignalOptions:
    return SignalOptions.from_stored(json.loads(recipe)["options"])


@lru_cache(maxsize=_MOST_CACHED_RECIPES)
def _timezone_of(recipe: str) -> str:
    return str(json.loads(recipe)["timezone"])


@lru_cache(maxsize=_MOST_CACHED_RECIPES)
def _method_of(recipe: str) -> str:
    """The recipe without its levels and hysteresis, as text, which is quick to hash."""
    options = replace(_options_of(recipe), levels=(), quantiles=None, learn_span=None, hysteresis=())
    return repr((options, _timezone_of(recipe)))


def _learning_options(recipe: str) -> SignalOptions:
    """The options, without the differences that have no effect on learned levels."""
    options = replace(_options_of(recipe), hysteresis=(), bands=False)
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
    learned_by: str | None = None  #: the recipe by which its levels were learned, if they were
    states: str = "[]"  #: JSON: the text of each value, in a series of states
    levels: str = NO_LEVELS  #: JSON: one list for the whole year, or one for each month
    n_learned: int = 0  #: how many readings it had when the levels were learned
    is_final: bool = False  #: the levels will not be learned again
    n_readings: int = 0  #: distinct ones
    first: int = TICK_LIMIT  #: the time of its first reading
    last: int = -TICK_LIMIT
    uncovered: int = 0  #: ticks of the holes that do not count towards `enough_time`, as of the last learning

    @property
    def options(self) -> SignalOptions:
        return _options_of(self.recipe)

    @property
    def time_kind(self) -> TimeKind:
        return TimeKind(bool(self.dated), _timezone_of(self.recipe))

    @property
    def method(self) -> Hashable:
        """Equal for series that can be derived together: they differ only in levels and hysteresis."""
        return self.is_state, self.dated, _method_of(self.recipe)

    @property
    def hysteresis(self) -> float:
        options = self.options
        return options.hysteresis_of(self.signal) if options.hysteresis else 0.0

    @property
    def learns(self) -> bool:
        """Whether its levels are learned from its readings, and not given."""
        return self.options.quantiles is not None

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

    def follow(self, recipe: str) -> None:
        """Takes on a recipe. If it is another, the series must be settled before its events follow it."""
        if recipe != self.recipe:
            self.recipe = recipe
            self.is_current = False

    def put_in_force(self) -> None:
        """Marks it as current, with the recipe's levels if those are given. The caller derives its events."""
        if not self.learns:
            self.levels = json.dumps([self.options.levels_of(self.signal)])
            self.learned_by = None
        self.is_current = True

    def unlearn(self) -> None:
        """Has its levels learned again when it is next settled, even if they were final."""
        if self.learns:
            self.learned_by = None
            self.is_current = False

    def number_states(self, names: list[str]) -> Int32s:
        """The values that stand for these states. New states get new values."""
        numbers = {name: number for number, name in enumerate(json.loads(self.states))}
        values = [numbers.setdefault(name, len(numbers)) for name in names]
        self.states = json.dumps(list(numbers))
        return np.array(values, np.int32)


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
