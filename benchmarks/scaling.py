"""Sets farpam against itself: nested intervals, more threads, and ten times the records."""

import argparse
import os
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import generate
from farpam_core.data.events import Texts
from farpam_core.times import TICKS
from peers import time_farpam
from report import markdown

CARE = {"min_support": 0.02}
FLEET = {"min_support": 0.005, "uncertainty": 30, "window": 1800}


def nested(arguments):
    """Time for each pattern found, with one uncertainty for all rows and with one drawn for each."""
    events = generate.care(arguments.scale, arguments.seed)
    for mean, options in ((60, CARE | {"max_length": 5}), (30, {"min_support": 0.002, "window": 180})):
        widths = np.random.default_rng(arguments.seed).integers(2 * mean + 1, size=len(events)) * TICKS
        drawn = replace(events, earliest=events.earliest - widths, latest=events.latest + widths)
        runs = [
            time_farpam(events, arguments.repeat, uncertainty=mean, **options),
            time_farpam(drawn, arguments.repeat, **options),
        ]
        ordered, general = (1e6 * seconds / len(result) for seconds, result in runs)
        name = f"care, mean uncertainty {mean}" + ", window 180" * ("window" in options)
        yield _row(f"{name}: µs a pattern, FARPAMp and FARPAM", ordered, general, general / ordered)


def threads(arguments):
    care = generate.care(arguments.scale, arguments.seed)
    is_replaced = np.random.default_rng(arguments.seed).random(len(care)) < 0.5
    dominated = replace(care, label=Texts(np.where(is_replaced, 0, care.label.codes), care.label.names))
    cases = [
        ("care", care, CARE),
        ("care with one label for most events", dominated, {"min_support": 0.01}),
        ("fleet", generate.fleet(arguments.scale, arguments.seed), FLEET),
    ]
    for name, events, options in cases:
        one, more = (
            time_farpam(events, arguments.repeat, threads=n, **options)[0] for n in (1, arguments.threads)
        )
        yield _row(f"{name}: seconds on 1 and {arguments.threads} threads", one, more, one / more)


def records(arguments):
    for kind, options in (("care", CARE), ("fleet", FLEET)):
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
            small, large = (
                fresh.submit(_cost, kind, times * arguments.scale, arguments, options).result()
                for times in (1, 10)
            )
        for unit, before, after in zip(("seconds", "MB"), small, large, strict=True):
            yield _row(f"{kind}: {unit} on 1 and 10 times the records", before, after, after / before)


def _cost(kind, scale, arguments, options):
    """The seconds of mining, and the process's peak memory while it mines, events included. Needs Linux."""
    time_farpam([["a"]], 1)  # what importing takes is not counted
    idle = _megabytes("VmRSS")
    events = generate.KINDS[kind](scale, arguments.seed)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the generator's peak
    seconds, _ = time_farpam(events, arguments.repeat, **options)
    return seconds, _megabytes("VmHWM") - idle


def _megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _row(name, first, second, ratio):
    return [name, f"{first:.3g}", f"{second:.3g}", f"{ratio:.2f}"]


def main():
    parts = {part.__name__: part for part in (nested, threads, records)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts, help="repeatable")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeat", type=int, default=3, help="the best of this many runs counts")
    arguments = parser.parse_args()
    rows = [row for name in arguments.only or parts for row in parts[name](arguments)]
    print(f"### Against itself\n\n{markdown(['what', 'first', 'second', 'ratio'], rows)}\n")


if __name__ == "__main__":
    main()
