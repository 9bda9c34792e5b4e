"""The daemon from the outside: files in, snapshots out."""

import json
import os
import random
import shutil
import signal
import stat
import subprocess
import time
from pathlib import Path

import pytest

import farpam
from daemons import HEADER, PATIENCE, counts, is_alive, lines

pytestmark = pytest.mark.unchecked

OPTIONS = ["--min-count", 2, "--window", 10, "--interval", 0]
A_THEN_B = [("x", "a", 1), ("x", "b", 2), ("y", "a", 5), ("y", "b", 6)]


def random_rows(n_rows, seed=0):
    rng = random.Random(seed)
    return [(f"e{rng.randrange(30)}", rng.choice("abcdef"), rng.randrange(200)) for _ in range(n_rows)]


def test_once_imports_mines_and_exits(site, cli):
    site.append([*A_THEN_B, ("x", "a", 1), ("x", "b", "never")])
    site.once(*OPTIONS)
    status = cli("status", "--state", site.state, "--format", "json").json()
    assert [status[name] for name in ("running", "events", "duplicates", "rejected")] == [False, 4, 1, 1]
    snapshot = status["snapshot"]
    assert [snapshot[name] for name in ("id", "events", "records", "patterns", "min_count")] == [
        1,
        4,
        2,
        3,
        2,
    ]
    assert site.patterns() == {("a",): 2, ("b",): 2, ("a", "b"): 2}
    assert "3 patterns in 2 records" in cli("status", "--state", site.state).stdout

    site.once(*OPTIONS)
    assert site.status()["snapshot"]["id"] == 1, "nothing had changed"
    site.once(*OPTIONS, "--max-length", 1)
    assert site.patterns() == {("a",): 2, ("b",): 2}


def test_it_follows_new_and_growing_files(site, cli):
    site.start(*OPTIONS, "--scan-interval", "1h")  # so only notices can wake it
    assert site.settled()["snapshot"] is None
    rows = random_rows(600)
    for start in range(0, 400, 100):
        site.append(rows[start : start + 100])
        assert site.settled()["snapshot"]["events"] == len(set(rows[: start + 100]))
    as_json = "".join(
        json.dumps(dict(zip(["entity", "event", "time"], row, strict=True))) + "\n" for row in rows[400:]
    )
    path = site.append(as_json, "new/folder/b.jsonl")
    status = cli("status", "--state", site.state, "--wait", PATIENCE, "--format", "json").json()
    assert status["running"]
    assert status["up_to_date"]
    assert site.patterns() == counts(farpam.mine([site.inbox / "a.csv", path], min_count=2, window=10))
    assert path.read_text() == as_json

    for each in (site.state, *site.state.rglob("*")):
        assert not stat.S_IMODE(each.stat().st_mode) & 0o077, each
    assert "pyarrow" not in Path(f"/proc/{site.miner_pid()}/maps").read_text()


def test_a_timed_scan_finds_what_gives_no_notice(site):
    site.append(A_THEN_B)
    os.link(
        site.inbox / "a.csv", site.folder / "other-name"
    )  # a write under this name tells the inbox nothing
    site.start(*OPTIONS, "--scan-interval", "0.1s").settled()
    with (site.folder / "other-name").open("a") as file:
        file.write("z,a,1\n")
    assert site.settled()["events"] == 5

    shutil.rmtree(site.inbox)
    site.append([("w", "a", 1)], "b.csv")
    assert site.settled()["events"] == 6


def test_the_state_may_lie_in_the_inbox(site):
    site.state = site.inbox / "st"
    site.append(A_THEN_B)
    status = site.start(*OPTIONS).settled()
    assert (status["events"], status["files"], status["held"]) == (4, 1, [])


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_it_cleanly(site, how):
    site.append(A_THEN_B)
    site.start(*OPTIONS).settled()
    miner = site.miner_pid()
    assert site.stop(how) == 0
    assert not is_alive(miner)
    assert "Traceback" not in site.log()
    assert (site.status()["running"], site.status()["events"]) == (False, 4)


def test_a_second_daemon_is_refused(site):
    site.start(*OPTIONS)
    in_force = (site.state / "config.json").read_text()
    assert "already running" in site.once("--min-count", 9, status=1)
    assert (site.state / "config.json").read_text() == in_force
    site.append(A_THEN_B)
    assert site.settled()["snapshot"]["patterns"] == 3


def test_an_idle_daemon_writes_nothing(site):
    def stamps():
        return {path: path.stat().st_mtime_ns for path in site.state.rglob("*") if "-shm" not in path.name}

    site.append(HEADER + lines(A_THEN_B) + "z,a,3")
    site.append("no,such,columns\n1,2,3\n", "held.csv")
    time.sleep(2.2)  # a file's stamp is trusted once it is this old
    site.start(*OPTIONS, "--scan-interval", "0.05s", "--retention", 100).settled()
    before = stamps()
    time.sleep(1.5)
    assert stamps() == before


def test_wait_fails_when_nothing_imports(site, cli):
    assert "no daemon has run" in cli("status", "--state", site.state, "--wait", 0.1, status=1).stderr
    site.append(A_THEN_B)
    site.once(*OPTIONS)
    cli("status", "--state", site.state, "--wait", 0)
    site.append([("z", "a", 1)])
    said = cli("status", "--state", site.state, "--wait", 0.1, status=1).stderr
    assert "'a.csv'" in said
    assert "not running" in said


def test_the_log_holds_no_rows(site, cli):
    site.append(HEADER + "secret-person,secret-label,1\nsecret-other,secret-label,secret-time\n")
    site.append("secret-person,secret-label,1\nsecret-person,secret-label,2\n", "headless.csv")
    site.append(HEADER + "secret-person,secret-label,03/04/2026\n", "unclear.csv")
    status = site.start("--min-count", 1).settled()
    assert (status["rejected"], [each["file"] for each in status["held"]]) == (
        1,
        ["headless.csv", "unclear.csv"],
    )
    assert "03/04/2026" in cli("status", "--state", site.state).stdout
    cli("forget", "--state", site.state, "--entity", "secret-person")
    site.stop()
    assert "unclear.csv is held" in site.log()
    assert "secret" not in site.log()
    assert "03/04" not in site.log()


def test_status_shows_the_levels_that_were_learned(site, cli):
    site.append("entity,time,heat\n" + "".join(f"oven,{when},{when}\n" for when in range(11)))
    site.once("--signal", "heat", "--quantiles", 1)
    assert "oven heat: 5" in cli("status", "--state", site.state).stdout
    assert cli("status", "--state", site.state, "--levels", "--format", "jsonl").json()["levels"] == [5]


def test_mistakes_are_refused_before_anything_is_made(site, cli):
    assert "--state" in cli("run", "--inbox", site.inbox, status=2).stderr
    assert "--window" in cli("run", "--state", site.state, "--window", "soon", status=2).stderr
    typo = [*site.command("--once"), "--inbox", str(site.folder / "typo")]
    ran = subprocess.run(typo, capture_output=True, text=True)
    assert (ran.returncode, "there is no folder" in ran.stderr) == (1, True)
    assert not site.state.exists()
    assert "no store" in cli("status", "--state", site.state, status=1).stderr
