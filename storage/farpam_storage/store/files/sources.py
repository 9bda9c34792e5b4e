"""The table `sources`, which has the options that each source was imported with."""

from typing import NamedTuple

from farpam_storage.store import log
from farpam_storage.store.reader import Reader
from farpam_storage.store.series.lookups import ReadingLookups
from farpam_storage.store.table_writer import TableWriter


class SourceRow(NamedTuple):
    id: int
    name: str
    options: str  #: as `Source.stored_options` gives them
    has_data: bool  #: it has given events or readings
    has_readings: bool
    has_untracked: bool  #: some of its rows came from files that are no longer tracked


_SELECT = "SELECT id, name, reading AS options, has_data, has_readings, has_untracked FROM sources"


def all_sources(store: Reader) -> list[SourceRow]:
    return [SourceRow._make(row) for row in store.query(_SELECT)]


def with_id(store: Reader, source_id: int) -> SourceRow:
    return SourceRow._make(store.query(f"{_SELECT} WHERE id = ?", [source_id])[0])


def named(store: Reader, name: str) -> SourceRow | None:
    rows = store.query(f"{_SELECT} WHERE name = ?", [name])
    return SourceRow._make(rows[0]) if rows else None


def rename(store: TableWriter, old_name: str, new_name: str) -> None:
    """Does nothing if the new name is taken. Replicas load anew, since a scope goes by the name."""
    if store.query("UPDATE OR IGNORE sources SET name = ? WHERE name = ? RETURNING id", [new_name, old_name]):
        log.restart(store.connection)


def set_options(store: TableWriter, source_id: int, options: str) -> None:
    store.query("UPDATE sources SET reading = ? WHERE id = ?", [options, source_id])


def note_untracked(store: TableWriter, source_id: int) -> None:
    """Notes that the source has rows from a file that is no longer tracked."""
    store.query("UPDATE sources SET has_untracked = 1 WHERE id = ?", [source_id])


def reset(store: TableWriter, source_id: int, options: str, *, keeps_data: bool) -> None:
    """Prepares a source to be imported anew. With `keeps_data`, it keeps rows whose files are gone."""
    store.query(
        """UPDATE sources SET reading = ?1, has_data = ?2, has_untracked = ?2,
        has_readings = has_readings AND ?2, n_duplicates = 0 WHERE id = ?3""",
        [options, keeps_data, source_id],
    )


def has_unsettled_readings(store: Reader) -> bool:
    """Whether some readings still wait to be turned into events."""
    return ReadingLookups(store.connection).has_unsettled()
