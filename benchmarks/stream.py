"""Measures the real daemon on five long records that get one more event each second. Needs Linux."""

import argparse
import tempfile
import time
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np

import farpam
import generate
from farpam_core.data.events import Events, Texts
from farpam_core.times import DAY, TICKS
from live import HEADER, Plant, cpu_seconds, proc_number, resident_bytes
from report import markdown

MACHINES = [f"m{number}" for number in range(5)]
N_LABELS = 50
#: So many events are fed before the measuring begins, since a record's first change recounts all of it.
N_FIRST = 100


def alarms(n_events, seed):
    """`fleet`, with its records as the days of five machines. Silences are common."""
    events = generate.fleet(n_events / 1e6 * 1.2 + 0.05, seed)
    day, machine = np.divmod(events.entity.codes, len(MACHINES))
    times = events.earliest + day.astype(np.int64) * DAY
    events = replace(events, entity=Texts(machine, MACHINES), earliest=times, latest=times)
    return events.take(np.argsort(times, kind="stable")[:n_events])


def dense(n_events, seed):
    """The machines take turns, one event a second with any label. There is no silence."""
    turns = np.arange(n_events)
    machines = Texts((turns % len(MACHINES)).astype(np.int32), MACHINES)
    codes = np.random.default_rng(seed).integers(N_LABELS, size=n_events, dtype=np.int32)
    labels = Texts(codes, [f"a{number}" for number in range(N_LABELS)])
    return Events(machines, labels, turns * TICKS, turns * TICKS, dated=False)


def cases(n_events):
    for count_by in ("records", "occurrences"):
        yield alarms, {"count_by": count_by, "window": 600}
        yield dense, {"count_by": count_by, "window": 60}
        yield dense, {"count_by": count_by, "window": 60, "max_length": 3, "horizon": n_events}


def csv_lines(events):
    generate.write_csv(events, file := BytesIO())
    return file.getvalue().removeprefix(HEADER)


def measure(plant, events, options, seconds):
    """The cells of one row. The last events are fed one a second."""
    n_stored = len(events) - seconds - N_FIRST
    path = plant.new_file(csv_lines(events.take(slice(n_stored))))
    plant.once()
    plant.start().settled()
    with path.open("ab", buffering=0) as file:
        file.write(csv_lines(events.take(slice(n_stored, -seconds))))
        first_id = plant.settled()["snapshot"]["id"]
        time.sleep(3)  # a checkpoint may follow the snapshot
        pids = plant.pids()
        cpu_before = cpu_seconds(pids)
        written_before = proc_number(pids, "io", "write_bytes")
        written_by_job_before = proc_number(pids[1:], "io", "write_bytes")
        started = time.perf_counter()
        for second, line in enumerate(csv_lines(events.take(slice(-seconds, None))).splitlines(True)):
            file.write(line)
            time.sleep(max(0, started + second + 1 - time.perf_counter()))
    share = (cpu_seconds(pids) - cpu_before) / seconds
    written = (proc_number(pids, "io", "write_bytes") - written_before) / seconds
    written_by_job = (proc_number(pids[1:], "io", "write_bytes") - written_by_job_before) / seconds
    n_snapshots = plant.snapshots.ids()[-1] - first_id
    memory = resident_bytes(pids)

    plant.settled()
    result = plant.snapshots.load().result
    full = farpam.mine(events, **options)
    if list(result) != list(full) or result.n_events != full.n_events:
        raise SystemExit("the daemon's snapshot differs from a full run")
    rates = [f"{written / 1e3:.0f}", f"{written_by_job / 1e3:.0f}"]
    return [f"{len(result):,}", f"{share:.1%}", *rates, str(n_snapshots), f"{memory / 1e6:.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000, help="how many are stored first")
    parser.add_argument("--seconds", type=int, default=60, help="how long each feed lasts")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="run only the cases whose names have this text")
    arguments = parser.parse_args()
    rows = []
    for kind, options in cases(arguments.events):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        name = f"{kind.__name__} `{' '.join(flags)}`"
        if arguments.only in name:
            events = kind(arguments.events + N_FIRST + arguments.seconds, arguments.seed)
            with tempfile.TemporaryDirectory() as scratch, Plant(Path(scratch), options=flags) as plant:
                rows.append([name, *measure(plant, events, options, arguments.seconds)])
    header = [
        "events and options",
        "patterns",
        "share of a core",
        "written, kB/s",
        "of that by the job",
        "new snapshots",
        "memory, MB",
    ]
    print(f"### One long stream\n\n{markdown(header, rows)}")


if __name__ == "__main__":
    main()
