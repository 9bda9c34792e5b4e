"""No process of the daemon writes users' data to the log."""

import asyncio
import logging
import os
import re
import subprocess
import sys
import threading
import warnings
from functools import partial
from pathlib import Path

import pytest

from daemons import PATIENCE
from farpam.service.http.query_worker import Analyst
from farpam.service.problems import cause_of
from farpam.service.workers import start_worker
from farpam_core.errors import InputError

SECRET = "Ann Smith"
LOG_ONE_LINE = """
import logging
from farpam.service.logs import start_logging
start_logging()
logging.getLogger("farpam").warning("one line")
"""


def leak_in_every_way(channel):
    name = channel.recv()

    def fail():
        raise LookupError(name)

    class Doomed:
        def __del__(self):
            raise ArithmeticError(name)

    warnings.warn(name, UserWarning, stacklevel=1)
    logging.getLogger("library").error(f"cannot take {name}")
    Doomed()
    thread = threading.Thread(target=fail, name=name)
    thread.start()
    thread.join()
    raise BufferError(name)


def test_a_child_logs_what_happened_and_not_to_whom(capfd, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
    worker = start_worker(leak_in_every_way, "mining")
    try:
        worker.send(SECRET)
        assert worker.exit_status(PATIENCE) == 1
    finally:
        worker.stop()
    log = capfd.readouterr().err
    assert SECRET not in log
    for kind in ("UserWarning", "from library", "ArithmeticError", "LookupError", "BufferError"):
        assert kind in log


def test_a_query_that_fails_quotes_nothing(capfd):
    analyst = Analyst("tests")
    try:
        with pytest.raises(RuntimeError, match=r"^a fault in farpam \(ValueError\)$"):
            asyncio.run(analyst.ask(partial(int, SECRET), PATIENCE))
    finally:
        analyst.close()
    log = capfd.readouterr().err
    assert "a query failed" in log
    assert SECRET not in log


@pytest.mark.parametrize("quoted", [SECRET, SECRET.encode(), "Ann O'Smith"])
def test_a_problem_quotes_nothing_even_if_the_log_is_on_a_terminal(monkeypatch, quoted):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert cause_of(InputError(f"{quoted!r} is not a time")) == "... is not a time"


@pytest.mark.parametrize(
    ("journal", "start"), [("log", "<4>"), ("elsewhere", r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d warning: ")]
)
def test_times_are_left_out_only_if_the_log_goes_to_the_journal(tmp_path, journal, start):
    (tmp_path / journal).touch()
    stream = (tmp_path / journal).stat()
    environment = os.environ | {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
    with (tmp_path / "log").open("w") as log:
        subprocess.run([sys.executable, "-c", LOG_ONE_LINE], stderr=log, env=environment, check=True)
    assert re.fullmatch(f"{start}one line\n", (tmp_path / "log").read_text())


@pytest.mark.parametrize(
    ("message", "logged"),
    [
        ("'03/04/1971' is unclear: give day_first for 1971-04-03", "... is unclear: give day_first for ..."),
        ("its root is 'Ann', and not `log`", "its root is ..., and not `log`"),
        ("the columns are 'a', 'b', 'c'", "the columns are ..."),
        ("'weld' has a start: run 'farpam reimport'", "... has a start: run 'farpam reimport'"),
    ],
)
def test_a_cause_loses_its_data_and_keeps_its_advice(message, logged):
    assert cause_of(InputError(message)) == logged
