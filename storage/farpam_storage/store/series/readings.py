"""Keeps readings, and says which events come and go as they change.

Whatever the order and the batches in which readings arrive, a settled series has the events that one batch of
its readings would have at the same levels. A change costs the blocks around it, and not the series' history.

Each reading is stored with its origin (see store/origins.py). The *extent* of an origin in a series is the
interval from the first to the last reading that it gave there.
"""

import json
import sqlite3
from collections import defaultdict
from typing import Any

import numpy as np

from farpam_core.data.arrays import Floats, Int64s
from farpam_core.signals.levels import TimeKind
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.readings import Readings
from farpam_core.signals.series import Series, sort_into_series
from farpam_core.times import TICKS
from farpam_storage.store.rows import execute_rows, rows_as_values
from farpam_storage.store.series.blocks import (
    BLOCK_TIMES,
    READING,
    Edit,
    Excerpts,
    packed_parts,
    packed_readings,
    split_scattered,
)
from farpam_storage.store.series.changes import ChangeCollector, DerivedChange
from farpam_storage.store.series.detectors import catch_up, discard_detectors
from farpam_storage.store.series.edits import apply_edits, derive_anew, expire_conditions
from farpam_storage.store.series.journal import Journal, Waiting, recover
from farpam_storage.store.series.lookups import ReadingLookups
from farpam_storage.store.series.recipes import StoredSeries
from farpam_storage.store.series.series_table import HAS_ID, IS_FED_BY, names_in
from farpam_storage.store.series.silence import SilenceWatch

_WIDEN_EXTENTS = """
INSERT INTO reading_spans (source, series, first, last) VALUES {} ON CONFLICT (source, series)
DO UPDATE SET first = min(first, excluded.first), last = max(last, excluded.last)"""
#: Retention is applied often, and would otherwise rewrite a block of each series for every few readings. So a
#: series may keep a block of expired readings, if they are under a hundredth of it and ten minutes too old.
_IS_DUE_TO_EXPIRE = f"""first < ?1 AND (
    ?1 - first > min({600 * TICKS}, (last - first) / 100)
    OR ?1 - first > (last - first) / n_readings * {BLOCK_TIMES})"""

#: One call of `settle` takes up this many series, or fewer once they have this many readings.
_SETTLE_SERIES = 2000
_SETTLE_READINGS = 200_000


class ReadingStore(ReadingLookups):
    """Never commits: call it in the transaction that applies its changes, and `drop_caches` on a rollback."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        super().__init__(connection)
        self._journal: Journal | None = None
        self._watch = SilenceWatch()  #: in step with the store while there is a journal

    def follow_clock(self) -> None:
        """Lets the clock tell that a series is silent, for a daemon that gets readings as they are taken."""
        self._watch.follows_clock = True

    def drop_caches(self) -> None:
        self._journal = None

    def _open_journal(self) -> Journal:
        """The first time, what the journal on disk holds goes into the blocks."""
        if self._journal is None:
            self._write(recover(self._connection))
            self._watch.reload(self._series.select("TRUE"))
            self._journal = Journal(self._connection, self._series)
        return self._journal

    def _save(self, changed: list[StoredSeries]) -> None:
        self._watch.fill_in_waits(changed)
        self._series.save(changed)
        self._watch.note_saved(changed)

    # Adding.

    def add(self, origin: int, readings: Readings, options: SignalOptions) -> DerivedChange:
        """Stores readings. A series that has no levels yet gets its events from `settle`."""
        collector = ChangeCollector()
        if len(readings):
            time_kind = TimeKind(readings.dated, readings.timezone)
            time_kind.check(options)
            for group in _groups_in(readings):
                self._add_group(origin, group, options, time_kind, collector)
            journal = self._open_journal()
            if journal.is_full:
                self._write(journal.empty(keeps_ends=True))
        return collector.change(n_given=len(readings))

    def _add_group(
        self,
        origin: int,
        group: Series,
        options: SignalOptions,
        time_kind: TimeKind,
        collector: ChangeCollector,
    ) -> None:
        journal = self._open_journal()
        journaled = journal.take(origin, group, options, time_kind)
        collector.growth += journaled.n_new
        self._watch.note_delivery(journaled.ids, journaled.lasts, time_kind.dated)
        self._watch.note_ends(journaled.ids, journaled.lasts, journaled.overdue)

        rest = group.only(~journaled.is_taken)
        if not len(rest):
            return
        self._write(journal.release(names_in(rest), bool(rest.states)))
        members = self._series.find_or_make(rest, options, time_kind)
        collector.refed[origin] += self._fed_only_by_others(origin, members)
        given = rest.rows
        lows = given.time[given.offsets[:-1]].tolist()
        highs = given.time[given.offsets[1:] - 1].tolist()
        self._watch.note_delivery([series.id for series in members], highs, time_kind.dated)
        packed = packed_parts(packed_readings(origin, rest, members), given.offsets)
        self._add_to_blocks(origin, list(map(Edit, members, lows, highs, packed)), collector)

    def _fed_only_by_others(self, origin: int, members: list[StoredSeries]) -> list[StoredSeries]:
        query = """SELECT value FROM json_each(?)
            WHERE NOT EXISTS (SELECT 1 FROM reading_spans WHERE source = ? AND series = value)"""
        fed = {series.id: series for series in members if series.n_readings}
        return [fed[id] for (id,) in self._connection.execute(query, [json.dumps(list(fed)), origin])]

    def _add_to_blocks(self, origin: int, edits: list[Edit], collector: ChangeCollector) -> None:
        # A series can be in only one excerpt at a time, so each part of a scattered edit takes a round.
        rounds: dict[int, list[Edit]] = defaultdict(list)
        for edit in edits:
            for number, part in enumerate(split_scattered(self._connection, edit)):
                rounds[number].append(part)
        for parts in rounds.values():
            apply_edits(self._connection, parts, Excerpts.add_new, collector)
        self._save([edit.series for edit in edits])
        extents = [(origin, edit.series.id, edit.low, edit.high) for edit in edits]
        execute_rows(self._connection, _WIDEN_EXTENTS, extents)

    # The journal.

    def has_journal(self) -> bool:
        """Whether readings that were added here may wait in the journal."""
        return self._journal is not None and bool(self._journal.origins)

    def empty_journal(self) -> None:
        """Writes all the readings that wait into their blocks."""
        self._write(self._open_journal().empty(keeps_ends=False))

    def _write(self, waiting: Waiting) -> None:
        """Readings from the journal change no event, and have been counted."""
        for origin, by_series in waiting.items():
            edits = []
            for series in self._series.with_ids(by_series):
                packed = by_series[series.id]
                time = np.frombuffer(packed, READING)["time"]
                edits.append(Edit(series, int(time[0]), int(time[-1]), packed))
            self._add_to_blocks(origin, edits, ChangeCollector())

    def _to_change(self, condition: str, *parameters: Any) -> list[StoredSeries]:
        """The series that meet a condition in SQL, with all their readings in their blocks."""
        journal = self._open_journal()
        chosen = self._series.select(condition, *parameters)
        has_written = False
        for is_state in (False, True):
            names = [(series.entity, series.signal) for series in chosen if series.is_state == is_state]
            waiting = journal.release(names, is_state)
            self._write(waiting)
            has_written = has_written or bool(waiting)
        return self._series.with_ids(series.id for series in chosen) if has_written else chosen

    # Removing.

    def drop(self, origin: int, relearn: bool = False) -> DerivedChange:
        """Removes an origin's readings. With `relearn`, levels that they shaped are learned again."""
        collector = ChangeCollector()
        if origin in self._open_journal().origins:
            self.empty_journal()
        fed = self._to_change(IS_FED_BY, origin)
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
        collector.refed[origin] += [series for series in fed if series.n_readings]
        self._save(fed)
        return collector.change()

    def withdraw(self, origin: int, readings: Readings) -> DerivedChange:
        """Removes just these readings of an origin. Levels that they may have shaped are learned again."""
        collector = ChangeCollector()
        self.empty_journal()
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
        self._save(list(stored.values()))

    def remove_and_restore(self, origin: int, series_ids: list[int]) -> tuple[DerivedChange, DerivedChange]:
        """Takes an origin's readings out of some series and puts them back, and returns both changes.

        The events that the second one adds are those that rest on these readings.
        """
        fed = self._to_change(f"is_current AND {HAS_ID}", json.dumps(series_ids))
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
        """Removes the readings before a time. A fast series keeps them until they nearly fill a block."""
        if self._open_journal().earliest < before:
            self.empty_journal()
        chosen = self._to_change(_IS_DUE_TO_EXPIRE, before)
        collector = ChangeCollector()
        self._expire_extents(before, collector)
        of_conditions = [series for series in chosen if series.gives_conditions]
        derive_anew(
            self._connection, [series for series in of_conditions if not series.is_current], collector
        )
        expire_conditions(self._connection, of_conditions, before)
        edits = (Edit(series, series.first, before - 1) for series in chosen if not series.gives_conditions)

        def remove(excerpts: Excerpts) -> None:
            excerpts.keep(excerpts.time >= before)

        apply_edits(self._connection, edits, remove, collector)
        self._save(chosen)
        return collector.change()

    def _expire_extents(self, before: int, collector: ChangeCollector) -> None:
        query = "DELETE FROM reading_spans WHERE last < ? RETURNING source, series"
        expired = self._connection.execute(query, [before]).fetchall()
        by_id = {series.id: series for series in self._series.with_ids(id for _, id in expired)}
        for origin, id in expired:
            collector.refed[origin].append(by_id[id])

    def forget(self, entity: str) -> None:
        """Deletes an entity's series without loading them. The caller deletes its events."""
        self.empty_journal()
        its_series = "SELECT id FROM reading_series WHERE entity = ?"
        for table in ("reading_blocks", "reading_spans", "reading_detectors"):
            self._connection.execute(f"DELETE FROM {table} WHERE series IN ({its_series})", [entity])
        self._watch.forget([id for (id,) in self._connection.execute(its_series, [entity])])
        self._connection.execute("DELETE FROM reading_series WHERE entity = ?", [entity])

    # Options and levels.

    def configure(self, origin: int, options: SignalOptions, timezone: str) -> list[StoredSeries]:
        """Gives these options to the series that an origin has fed, and returns those that had others.

        Their events change only when they are settled.
        """
        changed = []
        fed = self._to_change(IS_FED_BY, origin)
        kept_quantiles = [series for series in fed if series.keeps_quantiles]
        for series in fed:
            recipe = series.recipe_under(options, timezone)
            if recipe != series.recipe:
                series.time_kind.check(options)
                changed.append(series)
            series.follow(options, recipe)
        self._save(list({*changed, *(series for series in kept_quantiles if not series.keeps_quantiles)}))
        return changed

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
        chosen = self._to_change(HAS_ID, json.dumps([series.id for series in chosen]))
        derive_anew(self._connection, chosen, collector)
        self._save(chosen)
        return collector.change()

    # Silence.

    def has_silence_to_mark(self) -> bool:
        """Whether `mark_silence` may have anything to do. It does not touch the database."""
        return self._journal is None or bool(self._watch.changes())

    def mark_silence(self) -> DerivedChange:
        """Gives `silent` to the series whose next reading is overdue, and takes it from any that are not."""
        self._open_journal()
        changes = self._watch.changes()
        collector = ChangeCollector()
        if changes:
            chosen = self._to_change(HAS_ID, json.dumps(list(changes)))
            for series in chosen:
                series.silence = changes[series.id]
            current = [series for series in chosen if series.is_current and series.gives_conditions]
            # Only readings with a date in the future can be later than this.
            discard_detectors(self._connection, [(series.id, series.overdue) for series in current])
            catch_up(self._connection, current, collector)
            self._save(chosen)
        return collector.change()


def _groups_in(readings: Readings) -> list[Series]:
    """Up to two *groups*: all the series of numbers, and all the series of states."""
    return [group for group in sort_into_series(readings) if len(group)]


def _reading_keys(series: StoredSeries, time: Int64s, value: Floats) -> Any:
    """What readings are compared by. For states that is the time alone, since their numbers differ."""
    if series.is_state:
        return time
    value_bits = value.astype(np.float64).view(np.int64)
    return rows_as_values(np.column_stack([time, value_bits]))
