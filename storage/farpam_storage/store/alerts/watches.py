"""The form of `alerted.allow_moves` that takes a connection, until its last caller has switched."""

import sqlite3
from collections.abc import Mapping
from contextlib import nullcontext
from types import SimpleNamespace

from farpam_storage.store.alerts import alerted


def allow_moves(connection: sqlite3.Connection, until: Mapping[str, int]) -> None:
    alerted.allow_moves(SimpleNamespace(transaction=lambda: nullcontext(connection)), until)
