"""The alerts that were raised, and how far their delivery has come.

An alert's `name` is that of the `[alerts.NAME]` table that raised it, and never changes. Its `sender` is the
table that delivers it, which differs once that table has been renamed.
"""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import NO_LIMIT
from farpam_storage.store.table_writer import TableWriter

#: An alert as users see it: in a listing, and in the body of a post.
AlertRow = dict[str, Any]
#: How a post ended. A receiver that *refuses* an alert says that the same post will never succeed.
PostOutcome = Literal["sent", "refused", "not taken"]

#: An alert is given up once it has been refused so many times.
MOST_REFUSALS = 5

_COLUMNS = "seq, id, name, entity, raised, body, delivery, attempts, error"
_FILTERED = "FROM alerts WHERE seq > ?1 AND (?2 IS NULL OR name = ?2) AND (?3 IS NULL OR entity = ?3)"


class RaisedAlert(NamedTuple):
    """An alert that is to be stored."""

    id: str  #: the same whenever the same thing is alerted on, so that it is stored only once
    entity: str | None
    ticks: int  #: the time of what it is about, which `retention` goes by
    body: Mapping[str, Any]  #: kind, time, message and details


class DeliveryBacklog(NamedTuple):
    """The alerts that one `[alerts.NAME]` has still to send, or has given up."""

    sender: str
    n_alerts: int
    oldest: float  #: when the first of them was raised, in seconds since the epoch
    newest: float
    error: str | None  #: why one of them was not taken


class Undelivered(NamedTuple):
    n_pending: int  #: still to be sent
    n_failed: int  #: given up


def list_raised(
    reader: Reader,
    *,
    after: int = 0,
    name: str | None = None,
    entity: str | None = None,
    limit: int | None = None,
    offset: int = 0,
    newest: bool = False,
) -> list[AlertRow]:
    """The alerts whose `seq` is above `after`, oldest first unless `newest`."""
    direction = "DESC" if newest else "ASC"
    if limit is None:
        limit = NO_LIMIT
    query = f"SELECT {_COLUMNS} {_FILTERED} ORDER BY seq {direction} LIMIT ?4 OFFSET ?5"
    return [_alert_row(values) for values in reader.query(query, [after, name, entity, limit, offset])]


def count_raised(
    reader: Reader, *, after: int = 0, name: str | None = None, entity: str | None = None
) -> int:
    """How many alerts `list_raised` has for these filters."""
    return int(reader.value(f"SELECT count(*) {_FILTERED}", [after, name, entity]))


def last_seq(reader: Reader) -> int:
    """The highest `seq` that the store has given, even if that alert has since been deleted. At first, 0."""
    return int(reader.value("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'alerts'"))


def delivery_backlogs(reader: Reader, delivery: Literal["pending", "failed"]) -> dict[str, DeliveryBacklog]:
    """The backlog of each sender that has alerts in this state of delivery, by its name."""
    # The state is written into the query, because SQLite uses a partial index only for a literal.
    query = f"""SELECT sender, count(*), min(raised), max(raised), max(error) FROM alerts
        WHERE delivery = '{delivery}' GROUP BY sender"""
    backlogs = [DeliveryBacklog(*values) for values in reader.query(query)]
    return {backlog.sender: backlog for backlog in backlogs}


def count_undelivered(reader: Reader) -> Undelivered:
    query = """SELECT (SELECT count(*) FROM alerts WHERE delivery = 'pending'),
        (SELECT count(*) FROM alerts WHERE delivery = 'failed')"""
    return Undelivered(*reader.query(query)[0])


def next_pending(reader: Reader, sender: str) -> AlertRow | None:
    """The oldest of the alerts with the fewest tries, so that one which is never taken blocks no other."""
    query = f"""SELECT {_COLUMNS} FROM alerts WHERE sender = ? AND delivery = 'pending'
        ORDER BY attempts, seq LIMIT 1"""
    rows = reader.query(query, [sender])
    return _alert_row(rows[0]) if rows else None


def add(store: TableWriter, name: str, alerts: Sequence[RaisedAlert], now: float, *, to_send: bool) -> None:
    """Stores those of the alerts whose ids are new. `now` is in seconds since the epoch."""
    insert = """INSERT INTO alerts (id, name, sender, entity, ticks, raised, body, delivery)
        SELECT ?1, ?2, ?2, ?3, ?4, ?5, ?6, ?7 WHERE NOT EXISTS (SELECT 1 FROM alerts WHERE id = ?1)"""
    delivery = "pending" if to_send else "none"
    rows = ((each.id, name, each.entity, each.ticks, now, json.dumps(each.body), delivery) for each in alerts)
    with store.transaction() as connection:
        connection.executemany(insert, rows)


def record_attempt(store: TableWriter, seq: int, outcome: PostOutcome, error: str | None) -> None:
    """Stores how a post of this alert ended. It stays pending unless it was sent or is given up."""
    update = """UPDATE alerts SET attempts = attempts + 1, error = :error,
        n_refusals = iif(:outcome = 'refused', n_refusals + 1, n_refusals),
        delivery = CASE
            WHEN :outcome = 'sent' THEN 'sent'
            WHEN :outcome = 'refused' AND n_refusals + 1 >= :most THEN 'failed'
            ELSE 'pending' END
        WHERE seq = :seq"""
    with store.transaction() as connection:
        connection.execute(update, {"seq": seq, "outcome": outcome, "error": error, "most": MOST_REFUSALS})


def retry_failed(store: TableWriter, sender: str, since: float) -> None:
    """Gives one more try to the alerts that were raised since that time and given up."""
    update = "UPDATE alerts SET delivery = 'pending' WHERE delivery = 'failed' AND sender = ? AND raised >= ?"
    with store.transaction() as connection:
        connection.execute(update, [sender, since])


def forget_entity(store: TableWriter, entity: str) -> None:
    """Deletes the entity's alerts, and all else that alerts keep about it."""
    with store.transaction() as connection:
        for table in ("alerts", "alert_checks", "alerted"):
            connection.execute(f"DELETE FROM {table} WHERE entity = ?", [entity])


def expire_before(store: TableWriter, ticks: int) -> None:
    """Deletes the alerts about earlier events, unless they are still to be sent."""
    with store.transaction() as connection:
        connection.execute("DELETE FROM alerts WHERE ticks < ? AND delivery != 'pending'", [ticks])
        connection.execute("DELETE FROM alerted WHERE last < ?", [ticks])


def _alert_row(values: Sequence[Any]) -> AlertRow:
    """`values` are those of `_COLUMNS`."""
    seq, id, name, entity, raised, body, delivery, attempts, error = values
    raised_text = datetime.fromtimestamp(raised, UTC).isoformat(timespec="milliseconds")
    return {
        "seq": seq,
        "id": id,
        "alert": name,
        "entity": entity,
        "raised": raised_text.replace("+00:00", "Z"),
        **json.loads(body),
        "delivery": delivery,
        "attempts": attempts,
        "error": error,
    }
