"""The demo, under the real daemon."""

import subprocess
import sys

import pytest

import farpam
from farpam.cli.demo.display import CASCADES
from farpam_core.pattern_text import pattern_text
from farpam_storage.state import State

pytestmark = pytest.mark.unchecked

DEMO = [sys.executable, "-m", "farpam", "demo"]


def test_the_demo_finds_every_cascade_and_stops_its_daemon(tmp_path):
    ran = subprocess.run(
        [*DEMO, "--seconds", "1", "--keep", "plant"], cwd=tmp_path, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    assert all(f"found {pattern_text(cascade.alarms)}" in ran.stdout for cascade in CASCADES)
    assert "Alert flooding: P07" in ran.stdout and "Alert trip-ahead: P12" in ran.stdout
    assert not State(tmp_path / "plant" / "state").is_locked()
    batch = farpam.mine(
        sorted((tmp_path / "plant" / "inbox").iterdir()),
        config=tmp_path / "plant" / "farpam.toml",
        skip_bad_rows=True,
    )
    assert list(farpam.latest(tmp_path / "plant" / "state")) == list(batch)


def test_stopping_the_demo_stops_its_daemon(tmp_path, wait_until):
    state = State(tmp_path / "plant" / "state")
    with subprocess.Popen([*DEMO, "--seconds", "600", "--keep", "plant"], cwd=tmp_path) as demo:
        try:
            wait_until(lambda: state.is_locked() or demo.poll() is not None)
            assert demo.poll() is None
        finally:
            demo.terminate()
    assert not state.is_locked()


def test_the_demo_writes_over_nothing(cli, tmp_path):
    (tmp_path / "farpam.toml").write_text("mine")
    assert "not empty" in cli("demo", "--keep", tmp_path, status=2).stderr
    assert (tmp_path / "farpam.toml").read_text() == "mine"
