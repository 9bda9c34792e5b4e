"""`match`: its records are the count, and its witnesses are real."""

import random
from itertools import permutations

import pytest

import farpam
import twin
from farpam_core.data.records import cut
from farpam_core.matching.occurrences import completions, starts
from farpam_core.options.mining import RecordOptions
from farpam_core.runtime.limits import Limits
from samples import events_of, random_constraints, random_cuts, random_rows

CARE = """entity,event,time
ann,triage,2026-01-01 10:00
ann,drug,2026-01-01 11:00
bob,triage,2026-01-01 10:00
bob,drug,2026-01-01 11:01
cy,triage,2026-01-01 23:50
cy,drug,2026-01-02 00:10
di,triage,2026-01-01 08:00
di,drug,2026-01-01 08:00
ed,triage,2026-01-01 08:00
ed,drug,2026-01-01 08:10
ed,triage,2026-01-01 15:00
flo,triage,2026-01-02 00:00
"""


@pytest.fixture
def care(tmp_path):
    (tmp_path / "care.csv").write_text(CARE)
    return tmp_path / "care.csv"


@pytest.mark.parametrize("seed", range(60))
def test_the_matches_of_a_pattern_are_its_count(seed):
    rng = random.Random(seed)
    exact = seed % 2 == 0
    rows = random_rows(rng, 6, 7, "abc", 12, 0 if exact else 3)
    events = events_of(rows)
    options = random_constraints(rng, "abc", exact) | random_cuts(rng, "abc", 12)
    mined = list(farpam.mine(events, min_count=1, max_length=3, **options))
    strict = dict(twin.mine(rows, max_length=3, proven=True, **options))
    for pattern in rng.sample(mined, min(len(mined), 6)):
        found = farpam.match(pattern.events, events, **options)
        assert (len(found), found.about()["strict_count"]) == (pattern.count, strict.get(pattern.events, 0))
        for row in found if options.get("clock") != "position" else ():
            witness = iter((step["event"], step["earliest"], step["latest"]) for step in row["witness"])
            steps = [[next(witness) for _ in step] for step in pattern.events]
            assert ["".join(event[0] for event in step) for step in steps] == list(
                map("".join, pattern.events)
            )
            assert twin.occurs(steps, [], options)


@pytest.mark.parametrize("seed", range(80))
def test_every_occurrence_is_found(seed):
    """The pattern's labels differ, since events of one label that could swap are taken in their order."""
    rng = random.Random(seed)
    rows = {row[:4] for row in random_rows(rng, 1, 12, "abc", 10, seed % 3)}
    options = {
        name: value for name, value in random_constraints(rng, "abc", False).items() if name != "uncertainty"
    }
    pattern = rng.sample("abc", rng.randint(1, 3))
    record = [row[1:] for row in rows]
    fits = [
        chosen
        for chosen in permutations(record, len(pattern))
        if [event[0] for event in chosen] == pattern
        and twin.occurs([[each] for each in chosen], record, options)
    ]
    parsed = RecordOptions.parse(options)
    records = cut(events_of(sorted(rows)), parsed)
    columns = records.events.label.tolist(), records.earliest // 10**6, records.latest // 10**6
    event_in = list(zip(*columns, strict=True))
    for find, end in ((starts, 0), (completions, -1)):
        found = [tuple(event_in[row] for row in each) for each in find(records, pattern, Limits.of(parsed))]
        assert set(found) <= set(fits)
        assert sorted(each[end] for each in found) == sorted({each[end] for each in fits})


def test_witnesses_delays_and_the_strict_count(care, cli):
    document = cli("match", "triage -> drug", care, "--window", "1h", "--format", "json").json()
    assert [row["entity"] for row in document["matches"]] == ["ann", "cy", "di", "ed"]
    assert [document[name] for name in ("count", "records", "strict_count", "delays")] == [4, 6, 3, [900]]
    assert [step["time"] for step in document["matches"][0]["witness"]] == [
        "2026-01-01T10:00:00Z",
        "2026-01-01T11:00:00Z",
    ]
    shown = cli("match", "triage -> drug", care, "--window", "1h", "--limit", "1")
    assert shown.stdout.splitlines()[1].split() == [
        "ann",
        "2026-01-01T10:00:00Z",
        "2026-01-01T11:00:00Z",
        "1h",
    ]
    assert "in 4 of 6 records" in shown.stderr
    assert "follow each other: 3" in shown.stderr
    assert "between steps: 15m" in shown.stderr


@pytest.mark.parametrize("period", [None, "1d"])
def test_what_did_not_follow_in_time(care, period):
    """Ann was just in time, Cy's drug came after midnight, and Ed's second triage is unanswered."""
    found = farpam.match("triage -> !drug", care, window="1h", period=period)
    assert [(row["entity"], row["deadline"][11:16], row["came"], row["pending"]) for row in found] == [
        ("bob", "11:00", "2026-01-01T11:01:00Z", False),
        ("ed", "16:00", None, False),
        ("flo", "01:00", None, True),
    ]
    assert found.about()["strict_count"] == 4


def test_a_label_that_may_have_been_in_time_is_not_missing(care):
    found = farpam.match("triage -> !drug", care, window="1h", uncertainty="30s")
    assert [row["entity"] for row in found] == ["ed", "flo"]
    assert found[0]["witness"][0]["earliest"] == "2026-01-01T14:59:30Z"


def test_a_witness_is_in_strict_order_if_it_can_be():
    (row,) = farpam.match("a -> b", {"entity": list("xxx"), "event": list("abb"), "time": [1, 1, 4]})
    assert row["span"] == 3


def test_pages(care, cli):
    shown = cli("match", "triage", care, "--offset", 1, "--limit", 2, "--format", "jsonl")
    assert [row["entity"] for row in shown.jsonl()] == ["bob", "cy"]
    many = farpam.match("a", [["a"]] * 9000)
    assert list(many.page(5, 8500)) == list(many)[5:8505] == many.rows(5, 8500)


def test_labels_at_one_time(care):
    assert [row["entity"] for row in farpam.match("triage & drug", care)] == ["di"]


def test_a_misspelt_label_is_pointed_out(care, cli):
    shown = cli("match", "triage -> !Drug", care, "--window", "1h", "--format", "csv")
    assert "No event has the label 'Drug': did you mean 'drug'?" in shown.stderr
    assert "label is missing" in cli("match", "triage ->", care, status=2).stderr


def test_printed_patterns_can_be_pasted(tmp_path, cli):
    path = tmp_path / "odd.csv"
    path.write_text("entity,event,time\nx,R&D,1\nx,!a -> b,2\n")
    printed = cli("mine", path, "--min-count", 1, "--min-length", 2).stdout.splitlines()[1].split("%  ")[1]
    assert cli("match", printed, path, "--format", "json").json()["count"] == 1


def test_a_store_is_matched_as_the_daemon_mines_it(site, cli):
    site.append(CARE)
    site.once("--window", "1h", "--period", "1d", "--min-count", 1)
    shown = cli("match", "triage -> drug", "--state", site.state, "--format", "jsonl")
    assert len(shown.jsonl()) == site.patterns()["triage", "drug"] == 3
    assert "--window 1h" in shown.stderr
    assert len(farpam.match("triage -> drug", state=site.state, window="2h")) == 4
    assert farpam.rules(state=site.state, min_count=1)[0]["count"] == 2
    assert cli("predict", "flo", "--state", site.state, "--format", "jsonl").jsonl()[0]["event"] == "drug"


def test_no_events():
    nothing = farpam.Events.empty()
    assert list(farpam.match("a -> !b", nothing, window=3)) == []
    assert farpam.match("a -> b", nothing).about()["count"] == 0
    assert list(farpam.rules(nothing, window=3)) == list(farpam.predict(nothing, window=3)) == []
