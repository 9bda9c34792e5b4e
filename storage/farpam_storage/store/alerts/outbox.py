"""The alerts that were raised, and their delivery.

These functions never commit: the writer calls them inside its transaction.
"""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

_COLUMNS = "seq, id, name, entity, raised, body, delivery, attempts, error"
_CHOSEN = "FROM alerts WHERE seq > ?1 AND (?2 IS NULL OR name = ?2) AND (?3 IS NULL OR entity = ?3)"

Row = dict[str, Any]
#: How a post ended. A receiver that *refuses* an alert says that the same post will never do.
Result = Literal["sent", "refused", "not taken"]

#: An alert is given up once it has been refused so many times.
MOST_REFUSALS = 5


class Raised(NamedTuple):
    id: str
    entity: str | None
    ticks: int
    body: Mapping[str, Any]  #: kind, time, message and details


class Backlog(NamedTuple):
    """The alerts that one `[alerts.NAME]` has still to send, or has given up."""

    sender: str
    n_alerts: int
    oldest: float  #: when the first of them was raised, in seconds since the epoch
    newest: float
    error: str | None  #: why one of them was not taken


def forget(connection: sqlite3.Connection, entity: str) -> None:
    for table in ("alerts", "alert_checks", "alerted"):
        connection.execute(f"DELETE FROM {table} WHERE entity = ?", [entity])


def expire(connection: sqlite3.Connection, before: int) -> None:
    """Deletes the alerts about earlier events, unless they are still to be sent."""
    connection.execute("DELETE FROM alerts WHERE ticks < ? AND delivery != 'pending'", [before])
    connection.execute("DELETE FROM alerted WHERE last < ?", [before])


def listed(
    connection: sqlite3.Connection,
    after: int = 0,
    limit: int | None = None,
    name: str | None = None,
    entity: str | None = None,
    newest: bool = False,
    offset: int = 0,
) -> list[Row]:
    """The alerts whose `seq` is above `after`, oldest first unless `newest`."""
    query = f"SELECT {_COLUMNS} {_CHOSEN} ORDER BY seq {'DESC' * newest} LIMIT ?4 OFFSET ?5"
    return list(
        map(_row, connection.execute(query, [after, name, entity, -1 if limit is None else limit, offset]))
    )


def count(
    connection: sqlite3.Connection, after: int = 0, name: str | None = None, entity: str | None = None
) -> int:
    return int(connection.execute(f"SELECT count(*) {_CHOSEN}", [after, name, entity]).fetchall()[0][0])


def add(
    connection: sqlite3.Connection, name: str, alerts: Sequence[Raised], now: float, to_send: bool
) -> None:
    """Keeps those whose ids are new."""
    insert = """INSERT INTO alerts (id, name, sender, entity, ticks, raised, body, delivery)
        SELECT ?1, ?2, ?2, ?3, ?4, ?5, ?6, ?7 WHERE NOT EXISTS (SELECT 1 FROM alerts WHERE id = ?1)"""
    delivery = "pending" if to_send else "none"
    connection.executemany(
        insert,
        ((id, name, entity, ticks, now, json.dumps(body), delivery) for id, entity, ticks, body in alerts),
    )


def next_pending(connection: sqlite3.Connection, sender: str) -> Row | None:
    """The oldest, but those that have failed go behind: one that is never taken blocks no other."""
    query = f"SELECT {_COLUMNS} FROM alerts WHERE sender = ? AND delivery = 'pending' ORDER BY attempts, seq"
    return next(map(_row, connection.execute(f"{query} LIMIT 1", [sender]).fetchall()), None)


def backlogs(
    connection: sqlite3.Connection, delivery: Literal["pending", "failed"] = "pending"
) -> list[Backlog]:
    query = f"""SELECT sender, count(*), min(raised), max(raised), max(error) FROM alerts
        WHERE delivery = '{delivery}' GROUP BY sender"""
    return list(map(Backlog._make, connection.execute(query)))


def n_undelivered(connection: sqlite3.Connection) -> tuple[int, int]:
    """How many alerts are still to be sent, and how many were given up."""
    query = """SELECT (SELECT count(*) FROM alerts WHERE delivery = 'pending'),
        (SELECT count(*) FROM alerts WHERE delivery = 'failed')"""
    n_pending, n_failed = connection.execute(query).fetchall()[0]
    return n_pending, n_failed


def note_attempt(connection: sqlite3.Connection, seq: int, result: Result, error: str | None) -> None:
    update = """UPDATE alerts SET attempts = attempts + 1, error = :error,
        n_refusals = n_refusals + (:result = 'refused'),
        delivery = CASE
            WHEN :result = 'sent' THEN 'sent'
            WHEN :result = 'refused' AND n_refusals + 1 >= :most THEN 'failed'
            ELSE 'pending' END
        WHERE seq = :seq"""
    connection.execute(update, {"seq": seq, "result": result, "error": error, "most": MOST_REFUSALS})


def retry_failed(connection: sqlite3.Connection, sender: str, since: float) -> None:
    """Gives one more try to the alerts that were raised since that time and given up."""
    update = "UPDATE alerts SET delivery = 'pending' WHERE delivery = 'failed' AND sender = ? AND raised >= ?"
    connection.execute(update, [sender, since])


def _row(values: Sequence[Any]) -> Row:
    seq, id, name, entity, raised, body, delivery, attempts, error = values
    when = datetime.fromtimestamp(raised, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    head = {"seq": seq, "id": id, "alert": name, "entity": entity, "raised": when}
    return {**head, **json.loads(body), "delivery": delivery, "attempts": attempts, "error": error}
