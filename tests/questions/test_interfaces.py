"""The contract of every question: its Python call, its command and its route give one answer."""

import inspect
import json
import os
import pickle
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import farpam
from clients import get, mined, post, unix_client
from daemons import Site, until
from farpam.inputs import READ_SPECS
from farpam.questions import load_question, question_names
from farpam.table.text import flag_of
from farpam_core.options.declare import specs_of
from http_api.test_queries import CONFIGURATION, plant

pytestmark = pytest.mark.unchecked

SOURCES = """
[sources.default]
files = "events*"
[sources.sensors]
files = "sensors*"
signal = "heat"
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """A daemon with two jobs, several snapshots, an alert, a reject and some readings."""
    now = datetime.now(UTC)
    live = [("secret1", "alarm", now - timedelta(seconds=9)), ("secret1", "trip", now)]
    with Site(tmp_path_factory.mktemp("interfaces")) as made:
        made.config.write_text(CONFIGURATION + SOURCES + '[alerts.tripped]\nmatch = "alarm -> trip"\n')
        made.append("entity,time,heat\nsecret0,2026-03-02,70.5\nsecret0,2026-03-03,71\n", "sensors.csv")
        made.start("--config", made.config)
        with unix_client(made) as client:
            for rows in (plant(range(14), 0), [*plant(range(14, 28), 1), *live]):
                post(client, rows)
                mined(client)
            bad_row = "entity,event,time\nx,y,soon\n"
            client.post("/v1/events", content=bad_row, headers={"Content-Type": "text/csv"})
            until(lambda: get(client, "/v1/alerts")["matching"])
        yield made


@pytest.fixture
def client(running):
    with unix_client(running) as made:
        yield made


#: For each question, options under which its answer has rows.
CASES = [
    ("alarms", {"exclude": "door", "to_time": "2026-04-01"}),
    ("alarms", {"show": "measures", "offset": 2, "to_time": "2026-04-01"}),
    ("alarms", {"show": "load", "to_time": "2026-04-01"}),
    ("alerts", {"entity": "secret1"}),
    ("alerts", {"search": "RET1", "from_time": "2026-01-01"}),
    ("anomalies", {"learn_until": "2026-03-20", "to_time": "2026-04-01", "false_alarms": 0.5}),
    ("backtest", {"then": "trip", "learn_share": 0.5}),
    ("backtest", {"then": "trip", "learn_until": "2026-03-20", "forecasts": True}),
    ("compare", {"entities": ["secret0", "secret1"], "min_length": 2}),
    ("diff", {"change": ["rose", "vanished"], "min_length": 2, "offset": 1}),
    ("entities", {"to_time": "2026-04-01", "search": "SECRET"}),
    ("events", {"entities": "secret1", "from_time": "2026-03-03"}),
    ("events", {"newest": True, "offset": 2}),
    ("features", {"values": "occurrences", "min_length": 2, "limit": 4}),
    ("features", {"pattern": ["leak -> trip", "door"], "job": "short"}),
    ("match", {"pattern": "leak -> alarm -> trip", "offset": 3, "newest": True}),
    ("match", {"pattern": "leak -> !trip", "window": "5m", "job": "short"}),
    ("match", {"pattern": "leak -> !door -> trip", "window": "5m"}),
    ("mine", {"period": "1w", "max_length": 2, "sort": "length"}),
    ("mine", {"job": "default", "before": "trip", "lookback": "5m"}),
    ("patterns", {}),
    ("patterns", {"contains": ["l*", "trip"], "sort": "length", "offset": 1}),
    ("patterns", {"sort": "surprise", "min_length": 2}),
    ("patterns", {"snapshot": 1, "ends_with": "trip"}),
    ("patterns", {"job": "short"}),
    ("patterns", {"search": "LEA -> tr", "sort": "surprise"}),
    ("predict", {"faults": True, "search": "-> trip", "lapsed": True, "min_probability": 0}),
    ("rules", {"search": "leak ->"}),
    ("predict", {"min_probability": 0.05}),
    ("predict", {"of": "secret0", "lapsed": True, "before": "trip", "lead": "1m", "min_probability": 0}),
    ("rejects", {"newest": True}),
    ("report", {"before": "trip"}),
    ("rules", {"then": "trip", "min_confidence": "50%"}),
    ("signals", {"entities": "secret0", "bins": 5}),
    ("snapshots", {"job": "short", "newest": True}),
    ("sweep", {"min_support": "10%,50%", "window": ["1m", "none"], "max_length": 3}),
    ("timeline", {"bins": 5, "entities": "secret*", "offset": 1}),
    ("trend", {"pattern": "leak -> trip", "bins": 5}),
]


def test_every_question_has_a_case():
    assert sorted({name for name, _ in CASES}) == question_names()


def command_line(question, options):
    words = [question.name]
    for name, value in options.items():
        if name in (question.argument, question.optional_argument):
            words.append(value)
        elif value is True:
            words.append(flag_of(name))
        else:
            words += [f"{flag_of(name)}={each}" for each in (value if isinstance(value, list) else [value])]
    return words


def as_json(answer):
    """The rows of what a Python call gives."""
    if isinstance(answer, farpam.Result):
        answer = [{"pattern": each.events, "count": each.count, "support": each.support} for each in answer]
    return json.loads(json.dumps(list(answer)))


@pytest.mark.filterwarnings("ignore:.*is not used")
@pytest.mark.parametrize(("name", "options"), CASES)
def test_the_call_the_command_and_the_route_of_a_question_agree(
    running, client, cli, name, options, monkeypatch
):
    monkeypatch.chdir(running.state.parent)  # `report` writes a file
    question = load_question(name)
    if question.is_paged:
        options = options | {"limit": 7}
    words = [*command_line(question, options), "--state", running.state, "--format"]
    parameters = {question.parameter_names.get(each, each): value for each, value in options.items()}

    served = get(client, f"/v1/{name}", **parameters)
    printed = cli(*words, "json").json()
    returned = getattr(farpam, question.call_name or name)(state=running.state, **options)

    rows = served[list(served)[-1]]
    assert rows, "the rows come last, and there should be some"
    if question.prints_array:
        assert printed == rows
    else:
        assert printed == {field: served[field] for field in served if field not in ("next", "notes")}
    in_python = as_json(returned)
    assert in_python == [{field: row[field] for field in in_python[0]} for row in rows]
    if isinstance(returned, farpam.Table):
        assert (in_python, returned.notes()) == (rows, served["notes"][: len(returned.notes())])
    assert as_json(pickle.loads(pickle.dumps(returned))) == in_python, "it may come back from another process"
    assert client.get(f"/v1/{name}", params=parameters | {"format": "csv"}).text == cli(*words, "csv").stdout


@pytest.mark.parametrize("name", question_names())
def test_the_interfaces_of_a_question_take_the_same_options(client, cli, name):
    question = load_question(name)
    call = getattr(farpam, question.call_name or name)
    described = get(client, "/openapi.json")["paths"][f"/v1/{name}"]["get"]["parameters"]
    parameters = {each["name"] for each in described}
    usage = cli(name, "--help").stdout
    for option in question.specs:
        assert option in inspect.signature(call).parameters
        assert f"\n    {option}: " in call.__doc__
        assert flag_of(option) in usage or option in (question.argument, question.optional_argument)
        is_a_cost = option in ("threads", "max_memory")
        assert (question.parameter_names.get(option, option) in parameters) != is_a_cost
    assert not parameters & specs_of(*question.command_options).keys(), "they name files of the server"
    if question.takes_files:
        assert question.specs.keys() & READ_SPECS.keys() <= {"timezone"}, "an option of reading has that name"


def test_a_new_question_is_one_file(site, tmp_path, monkeypatch):
    package = shutil.copytree(Path(farpam.__file__).parent, tmp_path / "source" / "farpam")
    shutil.copy(Path(__file__).with_name("busiest_question.py"), package / "questions" / "busiest.py")
    monkeypatch.setenv("PYTHONPATH", str(package.parent), prepend=os.pathsep)

    def python(*arguments):
        ran = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    site.config.write_text('exclude = "noise"')
    site.append([("x", "a", 1), ("y", "a", 1), ("y", "b", 2), ("y", "c", 3), ("x", "noise", 4)])
    site.start("--config", site.config).settled()
    expected = {"entity": "y", "events": 3, "share": 0.75}

    command = ["-m", "farpam", "busiest", "--state", site.state, "--at-least", 2]
    assert json.loads(python(*command, "--format", "jsonl")) == expected
    call = f"import farpam; print(*farpam.busiest(state={str(site.state)!r}, at_least=2))"
    assert python("-c", call) == f"{expected}\n"
    with unix_client(site) as client:
        assert get(client, "/v1/busiest", at_least=2)["entities"] == [expected]
        assert "/v1/busiest" in get(client, "/openapi.json")["paths"]
