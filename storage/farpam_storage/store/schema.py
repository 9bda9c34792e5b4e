"""The version of the store's tables, and how an older store is brought up to it."""

import sqlite3
from collections.abc import Callable

from farpam_storage.store.migrations.bound_rejects import bound_rejects
from farpam_storage.store.migrations.create_alerts import create_alerts
from farpam_storage.store.migrations.create_store import create_store
from farpam_storage.store.migrations.find_holes import find_holes
from farpam_storage.store.migrations.follow_episodes import follow_episodes
from farpam_storage.store.migrations.journal_readings import journal_readings
from farpam_storage.store.migrations.key_alerts import key_alerts

#: In the header of the database's file, where it tells a store from another program's database.
APPLICATION_ID = int.from_bytes(b"frpm")

Migration = Callable[[sqlite3.Connection], None]

#: The store records each step under its function's name, so a released one is never renamed.
STEPS: list[Migration] = [
    create_store,
    create_alerts,
    bound_rejects,
    find_holes,
    key_alerts,
    journal_readings,
    follow_episodes,
]


def version() -> int:
    """What `PRAGMA user_version` is once every step has been applied."""
    return len(STEPS)


def migrate(connection: sqlite3.Connection) -> None:
    """Applies the steps that are missing, each in one transaction with its record and its version."""
    from sqlite_utils import Database, Migrations  # slow to import, and seldom needed

    migrations = Migrations("farpam")

    def register(step: Migration, new_version: int) -> None:
        @migrations(name=step.__name__)
        def apply(_database: Database, /) -> None:
            step(connection)
            connection.execute(f"PRAGMA user_version = {new_version}")

    for new_version, step in enumerate(STEPS, start=1):
        register(step, new_version)
    migrations.apply(Database(connection, execute_plugins=False))
