"""The kinds of alert: adding one, what they import, and what they store."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import farpam
from alerting import cascade
from daemons import PATIENCE, until
from farpam.service.alerts.monitors.base import MonitorContext
from farpam.service.alerts.parsing import alert_specs
from farpam.service.config import load_config
from farpam_storage.state import State
from farpam_storage.store.writer import Store

EVERY_KIND = """
[alerts.match]
match = "a & b -> c"
grace = "90s"
[alerts.absence]
match = "a -> !b"
max_gap = "1h"
[alerts.prediction]
predict = ["b*", "a"]
window = "1h"
[alerts.support]
support = "a->b"
rises = 0.1
"""


def python(*arguments):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=PATIENCE
    )


@pytest.mark.unchecked
@pytest.mark.usefixtures("clock_stands_still")
def test_a_new_kind_is_one_file(site, tmp_path, monkeypatch):
    package = shutil.copytree(Path(farpam.__file__).parent, tmp_path / "source" / "farpam")
    shutil.copy(Path(__file__).with_name("seen_kind.py"), package / "service/alerts/kinds/seen.py")
    monkeypatch.setenv("PYTHONPATH", str(package.parent), prepend=os.pathsep)

    def listed():
        ran = python("-m", "farpam", "alerts", "--state", site.state, "--format", "jsonl")
        return [json.loads(line) for line in ran.stdout.splitlines()]

    site.config.write_text('[alerts.x]\nwindow = "1h"')
    assert "`rate`, `seen`, `silence` and `support`" in site.once("--config", site.config, status=2)

    site.config.write_text('[alerts.leaks]\nseen = "leak"')
    site.start("--config", site.config, wait=False)
    site.append(cascade("pump", ["start", "leak"]) + cascade("valve", ["start"]))
    (alert,) = until(listed)
    assert (alert["alert"], alert["kind"], alert["message"]) == ("leaks", "seen", "pump: leak")


def test_no_kind_raises_an_alert_on_an_entity_that_was_forgotten_after_its_look(site):
    site.config.write_text(EVERY_KIND)
    state = State(site.state)
    monitor = load_config(site.config).alerts["support"].monitor(MonitorContext(state, None, lambda kind: 1))
    with Store(state) as store:
        found = [
            monitor.make_alert(store, entity=entity, ticks=0, key=None, time=0, message="", details={})
            for entity in ("gone", "kept", None)
        ]
        store.forget("gone")
        monitor.raise_alerts(store, [])
        monitor.raise_alerts(store, found)
    assert {alert["entity"] for alert in farpam.list_alerts(site.state)} == {"kept", None}


@pytest.mark.parametrize("text", ["", EVERY_KIND], ids=["no alerts", "every kind"])
def test_parsing_imports_nothing_heavy(tmp_path, text):
    (tmp_path / "f.toml").write_text(text)
    code = """
import pathlib, sys
from farpam.service.config import load_config
load_config(pathlib.Path(sys.argv[1]))
print([name for name in sys.modules if name == "numpy" or ".monitors" in name])"""
    assert python("-c", code, tmp_path / "f.toml").stdout == "[]\n"


def test_the_reference_has_the_options_of_every_kind():
    given = {name for table in tomllib.loads(EVERY_KIND)["alerts"].values() for name in table}
    assert given - alert_specs().keys() == {"window", "max_gap"}
    assert "webhook" in alert_specs()


def test_what_is_stored_for_each_kind_stays_as_it_was_released(tmp_path):
    """If a subject changed, users would get their alerts a second time after an upgrade.

    Other options only make the checks that are waiting due, as the default `ties` of a prediction did.
    """
    (tmp_path / "f.toml").write_text(f'horizon = "2d"\nthreads = 1\n{EVERY_KIND}')
    alerts = load_config(tmp_path / "f.toml").alerts
    assert [json.dumps([each.subject, each.stored_options]) for each in alerts.values()] == [
        '[["match", "a & b -> c"], {"min_events": 1, "clock": "time", "ties": "together", "grace": "90s"}]',
        '[["absence", "a -> !b"], {"min_events": 1, "max_gap": "1h", "clock": "time", "ties": "any"}]',
        '[["prediction", "b*", "a"], '
        '{"horizon": "2d", "min_events": 1, "window": "1h", "clock": "time", "ties": "together"}]',
        '[["support", "a -> b"], {"horizon": "2d", "min_events": 1, "clock": "time", "ties": "any"}]',
    ]
