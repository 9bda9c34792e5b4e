"""What the store knows of a series besides its readings: its options and its levels."""

import json
import sqlite3
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from farpam_core.data.arrays import Int32s
from farpam_core.data.events import Texts
from farpam_core.signals.curves import draw
from farpam_core.signals.holes import times_without_leaps
from farpam_core.signals.levels import Clock, as_lists, find_levels
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.series import Runs
from farpam_core.times import DAY, TICK_LIMIT
from farpam_storage.store.rows import execute_rows

#: Without `learn_span`, levels are final once they come from this many readings and, for dates, this long.
ENOUGH_READINGS = 1000
ENOUGH_TIME = DAY
ENOUGH_TIME_FOR_SEASONS = 365 * DAY
#: Until then they follow every change of a series this short, and a change by this share of a longer one.
#: Learning moves all events, so its cost for each reading must stay bounded.
_FEW_READINGS = 100
_RELEARN_SHARE = 1 / 8

_FIXED_COLUMNS = ("id", "entity", "signal", "is_state", "dated")
_CHANGING_COLUMNS = (
    "recipe",
    "is_current",
    "learned_by",
    "states",
    "levels",
    "n_learned",
    "is_final",
    "n_readings",
    "first",
    "last",
    "uncovered",
)
#: In the order of the fields of `StoredSeries`.
_COLUMNS = ", ".join(_FIXED_COLUMNS + _CHANGING_COLUMNS)
_UPDATES = ", ".join(f"{name} = excluded.{name}" for name in (*_CHANGING_COLUMNS, "is_settled"))
_SAVE = f"""
INSERT INTO reading_series ({_COLUMNS}, is_settled) VALUES {{}} ON CONFLICT (id) DO UPDATE SET {_UPDATES}"""


@lru_cache(maxsize=4096)
def recipe_for(signal: str, is_state: bool, options: SignalOptions, timezone: str) -> str:
    """Leaves out what does not bear on the signal, so that changing that derives nothing anew."""
    own = options.for_states() if is_state else options.for_numbers(signal)
    return json.dumps(
        {"options": own.stored(), "timezone": timezone if own.seasonal else "UTC"}, sort_keys=True
    )


@lru_cache(maxsize=4096)
def _parsed(recipe: str) -> tuple[SignalOptions, str]:
    parts = json.loads(recipe)
    return SignalOptions.from_stored(parts["options"]), parts["timezone"]


@lru_cache(maxsize=4096)
def _method(recipe: str) -> str:
    options, timezone = _parsed(recipe)
    return repr((replace(options, levels=(), quantiles=None, learn_span=None, hysteresis=()), timezone))


def _learning_part(recipe: str) -> tuple[SignalOptions, str]:
    """What learned levels depend on."""
    options, timezone = _parsed(recipe)
    interpolate = "linear" if options.interpolate == "bracket" else options.interpolate
    return replace(options, hysteresis=(), bands=False, interpolate=interpolate), timezone


@lru_cache(maxsize=4096)
def _levels_suit(learned_by: str, recipe: str) -> bool:
    """Whether levels that were learned by one recipe stand under another."""
    options, timezone = _learning_part(recipe)
    # Levels that were final when bridging every hole was the default stand under today's default too.
    if options.max_hole == "auto" and json.loads(learned_by).get("bridged_by_default"):
        options = replace(options, max_hole="none")
    return (options, timezone) == _learning_part(learned_by)


@dataclass(eq=False, slots=True)
class StoredSeries:
    """A row of `reading_series`, but for `is_settled`, which follows from the rest."""

    id: int
    entity: str
    signal: str
    is_state: bool
    dated: bool
    recipe: str
    is_current: bool = False
    learned_by: str | None = None
    states: str = "[]"
    levels: str = "[[]]"
    n_learned: int = 0
    is_final: bool = False
    n_readings: int = 0
    first: int = TICK_LIMIT
    last: int = -TICK_LIMIT
    uncovered: int = 0  #: ticks of the holes that do not count towards `enough_time`, as of the last learning

    @classmethod
    def select(cls, connection: sqlite3.Connection, condition: str, *values: Any) -> list["StoredSeries"]:
        query = f"SELECT {_COLUMNS} FROM reading_series WHERE {condition}"
        return [cls(*row) for row in connection.execute(query, values)]

    def row(self) -> tuple[Any, ...]:
        """The values of `_COLUMNS`, and then `is_settled`."""
        return (
            self.id,
            self.entity,
            self.signal,
            self.is_state,
            self.dated,
            self.recipe,
            self.is_current,
            self.learned_by,
            self.states,
            self.levels,
            self.n_learned,
            self.is_final,
            self.n_readings,
            self.first,
            self.last,
            self.uncovered,
            self.is_current and not self.is_due_to_learn,
        )

    @property
    def options(self) -> SignalOptions:
        return _parsed(self.recipe)[0]

    @property
    def clock(self) -> Clock:
        return Clock(bool(self.dated), _parsed(self.recipe)[1])

    @property
    def method(self) -> Hashable:
        """Equal for series that can be derived together: they differ only in levels and hysteresis."""
        return self.is_state, self.dated, _method(self.recipe)

    @property
    def hysteresis(self) -> float:
        return self.options.hysteresis_of(self.signal) if self.options.hysteresis else 0.0

    @property
    def learns(self) -> bool:
        return self.options.quantiles is not None

    @property
    def has_stale_events(self) -> bool:
        """Whether it has events that were derived by other options than its own."""
        return not self.is_current and (self.learned_by is not None or not self.learns)

    @property
    def is_due_to_learn(self) -> bool:
        if not self.learns:
            return False
        if self.learned_by is None or not _levels_suit(self.learned_by, self.recipe):
            return True
        if self.is_final or self.n_readings == self.n_learned:
            return False
        has_changed = abs(self.n_readings - self.n_learned) >= self.n_learned * _RELEARN_SHARE
        return has_changed or self.n_readings <= _FEW_READINGS or self.has_enough

    @property
    def enough_time(self) -> int:
        """The ticks that its readings must cover for levels to be final."""
        if self.options.learn_span:
            return self.options.learn_span.ticks
        if not self.dated:
            return 0
        return ENOUGH_TIME_FOR_SEASONS if self.options.seasonal else ENOUGH_TIME

    @property
    def has_enough(self) -> bool:
        """Whether levels that are learned now are final, as far as the holes that it knows of go."""
        if not self.options.learn_span and self.n_readings < ENOUGH_READINGS:
            return False
        is_long = self.last - self.first - self.uncovered >= self.enough_time
        return is_long and any(json.loads(self.levels))

    def note_late_reading(self, time: int) -> None:
        """A feed that goes on under a reading from the future shortens the hole before that reading."""
        remaining = self.last - time
        if remaining < self.uncovered <= remaining + self.enough_time:
            self.uncovered = remaining

    def put_in_force(self) -> None:
        """For when its events are derived by its recipe."""
        if not self.learns:
            self.levels, self.learned_by = json.dumps([self.options.levels_of(self.signal)]), None
        self.is_current = True

    def unlearn(self) -> None:
        if self.learns:
            self.learned_by, self.is_current = None, False

    def follow(self, recipe: str) -> None:
        if recipe != self.recipe:
            self.recipe, self.is_current = recipe, False

    def number_states(self, names: list[str]) -> Int32s:
        """The values that stand for these states. New states get new values."""
        numbers = {name: number for number, name in enumerate(json.loads(self.states))}
        values = Texts(np.arange(len(names), dtype=np.int32), names).numbered(numbers)
        self.states = json.dumps(list(numbers))
        return values


def learn(members: list[StoredSeries], means: Runs) -> None:
    """Sets the levels of series with one recipe as a batch of the same readings would."""
    options, clock = members[0].options, members[0].clock
    signal = Texts.of(series.signal for series in members)
    table = find_levels(signal, means, draw(means, options, clock.dated), options, clock)
    ends = times_without_leaps(means, members[0].enough_time, options, clock.dated)[means.offsets[1:] - 1]
    for series, seasons, end in zip(members, table, ends.tolist(), strict=True):
        levels = json.dumps(as_lists(seasons))
        if levels != series.levels:
            series.levels, series.is_current = levels, False
        series.learned_by, series.n_learned = series.recipe, series.n_readings
        series.uncovered = series.last - end
        series.is_final = series.has_enough


def save(connection: sqlite3.Connection, changed: Iterable[StoredSeries]) -> None:
    execute_rows(connection, _SAVE, [series.row() for series in changed])
