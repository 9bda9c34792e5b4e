"""The latest reports of each source: as many as show its rhythm, and few more.

A *report* is a reading, or an event that was not derived from readings.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.data.present import latest_times
from farpam_core.data.rhythm import MOST_GAPS, least_gap
from farpam_core.signals.conditions.detect import NAMES
from farpam_core.signals.readings import Readings
from farpam_storage.store import given, origins
from farpam_storage.store.alerts import heard
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import MIDPOINT, numbers_in

#: The label of a condition or a crossing, with its signal as the group.
_LABEL_OF_NUMBERS = re.compile(rf"(.*):(?:{'|'.join(NAMES)}|up\d+|down\d+|band\d+:(?:start|end))", re.DOTALL)


def sources_with_data(reader: Reader, sources: Sequence[str]) -> list[str]:
    """Those of these sources, or of all, that have given any."""
    return [name for name in sources or reader.source_names() if heard.has_heard_from(reader, [name])]


def derived_labels(reader: Reader, labels: Sequence[str]) -> set[str]:
    """Those of the labels that the stored readings can give."""
    query = "SELECT DISTINCT signal, is_state, states FROM reading_series"
    signals_of_numbers = set()
    derived: set[str] = set()
    for signal, is_state, states in reader.query(query):
        if is_state:
            derived.update(f"{signal}:{state}" for state in json.loads(states))
        else:
            signals_of_numbers.add(signal)
    for label in labels:
        match = _LABEL_OF_NUMBERS.fullmatch(label)
        if match and match[1] in signals_of_numbers:
            derived.add(label)
    return derived.intersection(labels)


def latest_readings(reader: Reader, source: str, until: int) -> Readings:
    """A source's last blocks of readings up to a time. There may be later ones among them."""
    # A series can go on after the time, or after this source has stopped feeding it.
    query = """SELECT max(1 + (SELECT max(first) FROM reading_blocks WHERE series = id) - (
            SELECT max(first) FROM reading_blocks WHERE series = id AND first <= min(span.last, ?1)))
        FROM reading_spans AS span JOIN reading_series ON id = span.series
        WHERE source IN (SELECT value FROM json_each(?2)) AND reading_series.last > min(span.last, ?1)"""
    own = given.origins(reader.connection, [source])
    last_ticks = reader.value(query, [until, json.dumps(own)]) or 0
    return Readings.concat(list(heard.readings(reader, [source], last_ticks=last_ticks)))


class SourceTimes:
    """The latest times at which a source reported, up to `until`."""

    def __init__(self, until: int, dated: bool) -> None:
        self.last: int | None = None
        #: In order. Dates are rounded down to seconds, or a busy source would never show a gap.
        self.times: Int64s = np.empty(0, np.int64)
        self._until = until
        self._step = least_gap(dated)

    def add(self, times: Int64s) -> None:
        times = times[times <= self._until]
        if not len(times):
            return
        last = int(times.max())
        self.last = last if self.last is None else max(self.last, last)
        rounded = times - times % self._step
        self.times = latest_times(np.append(self.times, rounded), self._until, MOST_GAPS + 1)

    def needs_times_before(self, time: int) -> bool:
        return len(self.times) <= MOST_GAPS or bool(self.times[0] < time)


def times_by_source(reader: Reader, readings: Mapping[str, Readings], until: int) -> dict[str, SourceTimes]:
    """For each source of `readings`, the times of those and of its events.

    It steps back through the buckets once for all, and stops when each source has enough.
    """
    by_source = {source: SourceTimes(until, reader.is_dated()) for source in readings}
    by_origin: dict[int, SourceTimes] = {}
    for source, times in by_source.items():
        times.add(readings[source].time)
        by_origin |= dict.fromkeys(_origins_of_reports(reader, source), times)
    for origin, midpoints in _midpoints_by_origin(reader, "other_givers WHERE TRUE", list(by_origin)):
        by_origin[origin].add(midpoints)
    query = "SELECT id, start FROM stretches WHERE n_events AND start <= ? ORDER BY start DESC"
    stop = until + 1
    for bucket, start in reader.query(query, [until]):
        wanted = [origin for origin, times in by_origin.items() if times.needs_times_before(stop)]
        if not wanted:
            break
        rows = f"stored_events WHERE stretch = {bucket}"
        for origin, midpoints in _midpoints_by_origin(reader, rows, wanted):
            by_origin[origin].add(midpoints)
        stop = start
    return by_source


def _origins_of_reports(reader: Reader, source: str) -> list[int]:
    """Those of its files and posts, and of its unfinished lines of events."""
    finished = given.origins(reader.connection, [source])
    query = "SELECT stream FROM tails WHERE NOT has_readings AND source IN (SELECT value FROM json_each(?))"
    files = reader.query(query, [json.dumps(finished)])
    return finished + [origins.of_unfinished_line(file_id) for (file_id,) in files]


def _midpoints_by_origin(reader: Reader, rows: str, wanted: list[int]) -> Iterator[tuple[int, Int64s]]:
    """`rows` is a table of events with a WHERE clause."""
    query = f"""SELECT giver, group_concat({MIDPOINT}) FROM {rows}
        AND giver IN ({",".join(map(str, wanted))}) GROUP BY giver"""
    for origin, midpoints in reader.query(query):
        yield origin, numbers_in(midpoints)
