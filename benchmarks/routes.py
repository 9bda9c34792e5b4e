"""Times every HTTP route of the real daemon, beside the library call that does its work."""

import argparse
import json
import re
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlencode
from uuid import uuid4

import farpam
import generate
from everything import FORECAST
from farpam.client import connect
from farpam.service.http.routes import ROUTES
from farpam.service.status_client import wait_until_mined
from live import HEADER, Plant
from report import markdown

RECORDS = {"period": 86400, "window": 600}
DATED = ("--time-unit", "s", "--period", "1d", "--window", "10m", "--min-support", "0.01", "--interval", "0")
REPEATS = 3
PATIENCE = 3600


def seconds(call):
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


class Client:
    def __init__(self, plant):
        self.plant = plant
        self.paths = set()

    def send(self, method, path, body=None, media_type="text/csv"):
        self.paths.add(path.partition("?")[0])
        with closing(connect(self.plant.state)) as connection:
            connection.request(method, path, body, {"Content-Type": media_type})
            response = connection.getresponse()
            answer = response.readline() if path == "/v1/stream" else response.read()
        assert response.status == 200, answer
        return answer

    def change_the_store(self):
        """Adds one event, and waits for its snapshot, so that no answer can come from memory."""
        reply = self.send("POST", "/v1/events", HEADER + f"{uuid4()},a1,0\n".encode())
        assert json.loads(reply)["new"] == 1
        wait_until_mined(self.plant.state, PATIENCE)


def questions(plant):
    """A path, its options, and the same work as a call on a result or on events that are in memory."""
    state, pattern = plant.state.folder, " -> ".join(generate.planted(plant.seed)[0])
    events = farpam.read(state=state).distinct()
    filters = {"contains": "a1*", "min_length": 3}
    mined = {
        "mine": {"min_support": 0.01, "limit": 100},
        "compare": {"min_support": 0.01, "entities": "m1*", "limit": 100},
        "features": {"min_support": 0.01, "min_length": 4, "limit": 20},
        "sweep": {"min_support": "1%:9%:1%"},
    }

    def answer(name, options):
        return list(getattr(farpam, name)(events, **RECORDS, **options))

    return [
        ("/v1/patterns", {}, lambda: list(farpam.latest(state, limit=100))),
        ("/v1/patterns", filters, lambda: list(farpam.latest(state, limit=100, **filters))),
        ("/v1/patterns", {"limit": 10_000}, lambda: list(farpam.latest(state, limit=10_000))),
        ("/v1/patterns", {"sort": "surprise"}, lambda: farpam.latest(state, sort="surprise", limit=100)),
        ("/v1/diff", {}, lambda: farpam.diff(state=state).rows(0, 100)),
        ("/v1/match", {"pattern": pattern}, lambda: farpam.match(pattern, events, **RECORDS).rows(0, 100)),
        ("/v1/trend", {"pattern": pattern}, lambda: farpam.trend(pattern, events, **RECORDS).rows()),
        ("/v1/timeline", {}, lambda: farpam.timeline(events).rows(0, 100)),
        ("/v1/entities", {}, lambda: farpam.entities(events).rows(0, 100)),
        ("/v1/signals", {}, lambda: farpam.signals(events).rows(0, 100)),
        ("/v1/events", {"newest": "true"}, lambda: farpam.list_events(events, newest=True).rows(0, 100)),
        ("/v1/anomalies", {}, lambda: farpam.anomalies(events).rows(0, 100)),
        ("/v1/report", {}, lambda: farpam.report(events, **RECORDS).rows()),
        ("/v1/rules", {}, lambda: farpam.rules(events, **RECORDS).rows(0, 100)),
        ("/v1/predict", FORECAST, lambda: farpam.predict(events, **FORECAST).rows(0, 100)),
        ("/v1/backtest", FORECAST, lambda: farpam.backtest(events, **FORECAST).rows()),
        *(
            (f"/v1/{name}", {"job": "default", **options}, partial(answer, name, options))
            for name, options in mined.items()
        ),
        *((f"/v1/{name}", {}, None) for name in ("status", "snapshots", "alerts", "rejects", "stream")),
        *((path, {}, None) for path in ("/healthz", "/metrics", "/openapi.json")),
    ]


def time_question(client, path, options, floor, repeats):
    url = f"{path}?{urlencode(options)}".rstrip("?")
    fresh, again = [], []
    for _ in range(repeats + 1):
        if floor:
            client.change_the_store()
        fresh.append(seconds(lambda: client.send("GET", url)))
        again.append(seconds(lambda: client.send("GET", url)))
    alone = floor and min(seconds(floor) for _ in range(repeats))
    name = " ".join([path, *(name for name in options if name != "pattern")])
    return row(f"GET {name}", fresh[0], median(fresh[1:]), median(again), alone)


def time_alarms(folder, arguments):
    """They need dates, so they get a daemon of their own, which takes the same numbers for seconds."""
    with Plant(folder / "dated", arguments.seed, DATED) as plant:
        fill(plant, arguments.events)
        plant.start().settled()
        events = farpam.read(state=plant.state.folder).distinct()
        return time_question(
            Client(plant), "/v1/alarms", {}, lambda: farpam.alarms(events).rows(0, 100), arguments.repeat
        )


def fill(plant, n_events):
    if not plant.state.database.exists():
        plant.new_file(plant.next_lines(n_events))
        plant.once()


def time_posts(client, repeats):
    for n_rows in (1, 1000, 100_000):
        for name, media_type in [("CSV", "text/csv"), ("JSON Lines", "application/jsonl")]:
            times = []
            for _ in range(repeats + 1):
                body = client.plant.next_lines(n_rows)
                body = HEADER + body if name == "CSV" else as_json_lines(body)
                times.append(seconds(partial(client.send, "POST", "/v1/events", body, media_type)))
                wait_until_mined(client.plant.state, PATIENCE)
            yield row(f"POST /v1/events, {name}, rows: {n_rows:,}", times[0], median(times[1:]), None, None)


def as_json_lines(lines):
    rows = (zip(("entity", "event", "time"), line.split(","), strict=True) for line in lines.decode().split())
    return "\n".join(json.dumps(dict(each)) for each in rows).encode()


def row(name, first, fresh, again, alone):
    cells = ["" if each is None else f"{1000 * each:,.1f}" for each in (first, fresh, again, alone)]
    return [name, *cells, f"{fresh / alone:.1f}" if alone else ""]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeat", type=int, default=REPEATS)
    parser.add_argument("--folder", type=Path, help="keep the store here, and use it again next time")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the paths that match")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        Plant(arguments.folder or Path(scratch), arguments.seed) as plant,
    ):
        fill(plant, arguments.events)
        status, client = plant.start().settled(), Client(plant)
        asked = [each for each in questions(plant) if re.search(arguments.only, each[0])]
        rows = [time_question(client, *each, arguments.repeat) for each in asked]
        if re.search(arguments.only, "/v1/events"):
            rows += time_posts(client, arguments.repeat)
        if re.search(arguments.only, "/v1/alarms"):
            rows.append(time_alarms(plant.folder, arguments))
            client.paths.add("/v1/alarms")
    assert arguments.only or client.paths == {route.path for route in ROUTES}, "a route was not timed"
    print(f"{status['events']:,} events and {status['snapshot']['patterns']:,} patterns; times in ms\n")
    print(
        markdown(
            ["route", "first", "after a change", "again", "in Python", "after a change / in Python"], rows
        )
    )


if __name__ == "__main__":
    main()
