"""Predictions, and their backtest."""

import random
from itertools import product

import numpy as np
import pytest

import farpam
import generate
from farpam_core.analysis.predict import conditions, forecaster
from farpam_core.analysis.predict import model as prediction
from farpam_core.analysis.predict.moments import Moments
from farpam_core.options.prediction import PredictOptions
from farpam_core.runtime.limits import Limits
from samples import events_of, random_rows


def points(rows):
    return events_of([(entity, label, time, time) for entity, label, time in rows])


def episodes(*kinds):
    """One machine's episodes, 100 apart; each is its labels 1 apart."""
    return [
        ("m", label, 100 * number + step)
        for number, kind in enumerate(kinds)
        for step, label in enumerate(kind)
    ]


def said(rows, **options):
    return {row["event"]: row for row in farpam.predict(points(rows), window=10, **options)}


def test_a_probability_is_per_occurrence_and_not_per_record():
    row = said(episodes(*["ab"] * 8, "a", "a", "a"))["b"]
    assert (row["probability"], row["followed"], row["occurrences"]) == (0.8, 8, 10)
    assert (row["entity"], row["rule"], row["as_of"], row["until"], row["lead"]) == (
        "m",
        ["a"],
        1000,
        1010,
        1,
    )


def test_a_weak_rule_does_not_borrow_from_a_strong_one():
    """Of all `a`, 60% lead to `b`. But those after `x` always do, and the rest one time in five."""
    history = [*["xab"] * 5, "ab", *["a"] * 4] * 20
    assert said(episodes(*history, "a"))["b"]["probability"] == 0.2
    assert said(episodes(*history, "xa"))["b"]["probability"] == 1


@pytest.mark.parametrize("seed", range(20))
def test_the_one_pass_over_conditions_agrees_with_the_matcher(seed):
    rng = random.Random(seed)
    given = rng.choice(
        [
            {"window": 6},
            {"window": 30, "ties": "together"},
            {"period": 40},
            {"window": 3, "clock": "position"},
        ]
    )
    options = PredictOptions.parse(given)
    records = prediction.timelines(points(row[:3] for row in random_rows(rng, 3, 150, "abcd", 150)), options)
    labels = ["c", "a", "b", "unseen"]
    every = [[*each, *[-1] * (3 - n)] for n in (1, 2, 3) for each in product(range(4), repeat=n)]
    asked = records, Moments.of(records, labels), labels, np.int32(rng.sample(every, 40)), Limits.of(options)
    quick, slow = conditions.completions(*asked), conditions._by_matcher(*asked)
    assert len(quick.moments) > 20
    assert (quick.starts.tolist(), quick.moments.tolist()) == (slow.starts.tolist(), slow.moments.tolist())


@pytest.mark.parametrize("options", [{}, {"window": 900}])
def test_tallies_and_forecasts_do_not_depend_on_what_else_is_asked(options):
    options = PredictOptions.parse(options | {"max_length": 2})
    records, limits = prediction.timelines(generate.fleet(0.02, seed=4), options), Limits.of(options)
    model = prediction.learn(records, options, limits)
    running = forecaster.Forecaster(records, model, limits)
    settled = prediction.is_settled(records, running.moments)
    assert np.array_equal(model.tallies, running.tally(settled, model.scores))
    few = np.arange(len(settled)) % 97 == 0
    found = running.forecasts(few, 0)
    assert len(found) > 100
    assert np.array_equal(
        np.bincount(found.cell, minlength=len(model.scores)), running.tally(few, model.scores)[:, 0]
    )


def test_a_bystander_does_not_end_a_prediction_but_its_label_does():
    rng = random.Random(0)
    history = [f"a{rng.choice('nop')}b" for _ in range(30)] + list("nop") * 60
    assert said(episodes(*history, "aq"))["b"]["rule"] == ["a"]
    assert "b" not in said(episodes(*history, "ab"))


@pytest.mark.parametrize("seed", range(20))
def test_each_forecast_is_from_the_best_open_rule_and_is_judged_rightly(seed, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(forecaster, "_MOMENTS_AT_ONCE", 1000 if seed % 2 else 1)
    rows = {row[:3] for row in random_rows(rng, 3, 150, "abcd", 400)}
    window = rng.choice([5, 17])
    options = PredictOptions.parse({"window": window, "threads": rng.randint(1, 3), "min_followed": 2})
    records, limits = prediction.timelines(points(rows), options), Limits.of(options)
    model = prediction.learn(records, options, limits)
    running = forecaster.Forecaster(records, model, limits)
    moments = running.moments
    found = running.forecasts(np.ones(len(moments), bool), 0)
    at = list(zip(records.events.entity.take(moments.first_row).tolist(), moments.time // 10**6, strict=True))

    def is_completed(entity, condition, time):
        *first, last = condition
        earlier = range(time - window, time)
        return (entity, last, time) in rows and all(
            any((entity, one, t) in rows for t in earlier) for one in first
        )

    expected = {}
    for rule, condition in enumerate(model.condition.tolist()):
        condition, label = (
            [model.labels[each] for each in condition if each >= 0],
            model.labels[model.then[rule]],
        )
        for entity, time in at:
            age = next(
                (age for age in range(window + 1) if is_completed(entity, condition, time - age)), None
            )
            if age is not None and not any((entity, label, time - back) in rows for back in range(age)):
                score = model.scores[4 * rule + (age > 0) + (age > window / 16) + (age > window / 4)]
                came = next(
                    (t for t in range(time + 1, time + window + 1) if (entity, label, t) in rows), None
                )
                if score >= expected.get((entity, time, label), [0])[0]:
                    expected[entity, time, label] = (score, came)
    assert len(expected) > 50
    assert expected == {
        (*at[moment], model.labels[label]): (model.scores[cell], at[came][1] if came >= 0 else None)
        for moment, label, cell, came in zip(found.moment, found.label, found.cell, found.came, strict=True)
    }


def test_what_is_given_80_percent_comes_true_about_that_often():
    scores = farpam.backtest(generate.fleet(0.2, 3), window=600)
    bands = [band for band in scores.about()["calibration"] if band["forecasts"] > 2000]
    assert len(bands) >= 5
    assert all(band["came_true"] == pytest.approx(band["said"], abs=0.05) for band in bands)
    rules, likeliest, markov, commonest = scores
    assert rules["precision"] > likeliest["precision"] > 2 * markov["precision"] > 2 * commonest["precision"]


def test_a_backtest_knows_nothing_of_later_events():
    rows = episodes(*["ab"] * 70, *["ac"] * 30, "z")
    scores = farpam.backtest(points(rows), window=10, learn_share=0.7)
    assert scores.about()["learned_until"] == 7000
    assert (scores[0]["warnings"], scores[0]["precision"], scores[0]["recall"]) == (29, 0, 0)


def test_precision_recall_and_lead():
    rows = episodes(*["axb", "axb", "axb", "ax", "b"] * 20, "z")
    scores = farpam.backtest(points(rows), window=10, then="b", learn_share=0.5)
    assert scores.about()["learned_until"] == 5000
    by_method = {row["method"]: row for row in scores}
    assert [by_method["rules"][name] for name in ("warnings", "precision", "recall", "lead")] == [
        79,
        59 / 79,
        0.75,
        2,
    ]
    assert by_method["commonest label"]["warnings"] == scores.about()["moments"] == 119


def test_a_prediction_that_has_lapsed_comes_last():
    rows = [*episodes(*["ab"] * 9, *["cd", "c"] * 5), ("gone", "a", 5)]
    events = events_of([(entity, label, time, time) for entity, label, time in rows], dated=True)
    found = farpam.predict(events, window="10s")
    assert [(row["entity"], row["event"], row["lapsed"]) for row in found] == [
        ("m", "d", False),
        ("gone", "b", True),
    ]
    assert found[1]["probability"] > found[0]["probability"]


def test_the_next_item_of_a_sequence():
    found = farpam.predict([list("abc")] * 3 + [list("abd"), list("ab")], clock="position", window=1)
    assert [(row["event"], row["probability"], row["until"]) for row in found] == [("c", 0.6, None)]


def test_the_command(tmp_path, cli):
    rows = [*episodes(*["ab"] * 8, "a", "a", "a"), ("other", "a", 1000)]
    generate.write_csv(points(rows), str(path := tmp_path / "m.csv"))
    every = cli("predict", path, "--window", 10, "--format", "jsonl").jsonl()
    assert [(row["entity"], row["event"]) for row in every] == [("m", "b"), ("other", "b")]
    assert cli("predict", "other", path, "--window", 10, "--format", "jsonl").jsonl() == every[1:]
    assert cli("predict", "m", path, "--window", 10).stdout.splitlines()[1].split()[:3] == ["m", "80.0%", "b"]
    assert "did you mean 'other'?" in cli("predict", "Other", path, status=1).stderr
    assert "no label matches 'z'" in cli("predict", path, "--then", "z", status=2).stderr
    assert "first-order Markov" in cli("predict", path, "--window", 10, "--backtest").stdout
    assert "lower --learn-share" in cli("predict", path, "--backtest", "--learn-share", 1, status=1).stderr
