"""Rules, and what comes before or after onsets."""

import random

import pytest

import farpam
import generate
import rule_twin
from samples import events_of, random_constraints, random_cuts, random_rows


def points(rows):
    return events_of([(entity, label, time, time) for entity, label, time in rows])


def by_pattern(rules):
    """The rules with no count and no absence."""
    plain = [row for row in rules if not isinstance(row["if"][0], dict)]
    return {as_key([*row["if"], row["then"]]): row for row in plain}


def as_key(steps):
    """A step of one label is that label, and any other is a tuple."""
    steps = [[step] if isinstance(step, str) else step for step in steps]
    return tuple(step[0] if len(step) == 1 else tuple(step) for step in steps)


@pytest.mark.parametrize("seed", range(100))
def test_the_rules_are_the_patterns_with_their_counts(seed):
    rng = random.Random(seed)
    exact = seed % 2 == 0
    events = events_of(
        random_rows(rng, 6, rng.choice([7, 7, 120] if exact else [7]), "abc", 40, 0 if exact else 3)
    )
    options = (
        random_constraints(rng, "abc", exact, 3)
        | random_cuts(rng, "abc", 40)
        | {"max_length": rng.choice([3, 4, 5]), "min_count": 2}
    )
    options["ties"] = rng.choice(["any", "strict", "together", "together"])
    rules = by_pattern(
        farpam.rules(events, min_confidence=0, unfold="all", threads=rng.randint(1, 3), **options)
    )
    mined = {as_key(each.events): each.count for each in farpam.mine(events, min_length=2, **options)}
    mined = {pattern: count for pattern, count in mined.items() if isinstance(pattern[-1], str)}
    assert {pattern: row["count"] for pattern, row in rules.items()} == mined


def assert_same_rules(found, expected):
    assert found.keys() == expected.keys()
    for pattern, row in found.items():
        assert {name: row[name] for name in expected[pattern]} == pytest.approx(expected[pattern]), pattern


@pytest.mark.parametrize("seed", range(30))
def test_occurrences_confidence_lift_and_lead(seed):
    rng = random.Random(seed)
    rows = {row[:3] for row in random_rows(rng, 3, 20, "abc", 30)} | {("e0", "a", 31), ("e0", "b", 32)}
    window = rng.choice([1, 3, 8, 100])
    asked = {"window": window, "max_length": rng.choice([3, 4]), "min_gap": rng.choice([0, 0, 1, 2])}
    found = farpam.rules(points(rows), min_followed=1, min_confidence=0, unfold="all", **asked)
    assert_same_rules(by_pattern(found), rule_twin.rules(rows, **asked))


@pytest.mark.parametrize("seed", range(20))
def test_rules_before_onsets(seed):
    rng = random.Random(seed)
    rows = {row[:3] for row in random_rows(rng, 3, 25, "abx", 50)} | {("e0", "x", 52), ("e0", "a", 51)}
    asked = {"lookback": rng.randint(4, 12), "lead": rng.randrange(4), "quiet": rng.randint(1, 9)}
    found = farpam.rules(points(rows), before="x", min_followed=1, unfold="all", max_length=4, **asked)
    assert_same_rules(by_pattern(found), rule_twin.rules_before(rows, "x", max_length=4, **asked))


@pytest.mark.parametrize("seed", range(24))
def test_rules_and_mine_agree_on_what_comes_before(seed):
    rng = random.Random(seed)
    rows = [row[:3] for row in random_rows(rng, 4, 200, "abcx", 3000)]
    for time in rng.sample(range(3000), 40):
        rows += [("e0", "w", time), ("e0", "c", time + rng.choice([0, 2])), ("e0", "x", time + 9)]
    others = [
        {},
        {"ties": "strict"},
        {"ties": "any"},
        {"uncertainty": 1},
        {"max_gap": 2},
        {"group": "g=[ab]"},
    ]
    asked = {"before": "x", "lookback": 12, "lead": rng.choice([0, 3]), **others[seed % len(others)]}
    rules = by_pattern(farpam.rules(points(rows), min_followed=5, unfold="all", **asked))
    mined = farpam.mine(points(rows), min_count=rng.choice([2, 5]), max_length=rng.choice([2, 4]), **asked)
    verdicts = zip(mined, mined.columns["lift"], mined.columns["significant"], strict=True)
    expected = {
        as_key([*each.events, "x"]): {"count": each.count, "lift": lift, "telling": is_significant}
        for each, lift, is_significant in verdicts
        if each.count >= 5 and sum(1 if isinstance(step, str) else len(step) for step in each.events) <= 2
    }
    assert_same_rules(rules, expected)
    assert rules["w", "x"]["telling"]
    assert not all(row["telling"] for row in rules.values())


def test_a_longer_pattern_before_onsets_must_beat_its_parts():
    rng = random.Random(0)
    rows = []
    for start in range(0, 60_000, 100):
        labels = rng.choice(["abz", "ab", "abz", "az", "bz", "a", "b", "z"])
        rows += [("m", label, start + "abz".index(label)) for label in labels]
        rows += [("m", "x", start + 5)] * labels.startswith("ab")
    mined = farpam.mine(points(rows), before="x", lookback=10, ties="strict")
    significant = dict(zip((each.events for each in mined), mined.columns["significant"], strict=True))
    assert (significant["a", "b"], significant["a", "b", "z"]) == (True, False)


def test_without_a_window_lift_is_against_the_share_of_records():
    rule = by_pattern(farpam.rules([list("abc")] * 4 + [list("ab")] + [["x"]] * 5, unfold="all"))[
        "a", "b", "c"
    ]
    assert (rule["count"], rule["confidence"], rule["lift"], rule["lead"]) == (4, 0.8, 2, 1)


def test_simultaneous_events_make_no_rule_by_default():
    events = points([(str(entity), label, 5) for entity in range(9) for label in "ab"])
    assert len(farpam.rules(events)) == 0
    assert by_pattern(farpam.rules(events, ties="any", unfold="all")).keys() == {("a", "b"), ("b", "a")}


@pytest.mark.parametrize("asked", [{"window": 10}, {"before": "fault", "lookback": 10}])
def test_events_at_one_time_are_a_condition(asked):
    rows = []
    for time in range(0, 4000, 100):
        rows += [("m", "a", time), ("m", "b", time), ("m", "fault", time + 5)]
        rows += [("m", "a", time + 30), ("m", "b", time + 60)]
    best = farpam.rules(points(rows), **asked)[0]
    assert (best["if"], best["then"], best["followed"], best["occurrences"]) == (
        [["a", "b"]],
        "fault",
        40,
        40,
    )
    assert (best["lead"], best["telling"]) == (5, True)
    strict = by_pattern(farpam.rules(points(rows), ties="strict", unfold="all", **asked))
    assert {pattern: row["confidence"] for pattern, row in strict.items()} == {
        ("a", "fault"): 0.5,
        ("b", "fault"): 0.5,
    }


def test_planted_cascades_come_first():
    planted = generate.planted(4)
    rules = farpam.rules(generate.fleet(0.1, 4), window=600)
    telling = [pattern for pattern, row in by_pattern(rules).items() if row["telling"]]
    is_planted = [any(set(pattern[-2:]) <= set(chain) for chain in planted) for pattern in telling]
    assert all(is_planted[:100])
    assert sum(is_planted) > 0.95 * rules.about()["telling"]
    assert sum(row["stands_for"] for row in rules if row["telling"]) > 500
    assert sum(any(set(pattern) <= set(chain) for pattern in telling) for chain in planted) > 0.9 * len(
        planted
    )


def test_rules_are_shorter_by_default_where_all_labels_are_in_reach():
    events = generate.many(0.002, n_labels=500)
    pooled = points([("all", label, time) for time, label in enumerate(events.label.tolist())])
    assert [farpam.rules(pooled, then="i7", window=each).about()["max_length"] for each in (5, None)] == [
        3,
        2,
    ]


def test_too_many_rules_are_refused_with_advice():
    with pytest.raises(farpam.LimitError, match=r"more than .* min_followed"):
        farpam.rules(generate.fleet(0.1), max_length=6, max_memory="12MB")


@pytest.fixture(scope="module")
def plant():
    """30 faults. `warning` comes before most, `symptom` amid each, `late` just before, `hum` always."""
    rows = [("m", "hum", time) for time in range(7, 30_000, 50)]
    for number, onset in enumerate(range(500, 30_000, 1000)):
        rows += [("m", "fault 1", onset), ("m", "symptom", onset + 1), ("m", "fault 2", onset + 20)]
        rows += [("m", "late", onset - 2), ("m", "reset", onset + 40)]
        rows += [("m", "warning", onset - 30)] * (number % 5 > 0) + [("m", "warning", onset + 300)] * (
            number < 8
        )
    return points(rows)


def test_a_warning_is_told_from_a_symptom(plant):
    assert ("symptom", "fault 2") in by_pattern(farpam.rules(plant, then="fault*", window=100))
    found = farpam.mine(plant, before="fault*", lookback=100, lead=5, quiet=60, max_length=1)
    assert found.n_records == 30
    assert [(as_key(each.events), each.count) for each in found] == [(("warning",), 24), (("hum",), 30)]
    assert found.columns["significant"].tolist() == [True, False]
    assert found.columns["controls"].tolist() == [pytest.approx(8, abs=2), found.n_controls]

    rules = farpam.rules(plant, before="fault*", lookback=100, lead=5, quiet=60)
    assert {label for pattern in by_pattern(rules) for label in pattern[:-1]} == {"warning", "hum"}
    expected = {
        "if": ["warning"],
        "then": "fault*",
        "count": 24,
        "occurrences": 32,
        "lead": 30,
        "telling": True,
    }
    assert expected.items() <= rules[0].items()


def test_after(plant):
    found = farpam.mine(plant, after="fault*", lookback=100, exclude=["hum", "fault*"])
    assert {as_key(each.events): each.count for each in found} == dict.fromkeys(
        [("reset",), ("symptom",), ("symptom", "reset")], 30
    )
    assert not found.columns["controls"].any()
    rules = by_pattern(farpam.rules(plant, after="fault*", lookback=100, lead=5, then="reset"))
    assert [rules["fault*", "reset"][name] for name in ("count", "confidence", "lead")] == [30, 1, 40]
    assert ("fault*", "symptom", "reset") not in rules


@pytest.mark.parametrize("seed", range(30))
def test_stretches_hold_just_the_events_at_each_onset(seed):
    rng = random.Random(seed)
    rows = {row[:3] for row in random_rows(rng, 4, 30, "abx", 90)} | {("e0", "x", 0)}
    lookback, quiet, side = rng.randint(3, 20), rng.randint(0, 20), rng.choice([-1, 1])
    lead = rng.randrange(lookback)
    targets = {(entity, time) for entity, label, time in rows if label == "x"}
    onsets = [(e, t) for e, t in targets if not any((e, t - back) in targets for back in range(1, quiet + 1))]
    stretches = [
        (f"{onset}", label, time)
        for onset in onsets
        for entity, label, time in rows
        if entity == onset[0] and label != "x" and max(lead, 1) <= side * (time - onset[1]) <= lookback
    ]
    around = {"after" if side > 0 else "before": "x", "lookback": lookback, "lead": lead, "quiet": quiet}
    limits = {"min_count": 1, "max_length": 2}
    found = farpam.mine(points(rows), **around, **limits)
    expected = {each.events: each.count for each in farpam.mine(points(stretches), ties="together", **limits)}
    assert (found.n_records, {each.events: each.count for each in found}) == (len(onsets), expected)
    for pattern, n_controls in zip(found, found.columns["controls"], strict=True):
        about = farpam.match(pattern.events, points(rows), **around).about()
        assert (about["count"], about["control_count"]) == (pattern.count, n_controls)


def test_nothing_comes_before_a_label_that_is_random():
    events = generate.many(0.003, n_labels=40)
    found = farpam.mine(events, before="i30", lookback=6, min_count=2)
    assert len(found) > 300
    assert not found.columns["significant"].any()


def test_the_commands(tmp_path, plant, cli):
    generate.write_csv(plant, str(path := tmp_path / "plant.csv"))
    around = ["--before", "fault*", "--lookback", 100, "--lead", 5]
    document = cli("mine", path, *around, "--format", "json").json()
    assert document["controls"] > 100
    assert document["patterns"][0]["significant"] is True
    assert document["patterns"][0]["pattern"] == [["warning"]]
    assert "can be told from chance" in cli("mine", path, *around).stderr
    assert cli("rules", path, *around).stdout.splitlines()[1].split()[-2:] == ["warning", "fault*"]
    assert cli("rules", path, *around, "--format", "csv").stdout.startswith("if,then,count,")


def test_a_job_of_the_daemon(plant, site, cli):
    around = {"before": "fault*", "lookback": 100, "lead": 5}
    site.append([("m", "hum", 1)])
    site.start(*(f"--{name}={value}" for name, value in around.items()))
    assert site.settled()["snapshot"]["records"] == 0
    generate.write_csv(plant, str(site.inbox / "plant.csv"))
    site.settled()
    published, mined = (
        farpam.latest(site.state).to_pandas(),
        farpam.mine(state=site.state, **around).to_pandas(),
    )
    assert published.significant.any()
    assert published.equals(mined)
    assert published.equals(farpam.mine(state=site.state, job="default").to_pandas())
    assert "can be told from chance" in cli("patterns", "--state", site.state).stderr
    assert len(farpam.match("warning", state=site.state)) == site.patterns()[("warning",),] == 24


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"before": "Fault", "lookback": 9}, "no event matches 'Fault': did you mean 'fault 1'"),
        ({"before": "fault*"}, "give `lookback`"),
        ({"before": "fault*", "lookback": "2h"}, "must be a plain number"),
        ({"before": "fault*", "lookback": 9, "lead": 9}, "must be shorter"),
        ({"before": "a", "after": "b", "lookback": 9}, "not both"),
        ({"quiet": 5}, "needs `before` or `after`"),
    ],
)
def test_mistakes(plant, options, message):
    for call in (farpam.mine, farpam.rules):
        with pytest.raises(farpam.OptionError, match=message):
            call(plant, **options)
