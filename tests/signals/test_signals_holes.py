"""No crossing is invented inside a hole, and the time in one teaches nothing."""

import random
from itertools import accumulate, pairwise

import pytest

from farpam_core.signals.derive import derive
from farpam_core.signals.options import SignalOptions
from farpam_core.times import DAY, TICKS
from signal_twin import as_set, readings_of, share_under

MINUTE = 60 * TICKS
CENTURY = 36_500 * DAY


def derived(points, **options):
    rows = [("e", "x", time, value) for time, value in points]
    if "levels" not in options:
        options = {"quantiles": 3} | options
    return derive(readings_of(rows, dated=True), SignalOptions.parse(options))


def timeline(minutes, values, **options):
    """The earliest and latest minute of each event, and its name."""
    points = zip((minute * MINUTE for minute in minutes), values, strict=True)
    events = as_set(derived(points, **options).events)
    return sorted((start / MINUTE, end / MINUTE, label[2:]) for _, label, start, end in events)


def holes_among(intervals, **options):
    """The intervals, in minutes, whose crossing is at their end. The signal crosses in each."""
    minutes = [0, *accumulate(intervals)]
    found = timeline(minutes, [number % 2 for number in range(len(minutes))], levels=0.5, **options)
    events = zip(intervals, minutes[1:], found, strict=True)
    return [interval for interval, end, (time, *_) in events if time == end]


def levels_of(points, **options):
    return derived(points, **options).levels.rows()[0]["levels"]


CADENCES = {
    "an outage": ([1] * 9 + [6] + [1] * 9, [6]),
    "a few missed readings": ([1, 1, 2, 1, 1, 5, 1, 1], []),
    "jitter": (random.Random(0).choices(range(30, 91), k=300), []),
    "working days": ([1440, 1440, 1440, 1440, 4320] * 5, []),
    "slower from some time on": ([1] * 20 + [60] * 20, []),
    "faster from some time on": ([60] * 20 + [1] * 20, []),
    "a burst": ([60] * 9 + [1] * 30 + [60] * 9, []),
    "an outage at each cadence": ([1] * 9 + [30] + [1] * 9 + [30] * 12 + [600] + [30] * 9, [30, 600]),
    "right after the first reading": ([90, 1, 1], [90]),
    "right before the last": ([1, 90], [90]),
    "lone readings in an outage": ([1] * 6 + [90, 80, 70] + [1] * 6, [90, 80, 70]),
    "briefly on, and logged on change": ([200, 3] * 8, [200] * 8),
    "once on, and logged on change": ([600, 3, 700], [600, 700]),
    "two readings an hour apart": ([60], []),
    "two readings a night apart": ([600], [600]),
    "three weekly readings": ([10_080] * 2, []),
}


@pytest.mark.parametrize(("intervals", "holes"), CADENCES.values(), ids=CADENCES)
def test_holes_are_found_from_the_cadence(intervals, holes):
    assert holes_among(intervals) == holes


def test_max_hole_overrules_the_cadence():
    intervals = [1, 1, 2, 1, 1, 90, 1, 1, 3]
    assert holes_among(intervals, max_hole="2m") == [90, 3]
    assert holes_among(intervals, max_hole="2h") == holes_among(intervals, max_hole="none") == []


@pytest.mark.parametrize("interpolate", ["linear", "cubic", "bracket", "hold"])
@pytest.mark.parametrize("derivative", [False, True])
@pytest.mark.parametrize("max_hole", [None, "10m"])
def test_what_was_crossed_in_a_hole_is_at_the_reading_after_it(interpolate, derivative, max_hole):
    options = {"interpolate": interpolate, "derivative": derivative, "max_hole": max_hole}
    if derivative and interpolate == "hold" and not max_hole:
        values = [0, 0, 0, 0, 900, 1800]  # the silence is no hole, and has a slope
    else:
        values = [0, 0, 0, 9000, 9900, 10_800]
    found = timeline([0, 1, 2, 50, 51, 52], values, levels=[1, 2], **options)
    assert found == [(50, 50, "up1"), (50, 50, "up2")]


@pytest.mark.parametrize("interpolate", ["linear", "cubic"])
def test_a_jump_across_a_hole_is_no_rate_of_change(interpolate):
    minutes, values = [0, 1, 2, 3, 50, 100, 101, 102, 103], [0, 0, 0, 0, 9000, -500, -500, -500, -500]
    assert timeline(minutes, values, levels=[-0.1, 0.1], derivative=True, interpolate=interpolate) == []


def test_hysteresis_is_remembered_across_a_hole():
    minutes, options = [0, 1, 2, 50, 51], {"levels": 5, "hysteresis": 1}
    assert timeline(minutes, [0, 0, 0, 5.5, 6.5], **options) == [(50.5, 50.5, "up1")]
    assert timeline(minutes, [9, 9, 9, 4.5, 9], **options) == []


def test_a_state_that_changed_in_a_hole_has_no_bracket():
    found = timeline([0, 1, 2, 50], ["on", "on", "on", "off"], interpolate="bracket")
    assert found == [(50, 50, "off")]


def test_a_held_value_lasts_until_the_next_reading():
    found = timeline([0, 1, 3, 4], [9, 5, 9, 0], levels=5, interpolate="hold")
    assert found == [(1, 1, "down1"), (3, 3, "up1"), (4, 4, "down1")]


def test_time_in_a_hole_does_not_weigh_in_quantiles():
    rng = random.Random(0)
    before = [(number * MINUTE, rng.gauss(0, 1)) for number in range(50)]
    after = [(DAY + number * MINUTE, rng.gauss(1, 1)) for number in range(50)]
    pieces = [*pairwise(before), *pairwise(after)]
    assert [share_under(pieces, level) for level in levels_of(before + after)] == pytest.approx(
        [0.25, 0.5, 0.75]
    )


def test_a_held_value_weighs_for_as_long_as_it_is_held():
    points = [(0, 7), *((DAY + number * MINUTE, 100 + number) for number in range(100))]
    assert levels_of(points, interpolate="hold") == [7]
    assert levels_of(points, interpolate="hold", max_hole="1h") == [124, 149, 174]


@pytest.mark.parametrize("stray", [-CENTURY, CENTURY])
@pytest.mark.parametrize(
    "options",
    [{}, {"interpolate": "cubic"}, {"interpolate": "hold"}, {"derivative": True}, {"learn_span": "1h"}],
    ids=str,
)
def test_a_reading_with_a_wrong_date_changes_no_level_and_no_event_elsewhere(stray, options):
    rng = random.Random(0)
    points = [(number * MINUTE, rng.gauss(20, 1)) for number in range(200)]
    clean, upset = derived(points, **options), derived([*points, (stray, 90)], **options)
    assert upset.levels.rows() == clean.levels.rows()
    assert {event for event in as_set(upset.events) if event[2] not in (0, CENTURY)} == as_set(clean.events)


def test_a_night_off_counts_towards_learn_span():
    points = [(day * DAY + number * MINUTE, day) for day in range(9) for number in range(60)]
    assert levels_of(points, learn_span="3d", quantiles=1) == [1]


def test_power_that_is_logged_on_change_crosses_after_its_switch(cli, tmp_path):
    file = tmp_path / "kiln.csv"
    file.write_text(
        "time,entity,power,relay\n"
        "2025-05-02 20:00:00,kiln,0,open\n"
        "2025-05-03 04:29:57,kiln,,closed\n"
        "2025-05-03 04:30:00,kiln,3500,\n"
    )
    arguments = ["events", file, "--signal", "power", "--changes", "relay", "--levels", 50, "--format", "csv"]
    assert "kiln,power:up1,2025-05-03T04:30:00Z" in cli(*arguments).stdout
    assert "kiln,power:up1,2025-05-02T20:07:17" in cli(*arguments, "--max-hole", "none").stdout
