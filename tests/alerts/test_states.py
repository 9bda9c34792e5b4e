"""Limits, silences and rates, on a real daemon."""

import sqlite3
import time
from random import Random

import pytest

import farpam
from alerting import DAY, HOUR, ago, cascade, entities, episodes, now, post, raised, start
from daemons import until
from farpam.service.config import load_config
from farpam.service.daemon import Daemon
from farpam.service.sources.posts import parse_post

pytestmark = [pytest.mark.unchecked, pytest.mark.usefixtures("clock_stands_still")]

READINGS = "entity,time,heat\n"
HOT = 'signal = "heat"\n[alerts.hot]\nlimit = "heat > 90"\n'


def readings(entity, *points):
    return "".join(f"{entity},{ago(age)},{value}\n" for age, value in points)


def run(site, toml, text=""):
    site.config.write_text(toml)
    site.append(READINGS * (not (site.inbox / "a.csv").exists()) + text)
    site.once("--config", site.config)
    return episodes(site)


def test_a_limit_fires_at_a_first_reading_and_after_an_outage_and_outlasts_a_kill(site, receiver):
    toml = f"""signal = "flow"
        [alerts.dry]
        limit = "flow < 10"
        severity = "critical"
        message = "Open the valve of {{entity}}: {{value:.1f}} is under {{limit:g}}"
        webhook = "{receiver.url}/hook"
        send_resolved = true
    """
    history = readings("back", *((3 * HOUR - 60 * n, 50) for n in range(20)))
    history += readings("recovered", (2 * HOUR, 1), (HOUR, 50)) + readings("long-gone", (3 * DAY, 1))
    site.append("entity,time,flow\n" + history)
    start(site, toml).append(readings("back", (30, 2), (29, 3)) + readings("new", (20, 4.25)))
    until(lambda: len(receiver.posts) == 2)
    assert [(each["message"], each["severity"]) for each in receiver.bodies()] == [
        ("Open the valve of back: 2.0 is under 10", "critical"),
        ("Open the valve of new: 4.2 is under 10", "critical"),
    ]
    until(lambda: not site.status()["alerts_pending"])
    site.kill()
    start(site, toml).append(readings("back", (10, 1)) + readings("new", (9, 11)))
    until(lambda: len(receiver.posts) == 3)
    assert episodes(site) == [("back", "firing", 0), ("new", "resolved", 0)]
    _, (_, headers, firing), (_, other_headers, resolved) = receiver.posts
    assert (resolved["id"], resolved["state"]) == (firing["id"], "resolved")
    assert headers["Idempotency-Key"] != other_headers["Idempotency-Key"]


def test_a_limit_with_for_passes_over_a_spike_and_fires_by_the_clock(site):
    start(site, HOT + 'for = "2s"')
    site.append(READINGS + readings("spike", (60, 95), (59, 50)) + f"held,{now()},95\n")
    (alert,) = raised(site, 1)
    assert alert["message"] == "held: heat is 95, above 90 for 2s"


def test_a_new_limit_judges_the_readings_that_are_stored(site):
    assert run(site, 'signal = "heat"', readings("x", (HOUR, 95)) + readings("y", (HOUR, 85))) == []
    assert run(site, HOT) == [("x", "firing", 0)]
    assert run(site, HOT.replace("90", "80")) == [("x", "firing", 0), ("y", "firing", 0)]
    assert run(site, HOT.replace("90", "92")) == [("x", "firing", 0), ("y", "resolved", 0)]
    assert [state for _, state, _ in run(site, HOT + 'entities = "y"')] == ["resolved", "resolved"]


def test_future_and_half_written_readings_do_not_sway_a_limit(site):
    assert run(site, HOT, readings("x", (100, 50)) + "x,2199-01-01T00:00:00Z,99\n") == []
    assert run(site, HOT, readings("x", (-3 * HOUR, 50))) == []
    assert run(site, HOT, f"x,{now()},95") == []
    (site.inbox / "a.csv").rename(site.inbox / "a.csv.1")
    assert run(site, HOT) == [("x", "firing", 0)]


def test_a_cooldown_keeps_a_wavering_signal_to_one_alert(site):
    wavering = readings("x", *((100 - n, 89 + 2 * (n % 2)) for n in range(21)))
    assert run(site, HOT + 'cooldown = "5m"', wavering) == [("x", "firing", 9)]


def test_a_write_that_fails_loses_no_limit(site):
    site.config.write_text(f'state = "st"\n{HOT}')
    config = load_config(site.config)
    batch = parse_post((READINGS + readings("x", (10, 95))).encode(), "csv", config.source())
    with Daemon(config, once=True) as daemon:
        with pytest.raises(sqlite3.OperationalError), daemon.store.transaction():
            daemon.store.post(config.source(), batch)
            daemon.store.query("SELECT nothing")
        daemon.store.post(config.source(), batch)
    assert episodes(site) == [("x", "firing", 0)]


def test_a_silence_fires_with_no_new_row_and_ends_with_the_next(site):
    toml = '[alerts.quiet]\nsilence = "2s"'
    site.append(cascade("retired", "a", 3 * DAY) + cascade("x", "a", 0))
    start(site, toml)
    (alert,) = raised(site, 1)
    assert alert["message"].startswith("x: silent for more than 2s, since ")
    site.kill()
    start(site, toml).append([("x", "a", now())])
    until(lambda: episodes(site) == [("x", "resolved", 0), ("x", "firing", 0)])


def test_a_signals_own_silent_event_is_no_report(site):
    steady = [(2 * HOUR - 10 * n, 50 + n % 3) for n in range(700)]
    toml = 'signal = "heat"\n[alerts.quiet]\nsilence = "auto"'
    text = readings("dead", *steady[:600]) + readings(
        "alive", *steady, *((200 - 10 * n, 51) for n in range(21))
    )
    assert run(site, toml, text) == [("dead", "firing", 0)]
    assert "heat:silent" in farpam.read(state=site.state).label.names
    assert run(site, toml) == [("dead", "firing", 0)]


def test_a_gap_that_a_later_file_fills_was_no_silence(site):
    site.config.write_text('[alerts.quiet]\nsilence = "100s"')
    site.append(cascade("x", "a", 240))
    site.once("--config", site.config, "--retention", "1d")
    assert episodes(site) == [("x", "firing", 0)]
    site.append(cascade("y", "a", 240) + cascade("y", "a", 0), "b.csv")
    site.append(cascade("y", "a", 160) + cascade("y", "a", 80), "c.csv")
    site.once("--config", site.config)
    assert entities(farpam.list_alerts(site.state)) == ["x"]


def test_after_a_start_a_sender_may_bring_what_it_held_before_it_counts_as_silent(site):
    toml = '[alerts.quiet]\nsilence = "40s"\n[alerts.other]\nmatch = "b"'
    site.config.write_text("")
    post(site.start("--config", site.config), f"entity,event,time\nx,a,{ago(100)}\n")
    site.stop()
    start(site, toml)
    time.sleep(1.5)  # in which time moves on at least once
    post(site, f"entity,event,time\nx,b,{now()}\n")
    assert [each["alert"] for each in raised(site, 1)] == ["other"]


def test_a_silence_in_a_backlog_outlasts_a_stop_while_senders_catch_up(site):
    toml = '[alerts.quiet]\nsilence = "100s"\n[alerts.other]\nmatch = "b"'
    site.append(cascade("x", "a", 0))
    start(site, toml).stop()
    start(site, toml).append(cascade("y", "a", 240) + cascade("y", "b", 0))
    assert [each["alert"] for each in raised(site, 1)] == ["other"]
    site.stop()
    silences = [each for each in farpam.list_alerts(site.state) if each["alert"] == "quiet"]
    assert [(each["entity"], each["state"]) for each in silences] == [("y", "resolved")]


def test_a_flood_is_one_alert_until_it_ebbs(site, receiver):
    toml = f'[alerts.flood]\nrate = 3\nwindow = "3s"\ninclude = "alarm*"\nwebhook = "{receiver.url}/hook"'
    start(site, toml)
    moment = now()
    site.append([(entity, f"{kind}{n}", moment) for n in range(20) for entity, kind in ("xa", "yb")], "b.csv")
    site.append(
        [("x", f"alarm{n}", moment) for n in range(20)] + [("y", f"alarm{n}", moment) for n in range(3)]
    )
    until(lambda: episodes(site) == [("x", "resolved", 16)] and receiver.posts)
    assert [each["message"] for each in receiver.bodies()] == ["x: more than 3 events of alarm* in 3s"]


def test_a_rate_counts_across_a_restart_and_each_event_once(site):
    site.config.write_text('[alerts.flood]\nrate = 3\nwindow = "1h"')
    for name, labels, expected in (("a", "ab", 0), ("b", "ab", 0), ("c", "abc", 0), ("d", "abcd", 1)):
        site.append(cascade("x", labels), f"{name}.csv")
        site.once("--config", site.config)
        assert episodes(site) == [("x", "firing", 0)] * expected


@pytest.mark.parametrize("seed", range(5))
def test_a_flood_is_found_however_its_events_are_shared_among_files(site, seed):
    rng = Random(seed)
    site.config.write_text('[alerts.flood]\nrate = 5\nwindow = "10s"')
    for age in [*range(200, 194, -1), *range(150, 0, -15)]:
        site.append(cascade("x", "a", age), f"{rng.randrange(4)}.csv")
    site.append(cascade("x", "b", 1), "0.csv")
    site.once("--config", site.config)
    assert [each["time"][:19] for each in farpam.list_alerts(site.state)] == [ago(195)[:19]]


def test_a_forgotten_entity_is_never_silent(site, cli):
    start(site, '[alerts.quiet]\nsilence = "4s"').append([(name, "a", now()) for name in ("gone", "kept")])
    site.settled()
    cli("forget", "--state", site.state, "--entity", "gone")
    assert entities(raised(site, 1)) == ["kept"]


def test_a_duration_that_does_not_suit_the_times_is_a_problem_and_stops_no_import(site):
    site.config.write_text("[alerts.quiet]\nsilence = 5")
    site.append(cascade("x", "a"))
    assert "[alerts.quiet] cannot be used: `silence` needs a unit" in site.once(
        "--config", site.config, status=1
    )
    assert site.status()["events"] == 1


@pytest.mark.parametrize("seed", range(6))
def test_files_that_are_read_out_of_order_give_the_limits_and_silences_of_those_in_order(site, seed):
    toml = HOT + '[alerts.quiet]\nsilence = "25s"'
    points = [
        (age, 99 if age in (200, 190, 60) else 50) for age in range(280, -1, -10) if not 100 < age < 150
    ]
    parts = [points[:5], points[5:17], points[17:]]
    names = ["b.csv", "c.csv", "d.csv"]
    Random(seed).shuffle(names)
    for name, part in zip(names, parts, strict=True):
        site.append(READINGS + readings("x", *part), name)
    run(site, toml)
    site.append((site.inbox / "b.csv").read_text() + readings("y", (0, 50)), "again.csv")
    run(site, toml)
    found = sorted(
        (each["began"][:19], each["alert"], each["state"]) for each in farpam.list_alerts(site.state)
    )
    expected = [(200, "hot"), (125, "quiet"), (60, "hot")]
    assert found == [(ago(age)[:19], name, "resolved") for age, name in expected]


def test_a_clock_that_is_ahead_or_a_stray_date_changes_nothing_at_a_restart(site):
    toml = HOT + '[alerts.quiet]\nsilence = "100s"\nentities = "q"'
    text = readings("hot", (-HOUR, 99)) + readings("q", (200, 50)) + "q,2199-01-01T00:00:00Z,50\n"
    expected = [("hot", "firing", 0), ("q", "firing", 0)]
    assert run(site, toml, text) == expected
    assert run(site, toml) == expected
    assert run(site, toml + '\nto_time = "2190-01-01"') == expected
    assert run(site, toml, readings("hot", (-HOUR - 1, 50)))[0] == ("hot", "resolved", 0)


def test_a_silence_ends_when_its_entity_leaves_the_scope(site):
    toml = '[sources.doors]\nfiles = "a*"\n[sources.other]\nfiles = "b*"\n[alerts.quiet]\nsilence = "100s"\n'
    site.append(cascade("door", "a", 200))
    for scope, state in (("", "firing"), ('sources = "doors"', "firing"), ('sources = "other"', "resolved")):
        site.config.write_text(toml + scope)
        site.once("--config", site.config)
        assert episodes(site) == [("door", state, 0)]


def test_half_of_a_name_is_no_entity_that_can_fall_silent(site):
    site.config.write_text('[alerts.quiet]\nsilence = "100s"')
    site.append(f"time,event,entity\n{ago(200)},a,pump1\n{ago(200)},a,pu")
    for _ in range(2):
        site.once("--config", site.config)
        assert episodes(site) == [("pump1", "firing", 0)]


def test_a_late_feed_gets_time_to_end_a_spike_after_a_restart(site):
    toml = HOT + 'for = "50s"\n[alerts.other]\nlimit = "heat < 10"'
    start(site, toml).settled()
    time.sleep(1.5)
    site.append(READINGS + readings("x", (100, 95)))
    site.settled()
    site.stop()
    start(site, toml)
    time.sleep(1.5)  # in which time moves on at least once
    site.append(readings("x", (95, 5)))
    assert [each["alert"] for each in raised(site, 1)] == ["other"]


def test_a_rate_that_stays_just_over_the_limit_is_one_flood(site):
    site.config.write_text('[alerts.flood]\nrate = 3\nwindow = "10s"')
    for step in range(30):
        site.append(cascade("x", "a", 200 - 3.2 * step))
    site.once("--config", site.config)
    assert [(entity, repeats) for entity, _, repeats in episodes(site)] == [("x", 26)]


def test_nothing_is_raised_or_goes_on_after_to_time(site):
    until_then = f'to_time = "{ago(100)}"\n'
    toml = f'{HOT}{until_then}[alerts.quiet]\nsilence = "30s"\n{until_then}'
    text = readings("x", *((age, 99) for age in range(200, -1, -10)))
    assert run(site, toml, text) == [("x", "resolved", 0)]
