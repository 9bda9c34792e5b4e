"""Jobs with scopes in a real daemon, and in its configuration."""

import random

import pytest

import farpam
from clients import CSV, get, unix_client
from daemons import HEADER, counts, lines, until
from farpam.service.config import load_config
from farpam.service.jobs.publisher import SnapshotPublisher
from farpam_core.errors import OptionError
from farpam_storage import checkpoint
from farpam_storage.state import State
from farpam_storage.store.reader import Reader
from feeds import feed_in, source

pytestmark = pytest.mark.unchecked

SOURCES = """
interval = 0
min_count = 2
max_length = 3
window = 4
period = 20
[sources.alarms]
files = "alarms*"
[sources.doors]
files = "doors*"
[sources.sensors]
files = "sensors*"
signal = "heat"
levels = 5
"""
OPTIONS = {"min_count": 2, "max_length": 3, "window": 4, "period": 20}
JOBS = """
[jobs.one]
sources = [{one}]
horizon = 70
[jobs.two]
sources = ["doors", "sensors"]
entities = "e[0-2]"
"""


def rows_between(start, stop, labels):
    rng = random.Random(f"{start}{labels}")
    return [(f"e{rng.randrange(4)}", rng.choice(labels), when) for when in range(start, stop) for _ in "12"]


def events_of(rows):
    return farpam.read([dict(zip(("entity", "event", "time"), row, strict=True)) for row in rows])


def test_two_jobs_follow_their_own_sources(site, cli):
    given = {"alarms": rows_between(0, 100, "ab"), "doors": rows_between(0, 300, "cd")}
    sensors = site.append(
        "entity,time,heat\n" + "".join(f"e1,{t},{t % 2 * 10}\n" for t in range(90)), "sensors.csv"
    )
    derived = farpam.read(sensors, signal="heat", levels=5).to_pandas()
    crossings = list(zip(derived.entity, derived.event, derived.earliest, strict=True))

    def check(source_of_one="alarms", since=0):
        site.settled()
        one = farpam.mine(
            events_of(row for row in given[source_of_one] if row[2] >= since), horizon=70, **OPTIONS
        )
        rows = [row for row in given["doors"] + crossings if row[0] != "e3" and row[2] >= since]
        two = farpam.mine(events_of(rows), **OPTIONS)
        with unix_client(site) as client:
            for job, expected in (("one", one), ("two", two)):
                published = farpam.latest(site.state, job=job)
                assert (counts(published), published.n_records) == (counts(expected), expected.n_records)
                assert published.n_events == expected.n_events
                assert get(client, "/v1/mine", job=job)["records"] == expected.n_records

    def give(name, rows, by_post=False):
        given[name] += rows
        if not by_post:
            site.append(rows, f"{name}.csv")
            return
        with unix_client(site) as client:
            posted = client.post(
                "/v1/events", params={"source": name}, content=HEADER + lines(rows), headers=CSV
            )
            assert posted.status_code == 200

    for name, rows in given.items():
        site.append(rows, f"{name}.csv")
    site.config.write_text(SOURCES + JOBS.format(one='"alarms"'))
    site.start("--config", site.config)
    check()
    give("alarms", given["doors"][150:190])  # which are stored already
    check()
    give("doors", given["alarms"][:40], by_post=True)
    give("alarms", rows_between(100, 110, "ab"), by_post=True)
    check()

    site.stop()
    give("alarms", given["doors"][200:230])
    site.start("--config", site.config)
    check()
    cli("reimport", "--state", site.state)
    check()

    site.reload(SOURCES + JOBS.format(one='"doors"'))
    until(lambda: farpam.latest(site.state, job="one").options.sources == ("doors",))
    check("doors")

    site.reload("retention = 200\n" + SOURCES + JOBS.format(one='"doors"'))
    until(lambda: site.status()["expired"])
    with Reader(State(site.state)) as reader:
        check("doors", since=reader.retained_from() / 10**6)


@pytest.fixture
def feed(tmp_path):
    for made in feed_in(tmp_path):
        made.configure(source("alarms", "alarms*"), source("doors", "doors*"))
        yield made


def publisher_of(feed, tmp_path, sources):
    path = tmp_path / "farpam.toml"
    path.write_text(f"{SOURCES}[jobs.one]\nsources = {sources!r}")
    return SnapshotPublisher(feed.state, load_config(path).job())


def test_a_checkpoint_does_not_outlive_the_scope_of_its_job(feed, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "LEAST_EVENTS", 1)
    rows = {"alarms": set(rows_between(0, 50, "ab")), "doors": set(rows_between(0, 80, "cd"))}
    for name, own in rows.items():
        feed.write(f"{name}.csv", HEADER + lines(own))
    feed.read()
    n_all = len(rows["alarms"]) + len(rows["doors"])
    for sources, n_events in [
        (["alarms"], len(rows["alarms"])),
        (["doors"], len(rows["doors"])),
        ([], n_all),
    ]:
        publisher = publisher_of(feed, tmp_path, sources)
        assert publisher.publish()[0].n_events == n_events
        publisher.keep_checkpoint()
        publisher._checkpoint_thread.join()
        assert len(farpam.read(state=feed.state.folder)) == n_all
        with monkeypatch.context() as patch:
            patch.delattr(Reader, "events")
            assert publisher_of(feed, tmp_path, sources).publish()[0].n_events == n_events


def test_a_job_is_loaded_once_even_while_its_scope_is_empty(feed, tmp_path, monkeypatch):
    feed.write("doors.csv", HEADER + lines(rows_between(0, 50, "cd")))
    feed.read()
    publisher = publisher_of(feed, tmp_path, ["alarms"])
    assert publisher.publish()[0].n_events == 0
    monkeypatch.delattr(Reader, "events")
    for name, n_events in (("doors", 0), ("alarms", 1)):
        feed.append(f"{name}2.csv", HEADER + "x,a,1\n")
        feed.importer.run()
        assert publisher.publish()[0].n_events == n_events


def test_the_command_line_gives_sources_to_every_job(tmp_path):
    path = tmp_path / "farpam.toml"
    for jobs in ("", JOBS.format(one='"alarms"')):
        path.write_text(SOURCES + jobs)
        config = load_config(path, {"sources": ["doors"]})
        assert {job.mining.sources for job in config.jobs.values()} == {("doors",)}
        assert list(config.sources) == ["alarms", "doors", "sensors"]


def test_a_single_run_takes_a_scope_and_warns_of_unmatched_entities(site):
    site.config.write_text(SOURCES)
    site.append([("x", "a", 1), ("y", "a", 1)], "alarms.csv")
    site.append([("x", "c", 1), ("y", "c", 1)], "doors.csv")
    said = site.once("--config", site.config, "--sources", "doors", "--entities", "[xy]", "--entities", "z")
    assert site.patterns() == {("c",): 2}
    assert said.count("so far, no entity matches") == 1


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('sources = ["x"]', "put `sources` in a [jobs.NAME] table"),
        (
            SOURCES + '[jobs.j]\nsources = "door"',
            "[jobs.j] `sources`: there is no source 'door': did you mean 'doors'",
        ),
    ],
)
def test_wrong_sources_are_refused_on_loading(tmp_path, text, error):
    path = tmp_path / "farpam.toml"
    path.write_text(text)
    with pytest.raises(OptionError) as raised:
        load_config(path)
    assert error in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        'from_time = "soon"',
        'window = "1h"\nto_time = 5',
        "from_time = 2026-03-02\nto_time = 2026-03-01T00:00:00Z",
    ],
)
def test_check_refuses_times_that_suit_no_data(tmp_path, cli, text):
    path = tmp_path / "farpam.toml"
    path.write_text(f'state = "st"\n{text}')
    ran = cli("check", path, status=None)
    assert ran.exit_code
    assert "_time" in ran.stderr
