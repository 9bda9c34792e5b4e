"""Gives stored readings back as `Readings`, to any process."""

import json
import sqlite3
from collections.abc import Iterator, Sequence

import numpy as np

from farpam_core.data.events import Texts
from farpam_core.signals.readings import Readings
from farpam_storage.store.series.blocks import READING
from farpam_storage.store.series.journal import journal_readings
from farpam_storage.store.series.series_table import HAS_ID

#: The blocks of one series: all, or from the one before that which holds the time ?2 before its last block.
_BLOCKS = """SELECT readings FROM reading_blocks WHERE series = ?1 AND (?2 IS NULL OR first >= coalesce(
    (SELECT first FROM reading_blocks WHERE series = ?1
        AND first <= (SELECT max(first) FROM reading_blocks WHERE series = ?1) - ?2
        ORDER BY first DESC LIMIT 1 OFFSET 1),
    (SELECT min(first) FROM reading_blocks WHERE series = ?1))) ORDER BY first"""
#: A part is given once it has so many readings.
_READINGS_AT_ONCE = 1_000_000


def stored_readings(
    connection: sqlite3.Connection,
    signals: Sequence[str] | None = None,
    origins: Sequence[int] | None = None,
    last_ticks: int | None = None,
    ids: Sequence[int] | None = None,
) -> Iterator[Readings]:
    """The readings in parts, each with whole series. Some may be repeated, and those of states have NaN.

    It gives those of these signals and origins, or by default of all signals and all finished rows.
    With `last_ticks`, it may give only so much of each series' end, and a block's readings before that.
    With `ids`, it gives only those series.
    """
    wanted = None if signals is None else set(signals)
    query = f"SELECT id, entity, signal, is_state, dated FROM reading_series WHERE {is_fed_by(origins)}"
    parameters = []
    if ids is not None:
        query += f" AND {HAS_ID}"
        parameters.append(json.dumps(list(ids)))
    series = connection.execute(f"{query} ORDER BY entity", parameters).fetchall()
    waiting = journal_readings(connection).values()
    members: list[tuple[str, str, bool, bool]] = []
    parts: list[bytes] = []
    n_bytes = 0
    for id, entity, signal, is_state, dated in series:
        if wanted is not None and signal not in wanted:
            continue
        blocks = [block for (block,) in connection.execute(_BLOCKS, [id, last_ticks])]
        blocks += [by_series[id] for by_series in waiting if id in by_series]
        members.append((entity, signal, is_state, dated))
        parts.append(b"".join(blocks))
        n_bytes += len(parts[-1])
        if n_bytes >= _READINGS_AT_ONCE * READING.itemsize:
            yield _as_readings(members, parts, origins)
            members, parts, n_bytes = [], [], 0
    if members:
        yield _as_readings(members, parts, origins)


def is_fed_by(origins: Sequence[int] | None) -> str:
    """A condition in SQL on a series."""
    if origins is None:
        return "TRUE"
    listed = f"SELECT value FROM json_each('{json.dumps(list(origins))}')"
    return f"id IN (SELECT series FROM reading_spans WHERE source IN ({listed}))"


def _as_readings(
    members: list[tuple[str, str, bool, bool]], parts: list[bytes], origins: Sequence[int] | None
) -> Readings:
    entities, names, are_states, are_dated = zip(*members, strict=True)
    rows = np.frombuffer(b"".join(parts), READING)
    member = np.repeat(np.arange(len(parts)), [len(part) // READING.itemsize for part in parts])
    readings = Readings(
        entity=Texts.of(entities).take(member),
        signal=Texts.of(names).take(member),
        time=rows["time"].astype(np.int64),
        value=np.where(np.array(are_states, np.bool_)[member], np.nan, rows["value"]),
        dated=bool(are_dated[0]),
    )
    return readings.take(rows["origin"] > 0 if origins is None else np.isin(rows["origin"], origins))
