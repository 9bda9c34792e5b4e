"""Every engine, CPU variant and the matcher give what the definition says."""

from importlib import import_module
from itertools import product
from random import Random

import numpy as np
import pytest

import twin
from farpam_core.data.records import cut
from farpam_core.matching.patterns import count_records, find, spell_out
from farpam_core.mining.depthfirst import _engine, dispatch
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from farpam_core.runtime._control import cpu_has_avx2, cpu_has_avx512
from samples import counts_by_matcher, events_of, listed, mined, random_constraints, random_cuts, random_rows

BUILDS = {"_engine": True, "_engine_avx2": cpu_has_avx2(), "_engine_avx512": cpu_has_avx512()}


@pytest.fixture(params=[build for build, can_run in BUILDS.items() if can_run])
def cpu(request, monkeypatch):
    build = import_module(f"farpam_core.mining.depthfirst.{request.param}")
    monkeypatch.setattr(dispatch, "DepthFirstSearch", build.DepthFirstSearch)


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
def test_occurrences_agree_with_the_twin(batch):
    for seed in range(2000 + 60 * batch, 2060 + 60 * batch):
        rows, options = small_case(seed)
        options |= {"count_by": "occurrences", "max_length": min(options["max_length"], 4)}
        assert mined(rows, **options) == twin.mine(rows, **options), (seed, options)


def crowded_case(seed):
    """Few labels and much overlap. Many intervals begin just where a window ends, as times are whole."""
    rng = Random(seed)
    labels = [f"l{i}" for i in range(rng.choice([2, 3, 5, 12, 200]))]
    widest, longest = rng.choice([0, 0, 0, 0, 6]), rng.choice([10, 40, 150, 600])
    span = round(rng.choice([0.3, 1, 2, 10]) * longest) + 4
    rows = random_rows(rng, 600 // longest, longest, labels, span, widest)
    options = random_constraints(rng, labels, exact=not widest, scale=rng.choice([1, 2, 4]))
    if rng.random() < 0.6:
        options = {"ties": options["ties"], "uncertainty": rng.randint(0, 3), "window": rng.randint(0, 14)}
    options["count_by"] = rng.choice(["records", "occurrences"])
    return rows, options | {"min_count": rng.randint(2, 5), "max_length": 4 if len(labels) <= 5 else 3}


def with_one_more(result, labels):
    """Some of the result's patterns, each with one more of these labels; as steps, like `steps_of`."""
    for pattern in result[result.lengths < result.max_length][:150]:
        *first, last = steps_of(pattern)
        for label in labels:
            yield (*first, last, (label,))
            if result.options.ties == "together" and label > last[-1]:
                yield (*first, (*last, label))


def steps_of(pattern):
    return tuple(step if isinstance(step, tuple) else (step,) for step in pattern.events)


@pytest.mark.parametrize("batch", range(3))
def test_on_crowded_data_the_matcher_has_the_same_counts_and_no_other_patterns(batch, cpu):
    for seed in range(30 * batch, 30 * batch + 30):
        rows, options = crowded_case(seed)
        events, parsed = events_of(rows), MiningOptions.parse(options)
        result = mine(events, parsed)
        found = {steps_of(pattern): pattern.count for pattern in result}
        patterns = [
            (("l0",),),
            *list(found)[:: 1 + len(found) // 300],
            *with_one_more(result, ["l0", "l1", "l2"]),
        ]
        counts = counts_by_matcher(events, parsed, *spell_out(patterns, parsed.ties))
        frequent_counts = np.where(counts >= parsed.min_count, counts, 0).tolist()
        assert [found.get(pattern, 0) for pattern in patterns] == frequent_counts, (seed, options)
        assert mined(rows, **options, top=40) == listed(result[:40]), (seed, options)


@pytest.mark.parametrize("count_by", ["records", "occurrences"])
@pytest.mark.parametrize("more", [{}, {"max_gap": 2}, {"uncertainty": 1, "min_gap": 1}])
def test_an_event_is_taken_once_in_a_flood_of_more_than_a_word_of_them(count_by, more):
    flood = [("r", "m", 5, 5, str(number)) for number in range(150)]
    rows = [*flood, ("r", "a", 5, 5, ""), ("r", "z", 5, 5, "")]
    found = dict(mined(rows, min_count=1, max_length=3, count_by=count_by, **more))
    assert set(found) == {
        pattern
        for length in (1, 2, 3)
        for pattern in product("amz", repeat=length)
        if pattern.count("a") <= 1 and pattern.count("z") <= 1
    }
    assert set(found.values()) == {1}


def test_occurrences_neither_share_events_nor_interleave():
    rows = [("r", label, time, time) for time, label in enumerate("aabbab")]
    assert dict(mined(rows, count_by="occurrences", min_count=1))["a", "b"] == 2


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
