"""No process of the daemon writes users' data to the log."""

import asyncio
import gzip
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
from farpam.service.http.query_worker import QueryWorker
from farpam.service.logs import loggable
from farpam.service.problems import cause_of
from farpam.service.workers import start_worker
from farpam_core.errors import InputError
from farpam_core.messages import Message, quoted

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
    worker = QueryWorker("tests")
    try:
        with pytest.raises(RuntimeError, match=r"^a fault in farpam \(ValueError\)$"):
            asyncio.run(worker.ask(partial(int, SECRET), PATIENCE))
    finally:
        worker.close()
    log = capfd.readouterr().err
    assert "a query failed" in log
    assert SECRET not in log


@pytest.mark.parametrize("value", [SECRET, SECRET.encode(), "Ann O'Smith"])
def test_a_problem_quotes_nothing_even_if_the_log_is_on_a_terminal(monkeypatch, value):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert cause_of(InputError("{value!r} is not a time", value=value)) == "... is not a time"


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
        (
            Message("{cell!r} is unclear: give `day_first` for {date}", cell="03/04/1971", date="1971-04-03"),
            "... is unclear: give day_first for ...",
        ),
        (Message("its root is {root}, and not `log`", root="Ann"), "its root is ..., and not `log`"),
        (Message("the columns are {names}", names=quoted("abc")), "the columns are ..."),
        (
            Message("{label!r} has a start: run 'farpam reimport'", label="weld"),
            "... has a start: run 'farpam reimport'",
        ),
    ],
)
def test_a_cause_loses_its_data_and_keeps_its_advice(message, logged):
    assert cause_of(InputError(message)) == logged


def test_text_whose_data_is_not_marked_is_not_logged():
    assert loggable(f"{SECRET} is not a time", known=()) is None


def test_a_terminal_shows_the_whole_reason(monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert loggable(Message("{value} is not a time", value=SECRET), known=()) == f"{SECRET} is not a time"


#: Files that are held, warned of, or have rejects. All their data holds "zq" or 1971.
BAD_FILES = {
    "text after.csv.gz": gzip.compress(b"entity,event,time\n") + b"zq1,zq2,1971\n",
    "columns.csv": "zqa,zqb\nzq1,zq2\n",
    "twice.csv": "entity,event,time,zq,zq,time\nzq1,zq2,1971-01-01,a,b,1971-01-01\n",
    "no header.csv": "zq1,zq2,1971-01-01\nzq1,zq3,1971-01-02\n",
    "unclear.csv": "entity,event,time\nzq1,zq2,03/04/1971\n",
    "no times.csv": "entity,event,time\nzq1,zq2,zq3\nzq1,zq2,zq4\n",
    "numbers.csv": "entity,event,time\nzq1,zq2,1971\nzq1,zq2,19710\n",
    "epochs.csv": "entity,event,time\nzq1,zq2,1971000000\n",
    "dates.csv": "entity,event,time\nzq1,zq2,1971-01-01\nzq1,zq2,zq3\nzq1\n",
    "backwards.csv": "entity,event,start,end\nzq1,zq2,1971-01-02,1971-01-01\n",
    "zone.csv": "entity,event,time\nzq1,zq2,1971-01-01 10:00 ZQT\n",
    "quote.csv": 'entity,event,time\n"zq1,zq2,1971-01-01\nzq1,zq2,1971-01-01\n',
    "latin.csv": b"entity,event,time\nzq\xe9,zq\xff,1971-01-01\n",
    "keys.jsonl": '{"zqa": "zq1", "zqb": {"zqc": 1971}}\n',
    "broken.jsonl": '{"entity": zq1\nzq2\n',
    "broken.json": '[{"entity": "zq1", zq2}]',
    "nested.json": '{"zqa": [{"zqb": 1}], "zqc": [{"zqd": 1971}]}',
    "root.xes": "<zqroot><zq/></zqroot>",
    "broken.xes": "<log><trace><zq1></zq2></trace></log>",
    "entity.xes": '<!DOCTYPE log [<!ENTITY zq "zq1">]><log>&zq2;</log>',
    "fake.parquet": "PAR1 zq1 zq2 PAR1",
    "fake.xlsx": "zq1 zq2",
    "fake.msgpack": b"\x81\xa3zqa\xc1zq",
    "fake.csv.gz": "zq1,zq2\n",
    "cut.csv.gz": gzip.compress(b"zqa,zqb\n" * 100)[:-12],
}


@pytest.mark.parametrize("options", [[], ["--signal", "*"], ["--time-format", "%H"], ["--value", "reading"]])
def test_no_row_label_or_header_of_a_bad_file_reaches_the_log(site, options):
    """The log names only a few files at once, so each run gets a few."""
    names = list(BAD_FILES)
    log = ""
    for first in range(0, len(names), 8):
        for path in site.inbox.iterdir():
            path.unlink()
        for name in names[first : first + 8]:
            site.append(BAD_FILES[name], name)
        log += site.once(*options).replace(str(site.folder), "")
    assert "columns.csv is held: " in log
    assert not re.search("zq|1971", log, re.IGNORECASE), log


def test_a_reason_keeps_the_names_that_the_configuration_gives(site):
    site.append("zqa,zqb\nzq1,zq2\n")
    log = site.once("--event", "alarm code")
    assert "'alarm code'" in log
    assert "zq" not in log
