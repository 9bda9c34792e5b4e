"""Filters, sorting and paging, against plain Python over the spelled patterns."""

import random
from fnmatch import fnmatchcase

import pytest

import farpam
from farpam.query.selection import SelectOptions, select_patterns
from samples import events_of, listed, random_rows

LABELS = ["a", "ab", "b", "c", "d"]


def fits(step, glob):
    return any(fnmatchcase(label, glob) for label in step)


def has_in_order(steps, globs):
    rest = iter(steps)
    return all(any(fits(step, glob) for step in rest) for glob in globs)


def begins(steps, globs):
    return len(steps) >= len(globs) and all(map(fits, steps, globs))


TWINS = {
    "contains": has_in_order,
    "without": lambda steps, globs: not has_in_order(steps, globs),
    "starts_with": begins,
    "ends_with": lambda steps, globs: begins(steps[::-1], globs[::-1]),
}


def steps_of(events):
    return [(step,) if isinstance(step, str) else step for step in events]


def length_of(row):
    return sum(map(len, steps_of(row[0])))


@pytest.mark.parametrize("ties", ["any", "together"])
@pytest.mark.parametrize("seed", range(4))
def test_any_query_equals_its_twin(ties, seed):
    rng = random.Random(seed)
    result = farpam.mine(events_of(random_rows(rng, 12, 10, LABELS, 4)), min_count=2, max_length=5, ties=ties)
    everything = listed(result)
    sizes = set()
    for _ in range(60):
        options = {}
        expected = everything
        for name in rng.sample(list(TWINS), rng.randint(0, 2)):
            globs = rng.choices([*LABELS, "a*", "?", "*", "none"], k=rng.choice([1, 1, 2, 3]))
            options[name] = " -> ".join(globs)
            expected = [row for row in expected if TWINS[name](steps_of(row[0]), globs)]
        if rng.random() < 0.4:
            options["min_length"] = rng.randint(1, 7)
            expected = [row for row in expected if length_of(row) >= options["min_length"]]
        if rng.random() < 0.4:
            options["sort"] = "length"
            expected = sorted(expected, key=length_of, reverse=True)
        offset = rng.choice([0, 0, 3])
        limit = rng.choice([None, None, 0, 5])

        answer = select_patterns(result, SelectOptions.parse(options | {"offset": offset, "limit": limit}))

        assert listed(answer.page) == expected[offset:][:limit], options
        assert answer.n_matching == len(expected)
        sizes.add(len(expected))
    assert len(sizes) > 10


def test_every_contains_must_hold():
    result = farpam.mine([["a", "b", "c"]], min_count=1, contains=["c", "a"])
    assert [each.events for each in result] == [("a", "c"), ("a", "b", "c")]


@pytest.mark.parametrize("label", ["a -> b", "x[1]", "50%*"])
def test_a_label_matches_itself_whatever_it_holds(label):
    result = farpam.mine([[label, "other"]], min_count=1, starts_with=label)
    assert [each.events for each in result] == [(label,), (label, "other")]


def test_a_printed_pattern_can_be_pasted_into_a_filter():
    result = farpam.mine([["R&D", "a -> b", "c"]], min_count=1)
    assert [each.events for each in farpam.select(result, ends_with='"R&D" -> "a -> b"')] == [
        ("R&D", "a -> b")
    ]
    with pytest.raises(farpam.OptionError, match="one label or glob"):
        farpam.select(result, contains="R&D -> c")


def test_the_longest_chain_works_and_a_longer_one_is_refused():
    result = farpam.mine([["a"] * 33], min_count=1)
    assert farpam.select(result, contains="->".join("a" * 31)).lengths.tolist() == [31, 32, 33]
    with pytest.raises(farpam.OptionError, match="at most 31 steps"):
        farpam.select(result, contains="->".join("a" * 32))


def test_an_empty_result_can_be_queried():
    assert len(farpam.mine([["a"], ["b"]], min_count=2, contains="a", min_length=2, sort="length")) == 0
