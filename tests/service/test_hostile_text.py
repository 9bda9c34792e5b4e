"""Every command, in every format, on names that a terminal, a spreadsheet or a shell would obey."""

import csv
import io
import json
import os
import pty
import re
import shutil
import subprocess
import sys
import tty
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from xml.etree import ElementTree

import click
import pytest

from farpam.cli import cli as commands
from farpam.table.text import csv_cell, shell_word

#: A line of output that starts with this word was forged by the line break before it.
MARK = "FORGED"
HOSTILE = f"=1+1\x1b[2J\x1b]0;x\x07\x9b\u202e\u200f[red]$\\x^$ '\"`;,\n{MARK}"
ENTITY, FIRST, THEN, SIGNAL = (HOSTILE + end for end in ("e", "a", "b", "s"))
STATE, CONFIG, INBOX = HOSTILE + "st", HOSTILE + ".toml", HOSTILE + "\rin"
EVENTS, READINGS, HELD = (f"{INBOX}/{HOSTILE}{name}.csv" for name in ("events", "readings", "held"))
FILE = [EVENTS, "--skip-bad-rows"]
STORED = ["--state", STATE]
PATTERN = f"{json.dumps(FIRST)} -> {json.dumps(THEN)}"

#: For each command, arguments with which it shows some of those names.
USES = {
    "alarms": [FILE, [*FILE, "--show", "floods"], [*STORED, "--show", "groups", "--exclude", HOSTILE]],
    "alerts": [STORED],
    "anomalies": [[*FILE, "--learn-until", "2000-01-01"], [*STORED, "--exclude", HOSTILE]],
    "backtest": [[*FILE, "--window", "10s", "--exclude", HOSTILE]],
    "backup": [[*STORED, HOSTILE + "/none.db"], [*STORED, "--restore", HELD]],
    "check": [[CONFIG], [HELD]],
    "compare": [[*FILE, "--entities", ENTITY + "1", "--entities", ENTITY + "2"]],
    "dashboard": [STORED],
    "demo": [["--keep", INBOX]],
    "diff": [[*FILE, EVENTS], [*STORED, "--since", 1]],
    "entities": [FILE, [*STORED, "--search", ENTITY]],
    "events": [[EVENTS], [HELD], [READINGS, "--entity", "@file", "--signal", "*"], STORED, [INBOX]],
    "features": [[*FILE, "--max-length", 2], [*STORED, "--pattern", PATTERN]],
    "forget": [["--state", HOSTILE, "--entity", ENTITY]],
    "init": [[*FILE, READINGS, "--output", HOSTILE + "new.toml", "--force"], [EVENTS, "--output", CONFIG]],
    "match": [[PATTERN, *FILE], [json.dumps(HOSTILE), *STORED]],
    "mine": [FILE, [EVENTS], [*FILE, "--contains", HOSTILE, "--exclude", HOSTILE], [HOSTILE]],
    "patterns": [STORED, [*STORED, HOSTILE]],
    "predict": [[ENTITY + "open", *FILE, "--window", "10s"], [HOSTILE, *STORED]],
    "reimport": [[*STORED, "--source", HOSTILE]],
    "rejects": [STORED],
    "replay": [["--config", CONFIG], ["--config", CONFIG, "--against", THEN, "--lookback", "5s"]],
    "report": [[EVENTS, "--before", THEN], [*STORED, "--output", HOSTILE + ".html"], [READINGS]],
    "rules": [FILE, [*STORED, "--before", THEN, "--lookback", "5s"]],
    "run": [["--config", CONFIG, "--job", HOSTILE]],
    "signals": [[READINGS, "--entity", "@file", "--signal", "*"], [*STORED, "--entities", HOSTILE]],
    "snapshots": [[*STORED, "--job", HOSTILE]],
    "status": [STORED, [*STORED, "--levels"]],
    "sweep": [[*FILE, "--exclude", HOSTILE]],
    "timeline": [FILE, STORED],
    "trend": [[PATTERN, *FILE, "--exclude", HOSTILE], [json.dumps(HOSTILE), *STORED]],
}
#: The only escapes that farpam writes itself: bold, and erasing its line of progress.
OWN_ESCAPES = re.compile(r"\x1b\[[01]m|\r\x1b\[K")


def write_csv(path, rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def run_once(folder):
    command = [sys.executable, "-m", "farpam", "run", "--once", "--config", CONFIG]
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stderr.decode()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An inbox, and a store with events, readings, a reject, a held file, alerts and two snapshots."""
    folder = tmp_path_factory.mktemp("hostile")
    (folder / INBOX).mkdir()
    (folder / CONFIG).write_text(f"""
        inbox = {json.dumps(INBOX)}
        state = {json.dumps(STATE)}
        window = "10s"
        uncertainty = [{json.dumps(FIRST + "=1ms")}]
        sources.readings = {{ files = "*readings.csv", entity = "@file", signal = "*" }}
        sources.events = {{ files = "*" }}
        alerts.pair = {{ match = {json.dumps(PATTERN)} }}
    """)
    run_once(folder)  # only what comes after the first start raises alerts
    now = datetime.now(UTC)
    times = [now + timedelta(milliseconds=step) for step in range(30)]
    rows = [("entity", "event", "time")]
    for number in range(8):
        rows += [(f"{ENTITY}{number}", FIRST, times[0]), (f"{ENTITY}{number}", THEN, times[1])]
        rows += [(f"{ENTITY}{number}", "=SUM(A1)", times[2])]  # which a pattern does not put in quotes
    rows += [(ENTITY + "open", FIRST, times[20]), (ENTITY, FIRST, HOSTILE)]
    write_csv(folder / EVENTS, rows)
    readings = [(time, place % 7) for place, time in enumerate(times)]
    write_csv(folder / READINGS, [("time", SIGNAL.replace("\n", "")), *readings])
    write_csv(folder / HELD, [(HOSTILE.replace("\n", ""), "other"), (1, 2)])
    (folder / "log").write_text(run_once(folder))
    return folder


def on_a_terminal(arguments):
    """All that the command shows there."""
    screen, line = pty.openpty()
    tty.setraw(line)
    with ThreadPoolExecutor(1) as reader:
        shown = reader.submit(read_to_end, screen)
        with (
            os.fdopen(line, "w", encoding="utf-8", newline="") as terminal,
            redirect_stdout(terminal),
            redirect_stderr(terminal),
            suppress(SystemExit),
        ):
            commands.main(list(map(str, arguments)), "farpam")
    return shown.result().decode()


def read_to_end(screen):
    content = b""
    with os.fdopen(screen, "rb", 0) as file, suppress(OSError):  # which is how a terminal ends
        while part := file.read(1 << 16):
            content += part
    return content


def assert_harmless(text):
    for line in OWN_ESCAPES.sub("", text).split("\n"):
        assert not line.startswith(MARK), text
        assert not [each for each in line if unicodedata.category(each) in ("Cc", "Cf", "Zl")], line


def formats_of(name):
    command = commands.get_command(click.Context(commands), name)
    choices = [each.type.choices for each in command.params if each.name == "format"]
    return choices[0] if choices else [None]


@pytest.mark.parametrize("name", commands.list_commands(click.Context(commands)))
def test_text_stays_text(cli, folder, monkeypatch, name):
    monkeypatch.chdir(folder)
    for use in USES[name]:
        said = ""
        for format in formats_of(name):
            arguments = [name, *use, *(["--format", format] if format else [])]
            said += on_a_terminal(arguments)
            piped = cli(*arguments, status=None)
            said += piped.stderr
            if format == "csv":
                cells = [cell for row in csv.reader(io.StringIO(piped.stdout, newline="")) for cell in row]
                assert not [cell for cell in cells if cell.startswith("=")]
            else:
                said += piped.stdout
        assert_harmless(said)
        assert MARK in said, use


def test_the_log_stays_text(folder):
    log = (folder / "log").read_text()
    assert MARK in log
    assert_harmless(log)


def test_a_plot_shows_a_name_as_it_is(cli, folder, tmp_path):
    arguments = ["sweep", "--state", folder / STATE, "--window", "1s,5s", "--plot", tmp_path / "plot.svg"]
    assert_harmless(cli(*arguments).stderr)
    ElementTree.parse(tmp_path / "plot.svg")
    assert r"[red]$\x^$" in (tmp_path / "plot.svg").read_text()


def words_in_bash(line):
    printed = subprocess.run([shutil.which("bash"), "-c", f"printf '%s\\0' {line}"], capture_output=True)
    return list(map(os.fsdecode, printed.stdout.split(b"\0")[:-1]))


@pytest.mark.parametrize("word", [HOSTILE, "", "a b", "it's", "*", "$HOME", "\x1b7", "\\\n", "caf\udce9"])
def test_a_word_for_the_shell_can_be_shown_and_pasted(word):
    assert_harmless(shell_word(word))
    assert words_in_bash(shell_word(word)) == [word]


def test_the_options_of_a_snapshot_can_be_pasted(cli, site):
    site.append([("x", "min_length", 1)])
    options = ["--include", "min_length", "--include", HOSTILE, "--group", "sort=a"]
    site.once(*options)
    said = cli("patterns", "--state", site.state).stderr
    assert words_in_bash(re.search(r"mined with (.*)\. To try", said)[1]) == options


def test_a_label_is_not_taken_for_an_option(cli):
    said = cli("match", "state=on -> max_gap", "-", stdin="entity,event,time\nx,state=on,1\nx,max_gap,2\n")
    assert "state=on -> max_gap is in 1 of 1 record" in said.stderr


@pytest.mark.parametrize("text", ["\0=1", "\n=1", "\ufeff@x", "\uff1d1+1"])
def test_a_formula_in_disguise_is_guarded(text):
    assert next(csv.reader(io.StringIO(csv_cell(text), newline=""))) == ["'" + text]


@pytest.mark.parametrize("label", ["@x", "%x", "#x", "<5>", "-1"])
def test_spmf_quotes_a_label_that_is_a_comment_or_a_mark(cli, label):
    rows = f"entity,event,time\nx,{label},1\n"
    written = cli("mine", "-", "--min-count", 1, "--format", "spmf", stdin=rows).stdout
    assert written == f'"{label}" -1 #SUP: 1\n'
