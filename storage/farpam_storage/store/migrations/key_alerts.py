"""Step 5: which occurrences have had their alert, who delivers an alert, and how wide events are."""

import ast
import json
import re
import sqlite3
from collections import defaultdict
from typing import Any

import numpy as np

_READING = np.dtype([("time", "<i8"), ("value", "<f8"), ("source", "<i8"), ("band", "u1")])
#: A crossing within a hole moves to its end. One of a rate of change may move so many readings further.
_FURTHER_READINGS = 2

_STATEMENTS = (
    "ALTER TABLE alerts ADD COLUMN sender TEXT",  # the name that its [alerts.NAME] has now
    "ALTER TABLE alerts ADD COLUMN n_refusals INTEGER NOT NULL DEFAULT 0",
    "UPDATE alerts SET sender = name",
    "DROP INDEX pending_alerts",
    "CREATE INDEX pending_alerts ON alerts (sender, attempts, seq) WHERE delivery = 'pending'",
    "CREATE INDEX failed_alerts ON alerts (sender) WHERE delivery = 'failed'",
    "CREATE INDEX alerts_by_time ON alerts (ticks)",
    """CREATE TABLE alerted (                    -- an occurrence that has had its alert
        id INTEGER PRIMARY KEY,
        name TEXT NOT NULL,
        entity TEXT NOT NULL,
        label TEXT NOT NULL,                     -- what was predicted, or empty
        first INTEGER NOT NULL,                  -- its first and last time, in ticks
        last INTEGER NOT NULL,
        known_until INTEGER NOT NULL             -- its events cannot turn out to be later than this
    )""",
    "CREATE INDEX alerted_by_entity ON alerted (name, entity, last)",
    "CREATE INDEX alerted_by_time ON alerted (last)",
    """CREATE TABLE wide_stretches (             -- those with events whose times are not exact
        stretch INTEGER PRIMARY KEY,
        widest INTEGER NOT NULL                  -- no event's span is longer
    )""",
    "INSERT INTO wide_stretches SELECT stretch, max(span) FROM stored_events WHERE span GROUP BY stretch",
)


def key_alerts(connection: sqlite3.Connection) -> None:
    for statement in _STATEMENTS:
        connection.execute(statement)
    for name, text in connection.execute("SELECT name, state FROM alert_states").fetchall():
        state = json.loads(text)
        state |= _spelled_out(state["subject"])  # makes the subject a list
        connection.execute("UPDATE alert_states SET state = ? WHERE name = ?", [json.dumps(state), name])
        _note_alerted(connection, name, state["subject"])


def _note_alerted(connection: sqlite3.Connection, name: str, subject: list[str]) -> None:
    """Fills `alerted` from the alerts that were raised under a name, unless it had another pattern then."""
    kind, target = subject[:2]
    own_event = "$.details.witness[0].event" if kind == "absence" else "$.details.witness[#-1].event"
    query = """SELECT entity, ticks, json_extract(body, '$.details.event'), json_extract(body, ?4)
        FROM alerts WHERE name = ?1 AND entity IS NOT NULL AND json_extract(body, '$.kind') = ?2
        AND (?2 = 'prediction' OR json_extract(body, '$.details.pattern') = ?3)"""
    times: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for entity, ticks, predicted, label in connection.execute(query, [name, kind, target, own_event]):
        times[entity, predicted or "", label or ""].append(ticks)
    insert = "INSERT INTO alerted (name, entity, label, first, last, known_until) VALUES (?, ?, ?, ?, ?, ?)"
    for (entity, predicted, label), own in times.items():
        readings = _reading_times(connection, entity, label)
        for ticks in own:
            # The event was drawn between two readings. If that was a hole, it is about to move to the second.
            place = readings.searchsorted(ticks)
            following = readings[place : place + 1 + _FURTHER_READINGS].tolist() or [ticks]
            connection.execute(insert, [name, entity, predicted, ticks, following[0], following[-1]])


def _reading_times(connection: sqlite3.Connection, entity: str, label: str) -> np.ndarray:
    """The times of the readings from which an entity's events with this label are derived, if they are."""
    query = """SELECT readings FROM reading_blocks WHERE series IN
        (SELECT id FROM reading_series WHERE entity = ? AND instr(?, signal || ':') = 1)"""
    blocks = [np.frombuffer(rows, _READING)["time"] for (rows,) in connection.execute(query, [entity, label])]
    return np.unique(np.concatenate([np.empty(0, np.int64), *blocks]))


def _spelled_out(subject: str) -> dict[str, Any]:
    """The fields that take the place of an old subject, which says what an alert watches for.

    That was a line of text, with Python's notation for a tuple of globs or a dict of options.
    """
    kind, _, target = subject.partition(" ")
    if kind == "prediction":
        return {"subject": [kind, *ast.literal_eval(target)]}
    if kind == "support" and (parts := re.fullmatch(r"(.+?) [\w-]+ (\{(?:'.*)?\})", target, re.DOTALL)):
        constraints = {"min_events": 1, "clock": "time", "ties": "any"} | ast.literal_eval(parts[2])
        return {"subject": [kind, parts[1]], "rules": constraints}
    return {"subject": [kind, target]}
