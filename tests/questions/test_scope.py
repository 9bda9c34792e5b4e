"""Every question with a scope, against the same question of only the rows in that scope."""

import json
import random
from datetime import UTC, datetime, timedelta
from fnmatch import fnmatchcase

import pytest

import farpam
from clients import get, unix_client
from daemons import HEADER, Site, counts, lines
from farpam.questions import load_question, question_names
from farpam_core.errors import OptionError
from questions.test_interfaces import as_json, command_line

pytestmark = pytest.mark.unchecked

START = datetime(2026, 3, 1, tzinfo=UTC)
SOURCES = """
[sources.north]
files = "north*"
[sources.south]
files = "south*"
[sources.idle]
files = "idle*"
"""
JOBS = """
[jobs.default]
[jobs.some]
sources = ["north"]
entities = ["p[0-3]"]
from_time = 2026-03-02T00:00:00
"""
CASES = [
    ("alarms", {"exclude": "door"}),
    ("alarms", {"show": "measures"}),
    ("anomalies", {"learn_until": "2026-03-04", "false_alarms": 0.5}),
    ("backtest", {"window": "1h", "then": "trip"}),
    ("compare", {"outcome": "trip", "period": "6h", "max_length": 2}),
    ("compare", {"entities": "p1", "period": "6h", "max_length": 2}),
    ("entities", {}),
    ("events", {"newest": True}),
    ("features", {"period": "1d", "max_length": 2}),
    ("features", {"pattern": "leak -> trip", "window": "1h", "horizon": "2d"}),
    ("match", {"pattern": "leak -> trip", "window": "1h", "period": "1d"}),
    ("match", {"pattern": "leak", "before": "trip", "lookback": "1h"}),
    ("mine", {"period": "1d", "max_length": 2, "horizon": "2d"}),
    ("mine", {"before": "trip", "lookback": "1h", "max_length": 2}),
    ("mine", {"count_by": "occurrences", "window": "1h", "min_count": 3}),
    ("predict", {"window": "1h", "min_probability": 0.01}),
    ("rules", {"window": "1h", "period": "1d", "min_confidence": 0.1}),
    ("rules", {"before": "trip", "lookback": "1h", "min_confidence": 0.1}),
    ("sweep", {"min_support": "20%,50%", "period": "1d", "max_length": 2}),
    ("timeline", {"bins": 6}),
    ("trend", {"pattern": "leak -> trip", "window": "1h", "count_by": "occurrences", "bins": 4}),
]


def plant(seed, n_days):
    rng = random.Random(seed)
    rows = []
    for _ in range(60 * n_days):
        entity = f"p{rng.randrange(6)}"
        when = START + timedelta(minutes=10 * rng.randrange(144 * n_days))
        rows.append((entity, rng.choice(["leak", "door", "hot"]), when))
        if rows[-1][1] == "leak" and rng.random() < 0.7:
            rows.append((entity, "trip", when + timedelta(minutes=10)))
    return rows


ROWS = {"north": plant(1, 7), "south": [*plant(2, 9), *plant(1, 7)[:50]], "idle": []}


def rows_in(sources=ROWS, entities="*", from_time="2026-01-01", to_time="2027-01-01"):
    start, stop = (datetime.fromisoformat(each).replace(tzinfo=UTC) for each in (from_time, to_time))
    rows = [row for name in sources for row in ROWS[name] if start <= row[2] < stop]
    return [row for row in rows if any(fnmatchcase(row[0], glob) for glob in entities)]


def random_scope(rng):
    choices = {
        "sources": [["north"], ["south"], ["north", "idle"]],
        "entities": [["p[0-3]"], ["p1", "p4", "p5"]],
        "from_time": ["2026-03-02", "2026-03-03 06:10"],
        "to_time": ["2026-03-06T12:00", "2026-03-07"],
    }
    return {name: rng.choice(choices[name]) for name in rng.sample(list(choices), rng.randint(1, 4))}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("scope")) as site:
        site.config.write_text(f'max_length = 2\ninbox = "in"\n{SOURCES}{JOBS}')
        site.files = [site.append(ROWS[name], f"{name}.csv") for name in ("north", "south")]
        site.start("--config", site.config).settled()
        site.sources_only = site.folder / "sources.toml"
        site.sources_only.write_text(SOURCES)
        yield site


@pytest.fixture
def twin_file(tmp_path):
    def write(**scope):
        path = tmp_path / "twin.csv"
        path.write_text(HEADER + lines(rows_in(**scope)))
        return path

    return write


def in_any_order(rows):
    return sorted(json.dumps(row, sort_keys=True) for row in rows)


def test_every_question_of_events_has_a_case():
    of_events = {name for name in question_names() if load_question(name).of == "events"}
    assert {name for name, _ in CASES} | {"report", "signals"} == of_events


@pytest.mark.parametrize("seed", range(2))
def test_a_scope_gives_the_findings_for_its_rows_alone(running, twin_file, seed):
    """A report's commands and alerts name the scope, so only its sentences can be the same."""
    scope = random_scope(random.Random(seed))

    def findings(**options):
        return [row["finding"] for row in farpam.report(max_length=2, **options) if row["topic"] != "data"]

    expected = findings(data=twin_file(**scope))
    assert any("'leak' → 'trip'" in each for each in expected)
    assert findings(state=running.state, **scope) == expected
    assert findings(data=running.files, config=running.sources_only, **scope) == expected


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("name", "options"), CASES)
def test_a_scope_gives_the_answer_for_its_rows_alone(running, twin_file, cli, name, options, seed):
    question = load_question(name)
    call = getattr(farpam, question.call_name or name)
    scope = random_scope(random.Random(f"{name}{options}{seed}"))
    scope = {key: value for key, value in scope.items() if key not in options}
    if "max_length" in question.specs and "pattern" not in options:
        options = {"max_length": 2} | options  # as the job has it
    twin = twin_file(**scope)
    asked = options | scope

    expected = in_any_order(as_json(call(data=twin, **options)))
    assert expected
    assert in_any_order(as_json(call(state=running.state, **asked))) == expected
    assert in_any_order(as_json(call(data=running.files, config=running.sources_only, **asked))) == expected

    expected = sorted(cli(*command_line(question, options), twin, "--format", "csv").stdout.splitlines())
    printed = cli(*command_line(question, asked), "--state", running.state, "--format", "csv").stdout
    assert sorted(printed.splitlines()) == expected
    with unix_client(running) as client:
        page = {"limit": 1000} if question.is_paged else {}
        served = client.get(f"/v1/{name}", params=asked | page | {"format": "csv"}).text
    assert sorted(served.splitlines()) == expected


OF_JOB = {"sources": ["north"], "entities": ["p[0-3]"], "from_time": "2026-03-02"}


def test_a_job_mines_its_scope_and_questions_inherit_it(running, twin_file):
    twin = twin_file(**OF_JOB)
    expected = counts(farpam.mine(twin, max_length=2))
    assert running.patterns("some") == counts(farpam.mine(state=running.state, job="some")) == expected
    assert counts(farpam.mine(running.files, config=running.config, job="some")) == expected
    assert farpam.latest(running.state, job="some").n_events == len(set(rows_in(**OF_JOB)))
    assert len(farpam.read(state=running.state, job="some")) == len(set(rows_in(**OF_JOB)))
    wider = farpam.match("leak", state=running.state, job="some", entities="*")
    assert len(wider) == 6


def test_the_entities_of_a_job_narrow_a_comparison_and_make_no_group(running, twin_file):
    twin = twin_file(**OF_JOB)
    for options in ({"entities": "p1"}, {"outcome": "trip"}):
        options |= {"period": "6h", "max_length": 2}
        scoped = farpam.compare(state=running.state, job="some", **options)
        expected = farpam.compare(twin, **options)
        assert (scoped.n_group, scoped.n_others) == (expected.n_group, expected.n_others)
        assert counts(scoped) == counts(expected)
    with pytest.raises(OptionError, match="give either"):
        farpam.compare(state=running.state, job="some")


def test_the_events_themselves_take_a_scope(running, cli):
    scope = {"sources": ["south"], "entities": ["p2"], "to_time": "2026-03-04"}
    flags = ["--sources", "south", "--entities", "p2", "--to-time", "2026-03-04", "--format", "jsonl"]
    n_expected = len(set(rows_in(**scope)))
    assert len(farpam.read(state=running.state, **scope)) == n_expected
    assert len(cli("events", "--state", running.state, *flags).jsonl()) == n_expected
    assert len(cli("events", *running.files, "--config", running.config, *flags).jsonl()) == n_expected


def test_times_are_in_the_zone_and_the_end_is_left_out(running, cli):
    local = {"from_time": "2026-03-02 09:00", "to_time": datetime(2026, 3, 3, 9), "timezone": "Asia/Tokyo"}
    in_utc = rows_in(from_time="2026-03-02", to_time="2026-03-03")
    assert farpam.mine(state=running.state, max_length=1, **local).n_events == len(set(in_utc))
    table = {"entity": "x", "event": "a", "time": 0}
    rows = [table | {"time": time} for time in (1, 2, 3)]
    assert (farpam.read(rows, from_time=2, to_time=3).earliest // 10**6).tolist() == [2]


def test_two_files_are_compared_within_a_scope(running, twin_file):
    scoped = farpam.diff(*running.files, entities="p1", period="1d", max_length=2)
    sides = [
        farpam.mine(twin_file(sources=[name], entities=["p1"]), period="1d", max_length=2)
        for name in ("north", "south")
    ]
    assert list(scoped) == list(farpam.diff(*sides)) != []


def test_a_result_does_not_bring_its_scope_to_other_data(running):
    trained = farpam.mine(running.files, max_length=1, entities="p1", min_count=1, to_time="2026-03-03")
    assert len(farpam.features(running.files, trained, from_time="2026-03-03").entities) == 6


def test_a_miner_holds_only_its_scope(running, twin_file):
    scope = {"entities": ["p1", "p2"], "to_time": "2026-03-05"}
    options = {"period": "1d", "horizon": "2d", "max_length": 2}
    miner = farpam.Miner(**scope, **options)
    for file in running.files:
        miner.update(file)
        miner.result()
    assert counts(miner.result()) == counts(farpam.mine(twin_file(**scope), **options))
    with pytest.raises(OptionError, match="no `sources`"):
        farpam.Miner(sources="north")


def test_options_without_a_scope_are_stored_as_they_were():
    options = farpam.mine([["a"]], window=3).options
    assert options.meaning() == {"min_events": 1, "window": "3", "clock": "time", "ties": "any"}
    assert not options.stored().keys() & {"sources", "entities", "from_time", "to_time"}


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (["--sources", "nort"], "there is no source 'nort': did you mean 'north'?"),
        (["--sources", "zzz"], "choose from 'north'"),
        (["--from-time", "5"], "--from-time must be a date"),
        (["--from-time", "2026-03-03", "--to-time", "2026-03-02"], "must be before --to-time"),
    ],
)
def test_a_wrong_scope_is_refused(running, cli, flags, error):
    for data in (["--state", running.state], [*running.files, "--config", running.config]):
        ran = cli("mine", *data, *flags, status=None)
        assert ran.exit_code
        assert error in ran.stderr
    with unix_client(running) as client:
        parameters = dict(zip((flag[2:].replace("-", "_") for flag in flags[::2]), flags[1::2], strict=True))
        assert client.get("/v1/mine", params=parameters).status_code == 400


def test_sources_need_a_configuration_and_files(running):
    with pytest.raises(OptionError, match="needs `config`"):
        farpam.mine(running.files, sources="north")
    with pytest.raises(OptionError, match="read already"):
        farpam.mine(farpam.read(running.files), sources="north")


def test_a_scope_that_matches_nothing_is_warned_of(running, cli):
    for data in (["--state", running.state], running.files):
        said = cli("mine", *data, "--max-length", 1, "--entities", "p1", "--entities", "P2").stderr
        assert "Warning: --entities: no entity matches 'P2': did you mean 'p2'?" in said
        assert "no event is in scope" in cli("mine", *data, "--from-time", "2030-01-01").stderr
    with unix_client(running) as client:
        assert "no entity matches 'q*'" in str(get(client, "/v1/mine", entities="q*")["notes"])
        assert "no event is in scope" in str(get(client, "/v1/mine", sources="idle")["notes"])


@pytest.mark.parametrize(("name", "options"), CASES)
def test_an_empty_scope_is_no_crash(running, cli, name, options):
    words = command_line(load_question(name), options)
    for data in (["--state", running.state], [*running.files, "--config", running.sources_only]):
        cli(*words, *data, "--sources", "idle", status=None)
