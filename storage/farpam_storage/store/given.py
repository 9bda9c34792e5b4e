"""Which of the configuration's sources gave an event.

A source's origins (see origins.py) are those of its files, of its posts, and of its files' unfinished lines.
It gave the events that have one of these, in `stored_events` or in `other_givers`. It also gave all that
are derived from a series in which it has readings, whatever other sources feed that series.
"""

import json
import sqlite3
from collections.abc import Sequence

import numpy as np

from farpam_core.data.arrays import Bools
from farpam_core.data.events import Events
from farpam_storage.store.origins import DERIVED, configured_name, posted
from farpam_storage.store.rows import ID, KEY, NameTable, numbers_in, to_rows

#: The events that `among` looks up with one statement.
_EVENTS_AT_ONCE = 500

_STORED_KEY = ", ".join(f"stored_events.{column}" for column in KEY.split(", "))
_OTHER_KEY = ", ".join(f"other.{column}" for column in KEY.split(", "))
#: Any other unfinished line's origin is that of events which were derived with its help.
_LINES_OF_EVENTS = "SELECT -stream FROM tails WHERE NOT has_readings"
#: What follows the signal and the colon in a label.
_KIND = "substr(its_label.name, length(its_series.signal) + 2)"
#: The series from which the row can be derived. Its label is SIGNAL:KIND, where a signal, a state or a band
#: may itself hold colons. The BETWEEN only lets SQLite use the index.
_ITS_SERIES = f"""SELECT its_series.id FROM entities AS its_entity
    CROSS JOIN labels AS its_label CROSS JOIN reading_series AS its_series
    WHERE its_entity.id = stored_events.entity AND its_label.id = stored_events.label
    AND its_series.entity = its_entity.name
    AND its_series.signal BETWEEN substr(its_label.name, 1, instr(its_label.name, ':') - 1) AND its_label.name
    AND its_label.name = its_series.signal || ':' || {_KIND}
    AND iif(
        its_series.is_state,
        {_KIND} IN (SELECT value FROM json_each(its_series.states)),
        NOT instr({_KIND}, ':') OR {_KIND} GLOB 'band[0-9]*:*')"""


def origins(connection: sqlite3.Connection, sources: Sequence[str]) -> list[int]:
    """The origins of these sources' files and posts."""
    return [origin for (origin,) in connection.execute(_finished_origins(connection, sources))]


def condition(connection: sqlite3.Connection, sources: Sequence[str]) -> str:
    """SQL for whether one of the sources gave a row of `stored_events`, which must have no alias.

    It has no parameters, and stays right as the store changes. For no sources it is always true.
    """
    if not sources:
        return "TRUE"
    own = _all_origins(connection, sources)
    is_fed = f"""EXISTS ({_ITS_SERIES} AND EXISTS (
        SELECT 1 FROM reading_spans WHERE series = its_series.id AND +source IN ({own})))"""

    def gives(origin: str) -> str:
        is_derived = f"{origin} <= {DERIVED} AND {origin} NOT IN ({_LINES_OF_EVENTS})"
        return f"({origin} IN ({own}) OR {is_derived} AND {is_fed})"

    # The first EXISTS is worked out once, and saves a search for each row in most stores.
    return f"""({gives("stored_events.giver")} OR EXISTS (SELECT 1 FROM other_givers) AND EXISTS (
        SELECT 1 FROM other_givers AS other WHERE ({_OTHER_KEY}) = ({_STORED_KEY})
        AND {gives("+other.giver")}))"""


def among(connection: sqlite3.Connection, events: Events, sources: Sequence[str]) -> Bools:
    """Which of these events are stored, and were given by one of the sources; or by any, if none is named."""
    is_given = np.zeros(len(events), np.bool_)
    if not len(events):
        return is_given
    rows = to_rows(
        events, NameTable(connection, "entities"), NameTable(connection, "labels"), add_names=False
    )
    ids = np.array(rows.ids, object)[rows.values[:, ID]]
    asked = np.column_stack([rows.values[:, :ID], ids, np.arange(len(rows))])
    is_of_sources = condition(connection, sources)
    for start in range(0, len(asked), _EVENTS_AT_ONCE):
        some = asked[start : start + _EVENTS_AT_ONCE]
        tuples = ",".join(["(?,?,?,?,?,?)"] * len(some))
        query = f"""SELECT group_concat(column6) FROM (VALUES {tuples}) CROSS JOIN stored_events
            WHERE stretch = (
                SELECT id FROM stretches WHERE start <= column3 + (column4 >> 1) ORDER BY start DESC LIMIT 1)
            AND ({_STORED_KEY}) = (column1, column2, column3, column4, column5) AND {is_of_sources}"""
        found = connection.execute(query, some.ravel().tolist()).fetchall()[0][0]
        is_given[numbers_in(found)] = True
    return is_given


def source_of(connection: sqlite3.Connection, origin: int) -> str | None:
    """The name of an origin's source. None for `DERIVED`, and for the line of a file that is not known."""
    query = """SELECT name FROM sources WHERE id = iif(?1 > 0, ?1,
        (SELECT source FROM tails WHERE stream = -?1 UNION ALL SELECT source FROM streams WHERE id = -?1))"""
    rows = connection.execute(query, [origin]).fetchall()
    return configured_name(rows[0][0]) if rows else None


def fed_otherwise(
    connection: sqlite3.Connection, series_ids: Sequence[int], source: str, origin: int
) -> set[int]:
    """Those of the series that the source feeds under another origin than this one."""
    query = f"""SELECT series FROM reading_spans WHERE series IN (SELECT value FROM json_each(?))
        AND source != ? AND +source IN ({_all_origins(connection, [source])})"""
    return {series for (series,) in connection.execute(query, [json.dumps(series_ids), origin])}


def _finished_origins(connection: sqlite3.Connection, sources: Sequence[str]) -> str:
    """A query for the origins of the sources' files and posts."""
    names = json.dumps([*sources, *map(posted, sources)])
    (literal,) = connection.execute("SELECT quote(?)", [names]).fetchall()[0]
    return f"SELECT id FROM sources WHERE name IN (SELECT value FROM json_each({literal}))"


def _all_origins(connection: sqlite3.Connection, sources: Sequence[str]) -> str:
    """A query for those, and for the origins of their unfinished lines."""
    finished = _finished_origins(connection, sources)
    return f"{finished} UNION ALL SELECT -stream FROM tails WHERE tails.source IN ({finished})"
