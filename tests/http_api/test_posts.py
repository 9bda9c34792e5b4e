"""Events that arrive over HTTP."""

import gzip
import itertools
import json
import random
import signal
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import msgpack
import pytest

import farpam
from clients import CSV, get, mined, post, unix_client
from daemons import HEADER, Site, counts, lines, until
from farpam.service.http import limits
from farpam.service.writer import MOST_WAITING

pytestmark = pytest.mark.unchecked

CONFIGURATION = """
interval = 0
[sources.default]
time_unit = "s"

[sources.alarms]
files = []
entity = "tags.machine"
event = "fields.code"
time = "timestamp"
time_unit = "s"

[sources.sensors]
files = []
entity = "tags.machine"
signal = "fields.temperature"
time = "timestamp"
time_unit = "s"
levels = { "fields.temperature" = [60] }
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("posts")) as made:
        made.config.write_text(CONFIGURATION)
        yield made.start("--config", made.config)


@pytest.fixture
def client(running):
    with unix_client(running) as made:
        yield made


def stored(state, entity=None):
    events = farpam.read(state=state)
    rows = zip(
        events.entity.tolist(), events.label.tolist(), (events.earliest // 10**6).tolist(), strict=True
    )
    return sorted(row for row in rows if entity in (None, row[0]))


def as_csv(rows):
    return (HEADER + lines(row.values() for row in rows)).encode()


def as_json_lines(rows):
    return "\n".join(map(json.dumps, rows)).encode()


BODIES = {
    "csv": (CSV, as_csv),
    "tsv": ({"Content-Type": "text/tab-separated-values"}, lambda rows: as_csv(rows).replace(b",", b"\t")),
    "latin-1": (
        {"Content-Type": "Text/CSV; charset=ISO-8859-1"},
        lambda rows: as_csv(rows).decode().encode("latin-1"),
    ),
    "jsonl": ({"Content-Type": "application/x-ndjson"}, as_json_lines),
    "untyped jsonl": ({}, as_json_lines),
    "json": ({"Content-Type": "application/json"}, lambda rows: json.dumps(rows, indent=1).encode()),
    "msgpack": ({"Content-Type": "application/msgpack"}, msgpack.packb),
    "gzip": (CSV | {"Content-Encoding": "gzip"}, lambda rows: gzip.compress(as_csv(rows))),
}


@pytest.mark.parametrize("name", BODIES)
def test_each_format_is_stored_once_however_often_it_is_sent(running, client, name):
    headers, encode = BODIES[name]
    rows = [(name, "007", 10), (name, "café", 20)]
    body = encode([dict(zip(("entity", "event", "time"), row, strict=True)) for row in rows])

    first, again = (client.post("/v1/events", content=body, headers=headers).json() for _ in range(2))

    assert first == {"rows": 2, "new": 2, "duplicates": 0, "rejected": 0, "rejects": []}
    assert again == first | {"new": 0, "duplicates": 2}
    assert stored(running.state, name) == rows


def test_bad_rows_are_in_the_reply_and_the_rest_is_stored(running, client):
    before = get(client, "/v1/rejects")["matching"]
    rows = [("mixed", "a", 1), *(("mixed", "b", f"noon {i}") for i in range(150)), ("mixed", "c", 3)]

    reply, _ = post(client, rows), post(client, rows)

    assert (reply["new"], reply["rejected"], len(reply["rejects"])) == (2, 150, limits.REJECTS_IN_REPLY)
    assert reply["rejects"][0]["line"] == 3
    assert reply["rejects"][0]["text"] == "mixed,b,noon 0"
    assert stored(running.state, "mixed") == [rows[0], rows[-1]]
    listed = get(client, "/v1/rejects", newest="", limit=2, offset=1)
    assert listed["matching"] == before + 150
    assert [each["text"] for each in listed["rejects"]] == ["mixed,b,noon 148", "mixed,b,noon 147"]
    assert "noon" not in running.log()


def metric(machine, second, **fields):
    return {
        "fields": fields,
        "name": "opcua",
        "tags": {"host": "gw", "machine": machine},
        "timestamp": second,
    }


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_telegraf_sends_a_batch_or_one_metric_and_calls_it_plain_text(running, client, method):
    def send(document):
        headers = {"Content-Type": "text/plain; charset=utf-8", "Content-Encoding": "gzip"}
        body = gzip.compress(json.dumps(document).encode() + b"\n")
        return client.request(method, "/v1/events?source=alarms", content=body, headers=headers).json()

    assert send({"metrics": [metric(method, 100, code="E1"), metric(method, 101, code=7)]})["new"] == 2
    assert send(metric(method, 102, code="E3"))["new"] == 1
    assert stored(running.state, method) == [(method, "7", 101), (method, "E1", 100), (method, "E3", 102)]


def test_posted_readings_become_crossings(running, client):
    metrics = [metric("oven", 1000, temperature=50), metric("oven", 1010, temperature=70.0)]
    assert client.post("/v1/events?source=sensors", json={"metrics": metrics}).json()["new"] == 2
    assert until(lambda: stored(running.state, "oven")) == [("oven", "fields.temperature:up1", 1005)]


GOOD = b"entity,event,time\nrefused,a,1\n"
TOO_LARGE = GOOD + b"\n" * limits.BODY_BYTES


@pytest.mark.parametrize(
    ("query", "headers", "body", "status", "cause"),
    [
        ("", {}, GOOD, 415, "text/csv"),
        ("", CSV | {"Content-Encoding": "br"}, GOOD, 415, "gzip"),
        ("", {"Content-Type": "text/csv; charset=runes"}, GOOD, 400, "runes"),
        ("?source=alarm", CSV, GOOD, 404, "'alarms'"),
        ("?entity=x", CSV, GOOD, 400, "unknown option"),
        ("", CSV, b"who,what,when\nrefused,a,1\n", 400, "column"),
        ("", {"Content-Type": "application/msgpack"}, b"\xc1\xc1", 400, "msgpack"),
        ("", CSV, gzip.compress(GOOD)[:-9], 400, "cut short"),
        ("", CSV, gzip.compress(gzip.compress(GOOD)), 400, "twice"),
        ("", CSV, TOO_LARGE, 413, "16 MB"),
        ("", CSV, [TOO_LARGE], 413, "16 MB"),
        ("", CSV, gzip.compress(TOO_LARGE), 413, "16 MB"),
        ("", CSV | {"Origin": "http://localhost"}, GOOD, 403, "web page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_body_that_cannot_be_taken_is_refused_whole(running, client, query, headers, body, status, cause):
    response = client.post(f"/v1/events{query}", content=body, headers=headers)
    assert response.status_code == status
    assert cause in response.json()["error"]
    assert stored(running.state, "refused") == []


def test_an_empty_body_stores_nothing(client):
    assert client.post("/v1/events?input_format=jsonl").json()["rows"] == 0


def test_a_writer_that_is_held_up_answers_429_and_takes_the_rest_later(site):
    site.start()
    n_posts = MOST_WAITING + 20
    with unix_client(site) as client, ThreadPoolExecutor(n_posts) as pool:

        def send(i):
            return client.post("/v1/events", content=HEADER + f"e,a,{i}\n", headers=CSV)

        blocker = sqlite3.connect(site.state / "farpam.db", isolation_level=None)
        blocker.execute("BEGIN IMMEDIATE")
        sending = [pool.submit(send, i) for i in range(n_posts)]
        until(lambda: any(each.done() and each.result().status_code == 429 for each in sending))
        assert "posts" in get(client, "/healthz")["trouble"]
        blocker.close()
        replies = [each.result() for each in sending]

    assert {reply.status_code for reply in replies} <= {200, 429, 503}
    assert all(reply.headers["Retry-After"] == "1" for reply in replies if reply.status_code != 200)
    assert stored(site.state) == [
        ("e", "a", i) for i, reply in enumerate(replies) if reply.status_code == 200
    ]


def test_nothing_that_was_acknowledged_is_missing_after_kill_9(site):
    options = ("--interval", 0, "--min-count", 3, "--window", 2)
    rng, numbers = random.Random(7), itertools.count()
    sent, acknowledged = [], []

    def batch(number):
        return [(f"e{number}", "abc"[(number + i * i) % 3], i) for i in range(200)]

    def send_until_killed():
        with unix_client(site) as client, suppress(httpx.TransportError):
            for number in numbers:
                sent.append(number)
                post(client, batch(number))
                acknowledged.append(number)

    for _ in range(3):
        site.start(*options)
        with ThreadPoolExecutor() as pool:
            senders, goal = [pool.submit(send_until_killed) for _ in range(3)], len(acknowledged) + 5
            until(lambda goal=goal: len(acknowledged) >= goal)
            time.sleep(rng.uniform(0, 0.05))
            site.stop(signal.SIGKILL)
        assert [each.result() for each in senders]
        kept = stored(site.state)
        whole = {int(entity[1:]) for entity, _, _ in kept}
        assert whole >= set(acknowledged)
        assert kept == sorted(row for number in whole for row in batch(number))

    site.start(*options)
    with unix_client(site) as client:
        for number in set(sent) - set(acknowledged):
            post(client, batch(number))
        mined(client)
    rows = [dict(zip(("entity", "event", "time"), row, strict=True)) for each in sent for row in batch(each)]
    assert site.patterns() == counts(farpam.mine(rows, min_count=3, window=2))
