"""Stored readings end with the conditions of one batch, and the journal changes nothing but the cost."""

import json
import random
import sqlite3
import time

import pytest

from condition_twin import MINUTE, START, eventful, twin_conditions
from daemons import until
from farpam_core.signals.options import SignalOptions
from farpam_core.times import TICKS, now_in_ticks
from farpam_storage.store import schema
from farpam_storage.store.migrations.journal_readings import journal_readings
from farpam_storage.store.series import blocks, detectors, edits, silence
from reading_feeds import ZONE, deliveries
from signal_twin import as_set

METHODS = [{}, {}, {"learn_span": "2h"}, {"on_delay": "5m", "sensitivity": 2}, {"derivative": True}]
CROSSINGS = [
    {"levels": "19,26"},
    {"levels": 21, "hysteresis": 1, "interpolate": "cubic", "bands": True},
    {"levels": "2/m", "derivative": True, "interpolate": "bracket"},
    {"quantiles": 1, "learn_span": "2h", "interpolate": "hold"},
]


@pytest.fixture
def small_parts(monkeypatch, seed):
    """So that a few readings meet every boundary."""
    rng = random.Random(seed)
    monkeypatch.setattr(blocks, "BLOCK_TIMES", rng.choice([4, 16, blocks.BLOCK_TIMES]))
    monkeypatch.setattr(detectors, "KEEP_EVERY", rng.choice([7, 100, detectors.KEEP_EVERY]))
    monkeypatch.setattr(detectors, "READINGS_AT_ONCE", rng.choice([200, detectors.READINGS_AT_ONCE]))
    monkeypatch.setattr(edits, "MOST_REPLAYED", rng.choice([200, edits.MOST_REPLAYED]))


def plant(rng, n_rows):
    rows = (
        eventful(rng, n_rows) + eventful(rng, n_rows // 2, signal="count") + eventful(rng, n_rows // 3, "fan")
    )
    modes = [
        ("pump", "mode", START + minute * MINUTE, f"m{minute // 40 % 3}") for minute in range(n_rows // 2)
    ]
    return sorted(rows + modes, key=lambda row: row[2])


def n_in_journal(feed):
    return feed.connection.execute("SELECT n_only_in_journal FROM store").fetchone()[0]


@pytest.mark.parametrize("seed", range(40))
def test_any_history_ends_with_the_conditions_of_one_batch(open_feed, small_parts, seed):
    rng = random.Random(seed)
    feed, held = open_feed(**rng.choice(METHODS)), {}
    for source, file in enumerate(deliveries(rng, plant(rng, 900))):
        held[source] = file
        feed.add(file, source)
        chance = rng.random()
        if chance < 0.1:
            feed.restart()
        elif chance < 0.15:
            dropped = rng.choice(sorted(held))
            del held[dropped]
            feed.apply(feed.store.drop(dropped))
        elif chance < 0.6:
            feed.settle()
    feed.settle()
    rows = [row for file in held.values() for row in file]
    assert feed.events == feed.batch(rows) != set()
    assert feed.store.n_readings() == len(set(rows))

    for options in (rng.choice(METHODS), {"levels": 22}, {}):
        for source in held:
            feed.configure(source, **options)
        assert feed.events == feed.batch(rows)


@pytest.mark.parametrize("seed", range(2))
def test_a_shuffled_feed_agrees_with_the_twin(open_feed, seed):
    rng = random.Random(seed)
    feed, rows = (
        open_feed(),
        eventful(rng, 600) + eventful(rng, 300, signal="count") + eventful(rng, 200, "fan"),
    )
    for file in deliveries(rng, rows):
        feed.add(file)
        feed.settle()
    assert feed.events == twin_conditions(rows, feed.options) != set()


@pytest.mark.parametrize("seed", range(18))
def test_a_live_feed_has_the_events_of_one_batch_after_every_post(open_feed, small_parts, seed):
    rng = random.Random(seed)
    options = [*METHODS, *CROSSINGS][seed % 9]
    feed, rows, so_far, late, most_in_journal = open_feed(**options), plant(rng, 420), [], [], 0
    while rows:
        n_rows = rng.choice([1, 4, 4, 20])
        post, rows = rows[:n_rows], rows[n_rows:]
        chance = rng.random()
        if chance < 0.04 and len(so_far) > 700:  # levels that are final do not follow a late reading
            late += post
            continue
        if chance < 0.08:
            post, late = post + late, []
        elif chance < 0.2:
            post = so_far[-4:] + post
        elif chance < 0.24:
            feed.restart()  # with the journal as it is, as after a crash
        elif chance < 0.28:
            feed.connection.commit()
            feed.store.add(1, *feed.arguments(post))
            feed.connection.rollback()
            feed.store.drop_caches()
        n_before = len(set(so_far))
        so_far += post
        assert feed.add(post).n_new == len(set(so_far)) - n_before
        feed.settle()
        assert feed.store.n_readings() == len(set(so_far))
        if "quantiles" not in options or not rows:
            assert feed.events == feed.batch(so_far)
        most_in_journal = max(most_in_journal, n_in_journal(feed))
    assert most_in_journal > 20
    feed.apply(feed.store.drop(1))
    assert (feed.events, feed.store.n_readings(), feed.store.n_levels()) == (set(), 0, 0)


@pytest.mark.parametrize("seed", range(12))
def test_retention_leaves_what_the_expired_readings_taught(open_feed, small_parts, seed):
    rng = random.Random(seed)
    feed, rows = open_feed(), eventful(rng, 1500)
    late = rows.pop(1400)
    for start in range(0, len(rows), 50):
        feed.add(rows[start : start + 50])
        before = rows[max(start - 200, 0)][2]
        feed.apply(feed.store.expire(before))
        if rng.random() < 0.2:
            feed.restart()
    feed.add([late])
    feed.settle()
    assert feed.store.n_readings() == len({row for row in [*rows, late] if row[2] >= before})
    assert {event for event in feed.events if event[2] >= before} == {
        event for event in feed.batch([*rows, late]) if event[2] >= before
    }


@pytest.mark.parametrize("options", [{}, {"levels": 500}, {"quantiles": 1, "learn_span": "1m"}])
def test_quiet_readings_write_no_block_until_they_fill_one(open_feed, options):
    feed = open_feed(**options)
    statements = []
    for minute in range(500):
        rows = [(f"m{number}", "heat", START + minute * MINUTE, 20 + min(minute, 1)) for number in range(50)]
        feed.add([*rows, ("m0", "mode", START + minute * MINUTE, "run"), ("m0", "slow", START, 1)])
        feed.settle()
        if minute == 200:
            feed.connection.set_trace_callback(statements.append)
    commands = [statement.split("(")[0].strip() for statement in statements]
    written_at = {
        commands[:at].count("INSERT INTO reading_journal")
        for at, each in enumerate(commands)
        if "reading_spans" in each
    }
    assert len(written_at) == 2  # of 300 posts


def test_forgetting_takes_readings_out_of_the_journal(open_feed):
    feed = open_feed()
    for minute in range(20):
        feed.add([(entity, "heat", minute * MINUTE, 20.0) for entity in ("pump", "fan")])
    assert n_in_journal(feed) == 38
    feed.store.forget("pump")
    feed.restart()
    feed.settle()
    assert feed.connection.execute("SELECT count(*) FROM reading_journal").fetchone() == (0,)
    assert feed.store.n_readings() == 20


def live_rows(seconds_ago):
    now = now_in_ticks()
    return [("pump", "heat", now - round(ago * TICKS), 20.0) for ago in seconds_ago]


def test_the_clock_shows_the_silence_of_a_live_series_and_a_reading_ends_it(open_feed, monkeypatch):
    monkeypatch.setattr(silence, "LEAST_WAIT", 0.05)
    feed, rows = open_feed(), live_rows(number / 100 for number in range(50, 0, -1))
    feed.store.follow_clock()
    feed.add(rows)
    time.sleep(0.1)
    feed.settle()
    feed.restart()
    feed.settle()
    overdue = rows[-1][2] + 60_000
    assert feed.events == {("pump", "heat:silent", overdue, overdue)}
    rows += live_rows([0])
    assert [label for _, label, *_ in as_set(feed.add(rows[-1:]).added)] == ["heat:normal"]
    assert feed.events == feed.batch(rows)


def test_a_live_series_that_comes_in_batches_is_not_silent_between_them(open_feed):
    feed = open_feed()
    feed.store.follow_clock()
    feed.add(live_rows(range(7800, 4200, -10)))
    feed.add(live_rows(range(4200, 600, -10)))
    feed.add([("other", *row[1:]) for row in live_rows(range(600, 0, -10))])
    feed.settle()
    assert feed.events == set()


def test_series_from_before_conditions_keep_their_quantiles_until_told_otherwise(open_feed):
    rng = random.Random(1)
    feed, rows, new = open_feed(quantiles=3, learn_span="3h"), eventful(rng, 900), eventful(rng, 900, "fan")
    feed.add(rows[:600])
    feed.settle()
    crossings = feed.batch(rows)
    feed.connection.execute("UPDATE reading_series SET keeps_quantiles = 1")
    feed.configure(learn_span="3h")
    feed.configure(learn_span="3h", sensitivity="other=2", levels="other=1")
    feed.configure(learn_span="3h")
    feed.add(rows[600:] + new)
    feed.settle()
    assert feed.events == crossings | {event for event in feed.batch(rows + new) if event[0] == "fan"}
    feed.store.configure(1, SignalOptions.parse({"sensitivity": 1}), ZONE)
    feed.configure()
    assert feed.events == feed.batch(rows + new)


def test_the_migration_marks_the_former_default_and_counts_what_is_stored():
    store = sqlite3.connect(":memory:")
    for step in schema.STEPS[: schema.STEPS.index(journal_readings)]:
        step(store)
    series = [
        ({"quantiles": 3}, True, [[1, 2, 3]]),
        ({"quantiles": 1, "seasonal": True}, True, [[month] for month in range(12)]),
        ({"levels": ["5.0"]}, False, [[5]]),
        ({"levels": ["other=5.0"]}, False, [[]]),
    ]
    for number, (options, is_learned, levels) in enumerate(series):
        recipe = json.dumps({"options": options, "timezone": "UTC"})
        store.execute(
            "INSERT INTO reading_series "
            "VALUES (?1, 'pump', ?1, 0, 1, ?2, 1, ?3, '[]', ?4, 0, 1, 10, 0, 9, 1, 0)",
            [number, recipe, recipe if is_learned else None, json.dumps(levels)],
        )
    journal_readings(store)
    marks = store.execute("SELECT keeps_quantiles, is_settled FROM reading_series ORDER BY id").fetchall()
    assert marks == [(1, 1), (0, 1), (0, 1), (0, 0)]
    assert store.execute("SELECT n_readings, n_level_rows FROM store").fetchone() == (40, 14)
    store.close()


def test_another_sensitivity_keeps_what_expired_readings_taught(open_feed):
    feed, rows = open_feed(learn_span="2h"), eventful(random.Random(1), 1500)
    before = rows[1000][2]
    feed.add(rows)
    feed.apply(feed.store.expire(before))
    feed.configure(learn_span="2h", sensitivity=1.01)
    kept, expected = (
        {event for event in each if event[2] >= before} for each in (feed.events, feed.batch(rows))
    )
    assert kept == expected != set()


def test_a_sender_that_lags_is_not_silent_until_it_stops(open_feed):
    feed = open_feed()
    feed.store.follow_clock()
    start = now_in_ticks() - 1000 * TICKS
    for second in range(200):
        feed.add([("fan", "heat", start + second * TICKS, 20.0)])
        if second < 100:
            feed.add([("pump", "heat", start + (second - 60) * TICKS, 20.0)])
        feed.settle()
        assert [label for _, label, *_ in feed.events] == ["heat:silent"] * (second >= 105)


@pytest.mark.parametrize("upset", ["restart", "a date in the future"])
def test_the_clock_still_shows_a_silence_after(open_feed, monkeypatch, upset):
    monkeypatch.setattr(silence, "LEAST_WAIT", 0.2)
    monkeypatch.setattr(silence, "LEAST_WAIT_AT_START", 0.2)
    feed = open_feed()
    feed.store.follow_clock()
    rows = live_rows(number / 10 for number in range(300, -1, -1))
    feed.add(rows[:-1])
    if upset != "restart":
        feed.add(live_rows([-1e9]))
    feed.add(rows[-1:])
    if upset == "restart":
        feed.restart()
        feed.store.follow_clock()
    feed.settle()
    until(lambda: feed.settle() or feed.events)
    assert min(feed.events, key=lambda event: event[2])[1:3] == ("heat:silent", rows[-1][2] + 600_000)
