"""`alarms`, against its twin and on logs whose answers are known."""

import json
import pickle
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

import alarm_twin as twin
import farpam
from farpam_core.analysis.alarms.measures import Measure
from farpam_core.errors import InputError
from farpam_core.times import TICKS

START = datetime(2026, 3, 1, tzinfo=UTC)
ORIGIN = int(START.timestamp()) * TICKS
DAY = twin.DAY


def when(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


def columns(rows):
    entities, labels, times = zip(*rows, strict=True)
    return {"entity": entities, "event": labels, "time": list(map(when, times))}


def health_of(rows, **options):
    return farpam.alarms(columns(rows), **options).health


def lasting(label, *spans, entity="x"):
    starts = [(entity, f"{label}:start", start) for start, _ in spans]
    return starts + [(entity, f"{label}:end", end) for _, end in spans if end is not None]


def random_log(rng):
    """Bursts on a coarse clock, so that there are many ties, and many gaps that are just on a bound."""
    kinds = rng.sample(["plain", "lasting", "conditions"], rng.randint(1, 3))
    rows = [("x", "door", 1)]
    for _ in range(rng.randint(1, 25)):
        time = rng.randrange(5) * DAY + rng.randrange(6) * 300
        entity = rng.choice("yxz")
        for _ in range(rng.choice([1, 3, 14])):
            time += rng.choice([0, 0, 0.5, 5, 5, 30, 60])
            kind = rng.choice(kinds)
            if kind == "plain":
                rows += [(entity, label, time) for label in rng.choice(["a", "b", "cd", "efg", *"hijklmn"])]
            elif kind == "conditions":
                state = rng.choice(["high", "low", "normal", "normal", "extreme"])
                rows.append((entity, f"{rng.choice(['heat', 'flow'])}:{state}", time))
            else:
                for label in rng.choice(["p", "p", "q", "rs"]):
                    length = rng.choice([0, 0, 5, 5, 6, 30, DAY, 2 * DAY, None])
                    rows += lasting(label, (time, None if length is None else time + length), entity=entity)
    return rng.sample(rows, len(rows))


@pytest.mark.parametrize("seed", range(100))
def test_every_figure_is_the_twins(seed):
    rows = random_log(random.Random(seed))
    health = health_of(rows)
    alarms = twin.alarms_of(rows)
    span = alarms[0].time // 600 * 600, alarms[-1].time // 600 * 600 + 600
    chattering, repeats, fleeting, stale, most_stale = twin.nuisances(alarms, max(row[2] for row in rows))
    counts = Counter(alarm.label for alarm in alarms)
    with_ends = {alarm.label for alarm in alarms if alarm.has_ends}

    assert {name: each.value for name, each in health.measures.items()} == pytest.approx(
        twin.load(alarms, *span)
        | {
            "top_ten": sum(count for _, count in counts.most_common(10)) / len(alarms),
            "chattering": len(chattering),
            "fleeting": len(fleeting) if with_ends else None,
            "stale": len(stale) if with_ends else None,
            "stale_on_a_day": most_stale if with_ends else None,
        }
    )
    floods = list(twin.floods(alarms))
    in_ticks = [(ORIGIN + start * TICKS, ORIGIN + end * TICKS, *rest) for start, end, *rest in floods]
    assert health.floods == in_ticks
    assert {tuple(group.labels): group.times for group in health.groups} == twin.groups(alarms)

    gone = {"chattering": repeats, "groups": twin.merged_away(alarms)}
    gone |= {"fleeting": fleeting} if with_ends else {}
    gone["all"] = repeats | fleeting | twin.merged_away(alarms, repeats | fleeting)
    assert health.suppression.keys() == gone.keys()
    for remedy, (would_go, _, left) in health.suppression.items():
        assert would_go == len(gone[remedy])
        expected = twin.load([alarm for alarm in alarms if alarm not in gone[remedy]], *span)
        assert {name: each.value for name, each in left.items()} == pytest.approx(expected)
    assert sum(group.would_go for group in health.groups) == len(gone["groups"])

    assert [each.label for each in health.labels] == sorted(counts, key=lambda name: (-counts[name], name))
    for each in health.labels:
        own = {alarm for alarm in alarms if alarm.label == each.label}
        known = (len(own & fleeting), len(own & stale)) if each.label in with_ends else (None, None)
        assert (each.alarms, each.chattering) == (len(own), len(own & chattering))
        assert (each.fleeting, each.stale, each.would_go) == (*known, len(own & gone["all"]))
        assert each.floods_begun == sum(each.label in flood[4] for flood in floods)

    chart = health.chart
    bars = Counter((ORIGIN + alarm.time * TICKS - chart.start) // chart.width for alarm in alarms)
    assert chart.alarms.tolist() == [bars[place] for place in range(int(max(bars)) + 1)]
    assert chart.left.sum() == len(alarms) - len(gone["all"])
    assert chart.peak.max() == health.measures["peak"].value


@pytest.mark.parametrize(
    ("spans", "fleeting", "stale"),
    [
        ([(0, 5), (100, 106)], 1, 0),
        ([(0, 0), (100, 2 * DAY)], 1, 1),  # one of no length does not take the next one's end
        ([(0, 100), (100, 2 * DAY)], 0, 1),  # it came back as it cleared
        ([(0, 100), (100, 200), (200, 2 * DAY)], 0, 1),
        ([(0, 100), (100, 100), (3 * DAY, 3 * DAY + 9)], 1, 0),  # two ends have become one
        ([(0, 2 * DAY), (100, 2 * DAY), (3 * DAY, 3 * DAY + 9)], 0, 2),
        ([(0, 200), (100, 2 * DAY)], 0, 1),  # they overlap
        ([(0, 2), (30, 100)], 0, 0),  # it came right back
        ([(0, 9), (100, None)], 0, 1),
        ([(0, 9), (4 * DAY - 100, None)], 0, 0),  # open, but not yet for long
    ],
)
def test_starts_find_their_ends(spans, fleeting, stale):
    [pump] = health_of([*lasting("pump", *spans), ("x", "door", 4 * DAY)], include="pump").labels
    assert (pump.label, pump.alarms, pump.fleeting, pump.stale) == ("pump", len(spans), fleeting, stale)


def test_a_flood_across_two_periods_keeps_its_first_outs():
    rows = [("x", "trip", 598), ("y", "surge", 598), *(("x", f"a{each}", 599 + each) for each in range(9))]
    health = health_of(rows)
    assert [flood[2:] for flood in health.floods] == [(11, ["x", "y"], ["surge", "trip"])]
    assert health.measures["peak"].value == 8
    assert not health_of(rows, entities="x").floods


def test_each_nuisance_gets_its_advice():
    hours = range(0, 40 * 3600, 3600)
    rows = [("x", "level", hour + second) for hour in hours for second in (0, 10, 20)]
    rows += [("x", label, hour + 100) for hour in hours for label in ("fan", "fan2")]
    rows += lasting("dip", *((hour + 200, hour + 202) for hour in hours))
    rows += [*lasting("oil", (5, None)), ("x", "door", 7)]
    health = health_of(rows)
    assert {each.label: (each.would_go, each.advice) for each in health.labels} == {
        "level": (80, "off-delay"),
        "dip": (40, "on-delay"),
        "fan": (0, "review"),
        "fan2": (40, "merge"),
        "oil": (0, "shelve"),
        "door": (0, None),
    }
    assert health_of(rows, fleeting="1s").measures["fleeting"].value == 0


def test_labels_are_chosen_as_they_are_shown_and_keep_their_ends():
    rows = [*lasting("pump", (0, 1)), ("x", "heat:high", 9), ("x", "heat:normal", 10), ("x", "door", DAY - 1)]
    for options in (
        {"include": ["pump", "heat:high"]},
        {"include": ["pump:start", "*:high"]},
        {"exclude": "door"},
    ):
        health = health_of(rows, **options)
        assert [(each.label, each.fleeting) for each in health.labels] == [("heat:high", 1), ("pump", 1)]
        assert health.measures["per_day"].value == 2
    with pytest.warns(UserWarning, match="no label matches 'pum': did you mean 'pump'"):
        assert not health_of(rows, include="pum").labels


def test_rates_are_not_thinned_by_late_ends_or_wrong_dates():
    rows = lasting("pump", *((hour * 3600, 200 * DAY) for hour in range(24)), (DAY - 1, None))
    with pytest.warns(UserWarning, match="left out 1 alarm far from"):
        health = health_of([*rows, *rows[:3], ("x", "door", -20_000 * DAY)])
    assert health.measures["per_day"].value == 25


def test_times_without_seconds_cannot_show_chatter():
    table = farpam.alarms(columns([("x", "a", minute * 60) for minute in range(5)]))
    assert table.health.measures["chattering"].verdict == "unknown"
    assert any("no seconds" in note for note in table.notes())


def test_verdicts():
    verdicts = [Measure("", value, 1, 2).verdict for value in (1, 2, 2.1, None)]
    assert verdicts == ["good", "manageable", "too high", "unknown"]


def test_plain_numbers_need_a_unit():
    log = {"entity": ["x", "x"], "event": ["a", "b"], "time": [1, 2]}
    with pytest.raises(InputError, match=r"plain numbers.*time_unit"):
        farpam.alarms(log)
    assert len(farpam.alarms(log, time_unit="s")) == 2


@pytest.mark.parametrize("show", ["labels", "measures", "floods", "groups", "remedies"])
def test_every_table_has_every_format_even_with_no_alarms(cli, tmp_path, show):
    rows = [("x", label, minute * 60) for minute in range(9) for label in ("a", "b")]
    file = tmp_path / "log.csv"
    file.write_text("entity,event,time\n" + "".join(f"{x},{label},{when(time)}\n" for x, label, time in rows))
    table = pickle.loads(pickle.dumps(farpam.alarms(file, show=show)))
    assert len(table) and table.health.n_alarms == len(rows)
    assert cli("alarms", file, "--show", show, "--format", "json").json()[show] == list(table)
    assert len(cli("alarms", file, "--show", show, "--format", "csv").stdout.splitlines()) == len(table) + 1
    assert "fleeting and stale ones are unknown" in cli("alarms", file, "--show", show).stderr
    for nothing in (["--exclude", "*"], ["--from-time", "2030-01-01"]):
        assert "There are no alarms." in cli("alarms", file, "--show", show, *nothing).stderr
        assert (
            json.loads(cli("alarms", file, "--show", show, *nothing, "--format", "json").stdout)["alarms"]
            == 0
        )


def test_the_standing_alarms_are_those_that_can_clear_and_have_not():
    rows = [
        ("a", "leak:start", "10:00"),
        ("a", "leak:end", "10:05"),
        ("a", "leak:start", "10:10"),
        ("b", "leak:start", "10:01"),
        ("b", "leak:end", "10:02"),
        ("b", "heat:high", "10:03"),
        ("b", "heat:low", "10:04"),
        ("b", "flow:low", "10:05"),
        ("b", "flow:normal", "10:06"),
        ("b", "door", "10:07"),
    ]
    events = [
        {"entity": entity, "event": label, "time": f"2026-03-02 {time}"} for entity, label, time in rows
    ]
    assert list(farpam.alarms(events, show="standing", exclude="*:end")) == [
        {"entity": "a", "label": "leak", "since": "2026-03-02T10:10:00Z"},
        {"entity": "b", "label": "heat:low", "since": "2026-03-02T10:04:00Z"},
    ]
