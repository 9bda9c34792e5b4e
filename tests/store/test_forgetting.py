"""What `forget` removes, wherever a name can be, and what it leaves alone."""

import json
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from daemons import counts
from farpam_core.analysis.counts import UNSTATED, count_of
from farpam_core.analysis.onsets.contrast import Contrast
from farpam_core.data.result import Coverage
from farpam_core.errors import OptionError
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import StateError
from farpam_storage.store.upkeep.stand_ins import replace_by_stand_in
from feeds import HEADER, feed_in, lines, rows_of, source
from samples import events_of, random_rows
from store.test_store_faults import files_limited_to, files_with

NAME = "Zoë Quill"
DECOMPOSED = "Zoe\N{COMBINING DIAERESIS}\N{NO-BREAK SPACE}Quill"


@pytest.fixture
def feed(tmp_path):
    yield from feed_in(tmp_path)


def entities(feed):
    feed.read()
    return sorted({row[0] for row in rows_of(feed.store.events())})


def is_gone(feed):
    """Looks at the bytes now, and again after a restart and a reimport."""
    found = files_with(feed.state.folder, "uill") + files_with(feed.state.folder, "UILL")
    with feed.stopped():
        pass
    feed.importer.reimport(missing="keep")
    return not found + files_with(feed.state.folder, "uill") + files_with(feed.state.folder, "UILL")


@pytest.mark.parametrize("spelling", [NAME, DECOMPOSED, f" {NAME}\t"])
def test_a_name_is_forgotten_in_any_spelling_that_the_import_takes(feed, spelling):
    feed.configure(source("heat", "heat/*", entity="@file", signal="heat", levels=5), source())
    feed.write("a.csv", HEADER + lines([1], NAME) + lines([2], DECOMPOSED) + lines([3], "other"))
    feed.write(f"heat/{DECOMPOSED}.csv", "time,heat\n0,0\n10,10\n11\n")
    feed.read()
    assert feed.store.forget(spelling) == 3
    feed.append("a.csv", lines([4], DECOMPOSED))
    assert (entities(feed), feed.store.status().n_readings) == (["other"], 0)
    assert is_gone(feed)


def test_a_name_with_a_nul_is_not_taken_for_its_start(feed):
    rows = [{"entity": entity, "event": "a", "time": 1} for entity in ("m", "m\0x")]
    feed.write("a.json", json.dumps(rows))
    feed.read()
    assert feed.store.forget("m\0x") == 1
    assert entities(feed) == ["m"]


def test_an_empty_name_is_refused(feed):
    with pytest.raises(OptionError, match="empty"):
        feed.store.forget("m", " ")


def test_rejects_go_in_any_letter_case_or_escaping(feed):
    rows = [
        "ZOË QUILL,a,never",
        "zoë_quill,a",
        "Zo%C3%AB%20Quill,a,never",
        "Zo&#235; Quill;a;1",
        f"5,a,{NAME}",
        f"seen with {DECOMPOSED} today",
        f"x,a,1{NAME},a,2",
    ]
    feed.write("a.csv", HEADER + lines([1], "other") + "\n".join([*rows, ""]))
    good = json.dumps({"entity": "other", "event": "a", "time": 2})
    feed.write("b.jsonl", good + "\n" + json.dumps({"entity": NAME, "note": f"x\n{NAME}"})[:-1] + "\n")
    feed.read()
    assert len(feed.rejects()) == len(rows) + 1
    feed.store.forget(NAME)
    assert feed.rejects() == []
    assert is_gone(feed)


@pytest.mark.parametrize("is_read_first", [True, False])
def test_the_rows_of_others_stay(feed, is_read_first):
    others = ["7", "bob", "pump-1-b"]
    feed.write("a.csv", HEADER + "".join(lines(["2026-01-01"], each) for each in [*others, "12", "Bob"]))
    feed.read()
    theirs = ["12,a,never", "12,a", "BOB,a,never", "pump-1,a"]
    spared = [
        "new,,2026-12-05 10:12",
        "new,2026-12-05 10:12",
        "new,12,never",
        "7,12",
        "bob,a,never",
        "7,met Bob,never",
        "pump-1-b,a",
        "pump-10,a",
    ]
    files = ["2026/12/12.csv", "pump-1-b.csv"]
    for name in files:
        feed.write(name, HEADER + "\n".join(["7,a,2026-01-02", *theirs, *spared, ""]))
    if is_read_first:
        feed.read()
    assert feed.store.forget("12", "Bob", "pump-1") == 2
    assert entities(feed) == others
    assert sorted((each.file, each.text) for each in feed.rejects()) == [
        (name, text) for name in files for text in sorted(spared)
    ]


def test_a_broken_row_goes_with_the_file_that_names_its_entity(feed):
    feed.configure(source(entity="@file"))
    for name in ("12", "7"):
        feed.write(f"{name}.csv", "event,time\na,1\nb,7,12\n")
    feed.read()
    feed.store.forget("12")
    assert [reject.file for reject in feed.rejects()] == ["7.csv"]


@pytest.mark.parametrize("is_read_first", [True, False])
@pytest.mark.parametrize("end", ["", "\n"])
def test_the_lines_of_a_note_that_is_cut_short_go_with_its_row(feed, is_read_first, end):
    start = "entity,event,time,note\nother,a,1,x\n"
    feed.write("first.csv", start)
    feed.read()
    note = f'"fell\nsecret, ""two""\n\nsecret,with,three,commas\nsecret{end}'
    feed.write("theirs.csv", f"{start}{NAME},a,2,{note}")
    feed.write("others.csv", f'{start}other,a,2,"fell\nkept{end}')
    feed.write("stray.csv", f'{start}{NAME},a,2,"fell\nother,a,never,x\nnew,a\n')
    feed.write("closed.csv", f'{start}{NAME},a,never,"fell\nsecret"\nnew,b\n')
    if is_read_first:
        feed.read()
    feed.store.forget(NAME)
    feed.read()
    texts = sorted(reject.text for reject in feed.rejects())
    assert texts == ["kept", "new,a", "new,b", 'other,a,2,"fell', "other,a,never,x"]
    assert not files_with(feed.state.folder, "secret,")
    assert is_gone(feed)


def test_a_held_file_keeps_its_reason_without_the_name(feed):
    feed.write(f"ward/{NAME.upper()}_1950.csv", f"who,{NAME}\nx,1\n")
    feed.read()
    feed.store.forget(NAME)
    ((file, reason),) = feed.notices().items()
    assert file == "ward/(forgotten)"
    assert "'who', '(forgotten)'" in reason
    assert is_gone(feed)


def test_a_header_loses_the_name_and_its_file_is_still_read(feed):
    header = f"entity,event,time,notes on {NAME}\n"
    feed.write("a.csv", header + "m,a,1,\n")
    feed.read()
    feed.move("a.csv", "a.csv.1")
    feed.write("a.csv", "m,a,2,\n")
    feed.read()
    feed.store.forget(NAME)
    feed.append("a.csv", "m,a,3,\n")
    assert feed.read() == [1, 2, 3]
    with feed.stopped():
        feed.append("a.csv", header + "m,a,4,\n")
    assert (feed.read(), feed.notices(), feed.rejects()) == ([1, 2, 3, 4], {}, [])
    assert is_gone(feed)


def test_a_column_that_is_read_keeps_its_name(feed):
    feed.configure(source(signal="*", levels=5))
    feed.write("a.csv", "entity,time,boiler\nm,0,0\nboiler,0,0\n")
    feed.read()
    feed.store.forget("boiler")
    with feed.stopped():
        feed.append("a.csv", "m,10,10\n")
    feed.read()
    assert [row[:3] for row in rows_of(feed.store.events())] == [("m", "boiler:up1", 5)]


def test_snapshots_lose_its_labels_and_their_ids_go_on_rising(feed):
    feed.write("a.csv", HEADER + f"{NAME},a,1\n{NAME},Quill's disease,2\nm,a,1\nm,b,2\n")
    feed.read()
    snapshots, options = Snapshots(feed.state), MiningOptions.parse({"min_count": 1, "group": "B=b"})
    for position in range(3):
        snapshots.publish(mine(feed.store.events(), options), position)
    feed.store.forget("nobody")
    assert snapshots.ids() == [1, 2, 3]

    (snapshots.folder / ".draft").write_text("Quill's disease")
    feed.store.forget(NAME)
    assert snapshots.ids() == [4]
    assert counts(snapshots.load().result) == {("a",): 2, ("B",): 1, ("a", "B"): 1}
    assert is_gone(feed)
    snapshots.publish(mine(feed.store.events(), options), feed.store.position())
    assert snapshots.ids() == [5], "a comparison with the one before would show the entity's patterns"


def test_old_and_damaged_snapshots_lose_the_labels_of_events_that_have_expired(feed):
    result = mine(events_of([(NAME, "Quill's disease", 1, 1)]), MiningOptions(min_count=1))
    sound, damaged = Snapshots(feed.state), Snapshots(feed.state, "damaged")
    for snapshots in (sound, damaged):
        snapshots.publish(result, 1)
    damaged.path(1).write_bytes(damaged.path(1).read_bytes()[:-1])
    assert feed.store.forget(NAME) == 0
    assert is_gone(feed)
    assert (len(sound.load().result), damaged.publish(result, 2).id) == (0, 2)


@pytest.mark.parametrize("ties", ["any", "together"])
def test_the_other_patterns_of_a_snapshot_keep_their_numbers(feed, ties):
    def by_pattern(result):
        return dict(zip(counts(result).items(), result.columns["controls"].tolist(), strict=True))

    events = events_of(random_rows(random.Random(1), 8, 8, "abcd", 6))
    mined = mine(events, MiningOptions.parse({"min_count": 2, "max_length": 3, "ties": ties}))
    result = Contrast.of(mined, 1000, np.arange(len(mined.tree)), np.ones(len(mined.tree)))
    snapshots = Snapshots(feed.state)
    snapshots.publish(result, 1)
    replace_by_stand_in(snapshots, {"a", "c", "d"})
    expected = [(pattern, n) for pattern, n in by_pattern(result).items() if "b" not in str(pattern)]
    assert list(by_pattern(snapshots.load().result).items()) == expected
    assert 10 < len(expected) < len(result)


def test_a_stand_in_states_no_count_that_followed_from_a_lost_closed_pattern(feed):
    events = events_of([(name, label, time, time) for name in "mn" for time, label in enumerate("abcdef")])
    mined = mine(events, MiningOptions(min_count=2, closed=True))
    on_the_path = mined.tree.symbol == mined.tree.lengths(np.arange(len(mined.tree), dtype=np.int32)) - 1
    tree = mined.tree.with_only(np.flatnonzero(on_the_path).astype(np.int32))
    result = replace(mined, tree=tree, nodes=np.array([len(tree) - 1], np.int32), coverage=Coverage.CLOSED)
    snapshots = Snapshots(feed.state)
    snapshots.publish(result, 1)
    replace_by_stand_in(snapshots, set("abcdef"))
    assert count_of(snapshots.load().result, "cde") == 2
    replace_by_stand_in(snapshots, set("acdef"))
    assert count_of(snapshots.load().result, "cde") == UNSTATED


def test_many_entities_cost_one_rewrite(feed):
    names = [f"m{number}" for number in range(20)]
    feed.write("a.csv", HEADER + "".join(lines([1], name) for name in names))
    feed.read()
    statements = []
    feed.store.connection.set_trace_callback(statements.append)
    assert feed.store.forget(*names[1:]) == 19
    assert sum(each.startswith("VACUUM") for each in statements) == 1


def add_ballast(store, n_megabytes):
    store.query("CREATE TABLE ballast (bytes BLOB)")
    with store.transaction() as connection:
        connection.executemany("INSERT INTO ballast VALUES (zeroblob(?))", [[1 << 20]] * n_megabytes)
    store.query("PRAGMA wal_checkpoint(TRUNCATE)")


FORGETTING_IN_LITTLE_MEMORY = """
import pathlib, sys
from farpam_storage.state import State
from farpam_storage.store.writer import Store
with Store(State(pathlib.Path(sys.argv[1]))) as store:
    store.query("PRAGMA cache_size = -1000")
    store.query("PRAGMA hard_heap_limit = 8000000")
    store.forget(sys.argv[2])
"""


def test_a_store_that_is_larger_than_the_memory_is_rewritten(feed):
    feed.write("a.csv", HEADER + lines([1], NAME) + lines([2]))
    feed.read()
    add_ballast(feed.store, 24)
    with feed.stopped():
        subprocess.run(
            [sys.executable, "-c", FORGETTING_IN_LITTLE_MEMORY, feed.state.folder, NAME], check=True
        )
    assert (feed.read(), feed.store.value("SELECT count(*) FROM ballast")) == ([2], 24)
    assert is_gone(feed)


def test_a_rewrite_that_fails_stops_no_start_and_is_tried_again(feed):
    feed.write("a.csv", HEADER + lines([1], NAME) + lines([2]))
    feed.read()
    add_ballast(feed.store, 2)
    (feed.state.folder / ".farpam.db.killed").write_text(NAME)
    with files_limited_to(1 << 20):
        with pytest.raises(StateError, match="Make room"):
            feed.store.forget(NAME)
        with feed.stopped():
            feed.append("a.csv", lines([3]))
        assert (feed.read(), feed.store.value("SELECT needs_scrub FROM store")) == ([2, 3], 1)
    with feed.stopped():
        pass
    assert feed.store.value("SELECT needs_scrub FROM store") == 0
    assert not list(feed.state.folder.glob(".*"))
    assert is_gone(feed)
