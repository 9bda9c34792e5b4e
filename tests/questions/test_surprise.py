"""Ranking by surprise, and the folding of near-copies."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest

import farpam
import generate
from farpam_core.data._tree import by_falling_count
from farpam_core.errors import OptionError
from farpam_core.pattern_text import WrittenPattern
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import State
from samples import events_of, random_constraints, random_rows


def lies_within(pattern, chain):
    labels = iter(chain)
    return len(pattern) > 1 and all(label in labels for label in pattern)


def shuffled(events, seed):
    return replace(events, label=events.label.take(np.random.default_rng(seed).permutation(len(events))))


def noise_with(chain, seed, n_records=400):
    """A quarter of the records have the chain, given as (label, delay). `hum` is everywhere."""
    rng, rows = Random(seed), []
    for record in range(n_records):
        labels = ["hum"] * 12 + rng.choices([f"n{i}" for i in range(12)], k=10)
        timed = [(label, rng.randrange(1000)) for label in labels]
        start = rng.randrange(900)
        timed += [(label, start + delay) for label, delay in chain if record % 4 == 0]
        rows += [(str(record), label, time, time) for label, time in timed]
    return events_of(rows)


CHAIN = [("a", 0), ("b", 10), ("c", 20), ("d", 30)]


def test_planted_cascades_come_first_and_shuffled_ones_are_not_significant():
    events, cascades = generate.fleet(1, 7), generate.planted(7)
    ranking = farpam.surprise(farpam.mine(events, min_support=0.005, window=600))
    rows = [pattern.events for pattern in ranking.rows[:50]]
    assert sum(any(lies_within(row, chain) for chain in cascades) for row in rows) >= 45
    assert sum(any(lies_within(row, chain) for row in rows if len(row) > 2) for chain in cascades) >= 36
    assert ranking.significant[:36].all()
    assert not farpam.surprise(
        farpam.mine(shuffled(events, 0), min_support=0.005, window=600)
    ).significant.any()


@pytest.mark.parametrize("ties", ["any", "strict", "together"])
def test_floods_and_uneven_records_alone_are_not_significant(ties):
    rng, rows = Random(1), []
    labels, weights = [f"x{i}" for i in range(30)], [1 / (i + 1) for i in range(30)]
    for record in range(1500):
        is_flood = rng.random() < 0.2
        for label in rng.choices(labels, weights, k=int(rng.lognormvariate(3 if is_flood else 1, 0.7)) + 1):
            time = rng.randrange(10 if is_flood else 10_000)
            rows.append((str(record), label, time, time))
    result = farpam.mine(events_of(rows), min_count=5, window=20, max_length=3, ties=ties)
    assert len(result) > 2000
    assert not farpam.surprise(result).significant.any()


def test_parts_and_bystanders_fold_under_the_chain():
    ranking = farpam.surprise(farpam.mine(noise_with(CHAIN, 1), min_count=8, window=40))
    assert ranking.rows[0].events == ("a", "b", "c", "d")
    assert ranking.significant.sum() == 1
    folded = {pattern.events for pattern in ranking.folded(0)}
    assert {("a",), ("a", "c"), ("b", "c", "d"), ("a", "hum", "b", "c", "d"), ("a", "hum", "d")} <= folded
    assert len(folded) == ranking.stands_for[0]
    assert ("hum", "hum") not in folded


@pytest.mark.parametrize("ties", ["any", "together"])
def test_reorderings_of_tied_events_are_one_row(ties):
    events = noise_with([(label, 0) for label in "abcde"], 2)
    ranking = farpam.surprise(farpam.mine(events, min_count=20, window=5, ties=ties))
    assert ranking.significant.sum() == 1
    assert ranking.rows[0].events == (tuple("abcde") if ties == "any" else (tuple("abcde"),))
    assert ranking.stands_for[0] >= (325 if ties == "any" else 31)


def test_the_expected_count_of_a_chain_is_that_of_its_weakest_cut():
    sequences = [list("abc")] * 60 + [list("cba")] * 4 + [list("ba")] * 16
    ranking = farpam.surprise(farpam.mine(sequences, min_count=1), min_length=3, starts_with="a")
    # a | b c: 80 with a, times (60 + 20) / 2 for `a -> b` by chance over 80 * 80, times 60 with `b -> c`.
    # a b | c: 60 with `a -> b`, times (60 + 4) / 2 over 80 * 64, times 64 with c, is only 24.
    assert ranking.expected.tolist() == [30]


def test_every_pattern_is_in_just_one_row_under_any_options():
    for seed in range(150):
        rng = Random(seed)
        options = random_constraints(rng, "abcd", exact=True) | {
            "min_count": rng.randint(1, 4),
            "max_length": 4,
        }
        options |= rng.choice([{}, {}, {"closed": True}, {"maximal": True}, {"top": 9}, {"max_length": 1}])
        options["count_by"] = rng.choice(["records", "occurrences"])
        result = farpam.mine(events_of(random_rows(rng, rng.randint(0, 30), 6, "abcd", 9)), **options)
        ranking = farpam.surprise(result)
        groups = [ranking.folded(row).nodes.tolist() for row in range(len(ranking))]
        assert sorted(node for group in groups for node in group) == sorted(result.nodes.tolist())
        assert all(node in group for node, group in zip(ranking.rows.nodes, groups, strict=True))
        assert list(map(len, groups)) == ranking.stands_for.tolist()
        assert np.isfinite(ranking.surprise).all()
        has_two_labels = [len(set(WrittenPattern.parse(row).labels)) > 1 for row in ranking.rows]
        order = list(zip(ranking.significant, has_two_labels, ranking.surprise, strict=True))
        assert order == sorted(order, reverse=True)


def test_a_snapshot_is_enough_and_closed_patterns_lose_nothing(cli, tmp_path):
    events, state = noise_with(CHAIN, 3), State(tmp_path)
    Snapshots(state).publish(farpam.mine(events, min_count=8, window=40, closed=True), 1)
    arguments = "patterns", "--state", tmp_path, "--sort", "surprise", "--format", "jsonl"
    first = cli(*arguments).jsonl()[0]
    expected = farpam.surprise(farpam.mine(events, min_count=8, window=40)).to_pandas().iloc[0]
    assert (first["pattern"], first["count"], first["significant"]) == (list("abcd"), 100, True)
    assert first["expected"] == expected["expected"] < 20
    assert len(cli(*arguments, "--unfold", 1).jsonl()) == first["stands_for"]
    assert "--unfold" in cli(*arguments, "--unfold", 100_000, status=2).stderr


def test_a_ranking_is_not_cut_short():
    with pytest.raises(OptionError, match="limit"):
        farpam.surprise(farpam.mine([["a"], ["a"]]), limit=3)


@pytest.mark.parametrize("options", [{"window": 6, "uncertainty": 1}, {"max_gap": 4, "period": 50}])
def test_a_ranking_of_the_top_patterns_rests_on_those_alone(options):
    """The search also finds others on its way, which ones depending on how its threads run."""
    rng = np.random.default_rng(2)
    events = {
        "entity": rng.integers(0, 12, 400),
        "event": rng.choice(list("abcdef"), 400, p=[0.35, 0.25, 0.2, 0.1, 0.07, 0.03]),
        "time": rng.integers(0, 200, 400),
    }
    results = [farpam.mine(events, top=60, max_length=4, threads=threads, **options) for threads in (1, 2, 8)]
    assert [len(each.tree) for each in results] == [60, 60, 60]
    rankings = [farpam.surprise(each).to_pandas() for each in results]
    assert rankings[0].equals(rankings[1]) and rankings[0].equals(rankings[2])


@pytest.mark.parametrize("count_by", ["records", "occurrences"])
@pytest.mark.parametrize(
    "own",
    [
        ("x", "x", "x"),
        ("x:start", "x:end"),
        ("x:up1", "x:up2", "x:down2", "x:down1"),
        ("x:band0:end", "x:band1:start", "x:band1:end"),
        ("x:high", "x:extreme", "x:normal"),
    ],
)
def test_repeats_and_ends_are_no_news(own, count_by):
    elsewhere = [(label, 100 * run + i) for run in range(1, 6) for i, label in enumerate(own)]
    result = farpam.mine(noise_with(CHAIN + elsewhere, 4), min_count=20, window=30, count_by=count_by)
    assert own in [pattern.events for pattern in result]
    ranking = farpam.surprise(result, min_length=2)
    assert [row.events for row in ranking.rows[ranking.significant]] == [tuple("abcd")]
    has_one_subject = [len({label.split(":")[0] for label in row.events}) == 1 for row in ranking.rows]
    assert has_one_subject == sorted(has_one_subject)


def test_a_chain_of_things_that_last_is_one_row_without_their_ends():
    starts = [(f"{label}:start", delay) for label, delay in CHAIN]
    ends = [(f"{label}:end", delay + 15) for label, delay in CHAIN]
    ranking = farpam.surprise(farpam.mine(noise_with(starts + ends, 5), min_count=20, window=50))
    (row,) = ranking.rows[ranking.significant]
    assert [label[0] for label in row.events] == list("abcd")


def test_labels_that_only_share_a_prefix_are_different_subjects():
    chain = [("error:1", 0), ("error:2", 10)]
    ranking = farpam.surprise(farpam.mine(noise_with(chain, 6), min_count=8, window=40))
    assert [row.events for row in ranking.rows[ranking.significant]] == [("error:1", "error:2")]


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        ({"contains": "a -> c"}, "ac"),
        ({"contains": "*[aA]* -> *[cC]*", "min_length": 2}, "ac"),  # as the dashboard asks
        ({"starts_with": "a -> b"}, "ab"),
        ({"ends_with": "b -> c -> d", "contains": "c"}, "bcd"),
        ({"contains": "a -> hum -> d"}, ("a", "hum", "d")),
    ],
)
def test_a_pattern_that_is_searched_for_has_a_row(filters, wanted):
    result = farpam.mine(noise_with(CHAIN, 1), min_count=8, window=40)
    rows = farpam.select(result, sort="surprise", **filters)
    assert rows[0].events == tuple(wanted)
    assert list(farpam.surprise(result, **filters).rows) == list(rows)
    assert len(rows) > 1
    unfolded = [farpam.select(result, sort="surprise", unfold=i + 1, **filters) for i in range(len(rows))]
    nodes = np.concatenate([each.nodes for each in unfolded])
    assert sorted(nodes) == sorted(farpam.select(result, **filters).nodes)


def test_a_tree_without_suffixes_gives_the_same_chain():
    result = farpam.mine(noise_with(CHAIN, 1), min_count=8, window=40)
    is_kept = [len(pattern.events) < 3 or pattern.events[0] == "a" for pattern in result]
    tree = result.tree.with_only(np.sort(result.nodes[is_kept]))
    partial = farpam.surprise(replace(result, tree=tree, nodes=by_falling_count(tree.count)))
    whole = farpam.surprise(result)
    assert [row.events for row in partial.rows[partial.significant]] == [tuple("abcd")]
    assert whole.expected[0] <= partial.expected[0] < 1.2 * whole.expected[0]
