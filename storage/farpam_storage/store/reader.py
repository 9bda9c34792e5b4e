"""Reads the store, from any process, while the daemon writes or is stopped."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from farpam_core.data.arrays import Int64s
from farpam_core.data.events import Events
from farpam_core.data.present import N_LATEST, last_past_tick, latest_times, present
from farpam_core.data.scope import narrowed
from farpam_core.options.mining import EVERYTHING, Scope
from farpam_core.times import TICK_LIMIT, Duration
from farpam_storage.state import State
from farpam_storage.store import database, given, log
from farpam_storage.store.origins import configured_name
from farpam_storage.store.rows import to_events
from farpam_storage.store.scoped import ScopedRows
from farpam_storage.store.series.lookups import ReadingLookups

#: Part of the format, since hashes are stored.
_DIGEST_BYTES = 16


@dataclass(frozen=True)
class StoreStatus:
    position: int
    n_events: int  #: distinct, those of provisional lines included
    n_provisional: int  #: last lines that may still grow
    n_duplicates: int  #: events and readings that came again
    n_rejected: int
    n_expired: int  #: events that `retention` deleted or turned away
    n_files: int  #: in the inbox, and read
    n_readings: int
    n_levels: int  #: rows that `Reader.levels` has in all
    dated: bool | None  #: None until something is stored
    timezone: str
    retained_from: int | None  #: in ticks


class Notice(NamedTuple):
    """A file that is not being read. One that is held waits for other options or for more rows."""

    file: str
    kind: Literal["held", "skipped"]
    reason: str


class Reader:
    """For one thread at a time. Each call sees the store at one moment, and leaves no cursor open."""

    def __init__(self, state: State, connection: sqlite3.Connection | None = None) -> None:
        """The writer passes its own `connection`. Otherwise one is opened that can only read."""
        self.state = state
        self.connection = connection or database.open_for_reading(state)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()

    @contextmanager
    def consistent(self) -> Iterator[sqlite3.Connection]:
        """Makes several calls see the same moment. Keep it short: the write-ahead log grows meanwhile."""
        with database.explained(self.state.database):
            if self.connection.in_transaction:
                yield self.connection
                return
            self.connection.execute("BEGIN")
            try:
                yield self.connection
            finally:
                self.connection.rollback()

    # For the other modules of the store.

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Runs one statement, and returns all its rows."""
        try:
            return self.connection.execute(sql, parameters).fetchall()
        except sqlite3.Error:
            with database.explained(self.state.database):  # entered only now, to keep small queries quick
                raise

    def value(self, sql: str, parameters: Sequence[Any] = ()) -> Any:
        """The first value of the first row, or None."""
        rows = self.query(sql, parameters)
        return rows[0][0] if rows else None

    def digest(self, text: str) -> bytes:
        """A hash of the text under the store's own key, which is kept where the text itself must not be."""
        data = text.encode(errors="surrogatepass")
        return blake2b(data, digest_size=_DIGEST_BYTES, key=self._secret).digest()

    @cached_property
    def _secret(self) -> bytes:
        return bytes(self.value("SELECT secret FROM store"))

    # The store as a whole.

    def status(self) -> StoreStatus:
        with self.consistent() as connection:
            query = "SELECT timezone, retained_from, n_expired FROM store"
            timezone, retained_from, n_expired = self.query(query)[0]
            return StoreStatus(
                position=self.position(),
                n_events=self.n_events(),
                n_provisional=self.value("SELECT count(*) FROM tails WHERE is_provisional"),
                n_duplicates=self.value("SELECT coalesce(sum(n_duplicates), 0) FROM sources"),
                n_rejected=self.n_rejects(),
                n_expired=n_expired,
                n_files=self.value("SELECT count(*) FROM places WHERE status = 'read'"),
                n_readings=self.n_readings(),
                n_levels=ReadingLookups(connection).n_levels(),
                dated=self.kind_of_time(),
                timezone=timezone,
                retained_from=retained_from,
            )

    def n_events(self) -> int:
        return int(self.value("SELECT sum(n_events) FROM stretches"))

    def n_readings(self) -> int:
        with self.consistent() as connection:
            return ReadingLookups(connection).n_readings()

    def n_rejects(self, is_past: bool = False) -> int:
        """The current rejects or the past ones, whether they are listed or only counted. See rejects.py."""
        return int(self.value("SELECT total(max(n_unlisted, 1)) FROM rejects WHERE is_past = ?", [is_past]))

    def kind_of_time(self) -> bool | None:
        """True for dates, False for plain numbers, and None if nothing was ever stored."""
        dated = self.value("SELECT dated FROM store")
        return None if dated is None else bool(dated)

    def is_dated(self) -> bool:
        """Whether the times are dates. Those of an empty store are not."""
        return bool(self.kind_of_time())

    def needs_scrub(self) -> bool:
        """Whether a forgotten entity's bytes may still be in unused parts of the database's file."""
        return bool(self.value("SELECT needs_scrub FROM store"))

    def notices(self) -> list[Notice]:
        """The files that are held or skipped, by name."""
        query = "SELECT name, status, reason FROM places WHERE name != '' ORDER BY name"
        return [Notice(*row) for row in self.query(query)]

    def levels(self, most: int | None = None) -> list[dict[str, Any]]:
        """The learned levels of the series, as `ReadingLookups.levels` lists them."""
        with self.consistent() as connection:
            return ReadingLookups(connection).levels(most)

    # Events.

    def events(
        self, since: int | None = None, entity: str | None = None, scope: Scope = EVERYTHING
    ) -> Events:
        """The events in scope, provisional ones too: all, or those from `since` on, or of one entity."""
        with self.consistent() as connection:
            scoped = self._scoped_rows(scope, since=since)
            if entity is not None:
                scoped.keep_to(entity)
            parts = map(scoped.rows_in, scoped.buckets())
            return self.in_zone(to_events(connection, parts, self.is_dated()))

    def in_scope(self, events: Events, scope: Scope) -> Events:
        """Those of some stored events that are in scope now. The cost follows their number."""
        events = narrowed(self.in_zone(events), scope)
        if not scope.sources:
            return events
        with self.consistent() as connection:
            return events.take(given.among(connection, events, scope.sources)).compact()

    def _scoped_rows(self, scope: Scope, since: int | None = None, until: int = TICK_LIMIT) -> ScopedRows:
        """The rows of a scope with midpoints from `since` to `until`, both included."""
        start, stop = self.ticks_of(scope) if self.n_events() else (-TICK_LIMIT, TICK_LIMIT)
        if since is not None:
            start = max(start, since)
        return ScopedRows(self.connection, scope, start, min(stop, until + 1))

    def entity_names(self) -> list[str]:
        return [name for (name,) in self.query("SELECT name FROM entities")]

    def source_names(self) -> list[str]:
        """Those of the sources that the store knows, whether or not they are still configured."""
        names = (configured_name(name) for (name,) in self.query("SELECT name FROM sources"))
        return list(dict.fromkeys(names))

    def in_zone(self, events: Events) -> Events:
        """The same events, with the time zone of the store."""
        return replace(events, timezone=self.value("SELECT timezone FROM store"))

    # The change log.

    def position(self) -> int:
        """A number that rises whenever the events change. It is 0 before the first."""
        with database.explained(self.state.database):
            return log.position(self.connection)

    def changes(self, position: int) -> log.LoggedChanges | None:
        """What has changed since, or None if the log no longer goes back that far: read `events` again."""
        with self.consistent() as connection:
            changes = log.read(connection, position, self.is_dated())
            if changes is None:
                return None
            return replace(changes, added=self.in_zone(changes.added))

    def log_weight_since(self, position: int) -> int | None:
        """About how many events have changed since, or None if the log no longer goes back that far."""
        with self.consistent() as connection:
            return log.weight_since(connection, position)

    # Times.

    def ticks_of(self, scope: Scope) -> tuple[int, int]:
        """As `Scope.ticks`. An empty store has no kind of time yet, and takes any range for all time."""
        if not scope.has_times or self.kind_of_time() is None:
            return -TICK_LIMIT, TICK_LIMIT
        return scope.ticks(self.is_dated(), self.value("SELECT timezone FROM store"))

    def retained_from(self) -> int:
        """The time before which `retention` has deleted events, or is about to. Else the earliest tick."""
        return int(self.value("SELECT coalesce(retained_from, ?) FROM store", [-TICK_LIMIT]))

    def present(self, look_back: int, scope: Scope = EVERYTHING) -> int | None:
        """The latest time that is neither in the future nor stray, as `farpam_core.data.present` defines it.

        `look_back` is the length of time, in ticks, that the caller will count back from it.
        """
        with self.consistent():
            return present(self._latest_times(scope), self.is_dated(), look_back)

    def horizon_start(self, horizon: Duration | None, scope: Scope = EVERYTHING) -> int | None:
        """The first midpoint within the horizon; None without a horizon or a present."""
        if horizon is None:
            return None
        now = self.present(horizon.ticks, scope)
        if now is None:
            return None
        return now - horizon.ticks

    def needed_from(self, horizon: Duration | None, scope: Scope = EVERYTHING) -> int | None:
        """The time from which events must be loaded for a horizon, or None for all of them.

        That may be before `horizon_start`, since it covers the times that decide what the present is.
        """
        if horizon is None:
            return None
        with self.consistent():
            times = self._latest_times(scope)
            now = present(times, self.is_dated(), horizon.ticks)
        if now is None:
            return None
        return min(now - horizon.ticks, int(times[0]))

    def _latest_times(self, scope: Scope) -> Int64s:
        """The midpoints that the present of a scope depends on, in order."""
        now = last_past_tick(self.is_dated())
        scoped = self._scoped_rows(scope, until=now)
        times = np.empty(0, np.int64)
        for bucket in reversed(scoped.buckets()):
            times = np.append(times, scoped.midpoints_in(bucket))
            times = latest_times(times, now, N_LATEST)
            if len(times) == N_LATEST:
                break
        return times
