import random
from decimal import Decimal
from pathlib import Path

import pytest

from farpam.jobs import ScheduleOptions
from farpam.service.config import config_in_force, load_config, put_in_force, with_only_job
from farpam.service.options import DaemonOptions
from farpam.service.sources.inbox import InboxOptions
from farpam_core.errors import OptionError
from farpam_core.options.mining import MiningOptions
from farpam_core.options.resolve import overlay
from farpam_core.signals.options import SignalOptions
from farpam_core.times import Duration
from farpam_storage.formats.options import ReadOptions

TWO_OF_EACH = """
inbox = "in"
state = "/var/lib/x"
timezone = "Europe/Dublin"
time = "at"
min_support = 0.07
window = "10m"
uncertainty = { "lab*" = "1h", "*" = "5s" }

[sources.alarms]
files = ["alarms/*.csv", "old.csv"]
entity = ["site", "machine"]

[sources.sensors]
files = "*.jsonl"
time = "ts"
signal = "temp*"
levels = [1, 2.5]

[jobs.quick]
interval = 0
min_count = 3

[jobs.daily]
period = "1d"
origin = 2026-01-01
window = "2h"
max_time = "5m"
"""


@pytest.fixture
def toml(tmp_path):
    def write(text):
        path = tmp_path / "farpam.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


def test_without_tables_there_is_one_source_and_one_job(toml):
    config = load_config(toml('entity = "case"\nmin_count = 2'))
    assert (list(config.sources), list(config.jobs)) == (["default"], ["default"])
    assert config.source().read.entity == ("case",)
    assert config.job().mining.min_count == 2
    assert config.job().schedule.interval == 1
    assert (config.inbox, config.state, config.daemon.retention) == (None, None, None)


def test_tables_inherit_from_the_top_level(toml):
    config = load_config(toml(TWO_OF_EACH))
    quick, daily = config.job("quick"), config.job("daily")
    assert (quick.mining.min_count, quick.mining.min_support, str(quick.mining.window)) == (3, None, "10m")
    assert (daily.mining.min_support, str(daily.mining.window)) == (Decimal("0.07"), "2h")
    assert list(map(str, daily.mining.uncertainty)) == ["lab*=1h", "*=5s"]
    assert (quick.schedule.interval, daily.schedule.max_time) == (0, 300)
    assert [source.read.time for source in config.sources.values()] == [("at",), ("ts",)]
    assert config.source("sensors").signals.levels_of("temp1") == [1, 2.5]


def test_the_command_line_wins_over_every_table(toml):
    config = load_config(toml(TWO_OF_EACH), {"min_support": "0.5", "window": "1s", "time": ("t",)})
    for job in config.jobs.values():
        assert (job.mining.min_support, job.mining.min_count, str(job.mining.window)) == (0.5, None, "1s")
    assert {source.read.time for source in config.sources.values()} == {("t",)}


def test_an_option_displaces_its_rival():
    assert overlay({"min_support": 0.1, "top": 5}, {"min_count": 2}) == {"top": 5, "min_count": 2}
    assert overlay({"day_first": True}, {"month_first": True}) == {"month_first": True}


def test_paths_start_at_the_file_or_at_the_working_folder(toml, tmp_path):
    assert load_config(toml(TWO_OF_EACH)).inbox == tmp_path / "in"
    assert load_config(toml(TWO_OF_EACH)).state == Path("/var/lib/x")
    assert load_config(toml(TWO_OF_EACH), {"inbox": "here"}).inbox == Path.cwd() / "here"


def test_a_file_belongs_to_the_first_source_that_matches(toml, tmp_path):
    config = load_config(toml(TWO_OF_EACH))
    assert config.sources_of(tmp_path / "in/alarms/a.csv") == [config.sources["alarms"]]
    assert config.sources_of("/elsewhere/alarms/a.csv.1.gz") == [config.sources["alarms"]]
    assert config.sources_of("deep/down/b.jsonl") == [config.sources["sensors"]]
    assert config.sources_of("b.csv") == []


def test_jobs_take_the_zone_of_their_sources(toml):
    config = load_config(toml('[sources.a]\ntimezone = "Asia/Tokyo"\n[jobs.j]\nperiod = "1d"'))
    assert config.job().mining.timezone == "Asia/Tokyo"


@pytest.mark.parametrize(
    ("job", "alert", "ties"),
    [("", "", "together"), ('ties = "any"', "", "any"), ('ties = "any"', 'ties = "strict"', "strict")],
)
def test_a_prediction_takes_the_ties_that_its_job_gives(toml, job, alert, ties):
    config = load_config(toml(f'{job}\n[alerts.x]\npredict = "a"\nwindow = "1h"\n{alert}'))
    assert config.alerts["x"].record_options.ties == ties


def test_a_job_must_be_named_among_several(toml):
    config = load_config(toml(TWO_OF_EACH))
    with pytest.raises(OptionError, match=r"several jobs.*'quick', 'daily'"):
        config.job()
    with pytest.raises(OptionError, match="no job 'weekly'"):
        config.job("weekly")


def test_the_configuration_in_force_comes_back_the_same(toml, tmp_path):
    config = load_config(toml(TWO_OF_EACH), {"state": tmp_path, "exclude": ("x",)})
    config = with_only_job(config, "daily")
    assert config_in_force(tmp_path) is None
    put_in_force(config, tmp_path)
    again = config_in_force(tmp_path)
    assert (again.daemon, again.sources, again.jobs) == (config.daemon, config.sources, config.jobs)
    assert again.inbox == config.inbox


def test_a_file_saved_on_windows_is_read(toml):
    assert load_config(toml(b'\xef\xbb\xbftop = 3\r\nwindow = "1h"\r\n')).job().mining.top == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("min_suport = 0.1", "unknown option 'min_suport': did you mean min_support"),
        ("min-support = 0.1", "did you mean min_support"),
        ("[job.a]", "did you mean jobs"),
        ("min_support = 7\n[jobs.a]", r"toml: min_support: must be a share .* not 7"),
        ('[jobs.a]\nwindow = "soon"', r"toml: \[jobs.a\] window: 'soon' is not a duration"),
        ('[jobs.a]\nentity = "x"', r"\[jobs.a\] unknown option 'entity'"),
        ("[jobs.a]\nmin_count = 2\nmin_support = 0.1", r"\[jobs.a\] give min_support or min_count"),
        ('[sources.s]\ntimezone = "Mars"', r"\[sources.s\] timezone: 'Mars' is not a time zone"),
        ("[sources.s]\nwindow = 3", r"\[sources.s\] unknown option 'window'"),
        ('[[sources]]\nfiles = "*"', r"\[sources.NAME\]"),
        ("[jobs]\nwindow = 3", r"\[jobs.NAME\]"),
        ('[jobs."../up"]', "'../up' is not a name"),
        ("inbox = true", "inbox: needs one text"),
        ("interval = -1", "interval: -1 is negative"),
        ("retention = 0", "retention: must be longer than 0"),
        ("a = 1\nwindow = 10m", "not valid TOML.*line 2"),
        (b'entity = "\xff"', "not valid TOML"),
    ],
)
def test_a_mistake_is_named_with_its_place(toml, text, message):
    path = toml(text)
    with pytest.raises(OptionError, match=message) as error:
        load_config(path)
    assert str(error.value).startswith(str(path))


def test_a_mistake_on_the_command_line_is_not_blamed_on_the_file(toml):
    with pytest.raises(OptionError) as error:
        load_config(toml(TWO_OF_EACH), {"window": "soon"})
    assert str(error.value).startswith("window: ")


def test_check_tries_each_source_and_writes_nothing(cli, toml, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("entity,event,time\nx,a,1\nx,b,oops\nx,c,3\n")
    (tmp_path / "in/b.csv").write_text("entity,event,time\nx,a,1\n")
    sources = (
        '[sources.a]\nfiles = "a*"\n[sources.b]\nfiles = "b*"\nevent = "code"\n[sources.c]\nfiles = "c*"'
    )
    said = cli("check", "--config", toml(f'inbox = "in"\nstate = "st"\n{sources}')).stdout
    assert "source a: a.csv can be read (its first 3 rows give events: 2, readings: 0, rejects: 1)" in said
    assert "source b: b.csv would be held" in said
    assert "source c: no file" in said
    assert not (tmp_path / "st").exists()
    assert cli("check", "--quiet", tmp_path / "farpam.toml").stdout == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("top = 0", "top: must be"),
        ('inbox = "farpam.toml"', "must be a folder"),
        ('inbox = "x"\nstate = "x"', "different folders"),
        ('period = "1d"\n[jobs.a]\nwindow = 5', "[jobs.a] `period` has a unit and `window` has none"),
        ('period = "1d"\norigin = "Tuesday"', "`origin` must be a date"),
        ('clock = "position"\nwindow = "5m"', "`window` is a number of positions"),
        ('before = "a"\nlookback = "5m"\nwindow = 3', "`lookback` has a unit and `window` has none"),
        ('inbox = "gone/in"', "`inbox` cannot be made"),
        ('state = "farpam.toml"', "`state` must be a folder"),
        ('state = "farpam.toml/st"', "`state` must be a folder"),
        (f"[jobs.{'j' * 65}]", "is not a name"),
    ],
)
def test_check_refuses_what_the_daemon_would(cli, toml, text, message):
    assert message in cli("check", toml(text), status=2).stderr


@pytest.mark.parametrize(("file", "message"), [("farpam.db", "is damaged"), ("read.token", "is not a token")])
def test_check_refuses_a_state_folder_that_the_daemon_would(cli, toml, tmp_path, file, message):
    (tmp_path / "st").mkdir()
    (tmp_path / "st" / file).write_text("not what it should be")
    assert message in cli("check", toml('state = "st"\nlisten = 0'), status=1).stderr
    assert [path.name for path in (tmp_path / "st").iterdir()] == [file]


def test_check_says_that_a_state_is_still_needed(cli, toml):
    assert "there is no `state`" in cli("check", toml("")).stderr
    assert cli("check", toml(""), "--state", "st").stderr == ""


def test_check_says_which_job_does_not_suit_the_times_in_the_inbox(cli, site):
    site.append([("x", "a", "2026-01-01")])
    site.config.write_text('inbox = "in"\n[jobs.slip]\nwindow = 5\n[jobs.sound]\nwindow = "5m"')
    said = cli("check", site.config).stdout
    assert "job slip would fail on it: `window` needs a unit" in said
    assert "job sound would fail" not in said


def test_check_takes_one_file(cli, toml):
    assert "not both" in cli("check", toml(""), "--config", __file__, status=2).stderr


def test_the_longest_name_that_check_takes_can_be_run(cli, site):
    name = "j" * 64
    site.config.write_text(f"[sources.{name}]\n[jobs.{name}]\nmin_count = 1")
    site.append([("x", "a", 1)])
    cli("check", site.config)
    site.once("--config", site.config)
    assert site.patterns(name) == {("a",): 1}
    assert site.status()["jobs"][name]["up_to_date"]


def test_any_text_is_a_duration_that_reads_back_or_a_clear_error():
    rng, n_read = random.Random(0), 0
    parts = [
        "0",
        "1",
        "25",
        "9" * 19,
        ".",
        "e",
        "-",
        "+",
        " ",
        "_",
        "\0",
        "٣",
        "nan",
        "inf",
        "min",
        *"wdhmsu",
    ]
    for _ in range(10_000):
        written = "".join(rng.choices(parts, k=rng.randrange(6)))
        try:
            duration = Duration.parse(written)
        except OptionError as error:
            assert repr(written) in str(error) or written in str(error)
        else:
            assert Duration.parse(str(duration)).ticks == duration.ticks
            n_read += 1
    assert n_read > 100


@pytest.mark.parametrize(
    "value", ["true", "-1", "nan", '""', "[[]]", '[1, "a"]', "{ a = { b = 1 } }", "12:00:00"]
)
def test_an_odd_value_of_any_option_is_taken_or_named(toml, value):
    groups = (DaemonOptions, InboxOptions, ScheduleOptions, ReadOptions, SignalOptions, MiningOptions)
    for name in ["jobs", "sources", *(name for group in groups for name in group.specs())]:
        try:
            load_config(toml(f"{name} = {value}"))
        except OptionError as error:
            assert name in str(error).partition("farpam.toml")[2]
