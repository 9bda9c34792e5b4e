"""An inbox and a store in a scratch folder, with the importer between them."""

import gzip
from contextlib import contextmanager

from farpam_core.options.declare import split_options
from farpam_core.signals.options import SignalOptions
from farpam_core.times import TICKS
from farpam_storage.formats.options import ReadOptions
from farpam_storage.inbox.importer import Importer
from farpam_storage.sources import Source
from farpam_storage.state import State
from farpam_storage.store import rejects
from farpam_storage.store.writer import Store

HEADER = "entity,event,time\n"


def source(name="default", files="*", **options):
    read, signals = split_options(options, ReadOptions, SignalOptions)
    return Source(name, (files,), ReadOptions.parse(read), SignalOptions.parse(signals))


def lines(times, entity="m", label="a"):
    return "".join(f"{entity},{label},{time}\n" for time in times)


def rows_of(events):
    """Sorted (entity, label, earliest, latest, id) in whole units, with any repeats left in."""
    ids = events.id.tolist() if events.id else [""] * len(events)
    times = [(column // TICKS).tolist() for column in (events.earliest, events.latest)]
    return sorted(zip(events.entity.tolist(), events.label.tolist(), *times, ids, strict=True))


class Feed:
    def __init__(self, folder):
        self.inbox = folder / "in"
        self.inbox.mkdir()
        self.state = State(folder / "state")
        self.sources = [source()]
        self.announced = []
        self.start()

    def start(self):
        self.store = Store(self.state)
        self.store.on_added.append(self._note_added)
        self.importer = Importer(self.store, self.inbox, self.sources)

    def _note_added(self, events):
        if not self.store.is_taking_history:
            self.announced.extend(row[2] for row in rows_of(events))

    def stop(self):
        self.importer.close()
        self.store.close()

    @contextmanager
    def stopped(self):
        self.stop()
        yield
        self.start()

    def configure(self, *sources):
        self.sources = list(sources)
        self.importer.configure(self.sources)

    def write(self, name, text, mode="wb"):
        path = self.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = text.encode() if isinstance(text, str) else text
        with path.open(mode) as file:
            file.write(gzip.compress(data) if name.endswith(".gz") and isinstance(text, str) else data)
        return path

    def append(self, name, text):
        return self.write(name, text, "ab")

    def move(self, name, to):
        (self.inbox / name).replace(self.inbox / to)

    def read(self):
        """Imports, and gives the times of all events."""
        self.importer.run()
        return sorted(row[2] for row in rows_of(self.store.events()))

    def counts(self):
        self.importer.run()
        status = self.store.status()
        return status.n_events, status.n_duplicates, status.n_rejected

    def rejects(self):
        return rejects.listed(self.store)

    def notices(self):
        self.importer.run()
        return {notice.file: f"{notice.kind}: {notice.reason}" for notice in self.store.notices()}


def feed_in(folder):
    """The body of a fixture."""
    feed = Feed(folder)
    yield feed
    feed.stop()
