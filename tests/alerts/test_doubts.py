"""`check` and `status` point out an alert that names what was never seen, or that can never fire."""

import pytest

from alerting import ago, cascade, start
from daemons import until

pytestmark = [pytest.mark.unchecked, pytest.mark.usefixtures("clock_stands_still")]

SOURCES = """
inbox = "in"
state = "st"
retention = "7d"
[sources.alarms]
files = "alarms*"
[sources.sensors]
files = "sensors*"
signal = "heat"
"""
DOUBTS = {
    'match = "presure -> trip"': "the label 'presure' has never been seen: did you mean 'pressure'?",
    'match = "pressure -> !trpi"\nwindow = "1h"': "the label 'trpi' has never been seen",
    'match = "*:silent"': "to match a glob, name it with `group`",
    'match = "heat:up1"': "the label 'heat:up1' has never been seen",
    'match = "trip"\nexclude = "t*"': "the label 'trip' is left out",
    'match = "trip"\nsources = "sensors"': "the label 'trip' has never been seen",
    'match = "trip"\nentities = "pmup*"': "entity that matches 'pmup*' has been seen: did you mean 'pump'?",
    'match = "pressure -> trip"\nwindow = "1m"\nmin_gap = "2m"': "its steps cannot fit in the `window`",
    'match = "trip"\nto_time = "2020-01-01"': "it can never fire, as to_time has passed",
    'predict = "fire*"\nwindow = "1h"': "no label that matches 'fire*' has been seen",
    'support = "fire"\nrises = 0.1': "the label 'fire' has never been seen",
    'limit = "haet > 90"': "no signal 'haet' with numbers has been seen: did you mean 'heat'?",
    'limit = "heat > 90"\nsources = "alarms"': "it can never fire, as none of its sources has `signal`",
    'rate = 5\nwindow = "1m"\ninclude = "fire"': "no label that matches 'fire' has been seen",
    'rate = 5\nwindow = "1m"\nexclude = "*"': "leaves out all labels that match '*'",
    'rate = 5\nwindow = "1m"\nexclude = "trpi"': "no label that matches 'trpi' has been seen",
    'predict = "trip"\nwindow = "1h"\nexclude = "t*"': "leaves out all labels that match 'trip'",
    'silence = "9d"': "`silence` is longer than `retention`",
}
SOUND = (
    'match = "pressure -> trip"',
    'match = "heat:stuck"',
    'match = "any"\ngroup = { any = "*:silent" }',
    'limit = "Heat > 90"',
    'silence = "auto"\nentities = "pump"',
)


def test_doubts_come_from_the_inbox_the_store_and_the_daemon_alike(site, cli):
    site.append(cascade("pump", ["pressure", "trip"]), "alarms.csv")
    site.append(f"entity,time,heat\npump,{ago(9)},50\n", "sensors.csv")
    tables = [f"[alerts.a{number}]\n{table}\n" for number, table in enumerate([*DOUBTS, *SOUND])]
    site.config.write_text(SOURCES + "".join(tables))

    def check_lines(text):
        lines = [line.partition("alert ")[2] for line in text.splitlines() if "alert a" in line]
        for number, doubt in enumerate(DOUBTS.values()):
            assert any(line.startswith(f"a{number}: ") and doubt in line for line in lines), (doubt, lines)
        assert len({line.partition(":")[0] for line in lines}) == len(DOUBTS)

    check_lines(cli("check", site.config).stderr)
    check_lines(cli("replay", "--config", site.config).stderr)
    site.start("--config", site.config)
    until(lambda: sum(bool(each["warnings"]) for each in site.status()["alerts"].values()) == len(DOUBTS))
    check_lines(cli("status", "--state", site.state).stdout)
    site.stop()
    check_lines(cli("status", "--state", site.state).stdout)
    for path in list(site.inbox.iterdir()):
        path.unlink()
    check_lines(cli("check", site.config).stderr)


def test_a_doubt_ends_when_the_label_comes(site, cli):
    start(site, '[alerts.m]\nmatch = "rare"')
    assert "no rows yet" in cli("check", site.config).stdout
    site.append(cascade("x", ["common"]))
    until(lambda: site.status()["alerts"]["m"]["warnings"])
    site.append(cascade("x", ["rare"]))
    until(lambda: not site.status()["alerts"]["m"]["warnings"])


def test_check_finds_times_that_cannot_work(site, cli):
    site.append(cascade("x", "a"))
    site.config.write_text('inbox = "in"\nstate = "st"\n[alerts.quiet]\nsilence = 5')
    assert "it cannot be used: `silence` needs a unit" in cli("check", site.config).stderr
    table = '[alerts.m]\nmatch = "a"\nfrom_time = "2030-02-01"\n'
    site.config.write_text(table + 'to_time = "2030-01-01"')
    assert "must be before" in cli("check", site.config, status=2).stderr
    zones = '[sources.a]\nfiles = "a*"\ntimezone = "Asia/Tokyo"\n[sources.b]\nfiles = "b*"\n'
    site.config.write_text(zones + table)
    assert "its sources differ in zone" in cli("check", site.config, status=2).stderr


def test_check_finds_a_support_that_no_snapshot_can_have(site, cli):
    site.config.write_text('state = "st"\nmax_length = 1\n[alerts.s]\nsupport = "a -> b"\nrises = 0.1')
    assert "its pattern is longer than the max_length of its job" in cli("check", site.config).stderr
