"""The rows that could not be read. All are counted, and a bounded number are listed with their text.

A row of the table is one listed reject, or a *tally* of those of its stream that are only counted. The count
is taken from the table, so any row may be deleted. Posted rows have minus their source as their stream.
A *past* reject is of a file that was removed or revised. It is counted and listed apart from the others.
"""

import time
from typing import TYPE_CHECKING, Any, NamedTuple

from farpam_core.times import TICKS, format_time
from farpam_storage.formats.batch import Batch
from farpam_storage.store import failing_sources
from farpam_storage.store.rows import execute_rows

if TYPE_CHECKING:
    from farpam_storage.store.reader import Reader
    from farpam_storage.store.writer import Store

#: At most this many rejects are listed.
MOST_LISTED = 10_000
#: The retry of a post is known as long as fewer than this many other posts have had bad rows since.
_MOST_POSTS = 10_000
#: Stands for the streams that the importer no longer remembers.
_UNKNOWN_STREAM = 0


class StoredReject(NamedTuple):
    file: str
    line: int
    text: str
    reason: str
    entity: str | None
    created: float  #: when it was rejected, in seconds since the epoch

    def row(self) -> dict[str, Any]:
        """As the command and HTTP give it."""
        return {
            "file": self.file,
            "line": self.line,
            "text": self.text,
            "reason": self.reason,
            "time": format_time(int(self.created) * TICKS, dated=True),
        }


def add(
    store: "Store",
    batch: Batch,
    stream: int,
    file: str,
    is_provisional: bool = False,
    replaces: int | None = None,
) -> None:
    """Keeps each line once, in place of one with the same text in the stream that this one replaces.

    Call `trim` before the transaction ends.
    """
    if not batch.n_rejected:
        return
    now = time.time()
    name = store.forgotten.masked(file)
    rows = []
    for line, text, reason, _, entity in store.forgotten.keepable(batch.rejects[:MOST_LISTED], file):
        digest = int.from_bytes(store.digest(text)[:7])
        rows.append((stream, digest, is_provisional, now, name, line, text, reason, entity))
    if replaces:
        delete = (
            "DELETE FROM rejects WHERE id = (SELECT min(id) FROM rejects WHERE stream = ? AND digest = ?)"
        )
        store.connection.executemany(delete, ((replaces, row[1]) for row in rows))
    columns = "stream, digest, is_provisional, created, file, line, text, reason, entity"
    execute_rows(store.connection, f"INSERT OR IGNORE INTO rejects ({columns}) VALUES {{}}", rows)
    if n_unlisted := batch.n_rejected - len(rows):
        _tally(store, stream, n_unlisted, now, is_provisional)


def add_posted(store: "Store", batch: Batch, source_number: int, name: str) -> None:
    failing_sources.note(store, source_number, -source_number, batch)
    if batch.n_rejected and _is_new_post(store, batch, source_number):
        add(store, batch, -source_number, name)
        trim(store)


def _is_new_post(store: "Store", batch: Batch, source_number: int) -> bool:
    """Remembers the post, since the rejects by which a retry would be known may not be listed."""
    lines = [(reject.line, reject.text) for reject in batch.rejects[:MOST_LISTED]]
    digest = store.digest(repr((source_number, batch.n_rows, batch.n_rejected, lines)))
    number = store.value("INSERT OR IGNORE INTO rejected_posts (digest) VALUES (?) RETURNING id", [digest])
    if number is None:
        return False
    store.query("DELETE FROM rejected_posts WHERE id <= ?", [number - _MOST_POSTS])
    return True


def _tally(
    store: "Store", stream: int, n_rejects: int, created: float, is_provisional: bool, is_past: bool = False
) -> None:
    """A tally has the digest -1, which no text has. That of an unfinished line is told apart by `line`."""
    store.query(
        """INSERT INTO rejects
            (stream, n_unlisted, created, is_provisional, line, is_past, digest, file, text, reason)
        VALUES (?1, ?2, ?3, ?4, ?4, ?5, -1, '', '', '')
        ON CONFLICT DO UPDATE SET n_unlisted = n_unlisted + ?2, created = max(created, ?3)""",
        [stream, n_rejects, created, is_provisional, is_past],
    )


def trim(store: "Store") -> None:
    """If too many are listed, tallies the oldest of the streams that have most. Past ones are one stream."""
    if n_listed(store) + n_listed(store, is_past=True) <= MOST_LISTED:
        return
    n_kept = MOST_LISTED * 9 // 10  # so that the next reject does not set this off again
    surplus = """SELECT id FROM rejects WHERE n_unlisted = 0
        ORDER BY row_number() OVER (PARTITION BY iif(is_past, NULL, stream) ORDER BY id DESC), id DESC
        LIMIT -1 OFFSET ?"""
    by_stream = f"""SELECT stream, count(*), max(created), is_provisional, is_past FROM rejects
        WHERE id IN ({surplus}) GROUP BY stream, is_provisional, is_past"""
    for tally in store.query(by_stream, [n_kept]):
        _tally(store, *tally)
    store.query(f"DELETE FROM rejects WHERE id IN ({surplus})", [n_kept])


def merge_tallies(store: "Store") -> None:
    """Bounds the tallies: those of streams that the importer no longer remembers become one."""
    query = """DELETE FROM rejects WHERE n_unlisted AND stream > 0 AND stream NOT IN (SELECT id FROM streams)
        RETURNING n_unlisted, created, is_past"""
    for n_unlisted, created, is_past in store.query(query):
        if not is_past:
            _tally(store, _UNKNOWN_STREAM, n_unlisted, created, is_provisional=False)


def drop(store: "Store", stream: int) -> None:
    store.query("DELETE FROM rejects WHERE stream = ?", [stream])
    failing_sources.dismiss(store, stream)


def make_past(store: "Store", stream: int) -> None:
    store.query("UPDATE rejects SET is_past = 1 WHERE stream = ? AND NOT is_past", [stream])
    failing_sources.dismiss(store, stream)


def make_current(store: "Store", stream: int) -> None:
    store.query("UPDATE rejects SET is_past = 0 WHERE stream = ? AND is_past", [stream])


def clear(store: "Store") -> int:
    """Deletes all rejects, past ones too, and returns how many there were."""
    with store.transaction():
        n_cleared = count(store) + count(store, is_past=True)
        for table in ("rejects", "rejected_posts", "failing_sources"):
            store.query(f"DELETE FROM {table}")
    return n_cleared


def expire(store: "Store", before: float) -> None:
    """Deletes those that came before this time, in seconds since the epoch. A tally goes with its latest."""
    store.query("DELETE FROM rejects WHERE created < ?", [before])


def listed(
    reader: "Reader", limit: int | None = None, newest: bool = False, offset: int = 0, is_past: bool = False
) -> list[StoredReject]:
    """In the order in which they came, or with `newest` the other way round."""
    order = "DESC" if newest else "ASC"
    query = f"""SELECT file, line, text, reason, entity, created FROM rejects
        WHERE is_past = ? AND n_unlisted = 0 ORDER BY id {order} LIMIT ? OFFSET ?"""
    rows = reader.query(query, [is_past, -1 if limit is None else limit, offset])
    return list(map(StoredReject._make, rows))


def n_listed(reader: "Reader", is_past: bool = False) -> int:
    return int(reader.value("SELECT count(*) FROM rejects WHERE is_past = ? AND n_unlisted = 0", [is_past]))


def count(reader: "Reader", is_past: bool = False) -> int:
    """Those that are listed and those that are not."""
    return int(reader.value("SELECT total(max(n_unlisted, 1)) FROM rejects WHERE is_past = ?", [is_past]))
