"""Times every command and Python call on generated events, beside its floor. `routes.py` does so for HTTP.

A floor is the sum of some of these:
start    starting Python and importing NumPy
bytes    reading the file and counting its lines
read     `farpam.read` of the file, which is itself set against `bytes`; `stored` is the same for the store
pass     one copy of the events' arrays
sort     sorting a list of the patterns' counts
kernel   mining records that are already cut
copy     copying the database, and syncing the copy
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import farpam
import generate
from farpam.cli import cli
from farpam_core.data.records import cut
from farpam_core.mining.mine import limits_of, mine_records
from farpam_core.options.mining import MiningOptions
from live import HEADER, MINING, Plant
from report import markdown

RECORDS = {"period": 86400, "window": 600}
FORECAST = {"window": 600, "then": generate.planted()[0][-1]}
OPTIONS = RECORDS | {"min_support": 0.01}
#: `demo` runs for as long as it is told to, and `dashboard` only prints a link.
NOT_TIMED = {"demo", "dashboard"}
#: Above this many events `reimport` is left out, as it takes as long again as `run --once`.
MOST_REIMPORTED = 2_000_000
MOST_RATIO = 3
#: Seconds above the floor that a command or a call may take on any input, and what they go to.
IMPORTS = 0.25, "imports click, SQLite and farpam's own modules"
SETTING_UP = 0.003, "parses options and starts threads"

#: Why a case may be over `MOST_RATIO`, by a regular expression of its name.
REASONS = {
    r"^read\(file": "parses each cell, and numbers the texts",
    r"^read\(state": "checks a checkpoint's sums; under a million events, reads SQLite's rows",
    r"run --once|reimport": "SQLite inserts each event into a B-tree; `run` also starts a mining process",
    r"forget": "rewrites the database, so that no trace is left",
    r"rules": "counts every occurrence of all that came true 5 times, and looks for counts and absences",
    r"backtest": "learns as `predict` does, then scores three methods at each later event",
    r"predict": "mines patterns, and grows trees on a sample of the events; a command also imports LightGBM",
    r"anomalies": "counts the events in ten ways, to learn and again to set the thresholds",
    r"entities$|timeline": "sorts the gaps of each entity, or the events of each label",
    r"report": "asks `mine`, `match`, `rules` and `anomalies` in turn",
    r"alarms": "sorts by label and by time, and counts the floods again for each remedy",
    r"farpam init": "samples the file, tries windows and thresholds, and imports the daemon's sources",
    r"before": "cuts a span before each onset, and counts each pattern again in all the events",
    r"compare": "mines at 1% of the smaller side, and counts each pattern again on it",
    r"features": "finds every pattern in every record, and builds the matrix",
    r"Miner\(\)": "also counts the patterns under the threshold, for later updates",
    r"replay": "makes each alert, with its witness, in a store in memory",
    r"^list\(": "makes a Python object for each pattern",
    r"backup": "also checks every page of the copy",
    r"farpam check": "imports the HTTP server, to check its options",
    r"match|trend": "cuts the records, and matches in any order and in strict order",
}


def seconds(call, is_repeatable=True):
    """The best of five runs, or of fewer once they have taken half a second."""
    times = []
    while not times or (is_repeatable and len(times) < 5 and sum(times) < 0.5):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return min(times)


def python(*arguments):
    ran = subprocess.run(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    if ran.returncode:
        sys.exit(ran.stderr)


class Bench:
    """A file of events, and what is made from it when a case first needs it."""

    def __init__(self, folder, n_events, seed):
        self.folder, self.plant, self.n_events = folder, Plant(folder, seed), n_events
        self.file = self.plant.new_file(self.plant.next_lines(n_events))
        self.late = folder / "late.csv"
        self.late.write_bytes(HEADER + self.plant.next_lines(100))
        self.config = folder / "farpam.toml"
        self.config.write_text('inbox = "in"\nstate = "st"\n')
        self.pattern = " -> ".join(generate.planted(seed)[0])
        self.with_alert = folder / "alert.toml"
        self.with_alert.write_text(f'[alerts.planted]\nmatch = "{self.pattern}"\nwindow = 600\n')
        self.events = farpam.read(self.file).distinct()
        self.result = farpam.mine(self.events, **OPTIONS)
        self.import_seconds, self.floor = cache(self.plant.once), cache(self._floor)
        self.state = cache(self._state)

    def _state(self):
        """A state folder with two snapshots."""
        self.import_seconds()
        shutil.copy(self.late, self.plant.inbox)
        self.plant.once()
        return self.plant.state.folder

    def _floor(self, name):
        events, options = self.events, MiningOptions.parse(OPTIONS)
        records = cut(events, options) if name == "kernel" else None
        arrays = events.entity.codes, events.label.codes, events.earliest
        calls = {
            "start": lambda: python("-c", "import numpy"),
            "bytes": lambda: self.file.read_bytes().count(b"\n"),
            "read": lambda: farpam.read(self.file).distinct(),
            "stored": lambda: farpam.read(state=self.state()).distinct(),
            "pass": lambda: [each.copy() for each in arrays],
            "kernel": lambda: mine_records(records, options, limits_of(options)),
            "sort": lambda: sorted(self.result.counts[self.result.nodes.argsort()].tolist()),
            "copy": self._copy_database,
        }
        return seconds(calls[name])

    def _copy_database(self):
        with self.plant.state.database.open("rb") as source, tempfile.TemporaryFile(dir=self.folder) as copy:
            shutil.copyfileobj(source, copy, 1 << 20)
            os.fsync(copy)

    def calls(self):
        """A name, the floors, and a function that gives the seconds."""
        events, result, pattern = self.events, self.result, self.pattern
        miner = cache(self._miner)
        cases = [
            ("read(file)", "bytes", lambda: farpam.read(self.file).distinct()),
            ("mine", "kernel", lambda: farpam.mine(events, **OPTIONS)),
            ("mine(closed)", "kernel", lambda: farpam.mine(events, closed=True, **OPTIONS)),
            ("mine(before)", "pass kernel", lambda: farpam.mine(events, before="a9", lookback=600, top=99)),
            ("select", "sort", lambda: farpam.select(result, contains="a1*", sort="length")),
            ("surprise", "sort", lambda: farpam.surprise(result)),
            ("diff(results)", "sort", lambda: farpam.diff(result, result).rows(0, 100)),
            ("list(result)", "sort", lambda: list(result)),
            ("match", "pass", lambda: farpam.match(pattern, events, **RECORDS).rows(0, 100)),
            ("match(absence)", "pass", lambda: farpam.match("a1 -> !a2", events, **RECORDS).rows(0, 100)),
            ("rules", "kernel", lambda: farpam.rules(events, **RECORDS).rows(0, 100)),
            ("predict", "kernel", lambda: farpam.predict(events, **FORECAST).rows(0, 100)),
            ("backtest", "kernel", lambda: farpam.backtest(events, **FORECAST).rows()),
            ("anomalies", "pass", lambda: farpam.anomalies(events).rows(0, 100)),
            ("report", "kernel", lambda: farpam.report(events, **OPTIONS).html()),
            ("alarms", "pass", lambda: farpam.alarms(replace(events, dated=True).known_distinct()).rows()),
            ("compare", "kernel", lambda: farpam.compare(events, entities="m1*", **OPTIONS)),
            ("features", "kernel", lambda: farpam.features(events, result)),
            ("sweep", "kernel", lambda: farpam.sweep(events, min_support="1%:9%:1%", **RECORDS).rows()),
            ("Miner(), update, result", "pass kernel", self._miner),
        ]
        for name, floors, call in cases:
            yield name, floors, partial(seconds, call)
        yield "Miner: 100 events in and out", "kernel", lambda: self._with(miner(), self._change)
        for name, floors, call in [
            ("read(state)", "pass", lambda state: farpam.read(state=state)),
            ("latest", "sort", farpam.latest),
            ("list_alerts", "sort", farpam.list_alerts),
        ]:
            yield name, floors, lambda call=call: self._with(self.state(), call)

    def commands(self):
        records = [*MINING[:4], self.file]
        forecast = ["--window", "600", "--then", FORECAST["then"], self.file]
        mining, stored = [*MINING, self.file], ["--state", self.plant.state.folder]
        cases = [
            ("--help", "", []),
            ("events", "read", [self.file]),
            *((f"events --format {form}", "read", [self.file]) for form in ("csv", "jsonl")),
            *((f"mine --format {form}", "read kernel", mining) for form in ("table", "json", "csv")),
            ("match", "read", [self.pattern, *records]),
            ("trend", "read", [self.pattern, *records]),
            ("rules", "read kernel", records),
            ("predict", "read kernel", forecast),
            ("backtest", "read kernel", forecast),
            *((name, "read", [self.file]) for name in ("anomalies", "entities", "signals", "timeline")),
            ("report", "read kernel", [*mining, "--output", self.folder / "report.html"]),
            ("alarms --time-unit s", "read", [self.file]),
            ("compare --entities m1*", "read kernel", mining),
            ("features", "read kernel", [*mining, "--output", self.folder / "matrix.npz"]),
            ("sweep --min-support 1%:9%:1%", "read kernel", records),
            ("diff", "read read kernel kernel", [*mining, self.file]),
            ("mine --job default", "stored kernel", stored),
            *((name, "", stored) for name in ("status", "snapshots", "alerts", "rejects", "diff --since 1")),
            *((f"patterns --format {form}", "", stored) for form in ("table", "jsonl")),
            ("replay", "read", ["--config", self.with_alert, self.file]),
            ("init", "read", [self.file, "--force", "--output", self.folder / "first.toml"]),
            ("check", "", ["--config", self.config]),
            ("patterns --sort surprise", "", stored),
            ("backup", "copy", [*stored, self.folder / "backup.db"]),
        ]
        if self.n_events <= MOST_REIMPORTED:
            cases.append(("reimport", "read copy", stored))
        cases.append(("forget --entity m7", "copy", stored))
        yield "farpam run --once", "start read copy kernel", self.import_seconds
        for name, floors, arguments in cases:
            yield f"farpam {name}", f"start {floors}", partial(self._run, *name.split(), *arguments)

    def _run(self, *arguments):
        if "--state" in arguments:
            self.state()
        is_repeatable = arguments[0] not in ("backup", "forget", "reimport")
        return seconds(lambda: python("-m", "farpam", *arguments), is_repeatable)

    def _miner(self):
        miner = farpam.Miner(**OPTIONS)
        miner.update(self.events)
        miner.result()
        return miner

    def _change(self, miner):
        for change in (miner.update, miner.remove):
            change(self.late)
            miner.result()

    @staticmethod
    def _with(subject, call):
        return seconds(lambda: call(subject))


def row(bench, name, floors, measure):
    taken, floor = measure(), sum(map(bench.floor, floors.split()))
    reason = next((why for which, why in REASONS.items() if re.search(which, name)), "**none**")
    fixed, fixed_reason = IMPORTS if "start" in floors else SETTING_UP
    if taken - floor < fixed:
        reason = fixed_reason
    figures = f"{1000 * taken:,.1f}", f"{1000 * floor:,.1f}", f"{taken / floor:.1f}"
    return [f"`{name}`", " + ".join(floors.split()), *figures, reason * (taken > MOST_RATIO * floor)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", metavar="REGEX", help="only the cases whose names match")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), arguments.events, arguments.seed)
        cases = [*bench.calls(), *bench.commands()]
        known = set(cli.list_commands(None)) - NOT_TIMED
        missed = known - {"reimport"} - {name.split()[1] for name, *_ in bench.commands()}
        assert not missed, f"not timed: {missed}"
        print(f"{len(bench.events):,} events and {len(bench.result):,} patterns; times in ms\n")
        print(markdown(["case", "floor", "time", "floor's", "ratio", f"reason, if over {MOST_RATIO}"], []))
        for case in cases:
            if re.search(arguments.only, case[0]):
                print(f"| {' | '.join(row(bench, *case))} |", flush=True)


if __name__ == "__main__":
    main()
