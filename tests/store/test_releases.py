"""What a release wrote opens whole, and the daemon carries on from it. releases/*/make.py wrote the files."""

import gzip
import json
import shutil
import sqlite3
import tarfile
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

import farpam
from farpam_core.options.declare import Options, flag, option
from farpam_core.options.values import choice, whole
from farpam_storage.checkpoint import Checkpoint
from farpam_storage.packing import read_events
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import State
from farpam_storage.store.reader import Reader
from feeds import rows_of

RELEASE = Path(__file__).parents[1] / "releases" / "0.1.0"
ANSWERS = json.loads((RELEASE / "answers.json").read_text())
COUNTS = ("events", "provisional", "duplicates", "rejected", "readings", "files", "levels")


@pytest.fixture
def released(site):
    """The site as the release left it, with the changelog's step that keeps a job's `ties` as they were."""
    with tarfile.open(RELEASE / "state.tar.gz") as archive:
        archive.extractall(site.folder, filter="data")
    config = (RELEASE / "farpam.toml").read_text()
    site.config.write_text(config.replace('before = "trip"\n', 'before = "trip"\nties = "strict"\n'))
    return site


@pytest.fixture
def restored(released, cli):
    """The same inbox, with a state folder that was made from the release's backup."""
    shutil.rmtree(released.state)
    backup = released.folder / "backup.db"
    backup.write_bytes(gzip.decompress((RELEASE / "backup.db.gz").read_bytes()))
    cli("backup", "--state", released.state, "--restore", backup)
    return released


def viewed_events(site):
    with closing(sqlite3.connect(f"file:{site.state}/farpam.db?mode=ro", uri=True)) as store:
        return list(map(list, store.execute("SELECT * FROM events ORDER BY entity, event, earliest")))


def assert_lists(cli, site, expected, *command):
    """A later release may add fields to a row."""
    rows = cli(*command, "--state", site.state, "--format", "jsonl").jsonl()
    assert [{name: row[name] for name in expected[0]} for row in rows] == expected


def assert_store_is_whole(cli, site):
    status = cli("status", "--state", site.state, "--format", "json").json()
    assert {name: status[name] for name in COUNTS} == {name: ANSWERS["status"][name] for name in COUNTS}
    assert viewed_events(site) == ANSWERS["events"]
    assert len(farpam.read(state=site.state)) == len(ANSWERS["events"])
    assert_lists(cli, site, ANSWERS["rejects"], "rejects")
    assert_lists(cli, site, ANSWERS["alerts"], "alerts", "--name", "cascade")


def assert_snapshots_are_whole(cli, site, is_mined_anew=False):
    for job, patterns in ANSWERS["patterns"].items():
        if is_mined_anew and job == "before-trips":  # lift is now against time, as it is for rules
            rules = farpam.rules(state=site.state, job=job, min_followed=1, max_length=6, unfold="all")
            lifts = {str(rule["if"]): rule["lift"] for rule in rules}
            patterns = [row | {"lift": lifts[str(row["pattern"])]} for row in patterns]
        assert_lists(cli, site, patterns, "patterns", "--job", job)


def test_a_released_state_folder_is_read_without_being_changed(released, cli):
    before = (released.state / "farpam.db").read_bytes()
    assert_store_is_whole(cli, released)
    assert_snapshots_are_whole(cli, released)
    # The folder has the jobs as the release was given them, and the default of `ties` with `before` is new.
    is_up_to_date = {name: job["up_to_date"] for name, job in released.status()["jobs"].items()}
    assert is_up_to_date == {"cascades": True, "before-trips": False}
    assert (released.state / "farpam.db").read_bytes() == before


def test_a_released_backup_is_restored_whole(restored, cli):
    assert_store_is_whole(cli, restored)


def test_a_released_checkpoint_holds_the_stored_events(released):
    state = State(released.state)
    with Checkpoint(state, "cascades").path.open("rb") as file, Reader(state) as reader:
        assert rows_of(read_events(file)[0]) == rows_of(reader.events())


def test_released_snapshots_keep_the_options_that_they_left_out(released):
    plain, onsets = (Snapshots(State(released.state), job).load().result for job in ANSWERS["patterns"])
    assert (plain.options.ties, plain.options.clock, plain.options.min_events) == ("any", "time", 1)
    assert (onsets.options.ties, onsets.options.before) == ("strict", ("trip",))


@pytest.mark.parametrize("origin", ["released", "restored"])
def test_the_daemon_carries_on(origin, request, cli):
    site = request.getfixturevalue(origin)
    site.once("--config", site.config)
    assert_store_is_whole(cli, site)
    assert_snapshots_are_whole(cli, site, is_mined_anew=origin == "restored")
    overdue = farpam.list_alerts(site.state, name="unreset")
    assert sorted(each["entity"] for each in overdue) == ["pump2", "pump3"]

    site.start("--config", site.config)
    site.append(":50\nRetired Pump,trip,2025-03-01 11:59:55\npump7,trip,2025-03-01 11:59:56\n", "alarms.csv")
    site.append("boiler,2025-03-01 11:59:50,40,7,idle\n", "sensors.csv")
    status = site.settled()
    assert (status["provisional"], status["duplicates"], status["rejected"]) == (0, 0, 2)
    assert (status["readings"], status["held"], status["problems"]) == (75, [], [])
    trips = {entity: time[11:19] for entity, label, time, *_ in viewed_events(site) if label == "trip"}
    assert (trips["pump6"], trips["pump7"], len(trips)) == ("11:59:50", "11:59:56", 5)
    assert site.patterns("cascades")["pressure", "trip"] == 5
    assert ["boiler", "heat:down1", "2025-03-01T11:59:45.000000Z"] in [row[:3] for row in viewed_events(site)]


@pytest.fixture
def alerted(site):
    """A site where the release has raised alerts on readings with outages."""
    with tarfile.open(RELEASE / "alerted.tar.gz") as archive:
        archive.extractall(site.folder, filter="data")
    return site


def newly_raised(site):
    """The name, entity and time of day of each alert that a single run adds."""
    last = farpam.list_alerts(site.state)[-1]["seq"]
    site.once("--config", site.config)
    found = farpam.list_alerts(site.state, after=last)
    return sorted((each["alert"], each["entity"], each["time"][11:19]) for each in found)


@pytest.mark.parametrize("news_from", ["2025-03-01 00:00", "2025-03-01 10:45"])
def test_crossings_that_leave_an_outage_are_not_raised_again(alerted, news_from):
    """The later time lies between a crossing as the release drew it and the end of its outage."""
    max_age = time.time() - datetime.fromisoformat(news_from).replace(tzinfo=UTC).timestamp()
    alerted.config.write_text(alerted.config.read_text().replace("9999d", f"{max_age:.0f}s"))
    assert newly_raised(alerted) == [("stays-hot", "kiln", "11:58:55")]
    assert ["boiler", "heat:up1", "2025-03-01T11:00:00.000000Z"] in [
        row[:3] for row in viewed_events(alerted)
    ]
    alerted.append("boiler,2025-03-01 11:01:20,40\nboiler,2025-03-01 11:01:30,60\n", "sensors.csv")
    assert newly_raised(alerted) == [("hot", "boiler", "11:01:25"), ("stays-hot", "boiler", "11:01:25")]


def test_an_alert_for_an_earlier_pattern_of_the_name_stands_for_no_other(alerted):
    alerted.append("pump,stop,2025-03-01 11:59:00\n", "alarms.csv")
    assert ("changed", "pump", "11:59:00") in newly_raised(alerted)


def test_a_released_unfinished_reading_is_raised_once_it_is_finished(alerted):
    assert "oven" not in [entity for _, entity, _ in newly_raised(alerted)]
    alerted.append("\n", "unfinished.csv")
    assert ("hot", "oven", "11:59:00") in newly_raised(alerted)


def test_stored_options_do_not_follow_a_new_default():
    class Released(Options):
        ties: str = option(choice("any", "strict"), "TIES", "", default="any")
        top: int | None = option(whole(0), "K", "")
        closed: bool = flag("")

    class Later(Options):
        ties: str = option(choice("any", "strict"), "TIES", "", default="strict")
        top: int | None = option(whole(0), "K", "", default=100)
        closed: bool = option(bool, None, "", default=True)

    for released in (Released(), replace(Released(), top=0)):
        assert vars(Later.from_stored(released.stored())) == vars(released)
