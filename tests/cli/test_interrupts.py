"""A command that is cut short by Ctrl-C, a closed pipe or a full disk gives no traceback."""

import os
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from daemons import PATIENCE

FARPAM = [sys.executable, "-m", "farpam"]
ROWS = "entity,event,time\nx,a,1\nx,b,2\ny,a,1\ny,b,2\n"
#: The installed command, which gets Ctrl-C when it first imports a module.
INTERRUPTED = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored

def at_once():
    os.kill(os.getpid(), 2)
    while True:
        pass

def in_a_finalizer():
    class Doomed:
        def __del__(self):
            at_once()
    Doomed()

def as_an_import_error():
    try:
        at_once()
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None

class Finder:
    def find_spec(self, name, path, target=None):
        if name == {module!r}:
            {how}()

sys.meta_path.insert(0, Finder())
from {home} import {function}
{function}()
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    Path("a.csv").write_text(ROWS)


def interrupted(module, how):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    home, function = project["scripts"]["farpam"].split(":")
    script = INTERRUPTED.format(module=module, how=how, home=home, function=function)
    command = [sys.executable, "-c", script, "mine", "a.csv"]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


def test_ctrl_c_at_the_very_first_import():
    ran = interrupted("farpam.interrupts", "at_once")
    assert (ran.returncode, ran.stdout, ran.stderr) == (130, "", "")


@pytest.mark.parametrize("module", ["click", "numpy"])
@pytest.mark.parametrize("how", ["at_once", "in_a_finalizer", "as_an_import_error"])
def test_ctrl_c_during_an_import(module, how):
    ran = interrupted(module, how)
    assert (ran.returncode, ran.stdout) == (-signal.SIGINT, "")
    assert ran.stderr.strip() in ("", "Aborted!")


def test_ctrl_c_while_waiting_for_input():
    os.mkfifo("slow.csv")
    with (
        subprocess.Popen(
            [*FARPAM, "mine", "slow.csv"],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        Path("slow.csv").open("w"),  # which returns once the command has opened it too
    ):
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == -signal.SIGINT
        assert process.stderr.read().strip() == b"Aborted!"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", [["--help"], ["mine", "a.csv"], ["match", "a", "a.csv"]])
def test_a_full_disk_is_said_once(arguments):
    with Path("/dev/full").open("w") as full:
        ran = subprocess.run([*FARPAM, *arguments], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (ran.returncode, ran.stderr) == (1, "Error: No space left on device\n")


def test_a_closed_pipe_that_takes_both_streams_is_no_failure():
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing) as pipe:
        assert (
            subprocess.run([*FARPAM, "events", "a.csv", "--limit", "0"], stdout=pipe, stderr=pipe).returncode
            == 0
        )


def test_a_command_works_with_standard_error_closed():
    command = [*FARPAM, "mine", "a.csv"]
    ran = subprocess.run(command, stdout=subprocess.PIPE, text=True, preexec_fn=lambda: os.close(2))
    assert ran.returncode == 0
    assert "a -> b" in ran.stdout


def test_the_daemon_works_with_standard_error_closed(site):
    site.append(ROWS)
    subprocess.run(site.command("--once"), preexec_fn=lambda: os.close(2), timeout=PATIENCE, check=True)
    assert site.patterns()["a", "b"] == 2
