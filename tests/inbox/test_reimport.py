"""Held files, options that change, and `reimport`."""

import sqlite3
from contextlib import closing

import pytest

from farpam_core.errors import InputError, OptionError
from farpam_storage.formats.inputs.files import read_bytes
from farpam_storage.sources import sources_of
from feeds import HEADER, feed_in, lines, rows_of, source

PARIS = {"timezone": "Europe/Paris"}


@pytest.fixture
def feed(tmp_path):
    yield from feed_in(tmp_path)


def at(*hours):
    return HEADER + lines(f"1970-01-01 {hour:02}:00" for hour in hours)


def hours(feed):
    return [seconds // 3600 for seconds in feed.read()]


def test_sources_are_chosen_by_glob_whatever_the_rotation():
    sources = [source("a", "alarms/*.csv"), source("b", "**/*.jsonl"), source("c", "odd[1].csv")]
    paths = ["alarms/x.csv.2.gz", "2026/alarms/x.csv", "x.jsonl-20260101", "odd[1].csv", "noalarms/x.csv"]
    assert [[found.name for found in sources_of(sources, path)] for path in paths] == [*map(list, "aabc"), []]


def test_an_ambiguous_file_is_held_until_the_options_are_mended(feed):
    feed.write("old.csv", at(1))
    feed.read()
    (feed.inbox / "old.csv").unlink()
    feed.write("clear.csv", at(2, 2) + "m,a,never\n")
    feed.write("unclear.csv", HEADER + "m,a,02/01/1970 00:00\n")
    assert "day_first" in feed.notices()["unclear.csv"]
    assert hours(feed) == [1, 2]
    feed.configure(source(day_first=True))
    assert (hours(feed), feed.notices(), feed.counts()) == ([1, 2, 24], {}, (3, 1, 1))


def test_a_held_file_is_read_once_later_rows_settle_it(feed):
    feed.write("a.csv", HEADER + "m,a,02/01/1970 00:00\n")
    assert feed.notices()["a.csv"].startswith("held")
    feed.append("a.csv", "m,a,13/01/1970 00:00\n")
    assert (hours(feed), feed.notices()) == ([24, 288], {})


def test_options_that_read_the_imported_files_alike_need_no_reimport(feed):
    feed.write("plain.csv", HEADER + lines([1]))
    feed.write("windows.csv", (HEADER + lines([2], "café")).encode("cp1252"))
    assert "encoding" in feed.notices()["windows.csv"]
    feed.configure(source(encoding="cp1252"))
    assert (feed.read(), feed.notices(), feed.counts()) == ([1, 2], {}, (2, 0, 0))


def test_a_late_start_needs_a_reimport_for_its_plain_labels_to_go(feed):
    feed.write("a.csv", "entity,event,lifecycle:transition,time\nm,weld,complete,1\n")
    feed.read()
    feed.append("a.csv", "m,weld,start,2\n")
    assert "`lifecycle`" in feed.notices()["a.csv"]
    feed.configure(source(lifecycle="lifecycle:transition"))
    assert "reimport" in feed.notices()["a.csv"]
    feed.importer.reimport()
    assert [row[1] for row in rows_of(feed.store.events())] == ["weld:end", "weld:start"]


def test_a_posted_completion_ends_what_an_earlier_post_started(feed):
    for row in (b"m,weld,start,1", b"m,weld,complete,2"):
        body = b"entity,event,lifecycle:transition,time\n" + row
        feed.store.post(source(), read_bytes(body, "csv", source().read))
    assert [row[1] for row in rows_of(feed.store.events())] == ["weld:end", "weld:start"]


def test_a_source_that_gave_nothing_takes_any_new_options(feed):
    feed.configure(source(time="when"))
    feed.write("a.csv", HEADER + lines([1]))
    assert "when" in feed.notices()["a.csv"]
    with feed.stopped():
        feed.sources = [source()]
    assert (feed.read(), feed.notices()) == ([1], {})


def test_plain_numbers_and_dates_do_not_mix(feed):
    feed.write("a.csv", at(1))
    feed.write("b.csv", HEADER + lines([7200]))
    assert "time_unit" in feed.notices()["b.csv"]
    feed.configure(source("epoch", "b.csv", time_unit="s"), source())
    assert (hours(feed), feed.notices()) == ([1, 2], {})


def test_signal_options_that_do_not_suit_hold_only_their_source(feed):
    heat = {"entity": "@none", "signal": "heat", "levels": 5}
    feed.configure(source("heat", "heat.csv", max_hole="1h", **heat), source())
    feed.write("heat.csv", "time,heat\n0,0\n10,10\n")
    feed.write("a.csv", HEADER + lines([1]))
    assert "max_hole" in feed.notices()["heat.csv"]
    assert feed.read() == [1]
    feed.configure(source("heat", "heat.csv", **heat), source())
    assert feed.read() == [1, 5]


@pytest.mark.parametrize("name", ["default", "renamed"])
def test_new_levels_derive_events_anew_without_a_reimport(feed, name):
    feed.configure(source(entity="@none", signal="heat", levels=5))
    feed.write("a.csv", "time,heat\n0,0\n10,10\n20,0")
    assert feed.read() == [5, 15]
    feed.configure(source(name, entity="@none", signal="heat", levels=8))
    assert (feed.read(), feed.notices()) == ([8, 12], {})


@pytest.mark.parametrize("name", ["default", "renamed"])
def test_another_way_of_reading_is_held_until_reimport_replaces_the_events(feed, name):
    feed.write("a.csv", at(5, 5) + "m,a,never\nm,a,1970-01-01 06:00")
    feed.read()
    feed.configure(source(name, **PARIS))
    feed.write("b.csv", at(9))
    assert all("reimport" in feed.notices()[file] for file in ("a.csv", "b.csv"))
    assert hours(feed) == [5, 6]
    feed.announced.clear()
    done = feed.importer.reimport()
    assert (done.n_files, done.n_events_before, done.n_events_after) == (2, 2, 3)
    assert (hours(feed), feed.counts(), feed.notices(), feed.announced) == ([4, 5, 8], (3, 1, 1), {}, [])
    assert feed.store.events().timezone == "Europe/Paris"


def test_reimport_keeps_what_other_sources_and_requests_gave(feed):
    feed.configure(source("a", "a.csv"), source("b", "b.csv"))
    feed.write("a.csv", at(10, 20, 5))
    feed.read()
    feed.write("b.csv", at(10))
    feed.store.post(feed.sources[0], read_bytes(at(20).encode(), "csv", feed.sources[0].read))
    feed.read()
    feed.configure(source("a", "a.csv", **PARIS), source("b", "b.csv"))
    feed.importer.reimport(["a"])
    assert hours(feed) == [4, 9, 10, 19, 20]
    feed.configure(source("a", "a.csv", **PARIS), source("b", "b.csv", timezone="Europe/Athens"))
    assert feed.importer.reimport().n_files == 1
    assert hours(feed) == [4, 8, 9, 19, 20]
    with pytest.raises(OptionError, match="no source 'c'"):
        feed.importer.reimport(["c"])


@pytest.mark.parametrize(("missing", "expected"), [("keep", [9, 20, 22]), ("drop", [9])])
def test_reimport_drops_what_is_gone_only_when_told_to(feed, missing, expected):
    feed.write("here.csv", at(10))
    feed.write("gone.csv", at(10, 20, 22).rstrip())
    feed.read()
    (feed.inbox / "gone.csv").unlink()
    feed.configure(source(**PARIS))
    position = feed.store.position()
    with pytest.raises(InputError, match="have left the inbox"):
        feed.importer.reimport()
    assert (hours(feed), feed.store.position()) == ([10, 20, 22], position)
    feed.importer.reimport(missing=missing)
    assert hours(feed) == expected
    if missing == "keep":
        with pytest.raises(InputError, match="have left the inbox"):
            feed.importer.reimport()


def test_nothing_is_decided_while_the_inbox_is_missing(feed):
    feed.write("a.csv", at(10))
    feed.read()
    with feed.stopped():
        away = feed.inbox.rename(feed.inbox.with_name("away"))
        feed.sources = [source(encoding="cp1252")]
    with pytest.raises(InputError, match="cannot be read"):
        feed.importer.reimport(missing="drop")
    away.rename(feed.inbox)
    assert (hours(feed), feed.notices()) == ([10], {})


def test_a_file_that_no_source_takes_any_more_keeps_its_events(feed):
    feed.write("a.csv", HEADER + lines([7]))
    feed.read()
    feed.configure(source(files="b.csv", time_unit="s"))
    assert (feed.notices(), feed.read()) == ({"a.csv": "skipped: no source takes it"}, [7])
    with pytest.raises(InputError, match="have left the inbox"):
        feed.importer.reimport()


def test_epoch_seconds_are_not_the_plain_numbers_that_they_equal(feed):
    feed.write("a.csv", HEADER + lines([7]))
    feed.read()
    feed.configure(source(time_unit="s"))
    assert "reimport" in feed.notices()["a.csv"]


def test_a_file_that_is_gone_is_not_missed_if_the_others_hold_its_rows(feed):
    feed.write("export.csv", at(10))
    feed.read()
    feed.write("export.csv", at(20, 10))
    feed.read()
    feed.configure(source(**PARIS))
    feed.importer.reimport()
    assert hours(feed) == [9, 19]


@pytest.mark.parametrize("options", [{"time": "when"}, {"time_format": "%Y-%m-%d 05:%M"}])
def test_reimport_refuses_options_that_cannot_read_what_was_read(feed, options):
    feed.write("a.csv", at(5, 6))
    feed.read()
    before = rows_of(feed.store.events())
    feed.configure(source(**options))
    with pytest.raises(InputError, match="Nothing was changed"):
        feed.importer.reimport()
    assert rows_of(feed.store.events()) == before
    feed.configure(source())
    assert (feed.notices(), feed.counts()) == ({}, (2, 0, 0))


def test_reimport_can_turn_plain_numbers_into_dates(feed):
    feed.write("a.csv", HEADER + lines([7_200_000]))
    feed.read()
    position = feed.store.position()
    feed.configure(source(time_unit="ms"))
    feed.importer.reimport()
    assert (hours(feed), feed.store.status().dated) == ([2], True)
    assert feed.store.changes(position) is None


def test_reimport_can_keep_the_readings_of_files_that_are_gone(feed):
    heat = {"entity": "@none", "signal": "heat", "levels": 5, "changes": "mode"}
    feed.configure(source(**heat))
    feed.write("gone.csv", "time,heat,mode\n0,0,off\n10,10,on\n")
    feed.write("here.csv", "time,heat,mode\n20,-200,on\n30,10,on\n40,0,off\n")
    feed.read()
    (feed.inbox / "gone.csv").unlink()
    feed.configure(source(missing="-200", **heat))
    with pytest.raises(InputError, match="have left the inbox"):
        feed.importer.reimport()
    feed.importer.reimport(missing="keep")
    assert (feed.read(), feed.store.status().n_readings) == ([5, 10, 35, 40], 9)
    feed.configure(source(missing="-200", **heat | {"levels": 8}))
    assert feed.read() == [8, 10, 32, 40]


def test_reimport_replaces_readings(feed):
    heat = {"entity": "@none", "signal": "heat", "levels": 5}
    feed.configure(source(**heat))
    feed.write("a.csv", "time,heat\n0,10\n10,-200\n20,10\n30,0")
    assert len(feed.read()) == 3
    feed.configure(source(missing="-200", **heat))
    feed.importer.reimport()
    assert (feed.read(), feed.store.status().n_readings) == ([25], 3)


def test_a_refused_reimport_leaves_no_file_held(site, cli):
    site.append(at(1))
    site.once()
    assert "Nothing was changed" in cli("reimport", "--state", site.state, "--time", "nope", status=1).stderr
    assert (site.status()["held"], site.status()["files"]) == ([], 1)


def test_a_file_whose_name_now_gives_another_entity_is_held_until_reimport(feed):
    feed.configure(source(entity="@file"))
    feed.write("mast.dat", "event,time\na,1\n")
    feed.read()
    with feed.stopped(), closing(sqlite3.connect(feed.state.database)) as store, store:
        store.execute("UPDATE streams SET kind = x'00'")  # as when the extension was not known
    feed.append("mast.dat", "a,2\n")
    assert "reimport" in feed.notices()["mast.dat"]
    feed.importer.reimport()
    assert (feed.read(), feed.notices()) == ([1, 2], {})
