"""The alerts that were raised. Each is one *episode*: it fires, may repeat, and is resolved.

An alert's `name` is that of the `[alerts.NAME]` table that raised it, and never changes. Its `sender` is the
table that follows and delivers it, which differs once that table has been renamed.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

from farpam_core.times import TICK_LIMIT, plain_time
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import NO_LIMIT
from farpam_storage.store.table_writer import TableWriter

#: An alert as users see it: in a listing, and in the body of a post.
AlertRow = dict[str, Any]

#: That of an alert which was stored without one.
_IMPLIED_SEVERITY = "warning"
_COLUMNS = """seq, id, name, entity, raised, body, is_firing, repeats, began, ends, (SELECT dated FROM store),
    delivery, attempts, error"""
_FILTERED = """FROM alerts WHERE seq > ?1 AND (?2 IS NULL OR name = ?2)
    AND (?3 IS NULL OR entity IN (SELECT value FROM json_each(?3)))
    AND (is_firing OR NOT ?4 AND ends >= ?5) AND began < ?6"""
#: The orders in which alerts can be listed.
_ORDERS = {
    "oldest": "seq",
    "newest": "seq DESC",
    "urgent": """is_firing DESC, CASE WHEN is_firing THEN
        CASE json_extract(body, '$.severity') WHEN 'critical' THEN 0 WHEN 'info' THEN 2 ELSE 1 END
    END, seq DESC""",
}
_EPISODES = "SELECT seq, entity, began, repeats, ends, lag, is_firing FROM alerts"


class RaisedAlert(NamedTuple):
    """An alert that is to be stored."""

    id: str  #: the same whenever the same thing is alerted on, so that it is stored only once
    entity: str | None
    ticks: int  #: the time of what it is about, which `retention` goes by
    body: Mapping[str, Any]  #: kind, severity, time, message and details


@dataclass(slots=True)
class Episode:
    """The part of a stored alert that changes. Its times are the events' own, in ticks."""

    seq: int
    entity: str | None
    began: int
    repeats: int = 0
    ends: int | None = None  #: unless it repeats; None while a condition lasts
    lag: int = 0  #: how late its feed was, and so how much longer a repeat is waited for
    is_firing: bool = True


class Firing(NamedTuple):
    """The firing alerts of one `[alerts.NAME]`."""

    n_alerts: int
    next_due: int | None  #: when the first of them is to be resolved


class Filter(NamedTuple):
    """Which alerts to list."""

    after: int = 0  #: a `seq`
    name: str | None = None
    entities: Sequence[str] | None = None
    firing: bool = False
    start: int = -TICK_LIMIT  #: they were firing at some time from this, and before `stop`
    stop: int = TICK_LIMIT

    def parameters(self) -> list[Any]:
        """Those of `_FILTERED`."""
        entities = None if self.entities is None else json.dumps(self.entities)
        return [self.after, self.name, entities, self.firing, self.start, self.stop]


_ALL = Filter()


def list_raised(
    reader: Reader, wanted: Filter = _ALL, *, limit: int = NO_LIMIT, offset: int = 0, order: str = "oldest"
) -> list[AlertRow]:
    """`order` is one of `_ORDERS`."""
    query = f"SELECT {_COLUMNS} {_FILTERED} ORDER BY {_ORDERS[order]} LIMIT ?7 OFFSET ?8"
    return [_alert_row(values) for values in reader.query(query, [*wanted.parameters(), limit, offset])]


def count_raised(reader: Reader, wanted: Filter) -> int:
    return int(reader.value(f"SELECT count(*) {_FILTERED}", wanted.parameters()))


def entities(reader: Reader) -> list[str]:
    """Those that have alerts."""
    return [name for (name,) in reader.query("SELECT DISTINCT entity FROM alerts WHERE entity NOT NULL")]


def with_seq(reader: Reader, seq: int) -> AlertRow:
    return _alert_row(reader.query(f"SELECT {_COLUMNS} FROM alerts WHERE seq = ?", [seq])[0])


def list_firing(reader: Reader, sender: str) -> list[AlertRow]:
    query = f"SELECT {_COLUMNS} FROM alerts WHERE is_firing AND sender = ?"
    return [_alert_row(values) for values in reader.query(query, [sender])]


def last_seq(reader: Reader) -> int:
    """The highest `seq` that the store has given, even if that alert has since been deleted. At first, 0."""
    return int(reader.value("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'alerts'"))


def firing_by_sender(reader: Reader) -> dict[str, Firing]:
    query = "SELECT sender, count(*), min(ends + lag) FROM alerts WHERE is_firing GROUP BY sender"
    return {sender: Firing(n_alerts, next_due) for sender, n_alerts, next_due in reader.query(query)}


def firing_episode(reader: Reader, sender: str, entity: str | None) -> Episode | None:
    rows = reader.query(f"{_EPISODES} WHERE is_firing AND sender = ? AND entity IS ?", [sender, entity])
    return Episode(*rows[0]) if rows else None


def firing_episodes(reader: Reader, sender: str, due_by: int | None = None) -> list[Episode]:
    """All of them, or those that are to be resolved before a time."""
    query = f"{_EPISODES} WHERE is_firing AND sender = ?1 AND (?2 IS NULL OR ends + lag < ?2)"
    return [Episode(*row) for row in reader.query(query, [sender, due_by])]


def episodes_since(reader: Reader, sender: str, since: int) -> list[Episode]:
    """Those that are firing, or that ended at this time or later."""
    query = f"{_EPISODES} WHERE sender = ? AND (is_firing OR ends >= ?)"
    return [Episode(*row) for row in reader.query(query, [sender, since])]


def all_episodes(reader: Reader) -> list[Episode]:
    """In the order of `list_raised`."""
    return [Episode(*row) for row in reader.query(f"{_EPISODES} ORDER BY seq")]


def add(store: TableWriter, name: str, alert: RaisedAlert, began: int, now: float) -> Episode | None:
    """Stores an alert as firing, unless its id is there already. `now` is in seconds since the epoch."""
    insert = """INSERT INTO alerts (id, name, sender, entity, ticks, raised, body, began, is_firing, delivery)
        SELECT ?1, ?2, ?2, ?3, ?4, ?5, ?6, ?7, 1, 'none' WHERE NOT EXISTS (SELECT 1 FROM alerts WHERE id = ?1)
        RETURNING seq"""
    seq = store.value(insert, [alert.id, name, alert.entity, alert.ticks, now, json.dumps(alert.body), began])
    return None if seq is None else Episode(seq, alert.entity, began)


def save(store: TableWriter, episodes: Iterable[Episode]) -> None:
    update = "UPDATE alerts SET repeats = ?, ends = ?, lag = ?, is_firing = ? WHERE seq = ?"
    rows = [(each.repeats, each.ends, each.lag, each.is_firing, each.seq) for each in episodes]
    with store.transaction() as connection:
        connection.executemany(update, rows)


def resolve_silently(store: TableWriter, sender: str) -> int:
    """Returns how many were firing."""
    update = "UPDATE alerts SET is_firing = 0, ends = coalesce(ends, began) WHERE is_firing AND sender = ?"
    with store.transaction() as connection:
        return connection.execute(update, [sender]).rowcount


def forget_entity(store: TableWriter, entity: str) -> None:
    """Deletes the entity's alerts, and all else that alerts keep about it."""
    with store.transaction() as connection:
        for table in ("alerts", "alert_checks", "alerted"):
            connection.execute(f"DELETE FROM {table} WHERE entity = ?", [entity])


def expire_before(store: TableWriter, ticks: int) -> None:
    """Deletes the alerts about earlier events, unless they are firing or still to be sent."""
    delete = "DELETE FROM alerts WHERE ticks < ? AND NOT is_firing AND delivery != 'pending'"
    with store.transaction() as connection:
        connection.execute(delete, [ticks])
        connection.execute("DELETE FROM alerted WHERE last < ?", [ticks])


def _alert_row(values: Sequence[Any]) -> AlertRow:
    """`values` are those of `_COLUMNS`."""
    seq, id, name, entity, raised, body, is_firing, repeats, began, ends, dated, *of_delivery = values
    delivery, attempts, error = of_delivery
    raised_text = datetime.fromtimestamp(raised, UTC).isoformat(timespec="milliseconds")
    return {
        "seq": seq,
        "id": id,
        "alert": name,
        "entity": entity,
        "raised": raised_text.replace("+00:00", "Z"),
        "state": "firing" if is_firing else "resolved",
        "severity": _IMPLIED_SEVERITY,
        **json.loads(body),
        "repeats": repeats,
        "began": plain_time(began, dated),
        "resolved": None if is_firing else plain_time(ends, dated),
        "delivery": delivery,
        "attempts": attempts,
        "error": error,
    }
