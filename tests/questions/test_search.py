"""`search`, against a slow twin and in each kind of answer."""

import random
from itertools import combinations

import pytest

import farpam
from farpam_core.data.events import Texts
from farpam_core.data.search import rows_found

NAMES = [
    "9",
    "97",
    "error 9",
    "9:start",
    "Trip",
    "trip",
    "trip  reset",
    "R&D",
    "a -> b",
    'say "hi"',
    "STRASSE",
    "[x]",
]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("9", ["9", "error 9", "9:start"]),
        ("7", ["97"]),
        ('"9"', ["9"]),
        ("9*", ["9", "97", "error 9", "9:start"]),
        ("RIP", ["Trip", "trip", "trip  reset"]),
        ('"trip"', ["trip"]),
        ('"TRIP"', []),
        ('"tri', ["Trip", "trip", "trip  reset"]),
        ('"tri"', []),
        ("trip reset", ["trip  reset"]),
        ("t*set", ["trip  reset"]),
        ("r&d", ["R&D"]),
        ("a -> b", ["a -> b"]),
        ('"a -> b"', ["a -> b"]),
        ('"hi"', ['say "hi"']),
        (r'"say \"hi\""', ['say "hi"']),
        ("straße", ["STRASSE"]),
        ("[", ["[x]"]),
        ("  ", NAMES),
        ("→", NAMES),
    ],
)
def test_a_term_finds_these_names(text, found):
    assert [
        name for name, is_found in zip(NAMES, rows_found(text, Texts.of(NAMES)), strict=True) if is_found
    ] == found


def test_a_search_of_too_many_parts_is_refused():
    with pytest.raises(farpam.OptionError, match="at most 31 parts"):
        farpam.mine([["a"]], search="a & b -> " * 16)


def test_there_are_no_errors_of_syntax():
    rng = random.Random(0)
    pieces = ["->", "→", "&", '"', "\\", "*", " ", "!", "9", "٣", "(", "trip", "\n"]
    for _ in range(2000):
        text = "".join(rng.choices(pieces, k=rng.randrange(30)))
        assert len(rows_found(text, Texts.of(NAMES), Texts.of(NAMES[::-1]))) == len(NAMES)
    assert not len(rows_found("a -> b", Texts.of([])))
    assert not rows_found("a*" * 200 + "b", Texts.of(["a" * 500])).any()


def is_found(steps, parts, anchor):
    """`steps` are lists of labels."""
    for places in combinations(range(len(steps)), len(parts)):
        if anchor == "start" and places != tuple(range(len(parts))):
            continue
        if anchor == "end" and places != tuple(range(len(steps) - len(parts), len(steps))):
            continue
        if all(
            any(part in label.lower() for label in steps[at]) for part, at in zip(parts, places, strict=True)
        ):
            return True
    return False


def as_lists(steps):
    return [[step] if isinstance(step, str) else list(step) for step in steps]


@pytest.mark.parametrize("seed", range(12))
def test_it_finds_the_patterns_and_rules_that_the_twin_does(seed):
    rng = random.Random(seed)
    rows = [
        (entity, rng.choice(["Ab", "bc", "CA", "d"]), rng.randrange(8))
        for entity in range(15)
        for _ in range(6)
    ]
    events = farpam.read([dict(zip(["entity", "event", "time"], row, strict=True)) for row in rows])
    parts = rng.choices("abcd", k=rng.randint(1, 2))
    anchor = ["", "start", "end"][seed % 3]
    text = "-> " * (anchor == "end") + " -> ".join(parts) + " ->" * (anchor == "start")

    result = farpam.mine(events, min_count=2, max_length=3, ties=rng.choice(["strict", "together"]))
    expected = [each.events for each in result if is_found(as_lists(each.events), parts, anchor)]
    assert 0 < len(expected) < len(result)
    assert [each.events for each in farpam.select(result, search=text)] == expected

    options = {"unfold": "all", "min_followed": 2}
    expected = [
        rule
        for rule in farpam.rules(events, **options)
        if is_found(as_lists([*rule["if"], rule["then"]]), parts, anchor)
    ]
    assert list(farpam.rules(events, search=text, **options)) == expected


def test_a_printed_pattern_or_rule_has_a_row_of_its_own_even_if_it_is_a_near_copy():
    records = [[{"R&D", "hot"}, "a -> b", "trip"]] * 30 + [["other", "door"]] * 60
    result = farpam.mine(records, min_count=2, min_length=2, ties="together")
    assert len(farpam.surprise(result)) < len(result)
    for pattern in result:
        text = " -> ".join(" & ".join(f'"{label}"' for label in step) for step in pattern.events)
        assert pattern.events in [each.events for each in farpam.surprise(result, search=text).rows]
    for rule in farpam.rules(records, unfold="all"):
        text = " -> ".join(
            " & ".join(f'"{label}"' for label in step) for step in as_lists([*rule["if"], rule["then"]])
        )
        assert (rule["if"], rule["then"]) in [
            (each["if"], each["then"]) for each in farpam.rules(records, search=text)
        ]


def test_faults_are_the_labels_that_sound_serious_and_a_search_changes_no_forecast():
    rows = [
        (f"m{n}", label, 100 * day + step)
        for n in range(3)
        for day in range(40)
        for step, label in enumerate(["wear", "PumpTrip", "door"])
    ]
    rows += [(f"m{n}", "wear", 5000) for n in range(3)]
    events = farpam.read([dict(zip(["entity", "event", "time"], row, strict=True)) for row in rows])
    everything = list(farpam.predict(events, window=5))
    assert {row["event"] for row in everything} == {"PumpTrip", "door"}
    assert list(farpam.predict(events, window=5, search="M1 -> door")) == [
        row for row in everything if (row["entity"], row["event"]) == ("m1", "door")
    ]
    assert {row["event"] for row in farpam.predict(events, window=5, faults=True)} == {"PumpTrip"}
    none = farpam.predict(events, window=5, faults=True, exclude="PumpTrip")
    assert not list(none)
    assert "No label sounds like a fault" in none.notes()[0]


def test_a_rule_says_how_many_events_followed_and_has_no_negative_lead():
    rows = [(n, label, time) for n in range(10) for label, time in [("a", 100), ("a", 101), ("b", 70)]]
    events = [dict(zip(["entity", "event", "time"], row, strict=True)) for row in rows]
    [rule] = farpam.rules(events, uncertainty=60, search="a -> b", max_length=2, unfold="all")
    assert (rule["followed"], rule["followers"], rule["lead"]) == (20, 10, 0)
