"""20,000 events a second under a horizon, while 20 clients ask for patterns.

It runs for FARPAM_LOAD_SECONDS (default 600). Half of the events are posted and half are written to the
inbox. One more client asks what the dashboard's view of patterns does. `pytest -s` shows the figures.
"""

import os
import random
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import takewhile
from multiprocessing import get_context
from pathlib import Path
from urllib.parse import urlencode

import numpy as np

from daemons import HEADER
from farpam.client import connect
from farpam_storage.snapshots import MOST_SNAPSHOTS
from farpam_storage.state import State

SECONDS = float(os.environ.get("FARPAM_LOAD_SECONDS", 600))
#: A client waits this long on average between an answer and its next question.
PAUSE = float(os.environ.get("FARPAM_LOAD_PAUSE", 0.05))
EVENTS_A_SECOND, BATCHES_A_SECOND = 20_000, 10
N_CLIENTS, N_MACHINES, N_LABELS = 20, 2000, 100
OPTIONS = ("--time-unit", "us", "--period", "2s", "--window", "1s", "--min-support", 0.005)
#: A short run shrinks these, so that it too spends most of its time with a full horizon and snapshot folder.
PACE = ("--horizon", f"{SECONDS / 10}s", "--interval", f"{SECONDS / 600}s")


def batches(start, seed):
    """Half of the events as CSV lines, each batch when it is due. No two rows are the same."""
    rng, size = np.random.default_rng(seed), EVENTS_A_SECOND // BATCHES_A_SECOND // 2
    weights = 1 / np.arange(1, N_LABELS + 1)
    machines = np.array([f"m{number}," for number in range(N_MACHINES)])
    labels = np.array([f"alarm{number}," for number in range(N_LABELS)])
    for number in range(round(SECONDS * BATCHES_A_SECOND)):
        rows = np.arange(number * size, (number + 1) * size)
        times = int(start * 1e6) + (2 * rows + seed) * (10**6 // EVENTS_A_SECOND)
        lines = rng.choice(machines, size) + rng.choice(labels, size, p=weights / weights.sum())
        time.sleep(max(0, start + (number + 1) / BATCHES_A_SECOND - time.time()))
        yield "\n".join((lines + times.astype(str)).tolist()) + "\n"


def exchange(connection, method, path, body=None):
    started = time.perf_counter()
    connection.request(method, path, body, {"Content-Type": "text/csv"})
    response = connection.getresponse()
    response.read()
    return response.status, time.perf_counter() - started


def write_to_inbox(inbox, start):
    with (inbox / "live.csv").open("w") as file:
        file.write(HEADER)
        for lines in batches(start, seed=0):
            file.write(lines)
            file.flush()


def post_over_http(state, start):
    with closing(connect(State(state))) as connection:
        return [
            exchange(connection, "POST", "/v1/events", HEADER + lines) for lines in batches(start, seed=1)
        ]


def pattern_queries(rng):
    """Nearly all different, so that the daemon cannot answer from memory."""
    while True:
        label = f"alarm{rng.randrange(N_LABELS)}"
        chosen = {rng.choice(["contains", "starts_with", "ends_with", "without"]): label}
        order = {"min_length": rng.randint(1, 3), "sort": rng.choice(["count", "length"])}
        yield "/v1/patterns?" + urlencode(chosen | order | {"limit": rng.randint(20, 100)})
        time.sleep(rng.uniform(0, 2 * PAUSE))


def dashboard_queries():
    pattern = urlencode({"pattern": "alarm5 -> alarm6"})
    while True:
        started = time.monotonic()
        yield from ("/v1/status", "/metrics", "/v1/patterns?sort=surprise&min_length=2&limit=25")
        yield from (f"/v1/match?{pattern}&limit=8", f"/v1/trend?{pattern}")
        time.sleep(min(20, max(1.5, 5 * (time.monotonic() - started))))


def ask(state, paths, until):
    with closing(connect(State(state))) as connection:
        return [exchange(connection, "GET", path) for path in takewhile(lambda _: time.time() < until, paths)]


def ask_for_patterns(state, until):
    with ThreadPoolExecutor(N_CLIENTS) as pool:
        asking = [pool.submit(ask, state, pattern_queries(random.Random(i)), until) for i in range(N_CLIENTS)]
    return [reply for each in asking for reply in each.result()]


def ask_as_dashboard(state, until):
    return ask(state, dashboard_queries(), until)


def megabytes_of(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure(running):
    status, sizes = running.status(), []
    for path in (running.state / "snapshots" / "default").glob("*.snapshot"):
        with suppress(FileNotFoundError):
            sizes.append(path.stat().st_size)
    return {
        "daemon MB": megabytes_of(status["pid"]),
        "miner MB": megabytes_of(status["jobs"]["default"]["pid"]),
        "descriptors": len(list(Path(f"/proc/{status['pid']}/fd").iterdir())),
        "WAL MB": (running.state / "farpam.db-wal").stat().st_size / 1e6,
        "snapshots": len(sizes),
        "snapshots MB": sum(sizes) / 1e6,
        "patterns": status["snapshot"]["patterns"],
        "lag s": status["lag"],
        "stored": status["events"],
        "time": time.time(),
    }


def report(name, replies):
    median, worst_hundredth, worst = 1000 * np.quantile([seconds for _, seconds in replies], [0.5, 0.99, 1])
    statuses = Counter(status for status, _ in replies)
    print(
        f"{name}: {dict(statuses)}, median {median:.1f} ms, 99% {worst_hundredth:.1f} ms, most {worst:.0f} ms"
    )
    assert set(statuses) == {200}
    return worst_hundredth


def test_queries_stay_quick_and_nothing_grows(site):
    site.start(*OPTIONS, *PACE)
    start = time.time()
    end = start + SECONDS
    with ProcessPoolExecutor(4, get_context("fork")) as pool:
        writing = pool.submit(write_to_inbox, site.inbox, start)
        posting = pool.submit(post_over_http, site.state, start)
        time.sleep(1)
        site.settled()
        asking, watching = (
            pool.submit(each, site.state, end) for each in (ask_for_patterns, ask_as_dashboard)
        )
        samples = []
        while time.time() < end:
            samples.append(measure(site))
            time.sleep(0.5)
    writing.result()
    status = site.settled()

    third = len(samples) // 3
    middle, last = (
        {name: [each[name] for each in part] for name in samples[0]}
        for part in (samples[third:-third], samples[-third:])
    )
    behind = max(each["time"] - start - each["stored"] / EVENTS_A_SECOND for each in samples[-third:])
    print(f"\n{status['events']:,} events in {SECONDS:g} s; at most {behind:.2f} s behind in the last third")
    for name in list(last)[:-2]:
        print(f"{name}, middle and last third: {np.median(middle[name]):,.1f}, {np.median(last[name]):,.1f}")
    report("posts", posting.result())
    report("dashboard", watching.result())
    assert report("pattern queries", asking.result()) < 100

    assert (status["events"], status["rejected"], status["problems"]) == (SECONDS * EVENTS_A_SECOND, 0, [])
    assert status["jobs"]["default"]["restarts"] == 0
    assert behind < 5
    is_full = min(middle["snapshots"]) >= MOST_SNAPSHOTS
    for name in ("daemon MB", "miner MB", "descriptors", "WAL MB", *["snapshots MB"] * is_full):
        assert np.median(last[name]) <= 1.15 * np.median(middle[name]) + 5, name
    assert max(last["snapshots"]) <= MOST_SNAPSHOTS + 1
    assert is_full or SECONDS < 600
