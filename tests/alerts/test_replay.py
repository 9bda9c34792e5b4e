"""`farpam replay`: what it reads, and how it scores."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from daemons import HEADER, lines

TOML = """
inbox = "in"
state = "st"
[sources.alarms]
files = "alarms*"
[sources.sensors]
files = "sensors*"
signal = "heat"
[alerts.hot]
limit = "heat > 90"
webhook = "{url}/hook"
[alerts.noise]
match = "noise"
"""
AGAINST = ("--against", "trip", "--lookback", "2h", "--lead", "10m")


def at(hours):
    return (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=hours)).isoformat().replace("+00:00", "Z")


@pytest.fixture
def plant(site, receiver):
    """Two weeks, with trips at the hours 100, 200 and 300."""
    site.config.write_text(TOML.format(url=receiver.url))
    heat = {99: 95, 150: 92, 199: 85, 300: 99}
    site.append(
        "entity,time,heat\n" + "".join(f"x,{at(h)},{heat.get(h, 50)}\n" for h in range(337)), "sensors.csv"
    )
    trips = [("x", "trip", at(hours)) for hours in (100, 100.5, 200, 300)]
    noises = [("x", "noise", at(198.5)), ("y", "noise", at(299)), ("x", "noise", at(335))]
    site.append(trips + noises, "alarms.csv")
    return site


def replay(cli, site, *options):
    return json.loads(cli("replay", "--config", site.config, "--format", "json", *options).stdout)


def test_it_scores_against_incidents_and_stores_and_sends_nothing(plant, cli, receiver):
    found = replay(cli, plant, *AGAINST)
    assert [(each["alert"], each["began"], each["outcome"]) for each in found["alerts"]] == [
        ("hot", at(99), "true"),
        ("hot", at(150), "false"),
        ("noise", at(198.5), "true"),
        ("noise", at(299), "false"),
        ("hot", at(300), "late"),
        ("noise", at(335), "open"),
    ]
    assert [(each["time"], each["caught_by"], each["lead"]) for each in found["incidents"]] == [
        (at(100), "hot", 3600),
        (at(200), "noise", 5400),
        (at(300), "", None),
    ]
    assert [list(each.values()) for each in found["scores"]] == [
        ["hot", 3, 1, 2, 1, 1, 0.5, 3600],
        ["noise", 3, 1, 2, 0, 1, 0.5, 5400],
        ["(all)", 6, 2, 1, 1, 2, 1.0, 4500],
    ]
    caught = {each["threshold"]: each["caught"] for each in found["thresholds"]}
    assert (caught[50], caught[90], caught[max(caught)]) == (2, 1, 0)
    assert not plant.state.exists()
    assert receiver.posts == []

    shown = cli("replay", "--config", plant.config, *AGAINST)
    assert "2 of 3 incidents caught" in shown.stderr
    assert all(heading in shown.stdout for heading in ("threshold", "missed", at(300)[:10]))


def test_a_range_of_time_and_a_name_narrow_it(plant, cli):
    found = replay(cli, plant, "--name", "hot", "--from-time", at(120), "--to-time", at(250), *AGAINST)
    assert [each["began"] for each in found["alerts"]] == [at(150)]
    assert [each["time"] for each in found["incidents"]] == [at(200)]


def test_an_alert_before_the_range_can_catch_an_incident_in_it(plant, cli):
    found = replay(cli, plant, "--name", "hot", "--from-time", at(99.5), *AGAINST)
    assert (found["alerts"][0]["began"], found["incidents"][0]["outcome"]) == (at(150), "caught")


def test_an_alert_is_scored_within_its_scope_and_a_stray_time_adds_no_weeks(plant, cli):
    plant.append([("x", "hum", "1970-01-01T00:00:00Z")], "alarms.csv")
    plant.config.write_text(
        plant.config.read_text() + f'from_time = "{at(168)}"\n[alerts.s]\nsupport = "hum"\nrises = 0.1'
    )
    hot, noise, _ = replay(cli, plant, *AGAINST)["scores"]
    assert (hot["false_a_week"], noise["false_a_week"], noise["missed"]) == (0.5, 1, 1)


def test_a_prediction_learns_only_from_the_past(site, cli):
    site.config.write_text('[alerts.soon]\npredict = "trip"\nwindow = "1h"\nprobability = 0.7')
    cycles = [["hot", "trip"] if number % 2 else ["idle", "hum"] for number in range(120)]
    rows = [
        ("x", label, at(5 * n + step / 2))
        for n, labels in enumerate(cycles)
        for step, label in enumerate(labels)
    ]
    path = site.append(rows)
    found = replay(cli, site, path, "--against", "trip", "--lookback", "1h")
    outcomes = [each["outcome"] for each in found["incidents"]]
    assert outcomes[0] == "missed"
    assert set(outcomes[15:]) == {"caught"}
    assert [each["threshold"] for each in found["thresholds"]] == [tenths / 10 for tenths in range(1, 10)]
    path.write_text(HEADER + lines(rows[:100]))
    assert replay(cli, site, path)["alerts"][:5] == [
        {name: value for name, value in each.items() if name != "outcome"} for each in found["alerts"][:5]
    ]


def test_a_support_is_followed_through_the_history(site, cli):
    site.config.write_text('[alerts.share]\nsupport = "a"\nrises = 0.3\n[jobs.default]\nmin_count = 1')
    path = site.append([(f"e{n}", "a" if n >= 50 else "b", at(n)) for n in range(100)])
    (alert,) = replay(cli, site, path)["alerts"]
    assert (alert["began"], alert["message"]) == (at(71), "the support of a rose from 0.0% to 30.6%")
    site.config.write_text(site.config.read_text().replace("min_count = 1", "min_support = 0.6"))
    assert replay(cli, site, path)["alerts"] == []  # no snapshot would have had it


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--against", "trip"], "give --lookback"),
        (["--lookback", "1h"], "--lookback needs --against"),
        (
            ["--against", "trpi", "--lookback", "1h"],
            "--against: no event matches 'trpi': did you mean 'trip'?",
        ),
        (["--against", "trip", "--against", "zap*", "--lookback", "1h"], "no event matches 'zap*'"),
        (["--name", "cold"], "there is no alert 'cold'"),
    ],
)
def test_mistakes(plant, cli, options, message):
    assert message in cli("replay", "--config", plant.config, *options, status=2).stderr
