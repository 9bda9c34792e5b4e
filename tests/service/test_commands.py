"""The commands that change or copy the store, with the daemon running and stopped."""

import pytest

import farpam
from daemons import HEADER, Site, until

pytestmark = pytest.mark.unchecked

OPTIONS = ["--min-count", 1, "--interval", 0]
VISITS = [("Zebedee-Q", "a", 1), ("Zebedee-Q", "rare", 2), ("other", "a", 1), ("other", "b", 2)]
LOCAL_TIMES = HEADER + "x,a,2026-01-10 12:00\nx,b,2026-01-10 13:00\n"


def stored_times(site):
    return sorted(farpam.read(state=site.state).earliest.tolist())


def times_in(zone, site):
    return sorted(farpam.read(site.inbox / "a.csv", timezone=zone).earliest.tolist())


@pytest.mark.parametrize("is_running", [True, False])
def test_forget_erases_an_entity_and_keeps_it_out(site, cli, is_running):
    site.append([*VISITS, ("Zebedee-Q", "a", "no time")])
    site.start(*OPTIONS).settled() if is_running else site.once(*OPTIONS)
    said = cli("forget", "--state", site.state, "--entity", "Zebedee-Q").stderr
    assert "Forgot 2 events" in said
    assert "Backups and the inbox's files still hold it" in said
    assert not [path for path in site.state.rglob("*") if path.is_file() and b"Zebedee" in path.read_bytes()]

    site.append([("third", "a", 1), *VISITS], "again.csv")
    site.settled() if is_running else site.once(*OPTIONS)
    assert site.patterns() == {("a",): 2, ("b",): 1, ("a", "b"): 1}
    assert (site.status()["rejected"], site.status()["problems"]) == (0, [])


def test_commands_that_write_need_a_store(site, cli):
    assert "no store" in cli("forget", "--state", site.state, "--entity", "x", status=1).stderr
    assert "--entity" in cli("forget", "--state", site.state, status=2).stderr
    assert "no store" in cli("reimport", "--state", site.state, status=1).stderr
    assert not site.state.exists()


def test_reimport_goes_through_the_running_daemon(site, cli):
    site.append(LOCAL_TIMES)
    site.config.write_text("")
    site.start("--config", site.config, *OPTIONS).settled()
    assert "reload" in cli("reimport", "--state", site.state, "--timezone", "Asia/Tokyo", status=1).stderr
    site.reload('timezone = "Asia/Tokyo"')
    assert "reimport" in until(lambda: site.status()["held"])[0]["reason"]
    assert stored_times(site) == times_in("UTC", site)
    assert "no source 'typo'" in cli("reimport", "--state", site.state, "--source", "typo", status=2).stderr
    cli("reimport", "--state", site.state)
    assert stored_times(site) == times_in("Asia/Tokyo", site)
    assert (site.settled()["held"], site.settled()["snapshot"]["events"]) == ([], 2)


def test_reimport_drops_nothing_unless_it_is_told_to(site, cli):
    site.append(LOCAL_TIMES)
    gone = site.append(HEADER + "y,a,2026-01-11 12:00\n", "gone.csv")
    site.once(*OPTIONS)
    gone.unlink()
    reimport = ["reimport", "--state", site.state, "--timezone", "Asia/Tokyo"]
    assert "--drop-missing" in cli(*reimport, status=1).stderr
    assert site.status()["events"] == 3
    assert cli(*reimport, "--drop-missing", "--format", "json").json()["events"] == 2
    assert stored_times(site) == times_in("Asia/Tokyo", site)

    cli(
        "reimport", "--state", site.state, "--inbox", site.inbox
    )  # as for `run`: what is left out is not in force
    assert stored_times(site) == times_in("UTC", site)


def test_a_backup_of_a_running_daemon_is_restored(site, cli, tmp_path):
    site.append(VISITS)
    site.start(*OPTIONS).settled()
    backup = tmp_path / "backup.db"
    cli("backup", "--state", site.state, backup)
    assert backup.stat().st_mode & 0o077 == 0
    assert "exists" in cli("backup", "--state", site.state, backup, status=1).stderr
    cli("backup", "--state", site.state, "--restore", backup, status=1)

    with Site(tmp_path / "elsewhere") as restored:
        cli("backup", "--state", restored.state, "--restore", backup)
        restored.once(*OPTIONS)
        assert restored.patterns() == site.patterns()
        site.append([("late", "a", 5)])
        site.settled()
        restored.append((site.inbox / "a.csv").read_text())
        restored.once(*OPTIONS)
        assert restored.patterns() == site.patterns()


def test_a_mistyped_name_among_several_to_forget_is_pointed_out(site, cli):
    site.append([("ann", "a", 1), ("bob", "a", 2)])
    site.once()
    ran = cli("forget", "--state", site.state, "--entity", " ann", "--entity", "Bob")
    assert ran.stderr.count("Warning") == 1 and "'Bob'" in ran.stderr
