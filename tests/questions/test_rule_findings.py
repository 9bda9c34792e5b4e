"""What `rules` finds by default: planted counts and absences, nothing in noise, and each thing once."""

import random
from datetime import UTC, datetime, timedelta

import pytest

import farpam
import generate
import rule_twin
from samples import events_of

LIFE = 20_000
QUESTIONS = [{"window": 10}, {"window": 10, "then": "fault"}, {"before": "fault", "lookback": 10}]


def points(rows):
    return events_of([(entity, label, time, time) for entity, label, time in rows])


def scattered(rng, entity, label, n):
    return [(entity, label, time) for time in rng.sample(range(LIFE), n)]


def noise(rng, entities="pqr"):
    return [
        row for entity in entities for label in ("hum", "buzz") for row in scattered(rng, entity, label, 80)
    ]


def telling(rows, **options):
    return [row for row in farpam.rules(points(rows), **options) if row["telling"]]


def best_for_fault(rows, asked):
    """The first row, after a check of its figures by the twin."""
    best = next(row for row in telling(rows, **asked) if row["then"] == "fault")
    expected = rule_twin.columns(rows, rule_twin.moments(rows, best["if"]), "fault", 1, 10)
    names = ("occurrences", "followed") if "before" in asked else expected  # a few faults are no onsets
    assert [best[name] for name in names] == pytest.approx([expected[name] for name in names])
    return best


def with_bursts(seed):
    """A fault follows three leaks within 100, and not one or two."""
    rng = random.Random(seed)
    rows = noise(rng)
    for entity in "pqr":
        for start in rng.sample(range(0, LIFE, 400), 40):
            times = sorted(rng.sample(range(start, start + 100), rng.choice([1, 2, 3])))
            rows += [(entity, "leak", time) for time in times]
            rows += [(entity, "fault", times[-1] + rng.randint(1, 9))] * (len(times) == 3)
    return rows


def with_neglect(seed):
    """A fault follows a leak if there has been no service for 300, even where that cannot be known yet."""
    rng = random.Random(seed)
    rows = noise(rng)
    for entity in "pqr":
        services = [time for _, _, time in scattered(rng, entity, "service", 60)]
        rows += [(entity, "service", time) for time in services]
        for time in range(rng.randrange(20), LIFE, 137):
            rows.append((entity, "leak", time))
            if not any(0 <= time - service <= 300 for service in services):
                rows.append((entity, "fault", time + rng.randint(1, 9)))
    return rows


def with_silences(seed):
    """A fault comes a while after the heartbeat stops."""
    rng = random.Random(seed)
    rows = noise(rng)
    for entity in "pqr":
        time = 0
        while time < LIFE:
            rows.append((entity, "beat", time))
            if rng.random() < 0.04:
                rows.append((entity, "fault", time + rng.randint(171, 180)))
                time += rng.randint(200, 400)
            time += rng.randint(20, 60)
    return rows


@pytest.mark.parametrize(("seed", "asked"), list(enumerate(QUESTIONS)))
def test_a_planted_count(seed, asked):
    best = best_for_fault(with_bursts(seed), asked)
    assert best["if"] == [{"label": "leak", "times": 3, "within": 100}]
    assert best["confidence"] == 1


@pytest.mark.parametrize(("seed", "asked"), list(enumerate(QUESTIONS)))
def test_a_planted_absence_beside_an_event(seed, asked):
    rows = with_neglect(seed)
    best = best_for_fault(rows, asked)
    assert best["if"] == [{"absent": "service", "for": 300}, "leak"]
    assert best["confidence"] == 1
    assert best["followed"] == sum(label == "fault" and time > 320 for _, label, time in rows)


@pytest.mark.parametrize(("seed", "asked"), list(enumerate(QUESTIONS)))
def test_a_planted_absence_alone(seed, asked):
    best = best_for_fault(with_silences(seed), asked)
    assert best["if"] == [{"absent": "beat", "for": 170}]
    assert best["confidence"] == 1


@pytest.mark.parametrize("more", [{"period": 250}, {"uncertainty": 1}, {"max_gap": 10}, {"group": "n=*u*m"}])
def test_an_absence_is_found_under_other_options(more):
    best = telling(with_neglect(0), window=10, then="fault", **more)[0]
    assert best["if"] == [{"absent": "service", "for": 300}, "leak"]


def test_a_count_under_positions():
    rng = random.Random(0)
    labels = []
    for _ in range(3000):
        labels.append("fault" if labels[-3:] == ["a"] * 3 else rng.choice("aabc"))
    best = farpam.rules([labels], clock="position", window=1, then="fault")[0]
    assert (best["if"], best["confidence"]) == ([{"label": "a", "times": 3, "within": 2}], 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_count_or_an_absence_that_adds_nothing_is_not_listed(seed):
    rng = random.Random(seed)
    leaks = [row for entity in "pqr" for row in scattered(rng, entity, "leak", 100)]
    faults = [(entity, "fault", time + 5) for entity, _, time in leaks if rng.random() < 0.5]
    found = farpam.rules(points(noise(rng) + leaks + faults), window=10, unfold="all")
    assert [(row["if"], row["then"]) for row in found if row["telling"]] == [(["leak"], "fault")]


@pytest.mark.parametrize(
    ("planted", "text"),
    [
        (with_bursts, '"a&b", 3 times in 2h'),
        (with_neglect, '"a&b", after no service for 6h'),
        (with_silences, "no beat for 170m"),
    ],
)
def test_counts_and_absences_are_written_in_words(planted, text, tmp_path, cli):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    lines = [f"{entity},{label},{start + timedelta(minutes=time)}\n" for entity, label, time in planted(0)]
    path = tmp_path / "log.csv"
    path.write_text("entity,event,time\n" + "".join(lines).replace("leak", "a&b"))
    asked = ["rules", path, "--window", "10m", "--then", "fault", "--limit", 1]
    assert cli(*asked).stdout.splitlines()[1].endswith(f"  {text}  fault")
    assert text.replace('"', '""') in cli(*asked, "--format", "csv").stdout


@pytest.mark.parametrize("asked", QUESTIONS[1:])
def test_one_bad_machine_makes_nothing_a_warning(asked):
    rng = random.Random(1)
    rows = noise(rng, "abcdefghijklmnopqrst")
    rows += scattered(rng, "a", "fault", 600) + scattered(rng, "a", "rattle", 600)
    rows += [row for entity in "bcdef" for row in scattered(rng, entity, "fault", 5)]
    found = farpam.rules(points(rows), unfold="all", **asked)
    assert not any(row["telling"] for row in found)
    assert next(row["lift"] for row in found if row["if"] == ["rattle"]) == pytest.approx(1, abs=0.15)


def test_an_absence_that_only_picks_out_the_bad_machines_adds_nothing():
    rng = random.Random(5)
    leaks = [row for entity in "pqrs" for row in scattered(rng, entity, "leak", 300)]
    rows = leaks + [(entity, "fault", time + 5) for entity, _, time in leaks if rng.random() < 0.3]
    rows += scattered(rng, "p", "fault", 700)
    rows += [row for entity in "qrs" for row in scattered(rng, entity, "service", 200)]
    assert [row["if"] for row in telling(rows, window=10, then="fault", unfold="all")] == [["leak"]]


def test_a_warning_is_telling_though_most_other_events_are_warnings_too():
    rng = random.Random(2)
    errors = [row for entity in "pqr" for label in "abc" for row in scattered(rng, entity, label, 100)]
    faults = [(entity, "fault", time + 9) for entity, label, time in errors if rng.random() < 0.5]
    found = telling(errors + faults, before="fault", lookback=10)
    assert sorted(row["if"] for row in found) == [["a"], ["b"], ["c"]]
    assert all(row["lift"] > 5 for row in found)


def floods(rng):
    """Times in bursts of all sizes, with ties. Some entities live for only one burst."""
    times = []
    for entity in range(30):
        for start in rng.sample(range(0, 10 * LIFE, 100), rng.choice([1, 2, 40])):
            times += [
                (str(entity), start + rng.randrange(20)) for _ in range(int(rng.paretovariate(0.8)) % 40)
            ]
    return times


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("asked", [{"window": 10}, {"before": "fault", "lookback": 10}, {}])
def test_nothing_is_telling_in_floods_of_shuffled_labels(seed, asked):
    rng = random.Random(seed)
    labels = ["a", "a", "a", "b", "b", "c", "d", "e", "fault"]
    found = farpam.rules(
        points([(entity, rng.choice(labels), time) for entity, time in floods(rng)]), **asked
    )
    assert len(found) > 2
    assert not any(row["telling"] for row in found)
    assert not asked or max(row["lift"] for row in found) > 10


def test_the_order_of_the_rows_changes_nothing():
    rows = generate.fleet(0.03).to_pandas().rename(columns={"earliest": "time"}).drop(columns="latest")
    backwards = rows[::-1].astype({"entity": str, "event": str})
    assert list(farpam.rules(rows, window=600, threads=1)) == list(
        farpam.rules(backwards, window=600, threads=3)
    )


@pytest.fixture(scope="module")
def chorus():
    """Three alarms come together after a leak and before a fault. A door warns of the fault by itself."""
    rng = random.Random(3)
    rows = noise(rng)
    for entity, _, time in scattered(rng, "p", "", 60):
        rows += [(entity, "leak", time), (entity, "fault", time + 8)]
        rows += [(entity, label, time + 4) for label in ("low1", "low2", "low3")]
    for entity, _, time in scattered(rng, "q", "", 30):
        rows += [(entity, "door", time), (entity, "fault", time + 3)]
    return points([*rows, ("r", "low1", 7)])


@pytest.mark.parametrize("more", [{}, {"ties": "strict"}, {"ties": "any"}, {"uncertainty": 1}])
def test_labels_that_always_come_together_are_reported_once(chorus, more):
    found = farpam.rules(chorus, window=10, **more)
    (group,) = found.about()["together"]
    assert group["labels"] == ["low1", "low2", "low3"]
    assert group["times"] == 60 or "uncertainty" in more
    assert "low1 & low2 & low3" in " ".join(found.notes())
    rows = [(row["if"][0][:3], row["then"][:3]) for row in found if row["telling"]]
    assert sorted(rows) == [("doo", "fau"), ("lea", "fau"), ("lea", "low"), ("low", "fau")]


def test_every_rule_is_in_one_row_and_can_be_unfolded():
    events = generate.fleet(0.01)
    asked = {"window": 600, "then": generate.planted()[0][2]}
    rows = farpam.rules(events, **asked)
    unfolded = [list(farpam.rules(events, unfold=number + 1, **asked)) for number in range(len(rows))]
    everything = list(farpam.rules(events, unfold="all", **asked))
    assert len(rows) + rows.about()["folded"] == len(everything) > 1.5 * len(rows)
    assert [len(rules) for rules in unfolded] == [row["stands_for"] for row in rows]
    assert [rules[0]["if"] for rules in unfolded] == [row["if"] for row in rows]
    assert all(rule in everything for rules in unfolded for rule in rules)
    assert len({str(rule["if"]) for rules in unfolded for rule in rules}) == len(everything)


def test_two_ways_to_a_fault_that_share_a_label_keep_their_rows():
    rng = random.Random(4)
    rows = []
    for time in rng.sample(range(0, LIFE, 30), 400):
        labels = rng.choice(["ab", "ac", "a", "a", "b", "c"])
        rows += [("p", label, time) for label in labels] + [("p", "fault", time + 5)] * (len(labels) == 2)
    assert sorted(row["if"] for row in telling(rows, window=10)) == [[["a", "b"]], [["a", "c"]]]


@pytest.mark.parametrize(
    ("unfold", "message"), [(99, "row 99, but there are"), ("every", "number of a row"), (0, "from 1")]
)
def test_a_row_that_cannot_be_unfolded(chorus, unfold, message):
    with pytest.raises(farpam.OptionError, match=message):
        farpam.rules(chorus, window=10, unfold=unfold)
