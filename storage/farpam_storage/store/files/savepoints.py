"""Undoes a part of the writer's transaction."""

from collections.abc import Iterator
from contextlib import contextmanager

from farpam_storage.state import StateError
from farpam_storage.store.database import explained
from farpam_storage.store.table_writer import TableWriter


@contextmanager
def savepoint(store: TableWriter) -> Iterator[None]:
    """If the block fails, undoes its writes and raises. The transaction stays open.

    A StateError is not undone here: the caller must roll back the whole transaction.
    """
    store.query("SAVEPOINT attempt")
    try:
        with explained(store.state.database):
            yield
    except StateError:
        raise
    except Exception as error:
        if not store.connection.in_transaction:  # SQLite has rolled back all of it
            raise StateError("a write to {path} was given up", path=store.state.database) from error
        store.query("ROLLBACK TO attempt")
        store.query("RELEASE attempt")
        store.note_undone()
        raise
    store.query("RELEASE attempt")
