"""Finds the sources of which nearly all new rows are rejected. Posts count apart from files."""

import time

from farpam_storage.formats.batch import Batch
from farpam_storage.store.reader import Reader
from farpam_storage.store.table_writer import TableWriter

#: A source is failing once this share of its latest rows is rejected.
_FAILING_SHARE = 0.9
#: That share must be of at least so many rows.
_LEAST_ROWS = 10
#: All earlier batches together weigh no more than this many rows, so that a few good rows end a failure.
_EARLIER_ROWS = 20
#: A source that has given no rows for this many seconds is no longer failing.
_SILENT_SECONDS = 3600


def note(store: TableWriter, source_id: int, file_id: int, batch: Batch) -> None:
    """Takes account of a source's new rows, which came from this file."""
    n_rows: float = max(batch.n_rows, batch.n_rejected)
    n_rejected: float = batch.n_rejected
    if n_rows == 0:
        return
    earlier = store.query("SELECT n_rows, n_rejected FROM failing_sources WHERE source = ?", [source_id])
    if earlier:
        n_earlier_rows, n_earlier_rejected = earlier[0]
        weight = min(1, _EARLIER_ROWS / n_earlier_rows)
        n_rows += weight * n_earlier_rows
        n_rejected += weight * n_earlier_rejected
    if n_rejected / n_rows >= _FAILING_SHARE:
        store.query(
            """REPLACE INTO failing_sources (source, stream, n_rows, n_rejected, updated)
            VALUES (?, ?, ?, ?, ?)""",
            [source_id, file_id, n_rows, n_rejected, time.time()],
        )
    elif earlier:
        store.query("DELETE FROM failing_sources WHERE source = ?", [source_id])


def dismiss(store: TableWriter, file_id: int) -> None:
    """Ends the failure of the source whose last bad rows came from this file, as they are dealt with."""
    store.query("DELETE FROM failing_sources WHERE stream = ?", [file_id])


def names(reader: Reader) -> list[str]:
    """The names of the sources that are failing now, in order."""
    query = """SELECT name FROM failing_sources JOIN sources ON sources.id = source
        WHERE n_rows >= ? AND updated > ? ORDER BY name"""
    return [name for (name,) in reader.query(query, [_LEAST_ROWS, time.time() - _SILENT_SECONDS])]
