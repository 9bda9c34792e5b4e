"""Questions over HTTP get the answers that the commands give."""

import asyncio
import os
import random
import shutil
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path

import pytest

from clients import get, metrics, mined, post, sent_events, unix_client
from daemons import Site, is_alive, until
from farpam.query.selection import SelectOptions
from farpam.service.http import limits
from farpam.service.http.query_worker import QueryWorker
from farpam.service.http.replies import Document
from farpam.service.http.routes import ROUTES
from manual.test_docs import run_examples

pytestmark = pytest.mark.unchecked

MANUAL = Path(__file__).parents[2] / "docs" / "http.md"
CONFIGURATION = """
interval = 0
period = "1d"
window = "10m"
[jobs.default]
min_support = 0.03
uncertainty = "2s"
[jobs.short]
min_count = 2
max_patterns = 10
"""


def plant(days, seed):
    """`leak -> alarm -> trip` among noise, on every second day of each machine."""
    rng = random.Random(seed)
    for day in days:
        for machine in range(10):
            start = datetime(2026, 3, 2, 6, tzinfo=UTC) + timedelta(days=day)
            events = [(rng.choice(["door", "fan", "lamp", "=1+1"]), rng.randrange(9000)) for _ in range(8)]
            events += [("leak", 100), ("alarm", 130), ("trip", 200)] * ((day + machine) % 2)
            events += [("leak", 40_000)] * (machine == 0)
            yield from ((f"secret{machine}", label, start + timedelta(seconds=at)) for label, at in events)


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("queries")) as made:
        made.config.write_text(CONFIGURATION)
        made.start("--config", made.config)
        with unix_client(made) as client:
            for seed, days in enumerate([range(14), range(14, 28)]):
                post(client, plant(days, seed))
                mined(client)
        yield made


@pytest.fixture
def client(running):
    with unix_client(running) as made:
        yield made


def children(pid, module):
    pids = [
        each for path in Path(f"/proc/{pid}/task").glob("*/children") for each in path.read_text().split()
    ]
    return [int(each) for each in pids if module in Path(f"/proc/{each}/cmdline").read_text()]


def test_the_next_page_stays_on_its_snapshot(client):
    pages = [get(client, "/v1/patterns", min_length=2, limit=4)]
    assert f"snapshot={pages[0]['snapshot']}" in pages[0]["next"]
    while pages[-1]["next"]:
        pages.append(get(client, pages[-1]["next"]))
    whole = get(client, "/v1/patterns", min_length=2, limit=limits.MOST_PAGE_ROWS)
    assert len(pages) > 2
    assert [row for page in pages for row in page["patterns"]] == whole["patterns"]


def test_csv_is_safe_in_a_spreadsheet_and_says_when_it_is_cut_back(client):
    response = client.get("/v1/patterns?format=csv&job=short&limit=3&starts_with==*")
    assert response.headers["Content-Type"].startswith("text/csv")
    assert response.text.splitlines()[1].startswith("\"'=1+1")
    assert "more than 10 patterns" in response.headers["Farpam-Cutback"]


def test_support_over_time_adds_up_by_the_day_and_by_the_week(client):
    pattern = "leak -> alarm"
    days, weeks = (get(client, "/v1/trend", pattern=pattern, **more) for more in ({}, {"bins": 5}))
    assert days["bins"][1] == {"start": "2026-03-03T00:00:00Z", "records": 10, "count": 5, "support": 0.5}
    assert (days["width"], len(days["bins"])) == ("1d", 28)
    assert [(each["start"][5:10], each["count"]) for each in weeks["bins"]] == [
        (monday, 35) for monday in ("03-02", "03-09", "03-16", "03-23")
    ]
    matches = get(client, "/v1/match", pattern="door -> fan", limit=1000, newest="true")["matches"]
    bins = get(client, "/v1/trend", pattern="door -> fan")["bins"]
    assert Counter(each["record"] for each in matches) == Counter(
        {each["start"]: each["count"] for each in bins}
    )
    times = [each["witness"][0]["time"] for each in matches]
    assert times == sorted(times, reverse=True)


def test_a_prediction_can_be_of_one_entity(client):
    """Its last leak is like all its evening leaks, which unlike those of the mornings lead to nothing."""
    rows = get(client, "/v1/predict", entity="secret0", min_probability=0)["predictions"]
    assert {row["entity"] for row in rows} == {"secret0"}
    assert [row["probability"] < 0.2 for row in rows if row["event"] in ("alarm", "trip")] == [True, True]


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/v1/patterns?min_lenght=2", 400, "did you mean min_length"),
        ("/v1/patterns?limit=10001", 400, "10,000"),
        ("/v1/patterns?limit=1&limit=2", 400, "twice"),
        ("/v1/patterns?" + "contains=a&" * 33, 400, "at most 32"),
        ("/v1/patterns?job=../x", 400, "'default', 'short'"),
        ("/v1/patterns?snapshot=999", 404, "nearest"),
        ("/v1/diff?since=52w", 404, "oldest"),
        ("/v1/match", 400, "give `pattern`"),
        ("/v1/match?pattern=a->", 400, "label is missing"),
        ("/v1/match?pattern=a&window=5", 400, "needs a unit"),
        ("/v1/match?pattern=a&threads=999", 400, "unknown option"),
        ("/v1/predict?entity=nobody", 400, "no entity"),
        ("/admin/forget", 405, "Not Allowed"),
        ("/v2/patterns", 404, "Not Found"),
    ],
)
def test_a_mistake_is_explained(client, path, status, cause):
    response = client.get(path)
    assert response.status_code == status
    assert cause in response.json()["error"]


def test_metrics_have_the_figures_and_no_names(client):
    status, text = get(client, "/v1/status"), client.get("/metrics").text
    values = metrics(client)
    assert values["farpam_events",] == status["events"]
    assert values["farpam_rejected_rows",] == values["farpam_lag_seconds", "short"] == 0
    assert values["farpam_snapshot_patterns", "default"] == status["snapshot"]["patterns"]
    assert values["farpam_mining_seconds", "default"] == status["snapshot"]["seconds"]
    assert values["farpam_snapshot_age_seconds", "default"] >= status["snapshot"]["age"]
    assert [values["farpam_snapshot_cut_back", job] for job in ("default", "short")] == [0, 1]
    assert values["farpam_http_requests_total", "200", "/v1/events"] == 2
    assert "secret" not in text
    assert "leak" not in text


def test_the_openapi_document_and_the_manual_list_every_route(client):
    paths = get(client, "/openapi.json")["paths"]
    assert {path for path in paths if f"{path}`" in MANUAL.read_text()} == {route.path for route in ROUTES}
    parameters = {each["name"]: each for each in paths["/v1/patterns"]["get"]["parameters"]}
    assert parameters.keys() >= SelectOptions.specs().keys()
    assert parameters["contains"]["schema"]["type"] == "array"
    assert "surprise" in parameters["sort"]["schema"]["enum"]
    for path in paths.keys() - {"/v1/stream"}:
        required = {each["name"]: "leak" for each in paths[path]["get"]["parameters"] if each["required"]}
        if path == "/v1/compare":
            required["outcome"] = "trip"
        assert client.get(path, params=required).status_code == 200, path


ROUTES_WITH_TAGS = ("patterns", "snapshots", "diff?since=1", "match?pattern=a->b")


def test_tags_and_the_stream_follow_the_data_and_survive_a_restart(site):
    site.config.write_text('interval = 0\nmin_count = 1\n[alerts.pair]\nmatch = "a -> b"\nwindow = "1m"\n')
    site.start("--config", site.config)
    now = datetime.now(UTC)

    def add(entity):
        post(client, [(entity, "a", now - timedelta(seconds=9)), (entity, "b", now)])
        mined(client)

    def tags():
        return {path: client.get(f"/v1/{path}").headers["ETag"] for path in ROUTES_WITH_TAGS}

    def statuses(known):
        return {
            client.get(f"/v1/{path}", headers={"If-None-Match": tag}).status_code
            for path, tag in known.items()
        }

    with unix_client(site) as client:
        with client.stream("GET", "/v1/stream") as stream:
            add("x")
            first = {name: (id, data) for name, id, data in islice(sent_events(stream), 2)}
        assert (first["snapshot"][1]["id"], first["snapshot"][1]["patterns"]) == (1, 3)
        assert first["alert"][1]["entity"] == "x"
        old = tags()
        assert statuses(old) == {304}

        add("y")
        assert statuses(old) == {200}
        new = tags()
        until(lambda: get(client, "/v1/alerts")["matching"] == 2)
        assert [each["entity"] for each in get(client, "/v1/alerts", newest=1, limit=1)["alerts"]] == ["y"]
        assert site.stop() == 0

    site.start("--config", site.config)
    with unix_client(site) as client:
        assert statuses(new) == {304}
        with client.stream("GET", "/v1/stream", headers={"Last-Event-ID": first["alert"][0]}) as stream:
            name, _, missed = next(sent_events(stream))
        assert (name, missed["entity"]) == ("alert", "y")

        newest = max((site.state / "snapshots" / "default").glob("*.snapshot"))
        os.kill(site.miner_pid(), signal.SIGSTOP)  # or it would mend the damage
        newest.write_bytes(newest.read_bytes()[:-1])
        answer = get(client, "/v1/patterns")
        assert answer["snapshot"] == 1
        assert "damaged" in answer["warning"]


def test_a_snapshot_that_is_deleted_is_no_longer_listed(site):
    site.start("--interval", 0)
    with unix_client(site) as client:
        for entity in "xy":
            post(client, [(entity, "a", 1)])
            mined(client)
        n_listed = get(client, "/v1/snapshots")["matching"]
        min((site.state / "snapshots" / "default").glob("*.snapshot")).unlink()
        assert get(client, "/v1/snapshots")["matching"] == n_listed - 1


def test_mine_keeps_to_the_configured_resources_though_it_takes_no_other_option_of_a_job(site):
    site.config.write_text(
        'max_memory = "64MB"\nthreads = 1\n[jobs.near]\nwindow = 1\n[jobs.far]\nwindow = 9\n'
    )
    site.append([("x", "a", 1), ("x", "b", 2)])
    site.start("--config", site.config).settled()
    with unix_client(site) as client:
        assert get(client, "/v1/mine")["options"] == {"max_memory": 64 * limits.MB, "threads": 1}


def test_the_same_question_gets_a_new_answer_after_a_post_a_reload_and_forget(site, cli):
    site.config.write_text("[jobs.default]\nwindow = 9\n[jobs.near]\nwindow = 1\n")
    site.start("--config", site.config)

    def having(**job):
        rows = get(client, "/v1/features", pattern="a -> b", **job)["rows"]
        return [row["entity"] for row in rows if row["features"]]

    with unix_client(site) as client:
        post(client, [("x", "a", 1), ("x", "b", 5)])
        assert (having(), having(job="near")) == (["x"], [])
        post(client, [("y", "a", 1), ("y", "b", 2)])
        assert (having(), having(job="near")) == (["x", "y"], ["y"])
        site.reload("[jobs.default]\nwindow = 1\n[jobs.near]\nwindow = 9\n")
        until(lambda: "reloaded" in site.log())
        assert (having(), having(job="near")) == (["y"], ["x", "y"])
        cli("forget", "--state", site.state, "--entity", "y")
        assert (having(), having(job="near")) == ([], ["x"])


def test_a_query_that_hangs_holds_nothing_up_and_a_forgotten_entity_is_gone_from_answers(site, cli):
    site.config.write_text("interval = 0\nmin_count = 1\n")
    site.append([(entity, label, time) for entity in "xy" for time, label in enumerate("ab")])
    site.start("--config", site.config).settled()

    def matching():
        return [each["entity"] for each in get(client, "/v1/match", pattern="a->b")["matches"]]

    with unix_client(site) as client, ThreadPoolExecutor(limits.HEAVY_QUERIES + 1) as pool:
        assert matching() == ["x", "y"]
        (worker,) = children(site.process.pid, "query_worker")
        os.kill(worker, signal.SIGSTOP)
        waiting = [pool.submit(client.get, f"/v1/match?pattern={i}") for i in range(limits.HEAVY_QUERIES + 1)]
        assert next(as_completed(waiting)).result().status_code == 429

        post(client, [("z", "a", 1), ("z", "b", 2)])
        mined(client)
        assert get(client, "/v1/patterns")["patterns"][0]["count"] == 3
        assert get(client, "/healthz") == {"status": "ok"}

        cli("forget", "--state", site.state, "--entity", "x")
        assert Counter(each.result().status_code for each in waiting) == {
            429: 1,
            422: 1,
            200: limits.HEAVY_QUERIES - 1,
        }
        assert not is_alive(worker)
        assert matching() == ["y", "z"]

        (worker,) = children(site.process.pid, "query_worker")
        os.kill(worker, signal.SIGSTOP)
        site.reload('min_count = 1\nquery_timeout = "100ms"\n')
        until(lambda: "reloaded" in site.log())
        response = client.get("/v1/rules")
        assert (response.status_code, is_alive(worker)) == (422, False)
        assert "query_timeout" in response.json()["error"]


def test_a_worker_that_nobody_asks_goes_away(monkeypatch):
    async def ask_and_wait():
        worker = QueryWorker("tests")
        try:
            assert (await worker.ask(partial(Document.of, 1), 120)).body == b"1\n"
            (pid,) = children(os.getpid(), "query_worker")
            await asyncio.to_thread(until, lambda: not is_alive(pid))
        finally:
            worker.close()

    monkeypatch.setattr(limits, "WORKER_IDLE", 0.1)
    asyncio.run(ask_and_wait())


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not on PATH")
def test_the_examples_in_the_manual_work(site, monkeypatch):
    monkeypatch.chdir(site.folder)
    monkeypatch.setenv("no_proxy", "*")
    run_examples(MANUAL.read_text(), MANUAL.name)  # which writes its files
    address = site.start("--config", site.config, "--listen", 0).status()["url"]
    run_examples(
        MANUAL.read_text().replace("console skip", "console").replace("127.0.0.1:8750", address), MANUAL.name
    )
    assert until(lambda: site.status()["events"] == 3)
