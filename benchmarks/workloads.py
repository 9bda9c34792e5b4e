"""What is mined in a comparison, and the files that each miner needs for it."""

import csv
import gzip
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

import farpam
import generate
from farpam_core.data.events import Texts

#: A file of unknown density is mined at the threshold that gives about this many patterns.
PATTERNS_WANTED = 50_000


@dataclass(frozen=True)
class Workload:
    name: str
    path: Path  #: uncompressed: SPMF, or `entity,event,time` with whole-number times, grouped by entity
    min_count: int
    uncertainty: int = 0
    window: int | None = None
    max_gap: int | None = None
    max_length: int | None = None
    expected: tuple[int, int] | None = None  #: the number of patterns and the sum of their counts, if known

    def options(self):
        names = ("min_count", "uncertainty", "window", "max_gap", "max_length")
        return {name: getattr(self, name) for name in names}

    @property
    def needs_only_order(self):
        """Whether a miner that knows the order of events, but not their times, can answer it."""
        return not self.uncertainty and self.window is None and (self.max_gap is None or self.is_spmf)

    @property
    def is_spmf(self):
        return self.path.suffix == ".spmf"


def generated(scratch, is_wanted, scale, seed):
    """Workloads on the project's own generators. The thresholds are shares, so they follow the scale."""
    table = [
        ("care", "care.csv", 370, {}),
        ("care-uncertain", "care.csv", 370, {"uncertainty": 60, "max_length": 5}),
        ("care-window", "care.csv", 37, {"uncertainty": 30, "window": 180}),
        ("care-gap", "care.spmf", 93, {"max_gap": 3}),
        ("fleet-window", "fleet.csv", 100, {"window": 600}),
        ("fleet-uncertain", "fleet.csv", 50, {"uncertainty": 30, "window": 1800}),
        ("fleet-gap", "fleet.spmf", 200, {"max_gap": 3}),
        ("many", "many.csv", 1000, {}),
    ]
    for name, file, min_count, options in table:
        if is_wanted(name):
            path = scratch / file
            if not path.exists():
                write = write_sequences if path.suffix == ".spmf" else generate.write_csv
                write(generate.KINDS[path.stem](scale, seed), path)
            yield Workload(name, path, max(2, round(min_count * scale)), **options)


def from_folder(folder, scratch, is_wanted):
    """Two workloads for each SPMF file: one with no constraint, and one with a gap."""
    for source in sorted(folder.iterdir()):
        name = source.name.removesuffix(".gz")
        if Path(name).suffix in (".spmf", ".txt"):
            stem = Path(name).stem
            for workload, max_gap in ((stem, None), (f"{stem}-gap", 3)):
                if is_wanted(workload):
                    path = _unpacked(source, scratch / f"folder-{stem}.spmf")
                    top = farpam.mine(path, top=PATTERNS_WANTED // (max_gap or 1) ** 2, max_gap=max_gap)
                    yield Workload(workload, path, max(2, int(top.counts.min()) + 1), max_gap=max_gap)


def from_table(table, scratch, is_wanted):
    """The workloads of a tab-separated table; docs/benchmarks.md describes its columns."""
    lines = [line for line in table.read_text().splitlines() if not line.startswith("#")]
    for row in csv.DictReader(lines, delimiter="\t"):
        if is_wanted(row["name"]):
            names = ("min_count", "uncertainty", "window", "max_gap", "max_length")
            options = {name: int(row[name]) for name in names if row.get(name)}
            workload = Workload(row["name"], _source(row["source"], table.resolve(), scratch), **options)
            expected = (int(row["patterns"]), int(row["count_sum"])) if row.get("patterns") else None
            yield replace(workload, expected=expected)


def _source(source, table, scratch):
    if not source.startswith("generate:"):
        found = table.parent / source if (table.parent / source).exists() else table.parent.parent / source
        return _unpacked(found, scratch / f"table-{found.name.removesuffix('.gz')}")
    kind = source.removeprefix("generate:")
    path = scratch / f"table-{kind}.csv"
    if not path.exists():
        own = table.with_name("generate.py")
        with path.open("wb") as file:
            subprocess.run(
                [sys.executable, own if own.exists() else generate.__file__, kind], stdout=file, check=True
            )
    return path


def _unpacked(source, target):
    if not target.exists():
        with (
            (gzip.open if source.suffix == ".gz" else open)(source, "rb") as packed,
            target.open("wb") as file,
        ):
            shutil.copyfileobj(packed, file)
    return target


@cache
def has_itemsets(path):
    """Whether an SPMF file has steps of several items."""
    events = farpam.read(path).distinct()
    return bool(((np.diff(events.entity.codes) == 0) & (np.diff(events.earliest) == 0)).any())


def as_spmf(path):
    """An SPMF file of the same sequences. Events at one time in a CSV file become steps of their own."""
    return path if path.suffix == ".spmf" else _converted(path, ".order.spmf")


def as_plain_lines(path):
    """The same sequences as effspm reads them: lines of numbers, where a minus sign opens a step."""
    return _converted(as_spmf(path), ".lines", step="-{}", after_sequence="")


def _converted(path, suffix, **marks):
    target = path.with_name(path.name + suffix)
    if not target.exists():
        write_sequences(farpam.read(path), target, **marks)
    return target


def write_sequences(events, path, step="{} -1", after_sequence=" -2"):
    """Writes a line for each entity, with its labels numbered from 1, in SPMF's format by default."""
    events = events.distinct()
    numbers = range(1, len(events.label.names) + 1)
    words = [step.format(number) + end for number in numbers for end in (" ", f"{after_sequence}\n")]
    is_last = np.diff(events.entity.codes, append=-1) != 0
    path.write_text("".join(Texts(2 * events.label.codes + is_last, words).tolist()))
