"""Step 3: rejects that are only counted or are past, their entities, and sources that keep failing."""

import sqlite3

_STATEMENTS = (
    # NULL if the row is too broken to tell whose it is.
    "ALTER TABLE rejects ADD COLUMN entity TEXT",
    # If above 0, the row is a tally: it has no text, and stands for so many rejects of its stream.
    "ALTER TABLE rejects ADD COLUMN n_unlisted INTEGER NOT NULL DEFAULT 0",
    # Its file was removed or revised.
    "ALTER TABLE rejects ADD COLUMN is_past INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX reject_counts ON rejects (is_past, n_unlisted)",
    "CREATE INDEX reject_times ON rejects (created)",
    "DROP TRIGGER reject_added",
    "DROP TRIGGER reject_gone",
    "ALTER TABLE store DROP COLUMN n_rejected",
    "ALTER TABLE streams ADD COLUMN n_rejected INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE streams ADD COLUMN n_seen_rejected INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE streams ADD COLUMN n_matched INTEGER",
    "ALTER TABLE streams ADD COLUMN is_rotated INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE tails ADD COLUMN n_rejected INTEGER NOT NULL DEFAULT 0",
    """UPDATE streams SET n_rejected =
        (SELECT count(*) FROM rejects WHERE stream = streams.id AND NOT is_provisional)""",
    """UPDATE tails SET n_rejected =
        (SELECT count(*) FROM rejects WHERE stream = tails.stream AND rejects.is_provisional)""",
    """CREATE TABLE rejected_posts (             -- the latest posts with bad rows, to know a retry
        id INTEGER PRIMARY KEY,
        digest BLOB NOT NULL UNIQUE              -- keyed hash of the source and the rejects
    )""",
    """CREATE TABLE failing_sources (            -- nearly all of whose latest rows were rejected
        source INTEGER PRIMARY KEY,
        stream INTEGER NOT NULL,                 -- that gave the last of them
        n_rows REAL NOT NULL,
        n_rejected REAL NOT NULL,
        updated REAL NOT NULL                    -- in seconds since the epoch
    )""",
)


def bound_rejects(connection: sqlite3.Connection) -> None:
    for statement in _STATEMENTS:
        connection.execute(statement)
