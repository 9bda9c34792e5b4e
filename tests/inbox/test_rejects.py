"""Rejects are all counted, few are kept, and those that were mended leave."""

import shutil
import time
from datetime import datetime

import pytest

from clients import unix_client
from daemons import until
from farpam_core.errors import InputError
from farpam_storage.formats.inputs.files import read_bytes
from farpam_storage.inbox import registry
from farpam_storage.store import failing_sources, rejects
from feeds import HEADER, feed_in, lines, source


@pytest.fixture
def feed(tmp_path):
    yield from feed_in(tmp_path)


@pytest.fixture
def few_listed(monkeypatch):
    monkeypatch.setattr(rejects, "MOST_LISTED", 50)


def bad(n_rows, start=0):
    return lines(f"x{n}" for n in range(start, start + n_rows))


def post(feed, rows, to=0):
    posted = feed.sources[to]
    return feed.store.post(posted, read_bytes((HEADER + rows).encode(), "csv", posted.read))


def rejected(feed):
    """The times of the current rejects and of the past ones, all of which must be listed."""
    feed.read()
    both = [rejects.listed(feed.store, is_past=is_past) for is_past in (False, True)]
    assert feed.store.status().n_rejected == len(both[0])
    return [[reject.text.removeprefix("m,a,") for reject in listed] for listed in both]


def test_a_flood_is_counted_whole_and_pushes_out_no_other_file(feed):
    feed.write("few.csv", HEADER + lines([1]) + bad(3))
    feed.read()
    for n in range(12):
        feed.write(f"flood{n}.csv", HEADER + lines([2 + n]) + bad(2500))
    feed.write("worst.csv", HEADER + lines([99]) + bad(30_000))
    assert feed.counts() == (14, 0, 60_003)
    files = [reject.file for reject in feed.rejects()]
    assert len(files) <= rejects.MOST_LISTED
    assert (files.count("few.csv"), len(set(files))) == (3, 14)


def test_the_latest_rejects_of_a_long_lived_log_are_listed(feed, few_listed):
    feed.write("a.csv", HEADER + lines([1]))
    for start in range(0, 200, 20):
        feed.append("a.csv", bad(20, start))
        assert feed.counts() == (1, 0, start + 20)
    assert feed.rejects()[-1].text == "m,a,x199"


def test_reading_a_flood_again_does_not_count_it_again(feed, few_listed):
    text = HEADER + lines([1, 2]) + bad(200)
    feed.write("a.csv", text)
    feed.read()
    with feed.stopped():
        (feed.inbox / "a.csv").unlink()
        feed.write("a.csv.1.gz", text + bad(7, 200))
    assert feed.counts() == (2, 0, 207)
    feed.configure(source(day_first=True))
    assert feed.counts() == (2, 0, 207)
    feed.importer.reimport()
    assert feed.counts() == (2, 0, 207)
    feed.write("a.csv.1.gz", HEADER + lines([1, 2, 3]) + bad(206, 1))
    assert feed.counts() == (3, 0, 206)


def test_retrying_a_post_does_not_count_it_again(feed, few_listed):
    posts = [lines([n]) + bad(80, 100 * n) for n in range(3)]
    assert [post(feed, rows).n_rejected for rows in posts * 2] == [80] * 6
    assert feed.counts()[2] == 240
    assert len(feed.rejects()) <= 50


def test_the_count_follows_rows_that_are_deleted_or_withheld(feed):
    feed.write("a.csv", HEADER + lines([1]) + bad(5))
    feed.read()
    with feed.store.transaction():
        feed.store.query("DELETE FROM rejects WHERE line <= 4")
    assert feed.counts()[2] == 3
    feed.store.forget("Ann Example")
    feed.append("a.csv", lines(["never"], "Ann Example") + "Ann Example,a,")
    assert (feed.counts()[2], len(feed.rejects())) == (5, 3)
    feed.append("a.csv", "7\n")
    assert feed.counts()[2] == 4


def test_files_that_are_no_longer_remembered_share_one_tally(feed, monkeypatch):
    monkeypatch.setattr(rejects, "MOST_LISTED", 2)
    monkeypatch.setattr(registry, "MOST_GONE", 2)
    for n in range(20):
        feed.write("a.csv", HEADER + lines([n]) + bad(3, 3 * n))
        assert feed.counts()[2] == 3 * (n + 1)
    assert feed.store.value("SELECT count(*) FROM rejects") < 10


MENDS = {
    "every row was bad": (bad(3), lines([1, 2, 3])),
    "the bad rows were all cut": (bad(3), ""),
    "a final newline came": (lines([1, "2x"]) + "m,a,3", lines([1, 2, 3])),
    "the final newline went": (lines([1, "2x", 3]), lines([1, 2]) + "m,a,3"),
    "the unfinished line was the bad one": (lines([1]) + "m,a,2x", lines([1, 2])),
    "a good row was corrected too": (lines([1, "2x", 3]), lines([11, 2, 3])),
    "the line ends changed": (lines([1, "2x", 3]), lines([1, 2, 3]).replace("\n", "\r\n")),
}


@pytest.mark.parametrize("mend", MENDS)
def test_mended_rows_leave(feed, mend):
    before, after = MENDS[mend]
    feed.write("a.csv", HEADER + before)
    assert rejected(feed)[0]
    feed.write("a.csv", HEADER + after)
    assert rejected(feed)[0] == []


def test_only_rows_that_were_surely_mended_leave_no_trace(feed):
    feed.write("a.csv", HEADER + lines([1, "2x", 3, "4x", 5, "6x", 7]))
    feed.read()
    feed.write("a.csv", HEADER + lines([1, 2, 3, "4x", 5, "6x", 7]))
    assert rejected(feed) == [["4x", "6x"], []]
    feed.write("a.csv", HEADER + lines([2, 3, 5, "6x", 7, 8]))
    assert rejected(feed) == [["6x"], ["4x"]]


@pytest.mark.parametrize("good", [[], [21, 23]])
def test_a_mend_is_not_judged_by_a_longer_file_that_was_there_before(feed, good):
    feed.write("a.csv", HEADER + lines(range(10)))
    feed.read()
    feed.write("a.csv", HEADER + lines(["22x", *good]))
    assert rejected(feed) == [["22x"], []]
    feed.write("a.csv", HEADER + lines([22, *good]))
    assert rejected(feed) == [[], [] if good else ["22x"]]


@pytest.mark.parametrize("attempt", ["who,what\nm,a\n", b"\xff\xfe\xfd\n", "time,event,entity\n"])
@pytest.mark.parametrize(("good", "left"), [([1, 2, 3], []), ([7, 8, 9], ["2x"])])
def test_a_mend_counts_after_attempts_that_gave_no_rows(feed, attempt, good, left):
    feed.write("a.csv", HEADER + lines([1, "2x", 3]))
    feed.read()
    for content in (attempt, "no,header\n"):
        feed.write("a.csv", content)
        assert rejected(feed) == [["2x"], []]
    with feed.stopped():
        feed.write("a.csv", HEADER + lines(good))
    assert rejected(feed) == [left, []]


@pytest.mark.parametrize(("start", "rest"), [("m,a,2", "5"), ("m,a", ",25")])
def test_an_unfinished_line_is_taken_back_when_it_grows_and_its_file_is_held(feed, start, rest):
    feed.write("a.csv", HEADER + lines([1]) + start)
    feed.read()
    feed.append("a.csv", f"{rest}\nzoë,a,30\n".encode("cp1252"))
    assert "held" in feed.notices()["a.csv"]
    assert (feed.read(), rejected(feed)) == ([1], [[], []])
    feed.write("a.csv", HEADER + lines([1, 25, 30]))
    assert (feed.read(), feed.counts()) == ([1, 25, 30], (3, 0, 0))


def test_a_mend_that_is_seen_half_written_across_a_restart(feed):
    feed.write("a.csv", HEADER + lines([1, "2x", *range(3, 10)]))
    feed.read()
    feed.write("a.csv", HEADER + lines([1, 2]))
    assert rejected(feed) == [["2x"], []]
    with feed.stopped():
        feed.append("a.csv", lines(range(3, 10)))
    assert rejected(feed) == [[], []]


@pytest.mark.parametrize("is_running", [True, False])
def test_the_rejects_of_a_removed_file_are_past_until_it_comes_back(feed, is_running):
    feed.write("a.csv", HEADER + lines([1, "2x", "3x"]))
    feed.read()
    feed.move("a.csv", "../away.csv")
    feed.write("mended.csv", HEADER + lines([1, 2, "3x"]))
    if not is_running:
        with feed.stopped():
            pass
    assert rejected(feed) == [["3x"], ["2x", "3x"]]
    feed.move("../away.csv", "back.csv")
    assert rejected(feed) == [["2x", "3x", "3x"], []]


@pytest.mark.parametrize("good", [[1, 2], []])
@pytest.mark.parametrize("rotate", [shutil.move, shutil.copy])
def test_the_rejects_of_a_rotated_log_stay_when_it_is_deleted(feed, rotate, good):
    path = feed.write("a.csv", HEADER + lines([*good, "3x"]))
    feed.read()
    rotate(path, feed.inbox / "a.csv.1")
    feed.write("a.csv", HEADER + lines([4]))
    feed.read()
    feed.append("a.csv", lines([5]))
    assert rejected(feed) == [["3x"], []]
    with feed.stopped():
        (feed.inbox / "a.csv.1").unlink()
    assert rejected(feed) == [["3x"], []]


def test_cleared_rejects_do_not_come_back_by_themselves(feed):
    text = HEADER + lines([1, "2x"])
    feed.write("a.csv", text + "m,a,3x")
    feed.read()
    assert rejects.clear(feed.store) == 2
    feed.append("a.csv", "\n")
    feed.read()
    assert rejects.clear(feed.store) == 1
    (feed.inbox / "a.csv").unlink()
    feed.write("a.csv.1.gz", text + lines(["3x", "4x"]))
    assert rejected(feed) == [["4x"], []]


def test_reimport_compares_bad_rows_whether_or_not_they_are_listed(feed, few_listed):
    feed.write("a.csv", HEADER + lines(["1970-01-01 05:00", "1970-01-01 06:00"]) + bad(90) + "m,a,last")
    feed.read()
    rejects.clear(feed.store)
    feed.importer.reimport()
    assert feed.counts() == (2, 0, 91)
    feed.configure(source(time_format="%Y-%m-%d 05:%M"))
    with pytest.raises(InputError, match="1 more row"):
        feed.importer.reimport()


def test_a_source_is_failing_while_nearly_all_its_new_rows_are_rejected(feed):
    def failing():
        feed.read()
        return failing_sources.names(feed.store)

    feed.configure(source("healthy", "healthy.csv"), source("broken"))
    feed.write("healthy.csv", HEADER + lines(range(1000)) + bad(30))
    feed.write("a.csv", HEADER + lines(range(1000)))
    assert failing() == []
    for n in range(10):
        assert failing() == []
        feed.append("healthy.csv", lines([2000 + n]))
        feed.append("a.csv", bad(1, n))
    post(feed, bad(5000) + lines([1]), to=0)
    assert failing() == ["broken", "healthy (posted)"]
    post(feed, lines(range(5)), to=0)
    assert failing() == ["broken"]
    (feed.inbox / "a.csv").unlink()
    assert failing() == []


def test_files_of_one_unfinished_row_can_make_a_source_fail_and_a_slow_row_cannot(feed):
    feed.write("slow.csv", HEADER)
    for character in "a machine with a long name,a,1":
        feed.append("slow.csv", character)
        feed.read()
        assert failing_sources.names(feed.store) == []
    for n in range(10):
        feed.write(f"bad{n}.csv", f"{HEADER}m,,{n}")
    feed.read()
    assert failing_sources.names(feed.store) == ["default"]
    for n in range(2):
        feed.write(f"good{n}.csv", f"{HEADER}m,a,{n}")
    feed.read()
    assert failing_sources.names(feed.store) == []


def test_the_command_and_http_give_the_time_and_clear_the_rejects(site, cli):
    def listed(*options):
        return cli("rejects", "--state", site.state, "--format", "jsonl", *options).jsonl()

    def clear():
        return cli("rejects", "--state", site.state, "--clear", "--format", "json").json()

    started = int(time.time())
    site.append(HEADER + lines([1]) + bad(40))
    assert "nearly all" in site.once()
    assert started <= datetime.fromisoformat(listed()[0]["time"]).timestamp() <= time.time()
    assert clear() == {"cleared": 40, "running": False}
    site.start()
    site.append(HEADER + bad(20), "b.csv")
    with unix_client(site) as client:
        until(lambda: client.get("/healthz").json()["status"] == "degraded")
        assert "'default'" in site.status()["problems"][0]
        assert client.get("/v1/rejects").json()["rejects"] == listed()
        (site.inbox / "b.csv").unlink()
        until(lambda: client.get("/healthz").json()["status"] == "ok")
        page = client.get("/v1/rejects", params={"past": ""}).json()
        assert (page["rejected"], page["past"], page["rejects"]) == (0, 20, listed("--past"))
    assert clear() == {"cleared": 20, "running": True}
    assert listed("--past") == []
