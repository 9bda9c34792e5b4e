"""The direct search for closed and maximal patterns, and what is built on its partial trees."""

import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from itertools import product
from random import Random

import pytest

import farpam
import generate
import twin
from farpam_core.analysis.counts import RARE, UNSTATED, count_of, counts_in
from farpam_core.data.records import cut
from farpam_core.data.result import Coverage
from farpam_core.errors import LimitError, TimeLimitError, TooManyPatternsError
from farpam_core.mining.direct import search
from farpam_core.mining.mine import limits_of, mine, mine_records
from farpam_core.options.mining import MiningOptions
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import State
from mining.test_condensed import condensed, rows_of
from mining.unattended import mine_unattended
from samples import events_of, listed, mined, random_constraints, random_rows

KINDS = ["closed", "maximal"]
CASCADE = tuple(f"c{number:02}" for number in range(25))


@pytest.fixture
def forced(monkeypatch):
    """The direct search is used wherever its rule holds, however few the patterns."""
    monkeypatch.setattr(search, "_try_listing", lambda *_: None)


def result_of(rows, **options):
    return mine(events_of(rows), MiningOptions.parse(options))


def covered_constraints(rng):
    """Any combination of the constraints under which the rule holds."""
    options = random_constraints(rng, "", exact=True)
    return {name: options[name] for name in options.keys() - {"max_gap", "max_inner_gap", "uncertainty"}}


def similar_rows(rng):
    """Copies of one record, each with a few events lost, moved or added, so that much can be pruned."""
    labels = "abcdef"[: rng.randint(2, 6)]
    span = rng.choice([3, 6, 14])
    model = [(rng.choice(labels), rng.randint(0, span)) for _ in range(rng.randint(3, 7))]
    rows = []
    for entity in range(rng.randint(1, 6)):
        events = [(label, time + (rng.random() < 0.15)) for label, time in model if rng.random() < 0.9]
        events += [(rng.choice(labels), rng.randint(-3, span + 3)) for _ in range(rng.randint(0, 3))]
        rows += [(str(entity), label, time, time, rng.choice("xy")) for label, time in events]
    return rows


def cascades(tied):
    """Each machine has the cascade twice, amid noise that has its labels too. A share of steps tie."""
    rng = Random(1)
    noise = [*CASCADE, *(f"n{number}" for number in range(100))]
    rows = []
    for machine, start in product(map(str, range(40)), [1000, 5000]):
        times = rng.sample(range(start - 900, start + 900), 60)
        rows += [(machine, rng.choice(noise), each, each) for each in times]
        time = start
        for label in CASCADE:
            time += 0 if rng.random() < tied else rng.randint(1, 10)
            rows.append((machine, label, time, time))
    return rows


@pytest.mark.parametrize("kind", KINDS)
def test_small_cases_agree_with_the_twin(forced, kind):
    for seed in range(40):
        rng = Random(seed)
        rows = random_rows(rng, 5, 4, "abc", 6)
        options = covered_constraints(rng) | {"min_count": rng.randint(1, 3)}
        result = result_of(rows, **options, **{kind: True})
        assert result.coverage is Coverage.CLOSED
        assert listed(result) == condensed(twin.mine(rows, **options), kind), seed


@pytest.mark.parametrize("kind", KINDS)
def test_longer_patterns_agree_with_the_full_list(forced, kind):
    n_pruned = 0
    for seed in range(200):
        rng = Random(seed)
        rows = similar_rows(rng)
        options = covered_constraints(rng) | {"min_count": rng.randint(1, 3), "threads": rng.randint(1, 3)}
        options |= rng.choice([{}, {}, {"max_length": rng.randint(1, 7)}])
        full = result_of(rows, **options)
        if len(full) > 400:
            continue
        expected = condensed(listed(full), kind)
        result = result_of(rows, **options, **{kind: True})
        assert listed(result) == expected, seed
        assert result.tree.first_longer_than(2) == full.tree.first_longer_than(2), seed
        assert counts_in(result, full.tree, full.nodes).tolist() == full.counts.tolist(), seed
        top = rng.randint(1, 12)
        assert mined(rows, **options, **{kind: True}, top=top) == expected[:top], seed
        n_pruned += len(result.tree) < len(full.tree)
    assert n_pruned > 40


def test_a_partial_tree_knows_which_patterns_are_rare(forced):
    for seed in range(60):
        rng = Random(seed)
        rows = similar_rows(rng)
        options = covered_constraints(rng)
        every = result_of(rows, **options, min_count=1, max_length=5)
        result = result_of(rows, **options, min_count=2, maximal=True)
        expected = [count if count >= 2 else RARE for count in every.counts.tolist()]
        assert counts_in(result, every.tree, every.nodes).tolist() == expected, seed


@pytest.mark.parametrize(
    ("options", "tied"),
    [
        ({"window": 300}, 0),
        ({"window": 300}, 0.1),
        ({"window": 300, "ties": "strict"}, 0),
        ({"window": 300, "ties": "together"}, 0),
        ({"window": 300, "min_gap": 1, "max_length": 30}, 0),
        ({"window": 60, "clock": "position"}, 0),
    ],
)
def test_a_long_cascade_in_noise(options, tied):
    result = result_of(cascades(tied), **options, min_count=40, maximal=True, max_patterns=20_000)
    cascade = tuple(zip(CASCADE)) if options.get("ties") == "together" else CASCADE
    assert (cascade, 40) in listed(result)
    assert count_of(result, CASCADE[::3]) == 40
    assert count_of(result, CASCADE[::-3]) == RARE


def test_a_large_step():
    record = [set(CASCADE), "x", set(CASCADE[:20])]
    (pattern,) = farpam.mine([record] * 3, min_count=2, closed=True, ties="together")
    assert pattern.events == (CASCADE, ("x",), CASCADE[:20])


def test_the_best_closed_patterns_lie_below_millions_of_others():
    rows = rows_of(*[CASCADE] * 9, *["xy"] * 4, *["z"] * 3, "w")
    assert mined(rows, closed=True, top=2) == [(CASCADE, 9), (("x", "y"), 4)]
    assert len(mined(rows, closed=True, top=9)) == 4


def test_a_threshold_that_fell_too_far_rises_again():
    rows = rows_of(*[CASCADE] * 20, *["xy"] * 19, *[list("ABCDEFGHIJKLMNOPQRSTUVWXYZ")] * 15)
    assert mined(rows, closed=True, top=2, max_patterns=400) == [(CASCADE, 20), (("x", "y"), 19)]
    with pytest.raises(TooManyPatternsError):
        mined(rows, closed=True, top=3, max_patterns=400)


def test_the_way_depends_on_the_patterns_and_not_on_the_threads():
    for threads in (1, 3):
        for sequence, coverage in [(CASCADE[:10], "frequent"), ("a" * 50, "frequent"), (CASCADE, "closed")]:
            result = result_of(rows_of(sequence, sequence), min_count=2, closed=True, threads=threads)
            assert (listed(result), result.coverage) == ([(tuple(sequence), 2)], coverage)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"max_gap": 9}, "max_gap"),
        ({"max_inner_gap": 20, "clock": "position"}, "max_inner_gap"),
        ({"uncertainty": 0.1}, "uncertainty"),
        ({"count_by": "occurrences"}, "count_by=occurrences"),
        ({"max_length": 20}, "max_length"),
        ({"engine": "levelwise"}, "engine=levelwise"),
    ],
)
def test_the_error_says_why_all_patterns_were_listed(options, named):
    with pytest.raises(TooManyPatternsError, match=f"under .*{named}.* must be listed first"):
        mined(rows_of(CASCADE, CASCADE), min_count=2, closed=True, max_patterns=1000, **options)


def test_a_comparison_is_given_all_parts():
    with pytest.raises(TooManyPatternsError, match="to compare groups"):
        farpam.compare([CASCADE] * 4, entities=["1", "2"], min_count=2, closed=True, max_patterns=1000)


def test_max_patterns_bounds_what_is_kept():
    rows = rows_of(CASCADE, CASCADE)
    n_kept = len(result_of(rows, min_count=2, closed=True).tree)
    assert len(mined(rows, min_count=2, closed=True, max_patterns=n_kept)) == 1
    with pytest.raises(TooManyPatternsError) as raised:
        mined(rows, min_count=2, closed=True, max_patterns=n_kept - 1)
    assert "listed first" not in str(raised.value)


def test_it_keeps_to_its_limits_and_can_be_interrupted(forced):
    rng = Random(0)
    options = MiningOptions.parse({"min_count": 20, "closed": True, "max_patterns": 10**9})
    records = cut(events_of(rows_of(*(rng.choices("abcdefgh", k=150) for _ in range(40)))), options)
    limits = limits_of(options)
    with pytest.raises(TimeLimitError):
        mine_records(records, options, limits.within(0.05))
    with pytest.raises(LimitError, match="memory"):
        mine_records(records, options, replace(limits, max_bytes=2**21))

    def interrupt(progress):
        if progress.n_patterns:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        mine_records(records, options, replace(limits, progress=interrupt, deadline=time.monotonic() + 20))


def test_a_miner_and_a_job_get_the_direct_answer():
    rows = rows_of(*[CASCADE] * 30)
    options = {"min_count": 2, "closed": True}
    result = mine_unattended(events_of(rows), MiningOptions.parse(options))
    assert (listed(result), result.cutback) == ([(CASCADE, 30)], None)
    miner = farpam.Miner(**options)
    miner.update(events_of(rows[:-25]))
    assert listed(miner.result()) == [(CASCADE, 29)]
    miner.update(events_of(rows[-25:-5]))
    assert listed(miner.result()) == [(CASCADE[:20], 30), (CASCADE, 29)]


def test_a_miner_whose_counts_hold_too_many_patterns_searches_its_records():
    miner = farpam.Miner(min_count=20, closed=True, max_patterns=200)
    for n_records in (300, 301, 302):
        miner.update(events_of(rows_of(*["abcdefghij"] * n_records)))
        assert listed(miner.result()) == [(tuple("abcdefghij"), n_records)]


def test_a_pattern_that_stopped_being_closed_has_not_vanished(tmp_path):
    part = CASCADE[::2]
    snapshots = Snapshots(State(tmp_path), "default")
    for sequences in ([CASCADE] * 2 + [part] * 2, [CASCADE] * 3 + ["x"]):
        snapshots.publish(result_of(rows_of(*sequences), min_count=2, closed=True), position=0)
    assert snapshots.load().result.coverage is Coverage.CLOSED
    changes = {row["pattern"]: (row["change"], row["count_after"]) for row in farpam.diff(state=tmp_path)}
    assert changes == {CASCADE: ("rose", 3), part: ("fell", 3)}


def test_a_tree_with_only_some_patterns_says_nothing_of_the_others():
    before = farpam.mine([list("abc")] * 2, min_count=2)
    after = replace(farpam.mine([list("ab"), ["x"]] * 2, min_count=2), coverage=Coverage.SOME)
    assert (count_of(after, "ab"), count_of(after, "ac")) == (2, UNSTATED)
    changes = farpam.diff(before, after)
    assert {"".join(row["pattern"]) for row in changes} == {"a", "b", "ab", "x"}
    assert "Left out: 4 patterns of which the other side says nothing." in list(changes.notes())


@pytest.mark.parametrize(("kind", "numbers"), [("closed", [1, 2, 3]), ("maximal", [1, 1, 1])])
def test_a_sweep_needs_no_full_list(kind, numbers):
    sequences = [CASCADE] * 2 + [CASCADE[::2], CASCADE[::4]]
    points = farpam.sweep(sequences, min_count=[2, 3, 4], **{kind: True})
    assert [point["patterns"] for point in points] == numbers


@pytest.mark.unchecked
@pytest.mark.parametrize(("count_sum", "status"), [(2, 0), (3, 1)])
def test_the_benchmark_checks_the_answer(tmp_path, count_sum, status):
    (tmp_path / "two.spmf").write_text("1 -1 2 -1 -2\n" * 2)
    (tmp_path / "bide").write_text(f"#!/bin/sh\necho closed 1 sum_of_counts {count_sum}\n")
    (tmp_path / "bide").chmod(0o700)
    script = generate.__file__.replace("generate.py", "condensed.py")
    command = [sys.executable, script, "two.spmf", "2", "--bide", "bide", "--reverse", "1", "--repeat", "1"]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == status, ran.stderr
    assert ("DIFFER" in ran.stdout) == bool(status)
