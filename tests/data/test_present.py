"""One stray time does not move the present, and a batch, a miner and a store agree on where it is."""

import time
from random import Random

import numpy as np
import pytest

from farpam_core.data.present import latest_times, present
from farpam_core.data.records import cut
from farpam_core.mining.incremental.miner import IncrementalMiner
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from farpam_core.times import DAY, TICKS
from farpam_storage.formats.batch import Batch
from farpam_storage.sources import Source
from farpam_storage.state import State
from farpam_storage.store import buckets
from farpam_storage.store.writer import Store
from samples import events_of, listed

FEED = list(range(1000, 1050))


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (FEED, 1049),
        ([*FEED, 10490], 1049),
        ([*FEED, *[10**9] * 500], 1049),
        ([*FEED, 10**5, 10**7, 10**9], 1049),
        ([*FEED, *range(10**6, 10**6 + 9)], 1049),
        ([*FEED, *range(10**6, 10**6 + 10)], 10**6 + 9),
        ([*FEED, *range(10**6, 10**6 + 10), 10**9], 10**6 + 9),
        ([*FEED, 1500], 1500),  # a pause of less than ten times what the feed took
        ([1, 2, 3, 10**9], 10**9),  # too few to tell
        ([], None),
    ],
)
def test_the_present_of_plain_numbers(times, expected):
    assert present(np.array(times, np.int64), False, 100) == expected


def test_no_gap_within_the_reach_is_a_leap():
    assert present(np.array([*FEED, 10490]), False, 10_000) == 10490


def test_dates_in_the_future_do_not_count_and_the_clock_vouches_for_recent_ones():
    now = time.time_ns() // 1000
    old = now - 900 * DAY + np.arange(50) * TICKS
    assert present(np.append(old, now + DAY), True, DAY) == old[-1]
    assert present(np.append(old, now - 100 * DAY), True, DAY) == old[-1]
    assert present(np.append(old, now - TICKS), True, DAY) == now - TICKS


@pytest.mark.parametrize("n_distinct", [3, 2000, 10**6])
def test_the_latest_times_are_those_of_a_full_sort(n_distinct):
    times = np.random.default_rng(n_distinct).integers(n_distinct, size=100_000)
    now = n_distinct * 9 // 10
    assert latest_times(times, now, 7).tolist() == sorted({each for each in times if each <= now})[-7:]


@pytest.mark.parametrize("seed", range(6))
def test_a_miner_and_a_store_follow_a_batch_through_strays_and_pauses(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(buckets, "BUCKET_EVENTS", 16)
    rng = Random(seed)
    options = MiningOptions.parse({"horizon": rng.choice([5, 40, 400]), "min_count": 1, "max_length": 2})
    miner = IncrementalMiner(options)
    held = []
    now = 0
    has_ignored_a_stray = False
    with Store(State(tmp_path)) as store:
        for _ in range(80):
            if rng.random() < 0.03:  # a pause
                now += 10**5
            times = []
            for _ in range(rng.randint(1, 8)):
                now += rng.randint(0, 2)
                times.append(now)
            if rng.random() < 0.04:  # a stray
                times.append(now + 10**7)
            rows = [(f"e{rng.randrange(5)}", rng.choice("abc"), each, each) for each in times]
            held += rows
            miner.update(events_of(rows))
            store.post(Source(), Batch(events_of(rows)))

            expected = mine(events_of(held), options)
            assert (listed(miner.result()), miner.result().n_events) == (listed(expected), expected.n_events)
            assert store.horizon_start(options.horizon) == miner.horizon_start
            assert (
                cut(store.events(store.needed_from(options.horizon)), options).n_events == expected.n_events
            )
            last_time = max(latest for *_, latest in held) * TICKS
            has_ignored_a_stray |= miner.horizon_start + options.horizon.ticks < last_time
    assert has_ignored_a_stray
