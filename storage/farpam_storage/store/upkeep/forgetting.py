"""Removes entities from every byte of the state folder. forgotten.py then keeps them out."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from itertools import compress
from typing import TYPE_CHECKING, Any

from farpam_core.data.arrays import Bools
from farpam_core.data.events import Events
from farpam_core.errors import OptionError
from farpam_storage.checkpoint import discard_checkpoints
from farpam_storage.formats.batch import Reject
from farpam_storage.formats.cells import canonical
from farpam_storage.formats.names import printable
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import StateError, open_private
from farpam_storage.store import database, log
from farpam_storage.store.alerts import outbox as alerts
from farpam_storage.store.upkeep.mentions import hashed_words

if TYPE_CHECKING:
    from farpam_storage.store.writer import Store

_REJECTS_AT_ONCE = 10_000


def forget(store: "Store", entities: Sequence[str]) -> int:
    """Returns how many events they had. No snapshot may be published meanwhile."""
    names = {canonical(printable(entity)) for entity in entities}
    if "" in names:
        raise OptionError("`entity` is empty: give the name to forget")
    with store.transaction() as connection:
        _remember(store, names)
        names |= _stored_spellings(store, names)
        for name in names:
            store.readings.forget(name)
            alerts.forget(connection, name)
        n_events = _delete_events(store, names)
        _delete_rejects(store)
        _mask_names(store)
        _forget_in_snapshots(store, had_events=n_events > 0)
        log.restart(connection)
        store.query("UPDATE store SET needs_scrub = 1")
    scrub(store)
    return n_events


def not_stored(store: "Store", entities: Sequence[str]) -> list[str]:
    """Those that have no event or reading in any spelling, as when a name is mistyped."""
    names = {entity: canonical(printable(entity)) for entity in entities}
    stored = set(map(canonical, _stored_spellings(store, set(names.values()))))
    return [entity for entity, name in names.items() if name not in stored]


def _remember(store: "Store", names: set[str]) -> None:
    for name in names:
        rows = [(store.digest(name), 0), *hashed_words(name, store.digest)]
        store.connection.executemany("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", rows)
    store.drop_caches()


def _stored_spellings(store: "Store", names: set[str]) -> set[str]:
    """An entity that is named after a file is stored as the file spells it."""
    query = "SELECT name FROM entities UNION ALL SELECT entity FROM reading_series"
    return {name for (name,) in store.connection.execute(query) if canonical(name) in names}


def _delete_events(store: "Store", names: set[str]) -> int:
    """Also deletes the entities' names, and the labels that no other has. Returns how many events went."""
    query = "SELECT id FROM entities WHERE name = ?"  # SQLite's JSON would end a name at a NUL
    numbers = json.dumps([id for name in names for (id,) in store.query(query, [name])])
    is_theirs = "entity IN (SELECT value FROM json_each(?))"
    n_events = 0
    for stretch in store.table.stretches.ids.tolist():
        n_events += len(store.table.take_out(stretch, is_theirs, numbers))
    store.query(f"DELETE FROM other_givers WHERE {is_theirs}", [numbers])
    filter_tails(store, lambda events: ~store.forgotten.among(events.entity))
    sweep_names(store)
    return n_events


def _delete_rejects(store: "Store") -> None:
    """Rows without a text only count rejects that were not kept."""
    query = """SELECT id, stream, line, text, reason, file, entity FROM rejects
        WHERE id > ? AND text != '' ORDER BY id LIMIT ?"""
    last = 0
    while rows := store.query(query, [last, _REJECTS_AT_ONCE]):
        by_file: defaultdict[tuple[int, str], dict[int, Reject]] = defaultdict(dict)
        for id, stream, line, text, reason, file, entity in rows:
            by_file[stream, file][id] = Reject(line, text, reason, file, entity)
        for (_, file), rejects in by_file.items():
            theirs = compress(rejects, store.forgotten.among_rejects(list(rejects.values()), file))
            store.connection.executemany("DELETE FROM rejects WHERE id = ?", ([id] for id in theirs))
        last = rows[-1][0]


def _mask_names(store: "Store") -> None:
    """Takes the forgotten names out of what is known of files."""
    forgotten = store.forgotten
    for table, column in (("rejects", "file"), ("places", "name"), ("places", "reason")):
        _update_column(store, table, column, forgotten.masked)
    for table in ("streams", "headers"):
        _update_column(store, table, "cursor", forgotten.masked_cursor)


def _update_column(store: "Store", table: str, column: str, change: Callable[[Any], Any]) -> None:
    store.connection.create_function("changed", 1, lru_cache(1024)(change))
    store.query(f"UPDATE {table} SET {column} = changed({column}) WHERE {column} != changed({column})")


def _forget_in_snapshots(store: "Store", had_events: bool) -> None:
    """An entity whose events have expired may still have labels in old snapshots."""
    labels = {name for (name,) in store.query("SELECT name FROM labels")}
    for folder in store.state.snapshots.glob("*/"):
        snapshots = Snapshots(store.state, folder.name)
        if had_events or not snapshots.have_only(labels):
            snapshots.forget(labels)


def filter_tails(store: "Store", keeps: Callable[[Events], Bools]) -> None:
    """Takes events that were deleted out of the copies that are kept of unfinished lines."""
    for stream, packed in store.query("SELECT stream, events FROM tails"):
        events = log.unpack(packed)
        if len(kept := events.take(keeps(events))) < len(events):
            update = "UPDATE tails SET events = ?, n_counted = n_counted - ? WHERE stream = ?"
            store.query(update, [log.pack(kept), len(events) - len(kept), stream])


def sweep_names(store: "Store") -> None:
    """Deletes the entities and labels that no event has any more."""
    for table, column in (("entities", "entity"), ("labels", "label")):
        store.query(f"DELETE FROM {table} WHERE id NOT IN (SELECT {column} FROM stored_events)")
    store.query("UPDATE store SET n_unswept = 0")
    store.drop_caches()


def scrub(store: "Store") -> None:
    """Rewrites the database and empties the WAL. If that fails, the next writer tries again on opening.

    Deleting zeroes a row, but not the copies that were left in pages from which it once moved.
    """
    try:
        discard_checkpoints(store.state)
        _rewrite_database(store)
    except (StateError, OSError, MemoryError) as error:
        with suppress(StateError):
            _empty_wal(store)  # gives back the room that the attempt took
        raise StateError(
            f"the entity is deleted, but its bytes may still be there: {str(error) or 'out of memory'}. "
            f"Make room for two copies of {store.state.database}, and run 'farpam forget' again"
        ) from error
    if not _empty_wal(store):
        raise StateError(
            f"the entity is deleted, but a program is reading {store.state.database}, "
            "so its bytes are still there: close that program and run 'farpam forget' again"
        )
    store.query("UPDATE store SET needs_scrub = 0")


def _rewrite_database(store: "Store") -> None:
    """Does what VACUUM does, which would make its copy in memory or else outside the state folder."""
    path = store.state.database
    for draft in path.parent.glob(f".{path.name}.*"):  # of a scrub or a restore that was killed
        draft.unlink()
    draft = path.with_name(f".{path.name}.scrubbed")
    try:
        open_private(draft, "wb").close()
        store.query("VACUUM INTO ?", [draft.absolute().as_uri()])
        with database.explained(path), closing(database.connect(draft, "ro")) as copy:
            copy.backup(store.connection)
    finally:
        draft.unlink(missing_ok=True)


def _empty_wal(store: "Store") -> bool:
    """False if a reader is in the way."""
    is_blocked, _, _ = store.query("PRAGMA wal_checkpoint(TRUNCATE)")[0]
    return not is_blocked
