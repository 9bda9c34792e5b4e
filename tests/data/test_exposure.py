"""What a count of occurrences is set against."""

from itertools import combinations, pairwise, permutations
from random import Random

from farpam_core.data.exposure import Exposure
from farpam_core.data.records import cut
from farpam_core.options.mining import RecordOptions
from farpam_core.times import TICKS
from samples import events_of


def random_records(rng, widths, **options):
    rows = []
    for _ in range(rng.randint(0, 60)):
        time = rng.randrange(40)
        rows.append((rng.choice("xy"), rng.choice("abc"), time, time + rng.choice(widths)))
    return cut(events_of(rows), RecordOptions.parse(options))


def intervals_by_record(records):
    intervals = list(zip(records.earliest.tolist(), records.latest.tolist(), strict=True))
    return [intervals[start:stop] for start, stop in pairwise(records.offsets)]


def test_pairs_are_those_in_which_one_event_may_follow_the_other():
    for seed in range(100):
        rng = Random(seed)
        window = rng.choice([None, 0, 3, 10])
        records = random_records(rng, [0], window=window, uncertainty=rng.choice([0, 2]), exclude="c")
        reach = float("inf") if window is None else window * TICKS
        by_record = intervals_by_record(records)
        pairs = [pair for intervals in by_record for pair in permutations(intervals, 2)]
        exposure = Exposure.of(records)
        assert exposure.n_pairs == sum(a[0] <= b[1] and b[0] - a[1] <= reach for a, b in pairs)
        assert exposure.n_events == sum(map(len, by_record))


def test_a_pair_of_unequal_widths_goes_by_that_of_its_first_event():
    for seed in range(100):
        records = random_records(Random(seed), [0, 0, 2, 30], window=3)
        pairs = [pair for intervals in intervals_by_record(records) for pair in combinations(intervals, 2)]
        gaps = [(sum(b) - sum(a)) // 2 - (a[1] - a[0]) for a, b in pairs]
        assert Exposure.of(records).n_pairs == sum((gap <= 3 * TICKS) + (gap <= 0) for gap in gaps)
