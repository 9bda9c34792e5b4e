"""`entities`, against a slow twin, and on a daemon whose source stops."""

import random
import re
import time
from collections import Counter
from datetime import UTC, datetime
from itertools import pairwise

import pytest

import farpam
from clients import CSV, get, unix_client

START = int(datetime(2026, 3, 1, tzinfo=UTC).timestamp())
DAY = 86_400
TWO_SOURCES = """
[sources.alarms]
files = "alarms*"

[sources.sensors]
files = "sensors*"
signal = "heat"
levels = "heat=50"

[jobs.all]

[jobs.first]
entities = "m1"
"""


def when(seconds, dated=True):
    return datetime.fromtimestamp(seconds, UTC).isoformat() if dated else seconds


def seconds_of(shown):
    return datetime.fromisoformat(shown).timestamp() if isinstance(shown, str) else shown


def as_csv(header, rows, dated=True):
    return header + "\n" + "".join(f"{name},{what},{when(at, dated)}\n" for name, what, at in rows)


def events_csv(rows, dated=True):
    return as_csv("entity,event,time", rows, dated)


def readings_csv(rows, dated=True):
    return as_csv("entity,heat,time", rows, dated)


def twin_allowed(times, dated):
    gaps = [later - earlier for earlier, later in pairwise(sorted(set(times)))]
    gaps = [gap for gap in gaps if gap >= 1 or not dated][-100:]
    if len(gaps) < 10:
        return None
    return max(3 * sorted(gaps)[-3], 15 if dated else 0)


def twin(reports, dated):
    """The entity, last, allowed and silent of each row."""
    present = max(at for _, _, at in reports)
    rows = []
    for name in {name for name, _, _ in reports}:
        times = [at for each, _, at in reports if each == name]
        allowed = twin_allowed(times, dated)
        rows.append((name, max(times), allowed, allowed is not None and present - max(times) > allowed))
    rows.sort(key=lambda row: int(re.sub(r"\D", "", row[0])))
    return sorted((row for row in rows if row[3]), key=lambda row: -row[1]) + [r for r in rows if not r[3]]


def twin_source(name, reports, present, dated):
    times = [at for _, _, at in reports]
    allowed = twin_allowed([at // 1 for at in times] if dated else times, dated)
    quiet_for = present - max(times)
    return name, max(times), allowed, quiet_for, allowed is not None and quiet_for > allowed


def as_twin(rows):
    return [(row["entity"], seconds_of(row["last"]), row["allowed"], row["silent"]) for row in rows]


def random_reports(rng, names, what, longest):
    """Logs that all begin at once, of which some stop early."""
    rows = []
    for name in names:
        at = START
        stop = START + longest * rng.choice([0.6, 0.9, 0.99, 1, 1])
        step = rng.choice([3, 10, 60, 500])
        while at < stop:
            rows.append((name, what(), at))
            at += rng.choice([0, 0.25, step, step, step, 2 * step, rng.randrange(1, 3 * step)])
    return rng.sample(rows, len(rows))


def random_plant(seed):
    """Events and readings. Some entities have only the one, and some have both."""
    rng = random.Random(seed)
    events = random_reports(rng, ["m1", "m10", "m2", "m9", "m30"], lambda: rng.choice("ab"), 4000)
    readings = random_reports(rng, ["m2", "m30", "m4", "m100"], lambda: 20, rng.choice([2000, 4000]))
    return events, readings


def write_plant(site, events, readings, dated):
    site.config.write_text(TWO_SOURCES)
    alarms = site.append(events_csv(events, dated), "alarms.csv")
    sensors = site.append(readings_csv(readings, dated), "sensors.csv")
    return [alarms, sensors]


@pytest.mark.parametrize("seed", range(20))
def test_the_rows_of_files_are_the_twins(site, seed):
    dated = seed % 2 == 0
    events, readings = random_plant(seed)
    files = write_plant(site, events, readings, dated)
    stop = START + random.Random(seed).choice([1500, 3900, 9000])

    answer = farpam.entities(files, config=site.config, to_time=str(when(stop, dated)))

    expected = twin([row for row in events + readings if row[2] < stop], dated)
    assert as_twin(answer) == expected
    n_events = Counter(name for name, _, at in set(events) if at < stop)
    assert [row["events"] for row in answer] == [n_events[row[0]] for row in expected]
    head = answer.head()
    assert seconds_of(head["present"]) == max(row[1] for row in expected)
    assert (head["silent_entities"], head["sources"]) == (sum(row[3] for row in expected), [])


@pytest.mark.parametrize(("seed", "dated"), [(1, True), (2, False)])
def test_the_rows_and_sources_of_a_store_are_the_twins(site, seed, dated):
    events, readings = random_plant(seed)
    rng = random.Random(seed)
    # Enough for several buckets, so that the sources' latest events are not all in the last.
    events += [("m50", f"e{rng.randrange(999)}", START + rng.randrange(4000)) for _ in range(20_000)]
    write_plant(site, events, readings, dated)
    site.once("--config", site.config, "--job", "first")

    for stop in range(START + 400, START + 5000, 370):
        answer = farpam.entities(state=site.state, to_time=str(when(stop, dated)))
        by_source = {"alarms": events, "sensors": readings}
        by_source = {name: [row for row in rows if row[2] < stop] for name, rows in by_source.items()}
        expected = twin(by_source["alarms"] + by_source["sensors"], dated)
        assert as_twin(answer) == expected
        present = max(row[1] for row in expected)
        assert [
            (each["source"], seconds_of(each["last"]), each["allowed"], each["quiet_for"], each["silent"])
            for each in answer.head()["sources"]
        ] == [twin_source(name, rows, present, dated) for name, rows in by_source.items()]


def steady(name, start, stop, step=60, what="beat"):
    return [(name, what, at) for at in range(start, stop + 1, step)]


def ask(rows, **options):
    names, labels, times = zip(*rows, strict=True)
    return farpam.entities({"entity": names, "event": labels, "time": list(map(when, times))}, **options)


def test_a_silence_begins_just_after_what_is_allowed():
    rows = steady("a", START, START + 3600) + steady("b", START, START + 3420)
    assert not ask(rows, silent=True)
    assert [row["entity"] for row in ask([*rows, ("a", "beat", START + 3601)], silent=True)] == ["b"]


def test_a_date_in_the_future_makes_no_one_silent():
    now = int(time.time())
    rows = steady("a", START, START + 3600) + steady("b", START, START + 3600)
    answer = ask(
        [*rows, ("a", "beat", now + 9 * DAY), ("c", "beat", now + 9 * DAY), ("d", "beat", now + 3600)]
    )
    assert seconds_of(answer.head()["present"]) == START + 3600
    assert as_twin(answer) == [
        ("a", START + 3600, 180, False),
        ("b", START + 3600, 180, False),
        ("c", None, None, False),
        ("d", now + 3600, None, False),
    ]


def test_cases_are_never_silent():
    starts = range(START, START + 30 * DAY, DAY)
    answer = ask([row for start in starts for row in steady(f"order{start}", start, start + 1200)])
    assert {(row["allowed"], row["silent"]) for row in answer} == {(180, False)}
    assert "come and go" in answer.notes()[1]


def test_a_daemon_tells_which_source_has_stopped(site, cli):
    site.config.write_text(TWO_SOURCES)
    site.start("--config", site.config)
    with unix_client(site) as client:
        empty = get(client, "/v1/entities", to_time="2026-01-01")
        assert (empty["entities"], empty["sources"]) == ([], [])
        assert (empty["present"], empty["silent_entities"]) == (None, 0)

        now = int(time.time())
        stopped = now - 7200
        # An alarm may be named after a signal, and is still a report.
        alarms = steady("m1", now - DAY, now, 600, "heat:start")
        readings = steady("m1", now - DAY, stopped, what=20) + steady("m7", now - DAY, stopped, what=20)
        readings += [("m5", 80 * (at // 60 % 2), at) for _, _, at in steady("", now - DAY, stopped - 60)]
        for source, text in (("alarms", events_csv(alarms)), ("sensors", readings_csv(readings))):
            assert client.post("/v1/events", params={"source": source}, content=text, headers=CSV).is_success

        answer = get(client, "/v1/entities")
        assert as_twin(answer["entities"]) == twin(alarms + readings, dated=True)
        assert [row["entity"] for row in answer["entities"] if row["silent"]] == ["m7", "m5"]
        assert [row["events"] > 0 for row in answer["entities"]] == [False, True, True]
        sources = answer["sources"]
        assert [(each["source"], each["allowed"], each["silent"]) for each in sources] == [
            ("alarms", 1800, False),
            ("sensors", 180, True),
        ]
        assert 7200 <= sources[1]["quiet_for"] <= time.time() - stopped
        assert "'sensors' has been silent" in answer["notes"][-1]

        of_sensors = get(client, "/v1/entities", sources="sensors")
        assert of_sensors["silent_entities"] == 0, "they all stopped together"
        assert [(each["source"], each["silent"]) for each in of_sensors["sources"]] == [("sensors", True)]
        assert [row["entity"] for row in get(client, "/v1/entities", job="first")["entities"]] == ["m1"]
    assert "m7" in cli("entities", "--state", site.state, "--silent").stdout


def test_a_source_is_heard_in_a_series_that_another_has_taken_over(site):
    site.config.write_text(
        TWO_SOURCES + '[sources.spare]\nfiles = "spare*"\nsignal = "heat"\nlevels = "heat=50"\n'
    )
    site.append(readings_csv(steady("m1", START, START + DAY, what=20)), "sensors.csv")
    site.append(readings_csv(steady("m1", START + DAY + 30, START + 2 * DAY, 30, what=20)), "spare.csv")
    site.once("--config", site.config, "--job", "first")
    sources = farpam.entities(state=site.state).head()["sources"]
    assert [(each["source"], seconds_of(each["last"]), each["allowed"]) for each in sources] == [
        ("sensors", START + DAY, 180),
        ("spare", START + 2 * DAY, 90),
    ]
