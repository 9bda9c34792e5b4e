"""Sorting events, counting their labels, and what the layout of records takes in memory."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from farpam_core.data._layout import Layout, count_label_times
from farpam_core.data.records import cut
from farpam_core.options.mining import MiningOptions
from farpam_core.runtime._control import Control, Stopped
from farpam_core.times import TICKS
from samples import events_of, random_rows


def sort_keys(events):
    columns = (events.entity.codes, events.earliest + events.latest, events.earliest, events.label.codes)
    return list(zip(*(column.tolist() for column in columns), events.id.codes.tolist(), strict=True))


@pytest.mark.parametrize("seed", range(20))
def test_distinct_events_are_in_order_however_they_came(seed):
    rng = Random(seed)
    rows = random_rows(rng, rng.randint(1, 4), 200, "abcd", rng.choice([2, 50]), rng.choice([0, 3]))
    for given in (rows, sorted(rows), sorted(rows, key=lambda row: row[2] + row[3])):
        events = events_of(given)
        assert sort_keys(events.distinct()) == sorted(set(sort_keys(events)))


@pytest.mark.parametrize("seed", range(20))
def test_a_label_counts_once_for_each_time_at_which_it_ends_in_a_record(seed):
    rng = Random(seed)
    rows = random_rows(rng, 6, 30, "abcd", 8, rng.choice([0, 4]))
    records = cut(events_of(rows), MiningOptions.parse({"exclude": "a"}))
    ends = {(entity, label, latest) for entity, label, _, latest, _ in rows}
    expected = Counter(label for _, label, _ in ends)
    assert count_label_times(records).tolist() == [expected[label] for label in records.labels]


@pytest.mark.parametrize("uncertainty", [0, 2])
def test_a_layout_copies_the_times_only_if_it_leaves_out_a_label(uncertainty):
    # Each time has a tie whose labels the layout must put in another order.
    rows = [("e", label, time, time) for time in range(50_000) for label in "ba"] + [("e", "c", 0, 0)]
    records = cut(events_of(rows), MiningOptions.parse({"uncertainty": uncertainty}))
    too_little_for_times = 10 * len(rows)

    Layout(records, np.array([True, True, True]), Control(1, too_little_for_times, 1))
    assert records.latest.tolist() == sorted((time + uncertainty) * TICKS for _, _, time, _ in rows)
    with pytest.raises(Stopped):
        Layout(records, np.array([True, True, False]), Control(1, too_little_for_times, 1))
