"""`signals`, against a twin that goes through the readings and the events one at a time."""

import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from fractions import Fraction

import pytest

import farpam
from clients import CSV, get, post, unix_client
from daemons import Site
from farpam.inputs import LocalInputs
from farpam_core.options.mining import Scope

pytestmark = pytest.mark.unchecked

HEADER = "entity,event,time,value\n"
SOURCES = """
[sources.default]
files = "events*"
[sources.plain]
files = "plain*"
value = "value"
[sources.levelled]
files = "levelled*"
value = "value"
levels = "heat=60,80"
[sources.learning]
files = "learning*"
value = "value"
quantiles = 1
"""
#: Some cut a spell, and in some a series has no readings.
RANGES = [(None, None), (305, None), (None, 310), (505, 530), (720, 760), (10, 50), (900, None)]


def readings_of(entity, n_times=800, seed=0):
    """`heat` runs high and has a hole. `flow` runs low, and stops early."""
    rng = random.Random(seed)
    rows = []
    for time in range(n_times):
        if not 500 <= time < 540:
            rows.append((entity, "heat", time, round(rng.gauss(70, 1) + 15 * (300 <= time < 320), 2)))
        if time < 700:
            rows.append((entity, "flow", time, round(rng.gauss(5, 0.1) - 2 * (400 <= time < 430), 2)))
    return rows


def text_of(rows):
    return HEADER + "".join(",".join(map(str, row)) + "\n" for row in rows)


# By its own readings alone, nothing shows that `lone` has fallen silent.
LONE = [row for row in readings_of("lone", 200) if row[1] == "heat"]
PLAIN = [*readings_of("b"), *readings_of("a", seed=1), *LONE]


def twin_spells(events, first, last, stop):
    """`events` are the times and conditions of one series, in order. Gives its last condition too."""
    spells = []
    current = None
    for time, condition in events:
        if time >= stop:
            break
        if condition == "extreme":
            spells += [[time, time, condition]] * (time >= first)
            continue
        if current:
            current[1] = time
        current = None if condition == "normal" else [time, float("inf"), condition]
        spells += [current] if current else []
    kept = [each for each in spells if each[1] > first or each[2] == "extreme"]
    clipped = sorted((max(start, first), min(end, last), condition) for start, end, condition in kept)
    rows = [{"condition": condition, "start": start, "stop": end} for start, end, condition in clipped]
    return rows, current and current[2]


def twin_curve(readings, first, last, n_bins):
    parts = defaultdict(list)
    for time, value in readings:
        parts[min(int(Fraction(time - first, (last - first) or 1) * n_bins), n_bins - 1)].append(
            (time, value)
        )
    return [[part[0][0], min(v for _, v in part), max(v for _, v in part)] for part in parts.values()]


def check(head, rows, readings, events, start, stop, n_bins):
    start = 0 if start is None else start
    stop = float("inf") if stop is None else stop
    last = max(start, min(stop, max(time for _, _, time, _ in readings)))
    last = max(last, min(stop, max(each["latest"] for each in events)))
    assert (head["from"], head["to"]) == (start, last)
    assert [(row["entity"], row["signal"]) for row in rows] == sorted({row[:2] for row in readings})
    for row in rows:
        name = (row["entity"], row["signal"])
        own = [each[2:] for each in readings if each[:2] == name and start <= each[2] < stop]
        ends = (own[0][0], *own[-1]) if own else (None, None, None)
        assert (row["readings"], row["first"], row["last"], row["value"]) == (len(own), *ends)
        assert [point[:3] for point in row["curve"]] == twin_curve(own, start, last, n_bins)
        changes = [
            (each["latest"], each["event"].partition(":")[2])
            for each in events
            if (each["entity"], each["event"].partition(":")[0]) == name
        ]
        spells, condition = twin_spells(sorted(changes), start, last, stop)
        assert row["spells"] == spells
        assert row["condition"] == (condition or ("normal" if stop > 101 else None))


def given(**options):
    return {name: value for name, value in options.items() if value is not None}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("readings") / "plain.csv"
    path.write_text(text_of(PLAIN))
    return path


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("signals")) as site:
        site.config.write_text(SOURCES)
        site.append(text_of(PLAIN), "plain.csv")
        site.append(text_of(readings_of("c")), "levelled.csv")
        site.start("--config", site.config).settled()
        yield site


@pytest.fixture
def client(running):
    with unix_client(running) as made:
        yield made


def post_readings(client, source, rows):
    response = client.post("/v1/events", params={"source": source}, content=text_of(rows), headers=CSV)
    assert response.status_code == 200, response.text


@pytest.mark.parametrize("n_bins", [1, 7, 2000])
@pytest.mark.parametrize(("start", "stop"), RANGES)
def test_files_give_what_the_twin_does(file, cli, start, stop, n_bins):
    events = cli("events", file, "--value", "value", "--format", "json").json()
    assert {each["event"] for each in events} >= {"heat:high", "heat:extreme", "flow:low", "flow:silent"}
    table = farpam.signals(file, value="value", bins=n_bins, **given(from_time=start, to_time=stop))
    check(table.about(), list(table), PLAIN, events, start, stop, n_bins)


@pytest.mark.parametrize("entities", [["a", "b", "lone"], ["b"], ["lone"]])
def test_the_spells_are_those_of_the_stored_events(running, client, cli, entities):
    events = cli("events", "--state", running.state, "--format", "json").json()
    events = [each for each in events if each["entity"] in entities]
    assert any(each["event"].endswith(":silent") for each in events)
    readings = [row for row in PLAIN if row[0] in entities]
    for start, stop in RANGES:
        answer = get(client, "/v1/signals", entities=entities, bins=9, **given(from_time=start, to_time=stop))
        check(answer, answer["signals"], readings, events, start, stop, 9)


def test_the_band_of_a_part_spans_those_of_its_readings(file, running, client):
    (_, heat) = farpam.signals(file, value="value", entities="a", bins=2000)
    assert heat["curve"][0][3:] == [None, None]
    assert heat["curve"][-1][3:] == [heat["low"], heat["high"]]
    (summary,) = farpam.signals(file, value="value", entities="a", bins=1, offset=1)
    lows, highs = zip(*(point[3:] for point in heat["curve"] if point[3] is not None), strict=True)
    assert summary["curve"][0][3:] == [min(lows), max(highs)]
    assert get(client, "/v1/signals", entities="a", bins=2000)["signals"][1] == heat
    learned = {(each["entity"], each["signal"]): each["levels"] for each in running.status()["levels"]}
    assert [heat["low"], heat["high"]] == pytest.approx(learned["a", "heat"], rel=0.01)


def test_each_series_follows_its_own_recipe(running, client):
    rows = get(client, "/v1/signals", entities=["b", "c"])["signals"]
    heats = [row for row in rows if row["signal"] == "heat"]
    assert [(row["condition"], row["levels"]) for row in heats] == [("normal", []), (None, [60, 80])]
    assert (heats[1]["low"], heats[1]["spells"], heats[1]["curve"][-1][3:]) == (None, [], [None, None])
    assert get(client, "/v1/signals", sources="levelled")["signals"] == rows[2:]
    findings = [row["finding"] for row in farpam.report(state=running.state) if row["topic"] == "signals"]
    assert len([each for each in findings if each.startswith(("'heat' was", "'heat' crossed"))]) == 1


def test_only_the_entities_in_scope_are_read(running):
    with LocalInputs(state=running.state) as inputs:
        parts = list(inputs.derived(Scope(entities=("b",))))
    assert [part.conditions.series.entity.tolist() for part in parts] == [["b", "b"]]


def test_a_counter_is_shown_as_its_rate():
    columns = {"entity": ["m"] * 300, "time": list(range(300)), "total": [3 * n + n % 2 for n in range(300)]}
    (row,) = farpam.signals(columns, signal="total", bins=2000)
    assert (row["is_rate"], row["value"], row["curve"][0][1:]) == (True, 4, [None] * 4)


def test_a_live_store(site):
    """From empty to levels that are final, with a reading that gives no event on the way."""
    site.config.write_text(SOURCES)
    site.start("--config", site.config)
    start = datetime(2026, 3, 1, tzinfo=UTC)

    def at(hour):
        return f"{start + timedelta(hours=hour):%FT%TZ}"

    def check_empty(note, **options):
        answer = get(client, "/v1/signals", **options)
        assert (answer["signals"], answer["from"], answer["to"]) == ([], None, None)
        assert note in " ".join(answer["notes"])

    with unix_client(site) as client:
        check_empty("No readings of numbers are stored", from_time="2026-03-01")
        post(client, [("m", "door", at(0))])
        check_empty("No readings of numbers are stored")
        for hour in range(3):
            post_readings(client, "plain", [("m", "heat", at(hour), hour)])
            (row,) = get(client, "/v1/signals")["signals"]
            assert (row["last"], row["value"], row["condition"]) == (at(hour), hour, None)
        check_empty("no entity matches", entities="nobody")

        for hours, base in [(range(1200), 0), (range(1200, 4000), 100)]:
            post_readings(client, "learning", [("q", "heat", at(hour), base + hour % 10) for hour in hours])
            site.settled()
        (row,) = get(client, "/v1/signals", entities="q")["signals"]
        assert row["levels"] == [pytest.approx(4.5, abs=0.5)], "they were final before the signal moved"
