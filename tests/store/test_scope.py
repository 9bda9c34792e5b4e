"""The stored events of a scope, against a store that has only what that scope's sources were given."""

import random
from dataclasses import replace
from fnmatch import fnmatchcase

import pytest

from farpam.service.sources.posts import parse_post
from farpam_core.mining.incremental.history import EventHistory
from farpam_core.options.mining import EVERYTHING, Scope
from farpam_core.times import TICKS, Duration
from farpam_storage.checkpoint import Checkpoint
from farpam_storage.formats.batch import Batch
from farpam_storage.replica import EventReplica, Replica, load_events, stored_events
from farpam_storage.store import buckets, given, scoped
from farpam_storage.store.reader import Reader
from feeds import HEADER, feed_in, lines, rows_of, source
from samples import events_of, random_rows
from store.test_replica import HeldSet, points

NAMES = ("a", "b", "c")
READINGS = "entity,time,signal,value\n"


@pytest.fixture
def feed(tmp_path):
    for made in feed_in(tmp_path):
        made.configure(*(source(name, f"{name}*") for name in NAMES))
        made.changed = []
        made.store.on_changed.append(lambda events, made=made: made.changed.extend(rows_of(events)))
        yield made


def of(*sources):
    return Scope(sources=sources)


def post(feed, name, text):
    (chosen,) = [each for each in feed.sources if each.name == name]
    feed.store.post(chosen, parse_post(text.encode(), "csv", chosen))


def random_scope(rng):
    values = {
        "sources": rng.sample(NAMES, rng.randint(0, 2)),
        "entities": rng.choice([[], [], ["e1"], ["e[02]", "nobody"]]),
        "from_time": rng.choice([None, 30]),
        "to_time": rng.choice([None, 170]),
    }
    return Scope.parse(values).scope


def twin(given_by, scope):
    """`given_by` has each source's rows, in whole units."""
    rows = set().union(*(given_by[name] for name in scope.sources or NAMES))
    start = float(scope.from_time or "-inf")
    stop = float(scope.to_time or "inf")
    return sorted(
        row
        for row in rows
        if any(fnmatchcase(row[0], glob) for glob in scope.entities or "*")
        and start <= (row[2] + row[3]) / 2 < stop
    )


@pytest.mark.parametrize("seed", range(8))
def test_replicas_and_checkpoints_follow_what_sources_give_and_take_back(feed, monkeypatch, seed):
    monkeypatch.setattr(buckets, "BUCKET_EVENTS", 16)
    monkeypatch.setattr(scoped, "_MOST_SEARCHED", seed % 2 * 1000)
    rng = random.Random(seed)
    store = feed.store
    scopes = [of("a"), *(random_scope(rng) for _ in range(3))]
    replicas = {scope: Replica("any", HeldSet, scope) for scope in scopes}
    horizon = Duration.parse(40)
    recent = {scope: EventReplica(feed.state, "any", scope) for scope in scopes}
    given_by = {name: set() for name in NAMES}
    for step in range(30):
        name = rng.choice(NAMES)
        stored = twin(given_by, EVERYTHING)
        again = rng.sample(stored, min(4, len(stored)))
        with store.transaction():
            origin = store.source_id_of(name, "{}")
            if rng.random() < 0.3:
                store.table.withdraw(events_of(again), origin)
                given_by[name] -= set(again)
            else:
                fresh = random_rows(rng, 3, 5, "xy", 40, seed % 3)
                rows = again + [(e, label, a + 6 * step, b + 6 * step, id) for e, label, a, b, id in fresh]
                batch = Batch(events_of(rows))
                store.check_kind_of_time(batch)
                store.add(batch, source(name), origin)
                given_by[name] |= set(rows)
        for number, scope in enumerate(scopes):
            expected = twin(given_by, scope)
            assert rows_of(store.events(scope=scope)) == expected
            assert sorted(replicas[scope].catch_up(store, None).rows) == expected
            assert rows_of(load_events(store, "any", scope=scope)) == expected
            last = max(((row[2] + row[3]) / 2 for row in expected), default=0)
            within = {row for row in expected if (row[2] + row[3]) / 2 >= last - 40}
            assert within <= set(rows_of(recent[scope].events(horizon))) <= set(expected)
            assert within <= set(rows_of(stored_events(feed.state, "any", horizon, scope)))
            if step % 8 == number:
                Checkpoint(feed.state, "any", scope).save(store.events(scope=scope), store.position())


def test_among_tells_whose_events_are_and_the_origins_are_those_of_files_and_posts(feed):
    feed.write("a.csv", HEADER + lines([1, 2]) + "m,a,3")
    feed.write("b.csv", HEADER + lines([2, 4]))
    feed.read()
    post(feed, "a", HEADER + lines([5]))
    connection = feed.store.connection
    asked = events_of([*points(range(1, 7)), ("other", "a", 1, 1, ""), ("m", "a", 1, 1, "id")])

    def times_of(*sources):
        return (given.among(connection, asked, sources).nonzero()[0] + 1).tolist()

    assert (times_of("a"), times_of("b"), times_of("c"), times_of("it's")) == ([1, 2, 3, 5], [2, 4], [], [])
    assert times_of() == times_of("a", "b") == [1, 2, 3, 4, 5]
    assert [len(given.origins(connection, [name])) for name in ("a", "b", "nobody")] == [2, 1, 0]
    assert given.condition(connection, []) == "TRUE"


def test_only_another_source_makes_a_stored_event_a_change(feed):
    feed.write("a.csv", HEADER + lines([1, 2]))
    feed.read()
    position = feed.store.position()
    post(feed, "a", HEADER + lines([1]))
    feed.write("a2.csv", HEADER + lines([2]) + "m,a,1")
    feed.read()
    feed.append("a2.csv", "\n")
    feed.read()
    assert (feed.store.position(), feed.changed) == (position, [])

    feed.write("b.csv", HEADER + lines([2]))
    feed.read()
    assert feed.changed == rows_of(feed.store.changes(position).added) == points([2])
    position = feed.store.position()
    post(feed, "b", HEADER + lines([2]))
    feed.write("b2.csv", HEADER + lines([2, 2]))
    feed.read()
    assert (feed.store.position(), feed.changed) == (position, points([2]))


@pytest.mark.parametrize("seed", range(6))
def test_replicas_follow_unfinished_lines_that_repeat_other_sources(feed, seed):
    rng = random.Random(seed)
    replicas = {name: Replica("any", HeldSet, of(name)) for name in NAMES}
    texts = {f"{name}{number}.csv": "" for name in NAMES for number in range(2)}
    for file in texts:
        feed.write(file, HEADER)
    for _ in range(40):
        file = rng.choice(list(texts))
        is_open = bool(texts[file]) and not texts[file].endswith("\n")
        more = rng.choice(["\n", f"{rng.randint(1, 2)}\n"]) if is_open else f"m,a,{rng.randint(1, 3)}"
        texts[file] += more
        feed.append(file, more)
        feed.read()
        for name, replica in replicas.items():
            rows = [row for file, text in texts.items() if file[0] == name for row in text.split()]
            expected = points(sorted({int(row.split(",")[2]) for row in rows}))
            assert sorted(replica.catch_up(feed.store, None).rows) == expected


def readings(signal, times, entity="m"):
    return "".join(f"{entity},{time},{signal},{time % 2 * 10}\n" for time in times)


def labels(rows):
    return sorted({row[1] for row in rows})


@pytest.mark.parametrize(
    ("bands", "kinds"), [(False, ["down1", "up1"]), (True, ["band0:end", "band1:start"])]
)
def test_derived_events_are_those_of_the_sources_that_feed_their_series(feed, bands, kinds):
    options = {"event": "signal", "value": "value", "levels": 5, "bands": bands}
    feed.configure(
        source("a", "a*", **options),
        source("b", "b*", **options, rename="raw=heat:core"),
        source("c", "c*"),
    )
    replicas = {name: Replica("any", HeldSet, of(name)) for name in NAMES}

    def held():
        feed.read()
        rows = {name: sorted(each.catch_up(feed.store, None).rows) for name, each in replicas.items()}
        assert rows == {name: rows_of(feed.store.events(scope=of(name))) for name in NAMES}
        return rows

    feed.write("a.csv", READINGS + readings("heat", range(6)))
    feed.write("b.csv", READINGS + readings("raw", range(6)) + readings("heat", range(6), "n"))
    feed.write("c.csv", HEADER + "m,heat:note,1")
    first = held()
    assert {f"heat:{kind}" for kind in kinds} <= set(labels(first["a"]))
    assert {row[0] for row in first["a"]} == {"m"}
    assert not any(label.startswith("heat:core") for label in labels(first["a"]))
    assert all(label.startswith("heat:core:") for entity, label, *_ in first["b"] if entity == "m")
    assert labels(first["c"]) == ["heat:note"]
    assert sorted(first["a"] + first["b"] + first["c"]) == rows_of(feed.store.events())

    feed.write("b2.csv", "time,value,signal,entity\n6,0,heat,m")  # so b feeds a's series, for now
    shared = held()
    assert set(shared["a"]) < set(shared["b"])
    assert set(first["a"]) & set(shared["a"]) <= set(feed.changed)
    feed.append("b2.csv", "ore\n")
    assert [row for row in held()["b"] if row[0] != "more"] == first["b"]

    feed.changed.clear()
    post(feed, "a", READINGS + readings("heat", [5]))
    assert feed.changed == [], "its posts are no other source"

    post(feed, "b", READINGS + readings("heat", [6]))
    feed.append("a.csv", readings("heat", range(7, 2000)))
    assert len(held()["b"]) > 1000
    while feed.store.retain(Duration.parse(100)):
        pass
    last = held()
    assert last["a"]
    assert not last["b"], "all its readings have expired"


def test_a_replica_follows_a_source_that_is_renamed(feed):
    feed.write("a.csv", HEADER + lines([1]))
    feed.read()
    replica = Replica("any", HeldSet, of("new"))
    assert not replica.catch_up(feed.store, None).rows
    feed.configure(replace(feed.sources[0], name="new"))
    feed.read()
    assert sorted(replica.catch_up(feed.store, None).rows) == points([1])


def test_a_horizon_counts_back_from_the_present_of_the_scope(feed):
    feed.write("a.csv", HEADER + lines(range(300)))
    feed.write("b.csv", HEADER + lines(range(1000, 1300), "n"))
    feed.read()
    horizon = Duration.parse(200)
    for scope in (of("a"), Scope(entities=("m",)), Scope(to_time="1000")):
        assert feed.store.horizon_start(horizon, scope) == 99 * TICKS
        assert rows_of(stored_events(feed.state, "any", horizon, scope)) == points(range(99, 300))


def test_a_checkpoint_serves_only_its_own_scope_unless_it_has_all_events(feed, monkeypatch):
    feed.write("a.csv", HEADER + lines([1, 2]))
    feed.write("b.csv", HEADER + lines([3]))
    feed.read()
    store = feed.store
    early = Scope(to_time="2")
    expected = {of("a"): [1, 2], of("b"): [3], early: [1], EVERYTHING: [1, 2, 3]}
    from_tables = Reader.events
    for saved, served in [(of("a"), [of("a")]), (early, [early]), (EVERYTHING, [early, EVERYTHING])]:
        Checkpoint(feed.state, "job", saved).save(store.events(scope=saved), store.position())
        for scope, times in expected.items():
            with monkeypatch.context() as patch:
                patch.setattr(Reader, "events", None if scope in served else from_tables)
                assert rows_of(load_events(store, "job", scope=scope)) == points(times)
            assert (Checkpoint(feed.state, "job", scope).load() is not None) == (scope == saved)


def test_removing_the_events_of_others_leaves_no_names_in_a_history():
    history = EventHistory()
    history.add(events_of(points([1])))
    history.remove(events_of([("other", "a", 1, 1, ""), ("m", "b", 1, 1, ""), ("m", "a", 1, 1, "id")]))
    held = history.events()
    assert (rows_of(held), held.entity.names, held.label.names) == (points([1]), ["m"], ["a"])
