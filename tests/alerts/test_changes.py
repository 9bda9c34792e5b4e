"""Alerts when stored events are made anew: by a reimport, other options for readings, or an upgrade."""

import json

import pytest

import farpam
from alerting import HOUR, ago, cascade, entities

pytestmark = [pytest.mark.unchecked, pytest.mark.usefixtures("clock_stands_still")]

READINGS = "entity,time,heat\n"


def run(site, toml):
    """The names of all alerts so far, each with the time that it is about, after a single run."""
    site.config.write_text(toml)
    site.once("--config", site.config)
    return sorted((each["alert"], each["time"][11:19]) for each in farpam.list_alerts(site.state))


def at(age):
    return ago(age)[11:19]


def readings(*points):
    return "".join(f"x,{ago(age)},{value}\n" for age, value in points)


def test_an_occurrence_that_a_reimport_removes_takes_the_alert_of_no_other(site, cli):
    toml = """
        [alerts.pair]
        match = "a -> b"
        window = "1h"
        cooldown = 0
        [alerts.overdue]
        match = "a -> !c"
        window = "{}"
    """
    path = site.append(cascade("x", "ab", 200))
    before = run(site, toml.format("1s"))
    assert before == [("overdue", at(200)), ("pair", at(199))]
    site.append(cascade("x", "a", 100))
    assert run(site, toml.format("1h")) == before

    path.unlink()
    site.append(cascade("x", "yz", 200) + cascade("x", "a", 100))
    cli("reimport", "--state", site.state, "--drop-missing")
    site.append(cascade("x", "b", 50))
    assert run(site, toml.format("1s")) == sorted([*before, ("overdue", at(100)), ("pair", at(50))])


def test_other_levels_do_not_raise_an_excursion_again(site):
    toml = 'signal = "heat"\nlevels = {}\n[alerts.hot]\ncooldown = 0\nmatch = "heat:up1"'
    site.append(READINGS + readings((200, 40), (190, 60)))
    assert run(site, toml.format(50)) == [("hot", at(195))]
    site.append(readings((180, 80), (170, 80)))
    run(site, toml.format(50))
    site.append(readings((160, 60), (150, 80)))
    assert run(site, toml.format(70)) == sorted([("hot", at(195)), ("hot", at(155))])


def test_levels_that_are_learned_again_raise_nothing_on_a_half_written_reading(site):
    toml = 'signal = "heat"\nquantiles = 1\n[alerts.cold]\nmatch = "heat:down1"'
    rising = [(200 - 10 * n, 50 + n) for n in range(10)]
    site.append(READINGS + readings(*rising) + f"x,{ago(100)},6")
    assert run(site, toml) == []
    site.append(f"0\nx,{ago(90)},1")
    assert run(site, toml) == []
    site.append("\n")
    assert [name for name, _ in run(site, toml)] == ["cold"]


def test_a_reading_that_is_finished_while_the_options_change_is_raised(site):
    toml = 'signal = "heat"\nlevels = 50\nmax_hole = "{}"\n[alerts.hot]\nmatch = "heat:up1"'
    site.append(READINGS + readings((200, 40)) + f"x,{ago(190)},60")
    assert run(site, toml.format("1h")) == []
    site.append(f"\nx,{ago(180)},60")
    assert run(site, toml.format("2h")) == [("hot", at(195))]


def test_a_reimport_raises_no_lapsed_warning_of_a_newer_model(site, cli):
    toml = '[alerts.soon]\npredict = "trip"\nprobability = 0.7\nwindow = "10s"'
    site.append(cascade("early", ["hot"], 200))
    assert run(site, toml) == []
    for number in range(1, 40):
        site.append(cascade("m", ["hot", "trip"] if number % 2 else ["idle", "hum"], number * HOUR))
    assert run(site, toml) == []
    cli("reimport", "--state", site.state)
    site.append(cascade("late", ["hot"], 100))
    assert run(site, toml) == [("soon", at(100))]


def test_a_stray_number_in_the_first_import_does_not_make_history_of_all_that_follows(site):
    site.config.write_text('[alerts.pair]\nmatch = "a -> b"\nwindow = 10')
    site.append([("old", "a", 1), ("old", "b", 2), ("clock", "tick", 99_999)])
    site.once("--config", site.config)
    site.append([("clock", "tick", time) for time in range(3, 30)] + [("new", "a", 31), ("new", "b", 32)])
    site.once("--config", site.config)
    assert [each["entity"] for each in farpam.list_alerts(site.state)] == ["new"]


def test_retention_waits_for_a_deadline_and_for_a_look_and_then_goes_on(site, receiver):
    site.config.write_text(f"""
        retention = 20
        [alerts.overdue]
        match = "a -> !b"
        window = 100
        webhook = "{receiver.url}/hook"
        [alerts.pair]
        match = "c -> d"
        window = 5
        webhook = "{receiver.url}/hook"
    """)
    steady = [("m", "x", time) for time in range(600)]
    first = [("late", "a", 30), ("paired", "c", 31), ("paired", "d", 32)]
    for rows in (steady[:20], first + steady[20:100], steady[100:120], steady[120:200], steady[200:]):
        site.append(rows)
        site.once("--config", site.config)
    assert entities(receiver.bodies()) == ["paired", "late"]
    assert site.status()["events"] < 40


def test_an_entity_with_a_nul_in_its_name_has_its_own_alert_once(site):
    toml = '[alerts.pair]\nmatch = "a -> b"\nwindow = "1h"'
    for number, rows in enumerate([cascade("m\0x", "ab", 200), cascade("m\0x", "b", 100)]):
        objects = [dict(zip(("entity", "event", "time"), row, strict=True)) for row in rows]
        (site.inbox / f"{number}.json").write_text(json.dumps(objects))
        assert run(site, toml) == [("pair", at(199))]
    assert entities(farpam.list_alerts(site.state)) == ["m\0x"]
