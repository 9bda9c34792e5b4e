"""Patterns that tell two groups apart."""

from random import Random

import numpy as np
import pytest
from scipy.stats import fisher_exact

import farpam
import twin
from farpam_core.analysis.statistics import CountTables
from farpam_core.errors import OptionError
from farpam_core.runtime.limits import Limits
from samples import events_of, random_constraints, random_rows


def log_p_values(*counts):
    return CountTables.of(*counts).log_p_values(Limits(n_threads=1, max_bytes=2**30))


def test_p_values_are_those_of_scipy():
    rng = Random(0)
    for _ in range(60):
        n_a, n_b = (rng.choice([1, 2, 7, 7, 40, 900]) for _ in range(2))
        counts_a, counts_b = (np.array([0, n, *(rng.randint(0, n) for _ in range(4))]) for n in (n_a, n_b))
        rng.shuffle(counts_b)
        tables = [[[a, n_a - a], [b, n_b - b]] for a, b in zip(counts_a, counts_b, strict=True)]
        expected = [fisher_exact(table).pvalue for table in tables]
        p_values = np.exp(log_p_values(counts_a, n_a, counts_b, n_b))
        assert p_values == pytest.approx(expected, rel=1e-8, abs=1e-300)


def test_p_values_too_small_to_hold_keep_their_order():
    log_p = log_p_values(np.array([9000, 9001]), 10_000, np.array([100, 100]), 10_000)
    assert log_p[1] < log_p[0] < -1000


def test_counts_before_an_outcome_agree_with_the_twin():
    n_checked = 0
    for seed in range(70):
        rng = Random(seed)
        rows = random_rows(rng, 9, 5, "abcz", 9)
        options = random_constraints(rng, "abcz", exact=True) | rng.choice(
            [{}, {"period": 6}, {"min_events": 3}]
        )
        options |= rng.choice([{}, {"exclude": ["z"]}, {"exclude": ["a"]}])
        sides = {True: [], False: []}
        for record in twin.records_of(rows, **options):
            reached = min((time for label, time, _ in record if label == "z"), default=99)
            before = twin.as_mined([event for event in record if event[1] < reached], **options)
            sides[reached < 99].append(twin.patterns_in(before, options))
        if not all(sides.values()):
            continue
        found = farpam.compare(events_of(rows), outcome="z", min_count=1, **options)
        assert (found.n_group, found.n_others) == (len(sides[True]), len(sides[False]))
        counts = found.to_pandas()[["pattern", "group_count", "other_count"]].itertuples(index=False)
        assert {pattern: both for pattern, *both in counts} == {
            pattern: [sum(pattern in each for each in sides[side]) for side in (True, False)]
            for pattern in set().union(*sides[True], *sides[False])
        }, seed
        n_checked += 1
    assert n_checked > 45


def visits(seed, planted):
    """Entities g0, g1... and o0, o1... All have p and q, but most of the first have them in that order."""
    rng, rows = Random(seed), []
    for entity in [f"g{i}" for i in range(80)] + [f"o{i}" for i in range(160)]:
        labels = rng.choices("abcdef", k=6)
        first, second = sorted(rng.sample(range(6), 2))
        is_forward = rng.random() < (0.9 if planted and entity[0] == "g" else 0.3)
        labels[first], labels[second] = "pq" if is_forward else "qp"
        rows += [(entity, label, time, time) for time, label in enumerate(labels)]
    return events_of(rows)


def test_a_planted_difference_is_all_that_is_telling():
    table = farpam.compare(visits(1, planted=True), entities="g*").to_pandas()
    assert table[table.telling].pattern.tolist() == table.pattern[:2].tolist() == [("p", "q"), ("q", "p")]
    assert table.significant.sum() > 2
    first = table.iloc[0]
    odds = [support / (1 - support) for support in (first.group_support, first.other_support)]
    assert first.odds_low < first.odds_ratio == pytest.approx(odds[0] / odds[1])
    assert first.difference == first.group_count / 80 - first.other_count / 160 > 0.4
    assert first.adjusted_p == pytest.approx(
        first.p_value * (table.length == 2).sum() * table.length.max(), rel=1e-9, abs=0
    )


def test_groups_that_do_not_differ_seldom_give_any_finding():
    tables = [farpam.compare(visits(seed, planted=False), entities="g*").columns for seed in range(40)]
    assert all((table["p_value"] < 0.05).any() for table in tables)
    assert sum(table["significant"].any() for table in tables) <= 4


def test_ties_are_strict_and_support_is_of_the_smaller_side():
    rows = [(str(entity), label, 0, 0) for entity in range(4) for label in "ab"]
    rows += [(f"other {entity}", "c", 0, 0) for entity in range(96)]
    found = farpam.compare(events_of(rows), entities=np.arange(4), min_support=0.75)
    assert (found.min_count, {each.events for each in found}) == (3, {("a",), ("b",), ("c",)})
    assert ("a", "b") in {
        each.events for each in farpam.compare(events_of(rows), entities=[0, 1], ties="any")
    }


def test_lists_of_entities_on_the_command_line(cli, tmp_path):
    data, names = tmp_path / "visits.csv", tmp_path / "names.txt"
    frame = visits(1, planted=True).to_pandas()
    frame.rename(columns={"earliest": "time"}).drop(columns="latest").to_csv(data, index=False)
    names.write_text("\ufeff" + "".join(f"g{i}\r\n" for i in range(70)) + "\r\nnobody\r\n")
    said = cli("compare", data, "--entities-file", names, "--against", "o*", "--format", "json", "--limit", 1)
    document = said.json()
    assert (document["group_records"], document["other_records"]) == (70, 160)
    assert [(row["pattern"], row["telling"]) for row in document["patterns"]] == [(["p", "q"], True)]
    assert "Not in the data: 1" in said.stderr
    assert cli("compare", data, "--entities", "g*").stdout.splitlines()[1].endswith("yes      p -> q")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either"),
        ({"outcome": "a", "entities": "1"}, "either"),
        ({"outcome": "a", "against": "1"}, "needs `entities`"),
        ({"outcome": "strat"}, "did you mean 'start'"),
        ({"outcome": "start"}, "every record"),
        ({"entities": "7"}, "no entity"),
        ({"entities": "*"}, "every entity"),
        ({"entities": "1", "against": []}, "no entity"),
        ({"entities": "1", "against": "*"}, "'1' is in both"),
    ],
)
def test_groups_that_cannot_be_compared(options, message):
    with pytest.raises(OptionError, match=message):
        farpam.compare([["start", "a"], ["start", "b"]], **options)
