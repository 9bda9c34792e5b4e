"""The command line's frame, and the commands that show patterns, events and rejects."""

import json
import os
import pty
import re
import select
import subprocess
import sys
from pathlib import Path

import pytest

import generate
from farpam.cli.messages import as_typed
from farpam.cli.questions import QuestionCommand
from farpam.questions import load_question
from farpam_core.messages import Message

FARPAM = [sys.executable, "-m", "farpam"]
ALARMS = "entity,event,time\n" + "".join(
    f"m{machine},{label},2026-03-01 10:{minute:02}\n"
    for machine in range(12)
    for label, minute in [("hot", 0), ("trip", 5 if machine < 9 else 50)]
)


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("alarms.csv").write_text(ALARMS)
    Path("long.spmf").write_text("".join(f"{item} -1 " for item in range(1, 16)) + "-2\n")


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """What the daemon leaves after importing the alarms and one bad row."""
    folder = tmp_path_factory.mktemp("daemon")
    (folder / "in").mkdir()
    (folder / "in" / "alarms.csv").write_text(ALARMS + "m1,=hot,never\n")
    options = ["--inbox", "in", "--state", "st", "--once", "--window", "10m", "--min-support", "0.5"]
    subprocess.run([*FARPAM, "run", *options], cwd=folder, check=True)
    return folder / "st"


def test_mine_prints_a_table_and_says_what_it_covers(cli):
    output = cli("mine", "alarms.csv", "--window", "10m", "--max-length", 4)
    assert output.stdout.splitlines() == [
        "count  support  pattern",
        "   12   100.0%  hot",
        "   12   100.0%  trip",
        "    9    75.0%  hot -> trip",
    ]
    assert "3 patterns in 12 records (24 events): count at least 2 (16.7%), length up to 4." in output.stderr


def test_a_table_shows_the_top_and_other_formats_all(cli):
    table = cli("mine", "long.spmf", "--min-count", 1)
    assert len(table.stdout.splitlines()) == 26
    assert "32,767 patterns" in table.stderr and "Showing 25" in table.stderr
    assert len(cli("mine", "long.spmf", "--min-count", 1, "--format", "spmf").stdout.splitlines()) == 32_767


def test_surprise_folds_near_copies_into_rows_that_can_be_opened(cli):
    generate.write_csv(generate.fleet(0.05), "fleet.csv")
    arguments = [
        "mine",
        "fleet.csv",
        "--min-support",
        0.05,
        "--window",
        600,
        "--sort",
        "surprise",
        "--format",
        "json",
    ]
    ranked = cli(*arguments).json()
    best = ranked["patterns"][0]
    assert ranked["matching"] + ranked["folded"] == ranked["total"]
    assert best["significant"] is True and best["count"] > best["expected"]
    opened = cli(*arguments, "--unfold", 1).json()["patterns"]
    assert len(opened) == best["stands_for"] and best["pattern"] in [row["pattern"] for row in opened]
    assert "--unfold asks for row 99,999" in cli(*arguments, "--unfold", 99_999, status=2).stderr


def test_standard_input_can_be_mined(cli):
    rows = cli("mine", "-", "--format", "jsonl", "--min-length", 2, stdin=ALARMS).jsonl()
    assert rows == [{"pattern": ["hot", "trip"], "count": 12, "support": 1.0}]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--entity", "@none"], "Only 1 record, since each entity is one: try --count-by occurrences"),
        (["--min-count", 13], "No label is in 13 of the 12 records: lower --min-count"),
        (["--include", "cold"], "check that --include matches a label"),
        (["--window", "1m"], "No sequence of two events is frequent: try a longer --window"),
        (["--min-events", 3], "No records with at least 3 events: lower --min-events"),
        (["--contains", "Trip"], "No frequent label matches 'Trip': did you mean 'trip'?"),
        (["--min-length", 3], "The longest pattern has 2 events: lower --min-length"),
        (["--max-patterns", 2], "Longer patterns exist"),
    ],
)
def test_a_poor_result_says_why(cli, arguments, advice):
    assert advice in cli("mine", "alarms.csv", *arguments).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["mine"], 2, "give files to read, or --state"),
        (["mien"], 2, "Did you mean 'mine'?"),
        (["mine", "alarms.csv", "--state", "st"], 2, "not both"),
        (["mine", "alarms.csv", "--min-support", 5], 2, "--min-support: must be a share"),
        (["mine", "alarms.csv", "--min-support", 1, "--min-count", 2], 2, "--min-support or --min-count"),
        (["mine", "alarms.csv", "--window", 5], 2, "--window needs a unit"),
        (["mine", "--state", "st", "--entity", "x"], 2, "--entity says how files are read"),
        (["mine", "gone.csv"], 1, "gone.csv"),
        (["mine", "long.spmf", "--min-count", 1, "--max-patterns", 9], 1, "raise --max-patterns"),
        (["patterns", "--state", "gone"], 1, "no state folder"),
        (["rejects", "--state", "gone"], 1, "gone"),
        (["mine", "alarms.csv", "--before", "pitch*", "--lookback", "1h"], 2, "`farpam events` lists the"),
        (["alarms.csv"], 2, "farpam mine alarms.csv"),
        (["mine", "."], 1, "is a folder: name its files"),
        (["patterns", "--min-support", 0.5], 2, "has no --min-support. These do: compare, diff,"),
        (["match", "alarms.csv", "hot -> trip"], 2, "the pattern comes first"),
        (["features", "alarms.csv", "--output", "x.npz", "--format", "csv"], 2, "give only --format"),
    ],
)
def test_a_mistake_gets_a_message_and_a_status(cli, arguments, status, message):
    output = cli(*arguments, status=status)
    assert message in output.stderr
    assert output.stdout == ""


@pytest.mark.parametrize(
    ("message", "typed"),
    [
        (Message("give `clock=position` or `window`"), "give --clock position or --window"),
        (Message("give `time` or `start`, not both"), "give --time or --start, not both"),
        (Message("the time in {name!r} is `wrong`", name="min_count"), "the time in 'min_count' is `wrong`"),
        (
            Message("{file}: give `time_unit`", file=Path("data/min_count.csv")),
            "data/min_count.csv: give --time-unit",
        ),
    ],
)
def test_only_options_are_renamed_in_messages(message, typed):
    assert as_typed(message, QuestionCommand(load_question("mine"))) == typed


def test_an_error_in_a_configuration_names_options_as_it_does(cli):
    Path("my plant.toml").write_text("min_count = 0.5\n")
    said = cli("mine", "alarms.csv", "--config", "my plant.toml", status=2).stderr
    assert "my plant.toml: min_count: must be a whole" in said


def test_skipped_rows_are_mentioned(cli):
    Path("alarms.csv").write_text(ALARMS + "m1,hot,never\n")
    assert "26" in cli("mine", "alarms.csv", status=1).stderr
    assert "Left out 1 bad row" in cli("mine", "alarms.csv", "--skip-bad-rows").stderr


def test_labels_stay_text_in_a_table(cli):
    Path("odd.csv").write_text("entity,event,time\nx,[bold]\x1b[2J,1\n")
    for arguments in (["mine", "--min-count", 1], ["events"]):
        assert re.search(r"\[bold\]\\(x|u00)1b\[2J", cli(*arguments, "odd.csv").stdout)


def test_events_gives_each_once_and_a_summary(cli):
    Path("more.csv").write_text("entity,event,time\nm0,hot,2026-03-01 10:00\nm0,hot,never\n")
    output = cli("events", "alarms.csv", "more.csv", "--format", "jsonl")
    moment = "2026-03-01T10:00:00Z"
    assert len(output.jsonl()) == 24
    assert {"entity": "m0", "event": "hot", "earliest": moment, "latest": moment} in output.jsonl()
    for part in (
        "24 events of 12 entities, with 2 labels",
        "26 rows: 1 duplicate, 1 rejected",
        "m0,hot,never",
    ):
        assert part in output.stderr


def test_what_events_writes_can_be_mined(cli):
    for format in ("csv", "jsonl", "json"):
        Path(f"copy.{format}").write_text(cli("events", "alarms.csv", "--format", format).stdout)
        assert cli("mine", f"copy.{format}", "--window", "10m") == cli(
            "mine", "alarms.csv", "--window", "10m"
        )


@pytest.mark.parametrize("command", ["events", "mine"])
def test_a_missing_value_marker_is_pointed_out(cli, command):
    values = [-200 if time % 10 == 0 else 20 + time % 7 + time / 1000 for time in range(300)]
    Path("air.csv").write_text(
        "time,heat\n" + "".join(f"{time},{value}\n" for time, value in enumerate(values))
    )
    arguments = [command, "air.csv", "--entity", "@none", "--signal", "heat"]
    assert "--missing" not in cli(*arguments).stderr  # conditions pass over it by themselves
    arguments += ["--quantiles", "3"]
    assert "--missing" in cli(*arguments).stderr
    assert "-200" not in cli(*arguments, "--missing", "-200").stderr


def test_patterns_shows_the_snapshot_with_the_daemon_stopped(cli, state):
    document = cli(
        "patterns", "--state", state, "--format", "json", "--ends-with", "trip", "--sort", "length"
    ).json()
    assert (document["snapshot"], document["records"], document["min_count"], document["total"]) == (
        1,
        12,
        6,
        3,
    )
    assert [(row["pattern"], row["count"]) for row in document["patterns"]] == [
        (["hot", "trip"], 9),
        (["trip"], 12),
    ]


def test_mining_the_store_uses_a_jobs_options_only_if_it_is_named(cli, state):
    arguments = ["mine", "--state", state, "--format", "jsonl", "--min-length", 2]
    assert cli(*arguments).jsonl()[0]["count"] == 12
    assert "--window, --min-support: add --job default" in cli(*arguments).stderr
    assert cli(*arguments, "--job", "default").jsonl()[0]["count"] == 9


def test_the_state_can_come_from_the_environment_but_files_win(cli, state, monkeypatch):
    monkeypatch.setenv("FARPAM_STATE", str(state))
    assert "hot -> trip" in cli("patterns").stdout
    assert "hot" not in cli("mine", "long.spmf").stdout


def test_rejects_lists_file_line_text_and_reason(cli, state):
    (reject,) = cli("rejects", "--state", state, "--format", "json").json()
    assert (reject["file"], reject["line"], reject["text"]) == ("alarms.csv", 26, "m1,=hot,never")
    assert "never" in reject["reason"]


def test_a_closed_pipe_is_quiet():
    command = [*FARPAM, "mine", "long.spmf", "--min-count", "1", "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_another_broken_pipe_is_a_failure(cli, monkeypatch):
    def lose_the_connection(*_):
        raise BrokenPipeError(32, "Broken pipe")

    monkeypatch.setattr("farpam.inputs.LocalInputs.snapshots", lose_the_connection)
    assert "Broken pipe" in cli("patterns", "--state", "st", status=1).stderr


@pytest.mark.parametrize("arguments", [["events"], ["mine", "--min-count", "1"]])
def test_a_label_that_the_terminal_cannot_show_is_spelled_out(arguments):
    command = [*FARPAM, *arguments, "-"]
    environment = os.environ | {"PYTHONIOENCODING": "latin-1"}
    ran = subprocess.run(
        command, input="entity,event,time\nx,泵,1\n".encode(), capture_output=True, env=environment
    )
    assert rb"\u6cf5" in ran.stdout


def test_progress_shows_on_a_terminal_and_is_erased(monkeypatch):
    from farpam.cli import progress
    from farpam_core.runtime.limits import SearchProgress

    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    screen, line = pty.openpty()

    def read_until(text):
        seen = b""
        while text not in seen:
            assert select.select([shown], [], [], 10)[0], seen
            seen += shown.read(4096)

    with os.fdopen(line, "w") as terminal, os.fdopen(screen, "rb", 0) as shown:
        monkeypatch.setattr(sys, "stderr", terminal)
        with progress.progress_bar() as report:
            report(SearchProgress(1234, 0.5))
            read_until(b"50%  1,234 patterns")
        read_until(b"\x1b[1A\x1b[2K")  # up a line, and erase it


def test_help_and_patterns_import_nothing_heavy(state):
    heavy = {"pyarrow", "pandas", "scipy", "rich", "sqlite_utils", "starlette", "watchdog", "matplotlib"}
    for arguments in (["--help"], ["patterns", "--state", state]):
        command = [sys.executable, "-X", "importtime", "-m", "farpam", *arguments]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        assert "click" in imported and not imported & heavy
        assert ("numpy" in imported) == (arguments != ["--help"])


@pytest.mark.parametrize("command", [["mine"], ["rules"], ["match", "hot"], ["predict"], ["features"]])
@pytest.mark.parametrize(
    ("option", "value"), [("--exclude", "Hot"), ("--group", "g=Hot"), ("--uncertainty", "Hot=1m")]
)
def test_a_glob_that_matches_no_label_is_pointed_out(cli, command, option, value):
    warning = f"Warning: {option}: no label matches 'Hot': did you mean 'hot'?"
    assert warning in cli(*command, "alarms.csv", option, value).stderr
    said = cli(*command, "alarms.csv", option, value.lower().replace("1m", "1s")).stderr
    is_unused = (command, option) == (["predict"], "--uncertainty")
    assert re.findall("Warning[^:]*:[^:]*", said) == (
        ["Warning: --uncertainty is not used"] if is_unused else []
    )


@pytest.mark.parametrize(
    ("arguments", "warning"),
    [
        (["rules", "--then", "trip", "--then", "stop"], "--then: no label matches 'stop'"),
        (["mine", "--before", "trip", "--lookback", "1h", "--period", "1d"], "--period is not used"),
        (["sweep", "--exclude", "cold"], "--exclude: no label matches 'cold'"),
        (["diff", "alarms.csv", "--exclude", "cold"], "--exclude: no label matches 'cold'"),
        (["mine", "--where", "event=cold"], "the rows that --where keeps give no events"),
        (["mine", "--without", "tirp"], "No frequent label matches 'tirp': did you mean 'trip'?"),
        (["mine", "--ends-with", "hot", "--ends-with", "trip"], "takes one value, so only 'trip' is used"),
        (["mine", "--top", 1, "--ends-with", "trip"], "choose among the --top patterns"),
        (["mine", "--offset", 9], "Showing none, as --offset skips all 3."),
    ],
)
def test_an_option_that_does_nothing_is_pointed_out(cli, arguments, warning):
    assert warning in cli(*arguments, "alarms.csv").stderr


def test_a_glob_may_stand_for_a_group(cli):
    assert "Warning" not in cli("mine", "alarms.csv", "--group", "heat=hot", "--include", "heat").stderr


def test_help_is_a_command_too(cli):
    assert cli("help") == cli("--help")
    assert cli("help", "mine") == cli("mine", "--help")


def test_a_snapshot_says_how_it_was_mined(cli, state):
    assert "mined with --window 10m --min-support 0.5." in cli("patterns", "--state", state).stderr


def test_rules_after_a_few_onsets_can_come_by_lead(cli):
    rows = [("shut", 0), ("swift", 2), ("slow", 30), *((f"noise{time}", time) for time in range(100, 300))]
    lines = [f"{run},{label},{time}\n" for run in range(3) for label, time in rows]
    Path("runs.csv").write_text("entity,event,time\n" + "".join(lines))
    arguments = ["rules", "runs.csv", "--after", "shut", "--lookback", 60, "--max-length", 2]
    found = cli(*arguments, "--sort", "lead", "--format", "jsonl").jsonl()
    assert [(row["then"], row["lead"], row["followed"]) for row in found] == [
        ("swift", 2, 3),
        ("slow", 30, 3),
    ]


def test_the_daemon_logs_a_glob_that_matches_no_label():
    Path("in").mkdir()
    Path("in/alarms.csv").write_text(ALARMS)
    command = [*FARPAM, "run", "--inbox", "in", "--state", "st", "--once", "--exclude", "Hot"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert log.count("no label matches 'Hot'") == 1
    assert "'hot'" not in log


def test_a_horizon_says_that_it_leaves_out_a_stray_time(cli):
    rows = "entity,event,time\n" + "".join(f"m,a,{time}\n" for time in range(1000, 1020))
    Path("clean.csv").write_text(rows)
    Path("stray.csv").write_text(rows + "m,a,10200\n")
    assert "leaves out" not in cli("mine", "clean.csv", "--horizon", 10).stderr
    assert "--horizon leaves out 1 event " in cli("mine", "stray.csv", "--horizon", 10).stderr


def test_events_points_out_options_for_a_kind_of_signal_that_is_not_there(cli, tmp_path):
    path = tmp_path / "tags.csv"
    path.write_text("entity,time,event,v\na,1,valve,0\na,2,valve,1\n")
    mistyped = cli("events", path, "--value", "v", "--changes", "valves")
    assert "--changes names 'valves', which is none of these signals" in mistyped.stderr
    of_states = cli("events", path, "--value", "v", "--changes", "valve", "--levels", 1, "--max-hole", 5)
    assert "--levels is for numbers" in of_states.stderr
    assert "--changes" not in of_states.stderr
    assert "--max-hole" not in of_states.stderr


def test_the_daemon_logs_a_doubt_of_reading_once_and_without_the_files_text():
    Path("in").mkdir()
    for day in (1, 2):
        row = {"entity": "m", "time": day, "heat": 5, "Quill": "words"}
        Path(f"in/{day}.jsonl").write_text(json.dumps(row) + "\n")
    command = [*FARPAM, "run", "--inbox", "in", "--state", "st", "--once", "--signal", "*", "--levels", "9"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert log.count("source default: ... holds text, so it is left out") == 1
    assert "Quill" not in log
