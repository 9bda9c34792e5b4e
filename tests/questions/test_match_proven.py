"""`strict_count`, the witnesses and the delays of `match` claim no order that the times do not prove."""

import random

import pytest

import farpam
import twin
from farpam_core.pattern_text import WrittenPattern
from samples import events_of

TIES = ["any", "strict", "together"]


def random_case(rng):
    """Rows of very different widths, so that many intervals lie inside others; a pattern; and options."""
    rows = set()
    for entity in range(4):
        for label in rng.choices("abc", k=rng.randint(4, 13)):
            time = rng.randint(0, 24)
            rows.add((f"e{entity}", label, time, time + rng.choice([0, 0, 1, 2, 5, 12])))
    options = {"ties": rng.choice(TIES)}
    for name, chance, most in [("window", 0.5, 16), ("min_gap", 0.3, 5), ("max_gap", 0.4, 8)]:
        if rng.random() < chance:
            options[name] = rng.randint(1, most)
    if rng.random() < 0.3:
        options["uncertainty"] = {label: rng.randint(0, 2) for label in "abc"}
    steps = [{label} for label in rng.choices("abc", k=rng.choice([2, 2, 3, 3, 4]))]
    if options["ties"] == "together":
        rng.choice(steps).add(rng.choice("abc"))
    return sorted(rows), WrittenPattern(tuple(tuple(sorted(step)) for step in steps)), options


def steps_of(witness, pattern):
    events = iter((event["event"], event["earliest"], event["latest"]) for event in witness)
    return [[next(events) for _ in step] for step in pattern.steps]


def proven_occurrences(rows, pattern, options):
    """For each entity, the most segments that hold a proven occurrence."""
    counts = {}
    for entity in sorted({row[0] for row in rows}):
        record = twin.as_mined([row[1:] for row in rows if row[0] == entity], **options)
        choices = twin.choices_without(pattern.steps, pattern.between, record, options | {"proven": True})
        counts[entity] = twin.most_segments(choices, record)
    return counts


def check_witnesses(found, pattern, proven, options):
    for row in found:
        steps = steps_of(row["witness"], pattern)
        assert twin.occurs(steps, [], options)
        assert twin.is_proven(steps) == (proven[row["entity"]] > 0)
        assert row["span"] >= 0
    assert all(delay >= 0 for delay in found.about()["delays"])


@pytest.mark.parametrize("seed", range(150))
def test_the_strict_count_is_that_of_the_twin(seed):
    rows, pattern, options = random_case(random.Random(seed))
    proven = proven_occurrences(rows, pattern, options)

    found = farpam.match(str(pattern), events_of(rows), **options)
    assert found.about()["strict_count"] == sum(count > 0 for count in proven.values()) <= len(found)
    check_witnesses(found, pattern, proven, options)

    about = farpam.match(str(pattern), events_of(rows), count_by="occurrences", **options).about()
    assert about["strict_count"] == sum(proven.values()) <= about["count"]


@pytest.mark.parametrize("seed", range(60))
def test_the_same_with_a_label_that_must_not_come_between(seed):
    rng = random.Random(seed)
    rows, _, options = random_case(rng)
    pattern = WrittenPattern.parse(rng.choice(["a -> !c -> b", "a -> !c -> b -> c", "a -> b -> !a -> c"]))
    strictly = options | {"ties": "strict"} if options["ties"] == "any" else options

    found = farpam.match(str(pattern), events_of(rows), **options)
    strict = proven_occurrences(rows, pattern, strictly)
    assert found.about()["strict_count"] == sum(count > 0 for count in strict.values())
    check_witnesses(found, pattern, proven_occurrences(rows, pattern, options), options)


@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("count_by", ["records", "occurrences"])
def test_events_logged_in_the_opposite_order(tmp_path, cli, ties, count_by):
    path = tmp_path / "log.csv"
    path.write_text("entity,event,time\nx,b,2026-01-01 10:00:00\nx,a,2026-01-01 10:00:30\n")
    flags = ("--uncertainty", "1m", "--ties", ties, "--count-by", count_by)
    document = cli("match", "a -> b", path, *flags, "--format", "json").json()
    assert [document[name] for name in ("count", "strict_count", "delays")] == [1, 0, [0]]
    assert document["matches"][0]["span"] == 0
    for command in ("match", "trend"):
        shown = cli(command, "a -> b", path, *flags)
        assert "the times prove that each step came before the next: 0." in shown.stderr


def test_intervals_that_touch_prove_nothing():
    rows = [("x", "a", 0, 2), ("x", "b", 2, 4), ("y", "a", 0, 2), ("y", "b", 3, 4)]
    assert farpam.match("a -> b", events_of(rows)).about()["strict_count"] == 1


def test_the_witness_is_proven_if_the_last_label_did_not_follow():
    rows = [("x", label, time, time) for label, time in [("b", 0), ("a", 1), ("b", 5)]]
    found = farpam.match("a -> b -> !c", events_of(rows), uncertainty=1)
    assert (found.about()["strict_count"], found[0]["span"]) == (1, 4)


@pytest.mark.parametrize(("side", "onset"), [("before", 10), ("after", -1)])
def test_the_spans_around_onsets(side, onset):
    times = [("x", "a", 1), ("x", "b", 2), ("y", "a", 1), ("y", "b", 5), ("x", "F", onset), ("y", "F", onset)]
    events = events_of([(entity, label, time, time) for entity, label, time in times])
    about = farpam.match("a -> b", events, lookback=10, uncertainty=1, **{side: "F"}).about()
    assert (about["count"], about["strict_count"]) == (2, 1)


@pytest.mark.parametrize("question", [farpam.match, farpam.trend])
def test_the_steps_are_listed(question):
    about = question("a -> !x -> c & b -> !d", [["a", {"b", "c"}]]).about()
    assert about["steps"] == ["a", ["b", "c"]]
