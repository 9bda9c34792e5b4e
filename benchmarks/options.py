"""What options cost: ties and gaps among uncertain times, occurrences, a wide window, and filters."""

import argparse
import subprocess
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import generate
import memory
from farpam_core.data.events import Events, Texts
from farpam_core.times import TICKS
from peers import time_farpam
from report import markdown

#: For `--earlier`. It prints the least seconds of some runs, and the sum of the counts.
TIME_EARLIER = """
import sys, timeit, farpam
path, options, repeat = sys.argv[1], eval(sys.argv[2]), int(sys.argv[3])
events = farpam.read(path)
seconds = min(timeit.repeat(lambda: farpam.mine(events, **options), number=1, repeat=repeat))
print(seconds, farpam.mine(events, **options).counts.sum(dtype="i8"))
"""


def uncertain(arguments, folder):
    cases = [
        ("care", {"min_support": 0.002, "uncertainty": 30, "window": 180}, 60),
        ("fleet", {"min_support": 0.01, "uncertainty": 30, "window": 600}, 120),
    ]
    rows = []
    gains = []
    for kind, plain, max_gap in cases:
        events = generate.KINDS[kind](arguments.scale, arguments.seed)
        generate.write_csv(events, folder / "events.csv")
        usual = microseconds_a_pattern(events, arguments, **plain)
        for name, value in (("ties", "strict"), ("ties", "together"), ("max_gap", max_gap)):
            options = plain | {name: value}
            seconds, result = time_farpam(events, arguments.repeat, **options)
            cost = 1e6 * seconds / len(result)
            gain = ""
            if arguments.earlier:
                gains.append(earlier_seconds(arguments, folder / "events.csv", options, result) / seconds)
                gain = f"{gains[-1]:.1f}"
            rows.append([f"{kind}, {name} {value}", f"{usual:.3g}", f"{cost:.3g}", gain])
    if gains:
        rows.append(["**geometric mean**", "", "", f"**{geometric_mean(gains):.1f}**"])
    header = ["uncertainty and a window", "µs a pattern without", "and with", "times as fast as earlier"]
    return markdown(header, rows)


def earlier_seconds(arguments, path, options, result):
    command = [arguments.earlier, "-P", "-c", TIME_EARLIER, path, repr(options), str(arguments.repeat)]
    seconds, count_sum = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()
    if int(count_sum) != result.counts.sum(dtype="i8"):
        raise SystemExit(f"The answers differ under {options}.")
    return float(seconds)


def occurrences(arguments, _folder):
    events = memory.few_long_records(generate.fleet(arguments.scale, arguments.seed), day=0).distinct()
    cases = {
        "window 600": {"window": 600},
        "window 600, ties together": {"window": 600, "ties": "together"},
        "window 1800": {"window": 1800},
        "window 1800, uncertainty 30": {"window": 1800, "uncertainty": 30},
        "max_gap 120": {"max_gap": 120},
        "no limit on time, length 2": {"max_length": 2},
    }
    rows = []
    for name, options in cases.items():
        options |= {"min_count": max(2, round(100 * arguments.scale))}
        long = microseconds_a_pattern(events, arguments, count_by="occurrences", **options)
        by_days = [
            microseconds_a_pattern(events, arguments, count_by=count_by, period=generate.DAY, **options)
            for count_by in ("occurrences", "records")
        ]
        rows.append([name, f"{long:.3g}", *(f"{long / days:.2f}" for days in by_days)])
    header = ["occurrences in 5 records", "µs a pattern", "over occurrences in days", "over records of days"]
    return markdown(header, rows)


def wide(arguments, folder):
    """One record of 50 labels, in which every pattern of three occurs under each of the windows."""
    n_events = round(1_000_000 * arguments.scale)
    codes = np.random.default_rng(arguments.seed).integers(50, size=n_events, dtype=np.int32)
    times = np.arange(n_events) * TICKS
    labels = Texts(codes, [f"c{number}" for number in range(50)])
    events = Events(Texts.repeat("m", n_events), labels, times, times, dated=False)
    generate.write_csv(events, folder / "events.csv")
    rows = []
    for window in (None, 100, 1000, 10_000):
        options = {"min_count": 1, "max_length": 3} | ({"window": window} if window else {})
        seconds, _ = time_farpam(events, arguments.repeat, **options)
        peak = memory.peak_bytes(memory.as_command(folder / "events.csv", options))
        rows.append([str(window or "none"), f"{seconds:.2f}", f"{peak / 2**20:.0f}"])
    return markdown(["window, in one long record", "seconds", "peak MB of `farpam mine`"], rows)


def filters(arguments, _folder):
    events = generate.fleet(arguments.scale, arguments.seed)
    options = {"min_support": 0.003, "uncertainty": 30, "window": 1800}
    whole_seconds, whole = time_farpam(events, arguments.repeat, **options)
    commonest, *_, rarest = generate.planted(arguments.seed)
    rows = [["none", f"{len(whole):,}", f"{whole_seconds:.2f}"]]
    for name in ("starts_with", "ends_with", "contains", "without"):
        label = commonest[0] if name == "without" else rarest[-1]
        seconds, result = time_farpam(events, arguments.repeat, **options, **{name: label})
        rows.append([f"`{name}`", f"{len(result):,}", f"{seconds:.2f}"])
    return markdown(["filter", "patterns", "seconds"], rows)


def microseconds_a_pattern(events, arguments, **options):
    seconds, result = time_farpam(events, arguments.repeat, **options)
    return 1e6 * seconds / len(result)


def main():
    parts = {part.__name__: part for part in (uncertain, occurrences, wide, filters)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts, help="repeatable")
    parser.add_argument("--earlier", metavar="PYTHON", help="one with an earlier farpam, to compare with")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeat", type=int, default=3, help="the best of this many runs counts")
    arguments = parser.parse_args()
    print("### What options cost\n")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only or parts:
            print(parts[name](arguments, Path(folder)) + "\n", flush=True)


if __name__ == "__main__":
    main()
