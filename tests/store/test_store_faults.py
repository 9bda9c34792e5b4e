"""Forgetting, backups, and what the store does when its disk or its process fails."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from farpam_storage.checkpoint import Checkpoint
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import DamagedError, DiskError, LockedError, State, StateError
from farpam_storage.store.reader import Reader
from farpam_storage.store.upkeep import scrubbing
from farpam_storage.store.upkeep.backup import backup, restore
from farpam_storage.store.writer import Store
from feeds import HEADER, feed_in, lines, rows_of, source
from samples import events_of

pytestmark = pytest.mark.unchecked

#: Its letters are searched for in every byte, so they are too many for a hash to hold by chance.
NAME = "Patient Zqxjk-4711"


@pytest.fixture
def feed(tmp_path):
    yield from feed_in(tmp_path)


def files_with(folder, text):
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def test_an_entity_is_forgotten_down_to_the_bytes_and_stays_out(feed):
    feed.configure(
        source("heat", "heat.csv", signal="heat", levels=5),
        source("named", "named/*", entity="@file"),
        source(id="note"),
    )
    header, rng = "entity,event,time,note\n", random.Random(1)
    feed.write("a.csv", header + f"{NAME},rare Zqxjk disease,1,Zqxjk note\n{NAME},a,never,\nother,a,never,\n")
    for start in range(0, 6000, 500):
        names = rng.choices([NAME, *(f"other {n}" for n in range(500))], [100] + [1] * 500, k=500)
        feed.append("a.csv", "".join(f"{name},a,{start + n},\n" for n, name in enumerate(names)))
        feed.read()
    feed.append("a.csv", f"{NAME},a,7,")
    feed.write("heat.csv", f"entity,time,heat\n{NAME},0,0\n{NAME},10,10\nother,0,0\nother,10,10\n")
    feed.write(f"named/{NAME}.csv", "event,time\nb,1\nb,never\n")
    feed.write(f"named/{NAME}.tsv", "no\tcolumns\n1\t2\n")
    feed.read()
    saved, position, before = Checkpoint(feed.state), feed.store.position(), feed.store.events()
    saved.save(before, position)
    others = [row for row in rows_of(before) if row[0] != NAME]
    assert len(files_with(feed.state.folder, "Zqxjk")) >= 2

    with Reader(feed.state) as reader:
        assert feed.store.forget(NAME) == len(before) - len(others)
        assert reader.changes(position) is None
    saved.save(before, position)
    assert (files_with(feed.state.folder, "Zqxjk"), rows_of(feed.store.events())) == ([], others)
    assert [reject.text for reject in feed.rejects()] == ["other,a,never,"]

    feed.append("a.csv", f"x\n{NAME},a,never again,\n")
    shutil.copytree(feed.inbox, feed.inbox.with_name("copy")).rename(feed.inbox / "copy")
    feed.read()
    with feed.stopped():
        pass
    feed.importer.reimport()
    assert (files_with(feed.state.folder, "Zqxjk"), rows_of(feed.store.events())) == ([], others)


def test_forgetting_a_short_name_spares_the_rejects_of_others(feed):
    feed.write("a.csv", HEADER + "7,a,never\n17,a,never\n7,a,1\n007,a,1\n")
    feed.read()
    assert (feed.store.forget("7"), feed.store.forget("nobody")) == (1, 0)
    assert ([reject.text for reject in feed.rejects()], feed.store.n_events()) == (["17,a,never"], 1)


def test_forgetting_that_is_cut_short_is_finished_on_the_next_start(feed, monkeypatch):
    feed.write("a.csv", HEADER + lines([1], NAME))
    feed.read()
    Checkpoint(feed.state).save(feed.store.events(), feed.store.position())
    with feed.stopped(), monkeypatch.context() as patch, Store(feed.state) as store:
        patch.setattr(scrubbing, "scrub", lambda store: None)
        store.forget(NAME)
        assert files_with(feed.state.folder, NAME)
    assert files_with(feed.state.folder, NAME) == []


def test_forgetting_says_so_if_a_reader_keeps_the_bytes_alive(feed):
    feed.write("a.csv", HEADER + lines([1], NAME))
    feed.read()
    feed.store.query("PRAGMA busy_timeout = 10")
    with Reader(feed.state) as reader, reader.consistent():
        reader.events()
        with pytest.raises(StateError, match="still there"):
            feed.store.forget(NAME)
    feed.store.forget(NAME)
    assert files_with(feed.state.folder, NAME) == []


def test_a_backup_of_a_running_store_is_restored_and_goes_on(feed, tmp_path):
    feed.write("a.csv", HEADER + lines([1, 1, "never"]) + lines([2], NAME))
    feed.read()
    feed.store.forget(NAME)
    file, status = tmp_path / "copy.db", feed.store.status()
    with feed.store.transaction():
        feed.store.query("DELETE FROM rejects")
        backup(feed.state, file)
    assert (file.stat().st_mode & 0o777, [path.name for path in tmp_path.glob("*copy*")]) == (
        0o600,
        ["copy.db"],
    )
    with pytest.raises(StateError, match="exists already"):
        backup(feed.state, file)
    feed.append("a.csv", lines([3]) + lines([4], NAME))
    feed.read()
    with feed.stopped():
        with pytest.raises(StateError, match="holds a store already"):
            restore(file, feed.state)
        feed.state = State(tmp_path / "restored")
        restore(file, feed.state)
    assert feed.store.status() == status
    assert (feed.read(), feed.counts()) == ([1, 3], (2, 1, 1))


#: Copies the folder $1 to a small disk at $2, spoils that with the command $3, and runs the rest.
ON_A_BAD_DISK = """
mount -t tmpfs -o size=4m none "$2" && cp -a "$1"/. "$2" && cd "$2" && sh -c "$3" && shift 3 && exec "$@"
"""
READ_AND_BACK_UP = """
import sys
from farpam.cli import cli
for command in (["status"], ["rejects"], ["alerts"], ["events"], ["backup", sys.argv[1]]):
    cli([*command, "--state", "."], standalone_mode=False)
"""
SPOILING = {"full": "! cat /dev/zero > filler", "read-only": 'mount -o remount,bind,ro "$PWD"'}


@pytest.mark.parametrize(
    ("disk", "history"),
    [("full", "stopped"), ("read-only", "stopped"), ("full", "killed"), ("read-only", "killed and older")],
)
def test_a_stopped_store_is_read_and_backed_up_on_a_bad_disk(feed, tmp_path, disk, history):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("cannot mount a tmpfs here")
    left, mounted, file = tmp_path / "left", tmp_path / "disk", tmp_path / "copy.db"
    mounted.mkdir()
    feed.write("a.csv", HEADER + lines([1, 2, "never"]))
    feed.read()
    if history == "stopped":
        feed.stop()
    if history == "killed and older":
        feed.store.query("PRAGMA user_version = 2")
    shutil.copytree(feed.state.folder, left, ignore=shutil.ignore_patterns("*-shm"))
    reading = [sys.executable, "-c", READ_AND_BACK_UP, file]
    ran = subprocess.run(
        ["unshare", "-rm", "sh", "-c", ON_A_BAD_DISK, "sh", left, mounted, SPOILING[disk], *reading],
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert "m,a,never" in ran.stdout
    restore(file, State(tmp_path / "restored"))
    with Reader(State(tmp_path / "restored")) as reader:
        assert len(reader.events()) == 2


def test_an_older_store_is_read_without_a_copy_of_its_events(feed):
    feed.write("a.csv", HEADER + lines(range(50_000)))
    feed.read()
    feed.store.query("PRAGMA user_version = 2")
    with Reader(feed.state) as reader:
        assert len(reader.events()) == 50_000
        assert reader.value("PRAGMA page_count") < feed.store.value("PRAGMA page_count") / 5


def test_no_writer_starts_beside_a_reader_that_cannot_keep_in_step_with_it(feed):
    with feed.stopped(), feed.state.writers_kept_out():
        assert not feed.state.is_locked()
        with pytest.raises(LockedError):
            Store(feed.state)


@pytest.mark.parametrize("damage", ["header", "middle", "cut short", "emptied"])
def test_a_damaged_store_is_refused_and_left_as_it_is(feed, tmp_path, damage):
    feed.write("a.csv", HEADER + lines(range(20_000)))
    feed.read()
    Snapshots(feed.state).publish(mine(feed.store.events(), MiningOptions(max_length=1)), 1)
    (root,) = feed.store.query("SELECT rootpage FROM sqlite_schema WHERE name = 'stored_events'")[0]
    feed.stop()
    data, page = feed.state.database.read_bytes(), (root - 1) * 4096
    data = {
        "header": b"x" * 100 + data[100:],
        "middle": data[:page] + b"x" * 4096 + data[page + 4096 :],
        "cut short": data[: len(data) // 2],
        "emptied": b"",
    }[damage]
    feed.state.database.write_bytes(data)
    for use in (
        Store,
        lambda state: Reader(state).events(),
        lambda state: backup(state, tmp_path / "copy.db"),
    ):
        with pytest.raises(DamagedError, match=r"farpam\.db is damaged"):
            use(feed.state)
    assert (feed.state.database.read_bytes(), list(tmp_path.glob("*copy*"))) == (data, [])
    assert not feed.state.is_locked()


@contextmanager
def files_limited_to(n_bytes):
    """Writes past this size fail in the kernel, much as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextmanager
def pages_limited(store):
    store.query("PRAGMA max_page_count = 1")
    yield
    store.query("PRAGMA max_page_count = 1000000")


@pytest.mark.parametrize(
    "limit", [lambda store: files_limited_to(300_000), pages_limited], ids=["file", "pages"]
)
def test_a_full_disk_loses_nothing_once_there_is_room_again(feed, limit):
    feed.write("a.csv", HEADER + lines([-1, "never"]) + "m,a,1")
    before = feed.counts()
    feed.append("a.csv", "00000\n" + lines(range(50_000)))
    with limit(feed.store):
        for _ in range(2):
            with pytest.raises(DiskError):
                feed.importer.run()
            status = feed.store.status()
            assert (status.n_events, status.n_duplicates, status.n_rejected) == before
    while feed.importer.step():
        pass
    assert (feed.store.n_events(), feed.counts()) == (50_002, (50_002, 0, 1))


def test_a_full_disk_leaves_the_last_snapshot(tmp_path):
    snapshots = Snapshots(State(tmp_path))
    result = mine(events_of([("m", label, 1, 1) for label in "abcdefg"]), MiningOptions(min_count=1))
    snapshots.publish(result, 1)
    with files_limited_to(1000), pytest.raises(DiskError):
        snapshots.publish(result, 2)
    assert (snapshots.load().info.position, len(list(snapshots.folder.iterdir()))) == (1, 1)


IMPORTING = """
import pathlib, sys
from farpam_storage.inbox.importer import Importer
from farpam_storage.sources import Source
from farpam_storage.state import State
from farpam_storage.store.writer import Store
importer = Importer(Store(State(pathlib.Path(sys.argv[1]))), pathlib.Path(sys.argv[2]), [Source()])
print(flush=True)
while True:
    importer.run()
"""


def test_killing_the_importer_loses_and_doubles_nothing(feed):
    rng = random.Random(1)
    text = HEADER + lines("never" if n % 1000 == 0 else n - (n % 1000 == 2) for n in range(120_000))
    cuts = [0, *sorted(rng.sample(range(len(text)), 239)), len(text)]
    with feed.stopped():
        for first in range(0, 240, 60):
            command = [sys.executable, "-c", IMPORTING, feed.state.folder, feed.inbox]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                assert process.stdout.readline()
                for n in range(first, first + 60):
                    feed.append("a.csv", text[cuts[n] : cuts[n + 1]])
                    time.sleep(rng.random() / 200)
                os.kill(process.pid, signal.SIGKILL)
    assert feed.counts() == (119_760, 120, 120)
