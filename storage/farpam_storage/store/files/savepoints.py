"""Undoes a part of the writer's transaction."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from farpam_storage.state import StateError
from farpam_storage.store.database import explained
from farpam_storage.store.reader import Reader


@contextmanager
def savepoint(store: Reader, after_undo: Callable[[], None]) -> Iterator[None]:
    """If the block fails, undoes its writes, calls `after_undo` and raises. The transaction stays open.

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
        after_undo()
        raise
    store.query("RELEASE attempt")
