"""Tailing loses and doubles nothing, whatever is done to the files."""

import gzip
import io
import json
import os
import random
import shutil
import time

import msgpack
import pyarrow
import pyarrow.parquet
import pytest

from farpam_core.times import Duration
from farpam_storage.inbox import content, identifying, importer
from farpam_storage.inbox.pending import PendingFiles
from farpam_storage.store.reader import Reader
from feeds import HEADER, feed_in, lines, rows_of, source

BAD = "m,a,never\n"


@pytest.fixture
def feed(tmp_path):
    yield from feed_in(tmp_path)


def test_a_growing_file_is_read_once_and_never_changed(feed):
    path = feed.write("a.csv", HEADER + lines([1, 2, 2]) + BAD)
    assert feed.counts() == (2, 1, 1)
    feed.append("a.csv", lines([3]) + BAD)
    before = path.stat()
    assert feed.counts() == (3, 1, 2)
    assert [(each.file, each.line, each.text) for each in feed.rejects()] == [
        ("a.csv", 5, BAD.strip()),
        ("a.csv", 7, BAD.strip()),
    ]
    assert (path.stat().st_ctime_ns, os.listdir(feed.inbox)) == (before.st_ctime_ns, ["a.csv"])  # noqa: PTH208


def test_small_files_with_the_same_header(feed):
    for n in range(5):
        feed.write(f"{n}.csv", HEADER)
    assert feed.read() == []
    (feed.inbox / "0.csv").unlink()
    for n in range(1, 7):
        feed.write(f"{n}.csv", HEADER + lines([n]))
    assert (feed.read(), feed.counts()) == ([1, 2, 3, 4, 5, 6], (6, 0, 0))


def test_a_copied_file_is_reported_as_duplicates(feed):
    shutil.copy(feed.write("a.csv", HEADER + lines(range(9))), feed.inbox / "b.csv")
    assert feed.counts() == (9, 9, 0)


def test_a_reused_inode(feed):
    feed.write("a.csv", HEADER + lines([11, 12]))
    feed.read()
    feed.move("a.csv", "b.csv")
    feed.write("b.csv", HEADER + lines([21, 22, 23]))
    assert feed.read() == [11, 12, 21, 22, 23]


def test_truncation_then_growth_past_the_old_offset(feed):
    feed.write("a.csv", HEADER + lines([11, 12]))
    feed.read()
    feed.write("a.csv", HEADER + lines(range(20, 30)))
    assert (feed.read(), feed.counts()) == ([11, 12, *range(20, 30)], (12, 0, 0))


@pytest.mark.parametrize("n_rows", [3, 150_000])
def test_a_rewrite_of_the_same_size_and_time(feed, n_rows):
    times = list(range(100_000, 100_000 + n_rows))
    path = feed.write("a.csv", HEADER + BAD + lines([*times, times[0]]))
    before = path.stat()
    assert feed.counts() == (n_rows, 1, 1)
    times[n_rows // 2] = 999_999
    feed.write("a.csv", HEADER + BAD + lines([*times, times[0]]))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert feed.counts() == (n_rows + 1, 1, 1)


def test_a_rewrite_that_the_file_systems_clock_does_not_show(feed, monkeypatch, wait_until):
    coarse = time.time_ns() // 10**9 * 10**9
    monkeypatch.setattr(
        content.FileStamp, "of", lambda status: content.FileStamp(status.st_ino, status.st_size, 0, coarse)
    )
    monkeypatch.setattr(identifying.time, "time_ns", lambda: coarse + 1)
    feed.write("a.csv", HEADER + lines([1]))
    feed.read()
    feed.write("a.csv", HEADER + lines([2]))
    wait_until(lambda: feed.read() == [1, 2])


def test_an_edit_in_the_middle_of_a_large_file_that_also_grew(feed, wait_until):
    text = HEADER + lines(range(100_000, 250_000))
    feed.write("a.csv", text)
    feed.read()
    feed.append("a.csv", lines([1]))
    feed.read()
    feed.write("a.csv", text.replace("170000", "999999") + lines([1, 2]))
    wait_until(lambda: feed.counts() == (150_003, 0, 0))


def test_rename_rotation_with_a_writer_that_is_late_to_reopen(feed):
    feed.configure(source(files="*.csv"))
    feed.write("a.csv", HEADER + lines([1]) + BAD)
    for n in range(1, 4):
        feed.read()
        feed.append("a.csv", lines([10 * n]))
        for old in range(n - 1, 0, -1):
            feed.move(f"a.csv.{old}", f"a.csv.{old + 1}")
        feed.move("a.csv", "a.csv.1")
        feed.write("a.csv", HEADER + lines([10 * n + 1]))
        feed.read()
        feed.append("a.csv.1", lines([10 * n + 2]))
    assert (feed.read(), feed.counts()) == ([1, 10, 11, 12, 20, 21, 22, 30, 31, 32], (10, 0, 1))


@pytest.mark.parametrize("looks_in_between", [False, True])
def test_copytruncate(feed, looks_in_between):
    feed.write("a.csv", HEADER + lines([1, 2]) + BAD)
    feed.read()
    feed.append("a.csv", lines([3]))
    shutil.copy(feed.inbox / "a.csv", feed.inbox / "a.csv.1")
    if looks_in_between:
        feed.append("a.csv", lines([4]))
        feed.read()
    feed.write("a.csv", HEADER + lines([5]))
    expected = [1, 2, 3, 4, 5] if looks_in_between else [1, 2, 3, 5]
    assert (feed.read(), feed.counts()) == (expected, (len(expected), 0, 1))


@pytest.mark.parametrize("gap", [b"", b"\0" * 30], ids=["appending", "keeping its offset"])
def test_copytruncate_under_a_writer_that_writes_no_new_header(feed, gap):
    feed.write("a.csv", HEADER + lines([1, 2]))
    feed.read()
    shutil.copy(feed.inbox / "a.csv", feed.inbox / "a.csv.1")
    feed.write("a.csv", gap + lines([3, 4]).encode())
    assert (feed.read(), feed.counts()) == ([1, 2, 3, 4], (4, 0, 0))


@pytest.mark.parametrize("unread", [[], [3, 3]])
def test_rotation_and_gzip_while_stopped(feed, unread):
    text = HEADER + lines([1, 2, 2]) + BAD
    feed.write("a.csv", text)
    feed.read()
    with feed.stopped():
        feed.write("a.csv.2.gz", text + lines(unread))
        feed.write("a.csv.1.gz", HEADER + lines([4]))
        feed.write("a.csv", HEADER + lines([5]))
    counts = (5, 2, 1) if unread else (4, 1, 1)
    assert feed.counts() == counts
    feed.move("a.csv.2.gz", "a.csv.3.gz")
    feed.move("a.csv.1.gz", "a.csv.2.gz")
    assert feed.counts() == counts


def test_gzip_while_running(feed):
    text = HEADER + lines(range(5000)) + BAD
    feed.write("a.csv.1", text)
    zipped = gzip.compress(text.encode())
    for length in (0, 1, 5, len(zipped) // 2, len(zipped)):
        feed.write("a.csv.1.gz", zipped[:length])
        assert feed.counts() == (5000, 0, 1)
    (feed.inbox / "a.csv.1").unlink()
    assert (feed.counts(), feed.notices()) == ((5000, 0, 1), {})


def test_a_gzip_that_arrives_slowly(feed):
    zipped = gzip.compress((HEADER + BAD + lines(range(400_000))).encode(), 1)
    feed.write("a.csv.gz", zipped[: len(zipped) * 3 // 4])
    assert feed.notices()["a.csv.gz"].startswith("held")
    feed.write("a.csv.gz", zipped)
    assert (feed.counts(), feed.notices()) == ((400_000, 0, 1), {})


def as_parquet(rows):
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), file := io.BytesIO())
    return file.getvalue()


WRITERS = {
    "a.jsonl": lambda rows: "".join(json.dumps(row) + "\n" for row in rows).encode(),
    "a.json": lambda rows: json.dumps(rows, indent=1).encode(),
    "a.msgpack": lambda rows: b"".join(map(msgpack.packb, rows)),
    "a.parquet": as_parquet,
    "utf16.csv": lambda rows: (HEADER + lines(row["time"] for row in rows)).encode("utf-16"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_other_formats_seen_half_written_and_then_longer(feed, name):
    feed.configure(source(encoding="utf-16" if "16" in name else None))
    rows = [{"entity": "m", "event": "a", "time": time} for time in (1000, 1000, 2000, 3000, 0)]
    for n_rows in (3, 5):
        data = WRITERS[name](rows[:n_rows])
        for length in range(len(data) - 24, len(data) + 1):
            feed.write(name, data[:length])
            feed.read()
    assert (feed.read(), feed.counts(), feed.notices()) == ([0, 1000, 2000, 3000], (4, 1, 0), {})


def test_rsyncs_dot_files_and_renames(feed):
    feed.write("a.csv", HEADER + lines([1]) + BAD)
    feed.write(".a.csv.Xy12", HEADER + lines([1]) + BAD + "m,a,2")
    feed.write(".~tmp~/b.csv", HEADER + lines([7]))
    assert (feed.read(), feed.notices()) == ([1], {})
    feed.append(".a.csv.Xy12", "00\n")
    feed.move(".a.csv.Xy12", "a.csv")
    assert (feed.read(), feed.counts()) == ([1, 200], (2, 0, 1))


def test_subfolders_moved_in_and_around(feed):
    feed.write("../outside/deep/a.csv", HEADER + lines([1]) + BAD)
    feed.move("../outside", "day1")
    assert feed.counts() == (1, 0, 1)
    feed.move("day1", "archive")
    assert feed.counts() == (1, 0, 1)


def test_the_inbox_is_briefly_missing_and_then_replaced(feed):
    feed.write("a.csv", HEADER + BAD + "m,a,1")
    feed.read()
    away = feed.inbox.rename(feed.inbox.with_name("away"))
    assert "cannot be read" in feed.notices()["."]
    assert feed.announced == []
    shutil.copytree(away, feed.inbox)
    feed.append("a.csv", "0\n")
    assert (feed.read(), feed.counts(), feed.notices()) == ([10], (1, 0, 1), {})


def test_twenty_thousand_files_at_once_do_not_hold_up_a_live_one(feed):
    feed.write("live.csv", HEADER + lines([1], "live"))
    feed.read()
    for n in range(20_000):
        (feed.inbox / f"{n}.csv").write_text(HEADER + lines([n]))
    feed.importer.scan()
    feed.importer.step()
    feed.importer.scan([feed.append("live.csv", lines([2], "live"))])
    assert feed.importer.step()
    assert len(feed.store.events(entity="live")) == 2
    assert feed.counts() == (20_002, 0, 0)


def test_a_bulk_file_does_not_hold_up_others(feed, monkeypatch):
    monkeypatch.setattr(importer, "TURN_SECONDS", 0)
    feed.write("bulk.csv", HEADER + lines(range(700_000)))
    feed.importer.step()
    feed.write("new.csv", HEADER + lines([1], "new"))
    feed.importer.scan()
    assert feed.importer.step()
    assert len(feed.store.events(entity="new")) == 1
    assert feed.store.n_events() < 700_000
    (feed.inbox / "bulk.csv").unlink()
    assert feed.counts() == (700_001, 0, 0)


def test_readings_of_many_series_are_gathered_over_pieces(feed, monkeypatch):
    monkeypatch.setattr(importer, "TURN_SECONDS", 0)
    feed.configure(source(value="v", levels=5))
    rows = (f"machine {n},heat,{time},{10 * (time > 40)}\n" for time in range(0, 100, 2) for n in range(3000))
    feed.write("a.csv", "entity,event,time,v\n" + "".join(rows))
    feed.importer.step()
    assert (feed.store.status().n_readings, feed.read()) == (150_000, [41] * 3000)


@pytest.mark.parametrize("rotation", ["rename", "copytruncate"])
def test_rotation_in_the_middle_of_a_bulk_import(feed, monkeypatch, rotation):
    monkeypatch.setattr(importer, "TURN_SECONDS", 0)
    path = feed.write("a.csv", HEADER + BAD + lines(range(400_000)))
    feed.importer.step()
    (shutil.move if rotation == "rename" else shutil.copy)(path, feed.inbox / "a.csv.1")
    feed.write("a.csv", HEADER + lines(range(10**6, 10**6 + 300_000)))
    feed.importer.step()
    assert feed.counts() == (700_000, 0, 1)


@pytest.mark.parametrize("more", ["", "m,a,5"])
def test_nul_bytes_that_later_become_data(feed, more):
    start, hidden = HEADER + "m,a,1", "0\n" + lines([2, 3])
    feed.write("a.csv", start + "\0" * len(hidden))
    assert feed.read() == [1]
    feed.append("a.csv", lines([4]) + more)
    feed.read()
    feed.write("a.csv", start + hidden + lines([4]) + (more and more + "0\n"))
    expected = [2, 3, 4, 10, 50] if more else [2, 3, 4, 10]
    assert (feed.read(), feed.counts()) == (expected, (len(expected), 0, 0))


def test_room_made_ahead_is_filled(feed):
    for text in (HEADER, HEADER + "m,a,1", HEADER + lines([10, 20])):
        feed.write("a.csv", text.ljust(10_000, "\0"))
        feed.read()
    assert (feed.read(), feed.counts()) == ([10, 20], (2, 0, 0))


def test_a_huge_hole_is_not_read(feed):
    os.truncate(feed.write("a.csv", ""), 2**40)
    os.truncate(feed.write("b.csv", HEADER + lines([1])), 2**40)
    assert feed.counts() == (1, 0, 0)


def test_a_last_line_that_is_finished_later(feed):
    feed.write("a.csv", HEADER + lines([10]) + "m,")
    assert feed.counts() == (1, 0, 1)
    feed.append("a.csv", "a,1")
    assert (feed.read(), feed.counts(), feed.store.status().n_provisional) == ([1, 10], (2, 0, 0), 1)
    with feed.stopped():
        feed.append("a.csv", "0")
    assert (feed.read(), feed.counts()) == ([10], (1, 1, 0))
    feed.append("a.csv", "00")
    assert (feed.read(), feed.counts(), feed.announced) == ([10, 1000], (2, 0, 0), [10])
    feed.append("a.csv", "\n")
    assert (feed.counts(), feed.store.status().n_provisional, feed.announced) == ((2, 0, 0), 0, [10, 1000])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("strays", [[], [7], [7, 7, 8]])
def test_a_dated_file_that_starts_like_plain_numbers(feed, encoding, strays):
    feed.configure(source(encoding=encoding))
    text = HEADER + lines([*strays, *(f"1970-01-01T00:00:0{n}" for n in range(1, 5))])
    for length in range(len(HEADER), len(text) + 1, 3):
        feed.write("a.csv", text[:length].encode(encoding))
        if feed.read() and not (feed.inbox / "b.csv").exists():
            feed.write("b.csv", (HEADER + lines(["1970-01-01T00:00:09"])).encode(encoding))
    feed.write("a.csv", text.encode(encoding))
    if strays:  # they were stored as plain numbers before any date had come
        feed.read()
        feed.importer.reimport(missing="drop")
    assert (feed.read(), feed.counts(), feed.notices()) == ([1, 2, 3, 4, 9], (5, 0, len(strays)), {})
    assert [each.text for each in feed.rejects()] == lines(strays).split()


def test_a_file_that_turns_out_dated_takes_no_numbers_from_another(feed):
    feed.write("a.csv", HEADER + lines([7]))
    feed.write("b.csv", HEADER + lines([7, 8]))
    feed.read()
    feed.append("a.csv", lines(["2026-01-01", "2026-01-02"]))
    assert "its times are dates" in feed.notices()["a.csv"]
    assert feed.read() == [7, 8]
    feed.append("a.csv", lines([9, 10]))
    assert (feed.read(), feed.notices()) == ([7, 8, 9, 10], {})


def test_a_reject_goes_when_its_row_is_mended_but_not_when_it_is_only_pushed_out(feed):
    def rejected():
        feed.read()
        return [each.text for each in feed.rejects()]

    feed.write("a.csv", HEADER + lines([1, "2x", 3, 3, "4x"]))
    assert rejected() == ["m,a,2x", "m,a,4x"]
    feed.write("a.csv", HEADER + lines([1, 2, 3, 3, "4x"]))
    assert (rejected(), feed.counts()) == (["m,a,4x"], (3, 1, 1))
    feed.write("a.csv", HEADER + lines([3, 5, 6, 7, 8]))
    assert rejected() == ["m,a,4x"]


def test_a_last_line_is_final_once_its_file_is_gone_or_rotated(feed):
    for n in (1, 2, 3):
        feed.write(f"{n}.csv", f"{HEADER}m,a,{n}")
    feed.read()
    (feed.inbox / "1.csv").unlink()
    feed.move("2.csv", "2.csv.1")
    feed.write("3.csv", f"{HEADER}m,a,4")
    assert (feed.read(), sorted(feed.announced)) == ([1, 2, 3, 4], [1, 2, 3])
    feed.append("2.csv.1", "0\n")
    assert feed.read() == [1, 3, 4, 20]


def test_an_event_of_an_unfinished_line_stays_if_another_file_gives_it(feed):
    feed.write("a.csv", HEADER + "m,a,1")
    feed.read()
    feed.write("b.csv", HEADER + lines([1]))
    assert (feed.counts(), feed.announced) == ((1, 1, 0), [1])
    feed.append("a.csv", "0\n")
    assert (feed.read(), feed.counts()) == ([1, 10], (2, 0, 0))


def test_an_unfinished_reading_is_replaced(feed):
    feed.configure(source(entity="@none", signal="heat", levels=5))
    feed.write("a.csv", "time,heat\n0,0\n10,1")
    assert feed.read() == []
    feed.append("a.csv", "0")
    assert (feed.read(), feed.announced) == ([5], [])
    feed.append("a.csv", "0\n")
    assert (feed.read(), feed.announced, feed.store.status().n_readings) == ([0], [0], 2)


def test_a_crossing_is_announced_once_though_a_spline_moves_it(feed):
    feed.configure(source(entity="@none", signal="heat", levels=5, interpolate="cubic"))
    feed.write("a.csv", "time,heat\n0,0\n1000,9")
    assert (len(feed.read()), feed.store.query("SELECT provisional FROM events")) == (1, [(1,)])
    crossings = set()
    for text in ("\n", "2000,50\n", "3000,", "60", "\n"):
        feed.append("a.csv", text)
        (crossing,) = feed.read()
        crossings.add(crossing)
    assert (len(crossings), feed.announced) == (3, [555])


def test_links_out_fifos_and_other_names_are_reported_and_skipped(feed):
    secret = feed.write("../secret/s.csv", HEADER + lines([9]))
    (feed.inbox / "link.csv").symlink_to(secret)
    (feed.inbox / "folder").symlink_to(secret.parent)
    (feed.inbox / "latest.csv").symlink_to(feed.write("a.csv", HEADER + lines([1])))
    (feed.inbox / "loop.csv").symlink_to("loop.csv")
    os.mkfifo(feed.inbox / "pipe.csv")
    feed.write("README.md", "Hello")
    feed.write(os.fsdecode(b"caf\xe9.csv"), HEADER + lines([2]) + BAD)
    notices = feed.notices()
    assert set(notices) == {"link.csv", "folder", "loop.csv", "pipe.csv", "README.md"}
    assert "out of the inbox" in notices["link.csv"]
    assert "not a regular file" in notices["pipe.csv"]
    assert (feed.read(), feed.counts()) == ([1, 2], (2, 0, 1))
    (feed.inbox / "pipe.csv").unlink()
    assert "pipe.csv" not in feed.notices()


def test_a_file_that_is_swapped_for_a_link_after_the_scan(feed):
    path = feed.write("a.csv", HEADER + lines([1]))
    feed.importer.scan()
    path.unlink()
    path.symlink_to(feed.write("../secret.csv", HEADER + lines([9])))
    feed.importer.step()
    assert (feed.store.n_events(), feed.store.notices()[0].kind) == (0, "skipped")


def test_an_unreadable_file_is_reported_until_it_can_be_read(feed, monkeypatch):
    def open_as_a_plain_user(path, flags, real_open=os.open):
        if not os.stat(path).st_mode & 0o400:  # noqa: PTH116
            raise PermissionError(13, "Permission denied")
        return real_open(path, flags)

    path = feed.write("a.csv", HEADER + lines([1]))
    path.chmod(0)
    if os.geteuid() == 0:
        monkeypatch.setattr(os, "open", open_as_a_plain_user)
    assert feed.notices() == {"a.csv": "skipped: Permission denied"}
    assert PendingFiles(feed.inbox, feed.sources).remaining(feed.store) == []
    path.chmod(0o600)
    assert (feed.read(), feed.notices()) == ([1], {})


def test_equal_files_differ_when_their_names_are_read(feed):
    feed.configure(source(entity="@file"))
    feed.write("pump1.csv", "event,time\na,1\n")
    feed.read()
    feed.move("pump1.csv", "pump2.csv")
    feed.read()
    assert [row[0] for row in rows_of(feed.store.events())] == ["pump1", "pump2"]


def test_nothing_is_written_while_nothing_changes(feed):
    feed.write("a.csv", HEADER + BAD + "m,a,1")
    feed.write("held.csv", "x,y\n1,2\n")
    feed.write("notes.md", "Hello")
    feed.read()
    time.sleep(0.05)
    with Reader(feed.state) as reader:
        version = reader.value("PRAGMA data_version")
        for _ in range(3):
            feed.read()
            feed.store.retain(None)
            feed.importer.configure(feed.sources)
        assert reader.value("PRAGMA data_version") == version


def test_another_process_can_tell_when_the_inbox_is_imported(feed):
    feed.write("a.csv", HEADER + lines([1]))
    feed.write("held.csv", "x,y\n1,2\n")
    with Reader(feed.state) as reader:
        pending = PendingFiles(feed.inbox, feed.sources)
        assert pending.remaining(reader) == ["a.csv", "held.csv"]
        feed.append("a.csv", lines([2]))
        feed.read()
        feed.append("a.csv", lines([3]))
        assert pending.remaining(reader) == []
        pending = PendingFiles(feed.inbox, feed.sources)
        feed.move("a.csv", "a.csv.1")
        assert pending.remaining(reader) == ["a.csv.1"]
        feed.read()
        assert pending.remaining(reader) == []
        assert PendingFiles(feed.inbox, [source(time="y")]).remaining(reader) == ["a.csv.1", "held.csv"]


@pytest.mark.parametrize("seed", [*range(10), 51, 64, 67, 192])
def test_any_mix_of_writes_rotations_and_restarts(feed, seed):
    rng = random.Random(seed)
    times = iter(range(1000, 10**6, 7))
    unwritten, written = HEADER, ""

    def write(n_characters):
        nonlocal unwritten, written
        feed.append("a.csv", unwritten[:n_characters])
        written, unwritten = written + unwritten[:n_characters], unwritten[n_characters:]

    def rotate(how):
        nonlocal unwritten
        write(len(unwritten))
        for old in sorted(feed.inbox.glob("a.csv.*"), key=lambda path: -int(path.name.split(".")[2])):
            old.rename(
                old.with_name(f"a.csv.{int(old.name.split('.')[2]) + 1}{'.gz' * (old.suffix == '.gz')}")
            )
            look()
        (shutil.move if how == "rename" else shutil.copy)(feed.inbox / "a.csv", feed.inbox / "a.csv.1")
        look()
        feed.write("a.csv", "")
        if rng.random() < 0.5:
            feed.write("a.csv.1.gz", (feed.inbox / "a.csv.1").read_text())
            look()
            (feed.inbox / "a.csv.1").unlink()
        unwritten = HEADER

    def look():
        rng.choice([feed.importer.run, feed.importer.scan, feed.importer.step, lambda: None])()

    for _ in range(50):
        action = rng.choices(["write", "rename", "copytruncate", "restart"], [12, 1, 1, 1])[0]
        if action == "write":
            unwritten += "".join(
                f"m,a,{'x' * (rng.random() < 0.1)}{next(times)}\n" for _ in range(rng.randint(0, 3))
            )
            write(rng.randint(1, 40))
        elif action == "restart":
            with feed.stopped():
                pass
        else:
            rotate(action)
        look()
    write(len(unwritten))
    cells = [line.split(",")[2] for line in written.splitlines() if line != HEADER.strip()]
    good = [int(cell) for cell in cells if cell.isdigit()]
    assert (feed.read(), feed.counts()) == (good, (len(good), 0, len(cells) - len(good)))


def test_a_half_written_time_is_not_counted_as_expired(feed):
    feed.write("a.csv", HEADER + lines(range(1000, 1100)))
    feed.read()
    feed.store.retain(Duration.parse(50))
    feed.append("a.csv", "m,a,11")
    feed.read()
    feed.append("a.csv", "00\n")
    assert feed.read()[-1] == 1100
    status = feed.store.status()
    assert status.n_expired and status.n_events + status.n_expired == 101
