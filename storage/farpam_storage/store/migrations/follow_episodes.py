"""Step 7: an alert fires, repeats and is resolved, and each receiver has deliveries of its own."""

import sqlite3

_STATEMENTS = (
    "ALTER TABLE alerts ADD COLUMN is_firing INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE alerts ADD COLUMN repeats INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE alerts ADD COLUMN began INTEGER",  # in ticks, as are the next two
    "ALTER TABLE alerts ADD COLUMN ends INTEGER",  # unless it repeats; NULL while a condition lasts
    "ALTER TABLE alerts ADD COLUMN lag INTEGER NOT NULL DEFAULT 0",  # how late its feed was
    "UPDATE alerts SET began = ticks, ends = ticks",
    "CREATE INDEX firing_alerts ON alerts (sender, entity) WHERE is_firing",
    """CREATE TABLE deliveries (                 -- what a receiver has yet to take
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        seq INTEGER NOT NULL,                    -- of the alert
        sender TEXT NOT NULL,
        receiver TEXT NOT NULL,                  -- its name within the sender's table, never its address
        entity TEXT,
        is_resolution INTEGER NOT NULL,
        created REAL NOT NULL,
        is_given_up INTEGER NOT NULL DEFAULT 0,
        attempts INTEGER NOT NULL DEFAULT 0,
        n_refusals INTEGER NOT NULL DEFAULT 0,
        error TEXT
    )""",
    """INSERT INTO deliveries
        (seq, sender, receiver, entity, is_resolution, created, is_given_up, attempts, n_refusals, error)
        SELECT seq, sender, 'webhook', entity, 0, raised, delivery = 'failed', attempts, n_refusals, error
        FROM alerts WHERE delivery IN ('pending', 'failed') ORDER BY seq""",
    "CREATE INDEX next_deliveries ON deliveries (receiver, attempts, id) WHERE NOT is_given_up",
    "CREATE INDEX deliveries_by_entity ON deliveries (sender, receiver, entity)",
    "CREATE INDEX deliveries_by_alert ON deliveries (seq)",
    "CREATE TRIGGER alert_gone AFTER DELETE ON alerts BEGIN DELETE FROM deliveries WHERE seq = old.seq; END",
    "DROP INDEX pending_alerts",
    "DROP INDEX failed_alerts",
    "ALTER TABLE alerts DROP COLUMN n_refusals",
)


def follow_episodes(connection: sqlite3.Connection) -> None:
    for statement in _STATEMENTS:
        connection.execute(statement)
