"""A store of readings to feed, for the tests of what it derives."""

import sqlite3

import pytest

from farpam_core.signals.derive import derive
from farpam_core.signals.options import SignalOptions
from farpam_storage.store import schema
from farpam_storage.store.series.readings import ReadingStore
from signal_twin import as_set, readings_of

ZONE = "Europe/Dublin"


class Feed:
    """A store of readings in a real file, and the events that its changes add up to."""

    def __init__(self, path, **options):
        self.path, self.options, self.events = path, SignalOptions.parse(options), set()
        self.connection = sqlite3.connect(path)
        for step in schema.STEPS:
            step(self.connection)
        self.restart()

    def restart(self):
        self.connection.commit()
        self.connection.close()
        self.connection = sqlite3.connect(self.path)
        self.connection.execute("PRAGMA synchronous = OFF")
        self.store = ReadingStore(self.connection)

    def apply(self, change):
        added, removed = as_set(change.added), as_set(change.removed)
        assert removed <= self.events
        assert not added & self.events
        self.events = self.events - removed | added
        return change

    def add(self, rows, source=1):
        return self.apply(self.store.add(source, *self.arguments(rows)))

    def arguments(self, rows):
        return readings_of(rows, True, ZONE), self.options

    def settle(self):
        while self.store.has_unsettled():
            self.apply(self.store.settle(self.store.next_to_settle()))
        self.apply(self.store.mark_silence())

    def configure(self, source=1, **options):
        self.options = SignalOptions.parse(options)
        self.store.configure(source, self.options, ZONE)
        self.settle()

    def batch(self, rows):
        return as_set(derive(readings_of(rows, True, ZONE), self.options).events)


@pytest.fixture
def open_feed(tmp_path):
    feeds = []

    def opened(**options):
        feeds.append(Feed(tmp_path / f"{len(feeds)}.db", **options))
        return feeds[-1]

    yield opened
    for feed in feeds:
        feed.connection.close()


def deliveries(rng, rows):
    """The rows as files of any size, some of them repeated, some late, and some picked from all over."""
    rows, files = list(rows), []
    files += [[rows.pop(rng.randrange(len(rows))) for _ in range(rng.randint(1, 4))] for _ in range(12)]
    while rows:
        n_rows = rng.choice([1, 2, 30, 200])
        files.append(rows[:n_rows])
        rows = rows[n_rows:]
    files += rng.sample(files, 5)
    rng.choice([rng.shuffle, list.reverse, lambda files: None])(files)
    return files
