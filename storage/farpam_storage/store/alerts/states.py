"""The state of each `[alerts.NAME]`: one JSON object, whose keys the daemon's alerts choose."""

import json
import sqlite3
from collections.abc import Mapping
from typing import Any

from farpam_storage.store.alerts import raised
from farpam_storage.store.reader import Reader
from farpam_storage.store.table_writer import TableWriter

AlertState = dict[str, Any]

#: The tables that hold what an `[alerts.NAME]` keeps for itself, under its name.
_TABLES = ("alert_states", "alert_checks", "alerted")


def load_all(reader: Reader) -> dict[str, AlertState]:
    """Every stored state, by its alert's name."""
    return {name: json.loads(text) for name, text in reader.query("SELECT name, state FROM alert_states")}


def load(reader: Reader, name: str) -> AlertState:
    """One alert's state, which is empty if it has none."""
    text = reader.value("SELECT state FROM alert_states WHERE name = ?", [name])
    return {} if text is None else dict(json.loads(text))


def update(store: TableWriter, name: str, **changes: Any) -> None:
    """Sets some keys of an alert's state, and keeps the others."""
    with store.transaction() as connection:
        text = json.dumps(load(store, name) | changes)
        connection.execute("REPLACE INTO alert_states (name, state) VALUES (?, ?)", [name, text])


def remove(store: TableWriter, name: str) -> None:
    """Deletes an alert's state, its checks and its occurrences. The alerts that it has raised stay."""
    with store.transaction() as connection:
        for table in _TABLES:
            connection.execute(f"DELETE FROM {table} WHERE name = ?", [name])


def rename(store: TableWriter, new_names: Mapping[str, str]) -> None:
    """Moves all that some alerts keep, and have still to send, from their old names to their new ones."""
    with store.transaction() as connection:
        # Two steps let names be swapped. A real name has no space, so a temporary one is always free.
        for old, new in new_names.items():
            _move(connection, old, f"new {new}")
        for new in new_names.values():
            remove(store, new)
            raised.resolve_silently(store, new)
            _move(connection, f"new {new}", new)


def _move(connection: sqlite3.Connection, old: str, new: str) -> None:
    for table in _TABLES:
        connection.execute(f"UPDATE {table} SET name = ? WHERE name = ?", [new, old])
    for table in ("alerts", "deliveries"):
        connection.execute(f"UPDATE {table} SET sender = ? WHERE sender = ?", [new, old])
