"""The outbox. A *delivery* is the news that an alert fires, or is resolved, for one receiver.

It stays until the receiver has taken it. An alert's own `delivery`, `attempts` and `error` sum up its
deliveries. `raised` explains what a sender is.
"""

import json
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple, get_args

from farpam_storage.store.alerts import raised
from farpam_storage.store.alerts.raised import AlertRow, Episode
from farpam_storage.store.reader import Reader
from farpam_storage.store.table_writer import TableWriter

#: How a try ended. A receiver that *refuses* a delivery says that the same one will never succeed.
Outcome = Literal["sent", "refused", "not taken"]
OUTCOMES = get_args(Outcome)

#: A delivery is given up once it has been refused so many times.
MOST_REFUSALS = 5

#: The fields of an alert that change from try to try. They are left out, so that each has the same body.
_NOT_SENT = ("delivery", "attempts", "error")
_AS_FIRST_RAISED = {"state": "firing", "repeats": 0, "resolved": None}
_SUM_UP = """UPDATE alerts SET (delivery, error) = (
    SELECT CASE min(is_given_up) WHEN 0 THEN 'pending' WHEN 1 THEN 'failed' ELSE 'sent' END, max(error)
    FROM deliveries WHERE seq = ?1) WHERE seq = ?1"""


class Delivery(NamedTuple):
    id: int
    sender: str
    attempts: int
    alert: AlertRow  #: as the receiver is to get it


class DeliveryBacklog(NamedTuple):
    """The deliveries that one `[alerts.NAME]` has still to make, or has given up."""

    sender: str
    n_deliveries: int
    oldest: float  #: when the first of them was added, in seconds since the epoch
    newest: float
    error: str | None  #: why one of them was not taken


class Undelivered(NamedTuple):
    n_pending: int  #: still to be sent
    n_failed: int  #: given up


def delivery_backlogs(reader: Reader, delivery: Literal["pending", "failed"]) -> dict[str, DeliveryBacklog]:
    """The backlog of each sender that has such deliveries, by its name."""
    query = """SELECT sender, count(*), min(created), max(created), max(error) FROM deliveries
        WHERE is_given_up = ? GROUP BY sender"""
    backlogs = [DeliveryBacklog(*values) for values in reader.query(query, [delivery == "failed"])]
    return {backlog.sender: backlog for backlog in backlogs}


def count_undelivered(reader: Reader) -> Undelivered:
    query = (
        "SELECT count(*) FILTER (WHERE NOT is_given_up), count(*) FILTER (WHERE is_given_up) FROM deliveries"
    )
    return Undelivered(*reader.query(query)[0])


def next_pending(
    reader: Reader, receiver: str, senders: Collection[str], *, keeps_order: bool
) -> Delivery | None:
    """The oldest of those with the fewest tries, so that one which is never taken blocks no other.

    With `keeps_order`, a delivery waits for the earlier ones of its sender about the same entity.
    """
    query = """SELECT id, sender, attempts, seq, is_resolution
        FROM deliveries AS own INDEXED BY next_deliveries
        WHERE NOT is_given_up AND receiver = ?1 AND sender IN (SELECT value FROM json_each(?2))
        AND NOT (?3 AND EXISTS (SELECT 1 FROM deliveries INDEXED BY deliveries_by_entity
            WHERE sender = own.sender AND receiver = ?1 AND entity IS own.entity AND id < own.id
            AND NOT is_given_up))
        ORDER BY attempts, id LIMIT 1"""
    with reader.consistent():
        rows = reader.query(query, [receiver, json.dumps(list(senders)), keeps_order])
        if not rows:
            return None
        id, sender, attempts, seq, is_resolution = rows[0]
        stored = raised.with_seq(reader, seq)
    alert = {name: value for name, value in stored.items() if name not in _NOT_SENT}
    return Delivery(id, sender, attempts, alert if is_resolution else alert | _AS_FIRST_RAISED)


def add(store: TableWriter, sender: str, receivers: Sequence[str], episode: Episode, now: float) -> None:
    """Has the receivers told of the episode's state. `now` is in seconds since the epoch."""
    if not receivers:
        return
    insert = """INSERT INTO deliveries (seq, sender, receiver, entity, is_resolution, created)
        VALUES (?, ?, ?, ?, ?, ?)"""
    rows = [(episode.seq, sender, each, episode.entity, not episode.is_firing, now) for each in receivers]
    with store.transaction() as connection:
        connection.executemany(insert, rows)
        connection.execute(_SUM_UP, [episode.seq])


def record_attempt(store: TableWriter, id: int, outcome: Outcome, error: str | None) -> None:
    """Stores how a try ended. The delivery stays pending unless it was sent or is given up."""
    update = """UPDATE deliveries SET attempts = attempts + 1, error = ?2, n_refusals = n_refusals + ?3,
        is_given_up = ?3 AND n_refusals + 1 >= ?4 WHERE id = ?1 RETURNING seq, receiver"""
    with store.transaction() as connection:
        for seq, receiver in store.query(update, [id, error, outcome == "refused", MOST_REFUSALS]):
            if outcome == "sent":  # a resolution also stands for a firing that was given up
                delete = "DELETE FROM deliveries WHERE seq = ? AND +receiver = ? AND id <= ?"
                connection.execute(delete, [seq, receiver, id])
            connection.execute("UPDATE alerts SET attempts = attempts + 1 WHERE seq = ?", [seq])
            connection.execute(_SUM_UP, [seq])


def follow_receivers(store: TableWriter, sender: str, receivers: Collection[str], since: float) -> None:
    """Gives up the deliveries for any other receivers, and gives one more try to these' from `since` on."""
    retry = """UPDATE deliveries SET is_given_up = 0 WHERE sender = ?1 AND is_given_up
        AND receiver IN (SELECT value FROM json_each(?2)) AND created >= ?3 RETURNING seq"""
    give_up = """UPDATE deliveries SET is_given_up = 1, error = receiver || ' is no longer configured'
        WHERE sender = ?1 AND NOT is_given_up AND receiver NOT IN (SELECT value FROM json_each(?2))
        RETURNING seq"""
    names = json.dumps(list(receivers))
    with store.transaction() as connection:
        changed = store.query(retry, [sender, names, since]) + store.query(give_up, [sender, names])
        connection.executemany(_SUM_UP, changed)
