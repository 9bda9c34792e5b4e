"""Derives stored series again in memory, for a question that shows their readings and bands."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

from farpam_core.data.labels import matching
from farpam_core.signals.derive import Derived, derive
from farpam_core.signals.levels import Levels, as_table
from farpam_storage.store.series.recipes import StoredSeries
from farpam_storage.store.series.series_table import SeriesTable
from farpam_storage.store.series.stored import is_fed_by, stored_readings


def derive_stored(
    connection: sqlite3.Connection, entities: Sequence[str], origins: Sequence[int] | None, timezone: str
) -> Iterator[Derived]:
    """The series of numbers of the entities that match, or of all, in parts that each have one recipe.

    `timezone` is the store's. Only the readings of those entities are read.
    """
    by_recipe: dict[str, list[StoredSeries]] = defaultdict(list)
    for series in _series_of(connection, entities, origins):
        by_recipe[series.recipe].append(series)
    for members in by_recipe.values():
        options = members[0].options
        zone = members[0].time_kind.timezone if options.seasonal else timezone
        for readings in stored_readings(connection, origins=origins, ids=[each.id for each in members]):
            derived = derive(replace(readings, timezone=zone), options)
            yield replace(derived, levels=_levels_in_force(derived.levels, members))


def _series_of(
    connection: sqlite3.Connection, globs: Sequence[str], origins: Sequence[int] | None
) -> list[StoredSeries]:
    names = [name for (name,) in connection.execute("SELECT DISTINCT entity FROM reading_series")]
    wanted = list(compress(names, matching(names, globs or ["*"])))
    condition = f"entity IN (SELECT value FROM json_each(?)) AND NOT is_state AND {is_fed_by(origins)}"
    return SeriesTable(connection).select(condition, json.dumps(wanted))


def _levels_in_force(learned: Levels, members: list[StoredSeries]) -> Levels:
    """The store keeps levels once they are final, so they may not be those that all the readings give."""
    if not len(learned.table) or not all(series.is_current for series in members):
        return learned
    stored = {(series.entity, series.signal): series.levels for series in members}
    names = zip(learned.entity.tolist(), learned.signal.tolist(), strict=True)
    return replace(learned, table=as_table([json.loads(stored[name]) for name in names]))
