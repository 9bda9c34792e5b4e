"""Stored readings end with the events of one batch, however they arrive."""

import json
import random

import pytest

from farpam_core.errors import InputError, OptionError
from farpam_core.signals.derive import derive
from farpam_core.signals.options import SignalOptions
from farpam_core.times import DAY, TICKS
from farpam_storage.store.migrations.find_holes import find_holes
from farpam_storage.store.series import blocks
from reading_feeds import ZONE, deliveries
from signal_twin import readings_of

HOUR = 3600 * TICKS


def wandering(rng, n_rows, entity="pump", signal="heat", step=HOUR):
    """Has plateaus, readings on the levels, long stays near one, holes, and several values at a time."""
    rows, time, value = [], 1_700_000_000 * TICKS, 0.0
    while len(rows) < n_rows:
        mood = rng.choice(["flat", "whole", "near", "wild", "ramp"])
        for _ in range(rng.choice([3, 20, 150])):
            time += rng.choice([step] * 40 + [0, 1, step // 7, 9 * step])
            moods = {"whole": rng.randint(-2, 2), "near": rng.uniform(-0.2, 0.2), "wild": rng.gauss(0, 2)}
            value = moods.get(mood, value + 0.1 * (mood == "ramp"))
            rows.append(
                (entity, signal, time, rng.choice(["on", "off", "idle"]) if signal == "mode" else value)
            )
    return rows[:n_rows]


def fitful(rng, n_rows):
    """Has short and long intervals in such numbers that one reading more makes or unmakes holes nearby."""
    rows, time = [], 1_700_000_000 * TICKS
    while len(rows) < n_rows:
        lengths = rng.choice(
            [[HOUR // 7, HOUR], [HOUR, 9 * HOUR], [HOUR, HOUR, 6 * HOUR], [9 * HOUR], [1, 40 * DAY]]
        )
        for _ in range(rng.choice([3, 12, 60])):
            time += rng.choice(lengths)
            rows.append(("valve", "heat", time, rng.gauss(0, 2)))
    return rows[:n_rows]


def random_options(rng):
    derivative = rng.random() < 0.4
    unit = "/h" if derivative else ""
    return {
        "levels": f"-1{unit},0,1{unit}",
        "derivative": derivative,
        "interpolate": rng.choice(["linear", "cubic", "cubic", "bracket", "hold"]),
        "hysteresis": rng.choice([None, f"0.45{unit}", f"1.5{unit}"]),
        "max_hole": rng.choice([None, None, "none", "5h"]),
        "bands": rng.random() < 0.3,
    }


@pytest.mark.parametrize("seed", range(60))
def test_any_history_ends_with_the_events_of_one_batch(open_feed, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(blocks, "BLOCK_TIMES", rng.choice([4, 16, blocks.BLOCK_TIMES]))
    feed = open_feed(**random_options(rng))
    rows = wandering(rng, 1200) + wandering(rng, 100, "fan") + wandering(rng, 100, signal="mode")
    held = {}
    for source, file in enumerate(deliveries(rng, rows)):
        held[source] = file
        feed.add(file, source)
        chance = rng.random()
        if chance < 0.1:
            feed.restart()
        elif chance < 0.2:
            dropped = rng.choice(sorted(held))
            del held[dropped]
            feed.apply(feed.store.drop(dropped))
        elif chance < 0.23:
            before = rows[rng.randrange(200)][2]
            held = {each: [row for row in kept if row[2] >= before] for each, kept in held.items()}
            feed.apply(feed.store.expire(before))
    rows = [row for file in held.values() for row in file]
    assert feed.events == feed.batch(rows) != set()
    assert feed.store.n_readings() == len(set(rows))

    changed = random_options(rng)
    for source in held:
        feed.configure(source, **changed)
    assert feed.events == feed.batch(rows)


@pytest.mark.parametrize("seed", range(30))
def test_each_reading_that_makes_or_unmakes_holes_leaves_the_events_of_one_batch(
    open_feed, monkeypatch, seed
):
    rng = random.Random(seed)
    monkeypatch.setattr(blocks, "BLOCK_TIMES", 4)
    feed, rows = open_feed(**random_options(rng)), fitful(rng, 300)
    coming = [rows.pop(rng.randrange(len(rows))) for _ in range(15)] + rows[-15:]
    rows = rows[:-15]
    feed.add(rows)
    for row in coming:
        feed.add([row])
        rows.append(row)
        assert feed.events == feed.batch(rows)


@pytest.mark.parametrize("stray", [-20_000 * DAY, 20_000 * DAY])
@pytest.mark.parametrize(("options", "n_needed"), [({}, 1441), ({"learn_span": "5h"}, 301)])
def test_a_reading_with_a_wrong_date_does_not_change_when_levels_are_final(
    open_feed, stray, options, n_needed
):
    feed, rng = open_feed(quantiles=3, **options), random.Random(5)
    rows = [("pump", "heat", number * HOUR // 60, rng.gauss(20, 1)) for number in range(n_needed)]
    for some in ([("pump", "heat", stray, 90)], rows[:-5], rows[-5:-1]):
        feed.add(some)
        feed.settle()
        assert not feed.store.levels()[0]["final"]
    feed.add(rows[-2:-1] + rows[:1])
    assert not feed.store.has_unsettled()
    feed.add(rows[-1:])
    feed.settle()
    [expected] = derive(readings_of(rows, True, ZONE), feed.options).levels.rows()
    assert feed.store.levels() == [expected | {"final": True}]


def test_a_wrong_date_that_is_taken_back_does_not_delay_final_levels(open_feed):
    feed = open_feed(quantiles=3, learn_span="300h")
    rows = [("pump", "heat", number * HOUR, number % 7) for number in range(302)]
    feed.add(rows[:-2])
    feed.add([("pump", "heat", -20_000 * DAY, 90)], source=2)
    feed.settle()
    feed.apply(feed.store.drop(2))
    feed.add(rows[-2:])
    feed.settle()
    assert feed.store.levels()[0]["final"]


@pytest.mark.parametrize("seed", range(12))
def test_a_live_feed_ends_with_the_levels_of_one_batch_under_learn_span(open_feed, seed):
    rng = random.Random(seed)
    learning = {"levels": None, "quantiles": 3, "learn_span": "70d", "seasonal": seed % 2 == 0}
    feed = open_feed(**random_options(rng) | learning)
    rows = wandering(rng, 900, step=4 * HOUR)
    rows = list({row[2]: row for row in rows}.values())
    for start in range(0, len(rows), 23):
        feed.add(rows[start : start + 23])
        feed.settle()
    assert feed.events == feed.batch(rows) != set()
    levels = derive(readings_of(rows, True, ZONE), feed.options).levels.rows()
    assert feed.store.levels() == [row | {"final": True} for row in levels]


def test_levels_come_from_all_that_arrives_before_settling(open_feed):
    feed, rows = open_feed(quantiles=3, interpolate="cubic"), wandering(random.Random(1), 3000)
    for start in range(0, 3000, 1100):
        feed.add(rows[start : start + 1100])
    feed.restart()
    feed.settle()
    assert feed.events == feed.batch(rows) != set()


def test_levels_are_provisional_until_there_is_enough_and_then_stay(open_feed):
    feed = open_feed(quantiles=1)
    rows = [("pump", "heat", number * HOUR, number) for number in range(2000)]
    seen = []
    for start, stop in [(0, 1), (1, 3), (3, 501), (501, 1001), (1001, 2000)]:
        feed.add(rows[start:stop])
        feed.settle()
        [shown] = feed.store.levels()
        seen.append((shown["levels"], shown["final"]))
    assert seen == [([], False), ([1], False), ([250], False), ([500], True), ([500], True)]
    assert feed.events == {("pump", "heat:up1", 500 * HOUR, 500 * HOUR)}

    feed.configure(quantiles=1, hysteresis=2)
    assert feed.events == {("pump", "heat:up1", 502 * HOUR, 502 * HOUR)}
    feed.configure(quantiles=3)
    assert feed.events == feed.batch(rows)


@pytest.mark.parametrize("options", [{}, {"quantiles": 3}])
def test_importing_again_learns_again(open_feed, options):
    feed, rows = open_feed(**options), wandering(random.Random(2), 1500)
    feed.add(rows[:100], 1)
    feed.add([(*row[:3], -200) for row in rows[100:]], 2)
    feed.settle()
    feed.apply(feed.store.drop(2, relearn=True))
    feed.add(rows[100:], 2)
    feed.settle()
    assert feed.events == feed.batch(rows)


def test_a_change_to_one_signal_leaves_the_others_alone(open_feed):
    feed = open_feed(levels={"heat": 1, "flow": 1})
    feed.add(wandering(random.Random(3), 50))
    feed.store.configure(1, SignalOptions.parse({"levels": {"heat": 1, "flow": 2}}), ZONE)
    assert not feed.store.has_unsettled()


def test_readings_that_arrive_between_two_changes_of_options_are_derived(open_feed):
    feed, rows = open_feed(levels=0), wandering(random.Random(3), 600)
    feed.add(rows[:100])
    feed.options = SignalOptions.parse({"levels": 1})
    feed.add(rows[100:])
    feed.configure(levels=0)
    assert feed.events == feed.batch(rows)


def test_a_signal_without_levels_gives_conditions_and_its_band_is_listed(open_feed):
    feed, rows = open_feed(levels={"flow": 1}), wandering(random.Random(3), 300)
    feed.add(rows + wandering(random.Random(3), 300, signal="flow"))
    feed.settle()
    [shown] = feed.store.levels()
    assert (shown["signal"], len(shown["levels"]), shown["normal_band"]) == ("heat", 2, True)
    assert feed.store.n_levels() == 1


def test_a_repeated_reading_counts_once_and_stays_while_any_source_has_it(open_feed):
    feed, rows = open_feed(levels=5), [("pump", "heat", 0, 0), ("pump", "heat", HOUR, 10)]
    first, again, copy = feed.add(rows + rows[:1]), feed.add(rows), feed.add(rows, source=2)
    assert [(each.n_new, each.n_duplicates) for each in (first, again, copy)] == [(2, 1), (0, 2), (0, 2)]
    feed.apply(feed.store.drop(1))
    assert feed.events == {("pump", "heat:up1", HOUR // 2, HOUR // 2)}
    feed.apply(feed.store.drop(2))
    assert (feed.events, feed.store.n_readings()) == (set(), 0)


def test_a_crossing_that_a_spline_keeps_moving_is_news_once(open_feed):
    feed = open_feed(levels=5, interpolate="cubic")
    changes = [feed.add([("pump", "heat", number * HOUR, number % 20 * 0.7)]) for number in range(60)]
    assert sum(len(change.added) for change in changes) > 3 * len(feed.events)
    assert sum(sum(~change.is_moved) for change in changes) == len(feed.events) == 5


def test_a_late_reading_decides_a_long_stay_near_a_level(open_feed):
    feed = open_feed(levels=0, hysteresis=1)
    rows = [("pump", "heat", number * HOUR, 0.5) for number in range(1, 3000)] + [
        ("pump", "heat", 3000 * HOUR, 2)
    ]
    feed.add(rows)
    assert feed.events == set()
    feed.add([("pump", "heat", 0, -5)])
    assert feed.events == {("pump", "heat:up1", 2999 * HOUR + HOUR // 3, 2999 * HOUR + HOUR // 3)}


def test_new_readings_touch_only_the_blocks_around_them(open_feed):
    feed = open_feed(levels=0, hysteresis=5, interpolate="cubic")
    feed.add([("pump", "heat", number * HOUR, number % 3 - 1) for number in range(50_000)])
    blocks_read = []

    def noting_blocks(cursor, row):
        blocks_read.extend(cell for cell in row[2:3] if isinstance(cell, bytes))
        return row

    feed.connection.row_factory = noting_blocks
    feed.add([("pump", "heat", 1000 * HOUR + 1, 0), ("pump", "heat", 50_000 * HOUR, 9)])
    assert 0 < len(blocks_read) <= 7  # five around the late reading, and the last two
    assert {label for _, label, _, _ in feed.events} == {"heat:up1"}


def test_a_recipe_leaves_nothing_to_the_defaults(open_feed):
    feed = open_feed()
    feed.add([("pump", "heat", 0, 1), ("pump", "mode", 0, "on")])
    recipes = feed.connection.execute("SELECT recipe FROM reading_series ORDER BY signal")
    assert [json.loads(recipe)["options"] for (recipe,) in recipes] == [
        {"interpolate": "linear", "max_hole": "auto", "sensitivity": ["1.0"]},
        {"interpolate": "linear", "max_hole": "auto"},
    ]


def upgrade_from_first_release(feed, **options):
    """Migrates recipes as that release wrote them: with only the options that were given."""
    recipe = json.dumps({"options": options, "timezone": "UTC"}, sort_keys=True)
    feed.connection.execute("UPDATE reading_series SET recipe = ?1, learned_by = ?1", [recipe])
    feed.connection.execute("ALTER TABLE reading_series DROP COLUMN uncovered")
    find_holes(feed.connection)


def test_released_series_find_their_holes_and_keep_their_final_levels(open_feed):
    feed, rng = open_feed(quantiles=1, max_hole="none"), random.Random(6)
    long, short = wandering(rng, 2000), wandering(rng, 300, "fan")
    for rows in (long[:1200], long[1200:] + short):
        feed.add(rows)
        feed.settle()
    [_, final], bridged = feed.store.levels(), feed.events
    upgrade_from_first_release(feed, quantiles=1)

    feed.store.configure(1, feed.options, ZONE)
    assert not feed.store.has_unsettled()

    feed.configure(quantiles=1)
    assert feed.store.levels()[1] == final
    relearned = feed.batch(short)
    feed.options = SignalOptions.parse({"levels": final["levels"]})
    assert feed.events == relearned | feed.batch(long) != bridged


def test_released_series_with_max_hole_gain_the_events_after_their_holes(open_feed):
    feed = open_feed(levels=5, max_hole="1h")
    feed.store.add(1, readings_of([("pump", "heat", 0, 0), ("pump", "heat", DAY, 9)], True), feed.options)
    feed.connection.execute("UPDATE reading_blocks SET events = x''")
    upgrade_from_first_release(feed, levels=["5.0"], max_hole="1h")
    feed.configure(levels=5, max_hole="1h")
    assert feed.events == {("pump", "heat:up1", DAY, DAY)}


def test_forgetting_leaves_no_row(open_feed):
    feed, rng = open_feed(), random.Random(4)
    kept = wandering(rng, 300, "fan")
    feed.add(kept + wandering(rng, 300) + wandering(rng, 50, signal="mode"))
    feed.settle()
    feed.store.forget("pump")
    assert feed.store.n_readings() == len(set(kept))
    feed.store.forget("fan")
    assert not [line for line in feed.connection.iterdump() if line.startswith('INSERT INTO "reading_')]


def test_options_and_times_that_do_not_suit_are_refused(open_feed):
    feed = open_feed(levels=0)
    feed.add([("pump", "heat", 0, 1)])
    with pytest.raises(InputError, match="time_unit"):
        feed.store.add(2, readings_of([("pump", "heat", 5, 1)]), feed.options)
    with pytest.raises(OptionError, match="max_hole needs a unit"):
        feed.configure(levels=0, max_hole=5)
    assert not feed.store.has_unsettled()
