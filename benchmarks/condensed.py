"""Times closed and maximal mining beside another way to the same answer, and checks that the two agree.

    condensed.py                                                  generated data, beside listing all patterns
    condensed.py sign.spmf.gz 110                                 beside SPMF's CM-ClaSP and VMSP
    condensed.py bms1.spmf.gz 30 20 10 --bide bide --reverse 0.5  beside a BIDE program, on one thread

Given a file, farpam is timed from the file to the result, and so is the BIDE program. SPMF's time is the one
that it prints, without starting Java.

The BIDE program is run as `PROGRAM FILE MIN_COUNT`, with `m` after that for maximal patterns. FILE has one
sequence of numbers on each line. It must print `closed N sum_of_counts N`, or the same with `maximal`.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from random import Random

import farpam
import generate
import peers
import report
import workloads
from farpam_core.errors import LimitError
from farpam_core.mining.condense import condense
from farpam_core.runtime.limits import Limits

KINDS = {"CM-ClaSP": "closed", "VMSP": "maximal"}
BIDE_TIMEOUT = 600


def cascades(n_steps, seed):
    """200 machines, each with one cascade of alarms amid 100 others of 500 kinds."""
    rng = Random(seed)
    rows = []
    for machine in range(200):
        rows += [(machine, f"n{rng.randrange(500)}", rng.randrange(3000)) for _ in range(100)]
        moment = rng.randrange(2500)
        for step in range(n_steps):
            moment += rng.randint(1, 9)
            rows.append((machine, f"c{step}", moment))
    return farpam.read(dict(zip(["entity", "event", "time"], zip(*rows, strict=True), strict=True)))


def list_and_condense(events, kind, options):
    started = time.perf_counter()
    result = farpam.mine(events, **options)
    result = replace(result, options=replace(result.options, **{kind: True}))
    result = condense(result, Limits.of(result.options))
    return time.perf_counter() - started, result


def against_listing(arguments):
    generated = {
        f"cascade of {n_steps}": (cascades(n_steps, arguments.seed), {"min_count": 20, "window": 300})
        for n_steps in (15, 22, 25, 50)
    }
    generated["fleet"] = generate.fleet(seed=arguments.seed), {"min_count": 50, "window": 900}
    for (name, (events, options)), kind in product(generated.items(), KINDS.values()):
        options = options | {"threads": arguments.threads}
        own_seconds, result = peers.time_farpam(events, arguments.repeat, **options, **{kind: True})
        try:
            seconds, listed = peers.best_of(
                partial(list_and_condense, events, kind, options), arguments.repeat
            )
            verdict = "agree" if list(listed) == list(result) else "DIFFER"
        except LimitError:
            seconds, verdict = None, "too many to list"
        yield report.Comparison("full list", f"{name}, {kind}", len(result), own_seconds, seconds, verdict)


def run_bide(program, path, min_count, kind):
    command = [program.resolve(), path, min_count, *(["m"] if kind == "maximal" else [])]
    started = time.perf_counter()
    words = peers.last_line(command, BIDE_TIMEOUT).split()
    return time.perf_counter() - started, (int(words[1]), int(words[3]))


def against_bide(path, arguments):
    lines = workloads._converted(path, ".plain", step="{}", after_sequence="")
    for min_count, kind in product(arguments.min_count, KINDS.values()):
        options = {"min_count": min_count, "threads": arguments.threads or 1, kind: True}
        own_seconds, result = peers.time_farpam(path, arguments.repeat, **options)
        run = partial(run_bide, arguments.bide, lines, min_count, kind)
        seconds, theirs = peers.best_of(run, arguments.repeat)
        own = len(result), peers.totals(result)["count_sum"]
        verdict = "agree" if own == theirs else f"DIFFER: patterns and their counts are {own}, not {theirs}"
        yield report.Comparison("BIDE", f"{kind} at {min_count}", len(result), own_seconds, seconds, verdict)


def run_spmf(jar, algorithm, path, support):
    output = path.with_suffix(".out")
    command = [
        "java",
        "-XX:MaxRAMPercentage=50",
        "-jar",
        jar,
        "run",
        algorithm,
        path,
        output,
        f"{support:.12f}",
    ]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    if not (milliseconds := re.search(r"Total time ~ (\d+) ms", printed)):
        sys.exit(printed)
    rows = (line.split("#SUP:") for line in output.read_text().splitlines())
    patterns = {
        tuple(tuple(sorted(step.split())) for step in steps.split("-1") if step.strip()): int(count)
        for steps, count in rows
    }
    return int(milliseconds[1]) / 1000, patterns


def compare(algorithm, jar, path, min_count, repeat):
    kind = KINDS[algorithm]
    ties = "together" if workloads.has_itemsets(path) else "any"
    own_seconds, result = peers.time_farpam(path, repeat, min_count=min_count, ties=ties, **{kind: True})
    support = (min_count - 0.5) / result.n_records  # SPMF rounds the count up
    peer_seconds, theirs = peers.best_of(partial(run_spmf, jar, algorithm, path, support), repeat)
    own = {each.events if ties == "together" else tuple(zip(each.events)): each.count for each in result}
    lacking, extra = len(own.items() - theirs.items()), len(theirs.items() - own.items())
    verdict = f"DIFFER: {algorithm} lacks {lacking:,} and adds {extra:,}" if own != theirs else "agree"
    return report.Comparison(
        algorithm, f"{kind} at {min_count}", len(result), own_seconds, peer_seconds, verdict
    )


def against_spmf(path, arguments):
    if not any(arguments.venv.rglob("spmf.jar")):
        peers.install_peers(arguments.venv)
    jar = next(arguments.venv.rglob("spmf.jar"))
    for algorithm, min_count in product(arguments.peer or KINDS, arguments.min_count):
        yield compare(algorithm, jar, path, min_count, arguments.repeat)


def reverse_some(path, share, seed):
    """Rewrites an SPMF file, with the steps of about this share of its sequences in reverse order."""
    rng = Random(seed)
    lines = path.read_text().splitlines()
    for number, line in enumerate(lines):
        if line.rstrip().endswith("-2") and rng.random() < share:
            *steps, _ = line.split("-1")
            lines[number] = " -1 ".join([*map(str.strip, reversed(steps)), "-2"])
    path.write_text("\n".join(lines) + "\n")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path, nargs="?", help="sequences in SPMF's format")
    parser.add_argument("min_count", type=int, nargs="*")
    parser.add_argument("--bide", type=Path, metavar="PROGRAM", help="compare with this in place of SPMF")
    parser.add_argument("--reverse", type=float, metavar="SHARE", help="reverse so many of the sequences")
    parser.add_argument("--seed", type=int, default=1, help="of the generated data, and of what is reversed")
    parser.add_argument("--threads", type=int, help="farpam's, except beside SPMF")
    parser.add_argument("--peer", action="append", choices=KINDS, help="only this one of SPMF's; repeatable")
    parser.add_argument("--repeat", type=int, default=3, help="the best of this many runs counts")
    parser.add_argument("--venv", type=Path, default=peers.BUILD / "peers", help="where SPMF is installed")
    arguments = parser.parse_args()
    if not arguments.min_count and any([arguments.file, arguments.bide, arguments.reverse, arguments.peer]):
        parser.error("give a file and at least one count")
    return arguments


def main():
    arguments = parse_arguments()
    if arguments.file is None:
        comparisons = list(against_listing(arguments))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            path = workloads._unpacked(arguments.file, Path(scratch, "sequences.spmf"))
            if arguments.reverse:
                reverse_some(path, arguments.reverse, arguments.seed)
            against = against_bide if arguments.bide else against_spmf
            comparisons = list(against(path, arguments))
    for peer in dict.fromkeys(each.peer for each in comparisons):
        print(report.peer_table([each for each in comparisons if each.peer == peer]), end="\n\n")
    if any(each.verdict.startswith("DIFFER") for each in comparisons):
        sys.exit("Some answers differ.")


if __name__ == "__main__":
    main()
