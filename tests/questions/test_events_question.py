"""`events` as a question: its order, its pages, and its route beside the one that takes posts."""

import random

import numpy as np
import pytest

import farpam
from clients import get, post, unix_client
from daemons import HEADER, lines


def random_rows(latest):
    rng = random.Random(latest)
    return [(rng.choice("zyx"), rng.choice("cba"), rng.randint(0, latest)) for _ in range(400)]


def newest_first(rows):
    ordered = sorted(set(rows), key=lambda row: (-row[2], row))
    return [{"entity": name, "event": label, "earliest": at, "latest": at} for name, label, at in ordered]


@pytest.mark.parametrize("latest", [0, 20, 10**6])
def test_every_page_of_the_newest_is_that_of_a_full_sort(tmp_path, cli, latest):
    rows = random_rows(latest)
    path = tmp_path / "events.csv"
    path.write_text(HEADER + lines(rows))
    expected = newest_first(rows)
    table = farpam.list_events(path, newest=True)
    for offset, limit in [(0, 0), (0, 1), (1, 2), (3, 15), (100, 15), (0, 5), (390, 50), (999, 1)]:
        assert table.rows(offset, limit) == expected[offset:][:limit]
    assert cli("events", path, "--newest", "--offset", 2, "--format", "json").json() == expected[2:]


def test_a_page_of_the_newest_sorts_no_other_events(monkeypatch):
    n_sorted = []
    lexsort = np.lexsort
    events = farpam.read({"entity": ["m"] * 5000, "event": ["a"] * 5000, "time": list(range(5000))})
    monkeypatch.setattr(np, "lexsort", lambda keys: n_sorted.append(len(keys[0])) or lexsort(keys))
    assert len(list(farpam.list_events(events, newest=True, limit=15))) == 15
    assert n_sorted == [15]


@pytest.mark.unchecked
def test_one_path_lists_events_and_takes_posts(site):
    rows = random_rows(20)
    site.start()
    with unix_client(site) as client:
        empty = get(client, "/v1/events", newest=True)
        assert empty["events"] == []
        assert "No event is stored" in empty["notes"][0]

        post(client, rows)
        expected = newest_first(row for row in rows if row[0] == "y")
        first = get(client, "/v1/events", entities="y", newest=True, limit=15)
        assert first["events"] + get(client, first["next"])["events"] == expected[:30]
        assert get(client, "/v1/events", entities="nobody", newest=True)["events"] == []

        assert get(client, "/openapi.json")["paths"]["/v1/events"].keys() == {"get", "post", "put"}
        assert client.head("/v1/events").status_code == 200
        assert set(client.delete("/v1/events").headers["Allow"].split(", ")) == {"GET", "HEAD", "POST", "PUT"}
        assert client.get("/v1/events?limit=many").status_code == 400
        assert not get(client, "/v1/status")["refused_posts"]
        assert client.post("/v1/events?limit=1").status_code == 400
        assert get(client, "/v1/status")["refused_posts"]
