"""Measures what alerts cost a real daemon, and how soon one is sent. Needs Linux."""

import argparse
import json
import statistics
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from queue import Queue
from random import Random
from threading import Thread

import numpy as np

import farpam
from farpam.client import connect
from farpam_core.times import TICKS, format_time, now_in_ticks
from live import HEADER, PATIENCE, Plant, cpu_seconds
from report import run_parts

#: The job mines next to nothing, and seldom, so that the daemon's own process does all the work.
QUIET_JOB = 'window = "10m"\nmax_length = 1\ninterval = "1h"\n'
N_ALERTS = 100
N_ENTITIES = 1000
N_LABELS = 200
ROWS_IN_A_POST = 100


def now_text(seconds_ago=0):
    return format_time(now_in_ticks() - round(seconds_ago * TICKS), dated=True)


def plant_with(folder, toml):
    folder.mkdir(exist_ok=True)
    (folder / "farpam.toml").write_text(toml)
    return Plant(folder, options=["--config", folder / "farpam.toml"])


def post(link, body):
    link.request("POST", "/v1/events", body, {"Content-Type": "text/csv"})
    response = link.getresponse()
    response.read()
    assert response.status == 200, response.status


def event_rows(rng):
    time = now_text()
    rows = (
        f"m{rng.randrange(N_ENTITIES)},c{rng.randrange(N_LABELS)},{time}\n" for _ in range(ROWS_IN_A_POST)
    )
    return HEADER.decode() + "".join(rows)


def reading_rows(rng):
    """Of ten entities with ten signals each."""
    time = now_text()
    signals = [f"s{number}" for number in range(10)]
    rows = (
        ",".join([f"m{entity}", time, *(f"{rng.gauss(50, 1):.2f}" for _ in signals)]) for entity in range(10)
    )
    return "\n".join([",".join(["entity", "time", *signals]), *rows, ""])


#: For each feed: its options, its rows, and the table of the alert with a number.
FEEDS = {
    "match": ("", event_rows, lambda n: f'match = "c{n} -> c{n + N_ALERTS}"'),
    "rate": ("", event_rows, lambda n: f'rate = 3\ninclude = "c{n}"'),
    "limit": ('signal = "s*"\n', reading_rows, lambda n: f'limit = "s{n % 10} > {54 + n // 10}"'),
}


def cost_of_posts(folder, kind, n_alerts, n_posts):
    """The daemon's CPU seconds for a post, one after another, and how many alerts were raised."""
    options, rows, table = FEEDS[kind]
    tables = "".join(f"[alerts.a{number}]\n{table(number)}\n" for number in range(n_alerts))
    rng = Random(1)
    with plant_with(folder, QUIET_JOB + options + tables) as plant:
        plant.start().settled()
        with closing(connect(plant.state, PATIENCE)) as link:
            post(link, rows(rng))  # the first imports modules
            time.sleep(0.5)
            before = cpu_seconds([plant.process.pid])
            for _ in range(n_posts):
                post(link, rows(rng))
            time.sleep(0.3)  # for the last look
            seconds = cpu_seconds([plant.process.pid]) - before
            link.request("GET", "/v1/alerts?limit=0")
            return seconds / n_posts, json.load(link.getresponse())["matching"]


def costs(folder, arguments):
    for kind in FEEDS:
        runs = {0: [], N_ALERTS: []}
        for repeat in range(arguments.repeats):
            for n_alerts, results in runs.items():
                results.append(
                    cost_of_posts(folder / f"{kind}-{n_alerts}-{repeat}", kind, n_alerts, arguments.posts)
                )
        none, many = (statistics.median(seconds for seconds, _ in results) for results in runs.values())
        _, n_raised = runs[N_ALERTS][0]
        yield (
            f"CPU for a post of {ROWS_IN_A_POST}, with {N_ALERTS} `{kind}` alerts over none",
            f"{many / none:.1f} ({1000 * many:.1f} over {1000 * none:.1f} ms, {n_raised:,} raised)",
        )


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.arrivals.put(time.perf_counter())
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def history(n_events):
    """CSV lines of an event a second, up to an hour ago."""
    rng = np.random.default_rng(1)
    last = np.datetime64("now") - np.timedelta64(1, "h")
    for stop in range(n_events, 0, -1_000_000):
        times = (last - np.arange(stop, max(stop - 1_000_000, 0), -1)).astype(str).tolist()
        entities = rng.integers(N_ENTITIES, size=len(times)).tolist()
        labels = rng.integers(N_LABELS, size=len(times)).tolist()
        yield "".join(map("m{},c{},{}Z\n".format, entities, labels, times)).encode()


def latency(folder, arguments):
    """The job mines the last day, as the events come."""
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.arrivals = Queue()
        Thread(target=server.serve_forever, daemon=True).start()
        toml = f"""
            horizon = "1d"
            [alerts.windowed]
            match = "c1 -> c2"
            window = "10m"
            cooldown = 0
            webhook = "http://127.0.0.1:{server.server_port}"
            [alerts.unbounded]
            match = "c3 -> c4"
            cooldown = 0
            webhook = "http://127.0.0.1:{server.server_port}"
        """
        with plant_with(folder / "latency", toml) as plant:
            for lines in history(arguments.events):
                plant.new_file(lines)
            plant.start().settled()
            rng = Random(1)
            for name, (first, last) in {"a `window`": ("c1", "c2"), "no `window`": ("c3", "c4")}.items():
                delays = []
                with plant.new_file().open("ab", buffering=0) as file:
                    for number in range(arguments.alerts):
                        time.sleep(rng.uniform(0.05, 0.25))
                        lines = f"m{number},{first},{now_text(1)}\nm{number},{last},{now_text()}\n"
                        written_at = time.perf_counter()
                        file.write(lines.encode())
                        delays.append(server.arrivals.get(timeout=PATIENCE) - written_at)
                median, slow = 1000 * np.quantile(delays, [0.5, 0.99])
                yield (
                    f"written line to sent alert, with {name} and {arguments.events:,} events stored",
                    f"median {median:.0f} ms, 99th percentile {slow:.0f} ms",
                )
        server.shutdown()


def anomalies(folder, arguments):
    """A new label comes every few seconds, in a feed that otherwise goes on as it did."""
    toml = 'max_length = 1\n[alerts.odd]\nanomaly = true\ncooldown = 0\ngrace = "1d"\n'
    with plant_with(folder / "anomalies", toml) as plant:
        for lines in history(arguments.events):
            plant.new_file(lines)
        plant.start().settled()
        rng = Random(1)
        delays = []
        with plant.new_file().open("ab", buffering=0) as file:
            for number in range(1 + arguments.alerts // 10):  # the first waits for the learning
                time.sleep(rng.uniform(0, 3))
                written_at = time.perf_counter()
                file.write(f"m{number},new{number},{now_text()}\n".encode())
                while not farpam.list_alerts(plant.state.folder, entity=f"m{number}"):
                    assert time.perf_counter() < written_at + PATIENCE
                    time.sleep(0.05)
                delays.append(time.perf_counter() - written_at)
        yield (
            f"written line to `anomaly` alert, with 86,400 events a day and {arguments.events:,} stored",
            f"median {statistics.median(delays[1:]):.1f} s, at most {max(delays[1:]):.1f} s",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000, help="how many are stored first")
    parser.add_argument("--alerts", type=int, default=100, help="how many are timed")
    parser.add_argument("--posts", type=int, default=150)
    parser.add_argument("--repeats", type=int, default=5)
    run_parts(parser, [costs, latency, anomalies])


if __name__ == "__main__":
    main()
