"""What changed between two results, snapshots or files."""

import csv
import json
import time
from fractions import Fraction
from random import Random

import pytest

import farpam
from farpam_core.analysis.counts import RARE, count_of
from farpam_core.errors import OptionError
from farpam_core.pattern_text import pattern_text
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import State
from samples import events_of, random_constraints, random_rows

EARLIER = [list("ab")] * 5 + [list("ac")] * 3 + [list("a")] * 2
LATER = [list("ab")] * 2 + [list("ac")] * 7 + [list("ad")] * 1 + [list("ad")] * 2


def by_pattern(changes):
    return {row["pattern"]: (row["change"], row["count_before"], row["count_after"]) for row in changes}


def obvious(results, counts):
    """`counts` are those of all frequent patterns, closed or not."""
    changes = {}
    for pattern in {each.events for result in results for each in result}:
        old, new = (side.get(pattern) for side in counts)
        if old is None or new is None:
            changes[pattern] = "appeared" if old is None else "vanished", old, new
        elif moved := Fraction(new, results[1].n_records) - Fraction(old, results[0].n_records):
            changes[pattern] = "rose" if moved > 0 else "fell", old, new
    return changes


def test_random_results_agree_with_dictionaries():
    for seed in range(60):
        rng = Random(seed)
        rules, kind = random_constraints(rng, "abcd", exact=True), rng.choice([{}, {"closed": True}])
        results, counts, truths = [], [], []
        for labels in ("abc", "dcb"):
            events = events_of(random_rows(rng, rng.randint(0, 12), 5, labels, 8))
            options = rules | {"min_count": rng.randint(1, 3)}
            results.append(farpam.mine(events, **options, **kind))
            counts.append({each.events: each.count for each in farpam.mine(events, **options)})
            truths.append({each.events: each.support for each in farpam.mine(events, **rules, min_count=1)})
        changes = farpam.diff(*results)
        assert by_pattern(changes) == obvious(results, counts), seed
        assert len(changes) == len(by_pattern(changes))
        moves = [abs(row["least_change"]) for row in changes]
        assert moves == sorted(moves, reverse=True)
        for row in changes:
            moved = truths[1].get(row["pattern"], 0) - truths[0].get(row["pattern"], 0)
            assert abs(row["least_change"]) <= abs(moved) + 1e-12
            assert row["least_change"] * moved >= 0
            assert count_of(results[1], row["pattern"]) == (row["count_after"] or RARE)


@pytest.mark.filterwarnings("ignore:No frequent label matches")
@pytest.mark.parametrize("name", ["starts_with", "ends_with", "contains", "without"])
def test_results_with_the_same_filter_give_the_changes_that_pass_it(name):
    for seed in range(30):
        rng = Random(seed)
        options = random_constraints(rng, "abcd", exact=True) | {"min_count": 2}
        filters = {name: rng.choice(["b", "c", "b -> c"])}
        sides = [events_of(random_rows(rng, 8, 6, labels, 8)) for labels in ("abc", "dcb")]
        narrowed = farpam.diff(*(farpam.mine(each, **options, **filters) for each in sides))
        whole = farpam.diff(*(farpam.mine(each, **options) for each in sides), **filters)
        assert by_pattern(narrowed) == by_pattern(whole), seed


def test_a_pattern_that_was_not_searched_for_has_not_vanished():
    sequences = [list("abcd")] * 2
    assert len(farpam.diff(farpam.mine(sequences), farpam.mine(sequences, starts_with="b"))) == 0


def test_a_pattern_under_the_threshold_is_not_zero():
    (row,) = farpam.diff(EARLIER, LATER, min_count=3, change="vanished", min_length=2)
    assert row == {
        "pattern": ("a", "b"),
        "change": "vanished",
        "count_before": 5,
        "count_after": None,
        "support_before": 0.5,
        "support_after": None,
        "below": 3,
        "least_change": pytest.approx(2 / 12 - 5 / 10),
    }


def test_a_pattern_that_top_left_out_may_have_the_least_count():
    (row,) = farpam.diff([list("b")] * 2, [list("a"), list("b")] * 2, top=1, change="vanished")
    assert (row["pattern"], row["below"]) == (("b",), 3)


def test_a_pattern_too_long_for_the_other_side_has_not_vanished():
    changes = farpam.diff(farpam.mine(EARLIER, min_count=3), farpam.mine(EARLIER, min_count=3, max_length=1))
    assert (len(changes), changes.about()["too_long"]) == (0, 2)


def test_min_change_is_inclusive():
    changes = farpam.diff([["a"]] * 6 + [["b"]] * 4, [["a"]] * 7 + [["b"]] * 3, min_count=1, min_change="10%")
    assert by_pattern(changes) == {("a",): ("rose", 6, 7), ("b",): ("fell", 4, 3)}
    assert len(farpam.diff(EARLIER, LATER, min_count=1, min_change="40%")) == 0


def test_snapshots_by_default_by_id_and_by_age(cli, tmp_path, monkeypatch):
    snapshots, now = Snapshots(State(tmp_path)), time.time()

    def publish(sequences, hours_ago, **options):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: now - 3600 * hours_ago)
            snapshots.publish(farpam.mine(sequences, min_count=3, **options), 1)

    publish(EARLIER, 30)
    assert "no snapshot before 1" in cli("diff", "--state", tmp_path, status=1).stderr
    publish(LATER, 2)
    publish(LATER, 0, window=5)
    said = cli("diff", "--state", tmp_path)
    assert (said.stdout, "No changes" in said.stderr, "differ in window" in said.stderr) == ("", True, True)
    for since in ("1", "1d"):
        document = cli("diff", "--state", tmp_path, "--since", since, "--format", "json").json()
        assert (document["before"]["snapshot"], document["after"]["snapshot"]) == (1, 3)
        assert [document[change] for change in ("appeared", "vanished", "rose", "fell")] == [2, 2, 2, 0]
    table = cli("diff", "--state", tmp_path, "--snapshot", 2, "--contains", "a -> b").stdout
    assert table.splitlines()[1].split() == [
        "vanished",
        "5",
        "(50.0%)",
        "below",
        "3",
        "-33.3%",
        "or",
        "more",
        "a",
        "->",
        "b",
    ]
    assert by_pattern(farpam.diff(state=tmp_path, since=1, change="rose"))["a", "c"] == ("rose", 3, 7)
    assert "the oldest is 1" in cli("diff", "--state", tmp_path, "--since", "1w", status=1).stderr
    assert "--window" in cli("diff", "--state", tmp_path, "--window", "1", status=2).stderr


def test_an_age_counts_back_from_the_last_confirmation(tmp_path, monkeypatch):
    snapshots, later = Snapshots(State(tmp_path)), farpam.mine(LATER, min_count=3)
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: 0.0)
        snapshots.publish(farpam.mine(EARLIER, min_count=3), 1)
        patch.setattr(time, "time", lambda: 3600.0)
        info = snapshots.publish(later, 2)
        patch.setattr(time, "time", lambda: 3600.0 * 25)
        snapshots.confirm(info, later, 3)
    n_changes = [len(farpam.diff(state=tmp_path, since=since)) for since in ("1m", "1d", "25h", None)]
    assert n_changes == [0, 0, 6, 6]


@pytest.mark.parametrize("ties", ["any", "together"])
def test_every_format_has_the_rows_of_the_library(cli, tmp_path, monkeypatch, ties):
    monkeypatch.setattr("farpam.table.writer.LINES_AT_ONCE", 7)
    for seed, labels in enumerate((["=a", 'b"', "c,"], ["=a", "c,", "d -> e"])):
        events = events_of(random_rows(Random(seed), 20 + seed, 5, labels, 4))
        Snapshots(State(tmp_path)).publish(farpam.mine(events, min_count=3, ties=ties), 1)
    page = farpam.diff(state=tmp_path, offset=2, limit=20)
    document = json.loads(json.dumps(page.head() | {"changes": list(page)}))
    assert {row["change"] for row in document["changes"]} >= {"appeared", "vanished"}
    arguments = "diff", "--state", tmp_path, "--offset", 2, "--limit", 20, "--format"
    assert cli(*arguments, "json").json() == document
    assert cli(*arguments, "jsonl").jsonl() == document["changes"]
    for line, row in zip(
        csv.DictReader(cli(*arguments, "csv").stdout.splitlines()), document["changes"], strict=True
    ):
        assert line.pop("pattern").removeprefix("'") == pattern_text(row.pop("pattern"))
        assert line == {name: "" if value is None else str(value) for name, value in row.items()}
    assert cli("diff", "--state", tmp_path, "--since", 2, "--format", "json").json()["changes"] == []


def test_two_files(cli, tmp_path):
    for name, text in (("old", "x,a,1\nx,b,2\ny,a,1\ny,b,2"), ("new", "x,a,1\nx,b,2\ny,b,1\ny,a,2")):
        (tmp_path / f"{name}.csv").write_text(f"entity,event,time\n{text}\n")
    lines = cli("diff", tmp_path / "old.csv", tmp_path / "new.csv", "--format", "csv").stdout.splitlines()
    assert lines[1:] == ['"a -> b",vanished,2,,1.0,,2,-0.5']
    assert "two files" in cli("diff", tmp_path / "old.csv", status=2).stderr


@pytest.mark.parametrize("arguments", [(), (EARLIER,), (EARLIER, farpam.mine(LATER))])
def test_both_sides_are_needed(arguments):
    with pytest.raises(OptionError, match="give"):
        farpam.diff(*arguments)


def test_options_of_reading_are_refused_for_results():
    result = farpam.mine([["a", "b"], ["a"]])
    with pytest.raises(farpam.OptionError, match="`entity` says how files are read"):
        farpam.diff(result, result, entity="unit")
