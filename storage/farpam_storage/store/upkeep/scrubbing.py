"""Takes the bytes of forgotten entities out of the state folder's files.

Deleting a row zeroes it, but not the copies that were left in pages from which it once moved. Nor does it
reach the write-ahead log (WAL) or the checkpoints.
"""

from contextlib import closing, suppress

from farpam_core.messages import Message
from farpam_storage.state import StateError, open_private
from farpam_storage.store import database
from farpam_storage.store.table_writer import TableWriter


def scrub(store: TableWriter) -> None:
    """Deletes the checkpoints, rewrites the database and empties the WAL. Call it outside any transaction.

    If it fails, `needs_scrub` stays set, and the next writer tries again on opening.
    """
    path = store.state.database
    try:
        store.state.discard_checkpoints()
        _rewrite_database(store)
    except (StateError, OSError, MemoryError) as error:
        with suppress(StateError):
            _empty_wal(store)  # gives back the room that the attempt took
        raise StateError(
            "the entity is deleted, but its bytes may still be there: {why}. "
            "Make room for two copies of {path}, and run 'farpam forget' again",
            why=_why(error),
            path=path,
        ) from error
    if not _empty_wal(store):
        raise StateError(
            "the entity is deleted, but a program is reading {path}, so its bytes are still there",
            "close that program and run 'farpam forget' again",
            path=path,
        )
    store.query("UPDATE store SET needs_scrub = 0")


def _why(error: StateError | OSError | MemoryError) -> Message:
    if isinstance(error, StateError):
        return error.message
    if isinstance(error, MemoryError):
        return Message("out of memory")
    return Message.verbatim(error)


def _rewrite_database(store: TableWriter) -> None:
    """Does what VACUUM does, which would make its copy in memory or else outside the state folder."""
    path = store.state.database
    for old_draft in path.parent.glob(f".{path.name}.*"):  # of a scrub or a restore that was killed
        old_draft.unlink()
    draft = path.with_name(f".{path.name}.scrubbed")
    try:
        open_private(draft, "wb").close()
        store.query("VACUUM INTO ?", [draft.absolute().as_uri()])
        with database.explained(path), closing(database.connect(draft, "ro")) as copy:
            copy.backup(store.connection)
    finally:
        draft.unlink(missing_ok=True)


def _empty_wal(store: TableWriter) -> bool:
    """Returns False if a reader is in the way."""
    is_blocked, _, _ = store.query("PRAGMA wal_checkpoint(TRUNCATE)")[0]
    return not is_blocked
