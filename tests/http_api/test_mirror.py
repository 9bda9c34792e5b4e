"""The events that HTTP questions keep in memory, against those in the store."""

import random

import pytest

from farpam.service.http.mirror import Mirror
from farpam_core.times import Duration
from farpam_storage.checkpoint import Checkpoint
from farpam_storage.formats.batch import Batch
from farpam_storage.store.reader import Reader
from feeds import feed_in, rows_of, source
from samples import events_of, random_rows

pytestmark = pytest.mark.unchecked


@pytest.fixture
def feed(tmp_path):
    yield from feed_in(tmp_path)


@pytest.mark.parametrize("seed", range(4))
def test_a_mirror_follows_the_store_and_seldom_reloads(feed, monkeypatch, seed):
    rng, mirror, loads, load = random.Random(seed), Mirror(), [], Checkpoint.load
    monkeypatch.setattr(Checkpoint, "load", lambda *arguments: loads.append(1) or load(*arguments))
    assert not len(mirror.events(feed.state.folder, "default", None))
    for step in range(40):
        horizon = Duration.parse(150) if step // 10 % 2 else None
        rows = [
            (e, label, a + 9 * step, b + 9 * step, id)
            for e, label, a, b, id in random_rows(rng, 3, 9, "ab", 40, seed % 2)
        ]
        with feed.store.transaction():
            feed.store.add(Batch(events_of(rows)), source(), 1)
            feed.store.table.withdraw(events_of(rng.sample(rows_of(feed.store.events()), 2)), 1)
        if step == 25:
            feed.store.forget("e1")
        with Reader(feed.state) as reader:
            stored = reader.events(reader.needed_from(horizon))
        held = mirror.events(feed.state.folder, "default", horizon)
        assert rows_of(held) == rows_of(stored)
    assert len(loads) < 8
