"""Step 6: conditions and their detectors, the journal of readings, and totals that need no scan."""

import json
import sqlite3

_NEVER = 2**63 - 1

_STATEMENTS = (
    """CREATE TABLE reading_detectors (
        series INTEGER NOT NULL,
        time INTEGER NOT NULL,     -- it has seen the readings up to this one
        is_kept INTEGER NOT NULL,  -- otherwise it is replaced as the series goes on
        detector BLOB NOT NULL,
        UNIQUE (series, time)
    )""",
    """CREATE TABLE reading_journal (  -- readings that change no event, and may not be in their blocks yet
        id INTEGER PRIMARY KEY,
        source INTEGER NOT NULL,
        readings BLOB NOT NULL
    )""",
    f"ALTER TABLE reading_series ADD COLUMN overdue INTEGER NOT NULL DEFAULT {_NEVER}",
    "ALTER TABLE reading_series ADD COLUMN silence INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE reading_series ADD COLUMN live_wait REAL NOT NULL DEFAULT 0",
    "ALTER TABLE reading_series ADD COLUMN keeps_quantiles INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE reading_series ADD COLUMN n_level_rows INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX reading_series_listed ON reading_series (entity, signal) WHERE n_level_rows > 0",
    "ALTER TABLE store ADD COLUMN n_readings INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE store ADD COLUMN n_only_in_journal INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE store ADD COLUMN n_level_rows INTEGER NOT NULL DEFAULT 0",
    "UPDATE store SET n_readings = (SELECT coalesce(sum(n_readings), 0) FROM reading_series)",
    """CREATE TRIGGER series_added AFTER INSERT ON reading_series BEGIN UPDATE store
        SET n_readings = n_readings + new.n_readings, n_level_rows = n_level_rows + new.n_level_rows; END""",
    """CREATE TRIGGER series_gone AFTER DELETE ON reading_series BEGIN UPDATE store
        SET n_readings = n_readings - old.n_readings, n_level_rows = n_level_rows - old.n_level_rows; END""",
    """CREATE TRIGGER series_changed AFTER UPDATE ON reading_series BEGIN UPDATE store
        SET n_readings = n_readings + new.n_readings - old.n_readings,
            n_level_rows = n_level_rows + new.n_level_rows - old.n_level_rows; END""",
)


def journal_readings(connection: sqlite3.Connection) -> None:
    for statement in _STATEMENTS:
        connection.execute(statement)
    query = "SELECT id, recipe, learned_by, levels FROM reading_series WHERE NOT is_state"
    for number, recipe, learned_by, levels in connection.execute(query).fetchall():
        options = json.loads(recipe)["options"]
        seasons = json.loads(levels)
        n_level_rows = 0
        if learned_by is not None or seasons == [[]]:
            n_level_rows = 1 if all(each == seasons[0] for each in seasons) else len(seasons)
        # Three quantiles were the default, so the source's options need not mention them.
        connection.execute(
            "UPDATE reading_series SET keeps_quantiles = ?, n_level_rows = ? WHERE id = ?",
            [options.get("quantiles") == 3, n_level_rows, number],
        )
        has_own_levels = any("=" not in given for given in options.get("levels", ()))
        if not has_own_levels and "quantiles" not in options:  # it gave no events, and now gives conditions
            connection.execute(
                "UPDATE reading_series SET is_current = 0, is_settled = 0 WHERE id = ?", [number]
            )
