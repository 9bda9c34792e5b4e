"""Changes in the inbox are noticed at once, at a cost that does not grow with it, and can be waited for."""

import os

import pytest

from daemons import until
from farpam_storage.inbox import identifying
from farpam_storage.inbox.pending import PendingFiles
from feeds import HEADER, feed_in, lines


@pytest.fixture
def feed(tmp_path):
    yield from feed_in(tmp_path)


def test_changed_paths_are_followed_without_listing_the_inbox(feed, monkeypatch):
    def notice(*names):
        feed.importer.scan([feed.inbox / name for name in names])
        while feed.importer.step():
            pass
        status = feed.store.status()
        return status.n_events, status.n_duplicates, status.n_files, len(feed.store.notices())

    feed.write("a.csv", HEADER + lines([1]))
    feed.write(".target", HEADER)
    (feed.inbox / "link.csv").symlink_to(".target")
    feed.read()
    monkeypatch.delattr(type(feed.importer.inbox), "list")
    feed.write(".b.csv.part", HEADER + lines([2]))
    assert notice(".b.csv.part") == (1, 0, 2, 0)
    feed.move(".b.csv.part", "b.csv")
    assert notice(".b.csv.part", "b.csv") == (2, 0, 3, 0)
    feed.move("a.csv", "a.csv.1")
    feed.write("a.csv", HEADER + lines([3]))
    assert notice("a.csv", "a.csv.1") == (3, 0, 4, 0)
    feed.write("day/deep/c.csv", HEADER + lines([4]))
    feed.write("day/notes.md", "Hello")
    assert notice("day") == (4, 0, 5, 1)
    feed.append(".target", lines([5]))
    assert notice(".target") == (5, 0, 5, 1)
    for name in ("b.csv", "day/notes.md"):
        (feed.inbox / name).unlink()
    assert notice("b.csv", "day/notes.md", "never there.csv") == (5, 0, 4, 0)


def test_an_edit_in_the_middle_of_a_large_file_is_waited_for(feed, monkeypatch):
    monkeypatch.setattr(identifying, "_VERIFYING_PAUSE", 10**9)
    text = HEADER + lines(range(6000), entity="m" * 200)
    feed.write("a.csv", text)
    for n in (1, 2):
        feed.read()
        feed.append("a.csv", lines([n]))
    feed.read()
    assert PendingFiles(feed.inbox, feed.sources).remaining(feed.store) == []
    feed.write("a.csv", text.replace(",3000\n", ",9999\n") + lines([1, 2, 3]))
    pending = PendingFiles(feed.inbox, feed.sources)
    assert 9999 not in feed.read()
    assert pending.remaining(feed.store) == ["a.csv"]
    with feed.stopped():
        pass
    assert 9999 in feed.read()
    assert pending.remaining(feed.store) == []


def test_an_inbox_behind_links_is_watched_wherever_they_point(site):
    def point(link, target):
        (site.folder / "new").symlink_to(target)
        os.replace(site.folder / "new", site.folder / link)  # noqa: PTH105

    def arrives(n_events):
        until(lambda: site.status()["events"] == n_events)

    site.inbox.rmdir()
    for name in ("one", "two", "three"):
        (site.folder / name).mkdir()
    point("current", "one")
    point("in", "current")
    site.start("--scan-interval", 3600)
    site.append([("m", "a", 1)])
    arrives(1)
    for link, target, n_events in (("current", "two", 1), ("in", "three", 3)):
        (site.folder / target / "waiting.csv").write_text(HEADER + lines([10 * n_events]))
        point(link, target)
        arrives(n_events + 1)
        site.append([("m", "b", n_events)], "sub/b.csv")
        arrives(n_events + 2)
