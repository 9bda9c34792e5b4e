"""Keeps readings, and says which events come and go as they change.

Whatever the order and the batches in which readings arrive, a settled series has the events that one batch of
its readings would have at the same levels. A change costs the blocks around it, and not the series' history.

Each reading is stored with its origin (see store/origins.py). The *extent* of an origin in a series is the
interval from the first to the last reading that it gave there.
"""

import json
import sqlite3
from collections import defaultdict
from contextlib import closing
from typing import Any

import numpy as np

from farpam_core.data.arrays import Floats, Int64s
from farpam_core.signals.levels import TimeKind, level_rows
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.readings import Readings
from farpam_core.signals.series import Series, sort_into_series
from farpam_storage.store.rows import execute_rows, numbers_in, rows_as_values
from farpam_storage.store.series.blocks import (
    READING,
    Edit,
    Excerpts,
    ReadingRows,
    packed_parts,
    split_scattered,
)
from farpam_storage.store.series.changes import ChangeCollector, DerivedChange
from farpam_storage.store.series.edits import apply_edits, derive_anew
from farpam_storage.store.series.recipes import NO_LEVELS, StoredSeries, recipe_for
from farpam_storage.store.series.series_table import SeriesTable, names_in

_WIDEN_EXTENTS = """
INSERT INTO reading_spans (source, series, first, last) VALUES {} ON CONFLICT (source, series)
DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)"""
_IS_FED_BY = "id IN (SELECT series FROM reading_spans WHERE source = ?)"

#: One call of `settle` takes up this many series, or fewer once they have this many readings.
_SETTLE_SERIES = 2000
_SETTLE_READINGS = 200_000


class ReadingStore:
    """Keeps nothing in memory and never commits: call it in the transaction that applies its changes."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._series = SeriesTable(connection)

    # Adding.

    def add(self, origin: int, readings: Readings, options: SignalOptions) -> DerivedChange:
        """Stores readings. A series that has no levels yet gets its events from `settle`."""
        collector = ChangeCollector()
        if len(readings):
            time_kind = TimeKind(readings.dated, readings.timezone)
            time_kind.check(options)
            for group in _groups_in(readings):
                members = self._series.find_or_make(group, options, time_kind)
                self._add_group(origin, group, members, collector)
        return collector.change(n_given=len(readings))

    def _add_group(
        self, origin: int, group: Series, members: list[StoredSeries], collector: ChangeCollector
    ) -> None:
        given = group.rows
        lows = given.time[given.offsets[:-1]].tolist()
        highs = given.time[given.offsets[1:] - 1].tolist()
        packed = packed_parts(_as_rows(origin, group, members), given.offsets)
        edits = list(map(Edit, members, lows, highs, packed))
        # A series can be in only one excerpt at a time, so each part of a scattered edit takes a round.
        rounds: dict[int, list[Edit]] = defaultdict(list)
        for edit in edits:
            for number, part in enumerate(split_scattered(self._connection, edit)):
                rounds[number].append(part)
        for parts in rounds.values():
            apply_edits(self._connection, parts, Excerpts.add_new, collector)
        self._series.save(members)
        extents = [(origin, edit.series.id, edit.low, edit.high) for edit in edits]
        execute_rows(self._connection, _WIDEN_EXTENTS, extents)

    # Removing.

    def drop(self, origin: int, relearn: bool = False) -> DerivedChange:
        """Removes an origin's readings. With `relearn`, levels that they shaped are learned again."""
        collector = ChangeCollector()
        fed = self._series.select(_IS_FED_BY, origin)
        if relearn:
            for series in fed:
                series.unlearn()
        else:
            # Events that rest on these readings must go now, and an edit mends only a current series.
            derive_anew(self._connection, [series for series in fed if series.has_stale_events], collector)

        def remove(excerpts: Excerpts) -> None:
            excerpts.keep(excerpts.readings["origin"] != origin)

        apply_edits(self._connection, self._extents(origin, fed), remove, collector)
        self._connection.execute("DELETE FROM reading_spans WHERE source = ?", [origin])
        self._series.save(fed)
        return collector.change()

    def withdraw(self, origin: int, readings: Readings) -> DerivedChange:
        """Removes just these readings of an origin. Levels that they may have shaped are learned again."""
        collector = ChangeCollector()
        for group in _groups_in(readings):
            self._withdraw_group(origin, group, collector)
        return collector.change()

    def _withdraw_group(self, origin: int, group: Series, collector: ChangeCollector) -> None:
        given = group.rows
        stored = self._series.find(group)
        edits = []
        given_rows = {}
        for index, name in enumerate(names_in(group)):
            series = stored.get(name)
            if series is None:
                continue
            series.unlearn()
            start, stop = given.offsets[index : index + 2].tolist()
            edits.append(Edit(series, int(given.time[start]), int(given.time[stop - 1])))
            given_rows[series.id] = slice(start, stop)

        def remove(excerpts: Excerpts) -> None:
            is_given = []
            for edit, old in zip(excerpts.edits, excerpts.split(), strict=True):
                rows = given_rows[edit.series.id]
                old_keys = _reading_keys(edit.series, old["time"], old["value"])
                given_keys = _reading_keys(edit.series, given.time[rows], given.value[rows])
                is_given.append(np.isin(old_keys, given_keys) & (old["origin"] == origin))
            excerpts.keep(~np.concatenate(is_given))

        apply_edits(self._connection, edits, remove, collector)
        self._series.save(list(stored.values()))

    def remove_and_restore(self, origin: int, series_ids: list[int]) -> tuple[DerivedChange, DerivedChange]:
        """Takes an origin's readings out of some series and puts them back, and returns both changes.

        The events that the second one adds are those that rest on these readings.
        """
        is_chosen = "is_current AND id IN (SELECT value FROM json_each(?))"
        fed = self._series.select(is_chosen, json.dumps(series_ids))
        restoring: list[Edit] = []

        def remove(excerpts: Excerpts) -> None:
            for edit, old in zip(excerpts.edits, excerpts.split(), strict=True):
                own = old[old["origin"] == origin]
                restoring.append(Edit(edit.series, edit.low, edit.high, own.tobytes()))
            excerpts.keep(excerpts.readings["origin"] != origin)

        on_removal = ChangeCollector()
        apply_edits(self._connection, self._extents(origin, fed), remove, on_removal)
        on_return = ChangeCollector()
        apply_edits(self._connection, restoring, Excerpts.add_new, on_return)
        return on_removal.change(), on_return.change()

    def _extents(self, origin: int, fed: list[StoredSeries]) -> list[Edit]:
        """For each of these series, an edit that covers all that the origin gave to it."""
        query = "SELECT series, first, last FROM reading_spans WHERE source = ?"
        extents = {id: (first, last) for id, first, last in self._connection.execute(query, [origin])}
        return [Edit(series, *extents[series.id]) for series in fed]

    def expire(self, before: int) -> DerivedChange:
        """Removes the readings before a time."""
        self._connection.execute("DELETE FROM reading_spans WHERE last < ?", [before])
        collector = ChangeCollector()
        chosen = self._series.select("first < ?", before)
        edits = (Edit(series, series.first, before - 1) for series in chosen)

        def remove(excerpts: Excerpts) -> None:
            excerpts.keep(excerpts.time >= before)

        apply_edits(self._connection, edits, remove, collector)
        self._series.save(chosen)
        return collector.change()

    def forget(self, entity: str) -> None:
        """Deletes an entity's series without loading them. The caller deletes its events."""
        its_series = "SELECT id FROM reading_series WHERE entity = ?"
        for table in ("reading_blocks", "reading_spans"):
            self._connection.execute(f"DELETE FROM {table} WHERE series IN ({its_series})", [entity])
        self._connection.execute("DELETE FROM reading_series WHERE entity = ?", [entity])

    # Options and levels.

    def configure(self, origin: int, options: SignalOptions, timezone: str) -> list[StoredSeries]:
        """Gives these options to the series that an origin has fed, and returns those that had others.

        Their events change only when they are settled.
        """
        changed = []
        for series in self._series.select(_IS_FED_BY, origin):
            recipe = recipe_for(series.signal, series.is_state, options, timezone)
            if recipe != series.recipe:
                series.time_kind.check(options)
                series.follow(recipe)
                changed.append(series)
        self._series.save(changed)
        return changed

    def has_unsettled(self) -> bool:
        """Whether any series waits for levels to be learned, or for its events to be derived anew."""
        return bool(self._series.select("NOT is_settled LIMIT 1"))

    def next_to_settle(self) -> list[StoredSeries]:
        """Some of the series that wait: as many as one call of `settle` should take."""
        chosen = []
        n_readings = 0
        for series in self._series.select("NOT is_settled ORDER BY id LIMIT ?", _SETTLE_SERIES):
            chosen.append(series)
            n_readings += series.n_readings
            if n_readings >= _SETTLE_READINGS:
                break
        return chosen

    def settle(self, chosen: list[StoredSeries]) -> DerivedChange:
        """Learns the levels of these series, and derives anew those whose levels or options have changed."""
        collector = ChangeCollector()
        derive_anew(self._connection, chosen, collector)
        self._series.save(chosen)
        return collector.change()

    # Looking up.

    def levels(self) -> list[dict[str, Any]]:
        """The learned levels: entity, signal, month (None for all), levels and whether they are final.

        A series that has no levels, and so no events, is listed too.
        """
        is_listed = "learned_by NOT NULL OR (levels = ? AND NOT is_state)"
        rows = []
        for series in self._series.select(f"{is_listed} ORDER BY entity, signal", NO_LEVELS):
            is_final = bool(series.is_final) or not series.learns
            for row in level_rows(series.entity, series.signal, json.loads(series.levels)):
                rows.append(row | {"final": is_final})
        return rows

    def n_readings(self) -> int:
        return int(self._connection.execute("SELECT total(n_readings) FROM reading_series").fetchone()[0])

    def entities_fed_by(self, origin: int) -> list[str]:
        """The entity of each series to which an origin has given readings."""
        query = f"SELECT entity FROM reading_series WHERE {_IS_FED_BY}"
        return [entity for (entity,) in self._connection.execute(query, [origin])]

    def has_given(self, origin: int) -> bool:
        """Whether any of an origin's readings is left. It may load all the series that the origin fed."""
        query = """SELECT readings FROM reading_blocks
            WHERE series IN (SELECT series FROM reading_spans WHERE source = ?)"""
        with closing(self._connection.execute(query, [origin])) as blocks:
            return any((np.frombuffer(packed, READING)["origin"] == origin).any() for (packed,) in blocks)

    def times(self) -> tuple[Int64s, Int64s]:
        """The starts of all blocks but each series' last, and the time of each reading in those last ones."""
        last = "SELECT id, (SELECT max(first) FROM reading_blocks WHERE series = id) FROM reading_series"
        query = f"SELECT group_concat(first) FROM reading_blocks WHERE (series, first) NOT IN ({last})"
        earlier_starts = numbers_in(self._connection.execute(query).fetchall()[0][0])
        query = f"SELECT readings FROM reading_blocks WHERE (series, first) IN ({last})"
        packed = b"".join(block for (block,) in self._connection.execute(query))
        return earlier_starts, np.frombuffer(packed, READING)["time"].astype(np.int64)


def _groups_in(readings: Readings) -> list[Series]:
    """Up to two *groups*: all the series of numbers, and all the series of states."""
    return [group for group in sort_into_series(readings) if len(group)]


def _as_rows(origin: int, group: Series, members: list[StoredSeries]) -> ReadingRows:
    """The group's readings as they are stored. Each stored series numbers its states in its own way."""
    given = group.rows
    rows = np.zeros(len(given.time), READING)
    rows["time"] = given.time
    rows["value"] = given.value
    rows["origin"] = origin
    if group.states:
        for series, values in zip(members, np.split(rows["value"], given.offsets[1:-1]), strict=True):
            used, indices = np.unique(values.astype(np.int64), return_inverse=True)
            names = [group.states[number] for number in used.tolist()]
            values[:] = series.number_states(names)[indices]
    return rows


def _reading_keys(series: StoredSeries, time: Int64s, value: Floats) -> Any:
    """What readings are compared by. For states that is the time alone, since their numbers differ."""
    if series.is_state:
        return time
    value_bits = value.astype(np.float64).view(np.int64)
    return rows_as_values(np.column_stack([time, value_bits]))
