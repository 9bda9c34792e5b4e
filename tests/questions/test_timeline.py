"""`timeline`, against a twin that looks at one event at a time."""

import random
from collections import defaultdict
from fractions import Fraction

import pytest

import farpam
from clients import get, post, unix_client
from daemons import HEADER, Site, lines

JOBS = 'exclude = "a"\nhorizon = 5\nentities = ["x"]\n'


def random_rows(seed, n_rows=300, latest=1000):
    """Some are repeats."""
    rng = random.Random(seed)
    rows = [(rng.choice("xyz"), rng.choice("aaabbcd"), rng.randint(-20, latest)) for _ in range(n_rows)]
    return rows + rows[:10]


def twin(rows, n_bins):
    first = min(time for _, _, time in rows)
    last = max(time for _, _, time in rows)
    parts = defaultdict(lambda: defaultdict(list))
    for _, label, time in sorted(set(rows), key=lambda row: row[2]):
        share = Fraction(time - first, (last - first) or 1)
        parts[label][min(int(share * n_bins), n_bins - 1)].append(time)
    labels = []
    for label, by_part in parts.items():
        marks = [[times[0], times[-1], len(times)] for times in by_part.values()]
        count = sum(mark[2] for mark in marks)
        labels.append(
            {"event": label, "count": count, "first": marks[0][0], "last": marks[-1][1], "marks": marks}
        )
    labels.sort(key=lambda row: (-row["count"], row["event"]))
    return {"from": first, "to": last, "events": len(set(rows))}, labels


def write(folder, rows):
    path = folder / "events.csv"
    path.write_text(HEADER + lines(rows))
    return path


@pytest.mark.parametrize("n_bins", [1, 2, 7, 2000])
@pytest.mark.parametrize(("n_rows", "latest"), [(1, 5), (40, -20), (300, -6), (300, 1000), (300, 10**9)])
def test_the_marks_are_those_of_the_twin(tmp_path, n_rows, latest, n_bins):
    rows = random_rows(n_bins, n_rows, latest)
    head, labels = twin(rows, n_bins)
    table = farpam.timeline(write(tmp_path, rows), bins=n_bins)
    assert (table.about(), list(table)) == (head, labels)
    assert table.rows(1, 2) == labels[1:3]


def test_a_table_for_reading_has_a_sparkline(tmp_path, cli):
    rows = [(f"e{number}", "door", "2026-03-01") for number in range(8)]
    rows += [("e0", "door", "2026-03-05"), ("e0", "trip", "2026-03-03")]
    shown = cli("timeline", write(tmp_path, rows), "--bins", 4)
    assert [line.split()[-1] for line in shown.stdout.splitlines()] == ["when", "█··▁", "··█·"]
    assert "10 events with 2 labels, from 2026-03-01T00:00:00Z to 2026-03-05T00:00:00Z." in shown.stderr


@pytest.mark.unchecked
def test_the_daemon_shows_what_is_stored_and_follows_only_a_job_that_is_named(tmp_path):
    rows = random_rows(0)
    with Site(tmp_path) as site:
        site.config.write_text(JOBS)
        site.start("--config", site.config)
        with unix_client(site) as client:

            def asked(**options):
                answer = get(client, "/v1/timeline", bins=9, **options)
                return {name: answer[name] for name in ("from", "to", "events")}, answer["labels"]

            nothing = ({"from": None, "to": None, "events": 0}, [])
            assert asked() == asked(from_time="2026-03-01") == nothing
            assert "No event is stored" in get(client, "/v1/timeline")["notes"][0]

            post(client, rows)
            assert asked() == twin(rows, 9)
            assert asked(job="default") == twin([row for row in rows if row[0] == "x"], 9)
            some = [row for row in rows if row[0] == "y" and 100 <= row[2] < 700]
            assert asked(job="default", entities="y", from_time=100, to_time=700) == twin(some, 9)
            assert asked(offset=1, limit=2)[1] == twin(rows, 9)[1][1:3]
            assert asked(entities="nobody") == nothing
            assert "no entity matches" in get(client, "/v1/timeline", entities="nobody")["notes"][1]
