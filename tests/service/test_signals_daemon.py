"""Files of readings give the same events and patterns through `events`, `mine` and the daemon."""

import random
import time
from itertools import pairwise

import pytest

import farpam
from clients import CSV, unix_client
from daemons import until

pytestmark = pytest.mark.unchecked

READING = ["--signal", "heat", "--changes", "mode", "--time-unit", "s", "--max-hole", "10m"]
MINING = ["--period", "2h", "--max-length", "2"]
WAYS = ["linear", "cubic", "bracket"]
HEADER = "entity,time,heat,mode\n"


def sensor_lines(seed):
    rng, lines, second = random.Random(seed), [], 1_700_000_000
    for _ in range(1500):
        second += rng.choice([60] * 50 + [0, 3600])
        lines.append(
            f"{rng.choice('pq')},{second},{rng.gauss(20, 3):.1f},{rng.choice(['run'] * 9 + ['idle'])}\n"
        )
    return lines


def events_of(cli, *arguments):
    events = cli("events", *arguments, "--format", "jsonl").stdout.splitlines()
    assert events
    return sorted(events)


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.mark.parametrize("method", ["", *(f"--quantiles 3 --interpolate {way}" for way in WAYS)])
def test_one_run_learns_from_all_the_files_as_mine_does(cli, tmp_path, inbox, method):
    lines, state, options = sensor_lines(0), tmp_path / "state", [*READING, *method.split()]
    (inbox / "a.csv").write_text(HEADER + "".join(lines[700:]).rstrip())
    (inbox / "b.csv").write_text(HEADER + "".join(lines[:800]))
    cli("run", "--once", "--inbox", inbox, "--state", state, *options, *MINING)
    files = sorted(inbox.iterdir())
    assert events_of(cli, "--state", state) == events_of(cli, *files, *options)
    mined = cli("mine", *files, *options, *MINING, "--format", "jsonl").jsonl()
    assert cli("patterns", "--state", state, "--format", "jsonl").jsonl() == mined != []


def test_restarts_late_files_half_lines_and_new_levels_end_as_one_batch(cli, tmp_path, inbox):
    lines, state, whole = sensor_lines(1), tmp_path / "state", tmp_path / "whole.csv"
    whole.write_text(HEADER + "".join(lines))

    def run(levels):
        options = [*READING, "--interpolate", "cubic", "--hysteresis", "1", "--levels", levels]
        cli("run", "--once", "--inbox", inbox, "--state", state, *options, *MINING)
        return options

    growing = HEADER + "".join(lines[600:])
    (inbox / "live.csv").write_text(growing[: growing.index(".", 9000) - 1])  # ends inside a number
    run("18,22")
    with (inbox / "live.csv").open("a") as live:
        live.write(growing[growing.index(".", 9000) - 1 :])
    (inbox / "late.csv").write_text(HEADER + "".join(reversed(lines[:650])))
    options = run("18,22")
    assert events_of(cli, "--state", state) == events_of(cli, whole, *options)

    for file in inbox.iterdir():
        file.unlink()
    options = run("20")
    assert events_of(cli, "--state", state) == events_of(cli, whole, *options)


def test_a_live_feed_that_is_cut_anywhere_and_killed_ends_as_one_batch(cli, site):
    text = HEADER + "".join(sensor_lines(2))
    options = [*READING, "--interpolate", "cubic", "--derivative", "--quantiles", "3", "--learn-span", "6h"]
    site.start(*options, *MINING, "--interval", "0s")
    cuts = [0, 100, 150, 2000, 2003, 9001, 20_000, len(text)]
    for start, stop in pairwise(cuts):
        file = site.append(text[start:stop])
        if stop == 9001:
            site.kill()
            site.start(*options, *MINING, "--interval", "0s")
        status = site.settled()
    assert events_of(cli, "--state", site.state) == events_of(cli, file, *options)
    assert [(row["entity"], len(row["levels"]), row["final"]) for row in status["levels"]] == [
        ("p", 3, True),
        ("q", 3, True),
    ]


def test_posted_readings_survive_a_kill_and_raise_each_alert_once(cli, site, tmp_path):
    site.config.write_text(
        'signal = "heat"\ntime_unit = "s"\nmax_length = 1\n'
        '[alerts.hot]\nmatch = "heat:high"\nwindow = "1m"\n'
        '[alerts.dead]\nmatch = "heat:silent"\nwindow = "1m"\n'
    )
    rng, now = random.Random(1), int(time.time())
    rows = [
        f"pump,{now - ago},{rng.gauss(20, 1) + 30 * (ago % 100 < 10 < ago < 300):.2f}\n"
        for ago in range(500, 0, -1)
    ]
    for some in (rows[:330], rows[320:]):
        site.kill()
        site.start("--config", site.config)
        with unix_client(site) as client:
            for start in range(0, len(some), 5):
                body = "entity,time,heat\n" + "".join(some[start : start + 5])
                client.post("/v1/events", content=body, headers=CSV).raise_for_status()
    assert site.settled()["readings"] == len(rows)
    (tmp_path / "all.csv").write_text("entity,time,heat\n" + "".join(rows))
    batch = events_of(cli, tmp_path / "all.csv", "--config", site.config)
    until(lambda: farpam.list_alerts(site.state, name="dead"))  # by the clock alone
    assert [event for event in events_of(cli, "--state", site.state) if "silent" not in event] == batch
    assert [alert["alert"] for alert in farpam.list_alerts(site.state)] == ["hot", "hot", "dead"]
