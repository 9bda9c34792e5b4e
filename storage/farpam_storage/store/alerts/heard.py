"""What some sources have given: under which names, and when each entity reported. No sources means all.

A *report* is a reading, or an event that was not derived from readings.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.data.events import Events
from farpam_core.signals.derive import Derived
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.readings import Readings
from farpam_storage.store import given
from farpam_storage.store.alerts.recent import BUCKETS_REACHING
from farpam_storage.store.origins import DERIVED, posted
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import numbers_in, select, to_events
from farpam_storage.store.series import stored
from farpam_storage.store.series.lookups import ReadingLookups
from farpam_storage.store.series.recipes import options_of
from farpam_storage.store.series.replayed import derive_stored

#: An unfinished line of readings has only derived events.
_IS_REPORT = f"giver != {DERIVED} AND -giver NOT IN (SELECT stream FROM tails WHERE has_readings)"
_PROVISIONAL = "SELECT stream FROM tails WHERE is_provisional"


def has_heard_from(reader: Reader, sources: Sequence[str]) -> bool:
    return any(_is_among(name, sources) for name in _sources_with_data(reader))


def has_posts_of(reader: Reader, sources: Sequence[str]) -> bool:
    """Whether any of their rows came from no file."""
    names = [name for name in _sources_with_data(reader) if name.endswith(posted(""))]
    return any(_is_among(name, sources) for name in names)


def entities(reader: Reader, sources: Sequence[str]) -> set[str]:
    query = f"SELECT DISTINCT entity FROM reading_series WHERE {stored.is_fed_by(_origins(reader, sources))}"
    return _names(reader, "entities", "entity", sources) | {name for (name,) in reader.query(query)}


def labels(reader: Reader, sources: Sequence[str]) -> set[str]:
    return _names(reader, "labels", "label", sources)


def signals_with_options(reader: Reader, sources: Sequence[str]) -> list[tuple[str, SignalOptions]]:
    """The signals of numbers, each with the options by which its events are derived."""
    is_fed = stored.is_fed_by(_origins(reader, sources))
    query = f"SELECT DISTINCT signal, recipe FROM reading_series WHERE NOT is_state AND {is_fed}"
    return [(signal, options_of(recipe)) for signal, recipe in reader.query(query)]


def readings(
    reader: Reader,
    sources: Sequence[str],
    signals: Sequence[str] | None = None,
    last_ticks: int | None = None,
) -> Iterator[Readings]:
    """As `stored_readings` gives them."""
    return stored.stored_readings(reader.connection, signals, _origins(reader, sources), last_ticks)


def derived(reader: Reader, sources: Sequence[str], entities: Sequence[str]) -> Iterator[Derived]:
    """As `derive_stored` gives them, all from one moment of the store."""
    with reader.consistent() as connection:
        timezone = reader.value("SELECT timezone FROM store")
        yield from derive_stored(connection, entities, _origins(reader, sources), timezone)


def some_reading_times(reader: Reader) -> Int64s:
    """The times of each series' first reading and of its last few, and some between."""
    (firsts,) = reader.query("SELECT group_concat(first) FROM reading_series")[0]
    return np.concatenate([numbers_in(firsts), *ReadingLookups(reader.connection).times()])


def reported_events(reader: Reader, sources: Sequence[str], since: int) -> Events:
    """The events that are reports, from about that time on."""
    clauses = f"""FROM stored_events WHERE stretch = ? AND {_IS_REPORT}
        AND {given.condition(reader.connection, sources)}"""
    with reader.consistent() as connection:
        buckets = reader.query(BUCKETS_REACHING, [since])
        parts = (select(connection, clauses, bucket)[0] for bucket in buckets)
        return reader.in_zone(to_events(connection, parts, reader.is_dated()))


def last_reports(reader: Reader, sources: Sequence[str], since: int, until: int) -> list[tuple[str, int]]:
    """Entities with times up to `until`: among them each one's last reading, and last event from `since`.

    A name that only an unfinished line has is left out. The journal of readings must be empty.
    """
    of_events = f"""SELECT name, time FROM entities JOIN (
        SELECT entity, max(earliest + (span >> 1)) AS time FROM stored_events
        WHERE stretch IN ({BUCKETS_REACHING}) AND earliest <= ?2 AND {_IS_REPORT}
        AND {given.condition(reader.connection, sources)}
        GROUP BY entity HAVING max(-giver NOT IN ({_PROVISIONAL}))) ON id = entity"""
    origins = _origins(reader, sources)
    is_own = "TRUE" if origins is None else f"source IN ({', '.join(map(str, origins))})"
    spans = f"FROM reading_spans AS span JOIN reading_series ON id = series WHERE {is_own}"
    of_readings = f"""SELECT entity, max(span.last) {spans} AND span.last <= ?
        GROUP BY entity HAVING max(-source NOT IN ({_PROVISIONAL}))"""
    reports = reader.query(of_events, [since, until]) + reader.query(of_readings, [until])

    with_later = [
        name for (name,) in reader.query(f"SELECT DISTINCT signal {spans} AND span.last > ?", [until])
    ]
    for part in readings(reader, sources, with_later, last_ticks=0) if with_later else ():
        kept = part.take(part.time <= until)
        reports += zip(kept.entity.tolist(), kept.time.tolist(), strict=True)
    return reports


def _origins(reader: Reader, sources: Sequence[str]) -> list[int] | None:
    return given.origins(reader.connection, sources) if sources else None


def _sources_with_data(reader: Reader) -> list[str]:
    return [name for (name,) in reader.query("SELECT name FROM sources WHERE has_data")]


def _is_among(stored_name: str, sources: Sequence[str]) -> bool:
    return not sources or stored_name.removesuffix(posted("")) in sources


def _names(reader: Reader, table: str, column: str, sources: Sequence[str]) -> set[str]:
    """For some of the sources, this reads every event."""
    query = f"SELECT name FROM {table}"
    if sources:
        is_given = given.condition(reader.connection, sources)
        query += f" WHERE id IN (SELECT {column} FROM stored_events WHERE {is_given})"
    return {name for (name,) in reader.query(query)}
