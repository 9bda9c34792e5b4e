"""Deletes entities from the tables and the snapshots.

scrubbing.py then takes their bytes out of the files, and store/forgotten.py keeps them from coming back.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import compress
from typing import Any

from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_storage.formats.batch import Reject
from farpam_storage.formats.cells import canonical
from farpam_storage.formats.names import printable
from farpam_storage.snapshots import Snapshots
from farpam_storage.store import log
from farpam_storage.store.alerts import raised
from farpam_storage.store.forgotten import WHOLE_NAME
from farpam_storage.store.mentions import hashed_words
from farpam_storage.store.reader import Reader
from farpam_storage.store.table_writer import TableWriter
from farpam_storage.store.upkeep import leftovers, stand_ins

_REJECTS_AT_ONCE = 10_000
#: Many rows have the same file's name or the same cursor, so the last few masked ones are remembered.
_MOST_CACHED_VALUES = 1024


def forget(store: TableWriter, entities: Sequence[str]) -> int:
    """Deletes the entities in one transaction, and returns how many events they had.

    No snapshot may be published meanwhile. The store needs scrubbing afterwards.
    """
    names = {_usual_spelling(entity) for entity in entities}
    if "" in names:
        raise OptionError("`entity` is empty", "give the name to forget")
    with store.transaction() as connection:
        _store_hashes(store, names)
        names |= _stored_spellings(store, names)
        for name in names:
            store.readings.forget(name)
            raised.forget_entity(store, name)
        n_events = _delete_events(store, names)
        _delete_rejects(store)
        _mask_names(store)
        _replace_snapshots(store, had_events=n_events > 0)
        log.restart(connection)
        store.query("UPDATE store SET needs_scrub = 1")
    return n_events


def not_stored(reader: Reader, entities: Sequence[str]) -> list[str]:
    """The entities that have no event or reading in any spelling, as when a name is mistyped."""
    names = {entity: _usual_spelling(entity) for entity in entities}
    stored = {canonical(name) for name in _stored_spellings(reader, set(names.values()))}
    return [entity for entity, name in names.items() if name not in stored]


def _usual_spelling(entity: str) -> str:
    return canonical(printable(entity))


def _stored_spellings(reader: Reader, names: set[str]) -> set[str]:
    """How the store spells these entities. One that is named after a file is spelled as the file is."""
    query = "SELECT name FROM entities UNION ALL SELECT entity FROM reading_series"
    return {name for (name,) in reader.connection.execute(query) if canonical(name) in names}


def _store_hashes(store: TableWriter, names: set[str]) -> None:
    """From now on, `store.forgotten` knows these names."""
    for name in names:
        rows = [(store.digest(name), WHOLE_NAME), *hashed_words(name, store.digest)]
        store.connection.executemany("INSERT OR IGNORE INTO forgotten (digest, n_words) VALUES (?, ?)", rows)
    store.drop_caches()


def _delete_events(store: TableWriter, names: set[str]) -> int:
    """Also deletes the entities' names, and the labels that no other has. Returns how many events went."""
    # The names are looked up one by one, since SQLite's JSON would end a name at a NUL.
    query = "SELECT id FROM entities WHERE name = ?"
    numbers = json.dumps([number for name in names for (number,) in store.query(query, [name])])
    is_theirs = "entity IN (SELECT value FROM json_each(?))"
    n_events = 0
    for bucket in store.table.buckets.ids.tolist():
        n_events += len(store.table.delete_where(bucket, is_theirs, numbers))
    store.query(f"DELETE FROM other_givers WHERE {is_theirs}", [numbers])
    leftovers.filter_tails(store, lambda events: ~store.forgotten.among(events.entity))
    leftovers.delete_unused_names(store)
    return n_events


def _delete_rejects(store: TableWriter) -> None:
    """Deletes the listed rejects of forgotten entities. Tallies have no text, and stay."""
    query = """SELECT id, stream, line, text, reason, file, entity FROM rejects
        WHERE id > ? AND text != '' ORDER BY id LIMIT ?"""
    last_id = 0
    while rows := store.query(query, [last_id, _REJECTS_AT_ONCE]):
        by_file: defaultdict[tuple[int, str], dict[int, Reject]] = defaultdict(dict)
        for id, file_id, line, text, reason, file, entity in rows:
            by_file[file_id, file][id] = Reject(line, text, Message("{reason}", reason=reason), file, entity)
            last_id = id
        for (_, file), by_id in by_file.items():
            is_theirs = store.forgotten.among_rejects(list(by_id.values()), file)
            their_ids = [(id,) for id in compress(by_id, is_theirs)]
            store.connection.executemany("DELETE FROM rejects WHERE id = ?", their_ids)


def _mask_names(store: TableWriter) -> None:
    """Takes the forgotten names out of what is remembered of files."""
    forgotten = store.forgotten
    _mask_column(store, "rejects", "file", forgotten.masked)
    _mask_column(store, "places", "name", forgotten.masked)
    _mask_column(store, "places", "reason", forgotten.masked)
    _mask_column(store, "streams", "cursor", forgotten.masked_cursor)
    _mask_column(store, "headers", "cursor", forgotten.masked_cursor)


def _mask_column(store: TableWriter, table: str, column: str, masked: Callable[[Any], Any]) -> None:
    store.connection.create_function("masked", 1, lru_cache(_MOST_CACHED_VALUES)(masked))
    store.query(f"UPDATE {table} SET {column} = masked({column}) WHERE {column} != masked({column})")


def _replace_snapshots(store: TableWriter, had_events: bool) -> None:
    """An entity without events may still have labels in old snapshots, if its events have expired."""
    labels = {name for (name,) in store.query("SELECT name FROM labels")}
    for folder in store.state.snapshots.glob("*/"):
        snapshots = Snapshots(store.state, folder.name)
        if had_events or stand_ins.may_have_lost_labels(snapshots, labels):
            stand_ins.replace_by_stand_in(snapshots, labels)
