"""Keeps readings, and says which events come and go as they change.

Whatever the order and the batches in which readings arrive, a settled series has the events that one batch of
its readings would have at the same levels. A change costs the blocks around it, and not the series' history.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import chain, count, pairwise
from typing import Any

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.errors import InputError
from farpam_core.signals.levels import Clock, level_rows
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.readings import Readings
from farpam_core.signals.series import Runs, Series, sort_into_series
from farpam_storage.store.rows import execute_rows, numbers_in
from farpam_storage.store.series import recipes as reading_series
from farpam_storage.store.series.blocks import READING, Edit, Windows, scattered
from farpam_storage.store.series.derived import Change, Tally
from farpam_storage.store.series.edits import apply_edits, derive_anew
from farpam_storage.store.series.recipes import StoredSeries, recipe_for

__all__ = ["Change", "ReadingStore"]

_NOTE_SPANS = """
INSERT INTO reading_spans VALUES {} ON CONFLICT (source, series)
DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)"""
_IS_FED_BY = "id IN (SELECT series FROM reading_spans WHERE source = ?)"

#: One call of `settle` takes up this many series, and stops early after this many readings.
_SETTLE_SERIES = 2000
_SETTLE_READINGS = 200_000
_NAMES_AT_ONCE = 400


class ReadingStore:
    """Keeps nothing in memory and never commits: call it in the transaction that applies its `Change`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add(self, source: int, readings: Readings, options: SignalOptions) -> Change:
        """Stores readings. A series that has no levels yet gets its events from `settle`."""
        tally = Tally()
        if len(readings):
            clock = Clock(readings.dated, readings.timezone)
            clock.check(options)
            for group in filter(len, sort_into_series(readings)):
                self._add_group(source, group, self._open(group, options, clock), tally)
        return tally.change(len(readings))

    def drop(self, source: int, relearn: bool = False) -> Change:
        """Removes a source's readings. With `relearn`, what they may have taught is learned again."""
        tally, fed = Tally(), self._select(_IS_FED_BY, source)
        if not relearn:  # The events that rest on these readings must go now, even if they come back.
            derive_anew(self._connection, [series for series in fed if series.has_stale_events], tally)
        query = "DELETE FROM reading_spans WHERE source = ? RETURNING series, first, last"
        spans = {number: span for number, *span in self._connection.execute(query, (source,))}
        for series in fed if relearn else ():
            series.unlearn()
        edits = (Edit(series, *spans[series.id]) for series in fed)
        apply_edits(self._connection, edits, lambda each: each.keep(each.readings["source"] != source), tally)
        self._save(fed)
        return tally.change()

    def give_again(self, source: int, numbers: list[int]) -> tuple[Change, Change]:
        """Takes a source's readings out of some series and puts them back, to tell what rests on them."""
        query = "SELECT series, first, last FROM reading_spans WHERE source = ?"
        spans = {number: span for number, *span in self._connection.execute(query, (source,))}
        fed = self._select("is_current AND id IN (SELECT value FROM json_each(?))", json.dumps(numbers))
        edits = [Edit(series, *spans[series.id]) for series in fed]
        taken: list[Edit] = []
        without, again = Tally(), Tally()
        apply_edits(self._connection, edits, partial(_take_out, source, taken), without)
        apply_edits(self._connection, taken, Windows.add_new, again)
        return without.change(), again.change()

    def withdraw(self, source: int, readings: Readings) -> Change:
        """Removes just these readings of a source. Levels that they may have taught are learned again."""
        tally = Tally()
        for group in filter(len, sort_into_series(readings)):
            numbers = {name: number for number, name in enumerate(_names(group))}
            fed = list(self._select_named(list(numbers), bool(group.states)))
            rows = {
                each.id: slice(*group.runs.offsets[numbers[each.entity, each.signal] :][:2]) for each in fed
            }
            edits = [Edit(each, *group.runs.time[rows[each.id]][[0, -1]].tolist()) for each in fed]
            for series in fed:
                series.unlearn()
            apply_edits(self._connection, edits, partial(_remove, source, group.runs, rows), tally)
            self._save(fed)
        return tally.change()

    def expire(self, before: int) -> Change:
        """Removes the readings before a time."""
        self._connection.execute("DELETE FROM reading_spans WHERE last < ?", (before,))
        tally, chosen = Tally(), self._select("first < ?", before)
        edits = (Edit(series, series.first, before - 1) for series in chosen)
        apply_edits(self._connection, edits, lambda windows: windows.keep(windows.time >= before), tally)
        self._save(chosen)
        return tally.change()

    def forget(self, entity: str) -> None:
        """Deletes an entity's series without reading them. The caller deletes its events."""
        its_series = "SELECT id FROM reading_series WHERE entity = ?"
        for table in ("reading_blocks", "reading_spans"):
            self._connection.execute(f"DELETE FROM {table} WHERE series IN ({its_series})", (entity,))
        self._connection.execute("DELETE FROM reading_series WHERE entity = ?", (entity,))

    def configure(self, source: int, options: SignalOptions, timezone: str) -> list[StoredSeries]:
        """Gives the series that a source has fed these options. `settle` derives those that it returns."""
        changed = []
        for series in self._select(_IS_FED_BY, source):
            recipe = recipe_for(series.signal, series.is_state, options, timezone)
            if recipe != series.recipe:
                series.clock.check(options)
                series.follow(recipe)
                changed.append(series)
        self._save(changed)
        return changed

    def unsettled(self) -> bool:
        return bool(self._select("NOT is_settled LIMIT 1"))

    def next_to_settle(self) -> list[StoredSeries]:
        waiting = self._select("NOT is_settled ORDER BY id LIMIT ?", _SETTLE_SERIES)
        n_readings = np.cumsum([each.n_readings for each in waiting])
        return waiting[: n_readings.searchsorted(_SETTLE_READINGS) + 1]

    def settle(self) -> Change:
        """Learns levels, and derives anew the series whose levels or options have changed; some at a time."""
        tally, chosen = Tally(), self.next_to_settle()
        derive_anew(self._connection, chosen, tally)
        self._save(chosen)
        return tally.change()

    def levels(self) -> list[dict[str, Any]]:
        """The learned levels: entity, signal, month (None for all), levels and whether they are final.

        A series that has no levels, and so no events, is listed too.
        """
        is_listed = "learned_by NOT NULL OR (levels = '[[]]' AND NOT is_state)"
        return [
            row | {"final": bool(series.is_final) or not series.learns}
            for series in self._select(f"{is_listed} ORDER BY entity, signal")
            for row in level_rows(series.entity, series.signal, json.loads(series.levels))
        ]

    def n_readings(self) -> int:
        return int(self._connection.execute("SELECT total(n_readings) FROM reading_series").fetchone()[0])

    def has_given(self, source: int) -> bool:
        """Whether any of a source's readings is left. It may read all the series that it fed."""
        query = """SELECT readings FROM reading_blocks
            WHERE series IN (SELECT series FROM reading_spans WHERE source = ?)"""
        with closing(self._connection.execute(query, [source])) as blocks:
            return any((np.frombuffer(rows, READING)["source"] == source).any() for (rows,) in blocks)

    def times(self) -> tuple[Int64s, Int64s]:
        """When the readings are: the start of every block but a series' last, and every time in those."""
        lasts = "SELECT id, (SELECT max(first) FROM reading_blocks WHERE series = id) FROM reading_series"
        earlier = f"SELECT group_concat(first) FROM reading_blocks WHERE (series, first) NOT IN ({lasts})"
        query = f"SELECT readings FROM reading_blocks WHERE (series, first) IN ({lasts})"
        packed = b"".join(rows for (rows,) in self._connection.execute(query))
        starts = numbers_in(self._connection.execute(earlier).fetchall()[0][0])
        return starts, np.frombuffer(packed, READING)["time"].astype(np.int64)

    def _select(self, condition: str, *values: Any) -> list[StoredSeries]:
        return StoredSeries.select(self._connection, condition, *values)

    def _save(self, changed: list[StoredSeries]) -> None:
        reading_series.save(self._connection, (series for series in changed if series.n_readings))
        if emptied := [(series.id,) for series in changed if not series.n_readings]:
            self._connection.executemany("DELETE FROM reading_series WHERE id = ?", emptied)
            self._connection.executemany("DELETE FROM reading_spans WHERE series = ?", emptied)

    def _open(self, group: Series, options: SignalOptions, clock: Clock) -> list[StoredSeries]:
        """The stored series for each of the group, new if need be, with these options."""
        names, is_state = _names(group), bool(group.states)
        known = {(each.entity, each.signal): each for each in self._select_named(names, is_state)}
        recipes = {name: recipe_for(name, is_state, options, clock.timezone) for name in group.signal.names}
        numbers = count(
            self._connection.execute("SELECT coalesce(max(id), 0) + 1 FROM reading_series").fetchone()[0]
        )
        opened = []
        for entity, signal in names:
            if not (series := known.get((entity, signal))):
                series = StoredSeries(next(numbers), entity, signal, is_state, clock.dated, recipes[signal])
                if not series.learns:
                    series.put_in_force()
            if series.dated != clock.dated:
                raise InputError(
                    f"{signal!r} has dates and plain numbers as times: give time_unit for the numbers"
                )
            series.follow(recipes[signal])
            opened.append(series)
        return opened

    def _select_named(self, names: list[tuple[str, str]], is_state: bool) -> Iterator[StoredSeries]:
        for start in range(0, len(names), _NAMES_AT_ONCE):
            some = names[start : start + _NAMES_AT_ONCE]
            pairs = f"SELECT column1, column2 FROM (VALUES {','.join(['(?, ?)'] * len(some))})"
            yield from self._select(
                f"(entity, signal) IN ({pairs}) AND is_state = ?", *chain(*some), is_state
            )

    def _add_group(self, source: int, group: Series, members: list[StoredSeries], tally: Tally) -> None:
        runs = group.runs
        rows = np.zeros(len(runs.time), READING)
        rows["time"], rows["value"], rows["source"] = runs.time, runs.value, source
        if group.states:
            for series, new in zip(members, np.split(rows["value"], runs.offsets[1:-1]), strict=True):
                used, places = np.unique(new.astype(np.int64), return_inverse=True)
                new[:] = series.number_states([group.states[each] for each in used.tolist()])[places]
        packed, bounds = rows.view(np.uint8).data, pairwise((runs.offsets * READING.itemsize).tolist())
        lows, highs = runs.time[runs.offsets[:-1]].tolist(), runs.time[runs.offsets[1:] - 1].tolist()
        edits = list(map(Edit, members, lows, highs, (packed[start:stop] for start, stop in bounds)))
        # A series can be in one window at a time, so its scattered readings take a round each.
        rounds: dict[int, list[Edit]] = defaultdict(list)
        for edit in edits:
            for number, part in enumerate(scattered(self._connection, edit)):
                rounds[number].append(part)
        for parts in rounds.values():
            apply_edits(self._connection, parts, Windows.add_new, tally)
        self._save(members)
        execute_rows(
            self._connection, _NOTE_SPANS, [(source, each.series.id, each.low, each.high) for each in edits]
        )


def _names(group: Series) -> list[tuple[str, str]]:
    return list(zip(group.entity.tolist(), group.signal.tolist(), strict=True))


def _take_out(source: int, taken: list[Edit], windows: Windows) -> None:
    """Leaves in `taken` the edits that put the readings back."""
    for edit, stored in zip(windows.edits, np.split(windows.readings, windows.offsets[1:-1]), strict=True):
        own = stored[stored["source"] == source]
        taken.append(Edit(edit.series, edit.low, edit.high, own.tobytes()))
    windows.keep(windows.readings["source"] != source)


def _remove(source: int, given: Runs, rows: dict[int, slice], windows: Windows) -> None:
    """A state is known by its time alone, since each series numbers its states in its own way."""
    is_given = []
    for edit, stored in zip(windows.edits, np.split(windows.readings, windows.offsets[1:-1]), strict=True):
        own, width = rows[edit.series.id], 1 if edit.series.is_state else 2
        keys = [
            np.column_stack([time, value.astype(np.float64).view(np.int64)][:width])
            .view(f"V{8 * width}")
            .ravel()
            for time, value in ((stored["time"], stored["value"]), (given.time[own], given.value[own]))
        ]
        is_given.append(np.isin(keys[0], keys[1]) & (stored["source"] == source))
    windows.keep(~np.concatenate(is_given))
