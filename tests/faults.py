"""Faults under load. The tests run each briefly, and those in soak/ at length."""

import itertools
import random
import resource
import threading
import time
from contextlib import closing, contextmanager, suppress
from http.client import HTTPException

import farpam
from daemons import HEADER, counts, is_alive, lines, until
from farpam.client import connect
from farpam_core.errors import FarpamError
from farpam_storage.snapshots import NoSnapshotError, Snapshots
from farpam_storage.state import State

MINING = {"period": 2000, "window": 150, "min_support": 0.05, "max_length": 3}
OPTIONS = [
    "--interval",
    0,
    *(part for name, value in MINING.items() for part in ("--" + name.replace("_", "-"), value)),
]


def feed(seed, prefix="e"):
    """Rows without end, no two of them the same event."""
    rng = random.Random(seed)
    return (
        (f"{prefix}{rng.randrange(20)}", f"l{int(rng.expovariate(0.3))}", when)
        for when in itertools.count(1000)
    )


def take(rows, n_rows):
    return list(itertools.islice(rows, n_rows))


def stored_rows(site):
    events = farpam.read(state=site.state)
    return list(
        zip(events.entity.tolist(), events.label.tolist(), (events.earliest // 10**6).tolist(), strict=True)
    )


def assert_holds_exactly(site, rows):
    """No event is lost or doubled, and the snapshot is that of a batch run."""
    status = site.settled()
    assert sorted(stored_rows(site)) == sorted(rows)
    assert (status["events"], status["snapshot"]["events"], status["rejected"]) == (len(rows), len(rows), 0)
    columns = dict(zip(("entity", "event", "time"), map(list, zip(*rows, strict=True)), strict=True))
    assert site.patterns() == counts(farpam.mine(columns, **MINING))


@contextmanager
def files_limited(pid, n_bytes):
    """Writes past this offset fail, as they do on a full disk."""
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (n_bytes, before[1]))
    yield
    resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


@contextmanager
def repeating(*functions):
    """Calls each function over and over on a thread of its own. What one raises is raised at the end."""
    is_over, failures = threading.Event(), []

    def repeat(function):
        try:
            while not is_over.wait(0.01):
                function()
        except Exception as failure:
            failures.append(failure)

    threads = [threading.Thread(target=repeat, args=[each]) for each in functions]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        is_over.set()
        for thread in threads:
            thread.join()
    if failures:
        raise failures[0]


class Load:
    """Writes to the inbox in pieces that end in mid-line, posts batches, and reads the snapshots."""

    def __init__(self, site, seed):
        self.site, self.rng = site, random.Random(seed)
        self.to_write, self.to_post = feed(seed), feed(seed + 1, "posted")
        self.written, self.acknowledged, self.in_doubt = [], [], []
        self.unwritten, self.n_files, self.newest = HEADER, 0, 0

    def write(self):
        rows = take(self.to_write, self.rng.randrange(40))
        self.written += rows
        text = self.unwritten + lines(rows)
        cut = self.rng.randrange(len(text) + 1)
        self.site.append(text[:cut])
        self.unwritten = text[cut:]
        if self.rng.random() < 0.01:
            self.finish_file()

    def finish_file(self):
        self.n_files += 1
        self.site.append(self.unwritten).rename(self.site.inbox / f"a.csv.{self.n_files}")
        self.unwritten = HEADER

    def post(self):
        with (
            suppress(OSError, HTTPException, FarpamError),
            closing(connect(State(self.site.state), 30)) as link,
        ):
            rows = take(self.to_post, 10)
            self.in_doubt.append(rows)
            link.request("POST", "/v1/events", HEADER + lines(rows), {"Content-Type": "text/csv"})
            assert link.getresponse().status == 200
            self.acknowledged += self.in_doubt.pop()

    def read_snapshot(self):
        with suppress(NoSnapshotError):
            snapshot = Snapshots(State(self.site.state)).load()
            assert snapshot.warning is None
            assert snapshot.info.id >= self.newest
            self.newest = snapshot.info.id


def survive_kills(site, n_kills, seed=0):
    """Kills the daemon at random moments, a fifth of them while it starts."""
    load, rng = Load(site, seed), random.Random(seed)
    with repeating(load.write, load.post, load.read_snapshot):
        for kill in range(n_kills):
            miner, newest = None, load.newest
            site.start(*OPTIONS, wait=False)
            if kill % 5 != 1:
                until(lambda: load.newest > newest or site.process.poll() is not None)  # noqa: B023
                miner = site.miner_pid()
            time.sleep(rng.uniform(0, 0.5))
            assert site.process.poll() is None
            site.kill()
            until(lambda: not (miner and is_alive(miner)))  # noqa: B023
    load.finish_file()
    site.start(*OPTIONS).settled()
    stored = set(stored_rows(site))
    unanswered = [
        row for rows in load.in_doubt if rows[0] in stored for row in rows
    ]  # all of a batch or none
    assert load.acknowledged
    assert_holds_exactly(site, load.written + load.acknowledged + unanswered)
    assert "Traceback" not in site.log()
    return load


def survive_full_disk(site, full_disk, n_rows):
    """`full_disk` is a context in which the daemon has no room to write."""
    rows = feed(3)
    first, second = take(rows, n_rows), take(rows, n_rows)
    site.append(first)
    site.start(*OPTIONS).settled()
    before = site.patterns()
    with full_disk():
        site.append(second)
        assert "is full" in until(lambda: site.status()["problems"])[0]
        assert site.patterns() == before
    assert_holds_exactly(site, first + second)
    until(lambda: not site.status()["problems"])
    assert site.status()["duplicates"] == 0
    assert "Traceback" not in site.log()
