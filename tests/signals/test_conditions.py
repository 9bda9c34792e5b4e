"""With no options, each fault of a plant's signal is an event, and little else is."""

import random
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import farpam
from condition_twin import eventful, twin_conditions
from farpam_core.signals.conditions.detect import DETECTOR_BYTES
from farpam_core.signals.derive import derive
from farpam_core.signals.options import SignalOptions
from signal_twin import as_set, readings_of

A_DAY = 288  # readings
ROW = np.arange(30 * A_DAY)
DAY = ROW / A_DAY
IS_ON = (DAY % 1 > 0.25) & (DAY % 1 < 0.75)
NOONS = [int(day * A_DAY) for day in (8.5, 15.5, 22.5)]
FAULT_ROWS = 24


@pytest.fixture(params=[1, 2, 3])
def noise(request):
    return np.random.default_rng(request.param).normal(size=len(ROW))


def with_faults(values, size, starts=NOONS, n_rows=FAULT_ROWS):
    values = np.array(values, float)
    for start in starts:
        values[start : start + n_rows] += size
    return values


def table(values, rows=ROW, **columns):
    time = np.datetime64("2026-01-01") + (np.asarray(rows) * 300).astype("timedelta64[s]")
    return pd.DataFrame({"entity": "pump", "time": time, "x": values} | columns)


def timeline(values, rows=ROW, **options):
    """The row and the name of each event, in order."""
    events = farpam.read(table(values, rows), signal="x", **options).to_pandas()
    row = (events.latest - pd.Timestamp("2026-01-01", tz="UTC")) / pd.Timedelta("5min")
    return sorted(zip(row, events.event.astype(str).str.removeprefix("x:"), strict=True))


def rows_of(events, name):
    return [row for row, each in events if each == name]


def assert_only_faults(events, name, starts=NOONS, n_rows=FAULT_ROWS, n_spare=0):
    """Each fault is an event within a few readings, and ends soon after it is over."""
    for start in starts:
        own = [event for event in events if start <= event[0] < start + n_rows + 40 and event[1] != "extreme"]
        assert [each for _, each in own] == [name, "normal"]
        assert own[0][0] <= start + 8 and own[1][0] >= start + n_rows
    counts = Counter(each for _, each in events)
    assert counts.total() - counts["normal"] - counts["extreme"] <= len(starts) + n_spare
    assert counts["extreme"] <= 5


@pytest.mark.parametrize(("size", "name"), [(7, "high"), (-7, "low")])
def test_a_fault_that_comes_back_is_an_event_every_time(noise, size, name):
    starts = [day * A_DAY + 100 for day in range(3, 29)]
    assert_only_faults(timeline(with_faults(50 + noise, size, starts)), name, starts, n_spare=1)


def test_a_small_shift_is_found_once_it_lasts(noise):
    events = timeline(with_faults(50 + noise, 3, n_rows=100))
    assert [row // A_DAY for row in rows_of(events, "high")] == [8, 15, 22]


def test_a_fault_that_comes_and_goes_slowly_is_not_learned(noise):
    faults = sum(15 * np.interp(DAY, np.add(day, [0, 0.5, 0.6, 1]), [0, 1, 1, 0]) for day in range(6, 29, 4))
    assert [row // A_DAY for row in rows_of(timeline(50 + noise + faults), "high")] == list(range(6, 29, 4))


def test_a_spike_is_no_condition_and_is_extreme_once(noise):
    events = timeline(with_faults(50 + noise, 30, n_rows=1))
    assert [event for event in events if event[0] in NOONS] == [(NOONS[0], "extreme")]
    assert [row for row, name in events if name != "extreme" and row > 2 * A_DAY] == []


@pytest.mark.parametrize("hours", [0, 12], ids=["at its top", "at its bottom"])
def test_a_daily_cycle_is_normal_and_a_fault_on_it_is_not(noise, hours):
    starts = [start + 12 * hours for start in NOONS]
    cycle = 50 - 10 * np.cos(2 * np.pi * DAY) + noise / 2
    assert_only_faults(timeline(with_faults(cycle, 12, starts)), "high", starts)


@pytest.mark.parametrize("days_on", [7, 5])
def test_a_machine_that_is_off_half_the_time_is_normal(noise, days_on):
    values = (IS_ON & (days_on > DAY % 7)) * (80 + 2 * noise)
    assert_only_faults(timeline(with_faults(values, 30)), "high", n_spare=2)


def test_a_machine_that_first_stops_after_hours_is_soon_normal(noise):
    values = (DAY % 2 < 1) * (80 + 2 * noise)
    assert [name for _, name in timeline(values) if name != "extreme"] == ["low", "normal"]


def test_a_logger_that_is_off_at_night_is_silent_only_at_first(noise):
    events = timeline(with_faults(80 + 2 * noise, 30)[IS_ON], ROW[IS_ON])
    assert max(rows_of(events, "silent")) < 4 * A_DAY
    assert_only_faults(events, "high", n_spare=3)


def test_a_counter_is_judged_by_its_rate(noise):
    count = with_faults(10 + noise, -10).clip(0).cumsum() % 30_000
    assert_only_faults(timeline(count), "low", n_spare=1)


def test_derivative_judges_the_rate_of_any_signal(noise):
    assert_only_faults(timeline(with_faults(noise, 9).cumsum(), derivative=True), "high", n_spare=1)


def test_a_quantised_signal_may_flicker(noise):
    values = np.round(20 + 1.5 * np.sin(2 * np.pi * DAY) + noise / 5)
    assert_only_faults(timeline(with_faults(values, 8)), "high")


def test_two_states_are_normal_if_both_are_common(noise):
    assert {name for _, name in timeline((noise > 2).cumsum() % 2) if name != "extreme"} == set()
    assert_only_faults(timeline(with_faults(0 * noise, 1)), "high")


def test_a_signal_that_is_logged_on_change_is_never_silent(noise):
    values = np.round(with_faults(20 + 2 * np.sin(2 * np.pi * DAY) + noise / 30, 8), 1)
    values[11 * A_DAY : 12 * A_DAY] = values[11 * A_DAY]
    is_logged = np.diff(values, prepend=0) != 0
    events = timeline(values[is_logged], ROW[is_logged])
    assert (rows_of(events, "silent"), rows_of(events, "high")) == ([], NOONS)


@pytest.mark.parametrize("marker", [-200, -999, 9999, 65535, -3.4e38, "unavailable", "Unknown"])
def test_markers_are_missing_readings(noise, marker):
    values = with_faults(50 + noise, 8).round(3).astype(object)
    is_missing = (ROW % 97 == 0) | ((ROW > 3000) & (ROW < 3100))
    clean = timeline(values[~is_missing].astype(float), ROW[~is_missing])
    values[is_missing] = marker
    assert timeline(values.astype(str)) == clean
    assert len(rows_of(clean, "silent")) == 1


def test_a_value_like_a_marker_is_a_reading_where_the_signal_goes(noise):
    values = np.round(-185 + noise)
    values[3000:3024] = -200
    assert_only_faults(timeline(values), "low", [3000], n_spare=1)


def test_stuck_and_erratic(noise):
    values = 50 + noise
    values[3000:3200] = values[2999]
    values[6000:6200] = 50 + 8 * noise[6000:6200]
    events = [(row // 100, name) for row, name in timeline(values) if name != "extreme" and row > 1000]
    assert events[:2] + events[-2:] == [(30, "stuck"), (32, "normal"), (60, "erratic"), (62, "normal")]
    assert len(events) <= 5  # wild values may be high or low before they are known to be erratic


def test_silence_is_stamped_when_it_became_overdue_and_a_fault_shows_at_its_end(noise):
    rows = np.r_[0:3000, 3100:3200]
    events = timeline(with_faults(50 + noise, -20, [3100], 100)[rows], rows)
    assert [event for event in events if event[0] > 2990 and event[1] != "extreme"] == [
        (3005, "silent"),
        (3100, "low"),
    ]


def test_missed_readings_and_jitter_are_no_silence(noise):
    rng = np.random.default_rng(0)
    is_kept = rng.random(len(ROW)) > 0.1
    assert (
        rows_of(timeline((50 + noise)[is_kept], (ROW + rng.uniform(0, 0.2, len(ROW)))[is_kept]), "silent")
        == []
    )


def test_a_sensor_that_dies_is_silent_but_a_run_that_ends_is_not(noise):
    dying = np.where(ROW < 500, noise, np.nan)
    runs = [
        table(noise, y=dying).assign(entity="one sensor dies"),
        table(dying, y=dying).assign(entity="the run ends"),
        table(dying, y=np.nan).assign(entity="its only sensor dies"),
    ]
    events = farpam.read(pd.concat(runs), signal=["x", "y"]).to_pandas().astype(str)
    silent = events[events.event.str.endswith("silent")]
    assert set(zip(silent.entity, silent.event, strict=True)) == {
        ("one sensor dies", "y:silent"),
        ("its only sensor dies", "x:silent"),
    }


@pytest.mark.parametrize(
    ("options", "expected"),
    [({"max_hole": "2h"}, [3023]), ({"max_hole": "none"}, []), ({"interpolate": "hold"}, [])],
)
def test_options_say_what_silence_is(noise, options, expected):
    rows = np.r_[0:3000, 3100:3200]
    assert rows_of(timeline(noise[rows], rows, **options), "silent") == expected


def test_a_lasting_level_becomes_normal_unless_the_band_is_fixed(noise):
    values = with_faults(50 + noise + 10 * (DAY > 10), 8, [20 * A_DAY])
    days = [(int(row // A_DAY), name) for row, name in timeline(values) if name != "extreme" and row > A_DAY]
    assert days == [(10, "high"), (13, "normal"), (20, "high"), (20, "normal")]
    assert [name for _, name in timeline(values, learn_span="5d") if name != "extreme"] == ["high"]


def test_all_that_is_within_learn_span_is_normal(noise):
    events = timeline(with_faults(50 + noise, 8), learn_span="10d")
    assert [name for _, name in events if name != "extreme"] == []


def test_sensitivity_moves_the_band(noise):
    values = with_faults(50 + noise, 4, n_rows=60)
    counts = [len(rows_of(timeline(values, sensitivity=each), "high")) for each in (0.1, 1, "x=30", "y=30")]
    assert counts[0] == 0 and counts[1] == counts[3] == 3 and counts[2] > 3


def test_on_delay_is_how_long_a_condition_must_last(noise):
    values = with_faults(with_faults(50 + noise, 20, [3000], 6), 20, [4000], 40)
    values[5000] += 20
    highs = [
        [row for row in rows_of(timeline(values, on_delay=each), "high") if row > 1000]
        for each in (None, 0, "1h")
    ]
    assert highs == [[3002, 4002], [3000, 4000, 5000], [4014]]


def test_a_reading_in_the_future_starts_no_silence_today():
    now = pd.Timestamp.now("UTC").floor("s")
    time = [*pd.date_range(end=now, periods=200, freq="1h"), now + pd.Timedelta(days=4000)]
    events = farpam.read({"time": time, "x": [1.0] * 201}, entity="@none", signal="x")
    assert len(events) == 0


@pytest.mark.parametrize("scale", [1e-9, 1e12, 1e24])
def test_the_unit_makes_no_difference(noise, scale):
    values = with_faults(50 + noise, 7)
    assert timeline(values * scale) == timeline(values)


@pytest.mark.parametrize("seed", range(4))
def test_an_event_rests_on_no_later_reading(seed):
    rng = random.Random(seed)
    options = SignalOptions.parse([{}, {"learn_span": "2h"}, {"on_delay": "5m"}, {"derivative": True}][seed])
    rows = eventful(rng, 700) + eventful(rng, 300, signal="count") + eventful(rng, 200, "fan")
    rng.shuffle(rows)
    events = as_set(derive(readings_of(rows, dated=True), options).events)
    assert events == twin_conditions(rows, options)
    assert len({label for _, label, *_ in events}) >= 4


def test_options_for_crossings_are_pointed_out_where_there_are_none(noise):
    with pytest.warns(UserWarning, match="hysteresis.* is not used.*quantiles"):
        timeline(noise, hysteresis=1)
    with pytest.warns(UserWarning, match="sensitivity.* is not used"):
        timeline(noise, quantiles=1, sensitivity=2)
    with pytest.warns(UserWarning, match="first 100 readings"):
        timeline(noise[:50], ROW[:50])


def test_a_detector_is_as_stores_keep_it():
    """If this fails, its fields have changed, and stored detectors need a migration."""
    assert DETECTOR_BYTES == 1040


def conditions_of(values, rows=ROW, **options):
    """After the first day, and without the records."""
    return [
        event for event in timeline(values, rows, **options) if event[1] != "extreme" and event[0] > A_DAY
    ]


def test_a_spike_of_two_readings_is_no_condition_and_hides_no_fault(noise):
    values = with_faults(with_faults(70 + noise, 100, [2000], 2), 8)
    assert_only_faults(timeline(values), "high", n_spare=1)
    assert [event for event in conditions_of(values) if event[0] < NOONS[0]] == []


@pytest.mark.parametrize(("usual", "size", "name"), [(0, 1, "high"), (50, -30, "low")])
def test_a_fault_of_a_flat_signal_is_an_event_every_time(usual, size, name):
    starts = [day * A_DAY for day in range(2, 30, 4)]
    assert_only_faults(timeline(with_faults(usual + 0 * ROW, size, starts, 4)), name, starts, 4)


def test_a_flat_signal_is_normal_again_after_a_noisy_fault(noise):
    values = with_faults(0 * noise, 1) * (12 + noise / 3)
    assert_only_faults(timeline(values), "high")


def test_a_tank_that_refills_at_once_is_normal_and_can_overfill(noise):
    level = 80 - 60 * (ROW % 150) / 150 + noise / 5
    assert [name for _, name in conditions_of(with_faults(level, 25, [3000], 10))] == ["high", "normal"]


def test_a_loop_that_hunts_is_erratic(noise):
    values = 50 + noise / 3
    values[3000:3600] += 5 * np.sin(np.arange(600) * 2 * np.pi / 40)
    assert [name for _, name in conditions_of(values)][-2:] == ["erratic", "normal"]
    assert len(conditions_of(values)) <= 6


def test_time_counts_and_not_readings_where_only_changes_are_logged(noise):
    values = ((DAY % 1 < 0.4) * (40 + noise)).round(1)
    is_logged = np.diff(values, prepend=0) != 0
    assert conditions_of(values[is_logged], ROW[is_logged], interpolate="hold") == []


def test_on_delay_passes_without_a_reading_where_only_changes_are_logged(noise):
    rows = np.r_[0:3001, 3100:3200]
    values = with_faults(40 + noise, -40, [3000], 1)[rows]
    assert conditions_of(values, rows, interpolate="hold", on_delay="1h") == [(3012, "low"), (3100, "normal")]


def test_outages_of_all_lengths_excuse_no_later_one(noise):
    outages = [(3000, 10), (3020, 30), (3060, 90), (3170, 40), (3230, 200), (5000, 100)]
    rows = np.setdiff1d(ROW, np.concatenate([np.arange(start, start + length) for start, length in outages]))
    assert rows_of(timeline(noise[rows], rows), "silent") == [start + 5 for start, _ in outages]


def test_a_counter_may_be_read_more_often_than_it_counts_and_may_rest(noise):
    slow = with_faults(1 + noise / 20, 2, n_rows=40).cumsum()[::5].repeat(5)
    assert [row // A_DAY for row in rows_of(timeline(slow), "high")] == [8, 15, 22]
    resting = ((DAY % 1 < 0.6) * (1 + noise / 20)).cumsum()
    assert [event for event in conditions_of(resting) if event[0] > 2 * A_DAY] == []


def test_a_machine_that_is_seldom_on_is_soon_normal_and_can_be_overloaded(noise):
    values = ((DAY % 1 >= 0.5) & (DAY % 1 < 0.6)) * with_faults(12 + noise / 3, 12, NOONS[1:])
    events = [(int(row // A_DAY), name) for row, name in conditions_of(values) if row > 8 * A_DAY]
    assert events == [(15, "high"), (15, "normal"), (22, "high"), (22, "normal")]
