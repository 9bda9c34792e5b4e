"""Times the import of interleaved CSV rows beside the `sqlite3` shell's `.import`, and the store's reads.

    python benchmarks/importing.py [--stored 10] [--seed 1] [--folder DIR]

A million rows go into an empty store, and another million after `--stored` million. Both sides use WAL with
full syncs. Mining is not included.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import generate
from farpam_core.times import DAY, TICKS
from farpam_storage.checkpoint import Checkpoint
from farpam_storage.inbox.importer import Importer
from farpam_storage.replica import load_events
from farpam_storage.sources import Source
from farpam_storage.state import State
from farpam_storage.store.writer import Store

IMPORT = """
import pathlib, sys
from farpam_storage.inbox.importer import Importer
from farpam_storage.sources import Source
from farpam_storage.state import State
from farpam_storage.store.writer import Store
with Store(State(pathlib.Path(sys.argv[1]))) as store:
    Importer(store, pathlib.Path(sys.argv[2]), [Source()]).run()
"""
SHELL_TABLE = """PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
CREATE TABLE events (entity TEXT, event TEXT, time INTEGER, PRIMARY KEY (entity, event, time))
WITHOUT ROWID"""


def seconds(call, *arguments):
    start = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - start


def run(*command):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def write_day(inbox, day, seed):
    """About a million events of 10,000 machines, in order of time."""
    events = generate.fleet(1, seed + day)
    events = events.take(np.argsort(events.earliest, kind="stable"))
    times = events.earliest + day * DAY
    generate.write_csv(replace(events, earliest=times, latest=times), path := inbox / f"{day}.csv")
    return path


def compare_with_shell(folder, path):
    ours = seconds(run, sys.executable, "-c", IMPORT, folder / "first", path.parent)
    print(f"A million rows, from the start of the process: {ours:.2f} s")
    if shutil.which("sqlite3"):
        theirs = seconds(
            run, "sqlite3", folder / "shell.db", SHELL_TABLE, f'.import --csv --skip 1 "{path}" events'
        )
        print(f"  the sqlite3 shell: {theirs:.2f} s; ratio {ours / theirs:.2f}")


def time_appends(importer, path, day, seed, n_rows):
    rng, times = np.random.default_rng(seed), []
    start = day * DAY // TICKS
    with path.open("a") as file:
        file.write("entity,event,time\n")
        for n in range(300):
            file.writelines(
                f"{e},a{label},{start + n}\n" for e, label in rng.integers(0, [10_000, 150], (n_rows, 2))
            )
            file.flush()
            times.append(seconds(lambda: (importer.scan([path]), importer.step())))
    median, worst = np.percentile(times, [50, 99]) * 1000
    print(
        f"An append of {n_rows} rows is durable in {median:.1f} ms (median), {worst:.1f} ms (99th percentile)"
    )


def time_restart(state):
    start = time.perf_counter()
    with Store(state) as store:
        print(f"Opening and checking the store: {time.perf_counter() - start:.2f} s")
        print(f"All {store.n_events():,} events from the tables: {seconds(store.events):.2f} s")
        checkpoint = Checkpoint(state)
        print(f"  writing a checkpoint: {seconds(checkpoint.save, store.events(), store.position()):.2f} s")
        print(f"  from the checkpoint: {seconds(load_events, store, 'default'):.2f} s")
        print(f"Bytes per event in the database: {state.database.stat().st_size / store.n_events():.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--stored", type=int, default=10, help="millions of events stored for the second import"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--folder", help="where to write; by default the temporary folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as name:
        state, inbox = State(Path(name, "state")), Path(name, "in")
        inbox.mkdir()
        compare_with_shell(Path(name), write_day(inbox, 0, arguments.seed))
        with Store(state) as store:
            importer = Importer(store, inbox, [Source()])
            first = seconds(importer.run)
            for day in range(1, arguments.stored + 1):
                write_day(inbox, day, arguments.seed)
                last = seconds(importer.run)
            print(f"Into an open store: {first:.2f} s when empty, {last:.2f} s with {day} million")
            for day, n_rows in enumerate((1, 100), arguments.stored + 1):
                time_appends(importer, inbox / f"live{n_rows}.csv", day, arguments.seed, n_rows)
        time_restart(state)


if __name__ == "__main__":
    main()
