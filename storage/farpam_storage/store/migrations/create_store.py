"""Step 1: events, readings, rejects, and what is known of the inbox's files."""

import secrets
import sqlite3

#: Ticks in a second, or in one unit of a plain number.
_TICKS = 1_000_000
#: Where the first bucket starts: before any possible time.
_FIRST_TICK = -(2**61)

_TABLES = (
    """CREATE TABLE store (
        secret BLOB NOT NULL,                    -- the key of every keyed hash
        dated INTEGER,                           -- whether times are dates; NULL before the first
        timezone TEXT NOT NULL DEFAULT 'UTC',
        retained_from INTEGER,                   -- earlier events are turned away
        n_expired INTEGER NOT NULL DEFAULT 0,
        n_unswept INTEGER NOT NULL DEFAULT 0,    -- events expired since unused names were last deleted
        n_rejected INTEGER NOT NULL DEFAULT 0,
        needs_scrub INTEGER NOT NULL DEFAULT 0   -- a forgotten entity may still be in unused bytes
    )""",
    """CREATE TABLE sources (
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        reading TEXT NOT NULL,                   -- the options that it was read with, as JSON
        has_data INTEGER NOT NULL DEFAULT 0,
        has_readings INTEGER NOT NULL DEFAULT 0,
        has_untracked INTEGER NOT NULL DEFAULT 0, -- some rows came from files that have no stream now
        n_duplicates INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE TABLE entities (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    "CREATE TABLE labels (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    """CREATE TABLE stretches (
        id INTEGER PRIMARY KEY,
        start INTEGER NOT NULL UNIQUE,           -- it holds the midpoints from here to the next start
        n_events INTEGER NOT NULL
    )""",
    """CREATE TABLE stored_events (
        stretch INTEGER, entity INTEGER, label INTEGER, earliest INTEGER, span INTEGER, id TEXT,
        giver INTEGER,
        PRIMARY KEY (stretch, entity, label, earliest, span, id)
    ) WITHOUT ROWID""",
    """CREATE TABLE other_givers (
        entity INTEGER, label INTEGER, earliest INTEGER, span INTEGER, id TEXT, giver INTEGER,
        PRIMARY KEY (entity, label, earliest, span, id, giver)
    ) WITHOUT ROWID""",
    """CREATE TABLE changes (
        position INTEGER PRIMARY KEY,
        previous INTEGER,                        -- NULL if this entry cannot be replayed
        weight INTEGER NOT NULL,                 -- of all entries up to here
        is_removal INTEGER NOT NULL,
        events BLOB
    )""",
    """CREATE TABLE streams (                    -- the content of a file, whatever its name is by now
        id INTEGER PRIMARY KEY,
        source INTEGER NOT NULL,
        place BLOB NOT NULL,                     -- where it is, or was last
        kind BLOB NOT NULL,                      -- keyed hash of what its name said about reading it
        length INTEGER NOT NULL, crc INTEGER NOT NULL, head INTEGER NOT NULL, edge INTEGER NOT NULL,
        cursor BLOB,
        is_complete INTEGER NOT NULL,
        is_verified INTEGER NOT NULL,
        has_given INTEGER NOT NULL,
        n_items INTEGER NOT NULL,
        n_seen_items INTEGER NOT NULL,
        replaces INTEGER,
        tail_crc INTEGER
    )""",
    """CREATE TABLE places (                     -- a path in the inbox
        key BLOB PRIMARY KEY,                    -- keyed hash of the path
        stream INTEGER,
        status TEXT NOT NULL,
        inode INTEGER NOT NULL, size INTEGER NOT NULL, modified INTEGER NOT NULL, changed INTEGER NOT NULL,
        reading INTEGER NOT NULL,                -- CRC-32 of the options that it was last tried with
        name TEXT NOT NULL,                      -- these two are empty unless it is held or skipped
        reason TEXT NOT NULL
    ) WITHOUT ROWID""",
    """CREATE TABLE headers (                    -- of the last file to leave a place
        place BLOB PRIMARY KEY,
        cursor BLOB NOT NULL
    ) WITHOUT ROWID""",
    "CREATE INDEX notices ON places (name) WHERE name != ''",
    """CREATE TABLE tails (                      -- what a stream's unfinished last line gave
        stream INTEGER PRIMARY KEY,
        source INTEGER NOT NULL,
        is_provisional INTEGER NOT NULL,
        has_readings INTEGER NOT NULL,
        n_items INTEGER NOT NULL,
        n_counted INTEGER NOT NULL,              -- its rows that count as events or as duplicates
        events BLOB NOT NULL
    )""",
    """CREATE TABLE rejects (
        id INTEGER PRIMARY KEY,
        stream INTEGER NOT NULL,                 -- or minus the source, for a posted row
        digest INTEGER NOT NULL,                 -- keyed hash of the text
        is_provisional INTEGER NOT NULL,
        created REAL NOT NULL,
        file TEXT NOT NULL, line INTEGER NOT NULL, text TEXT NOT NULL, reason TEXT NOT NULL,
        UNIQUE (stream, digest, line)
    )""",
    "CREATE INDEX provisional_rejects ON rejects (stream) WHERE is_provisional",
    """CREATE TRIGGER reject_added AFTER INSERT ON rejects
        BEGIN UPDATE store SET n_rejected = n_rejected + 1; END""",
    """CREATE TRIGGER reject_gone AFTER DELETE ON rejects
        BEGIN UPDATE store SET n_rejected = n_rejected - 1; END""",
    """CREATE TABLE forgotten (
        digest BLOB PRIMARY KEY,                 -- keyed hash of an entity's name, or of its words
        n_words INTEGER NOT NULL                 -- 0 for the name itself
    ) WITHOUT ROWID""",
    """CREATE TABLE reading_series (
        id INTEGER PRIMARY KEY,
        entity TEXT NOT NULL,
        signal TEXT NOT NULL,
        is_state INTEGER NOT NULL,
        dated INTEGER NOT NULL,
        recipe TEXT NOT NULL,         -- JSON: the options and the time zone that it should be derived by
        is_current INTEGER NOT NULL,  -- its events follow the recipe, and are mended as readings change
        learned_by TEXT,              -- the recipe by which its levels were learned, if they were
        states TEXT NOT NULL,         -- JSON: the text of each value, in a series of states
        levels TEXT NOT NULL,         -- JSON: a list for the whole year, or one for each month
        n_learned INTEGER NOT NULL,   -- how many readings it had when the levels were learned
        is_final INTEGER NOT NULL,    -- the levels will not be learned again
        n_readings INTEGER NOT NULL,  -- distinct ones
        first INTEGER NOT NULL,
        last INTEGER NOT NULL,
        is_settled INTEGER NOT NULL,
        UNIQUE (entity, signal, is_state)
    )""",
    "CREATE INDEX reading_series_unsettled ON reading_series (id) WHERE NOT is_settled",
    """CREATE TABLE reading_blocks (
        series INTEGER NOT NULL,
        first INTEGER NOT NULL,  -- the time of its first reading
        readings BLOB NOT NULL,
        events BLOB NOT NULL,
        UNIQUE (series, first)
    )""",
    """CREATE TABLE reading_spans (  -- where a source's readings are
        source INTEGER NOT NULL,
        series INTEGER NOT NULL,
        first INTEGER NOT NULL,
        last INTEGER NOT NULL,
        PRIMARY KEY (source, series)
    ) WITHOUT ROWID""",
    "CREATE INDEX reading_spans_by_series ON reading_spans (series)",
)


def _readable_time(ticks: str) -> str:
    """SQL that shows a time as an ISO date in UTC, or as a plain number. SQLite's % keeps a minus sign."""
    fraction = f"(({ticks}) % {_TICKS} + {_TICKS}) % {_TICKS}"
    seconds = f"strftime('%Y-%m-%dT%H:%M:%S', (({ticks}) - {fraction}) / {_TICKS}, 'unixepoch')"
    return f"CASE WHEN dated THEN {seconds} || printf('.%06dZ', {fraction}) ELSE ({ticks}) / {_TICKS}.0 END"


#: For people and other programs that read the store with SQL. farpam itself does not use it.
_VIEW = f"""CREATE VIEW events AS SELECT
        entities.name AS entity,
        labels.name AS event,
        {_readable_time("earliest")} AS earliest,
        {_readable_time("earliest + span")} AS latest,
        nullif(stored_events.id, '') AS id,
        sources.name AS source,
        coalesce(tails.is_provisional, 0) AS provisional
    FROM store, stored_events
    JOIN entities ON entities.id = stored_events.entity
    JOIN labels ON labels.id = label
    LEFT JOIN tails ON tails.stream = -giver
    LEFT JOIN sources ON sources.id = coalesce(tails.source, giver)"""


def create_store(connection: sqlite3.Connection) -> None:
    for statement in (*_TABLES, _VIEW):
        connection.execute(statement)
    connection.execute("INSERT INTO store (secret) VALUES (?)", [secrets.token_bytes(32)])
    connection.execute("INSERT INTO stretches VALUES (1, ?, 0)", [_FIRST_TICK])
