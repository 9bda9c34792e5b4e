"""The store against a set of rows: its tables, change log, checkpoint and retention."""

import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from farpam_core.errors import InputError, OptionError
from farpam_core.messages import Message
from farpam_core.times import TICKS, Duration
from farpam_storage import checkpoint
from farpam_storage.checkpoint import Checkpoint
from farpam_storage.formats.batch import Batch, Reject
from farpam_storage.replica import load_events
from farpam_storage.state import LockedError, NewerVersionError, State, StateError
from farpam_storage.store import buckets, log, schema
from farpam_storage.store.reader import Reader
from farpam_storage.store.upkeep import retention
from farpam_storage.store.writer import Store
from feeds import HEADER, feed_in, lines, rows_of, source
from samples import events_of, random_rows

DAY = 86_400


@pytest.fixture
def feed(tmp_path):
    yield from feed_in(tmp_path)


def post(store, rows, dated=False):
    return store.post(source(), Batch(events_of(rows, dated)))


def points(times, entity="m"):
    return [(entity, "a", time, time, "") for time in times]


def retain(store, period):
    while store.retain(period and Duration.parse(period)):
        pass


@pytest.mark.parametrize("seed", range(6))
def test_the_tables_the_log_and_the_checkpoint_follow_a_set(feed, monkeypatch, seed):
    monkeypatch.setattr(buckets, "BUCKET_EVENTS", 16)
    monkeypatch.setattr(log, "LEAST_KEPT", 1500)
    rng, store, saved = random.Random(seed), feed.store, Checkpoint(feed.state)
    given, copy, position = set(), set(), 0
    for turn in range(60):
        rows = random_rows(rng, 3, 12, "abc", span=12, widest=seed % 3)
        shift = rng.choice([turn * 3, turn * 3, rng.randint(0, turn * 3)])
        rows = [(e, label, a + shift, b + shift, id * (seed % 2)) for e, label, a, b, id in rows]
        origin, before = rng.choice([1, 2, -1]), {row for row, _ in given}
        with store.transaction():
            if rng.random() < 0.7:
                assert store.add(Batch(events_of(rows)), source(), origin).n_new == len(set(rows) - before)
                given |= {(row, origin) for row in rows}
            else:
                rows += rng.sample(sorted(before), len(before) // 3)
                store.table.withdraw(events_of(rows), origin)
                given -= {(row, origin) for row in rows}
        expected = sorted({row for row, _ in given})
        assert (rows_of(store.events()), store.n_events()) == (expected, len(expected))
        since, entity = rng.randint(0, turn * 3), rng.choice(["e0", "nobody"])
        later = [row for row in expected if row[2] + row[3] >= 2 * since]
        assert rows_of(store.events(since * TICKS, entity)) == [row for row in later if row[0] == entity]
        assert rows_of(load_events(store, "default", since * TICKS)) == later
        if rng.random() < 0.2:
            saved.save(store.events(since * TICKS), store.position(), since * TICKS)
        if rng.random() < 0.2:
            if changes := store.changes(position):
                added, removed = set(rows_of(changes.added)), set(rows_of(changes.removed))
                assert not added & removed
                assert sorted(copy - removed | added) == expected
            copy, position = set(expected), store.position()
    assert store.value("SELECT count(*) FROM stretches") > 3


def test_a_post_counts_its_rows_and_may_be_retried(feed):
    batch = Batch(events_of(points([1, 2, 2])), rejects=[Reject(4, "x", "it is bad")])
    first, again = feed.store.post(source(), batch), feed.store.post(source(), batch)
    assert [(each.n_new, each.n_duplicates, each.n_rejected) for each in (first, again)] == [
        (2, 1, 1),
        (0, 3, 1),
    ]
    assert (feed.counts(), feed.announced) == ((2, 4, 1), [1, 2])
    with pytest.raises(InputError, match="plain numbers"):
        post(feed.store, points([3]), dated=True)


def test_the_kind_of_time_is_known_once_something_is_stored(feed):
    n_writes = feed.store.n_writes()
    assert feed.store.kind_of_time() is None
    assert feed.store.n_writes() == n_writes
    post(feed.store, points([1]))
    assert feed.store.kind_of_time() is False
    assert feed.store.n_writes() > n_writes


def test_the_writer_gives_back_the_fields_of_a_reason_that_is_stored_as_text(feed):
    feed.write("a.csv", "no,columns\n1,2\n")
    feed.read()
    reason = Message("there is no column {name!r}", name="secret")
    feed.store.query("UPDATE places SET reason = ?", [str(reason)])
    assert not isinstance(feed.store.notices()[0].reason, Message)
    feed.store.remember_reason(reason)
    assert feed.store.notices()[0].reason.without_data() == "there is no column ..."
    with Reader(feed.state) as reader:
        assert reader.notices() == feed.store.notices()


def test_any_text_is_kept_as_it_is(feed):
    names = ["007", "7", "7.0", "NA", "a'); DROP TABLE events; --", '"', "a\0b", "a\0c", "é", "😀", " "]
    rows = [(name, name, 1, 1, name) for name in names]
    post(feed.store, rows)
    with feed.stopped():
        pass
    assert post(feed.store, rows).n_new == 0
    assert rows_of(feed.store.events()) == sorted(rows)


def test_a_failed_transaction_leaves_nothing(feed):
    def fail(events):
        raise RuntimeError

    feed.store.on_added.append(fail)
    with pytest.raises(RuntimeError):
        post(feed.store, points(range(20_000)))
    feed.store.on_added.pop()
    assert (feed.store.position(), post(feed.store, points([1])).n_new) == (0, 1)
    assert rows_of(feed.store.events()) == points([1])


def test_the_view_can_be_read_with_sql(feed):
    feed.write("a.csv", HEADER + "007,on,1969-12-31 23:59:59.25\nm,off,2026-01-31T06:00:00+01:00")
    feed.read()
    with closing(sqlite3.connect(f"file:{feed.state.database}?mode=ro", uri=True)) as connection:
        assert connection.execute("SELECT * FROM events ORDER BY earliest").fetchall() == [
            ("007", "on", *["1969-12-31T23:59:59.250000Z"] * 2, None, "default", 0),
            ("m", "off", *["2026-01-31T05:00:00.000000Z"] * 2, None, "default", 1),
        ]


@pytest.mark.parametrize("is_backwards", [False, True])
@pytest.mark.parametrize("later", [[10**9], range(10**9, 10**9 + 3000)], ids=["a stray", "a live feed"])
def test_events_stay_on_few_pages_whatever_lies_later(feed, later, is_backwards):
    post(feed.store, points(later))
    for start in sorted(range(0, 60_000, 3000), reverse=is_backwards):
        post(feed.store, [(f"e{time % 100}", "a", time, time, "") for time in range(start, start + 3000)])
    assert feed.store.value("SELECT max(n_events) FROM stretches") <= buckets.BUCKET_EVENTS + 1
    assert feed.store.value("SELECT count(*) FROM stretches") <= 25


def test_the_log_is_pruned_and_then_says_to_reload(feed, monkeypatch):
    monkeypatch.setattr(log, "LEAST_KEPT", 1000)
    positions = [post(feed.store, points([n])) and feed.store.position() for n in range(30)]
    assert feed.store.value("SELECT count(*) FROM changes") <= 11
    assert feed.store.changes(positions[0]) is None
    assert feed.store.changes(positions[-1] + 1) is None
    assert rows_of(feed.store.changes(positions[-3]).added) == points([28, 29])


def test_a_checkpoint_is_used_when_sound_and_passed_over_when_not(feed, monkeypatch):
    monkeypatch.setattr(checkpoint, "LEAST_EVENTS", 2)
    saved = Checkpoint(feed.state)
    post(feed.store, points([1, 2]))
    assert saved.is_due(feed.store)
    saved.save(feed.store.events(), feed.store.position())
    post(feed.store, points([3]))
    assert not saved.is_due(feed.store)
    with monkeypatch.context() as patch:
        patch.delattr(Reader, "events")
        assert rows_of(load_events(feed.store, "default")) == points([1, 2, 3])
    saved.path.write_bytes(saved.path.read_bytes()[:-1] + b"\7")
    assert rows_of(load_events(feed.store, "default")) == points([1, 2, 3])


def test_retention_goes_by_the_tenth_latest_time_that_is_not_in_the_future(feed, monkeypatch):
    monkeypatch.setattr(buckets, "BUCKET_EVENTS", 16)
    monkeypatch.setattr(retention, "_EVENTS_AT_ONCE", 20)
    feed.configure(source(time_unit="s"))
    future = int(time.time()) + 20_000 * DAY
    old = HEADER + lines([0], "retired") + lines(range(0, 100 * DAY, DAY)) + lines([future])
    feed.write("a.csv", old)
    feed.read()
    position = feed.store.position()
    retain(feed.store, "2d")
    kept = [*range(88 * DAY, 100 * DAY, DAY), future]
    assert (feed.read(), len(feed.store.changes(position).removed)) == (kept, 89)
    assert feed.store.query("SELECT name FROM entities") == [("m",)]
    with feed.stopped():
        feed.write("a.csv", old.replace("retired", "renamed"))
        feed.write("copy.csv", old)
    assert feed.read() == kept
    with pytest.raises(OptionError, match="needs a unit"):
        retain(feed.store, "2")
    retain(feed.store, None)
    feed.write("history.csv", HEADER + lines([5]))
    assert feed.read() == [5, *kept]


STRAYS = {
    "one": [10**9],
    "one within the span": [1900],
    "a marker in many rows": [10**9] * 3000,
    "scattered": range(10**6, 41 * 10**6, 10**6),
    "a machine with a wrong clock": range(10**9, 10**9 + 900),
}


@pytest.mark.parametrize("strays", STRAYS.values(), ids=STRAYS)
@pytest.mark.parametrize("are_readings", [False, True])
def test_stray_times_expire_nothing(feed, strays, are_readings):
    feed.configure(source(value="v", levels=5) if are_readings else source(id="v"))
    rows = [f"m,a,{time},{10 + n}\n" for n, time in enumerate([*range(1000), *strays, 1000])]
    feed.write("a.csv", "entity,event,time,v\n" + "".join(rows[:-1]))
    feed.read()
    retain(feed.store, "1000")
    feed.append("a.csv", rows[-1])
    feed.read()
    status = feed.store.status()
    assert status.n_events + status.n_readings == len(rows)


def test_a_clock_that_jumps_past_stray_dates_expires_nothing(feed, monkeypatch):
    feed.configure(source(time_unit="s"))
    now = int(time.time())
    times = [*range(now - 1000, now), *range(now + 900 * DAY, now + 940 * DAY, DAY)]
    feed.write("a.csv", HEADER + lines(times))
    feed.read()
    monkeypatch.setattr(time, "time_ns", lambda: (now + 1000 * DAY) * 10**9)
    retain(feed.store, "1d")
    assert feed.read() == times


@pytest.mark.parametrize(("unit", "n_needed"), [("s", 53), (None, 1001)])
def test_a_feed_that_goes_on_after_a_long_pause_is_followed(feed, unit, n_needed):
    feed.configure(source(time_unit=unit))
    later = range(10**6, 10**6 + n_needed)
    feed.write("a.csv", HEADER + lines([*range(1000), *later[:-1]]))
    for n_events in (1000 + n_needed - 1, n_needed):
        feed.read()
        retain(feed.store, f"2000{unit or ''}")
        assert feed.store.n_events() == n_events
        feed.append("a.csv", lines(later[-1:]))


def test_a_steady_feed_keeps_a_twentieth_more_than_asked(feed):
    feed.write("a.csv", HEADER + lines(range(60_000)))
    feed.read()
    retain(feed.store, "1900")
    assert feed.read() == list(range(59_899 - 1900, 60_000))  # 101 of these 2,001 have reached 59,899


def test_expired_rows_leave_the_log_the_checkpoints_and_the_rejects(feed, monkeypatch):
    feed.configure(source(time_unit="s"))
    feed.write("a.csv", HEADER + lines([0, "never", *range(9 * DAY, 9 * DAY + 10)]))
    feed.read()
    saved = Checkpoint(feed.state)
    saved.save(feed.store.events(), feed.store.position())
    retain(feed.store, "2d")
    position = feed.store.position()
    with Reader(feed.state) as reader:
        version = reader.value("PRAGMA data_version")
        retain(feed.store, "2d")
        assert reader.value("PRAGMA data_version") == version
    later = time.time() + 3 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    monkeypatch.setattr(time, "time_ns", lambda: int(later * 10**9))
    retain(feed.store, "2d")
    assert (feed.counts(), feed.store.position(), saved.path.exists()) == ((10, 0, 0), position, False)
    assert feed.store.query("SELECT events FROM changes") == [(None,)]


def test_retention_takes_readings_too(feed):
    feed.configure(source(entity="@none", signal="heat", levels=5))
    feed.write("a.csv", "time,heat\n" + "".join(f"{10 * n},{n % 2 * 10}\n" for n in range(20)))
    feed.read()
    retain(feed.store, "30")
    assert (feed.read(), feed.store.status().n_readings) == (list(range(125, 190, 10)), 8)
    feed.append("a.csv", "".join(f"{time},10\n" for time in range(200, 300)))
    feed.read()
    retain(feed.store, "30")
    assert (feed.read(), feed.store.status().n_readings) == ([], 40)


def test_there_is_one_writer_and_the_state_is_private(feed):
    feed.state.folder.chmod(0o755)
    with feed.stopped():
        assert not feed.state.is_locked()
    post(feed.store, points([1]))
    Checkpoint(feed.state).save(feed.store.events(), feed.store.position())
    assert feed.state.is_locked()
    with pytest.raises(LockedError):
        Store(feed.state)
    assert {path.stat().st_mode & 0o077 for path in [feed.state.folder, *feed.state.folder.rglob("*")]} == {0}


def test_a_folder_that_holds_other_things_keeps_its_mode(tmp_path):
    (tmp_path / "inbox").mkdir()
    for folder in (tmp_path, tmp_path / "inbox"):
        folder.chmod(0o755)
    Store(State(tmp_path)).close()
    assert [path.stat().st_mode & 0o777 for path in (tmp_path, tmp_path / "farpam.db")] == [0o755, 0o600]


def test_a_store_is_migrated_forward_and_a_newer_one_is_refused(feed, monkeypatch):
    def add_notes(connection):
        connection.execute("CREATE TABLE notes (text)")

    post(feed.store, points([1]))
    with monkeypatch.context() as patch, feed.stopped():
        patch.setattr(schema, "STEPS", [*schema.STEPS, add_notes])
        before = feed.state.database.read_bytes()
        with Reader(feed.state) as reader:
            assert (reader.n_events(), reader.query("SELECT * FROM notes")) == (1, [])
        assert feed.state.database.read_bytes() == before
    assert (feed.read(), feed.store.query("SELECT * FROM notes")) == ([1], [])
    feed.stop()
    for kind in (Reader, Store):
        with pytest.raises(NewerVersionError, match=r"farpam\.db is from a newer version"):
            kind(feed.state)


def test_a_missing_or_foreign_store_is_named(tmp_path):
    state = State(tmp_path)
    with pytest.raises(StateError, match="there is no store"):
        Reader(state)
    with closing(sqlite3.connect(state.database)) as connection:
        connection.execute("CREATE TABLE mine (x)")
    with pytest.raises(StateError, match="not a farpam store"):
        Store(state)


def test_reading_and_reopening_import_nothing_heavy(feed):
    feed.stop()
    script = """
import pathlib, sys
from farpam_storage import checkpoint, snapshots, state
from farpam_storage.store import writer
writer.Store(state.State(pathlib.Path(sys.argv[1]))).status()
print(sorted({"pyarrow", "scipy", "sqlite_utils"} & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", script, feed.state.folder], text=True) == "[]\n"
