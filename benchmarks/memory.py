"""The peak memory of reading a CSV file and mining it, from the command line and from Python. Needs Linux.

    python benchmarks/memory.py [--events 10_000_000] [--seed 1]

Each figure is the peak resident size of a whole process, the interpreter included, over the number of events.
The file has the million events of `generate.py fleet` once for each day, and takes about 18 bytes an event.
"""

import argparse
import io
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import generate
from farpam_core.data.events import Texts
from farpam_core.times import TICKS
from report import markdown

TARGET = 50
EVENTS_PER_DAY = 1_000_000
N_LONG_RECORDS = 5
SEARCHES = {
    "no window": {"min_support": 0.02, "max_length": 2},
    "window": {"min_support": 0.02, "max_length": 3, "window": 600},
    # Where the records are days, this leaves out the rarest labels, and the other events' times are copied.
    "window, 12% support": {"min_support": 0.12, "max_length": 3, "window": 600},
}

#: A child's `ru_maxrss` starts from that of its parent, so each child reports its own peak.
PRINT_PEAK_AT_EXIT = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
"""


def grouped(events, day):
    """Each day has entities of its own, and the rows of each are together."""
    names = [f"{day}-{name}" for name in events.entity.names]
    times = events.earliest + day * generate.DAY * TICKS
    return replace(events, entity=Texts(events.entity.codes, names), earliest=times, latest=times)


def interleaved(events, day):
    return in_time_order(grouped(events, day))


def few_long_records(events, day):
    """A few entities share the records, and have them one after another."""
    turn, entity = np.divmod(events.entity.codes, N_LONG_RECORDS)
    first_turn = day * (int(turn.max()) + 1)
    times = events.earliest + (first_turn + turn.astype(np.int64)) * generate.DAY * TICKS
    entities = Texts(entity, list(map(str, range(N_LONG_RECORDS))))
    return in_time_order(replace(events, entity=entities, earliest=times, latest=times))


def in_time_order(events):
    return events.take(np.argsort(events.earliest, kind="stable"))


FILES = {
    "grouped by entity": grouped,
    "in time order": interleaved,
    f"{N_LONG_RECORDS} long records in time order": few_long_records,
}


def write_days(path, arrange, events, n_days):
    """One day at a time, so that the benchmark itself needs little memory."""
    with path.open("wb") as file:
        for day in range(n_days):
            text = io.BytesIO()
            generate.write_csv(arrange(events, day), text)
            header, rows = text.getvalue().split(b"\n", 1)
            if day == 0:
                file.write(header + b"\n")
            file.write(rows)


def as_command(path, options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    arguments = ["farpam", "mine", str(path), *flags]
    return f"from farpam.__main__ import main; sys.argv = {arguments!r}; main()"


def as_call(path, options):
    return f"import farpam; farpam.mine({str(path)!r}, **{options!r})"


def peak_bytes(code):
    run = subprocess.run([sys.executable, "-c", PRINT_PEAK_AT_EXIT + code], capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    return 1024 * int(run.stdout.split()[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=int, default=10_000_000, help="roughly")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    n_days = max(1, round(arguments.events / EVENTS_PER_DAY))
    events = generate.fleet(arguments.events / n_days / EVENTS_PER_DAY, arguments.seed)
    n_events = n_days * len(events)

    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "fleet.csv"
        for file, arrange in FILES.items():
            write_days(path, arrange, events, n_days)
            for search, options in SEARCHES.items():
                peaks = [peak_bytes(face(path, options)) for face in (as_command, as_call)]
                rows.append([f"{file}, {search}", *(f"{peak / n_events:.1f}" for peak in peaks)])
    print(f"### Peak bytes an event, on {n_events:,} events; target: {TARGET} on 100 million\n")
    print(markdown(["rows", "`farpam mine`", "`farpam.mine`"], rows) + "\n")


if __name__ == "__main__":
    main()
