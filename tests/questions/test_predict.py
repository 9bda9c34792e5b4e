"""Forecasts, their reasons, and their backtest."""

import pickle
import random
from datetime import UTC, datetime
from itertools import product
from statistics import median

import pytest

import farpam
import generate
from farpam_core.errors import LimitError, OptionError
from samples import events_of

HOUR, DAY = 3600, 86_400


def points(rows, dated=False):
    return events_of([(entity, label, time, time) for entity, label, time in rows], dated)


def episodes(*kinds):
    """One machine's episodes, 100 apart; each is its labels 1 apart."""
    return [
        ("m", label, 100 * number + step)
        for number, kind in enumerate(kinds)
        for step, label in enumerate(kind)
    ]


def shuffled(kinds):
    return random.Random(0).sample(kinds, len(kinds))


def said(rows, label="t", **options):
    (row,) = farpam.predict(points(rows), window=10, then=label, min_probability=0, **options)
    return row


def test_a_probability_is_per_occurrence_and_not_per_record():
    row = said(episodes(*shuffled(["at"] * 160 + ["a"] * 40 + ["n"] * 200), "a"))
    assert row["probability"] == pytest.approx(0.8, abs=0.1)
    assert row["base_rate"] == 160 / 560
    assert (row["entity"], row["rule"], row["as_of"], row["until"], row["lead"]) == (
        "m",
        ["a"],
        40_000,
        40_010,
        1,
    )
    assert row["reasons"].startswith("a, just now")


def test_a_weak_sign_does_not_borrow_from_a_strong_one():
    """Of all `a`, 60% lead to `t`. But those after `x` always do, and the rest one time in five."""
    history = shuffled([*["xat"] * 5, "at", *["a"] * 4] * 100)
    assert said(episodes(*history, "a"))["probability"] == pytest.approx(0.2, abs=0.1)
    assert said(episodes(*history, "xa"))["probability"] > 0.95


def test_the_evidence_of_several_signs_adds_up():
    rng = random.Random(1)
    history = []
    for _ in range(4000):
        signs = "".join(rng.sample("abc", rng.randint(0, 3)))
        history.append(signs + "n" + "t" * (rng.random() < [0.02, 0.15, 0.5, 0.85][len(signs)]))
    found = farpam.backtest(points(episodes(*history)), window=10, then="t", min_probability=0).forecasts()
    by_signs = {n_signs: [] for n_signs in range(4)}
    for row in found:
        number, step = divmod(row["time"], 100)
        if history[number][step] == "n":
            by_signs[step].append(row["probability"])
    assert list(map(median, by_signs.values())) == pytest.approx([0.02, 0.15, 0.5, 0.85], abs=0.06)


def test_a_bystander_does_not_end_a_forecast_but_its_label_does():
    history = shuffled([f"a{noise}t" for noise in "nop" * 30] + list("nop") * 60)
    assert said(episodes(*history, "an"))["probability"] > 0.9
    assert said(episodes(*history, "ant"))["probability"] < 0.1


def test_a_mined_pattern_tells_an_order_that_ages_and_counts_hardly_do():
    rng = random.Random(2)
    rows = []
    for episode in range(600):
        times = {label: 1000 * episode + rng.randrange(100) for label in "ab"}
        end = 1000 * episode + 100 + rng.randrange(40)
        rows += [("m", "a", times["a"]), ("m", "b", times["b"]), ("m", "n", end)]
        rows += [("m", "t", end + 1)] * (times["a"] < times["b"])

    def squared_error(**options):
        trips = {time // 1000 for _, label, time in rows if label == "t"}
        ends = {time for _, label, time in rows if label == "n"}
        found = farpam.backtest(
            points(rows), window=150, then="t", min_probability=0, forecasts=True, **options
        )
        return sum(
            (row["probability"] - (row["time"] // 1000 in trips)) ** 2 for row in found if row["time"] in ends
        )

    assert squared_error() < squared_error(max_length=2) / 2


def worn_parts(rng, n_machines=40):
    """Two errors at one time break a part a day later, but only if it is over 30 days old."""
    rows = []
    for machine in range(n_machines):
        replaced = 0
        rows.append((f"m{machine}", "replaced", 0))
        for day in range(3, 300, 3):
            kind = rng.choice([["e1"], ["e2"], ["e1", "e2"], ["noise"], [], [], ["replaced"] * (day % 2)])
            rows += [(f"m{machine}", label, day * DAY) for label in kind]
            replaced = day if kind == ["replaced"] else replaced
            if len(kind) == 2 and day - replaced > 30:
                rows.append((f"m{machine}", "broken", day * DAY + 20 * HOUR))
    return rows


def test_evidence_reaches_far_beyond_the_window_and_is_given_in_words():
    rows = worn_parts(random.Random(3))
    for name, age in [("old", 41), ("young", 9)]:
        rows += [(name, "replaced", (300 - age) * DAY)]
        rows += [(name, error, 300 * DAY) for error in ("e1", "e2")]
    old, young = farpam.predict(points(rows, dated=True), window="1d", then="broken", min_probability=0)
    assert (old["entity"], old["probability"] > 0.8, young["probability"] < 0.2) == ("old", True, True)
    assert old["reasons"].startswith("e1 with e2, just now; last replaced 41d ago")
    assert old["rule"] == [["e1", "e2"]]
    brief = farpam.predict(points(rows, dated=True), window="1d", then="broken", memory="5d")
    assert brief[0]["probability"] == brief[1]["probability"]


@pytest.mark.parametrize("seed", range(4))
def test_an_entity_with_no_history_is_judged_by_its_warning_signs(seed):
    rng = random.Random(seed)
    rows = []
    for pump, day in product("abc", range(60)):
        rows += [(pump, rng.choice(["door", "fan"]), day * DAY + rng.randrange(DAY)) for _ in range(4)]
        if rng.random() < 0.4:
            time = day * DAY + rng.randrange(DAY)
            rows += [(pump, "clogged", time)]
            rows += [(pump, "trip", time + 1800), (pump, "trip", time + 2400)] * (rng.random() < 0.85)
    rows += [("new", "clogged", 400 * DAY), ("a", "clogged", 400 * DAY), ("b", "door", 400 * DAY)]
    found = farpam.predict(points(rows, dated=True), window="1h", then="trip", min_probability=0)
    assert {row["entity"]: row["probability"] > 0.7 for row in found} == {"new": True, "a": True, "b": False}


def test_an_unrelated_event_does_not_end_a_warning_though_the_log_never_had_one_in_between():
    rows = worn_parts(random.Random(3))
    rows += [("x", "replaced", 259 * DAY), ("x", "e1", 300 * DAY), ("x", "e2", 300 * DAY)]
    for label, delay in product(["noise", "never seen"], [1, 5 * HOUR]):
        events = points([*rows, ("x", label, 300 * DAY + delay)], dated=True)
        assert farpam.predict(events, "x", window="1d", before="broken", lead="1h")[0]["probability"] > 0.7


def test_a_flood_whose_outcome_is_not_known_yet_is_not_learned_as_harmless():
    rows = episodes(*shuffled(["at"] * 40 + ["n"] * 40))
    rows += [(f"new{number}", "a", 8000) for number in range(500)]
    assert said(rows, of="new0")["probability"] > 0.9


def test_with_little_data_it_gives_the_base_rate_and_says_so():
    found = farpam.predict(points(episodes("at", "at", "at", "n", "n", "a")), window=10, then="t")
    (row,) = found
    assert (row["probability"], row["base_rate"], row["rule"]) == (3 / 8, 3 / 8, [])
    assert row["reasons"] == "the base rate: only 3 cases to learn from"
    assert "Only the base rate is known for 1 of 1 target" in " ".join(found.notes())


@pytest.mark.parametrize("seed", range(4))
def test_noise_gives_no_warning(seed):
    rng = random.Random(seed)
    rows = [(f"m{rng.randrange(5)}", f"n{rng.randrange(20)}", rng.randrange(100_000)) for _ in range(5000)]
    found = farpam.backtest(points(rows), window=300, min_probability=0)
    assert max(row["probability"] for row in found.forecasts()) < 0.4
    assert len(found.forecasts()) == 20 * found.about()["moments"]


def test_before_and_lead_warn_of_an_onset_and_not_of_its_symptoms():
    rng = random.Random(4)
    rows = []
    for episode in range(200):
        start = 1000 * episode
        cause = rng.choice(["worn", "idle", "hum"])
        rows.append(("m", cause, start))
        if cause == "worn" or rng.random() < 0.1:
            rows += [("m", "shudder", start + 58)] + [("m", "trip", start + 60 + n) for n in range(5)]

    def after(*labels, **options):
        latest = [("m", label, 200_000 + 2 * n) for n, label in enumerate(labels)]
        (row,) = farpam.predict(points(rows + latest), window=100, min_probability=0, **options)
        return row["probability"]

    assert min(after("shudder", then="trip"), after("shudder", "trip", then="trip")) > 0.8
    assert after("shudder", before="trip") > 0.8 > 0.1 > after("shudder", "trip", before="trip")
    assert after("worn", before="trip", lead=10) > 0.8 > 0.1 > after("shudder", before="trip", lead=10)
    assert after("worn", before="trip", lead=10, include="worn") > 0.8


def test_what_is_given_80_percent_comes_true_about_that_often():
    ends = [chain[-1] for chain in generate.planted(3)[:6]]
    scores = farpam.backtest(generate.fleet(0.2, 3), window=600, then=ends)
    bands = [band for band in scores.about()["calibration"] if band["forecasts"] > 2000]
    assert len(bands) >= 3
    assert all(band["came_true"] == pytest.approx(band["said"], abs=0.05) for band in bands)
    forecast, markov, base_rate = scores
    assert forecast["false"] < markov["false"] and forecast["caught"] > 0.9 * markov["caught"]
    assert base_rate["warnings"] == 0


def test_a_backtest_knows_nothing_of_later_events():
    rows = episodes(*["ab"] * 70, *["ac"] * 30, "z")
    scores = farpam.backtest(points(rows), window=10, learn_share=0.7)
    assert scores.about()["learned_until"] == 7000
    assert [scores[0][name] for name in ("false", "caught", "missed", "precision")] == [29, 0, 60, 0]


def test_a_backtest_counts_incidents_as_a_replay_does(site, cli):
    """Each week has four trips that are warned of twice, one that is not, and one false alarm."""
    rng = random.Random(5)
    week = [["hot", "hum", "trip", "trip"]] * 4 + [["hot"], ["idle", "trip"]] + [["idle"], ["hum"]] * 11
    history = [kind for _ in range(40) for kind in rng.sample(week, len(week))] + [["idle"]]
    rows = [
        ("x", label, 1_700_006_400 + 6 * HOUR * number + 600 * step)
        for number, kind in enumerate(history)
        for step, label in enumerate(kind)
    ]
    split = "2024-06-11T23:00:00Z"  # an hour before week 30 begins
    path = site.append(
        [(entity, label, datetime.fromtimestamp(time, UTC).isoformat()) for entity, label, time in rows]
    )
    tested = farpam.backtest(path, window="1h", before="trip", lead="5m", learn_until=split)[0]
    expected = {"caught": 40, "missed": 10, "late": 0, "false": 10, "lead": 1200}
    assert {name: tested[name] for name in expected} == expected
    assert (tested["warnings"], tested["precision"], tested["recall"]) == (50, 0.8, 0.8)
    assert tested["false_a_week"] == pytest.approx(1, abs=0.01)

    site.config.write_text('[alerts.soon]\npredict = "trip"\nwindow = "1h"\nlead = "5m"')
    against = ["--against", "trip", "--lookback", "1h", "--lead", "5m", "--from-time", split]
    (replayed,) = cli("replay", "--config", site.config, path, *against, "--format", "json").json()["scores"]
    assert {name: replayed[name] for name in expected} == expected


def test_a_forecast_that_has_lapsed_is_left_out_unless_it_is_asked_for():
    rows = [*episodes(*shuffled(["ab"] * 90 + ["cd", "cd", "c"] * 60), "c")]
    rows += [("gone", label, time) for _, label, time in episodes("ab", "c", "cd", "a")]
    options = {"window": "10s", "min_probability": 0.4}
    found = farpam.predict(points(rows, dated=True), **options)
    assert [(row["entity"], row["event"], row["lapsed"]) for row in found] == [("m", "d", False)]
    assert "The window of 1 entity ended before the data does" in found.notes()[1]
    current, lapsed = farpam.predict(points(rows, dated=True), lapsed=True, **options)
    assert (current, lapsed["entity"], lapsed["event"], lapsed["lapsed"]) == (found[0], "gone", "b", True)
    assert lapsed["probability"] > current["probability"]


def test_the_next_item_of_a_sequence_goes_by_more_than_the_last():
    history = [list(each) for each in shuffled(["xabc", "yabd", "xbad"] * 40)]
    found = farpam.predict(
        [*history, list("xab"), list("yab")], clock="position", window=1, min_probability=0.5
    )
    assert sorted((row["entity"], row["event"], row["until"]) for row in found) == [
        ("121", "c", None),
        ("122", "d", None),
    ]


def test_answers_can_be_pickled():
    events = points(episodes(*shuffled(["ab", "c"] * 30), "a"))
    found, scores = farpam.predict(events, window=10), farpam.backtest(events, window=10)
    assert list(pickle.loads(pickle.dumps(found))) == list(found) != []
    assert list(pickle.loads(pickle.dumps(scores)).forecasts()) == list(scores.forecasts()) != []


def test_of_very_many_labels_only_the_commonest_are_forecast_unless_they_are_named(monkeypatch):
    events = points([("m", f"n{number}", number) for number in range(300)] + [("m", "n299", 400)])
    found = farpam.predict(events, window=5, min_probability=0)
    assert (len(found), "n299" in {row["event"] for row in found}) == (200, True)
    assert "Only the 200 commonest" in found.notes()[-1]
    assert len(farpam.predict(events, window=5, min_probability=0, then="*")) == 300
    monkeypatch.setattr("farpam_core.analysis.predict.forecasts.MOST_FORECASTS", 1000)
    with pytest.raises(LimitError, match="more than 1,000 forecasts"):
        farpam.backtest(events, window=5, forecasts=True)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"lead": 1}, "`lead` needs `before`"),
        ({"before": "b"}, "`before` needs a `window` of time"),
        ({"before": "b", "window": 5, "then": "a"}, "not both"),
        ({"before": "b", "window": 5, "lead": 5}, "`lead` must be shorter than `window`"),
        ({"before": "bb", "window": 5}, "no label matches 'bb'"),
        ({"then": "b", "exclude": "b"}, "among those that `include`, `exclude`"),
        ({"window": 5, "memory": "1h"}, "`memory`"),
        ({"window": 5, "learn_until": "2026-01-01"}, "must be a plain number"),
        ({"window": 5, "learn_until": 100, "learn_share": 0.5}, "not both"),
    ],
)
def test_options_that_make_no_sense_are_refused(options, error):
    with pytest.raises(OptionError, match=error):
        farpam.backtest(points(episodes("ab", "ab", "ab")), **options)


def test_the_command(tmp_path, cli):
    rows = [*episodes(*shuffled(["ab", "c"] * 40), "a"), ("other", "a", 8000)]
    generate.write_csv(points(rows), str(path := tmp_path / "m.csv"))
    asked = [path, "--window", 10, "--then", "b"]
    every = cli("predict", *asked, "--format", "jsonl").jsonl()
    assert sorted((row["entity"], row["event"]) for row in every) == [("m", "b"), ("other", "b")]
    assert cli("predict", "other", *asked, "--format", "jsonl").jsonl() == [
        row for row in every if row["entity"] == "other"
    ]
    assert "a, just now" in cli("predict", "m", *asked).stdout.splitlines()[1]
    assert "did you mean 'other'?" in cli("predict", "Other", path, status=1).stderr
    assert "no label matches 'z'" in cli("predict", path, "--then", "z", status=2).stderr
    assert "first-order Markov" in cli("predict", *asked, "--backtest").stdout
    assert "lower --learn-share" in cli("predict", path, "--backtest", "--learn-share", 1, status=1).stderr
    listed = cli("predict", *asked, "--backtest", "--forecasts", "--format", "csv").stdout
    assert listed.splitlines()[0] == "entity,time,event,probability"
    assert listed == cli("backtest", *asked, "--forecasts", "--format", "csv").stdout
    assert "--forecasts needs --backtest" in cli("predict", *asked, "--forecasts", status=2).stderr
