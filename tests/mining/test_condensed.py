"""Closed and maximal patterns."""

from random import Random

import pytest

import twin
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from samples import events_of, listed, mined, random_constraints, random_rows


def contains(whole, part):
    steps = iter(whole)
    return all(any(wanted <= step for step in steps) for wanted in part)


def condensed(frequent, kind):
    """By the definition. Labels are single letters, so a label is a step of one."""
    sets = [([set(step) for step in pattern], count) for pattern, count in frequent]
    return [
        row
        for row, (part, count) in zip(frequent, sets, strict=True)
        if not any(
            (kind == "maximal" or other_count == count) and whole != part and contains(whole, part)
            for whole, other_count in reversed(sets)
        )
    ]


def rows_of(*sequences):
    return [
        (str(entity), label, time, time)
        for entity, sequence in enumerate(sequences)
        for time, label in enumerate(sequence)
    ]


@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_small_cases_agree_with_the_twin(kind):
    for seed in range(30):
        rng = Random(seed)
        widest = rng.choice([0, 0, 2])
        rows = random_rows(rng, 6, 4, "abc", 6, widest)
        options = random_constraints(rng, "abc", exact=not widest) | {"min_count": rng.randint(1, 3)}
        assert mined(rows, **options, **{kind: True}) == condensed(twin.mine(rows, **options), kind), seed


@pytest.mark.parametrize("kind", ["closed", "maximal"])
def test_longer_patterns_under_every_constraint(kind):
    n_checked = 0
    for seed in range(250):
        rng = Random(seed)
        rows = random_rows(rng, rng.randint(2, 8), 12, "abcd", rng.choice([5, 14]))
        options = random_constraints(rng, "abcd", exact=True) | {"min_count": rng.randint(1, 3)}
        options |= rng.choice([{}, {"max_gap": rng.randint(1, 3)}, {"max_length": rng.randint(1, 4)}])
        result = mine(events_of(rows), MiningOptions.parse({"max_length": 7} | options))
        if len(result) > 250:
            continue
        expected, top = condensed(listed(result), kind), rng.randint(1, 12)
        options = result.options.non_default() | {kind: True, "threads": rng.randint(1, 3)}
        assert mined(rows, **options) == expected, seed
        assert mined(rows, **options, top=top) == expected[:top], seed
        n_checked += 1
    assert n_checked > 125


def test_a_part_counts_when_all_patterns_between_are_infrequent():
    rows = rows_of("abcd", "abcd", "ad", "ad")
    options = {"min_count": 2, "max_gap": 1}
    assert (("a", "d"), 2) in mined(rows, **options)
    assert mined(rows, **options, maximal=True) == [(tuple("abcd"), 2)]
    assert mined(rows, **options, closed=True) == [(("a",), 4), (("d",), 4), (tuple("abcd"), 2)]


@pytest.mark.parametrize("gap", [{}, {"max_gap": 1}])
def test_a_very_long_pattern(gap):
    rows = rows_of("a" * 1500, "a" * 1500, "a" * 700)
    assert mined(rows, min_count=2, closed=True, **gap) == [(("a",) * 700, 3), (("a",) * 1500, 2)]


@pytest.mark.parametrize("gap", [{}, {"max_gap": 1}])
def test_nothing_frequent(gap):
    assert mined(rows_of("a", "b"), min_count=2, closed=True, **gap) == []
    assert mined([], maximal=True, **gap) == []
