"""A file that feeds several sources is followed for each as if each had a copy of its own."""

import gzip
import random
import signal
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import farpam
from daemons import until
from farpam.service.config import load_config
from farpam.service.status import read_status
from farpam_storage.inbox import importer, tailer
from farpam_storage.inbox.pending import PendingFiles
from farpam_storage.sources import sources_of
from feeds import Feed, feed_in, rows_of, source

HEADER = "entity,event,time,line,heat\n"
BAD = "m,a,never,1,0\n"
ONE = source("one", "plant*.csv", where="line=1")
TWO = source("two", "plant*.csv", where="line=2")
HEAT = source("heat", "plant*.csv", signal="heat", levels=5)

TOML = """
inbox = "in"
state = "st"
[sources.alarms]
files = "plant*.csv"
"""
SENSORS = """
[sources.sensors]
files = "plant*.csv"
signal = "heat"
levels = 5
"""


def rows(*times, entity="m"):
    """Odd times are of line 1 and cold, and even ones of line 2 and hot."""
    return "".join(f"{entity},a,{time},{2 - time % 2},{10 - time % 2 * 10}\n" for time in times)


@pytest.fixture
def feed(tmp_path):
    for made in feed_in(tmp_path):
        made.configure(ONE, TWO)
        yield made


@pytest.fixture
def started(monkeypatch):
    """The name of a source, each time that it parses a file from the start."""
    names = []

    def pieces_of(store, content, path, source, inbox, cursor, real=tailer.pieces_of):
        if cursor is None:
            names.append(source.name)
        return real(store, content, path, source, inbox, cursor)

    monkeypatch.setattr(tailer, "pieces_of", pieces_of)
    return names


def status(feed):
    feed.importer.run()
    return read_status(feed.state, None)


@pytest.mark.parametrize(
    ("globs", "path", "expected"),
    [
        (["plant*.csv", "plant*.csv"], "x/plant1.csv.2.gz", [0, 1]),
        (["plant[12].csv", "plant[12].csv"], "plant1.csv", [0, 1]),
        (["*.csv", "**/*.csv"], "a.csv", [0, 1]),
        (["*.csv", "x/plant?.csv", "*"], "x/plant1.csv", [0, 1]),
        (["*", "*"], "a.csv", [0, 1]),
        (["alarms*.csv", "*.csv", "*.csv"], "alarms.csv", [0]),
        (["alarms*.csv", "*.csv", "*.csv"], "other.csv", [1, 2]),
        (["a?.csv", "a*.csv"], "a1.csv", [0]),
        (["alarms/*", "*.csv"], "alarms/a.csv", [0]),
        (["a.csv", "a.csv*"], "a.csv.1", [0]),
    ],
)
def test_a_later_source_shares_a_file_if_its_glob_is_the_same_or_narrower(globs, path, expected):
    sources = [source(str(n), glob) for n, glob in enumerate(globs)]
    assert [int(found.name) for found in sources_of(sources, path)] == expected


def test_a_source_without_files_takes_only_what_is_left(site):
    site.config.write_text("[sources.first]\n[sources.posts]\n[sources.named]\nfiles = 'a*'")
    config = load_config(site.config)
    assert [found.name for found in config.sources_of("a.csv")] == ["first", "named"]


def test_each_source_follows_the_file_and_it_counts_once(feed, started):
    feed.write("plant.csv", HEADER + rows(1, 2) + "m,a,3,2")
    assert feed.read() == [1, 2, 3]
    feed.append("plant.csv", "1,0\n" + rows(4) + BAD)  # the unfinished line turns out to be of no source
    assert feed.counts() == (3, 0, 1)
    feed.move("plant.csv", "plant.csv.1")
    feed.append("plant.csv.1", rows(5, 6))
    assert (feed.read(), started, status(feed)["files"]) == ([1, 2, 4, 5, 6], ["one", "two"], 1)
    (feed.inbox / "plant.csv.1").unlink()
    assert (status(feed)["files"], status(feed)["events"]) == (0, 5)


@pytest.mark.parametrize("order", [1, -1])
def test_one_source_holds_a_file_while_the_other_reads_it(feed, order):
    feed.configure(*[ONE, source("two", "plant*.csv", time="when")][::order])
    feed.write("plant.csv", HEADER + rows(1, 2))
    (held,) = status(feed)["held"]
    assert (held["file"], held["reason"].startswith("source two: ")) == ("plant.csv", True)
    assert (feed.read(), status(feed)["files"]) == ([1], 1)
    feed.configure(ONE, TWO)
    assert (feed.read(), feed.notices()) == ([1, 2], {})


def test_a_shared_path_is_skipped_once(feed):
    (feed.inbox / "plant.csv").symlink_to(feed.state.database)
    assert status(feed)["n_skipped"] == 1


@pytest.mark.parametrize(
    "changes",
    [
        [(TWO, ONE)],
        [(ONE,), (TWO, ONE)],
        [(TWO,), (ONE, TWO)],
        [(TWO,), (ONE,), (ONE, TWO)],
        [(ONE,), (TWO,), (ONE,), (ONE, TWO)],
        [(source("other", "other.csv"),), (TWO, ONE)],
        [(replace(ONE, name="first"), TWO)],
        [(replace(TWO, name="second"), replace(ONE, name="first"))],
        [(replace(TWO, name="second"),), (ONE, replace(TWO, name="second"))],
    ],
)
def test_reordering_removing_and_renaming_hold_nothing_and_read_nothing_again(feed, started, changes):
    feed.write("plant.csv", HEADER + BAD + rows(1, 2))
    feed.read()
    for n, sources in enumerate(changes, 2):
        feed.configure(*sources)
        feed.append("plant.csv", rows(2 * n - 1, 2 * n))
        assert status(feed)["held"] == []
    assert (feed.read(), started) == (list(range(1, 2 * n + 1)), ["one", "two"])
    assert (feed.counts(), status(feed)["files"]) == ((2 * n, 0, 1), 1)


@pytest.mark.parametrize("name", ["one", "renamed"])
def test_a_source_that_is_added_reads_from_the_start_and_the_other_goes_on(feed, started, name):
    feed.configure(ONE)
    feed.write("plant.csv", HEADER + BAD + rows(1, 2) + rows(3).rstrip())
    feed.read()
    feed.configure(TWO, replace(ONE, name=name))
    assert (feed.read(), feed.notices(), started) == ([1, 2, 3], {}, ["one", "two"])
    assert (feed.counts(), feed.announced) == ((3, 0, 1), [1, 2])  # the last line is still unfinished


def test_a_source_that_is_added_gets_the_header_from_before_a_rotation(feed):
    feed.configure(ONE)
    feed.write("plant.csv", HEADER + rows(1, 2))
    feed.read()
    feed.write("plant.csv", rows(3, 4))
    feed.read()
    feed.configure(ONE, TWO)
    assert (feed.read(), feed.notices()) == ([1, 3, 4], {})


def test_what_a_removed_source_has_read_holds_no_file_of_the_other(feed):
    feed.write("plant.csv", HEADER + rows(1, 2))
    feed.read()
    feed.configure(TWO)
    feed.write("plant-copy.csv", HEADER + rows(1, 2, 4))
    assert (feed.read(), feed.notices()) == ([1, 2, 4], {})
    feed.importer.reimport()
    assert (feed.read(), feed.notices()) == ([1, 2, 4], {})
    feed.importer.reimport(["one"], missing="drop")
    assert feed.read() == [2, 4]


def test_a_file_that_passes_to_other_options_stays_held_when_it_is_shared(feed):
    feed.configure(source("old", "plant*.csv"))
    feed.write("plant.csv", HEADER + rows(1, 2, 3))
    feed.read()
    feed.configure(source("old", "old.csv"), ONE, TWO)
    assert "reimport" in feed.notices()["plant.csv"]
    feed.importer.reimport()
    assert (feed.notices(), feed.read()) == ({}, [1, 2, 3])


@pytest.mark.parametrize("names", [[], ["two"]])
def test_reimport_touches_only_its_source(feed, started, names):
    feed.write("plant.csv", HEADER + BAD + rows(1, 2))
    feed.read()
    feed.configure(ONE, source("two", "plant*.csv", where="line=2", event="line"))
    feed.append("plant.csv", rows(3, 4))
    assert (feed.read(), "reimport" in feed.notices()["plant.csv"]) == ([1, 2, 3], True)
    assert feed.importer.reimport(names).n_files == 1
    assert [row[1:3] for row in rows_of(feed.store.events())] == [("2", 2), ("2", 4), ("a", 1), ("a", 3)]
    assert (feed.notices(), feed.counts(), started) == ({}, (4, 0, 1), ["one", "two", "two"])
    assert feed.importer.reimport().n_files == 1


def test_a_file_is_pending_until_each_source_has_read_it(feed):
    feed.configure(ONE)
    feed.write("plant.csv", HEADER + rows(1, 2))
    feed.read()
    pending = PendingFiles(feed.inbox, [ONE, TWO])
    assert pending.remaining(feed.store) == ["plant.csv"]
    feed.configure(ONE, TWO)
    feed.read()
    assert pending.remaining(feed.store) == []
    assert PendingFiles(feed.inbox, [ONE, TWO, HEAT]).remaining(feed.store) == ["plant.csv"]


def test_a_forgotten_entity_stays_out_of_each_source(feed):
    feed.configure(ONE, HEAT, source("held", "plant*.csv", time="when"))
    feed.write("plant-alice.csv", HEADER + rows(1, 2, entity="alice"))
    feed.read()
    feed.store.forget("alice")
    feed.append("plant-alice.csv", rows(3, 4, entity="alice"))
    assert (feed.read(), status(feed)["readings"]) == ([], 0)
    with closing(sqlite3.connect(feed.state.database)) as store:
        assert "alice" not in "".join(store.iterdump())


class Log:
    """A file in an inbox, and what a program and its log rotation do to it."""

    def __init__(self, feed, name, delimiter):
        self.path = feed.inbox / name
        self.delimiter = delimiter

    def append(self, text):
        with self.path.open("a") as file:
            file.write(text.replace(",", self.delimiter))

    def cut(self, n_lines):
        kept = self.path.read_text().splitlines(keepends=True)[:n_lines]
        self.path.write_text("".join(kept))

    def rotate(self, how, number):
        rotated = self.path.with_name(f"{self.path.name}.{number}")
        if how == "rename":
            self.path.rename(rotated)
        elif how == "copy":
            rotated.write_bytes(self.path.read_bytes())
        elif how == "compress":
            rotated.with_name(f"{rotated.name}.gz").write_bytes(gzip.compress(self.path.read_bytes()))
            self.path.unlink()
        self.path.write_text("")


def contents(feed):
    feed.importer.run()
    stored = feed.store.status()
    counts = (stored.n_duplicates, stored.n_rejected, stored.n_provisional, stored.n_readings)
    rejects = sorted((each.line, each.text.replace(";", ",")) for each in feed.rejects())
    return rows_of(feed.store.events()), counts, rejects, len(feed.store.notices())


@pytest.mark.parametrize("seed", range(12))
def test_two_sources_on_one_file_give_what_two_copies_give(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(importer, "TURN_SECONDS", seed % 2)
    rng = random.Random(seed)
    sources = [ONE, rng.choice([TWO, HEAT])]
    feeds = []
    for name in ("shared", "copies"):
        (tmp_path / name).mkdir()
        feeds.append(Feed(tmp_path / name))
    shared, copies = feeds
    shared.configure(*sources)
    copies.configure(replace(sources[0], files=("a.csv",)), replace(sources[1], files=("b.csv",)))
    # The copies differ in their delimiter, so that neither is taken for the other after a rotation.
    logs = [Log(shared, "plant.csv", ","), Log(copies, "a.csv", ","), Log(copies, "b.csv", ";")]
    unwritten = HEADER
    for step in range(1, 60):
        action = rng.choice(["append"] * 5 + ["cut", "rotate", "restart"]) if step > 1 else "append"
        if action == "append":
            unwritten += rows(2 * step, 2 * step + 1) + BAD * (rng.random() < 0.2)
            n_written = len(unwritten) - rng.choice([0, rng.randrange(12)])
            for log in logs:
                log.append(unwritten[:n_written])
            unwritten = unwritten[n_written:]
        elif action == "cut":
            n_lines = rng.randrange(logs[0].path.read_text().count("\n") + 1)
            for log in logs:
                log.cut(n_lines)
            unwritten = "" if n_lines else HEADER
        elif action == "rotate":
            how = rng.choice(["rename", "copy", "compress", "truncate"])
            for log in logs:
                log.rotate(how, step)
            unwritten = HEADER
        else:
            shared.sources.reverse()
            for each in feeds:
                each.stop()
                each.start()
        if rng.random() < 0.6:
            assert contents(shared) == contents(copies), step
    assert contents(shared) == contents(copies)
    for each in feeds:
        each.stop()


@pytest.mark.parametrize("seed", range(8))
def test_sources_that_come_and_go_lose_nothing_and_double_nothing(feed, seed):
    rng = random.Random(seed)
    known = [ONE, TWO, source("idle", "plant*.csv", where="line=3")]
    log = Log(feed, "plant.csv", ",")
    log.append(HEADER)
    feed.read()
    for step in range(1, 31):
        log.append(rows(2 * step - 1, 2 * step) + f"m{step},a,never,1,0\n")
        if rng.random() < 0.3:
            log.rotate(rng.choice(["rename", "copy", "compress"]), step)
            log.append(HEADER)
        # One source stays, since a source that replaces all the others is taken for their new options.
        staying = rng.choice(feed.sources)
        sources = [each for each in known if each is staying or rng.random() < 0.4]
        rng.shuffle(sources)
        if step > 1 and rng.random() < 0.5:
            with feed.stopped():
                feed.sources = sources
        else:
            feed.configure(*(sources if step > 1 else known))
        assert feed.notices() == {}, step
    feed.configure(*known)
    assert (feed.read(), feed.counts()) == (list(range(1, 61)), (60, 0, 30))


def test_a_daemon_takes_a_second_source_and_survives_a_kill(site, cli):
    site.config.write_text(TOML)
    site.append(HEADER + rows(1, 2), "plant.csv")
    site.start("--config", site.config)
    site.reload(TOML + SENSORS)
    until(lambda: site.status()["readings"] == 2)
    site.append(rows(*range(3, 20_001)), "plant.csv")
    site.stop(signal.SIGKILL)
    site.start("--config", site.config)
    cli("reimport", "--state", site.state, "--source", "sensors")
    found = site.settled()
    expected = {"files": 1, "held": [], "events": 39_999, "readings": 20_000, "duplicates": 0}
    assert {name: found[name] for name in expected} == expected


def test_check_tries_each_source_and_names_one_that_gets_nothing(site, cli):
    site.config.write_text(TOML + SENSORS + "[sources.wide]\nfiles = '*.csv'")
    site.append(HEADER + rows(1, 2), "plant.csv")
    said = cli("check", "--config", site.config).stdout
    assert "source alarms: plant.csv can be read (its first 2 rows give events: 2, readings: 0" in said
    assert "source sensors: plant.csv can be read (its first 2 rows give events: 0, readings: 2" in said
    assert "source wide: gets no file: all that match *.csv go to alarms" in said


def test_a_question_reads_a_file_with_each_source_and_counts_an_event_once(site):
    site.config.write_text(TOML + SENSORS + "[sources.again]\nfiles = 'plant*.csv'\nwhere = 'line=1'")
    path = site.append(HEADER + rows(1, 2, 3), "plant.csv")
    site.once("--config", site.config)
    options = {"min_count": 1, "count_by": "occurrences"}
    of_file = {each.events: each.count for each in farpam.mine(path, config=site.config, **options)}
    of_store = {each.events: each.count for each in farpam.mine(state=site.state, **options)}
    assert (of_file, of_file["a",]) == (of_store, 3)


def test_a_pipe_is_refused_if_several_sources_would_read_it(site, cli):
    site.config.write_text("[sources.a]\nfiles = '*'\n[sources.b]\nfiles = '*'")
    assert "only once" in cli("events", "--config", site.config, "-", status=2).stderr
