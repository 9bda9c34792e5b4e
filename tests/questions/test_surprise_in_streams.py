"""Ranking by surprise under `count_by=occurrences`."""

from random import Random

import pytest

import farpam
from samples import events_of

SPAN = 10**7


def significant(timed, **options):
    """`timed` are (entity, label, time)."""
    events = events_of([(entity, label, time, time) for entity, label, time in timed])
    ranking = farpam.surprise(farpam.mine(events, count_by="occurrences", **options))
    return {row.events for row in ranking.rows[ranking.significant]}


def noise(rng, n_events, n_labels, entity="m"):
    return [(entity, f"{entity}{rng.randrange(n_labels)}", rng.randrange(SPAN)) for _ in range(n_events)]


def planted(rng, chain, n_times, gap, n_repeats=1):
    starts = [rng.randrange(SPAN) for _ in range(n_times)]
    steps = [(label, gap * i + repeat) for i, label in enumerate(chain) for repeat in range(n_repeats)]
    return [("m", label, start + delay) for start in starts for label, delay in steps]


@pytest.mark.parametrize(
    ("n_labels", "length", "n_times", "window", "n_repeats"),
    [(2000, 4, 8, 4000, 1), (300, 7, 15, 1000, 1), (40, 3, 100, 1000, 1), (200, 3, 30, 500, 3)],
)
def test_chains_in_one_long_record_are_found_whole(n_labels, length, n_times, window, n_repeats):
    rng = Random(1)
    timed = noise(rng, 10_000, n_labels)
    options = {"window": window, "min_count": 5, "max_length": length}
    assert significant(timed, **options) == set()
    chains = {tuple(f"m{length * chain + i}" for i in range(length)) for chain in range(5)}
    for chain in sorted(chains):
        timed += planted(rng, chain, n_times, window // length, n_repeats)
    assert significant(timed, **options) == chains


def test_a_weak_link_counts_only_beside_a_real_one():
    rng = Random(2)
    timed = noise(rng, 10_000, 1000) + planted(rng, "abc", 10, 1000)
    timed += planted(rng, "c", 110, 0)  # by chance, `b -> c` now has a count of more than 1
    options = {"window": 10_000, "min_count": 5}
    assert significant(timed, **options) == {tuple("abc")}
    assert significant(timed, exclude="a", **options) == set()


def test_the_expected_count_of_a_rare_pair_is_that_with_labels_shuffled():
    sequence = [label for i in range(10) for label in ("a", "b", *(f"x{i}.{j}" for j in range(98)))]
    ranking = farpam.surprise(farpam.mine([sequence], count_by="occurrences", window=1, min_count=5))
    assert ranking.rows[0].events == ("a", "b")
    assert ranking.expected[0] == 0.1  # of the 1,000 * 999 pairs, 999 are near and 10 * 10 are of a and b


def test_independent_cycles_are_found_and_never_mixed():
    rng, steps, timed = Random(3), dict.fromkeys("abcd", 0), []
    for time in range(20_000):
        cycle = rng.choice("abcd")
        steps[cycle] += 1
        timed.append(("m", f"{cycle}{steps[cycle] % 6}", time))
    found = significant(timed, window=16, min_count=100, max_length=4)
    assert {"".join({label[0] for label in row}) for row in found} == set("abcd")


@pytest.mark.parametrize("uncertainty", [0, 2])
@pytest.mark.parametrize("ties", ["any", "strict", "together"])
def test_labels_dealt_out_over_floods_are_not_significant(ties, uncertainty):
    rng, times = Random(4), []
    for start in rng.sample(range(SPAN), 300):
        times += [start, *[start + 5] * rng.choice([0, 30, 30])]  # a lone event, and often a flood after it
    labels = rng.choices([f"x{i}" for i in range(80)], [(i + 1) ** -1.2 for i in range(80)], k=len(times))
    timed = [("m", label, time) for label, time in zip(labels, times, strict=True)]
    assert (
        significant(timed, window=10, min_count=3, max_length=3, ties=ties, uncertainty=uncertainty) == set()
    )


@pytest.mark.parametrize("window", [1500, 5000])
def test_machines_with_labels_of_their_own_are_not_significant(window):
    rng = Random(5)
    timed = [event for machine in "abcdefghijkl" for event in noise(rng, 3000, 15, machine)]
    assert significant(timed, window=window, min_count=10, max_length=2) == set()


@pytest.mark.parametrize("window", [2000, 6000])
def test_chatter_and_clockwork_among_other_labels_are_not_significant(window):
    rng = Random(6)
    timed = noise(rng, 10_000, 10)
    for i in range(5):
        timed += planted(rng, [f"chatter{i}"], 40, 0, n_repeats=40)
    timed += [("m", "clock", time) for time in range(0, SPAN, 5999)]
    assert significant(timed, window=window, min_count=5, max_length=2) == set()
