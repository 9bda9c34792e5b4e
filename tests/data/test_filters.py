"""Filters, sorting and paging, against plain Python over the spelled patterns."""

import random
import warnings
from fnmatch import fnmatchcase

import pytest

import farpam
from farpam.query.selection import SelectOptions, select_patterns
from samples import events_of, listed, random_constraints, random_rows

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


@pytest.mark.parametrize("batch", range(3))
def test_a_search_for_some_patterns_finds_what_filtering_all_would_keep(batch):
    n_narrowed = 0
    for seed in range(100 * batch, 100 * batch + 100):
        rng = random.Random(seed)
        events = events_of(random_rows(rng, 8, 12, LABELS, rng.choice([4, 15])))
        options = random_constraints(rng, LABELS, exact=True) | {"min_count": 3, "max_length": 5}
        options |= rng.choice([{}, {}, {}, {"count_by": "occurrences"}, {"top": 50}, {"closed": True}])
        filters = {
            name: " -> ".join(rng.choices([*LABELS, "a*", "?"], k=rng.choice([1, 1, 2, 3])))
            for name in rng.sample(list(TWINS), rng.randint(1, 2))
        }
        filters["sort"] = rng.choice(["count", "count", "surprise"])
        whole = farpam.mine(events, **options)
        with warnings.catch_warnings(action="ignore"):  # of a label that is not frequent
            found = farpam.mine(events, **options, **filters)
            assert listed(found) == listed(farpam.select(whole, **filters)), (seed, options, filters)
        n_narrowed += len(found.tree) < len(whole.tree)
    assert n_narrowed >= 10  # so that the guide was at work


@pytest.mark.parametrize(
    ("filters", "n_patterns"),
    [
        ({"starts_with": "leak"}, 4),
        ({"ends_with": "trip"}, 4),
        ({"contains": "leak -> trip"}, 2),
        ({"without": "flood*"}, 7),
        ({"ends_with": "trip", "sort": "surprise", "unfold": 1}, 4),
    ],
)
def test_filters_find_their_patterns_beside_more_than_can_be_listed(filters, n_patterns):
    records = [[f"flood{number:02}" for number in range(40)], ["leak", "hot", "trip"]] * 2
    with pytest.raises(farpam.LimitError, match="more than 10,000 patterns"):
        farpam.mine(records, min_count=2, max_patterns=10_000)
    assert len(farpam.mine(records, min_count=2, max_patterns=10_000, **filters)) == n_patterns


def test_a_narrowed_search_does_not_claim_to_know_how_many_patterns_there_are(cli, tmp_path):
    (tmp_path / "two.spmf").write_text("1 -1 2 -1 3 -1 -2\n" * 2)
    answer = cli("mine", tmp_path / "two.spmf", "--ends-with", "3", "--format", "json").json()
    assert (answer["total"], answer["matching"]) == (None, 4)
    assert answer["headline"].startswith("4 matching patterns in 2 records")
    ranked = cli(
        "mine", tmp_path / "two.spmf", "--ends-with", "3", "--starts-with", "1", "--sort", "surprise"
    )
    assert "2 matching patterns" in ranked.stderr


def test_more_filters_than_can_guide_the_search_all_hold():
    found = farpam.mine(
        [["a"] * 25 + ["b"]], min_count=1, contains=["->".join("a" * n) for n in (22, 23, 24)]
    )
    assert sorted(found.lengths.tolist()) == [24, 25, 25, 26]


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
