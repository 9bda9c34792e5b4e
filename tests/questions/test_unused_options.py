"""An option that would be ignored is refused or warned of, in every interface."""

from pathlib import Path

import pytest

import farpam
from clients import get, unix_client
from daemons import HEADER, Site, lines

ROWS = [
    (f"m{machine}", label, time) for machine in range(12) for label, time in [("a", 1), ("b", 1), ("c", 3)]
]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(HEADER + lines(ROWS))


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """One whose job has options that a prediction does not use, and an alert that is given one."""
    with Site(tmp_path_factory.mktemp("unused")) as site:
        site.append(ROWS)
        site.config.write_text(
            'ties = "together"\nwindow = 5\nperiod = 100\n[alerts.soon]\npredict = "c"\nuncertainty = 1'
        )
        yield site.start("--config", site.config)


def warnings_of(output):
    return [line for line in output.stderr.splitlines() if line.startswith("Warning: ")]


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["predict", "--clock", "position"], ["--min-outer-gap", 1]),
        (["predict", "--backtest", "--learn-share", 0.5], ["--uncertainty", 1]),
        (["predict"], ["--uncertainty", 1]),
        (["predict"], ["--learn-share", 0.5]),
        (["predict", "--window", 5], ["--period", 2]),
        (["predict", "--window", 5], ["--session-gap", 1]),
        (["predict", "--window", 5], ["--min-events", 9]),
        (["match", "a & b"], ["--ties", "any"]),
    ],
)
def test_an_option_that_changes_nothing_is_warned_of(cli, arguments, unused):
    plain, given = cli(*arguments, "a.csv"), cli(*arguments, "a.csv", *unused)
    assert given.stdout == plain.stdout
    assert warnings_of(plain) == []
    (warning,) = warnings_of(given)
    assert warning.startswith(f"Warning: {unused[0]} ")


@pytest.mark.parametrize(
    "arguments",
    [["predict", "--period", 2], ["rules", "--ties", "any"], ["match", "a & b", "--ties", "together"]],
)
def test_an_option_that_is_used_is_not_warned_of(cli, arguments):
    assert warnings_of(cli(*arguments, "a.csv")) == []


@pytest.mark.parametrize(
    ("call", "warning"),
    [
        (lambda: farpam.predict("a.csv", uncertainty=1), "`uncertainty` is not used"),
        (lambda: farpam.predict("a.csv", learn_share=0.5), "learn_share is not used"),
        (lambda: farpam.match("a & b", "a.csv", ties="strict"), "`ties` is not used"),
        (lambda: farpam.diff(farpam.mine("a.csv"), farpam.mine("a.csv"), job="daily"), "`job` is not used"),
        (lambda: farpam.diff(farpam.mine("a.csv"), farpam.mine("a.csv"), config="x"), "`config` is not used"),
    ],
)
def test_python_warns(call, warning):
    with pytest.warns(UserWarning, match=warning):
        call()


def test_what_a_job_sets_for_mining_is_neither_warned_of_nor_said_to_be_used(cli, daemon):
    said = cli("predict", "--state", daemon.state, "--ties", "strict").stderr
    assert "From the daemon's options: --window 5." in said
    assert "Warning" not in said


def test_http_says_it_in_the_notes(daemon):
    with unix_client(daemon) as client:
        assert "`uncertainty` is not used" in str(get(client, "/v1/predict", uncertainty=1)["notes"])
        assert "`ties` is not used" in str(get(client, "/v1/match", pattern="a & b", ties="any")["notes"])
        assert "Warning" not in str(get(client, "/v1/predict", ties="strict")["notes"])


def test_the_log_says_it_of_an_alert(daemon):
    assert daemon.log().count("alert soon: `uncertainty` is not used") == 1


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["events"], ["--timezone", "Asia/Tokyo"]),
        (["events"], ["--job", "default"]),
        (["mine"], ["--timezone", "Asia/Tokyo"]),
        (["status", "--levels"], ["--job", "default"]),
    ],
)
def test_an_option_that_the_store_has_no_use_for(cli, daemon, arguments, unused):
    (warning,) = warnings_of(cli(*arguments, "--state", daemon.state, *unused))
    assert warning.startswith(f"Warning: {unused[0]} is not used")


def test_the_stored_events_are_of_no_job(daemon):
    with pytest.warns(UserWarning, match="`job` is not used"):
        farpam.read(state=daemon.state, job="default")


def test_a_state_from_the_environment_that_overrules_the_configuration(cli, daemon, monkeypatch):
    monkeypatch.setenv("FARPAM_STATE", str(daemon.state))
    Path("other.toml").write_text('state = "other"')
    Path("same.toml").write_text(f'state = "{daemon.state}"')
    assert "'other.toml' is not used: $FARPAM_STATE" in cli("rejects", "--config", "other.toml").stderr
    assert warnings_of(cli("rejects", "--config", "same.toml")) == []


def test_a_single_run_does_not_listen(site):
    assert "Warning: --listen is not used" in site.once("--listen", 0)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ('[alerts.x]\nmatch = "a -> b"\ngrace = "5s"', "alert x: `grace`"),
        ('[alerts.x]\nmatch = "a -> b"\nwindow = "1h"\nperiod = "1d"', "alert x: `period`"),
        ('[alerts.x]\nmatch = "a & b"\nties = "strict"', "alert x: `ties`"),
        ('[alerts.x]\npredict = "a"\nwindow = "1h"\nthen = "b"', "alert x: `then`"),
        ('[alerts.x]\npredict = "a"\nwindow = "1h"\nperiod = "1d"', "alert x: `period`"),
        ('before = "a"\nlookback = "1h"\nperiod = "1d"', "job default: `period`"),
        ('scan_interval = "5s"', "scan_interval"),
    ],
)
def test_check_warns_of_a_configuration(cli, text, warning):
    Path("farpam.toml").write_text(f'state = "st"\n{text}')
    (said,) = warnings_of(cli("check", "farpam.toml"))
    assert said.startswith(f"Warning: {warning} is not used")


def test_a_default_at_the_top_need_not_suit_every_job(cli):
    jobs = '[jobs.daily]\n[jobs.trips]\nbefore = "a"\nlookback = "1h"'
    Path("farpam.toml").write_text(f'state = "st"\nperiod = "1d"\n{jobs}')
    assert warnings_of(cli("check", "farpam.toml")) == []
