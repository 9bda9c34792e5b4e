"""What the functions of this package need of the `Store`, which imports them and so cannot be imported."""

import sqlite3
from contextlib import AbstractContextManager
from typing import Protocol


class WritableStore(Protocol):
    def transaction(self) -> AbstractContextManager[sqlite3.Connection]:
        """Begins a transaction, or joins the one that is open."""
