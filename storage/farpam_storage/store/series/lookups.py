"""What any process may look up about the stored readings."""

import json
import sqlite3
from contextlib import closing
from typing import Any

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.signals.levels import level_rows
from farpam_storage.store.rows import numbers_in
from farpam_storage.store.series.blocks import READING
from farpam_storage.store.series.journal import journal_times
from farpam_storage.store.series.series_table import IS_FED_BY, SeriesTable


class ReadingLookups:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._series = SeriesTable(connection)

    def has_unsettled(self) -> bool:
        """Whether any series waits for levels to be learned, or for its events to be derived anew."""
        return bool(self._series.select("NOT is_settled LIMIT 1"))

    def levels(self, most: int | None = None) -> list[dict[str, Any]]:
        """What was learned: entity, signal, month (None for all), levels, and whether they are final.

        A series of conditions also has `normal_band`. Its levels are the ends of that, final once it has one.
        """
        rows = []
        listed = self._series.select("n_level_rows > 0 ORDER BY entity, signal LIMIT ?", most or -1)
        for series in listed:
            marks = {"final": bool(series.is_final)}
            if series.gives_conditions:
                marks["normal_band"] = True
            for row in level_rows(series.entity, series.signal, json.loads(series.levels)):
                rows.append(row | marks)
        return rows[:most]

    def n_levels(self) -> int:
        """How many rows `levels` has in all."""
        return int(self._connection.execute("SELECT n_level_rows FROM store").fetchone()[0])

    def n_readings(self) -> int:
        return int(self._connection.execute("SELECT n_readings + n_only_in_journal FROM store").fetchone()[0])

    def entities_fed_by(self, origin: int) -> list[str]:
        """The entity of each series to which an origin has given readings."""
        query = f"SELECT entity FROM reading_series WHERE {IS_FED_BY}"
        return [entity for (entity,) in self._connection.execute(query, [origin])]

    def has_given(self, origin: int) -> bool:
        """Whether any of an origin's readings is left. It may load all the series that the origin fed."""
        query = """SELECT readings FROM reading_blocks
            WHERE series IN (SELECT series FROM reading_spans WHERE source = ?)"""
        with closing(self._connection.execute(query, [origin])) as blocks:
            return any((np.frombuffer(packed, READING)["origin"] == origin).any() for (packed,) in blocks)

    def times(self) -> tuple[Int64s, Int64s]:
        """The starts of all blocks but each series' last, and the time of each later reading."""
        last = "SELECT id, (SELECT max(first) FROM reading_blocks WHERE series = id) FROM reading_series"
        query = f"SELECT group_concat(first) FROM reading_blocks WHERE (series, first) NOT IN ({last})"
        earlier_starts = numbers_in(self._connection.execute(query).fetchall()[0][0])
        query = f"SELECT readings FROM reading_blocks WHERE (series, first) IN ({last})"
        packed = b"".join(block for (block,) in self._connection.execute(query))
        latest = np.frombuffer(packed, READING)["time"].astype(np.int64)
        return earlier_starts, np.concatenate([latest, journal_times(self._connection)])
