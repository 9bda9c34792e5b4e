"""Several jobs over one store, their budgets, reloading, horizons and retention."""

import os
import random
import signal

import pytest

import farpam
from daemons import counts, until
from farpam.service.config import load_config
from farpam.service.jobs.process import RoundDone
from farpam.service.jobs.runner import JobRunner
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import State

pytestmark = pytest.mark.unchecked

TWO_JOBS = """
interval = 0
min_count = 2
[jobs.near]
window = 3
[jobs.recent]
horizon = 40
period = 10
"""


def rows_between(start, stop):
    rng = random.Random(start)
    return [(f"e{rng.randrange(6)}", rng.choice("abcd"), when) for when in range(start, stop) for _ in "12"]


def batch(site, **options):
    return counts(farpam.mine(site.inbox / "a.csv", **options))


def test_each_job_equals_a_batch_run_and_none_waits_for_another(site, cli):
    site.config.write_text(TWO_JOBS)
    site.start("--config", site.config)
    for start, stop in [(50, 100), (100, 130), (0, 50), (130, 131)]:  # the third comes late
        site.append(rows_between(start, stop))
        site.settled()
        assert site.patterns("near") == batch(site, min_count=2, window=3)
        assert site.patterns("recent") == batch(site, min_count=2, horizon=40, period=10)

    slow = site.miner_pid("recent")
    os.kill(slow, signal.SIGSTOP)
    site.append(rows_between(131, 160))
    jobs = site.settled("near")["jobs"]
    assert (jobs["near"]["up_to_date"], jobs["recent"]["up_to_date"]) == (True, False)
    assert jobs["recent"]["lag"] > 0
    assert "job 'recent'" in cli("status", "--state", site.state, "--wait", 0.1, status=1).stderr
    os.kill(slow, signal.SIGCONT)
    site.settled()
    until(lambda: site.status()["lag"] == 0)  # the daemon hears of a snapshot just after it is readable
    shown = cli("status", "--state", site.state, "--job", "recent", "--format", "json").json()
    assert shown["snapshot"]["patterns"] == len(batch(site, min_count=2, horizon=40, period=10))


def test_a_provisional_line_is_mined_and_then_replaced(site):
    site.append("entity,time,event\nx,1,a\ny,1,a\nx,2,b\ny,2,b")
    assert site.start("--min-count", 2, "--interval", 0).settled()["provisional"] == 1
    assert site.patterns()["a", "b"] == 2
    site.append("ang\n")
    site.settled()
    assert site.patterns() == {("a",): 2}


def test_minings_are_an_interval_apart(site):
    site.append(rows_between(0, 10))
    site.start("--interval", "1h", "--window", 1).settled()
    site.append(rows_between(10, 20))
    n_events = len(farpam.read(site.inbox / "a.csv"))
    status = until(lambda: (now := site.status())["events"] == n_events and now["lag"] > 0.5 and now)
    assert (status["snapshot"]["id"], status["up_to_date"]) == (1, False)


def test_a_job_catches_up_without_a_new_snapshot_if_no_count_changes(site):
    site.append(rows_between(0, 200))
    before = site.start("--window", 3, "--max-length", 2, "--interval", 0).settled()
    site.append([("e0", "a", 300)])
    after = site.settled()
    assert (after["snapshot"]["id"], after["up_to_date"]) == (before["snapshot"]["id"], True)
    assert after["snapshot"]["events"] == after["events"] == before["events"] + 1
    until(lambda: site.status()["lag"] == 0)


@pytest.mark.parametrize(("count_by", "n_intervals"), [("records", 1), ("occurrences", 2.6)])
def test_a_large_snapshot_of_occurrences_is_followed_by_a_longer_wait(site, count_by, n_intervals):
    state, options = State(site.state), {"min_count": 1, "count_by": count_by}
    info = Snapshots(state).publish(farpam.mine([list("abcdefghijklmn")], **options), 1)  # of 260 kB
    runner = JobRunner(state, load_config(None, options).job(), 1, lambda _: None)
    runner._take_report(RoundDone(info, is_new=True))
    assert runner._n_intervals == pytest.approx(n_intervals, abs=0.1)
    runner._take_report(RoundDone(info, is_new=True))  # it was only confirmed
    assert runner._n_intervals == 1


def test_the_first_day_is_cut_back_and_says_so(site, cli):
    site.append([(entity, f"l{step:02}", step) for entity in "xyz" for step in range(40)])
    snapshot = site.start("--min-support", 0.5, "--max-patterns", 1000).settled()["snapshot"]
    assert (snapshot["max_length"], snapshot["min_count"], snapshot["patterns"]) == (2, 2, 40 + 40 * 39 // 2)
    assert "Longer patterns exist" in snapshot["cutback"]
    assert snapshot["cutback"] in cli("status", "--state", site.state).stdout
    until(lambda: snapshot["cutback"] in site.log())


def test_a_job_that_fails_keeps_its_last_snapshot(site):
    site.append(rows_between(0, 20))
    site.once("--window", 3)
    good = site.patterns()
    assert "must be a plain number" in site.once("--window", "3s", status=1)
    site.start("--window", "3s")
    assert "must be a plain number" in until(lambda: site.status()["problems"])[0]
    site.append([("new", "a", 1)])
    until(lambda: site.status()["events"] == len(farpam.read(site.inbox / "a.csv")))
    assert site.patterns() == good


def test_a_reload_changes_jobs_and_sources_and_a_bad_file_changes_nothing(site):
    site.append(rows_between(0, 60))
    site.append("entity,code,time\nq,a,1\n", "other.csv")
    site.config.write_text(TWO_JOBS)
    assert site.start("--config", site.config).settled()["held"][0]["file"] == "other.csv"
    near = site.miner_pid("near")

    site.reload(TWO_JOBS + "window = 'soon'")
    assert "[jobs.recent] window" in until(lambda: site.status()["problems"])[0]
    assert "not reloaded" in site.log()
    site.append(rows_between(60, 70))
    site.settled()
    assert site.patterns("recent") == batch(site, min_count=2, horizon=40, period=10)

    sources = '[sources.other]\nfiles = "other.*"\nevent = "code"\n[sources.default]\n'
    site.reload(TWO_JOBS.replace("recent", "fresh") + sources)
    until(lambda: "fresh" in site.status()["jobs"])
    status = site.settled()
    assert (list(status["jobs"]), status["held"], status["problems"]) == (["near", "fresh"], [], [])
    assert status["events"] == len(farpam.read(site.inbox / "a.csv")) + 1
    assert site.miner_pid("near") == near, "an unchanged job keeps what it has in memory"


def test_retention_deletes_and_old_files_do_not_bring_it_back(site):
    options = ["--retention", 30, "--min-count", 2, "--window", 3, "--interval", 0]
    site.append(rows_between(0, 50))
    site.start(*options).settled()
    site.append(rows_between(50, 100))
    kept = {row for row in rows_between(50, 100) if row[2] >= 90 - 30}  # from the tenth latest time
    until(lambda: site.settled()["events"] == len(kept))
    site.settled()
    assert site.patterns() == batch(site, min_count=2, window=3, horizon=39)
    site.stop()
    site.append(rows_between(0, 50), "copy.csv")
    site.once(*options)
    assert site.status()["events"] == len(kept)
    assert Snapshots(State(site.state)).latest_info().n_events == len(kept)
