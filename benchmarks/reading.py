"""Times `farpam.read` beside a bare `pyarrow.csv.read_csv`, on generated files.

    python benchmarks/reading.py [--scale 1] [--seed 1] [--runs 7]

Each figure is the best of several runs, taken in turns in one process with the file in the page cache.
"""

import argparse
import io
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

import farpam
import generate
from farpam_core.times import TICKS
from farpam_storage.formats.inputs.files import read_pieces
from farpam_storage.formats.options import ReadOptions

NEW_YEAR = 1_767_225_600
TARGET, BAD_ROW_TARGET = 3, 2


def best_times(calls, n_runs):
    times = np.empty((n_runs, len(calls)))
    for run in range(n_runs):
        for place, call in enumerate(calls):
            start = time.perf_counter()
            call()
            times[run, place] = time.perf_counter() - start
    return times.min(axis=0)


def csv_lines(events, is_interleaved, is_iso):
    if is_interleaved:
        events = events.take(np.argsort(events.earliest, kind="stable"))
    seconds = events.earliest // TICKS
    times = np.datetime_as_string((NEW_YEAR + seconds).astype("datetime64[s]")) if is_iso else seconds
    table = pa.table({"entity": events.entity.tolist(), "event": events.label.tolist(), "time": times})
    text = io.BytesIO()
    pyarrow.csv.write_csv(table, text, pyarrow.csv.WriteOptions(quoting_style="none"))
    return text.getvalue().splitlines(keepends=True)


def compare_csv(events, folder, n_runs):
    print(f"{len(events):,} rows; targets: {TARGET} for the ratio, {BAD_ROW_TARGET} for the cost of bad rows")
    print("| rows | times | pyarrow | farpam.read | ratio | 1 bad row in 1,000 |\n|---|---|---|---|---|---|")
    clean, spoilt = folder / "clean.csv", folder / "spoilt.csv"
    for is_interleaved in (False, True):
        for is_iso in (False, True):
            lines = csv_lines(events, is_interleaved, is_iso)
            clean.write_bytes(b"".join(lines))
            faults = (b"7,a,noon\n", b"7,a\n", b'7,"a,1\n', b"7,a,1,2\n")
            for number, at in enumerate(range(500, len(lines), 1000)):
                lines[at] = faults[number % len(faults)]
            spoilt.write_bytes(b"".join(lines))
            assert len(farpam.read(clean)) == len(events)
            assert len(farpam.read(spoilt, skip_bad_rows=True)) == len(events) - number - 1
            calls = [
                partial(pyarrow.csv.read_csv, clean),
                partial(farpam.read, clean),
                partial(farpam.read, spoilt, skip_bad_rows=True),
            ]
            bare, ours, bad = best_times(calls, n_runs)
            print(
                f"| {'interleaved' if is_interleaved else 'grouped'} | {'ISO' if is_iso else 'numbers'} "
                f"| {1000 * bare:.0f} ms | {1000 * ours:.0f} ms | {ours / bare:.1f} | {bad / ours:.1f} |"
            )


def time_spmf(events, folder, n_runs):
    path = folder / "sequences.spmf"
    sequences = np.split(events.label.codes, np.flatnonzero(np.diff(events.entity.codes)) + 1)
    path.write_text("".join(" -1 ".join(map(str, each.tolist())) + " -1 -2\n" for each in sequences))
    (seconds,) = best_times([partial(farpam.read, path)], n_runs)
    print(f"SPMF: {1e9 * seconds / path.stat().st_size:.1f} ms per MB")


def time_append(events, n_runs):
    lines = csv_lines(events.take(slice(200)), is_interleaved=True, is_iso=True)
    *_, first = read_pieces(io.BytesIO(b"".join(lines[:101])), "a.csv", ReadOptions())
    grown = io.BytesIO(b"".join(lines))
    (seconds,) = best_times([lambda: list(read_pieces(grown, "a.csv", ReadOptions(), first.cursor))], n_runs)
    print(f"100 lines appended to a CSV file: {1000 * seconds:.2f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--scale", type=float, default=1, help="millions of rows, roughly")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    events = generate.fleet(arguments.scale, arguments.seed).distinct()
    with tempfile.TemporaryDirectory() as folder:
        compare_csv(events, Path(folder), arguments.runs)
        time_spmf(events, Path(folder), arguments.runs)
    time_append(events, arguments.runs)


if __name__ == "__main__":
    main()
