"""Loads, makes and saves the rows of the table `reading_series`."""

import json
import sqlite3
from collections.abc import Iterable
from itertools import chain
from operator import attrgetter
from typing import Any

from farpam_core.errors import InputError
from farpam_core.signals.levels import TimeKind
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.series import Series
from farpam_storage.store.rows import execute_rows
from farpam_storage.store.series.recipes import StoredSeries, recipe_for

#: An entity and a signal. A series of numbers and one of states may have the same name.
SeriesName = tuple[str, str]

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
    "overdue",
    "silence",
    "live_wait",
    "keeps_quantiles",
)
#: In the order of the fields of `StoredSeries`.
_LOADED_COLUMNS = (*_FIXED_COLUMNS, *_CHANGING_COLUMNS)
#: The last two follow from the rest. They are saved for the indexes of the series that wait or are listed.
_SAVED_COLUMNS = (*_LOADED_COLUMNS, "is_settled", "n_level_rows")
_saved_values = attrgetter(*_SAVED_COLUMNS)

_SELECT = f"SELECT {', '.join(_LOADED_COLUMNS)} FROM reading_series"
_UPDATES = ", ".join(f"{name} = excluded.{name}" for name in _SAVED_COLUMNS if name not in _FIXED_COLUMNS)
_SAVE = f"""INSERT INTO reading_series ({", ".join(_SAVED_COLUMNS)}) VALUES {{}}
    ON CONFLICT (id) DO UPDATE SET {_UPDATES}"""
_NAMES_AT_ONCE = 400

#: Conditions for `SeriesTable.select`. The first takes a list in JSON, and the second an origin.
HAS_ID = "id IN (SELECT value FROM json_each(?))"
IS_FED_BY = "id IN (SELECT series FROM reading_spans WHERE source = ?)"


def names_in(group: Series) -> list[SeriesName]:
    return list(zip(group.entity.tolist(), group.signal.tolist(), strict=True))


class SeriesTable:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def select(self, condition: str, *parameters: Any) -> list[StoredSeries]:
        """The series that meet a condition in SQL, which may go on with ORDER BY and LIMIT."""
        rows = self._connection.execute(f"{_SELECT} WHERE {condition}", parameters)
        return [StoredSeries(*row) for row in rows]

    def with_ids(self, ids: Iterable[int]) -> list[StoredSeries]:
        return self.select(HAS_ID, json.dumps(list(ids)))

    def find(self, group: Series) -> dict[SeriesName, StoredSeries]:
        """Those of the group's series that are stored."""
        return self.find_named(names_in(group), is_state=bool(group.states))

    def find_named(self, names: list[SeriesName], is_state: bool) -> dict[SeriesName, StoredSeries]:
        found = {}
        for start in range(0, len(names), _NAMES_AT_ONCE):
            some = names[start : start + _NAMES_AT_ONCE]
            pairs = ",".join(["(?, ?)"] * len(some))
            is_named = f"(entity, signal) IN (SELECT column1, column2 FROM (VALUES {pairs}))"
            for series in self.select(f"{is_named} AND is_state = ?", *chain(*some), is_state):
                found[series.entity, series.signal] = series
        return found

    def find_or_make(self, group: Series, options: SignalOptions, time_kind: TimeKind) -> list[StoredSeries]:
        """A series with these options for each of the group's, in its order. The caller saves them."""
        names = names_in(group)
        is_state = bool(group.states)
        stored = self.find_named(names, is_state)
        recipes = {
            name: recipe_for(name, is_state, options, time_kind.timezone) for name in group.signal.names
        }
        (last_id,) = self._connection.execute("SELECT coalesce(max(id), 0) FROM reading_series").fetchone()
        members = []
        for entity, signal in names:
            series = stored.get((entity, signal))
            if series is None:
                last_id += 1
                series = StoredSeries(last_id, entity, signal, is_state, time_kind.dated, recipes[signal])
                if not series.learns:
                    series.put_in_force()
            if series.dated != time_kind.dated:
                raise InputError(
                    "{signal!r} has dates and plain numbers as times",
                    "give `time_unit` for the numbers",
                    signal=signal,
                )
            recipe = (
                series.recipe_under(options, time_kind.timezone)
                if series.keeps_quantiles
                else recipes[signal]
            )
            series.follow(options, recipe)
            members.append(series)
        return members

    def save(self, changed: list[StoredSeries]) -> None:
        """Writes the series. One that has no readings left is deleted, with all that is kept of it."""
        execute_rows(self._connection, _SAVE, [_saved_values(each) for each in changed if each.n_readings])
        emptied = [(series.id,) for series in changed if not series.n_readings]
        if emptied:
            self._connection.executemany("DELETE FROM reading_series WHERE id = ?", emptied)
            self._connection.executemany("DELETE FROM reading_spans WHERE series = ?", emptied)
            self._connection.executemany("DELETE FROM reading_detectors WHERE series = ?", emptied)
