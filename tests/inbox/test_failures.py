"""A file that cannot be imported is held, is not read again and again, and does not stop the others."""

import errno
import gzip
import os
import signal
import subprocess
import sys

import pytest

from daemons import PATIENCE
from farpam_core.messages import Message
from farpam_storage.inbox import crash_log, importer, tailer
from farpam_storage.state import DiskError
from feeds import HEADER, feed_in, lines, source

#: Over two pieces.
MANY_ROWS = HEADER + lines(range(25_000), entity="m" * 200)


@pytest.fixture
def feed(tmp_path, monkeypatch):
    monkeypatch.setattr(importer, "TURN_SECONDS", 0)
    yield from feed_in(tmp_path)


@pytest.fixture
def opened(monkeypatch):
    """The paths, each time that one is read."""
    paths = []

    def pieces_of(store, content, path, *rest, real=tailer.pieces_of):
        paths.append(path)
        return real(store, content, path, *rest)

    monkeypatch.setattr(tailer, "pieces_of", pieces_of)
    return paths


def catch_up(feed):
    feed.importer.scan()
    assert not all(feed.importer.step() for _ in range(200))


def refuse(feed, entity, error):
    def listener(events):
        if entity in events.entity.tolist():
            raise error

    feed.store.on_added.append(listener)


BROKEN_LATE = {
    "cut.csv.gz": lambda: gzip.compress(MANY_ROWS.encode(), 1)[:-20],
    "checksum.csv.gz": lambda: gzip.compress(MANY_ROWS.encode(), 1)[:-8] + b"12345678",
    "cut.jsonl.gz": lambda: gzip.compress(
        "".join(f'{{"entity":"{"m" * 200}","event":"a","time":{n}}}\n' for n in range(25_000)).encode(), 1
    )[:-20],
}


@pytest.mark.parametrize("name", BROKEN_LATE)
def test_a_file_that_is_held_after_some_pieces_is_read_once(feed, opened, name):
    feed.write(name, BROKEN_LATE[name]())
    for n in range(3):
        feed.write(f"{n}.csv", HEADER + lines([n], "other"))
        catch_up(feed)
    assert feed.notices()[name].startswith("held")
    assert (opened.count(name), len(feed.store.events(entity="other"))) == (1, 3)
    assert feed.store.n_events() > 3


def test_a_disk_that_fails_late_in_a_file_is_tried_again_only_at_the_next_scan(feed, monkeypatch):
    def failing(*arguments, real=tailer.pieces_of):
        yield from real(*arguments)
        raise OSError(errno.EIO, "Input/output error")

    feed.write("a.csv.gz", MANY_ROWS)
    with monkeypatch.context() as patch:
        patch.setattr(tailer, "pieces_of", failing)
        catch_up(feed)
    assert feed.store.notices()[0].kind == "skipped"
    assert (feed.notices(), feed.counts()) == ({}, (25_000, 0, 0))


@pytest.mark.parametrize("last_row", ["poison,a,7\n", "poison,a,7"], ids=["finished", "unfinished"])
def test_a_file_whose_rows_make_the_store_fail_is_held_alone(feed, monkeypatch, last_row):
    def add(batch, *rest, real=feed.store.add):
        added = real(batch, *rest)
        if "poison" in batch.events.entity.tolist():
            raise OverflowError
        return added

    monkeypatch.setattr(importer, "TURN_SECONDS", 1)
    for n in range(5):
        feed.write(f"{n}.csv", HEADER + lines([n]))
    feed.write("2b.csv", HEADER + last_row)
    with monkeypatch.context() as patch:
        patch.setattr(feed.store, "add", add)
        catch_up(feed)
        assert list(feed.notices()) == ["2b.csv"]
        assert "OverflowError" in feed.notices()["2b.csv"]
        feed.append("2b.csv", "\n" + lines([8, "never"]))
        feed.append("3.csv", lines([9]))
        assert (feed.read(), feed.counts()) == ([0, 1, 2, 3, 4, 9], (6, 0, 0))
    os.utime(feed.inbox / "2b.csv", (0, 0))
    assert (feed.notices(), feed.counts()) == ({}, (8, 0, 1))


def test_a_full_disk_holds_no_file(feed):
    feed.write("a.csv", HEADER + lines([1]))
    refuse(feed, "m", DiskError("full"))
    for _ in range(3):
        with pytest.raises(DiskError):
            feed.read()
    feed.store.on_added.pop()
    assert (feed.read(), feed.notices()) == ([1], {})


def test_a_file_that_the_options_do_not_suit_does_not_hold_its_source(feed):
    feed.configure(source(entity="@none", signal="heat", levels=5, max_hole="1h"))
    feed.write("a.csv", "time,heat\n0,0\n10,10\n")
    feed.write("b.csv", "time,heat\n1970-01-01 00:00,0\n1970-01-01 00:10,10\n")
    assert (list(feed.notices()), feed.read()) == (["a.csv"], [300])


def test_reasons_keep_their_fields_for_the_log_even_after_a_restart(feed):
    feed.write("a.csv", "secret,secrets\n1,2\n")
    feed.write("notes.md", "")
    for _ in range(2):
        feed.importer.run()
        reasons = held(feed)
        assert all(isinstance(reason, Message) for reason in reasons.values())
        assert "secret" in reasons["a.csv"]
        assert "secret" not in reasons["a.csv"].without_data()
        assert reasons["notes.md"].with_options(lambda option: option.name.upper()).endswith("INPUT_FORMAT")
        with feed.stopped():
            pass


#: Run at the start of every process. It kills one that reads or stores the entity "fatal", as it is told to.
KILLER = """
import os, signal
from farpam_storage.formats.inputs import pieces
from farpam_storage.store.writer import Store

def kill_on(batch, stage):
    if os.environ["KILL_IN"] == stage and "fatal" in batch.events.entity.tolist():
        os.kill(os.getpid(), signal.SIGKILL)

def convert(*arguments, real=pieces.convert):
    batch = real(*arguments)
    kill_on(batch, "reading")
    return batch

def add(store, batch, *rest, real=Store.add):
    kill_on(batch, "storing")
    return real(store, batch, *rest)

pieces.convert = convert
Store.add = add
"""
IMPORT = """
import sys
from pathlib import Path
from farpam_storage.inbox.importer import Importer
from farpam_storage.sources import Source
from farpam_storage.state import State
from farpam_storage.store.writer import Store

Importer(Store(State(Path(sys.argv[2]))), Path(sys.argv[1]), [Source()]).run()
"""


@pytest.fixture
def dies(feed, tmp_path):
    """Imports three files in another process, and says whether it was killed."""
    (tmp_path / "sitecustomize.py").write_text(KILLER)
    for name, entity in (("a.csv", "first"), ("b.csv", "fatal"), ("c.csv", "last")):
        feed.write(name, HEADER + lines([1], entity))

    def run(stage):
        search_path = os.pathsep.join([str(tmp_path), *sys.path])
        environment = os.environ | {"PYTHONPATH": search_path, "KILL_IN": stage}
        with feed.stopped():
            command = [sys.executable, "-c", IMPORT, feed.inbox, feed.state.folder]
            status = subprocess.run(command, env=environment, timeout=PATIENCE).returncode
        assert status in (0, -signal.SIGKILL)
        return status != 0

    return run


def held(feed):
    return {notice.file: notice.reason for notice in feed.store.notices()}


def test_a_file_that_kills_its_reader_is_held_at_the_next_start(feed, dies):
    assert [dies("reading") for _ in range(3)] == [True, False, False]
    assert (list(held(feed)), feed.store.n_events()) == (["b.csv"], 2)
    assert "kills the process" in held(feed)["b.csv"]


def test_a_file_is_not_held_for_a_kill_that_it_did_not_cause(feed, dies):
    assert dies("reading")
    assert (feed.counts(), held(feed)) == ((3, 0, 0), {})
    assert not crash_log.CrashLog(feed.state.folder).n_crashes


def test_a_file_that_kills_the_writer_is_held_in_the_end(feed, dies):
    assert not all(dies("storing") for _ in range(2 * crash_log.MOST_CRASHES))
    feed.append("b.csv", lines([2]))
    assert (feed.counts(), list(held(feed))) == ((2, 0, 0), ["b.csv"])
    os.utime(feed.inbox / "b.csv", (0, 0))
    assert (feed.counts(), held(feed)) == ((4, 0, 0), {})
