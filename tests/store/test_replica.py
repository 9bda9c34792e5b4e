"""Replicas, against reading the store afresh."""

import random

import pytest

from farpam_core.times import TICKS, Duration
from farpam_storage.checkpoint import Checkpoint
from farpam_storage.formats.batch import Batch
from farpam_storage.replica import EventReplica, Replica, load_events, stored_events
from farpam_storage.store import log
from farpam_storage.store.reader import Reader
from feeds import feed_in, rows_of, source
from samples import events_of, random_rows

JOB = "default"
ORIGIN = 1


@pytest.fixture
def feed(tmp_path):
    yield from feed_in(tmp_path)


class HeldSet:
    """A holder that keeps its events as a set of rows."""

    def __init__(self, events, since):
        self.rows = set(rows_of(events))
        self.since = since
        self.dated = events.dated
        self.needs_reload = False

    def update(self, events):
        self.rows |= set(rows_of(events))

    def remove(self, events):
        self.rows -= set(rows_of(events))


def points(times):
    return [("m", "a", time, time, "") for time in times]


def add(store, rows, dated=False):
    batch = Batch(events_of(rows, dated))
    with store.transaction():
        store.check_kind_of_time(batch)
        store.add(batch, source(), ORIGIN)


def withdraw(store, rows):
    with store.transaction():
        store.table.withdraw(events_of(rows), ORIGIN)


def change_at_random(store, rng, start, widest):
    """Adds events from about `start` on, takes some back, and adds one of those again."""
    rows = random_rows(rng, 3, 9, "ab", 40, widest)
    add(store, [(entity, label, a + start, b + start, id) for entity, label, a, b, id in rows])
    stored = rows_of(store.events())
    taken_back = rng.sample(stored, min(3, len(stored)))
    withdraw(store, taken_back)
    add(store, taken_back[:1])


@pytest.mark.parametrize("has_checkpoints", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_events_are_those_in_the_store_and_are_seldom_loaded(feed, monkeypatch, seed, has_checkpoints):
    loads = []
    load_checkpoint = Checkpoint.load

    def count_load(checkpoint):
        loads.append(checkpoint)
        return load_checkpoint(checkpoint)

    rng = random.Random(seed)
    replica = EventReplica(feed.state, JOB)
    assert not len(replica.events(None))
    for step in range(40):
        horizon = Duration.parse(150) if step // 10 % 2 else None
        change_at_random(feed.store, rng, start=9 * step, widest=seed % 2)
        if step == 25:
            feed.store.forget("e1")
        since = feed.store.needed_from(horizon)
        stored = feed.store.events(since)
        with monkeypatch.context() as patch:
            patch.setattr(Checkpoint, "load", count_load)
            assert rows_of(replica.events(horizon)) == rows_of(stored)
        assert rows_of(stored_events(feed.state, JOB, horizon)) == rows_of(stored)
        if has_checkpoints and step % 7 == 0:
            Checkpoint(feed.state).save(stored, feed.store.position(), since)
    assert len(loads) == 2  # when the horizon was lifted, and after forgetting


def test_a_holder_is_kept_until_the_log_no_longer_reaches_it(feed, monkeypatch):
    monkeypatch.setattr(log, "LEAST_KEPT", 1000)
    replica = Replica(JOB, HeldSet)
    add(feed.store, points([0]))
    first = replica.catch_up(feed.store, None)
    add(feed.store, points([1, 2]))
    withdraw(feed.store, points([0]))
    assert replica.catch_up(feed.store, None) is first
    assert (sorted(first.rows), replica.position) == (points([1, 2]), feed.store.position())

    for time in range(3, 30):
        add(feed.store, points([time]))
    second = replica.catch_up(feed.store, None)
    assert second is not first
    assert (sorted(second.rows), replica.position) == (points(range(1, 30)), feed.store.position())


def test_a_holder_is_made_anew_when_it_asks_or_is_discarded(feed):
    replica = Replica(JOB, HeldSet)
    add(feed.store, points(range(1000)))
    first = replica.catch_up(feed.store, None)
    first.needs_reload = True
    second = replica.catch_up(feed.store, Duration.parse(200))
    assert (first.since, second.since) == (None, 799 * TICKS)
    assert sorted(second.rows) == points(range(799, 1000))
    replica.discard()
    assert len(replica.catch_up(feed.store, None).rows) == 1000


def test_a_holder_that_fails_half_way_is_not_used_again(feed):
    def fail(events):
        raise MemoryError

    replica = Replica(JOB, HeldSet)
    add(feed.store, points([1]))
    replica.catch_up(feed.store, None).update = fail
    add(feed.store, points([2]))
    with pytest.raises(MemoryError):
        replica.catch_up(feed.store, None)
    assert sorted(replica.catch_up(feed.store, None).rows) == points([1, 2])


def test_a_holder_of_an_empty_store_is_made_anew_when_dates_come(feed):
    replica = Replica(JOB, HeldSet)
    assert not replica.catch_up(feed.store, None).dated
    add(feed.store, points([1]), dated=True)
    assert replica.catch_up(feed.store, None).dated


def test_a_checkpoint_serves_only_the_times_that_it_covers(feed, monkeypatch):
    add(feed.store, points(range(10)))
    Checkpoint(feed.state).save(feed.store.events(5 * TICKS), feed.store.position(), since=5 * TICKS)
    add(feed.store, points([-1, 10]))
    assert rows_of(load_events(feed.store, JOB)) == points(range(-1, 11))
    assert rows_of(load_events(feed.store, JOB, 4 * TICKS)) == points(range(4, 11))
    monkeypatch.delattr(Reader, "events")
    assert rows_of(load_events(feed.store, JOB, 5 * TICKS)) == points(range(5, 11))
    assert rows_of(load_events(feed.store, JOB, 7 * TICKS)) == points(range(7, 11))


def test_the_tables_are_read_if_the_log_after_a_checkpoint_is_damaged(feed):
    add(feed.store, points([1]))
    Checkpoint(feed.state).save(feed.store.events(), feed.store.position())
    add(feed.store, points([2]))
    feed.store.query("UPDATE changes SET events = x'00'")
    assert rows_of(stored_events(feed.state, JOB, None)) == points([1, 2])
