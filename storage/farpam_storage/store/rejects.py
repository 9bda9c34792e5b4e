"""The rows that could not be read. All are counted, and a bounded number are listed with their text.

A row of the table is one listed reject, or else a *tally*, which has no text and counts the rejects of its
file that are not listed. Counts are always taken from the table, so any row may be deleted. All that is
posted to a source counts as one file.

A *past* reject is from a file that was removed or revised. It is counted and listed apart from the others.
"""

import time
from typing import Any, NamedTuple

from farpam_core.times import TICKS, format_time
from farpam_storage.formats.batch import Batch
from farpam_storage.store import failing_sources
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import NO_LIMIT, execute_rows
from farpam_storage.store.table_writer import TableWriter

#: At most this many rejects are listed.
MOST_LISTED = 10_000
#: `trim` goes down to this share of that, so that the next reject does not set it off again.
_SHARE_KEPT = 0.9
#: The retry of a post is recognised as long as fewer than this many other posts have had bad rows since.
_MOST_POSTS = 10_000
#: The id that stands for all the files that the importer no longer remembers.
_UNKNOWN_FILE = 0
#: So much of the hash of a reject's text is stored, which makes it a positive SQLite integer.
_DIGEST_BYTES = 7
#: In the column `digest` of a tally. No text has it.
_TALLY_DIGEST = -1


class StoredReject(NamedTuple):
    file: str
    line: int
    text: str
    reason: str
    entity: str | None
    created: float  #: when it was rejected, in seconds since the epoch

    def row(self) -> dict[str, Any]:
        """The fields that the command and HTTP show."""
        return {
            "file": self.file,
            "line": self.line,
            "text": self.text,
            "reason": self.reason,
            "time": format_time(int(self.created) * TICKS, dated=True),
        }


# Reading.


def listed(
    reader: Reader, limit: int | None = None, newest: bool = False, offset: int = 0, is_past: bool = False
) -> list[StoredReject]:
    """The listed rejects in the order in which they came, or with `newest` the other way round."""
    order = "DESC" if newest else "ASC"
    query = f"""SELECT file, line, text, reason, entity, created FROM rejects
        WHERE is_past = ? AND n_unlisted = 0 ORDER BY id {order} LIMIT ? OFFSET ?"""
    rows = reader.query(query, [is_past, NO_LIMIT if limit is None else limit, offset])
    return [StoredReject(*row) for row in rows]


def n_listed(reader: Reader, is_past: bool = False) -> int:
    return int(reader.value("SELECT count(*) FROM rejects WHERE is_past = ? AND n_unlisted = 0", [is_past]))


# Adding.


def add(
    store: TableWriter,
    batch: Batch,
    file_id: int,
    file: str,
    is_provisional: bool = False,
    replaces: int | None = None,
) -> None:
    """Stores a batch's rejects, each line once. Call `trim` before the transaction ends.

    `replaces` is the id of the file that this one was written over. Each reject takes the place of one with
    the same text there. Those of forgotten entities are only counted.
    """
    if not batch.n_rejected:
        return
    now = time.time()
    shown_file = store.forgotten.masked(file)
    kept = store.forgotten.keepable(batch.rejects[:MOST_LISTED], file)
    digests = [int.from_bytes(store.digest(reject.text)[:_DIGEST_BYTES]) for reject in kept]
    if replaces:
        oldest_alike = "SELECT min(id) FROM rejects WHERE stream = ? AND digest = ?"
        replaced = [(replaces, digest) for digest in digests]
        store.connection.executemany(f"DELETE FROM rejects WHERE id = ({oldest_alike})", replaced)
    columns = "stream, digest, is_provisional, created, file, line, text, reason, entity"
    rows = [
        (file_id, digest, is_provisional, now, shown_file, each.line, each.text, each.reason, each.entity)
        for each, digest in zip(kept, digests, strict=True)
    ]
    execute_rows(store.connection, f"INSERT OR IGNORE INTO rejects ({columns}) VALUES {{}}", rows)
    n_unlisted = batch.n_rejected - len(kept)
    if n_unlisted:
        _add_to_tally(store, file_id, n_unlisted, now, is_provisional=is_provisional)


def add_posted(store: TableWriter, batch: Batch, source_id: int, name: str) -> None:
    """Stores the rejects of a post, unless it is the retry of an earlier one."""
    file_id = -source_id  # no real file has a negative id
    failing_sources.note(store, source_id, file_id, batch)
    if batch.n_rejected and _remember_post(store, batch, source_id):
        add(store, batch, file_id, name)
        trim(store)


def _remember_post(store: TableWriter, batch: Batch, source_id: int) -> bool:
    """Keeps a hash of the post and says whether it is new, which the listed rejects could not always tell."""
    lines = [(reject.line, reject.text) for reject in batch.rejects[:MOST_LISTED]]
    digest = store.digest(repr((source_id, batch.n_rows, batch.n_rejected, lines)))
    number = store.value("INSERT OR IGNORE INTO rejected_posts (digest) VALUES (?) RETURNING id", [digest])
    if number is None:
        return False
    store.query("DELETE FROM rejected_posts WHERE id <= ?", [number - _MOST_POSTS])
    return True


# Keeping the table small.


def trim(store: TableWriter) -> None:
    """If too many are listed, turns the oldest of the files that have most into tallies.

    All past rejects together count as one file.
    """
    if n_listed(store) + n_listed(store, is_past=True) <= MOST_LISTED:
        return
    n_kept = int(MOST_LISTED * _SHARE_KEPT)
    # In this order the newest of every file comes first, then the second newest of each, and so on.
    surplus = f"""SELECT id FROM rejects WHERE n_unlisted = 0
        ORDER BY row_number() OVER (PARTITION BY iif(is_past, NULL, stream) ORDER BY id DESC), id DESC
        LIMIT {NO_LIMIT} OFFSET ?"""
    by_file = f"""SELECT stream, count(*), max(created), is_provisional, is_past FROM rejects
        WHERE id IN ({surplus}) GROUP BY stream, is_provisional, is_past"""
    for file_id, n_rejects, created, is_provisional, is_past in store.query(by_file, [n_kept]):
        _add_to_tally(store, file_id, n_rejects, created, is_provisional=is_provisional, is_past=is_past)
    store.query(f"DELETE FROM rejects WHERE id IN ({surplus})", [n_kept])


def merge_tallies(store: TableWriter) -> None:
    """Makes one tally of those whose files the importer no longer remembers, and drops the past ones."""
    query = """DELETE FROM rejects WHERE n_unlisted AND stream > 0 AND stream NOT IN (SELECT id FROM streams)
        RETURNING n_unlisted, created, is_past"""
    for n_unlisted, created, is_past in store.query(query):
        if not is_past:
            _add_to_tally(store, _UNKNOWN_FILE, n_unlisted, created)


def _add_to_tally(
    store: TableWriter,
    file_id: int,
    n_rejects: int,
    created: float,
    *,
    is_provisional: bool = False,
    is_past: bool = False,
) -> None:
    # Rows are unique by file, digest and line, so `line` keeps an unfinished line's tally apart.
    line = 1 if is_provisional else 0
    store.query(
        """INSERT INTO rejects
            (stream, n_unlisted, created, is_provisional, line, is_past, digest, file, text, reason)
        VALUES (?, ?, ?, ?, ?, ?, ?, '', '', '')
        ON CONFLICT DO UPDATE
        SET n_unlisted = n_unlisted + excluded.n_unlisted, created = max(created, excluded.created)""",
        [file_id, n_rejects, created, is_provisional, line, is_past, _TALLY_DIGEST],
    )


# Setting aside and deleting.


def make_past(store: TableWriter, file_id: int) -> None:
    """For when a file was removed or revised."""
    store.query("UPDATE rejects SET is_past = 1 WHERE stream = ? AND NOT is_past", [file_id])
    failing_sources.dismiss(store, file_id)


def make_current(store: TableWriter, file_id: int) -> None:
    """For when a file has turned up again."""
    store.query("UPDATE rejects SET is_past = 0 WHERE stream = ? AND is_past", [file_id])


def drop(store: TableWriter, file_id: int) -> None:
    """Deletes all the rejects of a file."""
    store.query("DELETE FROM rejects WHERE stream = ?", [file_id])
    failing_sources.dismiss(store, file_id)


def expire(store: TableWriter, before: float) -> None:
    """Deletes those that came before this time, in seconds since the epoch. A tally goes with its latest."""
    store.query("DELETE FROM rejects WHERE created < ?", [before])


def clear(store: TableWriter) -> int:
    """Deletes all rejects, past ones too, in a transaction of its own. Returns how many there were."""
    with store.transaction():
        n_cleared = store.n_rejects() + store.n_rejects(is_past=True)
        for table in ("rejects", "rejected_posts", "failing_sources"):
            store.query(f"DELETE FROM {table}")
    return n_cleared
