"""Putting the pieces of an input end to end."""

import tracemalloc
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from farpam_core.data.events import Events, Texts
from farpam_core.errors import InputError
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.joining import join_pieces
from samples import events_of, random_rows


def columns_of(events):
    ids = events.id and events.id.tolist()
    times = events.earliest.tolist(), events.latest.tolist(), events.latest is events.earliest
    return events.entity.tolist(), events.label.tolist(), times, ids


@pytest.mark.parametrize("seed", range(40))
def test_joined_pieces_are_what_concat_gives(seed):
    rng = Random(seed)
    shared = events_of(random_rows(rng, 5, 20, "abc", 9, 2))
    pieces = [shared]
    for _ in range(6):
        own = events_of(random_rows(rng, 3, 5, "dcb", 9, 2))
        pieces.append(rng.choice([shared, shared, own]).take(slice(rng.randint(0, 8))))
    exact_share = rng.choice([0, 0.7, 1])
    pieces = [replace(each, latest=each.earliest) if rng.random() < exact_share else each for each in pieces]
    id_share = rng.choice([0, 0.7, 1])
    pieces = [each if rng.random() < id_share else replace(each, id=None) for each in pieces]
    assert columns_of(join_pieces(iter(pieces))) == columns_of(Events.concat(pieces))


def test_dates_and_plain_numbers_are_not_joined():
    with pytest.raises(InputError, match="some times are dates"):
        join_pieces(events_of([("e", "a", 1, 1)], dated) for dated in (True, True, False))


def test_batches_are_not_kept_beside_their_sum():
    def batch():
        times = np.arange(10_000)
        names = Texts.repeat("a", len(times))
        return Batch(Events(names, names, times, times, dated=False))

    tracemalloc.start()
    try:
        events = Batch.concat(batch() for _ in range(100)).events
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(events) == 1_000_000
    assert peak < 20 * len(events)  # the columns take 16 bytes an event
