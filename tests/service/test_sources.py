"""A new kind of source is one file. These tests add `toy_source.py` to a copy of the package."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import farpam
from daemons import PATIENCE, until


@pytest.fixture(scope="module")
def with_toy(tmp_path_factory):
    """The environment in which `python -m farpam` runs that copy."""
    folder = tmp_path_factory.mktemp("package")
    shutil.copytree(Path(farpam.__file__).parent, folder / "farpam")
    shutil.copy(Path(__file__).with_name("toy_source.py"), folder / "farpam/service/sources/heartbeat.py")
    paths = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}


def run(environment, *arguments):
    command = [sys.executable, "-m", "farpam", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=PATIENCE)


@pytest.mark.parametrize(
    ("table", "status", "said"),
    [
        ('heartbeat = "1s"', 0, "is valid"),
        ('heartbeet = "1s"', 2, "[sources.a] unknown option 'heartbeet': did you mean heartbeat?"),
        ('heartbeat = "soon"', 2, "[sources.a] heartbeat: 'soon' is not a duration"),
        ('heartbeat = "2h"', 2, "`heartbeat` must be an hour or less"),
    ],
)
def test_its_options_are_checked(with_toy, site, table, status, said):
    site.config.write_text(f'state = "st"\n[sources.a]\n{table}')
    checked = run(with_toy, "check", site.config)
    assert checked.returncode == status
    assert said in checked.stdout + checked.stderr


def test_it_is_started_reloaded_and_stopped(with_toy, site):
    def status():
        asked = run(with_toy, "status", "--state", site.state, "--format", "json")
        assert site.process.poll() is None, site.log()
        return json.loads(asked.stdout) if asked.returncode == 0 else {}

    def n_events_of(entity):
        listed = run(with_toy, "match", "beat", "--state", site.state, "--format", "csv")
        return listed.stdout.count(entity)

    site.append([("x", "from a file", 1)])
    site.config.write_text('[sources.first]\nheartbeat = "50ms"')
    site.start("--config", site.config, env=with_toy, wait=False)
    until(lambda: status().get("events", 0) >= 2)
    assert status()["files"] == 0  # a source of another kind takes no files unless it says so

    site.reload('[sources.second]\nheartbeat = "50ms"\nevent = "missing"')
    (problem,) = until(lambda: status()["problems"])
    assert problem.startswith("source second: ")
    assert not n_events_of("second")

    site.reload('[sources.second]\nheartbeat = "50ms"')
    until(lambda: n_events_of("second"))
    assert status()["problems"] == []
    assert site.stop() == 0  # which waits for its threads
    assert "Traceback" not in site.log()


def test_loading_a_configuration_imports_nothing_heavy():
    script = (
        "import sys; from farpam.service.config import load_config; load_config(None); print(*sys.modules)"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"numpy", "watchdog", "starlette"} & set(ran.stdout.split())
