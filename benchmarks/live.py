"""Measures the real daemon on a large store: import, restart, latency, memory and idling. Needs Linux."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from threading import Thread

import numpy as np

import generate
from farpam.client import connect
from farpam.service.status_client import current_status, wait_until_mined
from farpam_core.data.events import Texts
from farpam_core.errors import FarpamError
from farpam_core.times import DAY, TICKS
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import State
from report import markdown

N_MACHINES = 500
HEADER = b"entity,event,time\n"
MINING = ["--period", "86400", "--window", "600", "--min-support", "0.01"]
#: The feed writes this often, in seconds.
BEAT = 0.01
PATIENCE = 3600


def plant_lines(n_events, seed, first_day=0):
    """CSV lines in order of time, from `fleet` with its records as the days of 500 machines."""
    events = generate.fleet(n_events / 1e6 * 1.2 + 0.05, seed)
    day, machine = np.divmod(events.entity.codes, N_MACHINES)
    times = events.earliest + (day + first_day).astype(np.int64) * DAY
    machines = Texts(machine, [f"m{number}" for number in range(N_MACHINES)])
    dated = replace(events, entity=machines, earliest=times, latest=times)
    generate.write_csv(dated.take(np.argsort(times, kind="stable")[:n_events]), file := BytesIO())
    return file.getvalue().removeprefix(HEADER)


class Plant:
    """An inbox, a state folder and their daemon. Each feed takes up on the day after the last."""

    def __init__(self, folder, seed=1, options=(*MINING, "--interval", "0")):
        self.options = options
        self.folder, self.seed, self.process = folder, seed, None
        self.inbox, self.state = folder / "in", State(folder / "st")
        self.inbox.mkdir(parents=True, exist_ok=True)
        self.snapshots = Snapshots(self.state)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.kill()

    def next_lines(self, n_events):
        note = self.folder / "next-day"
        lines = plant_lines(n_events, self.seed, int(note.read_text()) if note.exists() else 0)
        note.write_text(str(int(lines[-30:].rsplit(b",")[-1]) * TICKS // DAY + 1))
        return lines

    def new_file(self, lines=b""):
        path = self.inbox / f"{len(list(self.inbox.iterdir())):04}.csv"
        path.write_bytes(HEADER + lines)
        return path

    def start(self, *options):
        places = ["--inbox", self.inbox, "--state", self.state.folder]
        with (self.folder / "log").open("ab") as log:
            command = [sys.executable, "-m", "farpam", "run", *places, *self.options, *options]
            self.process = subprocess.Popen(command, stderr=log)
        return self

    def once(self):
        """Seconds to import the inbox and publish."""
        started = time.perf_counter()
        if self.start("--once").process.wait():
            sys.exit((self.folder / "log").read_text())
        return time.perf_counter() - started

    def settled(self):
        """The status, once the mining process has its events in memory and all is published."""
        wait_until_mined(self.state, PATIENCE)
        while (status := current_status(self.state))["lag"] != 0:
            time.sleep(0.05)
        return status

    def pids(self):
        return [self.process.pid, current_status(self.state)["jobs"]["default"]["pid"]]

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def feed(self, lines, rate):
        """Appends lines at a steady rate. Returns the count of lines at each write, and its time."""
        ends = np.flatnonzero(np.frombuffer(lines, np.uint8) == ord("\n")) + 1
        counts = np.arange(1, len(ends) // (each := round(rate * BEAT)) + 1) * each
        times, offset, started = [], 0, time.perf_counter()
        with self.new_file().open("ab", buffering=0) as file:
            for beat, end in enumerate(ends[counts - 1].tolist()):
                time.sleep(max(0, started + beat * BEAT - time.perf_counter()))
                times.append(time.perf_counter())
                file.write(lines[offset:end])
                offset = end
        return counts, np.array(times)


def proc_number(pids, file, field):
    """The sum of a field of a file in /proc over the processes."""
    return sum(
        int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text())[1]) for pid in pids
    )


def resident_bytes(pids):
    return 1024 * proc_number(pids, "status", "VmRSS")


def cpu_seconds(pids):
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")


def shell_import_seconds(file, folder):
    """The sqlite3 shell's `.import` into a durable table that is keyed by the whole event."""
    script = f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
        CREATE TABLE events (entity TEXT, event TEXT, time INTEGER, PRIMARY KEY (entity, event, time))
        WITHOUT ROWID;\n.import --csv --skip 1 '{file}' events\n"""
    started = time.perf_counter()
    subprocess.run(["sqlite3", folder / "shell.db"], input=script, text=True, check=True, capture_output=True)
    return time.perf_counter() - started


def bulk(plant, arguments):
    n_rows = min(arguments.events, 1_000_000)
    with tempfile.TemporaryDirectory(dir=plant.folder) as scratch, Plant(Path(scratch), plant.seed) as empty:
        file = empty.new_file(empty.next_lines(n_rows))
        first = empty.once()
        yield f"{n_rows:,} rows into a new store and a snapshot", f"{first:.2f} s"
        if shutil.which("sqlite3"):
            yield (
                "the same over sqlite3's `.import`",
                f"{first / shell_import_seconds(file, empty.folder):.2f}",
            )
    n_before = plant.start().settled()["events"]
    arriving = plant.folder / "arriving"
    arriving.write_bytes(HEADER + plant.next_lines(n_rows))
    started = time.perf_counter()
    arriving.replace(plant.new_file())
    assert plant.settled()["snapshot"]["events"] == n_before + n_rows
    yield (
        f"as many into the running daemon with {n_before:,} stored",
        f"{time.perf_counter() - started:.2f} s",
    )


def restart(plant, arguments):
    n_before = plant.start().settled()["snapshot"]["events"]
    plant.kill()
    plant.new_file(plant.next_lines(1000))
    started = time.perf_counter()
    plant.snapshots.load()
    yield "restart: the last snapshot read from its file", f"{time.perf_counter() - started:.3f} s"
    plant.start()
    while not _serves_patterns(plant.state):
        time.sleep(0.01)
    yield "restart: the last snapshot served over HTTP", f"{time.perf_counter() - started:.2f} s"
    while plant.snapshots.latest_info().n_events == n_before:
        time.sleep(0.01)
    yield "restart: a new snapshot", f"{time.perf_counter() - started:.2f} s"


def _serves_patterns(state):
    with suppress(FarpamError), closing(connect(state)) as connection:
        connection.request("GET", "/v1/patterns?limit=1")
        return bool(json.load(connection.getresponse())["patterns"])
    return False


def latency(plant, arguments):
    lines = plant.next_lines(1000 * arguments.seconds)
    n_before = plant.start().settled()["events"]
    sizes, seen_at = [], []

    def watch():
        newest = plant.snapshots.latest_info().position
        while not sizes or sizes[-1] < 1000 * arguments.seconds:
            time.sleep(0.005)
            if plant.snapshots.latest_info().position != newest:
                info = plant.snapshots.load().info
                newest = info.position
                sizes.append(info.n_events - n_before)
                seen_at.append(time.perf_counter())

    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    counts, written_at = plant.feed(lines, 1000)
    watcher.join(PATIENCE)
    median, slow = np.quantile(np.array(seen_at)[np.searchsorted(sizes, counts)] - written_at, [0.5, 0.99])
    yield f"line to snapshot at 1,000/s on {n_before:,}: median", f"{1000 * median:.0f} ms"
    yield "line to snapshot: 99th percentile", f"{1000 * slow:.0f} ms"


def memory(plant, arguments):
    with tempfile.TemporaryDirectory(dir=plant.folder) as scratch, Plant(Path(scratch), plant.seed) as small:
        small.new_file(small.next_lines(100))
        small.start().settled()
        fixed = resident_bytes(small.pids())
    plant.start().settled()
    plant.feed(plant.next_lines(2000), 1000)
    n_events = plant.settled()["events"]
    yield "memory of both processes on 100 events", f"{fixed / 1e6:.0f} MB"
    yield (
        "memory beyond that, for each event",
        f"{(resident_bytes(plant.pids()) - fixed) / n_events:.0f} bytes",
    )


def idle(plant, arguments):
    plant.start().settled()
    time.sleep(3)  # a checkpoint may follow the snapshot
    pids = plant.pids()
    before = cpu_seconds(pids), proc_number(pids, "io", "write_bytes")
    time.sleep(arguments.seconds)
    yield "idle: share of a core", f"{(cpu_seconds(pids) - before[0]) / arguments.seconds:.2%}"
    yield "idle: bytes written", f"{proc_number(pids, 'io', 'write_bytes') - before[1]:,}"


def main():
    parts = {part.__name__: part for part in (restart, latency, memory, idle, bulk)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000, help="how many are stored first")
    parser.add_argument("--seconds", type=int, default=20, help="how long the feed and the idling last")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=parts, nargs="*", default=parts, help="none: only fill the store")
    parser.add_argument("--folder", type=Path, help="keep the store here, and use the one that is there")
    arguments = parser.parse_args()
    rows = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        Plant(arguments.folder or Path(scratch), arguments.seed) as plant,
    ):
        if not any(plant.inbox.iterdir()):
            plant.new_file(plant.next_lines(arguments.events))
            rows.append((f"filling the store with {arguments.events:,} events", f"{plant.once():.1f} s"))
        for name in arguments.only:
            rows += parts[name](plant, arguments)
            plant.kill()
    print(markdown(["what", "measured"], rows))


if __name__ == "__main__":
    main()
