"""Starts real daemons for tests. Every test can ask for the fixture `site`."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import farpam
from farpam.service.status_client import current_status, wait_until_mined
from farpam_storage.state import State

PATIENCE = float(os.environ.get("FARPAM_TEST_PATIENCE", 120))  # seconds: the machine may be loaded
HEADER = "entity,event,time\n"


def until(condition, seconds=PATIENCE):
    """Polls a function until it gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)
    return value


def lines(rows):
    return "".join(f"{entity},{label},{when}\n" for entity, label, when in rows)


def counts(result):
    return {pattern.events: pattern.count for pattern in result}


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Site:
    """An inbox and a state folder, with the daemon that is started on them."""

    def __init__(self, folder):
        self.folder = folder
        self.inbox, self.state = folder / "in", folder / "st"
        self.config, self.log_file = folder / "farpam.toml", folder / "daemon.log"
        self.inbox.mkdir(parents=True, exist_ok=True)
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.kill()
        if self.log_file.exists():
            print(self.log()[-4000:])  # shown when a test fails

    def command(self, *options):
        arguments = ["run", "--inbox", self.inbox, "--state", self.state, *options]
        return [sys.executable, "-m", "farpam", *map(str, arguments)]

    def start(self, *options, env=None, prefix=(), wait=True):
        """Starts `farpam run`, and waits until it has been through the inbox."""
        assert self.process is None
        with self.log_file.open("ab") as log:
            self.process = subprocess.Popen(
                [*prefix, *self.command(*options)],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **(env or {})},
            )
        if wait:
            until(self._has_started)
        return self

    def _has_started(self):
        assert self.process.poll() is None, self.log()
        return (self.state / "config.json").exists() and self.status()["catching_up"] is False

    def once(self, *options, status=0):
        """Runs `farpam run --once`, and returns what it said."""
        ran = subprocess.run(
            self.command("--once", *options), capture_output=True, text=True, timeout=PATIENCE
        )
        assert ran.returncode == status, ran.stderr
        assert "Traceback" not in ran.stderr
        return ran.stderr

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(how)
        status = self.process.wait(PATIENCE)
        self.process = None
        return status

    def kill(self):
        if self.process:
            with suppress(ProcessLookupError):
                self.stop(signal.SIGKILL)

    def reload(self, toml):
        self.config.write_text(toml)
        self.process.send_signal(signal.SIGHUP)

    def append(self, text, name="a.csv"):
        """Adds text, or rows of (entity, label, time) under a header, to a file of the inbox."""
        path = self.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(text, str | bytes):
            text = HEADER * (not path.exists()) + lines(text)
        with path.open("ab") as file:
            file.write(text.encode() if isinstance(text, str) else text)
        return path

    def status(self):
        return current_status(State(self.state))

    def settled(self, job=None):
        """The status, once all that is in the inbox is in a snapshot."""
        wait_until_mined(State(self.state), PATIENCE, job)
        return self.status()

    def patterns(self, job=None):
        return counts(farpam.latest(self.state, job=job))

    def miner_pid(self, job="default"):
        return until(lambda: self.status()["jobs"][job]["pid"])

    def log(self):
        return self.log_file.read_text()


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as made:
        yield made
