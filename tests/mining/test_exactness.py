"""Every engine, CPU variant and the matcher give what the definition says."""

from random import Random

import numpy as np
import pytest

import twin
from farpam_core.analysis.features import tabulate
from farpam_core.data.records import cut
from farpam_core.matching.patterns import count_records, find
from farpam_core.mining.depthfirst import _engine, dispatch
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from samples import events_of, listed, mined, random_constraints, random_cuts, random_rows


@pytest.fixture(params=["chosen", "baseline"])
def cpu(request, monkeypatch):
    if request.param == "baseline":
        monkeypatch.setattr(dispatch, "DepthFirstSearch", _engine.DepthFirstSearch)


def small_case(seed):
    rng = Random(seed)
    labels, widest = "abcd"[: rng.randint(1, 4)], rng.choice([0, 0, 3, 9])
    rows = random_rows(rng, rng.randint(1, 4), 6, labels, rng.choice([4, 12, 40]), widest)
    options = random_constraints(rng, labels, exact=not widest) | random_cuts(rng, labels, 20)
    return rows, options | {"min_count": rng.randint(1, 2), "max_length": rng.randint(3, 5)}


def large_case(seed):
    """Long records and many labels: lanes cross words, tables shrink, and threads share."""
    rng = Random(seed)
    labels = [f"l{i}" for i in range(rng.choice([3, 12, 60, 400]))]
    widest, longest = rng.choice([0, 0, 0, 6]), rng.choice([10, 40, 150])
    rows = random_rows(rng, 1500 // longest, longest, labels, rng.choice([1, 5, 5000]) * longest, widest)
    options = random_constraints(rng, labels, exact=not widest, scale=rng.choice([1, 4, 4000]))
    if options.get("clock") == "position":
        options |= {name: options[name] % 20 for name in ("window", "min_gap", "max_gap") if name in options}
    length = 5 if len(labels) == 3 else 4 if len(labels) == 12 else 3
    return rows, options | {"min_count": rng.randint(2, 5), "max_length": length}


@pytest.mark.parametrize("batch", range(8))
def test_engines_agree_with_the_twin(batch, monkeypatch):
    for seed in range(100 * batch, 100 * batch + 100):
        rows, options = small_case(seed)
        expected = twin.mine(rows, **options)
        assert mined(rows, **options) == expected, (seed, options)
        if options["ties"] != "together":
            assert mined(rows, **options, engine="levelwise") == expected, (seed, options)
        with monkeypatch.context() as patch:
            patch.setattr(dispatch, "DepthFirstSearch", _engine.DepthFirstSearch)
            assert mined(rows, **options) == expected, (seed, options)


@pytest.mark.parametrize("batch", range(6))
def test_occurrences_agree_with_the_twin(batch, cpu):
    for seed in range(2000 + 60 * batch, 2060 + 60 * batch):
        rows, options = small_case(seed)
        options |= {"count_by": "occurrences", "max_length": min(options["max_length"], 4)}
        assert mined(rows, **options) == twin.mine(rows, **options), (seed, options)


def occurrences_by_matcher(records, labels, offsets, symbols):
    columns = tabulate(records, labels, offsets, symbols, occurrences=True)
    return np.diff(np.append(0, columns.values.cumsum())[columns.offsets])


@pytest.mark.parametrize("batch", range(4))
def test_on_larger_data_occurrences_are_the_sums_of_features(batch):
    for seed in range(300 + 20 * batch, 320 + 20 * batch):
        rows, options = large_case(seed)
        events = events_of(rows)
        options |= {"count_by": "occurrences", "min_count": options["min_count"] + 2}
        parsed = MiningOptions.parse(options)
        result = mine(events, parsed)
        tree = result.tree
        counts = occurrences_by_matcher(cut(events, parsed), tree.labels, *tree.spell(result.nodes))
        assert np.array_equal(counts, result.counts), (seed, options)
        # A lower threshold prunes less, and must bring no more patterns that reach this one.
        lower = mine(events, MiningOptions.parse(options | {"min_count": options["min_count"] - 2}))
        assert listed(lower[lower.counts >= options["min_count"]]) == listed(result), (seed, options)
        assert mined(rows, **options, top=40) == listed(result[:40]), (seed, options)


def test_the_matcher_finds_real_witnesses_in_exactly_the_counted_records():
    for seed in range(1000, 1200):
        rows, options = small_case(seed)
        records = cut(events_of(rows), MiningOptions.parse(options))
        times = np.stack([records.earliest, records.latest], axis=1) // 10**6
        constraints = {name: options[name] for name in options.keys() - {"min_outer_gap"}}
        for pattern, count in twin.mine(rows, **options | {"min_count": 1})[::5]:
            matches = find(records, pattern)
            assert len(matches.records) == count, (seed, pattern)
            for record, witness in zip(matches.records, matches.rows.tolist(), strict=True):
                assert len(set(witness)) == len(witness)
                assert all(records.offsets[record] <= row < records.offsets[record + 1] for row in witness)
                events = iter((records.labels[records.label[row]], *times[row].tolist()) for row in witness)
                steps = [[next(events) for _ in step] for step in pattern]
                assert ["".join(e[0] for e in step) for step in steps] == ["".join(step) for step in pattern]
                whole = [("", time, time) for time in times[:, 0].tolist()]
                assert twin.occurs(steps, whole, constraints), (seed, pattern)


@pytest.mark.parametrize("batch", range(4))
def test_on_larger_data_the_engines_and_the_matcher_agree(batch, cpu):
    for seed in range(25 * batch, 25 * batch + 25):
        rows, options = large_case(seed)
        events, parsed = events_of(rows), MiningOptions.parse(options)
        result = mine(events, parsed)
        counts = count_records(cut(events, parsed), result.tree.labels, *result.tree.spell(result.nodes))
        assert np.array_equal(counts, result.counts), (seed, options)
        if options["ties"] != "together":
            assert listed(result) == mined(rows, **options, engine="levelwise"), (seed, options)


@pytest.mark.parametrize("seed", range(100, 112))
def test_threads_row_order_and_repeats_change_nothing(seed):
    rows, options = large_case(seed)
    expected = mined(rows, **options, threads=1)
    again = rows + rows[::3]
    Random(seed).shuffle(again)
    for threads in (2, 7):
        assert mined(again, **options, threads=threads) == expected


@pytest.mark.parametrize("seed", range(200, 230))
def test_top_is_the_start_of_the_full_answer(seed):
    rows, options = large_case(seed)
    full = mined(rows, **options)
    for top in (1, 7, 300):
        assert mined(rows, **options, top=top) == full[:top]


def test_top_needs_no_threshold_and_breaks_ties_by_length():
    rows = [(entity, f"l{i:02}", i, i) for entity in "xy" for i in range(60)]  # 2**60 patterns of count 2
    assert mined(rows, top=62)[-3:] == [(("l59",), 2), (("l00", "l01"), 2), (("l00", "l02"), 2)]


@pytest.mark.parametrize("engine", ["depthfirst", "levelwise"])
def test_the_occurrence_that_the_printed_algorithm_7_misses(engine):
    rows = [("r", label, time, time) for label, time in [("b", 4), ("a", 7), ("b", 8), ("c", 14)]]
    assert (("a", "b", "c"), 1) in mined(rows, min_count=1, uncertainty=2, window=3, engine=engine)


def test_three_events_in_one_interval_can_be_strictly_ordered():
    rows = [("r", label, 0, 1) for label in "abc"]
    assert (("c", "b", "a"), 1) in mined(rows, min_count=1, ties="strict")
