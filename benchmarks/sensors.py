"""Measures what readings cost: in one batch, and posted to the real daemon one to a series. Needs Linux."""

import argparse
import json
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

import farpam
from farpam.client import connect
from farpam_core.data.events import Texts
from farpam_core.signals.derive import derive
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.readings import Readings
from farpam_core.times import TICKS
from live import Plant, cpu_seconds, proc_number
from report import markdown

N_SIGNALS = 10
START = 1_770_000_000
MINING = ["--period", "1h", "--window", "1m", "--max-length", "2", "--time-unit", "s"]
AS_CSV = ["--event", "tag", "--value", "value"]
AS_TELEGRAF = ["--entity", "tags.machine", "--signal", "fields.*", "--time", "timestamp"]


def values(n_times, n_series, seed):
    """By time and series: a slow cycle with noise, and a short fault about once in 2,000 readings."""
    rng = np.random.default_rng(seed)
    cycle = np.sin(np.arange(n_times)[:, None] / 50 + np.arange(n_series))
    table = 50 + 2 * cycle + rng.normal(size=cycle.shape)
    for start, series in zip(*(rng.random(table.shape) < 1 / 2000).nonzero(), strict=True):
        table[start : start + 10, series] += 30
    return table.round(2)


def csv_body(second, row):
    lines = (
        f"m{at // N_SIGNALS},s{at % N_SIGNALS},{START + second},{value}\n" for at, value in enumerate(row)
    )
    return "entity,tag,time,value\n" + "".join(lines), "text/csv"


def telegraf_body(second, row):
    """A metric for each reading, as the OPC UA input gives them."""
    metrics = [
        {
            "fields": {f"s{at % N_SIGNALS}": value},
            "name": "opcua",
            "tags": {"host": "gateway", "machine": f"m{at // N_SIGNALS}"},
            "timestamp": START + second,
        }
        for at, value in enumerate(row)
    ]
    return json.dumps({"metrics": metrics}), "application/json"


def ask(connection, path, body=None, media_type="text/csv"):
    connection.request("GET" if body is None else "POST", path, body, {"Content-Type": media_type})
    response = connection.getresponse()
    reply = response.read()
    assert response.status == 200, reply
    return reply


def batch_row(name, n_readings, n_series, seed):
    n_times = n_readings // n_series
    series = np.tile(np.arange(n_series, dtype=np.int32), n_times)
    entity = Texts(series // N_SIGNALS, [f"m{number}" for number in range(n_series // N_SIGNALS + 1)])
    signal = Texts(series % N_SIGNALS, [f"s{number}" for number in range(N_SIGNALS)])
    times = (START + np.arange(n_times).repeat(n_series)) * TICKS
    readings = Readings(entity, signal, times, values(n_times, n_series, seed).ravel(), dated=True)
    seconds = []
    for _ in range(3):
        started = time.process_time()
        n_events = len(derive(readings, SignalOptions()).events)
        seconds.append(time.process_time() - started)
    return [name, f"{n_events:,}", f"{len(readings) / min(seconds) / 1e6:.1f}"]


def feed_row(name, folder, options, body_of, table):
    """Posts a row of the table at a time. All the daemon's processes count, from its first post on."""
    with Plant(folder, options=[*MINING, *options]) as plant:
        plant.start().settled()
        pids = plant.pids()
        n_bytes, seconds = proc_number(pids, "io", "write_bytes"), cpu_seconds(pids)
        waits = []
        with closing(connect(plant.state, 600)) as connection:
            for second, row in enumerate(table.tolist()):
                body, media_type = body_of(second, row)
                started = time.perf_counter()
                assert json.loads(ask(connection, "/v1/events", body, media_type))["new"] == len(row)
                waits.append(1000 * (time.perf_counter() - started))
        n_bytes, seconds = proc_number(pids, "io", "write_bytes") - n_bytes, cpu_seconds(pids) - seconds
        n_events = len(farpam.read(state=plant.state.folder))
    costs = f"{n_bytes / table.size:,.0f}", f"{table.size / seconds:,.0f}"
    return [name, f"{n_events:,}", *costs, f"{statistics.median(waits):.1f}", f"{max(waits):,.0f}"]


def status_row(folder, n_series):
    with Plant(folder, options=[*MINING, *AS_CSV]) as plant:
        plant.start().settled()
        with closing(connect(plant.state, 600)) as connection:
            for second in range(3):
                ask(connection, "/v1/events", *csv_body(second, [1] * n_series))
            row = [f"{n_series:,}"]
            for path in ("/v1/status", "/metrics"):
                waits = []
                for _ in range(30):
                    started = time.perf_counter()
                    ask(connection, path)
                    waits.append(1000 * (time.perf_counter() - started))
                row.append(f"{statistics.median(waits):.1f}")
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=1000)
    parser.add_argument("--posts", type=int, default=1000)
    parser.add_argument("--batch", type=int, default=10_000_000, help="readings")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()

    rows = [batch_row(f"{n_series:,} series", given.batch, n_series, given.seed) for n_series in (10, 10_000)]
    print(markdown([f"{given.batch:,} readings", "events", "millions a CPU second"], rows), end="\n\n")

    table = values(given.posts, given.series, given.seed)
    feeds = {
        "conditions, CSV": (AS_CSV, csv_body),
        "conditions, Telegraf's JSON": (AS_TELEGRAF, telegraf_body),
        "conditions, `retention` of 5 minutes": ([*AS_CSV, "--retention", "5m"], csv_body),
        "`levels`, CSV": ([*AS_CSV, "--levels", "70"], csv_body),
    }
    with tempfile.TemporaryDirectory() as scratch:
        rows = [
            feed_row(name, Path(scratch, f"feed{number}"), options, body_of, table)
            for number, (name, (options, body_of)) in enumerate(feeds.items())
        ]
        costs = ["bytes written a reading", "readings a CPU second", "median post (ms)", "slowest (ms)"]
        print(
            markdown([f"{given.posts:,} posts of {given.series:,} series", "events", *costs], rows),
            end="\n\n",
        )
        rows = [status_row(Path(scratch, f"status{n}"), n) for n in (100, 100 * given.series)]
        print(markdown(["series", "status (ms)", "metrics (ms)"], rows))


if __name__ == "__main__":
    main()
